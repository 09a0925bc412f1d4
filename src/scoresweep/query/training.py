"""A metric of the arrays that training libraries hand over, whatever their models predict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.classes import classes_in
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.lists import ListMetric
from scoresweep.metrics.metric import Metric
from scoresweep.multiclass.views import PREDICTED
from scoresweep.query.asking import findings_of, on_data
from scoresweep.query.measuring import measure_classes, measure_predictions
from scoresweep.query.plan import RowOptions
from scoresweep.query.scalars import Measure

# These are the same whichever of two classes is the positive one.
_SYMMETRIC = "roc_auc", "gini", "ks", "equal_error_rate", "log_loss", "brier", "normalized_entropy"
_ANY_CLASSES = "accuracy", "balanced_accuracy", "mcc", "kappa"


@dataclass(frozen=True)
class ModelMetric:
    """It pickles, as parallel searches and saved models need."""

    metric: Metric

    @staticmethod
    def of(wanted: str | Metric) -> ModelMetric:
        metric = wanted if isinstance(wanted, Metric) else catalogue.metric(wanted)
        if metric.higher_is_better is None:
            raise InputError(f"Neither a high nor a low {metric.name} is better. Choose another.")
        if catalogue.is_several(metric.options.get("k")):
            raise InputError("Training needs one value. Pass one k.")
        return ModelMetric(metric)

    @property
    def __name__(self) -> str:
        return self.metric.column

    @property
    def reads_labels(self) -> bool:
        """Whether it is a metric of predictions, and not of scores."""
        metric = self.metric
        return metric.at_cutoff or metric.view == PREDICTED or metric.task == "regression"

    def __call__(
        self, y: Any, output: Any, sample_weight: Any = None, pos_label: Any = None
    ) -> float:
        """For scikit-learn, whose one column of scores is that of the greater label by default."""
        metric, rows = self.metric, RowOptions(sample_weight, pos_label=pos_label)
        if metric.at_cutoff and metric.name not in _ANY_CLASSES:
            return float(measure_predictions(metric.name, y, output, None, rows, None))  # type: ignore[arg-type]
        if metric.task == "regression":
            return self._mean(y, output, rows)
        if self.reads_labels or np.ndim(output) == 2:
            return self._of_classes(y, output, None, sample_weight)
        if pos_label is None and metric.name in _SYMMETRIC:
            classes = classes_in(as_column(y, "label")).tolist()
            rows = rows._replace(pos_label=classes[1] if len(classes) == 2 else None)
        return self._mean(y, output, rows)

    def of_booster(self, y: Any, output: Any, weight: Any, sizes: Any) -> float:
        """A booster gives probabilities, of classes from 0 up. `sizes` are those of its lists."""
        weight = weight if weight is not None and len(weight) else None
        if self.metric.task == "regression":
            return self._mean(y, output, RowOptions(weight))
        if np.ndim(output) == 2 and output.shape[1] > 1:
            labels = None if self.reads_labels else np.arange(output.shape[1])
            return self._of_classes(
                y, output.argmax(1) if labels is None else output, labels, weight
            )
        if self.metric.view == PREDICTED or (self.metric.at_cutoff and _has_three(y)):
            predicted = output if _has_three(y) else output >= 0.5  # softmax gives the classes
            return self._of_classes(y, predicted, None, weight)
        if not isinstance(self.metric, ListMetric) or sizes is None or not len(sizes):
            return self._mean(y, output, RowOptions(weight))
        sizes = np.asarray(sizes, np.int64)
        lists = Groups(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), len(sizes))
        if weight is not None and len(weight) != len(sizes):  # a list has its rows' mean weight
            weight = np.bincount(lists.codes, weight, len(sizes)) / np.maximum(sizes, 1)  # type: ignore[arg-type]
        return self._mean(y, output, RowOptions(), lists, weight)

    def _of_classes(self, y: Any, output: Any, labels: Any, weight: Any) -> float:
        name, options = self.metric.name, self.metric.options
        return float(measure_classes(name, y, output, labels, RowOptions(weight), **options))  # type: ignore[arg-type]

    def _mean(
        self,
        y: Any,
        output: Any,
        rows: RowOptions,
        lists: Groups = Groups(),  # noqa: B008
        weight: Any = None,
    ) -> float:
        metric = catalogue.resolve(self.metric, self.metric.task, rows.pos_label)
        if not isinstance(metric, ListMetric):
            return float(on_data(Measure(metric), rows, y, output))
        question = Measure(metric.of_lists(False))
        values = question.values(findings_of(question, rows, (y, output), lists, Audit())[0])
        return float(np.average(np.nan_to_num(values), weights=weight))


def _has_three(y: Any) -> bool:
    return bool(np.max(y) > 1)
