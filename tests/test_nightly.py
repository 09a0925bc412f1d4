"""Counts tables, totals and windows give what separate calls on the rows give."""

import datetime as dt
import tracemalloc
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow.dataset
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import scoresweep as ss
from nightly_contract import (
    CALLS_ON_COUNTS,
    KINDS,
    ROWS,
    UNIONS,
    assert_same,
    check_counts,
    check_unions,
    separately,
)
from sizes import sized

SOURCES = {
    "eager": lambda rows: rows,
    "lazy": lambda rows: rows.lazy(),
    "pandas": lambda rows: rows.to_pandas(date_as_object=True),
    "reader": lambda rows: rows.to_arrow().to_reader(max_chunksize=50),
    "dataset": lambda rows: pyarrow.dataset.dataset(rows.to_arrow()),
    "duckdb": lambda rows: duckdb.from_arrow(rows.to_arrow()),
}


def through(source):
    def run(function, rows, *columns, **options):
        with sized("default"), pytest.MonkeyPatch.context() as patch:
            patch.setattr(ss.tuning, "LEAST_BATCH_ROWS", 70)
            return function(SOURCES[source](rows), *columns, memory_limit=1, **options)

    return run


@pytest.mark.parametrize("call", CALLS_ON_COUNTS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_counts_table_stands_for_its_rows(kind, call):
    check_counts(kind, call, through("eager"))


@pytest.mark.parametrize("source", list(SOURCES)[1:])
@pytest.mark.parametrize("kind", ["plain", "everything"])
def test_every_source_writes_and_reads_counts(kind, source):
    check_counts(kind, "evaluate", through(source))


def test_the_columns_are_those_of_a_saved_sweep(tmp_path):
    options = {"weight": "w", "amount": "money"}
    swept = ss.sweep(ROWS["y"], ROWS["p"], **{name: ROWS[own] for name, own in options.items()})
    swept.save(tmp_path / "sweep.parquet")
    saved = pl.read_parquet(tmp_path / "sweep.parquet")
    assert_same(ss.score_counts(ROWS, "y", "p", **options), saved)
    assert_same(ss.evaluate(saved), ss.evaluate(ROWS, "y", "p", **options))


def test_counts_are_those_of_a_plain_group_by():
    sums = {"negatives": (1 - pl.col("y")).sum(), "positives": pl.col("y").sum()}
    expected = ROWS.group_by("shop", score="tied").agg(**sums)
    expected = expected.sort("shop", "score", descending=[False, True])
    assert ss.score_counts(ROWS, "y", "tied", by="shop").equals(expected)


def test_tables_merge_by_concatenation_and_in_sql():
    days = [ss.score_counts(day, "y", "tied", by="shop") for day in ROWS.partition_by("day")]
    expected, stacked = ss.evaluate(ROWS, "y", "tied", by="shop", ci=0.9), pl.concat(days)
    summed = duckdb.sql(
        """select shop, score as SCORE, sum(negatives) as NEGATIVES, sum(positives) as POSITIVES
        from stacked group by all"""
    )
    for merged in (stacked, summed):
        assert_same(ss.evaluate(merged, by="shop", ci=0.9), expected)


def cut_slowly(score, digits, direction):
    """Of the two nearest decimals, the one nearer to the flagged end that the score reaches."""
    if isinstance(score, np.floating) and not np.isfinite(score):
        return score
    exact, rounding = Decimal(score.item()), [ROUND_CEILING, ROUND_FLOOR]
    for way in rounding[:: 1 if direction == "higher" else -1]:
        near = Context(prec=digits, rounding=way).plus(exact)
        with np.errstate(over="ignore"):
            read = type(score)(float(near)) if isinstance(score, np.floating) else int(near)
        if read <= score if direction == "higher" else read >= score:
            return read


ROUND = st.builds("{}e{}".format, st.integers(-1001, 1001), st.integers(-40, 35)).map(float)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
@given(data=st.data(), digits=st.integers(1, 15))
def test_digits_cut_toward_the_side_that_is_not_flagged(dtype, direction, data, digits):
    numbers = ROUND | st.floats(allow_nan=False).filter(lambda x: not 0 < abs(x) < 1e-260)
    if dtype == "i8":
        numbers = st.integers(-(10**18), 10**18) | st.integers(-2000, 2000)
    with np.errstate(over="ignore"):
        scores = np.array(data.draw(st.lists(numbers, min_size=1, max_size=12))).astype(dtype)
        if dtype != "i8":
            scores = np.concatenate([scores, np.nextafter(scores, 0), np.nextafter(scores, 9e9)])
            scores = scores[(abs(scores.astype("f8")) > 1e-260) | (scores == 0)]
    rows = pl.DataFrame({"y": np.ones(len(scores), bool), "s": scores}).with_row_index()
    found = ss.score_counts(rows, "y", "s", by="index", digits=digits, direction=direction)
    assert found["score"].to_list() == [cut_slowly(one, digits, direction) for one in scores]


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64, pl.Int64])
def test_a_threshold_from_few_digits_gives_the_same_counts_on_the_rows(dtype, direction):
    rows = ROWS.with_columns(s=((pl.col("p") - 0.3) * 4000).round(1).cast(dtype))
    counts = ss.score_counts(rows, "y", "s", by="shop", digits=2, direction=direction)
    chosen = ss.evaluate(counts, by="shop", metrics=[])
    again = ss.evaluate(rows, "y", "s", by="shop", metrics=[], cutoff=chosen)
    assert counts.height < rows.height
    assert again["tp", "fp", "fn", "tn"].equals(chosen["tp", "fp", "fn", "tn"])


COUNTS = ss.score_counts(ROWS, "y", "p", by="shop")
LOWER = ss.score_counts(ROWS, "y", "p", by="shop", direction="lower")
WEIGHTED = ss.score_counts(ROWS, "y", "p", by="shop", weight="w")


@pytest.mark.parametrize("source", ["eager", "reader"])
@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (COUNTS.with_columns(negatives=-1), {}, "'negatives'.*not negative, but it is -1"),
        (COUNTS.with_columns(positives=np.inf), {}, "'positives'.*must be finite"),
        (COUNTS.with_columns(positives=pl.lit("1")), {}, "'positives' must hold numbers"),
        (COUNTS.with_columns(score=np.nan), {}, "has no score at row 0"),
        (COUNTS.drop("negatives"), {}, "no column 'negatives'"),
        (ROWS, {}, "must be a counts table"),
        (WEIGHTED.drop("positive_squares"), {}, "'negative_squares' but not 'positive_squares'"),
        (WEIGHTED.with_columns(negatives=0.0), {}, "negative_squares but no negatives"),
        (pl.concat([COUNTS, WEIGHTED], how="diagonal_relaxed"), {}, "the same columns"),
        (pl.concat([COUNTS, LOWER], how="diagonal"), {}, "with one direction"),
        (LOWER, {"direction": "higher"}, "was counted with"),
        (COUNTS, {"weight": "negatives"}, "weight is part of a counts table already"),
        (COUNTS, {"metrics": "mae"}, "binary metrics"),
        (COUNTS, {"score": "score"}, "both label and score"),
    ],
)
def test_an_unsound_counts_table_is_refused(table, options, message, source):
    with pytest.raises(ss.InputError, match=message):
        through(source)(ss.evaluate, table, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"digits": 0}, "digits must be a whole number from 1 to 15"),
        ({"by": pl.col("shop").alias("Direction")}, "Rename it"),
        ({"score": ["p", "tied"]}, "one column"),
    ],
)
def test_mistakes_in_counting(options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.score_counts(ROWS, **{"label": "y", "score": "p"} | options)


@pytest.mark.parametrize("source", ["eager", "lazy"])
@pytest.mark.parametrize("name", UNIONS)
def test_totals_and_windows_equal_separate_calls(name, source):
    check_unions(name, through(source))


@pytest.mark.parametrize("source", list(SOURCES)[2:])
def test_every_source_gives_totals_and_windows(source):
    check_unions("both", through(source))


@pytest.mark.usefixtures("every_size")
@pytest.mark.parametrize("kind", ["plain", "everything"])
def test_totals_and_windows_of_counts_tables(kind):
    label, score, options = KINDS[kind]
    rows, asked = ROWS.head(90), {"by": ["shop", "day"], "totals": "rollup", "ci": 0.9}
    counts = ss.score_counts(rows, label, score, by=["day", "shop", "app"], **options)
    found = ss.evaluate(counts, window={"day": "2d"}, **asked)
    assert_same(found, separately(rows, label, score, days=2, **asked, **options))


@pytest.mark.parametrize(
    ("day", "period"),
    [
        (pl.col("day").cast(pl.String), "3d"),
        (pl.col("day").cast(pl.String).cast(pl.Categorical), "3d"),
        (pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"), "72h"),
        (pl.col("day").dt.day(), "3i"),
    ],
)
def test_a_day_may_be_text_a_time_or_a_number(day, period):
    expected = ss.evaluate(ROWS, "y", "p", by="day", window={"day": "3d"})
    found = ss.evaluate(ROWS, "y", "p", by=day, window={"day": period})
    assert found.drop("day").equals(expected.drop("day"))


@pytest.mark.parametrize(
    ("times", "zone", "period", "rows"),
    [
        (["2024-02-29 12:00", "2024-03-30 12:00", "2024-03-31 00:00"], None, "1mo", [1, 1, 3]),
        # A day before the second is in the hour that was skipped, and then in the repeated one.
        (["2024-03-31 03:45", "2024-04-01 02:30", "2024-04-01 03:50"], "CET", "1d", [1, 2, 2]),
        (["2024-10-27 01:45", "2024-10-27 03:15", "2024-10-28 02:30"], "CET", "1d", [1, 2, 2]),
    ],
)
def test_a_window_of_datetimes_starts_a_calendar_period_earlier(times, zone, period, rows):
    at = pl.Series(times).str.to_datetime().dt.replace_time_zone(zone)
    table = pl.DataFrame({"at": at, "y": 1, "p": 0.5})
    assert ss.evaluate(table, "y", "p", by="at", window={"at": period})["rows"].to_list() == rows


@pytest.mark.parametrize("form", ["%F %R", "%FT%T%.6f", "%FT%T%z"])
def test_windows_over_times_that_are_text(form):
    at = pl.Series(["2024-03-01 00:00Z", "2024-03-01 05:30Z", "2024-03-01 06:00Z"])
    table = pl.DataFrame({"at": at.str.to_datetime().dt.strftime(form), "y": 1, "p": 0.5})
    assert ss.evaluate(table, "y", "p", by="at", window={"at": "6h"})["rows"].to_list() == [1, 2, 2]


@pytest.mark.parametrize("month", [3, 10])
@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Pacific/Auckland"])
@pytest.mark.parametrize("form", ["UTC", "text"])
def test_local_midnights_are_whole_days_apart(zone, month, form):
    ends = (dt.datetime(2026, month + months, 20) for months in (-1, 1))
    days = pl.datetime_range(*ends, "1d", time_zone=zone, eager=True)
    at = days.dt.convert_time_zone("UTC") if form == "UTC" else days.dt.strftime("%FT%T%.6f%z")
    table = pl.DataFrame({"at": at, "y": 1, "p": 0.5})
    found = ss.evaluate(table, "y", "p", by="at", window={"at": "2d"})
    assert found["rows"].to_list() == [1] + [2] * (len(days) - 1)


def test_days_that_do_not_sort_by_time_have_no_windows():
    days = ["2024-01-02", "2024-01-01"]
    table = pl.DataFrame({"day": pl.Series(days, dtype=pl.Enum(days)), "y": 1, "p": 0.5})
    with pytest.raises(ss.InputError, match="order of time"):
        ss.evaluate(table, "y", "p", by="day", window={"day": "7d"})


def test_windows_are_made_within_the_memory_limit():
    rng, size, limit = np.random.default_rng(0), 600_000, 2**24
    rows = {"day": np.arange(size) // 20_000, "y": rng.random(size) < 0.1, "p": rng.random(size)}
    asked = {"by": "day", "window": {"day": "14i"}, "memory_limit": limit}
    expected = ss.evaluate(rows := pl.LazyFrame(rows), "y", "p", **asked | {"memory_limit": None})
    tracemalloc.start()
    try:
        found = ss.evaluate(rows, "y", "p", **asked)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_frame_equal(found, expected, rel_tol=1e-12)
    assert peak < 1.25 * limit


def test_rows_without_a_day_are_in_no_other_window():
    days = [None, dt.date(2025, 1, 1), dt.date(2025, 1, 2)]
    rows = pl.DataFrame({"day": days, "y": [1, 0, 1], "p": [1, 2, 3]})
    found = ss.evaluate(rows, "y", "p", by="day", window={"day": "7d"})
    assert found["day", "rows"].rows() == list(zip(days, [1, 1, 2], strict=True))


def test_no_rows_give_no_groups():
    found = ss.evaluate(
        ROWS.clear(), "y", "p", ["shop", "day"], totals="cube", window={"day": "2d"}
    )
    assert (found.height, found.columns[:4]) == (0, ["shop", "day", "level", "rows"])


@pytest.mark.parametrize("source", ["eager", "lazy"])
def test_a_total_counts_each_row_at_its_own_threshold(source):
    shipped = pl.DataFrame({"shop": ["a", "b"], "threshold": [0.25, 0.5]})
    asked = {"by": ["shop", "app"], "totals": "cube", "cutoff": ss.Policy(shipped)}
    found = through(source)(ss.evaluate, ROWS, "y", "p", **asked)
    flagged = ROWS.join(shipped, "shop").filter(pl.col("p") >= pl.col("threshold"))
    whole = found.filter(level="(all)").row(0, named=True)
    assert (whole["tp"], whole["fp"]) == (flagged["y"].sum(), (1 - flagged["y"]).sum())
    assert (whole["rows"], whole["threshold"]) == (ROWS.height, None)
    assert found.filter(level="shop")["threshold"].to_list() == [None, 0.25, 0.5, None]


def test_a_table_with_totals_ships_its_finest_thresholds():
    chosen = ss.evaluate(ROWS, "y", "p", by="shop", totals="rollup")
    expected = ss.apply_thresholds(ROWS, ss.evaluate(ROWS, "y", "p", by="shop"), "p", by="shop")
    assert ss.apply_thresholds(ROWS, chosen, "p", by="shop").equals(expected)


def test_the_source_is_read_once():
    read = []

    def seen(chunk):
        read.append(len(chunk))
        return chunk

    rows = ROWS.lazy().with_columns(pl.col("p").map_batches(seen, pl.Float64, is_elementwise=True))
    asked = {"by": ["day", "shop"], "totals": "cube", "window": {"day": "3d"}}
    with sized("default"):
        ss.evaluate(rows, "y", "p", memory_limit=1, **asked)
    assert sum(read) == ROWS.height


MANY_KEYS = [pl.col("shop").alias(f"key{at}") for at in range(13)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": MANY_KEYS, "totals": "cube"}, "8,192 levels, and the most is 4,096"),
        ({"by": "shop", "totals": "all"}, '"rollup", "cube" or a list of lists'),
        ({"by": "shop", "totals": ["shop"]}, "a list of lists"),
        ({"by": "shop", "totals": [["app"]]}, "'app', which is not one of the keys in by: 'shop'"),
        ({"by": pl.col("shop").alias("level"), "totals": "cube"}, "Rename the key"),
        ({"by": "shop", "window": {"day": "7d"}}, "'day', which is not one of the keys"),
        ({"by": "day", "window": "7d"}, "one key its duration"),
        ({"by": "day", "window": {"day": "soon"}}, "Cannot take a window of 'soon'"),
        ({"by": "day", "window": {"day": "0d"}}, "Cannot take a window of '0d'"),
        ({"by": "day", "window": {"day": "-7d"}}, "Cannot take a window of '-7d'"),
        ({"by": "shop", "window": {"shop": "7d"}}, "over the key 'shop', which is String"),
        ({"by": "shop", "totals": "cube", "cutoff": ss.SharedBudget(rows=9)}, "spent again"),
    ],
)
def test_mistakes_in_totals_and_windows(options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.evaluate(ROWS, "y", "p", **options)


def test_a_total_whose_sample_hides_its_distinct_scores():
    """Counted runs are added in a table that is sized by a sample, and sorted if that overflows."""
    rng, size = np.random.default_rng(0), 30_000
    scores = np.where(rng.random(size) < 0.5, 0.5, rng.random(size))
    lines = {"shop": np.arange(size) % 3000, "score": scores}
    counts = pl.DataFrame(lines | {"negatives": 2, "positives": rng.integers(3, size=size)})
    found = ss.evaluate(counts, by="shop", totals=[[]])
    assert_same(found.drop("shop", "level"), ss.evaluate(counts))


@pytest.mark.parametrize("source", ["eager", "lazy"])
@pytest.mark.parametrize("past", [["day", "shop", "app"], ["shop"]], ids=["all keys", "one key"])
def test_drift_of_totals_and_windows_equals_separate_calls(past, source):
    def alone(rows, _, score, by):
        kept = [key for key in by if key in past and key != "day"]
        return ss.drift(rows, score, before.select(*kept, "p"), by, bins=3).drop("p_value")

    now, before = ROWS.head(200), ROWS.tail(100).select(*past, "p")
    asked = {"by": ["day", "shop", "app"], "totals": "rollup"}
    found = through(source)(ss.drift, now, "p", before, bins=3, window={"day": "5d"}, **asked)
    assert_same(found.drop("p_value"), separately(now, None, "p", days=5, function=alone, **asked))


@pytest.mark.parametrize("options", [{}, {"weight": "w", "direction": "lower"}])
def test_drift_reads_counts_tables_on_either_side(options):
    now, before = (rows.rename({"tied": "score"}) for rows in (ROWS.head(200), ROWS.tail(100)))
    new, old = (ss.score_counts(rows, "y", "score", "shop", **options) for rows in (now, before))
    asked = {"by": "shop", "totals": "cube", "threshold": 0.3}
    expected = ss.drift(now, "score", before, **asked, **options)
    assert_same(ss.drift(now, "score", old, **asked, **options), expected)
    assert_same(ss.drift(new.lazy(), reference=old, **asked), expected)
