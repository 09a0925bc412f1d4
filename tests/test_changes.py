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
