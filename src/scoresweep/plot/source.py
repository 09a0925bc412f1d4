"""Summaries of a table of any kind, brought to this process. Plots and the report use no rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.backends.calls import TableCall
from scoresweep.backends.tables import Table
from scoresweep.engine.summary import Summary
from scoresweep.errors import InputError
from scoresweep.inputs.groups import groups_among, number_groups
from scoresweep.metrics.metric import SCORES
from scoresweep.plot.gathering import PREFIX, Gather, OnlyGroups, keys_in, unpack
from scoresweep.policy import with_policy_keys
from scoresweep.query.models import listed, paired
from scoresweep.query.plan import Field, Model, Plan, RowOptions, column_name
from scoresweep.query.question import Findings
from scoresweep.rules import Recorded, Rule

_ROUNDING = 1e-9


def check_agreement(first: Any, second: Any) -> None:
    """Of a figure that two readings of the table both give."""
    if not np.allclose(first, second, _ROUNDING, 0, equal_nan=True):
        raise changed()


def changed() -> InputError:
    return InputError(
        "The table gave different rows when it was read again, as an unseeded sample or a changing "
        "file does. Write it to a file or cache it, and pass that."
    )


def of_model(rule: Rule, name: str) -> Rule:
    """A table may hold the thresholds of several score columns."""
    return rule.for_model({"model": name}, name)


@dataclass(frozen=True)
class Source:
    """A table with its columns named. Its groups are numbered as the rows of `keys`."""

    table: Table
    label: Any
    scores: list[Any]
    by: list[Any]
    options: RowOptions

    @staticmethod
    def of(
        data: Any, label: Any, score: Any, by: Any, given: Mapping[str, Any], rules: Sequence[Rule]
    ) -> Source:
        """From the arguments of a plot or a report; with no label and score, of a counts table."""
        by = with_policy_keys(by, [one.given for one in rules if isinstance(one, Recorded)])
        call, table, label, score = TableCall.of(by, given).opened(data, label, score)
        options = call.options.following(rules)
        label, scores = table.resolve(label), listed(table.resolve(score), "score")
        column_name(label, "label")
        paired(label, scores)  # refuses two scores of one name
        return Source(table, label, scores, table.keys(by), table.resolve_options(options))

    @property
    def names(self) -> list[str]:
        return [column_name(score, "score") for score in self.scores]

    @property
    def limits(self) -> dict[str, Any]:
        """For a public function of the same table."""
        return {"memory_limit": self.table.limits.memory, "spill_dir": self.table.limits.spill_dir}

    def kept(self, *more: Any) -> Source:
        """To be read several times, though it be a stream. `more` are other columns to keep."""
        plan = self._plan([Gather()] * len(self.scores))
        return replace(self, table=self.table.kept([*self.by, *plan.sources.values(), *more]))

    @property
    def keys(self) -> pl.DataFrame:
        return self._groups[0]

    @cached_property
    def by_size(self) -> Array:
        """The groups that have some weight, the largest first."""
        sizes = self._groups[1].sum(axis=(0, 1)) if self.by else np.zeros(0)
        return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    def largest(self, limit: int | None = None) -> Array:
        """In their own order."""
        return np.sort(self.by_size[:limit])

    def gather(
        self, asked: Sequence[Sequence[Summary]], groups: Array | None = None
    ) -> list[Findings]:
        """Each model's summaries: of all the rows as one group, or of at least these groups."""
        if groups is None:
            questions = [Gather(summaries) for summaries in asked]
            return unpack(self._run(questions, []), None, questions)
        view = SCORES
        if len(groups) < self.keys.height:
            view = view._replace(draw=OnlyGroups(self.keys[groups]))
        questions = [Gather(summaries, view) for summaries in asked]
        result = self._run(questions, self.by)
        places = groups_among(keys_in(result), self.keys)
        if places.has_nulls():
            raise changed()
        found = unpack(result, places.to_numpy(), questions)
        for one, masses in zip(found, self._groups[1], strict=True):
            check_agreement(one.masses(self.keys.height)[:, groups], masses[:, groups])
        return found

    @cached_property
    def _groups(self) -> tuple[pl.DataFrame, Array]:
        """The keys, and the masses by model, class and group."""
        questions = [Gather()] * len(self.scores)
        result = self._run(questions, self.by)
        keys, groups = number_groups(keys_in(result))
        found = unpack(result, groups.codes, questions)
        return keys, np.array([one.masses(groups.size) for one in found])

    def _plan(self, questions: Sequence[Gather]) -> Plan:
        label = Field(self.label, "label")
        models = [
            Model(question, (label, Field(score, "score")), {f"{PREFIX}model": str(at)})
            for at, (score, question) in enumerate(zip(self.scores, questions, strict=True))
        ]
        return Plan(models, self.options)

    def _run(self, questions: Sequence[Gather], by: list[Any]) -> pl.DataFrame:
        result = self.table.collect(self.table.run(self._plan(questions), by or None))
        if result.is_empty():
            raise InputError("The table has no rows, so there is nothing to show.")
        return result
