"""What counts tables, totals and windows must give on every back end."""

import datetime as dt
from itertools import combinations

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import scoresweep as ss


def _rows(size=300):
    rng = np.random.default_rng(11)
    y = rng.random(size) < 0.3
    risk, trials = 1 / (1 + np.exp(1 - rng.normal(size=size) - y)), rng.integers(1, 9, size)
    return pl.DataFrame(
        {
            "day": [dt.date(2025, 3, int(day)) for day in rng.choice([1, 2, 3, 5, 9], size)],
            "shop": pl.Series(rng.choice(["a", "b", "c"], size)).scatter([3, 50, 200], None),
            "app": rng.random(size) < 0.5,
            "y": y.astype(np.int64),
            "p": risk,
            "tied": risk.round(1).astype(np.float32),
            "gaps": pl.Series(risk).scatter([5, 90], None),
            "points": (700 - 60 * risk).astype(np.int64),
            "w": rng.random(size) + 0.1,
            "money": rng.integers(0, 500, size) * 1.0,
            "trials": trials,
            "clicks": rng.binomial(trials, risk),
        }
    )


ROWS = _rows()
# A label, a score and the options that a counts table must carry.
KINDS = {
    "plain": ("y", "p", {}),
    "float32": ("y", "tied", {}),
    "weights": ("y", "tied", {"weight": "w"}),
    "amounts": ("y", "tied", {"amount": "money"}),
    "trials": ("clicks", "tied", {"trials": "trials"}),
    "soft": ("p", "tied", {"trials": 1}),
    "everything": (
        "clicks",
        "points",
        {"trials": "trials", "weight": "w", "amount": "money", "direction": "lower"},
    ),
}
CALLS_ON_COUNTS = {
    "evaluate": {"by": "shop", "ci": 0.95, "cutoff": [ss.MaxFBeta(2), ss.Budget(share=0.2)]},
    "curves": {"by": "shop"},
    "lift_table": {"bins": 4},
    "calibration_curve": {"by": "app"},
    "disparity": {"by": "app"},
    "mean_group_auc": {"by": "shop"},
    "score_counts": {"by": "shop", "digits": 1},
}
_WITH_AMOUNTS = "evaluate", "curves", "disparity", "score_counts"


def assert_same(found, expected):
    assert expected.height
    assert_frame_equal(found, expected, rel_tol=1e-10, abs_tol=1e-12)


def check_counts(kind, name, run):
    """`run(function, rows, ...)` calls it on the back end, and gives a Polars frame."""
    (label, score, options), asked, function = KINDS[kind], CALLS_ON_COUNTS[name], getattr(ss, name)
    counts = run(ss.score_counts, ROWS, label, score, by=["shop", "app"], **options)
    assert_same(counts, ss.score_counts(ROWS, label, score, by=["shop", "app"], **options))
    if name == "calibration_curve" and "direction" in options:
        return
    taken = {key: own for key, own in options.items() if key != "amount" or name in _WITH_AMOUNTS}
    found, expected = run(function, counts, **asked), function(ROWS, label, score, **asked, **taken)
    if name == "mean_group_auc":
        found, expected = (pl.DataFrame([vars(mean)]) for mean in (found, expected))
    assert_same(found, expected)


def separately(rows, label, score, by, totals=None, days=None, function=ss.evaluate, **options):
    """A call for each level and day, on the rows that belong to it."""
    free = [key for key in by if not (days and key == "day")]
    sizes = range(len(free), -1, -1)
    named = {
        None: [free],
        "rollup": [free[:size] for size in sizes],
        "cube": [keys for size in sizes for keys in combinations(free, size)],
    }
    windows = [rows]
    if days:
        back = dt.timedelta(days=days)
        windows = [
            rows.filter(pl.col("day").is_between(end - back, end, "right")).with_columns(day=end)
            for end in rows["day"].unique()
        ]
    tables = []
    for level in totals if isinstance(totals, list) else named[totals]:
        keys = [key for key in by if key in level or key not in free]
        table = pl.concat(function(own, label, score, by=keys, **options) for own in windows)
        table = table.sort(keys, maintain_order=True) if keys else table
        head = [key if key in keys else pl.lit(None, rows.schema[key]).alias(key) for key in by]
        head += [pl.lit(", ".join(keys) or "(all)").alias("level")] * (totals is not None)
        tables.append(table.select(*head, pl.exclude(keys)))
    return pl.concat(tables)


_BINNED = [
    "log_loss",
    "calibration_error",
    ss.metric("calibration_error", "q", strategy="quantile"),
]
UNIONS = {
    "rollup": ("y", "p", {"by": ["shop", "app"], "totals": "rollup", "ci": 0.95}),
    "cube": ("y", ["tied", "gaps"], {"by": ["app", "shop"], "totals": "cube", "missing": "drop"}),
    "listed": ("y", "p", {"by": ["shop", "app"], "totals": [[], ["app"]], "metrics": _BINNED}),
    "no keys": ("y", "p", {"by": [], "totals": "rollup"}),
    "regression": ("money", "p", {"by": ["shop"], "totals": "cube", "metrics": ["r2", "mae"]}),
    "window": ("y", "p", {"by": ["day"], "days": 3, "cutoff": [0.4, ss.Budget(rows=9)]}),
    "both": ("y", "p", {"by": ["day", "shop"], "totals": "cube", "days": 3, "metrics": _BINNED}),
    "everything": (
        *KINDS["everything"][:2],
        {"by": ["shop", "day"], "totals": "rollup", "days": 4, "ci": 0.9, **KINDS["everything"][2]},
    ),
}


def check_unions(name, run):
    label, score, options = UNIONS[name]
    asked = {key: own for key, own in options.items() if key != "days"}
    if "days" in options:
        asked["window"] = {"day": f"{options['days']}d"}
    found = run(ss.evaluate, ROWS, label, score, **asked)
    assert_same(found, separately(ROWS, label, score, **options))
