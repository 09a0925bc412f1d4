"""Intervals for rates at given thresholds, and for their ratios. Arrays in, arrays out."""

from collections.abc import Mapping, Sequence

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.inputs.options import check_choice
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, SQUARES
from scoresweep.uncertainty.intervals import Confidence, Values, effective_rows

RATES = {name: m.parts for name, m in CONFUSION_METRICS.items() if m.parts is not None}


def wilson(hits: Array, misses: Array, z: Values, correction: Values = 0.5) -> Array:
    """The least share of hits, by Wilson's interval with continuity correction (Newcombe 1998)."""
    with np.errstate(all="ignore"):
        total, fewer = hits + misses, np.maximum(hits - correction, 0)
        root = z * np.sqrt(fewer * (total - fewer) / total + z * z / 4)
        return np.asarray(fewer * (fewer / total) / (fewer + z * z / 2 + root))


def share_ends(sides: Array, weights: Array, z: Values, correction: Values = 0.5) -> Array:
    """Of the first side's share. Wilson's is of the rows, and their weights then scale its odds."""
    least = wilson(rows := sides / weights, rows[::-1], z, correction)
    own, other = least * weights, (1 - least) * weights[::-1]
    return np.asarray([own[0], other[1]] / (own + other))


def rate_interval(
    name: str,
    cells: Mapping[str, Array],
    confidence: Confidence,
    chosen: bool = False,
    least_weights: Values = 0,
) -> Partial:
    """The columns of an `Interval`, for one of `RATES`.

    `cells` has tp, fp, fn and tn and, if they are weighted, tp_squares and so on. If they are at a
    threshold that was `chosen` to flatter them, the worse end gets half the tail and one more row.
    """
    check_choice("metric", name, RATES)
    z, parts = confidence.z, [[COUNTS.index(cell) for cell in part] for part in RATES[name]]
    mass = stacked(cells, COUNTS)
    sides, weights = np.array([mass[part].sum(axis=0) for part in parts]), np.ones((2, 1))
    with np.errstate(all="ignore"):
        if confidence.weights_are == "sampling" and SQUARES[0] in cells:
            each = np.fmax(row_weights(mass, stacked(cells, SQUARES), z), least_weights)
            padded = mass + z * z * each  # so that an empty cell counts too
            shares = [padded[part] / padded[part].sum(axis=0) for part in parts]
            weights = np.array([(s * each[p]).sum(0) for s, p in zip(shares, parts, strict=True)])
        worse = chosen * CONFUSION_METRICS[name].direction == np.array([[1], [-1]])
        wary = Confidence(1 - confidence.tail).z if chosen else z
        low, high = share_ends(sides, weights, np.where(worse, wary, z), 0.5 + worse)
        estimate = sides[0] / sides.sum(axis=0)
    return {"estimate": estimate, "low": low, "high": high, "std_error": (high - low) / (2 * z)}


def stacked(cells: Mapping[str, Array], names: Sequence[str]) -> Array:
    return np.array([np.ravel(cells[name]) for name in names], np.float64)


def row_weights(mass: Array, squares: Array, z: float) -> Array:
    """What a row of tp, fp, fn and tn weighs. A cell with few rows may lack its heavy ones.

    So it moves toward what the other cells imply, if weights are a factor for the class times a
    factor for being flagged.
    """
    rows = effective_rows(mass, squares)
    own = mass / rows
    same_class, same_flag, opposite = own[[2, 3, 0, 1]], own[[1, 0, 3, 2]], own[::-1]
    implied = same_class * (same_flag / opposite)
    for fallback in (same_class, own, np.fmax.reduce(own)):
        implied = np.where(implied == implied, implied, fallback)
    return np.asarray(np.fmax(own, implied * (own / implied) ** (rows / (rows + z * z))))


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
