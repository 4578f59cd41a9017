import json

import numpy as np
import pytest

from whatsig.errors import WhatsigError
from whatsig.evaluation.iq_reference import fit_reference, medians_by
from whatsig.evaluation.label_next import worth_labelling
from whatsig.identify.unknown import Reference

WIDTH = 24
MIXING = np.random.default_rng(0).normal(0, 1, (WIDTH, WIDTH))


def embed(classes, rng, apart=12):
    """Correlated Gaussians, whose centres lie some deviations from the origin."""
    return (apart * np.eye(WIDTH)[classes] + rng.normal(0, 1, (len(classes), WIDTH))) @ MIXING


def fitted(labels, others, rng):
    y = np.arange(3 * labels) % 3
    views = np.stack([embed(y, rng), embed(y, rng)])
    reference = fit_reference(views, y, np.arange(len(y)), others, np.arange(len(others)))
    return Reference.from_json(json.loads(json.dumps(reference.to_json())))


@pytest.mark.parametrize("labels", [1, 4, 300])
def test_hardly_any_familiar_frame_is_unknown(labels):
    rng = np.random.default_rng(labels)
    reference = fitted(labels, embed(np.arange(6000) % 3, rng), rng)
    novelty = reference.novelty(embed(np.arange(20_000) % 3, rng))
    assert (reference.excess(novelty[:, None]) > 0).mean() <= 0.002


def test_a_class_without_labels_stays_unknown_though_unlabelled_frames_hold_it():
    rng = np.random.default_rng(0)
    reference = fitted(100, np.r_[embed(np.arange(900) % 3, rng), embed([3] * 300, rng, 60)], rng)
    assert (reference.excess(reference.novelty(embed([3] * 100, rng, 60))[:, None]) > 0).all()


def test_a_recording_shows_what_its_single_frames_do_not():
    rng = np.random.default_rng(0)
    reference = fitted(300, embed(np.arange(3000) % 3, rng), rng)
    near = embed([0] * 640, rng) + 6 * MIXING[5]
    novelty, familiar = (
        reference.novelty(x).reshape(10, 64) for x in (near, embed([0] * 640, rng))
    )
    assert (reference.excess(novelty[..., None]) > 0).mean() < 0.7
    assert (reference.excess(novelty) > 0).all()
    assert (reference.excess(familiar) < 0).all()


def test_a_damaged_reference_is_refused():
    with pytest.raises(WhatsigError, match="reference is damaged"):
        Reference.from_json({"scale": "AAAA"})


def test_medians():
    key, values = np.random.default_rng(0).integers(9, size=(2, 100))
    assert medians_by(key, values).tolist() == [np.median(values[key == k]) for k in range(9)]


def test_one_of_each_doubtful_kind_is_suggested_first():
    kind = np.repeat([0, 1, 2], 20)
    points = 10 * np.eye(3)[kind] + np.random.default_rng(0).normal(0, 0.2, (60, 3))
    chosen = worth_labelling(points, np.array([0.1, 1, 0.5])[kind], points[:1], 60)
    assert kind[chosen[:2]].tolist() == [1, 2]
    assert sorted(chosen) == list(range(60))
