from pathlib import Path

import pytest
from dvc.utils.serialize import load_yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.params.file import Params, load_params
from whatsig.params.text import read_yaml

FILE = Path(__file__).parents[2] / "params.yaml"


def test_the_paper_profile_is_the_papers_recipe():
    models = load_params(FILE).select("paper").modes.spectrogram.models.values()
    assert len({(model.network, model.duration_s, model.n_fft) for model in models}) == 3 * 4 * 3
    ablated = [(each.network, each.duration_s, each.n_fft) for each in models if each.without]
    assert ablated == [("efficientnet_b0", 2, 128)] * 6
    assert {
        (each.optimizer, each.learning_rate, each.momentum, each.batch_size, each.patience)
        for each in (model.schedule for model in models)
    } == {("sgd", 0.001, 0.9, 256, 5)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(FILE.read_text(), encoding, newline="\r\n")
    assert load_params(tmp_path / "p.yaml") == load_params(FILE)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("profile: quick", "profile: quik", "no profile 'quik' .did you mean quick"),
        ("{epochs: 12,", "{epocs: 12,", r"smoke\.modes\..*schedule\.epocs: unknown key"),
        ("train_s: 40", "train_s: forty", r"smoke\.modes\.ingest\.paper\.train_s: .*integer"),
        ("[bpsk31,", "[bpsk32,", "no mode 'bpsk32'"),
        ("[bpsk31,", "[cw,", "each only once"),
        ("profile: quick", "profile: " + "[" * 600, "nested too deeply"),
        ("tracking:", "traking:", "traking"),
        ("  uri:", "\turi:", "line 5: a tab"),
        ("  uri:", "\xa0\xa0uri:", "line 5: a no-break space"),
        ("profile: quick", "profile: quick\nprofile: full", 'line 3: duplicate key "profile"$'),
        ("experiment: whatsig", "experimnt: whatsig", "line 6: tracking.experimnt: unknown key"),
        ("experiment: whatsig", "experiment: “mine”", "line 6: curly quotes"),
        ("experiment: whatsig", "experiment: 2024-13-45", "month must be"),
        ("experiment: whatsig", "experiment: !!python/name:os.getcwd ''", "line 6: .*constructor"),
        ("family_margin: 0.03", "family_margin: 0,03", r"line \d+: a comma in a number"),
        ("experiment: whatsig", "experiment: 0,5", "line 6: a comma in a number"),
        ("off_air: data/off-air", r"off_air: data\off-air", "line 3: off_air: a backslash"),
        ("off_air: data/off-air", r'off_air: "C:\new\tapes"', "line 3: a backslash"),
        ("off_air: data/off-air", r'off_air: "C:\Users"', "line 3: a backslash"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, right, wrong, message):
    assert right in FILE.read_text()
    (tmp_path / "p.yaml").write_text(FILE.read_text().replace(right, wrong, 1), "utf-8")
    with pytest.raises(WhatsigError, match=message) as error:
        load_params(tmp_path / "p.yaml")
    assert "\n" not in str(error.value)


def test_windows_1252_is_refused_as_dvc_refuses_it(tmp_path):
    (tmp_path / "p.yaml").write_text("\n# Zoë\n" + FILE.read_text(), "cp1252")
    with pytest.raises(WhatsigError, match="line 2: not UTF-8"):
        load_params(tmp_path / "p.yaml")


def test_dvc_sees_the_same_values(tmp_path):
    text = FILE.read_text().replace("family_margin: 0.03", "family_margin: 1e-3")
    text = text.replace("network_policy: false", "network_policy: on")
    text = text.replace("experiment: whatsig", "experiment: no")
    (tmp_path / "p.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    params = load_params(tmp_path / "p.yaml")
    assert params == Params.model_validate(load_yaml(tmp_path / "p.yaml"))
    assert (params.gate.family_margin, params.cluster.network_policy) == (0.001, True)
    assert params.tracking.experiment == "no"


PIECES = (
    "a 1 0x_ 1e999 ._ 2024-02-30 : - ? , [ ] { } &a *a << = ' \" \\ \\U99999999 | > --- %YAML 1.3 "
    "!!int !!float !!bool !!set !!omap !!pairs !!binary !!timestamp !!map ! # \x07"
).split()
SPACES = [" ", ": ", "\n", "\n  ", "\t"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES + SPACES), max_size=8), st.sampled_from(["", " "]))
def test_any_text_is_read_or_refused(pieces, space):
    try:
        assert read_yaml(space.join(pieces).encode()).line(["a", 0]) is not None
    except WhatsigError as error:
        assert "\n" not in str(error)


def test_the_command_prints_that_line_and_fails(tmp_path, whatsig):
    (tmp_path / "params.yaml").write_text("profile: [")
    result = whatsig("stage", "modes.ingest", "--out", "o", cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert result.stderr.startswith("whatsig: params.yaml: line 1")
