"""Which whatsig is running."""

import hashlib
import os
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
NOT_CODE = {"__pycache__", "template"}


def code_files() -> dict[str, Path]:
    """Return the files of the running whatsig, by their paths within the package."""
    names = (file.relative_to(PACKAGE) for file in PACKAGE.rglob("[!.]*") if file.is_file())
    kept = sorted(name.as_posix() for name in names if not NOT_CODE & set(name.parts))
    return {name: PACKAGE / name for name in kept}


@cache
def code_hash() -> str:
    """The SHA-256 of the running whatsig: the same in a checkout, a wheel and an image."""
    total = hashlib.sha256()
    for name, file in code_files().items():
        total.update(name.encode())
        total.update(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()


def running_image() -> dict[str, str]:
    """Return {"image": NAME} in a container that has been told its image, and else nothing."""
    return {"image": name} if (name := os.environ.get("WHATSIG_IMAGE")) else {}
