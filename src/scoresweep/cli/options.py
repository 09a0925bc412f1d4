"""Options that several commands share."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from scoresweep.threads import MAX_THREADS, set_threads

Command = TypeVar("Command", bound=Callable[..., Any])
_OUTER_COMMA = re.compile(r",(?![^()]*\)|[^][]*\])")


def _number_or_text(text: str) -> int | float | str:
    """A whole number stays one, since a float would round a large integer threshold."""
    for kind in (int, float):
        with suppress(ValueError):
            if (number := kind(text)) == number:
                return number
    return text


class NumberParameter(click.ParamType[int | float]):
    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> int | float:
        number = _number_or_text(str(value))
        if isinstance(number, str):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


class BoundParameter(click.ParamType[tuple[str, int | float]]):
    name = "metric=number"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, int | float]:
        name, _, number = value.rpartition("=")
        if not name.strip():
            self.fail(f"{value!r} must be like precision=0.8.", param, ctx)
        return name.strip(), NumberParameter().convert(number, param, ctx)


class BandParameter(click.ParamType[tuple[str, Any]]):
    name = "name=number|file"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, Any]:
        name, _, threshold = value.partition("=")
        if not (name and threshold):
            self.fail(f"{value!r} must be like review=0.8 or review=thresholds.json.", param, ctx)
        return name, _number_or_text(threshold)


class MetricsParameter(click.ParamType[list[tuple[str, dict[str, Any]]]]):
    name = "name,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> list[tuple[str, dict[str, Any]]]:
        metrics = []
        for text in _OUTER_COMMA.split(value):
            found = re.fullmatch(r"\s*([^()]*?)\s*(?:\((.*)\))?\s*", text)
            listed = _OUTER_COMMA.split(found[2]) if found and found[2] else []
            pairs = [pair.split("=") for pair in listed]
            if not found or any(len(pair) != 2 or pair[0].strip() == "name" for pair in pairs):
                self.fail(f"{text!r} must be like ks or roc_auc(max_fpr=0.01).", param, ctx)
            metrics.append((found[1], {name.strip(): _setting(own) for name, own in pairs}))
        return metrics


def _setting(text: str) -> Any:
    if (text := text.strip(" '\"")).startswith("[") and text.endswith("]"):
        return [_setting(item) for item in text[1:-1].split(",")]
    return _number_or_text(text)


def _bins(text: str) -> Any:
    """A number of bins, or their edges."""
    numbers = [NumberParameter().convert(edge, None, None) for edge in text.rstrip(",").split(",")]
    return numbers if "," in text or isinstance(numbers[0], float) else numbers[0]


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def one(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that may be given once: click would silently take the last."""

    def only(ctx: click.Context, param: click.Parameter, values: tuple[Any, ...]) -> Any:
        if len(values) > 1:
            raise click.BadParameter("give it only once.")
        return values[0] if values else None

    return click.option(*names, multiple=True, callback=only, **settings)


def many(*names: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, **settings)


def _use_threads(ctx: click.Context, param: click.Parameter, count: int | None) -> None:
    if count is not None:
        set_threads(count)
        ctx.call_on_close(lambda: set_threads(None))
        if "polars" not in sys.modules:  # it reads this as it loads
            os.environ["POLARS_MAX_THREADS"] = str(count)


threads = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    callback=_use_threads,
    expose_value=False,
    help="Threads to use.  [default: every allowed core]",
)


def missing(*ways: str) -> Callable[[Command], Command]:
    about = "What to do about a row that lacks a value."
    return click.option(
        "--missing", type=click.Choice(ways), default="raise", show_default=True, help=about
    )


files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
weight = one("--weight", metavar="COLUMN", help="Row weights.")
trials = one(
    "--trials",
    type=_number_or_text,
    metavar="COLUMN|N",
    help="A line stands for this many rows, and its label counts their positives.",
)
amount = one("--amount", metavar="COLUMN", help="The money at stake in each row.")
cluster = one("--cluster", metavar="COLUMN", help="Marks rows that belong together, for roc_auc.")
level = click.option(
    "--ci", default=0.95, show_default=True, metavar="LEVEL", help="The interval's level."
)
bins = click.option(
    "--bins",
    type=_bins,
    default="10",
    show_default=True,
    metavar="N|EDGE,...",
    help="A number of bins of equal mass, or their edges.",
)

_any_rows = together(
    many("--by", metavar="COLUMN", help="A group key; repeat for several."),
    one(
        "--direction",
        type=click.Choice(["higher", "lower"]),
        help="Which end of the scores is positive.  [default: the thresholds', or higher]",
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark in text, where a file leaves it in doubt.",
    ),
    click.option(
        "--na-labels",
        type=click.Choice(["missing", "class"]),
        help="What NA, NULL and the like mean among text labels.",
    ),
    click.option(
        "--columns",
        type=lambda names: tuple(name.strip() for name in names.split(",")),
        metavar="NAME,...",
        help="The names of the columns of a CSV file that has no header.",
    ),
    click.option(
        "--row-names", is_flag=True, help="Rows start with a name that the header leaves out."
    ),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Memory for rows, such as 4GiB; the rest goes to temporary files.  [default: 1GiB]",
    ),
    click.option(
        "--spill-dir",
        type=click.Path(exists=True, file_okay=False),
        help="The folder for temporary files.",
    ),
    threads,
)

_OR_COUNTS = "Leave it out for a counts table."
_one_label = one("--label", metavar="COLUMN", help=f"The true labels. {_OR_COUNTS}")
_labels = many(
    "--label", metavar="COLUMN", help=f"The true labels; one, or one for each --score. {_OR_COUNTS}"
)
_scored = together(
    many("--score", "scores", metavar="COLUMN", help="Scores; repeat for each model."),
    one("--pos-label", metavar="VALUE", help="The positive label, unless it is 1 or true."),
    one("--ignore", metavar="VALUE", help="Leave out the rows with this label, such as -100."),
    trials,
    weight,
)
labelled_rows, multilabel_rows = (
    together(files, _one_label, _scored, missing("raise", "drop"), _any_rows),
    together(files, _labels, _scored, missing("raise", "drop", "unranked"), _any_rows),
)
unlabelled_rows = together(
    files,
    one("--score", required=True, metavar="COLUMN", help="The scores."),
    _any_rows,
)
unlabelled_models = together(
    files,
    many("--score", "scores", metavar="COLUMN", help=f"Repeat for each model. {_OR_COUNTS}"),
    _any_rows,
)


def _totals(ctx: click.Context, param: click.Parameter, levels: tuple[str, ...]) -> Any:
    if levels in (("rollup",), ("cube",)):
        return levels[0]
    return [[key.strip() for key in level.split(",") if key.strip()] for level in levels] or None


def _window(text: str) -> dict[str, str]:
    key, _, duration = text.rpartition("=")
    if not key:
        raise ValueError(f"{text!r} must be like day=7d.")
    return {key: duration}


unions = together(
    many(
        "--totals",
        callback=_totals,
        metavar="rollup|cube|KEY,...",
        help="Add subtotals. Or list the keys of each level, with '' for all the rows.",
    ),
    one(
        "--window",
        type=_window,
        metavar="KEY=DURATION",
        help="Let each day's result cover the days up to it, as day=7d.",
    ),
)

weights_are = click.option(
    "--weights-are",
    type=click.Choice(["sampling", "counts"]),
    default="sampling",
    show_default=True,
    help="What weights mean for an interval.",
)

_thresholds = one(
    "--thresholds", metavar="FILE", help="Cutoff: a policy file, or what evaluate -o wrote."
)
threshold_in_use = together(
    one("--threshold", type=NumberParameter(), help="Cutoff: this threshold."), _thresholds
)
policy = together(
    threshold_in_use,
    many(
        "--band",
        type=BandParameter(),
        help="A band and its threshold or file of them. A row gets the strictest that it reaches.",
    ),
    one("--otherwise", metavar="NAME", help="The band of a row that reaches none."),
    one(
        "--fallback",
        type=NumberParameter(),
        help="The threshold of a group that has none in a file.",
    ),
    click.option("--ordered", is_flag=True, help="The bands are given from the strictest down."),
)
DIALECTS = "duckdb", "spark", "databricks", "postgres", "snowflake", "bigquery", "sqlite"

rules = together(
    many("--beta", type=NumberParameter(), help="Cutoff: the best F-beta.  [default: 1]"),
    many("--threshold", type=NumberParameter(), help="Cutoff: this threshold."),
    _thresholds,
    many("--maximize", metavar="METRIC", help="Cutoff: the best recall, mcc, youden and so on."),
    many(
        "--at-least",
        type=BoundParameter(),
        help="A floor for --maximize or costs, such as precision=0.9.",
    ),
    many("--at-most", type=BoundParameter(), help="A ceiling for them, such as flagged=4500."),
    one(
        "--cost-fp",
        type=NumberParameter(),
        help="Cutoff: the least cost, with this for a false alarm.",
    ),
    one(
        "--cost-fn",
        type=NumberParameter(),
        help="The cost of a missed positive. Each is 1 by default.",
    ),
    one(
        "--cost-fp-amount",
        type=NumberParameter(),
        help="The cost of each unit of --amount in a false alarm.",
    ),
    one(
        "--cost-fn-amount", type=NumberParameter(), help="The same in a miss. Each is 0 by default."
    ),
    many("--budget-rows", type=NumberParameter(), help="Cutoff: flag at most this many rows."),
    many(
        "--budget-share",
        type=NumberParameter(),
        help="Cutoff: flag at most this share of the rows.",
    ),
    one(
        "--shared",
        type=click.Choice(["tp", "tp_amount"]),
        help="Spend one budget across all groups, to catch the most of this.",
    ),
    click.option("--at-prevalence", is_flag=True, help="Cutoff: the rate of positives."),
)

OUTPUT_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True)

gates = together(
    many(
        "--fail-under", type=BoundParameter(), help="Exit with 1 if a value is lower or undefined."
    ),
    many(
        "--fail-over", type=BoundParameter(), help="Exit with 1 if a value is higher or undefined."
    ),
    one(
        "--always-write",
        type=click.Path(dir_okay=False, readable=False),
        help="Write the table here too, even if a gate fails. -o is written only if all pass.",
    ),
)


def output(*forms: str) -> Callable[[Command], Command]:
    about = f"[default: as the output file's name ends, or else {forms[0]}]"
    return together(
        click.option("--format", "form", type=click.Choice(forms), help=about),
        one("-o", "--output", type=OUTPUT_PATH, help="Write this file, not standard output."),
    )


table_output = output("table", "json", "csv", "parquet")
