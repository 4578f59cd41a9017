"""What the chosen model makes of the training split: what it knows, and what to label next."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle, softmax
from whatsig.datasets.store import UNLABELLED, Split
from whatsig.evaluation.iq_reference import disturbed, fit_reference, medians_by
from whatsig.evaluation.label_next import Suggestion, worth_labelling
from whatsig.identify.frames import all_outputs
from whatsig.identify.framing import evenly
from whatsig.identify.unknown import Reference, sureness
from whatsig.stages.iq.runs import Splits

LABELLED_FRAMES, FEWEST_A_CLASS = 1500, 16
OTHER_FRAMES, MOST_AN_ITEM, SUGGESTIONS = (2500, 8000), 32, 10
"""As many other frames are embedded as the test split holds, but within these bounds."""
SHORT_FRAME = 256
"""Of longer frames, fewer are embedded."""


@dataclass(frozen=True)
class Survey:
    reference: Reference
    label_next: list[Suggestion]
    unknown_share: float | None
    """Of test frames, which have no say in the reference."""


def survey(model: Bundle, splits: Splits) -> Survey:
    reference, suggestions = _of_training(model, splits)
    test = splits.data["x"][splits.test_rows]
    if not len(test):
        return Survey(reference, suggestions, None)
    most = int(OTHER_FRAMES[0] * min(1, SHORT_FRAME / splits.frame_length))
    novelty = reference.novelty(all_outputs(model, test[evenly(len(test), most)])[1])
    return Survey(reference, suggestions, float(np.mean(reference.excess(novelty[:, None]) > 0)))


def _of_training(model: Bundle, splits: Splits) -> tuple[Reference, list[Suggestion]]:
    data, rng = splits.data, np.random.default_rng(0)
    x, y, group = data["x"], np.asarray(data["y"]), np.asarray(data["group"])
    item = np.asarray(data.arrays.get("item", group))
    share = min(1, SHORT_FRAME / splits.frame_length)
    labelled = rng.permutation(splits.labelled(Split.TRAIN))
    a_class = max(FEWEST_A_CLASS, int(share * LABELLED_FRAMES / len(np.unique(y[labelled]))))
    # Each recording has a turn before any has a second.
    labelled = labelled[np.argsort(_turns(group[labelled]), kind="stable")]
    labelled = np.sort(labelled[_turns(y[labelled]) < a_class])

    train = np.flatnonzero(data["split"] == Split.TRAIN)
    most = int(share * np.clip((data["split"] == Split.TEST).sum(), *OTHER_FRAMES))
    others = rng.permutation(np.setdiff1d(train, labelled))
    wanting = ~np.isin(item[others], item[y != UNLABELLED])
    turns = _turns(item[others])
    order = np.lexsort((turns, ~wanting | (turns >= MOST_AN_ITEM)))[:most]
    others, wanting = others[order], wanting[order]

    views = np.stack(
        [all_outputs(model, each)[1] for each in (x[labelled], disturbed(x[labelled]))]
    )
    logits, embeddings = all_outputs(model, x[others]) if len(others) else (views[0, :0],) * 2
    reference = fit_reference(views, y[labelled], group[labelled], embeddings, item[others])
    names = _names(splits, item[others[wanting]])
    if not names:
        return reference, []
    member = np.unique(item[others[wanting]], return_inverse=True)[1]
    shares, embeddings = _means(member, softmax(logits[wanting])), embeddings[wanting]
    novelty = medians_by(member, reference.novelty(embeddings))
    unlike = sureness(novelty - reference.allowance / np.bincount(member))
    known = _means(np.unique(item[labelled], return_inverse=True)[1], views[0])
    chosen = worth_labelling(
        reference.whitened(_means(member, embeddings)),
        np.maximum(1 - shares.max(axis=1), unlike),
        reference.whitened(known),
        SUGGESTIONS,
    )
    suggestions = [
        Suggestion.of(names[i], splits.classes[shares[i].argmax()], shares[i].max(), unlike[i])
        for i in chosen
    ]
    return reference, suggestions


def _turns(keys: NDArray[Any]) -> NDArray[np.int64]:
    """Count, for each element, the earlier ones with its key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def _means(member: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.float64]:
    sums = np.zeros((member.max() + 1, rows.shape[1]))
    np.add.at(sums, member, rows)
    return sums / np.bincount(member)[:, None]


def _names(splits: Splits, items: NDArray[Any]) -> list[str]:
    """Name the distinct items. Groups that only a reader made up mean nothing to a user."""
    numbers, group = np.unique(items).tolist(), splits.data["group"]
    if isinstance(names := splits.data.metadata.notes.get("items"), list):
        return [str(names[number]) for number in numbers]
    return [f"frame {n}" for n in numbers] if len(np.unique(group)) == len(group) else []
