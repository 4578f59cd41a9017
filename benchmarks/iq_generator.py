"""Time the generator of impaired frames against TorchSig 2.2.0, in one run on one core.

    pip install torchsig==2.2.0
    OMP_NUM_THREADS=1 python benchmarks/iq_generator.py

TorchSig is timed twice: with its wireless impairments, and with none, which is its fastest.
"""

import time
import tracemalloc
import warnings
from importlib.metadata import version

from torchsig.datasets.datasets import TorchSigIterableDataset
from torchsig.transforms.impairments import Impairments
from torchsig.utils.defaults import TorchSigDefaults

from whatsig.params.iq_sources import Modulations
from whatsig.sources.iq.modulations import generate

THEIR_CLASSES = "8psk am-dsb am-usb bpsk 2msk 2gfsk 4ask 16qam 64qam qpsk fm"
SECONDS = 5


def ours(length: int, frames: int) -> int:
    source = generate(Modulations(kind="modulations", frames=frames, frame_length=length))
    return sum(len(chunk) for chunk in source.chunks)


def our_rate(length: int) -> float:
    started = time.process_time()
    return ours(length, 128_000 // length) / (time.process_time() - started)


def our_peak_megabytes(frames: int) -> float:
    tracemalloc.start()
    ours(128, frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def their_rate(length: int, impaired: bool) -> float:
    metadata = TorchSigDefaults().default_dataset_metadata | {
        "num_iq_samples_dataset": length,
        "signal_duration_in_samples_min": length,
        "signal_duration_in_samples_max": length,
        "fft_size": 64,
        "fft_stride": 64,
        "snr_db_min": -20.0,
        "snr_db_max": 18.0,
        "bandwidth_min": 1_250_000,  # 8 samples a symbol
        "bandwidth_max": 1_250_001,
        "signal_center_freq_min": -25_000,
        "signal_center_freq_max": 25_000,
    }
    wireless = Impairments(level=2)
    frames = TorchSigIterableDataset(
        THEIR_CLASSES.split(),
        transforms=[wireless.dataset_transforms] if impaired else [],
        component_transforms=[wireless.signal_transforms] if impaired else [],
        metadata=metadata,
    )
    frames.seed(0)
    for _ in range(50):  # Leave its compilation and filter design out of the timing.
        assert len(next(frames).data) == length
    started, count = time.process_time(), 0
    while time.process_time() - started < SECONDS:
        next(frames)
        count += 1
    return count / (time.process_time() - started)


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"Frames per CPU-second; TorchSig {version('torchsig')}")
    for length in (128, 1024):
        rate = our_rate(length)
        print(f"{length} samples: whatsig {rate:,.0f}")
        for impaired, name in (True, "impaired"), (False, "not impaired"):
            theirs = their_rate(length, impaired)
            print(f"  TorchSig, {name}: {theirs:,.0f} (whatsig is {rate / theirs:.0f} x)")
    for frames in (100, 1000):
        print(f"Peak memory for {220 * frames:,} frames: {our_peak_megabytes(frames):.0f} MB")


if __name__ == "__main__":
    main()
