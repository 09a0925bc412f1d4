"""A column of scores for each class, and the binary problems that are drawn from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.classes import (
    MAX_CLASSES,
    Classes,
    ClassRows,
    check_labels,
    distinct_classes,
    places_among,
    shown,
)
from scoresweep.inputs.coercion import as_column, is_pandas, is_polars, too_precise
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.threads import slices, thread_map


def width_of(scores: Any) -> int:
    """How many scores each row has, for data of any kind."""
    if is_polars(scores, "Series"):
        if isinstance(scores.dtype, pl.List):
            return int(scores.list.len().max() or 0)
        return getattr(scores.dtype, "size", None) or len(getattr(scores.dtype, "fields", "."))
    if isinstance(scores, list | tuple):
        first = scores[0] if scores else None
        return len(first) if isinstance(first, list | tuple | np.ndarray) and np.ndim(first) else 1
    shape: Any = getattr(scores, "shape", ())
    return int(shape[1]) if len(shape) == 2 else 1


def columns_of(scores: Any, labels: Array | None) -> tuple[list[Any], list[Any]]:
    """The columns of a matrix, a frame or a column of lists, and their names if they have any."""
    if is_polars(scores, "Series"):
        if not isinstance(scores.dtype, pl.Struct):
            return _list_items(scores, width_of(scores) if labels is None else len(labels)), []
        scores = scores.struct.unnest()
    elif hasattr(scores, "__arrow_c_stream__") and hasattr(scores, "column_names"):
        scores = pl.DataFrame(scores)
    if is_polars(scores, "DataFrame"):
        return scores.get_columns(), scores.columns
    if is_pandas(scores) and scores.ndim == 2:
        names = list(scores.columns)
        is_unnamed = names == list(range(len(names)))
        return [column for _, column in scores.items()], [] if is_unnamed else names
    try:
        matrix = np.asanyarray(scores)
    except ValueError:
        raise InputError("The rows of scores differ in length. Give each class a score.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"Class scores need a column for each class, but their shape is {matrix.shape}. Pass "
            "a matrix, a frame or a dict from each class to its column."
        )
    return list(transposed(matrix)), []


def transposed(matrix: Array) -> Array:
    """With each column in one piece: reading a strided column would fetch the whole matrix."""
    if matrix.strides[0] == matrix.itemsize or isinstance(matrix, np.ma.MaskedArray):
        return matrix.T
    columns = np.empty(matrix.shape[::-1], matrix.dtype)

    def copy(rows: slice) -> None:
        columns[:, rows] = matrix[rows].T

    block = max(tuning.BLOCK_ROWS // (4 * max(len(columns), 1)), 64)
    thread_map(copy, slices(0, len(matrix), block), matrix.size)
    return columns


def _list_items(scores: pl.Series, size: int) -> list[pl.Series]:
    name = f"score column {scores.name!r}"
    if not isinstance(scores.dtype, pl.Array | pl.List):
        raise InputError(
            f"The {name} has type {scores.dtype}, but it needs a score for each class. Pass an "
            "Array or List column, or a dict from each class to its column. For predicted "
            'classes, evaluate takes task="multiclass".'
        )
    lists = scores.arr if isinstance(scores.dtype, pl.Array) else scores.list
    sizes = lists.len().drop_nulls()
    if (sizes != size).any():
        raise InputError(
            f"The {name} has a row of {sizes.filter(sizes != size)[0]} scores, but there are "
            f"{size} classes. Give one score for each class in labels."
        )
    return [lists.get(at).alias(f"{scores.name}[{at}]") for at in range(size)]


def split_mapping(scores: Mapping[Any, Any], labels: Any) -> tuple[Array, list[Any]]:
    """The classes and the columns of a dict from one to the other."""
    keys = check_labels(list(scores))
    assert keys is not None
    names = check_labels(labels)
    if names is not None and set(names.tolist()) != set(keys.tolist()):
        raise InputError(
            f"labels is [{shown(names)}] but the scores are of {shown(keys)}. Leave labels out."
        )
    names = keys if names is None else names
    return names, [scores[label] for label in names.tolist()]


def read_class_scores(reader: Reader, y: Any, scores: Any, labels: Any) -> ClassScores:
    """Without `labels`, the columns are those of the sorted classes, unless named after them."""
    if isinstance(scores, Mapping):
        labels, columns = split_mapping(scores, labels)
        return ClassScores.read(reader, y, columns, labels)
    labels, truth = check_labels(labels), as_column(y, "label")
    columns, names = columns_of(scores, labels)
    if labels is None:
        labels = _classes_in(truth)
    if len(columns) != len(labels):
        raise InputError(
            f"There are {len(columns)} columns of scores for {len(labels)} classes "
            f"({shown(labels)}). Pass labels, with the class of each column in order."
        )
    return ClassScores.read(reader, truth, in_order_of(labels, columns, names), labels)


def in_order_of(labels: Array, columns: list[Any], names: list[Any]) -> list[Any]:
    """Columns that are named after the classes are matched by name, and others by position."""
    named = dict(zip(names, columns, strict=False))
    for wanted in (labels.tolist(), [str(label) for label in labels.tolist()]):
        if len(wanted) == len(columns) and set(wanted) == set(named):
            return [named[name] for name in wanted]
    return columns


def _classes_in(truth: Column) -> Array:
    """Rows that will be dropped count too: the model has a column for their class."""
    absent = truth.missing()
    present = truth if absent is None else truth.take(~absent)
    return distinct_classes(present, MAX_CLASSES)


@dataclass
class ClassScores:
    """Checked rows, whose target is the place of the true class among the `scores`."""

    rows: Rows
    scores: Sequence[Column]

    @staticmethod
    def read(reader: Reader, y: Any, columns: Sequence[Any], labels: Array) -> ClassScores:
        check_class_count(labels)
        scores = [numeric(column, "score") for column in columns]
        for column, label in zip(scores, labels.tolist(), strict=True):
            if column.name == "score":
                column.name = f"score of class {label!r}"
            if column.rounded and reader.audit.in_batches:
                raise too_precise(column.name)
        rows, others = reader.complete(as_column(y, "label"), *scores)
        rows.target, rows.score = places_among(rows.target, labels), as_scores(rows.score)
        return ClassScores(rows, [rows.score, *map(as_scores, others)])

    @cached_property
    def _truth(self) -> Array:
        return self.rows.target.cast(np.int32).block()

    def against_rest(self, own: int) -> Rows:
        return replace(self.rows, target=flag_column(self._truth == own), score=self.scores[own])

    def against_each(self, own: int, shares: Array) -> Rows:
        """As `against_rest`, with the weights of each class times its share."""
        weight = shares[self._truth]
        if self.rows.weight is not None:
            weight *= self.rows.weight.block()
        return replace(self.against_rest(own), weight=Column("weight", weight, weight.dtype))

    @cached_property
    def _members(self) -> list[Array]:
        return [(self._truth == own).nonzero()[0] for own in range(len(self.scores))]

    def against_one(self, own: int, other: int) -> Rows:
        """The rows of two classes, by the first one's score."""
        at = np.concatenate([self._members[own], self._members[other]])
        weight, (codes, size) = self.rows.weight, self.rows.groups
        return Rows(
            flag_column(np.arange(len(at)) < len(self._members[own])),
            self.scores[own].take(at),
            None if weight is None else weight.take(at),
            Groups(None if codes is None else codes[at], size),
        )

    def pooled(self) -> Rows:
        """A row for each row and class."""
        count, weight, (codes, size) = len(self.scores), self.rows.weight, self.rows.groups
        scores = np.concatenate([column.block() for column in self.scores])
        return Rows(
            flag_column((np.arange(count)[:, np.newaxis] == self._truth).ravel()),
            Column("score", scores, scores.dtype),
            None if weight is None else replace(weight, values=np.tile(weight.block(), count)),
            Groups(None if codes is None else np.tile(codes, count), size),
        )

    def ranks(self) -> Rows:
        """The target is how many classes outscore the true one; the score, how many equal it."""
        above, level = np.zeros((2, len(self.rows)), np.int32)

        def rank(rows: slice, scores: Array) -> None:
            own = scores[self._truth[rows], np.arange(scores.shape[1])]
            above[rows] = (scores > own).sum(axis=0, dtype=np.int32)
            level[rows] = (scores == own).sum(axis=0, dtype=np.int32)

        self._each_block(rank)
        target, score = (Column("rank", values, values.dtype) for values in (above, level))
        return replace(self.rows, target=target, score=score)

    def predictions(self) -> ClassRows:
        """Each row predicts its highest score's class, the first one if several tie."""
        best = np.empty(len(self.rows), np.int64)

        def choose(rows: slice, scores: Array) -> None:
            best[rows] = scores.argmax(axis=0)

        self._each_block(choose)
        classes, predicted = Classes(np.arange(len(self.scores))), Column("class", best, best.dtype)
        return ClassRows.of(self.rows, classes, self.rows.target, predicted)

    def _each_block(self, work: Any) -> None:
        size, count = len(self.rows), len(self.scores)
        blocks = slices(0, size, max(tuning.BLOCK_ROWS // min(count, 64), 1))
        thread_map(
            lambda rows: work(rows, np.stack([column.block(rows) for column in self.scores])),
            blocks,
            size * count,
        )


def check_class_count(labels: Array) -> None:
    if len(labels) < 2:
        raise InputError("Class scores need two classes or more. List them all in labels.")


def flag_column(flags: Array) -> Column:
    """Booleans as the target of binary rows."""
    return Column("label", flags.view(np.uint8), np.dtype(np.uint8))
