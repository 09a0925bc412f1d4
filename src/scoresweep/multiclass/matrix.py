"""The confusion matrix of any number of classes."""

from __future__ import annotations

import html
from functools import cached_property
from typing import Any, Literal

import numpy as np

from scoresweep.aliases import Array, Data, Floats, Missing, pl
from scoresweep.errors import InputError
from scoresweep.inputs.classes import MAX_CLASSES, check_labels, read_predictions
from scoresweep.inputs.options import check_choice, check_count
from scoresweep.inputs.reader import Reader
from scoresweep.multiclass.counts import Cells, count_cells
from scoresweep.query.columns import class_series, typed
from scoresweep.query.subject import warn_undefined

_SHOWN_CLASSES = 12
_SHOWN_IN_HTML = 30
_LONGEST_NAME = 16


class ConfusionMatrix:
    """Rows, or their weight, by true and predicted class. Make one with `confusion_matrix`.

    Only the cells that have rows are kept, so many classes cost little until `counts` is read.
    """

    def __init__(self, labels: Array, cells: Cells, weighted: bool) -> None:
        self._labels = labels
        self._cells = cells._replace(mass=typed("rows", cells.mass, weighted))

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
        """Shares of each true class (a row sums to 1), of each predicted class, or of all rows.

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
        """`true, predicted, rows` of the `k` fullest cells off the diagonal, the fullest first."""
        check_count("k", k, 0)
        true, predicted, mass = self._cells
        wrong = (true != predicted).nonzero()[0]
        top = wrong[(-mass[wrong]).argsort(kind="stable")[:k]]
        labels = class_series(self._labels)
        return pl.DataFrame(
            {"true": labels[true[top]], "predicted": labels[predicted[top]], "rows": mass[top]}
        )

    def __repr__(self) -> str:
        names, *rows = self._texts(_SHOWN_CLASSES, _LONGEST_NAME)
        lines = [["true \\ predicted", *names]]
        lines += [[name, *row] for name, row in zip(names, rows, strict=True)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.rjust, line, widths)) for line in lines]
        return "\n".join([self._title(_SHOWN_CLASSES), *table])

    def _repr_html_(self) -> str:
        names, *rows = self._texts(_SHOWN_IN_HTML, 4 * _LONGEST_NAME)
        heads = [f"<th>{html.escape(name)}</th>" for name in names]
        body = "".join(
            f"<tr>{head}{''.join(f'<td>{cell}</td>' for cell in row)}</tr>"
            for head, row in zip(heads, rows, strict=True)
        )
        return (
            f"<table><caption>{self._title(_SHOWN_IN_HTML)}</caption><thead><tr>"
            f"<th>true \\ predicted</th>{''.join(heads)}</tr></thead><tbody>{body}</tbody></table>"
        )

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
        """The names of the first classes, and then their rows."""
        names = [str(label) for label in self._labels[:most].tolist()]
        # Control characters would act on a terminal.
        names = [name if name.isprintable() else repr(name) for name in names]
        names = [name if len(name) <= longest else name[: longest - 3] + "..." for name in names]
        corner = self._dense(self._cells.mass, len(names)).tolist()
        return [names, *([_number(cell) for cell in row] for row in corner)]


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def confusion_matrix(
    y: Data,
    predicted: Data,
    *,
    labels: Data | None = None,
    weight: Data | None = None,
    missing: Missing = "raise",
) -> ConfusionMatrix:
    """Count the rows by true and predicted class.

    The classes are those found in either column, sorted. `labels` sets their order and may add
    some that have no rows; it must list every class that has.

    >>> matrix = confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> matrix.labels, matrix.counts.tolist()
    (['cat', 'dog'], [[1, 1], [0, 1]])
    """
    names = check_labels(labels)
    rows = read_predictions(Reader(weight, missing), y, predicted, names)
    cells = count_cells(rows)
    if names is None:
        names, cells = without_empty_classes(rows.classes.values, cells)
    return ConfusionMatrix(names, cells, weight is not None)


def without_empty_classes(values: Array, cells: Cells) -> tuple[Array, Cells]:
    used = np.zeros(len(values), bool)
    used[cells.true] = used[cells.predicted] = True
    places = used.cumsum() - 1
    return values[used], Cells(places[cells.true], places[cells.predicted], cells.mass)
