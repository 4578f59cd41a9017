"""The report: one HTML file with its figures inside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph, a table (one mapping a row) and figures. All text stays text."""

    title: str
    text: str = ""
    table: Sequence[Mapping[str, object]] = ()
    figures: Sequence[Figure] = ()


def write_report(file: Path, title: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("report.html")
    file.write_text(page.render(title=title, sections=sections, png=_png), encoding="utf-8")


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return base64.b64encode(image.getvalue()).decode()


def _plain(text: str) -> str:
    """Keep Matplotlib from reading a user's label as a formula."""
    return text.replace("$", r"\$")


def curves(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str, title: str = ""
) -> Figure:
    """Plot named lines, each given as (x, y)."""
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for index, (name, (x, y)) in enumerate(lines.items()):
        axes.plot(x, y, marker="os^"[index // 10 % 3], markersize=3, label=_plain(name))
    axes.set(xlabel=x_label, ylabel=y_label, title=_plain(title))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def confusion_figure(counts: NDArray[np.int64], labels: Sequence[str], title: str) -> Figure:
    """Plot a confusion matrix, each row as percentages of its true class."""
    percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    small = len(labels) <= 25
    inches = min(7, 3 + len(labels) / 3) if small else 11
    figure = Figure(figsize=(inches + 1, inches), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(percent, cmap="Blues", vmin=0, vmax=100), shrink=0.6, label="%")
    names, size = [_plain(label) for label in labels], 9 if small else 6
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
    axes.set_yticks(range(len(names)), names, fontsize=size)
    axes.set(xlabel="Predicted", ylabel="True", title=_plain(title))
    for row, column in np.argwhere(percent >= 0.5) if small else ():
        value = percent[row, column]
        colour = "white" if value > 55 else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", size=7, color=colour)
    return figure
