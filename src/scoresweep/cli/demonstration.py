"""`scoresweep demo`."""

import time

import click

import scoresweep as ss
from scoresweep.cli.output import Destination
from scoresweep.demo import demo_rows
from scoresweep.errors import InputError


def demonstrate(rows: int, seed: int, output: str | None) -> None:
    saved = Destination.of(output)
    if output is not None and saved.form not in ("parquet", "csv"):
        raise InputError(f"Cannot save the rows as {output}. End the name in .parquet or .csv.")
    frame = demo_rows(rows, seed)
    click.echo(f"Made {rows:,} rows. On first use the kernels compile, and are cached.", err=True)
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        table = ss.evaluate(frame, "label", "score")
        seconds.append(time.perf_counter() - start)
    Destination.of(None).write_table(table.rename({"value": "f1"}))
    click.echo(f"\nBoth areas and the best F1 cutoff of {rows:,} rows took {seconds[1]:.3f} s.")
    click.echo(f"A first run, which also compiles or loads the kernels, took {seconds[0]:.3f} s.")
    if output is not None:
        saved.write_table(frame)
        click.echo(f"Saved {', '.join(frame.columns)} in {click.format_filename(output)}", err=True)
