"""Score the finished runs of `iq_table.py` on the test split, and print their table in Markdown.

    python benchmarks/iq_table_report.py WORK

It also writes WORK/report.html and the report's figures, as WORK/figures/*.png.
"""

import argparse
from pathlib import Path

import numpy as np

from whatsig.evaluation.iq_report import sections, table_row
from whatsig.evaluation.iq_scores import Result, summarise
from whatsig.evaluation.report import write_report
from whatsig.stages.iq import evaluate
from whatsig.stages.iq.runs import Splits, read_runs
from whatsig.training.methods import METHODS


def scored(models: Path, splits: Splits) -> Result:
    (record,) = read_runs(models, splits.data.folder)
    answers = models.with_name("answers.npy")
    if not answers.exists():
        np.save(answers, evaluate.answer(record, splits, models, threads=1))
    return evaluate.result(record, np.load(answers), models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    splits = Splits.open(work / "augment")
    folders = [run for name in METHODS for run in sorted(work.glob(f"runs/{name}-seed*/finetune"))]
    results = [scored(models, splits) for models in folders]
    test = evaluate.held_out_set(splits)
    summaries = summarise(test, results)
    rows = [table_row(summary) for summary in summaries.values()]
    for cells in (rows[0], ["---"] + ["---:"] * (len(rows[0]) - 1), *(r.values() for r in rows)):
        print(f"| {' | '.join(cells)} |")

    shown = next((result for result in results if result.method == "flacl"), results[0])
    parts = list(sections(test, summaries, shown))
    print(parts[-1].text)
    write_report(work / "report.html", "Table 1", parts)
    (work / "figures").mkdir(exist_ok=True)
    for number, figure in enumerate(figure for part in parts for figure in part.figures):
        figure.savefig(work / "figures" / f"{number}.png", dpi=75)


if __name__ == "__main__":
    main()
