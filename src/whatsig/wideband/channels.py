"""A channel follows one place in the capture from epoch to epoch, and says what was there."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from whatsig.catalog import CARRIER, UNKNOWN
from whatsig.errors import WhatsigError
from whatsig.identify.naming import HIGHEST_SNR_DB
from whatsig.identify.signal import Signal
from whatsig.identify.stream import Stream
from whatsig.wideband.floor import Emission, Floor
from whatsig.wideband.receivers import Am, Analog, Fm, Receiver, Sideband
from whatsig.wideband.spectra import Epoch

MIDDLE_HZ = 1500
COMFORT_HZ = (200, 3400)
"""The part of an audio channel in which a signal is sure to be heard whole."""
AUDIO_HZ = 4000
PLACE_HZ = 125
LOWEST_INSIDE_HZ = 300
"""Below this, FM carries only the tones that open a squelch."""
LEAST_HALF_HZ = {"fm": 5000, "am": 3600}
ALIKE = 4.0
"""Wide emissions in one place are of one signal if their widths are within this factor."""


class Channel:
    """The measurements of a place, and the naming of its audio if it has any."""

    def __init__(self, emission: Emission, new_stream: Callable[[], Stream]) -> None:
        self.start_s, self.end_s = emission.start_s, emission.end_s
        self.modulated = 0.0
        """SNR times seconds, of all but bare carriers."""
        self._new_stream, self._totals = new_stream, np.zeros(4)
        self._listening: tuple[Receiver, Stream] | None = None
        self._heard_from_s = 0.0

    def note(self, emission: Emission) -> None:
        seconds = emission.end_s - emission.start_s
        weight = seconds * emission.snr + 1e-12
        self._totals += seconds, weight, weight * emission.low_hz, weight * emission.high_hz
        self.modulated += weight * (1e-9 if emission.steady else 1)
        self.end_s = max(self.end_s, emission.end_s)

    def measured(self) -> Signal:
        """Describe all that was noted as one unknown signal."""
        seconds, energy, low, high = self._totals.tolist()
        return Signal(
            UNKNOWN,
            UNKNOWN,
            confidence=1.0,
            center_hz=round((low + high) / 2 / energy, 1),
            bandwidth_hz=round((high - low) / energy, 1),
            snr_db=round(min(float(10 * np.log10(energy / seconds)), HIGHEST_SNR_DB), 1),
            start_s=round(self.start_s, 3),
            end_s=round(self.end_s, 3),
            alternatives=[],
        )

    def hear(self, epoch: Epoch) -> list[Signal]:
        """Return the transmissions that have ended."""
        if not self._listening:
            return []
        receiver, stream = self._listening
        return self._placed(stream.feed(receiver.hear(epoch)))

    def peek(self) -> list[Signal]:
        """Return the transmissions that have not ended, as they stand."""
        return self._placed(self._listening[1].peek()) if self._listening else []

    def close(self) -> list[Signal]:
        if not self._listening:
            return []
        receiver, stream = self._listening
        signals = stream.feed(receiver.flush())
        with suppress(WhatsigError):  # It was open too briefly to name anything.
            signals += stream.flush()
        return self._placed(signals)

    def _listen(self, receiver: Receiver, epoch: Epoch) -> None:
        self._listening, self._heard_from_s = (receiver, self._new_stream()), epoch.time_s(0)

    def _placed(self, signals: list[Signal]) -> list[Signal]:
        """Put signals of the audio where they are in the capture."""
        return [
            replace(
                signal,
                start_s=round(signal.start_s + self._heard_from_s, 2),
                end_s=round(signal.end_s + self._heard_from_s, 2),
            )
            for signal in signals
        ]


class AudioChannel(Channel):
    """An upper-sideband receiver. A lower-sideband signal comes out of it reversed."""

    def __init__(self, emission: Emission, new_stream: Callable[[], Stream], epoch: Epoch) -> None:
        super().__init__(emission, new_stream)
        middle_hz = max(MIDDLE_HZ, min(COMFORT_HZ[0] + 150 + emission.bandwidth_hz / 2, 2000))
        receiver = Sideband(epoch, emission.center_hz - middle_hz)
        self.dial_hz, self._first = receiver.zero_hz, emission
        self._seen: dict[int, Emission] = {}
        self._listen(receiver, epoch)

    def note(self, emission: Emission) -> None:
        super().note(emission)
        place = round(emission.center_hz / PLACE_HZ)
        first = self._seen.get(place, emission)
        strongest = emission if emission.snr > first.snr else first
        self._seen[place] = replace(strongest, start_s=first.start_s, end_s=emission.end_s)

    def source_of(self, signal: Signal) -> Emission | None:
        """Return the strongest of its emissions that a signal lies on, in time and frequency."""
        low, high = (signal.center_hz + side * signal.bandwidth_hz / 3 for side in (-1, 1))
        under = [
            each
            for each in self._seen.values()
            if each.low_hz < high and low < each.high_hz and simultaneous(each, signal)
        ]
        return max(under, key=lambda each: each.snr, default=None)

    def room_hz(self, center_hz: float, bandwidth_hz: float) -> float:
        """Return how far inside the comfortable part a band is; negative if it sticks out."""
        offset = abs(center_hz - self.dial_hz - sum(COMFORT_HZ) / 2)
        return (COMFORT_HZ[1] - COMFORT_HZ[0] - bandwidth_hz) / 2 - offset

    def takes(self, emission: Emission) -> bool:
        first = self._first
        as_first = first.low_hz - 130 <= emission.low_hz and emission.high_hz <= first.high_hz + 130
        return as_first or self.room_hz(emission.center_hz, emission.bandwidth_hz) >= 0

    def hears(self, hz: float) -> bool:
        return 0 < hz - self.dial_hz < AUDIO_HZ

    def _placed(self, signals: list[Signal]) -> list[Signal]:
        return [
            replace(signal, center_hz=round(signal.center_hz + self.dial_hz, 1))
            for signal in super()._placed(signals)
        ]


class WideChannel(Channel):
    """A signal that is too wide for an audio channel. If it is FM or AM, its audio is named."""

    def __init__(self, emission: Emission, new_stream: Callable[[], Stream], forced: bool) -> None:
        super().__init__(emission, new_stream)
        self.low_hz, self.high_hz, self.whole = emission.low_hz, emission.high_hz, emission.whole
        self.inside: Literal["fm", "am"] | None = None
        self.cut = True
        """Whether all it has seen might be narrow signals that start or stop together."""
        self._forced, self._named, self._shallow = forced, False, True

    def takes(self, emission: Emission) -> bool:
        if not (emission.low_hz < self.high_hz and self.low_hz < emission.high_hz):
            return False
        within = self.low_hz <= emission.center_hz <= self.high_hz
        around = emission.low_hz <= (self.low_hz + self.high_hz) / 2 <= emission.high_hz
        ratio = emission.bandwidth_hz / (self.high_hz - self.low_hz)
        if (
            within
            and ratio < 1
            and (self.whole or (emission.kind == "wide" and not emission.whole))
        ):
            return True
        if emission.kind == "wide" and not self.whole and (ratio > 1 or not emission.whole):
            return True
        return emission.kind != "narrow" and (within or around) and 1 / ALIKE < ratio < ALIKE

    def follow(self, emission: Emission, floor: Floor) -> None:
        """Note an emission that it takes, and start to demodulate if that shows how."""
        lobe = ALIKE * emission.bandwidth_hz < self.high_hz - self.low_hz
        if emission.kind == "narrow" or lobe:  # Or a pause in the modulation.
            self.end_s = max(self.end_s, emission.end_s)
            return
        self.note(emission)
        found = self.measured()
        self.low_hz = min(found.center_hz - found.bandwidth_hz / 2, emission.low_hz)
        self.high_hz = max(found.center_hz + found.bandwidth_hz / 2, emission.high_hz)
        self.whole, self.cut = self.whole or emission.whole, self.cut and emission.cut
        if emission.kind == "wide":
            return
        self._shallow &= emission.shallow
        half_hz = max(LEAST_HALF_HZ[emission.kind], 0.65 * emission.bandwidth_hz)
        if not self._listening:
            epoch, self.inside = floor.epoch, emission.kind
            noise = float(floor.noise.take(epoch.index(emission.center_hz), mode="clip"))
            kind = Fm if emission.kind == "fm" else Am
            self._listen(kind(epoch, emission.center_hz, half_hz, noise), epoch)
        elif isinstance(receiver := self._listening[0], Analog):
            receiver.half_hz = max(receiver.half_hz, half_hz)

    def hear(self, epoch: Epoch) -> list[Signal]:
        signals = super().hear(epoch)
        self._named |= bool(signals)
        return signals

    def peek(self) -> list[Signal]:
        return self._or_unknown(super().peek())

    def close(self) -> list[Signal]:
        return self._or_unknown(super().close())

    def _or_unknown(self, signals: list[Signal]) -> list[Signal]:
        if signals or self._named or self._forced:
            return signals
        return [replace(self.measured(), inside=None if self._shallow else self.inside)]

    def _placed(self, signals: list[Signal]) -> list[Signal]:
        """Give each named signal the channel's band and SNR. What has no name waits for `close`."""
        receiver = self._listening and self._listening[0]
        if not self._forced:
            signals = [
                signal
                for signal in signals
                if signal.mode not in (UNKNOWN, CARRIER)
                and signal.center_hz > LOWEST_INSIDE_HZ
                and not (isinstance(receiver, Fm) and receiver.direct_data)
            ]
        kept: list[Signal] = []
        for signal in sorted(signals, key=lambda signal: -signal.snr_db):
            if not any(simultaneous(signal, stronger) for stronger in kept):  # Else a harmonic.
                kept.append(signal)
        found = self.measured()
        return [
            replace(
                signal,
                center_hz=found.center_hz,
                bandwidth_hz=found.bandwidth_hz,
                snr_db=found.snr_db,
                inside=self.inside,
            )
            for signal in super()._placed(kept)
        ]


def simultaneous(one: Signal | Emission, other: Signal) -> bool:
    """Whether two signals are on together for most of the shorter one."""
    together = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    return together >= 0.5 * min(one.end_s - one.start_s, other.end_s - other.start_s)
