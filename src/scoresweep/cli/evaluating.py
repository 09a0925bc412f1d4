"""The commands that judge scores against labels."""

import re
import warnings
from dataclasses import asdict, fields
from typing import Any

import click
import polars as pl

import scoresweep as ss
from scoresweep.backends import open_table
from scoresweep.catalogue import is_metric
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Invocation, as_label, one_or_list
from scoresweep.cli.gates import SIDE
from scoresweep.cli.values import SAMPLE_ROWS, Role
from scoresweep.errors import InputError
from scoresweep.inputs.options import shown
from scoresweep.multiclass.naming import in_order_of
from scoresweep.query.evaluation import DEFAULT_CUTOFF, default_metrics, task_of


def evaluate(call: Invocation) -> None:
    rules, thresholds = cutoffs.rules(call), cutoffs.shipped(call, call["thresholds"])
    if call["class_scores"] and len(call.labels) > 1:
        raise InputError("--class-scores takes one --label.")
    named = [ss.metric(name, **options) for some in call["metrics"] for name, options in some]
    columns = [metric.column for metric in named]
    gated = [name for name in call.gates.metrics if is_metric(name) and name not in columns]
    task = task_of([*named, *gated], call["task"], call["class_scores"])
    metrics = [*(named or default_metrics(task, call["class_scores"])), *gated]
    rates = task == "binary" and any(m.at_cutoff for m in [*named, *map(ss.metric, gated)])
    if call["no_cutoff"] and (rules or call["thresholds"] or rates):
        raise InputError("--no-cutoff contradicts a cutoff option or a rate. Leave one out.")
    ks_columns = [*(metric.column for metric in named if metric.name == "ks"), *{*gated} & {"ks"}]
    if {*ks_columns} & {*call.gates.metrics}:
        metrics.append(ss.metric("roc_auc", alias=SIDE))

    def work(rows: pl.LazyFrame) -> pl.DataFrame:
        chosen = [*rules, thresholds(rows)] if call["thresholds"] else rules or [DEFAULT_CUTOFF]
        options: dict[str, Any] = {"label": call["label"], "score": one_or_list(call.scores)}
        options |= {"metrics": metrics, "task": task, "ci": call["ci"], **call.table_options(rows)}
        options["method"] = call["method"] or "adjusted"
        options["cutoff"] = None if call["no_cutoff"] else one_or_list(chosen)
        if call["class_scores"]:
            options |= _classes(call, rows)
        if call.gates.metrics:  # a mistaken gate shows on no rows, before the long run
            call.gates.failures(ss.evaluate(rows.clear().collect(), **options), (), ks_columns)
        table: pl.DataFrame = ss.evaluate(rows, **options)
        return table.select(~pl.selectors.starts_with(f"{SIDE}_"))

    predicted = task == "multiclass" and not call["class_scores"]
    label = Role.NUMBER if task == "regression" else Role.LABEL
    table = call.read(work, call.roles(label, Role.LABEL if predicted else Role.NUMBER))
    if call["thresholds"] and not rules and (lacking := table["tp"].null_count()):
        click.echo(f"Note: {lacking:,} of the groups have no threshold in the file.", err=True)
    call.finish(table, ks_columns)


def _classes(call: Invocation, rows: pl.LazyFrame) -> dict[str, Any]:
    """The class of each score. The first rows nearly always have them all."""
    types, names = rows.collect_schema(), call.scores
    labels = rows.select(pl.nth(types.names().index(call["label"]))).drop_nulls().drop_nans()
    found = labels.head(SAMPLE_ROWS).unique().collect().to_series()
    if len(found) < len(names) or len(names) == 1:
        found = labels.unique().head(10**5).collect(engine="streaming").to_series()
    if len(names) == 1:
        return {"labels": found.sort()}
    if len(found) == len(names):
        try:
            columns = in_order_of(found.sort().to_numpy(), names, names, listed=False)
        except InputError:
            classes = shown(found.sort().to_list())
            raise InputError(f"Name one --score column after each class: {classes}.") from None
        return {"score": dict(zip(found.sort(), columns, strict=True))}
    # A class may have no rows, so the names alone must say what the classes are.
    stems = [re.sub(r"^\D*?(?=-?\d)", "", name) for name in names]
    labelled = [
        as_label(name, found.dtype) for name in (stems if found.dtype.is_numeric() else names)
    ]
    if len(set(labelled)) < len(names):
        raise InputError("Two --score columns are named after one class. Give each class one.")
    return {"score": dict(zip(labelled, names, strict=True))}


def compare(call: Invocation) -> None:
    (name, options), *more = call["metric"] or [("roc_auc", {})]
    metric, (first, *others), label = ss.metric(name, **options), call.scores, call["label"]
    if more or metric.task != "binary":
        raise InputError("--metric takes one binary metric, such as average_precision.")
    if not others:
        raise InputError("compare needs two models. Give --score once for each.")
    is_auc = metric.name == "roc_auc" and options.keys() <= {"alias"}
    if not is_auc and (call["cluster"] or call["method"]):
        raise InputError("--cluster and --method work only for roc_auc. Leave out --metric.")
    method = {name: call[name] for name in ("method", "cluster") if call[name]}

    def tested(rows: pl.DataFrame, other: str) -> dict[str, Any]:
        """The bootstrap needs a group's rows at once."""
        given = {**call.row_options(rows.lazy()), "level": call["ci"]}
        given |= {n: rows[call[n]] for n in ("weight", "trials") if isinstance(call[n], str)}
        given |= {"resamples": call["resamples"], "seed": call["seed"]}
        y, a, b = rows[label], rows[first], rows[other]
        with warnings.catch_warnings(action="ignore", category=ss.UndefinedMetricWarning):
            return asdict(ss.bootstrap_difference(y, a, b, metric, **given))

    def work(rows: pl.LazyFrame) -> pl.DataFrame:
        given = call.table_options(rows)
        rows = _on_common_rows(rows, call) if call["missing"] == "drop" else rows
        data = open_table(rows, call["memory_limit"], call["spill_dir"]).kept().data
        metrics = [ss.metric(name, **options | {"alias": "a"}), ss.metric("roc_auc", alias=SIDE)]
        own = ss.evaluate(data, label, first, metrics=metrics, cutoff=None, **given)
        keys, found = [own[key] for key in call.by], []
        for other in others:
            theirs = ss.evaluate(data, label, other, metrics=metrics, cutoff=None, **given)
            if is_auc:
                tests = ss.compare(data, label, first, other, level=call["ci"], **method, **given)
                tests = tests.select(field.name for field in fields(ss.Comparison))
            else:
                parts = _groups(data.lazy().collect(), keys)
                tests = pl.DataFrame([tested(part, other) for part in parts]).fill_nan(None)
            tags = {"model_a": first, "model_b": other, "metric": metric.column}
            names = pl.DataFrame({tag: [text] * own.height for tag, text in tags.items()})
            values = own.select(pl.selectors.by_name("dropped", "rows", "a", require_all=False))
            side = pl.DataFrame([own[SIDE], theirs[SIDE].alias("b")]).min_horizontal().alias(SIDE)
            found.append(
                pl.DataFrame([*keys, *names, *values, theirs["a"].alias("b"), *tests, side])
            )
        return pl.concat(found)

    table = call.read(work)
    call.finish(table, table.columns if name == "ks" else ())


def _on_common_rows(rows: pl.LazyFrame, call: Invocation) -> pl.LazyFrame:
    """A row that any model lacks loses its label, so that all are judged on the same rows."""
    types = rows.collect_schema()
    columns = {name: pl.nth(at) for at, name in enumerate(types)}
    needed = [name for name in (*call.scores, call["cluster"]) if name is not None]
    known = [
        columns[n].is_not_nan() if types[n].is_float() else columns[n].is_not_null() for n in needed
    ]
    return rows.with_columns(pl.when(*known).then(columns[call["label"]]))


def _groups(rows: pl.DataFrame, keys: list[pl.Series]) -> list[pl.DataFrame]:
    if not keys:
        return [rows]
    parts = rows.partition_by([key.name for key in keys], as_dict=True)
    return [parts[key] for key in zip(*keys, strict=True)]
