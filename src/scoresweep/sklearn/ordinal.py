"""Cohen's kappa and the NDCG."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.errors import InputError
from scoresweep.inputs.classes import places_of
from scoresweep.multiclass.agreement import weighted_kappa
from scoresweep.multiclass.counts import count_entries
from scoresweep.multiclass.matrix import without_empty_classes
from scoresweep.query.asking import slice_values
from scoresweep.query.plan import RowOptions
from scoresweep.query.scalars import Measure
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.counts import read_classes, read_labels, warn_of_one_label
from scoresweep.sklearn.describing import with_parameters


@with_parameters(
    y1="The first rater's labels.",
    y2="The second rater's labels.",
    weights='For grades: a "linear" or "quadratic" penalty on the distance between them.',
    replace_undefined_by="The result where kappa is 0/0.",
)
def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Cohen's kappa: the agreement of two raters beyond chance, from -1 to 1.

    Returns
    -------
    float

    Examples
    --------
    >>> cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    parameters.check_arrays(labels=labels, optional=True)
    parameters.check_option("weights", weights, ("linear", "quadratic", None))
    valid = isinstance(replace_undefined_by, numbers.Real) and not abs(replace_undefined_by) > 1
    parameters.require(valid, "replace_undefined_by", replace_undefined_by, "in [-1, 1] or NaN")
    rows = read_classes(y1, y2, sample_weight).rows
    classes, (first, second, mass) = without_empty_classes(rows.classes.values, count_entries(rows))
    if (listed := read_labels(labels, classes)) is not None:
        places, classes = places_of(classes, listed), listed
        first, second = places[first], places[second]
        if first.max() < 0:
            raise InputError("At least one label in `labels` must be present in `y1`.")
    warn_of_one_label(classes)
    kept = (first >= 0) & (second >= 0) & (mass > 0)
    pairs = {"true": first[kept], "predicted": second[kept], "mass": mass[kept]}
    pairs |= {"group": np.zeros(kept.sum(), int), "listed": np.ones(1, bool)}
    with np.errstate(all="ignore"):
        value = float(weighted_kappa(weights, pairs)["value"][0]) if kept.any() else np.nan
    if value != value:
        parameters.warn_undefined("`cohen_kappa_score` is undefined: it needs rows of two labels.")
        return replace_undefined_by
    return value


@with_parameters(
    y_true="The relevance of each item: a matrix with a row for each query.",
    y_score="The scores, with the shape of `y_true`.",
    k="Count only the top `k` items of each query.",
    sample_weight="The weight of each query.",
    ignore_ties="It has no effect: ties are always averaged, since that costs nothing.",
)
def ndcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    sample_weight: Any = None,
    ignore_ties: bool = False,
) -> float:
    """The normalised discounted cumulative gain (NDCG), averaged over the queries.

    Returns
    -------
    float

    Examples
    --------
    >>> round(ndcg_score([[0, 3, 1]], [[0.9, 0.5, 0.1]]), 4)
    0.659
    """
    parameters.check_arrays(y_true=y_true, y_score=y_score)
    parameters.check_arrays(sample_weight=sample_weight, optional=True)
    parameters.check_flag("ignore_ties", ignore_ties)
    valid = k is None or (isinstance(k, numbers.Integral) and k >= 1)
    parameters.require(valid, "k", k, "a whole number of at least 1, or None")
    gains, scores = targets.read_numbers(y_true, "y_true"), targets.read_scores(y_score)
    weight = targets.read_weights(sample_weight)
    targets.check_lengths(gains, scores, weight)
    if gains.shape != scores.shape or gains.ndim != 2 or gains.shape[1] < 2:
        raise InputError(
            f"y_true has the shape {gains.shape} and y_score {scores.shape}. Pass two matrices of "
            "one shape, with a row of two documents or more for each query."
        )
    question = Measure(catalogue.metric("ndcg", k=k if k is None else int(k)))
    values = np.nan_to_num(slice_values(question, RowOptions(axis=1), gains, scores))
    return float(np.average(values, weights=None if weight is None else weight.block()))
