"""A question whose answer is its summaries, of any shape, carried exactly in one long table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import takewhile

import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.engine.summary import Answers, Dropped, Partial, Summary, take
from scoresweep.inputs.column import Column
from scoresweep.inputs.groups import groups_among
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.areas import Totals
from scoresweep.metrics.metric import SCORES, Need, View
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.rules import Rule
from scoresweep.rules.base import Ask
from scoresweep.uncertainty.chosen import PlausibleThresholds

PREFIX = "__scoresweep_"  # keeps the table's columns apart from the user's keys
_MODEL, _NAME, _ORDER, _BITS = (PREFIX + name for name in ("model", "name", "order", "bits"))


def of_group(found: Findings, at: int) -> Findings:
    """That group's alone, as group 0."""
    answers: Answers = {}
    for summary, partial in found.answers[SCORES].items():
        rows = slice(*partial["group"].searchsorted([at, at + 1]))
        answers[summary] = _Columns(take(partial, rows), group=partial["group"][rows] * 0)
    return Findings({SCORES: answers}, found.score_type, found.whole_counts)


@dataclass(frozen=True, eq=False)
class Gather(Question):
    """Gives these summaries under `SCORES`. A rule's is its choice, in the groups that have one."""

    asked: Sequence[Summary] = ()
    view: View = SCORES

    @property
    def summaries(self) -> list[Summary]:
        return list(dict.fromkeys([Totals(), *self.asked]))

    def needs(self) -> list[Need]:
        return [(self._view_of(one), one) for one in self.summaries]

    def _view_of(self, summary: Summary) -> View:
        """A rule gives one row for a group, so it can afford all the groups, as some need."""
        return SCORES if isinstance(summary, Rule) else self.view

    def value(self, found: Findings, ask: Ask) -> Findings:
        answers = dict(zip(self.summaries, self._partials(found), strict=True))
        return Findings({SCORES: answers}, found.score_type, found.whole_counts)

    def parts(self, found: Findings) -> list[Columns]:
        """A part for each column of each summary, with its values as their bits."""
        first = np.arange(found.groups)[:1]  # it carries what holds for all the groups
        head = {
            "group": first,
            "score": np.zeros_like(first, found.score_type.dtype),
            "lower": first + (found.score_type.direction == "lower"),
            "whole_counts": first + found.whole_counts,
            "dropped": first + np.sum(found.dropped().get("dropped", 0)),
        }
        return [
            {
                "group": partial["group"].astype(np.int64),
                _NAME: f"{at} {name} {values.dtype.name}",
                _ORDER: np.arange(len(values)),
                _BITS: values.astype(_widened(values.dtype)).view(np.int64),
            }
            for at, partial in enumerate([*self._partials(found), head])
            for name, values in partial.items()
            if name != "group"
        ]

    def adjusted(self, table: pl.DataFrame) -> pl.DataFrame:
        """The parts carry the direction already, and a key may have that name."""
        return table.drop("direction", strict=False)

    def _partials(self, found: Findings) -> Iterator[Partial]:
        totals = found.of(Totals(), self.view)
        drawn = totals["group"][totals["negatives"] + totals["positives"] > 0]
        for summary in self.summaries:
            partial = found.of(summary, self._view_of(summary))
            if isinstance(summary, Rule):
                chosen = summary.choose(partial, found.groups, found.score_type)
                partial = take({"group": np.arange(found.groups), **chosen.columns}, chosen.found)
            elif self.view != SCORES:
                partial = take(partial, np.isin(partial["group"], drawn))
            yield summary.finished(partial) if isinstance(summary, PlausibleThresholds) else partial


class _Columns(dict[str, Array]):
    """A summary with no rows sends no columns, so a column that is absent is empty."""

    def __missing__(self, name: str) -> Array:
        return np.zeros(0, np.int64)


def unpack(table: pl.DataFrame, groups: Array | None, asked: Sequence[Gather]) -> list[Findings]:
    """From the table of a plan of these questions, and the group of each of its rows."""
    table = table.select(_MODEL, _NAME, _ORDER, _BITS, group=0 if groups is None else groups)
    partials = [[_Columns() for _ in range(len(one.summaries) + 1)] for one in asked]
    for (model, column), rows in table.sort("group", _ORDER).group_by(_MODEL, _NAME):
        at, name, dtype = column.split()
        values = rows[_BITS].to_numpy().view(_widened(np.dtype(dtype))).astype(dtype)
        partials[int(model)][int(at)].update(
            {"group": rows["group"].cast(pl.Int64).to_numpy(), name: values}
        )
    return [
        Findings(
            {SCORES: dict(zip(question.summaries, answers, strict=True)) | _dropped(head)},
            ScoreType.of(head["score"].dtype, "lower" if head["lower"][0] else "higher"),
            bool(head["whole_counts"][0]),
            1 if groups is None else int(groups.max(initial=0)) + 1,
            grouped=groups is not None,
        )
        for question, (*answers, head) in zip(asked, partials, strict=True)
    ]


def _dropped(head: Partial) -> Answers:
    """Of all the groups, counted with the first."""
    return {Dropped(): {"group": head["group"], "rows": head["dropped"]}}


def _widened(dtype: np.dtype[np.generic]) -> str:
    return "f8" if dtype.kind == "f" else "i8"


@dataclass(frozen=True, eq=False)
class OnlyGroups:
    """Draws the rows of a few groups, so that long summaries are not made for a million."""

    keys: pl.DataFrame

    def __call__(self, rows: Rows) -> Rows:
        groups = rows.groups
        assert groups.keys is not None
        kept = groups_among(groups.keys, self.keys).is_not_null().to_numpy()[groups.codes]
        columns = {one.name: getattr(rows, one.name) for one in fields(rows)}
        columns = {name: one.take(kept) for name, one in columns.items() if isinstance(one, Column)}
        return replace(rows, groups=groups.take(kept), **columns)


def keys_in(table: pl.DataFrame) -> pl.DataFrame:
    """The columns before the first of our own."""
    return pl.DataFrame(list(takewhile(lambda column: not column.name.startswith(PREFIX), table)))
