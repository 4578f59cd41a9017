import numpy as np
import pytest
import torch

from whatsig.bundle import Bundle, Card
from whatsig.errors import WhatsigError
from whatsig.params.base import Schedule
from whatsig.params.iq import NARROW, Policy, Sizes
from whatsig.training.export import export
from whatsig.training.methods import PAPER_METHODS, find_method
from whatsig.training.methods.contrastive import info_nce, nt_xent
from whatsig.training.methods.cvcnn import triplet_loss

SMALL = Sizes(flacl=NARROW, tcssamr=NARROW)
PUBLISHED_PARAMETERS = {
    "tcssamr": 3_363_355,
    "semiamc": 365_739,
    "hcgdnn": 463_557,
    "petcgdnn": 71_871,
    "awn": 124_043,
    "mcldnn": 406_199,
    "icamcnet": 1_264_011,
    "cvcnn": 375_051,
    "sfssei": 376_075,
}
NETWORKS = [*PUBLISHED_PARAMETERS, "flacl"]
SELF_SUPERVISED = [name for name, method in PAPER_METHODS.items() if method.pretext]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def count(parameters):
    return sum(parameter.numel() for parameter in parameters)


def tones(cycles, length=32):
    angle = 2 * torch.pi * (cycles[:, None] * torch.arange(length) + torch.rand(len(cycles), 1))
    return torch.stack([angle.cos(), angle.sin()], dim=1)


def descend(objective, batch, steps, rate=1e-3):
    optimizer, losses = objective.optimizer(Schedule(epochs=1, learning_rate=rate)), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = objective.train()(*batch)
        loss.backward()
        optimizer.step()
        objective.after_step(rate)
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize(("name", "published"), PUBLISHED_PARAMETERS.items())
def test_has_the_published_number_of_parameters(name, published):
    assert count(PAPER_METHODS[name].network(128, 11, Sizes()).parameters()) == published


@pytest.mark.parametrize("name", NETWORKS)
def test_learns_to_tell_two_tones_apart(name):
    y = torch.arange(16) % 2
    x, network = tones(0.02 + 0.2 * y), PAPER_METHODS[name].network(32, 2, SMALL)
    descend(PAPER_METHODS[name].objective(network), (x, y), steps=40)
    assert (network.eval()(x)[0].argmax(1) == y).float().mean() > 0.9


@pytest.mark.parametrize("name", NETWORKS)
def test_every_weight_gets_a_gradient_from_long_frames(name):
    network = PAPER_METHODS[name].network(3000, 198, Sizes() if name == "flacl" else SMALL)
    objective = PAPER_METHODS[name].objective(network)
    objective(torch.randn(2, 2, 3000), torch.tensor([0, 197])).backward()
    trained = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    assert all(parameter.grad.isfinite().all() for parameter in trained)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_exported_graph_agrees_with_the_network(name, tmp_path):
    network = PAPER_METHODS[name].network(75, 3, SMALL)
    export(network, torch.ones(3, 2, 75), Card("frames", list("abc"), {}), tmp_path)
    for x in (torch.randn(1, 2, 75), torch.randn(5, 2, 75)):
        for theirs, ours in zip(Bundle(tmp_path).run(x.numpy()), network(x), strict=True):
            np.testing.assert_allclose(theirs, ours.detach(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", SELF_SUPERVISED)
def test_pretraining_moves_the_encoder_alone_and_lowers_its_loss(name):
    pretext, network = PAPER_METHODS[name].pretext, PAPER_METHODS[name].network(32, 2, SMALL)
    before = {key: value.clone() for key, value in network.named_parameters()}
    views = pretext.views(tones(torch.rand(16) / 4).numpy(), Policy(), np.random.default_rng(0))
    losses = descend(pretext.objective(network), [torch.tensor(view) for view in views], steps=20)
    moved = {key for key, value in network.named_parameters() if not value.equal(before[key])}
    assert {key.partition(".")[0] for key in moved} == {"encoder"}
    assert np.mean(losses[-3:]) < 0.8 * losses[0]


def test_only_the_enhanced_prediction_head_separates_flacl_from_its_ablation():
    network = PAPER_METHODS["flacl"].network(128, 11, SMALL)
    full, ablated = (
        PAPER_METHODS[name].pretext.objective(network) for name in ("flacl", "flacl-no-eph")
    )
    assert count(ablated.parameters()) == count(network.encoder.parameters())
    assert [type(layer).__name__ for layer in full.head] == ["Linear", "Dropout", "ReLU", "Linear"]


def test_semiamc_fine_tunes_the_published_number_of_parameters():
    objective = PAPER_METHODS["semiamc"].objective(PAPER_METHODS["semiamc"].network(128, 11, SMALL))
    assert count(part for part in objective.parameters() if part.requires_grad) == 149_131


def test_tcssamr_keys_trail_the_queries():
    objective = PAPER_METHODS["tcssamr"].pretext.objective(
        PAPER_METHODS["tcssamr"].network(32, 2, SMALL)
    )
    key, query = next(objective.key.parameters()), next(objective.query.parameters())
    before = key.clone()
    descend(objective, torch.randn(2, 4, 2, 32), steps=1, rate=0.1)
    torch.testing.assert_close(key, 0.99 * before + 0.01 * query.detach())


def test_sfssei_switches_off_a_feature_that_does_harm():
    network = PAPER_METHODS["sfssei"].network(32, 2, SMALL)
    objective = PAPER_METHODS["sfssei"].objective(network)
    for _ in range(20):
        network.selection.grad = (torch.arange(1024) == 7).float()
        objective.after_step(0.1)
    assert network.selection[7] == 0
    assert network.selection.sum() == 1023


def test_hcgdnn_trusts_the_head_that_is_right():
    network, x = PAPER_METHODS["hcgdnn"].network(32, 5, SMALL).eval(), torch.randn(40, 2, 32)
    with torch.no_grad():
        for label, head in enumerate(network.heads):
            head[-1].bias[label] = 100
    PAPER_METHODS["hcgdnn"].finish(network, x.numpy(), np.full(40, 1))
    assert (network(x)[0].argmax(1) == 1).all()
    assert network.fusion.sum() == pytest.approx(1)


def test_contrastive_losses_follow_their_formulas():
    a, b = np.random.default_rng(0).standard_normal((2, 5, 3))

    def loss(query, positive, candidates):
        def weight(key):
            return np.exp(query @ key / np.linalg.norm(query) / np.linalg.norm(key) / 0.3)

        return -np.log(weight(positive) / sum(map(weight, candidates)))

    def direction(ours, theirs):
        return np.mean(
            [loss(ours[i], theirs[i], [*theirs, *np.delete(ours, i, 0)]) for i in range(5)]
        )

    tensors = torch.tensor(a), torch.tensor(b)
    expected = np.mean([loss(a[i], b[i], b) for i in range(5)])
    assert info_nce(*tensors, 0.3).item() == pytest.approx(expected, rel=1e-5)
    assert nt_xent(*tensors, 0.3).item() == pytest.approx(
        direction(a, b) + direction(b, a), rel=1e-5
    )


def test_triplet_loss_on_a_line():
    # Farthest classmate less nearest stranger, plus 5: 1 - 4, 1 - 3, 16 - 3 and 16 - 19.
    points, y = torch.tensor([[0.0], [1], [4], [20]]), torch.tensor([0, 0, 1, 1])
    assert triplet_loss(points, y).item() == pytest.approx((2 + 3 + 18 + 2) / 4)


def test_a_mistyped_method_gets_a_suggestion():
    with pytest.raises(WhatsigError, match="did you mean flacl"):
        find_method("fla-cl")
