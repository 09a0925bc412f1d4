"""The commands that are one call of the library."""

import textwrap
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Call, as_label, one_or_list
from scoresweep.cli.formats import WHOLE
from scoresweep.cli.reading import over_files, scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError

_NO_BAND = "\0"  # until the rows with no threshold, whose band is null too, are counted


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
    cutoff = cutoffs.only_one(call, by=[])
    if not call.by or len(call["reference_group"]) not in (0, len(call.by)):
        raise InputError("disparity needs --by, and any --reference-group once for each key.")

    def work(rows: pl.LazyFrame) -> Any:
        types = (rows.collect_schema()[name] for name in call.by)
        keys = tuple(map(as_label, call["reference_group"], types))
        options = call.table_options(rows)
        options |= {"cutoff": cutoff(rows), "reference": keys or None, "level": call["ci"]}
        return ss.disparity(rows, call["label"], one_or_list(call.scores), **options)

    call.finish(call.read(work))


def report(call: Call) -> None:
    if not all(map(find_spec, ("altair", "vl_convert"))):
        raise InputError(
            "The report needs scoresweep's extra 'plot': pip install altair vl-convert-python"
        )
    from scoresweep.report import render_report

    cutoff = cutoffs.only_one(call, call.by)
    names = ("standard input" if name == "-" else Path(name).name for name in call["files"])
    options = {name: call[name] for name in ("title", "cluster")}
    options["source"] = textwrap.shorten(", ".join(names), 200)
    options["reference"] = call["reference"] and _references(call)

    def work(rows: pl.LazyFrame) -> str:
        given = options | call.table_options(rows)
        return render_report(rows, call["label"], call.scores, cutoff=cutoff(rows), **given)

    page = call.read(work)
    with call.destination.open() as file:
        file.write(page.encode(errors="replace"))


def apply(call: Call) -> None:
    bands = {name: cutoffs.shipped(call, given) for name, given in call["band"]}
    single = [given for given in (call["threshold"], call["thresholds"]) if given is not None]
    if len(single) + bool(bands) != 1 or len(bands) < len(call["band"]):
        raise InputError("Give one of --threshold and --thresholds, or --band once for each band.")
    if call["otherwise"] is not None and not bands:
        raise InputError("--otherwise names the rows that reach no band. Add --band.")
    thresholds = cutoffs.shipped(call, single[0] if single else None)
    name = call["name"] or ("band" if bands else "flag")

    def work(rows: pl.LazyFrame) -> None:
        if name in (field.name for field in rows.collect_schema()[WHOLE].fields):  # type: ignore[attr-defined]
            raise InputError(f"The data already has a column {name!r}. Pass another with --name.")
        policy = {band: given(rows) for band, given in bands.items()} or thresholds(rows)
        options: dict[str, Any] = call.row_options(rows) | {
            "by": call.by or None,
            "otherwise": (call["otherwise"] or _NO_BAND) if bands else None,
        }
        flagged = ss.apply_thresholds(rows, policy, call["score"], name=name, **options)
        nulls = []

        def counted(flags: pl.Series) -> pl.Series:
            nulls.append(flags.null_count())
            return flags.replace(_NO_BAND, None) if bands else flags

        new = pl.last().map_batches(counted, pl.self_dtype(), is_elementwise=True)
        call.destination.write_rows(flagged.select(WHOLE, new).unnest(WHOLE))
        if sum(nulls):
            lack = "threshold or no score" if call["missing"] == "null" else "threshold"
            click.echo(f"Note: {sum(nulls):,} of the rows have no {lack}, so no {name}.", err=True)

    roles = call.roles() | {WHOLE: Role.AS_WRITTEN}
    if call.destination.is_replaced:
        call.read(work, roles)
    else:  # what went down a pipe cannot be taken back
        work(scan_files(call.files(*call["files"]), roles, call.dialect, thorough=True))


def drift(call: Call) -> None:
    if call["threshold"] is not None and call["thresholds"]:
        raise InputError("Give one of --threshold and --thresholds.")
    threshold = cutoffs.shipped(call, call["thresholds"] or call["threshold"])
    [reference] = _references(call).values()

    def work(rows: pl.LazyFrame) -> Any:
        options: dict[str, Any] = call.table_options(rows) | {
            "bins": call["bins"],
            "threshold": threshold(rows),
        }
        return ss.drift(rows, call["score"], reference, **options)

    call.finish(call.read(work))


def _references(call: Call) -> dict[str, Any]:
    """For each model, its earlier scores: a saved sweep, or its column in a file."""
    files = call.files(call["reference"])
    with files[0].path.open("rb") as stream:
        stream.seek(max(files[0].path.stat().st_size - 2**16, 0))
        is_sweep = b"scoresweep.sweep" in stream.read()
    if is_sweep:
        if len(files) > 1 or len(call.scores) > 1:
            raise InputError("A saved sweep is a reference on its own, for one --score.")
        return {call.scores[0]: ss.Sweep.load(files[0].path)}
    masses = {name: call[name] for name in ("weight", "trials") if isinstance(call[name], str)}
    roles = dict.fromkeys([*call.scores, *masses.values()], Role.NUMBER)
    rows = over_files(pl.LazyFrame.collect, files, roles, call.dialect)
    if not masses:
        return {score: rows[score] for score in call.scores}
    options: dict[str, Any] = {name: rows[column] for name, column in masses.items()}
    options |= {"missing": call["missing"], "direction": call["direction"] or "higher"}
    unknown = pl.zeros(rows.height, pl.Int8, eager=True)
    return {score: ss.sweep(unknown, rows[score], **options) for score in call.scores}
