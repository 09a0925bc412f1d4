"""Choosing a few steps that keep the shape of a curve."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FN, FP, TN, TP
from scoresweep.kernels.compiling import helper, kernel


@helper
def _cell(counts: Array, step: int, cells: int) -> int:
    """The ROC curve is cut into cells of equal length, counting its rise plus its run."""
    rise = counts[TP, step] / (counts[TP, step] + counts[FN, step])
    run = counts[FP, step] / (counts[FP, step] + counts[TN, step])
    length = (rise if rise > 0 else 0.0) + (run if run > 0 else 0.0)  # NaN, with a class missing
    return int(length * (cells / 2)) if length * (cells / 2) < cells else cells - 1


@kernel
def thin_steps(counts: Array, offsets: Array, with_origin: bool, most: int, found: Array) -> int:
    """List the first and last step of each cell, or all of a group that has at most `most`.

    The rows of `found` get the step, its group, its cell and, for the first of a group, the
    group's number of steps. Returns the length of the list.
    """
    out, cells = 0, most // 2
    for group in range(len(offsets) - 1):
        step, stop = offsets[group], offsets[group + 1]
        if step < stop and not with_origin:
            step += counts[TP, step] + counts[FP, step] == 0
        total = uncounted = stop - step
        while step < stop:
            cell, last, span = _cell(counts, step, cells), step, 1
            while total > most and last + span < stop and _cell(counts, last + span, cells) <= cell:
                span *= 2  # gallop, then bisect
            while span > 1:
                span >>= 1
                last += span * (last + span < stop and _cell(counts, last + span, cells) <= cell)
            for kept in range(step, last + 1, last - step + (last == step)):
                found[0, out], found[1, out], found[2, out] = kept, group, cell
                found[3, out], uncounted = uncounted, 0
                out += 1
            step = last + 1
    return out
