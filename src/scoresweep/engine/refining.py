"""For summaries that read a few of all the steps: coarse steps, made fine only where they tell."""

from collections.abc import Collection

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.class_weights import ScaledSteps
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.engine.steps import Steps, steps_from_marks
from scoresweep.engine.summary import StepSummary

_STRIDES = 4096, 256, 16, 1
_MOST_REFINED = 1 / 32  # of the keys, in a round


def refined_steps(
    runs: Runs, summaries: Collection[StepSummary], class_weights: Array | None
) -> Steps | None:
    """Of one long group. None where so many steps tell that it is quicker to make them all."""
    if runs.groups > 1 or len(runs) < 8 * tuning.STEP_ROWS:
        return None
    if not all(summary.reads_few_steps for summary in summaries):
        return None
    sides = runs.side(0), runs.side(1)
    ends = _ends_of(runs, np.concatenate([own[-1:] for own in sides]))
    starts, sizes = runs.bounds[:, 0], np.array(runs.class_sizes())
    for stride in _STRIDES:
        counts = -(-sizes // stride)
        offsets = offsets_of(counts)
        if offsets[-1] > max(_MOST_REFINED * len(runs), 4096):
            return None
        rows = stride * np.arange(offsets[-1]) + np.repeat(starts - stride * offsets[:-1], counts)
        ends = np.concatenate([ends, _ends_of(runs, runs.keys[rows])], axis=1)
        ends = ends.take(np.unique(ends[2], return_index=True)[1], axis=1)
        origin = np.append(runs.bounds[:, 0], ends[2, 0])[:, np.newaxis]
        marks = ends if runs.above[:2].any() else np.concatenate([origin, ends], axis=1)
        with_squares = stride == 1 and any(summary.needs_squares for summary in summaries)
        steps = steps_from_marks(runs, marks, np.array([0, marks.shape[1]]), with_squares)
        if stride > 1:
            telling = _telling(steps, summaries, class_weights)
            starts = marks[:2, telling - 1].ravel()
            # Any further keys tie with the step's last.
            sizes = np.minimum(marks[:2, telling].ravel() - starts, stride)
    return steps


def _ends_of(runs: Runs, keys: Array) -> Array:
    """The marks of steps that end at these keys."""
    ends = (runs.bounds[side, 0] + runs.side(side).searchsorted(keys, "right") for side in (0, 1))
    return np.array([*ends, keys], np.int64)


def _telling(
    steps: Steps, summaries: Collection[StepSummary], class_weights: Array | None
) -> Array:
    """With the last step, and without the first, which is a single score already."""
    if class_weights is not None:
        steps = ScaledSteps.of(steps, class_weights, False)
    with np.errstate(all="ignore"):
        found = np.concatenate([summary.telling_steps(steps) for summary in summaries])
    found = np.union1d(found, [len(steps.keys) - 1])
    return found[found > 0]
