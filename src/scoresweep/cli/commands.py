"""The commands and their help. Each imports its work when it runs, so that help is quick."""

from typing import Any

import click

from scoresweep import __version__
from scoresweep.cli import options
from scoresweep.cli.exits import Program


@click.group(
    "scoresweep",
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="scoresweep")
def main() -> None:
    """Exact ROC and PR curves, their areas and the best cutoff.

    A FILE is Parquet, CSV, TSV, Arrow IPC or JSON Lines. It may be a glob, a folder (partitioned
    or not) or - for standard input.

    The exit code is 0 for success, 1 for a failed gate and 2 for bad input.
    """


@main.command()
@options.data
@options.by
@options.many(
    "--metrics",
    metavar="NAME,...",
    help="Such as ks,log_loss,mcc or rmse.  [default: roc_auc,average_precision]",
)
@click.option(
    "--task",
    type=click.Choice(["binary", "multiclass", "regression"]),
    help="With multiclass, --score holds predicted classes.  [default: as the metrics imply]",
)
@click.option(
    "--class-scores", is_flag=True, help="Multiclass, with a --score named after each class."
)
@click.option(
    "--ci",
    type=float,
    metavar="LEVEL",
    help="Add the AUC's confidence interval at this level, such as 0.95.",
)
@options.weights_are
@options.rules
@click.option("--no-cutoff", is_flag=True, help="Leave out the threshold and its counts.")
@options.gates
@options.memory_limit
@options.table_output
def evaluate(**given: Any) -> None:
    """Metrics and a cutoff, for each group and model.

    Several cutoff options give a row each.
    """
    from scoresweep.cli import jobs

    jobs.evaluate(given)


@main.command()
@options.data
@options.by
@click.option("--max-points", type=int, help="Keep at most this many real points of each curve.")
@options.memory_limit
@options.table_output
def curves(**given: Any) -> None:
    """Counts and rates at each threshold."""
    from scoresweep.cli import jobs

    jobs.curves(given)


@main.command()
@options.data
@options.one("--metric", metavar="NAME", help="A ranking metric.  [default: roc_auc]")
@click.option(
    "--ci", default=0.95, show_default=True, metavar="LEVEL", help="The interval's level."
)
@options.one("--cluster", metavar="COLUMN", help="Marks rows that belong together (roc_auc only).")
@click.option("--resamples", default=1000, show_default=True, help="For the bootstrap.")
@click.option("--seed", default=0, show_default=True, help="For the bootstrap.")
@options.weights_are
@options.gates
@options.table_output
def compare(**given: Any) -> None:
    """Test whether one model ranks better than another.

    The difference is the first --score minus each of the others, on the same rows: by DeLong's
    test for roc_auc, and by a paired bootstrap for other metrics.
    """
    from scoresweep.cli import jobs

    jobs.compare(given)


@main.command()
@options.data
@options.by
@options.rules
@click.option("--title", help="The page's heading.")
@options.one("-o", "--output", required=True, type=options.OUTPUT_PATH, help="The HTML file.")
def report(**given: Any) -> None:
    """Write one HTML page for choosing a threshold."""
    from scoresweep.cli import jobs

    jobs.report(given)


@main.command()
@click.option("--rows", default=10_000_000, show_default=True, help="How many rows to make.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same rows.")
@options.one("-o", "--output", type=options.OUTPUT_PATH, help="Save them as .parquet or .csv.")
@options.threads
def demo(rows: int, seed: int, output: str | None) -> None:
    """Make imbalanced rows, evaluate them and show the time taken."""
    from scoresweep.cli.demonstration import demonstrate

    demonstrate(rows, seed, output)


@main.command()
def warmup() -> None:
    """Compile the kernels now, so that later runs start quickly."""
    from scoresweep.warmup import warm_up

    click.echo(f"The compiled kernels are in {click.format_filename(warm_up())}")
