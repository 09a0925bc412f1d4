"""The commands and their help. Each imports its work when it runs, so that help is quick."""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from scoresweep import __version__
from scoresweep.cli import options
from scoresweep.cli.exits import Program
from scoresweep.cli.options import MetricsParameter, many, one


def _loaded(module: str) -> Any:
    """Imports make many objects and no garbage, so the collector need never look at them."""
    if "polars" not in sys.modules:
        gc.disable()
        import_module("scoresweep.public")
        import_module("polars")
        gc.freeze()
        gc.enable()
    return import_module(f"scoresweep.cli.{module}")


def _run(module: str, job: str, given: dict[str, Any], default_form: str = "table") -> None:
    getattr(_loaded(module), job)(_loaded("call").Invocation(given, default_form))


@click.group(
    "scoresweep",
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="scoresweep")
def main() -> None:
    """Exact ROC and PR curves, their areas and the best cutoff.

    A FILE is Parquet, CSV, TSV, Arrow IPC or JSON Lines. It may be a glob, a folder (partitioned
    or not), a Delta table, the URL of Parquet files (such as s3://bucket/scores/) or - for
    standard input.

    The exit code is 0 for success, 1 for a failed gate and 2 for bad input.
    """


@main.command()
@options.multilabel_rows
@options.unions
@options.amount
@many(
    "--metrics",
    type=MetricsParameter(),
    help="Such as ks,mcc or 'roc_auc(max_fpr=0.01,alias=pauc)'.  "
    "[default: roc_auc,average_precision]",
)
@click.option(
    "--task",
    type=click.Choice(["binary", "multiclass", "regression"]),
    help="With multiclass, --score holds predicted classes.  [default: as the metrics imply]",
)
@click.option(
    "--class-scores", is_flag=True, help="Multiclass, with a --score named after each class."
)
@click.option("--ci", type=float, metavar="LEVEL", help="Add intervals at this level, as 0.95.")
@one(
    "--method",
    type=click.Choice(["adjusted", "delong"]),
    help="For the AUC's interval: allow for few rows, or the textbook's.  [default: adjusted]",
)
@options.weights_are
@options.rules
@click.option("--no-cutoff", is_flag=True, help="Leave out the threshold and its counts.")
@options.gates
@options.table_output
def evaluate(**given: Any) -> None:
    """Metrics and a cutoff, for each group and model.

    Several cutoff options give a row each.

    To gate on the threshold that is in use, pass --thresholds or --threshold. Any other cutoff is
    chosen again from these rows, so --fail-under precision=0.9 then tests a threshold that was
    never shipped.
    """
    _run("evaluating", "evaluate", given)


@main.command()
@options.labelled_rows
@options.amount
@click.option("--max-points", type=int, help="Keep at most this many real points of each curve.")
@options.table_output
def curves(**given: Any) -> None:
    """Counts and rates at each threshold."""
    _run("jobs", "curves", given)


@main.command()
@options.labelled_rows
@options.bins
@options.table_output
def lift(**given: Any) -> None:
    """The gains table: lift, WoE and IV in bins of scores."""
    _run("jobs", "lift", given)


@main.command()
@options.labelled_rows
@one(
    "--metric", type=MetricsParameter(), metavar="NAME", help="A binary metric.  [default: roc_auc]"
)
@options.level
@one(
    "--method",
    type=click.Choice(["adjusted", "delong"]),
    help="For roc_auc: allow for few rows, or the textbook test.  [default: adjusted]",
)
@options.cluster
@click.option("--resamples", default=1000, show_default=True, help="For the bootstrap.")
@click.option("--seed", default=0, show_default=True, help="For the bootstrap.")
@options.weights_are
@options.gates
@options.table_output
def compare(**given: Any) -> None:
    """Test whether one model ranks better than another.

    The difference is the first --score minus each of the others, on the same rows: by a paired
    test for roc_auc, and by a paired bootstrap for other metrics.
    """
    _run("evaluating", "compare", given)


@main.command()
@options.labelled_rows
@options.amount
@options.rules
@many("--reference-group", metavar="KEY", help="The group to compare with.  [default: the largest]")
@options.level
@options.weights_are
@options.gates
@options.table_output
def disparity(**given: Any) -> None:
    """How one threshold treats each group, as ratios of rates."""
    _run("jobs", "disparity", given)


@main.command()
@options.labelled_rows
@options.amount
@options.weights_are
@options.cluster
@options.rules
@one("--reference", metavar="FILE", help="Earlier scores, or a saved sweep, to show drift from.")
@click.option("--title", help="The page's heading.")
@one("-o", "--output", required=True, type=options.OUTPUT_PATH, help="The HTML file.")
def report(**given: Any) -> None:
    """Write one HTML page for choosing a threshold."""
    _run("jobs", "report", given)


@main.command()
@options.unlabelled_rows
@options.missing("raise", "drop", "null")
@options.policy
@one("--name", metavar="COLUMN", help="The new column.  [default: flag, or band]")
@options.output("csv", "json", "parquet")
def apply(**given: Any) -> None:
    """Copy rows, adding whether each score reaches its threshold."""
    _run("applying", "apply", given, "csv")


@main.command()
@options.policy
@many("--by", metavar="COLUMN", help="A key of the tables.  [default: their own]")
@one("--direction", type=click.Choice(["higher", "lower"]), help="For bare numbers.")
@one("--sql", metavar="COLUMN", help="Write a SQL expression for this score column, not the file.")
@one("--dialect", type=click.Choice(options.DIALECTS), help="Of the SQL.  [default: duckdb]")
@one("-o", "--output", type=options.OUTPUT_PATH, help="Write this file, not standard output.")
def policy(**given: Any) -> None:
    """Write thresholds or bands as one policy file, or as SQL.

    Every command takes the file as --thresholds, and then needs no --by for its keys.
    """
    for_text_files = dict.fromkeys(["decimal", "na_labels", "columns", "row_names"])
    _run("applying", "policy", for_text_files | given)


@main.command()
@options.unlabelled_models
@one(
    "--reference",
    required=True,
    metavar="FILE",
    help="Earlier rows, counts or a saved sweep. Each group is compared with its own past.",
)
@options.unions
@options.weight
@options.weights_are
@options.trials
@options.missing("raise", "drop")
@options.bins
@options.threshold_in_use
@options.gates
@options.table_output
def drift(**given: Any) -> None:
    """How far scores have moved from a reference. Needs no labels."""
    _run("drifting", "drift", given)


@main.command()
@options.labelled_rows
@options.amount
@one("--digits", type=int, help="Keep this many significant digits of each score.  [default: all]")
@options.output("csv", "parquet")
def counts(**given: Any) -> None:
    """Count each class at each score, as a table to keep in place of the rows.

    The other commands read such a table when you leave out --label and --score.
    """
    _run("nightly", "counts", given, "csv")


@main.command()
@options.labelled_rows
@one("--reference", required=True, metavar="FILE", help="Earlier rows, or their counts table.")
@options.unions
@many(
    "--metrics",
    type=MetricsParameter(),
    help="roc_auc, gini, or rates at the threshold, such as recall.  [default: roc_auc]",
)
@options.threshold_in_use
@click.option("--min-change", default=0.0, show_default=True, help="A smaller fall is not worse.")
@options.level
@options.weights_are
@click.option("--fail-if-worse", is_flag=True, help="Exit with 1 if any row is worse.")
@options.gates
@options.table_output
def changes(**given: Any) -> None:
    """What got worse since a reference, beyond chance."""
    _run("nightly", "changes", given)


@main.command()
@click.option("--rows", default=10_000_000, show_default=True, help="How many rows to make.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same rows.")
@one("-o", "--output", type=options.OUTPUT_PATH, help="Save them as .parquet or .csv.")
@options.threads
def demo(rows: int, seed: int, output: str | None) -> None:
    """Make imbalanced rows, evaluate them and show the time taken."""
    _loaded("demonstration").demonstrate(rows, seed, output)


@main.command()
def warmup() -> None:
    """Compile the kernels now, so that later runs start quickly."""
    from scoresweep.warmup import warm_up

    click.echo(f"The compiled kernels are in {click.format_filename(warm_up())}")
