"""Sums, means and moments for each group."""

import math

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import segment_sums, sizes_of
from scoresweep.engine.summary import Partial
from scoresweep.inputs.rows import Groups
from scoresweep.kernels.counting import count_codes
from scoresweep.kernels.sums import add_by_slot


def group_sums(values: Array, groups: Groups, weights: Array | None = None) -> Array:
    if weights is not None:
        values = values * weights
    if groups.codes is None:
        if values.dtype.kind == "b":
            return np.array([np.count_nonzero(values)], np.float64)
        return np.add.reduce(values, keepdims=True, dtype=np.float64)
    sums, values = np.zeros((groups.size, 2)), values.astype(np.float64, copy=False).view()
    values.setflags(write=False)
    add_by_slot(values, groups.codes, sums)
    # An overflow to infinity leaves NaN as the error.
    return np.where(np.isinf(sums[:, 0]), sums[:, 0], sums[:, 0] + sums[:, 1])


def loss_sums(losses: Array, groups: Groups, weights: Array | None) -> Array:
    """`group_sums` of values from 0 up. A sum is 0 only if they all are, so an underflow shows."""
    try:
        with np.errstate(under="raise"):
            return group_sums(losses, groups, weights)
    except FloatingPointError:
        with np.errstate(under="ignore"):
            least = np.where(losses > 0, math.ulp(0), 0)
            return group_sums(np.maximum(losses * weights, least), groups)


def group_mass(rows: int, groups: Groups, weights: Array | None) -> Array:
    if weights is not None:
        return group_sums(weights, groups)
    if groups.codes is None:
        return np.array([float(rows)])
    counts, codes = np.zeros(groups.size, np.int64), groups.codes.view()
    codes.setflags(write=False)
    count_codes(codes, 0, counts)
    return counts.astype(np.float64)


def merged_means(means: Array, weights: Array, offsets: Array) -> Array:
    """Parts without weight have no mean, and do not count."""
    with np.errstate(all="ignore"):
        shares = weights / np.repeat(segment_sums(weights, offsets), sizes_of(offsets))
        total = segment_sums(np.where(weights > 0, means * shares, 0), offsets)
        return total / segment_sums(shares, offsets)


def _in_two_parts(values: Array) -> tuple[Array, Array | float]:
    """Floats whose exact sum is the value: a 64-bit integer has more bits than one float holds."""
    if values.dtype.kind == "f":
        return values, 0.0
    low = np.fmod(values, 2048)
    return (values - low).astype(np.float64), low.astype(np.float64)


def difference(first: Array, second: Array) -> Array:
    """In float64, without rounding large integers first."""
    if first.dtype.kind == second.dtype.kind == "f":
        return np.subtract(first, second)
    (high, low), (other_high, other_low) = _in_two_parts(first), _in_two_parts(second)
    return np.add(high - other_high, low - other_low)  # type: ignore[no-any-return]


def moments(values: Array, groups: Groups, weights: Array | None) -> Partial:
    """`mass`, the mean as `anchor + shift`, and `scatter`, the summed squares about the mean.

    The anchor is one of the values, as a float, so a large common offset cancels exactly.
    """
    anchor = np.zeros(groups.size, values.dtype)
    if groups.codes is not None:
        anchor[groups.codes] = values
    elif len(values):
        anchor[0] = values[0]
    found = _moments_about(difference(values, _each_row(anchor, groups)), groups, weights)
    anchor, rest = _in_two_parts(anchor)
    return {"anchor": anchor, **found, "shift": found["shift"] + rest}


def merged_moments(parts: Partial, offsets: Array) -> Partial:
    size, mass = len(offsets) - 1, parts["mass"]
    codes = np.repeat(np.arange(size, dtype=np.int32), sizes_of(offsets))
    groups = Groups() if size == 1 else Groups(codes, size)
    chosen, filled = offsets[:-1].copy(), mass > 0
    chosen[codes[filled]] = filled.nonzero()[0]
    anchor, shift = parts["anchor"][chosen], parts["shift"][chosen]
    with np.errstate(all="ignore"):
        means = parts["anchor"] - _each_row(anchor, groups)
        means += parts["shift"] - _each_row(shift, groups)
        between = _moments_about(np.where(filled, means, 0), groups, mass)
    between["scatter"] += segment_sums(np.where(filled, parts["scatter"], 0), offsets)
    return {"anchor": anchor, **between, "shift": between["shift"] + shift}


def _moments_about(offsets: Array, groups: Groups, weights: Array | None) -> Partial:
    mass = group_mass(len(offsets), groups, weights)
    shift = group_sums(offsets, groups, weights) / mass
    offsets -= _each_row(shift, groups)
    offsets *= offsets
    return {"mass": mass, "shift": shift, "scatter": loss_sums(offsets, groups, weights)}


def _each_row(by_group: Array, groups: Groups) -> Array:
    return by_group if groups.codes is None else by_group[groups.codes]
