"""The findings that say something is wrong. With nothing wrong, at most 5% of reports have one.

That chance is divided equally among the kinds of check that a report makes, and each kind's part
among its tests.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from scoresweep.aliases import Array
from scoresweep.report.models import Figures
from scoresweep.uncertainty.multiple import holm

FALSE_ALARMS = 0.04  # under 5%, because the tests are approximate on few rows


def mark_worse(models: list[Figures], compared: int, chance: float) -> None:
    """Say which are surely `worse` than the leader of so many models.

    These rows chose the leader, so any pair of models might have been the one that is tested.
    """
    tests = [model["behind"] for model in models if "behind" in model]
    p_values = np.ones(compared * (compared - 1) // 2)
    p_values[: len(tests)] = [test["p_value"] for test in tests]
    for test, p_value in zip(tests, holm(p_values), strict=False):
        test["worse"] = bool(p_value < chance and test["difference"] > 0)


def weak_segments(
    model: Figures, groups: Array, highest: Callable[[int, float], float], chance: float
) -> list[int]:
    """The segments whose ROC AUC is surely below the usual one, the surest first.

    `highest` gives the upper end of a group's interval at a level. Where segments differ in
    their share of positives, all can lie below the overall AUC, so their mean must be higher too.
    """
    segments = model["segments"]
    judged = [at for at, one in enumerate(segments) if np.isfinite(one.get("roc_auc_high", np.nan))]
    if len(judged) < 2:
        return []
    areas, positives = ([segments[at][n] for at in judged] for n in ("roc_auc", "positive_mass"))
    usual = min(model["roc_auc"], np.average(areas, weights=positives))
    suspects = [at for at in judged if segments[at]["roc_auc_high"] < usual]
    ends = {at: highest(groups[at], 1 - chance / len(judged)) for at in suspects}
    return sorted((at for at in suspects if ends[at] < usual), key=ends.__getitem__)
