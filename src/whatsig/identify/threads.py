"""Keep NumPy's matrix products to one thread.

The matrices are small, so further threads only spin: on two cores they triple the CPU time.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit a block or a function, unless the environment has chosen, as it has in the commands."""
    chosen = "OPENBLAS_NUM_THREADS" in os.environ
    with nullcontext() if chosen else _libraries().limit(limits=1, user_api="blas"):
        yield
