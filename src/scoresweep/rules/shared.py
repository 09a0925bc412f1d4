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
from scoresweep.kernels.labelled import CORNERS
from scoresweep.metrics.formulas import COUNTS
from scoresweep.rules.allocation import Menu
from scoresweep.rules.base import Ask, Chosen, Rule, named_cells
from scoresweep.rules.optimal import (
    SLACK,
    check_budget,
    chosen_at_keys,
    limit_of,
    top_score_is_flagged,
    unreachable_origins,
)


@dataclass(frozen=True, repr=False, kw_only=True)
class SharedBudget(Rule):
    """A threshold for each group, which together flag at most `rows` rows, or `share` of all rows.

    They catch at least as much of `maximize` as one threshold for all groups would, and at least
    as much as going up the groups' convex hulls, the steepest first.
    """

    spans_groups = True
    rows: float | None = None
    share: float | None = None
    maximize: Literal["tp", "tp_amount"] = "tp"

    def __post_init__(self) -> None:
        check_budget(self, self.rows, self.share)
        check_choice("maximize", self.maximize, ("tp", "tp_amount"))

    @property
    def detail(self) -> int:
        return CORNERS

    @property
    def needs_amounts(self) -> bool:
        return self.maximize == "tp_amount"

    def read_steps(self, steps: Steps) -> Partial:
        """The least that each group can flag, and each affordable step that catches more.

        The hull alone would not do: the best single threshold can lie inside it.
        """
        self.check(steps.score_type.direction, steps.has_amounts)
        amounts = steps.amounts if self.needs_amounts else None
        kept = (steps.pos if amounts is None else amounts[POS]) > 0
        if self.rows is not None:
            tp, fp, _, _ = steps.confusion
            kept &= tp + fp <= limit_of(self.rows) * (1 + SLACK)
        unreachable = unreachable_origins(steps)
        kept[steps.origins()] = True
        kept[unreachable], kept[unreachable + 1] = False, True
        chosen = kept.nonzero()[0]
        groups = np.repeat(steps.groups, np.diff(chosen.searchsorted(steps.offsets)))
        return {"group": groups, "key": steps.keys[chosen], **named_cells(steps.cells_at(chosen))}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        offsets = run_offsets(partial["group"])
        least = offsets[:-1]
        if self.rows is None:
            budget = float(self.share or 0) * sum(partial[name][least].sum() for name in COUNTS)
        else:
            budget = limit_of(self.rows)
        menu = Menu(partial["tp"] + partial["fp"], partial[self.maximize], partial["key"], offsets)
        best = menu.best_within(budget * (1 + SLACK))
        found = take(partial, least if best is None else best)
        chosen = chosen_at_keys(found, groups, score_type, by_group(found, self.maximize, groups))
        return chosen._replace(found=chosen.defined & (best is not None))

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        return top_score_is_flagged(ask, score_type)
