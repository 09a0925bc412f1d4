"""Intervals that are not too sure. The benchmark has the full table."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import contract
import scoresweep as ss
from coverage_designs import Design, simulate
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import rate_interval, ratio_interval
from simulated_runs import Choice, Pair, Result, judged
from sizes import SIZES, sized

AUC = [("roc_auc_ci", "roc_auc"), ("compare", "roc_auc")]


@pytest.mark.parametrize(
    ("design", "asked", "trials"),
    [
        (Design(5, 300), AUC, 800),
        (Design(20, 300, auc=0.98), AUC, 800),
        (Design(300, 300, auc=0.999), AUC, 800),
        (Design(100, 300, auc=0.999, hard=0.04), AUC, 800),
        (Design(300, 300, sigma=2), [*AUC, ("interval", "recall")], 800),
        (Design(300, 700, clusters=200, unequal=2), AUC, 600),
        (
            Design(500, 100, auc=0.99, kept=0.01),
            [("interval", "accuracy"), ("interval", "flag_rate")],
            400,
        ),
        (Design(5, 200), [("bootstrap", "roc_auc"), ("bootstrap", "log_loss")], 400),
        (Design(20, 200, auc=0.98), [("bootstrap", "roc_auc"), ("best", "threshold")], 400),
        (Design(50, 50, kept=0.01), [("bootstrap_difference", "average_precision")], 400),
        (Design(200, 200, auc=0.92, kept=0.01), [("given", "precision")], 400),
    ],
)
def test_coverage(design, asked, trials):
    found = simulate(design, asked, trials, resamples=100)
    assert {key: share for key, (share, _) in found.items() if share < 0.93} == {}


def test_compare_finds_a_better_model_among_good_ones():
    for pair in (Pair(0.99, 0.98, 0.9, 100), Pair(0.999, 0.995, 0.9, 100)):
        ours, textbook = pair.compared(500)
        assert ours.rejected > 0.7 * textbook.rejected > 0.5
    ours, textbook = Pair(0.95, 0.95, 0.7, 20, 300, spread=2).compared(1000)
    assert ours.rejected < 0.08 < textbook.rejected


@pytest.mark.parametrize(
    "design",
    [
        Choice(ss.Maximize("recall", at_least={"specificity": 0.9}), 1.5, 500, 150),
        Choice(ss.MaxFBeta(1), 0.545, 30, 1000),
        Choice(ss.MaxFBeta(1), 1.5, 200, 500, weight=2, step=0.5),
        Choice(ss.Maximize("youden"), 2, 12, 200),
        Choice(ss.Maximize("specificity", at_least={"recall": 0.95}), 2, 20, 200),
        Choice(ss.Maximize("precision", at_least={"amount_recall": 0.8}), 1.8, 200, 500, sigma=1.5),
        Choice(ss.AtPrevalence(), 1.5, 50, 1000),
    ],
    ids=str,
)
def test_intervals_at_a_chosen_threshold(design):
    found = design.evaluated(400)
    assert min(result.coverage for pair in found.values() for result in pair) >= 0.92
    assert found["recall"][0].width < 0.7


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_a_cutoff_that_a_rule_chose_allows_for_it(name):
    design = Choice(ss.MaxFBeta(1), 0.545, 30, 1000)
    runs = design.frame(400).partition_by("run")
    cutoffs = [ss.best_fbeta(run["y"], run["score"]) for run in runs]
    truths = design.rates(np.array([cutoff.threshold for cutoff in cutoffs]))[name]
    ends = np.array([(one.low, one.high) for one in (cutoff.interval(name) for cutoff in cutoffs)])
    assert Result.of(*ends.T, truths).coverage >= 0.92


def test_an_interval_at_the_best_f1_is_little_wider_than_its_errors():
    _, best = Choice(ss.MaxFBeta(1), 1.5, 1500, 3000).evaluated(300)["recall"]
    assert best.coverage > 0.92
    assert best.width < 1.3 * best.needed


def test_a_bounded_rate_is_not_widened_past_its_bound():
    rule = ss.Maximize("recall", at_least={"precision": 0.8})
    frame = Choice(rule, 2.2, 200, 2000).frame(1)
    chosen = ss.evaluate(frame, "y", "score", ci=0.95, cutoff=rule)
    given = ss.evaluate(frame, "y", "score", ci=0.95, cutoff=chosen["threshold"].item())
    assert chosen["precision_low"].item() == pytest.approx(given["precision_low"].item(), abs=0.01)


@pytest.mark.parametrize("groups", [2, 5])
def test_groups_that_divide_a_budget_by_their_own_rows(groups):
    """The groups are alike, so it is best for each to flag the same share."""
    design = Choice(ss.Budget(share=0.1), 1.5, 10, 200)
    options = {"cutoff": ss.SharedBudget(share=0.1), "ci": 0.95}
    table = pl.concat(
        ss.evaluate(design.frame(groups, seed), "y", "score", "run", **options)
        for seed in range(150)
    )
    found = judged(table, design.rates(table["threshold"].to_numpy()), design.best())
    assert min(result.coverage for pair in found.values() for result in pair) >= 0.92


@pytest.mark.parametrize(("rows", "gap", "digits"), [(150, 5, 2), (600, 0.3, 9)])
def test_rounding_in_weighted_sums_moves_no_threshold_or_interval(rows, gap, digits):
    rules = [ss.MaxFBeta(1), ss.MinCost(fn_amount=1, fp=20), ss.SharedBudget(share=0.2)]
    options = {"by": "g", "cutoff": rules, "ci": 0.9, "weight": "w", "amount": "amount"}
    for rng in map(np.random.default_rng, range(16)):
        y = rng.random(rows) < 0.1
        score = (1 / (1 + np.exp(-rng.normal(size=rows) - gap * y))).round(digits)
        drawn = {"g": rng.integers(3, size=rows), "amount": rng.integers(99, size=rows)}
        frame = pl.DataFrame({"y": y, "score": score, "w": rng.random(rows) + 0.1, **drawn})
        expected = ss.evaluate(frame, "y", "score", **options)
        with sized("tiny"):
            assert_frame_equal(ss.evaluate(frame, "y", "score", **options), expected)


def test_a_threshold_that_is_beyond_doubt_is_as_good_as_given():
    frame = Choice(ss.MaxFBeta(1), 2, 20_000, 20_000, step=1).frame(1)
    chosen = ss.evaluate(frame, "y", "score", ci=0.95)
    given = ss.evaluate(frame, "y", "score", ci=0.95, cutoff=chosen["threshold"].item())
    assert_frame_equal(chosen.drop("value"), given.drop("value"), rel_tol=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
def test_intervals_at_a_chosen_threshold_are_the_same_on_every_path(weight):
    frame = Choice(None, 1.5, 150, 150, weight=2.5).frame(1)
    frame = frame.with_columns(g=pl.int_range(300) // 280, amount=pl.int_range(300) % 7)
    bounded = ss.Maximize("recall", at_least={"precision": 0.7})
    rules = [ss.MaxFBeta(1), bounded, ss.MinCost(fn_amount=1), ss.AtPrevalence()]
    budgets = ss.Budget(share=0.3), ss.SharedBudget(rows=90, maximize="tp_amount")
    for by, cutoff in ((None, rules), ("g", [*rules, *budgets])):
        options = {"cutoff": cutoff, "ci": 0.95, "weight": weight, "amount": "amount"}
        expected = ss.evaluate(frame, "y", "score", by, **options)
        for path in SIZES:
            with sized(path):
                assert_frame_equal(ss.evaluate(frame, "y", "score", by, **options), expected)
        streamed = contract.streamed(ss.evaluate)(frame, "y", "score", by, **options)
        assert_frame_equal(streamed, expected)


def test_recall_where_few_of_the_passed_rows_are_labelled():
    """All the flagged rows are, and 2% of the rest. 70 of 100 positives are flagged."""
    tp, fp, fn, tn = np.random.default_rng(0).poisson([70, 200, 0.6, 200], (4000, 4)).T
    cells = {"tp": tp, "fp": fp, "fn": 50 * fn, "tn": 50 * tn}
    cells |= {"tp_squares": tp, "fp_squares": fp, "fn_squares": 2500 * fn, "tn_squares": 2500 * tn}
    found = rate_interval("recall", cells, Confidence())
    assert np.mean((found["low"] <= 0.7) & (found["high"] >= 0.7)) > 0.95


def rates_of(hits, rows):
    cells = {"tp": hits, "fn": rows - hits, "fp": 0 * hits, "tn": 0 * hits}
    return rate_interval("recall", cells, Confidence())


def test_the_exact_coverage_of_a_rate_at_its_worst():
    for rows in (*range(1, 101), 1000):
        found = rates_of(np.arange(rows + 1), rows)
        rates = np.concatenate([found["low"][1:] - 1e-9, found["high"][:-1] + 1e-9])
        first, stop = found["high"].searchsorted(rates), found["low"].searchsorted(rates)
        below = stats.binom.cdf([first - 1, stop - 1], rows, rates)
        assert (below[1] - below[0]).min() >= 0.94


@pytest.mark.parametrize("rows", [(5, 5), (10, 300), (300, 10), (200, 200)])
def test_the_coverage_of_a_ratio(rows):
    rng = np.random.default_rng(0)
    for top, bottom in rng.uniform(0.02, 0.98, (20, 2)):
        drawn = (rng.binomial(n, rate, 4000) for n, rate in zip(rows, (top, bottom), strict=True))
        found = ratio_interval(*map(rates_of, drawn, rows))
        missed = (found["low"] > top / bottom) | (found["high"] < top / bottom)
        assert missed.mean() < 0.07


def test_many_rows_are_little_wider_than_the_textbook():
    y, a, b, _, _ = Design(1000, 10_000, agreement=0.9).draw(np.random.default_rng(0))

    def width(found):
        return found.high - found.low

    for call, scores in ((ss.roc_auc_ci, [a]), (ss.compare, [a, b])):
        assert width(call(y, *scores)) < 1.02 * width(call(y, *scores, method="delong"))
    for found in (
        ss.bootstrap(y, a, "average_precision", resamples=200, seed=0),
        ss.bootstrap_difference(y, a, b, resamples=200, seed=0),
    ):
        assert width(found) < 1.04 * 2 * 1.96 * found.std_error


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
@pytest.mark.parametrize("positives", [5, 100])
def test_a_pair_out_of_order_does_not_raise_the_lower_end(positives, level):
    y, lows = np.arange(1000 + positives) >= 1000, []
    for pairs in (0, 1, 2, 10, 100):
        score = np.arange(len(y), dtype=float)
        score[1000] -= pairs + 0.5
        lows.append(
            [
                ss.roc_auc_ci(y, score, level=level).low,
                ss.roc_auc_ci(y, score, level=level, cluster=np.arange(len(y)) // 2).low,
                ss.bootstrap(y, score, "roc_auc", level=level, resamples=50, seed=0).low,
            ]
        )
    assert (np.diff(lows, axis=0) < 0).all()


def test_ten_flagged_positives_are_not_certainty():
    y = np.arange(20_000) % 20 == 0
    y[-10:] = True
    found = ss.bootstrap_cutoff(y, np.arange(20_000.0), 19_990, seed=1)["precision"]
    assert astuple(found)[:3] == pytest.approx((1, 0.72, 1), abs=0.02)


@pytest.mark.parametrize("design", [Design(8, 100), Design(60, 200, sigma=1, clusters=12)])
def test_an_interval_ends_at_zero_at_the_level_of_its_p_value(design):
    y, a, b, weight, cluster = design.draw(np.random.default_rng(1))
    for call in (
        lambda **level: ss.compare(y, a, b, weight=weight, cluster=cluster, **level),
        lambda **level: ss.compare(y, b, a, weight=weight, method="delong", **level),
        lambda **level: ss.bootstrap_difference(y, a, b, "ks", resamples=50, seed=0, **level),
    ):
        found = call(level=1 - call().p_value)
        assert min(abs(found.low), abs(found.high)) == pytest.approx(0, abs=1e-9)
