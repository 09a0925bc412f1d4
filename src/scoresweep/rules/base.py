"""What every rule provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import AMOUNT, MASS, SQUARE
from scoresweep.engine.summary import Partial, StepSummary, Summary, by_group
from scoresweep.errors import InputError, option
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.metrics.formulas import AMOUNT_RATES, AMOUNTS, COUNTS, SQUARES

Ask: TypeAlias = Callable[[Summary], Partial]

_CELL_NAMES = {MASS: COUNTS, AMOUNT: AMOUNTS, SQUARE: SQUARES}


def named_cells(cells: Mapping[str, Array]) -> Partial:
    """Each quantity's tp, fp, fn and tn as columns."""
    return {
        name: row
        for quantity, rows in cells.items()
        for name, row in zip(_CELL_NAMES[quantity], rows, strict=True)
    }


class Chosen(NamedTuple):
    """A rule's answer for each group. Where `found` is false, the columns mean nothing."""

    # threshold, COUNTS and value; AMOUNTS and their rates, and SQUARES, where the rows have them.
    columns: Partial
    found: Array
    # False where the question had no meaning, as opposed to no threshold that meets it.
    defined: Array

    @staticmethod
    def of(partial: Partial, threshold: Array, value: Array | None = None) -> Chosen:
        """From a summary with a row of cells for each group. It is defined where there are rows."""
        groups = len(threshold)
        columns = {"threshold": threshold}
        columns |= {name: by_group(partial, name, groups, 0) for name in COUNTS}
        columns["value"] = np.full(groups, np.nan) if value is None else value
        if AMOUNTS[0] in partial:
            amounts = {name: by_group(partial, name, groups, 0) for name in AMOUNTS}
            with np.errstate(all="ignore"):
                rates = {name: m.formula(*amounts.values()) for name, m in AMOUNT_RATES.items()}
            columns |= amounts | rates
        columns |= {name: by_group(partial, name, groups, 0) for name in SQUARES if name in partial}
        has_rows = columns["tp"] + columns["fp"] + columns["fn"] + columns["tn"] > 0
        return Chosen(columns, has_rows, has_rows)

    @property
    def threshold(self) -> Array:
        return self.columns["threshold"]

    @property
    def counts(self) -> list[Array]:
        return [self.columns[name] for name in COUNTS]

    @property
    def value(self) -> Array:
        return self.columns["value"]


class Rule(StepSummary):
    """A way to choose a threshold. Pass one to `best_cutoff`, or as `cutoff` to `evaluate`.

    Pick the rule by what you know:

    - what each kind of error costs: `MinCost(fp=1, fn=20)`;
    - how many rows can be reviewed: `Budget(rows=500)`, or across groups `SharedBudget(rows=500)`;
    - a bound that must hold: `Maximize("recall", at_least={"precision": 0.9})`;
    - how much more recall matters than precision: `MaxFBeta(2)`;
    - that the scores are calibrated, and both classes matter alike: `AtPrevalence()`.

    Its `repr` names it in the `cutoff` column of a table.

    Examples
    --------
    >>> from scoresweep import Budget, best_cutoff
    >>> best_cutoff([0, 1, 0, 1], [2, 4, 6, 8], Budget(rows=2)).threshold
    6
    """

    @property
    def needs_amounts(self) -> bool:
        return False

    @property
    def direction(self) -> Direction | None:
        """That of the scores which its thresholds came from, if it has any and knows."""
        return None

    def for_model(self, tags: Mapping[str, str], score: str | None = None) -> Rule:
        """As it applies to this score column, with these values of `model` and `label`."""
        return self

    def keys_among(self, by: Sequence[str]) -> list[str]:
        """The keys by which it has thresholds that were chosen earlier."""
        return []

    def check(self, direction: Direction, has_amounts: bool) -> None:
        """Refuse rows that it cannot be used on."""
        if self.needs_amounts and not has_amounts:
            raise InputError(
                f"{self!r} needs each row's amount, and there is none here. "
                f"Pass {option('amount')}, or use the counts."
            )
        if self.direction not in (None, direction):
            raise InputError(
                f"These thresholds were chosen with {option('direction', self.direction)}, but the "
                f"scores are read with {option('direction', direction)}. Pass the same direction."
            )

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        raise NotImplementedError

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        """What can be reached, where no threshold satisfies it in the rows that `ask` sums up."""
        return "Choose another rule."

    def __repr__(self) -> str:
        values: list[tuple[str, Any]] = [(f.name, getattr(self, f.name)) for f in fields(self)]  # type: ignore[arg-type]
        shown = [f"{name}={value!r}" for name, value in values if value is not None]
        return f"{type(self).__name__}({', '.join(shown)})"
