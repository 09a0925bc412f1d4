"""The commands that are one call of the library."""

import textwrap
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Invocation, one_or_list
from scoresweep.cli.drifting import saved_sweep
from scoresweep.cli.exits import without_secrets
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.policy.keys import is_text
from scoresweep.policy.spelling import parsed


def curves(call: Invocation) -> None:
    _table(call, ss.curves, max_points=call["max_points"])


def lift(call: Invocation) -> None:
    _table(call, ss.lift_table, bins=call["bins"])


def _table(call: Invocation, function: Any, **options: Any) -> None:
    columns = call["label"], one_or_list(call.scores)
    call.finish(
        call.read(lambda rows: function(rows, *columns, **options, **call.table_options(rows)))
    )


def disparity(call: Invocation) -> None:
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
        options = call.table_options(rows)
        options |= {"reference": keys or None, "level": call["ci"]}
        options["cutoff"] = cutoffs.as_written(call, cutoff, rows) if is_file else cutoff
        return ss.disparity(rows, call["label"], one_or_list(call.scores), **options)

    call.finish(call.read(work, roles))


def _as_key(text: str, dtype: pl.DataType) -> Any:
    """In its column's type. What does not fit is left for the library to refuse."""
    typed = None if is_text(dtype) else pl.select(parsed(pl.lit(text), dtype)).item()
    return text if typed is None else typed


def report(call: Invocation) -> None:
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

    def work(rows: pl.LazyFrame, reference: Any = None) -> str:
        given = options | call.table_options(rows) | {"cutoff": cutoff(rows)}
        return render_report(
            rows, call["label"], one_or_list(call.scores), reference=reference, **given
        )

    if not call["reference"]:
        page = call.read(work)
    elif (sweep := saved_sweep(call)) is not None:
        page = call.read(lambda rows: work(rows, sweep))
    else:
        page = call.read_with_reference(work, call["label"], call["amount"], call["cluster"])
    with call.destination.open() as file:
        file.write(page.encode(errors="replace"))
