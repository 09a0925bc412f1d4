"""The rows of a Polars frame with a policy's flag or band added."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from operator import ge, le
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.backends.sources import resolve, select_inputs
from scoresweep.backends.streams import scan_batches
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.numbering import by_position
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.vectors import holds_vectors, one_score
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.query.plan import column_name

NEW = "__scoresweep_new"
_BEYOND_INTEGERS = 10**30


class ThresholdTest(NamedTuple):
    """How a score column is compared with thresholds, in Polars or in Spark."""

    dtype: pl.DataType  # in which both are exact
    direction: str

    @staticmethod
    def of(scores: pl.Series, policy: Policy) -> ThresholdTest:
        numeric(scores, "score")
        dtype = scores.dtype
        if dtype.is_integer() or dtype == pl.Boolean:
            given = (one for band in policy.contents.bands for one in band.filled)
            fits = all(-(2**63) <= one < 2**63 for one in given if one is not None)
            wide = dtype in (pl.UInt64, pl.Int128, pl.UInt128) or not fits
            dtype = pl.Int128() if wide else pl.Int64()
        return ThresholdTest(
            dtype if dtype.is_integer() or dtype.is_float() else pl.Float64(), policy.direction
        )

    def thresholds(self, band: Band) -> pl.Series:
        """Those of `band.filled`, as the scores see them."""
        if self.dtype.is_float():
            return pl.Series(band.floats, nan_to_null=True).cast(self.dtype)
        whole, far = math.floor if self.direction == "lower" else math.ceil, _BEYOND_INTEGERS
        rounded = [one and whole(min(max(one, -far), far)) for one in band.filled]
        return pl.Series([None if one is None else int(one) for one in rounded], dtype=self.dtype)

    def reached(self, score: Any, threshold: Any) -> Any:
        return (le if self.direction == "lower" else ge)(score, threshold)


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
        frame = frame.filter(~_is_absent(scores, comparison))
    if isinstance(frame, pl.LazyFrame):
        keys = dict(zip(by, resolve(by.values(), found), strict=True))
        required = score_name if missing == "raise" else None
        return _streamed(frame, policy, scores, keys, comparison, name, required)
    column = frame.select(scores).to_series()
    column = column.fill_nan(None) if column.dtype.is_float() and column.is_nan().any() else column
    if missing == "raise" and column.has_nulls():
        audit = Audit()
        audit.note_missing(f"score column {score_name!r}", column.is_null().to_numpy())
        audit.check_missing()
    flags = _in_memory(policy, column, select_inputs(frame, list(by.values()), {}), comparison)
    return frame.hstack([flags.alias(name)])


def _in_memory(
    policy: Policy, scores: pl.Series, keys: pl.DataFrame, comparison: ThresholdTest
) -> pl.Series:
    """Only the distinct keys are matched, and the rows are numbered once for all the bands."""
    distinct, groups = number_groups(keys)
    reached, unmatched = [], []
    for band in policy.contents.bands:
        thresholds = comparison.thresholds(band)
        if band.keys and groups.codes is not None:
            places = band.places_of(distinct)
            if band.fallback is None and (places == len(band.thresholds)).all():
                unmatched.append(band)
            thresholds = thresholds.gather(places).gather(pl.Series(groups.codes.view(np.uint32)))
        reached.append(comparison.reached(scores, thresholds if band.keys else thresholds[:1]))
    if policy.bands:
        hits = by_position(reached)
        found = hits.lazy().select(_codes(policy, [pl.col(name) for name in hits.columns]))
        codes = found.collect(engine="streaming").to_series()
    else:
        [codes] = reached
    if unmatched and codes.null_count() > scores.null_count():
        raise unmatched[0].unmatched()
    return _named(policy, codes)


def _streamed(
    rows: pl.LazyFrame,
    policy: Policy,
    scores: pl.Expr,
    keys: dict[str, pl.Expr],
    comparison: ThresholdTest,
    name: str,
    required: str | None,
) -> pl.LazyFrame:
    """`required` is the name of the scores, if none may be missing."""
    found = rows.collect_schema().names()
    types = {key: rows.select(own).collect_schema().dtypes()[0] for key, own in keys.items()}
    rows, reached, unmatched = rows.with_columns(scores.alias(NEW)), [], {}
    for at, band in enumerate(policy.contents.bands):
        thresholds = comparison.thresholds(band)
        own = pl.lit(thresholds[-1 if band.keys else 0], comparison.dtype)
        if band.keys:
            lookup, column = band.lookup(types), f"{NEW}_{at}"
            names = [f"{column}_{key}" for key in lookup.keys.columns]
            table = pl.DataFrame(
                [
                    *map(pl.Series.alias, lookup.keys, names),
                    thresholds.gather(lookup.places).alias(column),
                ]
            )
            if band.fallback is None:  # a column that is null where no group matches
                mark = f"{column}_matched" if table[column].has_nulls() else column
                table = table if mark == column else table.with_columns(pl.lit(True).alias(mark))
                unmatched[mark] = band
            theirs = lookup.data_keys([keys[key] for key in band.by])
            rows = rows.with_columns(map(pl.Expr.alias, theirs, names))
            rows = rows.join(table.lazy(), names, "left", nulls_equal=True, maintain_order="left")
            own = pl.col(column) if band.fallback is None else pl.col(column).fill_null(own)
        reached.append(comparison.reached(pl.col(NEW), own))
    marks, undecided = list(unmatched), False

    def checked(chunk: pl.Series) -> pl.Series:
        nonlocal undecided
        codes, absent, *matched = chunk.struct.unnest()
        if absent.any():
            if required is not None:
                raise InputError(missing_scores(required))
            codes = codes.zip_with(~absent, codes.clear(len(codes)))
        if codes.null_count() > absent.sum():
            undecided = True
        for mark, hits in zip(marks, matched, strict=True):
            if hits.any():
                unmatched.pop(mark, None)
        return _named(policy, codes)

    def at_the_end(_: list[str]) -> Iterator[pl.DataFrame]:
        if undecided and unmatched:
            raise next(iter(unmatched.values())).unmatched()
        yield from ()

    absent = _is_absent(pl.col(NEW), comparison).alias("absent")
    facts = pl.struct(
        _codes(policy, reached).alias("codes"),
        absent,
        *(pl.col(mark).is_not_null() for mark in marks),
    )
    flags = facts.map_batches(
        checked, pl.String if policy.bands else pl.Boolean, is_elementwise=True
    )
    rows = rows.select(*resolve(found, found), flags.alias(name))
    if not marks:
        return rows
    # A source with no rows, which Polars reads after the last real one.
    end = scan_batches(at_the_end, pl.DataFrame(schema=rows.collect_schema()))
    return pl.concat([rows, end], parallel=False)


def _scores(
    rows: pl.LazyFrame, scores: pl.Expr, name: str, policy: Policy
) -> tuple[pl.Expr, ThresholdTest]:
    """In a type that compares exactly."""
    empty = pl.Series(name, [], rows.select(scores).collect_schema().dtypes()[0])
    if holds_vectors(empty.dtype):
        empty = one_score(empty)
        scores = scores.map_batches(one_score, empty.dtype, is_elementwise=True)
    comparison = ThresholdTest.of(empty, policy)
    return scores.cast(comparison.dtype), comparison


def _is_absent(scores: pl.Expr, comparison: ThresholdTest) -> pl.Expr:
    """NaN too, which Polars ranks above every threshold."""
    return scores.is_nan().fill_null(True) if comparison.dtype.is_float() else scores.is_null()


def _codes(policy: Policy, reached: Sequence[pl.Expr]) -> pl.Expr:
    """The flag, or the place of the first band that a row reaches; null if that is not known."""
    if not policy.bands:
        return reached[0]
    # 0 stands for a band whose threshold is unknown, until the first that is not missed is found.
    places = (
        pl.when(hit.is_null()).then(0).when(hit).then(at) for at, hit in enumerate(reached, 1)
    )
    return pl.coalesce(*places, len(reached) + 1).replace(0, None) - 1


def _named(policy: Policy, codes: pl.Series) -> pl.Series:
    if not policy.bands:
        return codes
    return pl.Series([*policy.bands, policy.otherwise], dtype=pl.String).gather(codes)


def missing_scores(name: str) -> str:
    return (
        f"The score column {name!r} has null or NaN values. Fill them, or pass "
        f"{option('missing', 'drop')} to skip them or {option('missing', 'null')} to keep them."
    )
