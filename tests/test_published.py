"""Real data with published results."""

import polars as pl
import pytest

import scoresweep as ss


def near(value, tolerance=1e-12):
    return pytest.approx(value, abs=tolerance)


def counts(cutoff):
    return cutoff.tp, cutoff.fp, cutoff.fn, cutoff.tn


def test_asah_matches_proc(reference):
    y, s100b, wfns = reference("asah").select("label", "s100b", "wfns")
    interval = ss.roc_auc_ci(y, s100b)
    assert interval.estimate == near(0.731368563685637)
    assert interval.std_error**2 == near(0.00266868245717244)
    textbook, reach = (
        ss.roc_auc_ci(y, s100b, method="delong"),
        1.959963984540054 * interval.std_error,
    )
    assert (textbook.low, textbook.high) == near(
        (interval.estimate - reach, interval.estimate + reach)
    )
    youden = ss.best_cutoff(y, s100b, ss.Maximize("youden"))
    assert (youden.threshold, youden.tp, youden.fp) == (0.22, 26, 14)
    assert ss.roc_auc(y, wfns) == near(0.823678861788618)
    assert ss.roc_auc(y, wfns, max_fpr=0.1) == near(0.649693339038653)
    paired = ss.compare(y, wfns, s100b, method="delong")
    assert (paired.z, paired.p_value) == near((2.20898359144091, 0.0271757822291882))


def test_two_class_example_matches_yardstick(reference):
    y, score, predicted, weight = reference("two_class_example")
    assert ss.roc_auc(y, score) == near(0.939313857389967)
    assert ss.average_precision(y, score) == near(0.9465570239988341)
    assert ss.pr_auc(y, score) == near(0.9464467, 1e-7)
    assert ss.brier(y, score) == near(0.10561859, 1e-8)
    assert ss.log_loss(y, score) == near(0.3283096498853139)
    assert ss.roc_auc(y, score, weight=weight) == near(0.9324405222925298)
    found = ss.confusion(y, predicted)
    assert (found.f1, found.mcc) == near((0.8485981308411216, 0.6768475603492129))


def test_solubility_matches_yardstick(reference):
    table = ss.evaluate(
        reference("solubility_test"),
        "y_true",
        "y_pred",
        weight="weight",
        metrics=["rmse", "mae", "r2"],
    )
    assert table.row(0)[1:] == near((0.7538961785445598, 0.5682938341166234, 0.87379334808769))


def test_suicide_matches_cutpointr(reference):
    ordered = ss.sweep(*reference("suicide").select("label", "score"))
    youden = ordered.best_cutoff(ss.Maximize("youden"))
    assert ordered.roc_auc() == near(0.923779, 1e-6)
    assert (youden.threshold, *counts(youden)) == (2, 32, 68, 4, 428)


def test_compas_matches_propublica(reference):
    assert counts(ss.confusion(*reference("compas"), threshold=5)) == (2035, 1282, 1216, 2681)


def test_mammography_matches_scikit_learn(reference):
    from sklearn import metrics

    frame = reference("mammography")
    table = ss.evaluate(frame, "label", frame.columns[1:])
    assert set(table["positives"]) == {260}
    for name, auc, area in table.select("model", "roc_auc", "average_precision").iter_rows():
        assert auc == near(metrics.roc_auc_score(frame["label"], frame[name]))
        assert area == near(metrics.average_precision_score(frame["label"], frame[name]))


def test_pizza_rows(reference):
    frame = reference("pizza_scores")
    table = ss.evaluate(frame, "label", frame.columns[1:], cutoff=[0.5, 0.246])
    wanted = (pl.col("cutoff") == "0.5") | (pl.col("model") == "naive_bayes")
    assert table.filter(wanted).select("model", "threshold", "tp", "fp", "fn", "tn").rows() == [
        ("naive_bayes", 0.5, 7, 16, 987, 3030),
        ("naive_bayes", 0.246, 492, 1114, 502, 1932),
        ("logistic", 0.5, 35, 52, 959, 2994),
        ("logistic_balanced", 0.5, 478, 1074, 516, 1972),
    ]
