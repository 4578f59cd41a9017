import asyncio
import base64
import io
import json
import tempfile
import wave

import numpy as np
import pytest
from fastapi.testclient import TestClient
from scipy.io import wavfile
from starlette.websockets import WebSocketDisconnect

from whatsig.identify.signal import Signal
from whatsig.recordings.wav import write_wav
from whatsig.web import guard, stream
from whatsig.web.app import create_app
from whatsig.wideband.files import identify_recording

LISTEN = "ws://localhost/api/listen"
CW = Signal("cw", "cw", 1, 700, 100, 9, 1, 5, []).to_json()


@pytest.fixture(scope="module")
def client(classifier):
    return TestClient(create_app(classifier, limit_mb=8), base_url="http://localhost")


@pytest.fixture(autouse=True)
def nothing_is_kept(tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    yield
    assert list(spool.iterdir()) == []


def post(client, path, data, name="a.wav", **fields):
    data = data if isinstance(data, bytes) else data.read_bytes()
    return client.post(f"/api/{path}", files={"file": (name, data)}, data=fields)


def test_a_file_an_upload_and_a_socket_give_the_same_signals(client, classifier, three):
    expected = [each.to_json() for each in identify_recording(three.wav, classifier)]
    assert post(client, "identify", three.wav).json() == {"file": "a.wav", "signals": expected}
    with client.websocket_connect(f"{LISTEN}?rate=8000") as socket:
        for first in range(0, three.pcm.nbytes, 30_001):  # Which splits samples.
            socket.send_bytes(three.pcm.tobytes()[first : first + 30_001])
        socket.send_text("end")
        messages = [socket.receive_json() for _ in range(46 + 1)]
    lines = [line for each in messages for line in each["signals"] if not line.get("withdrawn")]
    finals = [line for line in lines if line.pop("id") and line.pop("final")]
    assert finals == sorted(expected, key=lambda each: each["start_s"])
    assert len(finals) == 3


def test_a_region_finds_what_a_stronger_neighbour_hides_and_nothing_in_noise(
    client, band, tmp_path
):
    pcm = band(12, ("rtty", 1500, 0, 12, 25), ("bpsk31", 900, 0, 12, 0))
    write_wav(wav := tmp_path / "a.wav", pcm / 32767)
    (found,) = post(client, "identify", wav, start_s=2, low_hz=800, high_hz=1000).json()["signals"]
    assert (found["mode"], found["start_s"], found["end_s"]) == ("bpsk31", 2, 12)
    assert (found["center_hz"], found["snr_db"]) == pytest.approx((900, 0), abs=3)
    assert post(client, "identify", wav, low_hz=2300, high_hz=2600).json()["signals"] == []


def test_the_audio_of_a_region_is_that_region_alone(client, tmp_path):
    time = np.arange(6 * 8000) / 8000
    write_wav(
        wav := tmp_path / "a.wav", sum(0.3 * np.sin(2 * np.pi * hz * time) for hz in (700, 900))
    )
    answer = post(client, "audio", wav, start_s=1, end_s=3, low_hz=850, high_hz=1000)
    with wave.open(io.BytesIO(answer.content)) as sound:
        samples = np.frombuffer(sound.readframes(10**6), "<i2")
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), 16000)) ** 2
    assert len(samples) == pytest.approx(16000, abs=100)
    assert power.argmax() == 2 * 900
    assert power[2 * 700] < 1e-7 * power.max()


@pytest.mark.parametrize("region", [{}, {"start_s": 1, "low_hz": -12_500, "high_hz": -11_900}])
def test_a_tone_in_iq_is_at_its_place_in_the_waterfall(client, region):
    time = np.arange(4 * 96000) / 96000
    iq = (np.exp(-2j * np.pi * 12_000 * time) * (time > 3)).astype("c8").tobytes()
    found = post(client, "waterfall", iq, "a.cf32", rate="96k", center="7M", **region).json()
    levels = np.frombuffer(base64.b64decode(found["levels"]), "u1").reshape(found["times"], -1)
    step_hz = (found["high_hz"] - found["low_hz"]) / found["frequencies"]
    hz = found["low_hz"] + step_hz * (levels[-5].argmax() + 0.5)
    on_s = np.linspace(found["start_s"], found["end_s"], len(levels))[levels.max(axis=1) > 240]
    assert (hz, on_s[0]) == (pytest.approx(-12_000, abs=step_hz), pytest.approx(3, abs=0.1))
    assert (found["iq"], found["rf_hz"]) == (True, 7e6)


def test_a_live_tone_is_at_its_place_and_level(client):
    tone = 3277 * np.sin(2 * np.pi * 1000 * np.arange(22050) / 44100)  # -20 dBFS
    with client.websocket_connect(f"{LISTEN}?rate=44100&waterfall=true") as socket:
        socket.send_bytes(tone.astype("<i2").tobytes())
        last = np.frombuffer(socket.receive_bytes(), "u1").reshape(-1, 512)[-1]
    assert (last.argmax() * 4000 / 512, (int(last.max()) - 255) / 2) == (1000, -20)


def test_both_files_of_a_sigmf_recording_make_one_upload(client):
    meta = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 48000, "core:version": "1.2.0"}
    }
    meta |= {"captures": [{"core:sample_start": 0, "core:frequency": 1e7}], "annotations": []}
    noise = np.random.default_rng(0).standard_normal(96000, "f4").tobytes()
    files = [("file", ("a.sigmf-data", noise)), ("file", ("a.sigmf-meta", json.dumps(meta)))]
    assert client.post("/api/waterfall", files=files).json()["rf_hz"] == 1e7
    assert "whatsig-" not in client.post("/api/identify", files=files[1:]).json()["error"]


@pytest.mark.parametrize(
    ("path", "data", "fields", "cause"),
    [
        ("identify", b"", {}, "empty"),
        ("identify", b"no audio " * 99, {}, "not an audio file"),
        ("identify", None, {"start_s": "nan"}, "start_s"),
        ("identify", None, {"start_s": 3, "end_s": 3.5}, "too short"),
        ("waterfall", None, {"start_s": 99}, "outside the recording"),
        ("audio", None, {"low_hz": 900, "high_hz": 800}, "region is empty"),
        ("decode", None, {"signal": "{}"}, "signal"),
        ("decode", None, {"signal": json.dumps(CW | {"end_s": 0})}, "end after it starts"),
        ("decode", None, {"signal": json.dumps(CW | {"bandwidth_hz": 1e300})}, "finite"),
    ],
)
def test_a_bad_request_is_told_why(client, three, path, data, fields, cause):
    answer = post(client, path, three.wav if data is None else data, **fields)
    assert (answer.status_code, cause in answer.json()["error"]) == (422, True)


def test_a_name_is_never_a_path(client, three, tmp_path):
    for name in ("../../escaped.wav", str(tmp_path / "escaped.wav"), "..", "é" * 400):
        assert post(client, "waterfall", three.wav, name, end_s=1).status_code == 200
    assert not list(tmp_path.rglob("escaped.wav"))


def test_the_limits_of_size_and_length(client, tmp_path):
    assert client.get("/api/about").json()["limit_bytes"] == 8_000_000
    answer = post(client, "identify", bytes(8_100_000))
    assert (answer.status_code, "8 MB" in answer.text) == (413, True)
    write_wav(wav := tmp_path / "long.wav", np.zeros(3601 * 1000, "f4"), 1000)
    assert "over an hour" in post(client, "identify", wav).json()["error"]


def test_one_upload_too_many_is_refused_unread_and_stalled_ones_make_room(client, monkeypatch):
    monkeypatch.setattr(guard, "STALLED_S", 0.2)
    headers = [(b"host", b"localhost"), (b"content-type", b"multipart/form-data; boundary=b")]
    scope = {"type": "http", "method": "POST", "path": "/api/identify", "query_string": b""}
    statuses = []

    async def send(message):
        statuses.append(message.get("status"))

    async def stall(count):
        scopes = [scope | {"headers": headers} for _ in range(count)]
        await asyncio.gather(*(client.app(each, asyncio.Event().wait, send) for each in scopes))

    asyncio.run(stall(guard.MOST_UPLOADS + 1))
    assert list(filter(None, statuses)) == [429] + [408] * guard.MOST_UPLOADS
    assert post(client, "identify", b"").status_code == 422


def test_one_stream_too_many_is_refused_and_a_silent_one_makes_room(client, monkeypatch):
    monkeypatch.setattr(guard, "STALLED_S", 1.5)
    monkeypatch.setattr(stream, "MOST_STREAMS", 1)
    with client.websocket_connect(f"{LISTEN}?rate=8000") as first:
        first.send_bytes(bytes(16_000))
        assert first.receive_json()["now_s"] == 1
        with client.websocket_connect(f"{LISTEN}?rate=8000") as second:
            assert "already listens" in second.receive_json()["error"]
        assert "no audio has arrived" in first.receive_json()["error"]


def test_the_audio_of_one_channel_is_that_channel(client, tmp_path):
    tones = [9000, 3000] * np.sin(2 * np.pi * np.outer(np.arange(16000) / 8000, [700, 900]))
    wavfile.write(wav := tmp_path / "a.wav", 8000, tones.astype("<i2"))
    _, samples = wavfile.read(io.BytesIO(post(client, "audio", wav, channel=2, iq=False).content))
    assert np.abs(np.fft.rfft(samples, 8000)).argmax() == 900


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"host": "127.0.0.1:8273", "origin": "http://127.0.0.1:8273"}, True),
        ({"host": "[::1]:8273"}, True),
        ({"host": "rebound.example"}, False),
        ({"host": "localhost.example", "origin": "http://localhost.example"}, False),
        ({"host": "192.0.2.1"}, False),
        ({"origin": "https://other.example"}, False),
        ({"origin": "http://localhost:9999"}, False),
        ({"origin": "null"}, False),
    ],
)
def test_host_and_origin_are_checked(client, headers, allowed):
    assert client.get("/", headers=headers).status_code == (200 if allowed else 403)
    try:
        with client.websocket_connect(f"{LISTEN}?rate=1", headers=dict(headers)) as socket:
            assert (allowed, "sample rate" in socket.receive_json()["error"]) == (True, True)
    except WebSocketDisconnect:
        assert not allowed


def test_on_a_network_it_takes_addresses_but_not_strangers_names(classifier):
    client = TestClient(create_app(classifier, "0.0.0.0"))
    assert client.get("/", headers={"host": "192.0.2.1:8273"}).status_code == 200
    assert client.get("/", headers={"host": "rebound.example:8273"}).status_code == 403


def test_the_manual_has_every_path_and_field(client, pytestconfig):
    schema, manual = client.get("/openapi.json").json(), pytestconfig.rootpath / "docs/serve.md"
    bodies = [each for name, each in schema["components"]["schemas"].items() if "Body" in name]
    words = [*schema["paths"], *(f"`{name}`" for each in bodies for name in each["properties"])]
    assert len(words) > 10
    assert [word for word in words if word not in manual.read_text()] == []
