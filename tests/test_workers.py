import os
import subprocess
import sys

PROGRAM = """
import os, joblib
from whatsig.workers import processes
print(os.getpid() not in processes(2)(joblib.delayed(os.getpid)() for _ in range(4)), flush=True)
os.kill(os.getpid(), 9)
"""


def test_workers_let_go_of_a_killed_commands_output():
    env = {**os.environ, "LOKY_MAX_CPU_COUNT": "2"}
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=env, capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, ended.stdout) == (-9, "True\n")
