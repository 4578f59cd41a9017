"""Olivia and Contestia: the same tones, but different Walsh codes.

A block has one character for each bit of a symbol. Character k is a Walsh function, scrambled by a
word that is rotated by a step for each k; its chip t is bit (k + t) mod bits of symbol t. Symbols
are Gray-coded onto tones. Descrambled at the right start of a block, each character is one clear
peak of the Walsh transform; at any other start, or with the other mode's code, it is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from whatsig.identify.isolate import WINDOW, Isolated
from whatsig.identify.measure import fit_band
from whatsig.recordings import AUDIO_RATE_HZ

STEPS = 4
"""Timing is tried in quarters of a symbol, and tuning in quarters of a tone."""
SPARE_TONES = 2
"""How many tones the band may lie to either side of its estimate."""
CHANCE = 3.6
"""The best start's score, in deviations over the others, that noise tends to reach."""


@dataclass(frozen=True)
class Code:
    chips: int
    scrambler: int
    rotation: int


CODES = {"olivia": Code(64, 0xE257E6D0291574EC, 13), "contestia": Code(32, 0xEDB88320, 5)}


def check(window: Isolated, modes: Sequence[str]) -> NDArray[np.float64]:
    """Return the log-likelihood of each of two modes, such as olivia-8-250 and its twin."""
    tones, width_hz = map(int, modes[0].split("-")[1:])
    power = _tone_powers(window, tones, width_hz)
    # The band is where the strongest tones are; an outer tone that is rarely sent leaves a doubt.
    held = sliding_window_view(power**2, tones, axis=1).max(axis=2).sum(axis=0)
    bands = [power[:, first : first + tones] for first in np.argsort(-held)[:3]]
    scores = np.zeros(len(modes))
    for band in bands:
        bits = np.stack([_soft_bits(band), _soft_bits(band[:, ::-1])])  # either sideband
        scores = np.maximum(scores, [_score(bits, CODES[mode.split("-")[0]]) for mode in modes])
        if scores.max() > 2 * CHANCE:
            break
    return np.clip(2 * (scores - CHANCE), 0, 12)


def _tone_powers(window: Isolated, tones: int, width_hz: int) -> NDArray[np.float32]:
    """Return (symbol, tone) powers at the best timing and tuning, with spare tones each side."""
    symbol = 2 * tones  # samples, at twice the width
    size = WINDOW * 2 * width_hz // AUDIO_RATE_HZ
    z = window.baseband(size, fit_band(window, width_hz) - window.anchor_hz)
    z = z[: size * window.length // WINDOW]
    taper = np.hanning(2 * symbol + 2)[1:-1].astype(np.float32)  # as long as the sender's pulse
    frames = sliding_window_view(z, 2 * symbol)[:: symbol // STEPS] * taper
    frames = frames[: len(frames) // STEPS * STEPS]
    reach = (tones // 2 + SPARE_TONES) * STEPS
    spectra = np.fft.fft(frames, STEPS * symbol, norm="ortho").take(range(-reach, reach), axis=1)
    grid = (np.abs(spectra) ** 2).reshape(-1, STEPS, 2 * reach // STEPS, STEPS)
    timing, tuning = divmod(int(grid.max(axis=2).sum(axis=0).argmax()), STEPS)
    return grid[:, timing, :, tuning]


def _soft_bits(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return (symbol, bit) values from -1 to 1."""
    weights = (power / (power.max(axis=1, keepdims=True) + 1e-30)) ** 2 + 1e-9
    return weights @ _bits_of_tone(power.shape[1]) / weights.sum(axis=1, keepdims=True)


@cache
def _bits_of_tone(tones: int) -> NDArray[np.float32]:
    symbols = np.arange(tones)
    bits = symbols[:, None] >> np.arange(tones.bit_length() - 1) & 1
    return (1 - 2 * bits[np.argsort(symbols ^ symbols >> 1)]).astype(np.float32)


@cache
def _decoder(code: Code, bits: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Return where each character's chips are in a block, and its descrambled Walsh functions."""
    chip, character = np.arange(code.chips), np.arange(bits)[:, None]
    word = np.array([code.scrambler >> position & 1 for position in range(code.chips)])
    scramble = word[(chip + code.rotation * character) % code.chips]
    flips = (np.bitwise_count(chip[:, None] & chip) + scramble[:, :, None]) % 2
    return chip * bits + (character + chip) % bits, (1 - 2 * flips).astype(np.float32)


def _score(bits: NDArray[np.float32], code: Code) -> float:
    """Return by how many deviations the best start of a block beats the typical one."""
    sidebands, symbols, width = bits.shape
    places, functions = _decoder(code, width)
    # Silence on both sides lets the blocks that the window cuts count too.
    padded = np.zeros((sidebands, (symbols // code.chips + 3) * code.chips - 1, width), np.float32)
    padded[:, code.chips : code.chips + symbols] = bits
    blocks = sliding_window_view(padded.reshape(sidebands, -1), code.chips * width, axis=1)[
        :, ::width
    ]
    chips = blocks[:, :, places].transpose(0, 2, 1, 3)
    peaks = np.abs(chips @ functions).max(axis=3) ** 2
    by_start = peaks.sum(axis=1).reshape(sidebands, -1, code.chips).sum(axis=1)
    typical = np.median(by_start)
    spread = 1.5 * np.median(np.abs(by_start - typical)) + 1e-3 * typical + 1e-30
    return float((by_start.max() - typical) / spread)
