"""A metric for scikit-learn's searches, and for early stopping in LightGBM and XGBoost."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from scoresweep.metrics.metric import Metric
from scoresweep.query.training import ModelMetric


def scorer(metric: str | Metric, *, pos_label: Any = None) -> Any:
    """A metric as scikit-learn's `scoring=`, for `cross_val_score` and `GridSearchCV`.

    It asks the estimator for whatever the metric needs: labels, probabilities or scores. A
    `sample_weight` given to the search reaches it, with or without metadata routing.

    Parameters
    ----------
    metric : str or Metric
        A name such as "average_precision", or `metric("roc_auc", max_fpr=0.1)`.
    pos_label : optional
        The label of the positive class. Booleans, {0, 1} and {-1, 1} need none, nor do metrics that
        treat both classes alike, such as the ROC AUC.

    Returns
    -------
    callable
        A scorer of (estimator, X, y). As scikit-learn maximises, a loss is negated.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> x, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> scorer("auroc")(LogisticRegression().fit(x, y), x, y)
    1.0
    """
    import sklearn
    from sklearn.metrics import make_scorer

    measure = ModelMetric.of(metric)
    responses: Any = ("predict_proba", "decision_function", "predict")
    if measure.reads_labels:
        responses = "predict"
    elif measure.metric.summary.needs_probabilities or "threshold" in measure.metric.options:
        responses = "predict_proba"
    made = make_scorer(
        measure,
        response_method=responses,
        greater_is_better=measure.metric.higher_is_better,
        pos_label=pos_label,
    )
    with sklearn.config_context(enable_metadata_routing=True):
        return made.set_score_request(sample_weight=True)


@dataclass(frozen=True)
class LightGbmMetric:
    measure: ModelMetric

    def __call__(
        self, y: Any, output: Any, weight: Any = None, group: Any = None
    ) -> tuple[str, float, bool]:
        if hasattr(output, "get_label"):  # `feval` passes the predictions and then a Dataset
            y, output, weight, group = (
                output.get_label(),
                y,
                output.get_weight(),
                output.get_group(),
            )
        value, metric = self.measure.of_booster(y, output, weight, group), self.measure.metric
        return metric.column, value, bool(metric.higher_is_better)


def lightgbm_metric(metric: str | Metric) -> LightGbmMetric:
    """A metric as LightGBM's `feval=` or `eval_metric=`.

    It uses the validation weights, and early stopping keeps the best round. Set `metric="None"`, or
    LightGBM's own metric may stop the run first.

    Parameters
    ----------
    metric : str or Metric
        A name such as "average_precision", or `metric("roc_auc", max_fpr=0.1)`. A rate such as "f1"
        is taken at a probability of 0.5, unless it has a `threshold`. A list metric is the mean
        over the queries, where one with nothing relevant counts as 0.

    Returns
    -------
    callable
        It gives the metric's name, its value, and whether higher is better.

    Examples
    --------
    >>> lightgbm_metric("roc_auc")([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    ('roc_auc', 0.75, True)
    """
    return LightGbmMetric(ModelMetric.of(metric))


@dataclass(frozen=True)
class XgboostMetric:
    """XGBoost minimises a metric unless its name starts like "auc", "map", "ndcg" or "pre"."""

    measure: ModelMetric

    @property
    def __name__(self) -> str:
        metric = self.measure.metric
        # Under a name of XGBoost's own, such as "rmse", the two histories would run together.
        return f"{'neg' if metric.higher_is_better else 'loss'}_{metric.column}"

    def __call__(self, y: Any, output: Any, sample_weight: Any = None) -> Any:
        sign = -1 if self.measure.metric.higher_is_better else 1
        if not hasattr(output, "get_label"):
            return sign * self.measure.of_booster(y, output, sample_weight, None)
        # `custom_metric` passes the predictions and then a DMatrix.
        value = self.measure.of_booster(
            output.get_label(), y, output.get_weight(), output.get_group()
        )
        return self.__name__, sign * value


def xgboost_metric(metric: str | Metric) -> XgboostMetric:
    """A metric as XGBoost's `eval_metric=` or `custom_metric=`.

    It uses the validation weights, and early stopping keeps the best round. Do not pass
    `maximize=True`.

    Parameters
    ----------
    metric : str or Metric
        A name such as "average_precision", or `metric("roc_auc", max_fpr=0.1)`. A rate such as "f1"
        is taken at a probability of 0.5, unless it has a `threshold`. A list metric is the mean
        over the queries, where one with nothing relevant counts as 0. `XGBRanker` takes that mean
        itself, by the queries' sizes and without their weights.

    Returns
    -------
    callable
        XGBoost minimises it, so a metric for which higher is better is negated and logged under a
        name such as "neg_roc_auc". A loss is logged as, say, "loss_rmse".

    Examples
    --------
    >>> xgboost_metric("roc_auc")([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    -0.75
    """
    return XgboostMetric(ModelMetric.of(metric))
