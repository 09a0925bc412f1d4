"""Numbering distinct values in their order: the one way to codes of classes and of groups.

Each column gives every row a digit that rises with its value. The digits of a row make one number,
and the numbers that occur are counted off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.arrow import Chunk, value_bytes
from scoresweep.inputs.coercion import as_column, without_flags
from scoresweep.inputs.column import Column
from scoresweep.inputs.hashing import array_chunks, hash_rows, series_chunks
from scoresweep.kernels.numbering import append_digit, find_examples
from scoresweep.threads import thread_map, thread_shares

_FEW = 256  # rows that are sorted sooner than hashed
_PYTHON_SORTS = 8192  # values, sooner than Polars does and without its threads


class Numbering(NamedTuple):
    examples: Array  # a row of each distinct value, in the order of the values
    codes: Array  # int32: each row's place among them


class _Digits(NamedTuple):
    """Within each share of the rows, a row's digit is `table[value - low]`."""

    values: Column
    shares: Sequence[tuple[slice, int, Array]]  # the rows, `low` and the table
    base: int  # above every digit
    examples: Array | None = None  # a row of each digit, if all are known to occur
    spare: Array | None = None  # the memory of `values`, if it may be overwritten

    @staticmethod
    def of(values: Column, low: int, table: Array, base: int) -> _Digits:
        return _Digits(values, [(rows, low, table) for rows in thread_shares(len(values))], base)

    @staticmethod
    def of_numbering(numbering: Numbering) -> _Digits:
        examples, codes = numbering
        table = np.arange(len(examples), dtype=np.int32)
        digits = _Digits.of(_integers(codes), 0, table, len(table))
        return digits._replace(examples=examples, spare=codes)

    def appended_to(self, codes: Array | None) -> Array:
        base = 0 if codes is None else self.base
        if codes is None:
            codes = np.empty(len(self.values), np.int32) if self.spare is None else self.spare

        def append(share: tuple[slice, int, Array]) -> None:
            rows, low, table = share
            for block in self.values.blocks(rows, 4 * tuning.BLOCK_ROWS):
                append_digit(self.values.block(block), low, table, base, codes[block])

        thread_map(append, self.shares, len(codes))
        return codes

    def numbering(self) -> Numbering:
        codes = self.appended_to(None)
        if self.examples is None:
            return _without_gaps(codes, self.base)
        return Numbering(self.examples, codes)


def number_array(values: Array) -> Numbering:
    """Of numbers other than NaN, text of a fixed width, or objects that can be sorted."""
    if not len(values):
        return Numbering(np.empty(0, np.int64), np.empty(0, np.int32))
    if values.dtype == object:
        return _sorted_list(values.tolist())
    if _are_few(len(values)):
        return _sorted_array(values)
    if np.can_cast(values.dtype, np.int64) and (digits := _by_offset(_integers(values))):
        return digits.numbering()
    values = np.ascontiguousarray(values)
    digits = _by_hashing(
        len(values), partial(array_chunks, values), lambda rows: _sorted_array(values[rows])
    )
    return _sorted_array(values) if digits is None else digits.numbering()


def by_position(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Named by their places, since Polars could take users' names for patterns."""
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)})


def number_rows(frame: pl.DataFrame) -> Numbering:
    """Of whole rows, with columns of any type, in Polars' order with nulls first."""
    if not frame.height:
        return number_array(np.empty(0))
    first, *others = map(without_flags, frame)
    if not others:
        return _digits_of(first).numbering()
    digits = _digits_of(first)
    codes, span = digits.appended_to(None), digits.base
    for key in others:
        digits = _digits_of(key, None if digits.spare is codes else digits.spare)
        if span * digits.base > _widest_table(len(codes)):
            examples, codes = _without_gaps(codes, span)
            span = len(examples)
        if span * digits.base > _widest_table(len(codes)):
            examples, codes = number_array(codes * np.int64(digits.base) + digits.appended_to(None))
            span = len(examples)
        else:
            codes, span = digits.appended_to(codes), span * digits.base
    return _without_gaps(codes, span)


def looked_up(values: Array | pl.Series, low: int, table: Array) -> Array:
    """`table[values - low]` as int32, on several threads."""
    return _Digits.of(_integers(values), low, table, len(table)).appended_to(None)


def values_at(key: pl.Series, rows: Array) -> pl.Series:
    """It needs none of Polars' threads. Before it gathers text, Polars reads every row's length."""
    if key.dtype == pl.String and len(rows) * 1024 < len(key):
        return pl.Series(key.name, [key[row] for row in rows.tolist()], pl.String)
    return key[rows]


def _are_few(rows: int) -> bool:
    return rows <= min(_FEW, tuning.BLOCK_ROWS)


def _widest_table(rows: int) -> int:
    return min(max(rows, tuning.BLOCK_ROWS // 16), 2**30)


def _integers(values: Array | pl.Series) -> Column:
    """In one of the two types that the kernels take."""
    column = as_column(values, "key")
    return column.cast(np.result_type(column.dtype, np.int32))


def _physical(key: pl.Series) -> pl.Series:
    """Polars runs a query for this, even where there is nothing to do."""
    plain = value_bytes(key.dtype) is not None or key.dtype.is_nested()
    return key if plain else key.to_physical()


def _digits_of(key: pl.Series, spare: Array | None = None) -> _Digits:
    physical = key.cast(pl.UInt8) if key.dtype == pl.Boolean else _physical(key)
    if _are_few(len(key)) or value_bytes(physical.dtype) is None:
        return _Digits.of_numbering(_sorted_series(key))
    whole = physical.dtype.is_integer() and physical.dtype not in (pl.UInt64, pl.Int128, pl.UInt128)
    if whole and not key.null_count():
        if key.dtype == pl.Categorical and physical.dtype == pl.UInt32:
            physical = physical.reinterpret(signed=True)  # which spares a copy
        if (digits := _by_offset(_integers(physical))) is not None:
            return _in_order_of_text(digits, key) if key.dtype == pl.Categorical else digits
    digits = _by_hashing(
        len(key),
        partial(series_chunks, physical),
        lambda rows: _sorted_series(values_at(key, rows)),
        spare,
    )
    return digits or _Digits.of_numbering(_sorted_series(key))


def _by_offset(values: Column) -> _Digits | None:
    """Whole numbers in a narrow span, as ids, dates and categories often are, are digits."""
    low, high = values.extent()
    if (span := high - low + 1) > _widest_table(len(values)):
        return None
    return _Digits.of(values, low, np.arange(span, dtype=np.int32), span)


def _in_order_of_text(digits: _Digits, key: pl.Series) -> _Digits:
    _, low, table = digits.shares[0]
    present, examples = _find_examples(digits.values, low, digits.base)
    table[:] = 0
    firsts, table[present] = _sorted_series(values_at(key, examples))
    return digits._replace(base=len(firsts), examples=examples[firsts])


def _by_hashing(
    size: int,
    read: Callable[[slice], Iterable[Chunk]],
    sort: Callable[[Array], Numbering],
    spare: Array | None = None,
) -> _Digits | None:
    """`sort` numbers the values in some rows, and so has the last word on which are equal."""
    codes = np.empty(size, np.int32) if spare is None else spare
    if (shares := hash_rows(read, codes)) is None:
        return None
    examples = np.concatenate([share.examples for share in shares])
    firsts, places = sort(examples)
    tables = np.split(places, np.cumsum([len(share.examples) for share in shares[:-1]], dtype=int))
    own = [(share.rows, share.low, table) for share, table in zip(shares, tables, strict=True)]
    return _Digits(_integers(codes), own, len(firsts), examples[firsts], codes)


def _find_examples(values: Column, low: int, span: int) -> tuple[Array, Array]:
    """Each `value - low` that occurs, and a row of it."""
    examples, size = np.full(span, -1), len(values)

    def find(block: slice) -> None:
        find_examples(values.block(block), low, block.start, examples)

    thread_map(find, values.blocks(slice(0, size), 4 * tuning.BLOCK_ROWS), size)
    present = (examples >= 0).nonzero()[0]
    return present, examples[present]


def _without_gaps(codes: Array, span: int) -> Numbering:
    """Renumbers `codes`, which are below `span`, in place."""
    present, examples = _find_examples(values := _integers(codes), 0, span)
    if len(present) < span:
        table = np.zeros(span, np.int32)
        table[present] = np.arange(len(present))
        _Digits.of(values, 0, table, len(present))._replace(spare=codes).appended_to(None)
    return Numbering(examples, codes)


def _sorted_array(values: Array) -> Numbering:
    order = values.argsort()
    ordered, starts = values[order], np.ones(len(values), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    codes = np.empty(len(values), np.int32)
    codes[order] = starts.cumsum(dtype=np.int32) - 1
    return Numbering(order[starts], codes)


def _sorted_list(items: Sequence[object]) -> Numbering:
    rows = {item: row for row, item in enumerate(items)}
    order: list[object] = [None] if None in rows else []
    order += sorted(rows.keys() - {None})  # type: ignore[type-var]
    place = {item: at for at, item in enumerate(order)}
    codes = np.fromiter(map(place.__getitem__, items), np.int32, len(items))
    return Numbering(np.fromiter(map(rows.__getitem__, order), np.int64, len(order)), codes)


def _sorted_series(key: pl.Series) -> Numbering:
    key = key.cast(pl.String) if key.dtype == pl.Categorical else _physical(key)
    whole = key.dtype.is_integer() or key.dtype == pl.Boolean
    if whole and not key.null_count() and key.dtype not in (pl.Int128, pl.UInt128):
        return _sorted_array(key.to_numpy())
    if (whole or key.dtype in (pl.String, pl.Binary)) and len(key) <= _PYTHON_SORTS:
        return _sorted_list(key.to_list())
    require_polars_threads()
    grouped = by_position([key]).with_row_index("rows").lazy().group_by("0").agg("rows")
    members = grouped.sort("0").collect(engine="in-memory").get_column("rows")
    codes = np.empty(len(key), np.int32)
    numbers = np.repeat(np.arange(len(members), dtype=np.int32), members.list.len().to_numpy())
    codes[members.explode(empty_as_null=False, keep_nulls=False).to_numpy()] = numbers
    return Numbering(members.list.first().to_numpy().astype(np.int64), codes)
