import json
import shutil
import wave

import numpy as np
import pytest

from whatsig.errors import WhatsigError


def signal(hz, rate=1e6, seconds=0.01, seed=0):
    rng, count = np.random.default_rng(seed), round(rate * seconds)
    clean = np.exp(2j * np.pi * hz / rate * np.arange(count))
    return (0.5 * clean + rng.normal(0, 0.02, (count, 2)) @ [1, 1j]).astype(np.complex64)


def save(file, x, rate=1e6):
    file.parent.mkdir(parents=True, exist_ok=True)
    pairs = x.view(np.float32).reshape(-1, 2)
    if file.suffix == ".npy":
        np.save(file, x)
    elif file.suffix == ".wav":
        with wave.open(str(file), "wb") as out:
            out.setparams((2, 2, int(rate), 0, "NONE", ""))
            out.writeframes((32767 * pairs).astype("<i2").tobytes())
    else:
        scaled = {".cu8": (128 * pairs + 128, "u1"), ".cs16": (32767 * pairs, "<i2")}
        values, dtype = scaled.get(file.suffix, (pairs, "<f4"))
        values.astype(dtype).tofile(file)


def frequencies(data):
    """Each item's name, and the frequency of its frames."""
    z, rate = data["x"][:, 0] + 1j * data["x"][:, 1], data.metadata.sample_rate_hz or 1e6
    steps = (z[:, 1:] * z[:, :-1].conj()).sum(axis=1)
    return {
        name: round(np.angle(steps[data["item"] == index].sum()) / 2 / np.pi * rate, -3)
        for index, name in enumerate(data.metadata.notes["items"])
    }


def test_every_format_and_rate_gives_the_same_frames(tmp_path, ingested):
    rates = {"a/1.cu8": 1e6, "a/2_2400ksps.cs16": 2.4e6, "b/3.wav": 192e3, "b/4.npy": 1e6}
    for seed, (name, rate) in enumerate(rates.items()):
        save(tmp_path / name, signal(30e3, rate, seed=seed), rate)
    data = ingested(tmp_path, sample_rate_hz=1e6)
    assert data.metadata.sample_rate_hz == 192e3
    assert frequencies(data) == dict.fromkeys(rates, 30e3)
    assert np.bincount(data["group"]).tolist() == [15] * 4
    with pytest.raises(WhatsigError, match=r"1\.cu8: it states no sample rate.*--rate"):
        ingested(tmp_path)


def test_a_wav_that_looks_like_stereo_is_iq_among_others(tmp_path, ingested):
    save(tmp_path / "a/1.wav", signal(3e3, 48e3, 0.1), 48e3)
    save(tmp_path / "b/1.wav", signal(3e3, 48e3, 0.1).real * np.complex64(1 + 1j), 48e3)
    assert frequencies(ingested(tmp_path)) == {"a/1.wav": 3e3, "b/1.wav": 0}


def test_the_rate_is_not_lowered_past_a_signal(tmp_path, ingested):
    save(tmp_path / "a/250ksps.cf32", signal(30e3, 250e3))
    save(tmp_path / "b/1Msps.cf32", signal(300e3))
    assert [*frequencies(ingested(tmp_path)).values()] == [30e3, 300e3]


def test_copies_count_once_and_may_not_disagree(tmp_path, ingested):
    for seed, name in enumerate(["a/1.cf32", "b/1.cf32"]):
        save(tmp_path / name, signal(30e3, seed=seed))
    for copy in "0.cf32", "a/1 (copy).cf32", "z.cf32":
        shutil.copy(tmp_path / "a/1.cf32", tmp_path / copy)
    data = ingested(tmp_path)
    assert len(np.unique(data["group"])) == 2
    assert np.bincount(data["y"][data["y"] >= 0]).tolist() == [78, 78]
    shutil.copy(tmp_path / "a/1.cf32", tmp_path / "b/2.cf32")
    with pytest.raises(WhatsigError, match=r"2\.cf32: it is 'b', but a copy of .*, a 'a'"):
        ingested(tmp_path)


def test_frames_are_shared_between_classes_and_unlabelled_recordings(tmp_path, ingested):
    for seed, name in enumerate(["a/1", "a/2", "a/3", "a/4", "b/1", "x", "y"]):
        save(tmp_path / f"{name}.cf32", signal(30e3, seconds=0.05, seed=seed))
    data = ingested(tmp_path, most_samples=2**16)
    assert np.bincount(data["item"]).tolist() == [32, 32, 32, 32, 128, 128, 128]


def test_what_is_left_out_is_named(tmp_path, ingested):
    for seed, name in enumerate(["a/1", "b/1"]):
        save(tmp_path / f"{name}.cf32", signal(30e3, seed=seed))
    save(tmp_path / "a/short.cf32", signal(30e3)[:100])
    (tmp_path / "empty.cf32").touch()
    empty, short = ingested(tmp_path).metadata.notes["skipped"]
    assert empty.endswith("empty.cf32: the file is empty")
    assert short.startswith("a/short.cf32: silent, or shorter than a frame")


def test_files_of_frames_keep_their_length(tmp_path, ingested):
    for seed, name in enumerate("ab"):
        save(tmp_path / name / "frames.npy", signal(30e3, seed=seed).reshape(50, 200))
    assert ingested(tmp_path)["x"].shape == (100, 2, 200)
    assert len(np.unique(ingested(tmp_path, group_by="burst")["group"])) == 100


def test_signals_at_one_time_are_told_apart_by_their_edges(tmp_path, ingested):
    save(tmp_path / "a.sigmf-data", signal(200e3) + signal(-300e3, seed=1))
    notes = [
        {"core:label": name, "core:freq_lower_edge": hz - 2e4, "core:freq_upper_edge": hz + 2e4}
        for name, hz in {"A": 433e6 + 195e3, "B": 433e6 - 290e3}.items()
    ]
    metadata = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 1e6},
        "captures": [{"core:frequency": 433e6}],
        "annotations": notes,
    }
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(metadata))
    data = ingested(tmp_path / "a.sigmf-meta")
    assert data.metadata.sample_rate_hz == 250e3
    assert [*frequencies(data).values()] == [5e3, -10e3]


def narrow(hz, baud, seed):
    """Phase keying that fills about a hundredth of a band of 1 MHz."""
    rng = np.random.default_rng(seed)
    keyed = np.convolve(np.repeat(rng.choice([-1, 1], 2000), 10**6 // baud), np.hanning(99) / 50)
    return (keyed[:200_000] * signal(hz, seconds=0.2, seed=seed)).astype(np.complex64)


@pytest.mark.parametrize(
    ("offsets_khz", "carrier", "rate_khz", "kept_khz"),
    [
        ([90, -70, -50, 30], "auto", 62.5, [0, 0, 0, 0]),
        ([198, 202, 200, 200], "auto", 62.5, [-2, 2, 0, 0]),
        ([100, 100, 300, 300], "auto", 500, [-100, -100, 100, 100]),
        ([100, 100, 300, 300], "nuisance", 62.5, [0, 0, 0, 0]),
        ([40, -40, -20, 30], "evidence", 125, [40, -40, -20, 30]),
    ],
)
def test_narrow_signals_are_tuned_and_decimated(
    tmp_path, ingested, offsets_khz, carrier, rate_khz, kept_khz
):
    for seed, (name, khz) in enumerate(zip("aabb", offsets_khz, strict=True)):
        save(tmp_path / name / f"{seed}.npy", narrow(1e3 * khz, 10_000, seed))
    data = ingested(tmp_path, sample_rate_hz=1e6, carrier=carrier)
    assert data.metadata.sample_rate_hz == 1e3 * rate_khz
    np.testing.assert_allclose([*frequencies(data).values()], 1e3 * np.array(kept_khz), atol=1000)
    unrated = ingested(tmp_path, carrier=carrier)
    np.testing.assert_allclose(unrated["x"], data["x"], atol=1e-3)
