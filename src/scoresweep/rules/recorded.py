"""Thresholds that were chosen earlier, and anything else that stands for a rule."""

from __future__ import annotations

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from scoresweep.aliases import Array, Number, pl
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number, described
from scoresweep.inputs.rows import Block
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.inputs.thresholds import direction_of, of_model, thresholds_for
from scoresweep.rules.base import Ask, Chosen, Rule
from scoresweep.rules.given import Fixed, count_cells, held_threshold


@dataclass(frozen=True, repr=False, kw_only=True)
class Recorded(Fixed):
    """A table of keys and thresholds, such as `evaluate` gives. A group with none gets null."""

    threshold: Number = field(default=math.inf, init=False)  # stands in where there is none
    table: pl.DataFrame = field(compare=False)
    # Tables cannot be hashed, and a copy that comes back from a worker must equal this.
    identity: tuple[Any, ...] = field(default_factory=lambda: (uuid.uuid4(),))

    def __repr__(self) -> str:
        return "thresholds"

    def for_model(self, tags: Mapping[str, str], score: str | None = None) -> Rule:
        table = of_model(self.table, tags, score)
        return replace(self, table=table, identity=(*self.identity, score, *tags.items()))

    def read_rows(self, block: Block) -> Partial:
        groups, score_type = block.groups, block.score_type
        if groups.codes is None or groups.keys is None or not groups.keys.width:
            rule, own = self._for_all(score_type, groups.size)
            return rule.read_rows(block) | own
        own, too_strict = _looked_up(thresholds_for(self.table, groups.keys), score_type)
        flagged = score_type.flags(block.score, own["threshold"].take(groups.codes))
        if too_strict.any():
            flagged &= ~too_strict[groups.codes]
        return count_cells(block, flagged) | own

    def read_runs(self, runs: Runs) -> Partial:
        rule, own = self._for_all(runs.score_type, 1)
        return rule.read_runs(runs) | own

    def read_steps(self, steps: Steps) -> Partial:
        rule, own = self._for_all(steps.score_type, len(steps.filled()[0]))
        return rule.read_steps(steps) | own

    def _for_all(self, score_type: ScoreType, groups: int) -> tuple[Fixed, Partial]:
        """Where one threshold serves all the rows."""
        thresholds = thresholds_for(self.table, None)
        own, _ = _looked_up(thresholds, score_type)
        rule = Fixed(thresholds.item() if own["known"].any() else self.threshold)
        return rule, {name: np.repeat(values, groups) for name, values in own.items()}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        own = {name: partial[name][offsets[:-1]] for name in ("threshold", "known")}
        return super().merge({n: v for n, v in partial.items() if n not in own}, offsets) | own

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        self.check(score_type.direction, has_amounts=False)
        chosen = Chosen.of(partial, by_group(partial, "threshold", groups, 0))
        return Chosen(chosen.columns, by_group(partial, "known", groups, 0), np.ones(groups, bool))

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        return "The table's threshold is null. Pass one that has a value."


def _looked_up(thresholds: pl.Series, score_type: ScoreType) -> tuple[Partial, Array]:
    """Each as the scores see it and whether it is known; and which lie past every integer."""
    dtype, too_strict = score_type.threshold_dtype, np.zeros(len(thresholds), bool)
    given = thresholds.to_list()  # a cast could wait on Polars' pool, which an expression holds
    floats = np.array(given, np.float64)
    known = floats == floats
    if dtype.kind == "f":
        held = score_type.thresholds(score_type.narrowed(floats))
    else:
        held = np.zeros(len(thresholds), dtype)
        for at in known.nonzero()[0].tolist():
            held[at] = within = held_threshold(given[at], score_type)
            too_strict[at] = within > given[at] if score_type.flip else within < given[at]
    return {"threshold": held, "known": known}, too_strict


@runtime_checkable
class HasThreshold(Protocol):
    """A `Cutoff`, which is built on the rules and so cannot be named here."""

    @property
    def threshold(self) -> Number: ...
    @property
    def direction(self) -> Direction: ...


def as_rule(rule: Any) -> Rule:
    """From a rule, a number, a `Cutoff` or a table of keys and thresholds."""
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, int | float):
        return Fixed(check_number("The threshold", rule))
    if hasattr(type(rule), "columns") and not isinstance(rule, type):
        table = _as_table(rule)
        direction: Any = direction_of(table)
        return Recorded(direction, table=table)
    if isinstance(rule, type | str) or rule is None:
        raise InputError(
            "A cutoff must be a number, a rule such as MaxFBeta(1), a Cutoff or a table of "
            f"thresholds, not {described(rule)}."
        )
    if isinstance(rule, HasThreshold):
        return Fixed(check_number("The Cutoff's threshold", rule.threshold), rule.direction)
    return Fixed(check_number("The threshold", rule))


def _as_table(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    return table if isinstance(table, pl.DataFrame) else pl.DataFrame(table)
