"""Options that several commands share."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from scoresweep.threads import MAX_THREADS, set_threads

Command = TypeVar("Command", bound=Callable[..., Any])


class Number(click.ParamType[int | float]):
    """A whole number stays one, since a float would round a large integer threshold."""

    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> int | float:
        for kind in (int, float):
            try:
                number: int | float = kind(str(value))
            except ValueError:
                continue
            if number == number:
                return number
        self.fail(f"{value!r} is not a number.", param, ctx)


class Bound(click.ParamType[tuple[str, int | float]]):
    name = "metric=number"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, int | float]:
        name, _, number = value.rpartition("=")
        if not name.strip():
            self.fail(f"{value!r} must be like precision=0.8.", param, ctx)
        return name.strip(), Number().convert(number, param, ctx)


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

data = together(
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    one("--label", required=True, metavar="COLUMN", help="The true labels."),
    many(
        "--score", "scores", required=True, metavar="COLUMN", help="Scores; repeat for each model."
    ),
    one("--weight", metavar="COLUMN", help="Row weights."),
    one("--pos-label", metavar="VALUE", help="The positive label, unless it is 1 or true."),
    click.option(
        "--missing",
        type=click.Choice(["raise", "drop"]),
        default="raise",
        show_default=True,
        help="What to do about a row with no label, score or weight.",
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
        "--spill-dir",
        type=click.Path(exists=True, file_okay=False),
        help="The folder for temporary files.",
    ),
    threads,
)

by = many("--by", metavar="COLUMN", help="A group key; repeat for several.")

memory_limit = click.option(
    "--memory-limit",
    metavar="SIZE",
    help="Memory for rows, such as 4GiB; the rest goes to temporary files.  [default: 1GiB]",
)

weights_are = click.option(
    "--weights-are",
    type=click.Choice(["sampling", "counts"]),
    default="sampling",
    show_default=True,
    help="What weights mean for an interval.",
)

rules = together(
    many("--beta", type=Number(), help="Cutoff: the best F-beta.  [default: 1]"),
    many("--threshold", type=Number(), help="Cutoff: this threshold."),
    many("--maximize", metavar="METRIC", help="Cutoff: the best recall, mcc, youden and so on."),
    many("--at-least", type=Bound(), help="A floor for --maximize, such as precision=0.9."),
    many("--at-most", type=Bound(), help="A ceiling for --maximize, such as fpr=0.01."),
    one("--cost-fp", type=Number(), help="Cutoff: the least cost, with this for a false alarm."),
    one("--cost-fn", type=Number(), help="The cost of a missed positive. Each is 1 by default."),
    many("--budget-rows", type=Number(), help="Cutoff: flag at most this many rows."),
    many("--budget-share", type=Number(), help="Cutoff: flag at most this share of the rows."),
    click.option("--at-prevalence", is_flag=True, help="Cutoff: the rate of positives."),
)

gates = together(
    many("--fail-under", type=Bound(), help="Exit with 1 if a value is lower or undefined."),
    many("--fail-over", type=Bound(), help="Exit with 1 if a value is higher or undefined."),
)

OUTPUT_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True)

table_output = together(
    click.option(
        "--format",
        "form",
        type=click.Choice(["table", "json", "csv", "parquet"]),
        help="[default: as the output file's name ends, or else table]",
    ),
    one("-o", "--output", type=OUTPUT_PATH, help="Write this file, not standard output."),
)
