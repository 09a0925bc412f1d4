"""A threshold is a bare number that flags the same rows wherever the scores go."""

import io
import json

import duckdb
import numpy as np
import polars as pl
import pytest

import scoresweep as ss

DIRECTIONS = ["higher", "lower"]


def reached(scores, threshold, direction):
    return scores <= threshold if direction == "lower" else scores >= threshold


def neighbours(dtype):
    """Runs of adjacent values at zero, at powers of two, and anywhere else."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    starts = [
        0,
        info.tiny,
        0.1,
        0.5,
        0.6,
        0.7,
        4112,
        min(2.0**25, float(info.max) / 2),
        *rng.random(8),
    ]
    found = [np.array([*starts, *np.negative(starts)], dtype)]
    for end in (np.inf, -np.inf):
        found += [near := np.nextafter(found[0], dtype(end)), np.nextafter(near, dtype(end))]
    return np.unique(np.concatenate([*found, np.array([info.max, info.min, np.inf], dtype)]))


def spellings(scores, reads_back):
    """The scores as float64, from each number of digits that tells them apart."""
    widened = scores.astype(np.float64)
    for digits in (*range(1, 10), 17):
        parsed = np.array([float(f"{score:.{digits}g}") for score in widened])
        with np.errstate(over="ignore"):
            yield np.where(reads_back(parsed) == scores, parsed, widened)


def test_rows_that_chose_a_threshold_reach_it_after_csv():
    rows = pl.DataFrame({"y": [1, 1, 0, 0], "s": np.float32([0.6, 0.6, 0.1, 0.1])})
    cutoff, later = ss.best_fbeta(rows["y"], rows["s"]), pl.read_csv(io.StringIO(rows.write_csv()))
    assert ss.apply_thresholds(later, cutoff, "s")["flag"].to_list() == [True, True, False, False]


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_every_threshold_flags_its_count_in_any_spelling(dtype, direction):
    scores = neighbours(dtype)
    rows = pl.DataFrame({"y": np.arange(len(scores)) % 2, "s": scores})
    curve = ss.curves(rows, "y", "s", direction=direction)
    lift = ss.lift_table(rows, "y", "s", bins=7, direction=direction)
    edged = ss.lift_table(rows, "y", "s", bins=[0.1, 0.6, 0.7], direction=direction)
    given = ss.evaluate(rows, "y", "s", cutoff=[0.1, 0.6, 0.7], direction=direction)
    counted = [
        *(
            pair
            for t in (curve, given)
            for pair in t.select("threshold", pl.col("tp") + pl.col("fp")).rows()
        ),
        *(
            pair
            for t in (lift, edged)
            for pair in t.select("threshold", pl.col("rows").cum_sum()).rows()
        ),
    ]
    shortest = np.array([float(str(score)) for score in scores])
    forms = [scores, rows["s"], shortest, *spellings(scores, dtype)]
    for threshold, count in counted:
        assert {reached(form, threshold, direction).sum() for form in forms} == {count}


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_text_next_to_halfway_and_a_literal_in_duckdb(direction):
    scores = neighbours(np.float32)[1:-2]
    rows = pl.DataFrame({"y": np.arange(len(scores)) % 2, "s": scores})
    curve = ss.curves(rows, "y", "s", direction=direction)
    counts = (curve["tp"] + curve["fp"]).to_list()
    for end in (np.inf, -np.inf):
        beside = np.nextafter(scores, np.float32(end)).astype(np.float64)
        furthest = scores + (beside - scores) * (0.5 - 2.0**-27)
        assert [reached(furthest, t, direction).sum() for t in curve["threshold"]] == counts
    sign = "<=" if direction == "lower" else ">="
    sums = ", ".join(f"count_if(s {sign} {threshold!r})" for threshold in curve["threshold"])
    assert duckdb.sql(f"select {sums} from rows").fetchall() == [tuple(counts)]


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Float16, pl.Int16, pl.Int64])
@pytest.mark.parametrize(
    "rule",
    [ss.SharedBudget(rows=0), ss.Budget(rows=0), ss.MinCost(fp=9), ss.Maximize("tn")],
    ids=repr,
)
def test_flagging_nothing_lasts(rule, dtype, direction):
    rows = pl.DataFrame({"y": [0, 1, 0], "s": pl.Series([1, 2, 3]).cast(dtype)})
    table = ss.evaluate(rows, "y", "s", cutoff=rule, direction=direction)
    json.dumps(table["threshold"].item(), allow_nan=False)
    later = pl.DataFrame({"s": pl.Series([-30_000, 0, 4, 30_000]).cast(dtype)})
    shipped = pl.read_json(io.StringIO(table.write_json()))
    assert ss.apply_thresholds(later, shipped, "s")["flag"].to_list() == [False] * 4


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "u1", "i1", "i4", "u4", "?"])
def test_flagging_nothing_spares_the_ends_of_the_type(dtype, direction):
    kind = np.dtype(dtype)
    limits = np.finfo(kind) if kind.kind == "f" else np.iinfo("u1" if dtype == "?" else kind)
    rows = pl.DataFrame({"g": 1, "y": [0, 1], "s": np.array([0, 1], kind)})
    later = rows.with_columns(s=np.array([limits.min, limits.max]).astype(kind))
    table = ss.evaluate(rows, "y", "s", "g", cutoff=ss.Budget(rows=0), direction=direction)
    threshold = table["threshold"].item()
    assert not reached(rows["s"].to_numpy(), threshold, direction).any()  # and NumPy does not warn
    for given in (table, threshold):
        again = ss.evaluate(later, "y", "s", "g", cutoff=given, direction=direction)
        assert again["threshold", "tp", "fp"].row(0) == (threshold, 0, 0)
        for data in (later, later.lazy(), pl.read_csv(later.write_csv().encode())):
            flagged = ss.apply_thresholds(data, given, "s", by="g", direction=direction)
            assert not flagged.lazy().collect()["flag"].any()
    sweep = ss.sweep(later["y"], later["s"], direction=direction)
    assert sweep.best_cutoff(threshold).flagged == 0
    wide = later.cast({pl.Float16: pl.Float32}).to_arrow()
    flags = duckdb.from_arrow(wide).project(ss.Policy(table).sql("s"))
    assert flags.fetchall() == [(False,)] * 2


def test_a_budget_beyond_any_float():
    for rule in (ss.Budget(rows=10**400), ss.SharedBudget(rows=10**400)):
        assert ss.best_cutoff([0, 1], [0.9, 0.2], rule).threshold == 0.2


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_bfloat16(direction, tmp_path):
    torch = pytest.importorskip("torch")
    narrow = torch.linspace(-0.7, 0.7, 300).bfloat16().unique()
    y, scores = np.arange(len(narrow)) % 2, narrow.float().numpy()
    ss.sweep(y, narrow, direction=direction).save(tmp_path / "sweep")
    forms = [
        narrow,
        scores,
        *spellings(scores, lambda x: torch.tensor(x).bfloat16().float().numpy()),
    ]
    for curve in (
        ss.roc_curve(y, narrow, direction=direction),
        ss.Sweep.load(tmp_path / "sweep").roc_curve(),
    ):
        for count, threshold in enumerate(curve["threshold"]):
            assert {int(reached(form, threshold, direction).sum()) for form in forms} == {count}
    given = ss.confusion(y, narrow, threshold=0.6, direction=direction)
    assert {int(reached(form, given.threshold, direction).sum()) for form in forms} == {
        given.flagged
    }
