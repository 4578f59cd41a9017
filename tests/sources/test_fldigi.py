import subprocess

import numpy as np
import pytest
from scipy import signal

from whatsig import catalog
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.errors import WhatsigError
from whatsig.params.corpus import Ingest
from whatsig.sources import text
from whatsig.sources.corpus import record
from whatsig.sources.fldigi import corpus, fsq, sitor, transmit, wefax
from whatsig.sources.session import Session
from whatsig.stages.modes import ingest


def strongest_hz(series, count=1, nperseg=8000):
    hz, density = signal.welch(series, 8000, nperseg=nperseg)
    peaks, _ = signal.find_peaks(density, distance=10)
    return sorted(hz[peaks[np.argsort(-density[peaks])[:count]]])


def mark_lengths_s(morse, keyed_down=True):
    keyed = np.abs(signal.hilbert(morse)) > 0.5 * np.abs(morse).max()
    edges = np.flatnonzero(np.diff(keyed))
    return np.diff(edges)[keyed[edges[:-1] + 1] == keyed_down] / 8000


def test_bpsk31_has_its_baud_rate_and_carrier(sent):
    z = signal.hilbert(sent("bpsk31"))
    assert strongest_hz(np.abs(z), nperseg=32000) == [31.25]
    assert strongest_hz((z**2).real) == [3000]


def test_typing_ends_in_psk_idle_which_is_two_pure_tones(sent):
    spectrum = np.abs(np.fft.rfft(sent("bpsk31", Style.TYPING)[-25600:])) ** 2
    assert spectrum[[4750, 4850]].sum() > 0.99 * spectrum.sum()  # 1500 -+ 15.625 Hz


def test_rtty_comes_with_its_usual_shift_and_with_others(sent):
    for index, shift in enumerate([170, 450]):
        low, high = strongest_hz(sent("rtty", Style.TYPING, index), 2, nperseg=800)
        assert high - low == pytest.approx(shift, abs=20)


def test_cw_comes_at_other_speeds_and_unevenly(sent):
    machine, hand = mark_lengths_s(sent("cw")), mark_lengths_s(sent("cw", Style.TYPING))
    assert machine.min() == pytest.approx(1.2 / 18, rel=0.1)
    assert mark_lengths_s(sent("cw", Style.CONTACTS)).min() == pytest.approx(1.2 / 5, rel=0.2)
    assert machine[machine < 0.1].std() < 0.001 < hand[hand < 0.1].std()


def test_the_same_seed_gives_the_same_audio():
    session = Session(catalog.mode("olivia-8-250"), 0, [(Split.TRAIN, Style.RANDOM, 5)])
    first, again, other = (record(session, seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_fldigi_is_given_only_loopback():
    inside = subprocess.check_output([*transmit.ISOLATE, "cat", "/proc/net/dev"], text=True)
    assert [line.split(":")[0].strip() for line in inside.splitlines()[2:]] == ["lo"]


def test_a_failed_recording_is_retried_and_then_fails_the_stage_by_name(tmp_path, monkeypatch):
    fail = ["sh", "-c", f"echo try >> {tmp_path}/tries; echo no window >&2; exit 1"]
    monkeypatch.setattr(transmit, "ISOLATE", fail)
    monkeypatch.setattr(transmit, "check_host", lambda: None)
    with pytest.raises(WhatsigError, match=r"could not record mfsk16 in 5 attempts: .* no window"):
        ingest.run(Ingest(modes=["mfsk16"]), out=tmp_path / "corpus")
    assert (tmp_path / "tries").read_text().count("try") == 5
    assert not (tmp_path / "corpus").exists()


def test_cw_reaches_60_words_a_minute():
    (morse,) = record(Session(catalog.mode("cw"), 2, [(Split.TRAIN, Style.CONTACTS, 5)]), 0)
    spaces = mark_lengths_s(morse, keyed_down=False)
    within = np.percentile(spaces, 20)
    between_letters = spaces[spaces > 1.5 * within].min()  # two dots longer
    assert between_letters - within == pytest.approx(2 * 1.2 / 60, rel=0.05)


def test_slow_cw_can_have_farnsworth_timing():
    """By the ARRL's formula, from the speed of the letters and that of the whole."""
    session = Session(catalog.mode("cw"), 5, [(Split.TRAIN, Style.CONTACTS, 20)])
    settings = [corpus.VARIANT_SETTINGS["cw"](5, session.rng(seed)) for seed in range(20)]
    seed = next(n for n, each in enumerate(settings) if "CWFARNSWORTH" in each)
    (morse,) = record(session, seed)
    spaces = mark_lengths_s(morse, keyed_down=False)
    delay = 60 / settings[seed]["CWFARNSWORTH"] - 37.2 / 18
    assert spaces.min() == pytest.approx(1.2 / 18, rel=0.1)
    assert spaces[spaces > 0.15].min() == pytest.approx(3 * delay / 19, rel=0.05)


def test_a_module_in_the_users_folder_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "wave.py").write_text("raise SystemExit('mine')")
    monkeypatch.chdir(tmp_path)
    assert record(Session(catalog.mode("bpsk31"), 0, [(Split.TRAIN, Style.RANDOM, 5)]), 0)[0].any()


def test_fsq_steps_between_tones_8_8_hz_apart_at_the_speed_asked_for(asking, frequency_hz):
    symbol = 4096 * 8000 / 12000  # at speed 3
    audio = fsq.send(asking("fsq", variant=1, seconds=10, opening=True))
    middles = (np.arange(1, 28) + 0.5) * symbol
    hz = np.array([np.mean(frequency_hz(audio)[int(n) - 900 : int(n) + 900]) for n in middles])
    steps = np.diff(hz) / (3 * 12000 / 4096)
    assert np.abs(steps - steps.round()).max() < 0.12  # fldigi rounds each tone to whole hertz
    assert np.abs(steps).min() > 0.8  # no tone is ever repeated


@pytest.mark.parametrize("opening", [False, True])
def test_sitor_characters_have_four_marks_in_seven_bits(asking, frequency_hz, opening):
    hz = frequency_hz(sitor.send(asking("sitor", seconds=2, opening=opening)))
    assert np.median(np.abs(hz - 1500)) == pytest.approx(85, abs=5)

    def share_valid(start):
        bits = hz[start::80][:98] > 1500
        return np.mean(bits.reshape(-1, 7).sum(axis=1) == 4)

    assert max(map(share_valid, range(0, 560, 10))) == 1


def test_a_fax_opens_with_the_300_hz_start_signal_between_black_and_white(asking, frequency_hz):
    hz = frequency_hz(wefax.send(asking("wefax", seconds=2, opening=True)))
    assert strongest_hz(hz) == [pytest.approx(300, abs=2)]
    assert np.percentile(hz, [25, 75]) == pytest.approx([1500, 2300], abs=60)


def test_test_prose_is_not_in_the_training_prose():
    rng = np.random.default_rng(0)
    train, test = text.prose(rng, 10**7, Split.TRAIN), text.prose(rng, 50_000, Split.TEST)
    pieces = [test[start : start + 100] for start in range(0, 49_900, 100)]
    # The collection has the odd saying twice, introduced in other words.
    assert np.mean([piece in train for piece in pieces]) < 0.005
