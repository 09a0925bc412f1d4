"""A plan: what to read from a batch of rows, what to ask of it, and how to lay out the answers.

Every back end runs the same plan. Memory and expressions give it one batch; streaming and Spark
give it many, and merge the answers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scoresweep.aliases import IntoExpr, Missing, pl
from scoresweep.engine.answering import answer
from scoresweep.engine.summary import Answers, Summary
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.score_type import ScoreType

FIELD_PREFIX = "__scoresweep_field_"


def column_name(source: Any, role: str) -> str:
    """The name of one column, given as a name or an expression; anything else is an error."""
    if isinstance(source, str):
        return source
    if isinstance(source, pl.Expr) and not source.meta.has_multiple_outputs():
        return source.meta.output_name(raise_if_undetermined=False) or role
    raise InputError(
        f"The {role} must be one column's name or expression here, not "
        f"{type(source).__name__}. Pass names for every column, or data for every one."
    )


class Field(NamedTuple):
    """An input column: its key in a batch, and the name that users know it by."""

    key: str
    name: str

    def of(self, batch: pl.DataFrame) -> pl.Series:
        return batch.get_column(self.key).alias(self.name)


class Lane(NamedTuple):
    """One set of rows drawn from each batch, such as one model's, and its summaries."""

    read: Callable[[Reader, pl.DataFrame], Rows]
    summaries: list[Summary]


class Outcome(NamedTuple):
    """A lane's answers over the whole input."""

    answers: Answers
    groups: int
    grouped: bool
    score_type: ScoreType
    weighted: bool

    @staticmethod
    def of(rows: Rows, answers: Answers, groups: int | None = None) -> Outcome:
        """`rows` are any of the lane's rows, for their types."""
        size = rows.groups.size if groups is None else groups
        grouped, weighted = rows.groups.codes is not None, rows.weight is not None
        return Outcome(answers, size, grouped, rows.score_type, weighted)


@dataclass
class Plan:
    """Add fields and lanes, then set `finish`: it returns a table sorted by a `GROUP` column."""

    weight: Any = None
    missing: Missing = "raise"
    pos_label: Any = None
    sources: dict[str, IntoExpr] = field(default_factory=dict, init=False)
    lanes: list[Lane] = field(default_factory=list, init=False)
    finish: Callable[[list[Outcome]], pl.DataFrame] = field(init=False)
    copies: int = field(default=1, init=False)  # the most rows that a lane draws from one row

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("raise", "drop"))
        self._weight = None if self.weight is None else self.add_field(self.weight, "weight")

    def add_field(self, source: Any, role: str) -> Field:
        name = column_name(source, role)
        key = f"{FIELD_PREFIX}{len(self.sources)}"
        self.sources[key] = source
        return Field(key, name)

    def read(self, batch: pl.DataFrame, groups: Groups, audit: Audit) -> Iterator[Rows]:
        """Each lane's rows in turn, from a batch whose columns are named as in `sources`."""
        weight = None if self._weight is None else self._weight.of(batch)
        reader = Reader(weight, self.missing, self.pos_label, groups, audit)
        for lane in self.lanes:
            yield lane.read(reader, batch)
        audit.end_batch(batch.height)

    def run(self, batch: pl.DataFrame, groups: Groups, audit: Audit | None = None) -> pl.DataFrame:
        """The table for a batch that is the whole input."""
        lanes = zip(self.read(batch, groups, audit or Audit()), self.lanes, strict=True)
        return self.finish([Outcome.of(rows, answer(rows, lane.summaries)) for rows, lane in lanes])
