"""From a call's label and score arguments to the models of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from scoresweep.aliases import Array, Data, IntoExpr, IntoExprs, pl
from scoresweep.errors import InputError
from scoresweep.inputs.classes import check_labels
from scoresweep.inputs.coercion import is_polars
from scoresweep.metrics.metric import Metric
from scoresweep.multiclass import scores as class_scores
from scoresweep.multiclass.naming import in_order_of, paired_by_name
from scoresweep.multiclass.views import NEED_LABELS, OF_CLASSES, against_one
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Question

Tags: TypeAlias = dict[str, str]

# Each ordered pair of classes is a lane. On data there is no such limit.
MAX_PAIRED_CLASSES = 100


def listed(value: object, name: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise InputError(f"{name} is an empty list. Give at least one.")
    return list(value)


def paired(label: IntoExprs, score: object) -> list[tuple[Field, Any, Tags]]:
    """Each score with its label. A list of labels adds the column `label`; of scores, `model`."""
    labels, scores = [Field(one, "label") for one in listed(label, "label")], listed(score, "score")
    if isinstance(label, list | tuple):
        if len(labels) != len(scores):
            raise InputError(
                f"There are {len(labels):,} label columns and {len(scores):,} score columns. "
                "Give a score for each label, in the same order."
            )
        tag, names = "label", [one.name for one in labels]
        if len(set(names)) == len(names):
            order = paired_by_name(names, [*map(_name_of, scores)], "Rename them with .alias()")
            scores = [scores[at] for at in order]
    elif isinstance(score, list | tuple):
        tag, names, labels = "model", [_name_of(one) for one in scores], labels * len(scores)
    else:
        return [(labels[0], score, {})]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"The {'label' if tag == 'label' else 'score'} columns need different names, but "
            f"{twice!r} is given twice. Rename one with .alias()."
        )
    return [(*pair, {tag: name}) for *pair, name in zip(labels, scores, names, strict=True)]  # type: ignore[misc]


def class_arguments(
    y: Field, score: Any, labels: Data | None, metrics: Sequence[Metric]
) -> tuple[tuple[Any, ...], int]:
    """What multiclass views read from named columns, and the number of classes if it is known.

    `score` is a column of predicted classes, a column of lists, or a column for each class.
    """
    classes: Array | None
    sources = None
    if is_polars(score, "Expr") and score.meta.has_multiple_outputs():
        score = pl.struct(score).alias("score")  # its fields are matched to the classes by name
    if isinstance(score, Mapping):
        classes, sources = class_scores.split_mapping(score, labels)
    else:
        classes = check_labels(labels)
    several = isinstance(score, list | tuple)
    if several or any(metric.view not in OF_CLASSES for metric in metrics):
        _check_classes(classes, len(score) if several else None, metrics)
    if classes is None:
        return (y, Field(score, "score"), None), 0
    if several:
        sources = in_order_of(classes, list(score), [_name_of(one) for one in score])
    if sources is None:
        return (y, Field(score, "score"), classes), len(classes)
    fields = (Field(source, "score") for source in sources)
    return (y, dict(zip(classes.tolist(), fields, strict=True)), None), len(classes)


def _check_classes(classes: Array | None, columns: int | None, metrics: Sequence[Metric]) -> None:
    if classes is None:
        raise InputError(NEED_LABELS)
    class_scores.check_class_count(classes)
    if columns not in (None, len(classes)):
        raise InputError(
            f"There are {columns:,} columns of scores for {len(classes):,} classes. "
            "Give one for each class in labels."
        )
    if len(classes) > MAX_PAIRED_CLASSES and any(
        getattr(metric, "views", None) is against_one for metric in metrics
    ):
        raise InputError(
            f"In a table or an expression, ovo takes up to {MAX_PAIRED_CLASSES} classes, not "
            f'{len(classes):,}. Call roc_auc on data, or use "ovr".'
        )


def _name_of(score: object) -> str:
    if isinstance(score, Mapping):
        score = list(score.values())
    sources: Sequence[IntoExpr] = listed(score, "score")
    return "+".join(Field(source, "score").name for source in sources)


class Tabular(Question):
    """A question that is a public function's whole table."""

    whole_vectors = False  # whether an ML vector is class scores, not a binary model's two

    def plan(self, label: IntoExprs, score: object, options: RowOptions) -> Plan:
        return Plan([self.model(*pair) for pair in paired(label, score)], options)

    def model(self, y: Field, score: IntoExpr, tags: Tags) -> Model:
        return Model(self, (y, Field(score, "score")), tags)

    def model_of_data(self, y: Data, score: object) -> Model:
        return Model(self, (y, score))

    def with_nans(self, table: pl.DataFrame) -> pl.DataFrame:
        """Its table of one group, as a call on data gives it."""
        raise NotImplementedError
