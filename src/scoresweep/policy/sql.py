"""A policy as a SQL expression."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from scoresweep.aliases import Number, pl
from scoresweep.errors import InputError
from scoresweep.inputs.score_type import ScoreType
from scoresweep.policy.band import Band
from scoresweep.policy.saving import Contents
from scoresweep.policy.spelling import CELL_START, FORMULA, Spellings, bare, meaning

DialectName: TypeAlias = Literal[
    "duckdb", "spark", "databricks", "postgres", "snowflake", "bigquery", "sqlite"
]


@dataclass(frozen=True)
class Dialect:
    name: str
    quote: str  # around a column's name
    double: str
    time: str  # the type of a day and time with no zone
    instant: str
    binary: str  # around hexadecimal digits
    is_float32: str | None = None  # a test of a column, where the engine has that type

    @property
    def _escapes_with_backslash(self) -> bool:
        return self.name in ("spark", "snowflake", "bigquery")

    def column(self, name: str) -> str:
        if "\0" in name or (self.name == "spark" and "${" in name):
            raise InputError(f"{self.name} cannot name the column {name!r}. Rename it.")
        if self.name == "bigquery":
            return f"`{_escaped(name, '`')}`"
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def text(self, text: str) -> str:
        if self._escapes_with_backslash:  # Spark would put a variable's value in place of ${name}
            return "'" + _escaped(text, "'").replace("${", "\\u0024{") + "'"
        quoted = "'" + text.replace("'", "''") + "'"
        if "\0" in text:
            if self.name == "postgres":
                raise InputError(f"postgres cannot hold the text {text!r}. Remove its NUL.")
            nul = "char(0)" if self.name == "sqlite" else "chr(0)"
            return "(" + quoted.replace("\0", f"' || {nul} || '") + ")"
        if self.name == "postgres" and "\\" in text:  # whatever standard_conforming_strings is
            return "E" + quoted.replace("\\", "\\\\")
        return quoted

    def has_text(self, column: str, text: str, *, is_clear: bool, among_words: bool) -> str:
        """Also with padding or our CSV's apostrophes, unless those tell it from another key.

        Without a word among the keys, the column may be one of numbers or times.
        """
        exactly = f"{column} = {self.text(text)}"
        if not is_clear:
            return exactly
        if not among_words or self.name in ("postgres", "duckdb"):  # or an enum, or a UUID
            column = f"CAST({column} AS {'STRING' if self._escapes_with_backslash else 'TEXT'})"
        guarded = re.sub(CELL_START + FORMULA, r"\1'\2", bare(text))
        first, *others = map(self.text, dict.fromkeys([text.strip(" "), bare(text), guarded]))
        test = f"TRIM({column}) " + (
            f"IN ({first}, {', '.join(others)})" if others else f"= {first}"
        )
        return test if among_words else f"({exactly} OR {test})"

    def cast(self, text: str, kind: str) -> str:
        return f"CAST({self.text(text)} AS {kind})"

    @property
    def around_floats(self) -> tuple[str, str]:
        """A bare number is a decimal in most engines, which some round twice."""
        return ("", "") if self.name == "sqlite" else ("CAST('", f"' AS {self.double})")

    def number(self, value: Number | None) -> str:
        if value is None or isinstance(value, int):
            return "NULL" if value is None else str(value)
        if self.name == "sqlite":
            return _sqlite_float(value)
        text = repr(value) if math.isfinite(value) else _NOT_FINITE[repr(value)]
        if self.name == "snowflake":
            text = text.replace("Infinity", "inf")
        return text.join(self.around_floats)

    def is_nan(self, value: str) -> str:
        if self.name == "bigquery":
            return f"IS_NAN({value})"
        return "FALSE" if self.name == "sqlite" else f"{value} = {self.number(math.nan)}"

    def score(self, column: str, whole: bool) -> str:
        """Null for NaN, which most engines rank above every number."""
        wide = f"CAST({column} AS {self.double})"
        if self.name == "sqlite":  # which stores NaN as null
            return column if whole else wide
        if self.name == "duckdb" and not whole:  # which rounds a long decimal twice
            text = f"CAST(CAST({column} AS VARCHAR) AS DOUBLE)"
            wide = f"CASE WHEN starts_with(typeof({column}), 'DECIMAL') THEN {text} ELSE {wide} END"
        if whole or self.name == "bigquery":
            return f"CASE WHEN NOT {self.is_nan(wide)} THEN {column if whole else wide} END"
        return f"NULLIF({wide}, {self.number(math.nan)})"


_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
_SPARK = Dialect(
    "spark", "`", "DOUBLE", "TIMESTAMP_NTZ", "TIMESTAMP", "X'{}'", "typeof({}) = 'float'"
)
DIALECTS: dict[str, Dialect] = {
    "duckdb": Dialect(
        "duckdb", '"', "DOUBLE", "TIMESTAMP", "TIMESTAMPTZ", "unhex('{}')", "typeof({}) = 'FLOAT'"
    ),
    "spark": _SPARK,
    "databricks": _SPARK,
    "postgres": Dialect(
        *("postgres", '"', "DOUBLE PRECISION", "TIMESTAMP", "TIMESTAMPTZ", "decode('{}', 'hex')"),
        "pg_typeof({}) = CAST('real' AS regtype)",
    ),
    "snowflake": Dialect("snowflake", '"', "DOUBLE", "TIMESTAMP_NTZ", "TIMESTAMP_TZ", "X'{}'"),
    "bigquery": Dialect("bigquery", "`", "FLOAT64", "DATETIME", "TIMESTAMP", "FROM_HEX('{}')"),
    # In double quotes, SQLite would take the name of a column that is absent as text.
    "sqlite": Dialect("sqlite", "`", "REAL", "", "", "X'{}'"),
}


def _escaped(text: str, quote: str) -> str:
    text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return re.sub(r"[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _sqlite_float(value: float) -> str:
    """SQLite can misread the shortest digits by a bit, but not 19 of them."""
    if not math.isfinite(value):
        return "NULL" if value != value else repr(value).replace("inf", "9e999")
    return repr(value) if float(f"{value:.12g}") == value else f"{value:.18e}"


def to_sql(
    policy: Contents,
    score: str,
    dialect: Dialect,
    slot: Callable[[Number | None], str] | None = None,
    whole: bool = False,
) -> str:
    """With `slot`, that writes each threshold, once; they must be for the scores' own type."""
    column, sign = dialect.column(score), "<=" if policy.direction == "lower" else ">="
    narrow = ScoreType("float32", policy.direction)

    def reached(band: Band) -> tuple[str, str | None]:
        """The test; and the threshold, if it can be null."""
        given, tests = band.filled, _tests(band, dialect)
        is_whole = whole or _needs_integers(given)
        if not is_whole and not slot:
            given = [one if one == one else None for one in band.floats.tolist()]
        threshold = _case(tests, [*map(slot or dialect.number, given)])
        unknown = threshold if None in (given if tests else given[:1]) else None
        if dialect.is_float32 and not slot and not is_whole:
            # As everywhere, a threshold is rounded to the type of the scores.
            floats = band.floats
            rounded = narrow.narrowed(floats)
            if (narrow.flags(floats, rounded) & (floats != rounded)).any():
                own = _case(
                    tests, [dialect.number(t if t == t else None) for t in rounded.tolist()]
                )
                test = dialect.is_float32.format(column)
                threshold = f"CASE WHEN {test} THEN {own} ELSE {threshold} END"
        return f"{dialect.score(column, is_whole)} {sign} {threshold}", unknown

    if policy.bands[0].name is None:
        return f"({reached(policy.bands[0])[0]})"
    lines = [f"WHEN ({dialect.score(column, False)}) IS NULL THEN NULL"]
    for band in policy.bands:
        test, unknown = reached(band)
        lines += [f"WHEN ({unknown}) IS NULL THEN NULL"] * (unknown is not None)
        lines.append(f"WHEN {test} THEN {dialect.text(str(band.name))}")
    if policy.otherwise is not None:
        lines.append(f"ELSE {dialect.text(policy.otherwise)}")
    return "CASE\n" + "".join(f"{line}\n" for line in lines) + "END"


def _needs_integers(thresholds: list[Number | None]) -> bool:
    return any(isinstance(one, int) and 2**53 <= abs(one) < 2**64 for one in thresholds)


def _case(tests: list[str], values: list[str]) -> str:
    """The last value is for rows that pass no test."""
    if not tests or {*values} == {"NULL"}:  # Postgres takes a CASE of nulls for text
        return values[0]
    pairs = zip(tests, values, strict=False)
    lines = "".join(f"  WHEN {test} THEN {value}\n" for test, value in pairs)
    return f"CASE\n{lines}  ELSE {values[-1]}\nEND"


def _tests(band: Band, dialect: Dialect) -> list[str]:
    """For each group, whether a row is in it."""
    columns = [_key_tests(key, dialect) for key in band.keys]
    return [" AND ".join(row) for row in zip(*columns, strict=True)]


def _key_tests(key: pl.Series, dialect: Dialect) -> list[str]:
    column, dtype = dialect.column(key.name), key.dtype
    present = key.drop_nulls()
    if dtype.is_float():
        pairs = zip(present, map(float, present.cast(pl.String)), strict=True)
        # A narrow float may have been widened, or read from its shortest text.
        tests = [
            f"{column} IN ({', '.join(map(dialect.number, dict.fromkeys(pair)))})"
            if pair[0] == pair[0]
            else dialect.is_nan(column)
            for pair in pairs
        ]
    elif dtype == pl.Datetime and dialect.name == "sqlite":  # which holds times as any ISO text
        if (present.dt.nanosecond() % 10**6 > 0).any():
            raise InputError(f"sqlite compares times to the millisecond. Round {key.name!r}.")
        tests = [f"julianday({column}) = julianday('{time}')" for time in _times(present)]
    elif dtype == pl.String:
        clear = Spellings(present, dtype).clear()
        words = any(isinstance(meaning(text, True), str) for text in present)
        tests = [
            dialect.has_text(column, text, is_clear=text in clear, among_words=words)
            for text in present
        ]
    else:
        tests = [f"{column} = {literal}" for literal in _literals(present, dialect)]
    each = iter(tests)
    return [f"{column} IS NULL" if is_null else next(each) for is_null in key.is_null()]


def _times(key: pl.Series) -> pl.Series:
    is_instant = bool(getattr(key.dtype, "time_zone", None))
    times = key.dt.convert_time_zone("UTC") if is_instant else key
    return times.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + "+00:00" * is_instant)


def _literals(key: pl.Series, dialect: Dialect) -> list[str]:
    dtype = key.dtype
    if not len(key):
        return []
    if dtype == pl.Decimal and dialect.name == "bigquery":
        return [dialect.cast(text, "BIGNUMERIC") for text in key.cast(pl.String)]
    if dtype.is_numeric() or dtype == pl.Boolean:
        return key.cast(pl.String).str.to_uppercase().to_list()
    if dtype == pl.Binary:
        return [dialect.binary.format(value.hex()) for value in key]
    if isinstance(dtype, pl.Datetime):
        kind = dialect.instant if dtype.time_zone else dialect.time
        if (
            dialect.name == "duckdb"
            and not dtype.time_zone
            and (key.dt.nanosecond() % 1000 > 0).any()
        ):
            kind = "TIMESTAMP_NS"
        return [dialect.cast(text, kind) for text in _times(key)]
    if dtype in (pl.Date, pl.Time):
        texts = key.dt.to_string("%Y-%m-%d" if dtype == pl.Date else "%H:%M:%S%.f")
        kind = str(dtype).upper()
        return [dialect.cast(text, kind) if dialect.time else dialect.text(text) for text in texts]
    raise InputError(
        f"The key {key.name!r} is of type {dtype}, which has no literal that engines share. Choose "
        "the thresholds by text, numbers or times."
    )
