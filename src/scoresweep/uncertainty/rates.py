"""Intervals for rates at given thresholds, and for their ratios. Arrays in, arrays out."""

from collections.abc import Mapping

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.inputs.options import check_choice
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, SQUARES
from scoresweep.uncertainty.intervals import Confidence, effective_rows

RATES = {name: m.parts for name, m in CONFUSION_METRICS.items() if m.parts is not None}

# With this many rows on each side of a rate, Wilson's interval covers 93% with no correction.
_ENOUGH_ROWS = 20
_CLASSES = ("tp", "fn"), ("fp", "tn")


def rate_interval(name: str, cells: Mapping[str, Array], confidence: Confidence) -> Partial:
    """The columns of an `Interval`, for one of `RATES`.

    `cells` has tp, fp, fn and tn and, if they are weighted, tp_squares and so on.
    """
    check_choice("metric", name, RATES)
    parts = RATES[name]
    mass = {name: np.atleast_1d(np.asarray(cells[name], np.float64)) for name in COUNTS}
    hits, misses = (np.sum([mass[name] for name in part], axis=0) for part in parts)
    if confidence.weights_are == "counts" or "tp_squares" not in cells:
        return _wilson(hits, misses, np.ones((2, 1)), confidence)
    both = {name: np.array([mass[name], np.ravel(cells[f"{name}_squares"])]) for name in COUNTS}

    def total(names: tuple[str, ...]) -> Array:
        return np.asarray(sum(both[name] for name in names))

    weights = []
    for part in parts:
        own, raised = np.nan_to_num(_row_weight(total(part))), []
        for name in part:
            related = next(cells for cells in _CLASSES if name in cells)
            usual = np.fmax.reduce([_row_weight(both[cell]) for cell in related])
            usual = np.where(usual > 0, usual, _row_weight(total(COUNTS)))
            # A cell may lack the heavy rows of its class, until it has thrice enough rows.
            unsure = _fewness(effective_rows(*both[name]) / 3)
            raised.append(own + unsure * np.maximum(usual - own, 0))
        weights.append(np.max(raised, axis=0))
    return _wilson(hits, misses, np.array(weights), confidence)


def bin_interval(
    group: Array,
    positives: Array,
    rows: Array,
    positive_squares: Array | None,
    negative_squares: Array | None,
    confidence: Confidence,
) -> Partial:
    """For each bin's rate of positives, which is the precision of flagging that bin alone."""

    def cells(of_positives: Array, of_negatives: Array) -> list[Array]:
        own = [of_positives, of_negatives]
        return own + [np.maximum(np.bincount(group, sums)[group] - sums, 0) for sums in own]

    found = dict(zip(COUNTS, cells(positives, np.maximum(rows - positives, 0)), strict=True))
    if positive_squares is not None and negative_squares is not None:
        found.update(zip(SQUARES, cells(positive_squares, negative_squares), strict=True))
    return rate_interval("precision", found, confidence)


def ratio_interval(rate: Partial, reference: Partial) -> Partial:
    """`estimate`, `low` and `high` of one rate over an independent one (Donner and Zou 2012).

    Both are results of `rate_interval`. Over a rate that may be 0, the upper end is infinite.
    """

    def lowest(top: Partial, bottom: Partial) -> Array:
        product = top["estimate"] * bottom["estimate"]
        near = top["low"] * (2 * top["estimate"] - top["low"])
        far = bottom["high"] * (2 * bottom["estimate"] - bottom["high"])
        root = np.sqrt(np.maximum(product * product - near * far, 0))
        return np.where((near == 0) & (root == 0), 0, near / (product + root))

    with np.errstate(all="ignore"):
        ratio = np.where(
            reference["estimate"] > 0, rate["estimate"] / reference["estimate"], np.nan
        )
        low, high = lowest(rate, reference), 1 / lowest(reference, rate)
    ends = {"estimate": ratio, "low": low, "high": high}
    return {name: np.where(np.isnan(ratio), np.nan, values) for name, values in ends.items()}


def _row_weight(mass_and_squares: Array) -> Array:
    """The weight of equal rows whose sum would vary as much; NaN for no rows."""
    with np.errstate(all="ignore"):
        return np.asarray(mass_and_squares[0] / effective_rows(*mass_and_squares))


def _fewness(rows: Array) -> Array:
    """1 up to one row, falling to 0 at enough rows."""
    return np.asarray(((_ENOUGH_ROWS - rows) / (_ENOUGH_ROWS - 1)).clip(0, 1))


def _wilson(hits: Array, misses: Array, weights: Array, confidence: Confidence) -> Partial:
    """Wilson (1927) on the rows behind each side, with a continuity correction where they are few.

    The sides' `weights` then scale the odds, so one heavy row counts as one row.
    """
    z, rows = confidence.z, np.array([hits, misses]) / weights
    total = rows.sum(axis=0)
    with np.errstate(all="ignore"):
        fewer = np.maximum(rows - _fewness(rows.min(axis=0)) / 2, 0)
        root = z * np.sqrt(fewer * (total - fewer) / total + z * z / 4)
        # For each side, its least share of the rows, and then of the weight.
        least = fewer * (fewer / total) / (fewer + z * z / 2 + root)
        own, other = least * weights, (1 - least) * weights[::-1]
        low, high = own[0] / (own[0] + other[0]), other[1] / (own[1] + other[1])
        estimate = hits / (hits + misses)
    return {"estimate": estimate, "low": low, "high": high, "std_error": (high - low) / (2 * z)}
