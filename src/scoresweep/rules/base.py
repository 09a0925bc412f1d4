"""What every rule provides."""

from dataclasses import fields
from typing import Any, NamedTuple

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.inputs.score_type import ScoreType


class Chosen(NamedTuple):
    """A rule's answer for each group. Where `found` is false, the rest means nothing."""

    threshold: Array
    counts: list[Array]  # tp, fp, fn, tn
    value: Array
    found: Array
    # False where the question had no meaning, as opposed to no threshold that meets it.
    defined: Array


class Rule(StepSummary):
    """A way to choose a threshold. Its `repr` names it in the `cutoff` column of a table."""

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        raise NotImplementedError

    def __repr__(self) -> str:
        values: list[tuple[str, Any]] = [(f.name, getattr(self, f.name)) for f in fields(self)]  # type: ignore[arg-type]
        shown = [f"{name}={value!r}" for name, value in values if value is not None]
        return f"{type(self).__name__}({', '.join(shown)})"
