"""The plan of `evaluate`: which task is meant, and a table of metrics and cutoffs for it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array, Data, IntoExpr, IntoExprs
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import check_choice
from scoresweep.metrics.areas import RocAreas, Totals
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SYNONYMS
from scoresweep.metrics.lists import GRADED, RELEVANT
from scoresweep.metrics.losses import Mass
from scoresweep.metrics.metric import SCORES, TARGETS, Metric, Need, TaskName, View
from scoresweep.multiclass.views import PREDICTED
from scoresweep.query import models
from scoresweep.query.measuring import of_lists
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.query.scalars import AucInterval, Choice, Measure
from scoresweep.rules import MaxFBeta, Rule, as_rule
from scoresweep.uncertainty.intervals import Confidence

DEFAULT_CUTOFF = MaxFBeta(1)
_DEFAULTS = {
    "binary": ("roc_auc", "average_precision"),
    "regression": ("mae", "rmse", "r2"),
    "multiclass": ("accuracy", "majority_accuracy", "macro_f1", "weighted_f1"),
}
_OF_CLASS_SCORES = "roc_auc", "average_precision", "accuracy", "majority_accuracy", "macro_f1"
_RATES = {name: name for name in ("accuracy", "precision", "recall", "fpr")}
_VIEWS = {"binary": SCORES, "regression": TARGETS, "multiclass": PREDICTED}
_OWN_COLUMNS = {
    *("group", "label", "model", "cutoff", "rows", "positives", "dropped", "threshold", "value"),
    *("direction", "amount_recall", "amount_precision", *COUNTS, *AMOUNTS),
}


@dataclass(frozen=True)
class Evaluation(Question):
    view: View  # of the rows that are counted
    measures: Sequence[Measure]
    choices: Sequence[Choice] = ()
    name_choices: bool = False
    interval: AucInterval | None = None
    has_positives: bool = False

    def needs(self) -> list[Need]:
        asked = [*self.measures, *self.choices, *([self.interval] if self.interval else [])]
        head = self.view, Totals() if self.has_positives else Mass()
        return [*(need for question in asked for need in question.needs()), head]

    def parts(self, found: Findings) -> list[Columns]:
        head = self._head(found)
        for measure in self.measures:
            head |= {measure.name: measure.values(found), **self._ends(measure.metric, found)}
        parts: list[Columns] = [
            ({"cutoff": repr(choice.rule)} if self.name_choices else {})
            | {**head, **choice.columns(found)}
            for choice in self.choices
        ] or [{**head}]
        shown = found.present(head["rows"])
        return parts if len(shown) == found.groups else [only(shown, part) for part in parts]

    def _head(self, found: Findings) -> dict[str, Array]:
        if self.has_positives:
            neg, pos = (
                by_group(found.of(Totals(), self.view), side, found.groups, 0)
                for side in ("negatives", "positives")
            )
            counts = {"rows": neg + pos, "positives": pos}
        else:
            counts = {"rows": by_group(found.of(Mass(), self.view), "mass", found.groups, 0)}
        return {"group": np.arange(found.groups), **counts, **found.dropped()}

    def _ends(self, metric: Metric, found: Findings) -> dict[str, Array]:
        if self.interval is None or not has_interval(metric):
            return {}
        _, low, high, error = self.interval.ends(found).values()
        if metric.name == "gini":
            low, high, error = catalogue.gini_of(low), catalogue.gini_of(high), 2 * error
        ends = {"low": low, "high": high, "std_error": error}
        return {f"{metric.column}_{end}": values for end, values in ends.items()}


def has_interval(metric: Metric) -> bool:
    return metric.name in ("roc_auc", "gini") and isinstance(metric.summary, RocAreas)


def task_of(metrics: Iterable[str | Metric], task: TaskName | None, class_scores: bool) -> TaskName:
    """The task that is given, or else the first that has all the metrics."""
    check_choice(option("task"), task, (None, *get_args(TaskName)))
    if class_scores and task not in (None, "multiclass"):
        raise InputError(
            f"Class scores and labels do not go with {option('task', task)}. "
            f"Leave {option('task')} out."
        )
    tasks: list[TaskName] = (
        [task] if task else ["multiclass"] if class_scores else [*get_args(TaskName)]
    )
    for metric in metrics:
        name, options = (
            (metric.name, metric.options) if isinstance(metric, Metric) else (metric, {})
        )
        own = catalogue.tasks_of(name, options)
        if (
            task is not None
            and task not in own
            and SYNONYMS.get(name, name) not in catalogue.CATALOGUE[task]
        ):
            raise InputError(
                f"{name} is not a {task} metric. Leave {option('task')} out, or the metric."
            )
        if not set(own) & set(tasks):
            catalogue.resolve(metric, tasks[0])  # says why not
        tasks = [one for one in tasks if one in own]
    return tasks[0]


def default_metrics(task: TaskName, class_scores: bool) -> tuple[str, ...]:
    return _OF_CLASS_SCORES if class_scores else _DEFAULTS[task]


def evaluation_plan(
    label: IntoExprs,
    score: IntoExprs | Mapping[Any, IntoExpr],
    options: RowOptions,
    *,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    task: TaskName | None = None,
    labels: Data | None = None,
    cutoff: object = DEFAULT_CUTOFF,
    confidence: Confidence | None = None,
    with_squares: bool = False,
) -> Plan:
    pairs = models.paired(label, score)
    wanted = [metrics] if isinstance(metrics, str | Metric) else metrics
    mapped = any(isinstance(source, Mapping) for _, source, _ in pairs)
    meant = task_of(wanted or (), task, mapped or labels is not None)
    if wanted is None:  # `task` alone says that the column holds predicted classes
        wanted = default_metrics(meant, mapped or (labels is not None and task is None))
    asked = _by_column(catalogue.resolve_all(wanted, meant, options.pos_label))
    usual = cutoff is None or (isinstance(cutoff, Rule) and cutoff == DEFAULT_CUTOFF)
    of_lists_alone, plain = of_lists(asked, options)
    if asked and len(of_lists_alone) == len(asked) and not confidence:
        view, graded = of_lists_alone[0].judged, {metric.view for metric in asked} == {GRADED}
        if usual and (graded or of_lists_alone[0].unranked):  # no cutoff has a meaning
            question = Evaluation(view, [*map(Measure, of_lists_alone)], has_positives=not graded)
            found = [Model(question, (y, Field(one, "score")), tags) for y, one, tags in pairs]
            return Plan(found, plain.following([]))
        if not of_lists_alone[0].unranked:
            return _binary_plan(pairs, options, [*of_lists_alone], cutoff, None, RELEVANT)
    if str(options.missing) == "unranked":
        raise InputError(
            f"{option('missing', 'unranked')} is for list metrics alone, such as ndcg@10. Leave "
            "out other metrics, cutoffs and intervals."
        )
    if meant == "binary":
        return _binary_plan(pairs, options, asked, cutoff, confidence, SCORES, with_squares)

    if confidence or not usual:
        raise InputError(
            f"A cutoff and {option('ci')} are for binary metrics, not {meant} ones. Leave them out."
        )
    found = []
    for y, source, tags in pairs:
        if meant == "multiclass":
            arguments, classes = models.class_arguments(y, source, labels, asked)
        else:
            arguments, classes = (y, Field(source, "score")), 0
        question = Evaluation(_VIEWS[meant], [Measure(metric, classes) for metric in asked])
        found.append(Model(question, arguments, tags))
    return Plan(found, options.checked_for(meant))


def _by_column(metrics: Iterable[Metric]) -> list[Metric]:
    found: dict[str, Metric] = {}
    for metric in metrics:
        first = found.setdefault(metric.column, metric)
        taken = metric.column in _OWN_COLUMNS or (
            metric.alias in _RATES and metric.task == "binary"
        )
        if (
            taken
            or str(metric.alias).endswith(("_low", "_high", "_std_error"))
            or repr(first) != repr(metric)
        ):
            raise InputError(
                f"{metric!r} would share the column {metric.column!r}. Give it another alias."
            )
    return list(found.values())


def _binary_plan(
    pairs: list[tuple[Field, IntoExpr, models.Tags]],
    options: RowOptions,
    asked: list[Metric],
    cutoff: object,
    confidence: Confidence | None,
    view: View,
    with_squares: bool = False,
) -> Plan:
    rules = [] if cutoff is None else [as_rule(one) for one in models.listed(cutoff, "cutoff")]
    measures = [Measure(metric) for metric in asked if not metric.at_cutoff]
    rates = {metric.column: metric.name for metric in asked if metric.at_cutoff}
    if rates and not rules:
        raise InputError(
            f"{next(iter(rates))} is measured at a cutoff. Pass a rule or a number as cutoff."
        )
    if rules and (clash := next((m.name for m in measures if m.name in _RATES), None)):
        raise InputError(f"The cutoff has a column {clash!r} too. Give the metric an alias.")
    with_interval = confidence is not None and any(map(has_interval, asked))
    if confidence is not None and not (with_interval or rules):
        raise InputError(
            f"{option('ci')} gives the intervals of roc_auc and gini, and of the rates at "
            f"{option('cutoff')}. Ask for one of those two, or pass the threshold there."
        )

    def model(y: Field, source: IntoExpr, tags: models.Tags) -> Model:
        score = Field(source, "score")
        choices = [
            Choice(own, "cutoff", view, _RATES | rates, confidence, with_squares)
            for own in (rule.for_model(tags, score.name) for rule in rules)
        ]
        interval = AucInterval(confidence) if confidence and with_interval else None
        several = isinstance(cutoff, list | tuple)
        question = Evaluation(view, measures, choices, several, interval, has_positives=True)
        return Model(question, (y, score), tags)

    return Plan([model(*pair) for pair in pairs], options.following(rules))
