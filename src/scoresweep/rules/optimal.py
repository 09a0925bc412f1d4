"""Rules that search every threshold for the best one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import CELLS
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Call, Partial, by_group, take
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.choosing import fill_fbeta, first_best, take_steps
from scoresweep.kernels.labelled import CORNERS, STRETCHES
from scoresweep.metrics.formulas import AMOUNT_MEASURES, COUNTS, MEASURES
from scoresweep.rules.base import Ask, Chosen, Rule, named_cells
from scoresweep.rules.given import Fixed

# Values this close, relatively, are equal: rounding must not break a tie or miss a bound.
SLACK = 2.0**-48


def check_beta(beta: float) -> None:
    check_number("beta", beta, 0, 1e6, "(]")


def cells_of(steps: Steps, rule: Rule) -> tuple[Array, ...]:
    """The four counts at each step and, if the rule needs them, the four amounts."""
    rule.check(steps.score_type.direction, steps.has_amounts)
    amounts = steps.amounts if rule.needs_amounts else None
    return steps.confusion if amounts is None else (*steps.confusion, *(amounts[c] for c in CELLS))


def measure(name: str, cells: tuple[Array, ...]) -> Array:
    return MEASURES[name].formula(*(cells[4:] if name in AMOUNT_MEASURES else cells[:4]))


def unreachable_origins(steps: Steps) -> Array:
    """Flagging nothing needs a threshold above the top score."""
    origins = steps.origins()
    return origins.compress(steps.keys[origins] == steps.score_type.ceiling_key)


def chosen_at_keys(partial: Partial, groups: int, score_type: ScoreType, value: Array) -> Chosen:
    """From a summary with the `key` and cells of one step for each group."""
    scores = score_type.scores(by_group(partial, "key", groups, 0))
    chosen = Chosen.of(partial, score_type.thresholds(scores), value)
    nothing = chosen.columns["tp"] + chosen.columns["fp"] == 0
    if nothing.any():
        chosen.threshold[nothing] = score_type.flagging_nothing(scores[nothing])
    return chosen


def top_score_is_flagged(ask: Ask, score_type: ScoreType) -> str:
    least = ask(Fixed(score_type.scores(np.array([score_type.ceiling_key])).item()))
    return (
        f"No threshold is above the top score, so at least {(least['tp'] + least['fp']).sum():g} "
        "rows are flagged. Allow that many, or cap the scores."
    )


class Optimal(Rule):
    """Chooses the highest of the thresholds with the greatest merit."""

    def merit(self, *cells: Array) -> Array:
        """A new array, from `cells_of`; NaN is never chosen."""
        raise NotImplementedError

    def forbid(self, merits: Array, *cells: Array) -> None:
        """Set the merit to NaN where a threshold is not allowed."""

    def value(self, merit: Array) -> Array:
        return merit

    @property
    def needs_both_classes(self) -> bool:
        return False

    @property
    def least_scale(self) -> float:
        """What `SLACK` is relative to where the merit is a small difference of larger terms."""
        return 0.0

    def read_steps(self, steps: Steps) -> Partial:
        cells = cells_of(steps, self)
        merits = self.merit(*cells)
        self.forbid(merits, *cells)
        merits[unreachable_origins(steps)] = np.nan
        groups, offsets = steps.filled()
        best = self._best(merits, offsets)
        found = {"group": groups, "key": steps.keys[best], "merit": merits[best]}
        return found | named_cells(steps.cells_at(best))

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return take(partial, self._best(partial["merit"], offsets))

    def _best(self, merits: Array, offsets: Array) -> Array:
        best = np.empty(len(offsets) - 1, np.int64)
        first_best(merits, offsets, np.array([SLACK, self.least_scale]), best)
        return best

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        merit = by_group(partial, "merit", groups)
        chosen = chosen_at_keys(partial, groups, score_type, self.value(merit))
        tp, fp, fn, tn = chosen.counts
        defined = (tp + fn > 0) & (fp + tn > 0) if self.needs_both_classes else chosen.defined
        return Chosen(chosen.columns, defined & (merit == merit), defined)

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        return top_score_is_flagged(ask, score_type)


@dataclass(frozen=True, repr=False)
class MaxFBeta(Optimal):
    """The threshold with the best F1 (Dice coefficient), or F-beta.

    Parameters
    ----------
    beta : float, default 1
        How many times more recall matters than precision.

    Examples
    --------
    >>> from scoresweep import best_cutoff
    >>> best_cutoff([0, 1, 0, 1], [2, 4, 6, 8], MaxFBeta(2)).threshold
    4
    """

    beta: float = 1.0

    _public = ("beta",)
    kernel_columns = "key", "merit", *COUNTS

    def __post_init__(self) -> None:
        check_beta(self.beta)

    @property
    def detail(self) -> int:
        """It rises with each positive: by more than `SLACK`, unless `beta` is tiny."""
        return STRETCHES if self.beta >= 0.1 else CORNERS

    @property
    def needs_both_classes(self) -> bool:
        return True

    def merit(self, *cells: Array) -> Array:
        merits = np.empty(len(cells[0]))
        tp, fp, fn = cells[:3]
        fill_fbeta(tp, fp, fn, np.array([len(merits)]), np.array([self.beta], float), merits)
        return merits

    def read_by_kernels(self, steps: Steps, found: Array, call: Call) -> None:
        """No origin need be ruled out: its merit is 0, and the rule needs a positive."""
        merits, best = np.empty(len(steps.keys)), np.empty(found.shape[1], np.int64)
        call(fill_fbeta, *steps.confusion[:3], steps.offsets, np.array([self.beta], float), merits)
        call(first_best, merits, steps.offsets, np.array([SLACK, self.least_scale]), best)
        call(take_steps, steps.counts, steps.keys, merits, best, found[0].view(np.int64), found[1:])


@dataclass(frozen=True, repr=False, kw_only=True)
class Budget(Optimal):
    """The threshold that flags as many rows as it can within a review budget.

    Tied scores are flagged together, so it may flag fewer. With groups, each has the whole budget:
    see `SharedBudget` to divide one among them.

    Parameters
    ----------
    rows : float, optional
        Flag at most this many rows, counted by their weight.
    share : float, optional
        Or at most this share of the rows, from 0 to 1. Give one of the two.

    Examples
    --------
    >>> from scoresweep import best_cutoff
    >>> best_cutoff([0, 1, 0, 1], [2, 4, 6, 8], Budget(share=0.5)).threshold
    6
    """

    rows: float | None = None
    share: float | None = None

    _public = "rows", "share"

    def __post_init__(self) -> None:
        check_budget(self, self.rows, self.share)

    def merit(self, *cells: Array) -> Array:
        return measure("flag_rate" if self.rows is None else "flagged", cells)

    def forbid(self, merits: Array, *cells: Array) -> None:
        merits[merits > limit_of(self.rows or self.share or 0) * (1 + SLACK)] = np.nan


def check_budget(rule: Rule, rows: float | None, share: float | None) -> None:
    if (rows is None) == (share is None):
        name = type(rule).__name__
        raise InputError(f"Give {name} either rows or share, such as {name}(rows=500).")
    if share is None:
        check_number("rows", rows, 0)
    else:
        check_number("share", share, 0, 1)


def limit_of(budget: float) -> float:
    """As a float, although a whole number can be larger than any."""
    return float(min(budget, 1e300))
