"""Seeded policies, each with the rows that chose it and the counts that it promised."""

import datetime as dt
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import polars as pl

import scoresweep as ss

_NOON = dt.datetime(2025, 2, 1, 12, 0, 0, 250_000)
_TIMES = pl.Series([_NOON, _NOON + dt.timedelta(days=100), _NOON.replace(microsecond=0)])
TEXTS = [
    "it's",
    'a "b"',
    "back\\",
    "\\'; DROP TABLE rows; --",
    "${x} {y} %s ?",
    "é\n`",
    "-A",
    "007",
]
KEYS = [
    pl.Series(TEXTS),
    pl.Series(TEXTS[:3], dtype=pl.Categorical),
    pl.Series([-1, 0, 2**62]),
    pl.Series([True, False]),
    pl.Series([1e-5, 1.0, 0.1]),
    pl.Series([0.7, 1.0, 0.1], dtype=pl.Float32),
    pl.Series([Decimal("1.50"), Decimal("-0.01")], dtype=pl.Decimal(9, 2)),
    _TIMES.dt.date().unique(maintain_order=True),
    _TIMES,
    _TIMES.dt.replace_time_zone("America/New_York"),
]
SCORES = [pl.Float32, pl.Float64, pl.Float16, pl.Int16, pl.Int64, pl.Decimal(38, 18), pl.Float32]
RULES = [
    ss.MaxFBeta(2),
    ss.Budget(share=0.3),
    ss.SharedBudget(rows=12),
    ss.MinCost(fp=9, fn=1),
    ss.Maximize("recall", at_least={"precision": 0.6}),
    0.7,
]


class Case(NamedTuple):
    rows: pl.DataFrame  # id, the key, y and s
    policy: ss.Policy
    flags: list

    def check(self, found):
        assert [None if flag is None else bool(flag) for flag in found] == self.flags


def case(seed, key_name="k"):
    """The three lists have lengths that make the seeds pair their members in new ways."""
    rng, size = np.random.default_rng(seed), 90
    keys, dtype = (
        KEYS[seed % len(KEYS)].clone().extend_constant(None, 1),
        SCORES[seed % len(SCORES)],
    )
    rule, direction = RULES[seed // 2 % len(RULES)], ["higher", "lower"][(seed + seed // 10) % 2]
    steps = rng.integers(1, 12, size)
    if dtype.is_integer():
        scores = pl.Series(steps + (2**60 if dtype == pl.Int64 else -5)).cast(dtype)
    else:
        scores = pl.Series([f"{step / 10 + 1e-6 * (seed % 3):.6f}" for step in steps])
        scores = scores.cast(pl.Float64).cast(dtype) if dtype.is_float() else scores.cast(dtype)
    chances = steps / 12 if direction == "higher" else 1 - steps / 12
    key = keys.gather(rng.integers(len(keys), size=size))
    rows = pl.DataFrame(
        {"id": range(size), key_name: key, "y": rng.random(size) < chances, "s": scores}
    )
    table = ss.evaluate(rows, "y", "s", by=key_name, cutoff=rule, direction=direction)

    # The rows that were counted are the top ones of each group, whatever the threshold says.
    counted = rows.join(table, key_name, "left", nulls_equal=True, maintain_order="left")
    rank = pl.Series(steps if direction == "lower" else -steps)
    counted = counted.with_columns(rank=rank)
    place = pl.col("rank").rank("ordinal").over(key_name)
    flags = counted.select(place <= pl.col("tp") + pl.col("fp")).to_series().to_list()
    return Case(rows, ss.Policy(table), flags)


def respelled():
    """Rows with padded keys and our CSV's apostrophes, a policy, and the flags that it gives."""
    keys = ["US ", "-A", "'=B", "x", "x "]
    policy = ss.Policy(pl.DataFrame({"k": keys, "threshold": [1, 1, 1, 1, 3]}))
    rows = pl.DataFrame(
        {"k": [" US", "'-A ", "=B", "x", "x ", "x  ", "us"], "id": range(7), "s": 2}
    )
    return rows, policy, [True, True, True, True, False, None, None]
