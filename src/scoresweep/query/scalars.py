"""Questions with one answer for each group: a metric, a cutoff, an interval, a comparison."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.cutoff import Cutoff, cutoff_of
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import NoCutoffError, warn_undefined
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, SQUARES, confusion_metric
from scoresweep.metrics.metric import BOTH_CLASSES, SCORES, Metric, Need, View
from scoresweep.multiclass.areas import areas_of
from scoresweep.query import results
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.rules import Chosen, Rule, SharedBudget
from scoresweep.rules.base import Ask
from scoresweep.rules.pricing import priced
from scoresweep.uncertainty.chosen import Choosing, PlausibleThresholds
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence, Interval, single
from scoresweep.uncertainty.rates import RATES, rate_interval

INTERVAL_FIELDS = "estimate", "low", "high", "std_error"


@dataclass(frozen=True)
class Measure(Question):
    metric: Metric
    classes: int = 0  # of class scores

    is_struct = False

    @property
    def name(self) -> str:
        return self.metric.column

    def needs(self) -> list[Need]:
        return self.metric.needs(self.classes)

    def values(self, found: Findings) -> Array:
        partials = [found.of(summary, view) for view, summary in self.needs()]
        return self.metric.measure(partials, found.groups)

    def columns(self, found: Findings) -> Columns:
        return {"group": np.arange(found.groups), self.name: self.values(found)}

    def value(self, found: Findings, ask: Ask) -> float:
        return self.checked(float(self.values(found)[0]))

    def checked(self, value: float) -> float:
        if value != value:
            warn_undefined(self.metric.name, self.metric.defined_by)
        return value


class EachClass(Measure):
    """The areas of the classes against the rest, not averaged."""

    def value(self, found: Findings, ask: Ask) -> Any:
        partials = [found.of(summary, view) for view, summary in self.needs()]
        areas = areas_of(self.metric.name, partials, 1)[0][:, 0]
        if np.isnan(areas).any():
            what = f"The {self.metric.name} of a class"
            warn_undefined(what, "rows of that class and of another")
        return areas


@dataclass(frozen=True)
class Choice(Question):
    """A rule's threshold, with its counts and the confusion metrics in `rates`, by column."""

    rule: Rule
    called: str = "cutoff"
    view: View = SCORES
    rates: Mapping[str, str] = field(default_factory=lambda: {n: n for n in CONFUSION_METRICS})
    confidence: Confidence | None = None
    with_squares: bool = False

    @property
    def name(self) -> str:
        return self.called

    def needs(self) -> list[Need]:
        return [(self.view, one) for one in (self.rule, self._plausible) if one is not None]

    @property
    def _plausible(self) -> PlausibleThresholds | None:
        if self.confidence is None or not isinstance(self.rule, Choosing):
            return None
        return PlausibleThresholds(self.rule, self.confidence)

    def _intervals(self, found: Findings, cells: Partial) -> dict[str, Partial]:
        """Of each plain rate, by its name."""
        names = [name for name in self.rates.values() if name in RATES]
        if self.confidence is None:
            return {}
        if isinstance(self.rule, SharedBudget):
            rule, points = priced(self.rule, found.of(self.rule, self.view))
            summary = PlausibleThresholds(rule, self.confidence)
            points["settled"] = np.zeros(len(points["group"]), bool)
        elif self._plausible is not None:
            summary, points = self._plausible, found.of(self._plausible, self.view)
        else:
            return {name: rate_interval(name, cells, self.confidence) for name in names}
        ends = summary.finished(points)
        return {name: summary.interval(name, ends, cells) for name in names}

    def _chosen(self, found: Findings) -> Chosen:
        return self.rule.choose(found.of(self.rule, self.view), found.groups, found.score_type)

    def columns(self, found: Findings) -> Columns:
        chosen = self._chosen(found)
        hidden = () if self.with_squares else SQUARES
        known = {name: v for name, v in chosen.columns.items() if name not in hidden}
        columns = {name: known.pop(name) for name in ("threshold", *COUNTS)}
        intervals = self._intervals(found, chosen.columns)
        for column, name in self.rates.items():
            columns[column] = confusion_metric(name, *(columns[count] for count in COUNTS))
            if name in intervals:
                columns |= {f"{column}_{end}": intervals[name][end] for end in ("low", "high")}
        columns |= {"value": known.pop("value"), **known}
        return {"group": np.arange(found.groups), **results.where_known(columns, chosen.found)}

    def value(self, found: Findings, ask: Ask) -> Cutoff:
        chosen, direction = self._chosen(found), found.score_type.direction
        if not chosen.defined[0]:
            warn_undefined(f"The cutoff of {self.rule!r}", BOTH_CLASSES)
            return cutoff_of({n: np.array([math.nan]) for n in chosen.columns}, direction, False)
        if not chosen.found[0]:
            why = self.rule.why_none(ask, found.score_type)
            raise NoCutoffError(f"No threshold satisfies {self.rule!r}. {why}")
        return cutoff_of(chosen.columns, direction, found.whole_counts)


@dataclass(frozen=True)
class AucInterval(Question):
    confidence: Confidence

    name = "roc_auc_ci"

    def needs(self) -> list[Need]:
        return [(SCORES, DeLong(self.confidence))]

    def ends(self, found: Findings) -> dict[str, Array]:
        delong = DeLong(self.confidence)
        interval = delong.interval(found.of(delong))
        return {name: by_group(interval, name, found.groups) for name in INTERVAL_FIELDS}

    def columns(self, found: Findings) -> Columns:
        return {"group": np.arange(found.groups), **self.ends(found)}

    def value(self, found: Findings, ask: Ask) -> Interval:
        return single(Interval, self.ends(found))
