"""A metric of the arrays that training libraries hand over, whatever their models predict."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array, Data
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.classes import classes_in
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.decisions import read_predicted_labels
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.lists import ListMetric
from scoresweep.metrics.metric import Metric, View
from scoresweep.multiclass.views import OF_CLASSES
from scoresweep.query.asking import findings_of, on_data
from scoresweep.query.measuring import measure_any
from scoresweep.query.plan import RowOptions
from scoresweep.query.scalars import Measure
from scoresweep.rules import Fixed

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
        return metric.at_cutoff or metric.view in OF_CLASSES or metric.task == "regression"

    def __call__(
        self, y: Data, output: Any, sample_weight: Data | None = None, pos_label: object = None
    ) -> float:
        """For scikit-learn, whose one column of scores is that of the greater label by default."""
        metric, rows = self.metric, RowOptions(sample_weight, pos_label=pos_label)
        if metric.at_cutoff and metric.name not in _ANY_CLASSES:
            return _mean(replace(metric, view=View(read_predicted_labels)), rows, (y, output))
        if metric.task == "regression":
            return self._of_scores(y, output, rows)
        if self.reads_labels or np.ndim(output) == 2:
            return self._of_classes(y, output, None, sample_weight)
        if pos_label is None and metric.name in _SYMMETRIC:
            classes = classes_in(as_column(y, "label")).tolist()
            rows = rows._replace(pos_label=classes[1] if len(classes) == 2 else None)
        return self._of_scores(y, output, rows)

    def of_booster(
        self, y: Array, output: Array, weight: Array | None, sizes: Array | None
    ) -> float:
        """A booster gives probabilities, of classes from 0 up. `sizes` are those of its lists."""
        metric, weight = self.metric, weight if weight is not None and len(weight) else None
        if metric.task == "binary" and np.shape(output)[1:] == (2,):  # softmax of two classes
            output = output[:, 1]
        if metric.task != "regression" and np.ndim(output) == 2 and output.shape[1] > 1:
            if self.reads_labels:
                return self._of_classes(y, output.argmax(axis=1), None, weight)
            return self._of_classes(y, output, np.arange(output.shape[1]), weight)
        is_halved = self.reads_labels and metric.task != "regression" and np.max(y) <= 1
        if is_halved and (np.min(output) < 0 or np.max(output) > 1):
            raise InputError(
                f"{metric.column} is taken at a probability of 0.5, but the model gives margins, "
                'as with a custom objective. Give a threshold, as in metric("f1", threshold=0).'
            )
        if metric.view in OF_CLASSES or (metric.at_cutoff and np.max(y) > 1):
            predicted = output if np.max(y) > 1 else output >= 0.5  # softmax gives the classes
            return self._of_classes(y, predicted, None, weight)
        if sizes is None or not len(sizes):
            return self._of_scores(y, output, RowOptions(weight))
        codes = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        if not isinstance(metric, ListMetric):  # XGBoost weighs lists, and LightGBM rows
            own = weight if weight is None or len(weight) == len(y) else weight[codes]
            return self._of_scores(y, output, RowOptions(own))
        if weight is not None and len(weight) != len(sizes):  # a list has its rows' mean weight
            weight = np.bincount(codes, weight, len(sizes)) / np.maximum(sizes, 1)
        lists = Groups(codes, len(sizes))
        return _mean(metric.of_lists(False), RowOptions(), (y, output), lists, weight)

    def _of_classes(self, y: Data, output: Data, labels: Data | None, weight: Data | None) -> float:
        metric, rows = catalogue.resolve(self.metric, "multiclass"), RowOptions(weight)
        if metric.view in OF_CLASSES:
            return _mean(metric, rows, (y, output, None))
        return float(measure_any(metric.name, y, output, labels, rows, **metric.options))

    def _of_scores(self, y: Data, output: Data, rows: RowOptions) -> float:
        if self.metric.task == "multiclass":
            raise InputError(
                f"{self.metric.column} needs a score for each class, and this model gives one "
                'column. For two classes, name a binary metric such as "roc_auc".'
            )
        metric = catalogue.resolve(self.metric, self.metric.task, rows.pos_label)
        if isinstance(metric, ListMetric):
            return _mean(metric.of_lists(False), rows, (y, output))
        if isinstance(metric.summary, Fixed):
            return _mean(metric, rows, (y, output))
        return float(on_data(Measure(metric), rows, y, output))


def _mean(
    metric: Metric,
    rows: RowOptions,
    data: tuple[object, ...],
    lists: Groups | None = None,
    weight: Data | None = None,
) -> float:
    """0/0 counts as 0. A model that flags nothing yet would otherwise stay the best, at NaN."""
    question = Measure(metric)
    values = question.values(findings_of(question, rows, data, lists or Groups(), Audit())[0])
    return float(np.average(np.nan_to_num(values), weights=weight))
