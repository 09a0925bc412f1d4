"""A plan: the columns to read from a batch of rows, and the question to ask of each model.

Every back end runs the same plan. Data and expressions give it one batch; streaming and Spark give
it many, and merge the answers.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from scoresweep import tuning
from scoresweep.aliases import Array, IntoExpr, pl
from scoresweep.engine.answering import answer
from scoresweep.engine.summary import Summary
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader, check_probability_rows
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.score_type import DIRECTIONS, Direction, ScoreType
from scoresweep.metrics.metric import View
from scoresweep.query import results
from scoresweep.query.question import Findings, Question
from scoresweep.query.unions import Unions
from scoresweep.rules import Rule
from scoresweep.threads import thread_map
from scoresweep.uncertainty.placements import placements as place

FIELD_PREFIX = "__scoresweep_field_"


def column_name(source: object, role: str) -> str:
    """The name of one column, given as a name or an expression; anything else is an error."""
    if isinstance(source, str):
        return source
    # Polars counts an expression that reads a selector as several, even where it is named as one.
    if isinstance(source, pl.Expr) and not (
        source.meta.has_multiple_outputs() and source.meta.undo_aliases().meta.eq(source)
    ):
        return source.meta.output_name(raise_if_undetermined=False) or role
    raise InputError(
        f"The {role} must be one column's name or expression here, not "
        f"{type(source).__name__}. Pass names for every column, or data for every one."
    )


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a table, given by its name or by an expression."""

    source: IntoExpr
    role: str
    name: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", column_name(self.source, self.role))


class RowOptions(NamedTuple):
    """What every call that reads rows takes. The columns are given as the call's others are."""

    weight: Any = None
    missing: Any = "raise"  # "unranked" too, until the list metrics have taken it
    pos_label: object = None
    direction: Direction | None = "higher"  # None leaves it to a cutoff that has one
    trials: Any = None
    amount: Any = None
    ignore: object = None
    axis: int | Sequence[int] | None = None

    def columns(self) -> dict[str, Any]:
        given = {"weight": self.weight, "trials": self.trials, "amount": self.amount}
        if isinstance(self.trials, numbers.Number):  # the same for every row
            del given["trials"]
        return {role: source for role, source in given.items() if source is not None}

    def following(self, rules: Sequence[Rule]) -> RowOptions:
        """With the direction of the thresholds that were chosen earlier, unless one is given."""
        known = (rule.direction for rule in rules if rule.direction is not None)
        direction = next(known, DIRECTIONS[0]) if self.direction is None else self.direction
        for rule in rules:
            rule.check(direction, self.amount is not None)
        return self._replace(direction=direction)

    def checked_for(self, task: str) -> RowOptions:
        """For a task that is not binary."""
        given = [n for n in ("pos_label", "trials", "amount") if getattr(self, n) is not None]
        for name in given + ["direction"] * (str(self.direction or "higher") != "higher"):
            raise InputError(f"{option(name)} is for binary metrics. Leave it out of {task} ones.")
        return self._replace(direction="higher")

    def reader(self, groups: Groups = Groups(), audit: Audit | None = None) -> Reader:  # noqa: B008
        options = self._asdict()
        del options["axis"]  # it has become the groups
        return Reader(**options, groups=groups, audit=audit or Audit())


@dataclass(frozen=True, eq=False)
class Model:
    """One label and score, and what is asked of them."""

    question: Question
    # What its views read, in order: data, or fields and dicts of them; then any `labels`.
    arguments: tuple[Any, ...]
    tags: Mapping[str, str] = field(default_factory=dict)  # text columns that tell models apart


class Lane(NamedTuple):
    """One set of rows drawn from each batch, and its summaries."""

    model: Model
    view: View
    summaries: list[Summary]

    def summaries_for(self, keys: pl.DataFrame | None, score_type: ScoreType) -> list[Summary]:
        """As they read the groups that have these keys."""
        return self.model.question.for_groups(self.summaries, keys, score_type)


@dataclass(frozen=True)
class Plan:
    models: Sequence[Model]
    options: RowOptions
    unions: Unions | None = None  # its totals and windows

    @staticmethod
    def of(question: Question, label: IntoExpr, score: IntoExpr, options: RowOptions) -> Plan:
        """For one label and one score, given as names or expressions."""
        return Plan([Model(question, (Field(label, "label"), Field(score, "score")))], options)

    def __post_init__(self) -> None:
        check_choice("missing", self.options.missing, ("raise", "drop"))
        check_choice("direction", self.options.direction, DIRECTIONS)

    @cached_property
    def lanes(self) -> list[Lane]:
        lanes: dict[tuple[Model, View], Lane] = {}
        for model in self.models:
            for view, summary in model.question.needs():
                lanes.setdefault((model, view), Lane(model, view, [])).summaries.append(summary)
        return list(lanes.values())

    @property
    def copies(self) -> int:
        """The most rows that a lane draws from one row."""
        return max(lane.view.copies for lane in self.lanes)

    @cached_property
    def _row_fields(self) -> dict[str, Field]:
        return {role: Field(source, role) for role, source in self.options.columns().items()}

    @cached_property
    def _keys(self) -> dict[Field, str]:
        fields = [*self._row_fields.values()]
        for argument in (argument for model in self.models for argument in model.arguments):
            fields += argument.values() if isinstance(argument, dict) else [argument]
        unique = dict.fromkeys(one for one in fields if isinstance(one, Field))
        return {one: f"{FIELD_PREFIX}{at}" for at, one in enumerate(unique)}

    @property
    def sources(self) -> dict[str, IntoExpr]:
        """The name or expression behind each column of a batch."""
        return {key: one.source for one, key in self._keys.items()}

    def key_of(self, field: Field) -> str:
        """Its column in a batch."""
        return self._keys[field]

    @property
    def places(self) -> int:
        """How many sets of rows `to_place` gives."""
        return sum(lane.view.places for lane in self.lanes)

    def to_place(self, batch: pl.DataFrame, groups: Groups, audit: Audit) -> Iterator[Rows]:
        """The rows whose placements in their whole groups `read` needs, if this is one batch."""
        for lane, reading in self._readings(batch, groups, audit):
            yield from reading if lane.view.places else ()

    def read(
        self,
        batch: pl.DataFrame | None,
        groups: Groups,
        audit: Audit,
        placements: Iterable[Array] | None = None,
    ) -> Iterator[Rows]:
        """Each lane's rows in turn, from a batch, or with None from arguments that are data."""
        given = None if placements is None else iter(placements)
        for lane, reading in self._readings(batch, groups, audit):
            view, arguments = lane.view, lane.view.arguments
            if view.places:
                arguments = tuple(place(one) if given is None else next(given) for one in reading)
            rows = reading if view.draw is None else view.draw(reading, *arguments)
            if any(summary.needs_probabilities for summary in lane.summaries):
                check_probability_rows(rows)
            yield rows

    def _filled(self, argument: object, batch: pl.DataFrame | None) -> Any:
        if isinstance(argument, dict):
            return {key: self._filled(one, batch) for key, one in argument.items()}
        if batch is None or not isinstance(argument, Field):
            return argument
        return batch.get_column(self._keys[argument]).alias(argument.name)

    def _readings(
        self, batch: pl.DataFrame | None, groups: Groups, audit: Audit
    ) -> Iterator[tuple[Lane, Any]]:
        columns = {} if batch is None else self._filled(self._row_fields, batch)
        reader = self.options._replace(**columns).reader(groups, audit)
        model, readings = None, dict[Any, Any]()
        for lane in self.lanes:
            if lane.model is not model:
                model, readings = lane.model, {}
            if lane.view.read not in readings:
                arguments = [self._filled(one, batch) for one in model.arguments]
                readings[lane.view.read] = lane.view.read(reader, *arguments)
            yield lane, readings[lane.view.read]
        if batch is not None:
            audit.end_batch(batch.height)

    def findings(self, of_lanes: Sequence[Findings]) -> list[Findings]:
        """For each model: those of its first lane, to which the others' answers are added."""
        by_model: dict[Model, Findings] = {}
        for lane, own in zip(self.lanes, of_lanes, strict=True):
            first = by_model.setdefault(lane.model, own)
            first.answers[lane.view] = own.answers[lane.view]
            first.counts_dropped = self.options.missing == "drop"
        return list(by_model.values())

    def finish(self, of_lanes: Sequence[Findings]) -> pl.DataFrame:
        """The table of all models, sorted by its column `GROUP`."""
        findings = self.findings(of_lanes)
        last = {"direction": "lower"} if self.options.direction == "lower" else {}
        parts = [
            {**model.tags, **part, **last}
            for model, found in zip(self.models, findings, strict=True)
            for part in model.question.parts(found)
        ]
        table = results.table(parts, all(found.whole_counts for found in findings))
        return self.models[0].question.adjusted(table)

    def run(
        self, batch: pl.DataFrame | None, groups: Groups, audit: Audit | None = None
    ) -> pl.DataFrame:
        """The table for a batch that is the whole input."""
        read = zip(self.read(batch, groups, audit or Audit()), self.lanes, strict=True)
        lanes = (
            (rows, lane.view, lane.summaries_for(groups.keys, rows.score_type))
            for rows, lane in read
        )

        def answered(lane: tuple[Rows, View, list[Summary]]) -> Findings:
            rows, view, summaries = lane
            return Findings.about(rows, view, answer(rows, summaries))

        of_lanes = []
        for first in lanes:
            # A short lane cannot keep the threads busy, so several take one thread each.
            size = len(first[0])
            is_short = tuning.CHOOSING_ROWS <= size <= 4 * tuning.BLOCK_ROWS
            some = [first, *islice(lanes, is_short and tuning.TASK_ROWS // (2 * size))]
            of_lanes += thread_map(answered, some, size * len(some))
        return self.finish(of_lanes)
