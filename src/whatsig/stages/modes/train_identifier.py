"""Train the identifier.

A window costs some thirty times more to send through the channel and the front end than to learn
from, so each run draws a pool of fresh examples from the policy, once, and makes several passes.
"""

import uuid
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy, smooth_l1_loss

from whatsig.bundle import Card
from whatsig.catalog import NOISE, UNKNOWN
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.datasets.store import Split
from whatsig.identify import views
from whatsig.identify.isolate import isolate
from whatsig.models.features import Features
from whatsig.models.identifier import OUTPUTS, Head
from whatsig.params.identifier import Identifier
from whatsig.stages.modes.augment import rows_of
from whatsig.stages.modes.examples import Pool, extractor
from whatsig.stages.modes.job import Job
from whatsig.stages.modes.scenes import Scenes
from whatsig.training import graphs
from whatsig.training.export import write_bundle
from whatsig.training.loop import fit, logits_of
from whatsig.training.objective import CrossEntropy

EDGE_WEIGHT = 1.5
MOST_USUAL_NOVELTY = 3.0
REMEMBERED = 100_000
"""Examples from which the modes' mean embeddings are taken."""


class NameAndLocate(CrossEntropy):
    """Name the signal, and say where its edges are. Where there is none they are NaN."""

    def forward(self, x: Tensor, y: Tensor, edges: Tensor) -> Tensor:  # type: ignore[override]
        logits, _, guess, _ = self.network(x)
        misses = torch.where(edges.isnan(), 0, guess.float() - edges.nan_to_num())
        locating = smooth_l1_loss(misses, torch.zeros_like(misses), beta=0.03)
        return cross_entropy(logits.float(), y) + EDGE_WEIGHT * locating


def train(params: Identifier, job: Job, bundle: Path) -> None:
    pool, graph = draw_pool(params, job)
    train_on(pool, np.arange(params.windows), graph, params, job, bundle)


def labels_of(job: Job) -> list[str]:
    return [*job.corpus.metadata.classes, UNKNOWN]


def draw_pool(params: Identifier, job: Job) -> tuple[Pool, Path]:
    """Return the examples, and the file of the graph that computed their features."""
    graph = job.checkpoint.parent / "features.onnx"
    if not graph.exists():
        graph.parent.mkdir(parents=True, exist_ok=True)
        model = graphs.to_onnx(Features(), torch.ones(9, views.ROW), ["features"])
        onnx.save(model, unfinished := graph.with_stem(f"partial-{uuid.uuid4()}"))
        unfinished.rename(graph)
    weights = {label: params.weights.get(label, 1.0) for label in labels_of(job)}
    scenes = Scenes(job.corpus, list(job.policy.identifier.values()), weights)
    return Pool.draw(scenes, graph, params.windows, job.seed, graph.parent), graph


def train_on(
    pool: Pool, used: NDArray[np.intp], graph: Path, params: Identifier, job: Job, bundle: Path
) -> None:
    """Train on some examples of a pool. The model's labels are the ones that they have."""
    known, y = np.unique(pool.column("y")[used], return_inverse=True)
    prior, edges = np.bincount(y) / len(y), pool.column("edges")[used]

    rows, extract = rows_of(job.sets, Split.VALIDATION, *TEST_CONDITIONS), extractor(graph)
    rows = rows[np.isin(job.sets["y"][rows], known)]
    held_out = np.stack(
        [extract(isolate(job.sets["x"][row, 0].astype(np.float32))) for row in rows]
    )
    truth = torch.tensor(known.searchsorted(job.sets["y"][rows]))
    sample = torch.tensor(pool.features(used[:2000])).float()
    head = Head(sample, len(known), params.width, params.dropout)

    def loss(logits: NDArray[np.float32], temperature: float = 1.0) -> float:
        """The validation set has every class equally often, so the prior is taken out."""
        return cross_entropy(torch.from_numpy(logits / temperature - np.log(prior)), truth).item()

    history = fit(
        NameAndLocate(head),
        partial(_batch, pool, used, y, edges),
        examples=len(used),
        validate=lambda: -loss(logits_of(head, held_out)),
        schedule=params.schedule,
        seed=job.seed,
        checkpoint=job.checkpoint,
    )
    logits = logits_of(head, held_out)
    head.cool(minimize_scalar(lambda value: loss(logits, value), bounds=(0.5, 4)).x)
    names = [labels_of(job)[index] for index in known]
    is_mode = torch.tensor([name not in (NOISE, UNKNOWN) for name in names])
    chosen = np.flatnonzero(is_mode.numpy()[y[:REMEMBERED]])
    with torch.no_grad():
        batches = np.array_split(used[chosen], -(-len(chosen) // 1000))
        embeddings = [head(torch.tensor(pool.features(batch)))[1] for batch in batches]
        head.remember(torch.cat(embeddings), torch.tensor(y[chosen]))
        usual = np.isin(rows, rows_of(job.sets, Split.VALIDATION, "hf")) & is_mode[truth].numpy()
        _limit_doubt(head, torch.tensor(held_out[usual]), is_mode, params.doubt)

    learned = graphs.quantise(graphs.to_onnx(head, sample[:2], OUTPUTS))
    frontend = {"version": views.VERSION, "prior": prior.round(7).tolist()}
    cpu_s = round(pool.column("cpu_s")[used].sum() + history.seconds)
    provenance = {**job.provenance, "steps": history.step, "cpu_s": cpu_s}
    card = Card("identifier", names, frontend, provenance)
    write_bundle(graphs.chain(onnx.load(graph), learned), card, bundle)


def _batch(
    pool: Pool,
    used: NDArray[np.intp],
    y: NDArray[np.intp],
    edges: NDArray[np.float32],
    indices: NDArray[np.int64],
    _: np.random.Generator,
) -> list[NDArray[Any]]:
    return [pool.features(used[indices]), y[indices], edges[indices]]


def _limit_doubt(head: Head, known: Tensor, is_mode: Tensor, share: float) -> None:
    """Shift the novelty so that it makes only a share of some known signals unknown."""
    logits, _, _, novelty = head(known)
    odds = logits[:, -1] - logits[:, is_mode].logsumexp(1)  # Unknown is the last label.
    # A model of a few easy modes never doubts, and must not be made to.
    least = novelty.median() - MOST_USUAL_NOVELTY
    head.usual_novelty.add_(torch.maximum((odds + novelty).quantile(1 - share), least))
