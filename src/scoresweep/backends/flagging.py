"""The rows of a Polars frame with a policy's flag or band added."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from operator import ge, le
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.backends.sources import resolve, select_inputs
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.inputs.vectors import holds_vectors, one_score
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.query.plan import column_name

NEW = "__scoresweep_new"
_BEYOND_INTEGERS = 10**30
_ROWS_IN_A_GROUP = 16  # from which numbering the rows is quicker than joining them
_NUMBERED_GROUPS = 300


class ThresholdTest(NamedTuple):
    """How a score column is compared with thresholds, in Polars or in Spark."""

    dtype: pl.DataType  # in which both are exact
    direction: Direction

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
            kind = ScoreType(str(self.dtype).lower(), self.direction)
            return pl.Series(kind.narrowed(band.floats), nan_to_null=True).cast(self.dtype)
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
    found = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    if name in found:
        raise InputError(f"The data already has a column {name!r}. Pass another {option('name')}.")
    if isinstance(frame, pl.LazyFrame):
        return _streamed(frame, policy, score, by, name, missing)
    keys = select_inputs(frame, list(by.values()), {NEW: score})
    given = keys.drop_in_place(NEW).alias(column_name(score, "score"))
    flagger = _Flagger(policy, given.clear(), missing)
    scores = flagger.scores(given)
    if missing == "raise" and scores.has_nulls():
        audit = Audit()
        audit.note_missing(f"score column {flagger.score!r}", scores.is_null().to_numpy())
        audit.check_missing()
    flags = flagger.flags(scores, keys, {})
    flagger.check_matched()
    frame = frame.hstack([flags.alias(name)])
    return frame.filter(scores.is_not_null()) if missing == "drop" else frame


class _Flagger:
    """Flags rows a chunk at a time, and notes whether any was in a group of each band."""

    def __init__(self, policy: Policy, empty: pl.Series, missing: str) -> None:
        self.policy, self.score, self.missing = policy, empty.name, missing
        self._comparison = ThresholdTest.of(_plain(empty), policy)
        self.thresholds = {b: self._comparison.thresholds(b) for b in policy.contents.bands}
        self.unmatched = {b: b for b in self.thresholds if b.needs_a_match}
        self._has_undecided = False

    def scores(self, given: pl.Series) -> pl.Series:
        """In a type that compares exactly; null for NaN, which Polars ranks above every number."""
        scores = _plain(given.alias(self.score)).cast(self._comparison.dtype)
        may_hold_nan = self._comparison.dtype.is_float() and math.isnan(scores.sum())
        return scores.fill_nan(None) if may_hold_nan else scores

    def flags(
        self, scores: pl.Series, keys: pl.DataFrame, joined: dict[Band, pl.Series]
    ) -> pl.Series:
        """`joined` has the thresholds that a join found for the rows."""
        others = [band for band in self.thresholds if band.keys and band not in joined]
        groups, codes = keys, None
        if others and keys.height > _ROWS_IN_A_GROUP * max(len(b.thresholds) for b in others):
            groups, numbered = number_groups(keys)  # once for all the bands
            codes = None if numbered.codes is None else pl.Series(numbered.codes.view(np.uint32))
        reached = []
        for band, thresholds in self.thresholds.items():
            if band in joined:
                own = self._completed(band, keys, joined[band])
            elif band.keys:
                own = self._looked_up(band, groups)
                own = own if codes is None else own[codes]
            else:
                own = thresholds[:1]
            reached.append(self._comparison.reached(scores, own))
        found = _first_reached(reached) if self.policy.bands else reached[0]
        if found.null_count() > scores.null_count():
            self._has_undecided = True
        names = [*self.policy.bands, self.policy.otherwise]
        return pl.Series(names, dtype=pl.String)[found] if self.policy.bands else found

    def _looked_up(self, band: Band, keys: pl.DataFrame, *, missed: bool = False) -> pl.Series:
        places = band.places_of(keys, missed=missed)
        if (places < len(band.thresholds)).any():
            self.unmatched.pop(band, None)
        return self.thresholds[band][pl.Series(places.astype(np.uint32))]

    def _completed(self, band: Band, keys: pl.DataFrame, joined: pl.Series) -> pl.Series:
        if joined.null_count() < len(joined):
            self.unmatched.pop(band, None)
        if not joined.has_nulls():
            return joined
        # A group whose threshold is null is a match too, so until there is one, look again.
        rest = joined.is_null().arg_true()
        found = self._looked_up(band, keys[rest], missed=band not in self.unmatched)
        return joined.clone().scatter(rest, found)

    @property
    def lacks_a_match(self) -> bool:
        return self._has_undecided and bool(self.unmatched)

    def check_matched(self) -> None:
        if self.lacks_a_match:
            raise next(iter(self.unmatched)).unmatched()


def _plain(scores: pl.Series) -> pl.Series:
    return one_score(scores) if holds_vectors(scores.dtype) else scores


def _streamed(
    rows: pl.LazyFrame,
    policy: Policy,
    score: IntoExpr,
    by: dict[str, IntoExpr],
    name: str,
    missing: str,
) -> pl.LazyFrame:
    found = rows.collect_schema().names()
    inputs = resolve([score, *by.values()], found)
    for at, given in enumerate([score, *by.values()]):
        if not isinstance(given, str):  # it is to see the rows as they are now
            rows, inputs[at] = rows.with_columns(given.alias(f"{NEW}_{at}")), pl.col(f"{NEW}_{at}")
    types = rows.select(one.alias(str(at)) for at, one in enumerate(inputs)).collect_schema()
    score_type, *key_types = types.dtypes()
    flagger = _Flagger(policy, pl.Series(column_name(score, "score"), [], score_type), missing)
    if missing == "drop":
        present = inputs[0].map_batches(
            lambda given: flagger.scores(given).is_not_null(), pl.Boolean, is_elementwise=True
        )
        rows = rows.filter(present)
    keys, joined = dict(zip(by, inputs[1:], strict=True)), dict[Band, str]()
    for band in (band for band in policy.contents.bands if band.keys):
        lookup = band.lookup(dict(zip(by, key_types, strict=True)))
        # Numbering a chunk beats a join only for a few groups, with text or several keys.
        if lookup.absent > _NUMBERED_GROUPS or not (band.keys[1:] or pl.String in lookup.types):
            joined[band] = column = f"{NEW}_threshold_{len(joined)}"
            names = [f"{column}_{at}" for at in lookup.keys.columns]
            own = flagger.thresholds[band][lookup.places].alias(column)
            rows = rows.join(
                pl.LazyFrame([*map(pl.Series.alias, lookup.keys, names), own]),
                how="left",
                left_on=[keys[k].cast(kind) for k, kind in zip(band.by, lookup.types, strict=True)],
                right_on=names,
                nulls_equal=True,
                coalesce=False,
                maintain_order="left",
            )

    def flags(chunk: Sequence[pl.Series], **_: object) -> pl.Series:
        scores = flagger.scores(chunk[0])
        if missing == "raise" and scores.has_nulls():
            raise InputError(missing_scores(flagger.score))
        own = pl.DataFrame([*map(pl.Series.alias, chunk[1:], by)])
        return flagger.flags(scores, own, dict(zip(joined, chunk[len(inputs) :], strict=True)))

    dtype = pl.String if policy.bands else pl.Boolean
    new = pl.map_batches([*inputs, *joined.values()], flags, dtype, is_elementwise=True)
    rows = rows.select(*resolve(found, found), new.alias(name))
    return _checked_at_the_end(rows, flagger) if flagger.unmatched else rows


def _checked_at_the_end(flagged: pl.LazyFrame, flagger: _Flagger) -> pl.LazyFrame:
    """With a source of no rows, which Polars reads after the last real one."""
    from polars.io.plugins import register_io_source

    def check(_: object, predicate: pl.Expr | None, *__: object) -> Iterator[pl.DataFrame]:
        if predicate is not None and flagger.lacks_a_match:  # a later filter may have run first
            flagged.select(pl.last().null_count()).collect(engine="streaming")
        flagger.check_matched()
        yield from ()

    end = register_io_source(check, schema=flagged.collect_schema())
    return pl.concat([flagged, end], parallel=False)


def _first_reached(reached: Sequence[pl.Series]) -> pl.Series:
    """The place of the first band that a row does not miss; null if it is not known to reach it."""
    places = np.zeros(len(reached[0]), np.min_scalar_type(len(reached)))
    missed, unknown = np.ones(len(places), bool), np.zeros(len(places), bool)
    for hits in reached:
        if hits.has_nulls():
            unknown |= missed & hits.is_null().to_numpy()
            hits = hits.fill_null(True)
        missed &= ~hits.to_numpy()
        places += missed
    found = pl.Series(places).cast(pl.UInt32)
    return found.scatter(unknown.nonzero()[0], None) if unknown.any() else found


def missing_scores(name: str) -> str:
    return (
        f"The score column {name!r} has null or NaN values. Fill them, or pass "
        f"{option('missing', 'drop')} to skip them or {option('missing', 'null')} to keep them."
    )
