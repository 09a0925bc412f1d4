"""The public names. `scoresweep` loads this module when one is first used."""

from scoresweep.api.cutoffs import best_cutoff, best_fbeta, confusion
from scoresweep.api.drift import drift, psi
from scoresweep.api.lists import (
    average_precision_at_k,
    hit_rate,
    ndcg,
    precision_at_k,
    recall_at_k,
    reciprocal_rank,
)
from scoresweep.api.multiclass import (
    accuracy,
    classification_report,
    confusion_matrix,
    f1,
    kappa,
    mcc,
    precision,
    recall,
    top_k_accuracy,
)
from scoresweep.api.nightly import changes, score_counts
from scoresweep.api.probability import (
    brier,
    calibration_curve,
    calibration_error,
    calibration_ratio,
    lift_table,
    log_loss,
    mean_score,
    normalized_entropy,
)
from scoresweep.api.ranking import (
    average_precision,
    equal_error_rate,
    gini,
    ks,
    pr_auc,
    pr_curve,
    roc_auc,
    roc_curve,
)
from scoresweep.api.regression import huber, mae, mape, mse, msle, pinball, r2, rmse, tweedie
from scoresweep.api.sweep import Sweep, sweep
from scoresweep.api.tables import apply_thresholds, curves, disparity, evaluate, mean_group_auc
from scoresweep.api.training import lightgbm_metric, scorer, xgboost_metric
from scoresweep.api.uncertainty import (
    bootstrap,
    bootstrap_cutoff,
    bootstrap_difference,
    compare,
    cross_fit_cutoff,
    roc_auc_ci,
)
from scoresweep.backends.calls import GroupMean
from scoresweep.catalogue import metric
from scoresweep.cutoff import Cutoff
from scoresweep.errors import InputError, NoCutoffError, SpillError, UndefinedMetricWarning
from scoresweep.metrics.metric import Metric
from scoresweep.multiclass.matrix import ConfusionMatrix
from scoresweep.policy import Policy
from scoresweep.query.resampled import CrossFit
from scoresweep.rules import AtPrevalence, Budget, MaxFBeta, Maximize, MinCost, Rule, SharedBudget
from scoresweep.threads import get_threads, set_threads
from scoresweep.training.imbalance import class_weights, correct_prior, downsample
from scoresweep.training.learning import FitDiagnosis, diagnose_fit
from scoresweep.training.mistakes import worst_errors
from scoresweep.uncertainty.intervals import Comparison, Interval

__all__ = [
    "AtPrevalence",
    "Budget",
    "Comparison",
    "ConfusionMatrix",
    "CrossFit",
    "Cutoff",
    "FitDiagnosis",
    "GroupMean",
    "InputError",
    "Interval",
    "MaxFBeta",
    "Maximize",
    "Metric",
    "MinCost",
    "NoCutoffError",
    "Policy",
    "Rule",
    "SharedBudget",
    "SpillError",
    "Sweep",
    "UndefinedMetricWarning",
    "accuracy",
    "apply_thresholds",
    "average_precision",
    "average_precision_at_k",
    "best_cutoff",
    "best_fbeta",
    "bootstrap",
    "bootstrap_cutoff",
    "bootstrap_difference",
    "brier",
    "calibration_curve",
    "calibration_error",
    "calibration_ratio",
    "changes",
    "class_weights",
    "classification_report",
    "compare",
    "confusion",
    "confusion_matrix",
    "correct_prior",
    "cross_fit_cutoff",
    "curves",
    "diagnose_fit",
    "disparity",
    "downsample",
    "drift",
    "equal_error_rate",
    "evaluate",
    "f1",
    "get_threads",
    "gini",
    "hit_rate",
    "huber",
    "kappa",
    "ks",
    "lift_table",
    "lightgbm_metric",
    "log_loss",
    "mae",
    "mape",
    "mcc",
    "mean_group_auc",
    "mean_score",
    "metric",
    "mse",
    "msle",
    "ndcg",
    "normalized_entropy",
    "pinball",
    "pr_auc",
    "pr_curve",
    "precision",
    "precision_at_k",
    "psi",
    "r2",
    "recall",
    "recall_at_k",
    "reciprocal_rank",
    "rmse",
    "roc_auc",
    "roc_auc_ci",
    "roc_curve",
    "score_counts",
    "scorer",
    "set_threads",
    "sweep",
    "top_k_accuracy",
    "tweedie",
    "worst_errors",
    "xgboost_metric",
]
