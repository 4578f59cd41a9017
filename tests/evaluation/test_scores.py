import numpy as np
import pytest
from scipy.signal import hilbert, resample_poly

from whatsig.errors import WhatsigError
from whatsig.evaluation import metrics
from whatsig.evaluation.modes import Decisions
from whatsig.evaluation.off_air import Verdict, find_recordings, judge
from whatsig.evaluation.report import Section, confusion_figure, write_report
from whatsig.identify.classify import Classifier


def test_kappa_of_a_table_worked_by_hand():
    # Agreement is 0.7, and chance gives 0.5 * 0.6 + 0.5 * 0.4 = 0.5.
    assert metrics.kappa(np.array([[20, 5], [10, 15]])) == pytest.approx(0.4)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.3, 1, 100_000)
    assert metrics.calibration_error(confidence, rng.random(100_000) < confidence) < 0.01
    overconfident = metrics.calibration_error(confidence, rng.random(100_000) < confidence - 0.2)
    assert overconfident == pytest.approx(0.2, abs=0.01)


def test_a_wrong_mode_may_be_the_right_family():
    decisions = Decisions(
        ["bpsk31", "bpsk63", "cw"], np.array([0, 1, 2, 2]), np.eye(3)[[1, 1, 2, 0]]
    )
    assert (decisions.scores()["mode_accuracy"], decisions.scores()["family_accuracy"]) == (
        0.5,
        0.75,
    )


def test_a_family_label_accepts_any_of_its_modes_but_a_mode_only_itself():
    verdicts = [Verdict("", label, "bpsk63") for label in ("bpsk", "bpsk63", "bpsk31", "noise")]
    assert [verdict.right for verdict in verdicts] == [True, True, False, False]


def test_off_air_folders_as_people_keep_them(tmp_path):
    for name in (
        "BPSK31/a.wav",
        "BPSK31/.DS_Store",
        "BPSK31/Thumbs.db",
        "cw/2026/b.mp3",
        "README.md",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [each.label for each in find_recordings(tmp_path)] == ["bpsk31", "cw"]
    (tmp_path / "BPSK31").rename(tmp_path / "psk31")
    with pytest.raises(WhatsigError, match="did you mean bpsk31"):
        find_recordings(tmp_path)


def test_an_off_air_capture_is_scanned_as_identify_scans_it(tmp_path, sent):
    audio = hilbert(resample_poly(sent("olivia-8-250")[:64_000], 6, 1))
    noise = np.random.default_rng(0).normal(0, 0.02, 2 * len(audio)).view(complex)
    (tmp_path / "olivia").mkdir()
    moved = audio * np.exp(2j * np.pi * np.arange(len(audio)) / 6)
    (moved + noise).astype("c8").tofile(tmp_path / "olivia/g001_14.1M_48k.cf32")
    assert judge(*find_recordings(tmp_path), Classifier()).answer == "olivia-8-250"


def test_text_stays_text_in_the_report(tmp_path):
    name = "<script>$\\oops$"
    figure = confusion_figure(np.eye(2, dtype=int), [name, "b"], name)
    write_report(tmp_path / "r.html", name, [Section(name, name, [{name: name}], [figure])])
    assert "<script>" not in (tmp_path / "r.html").read_text()
