import numpy as np
import pytest

from whatsig.evaluation.iq_report import sections, table_row
from whatsig.evaluation.iq_scores import HeldOut, Result, summarise

TRUTH = np.array([0, 0, 1, 1, 0, 0, 1, 1])
TEST = HeldOut(["a", "b"], TRUTH, np.repeat([-10.0, 0.0], 4))


def result(method, seed, wrong):
    return Result(method, method.upper(), seed, 1234, 5.0, TRUTH ^ np.isin(np.arange(8), wrong))


def test_mean_and_deviation_over_seeds():
    summary = summarise(TEST, [result("m", 0, []), result("m", 1, [0, 2])])["m"]
    assert table_row(summary)["OA (%)"] == "87.50 ± 17.68"
    assert table_row(summary)["Kappa"] == "0.7500 ± 0.3536"
    assert summary.accuracy_by_snr == pytest.approx({-10: 0.75, 0: 1})


def test_the_report_shows_the_confusion_at_0_db_and_the_ablation():
    results = [result("flacl", 0, [0]), result("flacl-no-eph", 0, [0, 4])]
    *_, confusion, ablation = sections(TEST, summarise(TEST, results), results[0])
    assert confusion.figures[0].axes[0].images[0].get_array().tolist() == [[100, 0], [0, 100]]
    assert "+12.50 points overall, and by +25.00 from -6 to 0 dB" in ablation.text


def test_many_classes_are_shown_as_the_best_and_the_worst_ten():
    truth = np.repeat(np.arange(30), 30)
    test = HeldOut([f"T{label}" for label in range(31)], truth, None)
    run = Result("m", "M", 0, 1, 1.0, np.where(np.arange(900) % 30 < truth, 0, truth))
    *_, extremes = sections(test, summarise(test, [run]), run)
    best, worst = ([t.get_text() for t in f.axes[0].get_yticklabels()] for f in extremes.figures)
    assert (best[:10], worst[:10]) == (test.classes[:10], test.classes[20:30])
    assert extremes.figures[1].axes[0].images[0].get_array()[9, -1] == pytest.approx(100 * 29 / 30)
