"""The ADS-B extended squitter (Mode S downlink format 17), and the part of it that is kept.

A frame is 120 microseconds of on-off chips, two to the microsecond:

    0        8        13           16        40        96       120
    preamble | format | capability | address | payload | parity |

The address and the parity name the sender, and the capability narrows it down. A model that saw
them would read the label, so a stored frame is the start of the frame and then its payload.
"""

import numpy as np
from numpy.typing import NDArray
from pyModeS.util import crc

from whatsig.errors import WhatsigError

DOWNLINK_FORMAT, BITS, FRAME_US = 17, 112, 120
PREAMBLE = np.isin(np.arange(16), [0, 2, 7, 9])
HEAD_END_US, PAYLOAD_US = 12.8, (41, 95)
"""What is kept, with a margin for echoes and filters."""


def message(address: int, payload: bytes) -> bytes:
    """Return the 14 bytes of an airborne transponder's squitter, for 7 bytes of payload."""
    body = bytes([DOWNLINK_FORMAT << 3 | 5]) + address.to_bytes(3) + payload
    return body + crc(body.hex() + "000000").to_bytes(3)


def address_of(received: bytes) -> str | None:
    """Return the sender's address in hexadecimal, if this is a squitter whose parity holds."""
    valid = received[0] >> 3 == DOWNLINK_FORMAT and crc(received.hex()) == 0
    return received[1:4].hex().upper() if valid else None


def chips(messages: list[bytes]) -> NDArray[np.bool_]:
    """Return (N, 240): the preamble, then for each bit a pulse in its first half if it is one."""
    bits = np.unpackbits(np.frombuffer(b"".join(messages), np.uint8)).reshape(-1, BITS, 1)
    data = (bits == [1, 0]).reshape(len(messages), -1)
    return np.hstack([np.tile(PREAMBLE, (len(messages), 1)), data])


def kept_samples(rate_hz: float, length: int) -> NDArray[np.int64]:
    """Return which samples, counted from a frame's start, make up a stored frame."""
    head, start, end = (round(us * rate_hz / 1e6) for us in (HEAD_END_US, *PAYLOAD_US))
    kept = np.r_[:head, start:end]
    if length > len(kept):
        raise WhatsigError(
            f"frame_length is at most {len(kept)} at {rate_hz / 1e6:g} MS/s, "
            "since the address and the parity are cut out"
        )
    return kept[:length]
