"""Name a transmission from the evidence of all its windows, and of the RSID before it."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import softmax
from whatsig.catalog import CARRIER, MODES, NOISE, UNKNOWN, family_of
from whatsig.identify.classify import Classifier
from whatsig.identify.rsid import Announcement
from whatsig.identify.sighting import Sighting
from whatsig.identify.signal import Alternative, Signal
from whatsig.identify.track import band_of_track, pooled

RSID_NATS = 25.0
RSID_LEAD_S = 6.0
"""How far from an RSID's end the first window of its transmission may start."""
SURE_OF_FAMILY = 0.5
"""A signal is unknown unless one family is likelier than this."""
SURE_OF_SIDEBAND = 4.0
ALTERNATIVES = 4
HIGHEST_SNR_DB = 60.0
WEAKEST_CARRIER_DB = -5.0
"""A steady tone below this is a spur."""
CLICK_S = 0.5
"""Something nameless that is as short as this is a click, or the edge of another signal."""
HUM_HZ = [mains * order for mains in (50, 60) for order in range(1, 8)]


def name_freely(
    track: Sequence[Sighting], classifier: Classifier, announcements: Iterable[Announcement] = ()
) -> Signal | None:
    """Name a transmission, or call it unknown; None if it is no signal after all."""
    labels, announced = classifier.labels, _announced(track, announcements)
    if announced and track[-1].measurement.end_s < announced.end_s + 0.7:
        return None  # It is the RSID itself.
    # The prior stays in every window. Unknown's is that of many modes together, and to take it out
    # would let several windows name a mode that none of them prefers to unknown.
    chances = dict(zip(labels, softmax(_evidence(track, classifier, announced)), strict=True))
    families: Counter[str] = Counter()
    for label, chance in chances.items():
        families[family_of(label)] += chance
    family, sureness = families.most_common(1)[0]
    if family == NOISE:
        return None
    if family == UNKNOWN or sureness < SURE_OF_FAMILY:
        confidence = sureness if family == UNKNOWN else 1 - sureness
        signal = _describe(UNKNOWN, confidence, chances, track, announced, classifier)
        return signal if signal.end_s - signal.start_s > CLICK_S else None
    mode = max((label for label in labels if family_of(label) == family), key=chances.__getitem__)
    signal = _describe(mode, chances[mode], chances, track, announced, classifier)
    return None if mode == CARRIER and _is_spur(signal) else signal


def name_among(
    track: Sequence[Sighting],
    classifier: Classifier,
    among: Sequence[str],
    announcements: Iterable[Announcement] = (),
) -> Signal | None:
    """Choose the likeliest of some labels, all equally likely beforehand; None if that is noise."""
    announced = _announced(track, announcements)
    evidence = _evidence(track, classifier, announced, classifier.log_prior)
    likelihood = dict(zip(classifier.labels, evidence, strict=True))
    if NOISE in among and CARRIER not in among:  # A spur in the noise is still noise.
        likelihood[NOISE] = max(likelihood[NOISE], likelihood.get(CARRIER, -np.inf))
    chances = dict(zip(among, softmax(np.array([likelihood[each] for each in among])), strict=True))
    mode = max(chances, key=chances.__getitem__)
    return (
        None
        if mode == NOISE
        else _describe(mode, chances[mode], chances, track, announced, classifier)
    )


def labels_in(text: str, classifier: Classifier) -> list[str]:
    """Read labels in any case. Commas or spaces part them, and a taught one may hold both."""
    known = {each.name.casefold(): each.label for each in classifier.taught}
    typed = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    names = [*map(re.escape, sorted(known, key=len, reverse=True)), "[^, ]+"]
    found = re.findall(f"(?<![^, ])(?:{'|'.join(names)})(?![^, ])", typed)
    return [known.get(name, name) for name in found]


def _announced(
    track: Sequence[Sighting], announcements: Iterable[Announcement]
) -> Announcement | None:
    """Return the RSID that was sent on a transmission's frequency as it began."""
    (center_hz, width_hz), start_s = band_of_track(track), track[0].measurement.start_s
    near = [
        each
        for each in announcements
        if abs(each.center_hz - center_hz) < width_hz / 4 + 25
        and abs(each.end_s - start_s) < RSID_LEAD_S
    ]
    return min(near, key=lambda each: abs(each.end_s - start_s), default=None)


def _evidence(
    track: Sequence[Sighting],
    classifier: Classifier,
    announced: Announcement | None,
    log_prior: NDArray[np.float64] | float = 0.0,
) -> NDArray[np.float64]:
    """Return the evidence for each label, in nats, with a prior taken out of each window."""
    evidence = pooled([each.log_probabilities - log_prior for each in track], track)
    if announced:
        labels = classifier.labels
        # An RSID that the model has no label for may be that of a mode that it was taught.
        others = {UNKNOWN, *(each.label for each in classifier.taught)} - MODES.keys()
        named = {announced.mode} if announced.mode in labels else others
        evidence += RSID_NATS * np.array([label in named for label in labels])
    return evidence


def _is_spur(carrier: Signal) -> bool:
    hum = any(abs(carrier.center_hz - hz) < 2 for hz in HUM_HZ)
    return hum or carrier.snr_db < WEAKEST_CARRIER_DB


def _usual(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return round(float(statistics.median_low(known)), 2) if known else None


def _describe(
    mode: str,
    confidence: float,
    chances: dict[str, float],
    track: Sequence[Sighting],
    announced: Announcement | None,
    classifier: Classifier,
) -> Signal:
    # Windows that took it for something else measured it as something else.
    alike = [each for each in track if family_of(each.label) == family_of(mode)] or track
    measured, keyed = [each.measurement for each in alike], [each.keying for each in alike]
    power = np.average([each.signal_power for each in measured], 0, [each.weight for each in alike])
    noise = statistics.median(each.noise_power for each in measured)
    center, bandwidth = band_of_track(alike)
    mirrored = sum(each.reversed for each in keyed)
    if announced:
        mirrored += RSID_NATS if announced.reversed else -RSID_NATS
    others = sorted(chances.keys() - {mode, NOISE, UNKNOWN}, key=lambda key: (-chances[key], key))
    if mode != UNKNOWN:  # An unknown signal lists its nearest modes, however far they are.
        others = [other for other in others if chances[other] >= 0.005]
    nominal_baud = MODES[mode].baud if mode in MODES else 0
    taught = [each for each in classifier.taught if each.label == mode and mode not in MODES]
    return Signal(
        mode,
        family_of(mode),
        confidence=round(float(confidence), 3),
        center_hz=round(center, 1),
        bandwidth_hz=round(bandwidth, 1),
        snr_db=round(min(float(10 * np.log10(power / noise)), HIGHEST_SNR_DB), 1),
        start_s=round(float(min(each.measurement.start_s for each in track)), 2),
        end_s=round(float(max(each.measurement.end_s for each in track)), 2),
        alternatives=[
            Alternative(other, round(float(chances[other]), 3)) for other in others[:ALTERNATIVES]
        ],
        baud=nominal_baud or _usual(each.baud for each in keyed),
        shift_hz=_usual(each.shift_hz for each in keyed),
        wpm=_usual(each.wpm for each in keyed),
        sideband=("reversed" if mirrored > 0 else "normal")
        if abs(mirrored) > SURE_OF_SIDEBAND
        else None,
        summary=taught[0].mode.summary if taught else None,
    )
