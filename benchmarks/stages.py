"""Time every stage of dvc.yaml, in a scratch folder, leaving the project's outputs alone.

python benchmarks/stages.py [PROFILE]
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parent.parent


def main(profile: str, folder: Path) -> None:
    shutil.copy(ROOT / "params.yaml", folder)
    print("| Stage | Wall | CPU | Peak memory |\n|---|--:|--:|--:|")
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items():
        line = stage["cmd"].replace("${profile}", profile).replace("${off_air}", "off-air")
        (folder / "off-air").mkdir(exist_ok=True)
        _, *words = shlex.split(line)
        command = [Path(sys.executable).with_name("whatsig"), *words, "--profile", profile]
        start = time.monotonic()
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit((folder / "log").read_text())
        wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
        print(f"| {name} | {wall:.0f} s | {cpu:.0f} s | {usage.ru_maxrss // 1024} MB |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "quick", Path(scratch))
