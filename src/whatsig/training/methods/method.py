"""What a method consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from whatsig.channel.iq_views import Frames
from whatsig.params.iq import Policy, Sizes
from whatsig.training.objective import CrossEntropy, Objective

MakeNetwork = Callable[[int, int, Sizes], nn.Module]
"""Builds a network from the frame length, the number of classes and the Transformers' sizes."""


@dataclass(frozen=True)
class Pretext:
    """A self-supervised task, which trains `network.encoder` on two views of each frame."""

    views: Callable[[Frames, Policy, np.random.Generator], tuple[Frames, Frames]]
    objective: Callable[[Any], Objective]


@dataclass(frozen=True)
class Method:
    title: str
    """Its name in the literature."""
    network: MakeNetwork
    objective: Callable[[Any], Objective] = CrossEntropy
    """Wraps the network in the loss that it learns from labels with."""
    pretext: Pretext | None = None
    finish: Callable[[Any, Frames, NDArray[Any]], None] | None = None
    """A last fit of the trained network to validation frames and their labels."""


@dataclass(frozen=True)
class SelfTaught:
    """A perceptron on fixed statistics, trained by `whatsig.training.self_taught`."""

    title: str
    pretrains: bool = True
    """Whether it looks for symbol rates in all the training frames."""
    self_trains: bool = True
    """Whether pupils learn the unlabelled frames."""


def one_size(network: Callable[[int, int], nn.Module]) -> MakeNetwork:
    """Adapt a network that the Transformers' sizes do not concern."""
    return lambda length, classes, _: network(length, classes)
