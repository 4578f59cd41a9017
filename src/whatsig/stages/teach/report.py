"""What a lesson came to: as numbers, as lines for the terminal, and as a page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from whatsig.catalog import MODES, NOISE, UNKNOWN
from whatsig.evaluation.label_next import Suggestion, label_next_section
from whatsig.evaluation.report import Section, write_report
from whatsig.exports.waterfall import Waterfall
from whatsig.exports.words import mode_name, printable
from whatsig.identify.taught import Taught
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.cost import Cost
from whatsig.stages.teach.material import Lesson, describe

ENOUGH_RECORDINGS = 3
MOST_PICTURES, MOST_ROWS = 6, 30
PICTURED_CLASSES = 12
UNEVEN = 1.6
"""Clips whose widths differ by more than this factor may not show the same signal."""


@dataclass(frozen=True)
class Result:
    """Of one class."""

    lesson: Lesson
    taught: Taught
    near: Mapping[str, float]
    answers: Mapping[Clip, str]
    """What each clip was called by a model that had not learned from its recording."""

    @property
    def right(self) -> int:
        return sum(answer == self.lesson.label for answer in self.answers.values())

    @property
    def recordings(self) -> int:
        return len({item.file for item in self.lesson.items})

    @property
    def judged(self) -> bool:
        return self.recordings >= ENOUGH_RECORDINGS and len(self.answers) >= ENOUGH_RECORDINGS

    def sentences(self) -> Iterator[str]:
        lesson, clips = self.lesson, len(self.lesson.clips)
        yield f"Learned from {clips} clip{'s' * (clips != 1)}."
        if lesson.label != lesson.name:
            yield f"identify calls it {lesson.label}."
        if self.answers:
            yield f"{self.right} of {len(self.answers)} were named rightly when left out in turn."
        if self.recordings < ENOUGH_RECORDINGS:
            yield f"Too few recordings to judge it: give {ENOUGH_RECORDINGS} or more."
        widths = [np.ptp(clip.band) + 20 for clip in lesson.clips]
        if widths and max(widths) > UNEVEN * min(widths):
            yield "Its clips differ much in width: see in the report which signals were taken."
        like = [mode_name(mode) for mode in self.near if mode not in (NOISE, UNKNOWN, lesson.label)]
        if self.taught.also:
            yield f"It cannot always be told from {' or '.join(map(mode_name, self.taught.also))}."
        elif lesson.label not in MODES:
            yield f"It is nearest to {', '.join(like)}." if like else "It is like no known mode."


@dataclass(frozen=True)
class Outcome:
    results: Sequence[Result]
    cost: Cost
    suggestions: Sequence[Suggestion]
    notes: Sequence[str]

    def lines(self) -> list[str]:
        """Say it all in a few lines, which are safe to print."""
        lines = [f"{each.lesson.name}: {' '.join(each.sentences())}" for each in self.results]
        lines += [self._cost, *(f"{note}." for note in self.notes[:MOST_PICTURES])]
        if self.suggestions:
            lines.append(f"Label next: {'; '.join(s.recording for s in self.suggestions[:3])}.")
        return [printable(line) for line in lines]

    @property
    def _cost(self) -> str:
        return (
            f"Of the other modes' windows, {100 * self.cost.share:.1f} % look like a taught class."
        )

    def metrics(self) -> dict[str, Any]:
        tested = sum(len(each.answers) for each in self.results)
        classes = {
            each.lesson.name: {
                "label": each.lesson.label,
                "clips": len(each.lesson.clips),
                "recordings": each.recordings,
                "tested": len(each.answers),
                "recall": each.right / len(each.answers) if each.answers else None,
                "near": dict(each.near),
                "also": each.taught.also,
            }
            for each in self.results
        }
        return {
            "accuracy": sum(each.right for each in self.results) / tested if tested else None,
            "test_clips": tested,
            "other_modes_taken": round(self.cost.share, 5),
            "classes": classes,
            "too_few_examples": [each.lesson.name for each in self.results if not each.judged],
            "label_next": [asdict(each) for each in self.suggestions],
            "notes": list(self.notes),
        }

    def write(self, file: Path) -> None:
        sections = [_section(each, n < PICTURED_CLASSES) for n, each in enumerate(self.results)]
        taken = [
            {
                "Mode": mode_name(mode),
                "Taken for": label,
                "Windows": f"{n} of {self.cost.heard[mode]}",
            }
            for (mode, label), n in self.cost.taken.most_common(MOST_ROWS)
        ]
        method = (
            f"These are {self.cost.heard.total()} windows of 4 s through a simulated HF channel, "
            "cut from the specimens that the lesson used too. identify also checks codes and "
            "joins windows, which wins most of them back."
        )
        sections.append(Section("The other modes", f"{self._cost} {method}", taken))
        if self.suggestions:
            sections.append(label_next_section(self.suggestions))
        if self.notes:
            sections.append(Section("Notes", table=[{"Note": note} for note in self.notes]))
        write_report(file, "What the identifier was taught", sections)


def _section(result: Result, pictured: bool) -> Section:
    lesson = result.lesson
    rows = [
        {
            "Clip": describe(item),
            "Band": f"{find.band[0]:.0f}-{find.band[1]:.0f} Hz",
            "SNR": "" if lesson.label == NOISE else f"{find.snr_db:.0f} dB",
            "Before": mode_name(find.heard_as),
            "When left out": mode_name(result.answers.get(clip, "")),
        }
        for item, find, clip in zip(lesson.items, lesson.finds, lesson.clips, strict=True)
    ]
    text = " ".join(result.sentences())
    return Section(
        lesson.name,
        text,
        rows[:MOST_ROWS],
        [_waterfalls(lesson.clips)] if rows and pictured else [],
    )


def _waterfalls(clips: Sequence[Clip]) -> Figure:
    clips = clips[:MOST_PICTURES]
    figure = Figure(figsize=(9, 3), layout="constrained")
    row = figure.subplots(1, len(clips), squeeze=False, sharey=True)[0]
    for axes, clip in zip(row, clips, strict=True):
        waterfall = Waterfall(AUDIO_RATE_HZ, 0, AUDIO_RATE_HZ / 2 - 100, 16)
        waterfall.feed(clip.recorded)
        power, seconds = waterfall.flush()
        levels = 10 * np.log10(power.T + 1e-9)
        low, high = np.quantile(levels, [0.4, 0.999])
        extent = (0, seconds, *waterfall.band_hz)
        axes.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=low, vmax=high)
        axes.hlines(clip.band, 0, seconds, "white", "dashed", linewidth=0.8)
        axes.set(xlabel="Time (s)")
    row[0].set(ylabel="Frequency (Hz)")
    figure.suptitle("The signal between the lines was learned", fontsize=10)
    return figure
