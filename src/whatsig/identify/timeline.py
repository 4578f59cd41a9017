"""Find what was on at the same time as a signal, without a search through a whole recording's."""

from collections import defaultdict
from collections.abc import Iterable

from whatsig.identify.signal import Signal

STEP_S = 60


class Timeline:
    def __init__(self, signals: Iterable[Signal] = ()) -> None:
        self.signals: list[Signal] = []
        self._by_step: dict[int, list[int]] = defaultdict(list)
        for signal in signals:
            self.add(signal)

    def add(self, signal: Signal) -> None:
        for step in _steps(signal):
            self._by_step[step].append(len(self.signals))
        self.signals.append(signal)

    def during(self, signal: Signal) -> list[Signal]:
        """Return those that overlap a signal in time, in the order in which they were added."""
        numbers = sorted({number for step in _steps(signal) for number in self._by_step[step]})
        near = (self.signals[number] for number in numbers)
        return [
            each for each in near if each.start_s < signal.end_s and signal.start_s < each.end_s
        ]


def _steps(signal: Signal) -> range:
    return range(int(signal.start_s // STEP_S), int(signal.end_s // STEP_S) + 1)
