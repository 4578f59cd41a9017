"""Settle, by their codes, between modes whose spectrograms look the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import UNKNOWN
from whatsig.identify.isolate import Isolated
from whatsig.identify.verify.evidence import Findings, log_mean
from whatsig.identify.verify.groups import Group, plan

WORTH_CHECKING = 0.08
"""Look-alikes that together are less likely than this are left as they are."""
SURE = 0.98
"""A mode without a twin is not checked if the network finds it likelier than this."""
MOST_CHECKS = 2
SIDEBAND_CHANCES = (0.85, 0.15)
NETWORK_WEIGHT = 0.5
"""Within a group the network has seen much of what the check sees, so it counts for less."""
PROOF = (4.0, 20.0)
"""A code's evidence counts against all other labels from the first of these up to the second."""
UNKNOWN_ODDS = 2.0
"""For `unknown` against a group whose codes are all plainly absent."""


@dataclass(frozen=True)
class Verified:
    probabilities: NDArray[np.float64]
    reversed: float = 0.0
    """The evidence, in nats, that the sideband is reversed; below zero, that it is normal."""
    fits: Mapping[str, float] = field(default_factory=dict)
    """For each mode that was checked, the `fit` of its group's `Findings`."""


def verify(
    window: Isolated,
    labels: Sequence[str],
    probabilities: NDArray[np.float64],
    always: bool = False,
) -> Verified:
    """Correct a network's probabilities by checking the codes of the modes that are in doubt.

    With `always`, a mode that the network is sure of is checked too: that finds the sideband, and
    signals that only look like the mode.
    """
    groups, members, twins = plan(tuple(labels))
    # How a network splits a pair of twins is only noise.
    verified = (probabilities + probabilities[twins]) / np.float64(2)
    totals, reversals = members @ verified, np.zeros(len(labels))
    fits: dict[str, float] = {}
    for number in np.argsort(-totals)[:MOST_CHECKS]:
        group = groups[number]
        if totals[number] < WORTH_CHECKING or (verified[group.indices].max() > SURE and not always):
            break
        findings = group.check(window, group.modes)
        proof, reversals[group.indices] = findings.proof, _share(findings, group, verified)
        fits |= dict.fromkeys(group.modes, findings.fit)
        if proof < findings.disproof and UNKNOWN in labels:
            verified[labels.index(UNKNOWN)] += UNKNOWN_ODDS * totals[number]
        verified[group.indices] *= np.exp(np.clip(proof, *PROOF) - PROOF[0])
        if proof > PROOF[1]:
            break
    return Verified(verified / verified.sum(), float(reversals[verified.argmax()]), fits)


def _share(findings: Findings, group: Group, chances: NDArray[np.float64]) -> float:
    """Share a group's chance anew, in place. Return the evidence that the sideband is reversed."""
    before = chances[group.indices]
    joint = findings.log_likelihoods + NETWORK_WEIGHT * np.log(before + 1e-12)[:, None]
    after = np.exp(joint - joint.max()) @ SIDEBAND_CHANCES
    chances[group.indices] = before.sum() * after / after.sum()
    normal, mirrored = log_mean(joint)
    return float(mirrored - normal)
