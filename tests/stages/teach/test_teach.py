import json
import shutil

import numpy as np
import pytest

from whatsig.bundle import Bundle, softmax
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.receiver import receive
from whatsig.errors import WhatsigError
from whatsig.identify.classes import class_of
from whatsig.identify.classify import BUNDLED_MODEL, Classifier
from whatsig.identify.isolate import WINDOW, isolate
from whatsig.identify.naming import labels_in
from whatsig.identify.stream import identify_audio
from whatsig.identify.views import segments
from whatsig.recordings.wav import write_wav
from whatsig.sources.collection import collect
from whatsig.sources.specimens import load_specimens
from whatsig.stages.teach import study, teach
from whatsig.stages.teach.survey import Survey, common

RATE = 8000
NAME = "Bölk <b>, [red]7"


def fsk(rng, tones=12, baud=18, step_hz=36, seconds=8, center_hz=1500):
    symbols = rng.integers(tones, size=seconds * baud)[np.arange(seconds * RATE) * baud // RATE]
    hz = center_hz + step_hz * (symbols - (tones - 1) / 2)
    half = ((tones - 1) * step_hz + baud) / 2
    audio = np.sin(2 * np.pi * np.cumsum(hz) / RATE).astype(np.float32)
    return audio, (center_hz - half, center_hz + half)


def fast(rng):
    return fsk(rng, 4, 90, 200)


def on_air(sent, rng):
    got = receive(sent[0][None], np.array([sent[1]]), TEST_CONDITIONS["hf"], rng)
    return got.audio[0], got.center_hz[0]


def hiss(rng, seconds=8):
    return rng.normal(0, 0.05, seconds * RATE).astype(np.float32)


def save(folder, clips):
    folder.mkdir(parents=True)
    for number, clip in enumerate(clips):
        write_wav(folder / f"{number}.wav", clip)


def quickly(folder, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "TURNS", 6)
        patch.setattr("whatsig.stages.teach.run.load_specimens", lambda: load_specimens()[::4])
        return teach(collect(folder / "clips"), folder / "model", **options)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lesson"), np.random.default_rng(0)
    save(folder / "clips" / NAME, [on_air(fsk(rng), rng)[0] for _ in range(3)])
    unlabelled = [on_air(fsk(rng), rng)[0], on_air(fast(rng), rng)[0], hiss(rng)]
    save(folder / "clips" / "unlabelled", unlabelled)
    quickly(folder)
    return folder / "model"


def test_a_taught_mode_is_named_and_measured(lesson):
    rng, model = np.random.default_rng(1), Classifier(lesson)
    for _ in range(4):
        audio, center_hz = on_air(fsk(rng), rng)
        assert identify_audio([audio], Classifier())[0].mode != NAME
        (signal,) = identify_audio([audio], model)
        assert (signal.mode, signal.family) == (NAME, NAME)
        assert signal.center_hz == pytest.approx(center_hz, abs=30)
        assert signal.bandwidth_hz == pytest.approx(11 * 36 + 18, rel=0.15)
        assert "3 clips" in signal.to_json()["summary"]


def test_other_modes_strangers_and_noise_keep_their_answers(lesson):
    rng, before, after = np.random.default_rng(2), Classifier(), Classifier(lesson)
    others = [on_air((each.audio, each.band), rng)[0] for each in load_specimens()[1::40]]
    for audio in [*others, on_air(fast(rng), rng)[0], hiss(rng)]:
        old, new = ([each.mode for each in identify_audio([audio], m)] for m in (before, after))
        assert new == old


def test_the_graph_alone_gives_the_whole_answer(lesson):
    """A whatsig that knows nothing of teaching reads only `scores`, `edges` and `novelty`."""
    rng, bundle = np.random.default_rng(3), Bundle(lesson)
    rows = segments(isolate(on_air(fsk(rng), rng)[0][:WINDOW]))
    old, new = Bundle(BUNDLED_MODEL).run_all(rows), bundle.run_all(rows)
    other, taught = softmax(new["lesson"][0])
    expected = np.append(other * softmax(old["scores"][0]), taught)
    assert softmax(new["scores"][0]) == pytest.approx(expected, abs=1e-5)
    assert taught > 0.9 and abs(new["novelty"].item()) < 0.1
    assert bundle.card.format_version == 1


def test_the_commands_take_its_name_as_text(lesson, whatsig, tmp_path):
    rng = np.random.default_rng(4)
    write_wav(file := tmp_path / "a.wav", on_air(fsk(rng), rng)[0])
    assert NAME in whatsig("identify", "--model", lesson, file).stdout
    listed = whatsig("modes", "--model", lesson, "--json").stdout.splitlines()
    assert json.loads(listed[-1])["id"] == NAME
    typed = f"RTTY {NAME.upper()},cw"
    assert labels_in(typed, Classifier(lesson)) == ["rtty", NAME, "cw"]


def test_the_report_scores_by_recording_and_says_what_to_label(lesson):
    metrics, page = json.loads((lesson / "metrics.json").read_bytes()), lesson / "report.html"
    assert (metrics["accuracy"], metrics["test_clips"], metrics["too_few_examples"]) == (1, 3, [])
    assert [each["recording"][-5:] for each in metrics["label_next"]] == ["1.wav", "0.wav"]
    assert "Bölk &lt;b&gt;" in page.read_text(encoding="utf-8")
    assert sorted(each.name for each in lesson.parent.iterdir()) == ["clips", "model"]


def test_a_taught_model_learns_more_and_sorts_recordings(lesson, tmp_path):
    rng = np.random.default_rng(5)
    olivia = [each for each in load_specimens() if each.label == "olivia-8-250"]

    def heard(number):
        return on_air((olivia[number].audio, olivia[number].band), rng)[0]

    save(tmp_path / "clips" / "fast", [on_air(fast(rng), rng)[0]])
    save(tmp_path / "clips" / "Olivia 8-250", [heard(0), heard(3)])
    save(tmp_path / "clips" / "Noise", [hiss(rng)])
    outcome = quickly(tmp_path, base=shutil.copytree(lesson, tmp_path / "base"))
    assert "fast" in outcome.metrics()["too_few_examples"]
    model = Classifier(tmp_path / "model")
    assert model.labels == [*Classifier().labels, NAME, "fast"]
    stranger = on_air(fsk(rng, 2, 600, 900), rng)[0]
    clips = [on_air(fsk(rng), rng)[0], on_air(fast(rng), rng)[0], heard(4), hiss(rng), stranger]
    answers = [class_of(lambda clip=clip: [clip], model)[0] for clip in clips]
    assert answers == [NAME, "fast", "Olivia 8-250", "Noise", "unknown"]


def test_the_signal_that_clips_share_is_taken_and_not_a_louder_neighbour():
    rng, model, surveys = np.random.default_rng(6), Classifier(), []
    for center_hz, neighbour in [(700, (2, 45, 170)), (1900, (4, 20, 20)), (2300, (6, 100, 150))]:
        own = fsk(rng, center_hz=center_hz)[0] * (np.arange(8 * RATE) > 2 * RATE)
        other = fsk(rng, *neighbour, center_hz=2000 if center_hz < 1000 else 900)[0]
        surveys.append(Survey(0.1 * own + 0.2 * other + hiss(rng), model, None))
    finds = common(surveys, "new")
    assert [np.mean(each.band) for each in finds] == pytest.approx([700, 1900, 2300], abs=20)
    clip = surveys[0].cut(finds[0], "new")
    assert min(clip.start(RATE, rng) for _ in range(50)) > RATE  # It begins after 2 s.


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (hiss, "no signal"),
        (lambda _: np.zeros(RATE * 2), "no signal"),
        (lambda rng: hiss(rng)[:999], "too short"),
    ],
)
def test_a_useless_clip_is_named_and_nothing_is_written(tmp_path, make, cause):
    rng = np.random.default_rng(7)
    save(tmp_path / "clips" / "new", [on_air(fsk(rng), rng)[0], make(rng)])
    with pytest.raises(WhatsigError, match=rf"1\.wav: {cause}"):
        quickly(tmp_path)
    assert not (tmp_path / "model").exists()


def test_a_card_that_has_lost_its_classes_is_refused(lesson, tmp_path):
    card = shutil.copytree(lesson, tmp_path / "model") / "bundle.json"
    fields = json.loads(card.read_bytes())
    fields["frontend"]["taught"] = [{"name": "only"}]
    card.write_text(json.dumps(fields))
    with pytest.raises(WhatsigError, match="taught classes"):
        Classifier(card.parent)
