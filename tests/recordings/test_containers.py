"""What FFmpeg decodes, and what a file may be called."""

import os
import sys

import av
import numpy as np
import pytest
from scipy import signal

from whatsig.errors import WhatsigError
from whatsig.recordings.audio import read_audio
from whatsig.recordings.recording import Hints, open_recording

KINDS = {
    "wav": "pcm_s16le",
    "w64": "pcm_s24le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "adts": "aac",
    "ipod": "aac",
    "webm": "libopus",
}


def encode(file, kind, channels, rate=16_000, video=False, **options):
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[len(channels)]
    packed = np.stack(channels, axis=1, dtype=np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
    frame.sample_rate, frame.pts = rate, 0
    with av.open(file, "w", kind, options) as container:
        if video:
            pictures = container.add_stream("libvpx", 1, width=16, height=16)
        stream = container.add_stream(KINDS[kind], rate, {"aac_coder": "fast"}, layout=layout)
        if video:
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "u1"))
            container.mux(pictures.encode(picture) + pictures.encode(None))
        container.mux(stream.encode(frame) + stream.encode(None))
    return file


@pytest.fixture(scope="module")
def fast(audio):
    return signal.resample_poly(audio, 2, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_content_counts_and_not_the_name(tmp_path, fast, heard, kind):
    file = encode(tmp_path / "a", kind, [fast])
    assert heard(file) == [("rtty", 1200)]
    expected = next(read_audio(file))
    names = "a.WAV a.mp3 a.txt a.jpg a.m3u8 a.raw a.bin a.sigmf a%d.png -é.x".split()
    if sys.platform == "linux":
        names += ["concat:a|b", "pipe:0", os.fsdecode(b"\xe9\xff.\xfe")]
    for name in names:
        file = file.rename(tmp_path / name)
        assert np.array_equal(next(open_recording(file).audio()), expected), name


def test_a_browsers_video_that_was_cut_short(tmp_path, fast, heard):
    file = encode(tmp_path / "a.webm", "webm", [fast], video=True, live="1")
    file.write_bytes(file.read_bytes()[:-77])
    assert heard(file) == [("rtty", 1200)]


def test_the_last_of_eight_channels(tmp_path, fast, heard):
    assert heard(encode(tmp_path / "a.flac", "flac", [0 * fast] * 7 + [fast])) == [("rtty", 1200)]


def test_files_of_two_rates_joined_end_to_end(tmp_path, audio, fast):
    parts = [
        encode(tmp_path / "a", "adts", [fast, fast]),
        encode(tmp_path / "b", "adts", [audio], 8000),
    ]
    (tmp_path / "c.aac").write_bytes(b"".join(each.read_bytes() for each in parts))
    assert sum(map(len, read_audio(tmp_path / "c.aac"))) / 8000 == pytest.approx(10, abs=0.4)


def test_an_m4a_that_was_never_finished_says_so(tmp_path, fast, heard):
    file = encode(tmp_path / "a.m4a", "ipod", [fast])
    file.write_bytes(file.read_bytes().partition(b"moov")[0])
    with pytest.raises(WhatsigError, match="unfinished"):
        heard(file)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile a.wav\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\na.wav\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_list_does_not_open_the_file_beside_it(
    tmp_path, monkeypatch, save, audio, heard, name, text
):
    monkeypatch.chdir(save(audio).parent)
    (tmp_path / name).write_text(text)
    with pytest.raises(WhatsigError, match="not an audio file"):
        heard(name)


def test_iq_in_flac(tmp_path, made, fast, heard):
    iq = signal.hilbert(signal.resample_poly(0.2 * made.rtty(1200), 2, 1)).conj()
    iq += np.random.default_rng(0).normal(0, 0.05, 2 * len(iq)).view(complex)
    file = encode(tmp_path / "a.flac", "flac", [iq.real, iq.imag])
    with pytest.raises(WhatsigError, match="--iq or --audio"):
        heard(file)
    assert heard(file, hints=Hints(iq=True)) == [("rtty", -1200)]
    assert heard(file.rename(tmp_path / "7100kHz_IQ.flac")) == [("rtty", -1200)]
