"""Record an fldigi job in isolation, with retries."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.fldigi import isolation, repeatable, session
from whatsig.sources.fldigi.isolation import ISOLATE, SYSTEM_PATH, FldigiError

ATTEMPTS = 5
TIMEOUT_S = 600
ISOLATION = "WHATSIG_ISOLATED_BY"
"""Where namespaces are refused: `container` for one with no network, or `network-policy`."""
ONLY_FLDIGI = threading.Lock()
"""Without a network each, copies of fldigi would fight over its ports."""


def check_host() -> None:
    """Raise an error that names what this machine lacks to run fldigi headless."""
    if missing := isolation.missing_programs():
        raise WhatsigError(f"ingest needs {', '.join(missing)}; `make setup` installs them")
    if (refusal := isolation.namespace_refusal()) and not _isolated_from_outside():
        raise WhatsigError(
            f"ingest keeps fldigi off the network with a user namespace, which this machine "
            f"refuses ({refusal}); see docs/pipeline.md"
        )


def _isolated_from_outside() -> bool:
    """Whether whoever started this container has cut it off. Only a policy cannot be checked."""
    if os.environ.get(ISOLATION) != "container":
        return os.environ.get(ISOLATION) == "network-policy"
    command = ["ip", "-json", "link", "show", "up"]
    links = json.loads(subprocess.check_output(command, env={"PATH": SYSTEM_PATH}))
    return {link["ifname"] for link in links if link} == {"lo"}


@contextmanager
def _isolation() -> Iterator[list[str]]:
    """Yield the words to put before a session's command."""
    if not (_isolated_from_outside() and isolation.namespace_refusal()):
        yield ISOLATE
        return
    with ONLY_FLDIGI:
        # Unlike subprocess, `timeout` also ends the programs that the session has started.
        yield ["timeout", "--signal=KILL", str(TIMEOUT_S - 1)]


@retry(retry=retry_if_exception_type(FldigiError), stop=stop_after_attempt(ATTEMPTS), reraise=True)
def transmit(job: session.Job) -> list[NDArray[np.float32]]:
    """Return each take's audio at `AUDIO_RATE_HZ`, with a carrier of 1500 Hz."""
    with tempfile.TemporaryDirectory(prefix="whatsig-") as home:
        Path(home, "job.json").write_text(json.dumps(asdict(job)))
        with _isolation() as prefix:
            isolation.run_module(session, Path(home), TIMEOUT_S, [*prefix, *repeatable.PREFIX])
        takes = [np.fromfile(Path(home, f"{n}.pcm"), "<i2") for n in range(len(job.takes))]
    if [len(take) for take in takes] != [take.seconds * job.rate_hz for take in job.takes]:
        raise FldigiError("the recording is cut short")
    if not all(take.any() for take in takes):
        raise FldigiError("fldigi sent silence")
    scaled = (repeatable.upright(job.modem, take / np.float32(32768)) for take in takes)
    return [soxr.resample(take, job.rate_hz, AUDIO_RATE_HZ) for take in scaled]
