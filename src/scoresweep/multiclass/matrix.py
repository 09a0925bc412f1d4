"""The confusion matrix of any number of classes."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

import numpy as np

from scoresweep.aliases import Array, Floats, pl
from scoresweep.errors import InputError, warn_undefined
from scoresweep.inputs.classes import MAX_CLASSES, check_labels, read_predictions
from scoresweep.inputs.options import check_choice, check_count
from scoresweep.inputs.reader import Reader
from scoresweep.multiclass.counts import Entries, count_entries
from scoresweep.printing import html_table, printable, text_table

_SHOWN_CLASSES = 12
_SHOWN_IN_HTML = 30
_LONGEST_NAME = 16


class ConfusionMatrix:
    """Rows, or their weight, by true and predicted class. Make one with `confusion_matrix`.

    Only the cells that have rows are kept, so many classes cost little until `counts` is read.
    `a + b` counts the rows of both, and `sum(matrices)` works too.

    Examples
    --------
    >>> from scoresweep import confusion_matrix
    >>> total = confusion_matrix([0, 0], [0, 1]) + confusion_matrix([1], [1])
    >>> total.labels, total.counts.tolist()
    ([0, 1], [[1, 1], [0, 1]])
    """

    def __init__(self, labels: Array, cells: Entries, weighted: bool, listed: bool = False) -> None:
        self._labels, self._weighted, self._listed = labels, weighted, listed
        self._cells = cells._replace(mass=cells.mass.astype(np.float64 if weighted else np.int64))

    def __add__(self, other: ConfusionMatrix) -> ConfusionMatrix:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        both = [matrix for matrix in (self, other) if len(matrix._labels)]
        if len(both) < 2:
            return both[0] if both else self
        true, predicted = (
            _joined([class_series(m._labels)[m._cells[side]] for m in both]) for side in (0, 1)
        )
        # The cells are rows with weights; classes that `labels` listed keep their order.
        listed = [label for m in both if m._listed for label in m.labels]
        labels = list(dict.fromkeys([*listed, *self.labels, *other.labels])) if listed else None
        mass = np.concatenate([matrix._cells.mass for matrix in both])
        total = count_matrix(Reader(mass), true, predicted, labels)
        weighted = self._weighted or other._weighted
        return ConfusionMatrix(total._labels, total._cells, weighted, total._listed)

    def __radd__(self, other: int) -> ConfusionMatrix:
        return self if isinstance(other, int) and other == 0 else NotImplemented

    @property
    def labels(self) -> list[Any]:
        """The classes, in the order of the rows and of the columns."""
        return list(self._labels.tolist())

    @cached_property
    def counts(self) -> Array:
        """True classes in rows, predicted classes in columns. Whole numbers without weights."""
        counts = self._dense(self._cells.mass, len(self._labels))
        counts.setflags(write=False)
        return counts

    def normalized(self, over: Literal["true", "predicted", "all"] = "true") -> Floats:
        """The matrix as shares in place of counts.

        Parameters
        ----------
        over : {"true", "predicted", "all"}, default "true"
            With "true" each row sums to 1, and the diagonal is each class's recall. With
            "predicted" each column does, and it is the precision. With "all" the whole matrix does.

        Returns
        -------
        numpy.ndarray
            NaN for a class that has no rows.

        Examples
        --------
        >>> from scoresweep import confusion_matrix
        >>> confusion_matrix([0, 0, 1], [0, 1, 1]).normalized("true").tolist()
        [[0.5, 0.5], [0.0, 1.0]]
        """
        check_choice("over", over, ("true", "predicted", "all"))
        shares = self._dense(self._cells.mass.astype(np.float64), len(self._labels))
        totals = shares.sum(axis={"true": 1, "predicted": 0, "all": None}[over], keepdims=True)
        if not totals.all():
            warn_undefined("Part of the normalized matrix", "rows in each class")
        with np.errstate(invalid="ignore"):
            shares /= totals
        return shares

    def most_confused(self, k: int = 10) -> pl.DataFrame:
        """The most common mistakes, the commonest first.

        Parameters
        ----------
        k : int, default 10
            How many pairs of classes to list.

        Returns
        -------
        polars.DataFrame
            The `true` class, the `predicted` class and the number of `rows`.

        Examples
        --------
        >>> from scoresweep import confusion_matrix
        >>> confusion_matrix(["cat", "cat", "dog"], ["dog", "dog", "cat"]).most_confused(1).rows()
        [('cat', 'dog', 2)]
        """
        check_count("k", k, 0)
        true, predicted, mass = self._cells
        wrong = (true != predicted).nonzero()[0]
        top = wrong[(-mass[wrong]).argsort(kind="stable")[:k]]
        labels = class_series(self._labels)
        return pl.DataFrame(
            {"true": labels[true[top]], "predicted": labels[predicted[top]], "rows": mass[top]}
        )

    def __repr__(self) -> str:
        table = text_table(self._texts(_SHOWN_CLASSES, _LONGEST_NAME), to_left=())
        return f"{self._title(_SHOWN_CLASSES)}\n{table}"

    def _repr_html_(self) -> str:
        rows = self._texts(_SHOWN_IN_HTML, 4 * _LONGEST_NAME)
        return html_table(rows, self._title(_SHOWN_IN_HTML))

    def _dense(self, mass: Array, size: int) -> Array:
        """The first `size` rows and columns."""
        if size > MAX_CLASSES:
            raise InputError(
                f"A full matrix holds up to {MAX_CLASSES:,} classes, but there are {size:,}. "
                "Use most_confused or classification_report."
            )
        true, predicted, _ = self._cells
        inside = (true < size) & (predicted < size)
        dense = np.zeros((size, size), mass.dtype)
        dense[true[inside], predicted[inside]] = mass[inside]
        return dense

    def _title(self, most: int) -> str:
        size, rows = len(self._labels), _number(self._cells.mass.sum().item())
        part = f" (the first {most} classes; see most_confused)" * (size > most)
        return f"ConfusionMatrix of {size:,} class{'es' * (size != 1)}, {rows} rows{part}"

    def _texts(self, most: int, longest: int) -> list[list[str]]:
        """The corner of the first classes, with their names above and beside it."""
        names = [printable(str(label)) for label in self._labels[:most].tolist()]
        names = [name if len(name) <= longest else name[: longest - 3] + "..." for name in names]
        corner = self._dense(self._cells.mass, len(names)).tolist()
        rows = ([name, *map(_number, row)] for name, row in zip(names, corner, strict=True))
        return [["true \\ predicted", *names], *rows]


def _joined(labels: list[pl.Series]) -> pl.Series:
    if len({one.dtype.is_numeric() or one.dtype == pl.Boolean for one in labels}) > 1:
        raise InputError(
            f"The classes are {labels[0].dtype} and {labels[1].dtype}. Give them one type."
        )
    return pl.concat([one.to_frame("") for one in labels], how="vertical_relaxed").to_series()


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def count_matrix(reader: Reader, y: Any, predicted: Any, labels: Any) -> ConfusionMatrix:
    names = check_labels(labels)
    rows = read_predictions(reader, y, predicted, names)
    cells = count_entries(rows)
    if names is None:
        names, cells = without_empty_classes(rows.classes.values, cells)
    return ConfusionMatrix(names, cells, rows.weight is not None, listed=labels is not None)


def class_series(labels: Array) -> pl.Series:
    if labels.dtype != object:
        return pl.Series(labels)
    return pl.Series(labels.tolist(), dtype=None if len(labels) else pl.String)


def without_empty_classes(values: Array, cells: Entries) -> tuple[Array, Entries]:
    used = np.zeros(len(values), bool)
    used[cells.true] = used[cells.predicted] = True
    places = used.cumsum() - 1
    return values[used], Entries(places[cells.true], places[cells.predicted], cells.mass)
