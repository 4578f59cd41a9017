import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.identify.framing import Framing, Stretch, cut
from whatsig.recordings.examples import Item, open_example
from whatsig.recordings.excerpts import Excerpts, excerpts
from whatsig.recordings.wav import write_wav

PLAIN = Framing(128)


def noise(count, level=1.0, seed=0):
    return level * np.random.default_rng(seed).normal(0, 0.5**0.5, (count, 2)) @ [1, 1j]


def tone(count, cycles):
    return np.exp(2j * np.pi * cycles * np.arange(count))


def frames_of(x, framing=PLAIN, rate=1e6, most=10**6, scan=10**9, **item):
    x = x.astype(np.complex64)
    samples = Excerpts(len(x), rate, lambda first, last: x[first:last])
    frames = cut(Stretch(samples, Item(Path(), **item)), framing, most, scan)
    return frames[:, 0] + 1j * frames[:, 1]


def tone_power(frames, cycles):
    return np.abs(frames @ tone(frames.shape[1], -cycles) / frames.shape[1]) ** 2


@pytest.mark.parametrize("snr_db", [1, 10, 30, np.inf])
@pytest.mark.parametrize("duty", [0.01, 0.3, 0.9])
def test_only_the_bursts_are_kept(snr_db, duty):
    on = (np.arange(400_000) + 50) % 100_000 < 100_000 * duty
    frames = frames_of(on * tone(len(on), 0.1) + noise(len(on), 10 ** (-snr_db / 20)))
    assert len(frames) > 0.6 * on.sum() / 128
    assert (tone_power(frames, 0.1) > 0.4).mean() > 0.99


@pytest.mark.parametrize("level", [0, 1, 10])
def test_a_steady_signal_or_noise_is_kept_whole_in_spite_of_clicks(level):
    x = level * tone(128_000, 0.1) + noise(128_000)
    x[1000 :: 60_000 if level == 0 else 6000] += 300
    assert len(frames_of(x)) == 1000


def test_frames_come_from_all_along_a_recording():
    ramp = frames_of((1 + np.arange(2**20) / 2**24) + 0j, most=8, scan=2**18)[:, 0].real
    np.testing.assert_allclose(16 * (ramp - 1), (np.arange(8) + 0.5) / 8, atol=1 / 32)


def test_a_burst_that_the_first_search_misses_is_found():
    x = noise(2**20, 0.1)
    x[3 * 2**15 :][:3000] += tone(3000, 0.1)
    frames = frames_of(x, scan=2**16)
    assert len(frames) > 15
    assert tone_power(frames, 0.1).min() > 0.9


@settings(max_examples=12)
@given(st.floats(0.3, 40), st.integers(32, 500))
def test_resampling_keeps_a_tone_at_its_frequency(ratio, length):
    count = int(ratio * 40_000)
    frames = frames_of(tone(count, 0.05 / ratio), Framing(length, 1e6), rate=ratio * 1e6)
    assert len(frames) == int(count / ratio / length + 1e-9)
    assert tone_power(frames[1:-1], 0.05).min() > 0.99


def test_edges_select_one_of_two_signals_and_leave_the_noise_white():
    x = tone(100_000, 0.2) + 3 * tone(100_000, -0.3) + noise(100_000, 0.3)
    frames = frames_of(x, low_hz=180e3, high_hz=220e3)
    spectrum = np.mean(np.abs(np.fft.fft(frames)) ** 2, axis=0) / 128
    assert spectrum[0] == pytest.approx(128, rel=0.02)
    np.testing.assert_allclose(spectrum[5:-5], 0.3**2, rtol=0.3)


def test_a_lone_signal_is_moved_only_for_a_model_that_learned_so():
    x = tone(20_000, 0.2) + noise(20_000, 0.1)
    assert tone_power(frames_of(x, low_hz=180e3, high_hz=220e3), 0.2).min() > 0.9
    assert tone_power(frames_of(x, Framing(128, width=0.04)), 0).mean() > 0.9


@pytest.mark.parametrize(("cycles", "kept"), [(0.21, 0.04), (-0.3, 0)])
def test_one_tuning_keeps_offsets_but_follows_a_signal_that_is_elsewhere(cycles, kept):
    framing = Framing(128, decimation=4, width=0.1, tuning=0.8)
    assert tone_power(frames_of(tone(20_000, cycles) + noise(20_000), framing), kept).mean() > 0.9


def test_audio_becomes_analytic(tmp_path):
    write_wav(tmp_path / "a.wav", tone(16_000, 1000 / 16_000).real / 2, 16_000)
    with excerpts(open_example(tmp_path / "a.wav")) as samples:
        x = cut(Stretch(samples, Item(Path())), Framing(256, 4000, audio=True), 99, 10**6)[1:-1]
    np.testing.assert_allclose(tone_power(x[:, 0] + 1j * x[:, 1], -0.25), 0.25**2, rtol=0.01)


def test_a_rate_out_of_reach_is_refused():
    with pytest.raises(WhatsigError, match="2000 Hz, is too far from the model's, 1000000 Hz"):
        frames_of(noise(1000), Framing(128, 1e6), rate=2000)


@given(st.integers(0, 29), st.integers(1, 30))
def test_an_excerpt_passes_over_headers_between_samples(tmp_path_factory, first, count):
    file, x = tmp_path_factory.getbasetemp() / "a.sigmf-meta", noise(30).astype(np.complex64)
    file.with_suffix(".sigmf-data").write_bytes(
        b"".join(b"head" + p.tobytes() for p in np.split(x, 3))
    )
    captures = [{"core:sample_start": n, "core:header_bytes": 4} for n in (0, 10, 20)]
    file.write_text(json.dumps({"global": {"core:datatype": "cf32_le"}, "captures": captures}))
    with excerpts(open_example(file)) as samples:
        last = min(30, first + count)
        np.testing.assert_array_equal(samples.read(first, last), x[first:last])


def test_a_huge_capture_takes_little_memory(tmp_path):
    with (tmp_path / "a.cu8").open("wb") as file:
        file.write(np.random.default_rng(0).bytes(2**20))
        file.truncate(2**32)
    tracemalloc.start()
    with excerpts(open_example(tmp_path / "a.cu8")) as samples:
        assert len(cut(Stretch(samples, Item(Path())), PLAIN, 100, 2**19)) == 100
    assert tracemalloc.get_traced_memory()[1] < 2**24
    tracemalloc.stop()
