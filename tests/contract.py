"""One test body for every interface: each is a function from rows to a result for each group."""

import math
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oracle
import samples
import scoresweep as ss

RANKING = ["roc_auc", "average_precision", "pr_auc", "ks", "gini"]
COUNTS = ["tp", "fp", "fn", "tn"]
CUTOFF = ["threshold", *COUNTS, "value"]


def close(expected):
    return None if expected is None else pytest.approx(float(expected), rel=1e-12, abs=1e-14)


def as_seen(threshold, dtype):
    """As scores of this type see it."""
    return float(dtype.type(threshold)) if dtype.kind == "f" else threshold


def weight_name(frame):
    return "w" if "w" in frame.columns else None


def _each_group(frame, by, ask):
    """`ask` returns something to call metrics on; NaN and NoCutoffError become None."""
    groups = frame.partition_by(by, as_dict=True) if by else {(None,): frame}
    found = {}
    for (key,), rows in groups.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ss.UndefinedMetricWarning)
            result = ask(rows)
        found[key] = {name: None if value != value else value for name, value in result.items()}
    return found


def _ask(call, rule):
    result = {name: call(name)() for name in RANKING}
    try:
        return result | asdict(call("best_cutoff")(rule))
    except ss.NoCutoffError:
        return result | dict.fromkeys(CUTOFF)


def through_data(frame, by, rule):
    def ask(rows):
        y, s, w = rows["y"].to_numpy(), rows["s"].to_numpy(), rows.get_column("w", default=None)
        return _ask(lambda name: lambda *rest: getattr(ss, name)(y, s, *rest, weight=w), rule)

    return _each_group(frame, by, ask)


def _through(make_sweep):
    def interface(frame, by, rule):
        return _each_group(frame, by, lambda rows: _ask(make_sweep(rows).__getattribute__, rule))

    return interface


def sweep_of(rows):
    return ss.sweep(rows["y"], rows["s"], weight=rows.get_column("w", default=None))


def _merged(rows):
    return sum(sweep_of(rows.slice(start).gather_every(3)) for start in (2, 0, 1))


def _saved(rows):
    with tempfile.TemporaryDirectory() as folder:
        _merged(rows).save(Path(folder, "sweep.parquet"))
        return ss.Sweep.load(Path(folder, "sweep.parquet"))


def by_key(table, by):
    return {row[by] if by else None: row for row in table.iter_rows(named=True)}


def through_expression(frame, by, rule):
    weight = weight_name(frame)
    asked = [getattr(ss, name)("y", "s", weight=weight) for name in RANKING]
    asked.append(ss.best_cutoff("y", "s", rule, weight=weight))
    table = frame.group_by(by).agg(asked) if by else frame.select(asked)
    return by_key(table.unnest("best_cutoff"), by)


def through_tables(evaluate):
    def interface(frame, by, rule):
        options = {"by": by, "metrics": RANKING, "cutoff": rule, "weight": weight_name(frame)}
        return by_key(evaluate(frame, "y", "s", **options), by)

    return interface


def streamed(function):
    return lambda frame, *columns, **options: function(
        frame.lazy(), *columns, memory_limit=1, **options
    )


INTERFACES = {
    "data": through_data,
    "sweep": _through(sweep_of),
    "merged": _through(_merged),
    "saved": _through(_saved),
    "expression": through_expression,
    "table": through_tables(ss.evaluate),
    "streamed": through_tables(streamed(ss.evaluate)),
}


def oracle_groups(frame, by):
    groups = frame.partition_by(by, as_dict=True) if by else {(None,): frame}
    return {
        key: oracle.rows_of(rows["y"], rows["s"], rows.get_column("w", default=None))
        for (key,), rows in groups.items()
    }


def check(interface, frame, by, rule):
    found = interface(frame, by, samples.build(rule))
    expected = oracle_groups(frame, by)
    assert set(found) <= set(expected)
    for key, rows in expected.items():
        if by and not rows:  # all its weights are zero
            continue
        for name, value in oracle.ranking_metrics(rows).items():
            assert found[key][name] == close(value), (key, name)
        _check_cutoff(found[key], rows, rule, frame["s"].to_numpy().dtype, "w" in frame.columns)


def _check_cutoff(found, rows, rule, dtype, weighted):
    if rule[0] == "fixed":
        with np.errstate(over="ignore"):
            threshold = float(dtype.type(rule[1])) if dtype.kind == "f" else rule[1]
        point, value = oracle.count_at(rows, threshold), None
    elif rule[0] == "prevalence" and rows:
        prevalence = oracle.mean(rows, lambda row: row.positive)
        wanted = (
            float(dtype.type(float(prevalence))) if dtype.kind == "f" else math.ceil(prevalence)
        )
        assert as_seen(found["threshold"], dtype) == close(wanted)
        point, value = oracle.count_at(rows, found["threshold"]), None
    elif chosen := oracle.best(rows, rule):
        point, value = chosen
        assert point.threshold in (as_seen(found["threshold"], dtype), None)
    else:
        assert [found[name] for name in CUTOFF] == [None] * len(CUTOFF)
        return
    counts = [found[name] for name in COUNTS]
    assert counts == pytest.approx([float(count) for count in point[1:]], rel=1e-12, abs=0)
    assert found["value"] == close(value)
    assert {type(count) for count in counts} == {float if weighted else int}
    assert type(found["threshold"]) is (float if dtype.kind == "f" else int)
    if rule[0] != "fixed" or dtype.kind == "f" or abs(rule[1]) < 2**63:
        assert oracle.count_at(rows, found["threshold"])[1:] == point[1:]


def check_curves(curves, frame, by):
    table = curves(frame, "y", "s", by=by, weight=weight_name(frame))
    for key, rows in oracle_groups(frame, by).items():
        own = table.filter(pl.col(by).eq_missing(key)) if by else table
        expected = oracle.points(rows)
        seen = [as_seen(threshold, frame["s"].to_numpy().dtype) for threshold in own["threshold"]]
        assert seen == [point.threshold for point in expected]
        for name in ("precision", "recall", "fpr"):
            assert own[name].to_list() == [
                close(oracle.confusion_metric(name, p)) for p in expected
            ]
        for name in COUNTS:
            wanted = [float(getattr(point, name)) for point in expected]
            assert own[name].to_list() == pytest.approx(wanted, rel=1e-12, abs=0)
