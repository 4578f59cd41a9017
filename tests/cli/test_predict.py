"""`predict`, with a model made by hand: a frame's embedding is its lag-one autocorrelation."""

import json

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx.parser import parse_model

from whatsig.bundle import Card
from whatsig.cli.predict import predict
from whatsig.identify.unknown import Reference
from whatsig.recordings.wav import write_wav

GRAPH = """
<ir_version: 9, opset_import: ["" : 18]>
turn (float[n, 2, 64] x) => (float[n, 2] scores, float[n, 2] embedding)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {63},
 int64[1] end = {64}, float[4, 2] pairs = {1, 0, 0, -1, 0, 1, 1, 0}, float count = {63},
 float[2, 2] weights = {0, 0, 5, -5}>
{
    later = Slice(x, one, end, two)
    earlier = Slice(x, zero, last, two)
    transposed = Transpose<perm = [0, 2, 1]>(earlier)
    products = MatMul(later, transposed)
    flat = Flatten(products)
    sums = MatMul(flat, pairs)
    embedding = Div(sums, count)
    scores = MatMul(embedding, weights)
}
"""
CYCLES = 0.1


def tone(cycles, count=6400):
    return np.exp(2j * np.pi * cycles * np.arange(count)).astype(np.complex64)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The classes are tones a tenth of the rate, 1 MS/s, above and below the centre."""
    monkeypatch.chdir(tmp_path)
    (model := tmp_path / "model").mkdir()
    onnx.save(parse_model(GRAPH), model / "model.onnx")
    turn = np.exp(2j * np.pi * CYCLES * np.array([1, -1]))
    known = Reference(np.ones(2), np.zeros((0, 2)), np.c_[turn.real, turn.imag], np.log([0.02] * 2))
    frontend = {"frame_length": 64, "sample_rate_hz": 1e6, "reference": known.to_json()}
    Card("frames", ["up", "down"], frontend).write(model)

    def invoke(*arguments, status=0):
        done = CliRunner().invoke(predict, ["model", *arguments, "--json"], catch_exceptions=False)
        assert done.exit_code == status
        return [json.loads(line) for line in done.stdout.splitlines()]

    return invoke


def labels(answers):
    return [answer.get("label") for answer in answers]


def test_a_recording_is_resampled_and_its_silence_passed_over(run):
    noise = np.random.default_rng(0).normal(0, 0.02, 400_000).astype("f4").view("c8")
    noise[9000:][:6400] += tone(-CYCLES / 2.4)
    noise.tofile("a.cf32")
    assert labels(run("a.cf32", "--rate", "2.4M")) == ["down"]
    assert "give --rate" in run("a.cf32", status=1)[0]["error"]


def test_another_signal_noise_and_silence_are_unknown_unless_forced(run):
    np.save("other.npy", tone(0.3))
    np.save("noise.npy", np.random.default_rng(0).normal(0, 1, (6400, 2)))
    np.save("silence.npy", 0 * tone(0))
    assert labels(run("other.npy", "noise.npy", "silence.npy")) == ["unknown"] * 3
    assert labels(run("other.npy", "--forced")) == ["up"]


def test_a_bundle_without_a_reference_always_chooses(run, tmp_path):
    Card("frames", ["up", "down"], {"frame_length": 64}).write(tmp_path / "model")
    np.save("other.npy", tone(0.3))
    assert labels(run("other.npy")) == ["up"]


def test_frames_get_a_line_each(run):
    np.save("a.npy", np.stack([tone(cycles, 64) for cycles in (CYCLES, 0.4, -CYCLES, CYCLES)]))
    answers = run("a.npy")
    assert labels(answers) == ["up", "unknown", "down", "up"]
    assert answers[0].keys() == {"label", "confidence"}
    assert labels(run("a.npy", "--whole")) == ["up"]


def test_annotations_get_a_line_each(run, tmp_path):
    np.r_[tone(CYCLES), tone(-CYCLES, 640)].tofile("a.sigmf-data")
    notes = [{"core:sample_start": start, "core:sample_count": 640} for start in (0, 6400)]
    fields = {"core:datatype": "cf32_le", "core:sample_rate": 1e6}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": fields, "annotations": notes}))
    answers = run("a.sigmf-meta")
    assert [(each["start_s"], each["label"]) for each in answers] == [(0, "up"), (0.0064, "down")]
    assert labels(run("a.sigmf-data", "--whole")) == ["up"]


def test_bad_files_are_named_and_the_others_answered(run, tmp_path):
    write_wav(tmp_path / "sound.wav", tone(0.1).real)
    tone(CYCLES, 40).tofile("short_1Msps.cf32")
    tone(CYCLES).tofile("good_1Msps.cf32")
    sound, short, absent, good = run(
        "sound.wav", "short_1Msps.cf32", "absent.cu8", "good_1Msps.cf32", status=1
    )
    assert sound == {"file": "sound.wav", "error": "it is audio, but the model learned from I/Q"}
    assert short["error"] == "shorter than the model's 64 samples"
    assert absent["error"] == "no such file or directory"
    assert (good["file"], good["label"]) == ("good_1Msps.cf32", "up")
