"""Teach modes from three clips each, and measure them and the other modes through `identify`.

    python benchmarks/teach.py out/full/modes/ingest WORK [--every 7]
    python benchmarks/teach.py out/full/modes/ingest --made-up

WORK is that of left_out.py. Every seventh family of the catalogue gives its first mode, which the
model that never saw the family is taught under a name outside the catalogue. With --made-up, the
bundled model is taught the modes of made_up.py instead.
"""

import tempfile
import time
from functools import cache, partial
from pathlib import Path

import made_up
import numpy as np
from clips import HeldOut, identify, parser

from whatsig.catalog import NOISE, family_of
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.receiver import receive
from whatsig.datasets import audio
from whatsig.datasets.store import Split, open_dataset
from whatsig.identify.classify import Classifier
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.wav import write_wav
from whatsig.sources.collection import collect
from whatsig.stages.teach import teach

FOLDS, NAME = 4, "new-mode"
TEACHING_S, LEAD_S, TEST_S = 10, 1, 8


def received(clean, band, condition, rng):
    return receive(clean[None], np.array([band]), TEST_CONDITIONS[condition], rng).audio[0]


def taught(base: Path, sends, folder: Path, rng) -> float:
    """Teach from `hf` clips with noise alone before and after. Return the CPU seconds."""
    (folder / "clips" / NAME).mkdir(parents=True)
    for number, send in enumerate(sends):
        clean, band = send(TEACHING_S, rng)
        clip = received(np.pad(clean, LEAD_S * AUDIO_RATE_HZ), band, "hf", rng)
        write_wav(folder / "clips" / NAME / f"{number}.wav", clip)
    began = time.process_time()
    teach(collect(folder / "clips"), folder / "model", base=base)
    return time.process_time() - began


def named(clips, model: Path) -> np.ndarray:
    return np.array([found[0]["mode"] if found else NOISE for found in identify(clips, model)])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("work", type=Path, nargs="?")
    options.add_argument("--made-up", action="store_true")
    options.add_argument("--every", type=int, default=7, help="1 takes all the families")
    options.add_argument("--only", nargs="+", help="of those, these modes")
    options.add_argument("--clips", type=int, default=50, help="of the taught mode, under hf")
    options.add_argument("--others", type=int, default=2, help="clips of each other mode")
    arguments = options.parse_args()
    corpus, held_out = (
        open_dataset(arguments.corpus),
        HeldOut(arguments.corpus, arguments.validation),
    )
    modes = [mode for mode in held_out.modes if mode != NOISE]

    def stretch(recording, seconds, rng):
        clean = audio.random_window(corpus, recording, seconds * AUDIO_RATE_HZ, rng)
        return clean, (recording.low_hz, recording.high_hz)

    def from_corpus(mode, condition, rng):
        return held_out.send([mode], TEST_S, TEST_CONDITIONS[condition], rng).audio[0]

    def from_modulator(modulator, condition, rng):
        return received(*made_up.send(modulator, TEST_S, rng), condition, rng)

    @cache
    def before(base):
        labels = Classifier(base).labels
        known = np.repeat([mode for mode in modes if mode in labels], arguments.others)
        rng = np.random.default_rng(1)
        clips = [from_corpus(mode, "hf", rng) for mode in known]
        return known, clips, named(clips, base)

    cases = {}
    if arguments.made_up:
        for name, (own, sibling) in made_up.MADE_UP.items():
            sources = [partial(from_modulator, each) for each in (own, sibling)]
            cases[name] = arguments.model, [partial(made_up.send, own)] * 3, *sources
    else:
        families = list(dict.fromkeys(map(family_of, modes)))
        usual = audio.recordings(corpus, Split.TRAIN, [audio.Style.PROSE, audio.Style.CONTACTS])
        for number in range(0, len(families), arguments.every):
            mode = next(mode for mode in modes if family_of(mode) == families[number])
            prose, contacts, *_ = (r for r in usual if corpus.metadata.classes[r.label] == mode)
            sends = [partial(stretch, each) for each in (prose, prose, contacts)]
            base = arguments.work / f"fold-{number % FOLDS}"
            cases[mode] = base, sends, partial(from_corpus, mode), None

    print("| Taught | `hf` | `uhf` | `weak` | Sibling taken | Others before | after | CPU s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for number, (name, (base, sends, own, sibling)) in enumerate(cases.items()):
        if arguments.only and name not in arguments.only:
            continue
        rng, few = np.random.default_rng([number, not arguments.validation]), arguments.clips // 5
        with tempfile.TemporaryDirectory() as folder:
            seconds = taught(base, sends, Path(folder), rng)
            known, others, earlier = before(base)
            groups = [
                [source(condition, rng) for _ in range(count if source else 0)]
                for source, condition, count in [
                    (own, "hf", arguments.clips),
                    (own, "uhf", few),
                    (own, "weak", few),
                    (sibling, "hf", few),
                ]
            ]
            answers = named(
                [clip for each in (*groups, others) for clip in each], Path(folder, "model")
            )
        *groups, later = np.split(answers, np.cumsum([len(each) for each in groups]))
        cells = [f"{np.mean(each == NAME):.0%}" if len(each) else "" for each in groups]
        cells += [f"{np.mean(each == known):.1%}" for each in (earlier, later)]
        print(f"| {name} | {' | '.join(cells)} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
