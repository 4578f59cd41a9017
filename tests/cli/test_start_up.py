"""What a command imports is most of its time on a short clip."""

import subprocess
import sys

import numpy as np
import pytest

from whatsig.cli.main import COMMANDS
from whatsig.recordings.wav import write_wav

PROGRAM = """
import atexit, sys
before = set(sys.modules)
atexit.register(lambda: print(*sys.modules.keys() - before, file=sys.stderr))
from whatsig.cli.main import main
main()
"""


def modules_of(*words):
    command = [sys.executable, "-c", PROGRAM, *words]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def libraries(modules):
    return {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"whatsig"}


@pytest.mark.parametrize("command", ["", *COMMANDS.split()])
def test_help_imports_no_library_but_click(command):
    assert libraries(modules_of(*command.split(), "--help")) == {"click"}


def test_identify_imports_only_what_a_few_clips_need(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, 8 * 48000)
    tone = 0.1 * np.sin(2 * np.pi * 1000 / 48000 * np.arange(len(noise)))
    write_wav(clip := tmp_path / "a.wav", tone + noise, 48000)
    modules = modules_of("identify", "--json", clip, clip)
    compiled = {name for name in libraries(modules) if "cython" in name}
    assert libraries(modules) - compiled == {"click", "numpy", "onnxruntime", "soxr"}
    assert not modules & {"multiprocessing", "whatsig.wideband.scanner"}
