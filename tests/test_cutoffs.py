import dataclasses
import json
import math
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oracle
import samples
import scoresweep as ss
from scoresweep.engine.answering import answer_one
from scoresweep.inputs.reader import Reader

Y, SCORE = [0, 1, 1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16"])
@pytest.mark.parametrize("rule", [ss.MaxFBeta(2), ss.Budget(rows=0), ss.AtPrevalence(), 0.7])
def test_a_threshold_reproduces_its_counts_after_json(dtype, rule):
    score = np.array([9, 8, 7, 6, 5, 4] if dtype == "int16" else SCORE, dtype)
    found = ss.best_cutoff(Y, score, rule)
    threshold = json.loads(json.dumps(found.threshold, allow_nan=False))
    for flags in (score >= threshold, score.astype(float) >= threshold):
        assert flags.sum() == found.tp + found.fp


def test_a_given_threshold_is_rounded_to_the_scores_type():
    assert ss.confusion([1], np.float32([0.7]), threshold=np.float64(0.7)).tp == 1
    assert ss.sweep([1], np.float32([0.7])).at(0.7).tp == 1


def test_a_users_function(every_size):
    def profit(tp, fp, fn, tn):
        tp *= 5  # writing to its arguments harms nothing
        return tp - 6 * fp

    found = ss.best_cutoff(Y, SCORE, ss.Maximize(profit, at_most={"fpr": 0.7}))
    assert (found.threshold, found.tp, found.value) == (0.7, 2, 4)
    with pytest.raises(ss.InputError, match="a number for each threshold"):
        ss.best_cutoff(Y, SCORE, ss.Maximize(lambda *counts: 1.0))


def test_an_unreachable_bound_says_what_can_be_reached():
    rule = ss.Maximize("recall", at_least={"precision": 0.9}, at_most={"fpr": 0.5})
    with pytest.raises(
        ss.NoCutoffError, match=r"highest precision with fpr <= 0.5 is 0.666.* threshold 0.7"
    ):
        ss.best_cutoff(Y, SCORE, rule)
    with pytest.raises(ss.NoCutoffError, match="at least 2 rows"):
        ss.best_cutoff([0, 1, 1], [math.inf, math.inf, 0], ss.Budget(rows=1))


def test_roc_curve_starts_at_a_threshold_that_flags_nothing():
    for top in (0.0, 0.5, np.finfo(float).max, math.inf):
        score = pl.Series([top, -1.0])
        threshold, fpr, tpr = ss.roc_curve([1, 0], score).row(0)
        assert (fpr, tpr, (score >= threshold).sum(), (score.to_numpy() >= threshold).sum()) == (
            0,
            0,
            0,
            0,
        )


def test_a_cutoff_is_frozen_and_travels():
    found = ss.best_fbeta(Y, SCORE, beta=2)
    assert found.value == found.fbeta(2)
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.tp = 0


def test_every_confusion_metric_is_an_attribute():
    from scoresweep.metrics.formulas import CONFUSION_METRICS

    found, point = ss.Cutoff(0.5, 5, 2, 3, 9), oracle.Point(0.5, 5, 2, 3, 9)
    for name in (*CONFUSION_METRICS, "flagged"):
        assert getattr(found, name) == pytest.approx(float(oracle.confusion_metric(name, point)))


def test_rules_and_cutoffs_show_only_what_was_said():
    assert repr(ss.MinCost(fn=20)) == "MinCost(fp=1.0, fn=20)"
    rule = ss.MinCost(fp=5, fn=0, fn_amount=1, at_most={"flagged": 2})
    assert repr(rule) == "MinCost(fp=5, fn=0, fn_amount=1, at_most={'flagged': 2})"
    found = ss.best_cutoff([1, 0, 1], [1, 2, 3], rule, amount=[10, 20, 30], direction="lower")
    assert repr(found) == (
        "Cutoff(threshold=1, tp=1, fp=0, fn=1, tn=1, value=30.0, direction='lower', "
        "tp_amount=10.0, fp_amount=0.0, fn_amount=30.0, tn_amount=20.0)"
    )
    assert (found.amount_recall, found.amount_precision) == (0.25, 1)


def test_an_unreachable_amount_says_what_can_be_reached():
    rule = ss.MinCost(at_least={"tp_amount": 6}, at_most={"flagged": 3})
    with pytest.raises(ss.NoCutoffError, match=r"highest tp_amount with flagged <= 3 is 5\.0"):
        ss.best_cutoff(Y, SCORE, rule, amount=[1, 2, 3, 4, 5, 6])


def test_a_chosen_cutoff_has_the_squares_of_its_cells(every_size):
    rng = np.random.default_rng(0)
    y, score, weight = rng.random(50) < 0.4, rng.random(50).round(2), rng.random(50)
    for rule in (ss.MaxFBeta(), ss.Budget(share=0.7), ss.AtPrevalence(), 0.5):
        found = ss.best_cutoff(y, score, rule, weight=weight)
        flags = score >= found.threshold
        cells = y & flags, ~y & flags, y & ~flags, ~y & ~flags
        assert found.squares == pytest.approx([(weight[cell] ** 2).sum() for cell in cells])


def shared(table, rule, **options):
    names = {"weight": "w", "trials": "n", "amount": "a"}
    options |= {role: name for role, name in names.items() if name in table.collect_schema()}
    return ss.evaluate(table, "y", "s", by="g", cutoff=rule, **options)


def test_a_shared_budget_is_the_best_on_small_inputs(every_size):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = samples.lines(rng, groups=4, most_lines=16)
        groups = [
            oracle.rows_of(*(rows.get_column(name, default=None) for name in "yswa"))
            for rows in samples.written_out(table).sort("g").partition_by("g")
        ]
        groups = [rows for rows in groups if rows]
        name, share = "tp_amount" if "a" in table.columns else "tp", samples.pick(rng, [0.2, 0.5])
        if seed % 2:
            rule = ss.SharedBudget(share=share, maximize=name)
            budget = oracle.as_written(share) * sum(row.weight for rows in groups for row in rows)
        else:
            rule = ss.SharedBudget(rows=(budget := seed % 13), maximize=name)
        found = shared(table.lazy(), rule, memory_limit=1) if seed % 8 < 2 else shared(table, rule)
        most = oracle.most_within_budget(groups, budget, name)
        if most is None:
            assert found["threshold"].null_count() == len(groups), seed
            continue
        points = [oracle.count_at(*pair) for pair in zip(groups, found["threshold"], strict=True)]
        assert sum(point.tp + point.fp for point in points) <= budget, seed
        assert sum(oracle.measure(name, *pair) for pair in zip(points, groups, strict=True)) == most
        assert found["value"].sum() == pytest.approx(float(most), rel=1e-12, abs=0)


@pytest.mark.parametrize("name", ["tp", "tp_amount"])
def test_a_large_shared_budget_beats_one_threshold_and_flags_its_counts(name):
    rng, size, budget = np.random.default_rng(0), 60_000, 4_000
    groups, score = rng.integers(300, size=size), rng.random(size)
    chances = score ** (1 + groups % 5)
    table = pl.DataFrame({"g": groups, "y": rng.random(size) < chances, "s": score})
    table = table.with_columns(a=rng.lognormal(size=size))
    found = shared(table, ss.SharedBudget(rows=budget, maximize=name))
    assert (found["tp"] + found["fp"]).sum() <= budget
    common = ss.evaluate(table, "y", "s", cutoff=ss.Budget(rows=budget), amount="a")
    assert found[name].sum() >= common[name].item()
    flags = ss.apply_thresholds(table, found, "s", by="g").group_by("g").agg(pl.sum("flag"))
    assert flags.sort("g")["flag"].to_list() == (found["tp"] + found["fp"]).to_list()


def month_of_payments(seed, size=150_000):
    """127 segments, most with a few positives. The model underrates just one of them."""
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, 128)
    groups, odds = rng.choice(127, size, p=shares / shares.sum()), rng.lognormal(-6, 1.6, size)
    true_odds = odds * np.where(groups == 1, 8, 1)
    chance = true_odds / (1 + true_odds)
    rows = {"g": groups, "y": rng.random(size) < chance, "s": odds, "chance": chance}
    return pl.DataFrame(rows).with_columns(a=rng.lognormal(4, 1, size))


@pytest.mark.parametrize("budget", [{"rows": 4500}, {"share": 0.03}], ids=str)
def test_a_shared_budget_does_no_worse_than_one_threshold_on_new_rows(budget):
    march, april = month_of_payments(0), month_of_payments(1)
    found = shared(march, ss.SharedBudget(**budget, maximize="tp_amount"))
    one = ss.best_cutoff(march["y"], march["s"], ss.Budget(**budget))
    own, common = (
        ss.apply_thresholds(april, given, "s", by="g").filter("flag") for given in (found, one)
    )
    assert (own["chance"] * own["a"]).sum() > (common["chance"] * common["a"]).sum()
    assert len(own) <= 1.03 * len(common)
    assert found.filter(pl.col("positives") < 20)["threshold"].n_unique() == 1
    assert found["threshold"][1] < found["threshold"].median() / 2
    streamed = shared(march.lazy(), ss.SharedBudget(**budget, maximize="tp_amount"), memory_limit=1)
    assert streamed["threshold"].equals(found["threshold"])


def test_a_shared_share_keeps_few_of_the_positives():
    rule, rng = ss.SharedBudget(share=0.001), np.random.default_rng(0)
    rows = Reader().binary(rng.random(200_000) < 0.5, rng.random(200_000))
    assert len(answer_one(rows, rule)["key"]) < 10_000


def test_a_shared_budget_beats_one_threshold_that_lies_inside_the_hulls():
    # More groups than are searched. No hull has a corner before its third row, and none fits.
    rows = {"y": [0, 1, 1], "s": [0.9, 0.8, 0.7]}
    table = pl.DataFrame({"g": range(3000)}).join(pl.DataFrame(rows), how="cross")
    table = table.with_columns(w=pl.when(s=0.7).then(1e4).otherwise(1))
    assert shared(table, ss.SharedBudget(rows=6000))["tp"].sum() == 3000


MONTHS = pl.DataFrame(
    {
        "g": ["a", "a", "a", None, None, "c", "c"],
        "y": [1, 0, 1, 1, 0, 0, 1],
        "s": [500, 700, 620, 610, 650, 590, 400],
    }
)


@pytest.mark.parametrize("limit", [None, 1])
@pytest.mark.parametrize("dtype", [pl.Int16, pl.Float32])
def test_a_table_of_thresholds_gives_its_counts_again(dtype, limit, every_size):
    rows = MONTHS.cast({"s": dtype}).with_columns(t=pl.col("s") + 5)
    earlier = rows.filter(pl.col("g").ne_missing("c"))
    chosen = ss.evaluate(earlier, "y", ["s", "t"], by="g", direction="lower").reverse()
    again = ss.evaluate(
        rows.lazy() if limit else rows, "y", ["s", "t"], by="g", cutoff=chosen, memory_limit=limit
    )
    assert_frame_equal(again.head(4).drop("value"), chosen.reverse().drop("value"))
    assert again.tail(2).select("g", "rows", "threshold", "tp").rows() == [("c", 2, None, None)] * 2


def test_a_cutoff_or_a_table_of_one_row_is_a_rule_everywhere():
    y, score = MONTHS["y"], MONTHS["s"]
    first = ss.best_fbeta(y, score, direction="lower")
    table = ss.evaluate(MONTHS, "y", "s", direction="lower")
    for rule in (first, table, table.to_pandas(), table.to_arrow(), table.lazy()):
        assert ss.best_cutoff(y, score, rule) == first
        assert ss.sweep(y, score, direction="lower").best_cutoff(rule) == first
        found = MONTHS.group_by("g").agg(ss.best_cutoff("y", "s", rule)).unnest("best_cutoff")
        assert found["tp"].sum() == first.tp
        with pytest.raises(ss.InputError, match="same direction"):
            ss.evaluate(MONTHS, "y", "s", cutoff=rule, direction="higher")
        with pytest.raises(ss.InputError, match="same direction"):
            ss.sweep(y, score).best_cutoff(rule)


def test_thresholds_past_every_integer_score():
    rows = pl.DataFrame({"g": [1, 2, 3], "y": 1, "s": 2**63 - 1})
    table = pl.DataFrame({"g": [1, 2, 3], "threshold": [math.inf, -math.inf, math.nan]})
    assert ss.evaluate(rows, "y", "s", by="g", cutoff=table)["tp"].to_list() == [0, 1, None]


def test_a_table_must_have_one_threshold_for_each_group():
    table = ss.evaluate(MONTHS, "y", "s", by="g")
    with pytest.raises(ss.InputError, match="one threshold for each group"):
        ss.evaluate(MONTHS, "y", "s", cutoff=table)
    with pytest.raises(ss.InputError, match="one threshold for each group"):
        ss.evaluate(MONTHS, "y", "s", by="g", cutoff=table.drop("g"))
