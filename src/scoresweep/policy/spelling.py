"""The ways in which files write one key: `True` or `true`, `1.0` or `1`, with padding."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import numpy as np

from scoresweep.aliases import pl
from scoresweep.errors import InputError

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
# What a spreadsheet would run, also where it may split a value. Our CSV has an apostrophe there.
CELL_START, FORMULA = r"(^|[;\t\r\n])", r"""([\s"']*[=+\-@])"""
GUARDED = f"{CELL_START}'{FORMULA}"
_CLOCK = "%Y-%m-%dT%H:%M:%S%.f"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|[-+]?inf(inity)?", re.IGNORECASE)
# Only these are numbers among text, where 007 is not 7, nor 1.10 1.1.
_AS_PRINTED = re.compile(r"-?(0|[1-9]\d*)(\.0+|\.\d*[1-9]|(\.\d+)?[eE][-+]\d{1,3})?")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T]?)?(\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z|[-+][\d:]+)?)?")
_UNUSUAL = r"(?i)^ | $|[^ -~]|'|^(true|false)$|^\d{4}-\d\d-|^\d\d:"


class Spellings:
    """A key's values, found by what they mean. Two that mean the same are told apart as written."""

    def __init__(self, key: pl.Series, given_as: pl.DataType) -> None:
        self._key, self._given_as = key, given_as
        self._are_numbers = (
            given_as.is_numeric() or given_as == pl.Boolean or key.dtype.is_numeric()
        )

    @cached_property
    def _by_meaning(self) -> dict[object, object]:
        values = self._key.drop_nulls().unique().to_list()
        meanings = [meaning(str(value), self._are_numbers) for value in values]
        counts = Counter(meanings)
        return {one: value for one, value in zip(meanings, values, strict=True) if counts[one] == 1}

    def clear(self) -> set[object]:
        """The values that may be spelled in other ways."""
        return {*self._by_meaning.values()}

    def of(self, theirs: pl.Series) -> pl.Series:
        """As the key spells them; the same series if none changes."""
        text = theirs if theirs.dtype == self._key.dtype else theirs.cast(self._key.dtype)
        changes = {}
        for value in {*(self._suspects(text) if len(text) > 1000 else text).to_list()} - {None}:
            own = self._by_meaning.get(meant := meaning(str(value), self._are_numbers))
            # Reading may have made 007 a number, and a time with no zone is no instant.
            lost_zeros = self._are_numbers and re.match(r"\s*[-+]?0\d", str(value))
            if lost_zeros if own is not None else self._differs_in_zone(meant):
                raise mismatch(self._key.name, self._given_as, theirs.dtype, value)
            if own is not None and own != value:
                changes[value] = own
        return text.replace(changes) if changes else theirs

    def _suspects(self, values: pl.Series) -> pl.Series:
        """Polars rules out most groups that are simply new, far sooner than `meaning` would."""
        numbers = [float(one) for one in self._by_meaning if isinstance(one, Decimal | bool)]
        own = pl.Series(numbers, dtype=pl.Float64).cast(pl.Float32).implode()
        suspect = values.cast(pl.Float64, strict=False).cast(pl.Float32).is_in(own).fill_null(False)
        if values.dtype == pl.String:
            words = [
                one for one, key in self._by_meaning.items() if isinstance(one, str) and one != key
            ]
            suspect |= values.str.contains(_UNUSUAL) | values.is_in(
                pl.Series(words, dtype=pl.String).implode()
            )
        return values.filter(suspect)

    def _differs_in_zone(self, meant: object) -> bool:
        return isinstance(meant, dt.datetime) and self._are_naive == {meant.tzinfo is not None}

    @cached_property
    def _are_naive(self) -> set[bool]:
        return {one.tzinfo is None for one in self._by_meaning if isinstance(one, dt.datetime)}


def meaning(text: str, among_numbers: bool) -> object:
    """A number, a time, or else the text without what files add to it."""
    text = unicodedata.normalize("NFC", bare(text).strip())
    if text.lower() in ("true", "false"):
        return _TRUTHS[text.lower()] if among_numbers else text.lower()
    if (_NUMBER if among_numbers else _AS_PRINTED).fullmatch(text):
        if (number := Decimal(text)) == number.to_integral_value() or abs(number) > 2**24:
            return number
        narrow = np.float32(text)  # which may have been widened on its way
        return Decimal(str(narrow)) if float(narrow) == float(text) else number
    if found := _TIME.fullmatch(text):
        with suppress(ValueError):
            return (dt.datetime if found[1] else dt.time).fromisoformat(text)
    return text


def bare(text: str) -> str:
    """Without padding and our CSV's apostrophes, which any engine can take off."""
    return re.sub(GUARDED, r"\1\2", text.strip(" ")) if "'" in text else text.strip(" ")


def without_apostrophes(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(GUARDED, "${1}${2}")


def mismatch(name: str, own: pl.DataType, theirs: pl.DataType, value: object = None) -> InputError:
    if own == theirs:
        return InputError(
            f"The key {name!r} has a time zone only in the thresholds or only in the data, which "
            f"has {value!r}. Write the times alike."
        )
    return InputError(
        f"The key {name!r} is {own} in the thresholds and {theirs} in the data. Give them "
        "one type; pl.read_csv(..., schema_overrides=...) keeps text such as 007 as it is."
    )


def parsed(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Text as Polars, pandas, Spark or a database writes this type; null where it is not."""
    text = text.cast(pl.String).str.strip_chars()
    if dtype == pl.Boolean:
        return text.str.to_lowercase().replace_strict(_TRUTHS, default=None)
    if dtype.is_integer():
        return text.str.replace(r"\.0*$", "").cast(dtype, strict=False)
    if dtype == pl.Time:
        return text.str.to_time("%H:%M:%S%.f", strict=False)
    if dtype not in (pl.Date, pl.Datetime):
        return text.cast(dtype, strict=False)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1}T00:00:00").str.replace(" ", "T")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        times = text.str.to_datetime(f"{_CLOCK}%#z", time_unit=dtype.time_unit, strict=False)
        return times.dt.convert_time_zone(dtype.time_zone)
    times = text.str.to_datetime(_CLOCK, time_unit=getattr(dtype, "time_unit", "us"), strict=False)
    return pl.when(times.cast(dtype) == times).then(times.cast(dtype))
