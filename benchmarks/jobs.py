"""The one table of jobs: how scoresweep does each, and how each peer does the same.

Every call returns something that `answer` can turn into numbers, to be checked before timing.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import MLstatkit
import numpy as np
import polarbearings as pb
import polars as pl
import polars_ds as pds
import rapidstats
import scors
from sklearn import calibration
from sklearn import metrics as sk
from sklearn.utils.class_weight import compute_class_weight

import scoresweep as ss
from peers import PEERS, by_hand, plain, rs, scikit
from scoresweep.catalogue import CATALOGUE
from scoresweep.metrics.formulas import CONFUSION_METRICS


@dataclass
class Job:
    """Calls take the columns as keywords. `ours` and `expressions` take names too."""

    ours: Callable
    shape: str = "plain"
    on_arrays: dict[str, Callable] = field(default_factory=dict)  # peers that take NumPy arrays
    on_series: dict[str, Callable] = field(default_factory=dict)
    on_frames: dict[str, Callable] = field(default_factory=dict)
    expressions: dict[str, Callable] = field(default_factory=dict)
    is_expression: bool = False
    table: dict | None = None  # the options of `evaluate`
    answer: Callable | None = lambda found: found
    tolerance: float = 1e-9
    most_rows: int = 10_000_000
    arrays_only: bool = False
    areas: int = 0  # how many of the AUC and average precision NumPy by hand is to give


_SETTINGS = {
    "pinball": {"quantile": 0.9},
    "tweedie": {"power": 1.5},
    **{name: {"k": 10} for name in ("ndcg", "precision_at_k", "recall_at_k")},
    **{name: {"k": 10} for name in ("average_precision_at_k", "hit_rate")},
}


def _last_column(found):
    return _last_columns(found, 1)


def _last_columns(found, count=2):
    """Of a table, a list, or a dict by group. Groups become their mean, where they have values."""
    if isinstance(found, dict):
        return np.nanmean([np.ravel(one) for one in found.values() if one is not None], axis=0)
    if not isinstance(found, pl.DataFrame):
        return np.ravel(found)[:count]
    names = [name for name in ("roc_auc", "average_precision")[:count] if name in found.columns]
    values = found.select(names if len(names) == count else found.columns[-count:]).to_numpy()
    return values[~np.isnan(values.astype(float)).any(axis=1)].mean(axis=0)


def _of_catalogue(task, name):
    """A metric with no peers in `PEERS` is just timed."""
    function, settings = getattr(ss, name), _SETTINGS.get(name, {})
    return Job(
        lambda y, s, w=None, g=None, **options: function(y, s, weight=w, **settings, **options),
        shape="lists of 20" if name == "ndcg" else {"binary": "plain"}.get(task, task),
        is_expression=True,
        table={"metrics": ss.metric(name, **settings), "cutoff": None},
        answer=_last_column,
        areas=int(name == "roc_auc"),
        **PEERS.get(name, {}),
    )


def _of_classes(name, ours, theirs, **options):
    return Job(
        plain(ours, **options),
        "ten classes",
        scikit(theirs, **options),
        is_expression=True,
        table={"metrics": name, "task": "multiclass"},
        answer=_last_column,
    )


def _field(name):
    def answer(found):
        if isinstance(found, pl.DataFrame):
            found = found.row(0, named=True) if found.width > 1 else found.item()
        return found[name] if isinstance(found, dict) else getattr(found, name, found)

    return answer


def _curve_sums(*names):
    """Peers differ in direction and in their end points, so the check is of the inner points."""

    def answer(found):
        columns = [found[name] for name in names] if isinstance(found, pl.DataFrame) else found[:2]
        return [np.sum(np.where(np.asarray(column) < 1, column, 0)) for column in columns]

    return answer


def _best_on_curve(merit):
    def best(frame):
        curve = pb.confusion_curve(frame, "y", "s")
        return curve.select(pl.col("threshold").get(merit.arg_max())).collect().item()

    return {"polarbearings": best}


_TP, _FP, _FN = map(pl.col, ("tp", "fp", "fn"))
_AT_PRECISION = ss.Maximize("recall", at_least={"precision": 0.5})
_COST = ss.MinCost(fp=1, fn=20)


def _cutoff(rule, merit):
    return Job(
        lambda y, s: ss.best_cutoff(y, s, rule),
        on_frames=_best_on_curve(merit),
        is_expression=True,
        table={"metrics": [], "cutoff": rule},
        answer=_field("threshold"),
    )


def _three_answers(y, s):
    ordered = ss.sweep(y, s)
    return ordered.roc_auc(), ordered.average_precision(), ordered.best_fbeta().threshold


def _both(*calls):
    return lambda **columns: [call(**columns) for call in calls]


def _interval_ends(found):
    return [found.low, found.high] if isinstance(found, ss.Interval) else [found[0], found[2]]


JOBS = {
    **{
        name: _of_catalogue(task, name)
        for task in ("binary", "regression")
        for name in CATALOGUE[task]
        if hasattr(ss, name) and name not in CONFUSION_METRICS
    },
    "partial roc_auc": Job(
        plain(ss.roc_auc, max_fpr=0.1),
        on_arrays={
            "scors": plain(scors.roc_auc, max_fpr=0.1),
            **scikit(sk.roc_auc_score, max_fpr=0.1),
        },
    ),
    "roc_curve": Job(
        plain(ss.roc_curve),
        on_arrays=scikit(sk.roc_curve, drop_intermediate=False),
        on_frames={
            "polarbearings": lambda frame: pb.roc_curve(frame, "y", "s").collect(),
            "polars-ds": lambda frame: frame.select(pds.query_tpr_fpr("y", "s")).unnest(pl.all()),
        },
        answer=_curve_sums("fpr", "tpr"),
    ),
    "pr_curve": Job(
        plain(ss.pr_curve),
        on_arrays=scikit(sk.precision_recall_curve),
        on_frames={"polarbearings": lambda frame: pb.pr_curve(frame, "y", "s").collect()},
        answer=_curve_sums("precision", "recall"),
    ),
    "AUC, AP, best F1": Job(
        _three_answers,
        **{
            kind: {n: _both(PEERS["roc_auc"][kind][n], ap) for n, ap in peers.items()}
            for kind, peers in PEERS["average_precision"].items()
            if kind != "on_frames"
        },
        on_frames=by_hand("roc_auc", "average_precision"),
        table={},
        answer=_last_columns,
        areas=2,
    ),
    # The default table, against rivals that give its AUC alone.
    "evaluate": Job(None, table={}, answer=_last_column, areas=1, **PEERS["roc_auc"]),
    "psi": Job(
        lambda y, s, b: ss.psi(s, b),
        "two models",
        on_series={"rapidstats": lambda y, s, b: rapidstats.drift.psi(s, b, bin_count=10)},
        expressions={"polars-ds": lambda y, s, b: pds.psi(b, s)},
        answer=None,  # each draws its bins in its own way
    ),
    "multilabel roc_auc": Job(
        plain(ss.roc_auc),
        "1,000 labels",
        scikit(sk.roc_auc_score),
        most_rows=20_000,
        arrays_only=True,
    ),
    "best_fbeta": _cutoff(ss.MaxFBeta(), 2 * _TP / (2 * _TP + _FP + _FN)),
    "best_cutoff, MinCost": _cutoff(_COST, -_FP - 20 * _FN),
    "best_cutoff, Maximize": _cutoff(_AT_PRECISION, pl.when(_TP >= _FP).then(_TP)),
    "best_cutoff, Budget": _cutoff(ss.Budget(rows=500), pl.when(_TP + _FP <= 500).then(_TP + _FP)),
    "confusion": Job(
        plain(ss.confusion),
        on_arrays={"scikit-learn": lambda y, s: sk.confusion_matrix(y, s >= 0.5)[1, 1]},
        on_series={"rapidstats": lambda y, s: rs.confusion_matrix(y, s >= 0.5)},
        expressions={
            "polarbearings": plain(pb.confusion_matrix),
            "polars-ds": plain(pds.query_confusion_matrix),
        },
        is_expression=True,
        table={"metrics": [], "cutoff": 0.5},
        answer=_field("tp"),
    ),
    "calibration_curve": Job(
        lambda y, s: ss.calibration_curve(y, s)["positive_rate"],
        on_arrays={"scikit-learn": lambda y, s: calibration.calibration_curve(y, s, n_bins=10)[0]},
        on_frames={
            "polarbearings": lambda f: (
                pb.calibration_curve(f, "y", "s", n_bins=10).collect()["prob_true"].drop_nulls()
            )
        },
    ),
    "lift_table": Job(
        lambda y, s: ss.lift_table(y, s)["positive_rate"],
        on_series={
            "rapidstats": lambda y, s: rs.capture_rate_at_quantiles(y, s, 10)["capture_rate"]
        },
        answer=sorted,
        tolerance=0.02,  # the rows at a bin's edge may go either way
    ),
    "confusion_matrix": Job(
        lambda y, s: ss.confusion_matrix(y, s).counts, "ten classes", scikit(sk.confusion_matrix)
    ),
    "classification_report": Job(
        lambda y, s: ss.classification_report(y, s)["f1"][0],
        "ten classes",
        {
            "scikit-learn": lambda y, s: sk.classification_report(y, s, output_dict=True)["0"][
                "f1-score"
            ]
        },
    ),
    "accuracy": _of_classes("accuracy", ss.accuracy, sk.accuracy_score),
    **{
        f"macro {name}": _of_classes(
            f"macro_{name}", getattr(ss, name), getattr(sk, f"{name}_score"), average="macro"
        )
        for name in ("precision", "recall", "f1")
    },
    **{
        f"roc_auc, {way}": Job(
            plain(ss.roc_auc, multiclass=way),
            "three class scores",
            scikit(sk.roc_auc_score, multi_class=way),
            arrays_only=True,
        )
        for way in ("ovr", "ovo")
    },
    "average_precision, ovr": Job(
        plain(ss.average_precision),
        "three class scores",
        scikit(sk.average_precision_score),
        arrays_only=True,
    ),
    "top_k_accuracy": Job(
        plain(ss.top_k_accuracy, k=2),
        "three class scores",
        scikit(sk.top_k_accuracy_score, k=2),
        arrays_only=True,
    ),
    "class_weights": Job(
        lambda y, s: ss.class_weights(y)[0],
        "ten classes",
        {
            "scikit-learn": lambda y, s: compute_class_weight(
                "balanced", classes=np.unique(y), y=y
            )[0]
        },
        {"polarbearings": lambda y, s: pb.balanced_class_weights(y)[0]},
    ),
    "roc_auc_ci": Job(
        lambda y, s: ss.roc_auc_ci(y, s).estimate,
        on_arrays={"MLstatkit": lambda y, s: MLstatkit.Delong_test(y, s, s[::-1])[4]},
        most_rows=1_000_000,
    ),
    "compare": Job(
        lambda y, s, b: ss.compare(y, s, b).z,
        shape="two models",
        on_arrays={"MLstatkit": lambda y, s, b: MLstatkit.Delong_test(y, s, b)[0]},
        answer=abs,
        tolerance=1e-7,
        most_rows=1_000_000,
    ),
    "bootstrap": Job(
        lambda y, s: ss.bootstrap(y, s, "roc_auc", seed=0),
        on_series={"rapidstats": lambda y, s: rapidstats.Bootstrap(seed=0).roc_auc(y, s)},
        answer=_interval_ends,
        tolerance=0.02,  # of random resamples
        most_rows=100_000,
    ),
}

# What an option costs: the input, `evaluate` with it and without, and the slowdown allowed.
OPTIONS = {
    "direction": ("plain", {"direction": "lower"}, {}, 1.1),
    "amount": ("with options", {"amount": "amount"}, {"weight": "w"}, 1.3),
    "trials": ("with options", {"label": "clicks", "trials": "trials"}, {"weight": "w"}, 1.3),
    "SharedBudget": (
        "with options",
        {"by": "g", "cutoff": ss.SharedBudget(share=0.01)},
        {"by": "g"},
        2,
    ),
}

_THRESHOLDS = pl.DataFrame({"g": range(100), "threshold": 0.3})
_RULE = ss.MaxFBeta()
# No peer does these. Each takes a frame with the columns y, s, b and g.
UNRIVALLED = {
    "curves by group, 200 points": lambda f: ss.curves(f, "y", "s", by="g", max_points=200),
    "evaluate by group, with ci": lambda f: ss.evaluate(f, "y", "s", by="g", ci=0.95),
    "mean_group_auc": lambda f: ss.mean_group_auc(f, "y", "s", by="g"),
    "apply_thresholds": lambda f: ss.apply_thresholds(f, _THRESHOLDS, "s", by="g"),
    "sweep": lambda f: ss.sweep(f["y"], f["s"]),
    "compare, in clusters": lambda f: ss.compare(f["y"], f["s"], f["b"], cluster=f["g"]),
    "bootstrap_cutoff, 100 resamples": lambda f: ss.bootstrap_cutoff(
        f["y"], f["s"], _RULE, resamples=100
    ),
    "bootstrap_difference, 100 resamples": lambda f: ss.bootstrap_difference(
        f["y"], f["s"], f["b"], resamples=100
    ),
    "cross_fit_cutoff": lambda f: ss.cross_fit_cutoff(f["y"], f["s"], _RULE),
    "worst_errors": lambda f: ss.worst_errors(f, "y", "s"),
    "downsample": lambda f: ss.downsample(f, "y", seed=0),
    "correct_prior": lambda f: ss.correct_prior(f["s"], train_rate=0.5, true_rate=0.1),
}
