"""Draw a lesson's examples: first of everything, then of what the head confuses with a class."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from whatsig.bundle import softmax
from whatsig.catalog import MODES, NOISE
from whatsig.sources.specimens import Specimen
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.examples import Ear, Example, Respeeded, nobody, respeeded
from whatsig.stages.teach.head import OTHER, Head, Rows, fit
from whatsig.stages.teach.material import Lesson

TURNS, FEWEST_TURNS = 24, 4
"""Each round is drawn in turns, so that it is of everything whenever time runs out."""
SPECIMENS, NOBODIES, CLIPS, RESPEEDED, RECORDED = 44, 24, 24, 6, 2
"""What one turn of the first round sends; the last three, for each class."""
RIVALS = 28
"""What one turn of the second round sends."""
KEPT = 300
"""Of each class, the examples that its bundle keeps for later lessons."""


@dataclass
class Study:
    ear: Ear
    lessons: Sequence[Lesson]
    labels: Sequence[str]
    """Of the head's classes: earlier ones, then those of the lessons."""
    earlier: Rows
    seed: int
    examples: list[Example] = field(default_factory=list)
    hurried: bool = False

    def survey(self, deadline: float) -> None:
        """Hear the clips, and everything else alike."""
        rng, specimens = self.ear.rng, self.ear.company
        order = np.resize(rng.permutation(len(specimens)), (TURNS, SPECIMENS))
        for turn in self._turns(deadline, FEWEST_TURNS):
            leads = [specimens[n] for n in order[turn]] + [nobody(rng) for _ in range(NOBODIES)]
            for lesson in self.lessons:
                for clip in self._some(lesson, RECORDED * (8 if lesson.label == NOISE else 1)):
                    self.examples += self.ear.hear_as_recorded(clip)
                if lesson.label != NOISE:
                    leads += self._some(lesson, CLIPS)
                if lesson.label not in MODES:
                    leads += [respeeded(clip, rng) for clip in self._some(lesson, RESPEEDED)]
            self._hear(leads)

    def revise(self, deadline: float) -> None:
        """Hear more of the signals that a first head comes nearest to taking for a class."""
        own = [each for each in self.examples if each.source and not _clip_of(each)]
        chances = softmax(self.head().logits(np.stack([each.embedding for each in own])))
        risks: dict[Specimen, float] = defaultdict(float)
        for example, chance in zip(own, chances[:, 1:].sum(axis=1), strict=True):
            assert example.source
            risks[example.source] += chance**0.5
        # A mode's other specimens are as near, even if chance has spared them.
        by_mode: dict[str, float] = defaultdict(float)
        for source, risk in risks.items():
            by_mode[source.label] += risk
        counts = Counter(each.label for each in self.ear.company)
        for each in self.ear.company:
            risks[each] += 2 * by_mode[each.label] / counts[each.label] + 1e-3
        sources, weights = list(risks), np.array(list(risks.values()), float)
        for _ in self._turns(deadline, 0):
            chosen = self.ear.rng.choice(len(sources), RIVALS, p=weights / weights.sum())
            self._hear([sources[number] for number in chosen])

    def head(self, without: Collection[Clip] = ()) -> Head:
        """Fit a head to all the examples but those that were made from some clips."""
        used = [each for each in self.examples if _clip_of(each) not in without]
        return fit(self.earlier + self._rows(used), len(self.labels), self.seed)

    def kept(self) -> Rows:
        """Return some examples of each class, and of its clips at wrong speeds."""
        rows = self.earlier + self._rows([each for each in self.examples if _clip_of(each)])
        order = np.random.default_rng(self.seed).permutation(len(rows.y))
        most = [KEPT // 2 * len(self.labels), *[KEPT] * len(self.labels)]
        return rows[np.concatenate([order[rows.y[order] == y][:n] for y, n in enumerate(most)])]

    def _turns(self, deadline: float, fewest: int) -> Iterator[int]:
        for turn in range(TURNS):
            if turn >= fewest and time.monotonic() > deadline:
                self.hurried = True
                return
            yield turn

    def _some(self, lesson: Lesson, count: int) -> list[Clip]:
        clips = lesson.clips
        return [clips[n] for n in self.ear.rng.integers(len(clips), size=count)] if clips else []

    def _hear(self, leads: Sequence[Specimen]) -> None:
        self.examples += self.ear.hear([leads[n] for n in self.ear.rng.permutation(len(leads))])

    def _rows(self, examples: Sequence[Example]) -> Rows:
        numbers = {label: number for number, label in enumerate(self.labels, 1)}
        y = [numbers[e.source.label] if isinstance(e.source, Clip) else OTHER for e in examples]
        width = self.earlier.embeddings.shape[1]
        return Rows(
            np.array([each.embedding for each in examples], np.float32).reshape(-1, width),
            np.array(y, np.int64),
            np.array([each.edges for each in examples], np.float32).reshape(-1, 2),
        )


def _clip_of(example: Example) -> Clip | None:
    source = example.source
    return (
        source.clip
        if isinstance(source, Respeeded)
        else source
        if isinstance(source, Clip)
        else None
    )
