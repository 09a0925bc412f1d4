"""A policy: thresholds for a flag or for bands, and how any back end applies them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import reduce
from operator import and_, ge, gt, le, lt
from typing import Any, NamedTuple

from scoresweep.aliases import pl
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.thresholds import keyed_thresholds, of_model

THRESHOLD, _KEY = "__scoresweep_threshold", "__scoresweep_key_"
_BEYOND_INTEGERS = 1e30


class Lookup(NamedTuple):
    """A band's keys in the data's types, and then its thresholds as the scores see them."""

    table: pl.DataFrame
    places: list[int]  # of its keys among the data's


class Policy(NamedTuple):
    """One threshold or table of them for each band; for a plain flag, one band named None."""

    bands: Mapping[str | None, pl.DataFrame | int | float]
    direction: str
    otherwise: str | None

    @property
    def is_flag(self) -> bool:
        return None in self.bands

    def lookups(self, key_types: pl.Schema, score: str, score_type: Any) -> list[Lookup]:
        found = []
        for at, given in enumerate(self.bands.values()):
            if isinstance(given, pl.DataFrame):
                *keys, thresholds = keyed_thresholds(of_model(given, {}, score), key_types)
            else:
                keys, thresholds = [], _series_of(given)
            named = [key.alias(f"{_KEY}{place}") for place, key in enumerate(keys)]
            rounded = self._rounded(thresholds, score_type).alias(f"{THRESHOLD}_{at}")
            places = [key_types.names().index(key.name) for key in keys]
            found.append(Lookup(pl.DataFrame([*named, rounded]), places))
        return found

    def _rounded(self, thresholds: pl.Series, score_type: Any) -> pl.Series:
        if score_type.is_float():
            return thresholds.cast(score_type).fill_nan(None)
        if not thresholds.dtype.is_integer():
            floats = thresholds.cast(pl.Float64).fill_nan(None)
            floats = floats.clip(-_BEYOND_INTEGERS, _BEYOND_INTEGERS)
            thresholds = floats.floor() if self.direction == "lower" else floats.ceil()
        return thresholds.cast(pl.Int128)

    def reached(self, score: Any, thresholds: Sequence[Any]) -> list[Any]:
        """Whether the score reaches each band, in Polars' expressions or in Spark's."""
        return [(le if self.direction == "lower" else ge)(score, own) for own in thresholds]

    def chosen(self, score: Any, thresholds: Sequence[Any]) -> list[Any]:
        """Whether each band is reached and none stricter is. The first that is true decides."""
        reached, stricter = self.reached(score, thresholds), lt if self.direction == "lower" else gt
        pairs = list(zip(reached, thresholds, strict=True))
        return [
            reduce(and_, (~(also & stricter(other, own)) for also, other in pairs), hit)
            for hit, own in pairs
        ]


def compared_type(scores: pl.Series) -> Any:
    """The type in which these scores compare exactly with thresholds; they must be numbers."""
    numeric(scores, "score")
    if scores.dtype.is_integer() or scores.dtype == pl.Boolean:
        return pl.Int128
    return scores.dtype if scores.dtype.is_float() else pl.Float64


def _series_of(number: int | float) -> pl.Series:
    if isinstance(number, int) and abs(number) < _BEYOND_INTEGERS:
        return pl.Series([number], dtype=pl.Int128)
    return pl.Series([float(Decimal(number))])  # which is infinite past the largest float
