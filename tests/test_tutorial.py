"""docs/tutorial.md, run block by block from its own text."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"


def test_the_tutorial_does_what_it_says(tmp_path):
    printed = []
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        shell = language == "sh"
        for command in (
            map(shlex.split, block.splitlines()) if shell else [[sys.executable, "-c", block]]
        ):
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, timeout=600
            )
            assert done.returncode == 0, done.stderr
            printed.append(done.stdout)
    _, learned, promoted, predicted = printed
    assert re.search(r"Label next: .*unlabelled/odd", learned)
    assert "models:/bursts@champion is version 1" in promoted
    labels = [line.split("\t")[1] for line in predicted.splitlines()]
    assert labels == ["bpsk", "gfsk", "pam4", "unknown"]
