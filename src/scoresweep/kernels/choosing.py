"""Choosing the best step of each group, alone or within a budget that they share."""

import numpy as np

from scoresweep.aliases import Array, Floats
from scoresweep.kernels.areas import FN, FP, TN, TP
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import key_of, larger, score_of, smaller
from scoresweep.kernels.partition import first_at_least
from scoresweep.kernels.sums import add


def fbeta(tp: Floats, fp: Floats, fn: Floats, beta: float) -> Floats:
    """Plain Python, for NumPy and for the kernel below."""
    found = (1 + beta * beta) * tp
    return found / (found + (beta * beta * fn + fp))


_fbeta = helper(fbeta)


@kernel
def fill_fbeta(tp: Array, fp: Array, fn: Array, offsets: Array, beta: Array, merits: Array) -> None:
    """The default cutoff reads every step, and NumPy would make several passes."""
    own = beta[0]
    for step in range(offsets[len(offsets) - 1]):
        merits[u(step)] = _fbeta(tp[u(step)], fp[u(step)], fn[u(step)], own)


@kernel
def first_best(merits: Array, offsets: Array, tolerance: Array, chosen: Array) -> None:
    """Write each group's first step within `slack * max(|best|, floor)` of its best merit.

    `tolerance` has those two. NaN never wins, unless a group has nothing else: then its last step
    is written.
    """
    slack, floor = tolerance[0], tolerance[1]
    for group in range(len(chosen)):
        first, stop = offsets[group], offsets[group + 1]
        top = key_of(-np.inf)  # keys, and no early exit, let both loops vectorise
        for step in range(first, stop):
            merit = merits[u(step)]
            top = smaller(top, key_of(merit if merit == merit else -np.inf))
        best, at = score_of(top), larger(stop - 1, first)
        if abs(best) < np.inf:
            best -= slack * (abs(best) if abs(best) > floor else floor)
        for step in range(first, stop):
            at = smaller(at, step if merits[u(step)] >= best else stop)
        chosen[group] = at


@kernel
def take_steps(
    counts: Array, keys: Array, merits: Array, chosen: Array, own_keys: Array, found: Array
) -> None:
    """Write the key, and the merit, tp, fp, fn and tn, of each chosen step."""
    for group in range(len(chosen)):
        step = chosen[group]
        own_keys[group], found[0, group] = keys[step], merits[step]
        found[1, group], found[2, group] = counts[TP, step], counts[FP, step]
        found[3, group], found[4, group] = counts[FN, step], counts[TN, step]


@kernel
def find_hulls(costs: Array, gains: Array, offsets: Array, corners: Array, slopes: Array) -> int:
    """Write the points on each group's upper convex hull, and the slope up to each; count them.

    A group's first point is always on it, with the slope NaN.
    """
    out = 0
    for group in range(len(offsets) - 1):
        corners[out], slopes[out] = offsets[group], np.nan
        for point in range(offsets[group] + 1, offsets[group + 1]):
            if gains[u(point)] > gains[u(corners[u(out)])]:
                while True:
                    last = u(corners[u(out)])
                    slope = (gains[u(point)] - gains[last]) / abs(costs[u(point)] - costs[last])
                    if not slope > slopes[u(out)]:
                        break
                    out -= 1
                out += 1
                corners[u(out)], slopes[u(out)] = point, slope
        out += 1
    return out


@kernel
def climb_hulls(
    costs: Array, corners: Array, groups: Array, order: Array, room: float, chosen: Array
) -> int:
    """Move groups up to these corners in turn, where there is room; return the first miss or -1."""
    missed, error = -1, 0.0
    for at in order:
        group, start, end = groups[at], corners[at - 1], corners[at]
        if chosen[group] == start:
            left, rounding = add(room, error, costs[start])
            left, rounding = add(left, rounding, -costs[end])
            if left + rounding >= 0:
                chosen[group], room, error = end, left, rounding
            elif missed < 0:
                missed = at
    return missed


@kernel
def stop_before(keys: Array, offsets: Array, key: int, chosen: Array) -> None:
    """Write each group's last point before `key`, or else its first."""
    for group in range(len(chosen)):
        chosen[group] = first_at_least(keys, offsets[group] + 1, offsets[group + 1], key) - 1
