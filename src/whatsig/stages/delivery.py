"""Hand a model and its report over, in a folder of the user's choice."""

import shutil
from pathlib import Path

from whatsig.bundle import CARD_FILE, GRAPH_FILE
from whatsig.errors import WhatsigError

REPORT_FILE, METRICS_FILE = "report.html", "metrics.json"


def require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WhatsigError(f"{out}: exists and is not an empty folder; choose another")


def deliver(report: Path, bundle: Path, out: Path) -> None:
    """Move the files out of their two folders. The card comes last: a folder with one is whole."""
    require_empty(out)
    out.mkdir(exist_ok=True)
    files = report / REPORT_FILE, report / METRICS_FILE
    for file in (*files, bundle / GRAPH_FILE, bundle / CARD_FILE):
        shutil.move(file, out)
