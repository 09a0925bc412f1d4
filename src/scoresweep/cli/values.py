"""What the text in a file's columns means.

A column gets the first of its possible readings that fits a sample: the first rows, and in a
thorough reading also the rows that contradicted an earlier choice.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import closing
from enum import Enum, auto
from typing import Any, NamedTuple

import polars as pl

from scoresweep.backends.progress import Progress
from scoresweep.backends.streams import read_chunks
from scoresweep.cli.delimited import TextFormat
from scoresweep.cli.formats import FILLED, Scan, explained, failing, not_utf8
from scoresweep.errors import InputError
from scoresweep.policy.spelling import without_apostrophes

EXACT_INTEGERS = 2**53
SAMPLE_ROWS = 10_000
# As R, Excel, pandas, databases, SAS, Stata and Weka write a missing value.
_MISSING_CODE = r"(?i)^(na|#?n/a|<na>|nan|null|\\n|\.[a-z_]?|\?)$"
_VALUE = r"(?i)^([-+.e0-9]+|true|false)$"
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_NEVER = pl.lit(False)
_TRUTH = {"true": True, "false": False}


class Role(Enum):
    NUMBER = auto()
    LABEL = auto()  # numbers, true and false, or else as TEXT_LABEL
    TEXT_LABEL = auto()
    KEY = auto()  # whole numbers that print back the same, or else as TEXT_KEY
    TEXT_KEY = auto()
    AS_WRITTEN = auto()


class Reading(NamedTuple):
    dtype: Any  # pl.Null if the column has no values
    values: pl.Expr
    misfits: pl.Expr = _NEVER  # true for text that cannot be read this way

    def checked(self) -> pl.Expr:
        return self.values if self.misfits is _NEVER else failing(self.misfits, self.values)


def _parsed(dtype: Any, text: pl.Expr, values: pl.Expr, unless: Any = False) -> Reading:
    return Reading(dtype, values, text.is_not_null() & values.is_null() | unless)


class Interpreter:
    def __init__(
        self, scan: Scan, roles: dict[str, Role], dialect: TextFormat, thorough: bool
    ) -> None:
        self._scan, self._dialect, self._thorough = scan, dialect, thorough
        self._schema = scan.rows.collect_schema()
        self._columns = {str(at): column for at, column in enumerate(roles.items())}
        self._texts = {
            at: role
            for at, (name, role) in self._columns.items()
            if self._schema[at] == pl.String
            and role is not Role.AS_WRITTEN
            and (scan.is_text or role is Role.NUMBER or name in scan.file.partitions)
        }
        self._sample = pl.DataFrame(schema=self._schema)

    def readings(self) -> list[Reading]:
        found = {at: Reading(self._schema[at], pl.col(at)) for at in self._columns}
        with explained(self._scan.file, self._scan.find_fault):
            if self._texts:
                head = self._scan.rows.select(*self._texts, FILLED).head(SAMPLE_ROWS).collect()
                self._sample = _numbered(head, self._scan.first_row).filter(FILLED)
            while self._texts:
                mark, is_certain = self._decimal_mark()
                found |= {at: self._choose(at, mark, is_certain) for at in self._texts}
                if not self._add_rows(pl.any_horizontal(found[at].misfits for at in self._texts)):
                    break
        return list(found.values())

    def _add_rows(self, wanted: pl.Expr) -> bool:
        """Add the first such rows to the sample. Polars' own row numbers would end at 2**32."""
        if not self._thorough:
            return False
        first, rows = self._scan.first_row, self._scan.rows.select(*self._texts, FILLED)
        with closing(Progress()) as progress, closing(read_chunks(rows, progress)) as chunks:
            for chunk in chunks:
                found = _numbered(chunk, first).lazy().filter(FILLED, wanted).collect()
                if found.height:
                    self._sample = pl.concat([self._sample, found.head(SAMPLE_ROWS)])
                    return True
                first += chunk.height
        return False

    def _has(self, wanted: pl.Expr) -> bool:
        return bool(self._sample.select(wanted.any()).item())

    def _decimal_mark(self) -> tuple[str, bool]:
        """1,234 may be a thousand and more. One value such as 0,234 or 1,25 settles it."""
        if self._dialect.decimal:
            return self._dialect.decimal, True
        texts = [pl.lit("")]
        for at, role in self._texts.items():
            text = _present(pl.col(at))
            words = text.str.replace(",", ".").cast(pl.Float64, strict=False).is_null()
            if role is Role.NUMBER or (role is Role.LABEL and not self._has(words & (text != ""))):
                texts.append(text)
        sure = {
            mark: pl.any_horizontal(
                t.str.contains(f"^[^.,]*[{sign}][^.,]*$") & ~t.str.contains(_GROUPED) for t in texts
            )
            for mark, sign in (("point", "."), ("comma", ","))
        }
        commas = self._has(pl.any_horizontal(t.str.contains(r",\d+([eE].+)?$") for t in texts))
        if (not commas and self._scan.separator != ";") or self._has(sure["point"]):
            return "point", True
        mark = "comma" if commas else "point"
        return mark, self._has(sure[mark]) or self._add_rows(sure[mark])

    def _choose(self, at: str, mark: str, is_certain: bool) -> Reading:
        (name, role), file = self._columns[at], self._scan.file
        for reading in self._possible(at, mark, is_certain):
            if not self._has(reading.misfits):
                return reading
        row, value = self._sample.filter(reading.misfits).select("row", at).row(0)
        value = value.strip()[:80]
        if "\ufffd" in value:
            raise not_utf8(file)
        if role is not Role.NUMBER:
            fault = "may be a class or a missing label. Say which with --na-labels class or missing"
        elif re.match(_GROUPED, value) and not is_certain:
            fault = f"may have decimals or thousands. Pass --decimal {mark}, or remove the {mark}"
        else:
            fault = f"is not a number. Write a decimal {mark} and no thousands separators"
        raise InputError(f"{file.name}, row {row}: {value!r} in the column {name!r} {fault}.")

    def _possible(self, at: str, mark: str, is_certain: bool) -> Iterator[Reading]:
        """From the narrowest and quickest reading to the widest."""
        role, trimmed, present = self._texts[at], _trimmed(pl.col(at)), _present(pl.col(at))
        if role is Role.KEY:
            whole = trimmed.cast(pl.Int64, strict=False)
            yield Reading(pl.Null, pl.lit(None), trimmed.is_not_null())
            yield Reading(pl.Int64, whole, whole.cast(pl.String).ne_missing(trimmed))
        elif role in (Role.NUMBER, Role.LABEL):
            yield Reading(pl.Null, pl.lit(None), present.is_not_null())
            for text in (pl.col(at), present):
                digits = text if is_certain else pl.when(~text.str.contains(_GROUPED)).then(text)
                if mark == "comma":  # a thousands point then makes the text no number
                    digits = digits.str.replace_many({",": ".", ".": ","})
                floats = digits.cast(pl.Float64, strict=False)
                large = floats.abs().is_between(EXACT_INTEGERS, sys.float_info.max)
                yield _parsed(pl.Int64, text, text.cast(pl.Int64, strict=False))
                yield _parsed(pl.UInt64, text, text.cast(pl.UInt64, strict=False))
                yield _parsed(pl.Float64, text, floats, unless=large)
            truths = present.str.to_lowercase().replace_strict(_TRUTH, default=None)
            yield _parsed(pl.Boolean, present, truths)
            if not self._has((numbers := _parsed(pl.Float64, present, floats)).misfits):
                self._check_floats_keep_apart(at)
            yield numbers
        if role is not Role.NUMBER:
            yield self._as_text(trimmed, role in (Role.LABEL, Role.TEXT_LABEL))

    def _as_text(self, text: pl.Expr, is_label: bool) -> Reading:
        # Left for a thorough reading: what may be an escaped quote, or another class respelled.
        doubts = [] if self._thorough else [r"\\", *[_VALUE] * is_label]
        if not (self._has(text.str.contains("\ufffd")) and self._is_utf8()):
            doubts.append("\ufffd")  # it stands for any bad byte, so two values could become one
        if is_label and self._dialect.na_labels == "missing":
            text = pl.when(~text.str.contains(_MISSING_CODE)).then(text)
        elif is_label and self._dialect.na_labels is None:
            doubts.append(_MISSING_CODE)
        misfits = (
            text.str.contains("|".join(f"({doubt})" for doubt in doubts)) if doubts else _NEVER
        )
        if self._dialect.is_own_output and self._scan.separator:
            text = without_apostrophes(text)
        return Reading(pl.String, text.str.normalize("NFC"), misfits)

    def _is_utf8(self) -> bool:
        return all(c.decode(errors="ignore").encode() == c for c in self._scan.file.chunks())

    def _check_floats_keep_apart(self, at: str) -> None:
        whole = pl.col(at)
        rows = self._scan.rows.select(_trimmed(whole).cast(pl.Int128, strict=False), FILLED)
        large = rows.filter(FILLED, whole.abs() >= EXACT_INTEGERS)
        merged = large.select(whole.cast(pl.Float64).n_unique() < whole.n_unique())
        if merged.collect(engine="streaming").item():
            raise InputError(
                f"{self._scan.file.name}: the column {self._columns[at][0]!r} has whole numbers "
                "that a float cannot tell apart, beside values that 64-bit integers cannot hold. "
                "Write them all as one kind."
            )


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(row=pl.int_range(first, first + rows.height, dtype=pl.Int64))


def _trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().replace("", None)


def _present(text: pl.Expr) -> pl.Expr:
    """Among numbers None is missing too. Among text labels it is too often a class."""
    text = _trimmed(text)
    return pl.when(~text.str.contains(f"{_MISSING_CODE}|^none$")).then(text)
