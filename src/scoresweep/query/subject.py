"""Results from one ungrouped subject, whether it holds rows or sorted runs."""

from __future__ import annotations

import math

import numpy as np

from scoresweep.aliases import Array, Number, pl
from scoresweep.catalogue import BOTH_CLASSES, Metric
from scoresweep.cutoff import Cutoff
from scoresweep.engine.answering import answer, answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, StepSummary, Summary, by_group
from scoresweep.errors import NoCutoffError, warn
from scoresweep.inputs.groups import frame_of
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS
from scoresweep.metrics.points import Points
from scoresweep.query.columns import typed
from scoresweep.rules import Chosen, Fixed, Maximize, Rule
from scoresweep.rules.given import SQUARES
from scoresweep.rules.optimal import Bound
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Interval


class Subject:
    def __init__(self, score_type: ScoreType, weighted: bool) -> None:
        self.score_type, self.weighted = score_type, weighted

    def ask(self, summary: Summary) -> Partial:
        raise NotImplementedError

    def counts_at(self, threshold: Number) -> Array:
        """tp, fp, fn and tn over one row, their squared weights in another."""
        raise NotImplementedError

    def value(self, metric: Metric) -> float:
        value = float(metric.values(self.ask(metric.summary), 1)[0])
        if value != value:
            warn_undefined(metric.name, metric.needs)
        return value

    def curve(self, points: Points) -> pl.DataFrame:
        found, names = self.ask(points), ("threshold", *points.columns)
        rates = [name for name in points.columns if name not in COUNTS]
        if rates and not (len(found["group"]) and all(found[n][-1] == found[n][-1] for n in rates)):
            warn_undefined("The curve", BOTH_CLASSES)
        return frame_of([pl.Series(n, typed(n, found[n], self.weighted)) for n in names])

    def interval(self, delong: DeLong) -> Interval:
        found = delong.interval(self.ask(delong))
        ends = (
            float(by_group(found, name, 1)[0]) for name in ("estimate", "low", "high", "std_error")
        )
        return checked_interval(Interval(*ends))

    def cutoff(self, rule: Rule) -> Cutoff:
        if isinstance(rule, Fixed):
            threshold = self.score_type.round(rule.threshold)
            counts, squares = self.counts_at(threshold)
            return self._cutoff(threshold, counts, math.nan, squares)
        chosen = self._choose(rule)
        if not chosen.defined[0]:
            warn_undefined(f"The cutoff of {rule!r}", BOTH_CLASSES)
            return Cutoff(math.nan, math.nan, math.nan, math.nan, math.nan)
        if not chosen.found[0]:
            raise NoCutoffError(f"No threshold satisfies {rule!r}. {self._what_is_reached(rule)}")
        threshold = chosen.threshold.item()
        squares = self.counts_at(threshold)[1] if self.weighted else None
        return self._cutoff(threshold, np.concatenate(chosen.counts), chosen.value.item(), squares)

    def _cutoff(
        self, threshold: Number, counts: Array, value: float, squares: Array | None
    ) -> Cutoff:
        tp, fp, fn, tn = typed("tp", counts, self.weighted).tolist()
        kept = tuple(squares.tolist()) if self.weighted and squares is not None else None
        return Cutoff(threshold, tp, fp, fn, tn, value, kept)

    def _choose(self, rule: Rule) -> Chosen:
        return rule.choose(self.ask(rule), 1, self.score_type)

    def _what_is_reached(self, rule: Rule) -> str:
        if not isinstance(rule, Maximize):
            top = self.score_type.scores(np.array([self.score_type.ceiling_key])).item()
            least = self.counts_at(top)[0]
            return (
                f"No threshold is above the top score, so at least {least[0] + least[1]:g} rows "
                "are flagged. Allow that many, or cap the scores."
            )
        reached = [text for bound in rule.bounds if (text := self._reach(bound, rule.bounds))]
        if not reached:
            return "Its metrics are undefined at every threshold. Choose another rule."
        return f"{' '.join(reached)} Relax a bound."

    def _reach(self, bound: Bound, bounds: tuple[Bound, ...]) -> str:
        """How near one bound can be met: within the others if they can be, or else alone."""
        formula = CONFUSION_METRICS[bound.metric].formula
        for others in ([other for other in bounds if other != bound], []):
            rule = Maximize(
                lambda *counts: bound.side * formula(*counts),
                at_least={other.metric: other.limit for other in others if other.side > 0},
                at_most={other.metric: other.limit for other in others if other.side < 0},
            )
            chosen = self._choose(rule)
            if chosen.found[0]:
                within = f" with {' and '.join(map(str, others))}" if others else ""
                return (
                    f"The {'highest' if bound.side > 0 else 'lowest'} {bound.metric}{within} is "
                    f"{bound.side * chosen.value.item() + 0.0}, at threshold "
                    f"{chosen.threshold.item()}."
                )
        return ""


class RowSubject(Subject):
    def __init__(self, rows: Rows) -> None:
        super().__init__(rows.score_type, rows.weight is not None)
        self._rows = rows

    def ask(self, summary: Summary) -> Partial:
        return answer(self._rows, [summary])[summary]

    def counts_at(self, threshold: Number) -> Array:
        found = self.ask(Fixed(threshold, with_squares=True))
        return np.array(
            [
                [found[n][0] for n in names]
                for names in (COUNTS, SQUARES if self.weighted else COUNTS)
            ]
        )


class RunSubject(Subject):
    def __init__(self, runs: Runs) -> None:
        super().__init__(runs.score_type, runs.weighted)
        self.runs = runs
        self._areas: Partial | None = None

    def ask(self, summary: Summary) -> Partial:
        assert isinstance(summary, StepSummary)
        if summary != Areas():
            return answer_runs(self.runs, [summary])[summary]
        if self._areas is None:
            self._areas = answer_runs(self.runs, [summary])[summary]
        return self._areas

    def counts_at(self, threshold: Number) -> Array:
        return self.runs.counts_at(self.score_type.key(threshold))


def warn_undefined(what: str, needs: str) -> None:
    warn(f"{what} is undefined, so it is NaN: it needs {needs}.")


def checked_interval(interval: Interval) -> Interval:
    if interval.low != interval.low:
        warn_undefined("The interval", "more rows of each class")
    return interval
