"""Labels of any type as numbers of classes."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.audit import SHOWN_LABELS
from scoresweep.inputs.coercion import as_column, too_precise
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Block, Rows
from scoresweep.kernels.counting import number_texts
from scoresweep.threads import slices, thread_map

# Above ImageNet-21k. More are taken for IDs, unless `labels` lists them.
MAX_CLASSES = 25_000

Values = TypeVar("Values", bound=Sized)


class Classes(NamedTuple):
    """Code `first + i` stands for `values[i]`. Some of the values may have no rows."""

    values: Array
    first: int = 0


class ClassBlock(Block):
    classes: Classes


@dataclass(slots=True, kw_only=True)
class ClassRows(Rows):
    """The target and the score are codes of the true and the predicted class."""

    classes: Classes

    @staticmethod
    def of(rows: Rows, classes: Classes, true: Column, predicted: Column) -> ClassRows:
        return ClassRows(true, predicted, rows.weight, rows.groups, rows.dropped, classes=classes)

    def block(self, rows: slice = slice(None)) -> ClassBlock:
        block = ClassBlock(*Rows.block(self, rows))
        block.classes = self.classes
        return block


def read_predictions(reader: Reader, y: Any, predicted: Any, labels: Array | None) -> ClassRows:
    """With `labels`, each class goes by its place among them."""
    rows, _ = reader.complete(as_column(y, "label"), as_column(predicted, "prediction"))
    columns = rows.target, rows.score
    if labels is not None:
        places = (places_among(column, labels) for column in columns)
        return ClassRows.of(rows, Classes(np.arange(len(labels))), *places)
    for column in columns:
        if (example := first_fraction(column)) is not None:
            raise InputError(
                f"The {column.name} has values such as {example}, which look like scores and not "
                "classes. Pass class labels, or list the classes in labels."
            )
    classes, codes = encode(columns, MAX_CLASSES)
    return ClassRows.of(rows, classes, *codes)


def check_labels(labels: Any) -> Array | None:
    """The option `labels`, as an array."""
    if labels is None:
        return None
    if isinstance(labels, str) or not hasattr(labels, "__len__") or isinstance(labels, set):
        raise InputError(f"labels must be a list of the classes in order, not {labels!r}.")
    column = as_column(labels, "list of labels")
    values = _objects(column.series().to_list()) if column.dtype == TEXT else column.block().copy()
    if not len(values) or column.missing() is not None or len(set(values.tolist())) < len(values):
        raise InputError(
            f"labels must list each class once, with no null, but it is [{shown(values)}]."
        )
    return values


def shown(values: Array) -> str:
    more = ", ..." * (len(values) > SHOWN_LABELS)
    return ", ".join(map(repr, values[:SHOWN_LABELS].tolist())) + more


def first_fraction(column: Column) -> float | None:
    """A value that is not a finite whole number, if there is one."""
    if column.dtype.kind != "f":
        return None

    def look(rows: slice) -> float | None:
        block = column.block(rows)
        with np.errstate(invalid="ignore"):
            broken = (block - np.rint(block)) != 0
        return float(block[broken.argmax()]) if broken.any() else None

    found = thread_map(look, slices(0, len(column), tuning.BLOCK_ROWS), len(column))
    return next((value for value in found if value is not None), None)


def places_among(column: Column, labels: Array) -> Column:
    """Each row's place among `labels`, which must list every class that has rows."""
    classes, [codes] = encode([column], max(MAX_CLASSES, len(labels)), first_fraction(column))
    lookup = places_of(classes.values, labels)
    if (lookup < 0).any():
        strays = classes.values[(lookup < 0) & _have_rows(classes, codes)]
        if len(strays):
            raise InputError(
                f"The {column.name} has {shown(strays)}, but the classes listed are "
                f"{shown(labels)}. List every class, or filter those rows out."
            )
    return _recoded(codes, classes.first, lookup)


def places_of(values: Array, among: Array) -> Array:
    """-1 for a value that is not among them."""
    place = {label: at for at, label in enumerate(among.tolist())}
    return np.array([place.get(value, -1) for value in values.tolist()], np.int32)


def distinct_classes(column: Column, most: int) -> Array:
    """The sorted values of a complete column."""
    classes, [codes] = encode([column], most, first_fraction(column))
    return classes.values.compress(_have_rows(classes, codes))


def _have_rows(classes: Classes, codes: Column) -> Array:
    """Which classes occur, of those that `encode` found in this one column."""
    size = len(classes.values)
    if size <= 2:  # the least and the greatest always do
        return np.ones(size, bool)

    def look(rows: slice) -> Array:
        return np.bincount(codes.block(rows) - classes.first, minlength=size) > 0

    blocks = slices(0, len(codes), max(tuning.BLOCK_ROWS, 8 * size))
    found: Array = look(blocks[0])
    if not found.all():
        found = np.any([found, *thread_map(look, blocks[1:], len(codes))], axis=0)
    return found


def encode(
    columns: Sequence[Column], most: int, fraction: float | None = None
) -> tuple[Classes, list[Column]]:
    """The sorted classes of complete columns of one length, and each column as int64 codes.

    Floats are taken to be whole, unless `fraction` is one that is not.
    """
    kinds = {column.dtype == TEXT for column in columns}
    dtype = TEXT if True in kinds else np.result_type(*(column.dtype for column in columns))
    if not len(columns[0]):
        return Classes(np.empty(0, dtype)), [_codes(c, np.empty(0, np.int64)) for c in columns]
    if len(kinds) > 1:
        raise _mixed_types(columns)
    if dtype == TEXT:
        return _encode_texts(columns, most)
    ends = [column.extent() for column in columns]
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    small = max(-low, high) < 2**53
    if fraction is None and small and high - low < min(most, len(columns[0]) + 256):
        # Whole numbers in a narrow span are their own codes.
        values = np.arange(int(low), int(high) + 1).astype(dtype)
        return Classes(values, int(low)), [column.cast(np.int64) for column in columns]
    for column, (low, high) in zip(columns, ends, strict=True):
        if dtype.kind == "f" and column.dtype.kind != "f" and max(-low, high) > 2**53:
            raise too_precise(column.name)
    return _encode_numbers([column.cast(dtype) for column in columns], most)


def _encode_numbers(columns: list[Column], most: int) -> tuple[Classes, list[Column]]:
    rows = len(columns[0])
    blocks = slices(0, rows, tuning.BLOCK_ROWS)

    def distinct(column: Column) -> Array:
        def in_block(block: slice) -> Array:
            return _at_most(most, _sorted_distinct(column.block(block)), column.name)

        return _sorted_distinct(np.concatenate(thread_map(in_block, blocks, rows)))

    found = [_at_most(most, distinct(column), column.name) for column in columns]
    values = _at_most(most, _sorted_distinct(np.concatenate(found)), "data")

    def coded(column: Column) -> Column:
        parts = thread_map(lambda block: values.searchsorted(column.block(block)), blocks, rows)
        return _codes(column, np.concatenate(parts))

    return Classes(values), [coded(column) for column in columns]


def _sorted_distinct(values: Array) -> Array:
    ordered = np.sort(values)
    return ordered.compress(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def _encode_texts(columns: Sequence[Column], most: int) -> tuple[Classes, list[Column]]:
    own = thread_map(lambda column: _own_codes(column, most), columns, len(columns[0]))
    try:
        values = _objects(sorted({value for found, _ in own for value in found}))
    except TypeError:
        raise _mixed_types(columns) from None
    _at_most(most, values, "data")
    return Classes(values), [
        _recoded(_codes(column, codes), 0, places_of(_objects(found), values))
        for column, (found, codes) in zip(columns, own, strict=True)
    ]


def _own_codes(column: Column, most: int) -> tuple[list[Any], Array]:
    """A column's distinct values in any order, and each row's place among them."""
    values = column.values
    if isinstance(values, np.ndarray):
        letters = np.ascontiguousarray(values).view(
            np.uint8 if values.dtype.kind == "S" else np.uint32
        )
        letters = letters.reshape(len(values), -1)
        letters.setflags(write=False)
        codes = np.empty(len(values), np.int32)
        for room in (1024, min(most, len(values))):  # a small table stays in cache
            table, examples = np.full(4 << room.bit_length(), -1, np.int32), np.empty(room, int)
            if (count := number_texts(letters, table, examples, codes)) >= 0:
                return values[examples[:count]].tolist(), codes
        raise too_many_classes(column.name, most)
    if len(values) > 4 * most:
        _at_most(most, values.head(4 * most).unique(), column.name)
    distinct = _at_most(most, values.unique(), column.name)
    if values.dtype == pl.String:
        return distinct.to_list(), values.cast(pl.Enum(distinct)).to_physical().to_numpy()
    places = pl.Series(np.arange(len(distinct), dtype=np.int32))
    found = values.to_physical().replace_strict(distinct.to_physical(), places)
    return distinct.to_list(), found.to_numpy()


def _recoded(codes: Column, first: int, lookup: Array) -> Column:
    places = np.empty(len(codes), lookup.dtype)

    def recode(rows: slice) -> None:
        lookup.take(codes.block(rows) - first, out=places[rows], mode="clip")

    thread_map(recode, slices(0, len(codes), tuning.BLOCK_ROWS), len(codes))
    return _codes(codes, places)


def _codes(column: Column, codes: Array) -> Column:
    return Column(column.name, codes, np.dtype(np.int64))


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def _at_most(most: int, distinct: Values, name: str) -> Values:
    if len(distinct) > most:
        raise too_many_classes(name, most)
    return distinct


def too_many_classes(name: str, most: int) -> InputError:
    return InputError(
        f"The {name} has over {most:,} different values, which look like IDs and not classes. "
        "Pass class labels; if there really are so many, list them in labels."
    )


def _mixed_types(columns: Sequence[Column]) -> InputError:
    examples = " but ".join(f"the {c.name} has {c.item(0)!r}" for c in columns)
    return InputError(f"Labels must be of one type: {examples}. Cast one of the columns.")
