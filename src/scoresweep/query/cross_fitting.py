"""Judging a rule on rows that did not choose its threshold."""

from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, concatenate
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.rules import Rule
from scoresweep.rules.optimal import Optimal
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.resampling import Cells, CellTable, Draws


def held_out_metrics(
    runs: Runs, rule: Rule, folds: int, repeats: Draws, confidence: Confidence
) -> dict[str, float]:
    """Each fold is counted at the threshold that the other folds chose, and the counts pooled."""
    table = CellTable.of(runs, rule, confidence)
    keys, cells, score_type = table.keys, table.cells, table.score_type

    def one_repeat(generator: np.random.Generator) -> Partial:
        pooled = np.zeros(4)
        for held in _dealt(cells, generator, folds):
            # Scaled to the full size, so that a budget or a cost means what it did.
            training = np.maximum(cells.mass - held, 0) * (folds / (folds - 1))
            chosen = rule.choose(table.read(rule, training[np.newaxis]), 1, score_type)
            flagged = 0  # where the rule finds no threshold
            if chosen.found[0]:
                flagged = int(np.count_nonzero(keys <= score_type.key(chosen.threshold.item())))
            pooled += [*held[::-1, :flagged].sum(axis=1), *held[::-1, flagged:].sum(axis=1)]
        return dict(zip(COUNTS, pooled[:, np.newaxis], strict=True))

    def work(generator: np.random.Generator, count: int) -> Partial:
        return concatenate([one_repeat(generator) for _ in range(count)])

    repeated = repeats.run(cells.mass.size * folds, work)
    counts = [repeated[name].mean(keepdims=True) for name in COUNTS]
    found = dict(zip(COUNTS, counts, strict=True), value=np.array([np.nan]))
    if isinstance(rule, Optimal):
        with np.errstate(all="ignore"):
            found["value"] = rule.value(rule.merit(*counts))
    found |= {name: confusion_metric(name, *counts) for name in CONFUSION_METRICS}
    return {name: float(values[0]) for name, values in found.items()}


def _dealt(cells: Cells, generator: np.random.Generator, folds: int) -> Array:
    """The cells' masses in each fold, when each row goes to a fold at random."""
    rows = np.where(cells.mass > 0, np.maximum(np.rint(cells.rows), 1), 0).astype(np.int64)
    shares: Any = np.zeros((folds, *rows.shape))
    single, several = (rows == 1).nonzero(), (rows > 1).nonzero()
    shares[(generator.integers(folds, size=len(single[0])), *single)] = 1
    dealt = generator.multinomial(rows[several], np.full(folds, 1 / folds))
    shares[(slice(None), *several)] = dealt.T / rows[several]
    return np.asarray(shares * cells.mass)
