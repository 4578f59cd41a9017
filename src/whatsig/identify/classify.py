"""Decisions: what a model makes of the signals in one window of audio."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle, softmax
from whatsig.catalog import CARRIER, NOISE, UNKNOWN
from whatsig.errors import WhatsigError
from whatsig.identify.isolate import Candidate, Isolated, Passband, isolate
from whatsig.identify.measure import Band, band_of
from whatsig.identify.sweep import is_astray, sweep
from whatsig.identify.taught import WORTH_WEIGHING, check, taught_in, weigh
from whatsig.identify.verify import verify
from whatsig.identify.views import FRONT_ENDS
from whatsig.recordings import AUDIO_RATE_HZ

BUNDLED_MODEL = Path(__file__).parent / "model"
PAPER_RATE_HZ = 6000
LEAST_PROBABILITY = 1e-7
"""No single window rules a mode out more firmly than this."""
PRESENT = 0.2
"""A candidate is a signal if noise alone is less likely than this."""
SETTLED = 0.45
"""A forced choice takes no second look at a mode likelier than this, as each of two twins is."""
FORGIVEN_NATS = 5.0
"""The novelty that a real receiver's filter, AGC and distortion give a known mode."""
DRIFTING_HZ = 130
"""A mode this narrow may cover much more than its width, by drifting."""
EDGE_SCALE_HZ = 30
"""A graph gives a signal's edges as asinh(Hz from the anchor / this)."""


def to_paper_rate(audio: NDArray[np.float32]) -> NDArray[np.float32]:
    """Resample audio, or rows of it, to the rate that the paper's networks take."""
    import soxr  # The bundled model does not need it, and start-up counts.

    return np.ascontiguousarray(soxr.resample(audio.T, AUDIO_RATE_HZ, PAPER_RATE_HZ).T)


@dataclass(frozen=True)
class Decision:
    probabilities: NDArray[np.float64]
    """One for each of the classifier's labels, under its prior."""
    noise: float
    """The probability that there is no signal."""
    label: str
    """The likeliest signal, if there is one."""
    window: Isolated
    reversed: float = 0.0
    """The evidence, in nats, that the sideband is reversed."""
    outputs: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """All that an identifier's graph said of the window."""

    @property
    def log_probabilities(self) -> NDArray[np.float64]:
        return np.log(self.probabilities + LEAST_PROBABILITY)


class Classifier:
    """An audio model with its front end: the identifier, or one of the paper's networks."""

    def __init__(self, bundle: Path = BUNDLED_MODEL) -> None:
        self._bundle = Bundle(bundle)
        card = self._bundle.card
        if card.kind == "frames":
            raise WhatsigError(f"{bundle}: this model labels I/Q frames; use `whatsig predict`")
        if (version := card.frontend.get("version", 1)) not in FRONT_ENDS:
            raise WhatsigError(
                f"{bundle}: its front end is newer than this whatsig; upgrade whatsig"
            )
        self._front_end = FRONT_ENDS[version]
        self.labels = card.labels
        self.taught = taught_in(self._bundle)
        self._signals = np.array(self.labels) != NOISE
        self._unknown = np.array(self.labels) == UNKNOWN
        uniform = [1 / len(self.labels)] * len(self.labels)
        self.log_prior: NDArray[np.float64] = np.log(card.frontend.get("prior", uniform))
        self.duration_s: float | None = card.frontend.get("duration_s")
        """The length of audio that the model takes, if that is fixed."""

    def decisions(self, audio: NDArray[np.float32], wary: bool = True) -> Iterator[Decision]:
        """Classify the candidates in one window of audio at `AUDIO_RATE_HZ`, strongest first.

        A model that cannot say where a signal ends only decides on the first. If `wary`, what is
        unlike the model's examples, or lacks its mode's code, counts towards unknown.
        """
        if "edges" in self._bundle.outputs:
            yield from sweep(Passband.of(audio), partial(self._examine, wary=wary))
        elif self.duration_s is None:
            yield self._verified(self._classify(isolate(audio)), wary)
        else:
            length = round(self.duration_s * AUDIO_RATE_HZ)
            pieces = np.resize(audio, (max(len(audio) // length, 1), length))
            scores = self._bundle.run(to_paper_rate(pieces))[0].mean(axis=0)
            yield self._decision(softmax(scores), isolate(audio))

    def decide(self, audio: NDArray[np.float32]) -> Decision:
        """Classify, for a forced choice, the strongest modulated signal or the nearest to one."""
        doubtful = []
        for decision in self.decisions(audio, wary=False):
            if decision.noise < PRESENT and decision.label != CARRIER:
                return decision
            doubtful.append(decision)
        # A carrier comes before what is more likely noise than not.
        return min(doubtful, key=lambda each: each.noise if each.noise >= PRESENT else 0.5)

    def _examine(
        self, passband: Passband, candidate: Candidate, wary: bool
    ) -> tuple[Decision, Band | None]:
        decision = self._classify(passband.tune(candidate))
        edges = decision.window.band_hz
        settled = not wary and decision.probabilities.max() > SETTLED
        if edges and decision.noise < PRESENT and not settled and is_astray(candidate, edges):
            second = self._classify(passband.tune(passband.around(*edges)))
            decision = second if second.noise < PRESENT else decision
        decision = self._verified(decision, wary)
        if decision.noise >= PRESENT:
            return decision, None
        window = decision.window
        low, high = band_of(window, decision.label)
        if window.band_hz and high - low < DRIFTING_HZ:
            low, high = min(low, window.band_hz[0]), max(high, window.band_hz[1])
        return decision, (low, high)

    def outputs(self, window: Isolated) -> dict[str, NDArray[np.float32]]:
        """Return what an identifier's graph makes of one signal."""
        return self._bundle.run_all(self._front_end(window))

    def _classify(self, window: Isolated) -> Decision:
        outputs = self.outputs(window)
        if "edges" in outputs:
            low, high = sorted(EDGE_SCALE_HZ * math.sinh(edge) for edge in outputs["edges"][0])
            low = min(max(window.anchor_hz + low, 0), AUDIO_RATE_HZ / 2 - 1)
            high = min(max(window.anchor_hz + high, low + 1), AUDIO_RATE_HZ / 2)
            window = replace(window, band_hz=(low, high))
        return replace(self._decision(softmax(outputs["scores"][0]), window), outputs=outputs)

    def _verified(self, decision: Decision, wary: bool) -> Decision:
        window, outputs = decision.window, decision.outputs
        novelty = outputs["novelty"].item() if wary and "novelty" in outputs else 0.0
        if self.taught and (lesson := softmax(outputs["lesson"][0]))[0] < 1 - WORTH_WEIGHING:
            chances = self._doubted(softmax(outputs["untaught"][0]), novelty)
            verified = weigh(check(window, self.labels, chances), lesson, self.taught, self.labels)
        else:
            chances = self._doubted(decision.probabilities, novelty)
            verified = verify(window, self.labels, chances, always=wary)
        return self._decision(verified.probabilities, window, verified.reversed)

    def _doubted(self, chances: NDArray[np.float64], novelty: float) -> NDArray[np.float64]:
        """Favour unknown among the signals. Novelty says nothing of whether there is one."""
        if novelty <= FORGIVEN_NATS:
            return chances
        signals = chances * self._signals
        raised = signals * np.exp((novelty - FORGIVEN_NATS) * self._unknown)
        return np.where(self._signals, signals.sum() * raised / raised.sum(), chances)

    def _decision(
        self, probabilities: NDArray[np.float64], window: Isolated, reversed: float = 0.0
    ) -> Decision:
        signals = probabilities * self._signals
        label = self.labels[int(signals.argmax())]
        return Decision(probabilities, max(1 - float(signals.sum()), 0), label, window, reversed)
