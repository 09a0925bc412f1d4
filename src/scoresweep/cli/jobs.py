"""The commands that are one call of the library."""

import textwrap
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Call, one_or_list
from scoresweep.cli.drifting import saved_sweep
from scoresweep.cli.exits import without_secrets
from scoresweep.cli.reading import over_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.policy.keys import is_text, parsed


def curves(call: Call) -> None:
    _table(call, ss.curves, max_points=call["max_points"])


def lift(call: Call) -> None:
    _table(call, ss.lift_table, bins=call["bins"])


def _table(call: Call, function: Any, **options: Any) -> None:
    columns = call["label"], one_or_list(call.scores)
    call.finish(
        call.read(lambda rows: function(rows, *columns, **options, **call.table_options(rows)))
    )


def disparity(call: Call) -> None:
    cutoff, roles = cutoffs.only_one(call), call.roles()
    if not call.by or len(call["reference_group"]) not in (0, len(call.by)):
        raise InputError("disparity needs --by, and any --reference-group once for each key.")
    if is_file := isinstance(cutoff, str):  # its keys need not be the groups that are compared
        cutoff = ss.Policy(cutoffs.in_file(call, cutoff), direction=call["direction"])
        cutoff = ss.Policy(cutoff, call.by)
        roles = dict.fromkeys(cutoff.by, Role.KEY) | roles

    def work(rows: pl.LazyFrame) -> Any:
        types = (rows.collect_schema()[name] for name in call.by)
        keys = tuple(map(_as_key, call["reference_group"], types))
        options = call.table_options(rows) | {"reference": keys or None, "level": call["ci"]}
        options["cutoff"] = cutoffs.spelled_as(cutoff, rows) if is_file else cutoff
        return ss.disparity(rows, call["label"], one_or_list(call.scores), **options)

    call.finish(call.read(work, roles))


def _as_key(text: str, dtype: pl.DataType) -> Any:
    """In its column's type. What does not fit is left for the library to refuse."""
    typed = None if is_text(dtype) else pl.select(parsed(pl.lit(text), dtype)).item()
    return text if typed is None else typed


def report(call: Call) -> None:
    if not all(map(find_spec, ("altair", "vl_convert"))):
        raise InputError(
            "The report needs scoresweep's extra 'plot': pip install altair vl-convert-python"
        )
    from scoresweep.report import render_report

    cutoff = cutoffs.shipped(call, cutoffs.only_one(call))
    names = (
        "standard input" if name == "-" else Path(without_secrets(name)).name
        for name in call["files"]
    )
    options = {name: call[name] for name in ("title", "cluster")}
    options["source"] = textwrap.shorten(", ".join(names), 200)
    options["reference"] = call["reference"] and _references(call)

    def work(rows: pl.LazyFrame) -> str:
        given = options | call.table_options(rows)
        return render_report(rows, call["label"], call.scores, cutoff=cutoff(rows), **given)

    page = call.read(work)
    with call.destination.open() as file:
        file.write(page.encode(errors="replace"))


def _references(call: Call) -> dict[str, Any]:
    """For each model, its earlier scores: a saved sweep, or its column in a file."""
    if (sweep := saved_sweep(call)) is not None:
        return {call.scores[0]: sweep}
    files = call.files(call["reference"])
    masses = {name: call[name] for name in ("weight", "trials") if isinstance(call[name], str)}
    roles = dict.fromkeys([*call.scores, *masses.values()], Role.NUMBER)
    rows = over_files(pl.LazyFrame.collect, files, roles, call.dialect)
    if not masses:
        return {score: rows[score] for score in call.scores}
    options: dict[str, Any] = {name: rows[column] for name, column in masses.items()}
    options |= {"missing": call["missing"], "direction": call["direction"] or "higher"}
    unknown = pl.zeros(rows.height, pl.Int8, eager=True)
    return {score: ss.sweep(unknown, rows[score], **options) for score in call.scores}
