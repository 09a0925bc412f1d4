"""Awkward inputs and rules, generated from a seed."""

import numpy as np
import polars as pl

import scoresweep as ss

CONFUSION_METRICS = [
    *("accuracy", "precision", "recall", "fpr", "fnr", "specificity", "npv", "flag_rate"),
    *("f1", "balanced_accuracy", "youden", "mcc", "kappa", "jaccard"),
]
SCORE_TYPES = [
    *("float64", "float64", "float64", "float32", "float16"),
    *("int8", "int32", "int64", "uint32", "uint64", "bool"),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def scores(rng, rows, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(rows) < 0.5
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = np.array([low, low + 1, 0, 1, 2, high - 1, high], dtype)
        spread = rng.integers(low, high, rows, dtype)
        return pick(rng, [rng.choice(ends, rows), spread, rng.integers(0, 6, rows, dtype)])
    info = np.finfo(dtype)
    ends = [-np.inf, info.min, -1, -0.0, 0.0, info.smallest_subnormal, 0.5, info.max, np.inf]
    cluster = 0.5 + info.eps * rng.integers(0, 9, rows)
    shapes = [
        rng.random(rows),
        rng.normal(size=rows),
        rng.random(rows).round(1),
        rng.choice(ends, rows),
        np.full(rows, 0.3),
        np.where(rng.random(rows) < 0.8, cluster, rng.choice(ends, rows)),
        np.sort(rng.random(rows)),
    ]
    return pick(rng, shapes).astype(dtype)


def weights(rng, rows):
    kinds = [[0, 1, 2, 3], [0.1], [0.1, 0.2, 0.3, 0.7], [0.001, 1, 1000], [1e-200, 3e-200], [2e200]]
    return pick(rng, [None, None, None, rng.choice(pick(rng, kinds), rows)])


def frame(rng, groups=1, most_rows=30):
    """The columns g, y, s and perhaps w."""
    rows = int(rng.integers(most_rows + 1))
    types = SCORE_TYPES if hasattr(pl, "Float16") else [t for t in SCORE_TYPES if t != "float16"]
    columns = {
        "g": rng.integers(groups, size=rows),
        "y": (rng.random(rows) < pick(rng, [0.1, 0.3, 0.5, 0.5, 0.9])).astype(np.int64),
        "s": scores(rng, rows, pick(rng, types)),
        "w": weights(rng, rows),
    }
    return pl.DataFrame({name: values for name, values in columns.items() if values is not None})


def lines(rng, groups=1, most_lines=12):
    """The columns g, y and s, and perhaps w, the trials n and the amount a."""
    table = frame(rng, groups, most_lines)
    if rng.random() < 0.6:
        trials = rng.integers(0, 5, table.height)
        positives = rng.binomial(trials, pick(rng, [0.05, 0.4, 0.9]))
        table = table.with_columns(n=trials, y=positives.astype(pick(rng, ["int64", "uint8"])))
    if rng.random() < 0.5:
        table = table.with_columns(a=rng.choice([0, 0.5, 1, 7, 30], table.height))
    return table


def written_out(table):
    """A row for each trial."""
    if "n" not in table.columns:
        return table
    rows = table[np.repeat(np.arange(table.height), table["n"])]
    labels = [trial < y for y, n in table.select("y", "n").rows() for trial in range(n)]
    return rows.with_columns(y=pl.Series(labels, dtype=pl.Int64)).drop("n")


def rule(rng):
    def bounds():
        names = rng.choice(CONFUSION_METRICS, pick(rng, [0, 0, 1, 1, 2]), replace=False)
        return {str(name): pick(rng, [0, 0.1, 0.25, 0.5, 0.6, 0.75, 1]) for name in names}

    return pick(
        rng,
        [
            ("fbeta", pick(rng, [0.3, 0.5, 1, 2])),
            ("cost", pick(rng, [0, 0.1, 1, 3]), pick(rng, [0, 0.3, 1, 20])),
            ("rows", pick(rng, [0, 0.3, 1, 5, 100])),
            ("share", pick(rng, [0, 0.1, 0.3, 0.5, 1])),
            ("fixed", pick(rng, [-np.inf, -0.0, 0.3, 0.5, 0.7, 2, 1e300, np.inf])),
            ("prevalence",),
            ("max", pick(rng, CONFUSION_METRICS), bounds(), bounds()),
            ("max", pick(rng, CONFUSION_METRICS), bounds(), {}),
            ("max", "recall", {"precision": pick(rng, [0, 0.5, 0.75])}, {"fpr": 0.5}),
        ],
    )


def rule_with_amounts(rng):
    cells = ["tp", "fp", "fn", "tn"]
    names = [*cells, "flagged", *(f"{cell}_amount" for cell in cells)]
    names += ["amount_recall", "amount_precision", "precision"]

    def bounds():
        chosen = rng.choice(names, pick(rng, [0, 0, 1, 2]), replace=False)
        return {str(name): pick(rng, [0, 0.5, 1, 3, 8, 40]) for name in chosen}

    prices = {name: pick(rng, [0, 0.1, 1, 5]) for name in ("fp", "fn", "fp_amount", "fn_amount")}
    goal = pick(rng, [("prices", prices), ("max", pick(rng, names))])
    return (*goal, *pick(rng, [(bounds(), bounds()), ({}, bounds()), ({}, {"flagged": 4})]))


def build(rule):
    kind, *options = rule
    return {
        "fbeta": ss.MaxFBeta,
        "cost": lambda fp, fn: ss.MinCost(fp=fp, fn=fn),
        "rows": lambda rows: ss.Budget(rows=rows),
        "share": lambda share: ss.Budget(share=share),
        "fixed": lambda threshold: threshold,
        "prevalence": ss.AtPrevalence,
        "max": lambda metric, least, most: ss.Maximize(metric, at_least=least, at_most=most),
        "prices": lambda prices, least, most: ss.MinCost(**prices, at_least=least, at_most=most),
    }[kind](*options)
