import json

import numpy as np

from whatsig.identify.classify import Classifier
from whatsig.identify.stream import identify_audio
from whatsig.params.modes import Augment, Spectrogram
from whatsig.stages.modes import augment, spectrogram


def test_a_network_of_the_papers_learns_and_identifies(tmp_path, corpus, sent):
    easy = {"freq_shift_hz": (-50, 450), "snr_db": (25, 35)}
    params = Augment(test_windows=1, validation_windows=1, sweep_snr_db=[0], paper_policy=easy)
    augment.run(params, corpus.folder, out=tmp_path / "sets")
    schedule = {"epochs": 4, "checks": 1, "batch_size": 16, "warmup": 0.1}
    network = {"network": "resnet18", "duration_s": 1, "n_fft": 64, "pretrained": False}
    models = Spectrogram(models={"small": {**network, "schedule": schedule}})
    spectrogram.run(models, corpus.folder, tmp_path / "sets", out=tmp_path / "models")

    assert json.loads((tmp_path / "models/small/bundle.json").read_text())["provenance"][
        "steps"
    ] == 4 * (7 * 20 * 6 // 16)
    noise = np.random.default_rng(0).normal(0, 0.012, 24 * 8000)
    classifier, modes = Classifier(tmp_path / "models/small"), ["cw", "bpsk31", "thor22"]
    assert [
        identify_audio([sent(mode) + noise], classifier, modes)[0].mode for mode in modes
    ] == modes
