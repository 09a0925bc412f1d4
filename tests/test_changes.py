"""The gate against last week: its formula, its false alarms and its power."""

import datetime as dt
import math
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from nightly_contract import ROWS, assert_same

NOW, BEFORE = ROWS.head(150), ROWS.tail(150).with_columns(p=pl.col("p") + pl.col("y"))
NORMAL = NormalDist()


def test_the_change_and_its_test_follow_from_each_sides_interval():
    asked = {"by": "app", "metrics": ["roc_auc", "recall"], "cutoff": 0.4}
    found = ss.changes(NOW, "y", "p", BEFORE, **asked)
    assert found.columns == [
        "app",
        "metric",
        "before",
        "now",
        "change",
        "low",
        "high",
        "p_value",
        "worse",
    ]
    new, old = (ss.evaluate(rows, "y", "p", ci=0.95, **asked) for rows in (NOW, BEFORE))
    alone = []
    for row in found.iter_rows(named=True):
        (now, now_low, now_high), (before, low, high) = (
            [
                side.filter(app=row["app"])[row["metric"] + end].item()
                for end in ("", "_low", "_high")
            ]
            for side in (new, old)
        )
        change = now - before
        assert (row["before"], row["now"], row["change"]) == (before, now, change)
        assert row["low"] == pytest.approx(change - math.hypot(now - now_low, high - before))
        assert row["high"] == pytest.approx(change + math.hypot(now_high - now, before - low))
        alone.append(2 * NORMAL.cdf(NORMAL.inv_cdf(0.975) * change / (row["high"] - change)))
    holm = np.maximum.accumulate(np.sort(alone) * [4, 3, 2, 1])
    assert found["p_value"].sort().to_list() == pytest.approx(holm, rel=1e-6)
    assert found["worse"].to_list() == [False, True, False, False] == list(found["p_value"] < 0.05)


def test_only_a_fall_beyond_min_change_is_worse():
    fall = -ss.changes(NOW, "y", "p", BEFORE)["change"].item()
    assert ss.changes(NOW, "y", "p", BEFORE, min_change=0.99 * fall)["worse"].item()
    assert not ss.changes(NOW, "y", "p", BEFORE, min_change=fall)["worse"].item()
    assert not ss.changes(BEFORE, "y", "p", NOW)["worse"].item()


def test_more_false_alarms_are_worse_and_fewer_are_not():
    asked = {"metrics": ["fpr", "specificity", "flag_rate"], "cutoff": 0.5}
    higher = ROWS.with_columns(p=pl.col("p") + 0.4)
    assert ss.changes(higher, "y", "p", ROWS, **asked)["worse"].to_list() == [True, True, True]
    assert ss.changes(ROWS, "y", "p", higher, **asked)["worse"].to_list() == [False, False, True]


@pytest.mark.parametrize("options", [{}, {"weight": "w", "direction": "lower"}])
def test_either_side_may_be_a_counts_table(options):
    asked = {"by": ["shop", "app"], "totals": "cube", "metrics": ["gini", "fpr"], "cutoff": 0.4}
    now, before = (ss.score_counts(r, "y", "p", ["app", "shop"], **options) for r in (NOW, BEFORE))
    expected = ss.changes(NOW, "y", "p", BEFORE, **asked, **options)
    assert_same(ss.changes(NOW.lazy(), "y", "p", before.to_pandas(), **asked, **options), expected)
    assert_same(ss.changes(now, reference=before.lazy(), **asked), expected)


def test_each_window_and_total_is_compared_with_the_whole_reference():
    asked = {"by": ["shop", "day"], "totals": "rollup", "window": {"day": "3d"}}
    found = ss.changes(NOW, "y", "p", BEFORE.drop("day"), **asked)
    assert found["now"].equals(ss.evaluate(NOW, "y", "p", **asked)["roc_auc"])
    third = found.filter(day=dt.date(2025, 3, 3)).drop("day", "level", "p_value", "worse")
    window = NOW.filter(pl.col("day").dt.day() <= 3)
    expected = ss.changes(window, "y", "p", BEFORE, "shop", totals="rollup")
    assert_same(third, expected.select(third.columns))


def test_a_group_with_too_few_rows_is_null():
    old = BEFORE.filter(pl.col("shop") != "a", (pl.col("shop") != "b") | (pl.col("y") == 0))
    found = ss.changes(NOW.drop_nulls("shop"), "y", "p", old, by="shop")
    assert found["worse"].is_null().to_list() == [True, True, False]
    assert found["now"].null_count() == 0


def week(rng, positives, aucs):
    sizes = np.concatenate([positives, 5 * positives + 20])
    segment = np.tile(np.arange(len(positives)), 2).repeat(sizes)
    y = np.arange(len(segment)) < positives.sum()
    gaps = math.sqrt(2) * np.array([NORMAL.inv_cdf(auc) for auc in aucs])
    return pl.DataFrame(
        {"segment": segment, "y": y, "p": rng.normal(size=len(y)) + y * gaps[segment]}
    )


def test_a_quiet_week_is_quiet_and_a_real_fall_is_found():
    rng = np.random.default_rng(0)
    positives = np.append(200, np.exp(rng.uniform(0, 4.5, 299)).astype(int))
    usual = np.append(0.85, rng.uniform(0.6, 0.995, 299))
    alarms = found = 0
    for _ in range(40):
        before, now = week(rng, positives, usual), week(rng, positives, [0.65, *usual[1:]])
        worse = ss.changes(now, "y", "p", before, by="segment")["worse"]
        found, alarms = found + worse[0], alarms + worse[1:].any()
    assert alarms <= 2
    assert found >= 36


def sampled_week(rng, design, fall=0.0):
    """300 segments, of which the first is large and may have lower scores."""
    segment = np.arange(300).repeat([20_000, *np.geomspace(20, 600, 299).astype(int)])
    y = rng.random(len(segment)) < 0.1
    p = rng.normal(size=len(y)) + 1.5 * y - fall * (segment == 0)
    if design == "few unflagged rows are labelled":
        weight = np.where(p >= 1.5, 1.0, 50.0)
        kept = rng.random(len(y)) < 1 / weight
    else:
        weight, kept = np.where(rng.random(len(y)) < 0.03, 50.0, 1.0), np.ones(len(y), bool)
    return pl.DataFrame({"segment": segment, "y": y, "p": p, "w": weight}).filter(kept)


@pytest.mark.parametrize("design", ["few unflagged rows are labelled", "a few rows are heavy"])
def test_groups_that_lack_their_heavy_rows_by_chance_raise_no_alarm(design):
    rng, asked = np.random.default_rng(0), {"by": "segment", "weight": "w"}
    rates = {"metrics": ["recall", "precision", "fpr", "flag_rate"], "cutoff": 1.5, **asked}
    alarms = np.zeros(3)
    for _ in range(20):
        before, now = sampled_week(rng, design), sampled_week(rng, design, fall=1.5)
        found = ss.changes(now, "y", "p", before, **rates)
        own, pooled = (
            ss.drift(now, "p", past, **asked)["p_value"] < 0.05
            for past in (before, before.drop("segment"))
        )
        assert found["worse"][:4].any()
        assert own[0]
        assert pooled[0]
        alarms += found["worse"][4:].any(), own[1:].any(), pooled[1:].any()
    assert alarms.max() <= 2

    scaled = now.with_columns(pl.col("w") * 1000)
    assert_same(ss.changes(scaled, "y", "p", before, **rates), found)
    assert_same(*(ss.drift(rows, "p", before, **asked).select("p_value") for rows in (scaled, now)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": None}, "as reference"),
        ({"metrics": "average_precision"}, "cannot test"),
        ({"metrics": "recall"}, "measured at a cutoff"),
        ({"metrics": "recall", "cutoff": ss.MaxFBeta()}, "the one that you shipped"),
        ({"cutoff": 0.5}, "cutoff is for rates"),
        ({"min_change": -1}, "min_change"),
        ({"score": ["p", "tied"]}, "one column"),
        ({"by": pl.col("shop").alias("now")}, "Rename it"),
        ({"by": "day", "reference": BEFORE.with_columns(day=dt.date.min)}, "no group in common"),
        (
            {"data": ss.score_counts(NOW, "y", "p"), "label": None, "score": None},
            "the reference must be one too",
        ),
        ({"reference": BEFORE.clear()}, "reference has no rows"),
        ({"data": NOW.clear()}, "data has no rows"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.changes(**{"data": NOW, "label": "y", "score": "p", "reference": BEFORE} | options)


def against(function, now, before, **options):
    """`changes` or `drift`, of rows or of a counts table."""
    columns = [] if "positives" in now.columns else ["y", "p"][function is ss.drift :]
    return function(now, *columns, reference=before, **options)


@pytest.mark.parametrize("function", [ss.changes, ss.drift])
def test_a_computed_key_is_computed_on_both_sides(function):
    odd, upper = (pl.col("day").dt.day() % 2).alias("odd"), pl.col("shop").str.to_uppercase()
    now, before = (ss.score_counts(rows, "y", "p", ["day", "shop"]) for rows in (NOW, BEFORE))
    expected = against(function, NOW, BEFORE, by=odd)
    for reference in (before, ss.score_counts(BEFORE, "y", "p", odd)):
        assert_same(against(function, NOW, reference, by=odd), expected)
        assert_same(against(function, now, reference, by=odd), expected)
    expected = against(function, NOW, BEFORE, by=upper)
    assert_same(against(function, now, before, by=upper), expected)
    with pytest.raises(ss.InputError, match="unclear which of the two"):
        against(function, NOW, before, by=upper)

    expected = against(function, NOW, BEFORE, by=["app", "day", upper])
    assert_same(against(function, NOW, BEFORE, by=[pl.col("app", "day"), upper]), expected)


@pytest.mark.parametrize("function", [ss.changes, ss.drift])
def test_counts_tables_of_two_directions_are_refused(function):
    higher, lower = (ss.score_counts(NOW, "y", "p", direction=way) for way in ("higher", "lower"))
    for sides in ((higher, lower), (lower, higher)):
        with pytest.raises(ss.InputError, match="one direction"):
            against(function, *sides)
    assert against(function, lower, higher, direction="lower")["p_value"].item() == 1


@pytest.mark.parametrize("function", [ss.changes, ss.drift])
def test_a_key_in_another_letter_case_is_not_pooled(function):
    with pytest.raises(ss.InputError, match="In the reference: There is no column 'shop'"):
        against(function, NOW, BEFORE.rename({"shop": "SHOP"}), by="shop")


def test_drift_reads_a_counts_table_whose_score_is_named():
    now, before = (ss.score_counts(rows, "y", "p", digits=1) for rows in (NOW, BEFORE))
    assert_same(ss.drift(now, "score", before), ss.drift(now, reference=before))
    assert ss.drift(now, "score", now, weight="positives")["ks"].item() == 0


def test_the_report_compares_counts_tables_of_a_lower_direction():
    pytest.importorskip("altair")
    from scoresweep.report import render_report

    now, before = (ss.score_counts(rows, "y", "p", direction="lower") for rows in (NOW, BEFORE))
    pages = (render_report(data, reference=before) for data in (now, now.lazy()))
    psi = f'"psi":{ss.drift(now, reference=before)["psi"].item():.4f}'[:-1]
    assert all(psi in page for page in pages)


def test_a_metric_that_is_named_twice_is_tested_once():
    twice = ss.changes(NOW, "y", "p", BEFORE, metrics=["gini", "gini"])
    assert_same(twice, ss.changes(NOW, "y", "p", BEFORE, metrics="gini"))
