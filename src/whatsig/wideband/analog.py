"""Recognise FM and AM, whose sidebands would otherwise pass for a row of separate signals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whatsig.wideband.floor import RAISED, Emission, Floor
from whatsig.wideband.runs import Run, around, occupied, runs
from whatsig.wideband.spectra import PARTS, TAPER_POWER
from whatsig.wideband.tones import TONE_SIZE, steady_line, tone_spectrum

LINE_GAPS_HZ = (3400, 20_000)
"""How far apart the lines of one FM signal may lie: with speech's band, and with broadcasting's."""
WIDEST_CHANNEL_HZ = 22_000
"""Wider FM does not carry a transceiver's audio."""
WIDEST_FM_HZ = 600_000
HALF_CHANNEL_HZ = 6250
CORE_HZ, BEYOND_CORE = 2400, 0.04
"""The tones of an audio mode have a constant envelope too, but less than this outside its core."""
TESTED_FRAMES, TESTED_SAMPLES = 32, 2**15
CARRIER_BINS = 4
SIDEBAND_HZ = 5000
LEAST_SIDEBANDS = 0.003
"""As a share of the carrier's power."""


def find_analog(floor: Floor) -> Iterator[Emission]:
    """Yield and claim the FM, AM and wide constant-envelope signals."""
    epoch = floor.epoch

    def clusters(gap_hz: float) -> list[Run]:
        return runs(floor.excess > 0, epoch.bins(gap_hz))

    tried: set[Run] = set()
    for gap_hz in LINE_GAPS_HZ:
        for cluster in sorted(set(clusters(gap_hz)) - tried):
            tried.add(cluster)
            yield from _constant_envelope(floor, cluster)
    # In a row of adjacent channels, try the strongest, then the next.
    half = epoch.bins(HALF_CHANNEL_HZ)
    for low, high in clusters(LINE_GAPS_HZ[0]):
        # In a wide plateau only a peak could be a carrier, or a channel of its own.
        left = floor.excess[low:high] * (floor.peaks[low:high] | (high - low < 8 * half))
        while high - low > 2 * CARRIER_BINS and left.any():
            peak = low + int(left.argmax())
            found = list(_with_carrier(floor, peak))
            if not found and high - low > 2 * half:
                found += _constant_envelope(floor, _centred(floor, peak, half))
            yield from found
            left *= floor.excess[low:high] > 0
            left[max(peak - low - half // 2, 0) : peak - low + half // 2] = 0


def _centred(floor: Floor, middle: int, half: int) -> Run:
    """Slide a window until its power balances."""
    for _ in range(4):
        bins = np.arange(max(middle - half, 0), min(middle + half, floor.epoch.size))
        middle = round(np.average(bins, weights=floor.excess[bins] + 1e-37))
    return int(bins[0]), int(bins[-1]) + 1


def _flat_part(spectra: NDArray[np.complex64], size: int) -> NDArray[np.complexfloating]:
    """Return the frames' samples where the taper is one. Their power is the sum of the bins'."""
    samples = np.fft.ifft(spectra, size, norm="ortho")[:, size // PARTS : -size // PARTS]
    return samples * np.float32((size * TAPER_POWER) ** 0.5)


def _constant_envelope(floor: Floor, run: Run) -> Iterator[Emission]:
    """Independent signals beat against each other; the parts of an FM signal cancel each beat."""
    epoch, excess, core = floor.epoch, floor.excess[slice(*run)], floor.epoch.bins(CORE_HZ)
    if not core < len(excess) < epoch.bins(WIDEST_FM_HZ):
        return
    skirt = floor.taken[slice(*run)].all() and excess.sum() < floor.shadow[slice(*run)].sum()
    if skirt or _beyond_core(excess[None], core) < BEYOND_CORE / 2:
        return
    levels = floor.levels(run)[0]
    frames, size = (
        np.flatnonzero(levels >= 0.6 * levels.max()),
        2 ** (len(excess) + 2 * core).bit_length(),
    )
    frames = frames[:: len(frames) // min(TESTED_FRAMES, TESTED_SAMPLES // size) + 1]
    # Much of a weak signal is too flat to have been detected, and was taken for noise.
    wider = slice(max(run[0] - core, 0), run[1] + core)
    beside = floor.noise[max(run[0] - 3 * core, 0) : run[1] + 3 * core].min()
    noises = np.maximum(1.05 * beside, floor.noise[wider] / RAISED)
    mask = (floor.noise[wider] > 1.3 * noises) & ~floor.taken[wider]
    mask[run[0] - wider.start :][: len(excess)] |= excess > 0
    spectra, noises = epoch.spectra[frames, wider] * mask, noises * mask
    powers, noise = np.abs(_flat_part(spectra, size)).astype(float) ** 2, float(noises.sum())
    signal = powers.mean(axis=1) - noise
    if not len(frames) or signal.mean() < 1.5 * noise:
        return
    beats = np.mean(powers.var(axis=1) - 2 * signal * noise - noise**2) / np.mean(signal**2)
    beyond = min(_beyond_core(np.abs(spectra) ** 2 - noises, core), 0.5)
    # Were the power beyond the core independent, the beats would be twice this.
    if beyond > BEYOND_CORE and beats < beyond * (1 - beyond):
        band = floor.occupied(run)
        narrow = band[1] - band[0] < epoch.bins(WIDEST_CHANNEL_HZ)
        emission = floor.measure("fm" if narrow else "wide", band, whole=True)
        middle = np.average(np.arange(*band), weights=floor.excess[slice(*band)])
        yield replace(emission, center_hz=epoch.hz(float(middle))) if narrow else emission
        _claim(floor, band)


def _beyond_core(powers: NDArray[np.floating], core: int) -> float:
    """Return the share of (frame, bin) powers outside each frame's strongest `core` bins."""
    sums = np.cumsum(powers, axis=1, dtype=np.float64)
    best = np.maximum((sums[:, core:] - sums[:, :-core]).max(axis=1), sums[:, core - 1])
    return float(1 - best.sum() / max(sums[:, -1].sum(), 1e-37))


def _with_carrier(floor: Floor, peak: int) -> Iterator[Emission]:
    """Sidebands that are in phase with a carrier are AM; in quadrature, they are shallow FM."""
    epoch, half = floor.epoch, floor.epoch.bins(SIDEBAND_HZ)
    if not (line := steady_line(epoch, peak)):
        return
    frames, offset = line
    steps = np.arange(-half, half + 1)
    inside, beside = (peak + steps >= 0) & (peak + steps < epoch.size), np.abs(steps) > CARRIER_BINS
    excess = floor.excess.take(peak + steps, mode="clip") * inside
    carrier, shape = float(excess[~beside].sum()), tone_spectrum(offset, half)
    excess = np.maximum(excess - 2 * carrier * np.abs(shape) ** 2, 0) * beside
    # Only what stands on both sides counts, so that a neighbour does not hide the sidebands.
    paired = np.minimum(excess, around(np.maximum, excess[::-1], 3))
    if not LEAST_SIDEBANDS * carrier < paired.sum() < 2 * carrier:
        return
    spectra, sides = epoch.band(peak - half, len(steps))[frames], paired > 0.1 * excess
    carriers = (spectra @ shape.conj())[:, None] * shape
    phase = np.sign(_flat_part(carriers, TONE_SIZE))
    squares = (_flat_part((spectra - carriers) * sides, TONE_SIZE) * phase.conj()) ** 2
    power, mean = float(np.abs(squares).mean()), float(squares.mean().real)
    noise = float(floor.noise.take(peak + steps, mode="clip") @ sides)
    by_chance = 5 * float(squares.real.mean(axis=1).std()) / len(squares) ** 0.5
    if abs(mean) > max(0.5 * (power - noise), by_chance, LEAST_SIDEBANDS * carrier):
        reach = max(half - occupied(paired, 0.96)[0], CARRIER_BINS)
        band = max(peak - reach, 0), min(peak + reach + 1, epoch.size)
        emission = floor.measure("am" if mean > 0 else "fm", band, whole=True)
        yield replace(emission, shallow=mean < 0)
        _claim(floor, band)


def _claim(floor: Floor, band: Run) -> None:
    floor.claim(band, margin=(band[1] - band[0]) // 4, skirt=0.3, order=4)
