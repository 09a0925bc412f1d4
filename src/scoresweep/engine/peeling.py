"""Where most rows share one score, as 0 often is, count those and sort only the others."""

from dataclasses import replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import scores_changed
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.runs import Runs
from scoresweep.engine.sampling import sample_positions
from scoresweep.inputs.column import Column
from scoresweep.inputs.masks import without
from scoresweep.inputs.rows import Rows
from scoresweep.threads import thread_map

_SAMPLE = 128


def peeled_runs(rows: Rows) -> Runs | None:
    """Runs in which one key of each class stands for that tie; None if no tie is so heavy."""
    size, score_type = len(rows), rows.score_type
    if size < tuning.CHOOSING_ROWS or not rows.plain or rows.groups.codes is not None:
        return None
    sample = np.sort(rows.score.take(sample_positions(size, _SAMPLE)).block())
    common = sample[_SAMPLE // 2 :][:1]
    if np.count_nonzero(sample == common) < tuning.PEELED_SHARE * _SAMPLE:
        return None

    def peel(part: slice) -> tuple[Array, Array, int]:
        block = rows.block(part)
        tied, positives = block.score == common[0], np.count_nonzero(block.target.view(bool))
        return without(block.target, tied), without(block.score, tied), int(positives)

    parts = rows.score.blocks(slice(0, size), 2 * tuning.BLOCK_ROWS)
    labels, scores, positives = zip(*thread_map(peel, parts, size), strict=True)
    target = Column(rows.target.name, np.concatenate(labels), rows.target.dtype)
    score = Column(rows.score.name, np.concatenate(scores), rows.score.dtype)
    if score.missing() is not None:
        raise scores_changed()
    rows.score.on_trust = False
    rest = order_rows(replace(rows, target=target, score=score))

    tied = np.array([size - sum(positives), sum(positives)]) - rest.class_sizes()
    key, sides = score_type.keys(common), np.flatnonzero(tied > 0)
    places = rest.marks_before(key)[sides, 0]
    keys, mass = np.insert(rest.keys, places, key), np.ones((1, len(rest) + len(sides)))
    mass[0, places + np.arange(len(sides))] = tied[sides]
    offsets = np.cumsum([0, *(rest.class_sizes() + (tied > 0))])
    return Runs.of(keys, mass, offsets, score_type, weighted=False)
