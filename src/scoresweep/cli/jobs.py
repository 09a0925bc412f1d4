"""From a command's options to a call of the library."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from decimal import Decimal, InvalidOperation
from importlib.util import find_spec
from typing import Any, TypeAlias

import click
import polars as pl

import scoresweep as ss
from scoresweep.catalogue import METRICS, is_metric
from scoresweep.cli.delimited import Dialect
from scoresweep.cli.exits import GATE_FAILED
from scoresweep.cli.files import find_files
from scoresweep.cli.gates import Gate, failures, gates_from
from scoresweep.cli.output import Destination
from scoresweep.cli.reading import Result, over_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice
from scoresweep.printing import printable
from scoresweep.query.evaluation import DEFAULT_CUTOFF, default_metrics, task_of

Given: TypeAlias = dict[str, Any]


def evaluate(given: Given) -> None:
    gates, rules = gates_from(given["fail_under"], given["fail_over"]), _rules(given)
    if given["no_cutoff"] and rules:
        raise InputError("--no-cutoff contradicts the other cutoff option. Leave one out.")
    metrics = [name.strip() for names in given["metrics"] for name in names.split(",")]
    gated = [name for gate in gates for name in gate.needs() if is_metric(name)]
    task = task_of(metrics + gated, given["task"], given["class_scores"])
    metrics = [*(metrics or default_metrics(task, given["class_scores"])), *gated]

    def work(rows: pl.LazyFrame) -> pl.DataFrame:
        options: dict[str, Any] = _table_options(given, rows) | {
            "task": given["task"],
            "metrics": list(dict.fromkeys(metrics)),
            "cutoff": None if given["no_cutoff"] else _one_or_list(rules or [DEFAULT_CUTOFF]),
            "ci": given["ci"],
            "weights_are": given["weights_are"],
        }
        if given["class_scores"]:
            label_type = rows.collect_schema()[given["label"]]
            options["score"] = {_as_label(name, label_type): name for name in given["scores"]}
            if len(options["score"]) < len(given["scores"]):
                raise InputError(
                    "Two --score columns are named after one class. Give each class one."
                )
        if gates:  # a mistaken gate shows on no rows, before the long run
            failures(gates, ss.evaluate(rows.clear().collect(), **options), [])
        return ss.evaluate(rows, **options)

    table, destination = _run(
        given,
        work,
        Role.NUMBER if task == "regression" else Role.LABEL,
        Role.LABEL if task == "multiclass" and not given["class_scores"] else Role.NUMBER,
    )
    _note_lookalikes(table, given["by"])
    _finish(table, destination, gates, [*given["by"], "model", "cutoff"])


def curves(given: Given) -> None:
    table, destination = _run(
        given,
        lambda rows: ss.curves(rows, max_points=given["max_points"], **_table_options(given, rows)),
    )
    _note_lookalikes(table, given["by"])
    destination.write_table(table, in_full=given["by"])


def compare(given: Given) -> None:
    gates, metric = (
        gates_from(given["fail_under"], given["fail_over"]),
        given["metric"] or "roc_auc",
    )
    check_choice("--metric", metric, [name for name in METRICS if METRICS[name].task == "binary"])
    first, *others = given["scores"]
    if not others:
        raise InputError("compare needs two models. Give --score once for each.")
    if given["cluster"] is not None and metric != "roc_auc":
        raise InputError("--cluster works only for roc_auc. Leave out --cluster or --metric.")
    rows, destination = _run(given, pl.LazyFrame.collect)
    options = _row_options(given, rows.lazy())
    head: dict[str, Any] = {"metric": metric}
    if given["missing"] == "drop":  # every model is judged on the same rows
        complete = rows.drop_nulls().drop_nans()
        rows, head["dropped"] = complete, rows.height - complete.height
    label = given["label"]
    each = ss.evaluate(rows, label, [first, *others], metrics=metric, cutoff=None, **options)
    options |= {"level": given["ci"], "weights_are": given["weights_are"]}
    options |= {n: rows[given[n]] for n in ("weight", "cluster") if given[n] is not None}
    found = []
    for at, other in enumerate(others, 1):
        y, a, b = rows[label], rows[first], rows[other]
        with warnings.catch_warnings(action="ignore", category=ss.UndefinedMetricWarning):
            if metric == "roc_auc":
                test = ss.compare(y, a, b, **options)
            else:
                draws = {"resamples": given["resamples"], "seed": given["seed"]}
                test = ss.bootstrap_difference(y, a, b, metric, **draws, **options)
        values = {"rows": each["rows"][0], "a": each[metric][0], "b": each[metric][at]}
        found.append({"model_a": first, "model_b": other, **head, **values, **asdict(test)})
    table = pl.DataFrame(found, schema_overrides={"a": pl.Float64, "b": pl.Float64})
    _finish(table.fill_nan(None), destination, gates, ["model_a", "model_b"])


def report(given: Given) -> None:
    if not all(map(find_spec, ("altair", "vl_convert"))):
        raise InputError(
            "The report needs scoresweep's extra 'plot': pip install altair vl-convert-python"
        )
    from scoresweep.report import render_report

    [rule, *more] = _rules(given) or [DEFAULT_CUTOFF]
    if more:
        raise InputError("A report starts from one cutoff. Give one cutoff option.")
    page, destination = _run(
        given,
        lambda rows: render_report(
            rows,
            given["label"],
            list(given["scores"]),
            by=_one_or_list(given["by"]) if given["by"] else None,
            cutoff=rule,
            title=given["title"],
            **_row_options(given, rows),
        ),
    )
    with destination.open() as file:
        file.write(page.encode(errors="replace"))


def _run(
    given: Given,
    work: Callable[[pl.LazyFrame], Result],
    label_role: Role = Role.LABEL,
    score_role: Role = Role.NUMBER,
) -> tuple[Result, Destination]:
    for option, names in (("--score", given["scores"]), ("--by", given.get("by", ()))):
        if len(set(names)) < len(names):
            raise InputError(f"{option} names one column twice. Give each once.")
    roles: dict[Any, Role] = dict.fromkeys([*given.get("by", ()), given.get("cluster")], Role.KEY)
    roles[given["label"]] = label_role
    roles |= dict.fromkeys(given["scores"], score_role)
    roles[given["weight"]] = Role.NUMBER
    roles.pop(None, None)
    destination = Destination.of(given["output"], given.get("form", "html"))
    files = find_files(given["files"], destination.check_is_not)
    dialect = Dialect(*(given[name] for name in Dialect._fields))
    return over_files(work, files, roles, dialect), destination


def _row_options(given: Given, rows: pl.LazyFrame) -> dict[str, Any]:
    pos_label = _as_label(given["pos_label"], rows.collect_schema()[given["label"]])
    return {"weight": given["weight"], "pos_label": pos_label, "missing": given["missing"]}


def _table_options(given: Given, rows: pl.LazyFrame) -> dict[str, Any]:
    options = {"label": given["label"], "score": _one_or_list(given["scores"]), "by": given["by"]}
    limits = {name: given[name] for name in ("memory_limit", "spill_dir") if given[name]}
    return options | limits | _row_options(given, rows)


def _one_or_list(values: Any) -> Any:
    """A list adds a column that names its members."""
    return values[0] if len(values) == 1 else list(values)


def _as_label(text: str | None, dtype: pl.DataType) -> Any:
    """A typed label in the labels' type. What does not fit is left for the library to refuse."""
    if text is None or not (dtype.is_numeric() or dtype == pl.Boolean):
        return text
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.lower(), text))
    except InvalidOperation:
        return text
    if not number.is_finite():
        return text
    return int(number) if number.adjusted() < 40 and number == int(number) else float(number)


def _rules(given: Given) -> list[Any]:
    bounds = {side: dict(given[side]) or None for side in ("at_least", "at_most")}
    if any(bounds.values()) and not given["maximize"]:
        raise InputError("--at-least and --at-most bound a search. Add --maximize METRIC.")
    if any(len(bounds[side] or ()) < len(given[side]) for side in bounds):
        raise InputError("A metric has the same kind of bound twice. Keep one.")
    costs = {e: given[f"cost_{e}"] for e in ("fp", "fn") if given[f"cost_{e}"] is not None}
    return [
        *map(ss.MaxFBeta, given["beta"]),
        *given["threshold"],
        *(ss.Maximize(metric, **bounds) for metric in given["maximize"]),
        *([ss.MinCost(**costs)] if costs else []),
        *(ss.Budget(rows=rows) for rows in given["budget_rows"]),
        *(ss.Budget(share=share) for share in given["budget_share"]),
        *([ss.AtPrevalence()] if given["at_prevalence"] else []),
    ]


def _note_lookalikes(table: pl.DataFrame, by: tuple[str, ...]) -> None:
    """They stay apart: in an id, letter case is not a slip."""
    plain = pl.col("key").str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
    for name in (name for name in by if table.schema[name] == pl.String):
        keys = table.get_column(name).unique().sort().to_frame("key")
        twins = keys.filter(plain.is_duplicated()).sort(plain, maintain_order=True).to_series()
        if len(twins):
            note = f"Note: {twins[0]!r} and {twins[1]!r} in {name!r} are counted as two groups."
            click.echo(f"{note} If they are one, spell them alike.", err=True)


def _finish(
    table: pl.DataFrame, destination: Destination, gates: list[Gate], keys: list[str]
) -> None:
    failed = failures(gates, table, [key for key in dict.fromkeys(keys) if key in table.columns])
    if not failed:
        destination.write_table(table, in_full=keys)
        return
    # A failed run must not replace the thresholds that a good one left.
    if destination.form != "parquet":
        Destination(None, destination.form).write_table(table, in_full=keys)
    if destination.path is not None:
        failed.append(f"{destination.path} was not written.")
    click.echo("\n".join(map(printable, failed)), err=True)
    raise click.exceptions.Exit(GATE_FAILED)
