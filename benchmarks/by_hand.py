"""The AUC and average precision as users write them, in NumPy, plain Polars and DuckDB's SQL.

The columns are y and s, and any of w (weight) and keys, whose names start with g.
"""

import duckdb
import numpy as np
import polars as pl

_POS, _NEG, _TP, _FLAGGED = map(pl.col, ("pos", "neg", "tp", "flagged"))
_IN_POLARS = {
    "roc_auc": (_NEG * (_TP - _POS / 2)).sum() / (_POS.sum() * _NEG.sum()),
    "average_precision": (_POS * _TP / _FLAGGED).sum() / _POS.sum(),
}
_IN_SQL = {
    "roc_auc": "sum(neg * (tp - pos / 2)) / (sum(pos) * sum(neg))",
    "average_precision": "sum(pos * tp / flagged) / sum(pos)",
}


def keys_of(frame):
    return [name for name in frame.columns if name.startswith("g")]


def each_group(call, frame, keys=None):
    """`partition_by` around a function of arrays."""
    keys = keys_of(frame) if keys is None else keys
    columns = [name for name in ("y", "s", "w") if name in frame.columns]
    rows = frame.select(*keys, *columns)
    parts = rows.partition_by(keys, include_key=False, as_dict=True) if keys else {(): rows}
    return {key: call(*(one.to_numpy() for one in part)) for key, part in parts.items()}


def auc(y, s):
    """The ranks of the positives among all the rows."""
    positives, every = np.sort(s[y]), np.sort(s)
    return _auc_by_places(positives, every, every.searchsorted(positives))


def _auc_by_places(positives, every, below):
    ranks = (below.sum() + every.searchsorted(positives, "right").sum()) / 2
    return (ranks - len(positives) ** 2 / 2) / (len(positives) * (len(every) - len(positives)))


def auc_of_classes(y, s):
    """Each class sorted apart, and the smaller looked up in the larger."""
    positives, negatives = s[y], s[~y]
    positives.sort()
    negatives.sort()
    few, many = sorted((positives, negatives), key=len)
    below = (many.searchsorted(few).sum() + many.searchsorted(few, "right").sum()) / 2
    share = below / (len(few) * len(many))
    return share if few is positives else 1 - share


def areas(y, s):
    positives, every = np.sort(s[y]), np.sort(s)
    below = every.searchsorted(positives)
    precision = (len(positives) - positives.searchsorted(positives)) / (len(every) - below)
    return _auc_by_places(positives, every, below), precision.mean()


def areas_of_counts(pos, rows, count):
    """From the mass at each score, the highest first. `count` is 1 for the AUC alone."""
    tp, neg = pos.cumsum(dtype=float), rows - pos
    found = [neg @ (tp - pos / 2) / (tp[-1] * neg.sum())]
    if count == 2:
        found.append(pos @ (tp / np.maximum(rows.cumsum(), 1e-300)) / tp[-1])
    return found


def by_bincount(y, s, count):
    """For scores of 8 or 16 bits that are not negative."""
    codes = s.view(f"u{s.itemsize}")
    rows = np.bincount(codes)
    return areas_of_counts(np.bincount(codes[y], minlength=len(rows))[::-1], rows[::-1], count)


def by_argsort(y, s, w, count):
    order = s.argsort()[::-1]
    s, w = s[order], w[order]
    pos, is_new = w * y[order], np.append(True, s[1:] != s[:-1])
    if not is_new.all():
        pos, w = (np.add.reduceat(mass, np.flatnonzero(is_new)) for mass in (pos, w))
    return areas_of_counts(pos, w, count)


def in_numpy(data, count):
    """The ways that suit these arrays, by name."""
    if "w" in data:
        return {"NumPy argsort": lambda y, s, w: by_argsort(y, s, w, count)}
    ways = {"NumPy": auc, "NumPy by class": auc_of_classes} if count == 1 else {"NumPy": areas}
    if isinstance(data["s"], np.ndarray) and data["s"].itemsize <= 2:
        return {"NumPy bincount": lambda y, s: by_bincount(y, s, count)}
    return ways


def auc_by_ranks(y, s):
    """An expression, for rows with no weights."""
    positives = pl.col(y).sum().cast(pl.Float64)
    ranks = pl.col(s).rank().filter(pl.col(y).cast(pl.Boolean)).sum()
    return (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))


def ndcg_by_sorting(y, s, k):
    """An expression, right where no scores tie."""

    def gain(order):
        top = pl.col(y).sort_by(order, descending=True).head(k)
        return (top / (pl.int_range(top.len()) + 2).log(2)).sum()

    return gain(s) / gain(y)


def in_polars(names, frame):
    """One `group_by` on the score, and sums over the distinct scores."""
    keys, y = keys_of(frame), pl.col("y")
    sums = ((y * pl.col("w")).sum(), pl.sum("w")) if "w" in frame.columns else (y.sum(), pl.len())
    pos, rows = (pl.col(name).cast(pl.Float64) for name in ("pos", "rows"))
    running = {"tp": pos.cum_sum(), "flagged": rows.cum_sum()}
    steps = (
        frame.lazy()
        .group_by(*keys, "s")
        .agg(pos=sums[0], rows=sums[1])
        .sort("s", descending=True)
        .with_columns(pos, neg=rows - pos)
        .with_columns(**{name: e.over(keys) if keys else e for name, e in running.items()})
    )
    areas = {name: _IN_POLARS[name] for name in names}
    return (steps.group_by(keys).agg(**areas) if keys else steps.select(**areas)).collect()


def in_duckdb(names, frame):
    """The same as a query."""
    key = "".join(f"{name}, " for name in keys_of(frame))
    within, weight = key and f"partition by {key[:-2]}", "w" if "w" in frame.columns else "1"
    areas = ", ".join(f"{_IN_SQL[name]} as {name}" for name in names)
    query = f"""
        with ties as (
            select {key} s, sum(y::int * {weight})::double as pos, sum({weight})::double as rows
            from frame group by all
        ), steps as (
            select *, rows - pos as neg, sum(pos) over down as tp, sum(rows) over down as flagged
            from ties
            window down as ({within} order by s desc rows unbounded preceding)
        )
        select {key} {areas} from steps group by all
    """
    return duckdb.sql(query).pl()
