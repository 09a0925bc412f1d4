"""One question of one model: data or runs give a value, and names give an expression."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np

from scoresweep.aliases import Array, DataOrExpr, IntoExpr, pl
from scoresweep.cutoff import Cutoff
from scoresweep.engine.answering import answer, answer_one, answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, Summary
from scoresweep.errors import InputError, warn_undefined
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.labels import ignored_rows
from scoresweep.inputs.masks import without
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.slices import Slices
from scoresweep.kernels.areas import AREAS
from scoresweep.metrics.areas import Areas, RocAreas
from scoresweep.metrics.lists import ListMetric
from scoresweep.metrics.metric import SCORES, Metric, Need, View
from scoresweep.multiclass.multilabel import any_array, paired_arrays
from scoresweep.query import shortcuts
from scoresweep.query.expressions import expression, names_a_column
from scoresweep.query.plan import Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.scalars import Choice, Measure
from scoresweep.rules import Fixed, Rule
from scoresweep.rules.base import Ask


@dataclass(frozen=True)
class Measures(Question):
    """One metric at several `k`: a last axis on data, and a struct as an expression."""

    each: Sequence[Measure]

    @property
    def metric(self) -> Metric:
        return self.each[0].metric

    @property
    def name(self) -> str:
        return self.metric.name

    def needs(self) -> list[Need]:
        return [need for one in self.each for need in one.needs()]

    def values(self, found: Findings) -> Array:
        return np.stack([one.values(found) for one in self.each], axis=-1)

    def columns(self, found: Findings) -> Columns:
        return {name: v for one in self.each for name, v in one.columns(found).items()}

    def value(self, found: Findings, ask: Ask) -> Array:
        values: Array = self.values(found)[0]
        self.each[0].checked(values.sum())
        return values


def choose(
    rule: Rule, name: str, y: DataOrExpr, score: DataOrExpr, rows: RowOptions, view: View = SCORES
) -> Cutoff | pl.Expr:
    if rule.spans_groups and names_a_column(y):
        raise InputError(f"{rule!r} needs all the groups at once. Pass it to evaluate, with by.")
    choice = Choice(rule, name, view)
    rows, y, score = pooled(rows, y, score)
    return ask(choice, y, score, rows.following([rule]))  # type: ignore[no-any-return]


def ask(question: Question, y: DataOrExpr, score: DataOrExpr, rows: RowOptions) -> Any:
    if names_a_column(y):
        return as_expression(Plan.of(question, y, cast("IntoExpr", score), rows))
    return on_data(question, rows, y, score)


def as_expression(plan: Plan) -> pl.Expr:
    if plan.options.axis is not None:
        raise InputError("axis is for arrays. For an expression, use group_by or over.")
    return expression(plan)


def on_data(question: Question, options: RowOptions, *data: object) -> Any:
    if options.axis is not None:
        assert isinstance(question, Measure | Measures)
        values = slice_values(question, options, *data)
        if undefined := int(np.isnan(values).sum()):
            what = f"For {undefined:,} of its {values.size:,} values, {question.metric.name}"
            warn_undefined(what, question.metric.defined_by)
        return values if values.ndim else float(values)
    check_row_order(*data, options.weight, options.trials, options.amount)
    if options.ignore is None and (value := shortcuts.take(question, options, *data)) is not None:
        return value
    found, rows = findings_of(question, options, data, Groups(), Audit())
    return question.value(found, partial(answer_one, rows))


def findings_of(
    question: Question, options: RowOptions, data: tuple[object, ...], groups: Groups, audit: Audit
) -> tuple[Findings, Rows]:
    def find(*data: object) -> tuple[Findings, Rows]:
        plan, of_lanes = Plan([Model(question, data)], options), []
        for rows, lane in zip(plan.read(None, groups, audit), plan.lanes, strict=True):
            of_lanes.append(Findings.about(rows, lane.view, answer(rows, lane.summaries)))
        return plan.findings(of_lanes)[0], rows

    if len(data) == 2 and (scores := shortcuts.on_trust(question, options, data[1])):
        with suppress(InputError):  # the second try says what is wrong
            found = find(data[0], scores)
            if not scores.breaks_trust():
                return found
    return find(*data)


def _slices(options: RowOptions, y: object, score: object) -> Slices:
    check_row_order(y, score, *options.columns().values())
    others = {role: any_array(data, role)[0] for role, data in options.columns().items()}
    return Slices.of(paired_arrays(y, score) | others, options.axis)


def slice_values(question: Measure | Measures, options: RowOptions, *data: object) -> Array:
    """An array over the axes that are not pooled, with NaN where undefined."""
    Plan([], options)  # a wrong option is no slice's fault

    def values(columns: dict[str, Any], groups: Groups, audit: Audit) -> Array:
        own = columns.pop("label"), columns.pop("score"), *data[2:]
        found, _ = findings_of(question, options._replace(**columns), own, groups, audit)
        return question.values(found)

    slices, metric = _slices(options, *data[:2]), question.metric
    depths = [getattr(summary, "depth", None) for _, summary in question.needs()]
    unranked = getattr(metric, "unranked", False)
    keeps_all = (
        options.ignore is options.pos_label is None and options.missing == "raise" and not unranked
    )
    depth = max(filter(None, depths)) if keeps_all and all(depths) else None
    is_area = metric.name in AREAS and not (metric.options or options.columns()) and slices.shape
    quick = partial(_clean_areas, metric.name, options) if is_area else None
    found = slices.map(values, isinstance(metric, ListMetric), depth, quick)
    return found.reshape(slices.shape + found.shape[1:])


def _clean_areas(
    name: str, options: RowOptions, columns: dict[str, Array], count: int, audit: Audit
) -> list[float | None]:
    """The shortcut that a call on one slice would take; None where that needs the plan."""
    y, score = columns["label"], columns["score"]
    if not (type(y) is type(score) is np.ndarray and y.dtype.kind in "biuf"):
        return [None] * count
    sizes = np.full(count, len(y) // count)
    if (absent := ignored_rows(as_column(y, "label"), options.ignore)) is not None:
        sizes -= [np.count_nonzero(own) for own in absent.reshape(count, -1)]
        y, score = without(y, absent), without(score, absent)
    bare, ends = options._replace(axis=None, ignore=None), pairwise([0, *sizes.cumsum().tolist()])
    areas = []
    for start, stop in ends:
        areas.append(shortcuts.bare_area(name, y[start:stop], score[start:stop], bare))
        if areas[-1] is not None:  # it has two classes, and any negative shows which
            head = y[start:stop][:64].min()
            negative = y[start:stop].min() if head == 1 else head
            audit.note_labels("label", None, [int(negative), 1])
    return areas


def pooled(options: RowOptions, y: object, score: object) -> tuple[RowOptions, Any, Any]:
    """Arrays of one shape as two columns, for curves and cutoffs. Other data is unchanged."""
    shape = _shape_of(score)
    if len(shape) < 2 or shape[1:] == (1,) or len(own := _shape_of(y)) < 2:
        return options, y, score
    if own != shape:
        raise InputError(
            f"The labels have the shape {own} but the scores have {shape}. Curves and cutoffs pool "
            "arrays of one shape, with no axis: pass a label for each score."
        )
    slices = _slices(options, y, score)
    columns: dict[str, Any] = slices.columns(slices.batches()[0])
    y, score = columns.pop("label"), columns.pop("score")
    return options._replace(**columns), y, score


def _shape_of(data: object) -> tuple[int, ...]:
    if isinstance(data, list | tuple):
        return (len(data), *_shape_of(data[0])) if data else (0,)
    shape = getattr(data, "shape", ())
    return tuple(shape) if isinstance(shape, tuple) else ()


def on_runs(question: Question, runs: Runs, kept: dict[Summary, Partial]) -> Any:
    """`kept` remembers the areas, which several questions share."""

    def read(summary: Any) -> Partial:
        if isinstance(summary, Fixed):
            return summary.read_runs(runs)
        found = kept.get(summary) or answer_runs(runs, [summary])[summary]
        return kept.setdefault(summary, found) if type(summary) in (RocAreas, Areas) else found

    answers: dict[Summary, Partial] = {summary: read(summary) for _, summary in question.needs()}
    return question.value(Findings({SCORES: answers}, runs.score_type, runs.whole_counts), read)
