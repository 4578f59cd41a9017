"""The cost to `whatsig serve` of one request."""

import re
import subprocess
import time
import wave
from collections.abc import Callable
from pathlib import Path

import httpx2
import psutil
from websockets.sync.client import connect

from timings.bench import WHATSIG
from timings.meter import Cost, environment


def served(request: Callable[[str, Path], None], file: Path) -> Cost:
    """Start a server, and measure from when it answers. Only its peak memory includes its start."""
    command = [WHATSIG, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as child:
        try:
            address = re.search(r"http://(\S+)/", child.stdout.readline())[1]
            httpx2.get(f"http://{address}/api/about", trust_env=False, timeout=60)
            server = psutil.Process(child.pid)
            started, spent = time.perf_counter(), sum(server.cpu_times()[:4])
            request(address, file)
            wall_s, cpu_s = time.perf_counter() - started, sum(server.cpu_times()[:4]) - spent
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            return Cost(wall_s, cpu_s, int(peak[1]) / 1024)
        finally:
            child.terminate()


def post(route: str, address: str, file: Path) -> None:
    with file.open("rb") as content:
        url = f"http://{address}/api/{route}"
        httpx2.post(url, files={"file": content}, trust_env=False, timeout=600).raise_for_status()


def stream(address: str, file: Path) -> None:
    """Send a second at a time, as fast as the answers come."""
    with wave.open(str(file)) as audio:
        rate_hz = audio.getframerate()
        with connect(
            f"ws://{address}/api/listen?rate={rate_hz}", proxy=None, max_queue=None
        ) as socket:
            while second := audio.readframes(rate_hz):
                socket.send(second)
            socket.send("end")
            list(socket)
