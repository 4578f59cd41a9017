import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from whatsig.datasets.store import Split, open_dataset
from whatsig.errors import WhatsigError
from whatsig.identify.frames import load_model, predict
from whatsig.params import iq, iq_sources
from whatsig.params.base import Schedule, Tracking
from whatsig.stages.iq import augment, evaluate, finetune, ingest, pretrain
from whatsig.stages.iq.runs import Splits, read_runs

TINY = iq.Transformer(width=16, heads=2, layers=1, feedforward=16, tokens=8)
PRETRAIN = iq.Pretrain(
    schedule=Schedule(epochs=1, batch_size=64), seeds=(0, 1), sizes=iq.Sizes(flacl=TINY)
)
FINETUNE = iq.Finetune(schedule=Schedule(epochs=15, batch_size=32, learning_rate=0.01, checks=3))


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    folder = tmp_path_factory.mktemp("track")
    frames, data, encoders, models = (folder / n for n in ("frames", "data", "encoders", "models"))
    source = iq_sources.Modulations(kind="modulations", frames=50, frame_length=64, snrs_db=(0, 30))
    ingest.run(iq_sources.Ingest(source=source), out=frames)
    augment.run(iq.Augment(labels=0.5), frames, out=data)
    pretrain.run(PRETRAIN, data, out=encoders)
    finetune.run(FINETUNE, data, encoders, out=models)
    evaluate.run(iq.Evaluate(threads=1), data, models, out=folder / "report", tracking=Tracking())
    return folder


def test_the_splits_are_the_papers(track):
    splits = Splits.open(track / "data")
    assert np.bincount(splits.data["split"]).tolist() == [880, 110, 110]
    assert [len(splits.labelled(split)) for split in Split] == [440, 110, 110]
    assert [len(rows) for rows in splits.for_pretraining()] == [616, 264]


def test_pretraining_sees_no_label_and_no_validation_or_test_frame(track, tmp_path):
    shutil.copytree(track / "data", tmp_path / "data")
    split = open_dataset(tmp_path / "data")["split"]
    np.load(tmp_path / "data" / "x.npy", "r+")[split != Split.TRAIN] = np.nan
    np.load(tmp_path / "data" / "y.npy", "r+")[:] = -1
    pretrain.run(PRETRAIN, tmp_path / "data", out=tmp_path / "encoders")
    first, second = (
        (load_file(run / "encoder.safetensors"), json.loads((run / "run.json").read_text()))
        for run in (folder / "encoders" / "flacl-seed0" for folder in (track, tmp_path))
    )
    np.testing.assert_equal(first[0], second[0])
    assert first[1]["pretraining"][0]["score"] == second[1]["pretraining"][0]["score"]


def test_finetuning_starts_from_the_encoder_and_sees_no_test_frame(track, tmp_path, monkeypatch):
    shutil.copytree(track / "data", tmp_path / "data")
    np.load(tmp_path / "data" / "x.npy", "r+")[Splits.open(track / "data").test_rows] = np.nan
    starts, fit = [], finetune.fit

    def spying(objective, *arguments, **settings):
        starts.append(
            {k: v.numpy().copy() for k, v in objective.network.encoder.state_dict().items()}
        )
        return fit(objective, *arguments, **settings)

    monkeypatch.setattr(finetune, "fit", spying)
    finetune.run(FINETUNE, tmp_path / "data", track / "encoders", out=tmp_path / "models")
    np.testing.assert_equal(
        starts[1], load_file(track / "encoders/flacl-seed1/encoder.safetensors")
    )
    first, second = (
        read_runs(folder / "models", track / "data")[0] for folder in (track, tmp_path)
    )
    assert [c["score"] for c in first.finetuning] == [c["score"] for c in second.finetuning]


def test_the_reported_accuracy_is_that_of_the_model_chosen_on_validation(track):
    metrics = json.loads((track / "report" / "metrics.json").read_text())
    runs, splits = read_runs(track / "models", track / "data"), Splits.open(track / "data")
    assert metrics["model"] == max(runs, key=lambda run: run.validation_accuracy).name
    answers = predict(load_model(track / "report" / "model"), splits.data["x"][-110:])
    right = [
        a.label == splits.classes[y] for a, y in zip(answers, splits.data["y"][-110:], strict=True)
    ]
    assert metrics["accuracy"] == pytest.approx(np.mean(right))
    assert metrics["accuracy"] > 2 / 11
    assert metrics["methods"]["flacl"]["seeds"] == [0, 1]


def test_models_are_not_scored_on_other_splits_than_their_own(track, tmp_path):
    augment.run(iq.Augment(seed=1), track / "frames", out=tmp_path / "data")
    with pytest.raises(WhatsigError, match="trained on other data"):
        evaluate.run(
            iq.Evaluate(),
            tmp_path / "data",
            track / "models",
            out=tmp_path / "out",
            tracking=Tracking(),
        )


def test_a_killed_stage_goes_on_with_the_runs_that_are_left(track, tmp_path, monkeypatch):
    seeds, fit = [], pretrain.fit

    def dying_once(*arguments, **settings):
        seeds.append(settings["seed"])
        if seeds == [0, 1]:
            raise KeyboardInterrupt
        return fit(*arguments, **settings)

    monkeypatch.setattr(pretrain, "fit", dying_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain.run(PRETRAIN, track / "data", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    pretrain.run(PRETRAIN, track / "data", out=tmp_path / "out")
    assert seeds == [0, 1, 1]


def test_one_recording_a_class_is_trained_on(tmp_path):
    y = np.arange(40) % 2
    np.savez(tmp_path / "a.npz", x=np.ones((40, 2, 32)), y=y, group=y)
    ingest.run(
        iq_sources.Ingest(source=iq_sources.File(kind="file", path=tmp_path / "a.npz")),
        out=tmp_path / "frames",
    )
    data, encoders, models = (tmp_path / name for name in ("data", "encoders", "models"))
    augment.run(iq.Augment(labels=1), tmp_path / "frames", out=data)
    pretrain.run(
        PRETRAIN.model_copy(update={"methods": ("awn",), "seeds": (0,)}), data, out=encoders
    )
    finetune.run(FINETUNE, data, encoders, out=models)
    assert [len(Splits.open(data).labelled(split)) for split in Split] == [40, 0, 0]
    assert read_runs(models, data)[0].finetuning[-1]["step"] == 15
