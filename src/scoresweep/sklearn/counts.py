"""Counts of predicted labels: accuracy, the confusion matrix, and what the rates are made of."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import Partial, take
from scoresweep.errors import InputError, warn
from scoresweep.inputs.classes import MAX_CLASSES, ClassRows, encode, places_of, too_many_classes
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.options import shown
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.losses import MeanLoss
from scoresweep.multiclass.counts import CLASS_COUNTS, ClassCounts, count_entries
from scoresweep.multiclass.matrix import without_empty_classes
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.describing import with_parameters


@dataclass
class Predictions:
    """Two columns of classes."""

    rows: ClassRows

    @property
    def weighted(self) -> bool:
        return self.rows.weight is not None

    @cached_property
    def _counts(self) -> Partial:
        return answer_one(self.rows, ClassCounts())

    @property
    def classes(self) -> Array:
        return self._counts["class"]

    def by_label(self, labels: Array | None) -> Partial:
        """tp, fp and fn of each label; zeros for one that has no rows."""
        counts = {name: self._counts[name] for name in CLASS_COUNTS}
        if labels is None:
            return counts
        padded = {name: np.append(values, 0) for name, values in counts.items()}
        return take(padded, places_of(labels, self.classes))

    def right_and_wrong(self) -> tuple[float, float]:
        return self._counts["tp"].sum(), self._counts["fn"].sum()


class Indicators:
    """Two matrices with a column for each label, both dense or both sparse."""

    def __init__(self, true: Any, predicted: Any, weight: Column | None) -> None:
        if true.shape != predicted.shape:
            raise InputError(f"y_true has the shape {true.shape} but y_pred has {predicted.shape}.")
        sparse = [type(matrix) for matrix in (true, predicted) if parameters.is_sparse(matrix)]
        if sparse:
            true, predicted = (sparse[0](matrix, dtype=np.float64) for matrix in (true, predicted))
        self._matrices = true, predicted
        self.weights = None if weight is None else weight.block()
        self.weighted, self.classes = weight is not None, np.arange(true.shape[1])

    def _flags(self, labels: Array | None) -> list[Any]:
        """Where a label is both true and predicted, only predicted, and only true."""
        for matrix in self._matrices:
            if (low := matrix.min()) and (high := matrix.max()) and low != high:
                raise InputError(
                    f"An indicator matrix holds {low} and {high}, which would both count as "
                    "present. Pass 0 and 1."
                )
        true, predicted = (matrix != 0 for matrix in self._matrices)
        if labels is not None:
            if labels.dtype.kind not in "iu" or not np.isin(labels, self.classes).all():
                raise InputError(
                    f"All labels must be in [0, {len(self.classes)}) for this multilabel target, "
                    f"but they are {shown(labels)}."
                )
            true, predicted = true[:, labels], predicted[:, labels]
        both = true.multiply(predicted) if parameters.is_sparse(true) else true & predicted
        return [both, predicted > true, true > predicted]

    def by_label(self, labels: Array | None) -> Partial:
        sums = (_sums(flags, 0, self.weights) for flags in self._flags(labels))
        return dict(zip(CLASS_COUNTS, sums, strict=True))

    def by_sample(self, labels: Array | None) -> Partial:
        present = 1 if self.weights is None else self.weights > 0
        sums = (_sums(flags, 1) * present for flags in self._flags(labels))
        return dict(zip(CLASS_COUNTS, sums, strict=True))

    def right_and_wrong(self) -> tuple[float, float]:
        wrong = _sums(self._matrices[0] != self._matrices[1], 1) > 0
        weights = 1 if self.weights is None else self.weights
        return (~wrong * weights).sum(), (wrong * weights).sum()


@dataclass(frozen=True)
class _Matches(MeanLoss):
    """Accuracy of numbers in one pass, with no list of classes."""

    def loss(self, target: Array, score: Array) -> Array:
        return np.equal(target, score)


def _sums(flags: Any, axis: int, weights: Array | None = None) -> Array:
    if parameters.is_sparse(flags):
        sums = flags.sum(axis=axis) if weights is None else flags.T @ weights
    elif weights is None:  # several times faster than `sum` for few columns
        sums = np.einsum("ij->" + "ji"[axis], flags.view(np.uint8), dtype=np.int64)
    else:
        sums = np.einsum("ij,i->j", flags, weights)
    return np.asarray(sums, np.float64).ravel()


def _read_targets(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[Any, Any, Column | None]:
    parameters.check_arrays(y_true=y_true, y_pred=y_pred, sparse=True)
    parameters.check_arrays(sample_weight=sample_weight, optional=True)
    true, predicted = targets.read_target(y_true, "y_true"), targets.read_target(y_pred, "y_pred")
    weight = targets.read_weights(sample_weight)
    targets.check_lengths(true, predicted, weight)
    if isinstance(true, Column) != isinstance(predicted, Column):
        raise InputError(
            "Classification metrics can't handle a mix of class labels and multilabel-indicator "
            "targets. Pass y_true and y_pred in one form."
        )
    return true, predicted, weight


def read_pair(y_true: Any, y_pred: Any, sample_weight: Any) -> Predictions | Indicators:
    return _pair(*_read_targets(y_true, y_pred, sample_weight))


def read_classes(y_true: Any, y_pred: Any, sample_weight: Any) -> Predictions:
    parameters.check_arrays(y_true=y_true, y_pred=y_pred)
    pair = read_pair(y_true, y_pred, sample_weight)
    if isinstance(pair, Indicators):
        raise InputError("multilabel-indicator is not supported. Pass one column of classes.")
    return pair


def _pair(true: Any, predicted: Any, weight: Column | None) -> Predictions | Indicators:
    if not isinstance(true, Column):
        return Indicators(true, predicted, weight)
    classes, (true, predicted) = encode([true, predicted], targets.ANY_NUMBER)
    return Predictions(ClassRows(true, predicted, weight, Groups(), classes=classes))


def read_labels(labels: Any, classes: Array) -> Array | None:
    if labels is None:
        return None
    listed = targets.as_array(labels, "labels")
    if listed.ndim != 1 or not len(listed):
        raise InputError("'labels' should contain at least one label, in a flat list.")
    if isinstance(listed.item(0), str) != isinstance(classes.item(0), str):
        raise InputError(
            f"labels has {shown(listed)} but the data has {shown(classes)}. Pass one type."
        )
    return listed


@with_parameters(normalize="False gives the number of those rows, not their share.")
def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The share of the rows that are predicted exactly.

    Returns
    -------
    float

    Examples
    --------
    >>> accuracy_score([0, 1, 2, 3], [0, 2, 1, 3])
    0.5
    """
    parameters.check_flag("normalize", normalize)
    true, predicted, weight = _read_targets(y_true, y_pred, sample_weight)
    if isinstance(true, Column) and TEXT not in (true.dtype, predicted.dtype):
        found = answer_one(Rows(true, predicted, weight, Groups()), _Matches())
        right, total = found["loss"][0], found["mass"][0]
    else:
        right, wrong = _pair(true, predicted, weight).right_and_wrong()
        total = right + wrong
    return float(right / total if normalize else right)


@with_parameters(
    y_true="The true labels.",
    normalize='Give shares of each "true" class, of each "pred" class, or of "all" the rows.',
)
def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> Array:
    """Count the rows by true and predicted class.

    Returns
    -------
    numpy.ndarray
        True classes in rows, predicted classes in columns.

    Examples
    --------
    >>> confusion_matrix([0, 0, 1], [0, 1, 1]).tolist()
    [[1, 1], [0, 1]]
    """
    parameters.check_arrays(labels=labels, optional=True)
    parameters.check_option("normalize", normalize, ("true", "pred", "all", None))
    pair = read_classes(y_true, y_pred, sample_weight)
    cells = count_entries(pair.rows)
    classes, (true, predicted, mass) = without_empty_classes(pair.rows.classes.values, cells)
    if (listed := read_labels(labels, classes)) is not None:
        places, classes = places_of(classes, listed), listed
        true, predicted = places[true], places[predicted]
        if true.max() < 0:
            raise InputError("At least one label specified must be in y_true.")
        kept = (true >= 0) & (predicted >= 0)
        true, predicted, mass = true[kept], predicted[kept], mass[kept]
    elif len(classes) > MAX_CLASSES:
        raise too_many_classes("data", MAX_CLASSES)
    whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    if normalize is not None:
        margin = {"true": true, "pred": predicted, "all": np.zeros_like(true)}[normalize]
        totals = np.bincount(margin, mass)[margin]
        mass, whole = mass / np.where(totals > 0, totals, 1), False
    matrix = np.zeros((len(classes), len(classes)), np.int64 if whole else np.float64)
    matrix[true, predicted] = mass
    warn_of_one_label(classes)
    return matrix


def warn_of_one_label(classes: Array) -> None:
    if len(classes) == 1:
        warn("A single label was found in 'y_true' and 'y_pred'. Are some missing?", UserWarning)
