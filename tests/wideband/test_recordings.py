"""Files as SDR programs write them, from each format's description."""

import json
import struct
import tarfile
import tracemalloc

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from whatsig.channel import link
from whatsig.errors import WhatsigError
from whatsig.recordings.recording import Hints, open_recording
from whatsig.wideband.files import identify_recording

RATE = 48_000
STORED = {
    "cu8": lambda pairs: np.rint(127.5 + 127 * pairs).astype("u1"),
    "cs8": lambda pairs: np.rint(127 * pairs).astype("i1"),
    "cs16": lambda pairs: np.rint(32767 * pairs).astype("<i2"),
    "cf32": lambda pairs: pairs.astype("<f4"),
}


@pytest.fixture(scope="module")
def pairs(air):
    """RTTY 9 kHz below the centre, as (sample, I or Q)."""
    capture = air(RATE, 4)
    return 0.1 * capture.add(capture.rtty(), -9000, 15).iq.view("f4").reshape(-1, 2)


@pytest.fixture
def found(classifier):
    def identify(file, **hints):
        (signal,) = identify_recording(file, classifier, hints=Hints(**hints))
        assert signal.mode == "rtty"
        return approx(signal.center_hz, abs=9), signal.rf_hz and approx(signal.rf_hz, abs=9)

    return identify


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body


def wav(body, tag=1, bits=16, rate=RATE, magic=b"RIFF", first=b""):
    form = struct.pack("<HHIIHH", tag, 2, rate, rate * bits // 4, bits // 4, bits)
    return chunk(magic, b"WAVE" + first + chunk(b"fmt ", form) + body)


def data(pairs, datatype="cs16"):
    return chunk(b"data", STORED[datatype](pairs).tobytes())


def write_sigmf(stem, samples, datatype="cf32_le", captures=({"core:frequency": 7.1e6},), **more):
    fields = {"core:datatype": datatype, "core:sample_rate": RATE, "core:version": "1.2.0", **more}
    captures = [{"core:sample_start": 0, **each} for each in captures]
    meta = stem.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps({"global": fields, "captures": captures, "annotations": []}))
    samples.tofile(stem.with_suffix(".sigmf-data"))
    return meta


@pytest.mark.parametrize("datatype", STORED)
def test_raw_samples_by_suffix_by_option_and_by_their_look(tmp_path, pairs, found, datatype):
    for name, hints in ((f"a.{datatype}", {}), ("a.x", {"datatype": datatype}), ("a.bin", {})):
        (tmp_path / name).write_bytes(STORED[datatype](pairs).tobytes() + b"\0")
        assert found(tmp_path / name, rate_hz=RATE, **hints) == (-9000, None)


@pytest.mark.parametrize(
    ("name", "datatype", "center_hz"),
    [
        ("gqrx_20240101_120000_14074000_48000_fc.raw", "cf32", 14_074_000),
        ("g001_433.92M_48k.cu8", "cu8", 433_920_000),
        ("Señal 7074kHz 48ksps.CS16", "cs16", 7_074_000),
    ],
)
def test_rate_and_centre_come_from_the_name(tmp_path, pairs, found, name, datatype, center_hz):
    STORED[datatype](pairs).tofile(tmp_path / name)
    assert found(tmp_path / name) == (-9000, center_hz - 9000)
    assert found(tmp_path / name, center_hz=1e6) == (-9000, 991_000)


def kiwi(pairs):
    stamp = chunk(b"kiwi", bytes(10))
    return wav(b"".join(stamp + data(part) for part in np.split(pairs, len(pairs) // 512)))


def rf64(pairs):
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, 4 * len(pairs), len(pairs), 0))
    body = b"data\xff\xff\xff\xff" + data(pairs)[8:] + chunk(b"LIST", b"\xff" * 4000)
    return wav(body, magic=b"RF64", first=sizes)


def int24(pairs):
    octets = np.rint(pairs * 2**31).astype("<i4").reshape(-1, 1).view("u1")[:, 1:]
    return wav(chunk(b"data", octets.tobytes()), bits=24)


AUXI = chunk(b"auxi", bytes(32) + struct.pack("<I", 7_100_000) + bytes(128))
WAVS = {
    "SDRSharp_20240101_120000Z_7100000Hz_IQ.wav": lambda p: wav(data(p, "cu8"), bits=8),
    "baseband_7100000Hz_12-00-00_01-01-2024.wav": lambda p: wav(data(p, "cf32"), 3, 32),
    "HDSDR_20240101_120000Z_7100kHz_RF.wav": rf64,
    "SDRuno_20240101_120000Z_7100kHz.wav": int24,
    "renamed.wav": lambda p: wav(AUXI + data(p)),
    "20240101T120000Z_7100000_station.wav": kiwi,
    "kiwi.example_2024-01-01T12_00_00Z_7100.00_iq.wav": lambda p: wav(data(p)),
    "unfinished_7.1MHz_IQ.wav": lambda p: wav(b"data\0\0\0\0" + data(p)[8:]),
}


@pytest.mark.parametrize("name", WAVS)
def test_the_wavs_of_sdr_programs(tmp_path, pairs, found, name):
    (tmp_path / name).write_bytes(WAVS[name](pairs))
    assert found(tmp_path / name) == (-9000, 7_091_000)
    assert open_recording(tmp_path / name).iq.length == len(pairs)


def test_a_wav_that_cannot_say_names_the_options(tmp_path, pairs, found, classifier):
    (tmp_path / "a.wav").write_bytes(wav(data(pairs)))
    with pytest.raises(WhatsigError, match="--iq or --audio"):
        identify_recording(tmp_path / "a.wav", classifier)
    assert found(tmp_path / "a.wav", iq=True) == (-9000, None)
    assert identify_recording(tmp_path / "a.wav", classifier, hints=Hints(iq=False)) == []


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, 1), (1, -1), (1, 0.3)])
@pytest.mark.parametrize("size", [0.3, 3])
def test_stereo_sound_needs_no_option(tmp_path, air, gains, size):
    """Each channel has noise of its own, so that neither balance nor correlation gives it away."""
    capture = air(RATE, 4)
    both = capture.iq.view("f4").reshape(-1, 2) + size * np.outer(capture.tones(), gains)
    (tmp_path / "a.wav").write_bytes(wav(data(0.05 * both)))
    assert open_recording(tmp_path / "a.wav").iq is None


def test_sigmf_by_either_file_and_as_an_archive(tmp_path, pairs, found):
    meta = write_sigmf(tmp_path / "a", STORED["cs16"](pairs).astype(">i2"), "ci16_be")
    sigmf.fromfile(meta).tofile(tmp_path / "b.sigmf")
    for name in ("a.sigmf-meta", "a.sigmf-data", "b.sigmf"):
        assert found(tmp_path / name) == (-9000, 7_091_000)
    with tarfile.open(tmp_path / "b.sigmf", "a") as archive:
        archive.add(meta, "c/c.sigmf-meta")
    with pytest.raises(WhatsigError, match="several recordings"):
        open_recording(tmp_path / "b.sigmf")


def test_a_sigmf_recording_that_is_retuned(tmp_path, pairs, classifier):
    captures = [
        {"core:frequency": 7.1e6},
        {"core:sample_start": len(pairs), "core:frequency": 14e6},
    ]
    meta = write_sigmf(tmp_path / "a", np.tile(pairs, (2, 1)), captures=captures)
    signals = sorted((each.start_s, each.rf_hz) for each in identify_recording(meta, classifier))
    assert signals == [approx((0, 7_091_000), abs=9), approx((4, 13_991_000), abs=9)]
    (tuned,) = identify_recording(meta, classifier, tune_hz=13_991_000)
    assert tuned.start_s == 4


def test_real_samples_have_no_mirror_image(tmp_path, air, found):
    audio = 0.1 * air(RATE, 4).tones() + np.random.default_rng(0).normal(0, 0.05, 4 * RATE)
    assert found(write_sigmf(tmp_path / "a", audio.astype("c8"))) == (1500, 7_101_500)
    assert found(write_sigmf(tmp_path / "b", audio.astype("f4"), "rf32_le")) == (1500, 7_101_500)
    capture = air(250_000, 4)
    real = capture.add(capture.rtty(), 77_000, 15).iq.real.copy()
    meta = write_sigmf(tmp_path / "c", real, "rf32_le", [{}], **{"core:sample_rate": 250_000})
    assert found(meta) == (77_000, None)


@pytest.mark.parametrize("gain", [1e-16, 1e10])
def test_floats_of_any_level(tmp_path, air, found, gain):
    capture = air(RATE, 4)
    am = capture.add(1 + 0.8 * capture.tones(), -9000, 25).iq
    (gain * am).tofile(tmp_path / "a_48k.cf32")
    assert found(tmp_path / "a_48k.cf32") == (-9000, None)


def test_a_carrier_whose_phase_is_keyed_is_not_called_fm(tmp_path, air, classifier):
    """As DCF77's is."""
    capture = air(RATE, 4)
    keyed = np.exp(0.3j * capture.held(capture.rng.choice([-1, 1], 9999), 646))
    capture.add(keyed, 5000, 25).iq.tofile(tmp_path / "a_48k.cf32")
    (signal,) = identify_recording(tmp_path / "a_48k.cf32", classifier)
    assert (signal.mode, signal.inside) == ("unknown", None)


def test_an_overloaded_receiver_adds_no_signals(tmp_path, air, classifier):
    capture = air(RATE, 4)
    iq = capture.add(capture.morse(), 7300, 35).add(capture.rtty(), -2000, 15).iq
    STORED["cs16"](np.clip(0.3 * iq.view("f4"), -1, 1)).tofile(tmp_path / "a_48k.cs16")
    signals = identify_recording(tmp_path / "a_48k.cs16", classifier)
    assert [each.center_hz for each in signals] == approx([7300, -2000], abs=9)


def test_rounding_without_noise_makes_no_signals(tmp_path, air, found):
    capture = air(RATE, 4)
    clean = 0.8 * capture.rtty() * np.exp(2j * np.pi * 9000 * capture.time)
    STORED["cu8"](clean.view(float)).tofile(tmp_path / "a_48k.cu8")
    assert found(tmp_path / "a_48k.cu8") == (9000, None)


def test_a_capture_of_a_few_milliseconds(tmp_path, air, classifier):
    capture = air(2e6, 0.02)
    fsk = capture.keyed(capture.held(capture.rng.choice([-4e4, 4e4], 999), 2e4, seconds=0.006))
    capture.add(fsk, 3e5, 45, start_s=0.005).iq.tofile(tmp_path / "a_2Msps.cf32")
    (burst,) = identify_recording(tmp_path / "a_2Msps.cf32", classifier)
    assert (burst.mode, burst.center_hz) == ("unknown", approx(3e5, abs=1e4))
    assert (burst.start_s, burst.end_s) == approx((0.005, 0.011), abs=0.0015)
    assert burst.snr_db == approx(45, abs=3)


def test_the_papers_link_is_named_without_tuning(tmp_path, sent, classifier):
    blocks = link.capture(
        sent("olivia-8-250")[:40_000], link.RECEIVERS["r1"], np.random.default_rng(0)
    )
    np.concatenate(list(blocks)).view("f4").astype("i1").tofile(tmp_path / "a_1Msps.cs8")
    (signal,) = identify_recording(tmp_path / "a_1Msps.cs8", classifier)
    assert (signal.mode, signal.center_hz) == ("olivia-8-250", approx(201_500, abs=180))


def test_memory_does_not_grow_with_the_length(tmp_path, pairs, classifier):
    peaks = []
    for repeats in (3, 30):
        np.tile(STORED["cu8"](pairs), (repeats, 1)).tofile(tmp_path / "a_48k.cu8")
        tracemalloc.start()
        identify_recording(tmp_path / "a_48k.cu8", classifier)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("name", "content", "hints", "message"),
    [
        ("a.cu8", bytes(9000), {}, "give --rate"),
        ("a.bin", bytes(range(256)) * 40, {"rate_hz": 1e6}, "give --format"),
        ("a.cu8", bytes(9000), {"rate_hz": 21e6}, "not 2 kHz to 20 MHz"),
        ("a.cu8", bytes(9000), {"rate_hz": 0}, "not 2 kHz to 20 MHz"),
        ("a.cu8", bytes(8), {"rate_hz": 1e6}, "too short"),
        ("a.cf32", bytes(3), {"rate_hz": 1e6}, "no samples"),
        ("a.cf32", b"\xff" * 9000, {"rate_hz": 1e6}, "not numbers"),
        ("a.x", bytes(9000), {"rate_hz": 1e6, "datatype": "u8"}, "there are cu8"),
        (
            "a.au",
            b".snd" + struct.pack(">5I", 24, 99, 1, 8000, 1) + bytes(99),
            {"iq": True},
            "two ch",
        ),
        ("a.sigmf-data", bytes(9000), {}, "sigmf-meta file is missing"),
        ("a.sigmf-meta", b'{"global": {}}', {}, "sigmf-data file is missing"),
        ("a.sigmf-meta", b'{"global": {"core:dataset": "../b"}}', {}, "same folder"),
        ("a.sigmf-meta", b"[" * 10**5, {}, "nested over 32"),
        ("a.sigmf", bytes(range(256)) * 40, {}, "not a whole SigMF"),
        ("a.sigmf.gz", bytes(99), {}, "unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, classifier, name, content, hints, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WhatsigError, match=message):
        identify_recording(tmp_path / name, classifier, hints=Hints(**hints))


def read_through(file):
    try:
        capture = open_recording(file).capture
        assert not capture or sum(map(len, capture.chunks())) <= capture.length
    except WhatsigError as error:
        assert "\n" not in str(error)


@given(st.dictionaries(st.integers(4, 240), st.integers(0, 255), max_size=6), st.integers(4, 999))
def test_a_damaged_wav_header_is_read_or_refused(tmp_path_factory, pairs, damage, length):
    content = bytearray(wav(AUXI + chunk(b"kiwi", bytes(10)) + data(pairs[:200])))
    for place, octet in damage.items():
        content[place] = octet
    (file := tmp_path_factory.mktemp("wav") / "a.wav").write_bytes(content[:length])
    read_through(file)


@pytest.mark.parametrize(
    ("name", "rate_hz"),
    [
        ("iq/Newspicel_dmr_call_48k.sigmf-meta", None),
        ("iq/jopohl_fsk.complex", 1e6),
        ("adsb/antirez_modes1.bin", 2e6),
        ("adsb/rsadsb_test_1641427457780.iq", 2.4e6),
    ],
)
def test_other_peoples_wide_signals_are_one_unknown(shared, classifier, name, rate_hz):
    signals = identify_recording(shared / "recordings" / name, classifier, hints=Hints(rate_hz))
    assert [signal.mode for signal in signals] == ["unknown"]


def test_a_real_kiwisdr_recording(shared, classifier):
    (file,) = (shared / "recordings/iq").glob("*_77500_*.wav")
    strongest = identify_recording(file, classifier)[0]
    assert (strongest.rf_hz, strongest.end_s) == (approx(77_500, abs=30), approx(29.3, abs=0.1))
    assert (strongest.mode, strongest.inside) == ("unknown", None)
