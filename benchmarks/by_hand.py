"""The AUC and average precision as users write them, in plain Polars and in DuckDB's SQL.

Each function takes a frame with the columns y and s, and any of w (weight) and g (group).
"""

import duckdb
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
    keys, y = ["g"] * ("g" in frame.columns), pl.col("y")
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
    key, weight = "g, " * ("g" in frame.columns), "w" if "w" in frame.columns else "1"
    within = "partition by g" if key else ""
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
