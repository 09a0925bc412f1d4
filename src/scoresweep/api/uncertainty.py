"""How sure a result is."""

from __future__ import annotations

from typing import Any

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.signatures import Folder, IntoColumn, on_scores, on_two_models
from scoresweep.api.sweep import sweep
from scoresweep.backends.calls import TableCall
from scoresweep.engine.answering import runs_of
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.metric import Metric
from scoresweep.query.comparing import PairedTest, auc_interval, read_models
from scoresweep.query.plan import RowOptions
from scoresweep.query.resampled import CrossFit, resampled_metric
from scoresweep.rules import Rule
from scoresweep.uncertainty.bootstrap import metric_interval
from scoresweep.uncertainty.differences import metric_difference
from scoresweep.uncertainty.intervals import (
    Comparison,
    Confidence,
    Interval,
    Method,
    WeightsAre,
)
from scoresweep.uncertainty.resampling import Draws


@on_scores
def roc_auc_ci(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | None = None,
    direction: Direction = "higher",
    weight: Data | IntoExpr | None = None,
    trials: Data | IntoExpr | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Interval | pl.Expr:
    """The ROC AUC with DeLong's (1988) standard error, and an interval that holds with few rows.

    `method="delong"` gives the textbook interval, the estimate plus or minus z standard errors.
    `cluster` marks rows that belong together, such as one customer's (Obuchowski 1997).

    >>> found = roc_auc_ci([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
    (0.89, 0.2, 1.0)
    """
    options = RowOptions(weight, missing, pos_label, direction, trials)
    return auc_interval(Confidence(level, weights_are, method), y, score, cluster, options)


@on_two_models
def compare(
    data: Any = None,
    label: Any = None,
    score_a: Any = None,
    score_b: Any = None,
    by: Any = None,
    *,
    y: Data | None = None,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | None = None,
    direction: Direction = "higher",
    weight: Data | IntoColumn | None = None,
    trials: Data | IntoColumn | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
    memory_limit: int | str | None = None,
    spill_dir: Folder | None = None,
) -> Any:
    """The paired DeLong test of two models' ROC AUCs on the same rows: a minus b.

    With `y`, `score_a` and `score_b` as data it gives a `Comparison`. With a table and names, as
    in `evaluate`, it gives a row for each group: the keys, `rows`, `positives` and those fields.
    It allows for few rows; `method="delong"` gives the textbook interval and test.

    >>> compare([0, 0, 1, 1], [1, 3, 2, 4], [1, 3, 2, 4]).p_value
    1.0
    """
    options = RowOptions(weight, missing, pos_label, direction, trials)
    test = PairedTest(Confidence(level, weights_are, method))
    call = TableCall(by, options, memory_limit, spill_dir)
    return call.compare(test, cluster, y, data, label, score_a, score_b)


def bootstrap(
    y: Data,
    score: Data,
    metric: str | Metric,
    *,
    threshold: float | None = None,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    direction: Direction = "higher",
    weight: Data | None = None,
    trials: Data | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Interval:
    """The bootstrap interval of a binary metric, such as "average_precision" or "log_loss".

    A seed gives the same result at any thread count. Resamples that lack a class are left out; if
    over a tenth do, the interval is undefined.

    >>> found = bootstrap([0, 1] * 50, range(100), "roc_auc", seed=1)
    >>> found.low < found.estimate < found.high
    True
    """
    options = RowOptions(weight, missing, pos_label, direction, trials)
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    asked = resampled_metric(metric, threshold, pos_label)
    return metric_interval(runs_of(options.reader().binary(y, score)), asked, draws, confidence)


def bootstrap_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    direction: Direction = "higher",
    weight: Data | None = None,
    trials: Data | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> dict[str, Interval]:
    """Intervals for a rule's "threshold", its "value" and each confusion metric at it.

    The rule chooses again in each resample, so the metrics are as hopeful as the in-sample ones;
    `cross_fit_cutoff` says what to expect of new rows.
    """
    ordered = sweep(y, score, **RowOptions(weight, missing, pos_label, direction, trials)._asdict())
    return ordered.bootstrap_cutoff(
        rule, resamples=resamples, seed=seed, level=level, weights_are=weights_are
    )


def bootstrap_difference(
    y: Data,
    score_a: Data,
    score_b: Data,
    metric: str | Metric = "average_precision",
    *,
    threshold: float | None = None,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    direction: Direction = "higher",
    weight: Data | None = None,
    trials: Data | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Comparison:
    """The paired bootstrap of a binary metric on the same rows: a minus b."""
    options = RowOptions(weight, missing, pos_label, direction, trials)
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    asked = resampled_metric(metric, threshold, pos_label)
    a, b = read_models(options.reader(), y, score_a, score_b)
    return metric_difference(a, b, asked, draws, confidence)


def cross_fit_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    folds: int = 5,
    repeats: int = 10,
    seed: int | None = None,
    direction: Direction = "higher",
    weight: Data | None = None,
    trials: Data | int | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> CrossFit:
    """What a rule's cutoff should deliver on new rows, beside what it shows on these.

    Each fold is counted at the threshold that the other folds choose, and the counts are pooled.
    A fold for which the rule finds no threshold flags nothing.
    """
    ordered = sweep(y, score, **RowOptions(weight, missing, pos_label, direction, trials)._asdict())
    return ordered.cross_fit_cutoff(
        rule, folds=folds, repeats=repeats, seed=seed, weights_are=weights_are
    )
