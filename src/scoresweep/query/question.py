"""A question: what it needs of a model's rows, and the columns that the answers make."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import Answers, Dropped, Partial, Summary, by_group
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.areas import Totals
from scoresweep.metrics.masses import MASSES
from scoresweep.metrics.metric import SCORES, Need, View
from scoresweep.rules.base import Ask

# Columns of one length, sorted by "group". NaN is undefined, and a text stands for every row.
Columns: TypeAlias = "dict[str, Array | pl.Series | str]"


@dataclass(slots=True)
class Findings:
    """One model's answers over the whole input, by view."""

    answers: dict[View, Answers]
    score_type: ScoreType
    whole_counts: bool
    groups: int = 1
    grouped: bool = False
    counts_dropped: bool = False  # whether tables have the column `dropped`

    @staticmethod
    def about(rows: Rows, view: View, answers: Answers, groups: int | None = None) -> Findings:
        """Of one view. `rows` are any of its rows, for their types."""
        size = rows.groups.size if groups is None else groups
        grouped = rows.groups.rows is not None
        return Findings({view: answers}, rows.score_type, rows.whole_counts, size, grouped)

    def of(self, summary: Summary, view: View = SCORES) -> Partial:
        return self.answers[view][summary]

    def __getitem__(self, summary: Summary) -> Partial:
        return self.of(summary)

    def masses(self, groups: int = 1) -> Array:
        """By class and group, if `Totals` were asked for."""
        return np.array([by_group(self[Totals()], side, groups, 0) for side in MASSES])

    def dropped(self, groups: Array | slice = slice(None)) -> Partial:
        """The column `dropped` for these groups, or no column unless missing rows are dropped."""
        if not self.counts_dropped:
            return {}
        found, none = self._dropped(), np.zeros(self.groups, np.int64)
        return {
            "dropped": (none if found is None else by_group(found, "rows", len(none), 0))[groups]
        }

    @property
    def all_dropped(self) -> int:
        found = self._dropped()
        return 0 if found is None else int(found["rows"].sum())

    def _dropped(self) -> Partial | None:
        return next((own[Dropped()] for own in self.answers.values() if Dropped() in own), None)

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
