"""The public names. `scoresweep` loads this module when one is first used."""

from scoresweep.api.cutoffs import best_cutoff, best_fbeta, confusion
from scoresweep.api.multiclass import (
    accuracy,
    classification_report,
    f1,
    precision,
    recall,
    top_k_accuracy,
)
from scoresweep.api.probability import (
    brier,
    calibration_curve,
    calibration_error,
    lift_table,
    log_loss,
)
from scoresweep.api.ranking import average_precision, gini, ks, pr_auc, pr_curve, roc_auc, roc_curve
from scoresweep.api.regression import mae, mse, r2, rmse
from scoresweep.api.sweep import Sweep, sweep
from scoresweep.api.tables import GroupMean, apply_thresholds, curves, evaluate, mean_group_auc
from scoresweep.api.uncertainty import (
    bootstrap,
    bootstrap_cutoff,
    bootstrap_difference,
    compare,
    cross_fit_cutoff,
    roc_auc_ci,
)
from scoresweep.cutoff import Cutoff
from scoresweep.errors import InputError, NoCutoffError, SpillError, UndefinedMetricWarning
from scoresweep.multiclass.matrix import ConfusionMatrix, confusion_matrix
from scoresweep.rules import AtPrevalence, Budget, MaxFBeta, Maximize, MinCost, Rule
from scoresweep.threads import get_threads, set_threads
from scoresweep.training.imbalance import class_weights, correct_prior, downsample
from scoresweep.training.learning import FitDiagnosis, diagnose_fit
from scoresweep.training.mistakes import worst_errors
from scoresweep.uncertainty.intervals import Comparison, Interval
from scoresweep.uncertainty.resampled import CrossFit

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
    "MinCost",
    "NoCutoffError",
    "Rule",
    "SpillError",
    "Sweep",
    "UndefinedMetricWarning",
    "accuracy",
    "apply_thresholds",
    "average_precision",
    "best_cutoff",
    "best_fbeta",
    "bootstrap",
    "bootstrap_cutoff",
    "bootstrap_difference",
    "brier",
    "calibration_curve",
    "calibration_error",
    "class_weights",
    "classification_report",
    "compare",
    "confusion",
    "confusion_matrix",
    "correct_prior",
    "cross_fit_cutoff",
    "curves",
    "diagnose_fit",
    "downsample",
    "evaluate",
    "f1",
    "get_threads",
    "gini",
    "ks",
    "lift_table",
    "log_loss",
    "mae",
    "mean_group_auc",
    "mse",
    "pr_auc",
    "pr_curve",
    "precision",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "roc_auc_ci",
    "roc_curve",
    "set_threads",
    "sweep",
    "top_k_accuracy",
    "worst_errors",
]
