"""Totals and windows: results whose groups are unions of the finest groups."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError, option

GroupingSets: TypeAlias = Literal["rollup", "cube"] | Sequence[Sequence[str]]
Window: TypeAlias = Mapping[str, str]

MOST_LEVELS = 4096
LEVEL, ALL = "level", "(all)"
# The first key of groups that are those of the result.
LEVEL_NUMBER = "__scoresweep_level"
_CALENDAR = re.compile(r"\+?(\d+(d|w|mo|q|y))+")
_HOUR, _DAY = np.timedelta64(1, "h"), np.timedelta64(24, "h")


@dataclass(frozen=True)
class Unions:
    names: tuple[str, ...]  # of the keys; below, a key is its place among them
    levels: tuple[tuple[int, ...], ...]
    with_totals: bool
    day: int | None = None
    period: str = ""
    zone: str | None = None  # of the instants, where a back end hands them over in UTC

    @staticmethod
    def of(names: Sequence[str], totals: GroupingSets | None, window: Window | None) -> Unions:
        names = tuple(map(str, names))
        day, period = (None, "") if window is None else _window(names, window)
        kept = () if day is None else (day,)
        free = tuple(at for at in range(len(names)) if at != day)
        levels = [free] if totals is None else _levels(names, free, totals)
        unique = dict.fromkeys(tuple(sorted({*level, *kept})) for level in levels)
        if totals is not None and LEVEL in names:
            raise InputError(
                f"{option('totals')} adds the column {LEVEL!r}, which is the name of a group key. "
                "Rename the key."
            )
        return Unions(names, tuple(unique), totals is not None, day, period)

    def level_names(self) -> list[str]:
        return [", ".join(keys) or ALL for keys in self.named_levels()]

    def named_levels(self) -> list[list[str]]:
        return [[self.names[at] for at in level] for level in self.levels]

    def among(self, kept: Sequence[int]) -> Unions:
        """The same levels with only these keys, and no window."""
        levels = [tuple(kept.index(at) for at in level if at in kept) for level in self.levels]
        return Unions(tuple(self.names[at] for at in kept), tuple(levels), self.with_totals)

    def window_starts(self, days: pl.Series) -> Array:
        """For each of these distinct, sorted days, the place of the first one in its window."""
        assert self.day is not None
        name, known = self.names[self.day], days.drop_nulls().alias("day")
        try:
            if known.dtype in (pl.String, pl.Categorical, pl.Enum):
                text = known.cast(pl.String).str
                has_times = text.contains(r"^\d{4}-.*:").any()
                if has_times and _CALENDAR.fullmatch(self.period):  # by the clock, as written
                    text = text.replace(r"(:.*?) ?(Z|[-+][\d:]+)$", "${1}").str
                known = text.to_datetime() if has_times else text.to_date("%Y-%m-%d")
            elif known.dtype.is_integer():
                known = known.cast(pl.Int64)
            elif getattr(known.dtype, "time_zone", None) == "UTC":
                known = self._local(known)
            if not known.is_sorted():
                raise InputError(
                    f"The values of the key {name!r} do not sort in the order of time, so they "
                    "have no windows. Cast it to dates."
                )
            windows = known.to_frame().rolling("day", period=self.period)
            starts = np.arange(1, len(known) + 1) - windows.agg(pl.len())["len"].to_numpy()
            if known.dtype == pl.Datetime:
                # Rolling takes it that starts only rise. But a month before 30 March at noon is
                # later than a month before 31 March at midnight.
                earlier = known.dt.offset_by(f"-{self.period.removeprefix('+')}")
                starts = known.search_sorted(earlier, "right").to_numpy()
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"Cannot take a window of {self.period!r} over the key {name!r}, which is "
                f"{days.dtype}. Dates, datetimes and text such as 2025-01-31 take a duration like "
                f'"7d" or "1mo", and integers one like "7i". ({str(error).splitlines()[0]})'
            ) from None
        # A null is no day, and its rows are a window of their own.
        nulls = days.null_count()
        return np.concatenate([np.arange(nulls), nulls + starts], dtype=np.int64)

    def _local(self, times: pl.Series) -> pl.Series:
        """Files hold local midnights in UTC, where a change of the clocks moves them by an hour."""
        if self.zone not in (None, "UTC", "Etc/UTC"):
            with suppress(pl.exceptions.PolarsError):  # Polars lacks some of Java's zones
                return times.dt.convert_time_zone(self.zone)
        if len(times) < 2 or not _CALENDAR.fullmatch(self.period):
            return times
        gaps = (values := times.to_numpy()) - values[0]
        days = (gaps + _DAY // 2) // _DAY * _DAY
        is_daily = np.diff(days).all() and np.isin(abs(gaps - days), [0 * _HOUR, _HOUR]).all()
        return pl.Series(times.name, values[0] + days) if is_daily else times


def _place(names: Sequence[str], key: object, argument: str) -> int:
    if not isinstance(key, str) or key not in names:
        raise InputError(
            f"{option(argument)} names {key!r}, which is not one of the keys in {option('by')}: "
            f"{', '.join(map(repr, names)) or 'there are none'}."
        )
    return names.index(key)


def _window(names: Sequence[str], window: object) -> tuple[int, str]:
    pairs = list(window.items()) if isinstance(window, Mapping) else []
    if len(pairs) != 1 or not isinstance(pairs[0][1], str):
        raise InputError(
            f"{option('window')} must give one key its duration, as "
            f"{option('window', {'day': '7d'})}, not {window!r}."
        )
    return _place(names, pairs[0][0], "window"), pairs[0][1]


def _levels(names: Sequence[str], free: tuple[int, ...], totals: object) -> list[tuple[int, ...]]:
    """From the finest to the coarsest, or as listed."""
    sizes = range(len(free), -1, -1)
    if isinstance(totals, str) and totals in ("rollup", "cube"):
        if totals == "rollup":
            return [free[:size] for size in sizes]
        _check_level_count(2 ** len(free))
        return [level for size in sizes for level in combinations(free, size)]
    lists = totals if isinstance(totals, list | tuple) else []
    if not lists or not all(isinstance(keys, list | tuple) for keys in lists):
        raise InputError(
            f'{option("totals")} must be "rollup", "cube" or a list of lists of keys, such as '
            f'[["country", "channel"], ["country"], []], not {totals!r}.'
        )
    _check_level_count(len(lists))
    return [tuple(_place(names, key, "totals") for key in keys) for keys in lists]


def _check_level_count(count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"{option('totals')} asks for {count:,} levels, and the most is {MOST_LEVELS:,}. "
            "Use fewer keys, or list the levels that you need."
        )
