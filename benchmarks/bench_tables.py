"""Thresholds by group, batches, and the calls of a nightly job."""

from functools import partial, reduce
from itertools import combinations
from operator import add

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from by_hand import auc, auc_of_classes, each_group
from inputs import inputs_of, scored, segments

pytestmark = pytest.mark.headline
KEYS, ROWS = ["g", "g2", "g3"], 10_000_000
CUBE = [list(level) for count in range(4) for level in combinations(KEYS, count)]
FLAG = pl.col("s") >= pl.col("threshold")


@pytest.fixture
def rows(size):
    return inputs_of("three text keys", size(ROWS))[0].frame


@pytest.fixture
def thresholds(rows):
    groups = rows.select(KEYS).unique().sort(KEYS)
    return groups.with_columns(threshold=np.linspace(0.2, 0.6, groups.height, dtype=np.float32))


def aucs(found):
    return np.sort(found["roc_auc"] if isinstance(found, pl.DataFrame) else found)


def test_evaluate_at_shipped_thresholds(race, rows, thresholds):
    at = {tuple(keys): threshold for *keys, threshold in thresholds.rows()}

    def by_hand(_):
        parts = each_group(lambda y, s: (y, s), rows).items()
        flags = ((y, s, s >= at[key]) for key, (y, s) in parts)
        found = [(auc(y, s), np.count_nonzero(f & y), np.count_nonzero(f)) for y, s, f in flags]
        return pl.DataFrame(found, ["roc_auc", "tp", "flagged"], orient="row")

    race(
        lambda _: ss.evaluate(rows, "y", "s", by=KEYS, cutoff=thresholds),
        {"NumPy": by_hand},
        answer=lambda found: found.select("roc_auc", "tp").sum().row(0),
        target=3,
    )


def test_applying_a_policy(race, rows, thresholds):
    def joined(engine, _):
        both = rows.lazy().join(thresholds.lazy(), KEYS, "left", maintain_order="left")
        return both.with_columns(flag=FLAG).drop("threshold").collect(engine=engine)

    policy = ss.Policy(thresholds)
    race(
        lambda _: ss.apply_thresholds(rows, policy, "s"),
        {
            f"Polars join, {engine}": partial(joined, engine)
            for engine in ("in-memory", "streaming")
        },
        answer=lambda found: found[:, -1].arg_true().cast(pl.Int64).sum(),
        target=2,
    )


def test_100_score_columns(race, size):
    rng = np.random.default_rng(0)
    y = rng.random(size(100_000)) < 0.1
    scores = {f"s{at}": y + rng.normal(size=len(y)) for at in range(100)}
    frame = pl.DataFrame({"y": y, **scores})
    race(
        lambda _: ss.evaluate(frame, "y", list(scores), metrics="roc_auc", cutoff=None),
        {
            "NumPy": lambda _: [auc(y, s) for s in scores.values()],
            "NumPy by class": lambda _: [auc_of_classes(y, s) for s in scores.values()],
        },
        answer=aucs,
        target=4,
    )


def test_250_sweeps_added(race, size):
    """Making the sweeps is timed too."""
    y, s = scored(np.random.default_rng(0), size(5_000_000)).values()
    batches = np.array_split(y, 250), np.array_split(s, 250)
    race(
        lambda _: reduce(add, map(ss.sweep, *batches)).roc_auc(),
        {"NumPy": lambda _: auc(y, s), "NumPy by class": lambda _: auc_of_classes(y, s)},
        target=1.5,
    )


def test_drift_beside_psi(race, size):
    frame = inputs_of("two models", size(ROWS))[0].frame
    race(
        lambda _: ss.drift(frame, "b", frame["s"])["psi"].item(),
        {"psi": lambda _: ss.psi(frame["s"], frame["b"])},
        time_at_most=2,
    )


def test_500_points_beside_the_whole_curve(race, size):
    y, s, _ = inputs_of("two models", size(ROWS))[0].numpy.values()
    race(
        lambda _: ss.roc_curve(y, s, max_points=500),
        {"the whole curve": lambda _: ss.roc_curve(y, s)},
        answer=lambda curve: np.trapezoid(curve["tpr"], curve["fpr"]),
        tolerance=1e-3,
        time_at_most=1,
    )


def cube_by_joining(rows):
    """One `partition_by`, whose parts are joined for each level."""
    parts = each_group(lambda y, s: (y, s), rows)
    return [auc(y, s) for level in CUBE for y, s in joined_at(parts, level)]


def joined_at(parts, level):
    groups = {}
    for key, part in parts.items():
        groups.setdefault(tuple(key[KEYS.index(name)] for name in level), []).append(part)
    return (map(np.concatenate, zip(*group, strict=True)) for group in groups.values())


def test_the_cube_of_three_text_keys(race, rows):
    race(
        lambda _: ss.evaluate(rows, "y", "s", by=KEYS, totals="cube"),
        {
            "NumPy": lambda _: [one for by in CUBE for one in each_group(auc, rows, by).values()],
            "NumPy, partitioned once": lambda _: cube_by_joining(rows),
        },
        rounds={"NumPy": 1, "NumPy, partitioned once": 3},
        answer=aucs,
        target=4,
    )


def test_score_counts_of_three_digits(race, rows):
    def grouped(engine, _):
        groups = rows.lazy().group_by(*KEYS, pl.col("s").round_sig_figs(3))
        return groups.agg(positives=pl.sum("y"), rows=pl.len()).collect(engine=engine)

    race(
        lambda _: ss.score_counts(rows, "y", "s", by=KEYS, digits=3),
        {f"Polars group_by, {way}": partial(grouped, way) for way in ("in-memory", "streaming")},
        answer=lambda found: [found["positives"].sum(), found.height],
        tolerance=0.01,  # we cut digits, and Polars rounds them
        target=2,
    )


def test_28_day_windows_for_90_days(race, size, tmp_path):
    """1M rows a day in 12 segments, rolled up. The rival has read and partitioned the rows already.

    It gives only the last day's results, and its time is scaled to the rows of all the windows.
    """
    rng, keys = np.random.default_rng(0), KEYS[:2]
    week = [pl.DataFrame(segments(rng, size(1_000_000))).drop("g") for _ in range(7)]
    week = [rows.rename({"g2": "g", "g3": "g2"}) for rows in week]
    counts = [ss.score_counts(rows, "y", "s", by=keys, digits=3) for rows in week]
    days = (counts[at % 7].with_columns(day=pl.lit(20_000 + at, pl.Date)) for at in range(90))
    pl.concat(days).write_parquet(path := tmp_path / "counts.parquet")
    parts = each_group(lambda y, s: (y, s), pl.concat(week * 4))

    def ours(_):
        options = {"by": [*keys, "day"], "totals": "rollup", "window": {"day": "28d"}}
        return ss.evaluate(pl.scan_parquet(path), **options).filter(day=pl.max("day"))

    race(
        ours,
        {"NumPy": lambda _: [auc(*rows) for n in range(3) for rows in joined_at(parts, keys[:n])]},
        answer=aucs,
        tolerance=1e-3,  # of three digits
        scale=sum(min(day, 28) for day in range(1, 91)) / 28,
        target=20,
    )
