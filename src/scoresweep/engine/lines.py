"""Lines of one group with trials and nothing else: once sorted, they are the steps already."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.ordering import scatter_rows
from scoresweep.engine.runs import MASS, Runs
from scoresweep.engine.segments import run_offsets, segment_sums
from scoresweep.engine.sorting import sort_segments
from scoresweep.engine.steps import Steps
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.steps import FLAGGED, PASSED, accumulate, accumulate_whole
from scoresweep.threads import slices


def line_ranges(rows: Rows) -> list[Runs]:
    """From the highest scores down, each still in no order. Only their negatives have keys."""
    lines, size = scatter_rows(rows), len(rows)
    whole = Runs.of(lines.keys, lines.mass, size * np.arange(3), rows.score_type, weighted=False)
    whole.fractional = rows.fractional
    return _cut(whole, np.unique(lines.offsets))


def steps_of_lines(lines: Runs) -> Iterator[Steps]:
    start, end = lines.bounds[0].tolist()
    keys, counts = lines.keys[start:end], lines.mass.reshape(2, -1)[:, start:end]
    sort_segments(keys, counts, np.array([0]), np.array([len(keys)]))
    if (keys[1:] == keys[:-1]).any():
        edges = run_offsets(keys)
        keys, counts[:, : len(edges) - 1] = keys[edges[:-1]], segment_sums(counts, edges)
    owns, parts = slices(0, len(keys), 4 * tuning.STEP_ROWS), [lines]
    if len(owns) > 1:
        parts = _cut(lines, np.array([0, *(own.stop for own in owns)]))
    for own, part in zip(owns, parts, strict=True):
        origin = int(not part.above.any())
        size = origin + own.stop - own.start
        step_keys, sums = np.empty(size, np.int64), np.empty((6, size))
        step_keys[0], sums[:2, 0] = keys[0], 0
        step_keys[origin:], sums[:2, origin:] = keys[own], counts[:, own]
        offsets = np.array([0, size])
        (accumulate if part.fractional else accumulate_whole)(offsets, part.above, part.below, sums)
        yield Steps(step_keys, sums, offsets, part.above, part.score_type, squares=sums[:2])


def _cut(lines: Runs, edges: Array) -> list[Runs]:
    """The lines between these places, counted from the first."""
    marks = lines.bounds[:, :1] + edges
    sums = lines.sums(MASS, marks)
    return [
        replace(
            lines,
            bounds=marks[:, at : at + 2].copy(),
            above=sums[FLAGGED : FLAGGED + 2, at : at + 1].copy(),
            below=sums[PASSED : PASSED + 2, at + 1 : at + 2].copy(),
        )
        for at in range(len(edges) - 1)
    ]
