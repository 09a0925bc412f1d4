"""scikit-learn's classification metrics, with its signatures and results, on scoresweep's engine.

Switch by changing one import. scikit-learn is neither needed nor called.

>>> from scoresweep.sklearn import roc_auc_score
>>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
0.75
"""

from scoresweep.sklearn.areas import average_precision_score, roc_auc_score
from scoresweep.sklearn.counts import accuracy_score, confusion_matrix
from scoresweep.sklearn.curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from scoresweep.sklearn.losses import brier_score_loss, log_loss
from scoresweep.sklearn.ordinal import cohen_kappa_score, ndcg_score
from scoresweep.sklearn.rates import (
    balanced_accuracy_score,
    f1_score,
    fbeta_score,
    matthews_corrcoef,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from scoresweep.sklearn.report import classification_report

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "log_loss",
    "matthews_corrcoef",
    "ndcg_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
