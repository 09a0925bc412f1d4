"""The commands of the nightly job."""

import os
from pathlib import Path
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Invocation, one_or_list
from scoresweep.errors import InputError


def counts(call: Invocation) -> None:
    output = call.destination.path
    for folder in filter(os.path.isdir, call["files"] if output else ()):
        if Path(output or "").resolve().is_relative_to(Path(folder).resolve()):
            raise InputError(
                f"The output {output} is inside the input {folder}, whose rows would then count "
                "twice. Write to another place."
            )

    def work(rows: pl.LazyFrame) -> Any:
        columns = call["label"], one_or_list(call.scores)
        return ss.score_counts(rows, *columns, digits=call["digits"], **call.table_options(rows))

    call.finish(call.read(work))


def changes(call: Invocation) -> None:
    if call["threshold"] is not None and call["thresholds"]:
        raise InputError("Give one of --threshold and --thresholds.")
    cutoff = cutoffs.shipped(call, call["thresholds"] or call["threshold"])
    metrics = [ss.metric(name, **options) for some in call["metrics"] for name, options in some]

    def work(rows: pl.LazyFrame, reference: pl.LazyFrame) -> Any:
        options: dict[str, Any] = call.table_options(rows) | {
            "metrics": metrics or "roc_auc",
            "cutoff": cutoff(rows),
            "min_change": call["min_change"],
            "level": call["ci"],
        }
        return ss.changes(rows, call["label"], one_or_list(call.scores), reference, **options)

    call.finish(call.read_with_reference(work))
