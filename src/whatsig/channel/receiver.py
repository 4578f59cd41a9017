"""The whole path from a transmitter's audio to a receiver's, for a batch of signals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from whatsig.channel import impairments as impair
from whatsig.channel.impairments import Complex, Real, amplitude, column
from whatsig.params.channel import Channel
from whatsig.recordings import AUDIO_RATE_HZ

NOISE_BANDWIDTH_HZ = 3000
RATE = AUDIO_RATE_HZ // 2
"""The rate of the analytic signal, which spans 0 to `RATE` Hz."""
NARROW_HZ = 300
"""Only signals narrower than this come from satellites."""
WIDE_SPILL_HZ = 500
"""How far up a signal that fits no transceiver may lie: fldigi starts OFDM3500 at 614 Hz."""

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Reception:
    """Received audio, and the truth about the signal in each row."""

    audio: Real
    center_hz: Values
    snr_db: Values


@dataclass(frozen=True)
class _Dice:
    rng: np.random.Generator
    rows: int

    def some(self, share: float, eligible: NDArray[np.bool_] | bool = True) -> NDArray[np.intp]:
        return np.flatnonzero((self.rng.random(self.rows) < share) & eligible)

    def uniform(self, low: Any, high: Any) -> Values:
        return low + (high - low) * self.rng.random(self.rows)

    def log_uniform(self, low: Any, high: Any) -> Values:
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def sign(self) -> Values:
        return self.rng.choice([-1.0, 1.0], self.rows)


def receive(
    clean: Real, band_hz: NDArray[Any], channel: Channel, rng: np.random.Generator
) -> Reception:
    """Send rows of audio through the channel. A silent row gives the channel's noise alone.

    `clean` is (rows, an even length) at `AUDIO_RATE_HZ`. `band_hz` is (rows, 2): the edges of
    the band that each row occupies.
    """
    dice = _Dice(rng, len(clean))
    sent_hz, width = band_hz.mean(axis=1), band_hz[:, 1] - band_hz[:, 0]
    low, high = dice.uniform(*channel.low_edge_hz), dice.uniform(*channel.high_edge_hz)
    center = _tune(sent_hz, width, np.maximum(low, 100), np.minimum(high, 3500), channel, dice)
    snr_db = dice.uniform(*channel.snr_db)

    z = _transmit(clean, sent_hz, center, channel, dice)
    z = _propagate(z, width, channel, dice)
    noise_size = np.float32(np.sqrt(RATE / NOISE_BANDWIDTH_HZ)) / amplitude(snr_db)
    _interfere(z, noise_size, np.asarray(clean.any(axis=1)), channel, dice)
    spectrum = scipy.fft.fft(z, norm="ortho", overwrite_x=True)
    _crowd(spectrum, center, width, channel, dice)
    spectrum += noise_size * impair.white_noise(spectrum.shape, rng)
    spectrum = _filter(spectrum, (low, high), center, width, channel, dice)
    return Reception(_record(impair.to_audio(spectrum), channel, dice), center, snr_db)


def _filter(
    spectrum: Complex,
    edges: tuple[Values, Values],
    center: Values,
    width: Values,
    channel: Channel,
    dice: _Dice,
) -> Complex:
    """Shape signal and noise alike: by the receiver's filter, its audio stages, and a room."""
    low, high = edges
    # A narrow filter holds the signal, but not always in its middle.
    narrowest, widest = channel.narrow_filter_hz
    passed = dice.log_uniform(np.clip(1.1 * width, narrowest, widest), widest)
    middle = center + dice.uniform(-0.4, 0.4) * (passed - width)
    rows = dice.some(channel.narrow_filter)
    low[rows] = np.maximum(low, middle - passed / 2)[rows]
    high[rows] = np.minimum(high, middle + passed / 2)[rows]
    hz = np.arange(spectrum.shape[1], dtype=np.float32) * np.float32(RATE / spectrum.shape[1])
    spectrum *= impair.passband(hz, low, high, dice.log_uniform(*channel.skirt_hz))
    rows = dice.some(channel.tilt)
    spectrum[rows] *= impair.tilt(hz, dice.uniform(-1, 1)[rows] * channel.tilt_db_per_khz)
    rows = dice.some(channel.ripple)
    place = (2 * hz - column((low + high)[rows])) / column((high - low)[rows])
    spectrum[rows] *= impair.ripple(place, dice.uniform(0, 3)[rows], dice.rng)
    if len(rows := dice.some(channel.room)):
        decay_s, echo_db = dice.uniform(0.1, 0.5)[rows], dice.uniform(-15, 0)[rows]
        spectrum[rows] *= impair.room(spectrum.shape[1], RATE, decay_s, echo_db, dice.rng)
    return spectrum


def _tune(
    sent_hz: Values, width: Values, low: Values, high: Values, channel: Channel, dice: _Dice
) -> Values:
    """Choose each centre. A signal wider than the passband covers it."""
    if channel.tuning_hz is not None:
        return sent_hz + dice.uniform(-channel.tuning_hz, channel.tuning_hz)
    spill = WIDE_SPILL_HZ * (width > NOISE_BANDWIDTH_HZ)
    return dice.uniform(low + width / 2 + spill, high - width / 2)


def _transmit(
    clean: Real, sent_hz: Values, center: Values, channel: Channel, dice: _Dice
) -> Complex:
    """Return analytic signals of unit power, tuned to their centres."""
    spectrum = impair.to_spectrum(
        impair.clock_error(clean, dice.uniform(-1, 1) * channel.clock_ppm)
    )
    spectrum /= np.sqrt(impair.power(spectrum) + np.float32(1e-20))
    rows, sent_hz = dice.some(channel.inverted), sent_hz.copy()
    spectrum[rows], sent_hz[rows] = spectrum[rows, ::-1].conj(), RATE - sent_hz[rows]
    spectrum = impair.shift(spectrum, (center - sent_hz) * spectrum.shape[1] / RATE)
    z = scipy.fft.ifft(spectrum, norm="ortho", overwrite_x=True)
    rows = dice.some(channel.overdrive)
    z[rows] = impair.overdrive(z[rows], dice.uniform(0.2, 1)[rows])
    for row in dice.some(channel.bursts):
        silent = int(z.shape[1] * dice.rng.uniform(0, 0.7))
        z[row, slice(silent) if dice.rng.random() < 0.5 else slice(z.shape[1] - silent, None)] = 0
    return z


def _propagate(z: Complex, width: Values, channel: Channel, dice: _Dice) -> Complex:
    for rows, speeds in (
        (dice.some(channel.drift), channel.drift_hz_per_s),
        (dice.some(channel.doppler, width < NARROW_HZ), channel.doppler_hz_per_s),
    ):
        z[rows] = impair.drift(z[rows], RATE, (dice.sign() * dice.log_uniform(*speeds))[rows])
    if len(rows := dice.some(channel.fading)):
        delay_s = dice.uniform(*channel.delay_ms)[rows] / 1000
        spread_hz = dice.log_uniform(*channel.spread_hz)[rows]
        second_db = dice.uniform(*channel.second_path_db)[rows]
        z[rows] = impair.watterson(z[rows], RATE, delay_s, spread_hz, second_db, dice.rng)
    return z


def _interfere(
    z: Complex, noise_size: Real, occupied: NDArray[np.bool_], channel: Channel, dice: _Dice
) -> None:
    """Add steady tones, from barely visible spurs to carriers, and static crashes."""
    time = np.arange(z.shape[1]) / RATE
    # Spurs are most of what there is to see in an empty band, so those rows get more of them.
    spurred = np.union1d(dice.some(channel.tones), dice.some(2 * channel.tones, ~occupied))
    strongest = np.where(occupied, 1.0, 30 * noise_size[:, 0])
    weakest = np.minimum(0.02 * noise_size[:, 0], strongest)
    for count in range(3):
        rows = spurred[dice.rng.random(len(spurred)) < 0.6**count]
        hz, sweep = dice.uniform(50, 3000), dice.sign() * dice.log_uniform(0.001, 0.5)
        tone = impair.phasor(hz[rows, None] * time + sweep[rows, None] / 2 * time**2)
        z[rows] += column(dice.log_uniform(weakest, strongest)[rows]) * tone
    rows = dice.some(channel.impulses)
    per_s, size = dice.log_uniform(0.3, 10)[rows], amplitude(dice.uniform(6, 26)[rows])
    z[rows] += noise_size[rows] * size * impair.impulses(z[rows].shape, RATE, per_s, dice.rng)


def _crowd(spectrum: Complex, center: Values, width: Values, channel: Channel, dice: _Dice) -> None:
    """Put weaker signals beside some: copies of the same one, or other rows, at other times."""
    rng, size = dice.rng, spectrum.shape[1]
    alone = spectrum.copy() if channel.neighbours else spectrum
    for row in dice.some(channel.neighbours, width > 0):
        for _ in range(rng.integers(1, 6)):
            other = row if rng.random() < 0.5 else rng.integers(dice.rows)
            gap = (width[row] + width[other]) / 2 + 15 + rng.exponential(300)
            hz = center[row] + rng.choice([-1, 1]) * gap
            if not (0 < width[other] < 700 and 100 < hz < 3000):
                continue
            # Weaker both in power and in density, so that there is no doubt which is meant.
            gain = 10 ** rng.uniform(-1.1, -0.1) * min(1, width[other] / width[row]) ** 0.5
            delayed = alone[other] * impair.phasor(rng.random() * np.arange(size))
            bins = np.array([(hz - center[other]) * size / RATE])
            spectrum[row] += np.float32(gain) * impair.shift(delayed[None], bins)[0]


def _record(audio: Real, channel: Channel, dice: _Dice) -> Real:
    """Apply what follows the filter: AGC, an overdriven input, its noise, and the level."""
    rows = dice.some(channel.agc)
    hang_s, strength = dice.log_uniform(0.02, 1)[rows], dice.uniform(0.5, 1)[rows]
    if len(rows):
        audio[rows] = impair.agc(audio[rows], AUDIO_RATE_HZ, hang_s, strength)
    rows = dice.some(channel.clipping)
    audio[rows] = impair.clip(audio[rows], dice.uniform(-3, 8)[rows])
    audio /= np.sqrt(impair.power(audio))
    rows = dice.some(channel.sound_card)
    hiss = dice.rng.standard_normal(audio[rows].shape, np.float32)
    audio[rows] += amplitude(dice.uniform(-60, -18)[rows]) * hiss
    return audio * amplitude(dice.uniform(*channel.level_dbfs))
