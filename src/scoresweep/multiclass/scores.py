"""A column of scores for each class, and the binary problems that are drawn from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.arrow_types import frame_from_arrow, readable
from scoresweep.inputs.classes import (
    MAX_CLASSES,
    Classes,
    ClassRows,
    check_labels,
    classes_in,
    places_among,
)
from scoresweep.inputs.coercion import as_array, as_column, is_pandas, is_polars, pandas_series
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import shown
from scoresweep.inputs.reader import Reader, as_scores, check_probabilities, numeric
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.vectors import (
    holds_vectors,
    is_spark_vector,
    is_vector_object,
    vector_item,
    vector_sizes,
)
from scoresweep.multiclass.naming import in_order_of
from scoresweep.threads import slices, thread_map


def in_polars(scores: Any) -> Any:
    """Arrow data, and a pandas column of lists or vectors, go to Polars. Others are unchanged."""
    if is_pandas(scores):
        nested = scores.ndim == 1 and scores.dtype.kind == "O" and len(scores) > 0
        first = next(iter(scores.dropna()), None) if nested else None
        several = isinstance(first, list | dict | np.ndarray) or is_vector_object(first)
        return pandas_series(scores) if several else scores
    if type(scores).__module__.startswith("pyarrow"):
        is_table = hasattr(scores, "column_names")
        return frame_from_arrow(scores) if is_table else pl.Series(readable(scores, "score"))
    return scores


def width_of(scores: Any) -> int:
    """How many scores each row has, for data of any kind."""
    if is_polars(scores := in_polars(scores), "Series"):
        if holds_vectors(scores.dtype):
            return max(vector_sizes(scores), default=0)
        return len(getattr(scores.dtype, "fields", "."))
    shape: Any = getattr(scores, "shape", ())
    if isinstance(scores, list | tuple) and scores:
        row = scores[0]
        shape = (0, len(row)) if isinstance(row, list | tuple) else (0, *getattr(row, "shape", ()))
    return int(shape[1]) if isinstance(shape, tuple) and len(shape) == 2 else 1


def columns_of(scores: Any, size: int | None = None) -> tuple[list[Any], list[Any]]:
    """The columns of a matrix, a frame or a column of lists, and their names if they have any.

    Lists must have `size` items, if that is given.
    """
    if is_polars(scores := in_polars(scores), "Series"):
        if not isinstance(scores.dtype, pl.Struct) or is_spark_vector(scores.dtype):
            return _list_items(scores, size or width_of(scores)), []
        scores = scores.struct.unnest()
    if is_polars(scores, "DataFrame"):
        return scores.get_columns(), scores.columns
    if is_pandas(scores) and scores.ndim == 2:
        return [column for _, column in scores.items()], list(scores.columns)
    try:
        matrix = as_array(scores)
    except InputError:
        raise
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
    if not holds_vectors(scores.dtype):
        raise InputError(
            f"The {name} has type {scores.dtype}, but it needs a score for each class. Pass an "
            "Array or List column, or a dict from each class to its column. For predicted "
            'classes, evaluate takes task="multiclass".'
        )
    if wrong := [found for found in vector_sizes(scores) if found != size]:
        raise InputError(
            f"The {name} has a row of {wrong[0]} scores, but there are {size:,} classes. Give one "
            "score for each class in labels."
        )
    return [vector_item(scores, at).alias(f"{scores.name}[{at}]") for at in range(size)]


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
    listed, truth = check_labels(labels), as_column(y, "label")
    check_row_order(truth, scores)
    columns, names = columns_of(scores, None if listed is None else len(listed))
    labels = classes_in(truth, reader.ignore) if listed is None else listed
    if len(columns) != len(labels):
        raise InputError(
            f"There are {len(columns)} columns of scores for {len(labels):,} classes "
            f"({shown(labels)}). Pass labels, with the class of each column in order. To rate "
            "each column as a binary score of its own, pass y[:, None] and axis=0."
        )
    columns = in_order_of(labels, columns, names, listed is not None)
    return ClassScores.read(reader, truth, columns, labels)


@dataclass
class ClassScores:
    """Checked rows, whose target is the place of the true class among the `scores`."""

    rows: Rows
    scores: Sequence[Column]

    @staticmethod
    def read(reader: Reader, y: Any, columns: Sequence[Any], labels: Array) -> ClassScores:
        check_class_count(labels, len(columns))
        scores = [numeric(column, "score") for column in columns]
        for column, label in zip(scores, labels.tolist(), strict=True):
            if column.name == "score":
                column.name = f"score of class {label!r}"
        rows, others = reader.complete(as_column(y, "label"), *map(reader.scores, scores))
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
        weight = self.rows.weight
        return Rows(
            flag_column(np.arange(len(at)) < len(self._members[own])),
            self.scores[own].take(at),
            None if weight is None else weight.take(at),
            self.rows.groups.take(at),
        )

    def pooled(self) -> Rows:
        """A row for each row and class."""
        count, weight, groups = len(self.scores), self.rows.weight, self.rows.groups
        scores = np.concatenate([column.block() for column in self.scores])
        return Rows(
            flag_column((np.arange(count)[:, np.newaxis] == self._truth).ravel()),
            Column("score", scores, scores.dtype),
            None if weight is None else replace(weight, values=np.tile(weight.block(), count)),
            groups if groups.codes is None else replace(groups, codes=np.tile(groups.codes, count)),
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

    @cached_property
    def top(self) -> tuple[Column, Column]:
        """Each row's highest score, and the place of its class: the first one if several tie."""
        highest = np.empty(len(self.rows), np.result_type(*{c.dtype for c in self.scores}))
        places = np.empty(len(self.rows), np.int64)

        def choose(rows: slice, scores: Array) -> None:
            highest[rows], places[rows] = scores.max(axis=0), scores.argmax(axis=0)

        self._each_block(choose)
        return as_column(highest, "top score"), as_column(places, "class")

    def predictions(self) -> ClassRows:
        """Each row predicts its highest score's class."""
        classes = Classes.listed(len(self.scores))
        return ClassRows.of(self.rows, classes, self.rows.target, self.top[1])

    def true_probabilities(self) -> Rows:
        """Positive rows, scored by the probability of their true class: for the log loss."""
        own = self._of_probabilities(lambda scores, true: scores[true])
        return replace(self.rows, target=flag_column(np.ones(len(own), bool)), score=own)

    def squared_errors(self) -> Rows:
        """The score is a row's Brier loss. Of two classes it is halved, as of one column."""

        def loss(scores: Array, true: tuple[Array, Array]) -> Array:
            errors = scores.astype(np.float64, copy=False)
            errors[true] -= 1
            total: Array = np.einsum("ij,ij->j", errors, errors)
            return total / 2 if len(scores) == 2 else total

        return replace(self.rows, score=self._of_probabilities(loss))

    def confidences(self) -> Rows:
        """Whether the top class is the true one, scored by its probability."""
        self._check_probabilities()
        highest, places = self.top
        return replace(self.rows, target=flag_column(places.block() == self._truth), score=highest)

    def _of_probabilities(self, value: Callable[[Array, tuple[Array, Array]], Array]) -> Column:
        """`value` takes some rows' scores by (class, row), and the index of their true classes."""
        self._check_probabilities()
        values = np.empty(len(self.rows))

        def fill(rows: slice, scores: Array) -> None:
            values[rows] = value(scores, (self._truth[rows], np.arange(scores.shape[1])))

        self._each_block(fill)
        return as_column(values, "score")

    def _check_probabilities(self) -> None:
        """Rows must sum to 1, but for what rounding each score to two decimals could explain."""
        for column in self.scores:
            check_probabilities(column)
        slack = min(0.005 * len(self.scores), 0.05) + 1e-6

        def check(rows: slice, scores: Array) -> None:
            sums = scores.sum(axis=0, dtype=np.float64)
            if (wrong := np.abs(sums - 1) > slack).any():
                raise InputError(
                    f"The probabilities of a row's classes must sum to 1, but one row's sum to "
                    f"{sums[wrong.argmax()]:.6g}. Give every class a column, or divide each row by "
                    "its sum."
                )

        self._each_block(check)

    def _each_block(self, work: Callable[[slice, Array], None]) -> None:
        size, count = len(self.rows), len(self.scores)
        blocks = slices(0, size, max(tuning.BLOCK_ROWS // min(count, 64), 1))
        thread_map(
            lambda rows: work(rows, np.stack([column.block(rows) for column in self.scores])),
            blocks,
            size * count,
        )


def check_class_count(labels: Array, most: int = MAX_CLASSES) -> None:
    """A table has a lane for each class before it reads a row, so there it takes fewer."""
    if len(labels) < 2:
        raise InputError("Class scores need two classes or more. List them all in labels.")
    if len(labels) > most:
        raise InputError(
            f"labels lists {len(labels):,} classes, but tables and expressions take scores of up "
            f"to {most:,}. List only the classes that have a score, or call the metric on data."
        )


def flag_column(flags: Array) -> Column:
    """Booleans as the target of binary rows."""
    return Column("label", flags.view(np.uint8), np.dtype(np.uint8))
