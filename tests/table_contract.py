"""One test body for every table function, which each kind of source must pass."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import scoresweep as ss


def _rows(size=240):
    rng = np.random.default_rng(3)
    y = rng.random(size) < 0.3
    risk = 1 / (1 + np.exp(1 - rng.normal(size=size) - y))
    trials = rng.integers(1, 9, size)
    kind = rng.choice(["cat", "dog", "fox"], size)
    return pl.DataFrame(
        {
            "id": np.arange(size),
            "g": pl.Series(rng.choice(["a", "b", "c"], size)).scatter([3, 50, 200], None),
            "y": y.astype(np.int64),
            "p": risk,
            "q": (0.7 * risk + 0.3 * rng.random(size)).round(1),
            "gaps": pl.Series(risk).scatter([5, 90], None),
            "points": (700 - 200 * risk).astype(np.int64),
            "w": rng.integers(1, 5, size) / 2,
            "money": rng.integers(0, 500, size) * 1.0,
            "trials": trials,
            "clicks": rng.binomial(trials, risk),
            "kind": kind,
            "guess": np.where(rng.random(size) < 0.6, kind, "dog"),
        }
    )


ROWS = _rows()
THRESHOLDS = pl.DataFrame({"g": ["a", "b", None], "threshold": [0.3, 0.5, 0.4]})
PAUC = ss.metric("roc_auc", max_fpr=0.2, alias="pauc")
BINNED = ss.metric("calibration_error", strategy="quantile", bins=4)

# A function, its columns and its options. Each is called with and without `by`, where it may be.
CALLS = {
    "evaluate": ("evaluate", ["y", ["p", "q"]], {"ci": 0.95, "weight": "w"}),
    "metrics": ("evaluate", ["y", "q"], {"metrics": [PAUC, BINNED, "equal_error_rate", "kappa"]}),
    "lists": (
        "evaluate",
        ["clicks", "q"],
        {"metrics": ["ndcg", ss.metric("ndcg", k=5, alias="top")]},
    ),
    "unranked": (
        "evaluate",
        ["clicks", "gaps"],
        {"metrics": ["recall@5", "ndcg@5", "hit_rate@1"], "missing": "unranked", "ignore": 2},
    ),
    "agreement": (
        "evaluate",
        ["clicks", "trials"],
        {"metrics": ["mcc", ss.metric("kappa", penalty="linear")], "ignore": 3},
    ),
    "labels": ("evaluate", [["y", "clicks"], ["p", "q"]], {"trials": "trials"}),
    "scorecard": ("evaluate", ["y", "points"], {"direction": "lower", "amount": "money"}),
    "budget": ("evaluate", ["y", "p"], {"cutoff": ss.SharedBudget(rows=40)}),
    "curves": ("curves", ["y", ["q", "gaps"]], {"missing": "drop", "amount": "money"}),
    "lift_table": ("lift_table", ["y", "points"], {"bins": 5, "direction": "lower"}),
    "calibration_curve": ("calibration_curve", ["clicks", "p"], {"trials": "trials"}),
    "equal_mass": ("calibration_curve", ["y", "q"], {"strategy": "quantile", "weight": "w"}),
    "classification_report": ("classification_report", ["kind", "guess"], {}),
    "compare": ("compare", ["y", "gaps", "q"], {"missing": "drop", "weight": "w"}),
    "drift": ("drift", ["q", ROWS["p"]], {"threshold": 0.5}),
    "score_counts": ("score_counts", ["y", "p"], {"digits": 2, "weight": "w"}),
    "changes": ("changes", ["y", "q", ROWS.head(150).with_columns(q="p")], {}),
    "shipped": ("evaluate", ["y", "p"], {"cutoff": THRESHOLDS, "by": "g"}),
    "disparity": ("disparity", ["y", "p"], {"by": "g", "reference": "b"}),
    "mean_group_auc": ("mean_group_auc", ["y", "q"], {"by": "g", "average": "rows"}),
    "apply_thresholds": ("apply_thresholds", [THRESHOLDS, "p"], {"by": "g"}),
    "downsample": ("downsample", ["y"], {"keep": 1.0}),
}
_OF_ROWS = "apply_thresholds", "downsample"


def check(name, source, collect, groupings=({}, {"by": "g"}), **limits):
    """`source` makes a table of a Polars frame, and `collect` a Polars frame of a result."""
    function, columns, options = CALLS[name]
    call = getattr(ss, function)
    if function in _OF_ROWS:
        limits = {}
    for by in [{}] if "by" in options or function in _OF_ROWS else groupings:
        expected = call(ROWS, *columns, **options, **by)
        found = call(source(ROWS), *columns, **options, **by, **limits)
        if function == "mean_group_auc":
            assert (found.groups, found.left_out) == (expected.groups, expected.left_out)
            assert abs(found.value - expected.value) < 1e-12
            continue
        found = collect(found).sort("id") if function in _OF_ROWS else collect(found)
        assert expected.height
        assert_frame_equal(found, expected, rel_tol=1e-11, abs_tol=1e-13)
