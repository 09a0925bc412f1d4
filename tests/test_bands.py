"""The forms of thresholds that `apply_thresholds` takes."""

import numpy as np
import polars as pl
import pytest

import scoresweep as ss

POINTS = pl.DataFrame({"y": [1, 1, 0, 1, 0, 0], "s": [300, 420, 500, 510, 640, 700]})


def flags(*arguments, **options):
    return ss.apply_thresholds(*arguments, **options)["flag"].to_list()


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Int16, pl.UInt64, pl.Float32, pl.Float64, pl.Decimal(9, 2)])
@pytest.mark.parametrize("threshold", [500, 499.5, 500.5, -1, np.inf, -np.inf, 10**400])
def test_a_number_flags_what_confusion_counts(direction, dtype, threshold):
    rows = POINTS.cast({"s": dtype})
    counts = ss.confusion(rows["y"], rows["s"], threshold=threshold, direction=direction)
    assert sum(flags(rows, threshold, "s", direction=direction)) == counts.tp + counts.fp


def test_cutoffs_and_tables_carry_their_direction():
    cutoff = ss.best_fbeta(POINTS["y"], POINTS["s"], direction="lower")
    table = ss.evaluate(POINTS, "y", "s", direction="lower")
    for given in (cutoff, table, table.lazy(), table.to_pandas()):
        assert flags(POINTS, given, "s") == [True] * 4 + [False] * 2
    for given, direction in [(cutoff, "higher"), (ss.evaluate(POINTS, "y", "s"), "lower")]:
        with pytest.raises(ss.InputError, match='"higher" scores and some "lower"'):
            flags(POINTS, given, "s", direction=direction)
    with pytest.raises(ss.InputError, match="bare numbers"):
        flags(POINTS, {"review": cutoff, "decline": 400}, "s")
    bands = flags(
        POINTS, {"review": cutoff, "decline": 400}, "s", direction="lower", otherwise="ok"
    )
    assert bands == ["decline", "review", "review", "review", "ok", "ok"]


def test_rows_with_no_score_or_no_threshold_get_no_band():
    rows = pl.DataFrame(
        {"g": [1, 1, 1, 2, 2, 3, 4, 1], "s": [0.1, 0.5, 0.9, 0.3, 0.9, 0.6, 0.9, None]}
    )
    bands = {"b": 0.5, "a": pl.DataFrame({"g": [1, 2, 3], "threshold": [0.8, 0.7, 0.5]})}
    found = flags(rows, bands, "s", by="g", otherwise="c", missing="null")
    assert found == ["c", "b", "a", "c", "a", "a", None, None]
    with pytest.raises(ss.InputError, match="'s' has null or NaN"):
        ss.apply_thresholds(rows.lazy(), bands, "s", by="g").collect()


def test_scores_in_arrays_and_thresholds_in_text():
    rows = pl.DataFrame({"s": np.array([[0.2], [np.inf]])})
    assert flags(rows, pl.DataFrame({"threshold": ["inf"]}), "s") == [False, True]


@pytest.mark.parametrize(
    ("thresholds", "options", "message"),
    [
        ("0.5", {}, "thresholds must be a number, a Cutoff"),
        (ss.MaxFBeta(1), {}, "not MaxFBeta"),
        (np.nan, {}, "must be a number"),
        ({}, {}, "at least one band"),
        ({1: 0.5}, {}, "with text"),
        (0.5, {"otherwise": "ok"}, "dict of bands"),
        (pl.DataFrame({"cut": [0.5]}), {}, "thresholds have no column 'threshold'"),
    ],
)
def test_thresholds_that_are_refused(thresholds, options, message):
    with pytest.raises(ss.InputError, match=message):
        flags(POINTS, thresholds, "s", **options)
