"""Judging a rule on rows that did not choose its threshold."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import steps_from_masses
from scoresweep.engine.summary import Partial, concatenate
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.rules import Rule
from scoresweep.rules.optimal import Optimal
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.resampling import Draws


def held_out_metrics(
    keys: Array, cells: Cells, score_type: ScoreType, rule: Rule, folds: int, repeats: Draws
) -> dict[str, float]:
    """Each fold is counted at the threshold that the other folds chose, and the counts pooled."""

    def one_repeat(generator: np.random.Generator) -> Partial:
        pooled = np.zeros(4)
        for held in cells.deal(generator, folds):
            # Scaled to the full size, so that a budget or a cost means what it did.
            training = np.maximum(cells.mass - held, 0) * (folds / (folds - 1))
            steps = steps_from_masses(keys, training[:, np.newaxis], score_type)
            chosen = rule.choose(rule.read_steps(steps), 1, score_type)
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
