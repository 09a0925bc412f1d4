"""The plans of multiclass metrics: a lane for each binary problem, known before any row is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial as bind
from typing import Any

from scoresweep.aliases import Array, pl
from scoresweep.catalogue import ClassMetric, class_metric
from scoresweep.engine.summary import Summary, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.classes import check_labels, read_predictions
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Rows
from scoresweep.metrics.losses import Mass
from scoresweep.multiclass import scores as class_scores
from scoresweep.multiclass.counts import class_counts
from scoresweep.multiclass.scores import ClassScores
from scoresweep.query import columns
from scoresweep.query.plan import Field, Lane, Outcome, Plan

DEFAULT_OF_SCORES = "roc_auc", "average_precision", "accuracy", "majority_accuracy", "macro_f1"
DEFAULT_OF_PREDICTIONS = "accuracy", "majority_accuracy", "macro_f1", "weighted_f1"
# Each ordered pair of classes is a lane. On data there is no such limit.
MAX_PAIRED_CLASSES = 100

# A way to draw rows from class scores: a method of `ClassScores`, then its arguments.
Draw = tuple[Any, ...]


def draws_of(metric: ClassMetric, classes: int) -> list[Draw]:
    if metric.reads == "against_rest":
        return [(ClassScores.against_rest, own) for own in range(classes)]
    if metric.reads != "against_one":
        return [(getattr(ClassScores, metric.reads),)]
    if classes > MAX_PAIRED_CLASSES:
        raise InputError(
            f"In a table or an expression, {metric.name} takes up to {MAX_PAIRED_CLASSES} classes, "
            f'not {classes:,}. Call roc_auc on data, or use "ovr".'
        )
    pairs = [(own, other) for own in range(classes) for other in range(own)]
    return [(ClassScores.against_one, *order) for pair in pairs for order in (pair, pair[::-1])]


@dataclass
class Model:
    """The lanes of one model. The first also has the weight of its rows, and those dropped."""

    name: str
    lanes: dict[str, list[tuple[int, Summary]]]
    first_lane: int

    def values(self, metric: ClassMetric, outcomes: list[Outcome]) -> Array:
        parts = [outcomes[lane].answers[summary] for lane, summary in self.lanes[metric.name]]
        return metric.values(parts, outcomes[self.first_lane].groups)


def add_model(
    plan: Plan, label: Field, score: Any, labels: Any, metrics: Sequence[ClassMetric]
) -> Model:
    """`score` is a column of predicted classes, a column of lists, or a column for each class."""
    if plan.pos_label is not None:
        raise InputError("pos_label is for binary metrics. Leave it out of multiclass ones.")
    names: Array | None
    if isinstance(score, Mapping):
        names, score = class_scores.split_mapping(score, labels)
    else:
        names = check_labels(labels)
        if names is not None and isinstance(score, list | tuple):
            named = [source if isinstance(source, str) else _name_of(source) for source in score]
            score = class_scores.in_order_of(names, list(score), named)
    several = isinstance(score, list | tuple)
    fields = [plan.add_field(source, "score") for source in (score if several else [score])]
    source = _Source(label, tuple(fields), names)
    if several or any(metric.reads != "predictions" for metric in metrics):
        source.check()

    model = Model("+".join(field.name for field in fields), {}, len(plan.lanes))
    lane_of: dict[Draw, int] = {}

    def lane(draw: Draw, summary: Summary) -> tuple[int, Summary]:
        if draw not in lane_of:
            lane_of[draw] = len(plan.lanes)
            plan.lanes.append(Lane(bind(source.rows, draw), []))
        plan.lanes[lane_of[draw]].summaries.append(summary)
        return lane_of[draw], summary

    hard = all(metric.reads == "predictions" for metric in metrics)
    lane((ClassScores.predictions,) if hard else (_all_rows,), Mass())
    for metric in metrics:
        summary = class_counts(names) if metric.reads == "predictions" else metric.summary
        draws = draws_of(metric, 0 if names is None else len(names))
        model.lanes[metric.name] = [lane(draw, summary) for draw in draws]
    return model


def _name_of(source: Any) -> str | None:
    return source.meta.output_name(raise_if_undetermined=False) if hasattr(source, "meta") else None


def _all_rows(scores: ClassScores) -> Rows:
    return scores.rows


@dataclass(frozen=True, eq=False)
class _Source:
    label: Field
    scores: tuple[Field, ...]
    labels: Array | None

    def check(self) -> Array:
        if self.labels is None:
            raise InputError(
                "Class scores need labels, the class of each score in order. Pass labels, or a "
                "dict from each class to its column."
            )
        class_scores.check_class_count(self.labels)
        if len(self.scores) not in (1, len(self.labels)):
            raise InputError(
                f"There are {len(self.scores)} columns of scores for {len(self.labels)} classes. "
                "Give one for each class in labels."
            )
        return self.labels

    def rows(self, draw: Draw, reader: Reader, batch: pl.DataFrame) -> Rows:
        method: Callable[..., Rows] = draw[0]
        y, scores = self.label.of(batch), [field.of(batch) for field in self.scores[:2]]
        single = len(scores) == 1
        if single and method is ClassScores.predictions and not scores[0].dtype.is_nested():
            return read_predictions(reader, y, scores[0], self.labels)
        if self not in reader.shared:
            reader.shared.clear()  # the lanes of the model before are done
            labels = self.check()
            if single:
                found = class_scores.read_class_scores(reader, y, scores[0], labels)
            else:
                found = ClassScores.read(reader, y, [f.of(batch) for f in self.scores], labels)
            reader.shared[self] = found
        return method(reader.shared[self], *draw[1:])


def multiclass_plan(
    plan: Plan, label: Any, scores: list[Any], named: bool, labels: Any, names: Sequence[str]
) -> Plan:
    """`evaluate` of each model in `scores`; if `named`, with the column `model`."""
    metrics = [class_metric(name) for name in dict.fromkeys(names)]
    label_field = plan.add_field(label, "label")
    models = [add_model(plan, label_field, score, labels, metrics) for score in scores]
    columns.check_model_names([model.name for model in models])

    def table(model: Model, outcomes: list[Outcome]) -> pl.DataFrame:
        head = outcomes[model.first_lane]
        rows = by_group(head.answers[Mass()], "mass", head.groups, 0)
        found = columns.head_columns(head, rows, plan.missing == "drop")
        found |= {metric.name: model.values(metric, outcomes) for metric in metrics}
        own = columns.without_absent_groups(columns.table_of(found, head.weighted), head)
        return columns.labelled(own, model=model.name if named else None)

    plan.finish = lambda outcomes: columns.stacked([table(model, outcomes) for model in models])
    return plan
