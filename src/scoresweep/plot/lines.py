"""The lines of a plot: one for each model in each group, from a table or from sweeps."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array, IntoExpr, Number
from scoresweep.api.signatures import IntoColumns
from scoresweep.engine.summary import Partial, Summary, take
from scoresweep.errors import InputError, UndefinedMetricWarning
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.metric import SCORES
from scoresweep.plot.gathering import Gather, of_group
from scoresweep.plot.source import Source, check_agreement, of_model
from scoresweep.plot.style import COLOURS, colour, group_name, legend_names, short_names
from scoresweep.plot.tallies import Tallies
from scoresweep.public import Sweep
from scoresweep.query.options import CutoffTableOptions
from scoresweep.query.question import Findings
from scoresweep.rules import Rule

MAX_LINES = len(COLOURS)
MAX_POINTS = 400

Label: TypeAlias = "IntoExpr | None"
Scores: TypeAlias = "IntoExpr | Sequence[IntoExpr] | None"
# From what is asked of each model to what is found for each line.
ReadModels: TypeAlias = Callable[[list[list[Summary]]], list[Findings]]


class PlotOptions(CutoffTableOptions, total=False):
    by: IntoColumns | None


@dataclass
class Line:
    """One model's summaries in one group."""

    name: str
    found: Findings
    counts: Partial = field(default_factory=dict)  # at each threshold that the plot asked for

    @property
    def has_both_classes(self) -> bool:
        return bool(self.found.masses().all())


@dataclass
class Lines:
    lines: list[Line]
    legend_title: str | None = None
    # What a reader must know to trust the picture; they become its subtitle.
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Line]:
        return iter(self.lines)

    @property
    def names(self) -> list[str]:
        return [line.name for line in self.lines]

    @property
    def direction(self) -> Direction:
        return self.lines[0].found.score_type.direction

    @property
    def colour(self) -> alt.Color:
        return colour(self.names, self.legend_title)

    def stack(self, points: Callable[[Line], Mapping[str, Array]]) -> pl.DataFrame:
        """Each line's points as floats, with its name as `line` and their order as `step`."""
        with np.errstate(all="ignore"):
            parts = [pl.DataFrame(points(line)).cast(pl.Float64).fill_nan(None) for line in self]
        return pl.concat(
            part.with_row_index("step").with_columns(line=pl.lit(name, pl.String))
            for name, part in zip(self.names, parts, strict=True)
        )


def lines_of(
    data: Any,
    label: Label,
    score: Scores,
    options: PlotOptions,
    summaries: Sequence[Summary],
    thresholds: Callable[[Lines], Iterable[Number]] | None = None,
) -> Lines:
    """With these summaries. `thresholds` sees them, and says where the lines need counts too."""
    require_polars_threads()
    if sweeps := _sweeps_in(data):
        for name, value in {"label": label, "score": score, **options}.items():
            if value is not None and name != "direction":
                raise InputError(
                    f"A sweep holds its rows already, so {name} would have no effect. Pass it "
                    "alone, or pass the table."
                )
        directions = {one.direction for one in sweeps.values()}
        if len({*directions, options.get("direction")} - {None}) > 1:
            raise InputError("The lines of a plot need one direction. Build the sweeps with it.")
        check_line_count(len(sweeps))

        def read(asked: list[list[Summary]]) -> list[Findings]:
            pairs = zip(sweeps.values(), asked, strict=True)
            return [one._ask(Gather(own)) for one, own in pairs]

        return _lines(read, [*sweeps], [*sweeps], summaries, thresholds)
    given: dict[str, Any] = {**options}
    rules = [one for one in summaries if isinstance(one, Rule)]
    once = Source.of(data, label, score, given.pop("by", None), given, rules)
    check_line_count(len(once.scores))
    source = once.kept() if once.by or thresholds else once
    if source.by:
        return _largest_groups(source, summaries, thresholds)
    lines = _lines(source.gather, source.names, source.names, summaries, thresholds)
    if not any(line.found.masses().any() for line in lines):
        raise InputError("The table has no rows, so there is nothing to show.")
    return lines


def _sweeps_in(data: Any) -> dict[str, Sweep]:
    sweeps = {"score": data} if isinstance(data, Sweep) else data
    if isinstance(sweeps, Mapping) and all(isinstance(one, Sweep) for one in sweeps.values()):
        return dict(zip(short_names(map(str, sweeps)), sweeps.values(), strict=True))
    return {}


def check_line_count(count: int) -> None:
    if count > MAX_LINES:
        raise InputError(
            f"Colours can tell {MAX_LINES} lines apart, and this plot would have {count}. "
            f"Pass at most {MAX_LINES} at a time."
        )


def _lines(
    read: ReadModels,
    models: list[str],
    names: list[str],
    summaries: Sequence[Summary],
    thresholds: Callable[[Lines], Iterable[Number]] | None,
) -> Lines:
    """The lines go through the models once for each group."""
    asked = [
        [of_model(one, name) if isinstance(one, Rule) else one for one in summaries]
        for name in models
    ]
    lines = Lines(list(map(Line, legend_names(names), read(asked))))
    for at, line in enumerate(lines):
        own = [line.found[one] for one in asked[at % len(models)]]
        # Under the rules as given.
        line.found.answers[SCORES].update(zip(summaries, own, strict=True))
    if thresholds is not None:
        wanted = list(thresholds(lines))
        tallies = [Tallies.at(wanted, line.found.score_type) for line in lines]
        again = read([[one] for one in tallies[: len(models)]])
        for line, one, found in zip(lines, tallies, again, strict=True):
            check_agreement(line.found.masses(), found.masses())
            places = one.places(wanted, found.score_type)
            line.counts = take(one.cells(found[one], found.score_type), places)
    return lines


def _largest_groups(
    source: Source,
    summaries: Sequence[Summary],
    thresholds: Callable[[Lines], Iterable[Number]] | None,
) -> Lines:
    models, keys = source.names, source.keys
    shown, several = source.largest(MAX_LINES // len(models)).tolist(), len(models) > 1
    count = len(source.largest())
    if not count:
        raise InputError("The table has no rows with a weight, so there is nothing to show.")

    def read(asked: list[list[Summary]]) -> list[Findings]:
        found = source.gather(asked, np.array(shown))
        return [of_group(one, group) for group in shown for one in found]

    names = [group_name([name] * several + [*keys.row(at)]) for at in shown for name in models]
    lines = _lines(read, models, names, summaries, thresholds)
    [lines.legend_title] = legend_names([", ".join(["model"] * several + keys.columns)])
    lines.notes += [f"The largest {len(shown)} of {count:,} groups"] * (len(shown) < count)
    return lines


@contextmanager
def quietly() -> Iterator[None]:
    """An undefined value is shown as such in the picture, so it needs no warning."""
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        yield
