"""How often `predict` answers unknown, for classes that were learned and for others. Simulated.

    python benchmarks/unknown.py WORK [--method NAME] [--minutes N]

Each recording has 64 frames at one SNR, from 6 to 24 dB. Beside the labelled recordings lie ten
unlabelled ones of each class, and ten of one class that has no label.
"""

import argparse
from pathlib import Path

import numpy as np

from whatsig.identify.frames import as_frames, load_model, predict
from whatsig.identify.labelling import pooled
from whatsig.params.iq import File
from whatsig.sources.iq.modulations import MODULATORS, impaired_frames
from whatsig.stages.iq.learn import learn

LENGTH, TESTS = 64 * 128, 25
CLASSES = (("BPSK", "QPSK", "GFSK", "QAM16"), ("AM-DSB", "8PSK", "CPFSK", "PAM4", "WBFM"))
STRANGERS = ("noise", "tone", "chirp", "OFDM", "OOK", "4FSK")


def stranger(name: str, rng: np.random.Generator) -> np.ndarray:
    time = np.arange(LENGTH)
    match name:
        case "tone":
            return np.exp(2j * np.pi * rng.uniform(-0.2, 0.2) * time)
        case "chirp":
            return np.exp(0.8j * np.pi * np.cumsum(time / rng.uniform(100, 600) % 1 - 0.5))
        case "OFDM":
            carriers = 1j ** rng.integers(4, size=(128, 64)) * (abs(np.fft.fftfreq(64)) < 0.3)
            symbols = np.fft.ifft(carriers)
            return np.c_[symbols[:, -16:], symbols].ravel()[:LENGTH] / symbols.std()
        case "OOK":
            return np.repeat(rng.integers(2, size=LENGTH // 8), 8) * np.sqrt(2)
        case "4FSK":
            tones = np.repeat(rng.choice([-3, -1, 1, 3], LENGTH // 8), 8) / 16
            return np.exp(2j * np.pi * np.cumsum(tones))
    return np.zeros(LENGTH)


def recording(name: str, rng: np.random.Generator) -> np.ndarray:
    snr_db = rng.uniform(6, 24)
    if name in MODULATORS:
        return impaired_frames(name, np.array([snr_db]), LENGTH, rng)[0]
    noise = rng.normal(0, 10 ** (-snr_db / 20) / np.sqrt(2), (LENGTH, 2)) @ [1, 1j]
    return (stranger(name, rng) * np.exp(2j * np.pi * rng.random()) + noise).astype(np.complex64)


def unknown_shares(model, names, rng: np.random.Generator) -> str:
    frames = [as_frames(recording(name, rng).reshape(-1, 128)) for name in names * TESTS]
    whole = np.mean([pooled(model, each).label == "unknown" for each in frames])
    lone = np.mean(
        [each.label == "unknown" for each in predict(model, np.concatenate(frames)[::4])]
    )
    return f"{100 * whole:.0f} % / {100 * lone:.1f} %"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--method")
    parser.add_argument("--minutes", type=float, default=2)
    options = parser.parse_args()
    print("Unknown, as a share of recordings / of lone frames\n")
    print("| Classes | Labelled recordings a class | Learned | Other modulations | Strangers |")
    print("|---|---:|---:|---:|---:|")
    for number, classes in enumerate(CLASSES):
        for labelled in 3, 12:
            folder, rng = (
                options.work / f"{number}-{labelled}",
                np.random.default_rng([number, labelled, 1]),
            )
            files = [(name, name) for name in classes] * labelled
            files += [("unlabelled", name) for name in (*classes, "chirp")] * 10
            for index, (label, name) in enumerate(files):
                (folder / "data" / label).mkdir(parents=True, exist_ok=True)
                recording(name, rng).tofile(folder / "data" / label / f"{index}.cf32")
            if not (folder / "model").exists():
                source = File(kind="file", path=folder / "data")
                learn(source, folder / "model", method=options.method, minutes=options.minutes)
            model, others = load_model(folder / "model"), tuple(MODULATORS.keys() - set(classes))
            shares = [unknown_shares(model, n, rng) for n in (classes, sorted(others), STRANGERS)]
            print(f"| {', '.join(classes)} | {labelled} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
