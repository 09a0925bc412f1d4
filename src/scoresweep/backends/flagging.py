"""The rows of a Polars frame with a policy's flag or band added."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import ge, le
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.backends.sources import resolve, select_inputs
from scoresweep.backends.streams import scan_batches
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.vectors import holds_vectors, one_score
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.policy.tables import as_float
from scoresweep.query.plan import column_name

NEW = "__scoresweep_new"
_BEYOND_INTEGERS = 10**30


class Comparison(NamedTuple):
    """How a score column is compared with thresholds, in Polars or in Spark."""

    dtype: pl.DataType  # in which both are exact
    direction: str

    @staticmethod
    def of(scores: pl.Series, policy: Policy) -> Comparison:
        numeric(scores, "score")
        dtype = scores.dtype
        if dtype.is_integer() or dtype == pl.Boolean:
            given = (one for band in policy.contents.bands for one in band.filled)
            fits = all(-(2**63) <= one < 2**63 for one in given if one is not None)
            wide = dtype in (pl.UInt64, pl.Int128, pl.UInt128) or not fits
            dtype = pl.Int128() if wide else pl.Int64()
        return Comparison(
            dtype if dtype.is_integer() or dtype.is_float() else pl.Float64(), policy.direction
        )

    def thresholds(self, band: Band) -> pl.Series:
        """Those of `band.filled`, as the scores see them."""
        if self.dtype.is_float():
            floats = np.array([as_float(one) for one in band.filled])
            return pl.Series(floats, nan_to_null=True).cast(self.dtype)
        whole, far = math.floor if self.direction == "lower" else math.ceil, _BEYOND_INTEGERS
        rounded = [one and whole(min(max(one, -far), far)) for one in band.filled]
        return pl.Series([None if one is None else int(one) for one in rounded], dtype=self.dtype)

    def reached(self, score: Any, threshold: Any) -> Any:
        return (le if self.direction == "lower" else ge)(score, threshold)


@dataclass
class _Matches:
    """Whether a band's keys fit any row. If none does, they are probably spelled otherwise."""

    band: Band
    matched: bool = False
    left_undecided: bool = False

    def check(self) -> None:
        if self.left_undecided and not self.matched and self.band.fallback is None:
            raise self.band.unmatched()


def flag_rows(
    frame: pl.DataFrame | pl.LazyFrame,
    policy: Policy,
    score: IntoExpr,
    by: dict[str, IntoExpr],
    name: str,
    missing: str,
) -> pl.DataFrame | pl.LazyFrame:
    """`policy` is that of this score, and `by` has each of its keys."""
    found = frame.collect_schema().names()
    if name in found:
        raise InputError(f"The data already has a column {name!r}. Pass another {option('name')}.")
    score_name = column_name(score, "score")
    scores, comparison = _scores(frame.lazy(), resolve([score], found)[0], score_name, policy)
    if missing == "drop":
        frame = frame.filter(scores.is_not_null())
    if isinstance(frame, pl.DataFrame):
        column = frame.select(scores).to_series()
        if missing == "raise" and column.has_nulls():
            audit = Audit()
            audit.note_missing(f"score column {score_name!r}", column.is_null().to_numpy())
            audit.check_missing()
        keys = select_inputs(frame, list(by.values()), {})
        return frame.with_columns(_in_memory(policy, column, keys, comparison).alias(name))

    def complete(chunk: pl.Series) -> pl.Series:
        if chunk.has_nulls():
            raise InputError(missing_scores(score_name))
        return chunk

    if missing == "raise":
        scores = scores.map_batches(complete, pl.self_dtype(), is_elementwise=True)
    keys = dict(zip(by, resolve(by.values(), found), strict=True))
    return _streamed(frame, policy, scores, keys, comparison, name)


def _in_memory(
    policy: Policy, scores: pl.Series, keys: pl.DataFrame, comparison: Comparison
) -> pl.Series:
    """Only the distinct keys are matched, and once for all the bands."""
    distinct, groups = number_groups(keys)
    codes = None if groups.codes is None else pl.Series(groups.codes.view(np.uint32))
    columns, reached, matches = [scores.alias(NEW)], [], []
    for at, band in enumerate(policy.contents.bands):
        thresholds = comparison.thresholds(band)
        if codes is not None and band.keys:
            places = band.places_of(distinct)
            matches.append(_Matches(band, bool((places < len(band.thresholds)).any())))
            columns.append(thresholds.gather(places).gather(codes).alias(str(at)))
        own = pl.col(str(at)) if band.keys else pl.lit(thresholds[0], comparison.dtype)
        reached.append(comparison.reached(pl.col(NEW), own))
    outcome, undecided = _outcome(policy, reached), _undecided(reached)
    rows = pl.DataFrame(columns).lazy()
    for one in (one for one in matches if not one.matched):
        one.left_undecided = rows.select(undecided.any()).collect().item()
        one.check()
    return (
        rows.select(outcome)
        .collect(engine="streaming" if policy.bands else "in-memory")
        .to_series()
    )


def _streamed(
    rows: pl.LazyFrame,
    policy: Policy,
    scores: pl.Expr,
    keys: dict[str, pl.Expr],
    comparison: Comparison,
    name: str,
) -> pl.LazyFrame:
    found = rows.collect_schema().names()
    types = {key: rows.select(own).collect_schema().dtypes()[0] for key, own in keys.items()}
    rows, reached, matches = rows.with_columns(scores.alias(NEW)), [], {}
    for at, band in enumerate(policy.contents.bands):
        thresholds = comparison.thresholds(band)
        own = pl.lit(thresholds[-1 if band.keys else 0], comparison.dtype)
        if band.keys:
            lookup, column = band.lookup(types), f"{NEW}_{at}"
            names = [f"{column}_{key}" for key in lookup.keys.columns]
            table = lookup.keys.rename(dict(zip(lookup.keys.columns, names, strict=True)))
            table = table.with_columns(thresholds.gather(lookup.places).alias(column))
            if band.fallback is None:
                table = table.with_columns(pl.lit(True).alias(f"{column}_matched"))
                matches[f"{column}_matched"] = _Matches(band)
            theirs = lookup.data_keys([keys[key] for key in band.by])
            rows = rows.with_columns(map(pl.Expr.alias, theirs, names))
            rows = rows.join(table.lazy(), names, "left", nulls_equal=True, maintain_order="left")
            own = pl.col(column) if band.fallback is None else pl.col(column).fill_null(own)
        reached.append(comparison.reached(pl.col(NEW), own))
    flags, columns = _outcome(policy, reached), resolve(found, found)
    if not matches:
        return rows.select(*columns, flags.alias(name))

    def noted(chunk: pl.Series) -> pl.Series:
        outcome, undecided, *matched = chunk.struct.unnest()
        for one, rows in zip(matches.values(), matched, strict=True):
            one.matched |= bool(rows.any())
            one.left_undecided |= bool(undecided.any())
        return outcome

    def at_the_end(_: list[str]) -> Iterator[pl.DataFrame]:
        for one in matches.values():
            one.check()
        yield from ()

    facts = pl.struct(flags.alias("flag"), _undecided(reached).alias("undecided"), *matches)
    flags = facts.map_batches(noted, pl.String if policy.bands else pl.Boolean, is_elementwise=True)
    rows = rows.select(*columns, flags.alias(name))
    # A source with no rows, which Polars reads after the last real one.
    end = scan_batches(at_the_end, pl.DataFrame(schema=rows.collect_schema()))
    return pl.concat([rows, end], parallel=False)


def _scores(
    rows: pl.LazyFrame, scores: pl.Expr, name: str, policy: Policy
) -> tuple[pl.Expr, Comparison]:
    """Null where missing, and in a type that compares exactly."""
    empty = pl.DataFrame(schema=rows.select(scores).collect_schema()).to_series().alias(name)
    if holds_vectors(empty.dtype):
        empty = one_score(empty)
        scores = scores.map_batches(one_score, empty.dtype, is_elementwise=True)
    comparison = Comparison.of(empty, policy)
    scores = scores.cast(comparison.dtype)
    # Polars ranks NaN above every threshold.
    return scores.fill_nan(None) if comparison.dtype.is_float() else scores, comparison


def _undecided(reached: Sequence[pl.Expr]) -> pl.Expr:
    """Whether a row that has a score lacks a threshold that it needs."""
    return (_first_not_missed(reached) == 0) & pl.col(NEW).is_not_null()


def _first_not_missed(reached: Sequence[pl.Expr]) -> pl.Expr:
    """The first band that a row reaches, from 1; 0 if an earlier one is unknown."""
    numbers = (
        pl.when(hit.is_null()).then(0).when(hit).then(at) for at, hit in enumerate(reached, 1)
    )
    return pl.coalesce(*numbers, len(reached) + 1)


def _outcome(policy: Policy, reached: Sequence[pl.Expr]) -> pl.Expr:
    if not policy.bands:
        return reached[0]
    names = [None, *policy.bands, policy.otherwise]
    return _first_not_missed(reached).replace_strict(
        range(len(names)), names, return_dtype=pl.String
    )


def missing_scores(name: str) -> str:
    return (
        f"The score column {name!r} has null or NaN values. Fill them, or pass "
        f"{option('missing', 'drop')} to skip them or {option('missing', 'null')} to keep them."
    )
