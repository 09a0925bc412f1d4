"""Labels of any type as numbers of classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column, too_precise
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import ignored_rows
from scoresweep.inputs.masks import either
from scoresweep.inputs.numbering import number_array, number_rows
from scoresweep.inputs.options import described, shown
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Block, Rows
from scoresweep.kernels.counting import count_codes
from scoresweep.threads import slices, thread_map

# Above ImageNet-21k. More are taken for IDs, unless `labels` lists them.
MAX_CLASSES = 25_000
MAX_LISTED_CLASSES = 2**22


class Classes(NamedTuple):
    """Code `first + i` stands for `values[i]`. Some of the values may have no rows."""

    values: Array
    first: int = 0
    most: int = MAX_CLASSES  # that all batches together may have
    is_listed: bool = False

    @staticmethod
    def listed(count: int) -> Classes:
        """Classes that go by their places in a list."""
        return Classes(np.arange(count), 0, count, True)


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
        plain = Rows.block(self, rows)
        block = ClassBlock(plain.target, plain.score, plain.weight, plain.groups)
        block.classes = self.classes
        return block


def read_predictions(reader: Reader, y: Any, predicted: Any, labels: Array | None) -> ClassRows:
    """With `labels`, each class goes by its place among them."""
    rows, _ = reader.complete(as_column(y, "label"), as_column(predicted, "prediction"))
    columns = rows.target, rows.score
    if labels is not None:
        places = (places_among(column, labels) for column in columns)
        return ClassRows.of(rows, Classes.listed(len(labels)), *places)
    if rows.score.dtype == bool and rows.target.dtype.kind in "if" and rows.target.extent()[0] < 0:
        raise InputError(
            f"The {rows.score.name} holds booleans, but False is not the {rows.target.name} "
            f"{rows.target.extent()[0]}. Pass the same classes in both, such as y > 0 for y."
        )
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
        raise InputError(f"labels must be a list of the classes in order, not {described(labels)}.")
    if len(labels) > MAX_LISTED_CLASSES:
        raise InputError(
            f"labels lists {len(labels):,} classes, and the most is {MAX_LISTED_CLASSES:,}. List "
            "each class once, not each row's label."
        )
    column = as_column(labels, "list of labels")
    values = values_of(column)
    if not len(values) or column.missing() is not None or len(set(values.tolist())) < len(values):
        raise InputError(
            f"labels must list each class once, with no null, but it is [{shown(values)}]."
        )
    return values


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


def classes_in(truth: Column, ignore: Any = None) -> Array:
    """Rows that will be dropped count too: the model has a column for their class."""
    absent = either(truth.missing(), ignored_rows(truth, ignore))
    present = truth if absent is None else truth.take(~absent)
    return distinct_classes(present, MAX_CLASSES)


def _have_rows(classes: Classes, codes: Column) -> Array:
    """Which classes occur, of those that `encode` found in this one column."""
    size = len(classes.values)
    if size <= 2:  # the least and the greatest always do
        return np.ones(size, bool)

    def look(rows: slice) -> Array:
        counts = np.zeros(size, np.int64)
        count_codes(codes.block(rows), classes.first, counts)
        return counts > 0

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
        return _numbered(columns, most)
    ends = [column.extent() for column in columns]
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    small = max(-low, high) < 2**53
    if fraction is None and small and high - low < min(most, len(columns[0]) + 256):
        # Whole numbers in a narrow span are their own codes.
        values = np.arange(int(low), int(high) + 1).astype(dtype)
        return Classes(values, int(low), most), [column.cast(np.int64) for column in columns]
    for column, (low, high) in zip(columns, ends, strict=True):
        if dtype.kind == "f" and column.dtype.kind != "f" and max(-low, high) > 2**53:
            raise too_precise(column.name)
    return _numbered([column.cast(dtype) for column in columns], most)


def _numbered(columns: Sequence[Column], most: int) -> tuple[Classes, list[Column]]:
    """Each column is numbered alone, and then their distinct values together."""
    # Within an expression, a query on one of our threads would wait for Polars' threads for ever.
    threaded = all(isinstance(column.values, np.ndarray) for column in columns) * len(columns[0])
    own = thread_map(lambda column: _own_codes(column, most), columns, threaded)
    found = np.concatenate([values for values, _ in own])
    try:
        examples, places = number_array(found)
    except TypeError:
        raise _mixed_types(columns) from None
    if len(examples) > most:
        raise too_many_classes("data", most)
    lookups = np.split(places, np.cumsum([len(values) for values, _ in own[:-1]], dtype=int))
    return Classes(found[examples], 0, most), [
        codes if np.array_equal(lookup, range(len(lookup))) else _recoded(codes, 0, lookup)
        for (_, codes), lookup in zip(own, lookups, strict=True)
    ]


def _own_codes(column: Column, most: int) -> tuple[Array, Column]:
    """A column's distinct values, and each row's place among them."""
    values = column.values if column.dtype == TEXT else column.block()
    for part in (values[: 4 * most], values)[len(values) <= 4 * most :]:  # IDs show at the start
        examples, codes = (
            number_array(part) if isinstance(part, np.ndarray) else number_rows(part.to_frame())
        )
        if len(examples) > most:
            raise too_many_classes(column.name, most)
    return values_of(column.take(examples)), _codes(column, codes)


def values_of(column: Column) -> Array:
    """An array of its own: numbers as they are, and anything else as objects."""
    if column.dtype != TEXT:
        return column.block().copy()
    values = column.values
    items = values.tolist() if isinstance(values, np.ndarray) else values.to_list()
    return np.fromiter(items, object, len(items))


def _recoded(codes: Column, first: int, lookup: Array) -> Column:
    places = np.empty(len(codes), lookup.dtype)

    def recode(rows: slice) -> None:
        lookup.take(codes.block(rows) - first, out=places[rows], mode="clip")

    thread_map(recode, slices(0, len(codes), tuning.BLOCK_ROWS), len(codes))
    return _codes(codes, places)


def _codes(column: Column, codes: Array) -> Column:
    return Column(column.name, codes, np.dtype(np.int64))


def too_many_classes(name: str, most: int) -> InputError:
    return InputError(
        f"The {name} has over {most:,} different values, which look like IDs and not classes. "
        "Pass class labels; if there really are so many, list them in labels."
    )


def _mixed_types(columns: Sequence[Column]) -> InputError:
    examples = " but ".join(f"the {c.name} has {c.item(0)!r}" for c in columns)
    return InputError(f"Labels must be of one type: {examples}. Cast one of the columns.")
