"""Matching a table's keys to those of rows that may have come through another format."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.inputs.groups import groups_among
from scoresweep.inputs.numbering import by_position
from scoresweep.policy.spelling import Spellings, mismatch, parsed

_FEW_GROUPS = 2000  # which a dict matches sooner than a join can start


class Lookup:
    """A table's groups, as rows with keys of some types hold them."""

    def __init__(self, keys: Sequence[pl.Series], types: Sequence[pl.DataType]) -> None:
        self._given, self.absent = keys, len(keys[0])
        found = list(map(_comparable, keys, types))
        self.places = np.arange(self.absent)  # of each of `self.keys` in the table
        if changed := [at for at, key in enumerate(keys) if key.dtype != found[at].dtype]:
            lost = [(found[at].is_null() & keys[at].is_not_null()).to_numpy() for at in changed]
            self.places = self.places[~np.any(lost, axis=0)]
            found = [key.gather(self.places) for key in found]
            if has_repeats(found):
                raise mismatch(keys[changed[0]].name, keys[changed[0]].dtype, types[changed[0]])
        self.keys, self.types = by_position(found), [key.dtype for key in found]

    def places_of(self, rows: Sequence[pl.Series], *, missed: bool) -> Array:
        """Each row's place in the table, or `absent`. If a join `missed` them, none is exact."""
        places = np.full(len(rows[0]), self.absent) if missed else self._exactly(rows)
        if self._spellings and len(rest := (places == self.absent).nonzero()[0]):
            others = [key.gather(rest) for key in rows]
            changed = {at: own.of(others[at]) for at, own in self._spellings.items()}
            if any(key is not others[at] for at, key in changed.items()):
                places[rest] = self._exactly([changed.get(*pair) for pair in enumerate(others)])
        return places

    def _exactly(self, rows: Sequence[pl.Series]) -> Array:
        rows = [key.cast(dtype) for key, dtype in zip(rows, self.types, strict=True)]
        if len(rows[0]) <= _FEW_GROUPS and self._by_values is not None:
            place, values = self._by_values.get, zip(*(key.to_list() for key in rows), strict=True)
            return np.array([place(row, self.absent) for row in values], np.int64)
        found = groups_among(by_position(rows), self.keys).fill_null(len(self.places))
        return np.asarray(np.append(self.places, self.absent)[found.to_numpy()])

    @cached_property
    def _by_values(self) -> dict[tuple[object, ...], int] | None:
        """None if there are many, or if Python would compare them otherwise than Polars."""
        plain = (k in (pl.String, pl.Boolean, pl.Date) or k.is_integer() for k in self.types)
        if self.keys.height > _FEW_GROUPS or not all(plain):
            return None
        return dict(zip(self.keys.rows(), self.places.tolist(), strict=True))

    @cached_property
    def _spellings(self) -> dict[int, Spellings]:
        return {
            at: Spellings(key.alias(given.name), given.dtype)
            for at, (key, given) in enumerate(zip(self.keys, self._given, strict=True))
            if key.dtype in (pl.String, pl.Float64)
        }


def is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def has_repeats(keys: Sequence[pl.Series]) -> bool:
    return (keys[0] if len(keys) == 1 else by_position(keys)).n_unique() < len(keys[0])


def _comparable(key: pl.Series, dtype: pl.DataType) -> pl.Series:
    """In the type in which it meets the data's key; null where nothing there can equal it."""
    own = key.dtype
    if own == dtype or (own == pl.Float32 and dtype == pl.Float64):  # widened, or read from text
        return key
    with suppress(pl.exceptions.PolarsError):
        if dtype == pl.Null:
            return pl.Series([None] * len(key))
        if is_text(dtype) and own in (pl.Date, pl.Datetime, pl.Time):
            return key.dt.to_string()
        if is_text(dtype) and (is_text(own) or own == pl.Null or _kind(own) == "number"):
            return key.cast(pl.String)
        if key.null_count() == len(key):
            return key.cast(dtype, strict=False)
        if is_text(own):
            found = pl.select(parsed(pl.lit(key), dtype)).to_series()
            if found.null_count() == key.null_count():
                return found
        elif _kind(own) == _kind(dtype):
            found = key.cast(dtype, strict=False)
            is_same = (dtype.is_float() and own.is_float()) or found.cast(own, strict=False) == key
            return pl.select(pl.when(is_same).then(found)).to_series()
    raise mismatch(key.name, own, dtype)


def _kind(dtype: pl.DataType) -> object:
    """Types of one kind are compared by value. A time with no zone is no instant."""
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "instant" if getattr(dtype, "time_zone", None) else "day and time"
    return dtype.base_type()
