"""Run a module that drives fldigi, in a process that has a network to itself."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from whatsig.errors import WhatsigError

PROGRAMS = ("fldigi", "Xvfb", "xdotool", "ip", "unshare")
# Only loopback exists in the new network, and every process in it ends when its first one does.
ISOLATE = ["unshare", "--map-root-user", "--net", "--ipc", "--pid", "--kill-child"]
SYSTEM_PATH = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}/usr/sbin{os.pathsep}/sbin"
FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


class FldigiError(WhatsigError):
    """fldigi did not finish a job. It may on another try."""


def missing_programs() -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(name, path=SYSTEM_PATH)]


def namespace_refusal() -> str | None:
    """Return why `ISOLATE` does not work here, if it does not."""
    trial = subprocess.run([*ISOLATE, "true"], capture_output=True, text=True)
    return trial.stderr.strip() or "no reason given" if trial.returncode else None


def run_module(module: ModuleType, home: Path, limit_s: int, prefix: Sequence[str]) -> bytes:
    """Run `python -m MODULE HOME` behind `ISOLATE` or the like, and return what it prints."""
    # Without -P, a file of the user's in the current folder could stand in for a module.
    command = [*prefix, sys.executable, "-P", "-m", module.__name__, str(home)]
    environment = {**os.environ, "PATH": SYSTEM_PATH, **_one_font(home)}
    try:
        result = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=limit_s
        )
    except subprocess.TimeoutExpired:
        raise FldigiError(f"fldigi hung for {limit_s} s") from None
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FldigiError(f"fldigi failed: {cause or 'it was killed'}")
    return result.stdout


def _one_font(home: Path) -> dict[str, str]:
    """Return the environment in which fldigi finds a single font.

    With many open, Xft draws from the `rand` that some modems use, at no fixed moment.
    """
    if not FONT.exists():
        return {}
    (fonts := home / "fonts").mkdir()
    (fonts / FONT.name).symlink_to(FONT)
    config = '<dir prefix="relative">fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>'
    (home / "fonts.conf").write_text(f"<fontconfig>{config}</fontconfig>\n")
    return {"FONTCONFIG_FILE": str(home / "fonts.conf"), "XDG_CACHE_HOME": str(home)}
