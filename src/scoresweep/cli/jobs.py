"""The commands that are one call of the library."""

from importlib.util import find_spec
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Call, one_or_list
from scoresweep.cli.formats import WHOLE
from scoresweep.cli.reading import over_files, scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.query.evaluation import DEFAULT_CUTOFF


def curves(call: Call) -> None:
    _table(call, ss.curves, max_points=call["max_points"])


def lift(call: Call) -> None:
    _table(call, ss.lift_table, bins=call["bins"])


def _table(call: Call, function: Any, **options: Any) -> None:
    columns = call["label"], one_or_list(call.scores)
    call.finish(
        call.read(lambda rows: function(rows, *columns, **options, **call.table_options(rows)))
    )


def report(call: Call) -> None:
    if not all(map(find_spec, ("altair", "vl_convert"))):
        raise InputError(
            "The report needs scoresweep's extra 'plot': pip install altair vl-convert-python"
        )
    from scoresweep.report import render_report

    rules, thresholds = cutoffs.rules(call), cutoffs.shipped(call, call["thresholds"])
    if len(rules) + bool(call["thresholds"]) > 1:
        raise InputError("A report starts from one cutoff. Give one cutoff option.")

    def work(rows: pl.LazyFrame) -> str:
        cutoff = thresholds(rows) if call["thresholds"] else [*rules, DEFAULT_CUTOFF][0]
        options: dict[str, Any] = call.table_options(rows) | {
            "cutoff": cutoff,
            "title": call["title"],
        }
        return render_report(rows, call["label"], call.scores, **options)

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
            "otherwise": call["otherwise"],
        }
        flagged = ss.apply_thresholds(rows, policy, *call.scores, name=name, **options)
        call.destination.write_rows(flagged.select(WHOLE, pl.last()).unnest(WHOLE))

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
        return ss.drift(rows, *call.scores, reference, **options)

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
