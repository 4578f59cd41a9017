"""The I/Q track's report: the FLA-CL paper's table and figures."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.figure import Figure

from whatsig.evaluation.iq_scores import (
    HeldOut,
    Result,
    Summary,
    ranked_classes,
    with_others_pooled,
)
from whatsig.evaluation.report import Section, confusion_figure, curves

FEW_CLASSES, EXTREMES = 25, 10
ABLATION, ABLATION_SNRS_DB = ("flacl", "flacl-no-eph"), (-6, 0)


def sections(test: HeldOut, summaries: Mapping[str, Summary], shown: Result) -> Iterator[Section]:
    """Compare the methods, then show the mistakes of one run."""
    note = "On the test split: the mean over seeds and, with several, their standard deviation."
    if not len(test.truth):
        note = "No score: there were too few recordings to hold any out for a test."
    note += " Latency is the CPU time for one frame, on one thread of ONNX Runtime."
    yield Section("Accuracy and cost", note, [table_row(each) for each in summaries.values()])
    if not len(test.truth):
        return
    if len(test.snrs) > 1:
        yield Section("Accuracy by SNR", figures=[snr_figure(summaries)])
    if len(test.classes) <= FEW_CLASSES:
        yield Section("Confusion", figures=[confusion_at_0_db(test, shown)])
    else:
        yield Section("The best and the worst classes", figures=extremes(test, shown))
    if all(name in summaries for name in ABLATION):
        yield ablation({name: summaries[name] for name in ABLATION})


def table_row(summary: Summary) -> dict[str, str]:
    return {
        "Method": summary.title,
        "OA (%)": _spread(summary.accuracy, summary.accuracy_deviation, 100, 2),
        "Kappa": _spread(summary.kappa, summary.kappa_deviation, 1, 4),
        "Seeds": str(len(summary.seeds)),
        "Parameters": f"{summary.parameters:,}",
        "ONNX (kB)": "-" if summary.onnx_bytes is None else f"{summary.onnx_bytes / 1e3:,.0f}",
        "Latency (ms)": "-" if summary.latency_ms is None else f"{summary.latency_ms:.2f}",
        "Training (s)": f"{summary.training_seconds:.0f}",
    }


def _spread(mean: float | None, deviation: float | None, scale: int, digits: int) -> str:
    if mean is None:
        return "-"
    values = [mean] if deviation is None else [mean, deviation]
    return " ± ".join(f"{scale * value:.{digits}f}" for value in values)


def snr_figure(summaries: Mapping[str, Summary]) -> Figure:
    lines = {
        each.title: (list(each.accuracy_by_snr), 100 * np.array([*each.accuracy_by_snr.values()]))
        for each in summaries.values()
    }
    return curves(lines, "SNR label (dB)", "Accuracy (%)")


def confusion_at_0_db(test: HeldOut, run: Result) -> Figure:
    """Plot the confusion at 0 dB, or over all frames if none has that SNR."""
    snr, frames = (0.0, "at 0 dB") if 0 in test.snrs else (None, "all test frames")
    title = f"{run.title}, seed {run.seed}, {frames}"
    return confusion_figure(test.counts(run.predicted, snr), test.classes, title)


def extremes(test: HeldOut, run: Result) -> list[Figure]:
    """Plot the confusion of the ten classes with the best recall, and of the ten with the worst."""
    counts = test.counts(run.predicted)
    ranked = ranked_classes(counts)
    return [
        confusion_figure(
            with_others_pooled(counts, chosen),
            [*(test.classes[index] for index in chosen), "any other"],
            f"{run.title}, seed {run.seed}: the {which} {len(chosen)} of {len(ranked)}",
        )
        for which, chosen in (("best", ranked[:EXTREMES]), ("worst", ranked[-EXTREMES:]))
    ]


def ablation(pair: Mapping[str, Summary]) -> Section:
    """Compare FLA-CL with and without its enhanced prediction head."""
    with_head, without = pair.values()
    assert with_head.accuracy is not None and without.accuracy is not None
    text = (
        f"The head changes accuracy by {100 * (with_head.accuracy - without.accuracy):+.2f} points"
    )
    low, high = ABLATION_SNRS_DB
    gains = [
        accuracy - without.accuracy_by_snr[snr]
        for snr, accuracy in with_head.accuracy_by_snr.items()
        if low <= snr <= high
    ]
    if gains:
        text += f" overall, and by {100 * np.mean(gains):+.2f} from {low} to {high} dB"
    figures = [snr_figure(pair)] if len(without.accuracy_by_snr) > 1 else []
    return Section("Without the enhanced prediction head", f"{text}.", figures=figures)
