"""How each peer computes the metrics of the catalogue, by the kind of input that it takes."""

from functools import partial

import numpy as np
import polarbearings as pb
import polars_ds as pds
import rapidstats
import scors
from sklearn import calibration
from sklearn import metrics as sk

from by_hand import auc_by_ranks, in_duckdb, in_polars, ndcg_by_sorting

rs = rapidstats.metrics


def plain(function, **options):
    return lambda y, s: function(y, s, **options)


def _weighted(function, name="weight", **options):
    return lambda y, s, w=None: function(y, s, **{name: w}, **options)


def scikit(function, **options):
    return {"scikit-learn": _weighted(function, "sample_weight", **options)}


def _gini(auc):
    return lambda **columns: 2 * auc(**columns) - 1


def _calibration_error(y, s):
    rates, means = calibration.calibration_curve(y, s, n_bins=10)
    rows = np.histogram(s, 10, (0, 1))[0]
    return np.average(abs(rates - means), weights=rows[rows > 0])


def _pr_area(recall, precision):
    return np.trapezoid(np.append(precision[0], precision), np.append(0, recall))


def by_hand(*names):
    return {"Polars group_by": partial(in_polars, names), "DuckDB": partial(in_duckdb, names)}


def _loss(sklearn, polarbearings, **options):
    return {
        "on_arrays": scikit(sklearn, **options) if sklearn else {},
        "expressions": {"polarbearings": plain(polarbearings, **options)},
    }


_AUC = {"scors": _weighted(scors.roc_auc, "weights"), **scikit(sk.roc_auc_score)}
_AP = {
    "scors": _weighted(scors.average_precision, "weights"),
    **scikit(sk.average_precision_score),
}
PEERS = {
    "roc_auc": {
        "on_arrays": _AUC,
        "on_series": {"rapidstats": _weighted(rs.roc_auc, "sample_weight")},
        "expressions": {
            "polarbearings": _weighted(pb.roc_auc),
            "polars-ds": plain(pds.query_roc_auc),
            "Polars ranks": auc_by_ranks,
        },
        "on_frames": by_hand("roc_auc"),
    },
    "average_precision": {
        "on_arrays": _AP,
        "on_series": {"rapidstats": _weighted(rs.average_precision, "sample_weight")},
        "expressions": {"polarbearings": _weighted(pb.average_precision)},
        "on_frames": by_hand("average_precision"),
    },
    "pr_auc": {
        "on_frames": {
            "polarbearings": lambda frame: _pr_area(
                *pb.pr_curve(frame, "y", "s").collect()[1:].select("recall", "precision")
            )
        }
    },
    "ks": {"on_series": {"rapidstats": plain(rs.max_ks)}},
    "gini": {
        "on_arrays": {name: _gini(auc) for name, auc in _AUC.items()},
        "on_series": {"rapidstats": _gini(plain(rs.roc_auc))},
        "expressions": {"polarbearings": plain(pb.gini_coefficient)},
    },
    "log_loss": {
        "on_arrays": scikit(sk.log_loss),
        "expressions": {
            "polarbearings": plain(pb.log_loss),
            "polars-ds": plain(pds.query_log_loss),
        },
    },
    "brier": {
        "on_arrays": scikit(sk.brier_score_loss),
        "on_series": {"rapidstats": plain(rs.brier_loss)},
        "expressions": {"polarbearings": plain(pb.brier_score)},
    },
    "calibration_error": {
        "on_arrays": {"scikit-learn": _calibration_error},
        "expressions": {"polarbearings": plain(pb.expected_calibration_error, n_bins=10)},
    },
    "mae": {
        "on_arrays": scikit(sk.mean_absolute_error),
        "expressions": {"polarbearings": plain(pb.mae), "polars-ds": plain(pds.query_l1)},
    },
    "mse": {
        "on_arrays": scikit(sk.mean_squared_error),
        "on_series": {"rapidstats": plain(rs.mean_squared_error)},
        "expressions": {"polarbearings": plain(pb.mse), "polars-ds": plain(pds.query_l2)},
    },
    "rmse": {
        "on_arrays": scikit(sk.root_mean_squared_error),
        "on_series": {"rapidstats": plain(rs.root_mean_squared_error)},
        "expressions": {"polarbearings": plain(pb.rmse)},
    },
    "r2": {
        "on_arrays": scikit(sk.r2_score),
        "on_series": {"rapidstats": plain(rs.r2)},
        "expressions": {"polarbearings": plain(pb.r2_score), "polars-ds": plain(pds.query_r2)},
    },
    "mape": _loss(sk.mean_absolute_percentage_error, pb.mape),
    "msle": _loss(sk.mean_squared_log_error, pb.mean_squared_log_error),
    "pinball": _loss(sk.mean_pinball_loss, pb.mean_pinball_loss, alpha=0.9),
    "huber": _loss(None, pb.huber_loss),
    "tweedie": _loss(sk.mean_tweedie_deviance, pb.mean_tweedie_deviance, power=1.5),
    "ndcg": {
        "expressions": {
            "polarbearings": plain(pb.ndcg_score, k=10),
            "polars-ds": plain(pds.query_ndcg_score, k=10, ignore_ties=True),
            "Polars": plain(ndcg_by_sorting, k=10),
        }
    },
}
