"""What a sound card and a pipe have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

POLL_S = 0.2
"""An input yields at least this often, if only nothing, so that its reader can stop."""
MEMORY_S = 10.0
"""The loudest channel is the one that has been so for about this long."""


@dataclass(frozen=True)
class Block:
    samples: NDArray[Any]
    """Mono audio or I/Q, whose full scale is 1."""
    overrun: bool = False
    """Whether samples were lost just before these."""


NOTHING = Block(np.zeros(0, np.float32))


@dataclass(frozen=True)
class Input:
    name: str
    rate_hz: float
    blocks: Iterator[Block]
    iq: bool = False
