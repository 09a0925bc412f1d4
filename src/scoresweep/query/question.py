"""A question: what it needs of a model's rows, and the columns that the answers make."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import Answers, Dropped, Partial, Summary, by_group
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.metric import SCORES, Need, View
from scoresweep.rules.base import Ask

# Columns of one length, sorted by "group". NaN is undefined, and a text stands for every row.
Columns: TypeAlias = "dict[str, Array | pl.Series | str]"


class Outcome(NamedTuple):
    """A lane's answers over the whole input."""

    answers: Answers
    groups: int
    grouped: bool
    score_type: ScoreType
    whole_counts: bool

    @staticmethod
    def of(rows: Rows, answers: Answers, groups: int | None = None) -> Outcome:
        """`rows` are any of the lane's rows, for their types."""
        size = rows.groups.size if groups is None else groups
        grouped = rows.groups.rows is not None
        return Outcome(answers, size, grouped, rows.score_type, rows.whole_counts)


class Findings:
    """One model's outcomes, by view."""

    def __init__(self, outcomes: Mapping[View, Outcome], counts_dropped: bool = False) -> None:
        self._outcomes, self._counts_dropped = outcomes, counts_dropped
        self._first = first = next(iter(outcomes.values()))
        self.groups, self.grouped = first.groups, first.grouped
        self.score_type, self.whole_counts = first.score_type, first.whole_counts

    def of(self, summary: Summary, view: View = SCORES) -> Partial:
        return self._outcomes[view].answers[summary]

    def dropped(self, groups: Array | slice = slice(None)) -> Partial:
        """The column `dropped` for these groups, or no column unless missing rows are dropped."""
        if not self._counts_dropped:
            return {}
        found = next(
            (o.answers[Dropped()] for o in self._outcomes.values() if Dropped() in o.answers), None
        )
        none = np.zeros(self.groups, np.int64)
        return {
            "dropped": (none if found is None else by_group(found, "rows", len(none), 0))[groups]
        }

    def present(self, rows: Array) -> Array:
        """The groups to show, given their mass: one with no weight is as absent as its rows."""
        shown = (rows > 0) | (self.dropped().get("dropped", 0) > 0) | (not self.grouped)
        return np.flatnonzero(shown)


class Question:
    """Subclasses are frozen dataclasses. Every back end answers them in the same way."""

    is_struct = True  # as an expression

    @property
    def name(self) -> str:
        """Of its expression."""
        raise NotImplementedError

    def needs(self) -> list[Need]:
        raise NotImplementedError

    def for_groups(
        self, summaries: list[Summary], keys: pl.DataFrame | None, score_type: ScoreType
    ) -> list[Summary]:
        """Equal summaries that are ready to read the steps of the groups with these keys."""
        return summaries

    def columns(self, found: Findings) -> Columns:
        raise NotImplementedError

    def adjusted(self, table: pl.DataFrame) -> pl.DataFrame:
        """The whole table of all models and groups, with whatever depends on all of its rows."""
        return table

    def parts(self, found: Findings) -> list[Columns]:
        """Its rows of a table, if they come in several sets."""
        return [self.columns(found)]

    def value(self, found: Findings, ask: Ask) -> Any:
        """For a call on data. `ask` reaches the rows again, to explain a failure."""
        raise NotImplementedError
