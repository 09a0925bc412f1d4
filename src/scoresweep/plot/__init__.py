"""Plots as Altair charts: show one in a notebook, or `save` it as PNG, SVG, PDF or HTML.

A plot of scores takes a table and column names as `evaluate` does, a counts table, a `Sweep`, or a
dict of named sweeps. Several score columns, and the groups of `by`, overlay.
"""

from importlib.util import find_spec

if _absent := [name for name in ("altair", "vl_convert") if find_spec(name) is None]:
    raise ModuleNotFoundError(
        f"Plots and reports need the extra 'plot', and {_absent[0]} is not installed. "
        'In its checkout, run: pip install ".[plot]"',
        name=_absent[0],
    )

from scoresweep.plot.gains import gain, lift
from scoresweep.plot.learning import learning_curve
from scoresweep.plot.matrix import confusion_matrix
from scoresweep.plot.probability import calibration, decision_curve
from scoresweep.plot.ranking import pr, roc
from scoresweep.plot.score_axis import distributions, thresholds

__all__ = [
    "calibration",
    "confusion_matrix",
    "decision_curve",
    "distributions",
    "gain",
    "learning_curve",
    "lift",
    "pr",
    "roc",
    "thresholds",
]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
