import os
import struct
import threading
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import wavfile

from whatsig.errors import WhatsigError
from whatsig.recordings.audio import open_audio, read_audio
from whatsig.recordings.recording import open_recording


def samples(file):
    return np.concatenate(list(open_audio(file).rows()))


@pytest.mark.parametrize(
    "options",
    [
        "-b 8",
        "-b 24 -e signed",
        "-b 32 -e signed",
        "-b 64",
        "-e u-law",
        "-e a-law",
        "-B -b 16 -e signed",
        "-B -b 24 -e signed",
        "-B -e float",
        "-B -e u-law",
        "-t w64 -b 24 -e signed",
        "-t sndfile -b 16 -e signed",
    ],
)
def test_the_samples_are_those_that_sox_reads(tmp_path, save, sox, options):
    ramp, file = np.linspace(-0.99, 0.99, 9001), tmp_path / "b.wav"
    sox(save(ramp, -ramp, ramp**2), *options.split(), file)
    kind = ["-t", "w64"] * ("w64" in options)
    theirs = np.frombuffer(sox(*kind, file, "-t", "f32", "-").stdout, "f4").reshape(-1, 3)
    assert samples(file) == pytest.approx(theirs, abs=1 / 255 if options == "-b 8" else 1e-6)


def test_other_peoples_variants_hold_what_scipy_reads(shared):
    files = sorted((shared / "recordings/formats").glob("scipy_*.wav"))
    assert len(files) == 14
    for file in (each for each in files if "ulaw" not in each.name):
        with warnings.catch_warnings(action="ignore"):
            rate, theirs = wavfile.read(file)
        scale = 1 if theirs.dtype.kind == "f" else 2 ** (8 * theirs.itemsize - 1)
        theirs = (theirs - 127.5 * (theirs.dtype.kind == "u")) / scale
        assert samples(file) == pytest.approx(theirs.reshape(len(theirs), -1), abs=1e-6), file
        assert open_audio(file).rate_hz == rate


@pytest.mark.parametrize("stated", [0, 4096, 2**31 - 1, 2**32 - 1])
@pytest.mark.parametrize(("tag", "dtype"), [(1, "u1"), (1, "<i2"), (3, "<f4"), (7, "u1")])
def test_an_unfinished_header_loses_no_samples(tmp_path, made, stated, tag, dtype):
    """These samples spell a chunk's name everywhere, and the last is cut."""
    stored, file = np.frombuffer(b"AbC=" * 9000, dtype), tmp_path / "a.wav"
    content = made.wav(stored.tobytes(), tag, 8 * stored.itemsize)
    file.write_bytes(content[:40] + struct.pack("<I", stated) + content[44:-1])
    assert len(samples(file)) == len(stored) - 1


def test_an_unfinished_header_of_compressed_samples(tmp_path, save, audio, sox, heard):
    sox(save(audio), "-e", "ima-adpcm", file := tmp_path / "b.wav")
    before, _, after = file.read_bytes().partition(b"data")
    file.write_bytes(before + b"data" + struct.pack("<I", 2048) + after[4:])
    assert heard(file) == [("rtty", 1200)]


@pytest.mark.parametrize("after", [b"", b"LIST\4\0\0\0INFO", b"id3 \3\0\0\0ID3"])
def test_what_follows_the_samples_is_not_heard(tmp_path, made, after):
    (tmp_path / "a.wav").write_bytes(made.wav(b"\x80" * 999, bits=8, after=after))
    assert len(samples(tmp_path / "a.wav")) == 999


def test_a_glitch_of_nans_is_silence(save, audio, heard):
    damaged = audio.copy()
    damaged[::7001], damaged[9000:9400] = np.inf, np.nan
    assert heard(save(damaged)) == [("rtty", 1200)]


@pytest.mark.parametrize(("gain", "offset"), [(1e-8, 0), (2e9, 0), (0.003, 0.5)])
def test_level_and_offset_do_not_matter(save, audio, heard, gain, offset):
    assert heard(save(gain * audio.repeat(6) + offset, rate=48_000)) == [("rtty", 1200)]


@pytest.mark.parametrize("rate", [4000, 11_025, 192_000])
def test_a_tone_keeps_its_pitch_time_and_level(save, rate):
    tone = np.sin(2 * np.pi * 1234 * np.arange(2 * rate) / rate)
    ours = np.concatenate(list(read_audio(save(tone, rate=rate))))
    assert len(ours) == 16_000
    expected = np.sin(2 * np.pi * 1234 * np.arange(16_000) / 8000)
    assert ours[400:-400] == pytest.approx(expected[400:-400], abs=2e-3)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path, save, audio, heard):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[save(audio).read_bytes()], daemon=True).start()
    assert heard(pipe) == [("rtty", 1200)]


@settings(max_examples=300)
@given(
    st.sampled_from([b"RIFF", b"RIFX", b"RF64"]),
    st.sampled_from([(1, 16, 1), (1, 24, 2), (3, 32, 2), (7, 8, 1), (0xFFFE, 16, 2), (17, 4, 2)]),
    st.dictionaries(st.integers(4, 59), st.sampled_from([0, 1, 2, 3, 64, 127, 255]), max_size=4),
    st.integers(1, 2000),
)
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, made, magic, form, damage, length):
    body = made.wav(bytes(range(200)) * 9, *form[:2], channels=form[2])
    content, file = bytearray(magic + body[4:]), tmp_path_factory.getbasetemp() / "damaged.wav"
    for place, octet in damage.items():
        content[place] = octet
    file.write_bytes(content[:length])
    try:
        recording = open_recording(file)
        chunks = list(recording.iq.chunks() if recording.iq else recording.audio())
    except WhatsigError as error:
        assert "\n" not in str(error)
    else:
        assert all(np.isfinite(each).all() for each in chunks)
