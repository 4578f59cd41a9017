"""Make fldigi send the same samples on every machine and in every run.

Olivia, Contestia and MT63 draw phases from the C library's one `rand`. JACK's database, inside
fldigi, reseeds that from the clock when it is first created.
"""

import numpy as np
from numpy.typing import NDArray

_OPEN_JACK = "import ctypes; ctypes.CDLL('libjack.so.0').jack_client_open(b'whatsig', 1, None)"
PREFIX = ["sh", "-c", f'"$1" -S -c "{_OPEN_JACK}" 2>/dev/null; exec "$@"', "sh"]
"""Before a Python command: another process creates JACK's database first, and starts no server."""


def upright(modem: str, take: NDArray[np.float32]) -> NDArray[np.float32]:
    """MFSK sends with the phase that its receiver stopped at, which may turn a take upside down."""
    first = take[np.argmax(np.abs(take) > np.abs(take).max() / 2)]
    return 0 - take if modem.startswith("MFSK") and first < 0 else take
