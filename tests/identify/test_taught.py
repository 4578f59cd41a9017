import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whatsig.catalog import MODES, id_for
from whatsig.identify.isolate import WINDOW, isolate
from whatsig.identify.taught import Taught, check, weigh
from whatsig.sources.specimens import load_specimens


@pytest.fixture(scope="module")
def specimens():
    return load_specimens()


def answer(specimens, mode, mine, proofs, rival="olivia-8-250"):
    """What a window is called that the network takes for the rival, and the head for "mine"."""
    labels = [rival, "unknown", "mine"]
    audio = next(each.audio for each in specimens if each.label == mode)[:WINDOW]
    hiss = np.random.default_rng(0).normal(0, audio.std() / 3, WINDOW).astype(np.float32)
    checked = check(isolate(audio + hiss), labels, np.array([0.99, 0.01, 0]))
    taught = [Taught("mine", "mine", 3, 250, proofs=proofs)]
    return labels[weigh(checked, np.array([1 - mine, mine]), taught, labels).probabilities.argmax()]


def test_a_code_overrules_a_taught_class_unless_its_clips_have_that_code(specimens):
    assert answer(specimens, "olivia-8-250", 0.99, {}) == "olivia-8-250"
    assert answer(specimens, "olivia-8-250", 0.99, {"olivia-8-250": 17}) == "mine"


def test_a_missing_code_counts_for_the_taught_class_and_not_for_unknown(specimens):
    assert answer(specimens, "mfsk31", 0.4, {}) == "mine"


@pytest.mark.parametrize(
    ("sent", "rival", "named"),
    [
        ("dominoex4", "dominoex4", "dominoex4"),
        ("thor4", "thor4", "thor4"),
        ("dominoex16", "dominoex16", "dominoex16"),
        ("mfsk4", "thor4", "mine"),  # It also uses the tones between THOR's.
        ("thor16", "dominoex16", "mine"),  # The same tones, but not the varicode.
    ],
)
def test_tones_and_a_varicode_keep_a_mode_whose_code_does_not_show(specimens, sent, rival, named):
    assert answer(specimens, sent, 0.95, {}, rival) == named


def test_every_mode_has_specimens_whose_power_lies_in_their_bands(specimens):
    assert {each.label for each in specimens} == MODES.keys() - {"noise"}
    shares = []
    for each in specimens[::10]:
        power, hz = np.abs(np.fft.rfft(each.audio)) ** 2, np.fft.rfftfreq(len(each.audio), 1 / 8000)
        shares.append(power[(hz > each.band[0] - 5) & (hz < each.band[1] + 5)].sum() / power.sum())
    assert min(shares) > 0.9


def test_a_mode_is_known_by_its_name_or_id_in_any_case():
    for mode in MODES.values():
        assert id_for(mode.name.lower()) == id_for(mode.id.upper().replace("-", "_")) == mode.id


@given(st.text(min_size=1))
def test_any_other_name_stays_as_it_is(text):
    assert id_for(f"my {text}") == f"my {text}"
