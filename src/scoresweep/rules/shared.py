"""One budget for all the groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group, take
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import POS
from scoresweep.metrics.formulas import COUNTS
from scoresweep.rules.base import Ask, Chosen, Rule, named_cells
from scoresweep.rules.optimal import (
    SLACK,
    check_budget,
    chosen_at_keys,
    limit_of,
    top_score_is_flagged,
    unreachable_origins,
)
from scoresweep.rules.pooling import GroupPoints

# To bound its memory, it keeps a step only where the rows flagged change in their leading bits:
# more of them near a group's top, which keeps each of its first 512 rows, and fewer beyond.
_FINE_BITS, _COARSE_BITS = 8, 3
_NEAR_TOP = 1 / 16  # of a group's rows
# With `share`, a step that catches more is kept within so many rows, or so many times the share.
_EXACT_ROWS, _EXACT_SHARES = 4096, 8
# Of the steps that are kept only because they catch more, so many with the best scores stay.
_MOST_SPARE = 2**18


@dataclass(frozen=True, repr=False, kw_only=True)
class SharedBudget(Rule):
    """A threshold for each group, which together flag at most `rows` rows, or `share` of all rows.

    A group whose rows do not clearly call for a threshold of its own takes a common one, since its
    own would fit their noise. On these rows they catch at least what one threshold for all would.

    Parameters
    ----------
    rows, share : float
        The budget; give one of them.
    maximize : {"tp", "tp_amount"}, default "tp"
        Catch the most positives, or the most of their `amount`.

    Examples
    --------
    >>> import polars as pl, scoresweep as ss
    >>> rows = pl.DataFrame({"shop": [*"aabb"], "y": [0, 1, 1, 0], "p": [0.9, 0.8, 0.3, 0.2]})
    >>> ss.evaluate(rows, "y", "p", by="shop", cutoff=SharedBudget(rows=1))["tp"].to_list()
    [0, 1]
    """

    _public = "rows", "share", "maximize"
    spans_groups = True
    rows: float | None = None
    share: float | None = None
    maximize: Literal["tp", "tp_amount"] = "tp"

    def __post_init__(self) -> None:
        check_budget(self, self.rows, self.share)
        check_choice("maximize", self.maximize, ("tp", "tp_amount"))

    @property
    def needs_amounts(self) -> bool:
        return self.maximize == "tp_amount"

    def read_steps(self, steps: Steps) -> Partial:
        """The least that each group can flag, its steps that catch more, and some of the others.

        The others give a group's counts at a threshold that it shares.
        """
        self.check(steps.score_type.direction, steps.has_amounts)
        amounts = steps.amounts if self.needs_amounts else None
        catches = (steps.pos if amounts is None else amounts[POS]) > 0
        own, flagged = steps.neg + steps.pos, steps.confusion[0] + steps.confusion[1]
        before, rows = flagged - own, steps.spread(np.add(*steps.totals()))
        changed_bits = flagged.view(np.int64) ^ before.view(np.int64)
        exact_share = _EXACT_SHARES * (self.share or 0)
        is_fine = catches | (before <= rows * max(_NEAR_TOP, exact_share))
        kept = (changed_bits >= 2 ** (52 - _FINE_BITS)) & is_fine
        kept |= changed_bits >= 2 ** (52 - _COARSE_BITS)
        if self.rows is None:
            in_reach = before <= np.maximum(rows * exact_share, _EXACT_ROWS)
        else:
            in_reach = before <= limit_of(self.rows) * (1 + SLACK)
            kept &= in_reach
        unreachable = unreachable_origins(steps)
        kept[steps.origins()] = True
        kept[unreachable], kept[unreachable + 1] = False, True
        at = (kept | (catches & in_reach)).nonzero()[0]
        groups = np.repeat(steps.groups, np.diff(at.searchsorted(steps.offsets)))
        found = {"group": groups, "key": steps.keys[at], "own": own[at], "spare": ~kept[at]}
        return found | named_cells(steps.cells_at(at))

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return _thinned(partial)

    def points(self, partial: Partial) -> tuple[GroupPoints, float]:
        """And the budget in rows."""
        offsets = run_offsets(partial["group"])
        budget = limit_of(self.rows or 0)
        if self.rows is None:
            budget = float(self.share or 0) * sum(partial[n][offsets[:-1]].sum() for n in COUNTS)
        costs, keys = partial["tp"] + partial["fp"], partial["key"]
        points = GroupPoints(costs, partial[self.maximize], partial["tp"], keys, offsets)
        return points, budget * (1 + SLACK)

    def stand_alone(self, partial: Partial, groups: int) -> Array:
        """Which groups get a threshold of their own, from each group's cells at some keys."""
        points, budget = self.points(partial)
        found = {"group": partial["group"][points.offsets[:-1]], "is": points.stand_alone(budget)}
        return by_group(found, "is", groups, 0)

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        points, budget = self.points(partial := _thinned(partial))
        best = points.best_within(budget) if len(points.keys) else None
        at, pool, common = best or (points.offsets[:-1], None, None)
        found = take(partial, at)
        chosen = chosen_at_keys(found, groups, score_type, by_group(found, self.maximize, groups))
        if common is not None:
            # Where steps were left out after its point, a group's counts are known only there.
            following = np.minimum(at + 1, points.offsets[1:] - 1)
            gap = points.costs[following] - partial["own"][following] - points.costs[at]
            is_next = (following > at) & (gap <= SLACK * points.costs[following])
            is_known = pool & (is_next | (found["fn"] + found["tn"] == 0))
            shared = score_type.thresholds(score_type.scores(np.array([common])))
            chosen.threshold[found["group"][is_known]] = shared[0]
        return chosen._replace(found=chosen.defined & (best is not None))

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        return top_score_is_flagged(ask, score_type)


def _thinned(points: Partial) -> Partial:
    """The same points are left, whichever parts of them were thinned before."""
    keys = points["key"][points["spare"]]
    if len(keys) <= _MOST_SPARE:
        return points
    keys.partition(_MOST_SPARE)
    return take(points, ~points["spare"] | (points["key"] <= keys[_MOST_SPARE]))
