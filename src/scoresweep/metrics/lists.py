"""Metrics of the top of a ranked list: NDCG, reciprocal rank, and the others at k."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.masks import ListedFlags, rows_in
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.rows import MAX_WEIGHT, Rows
from scoresweep.kernels.areas import POS
from scoresweep.kernels.lists import DISCOUNTED, GAIN, PRECISION, SINGLE_PLACES, first_hits, sum_top
from scoresweep.metrics.areas import CornerSummary, Totals, class_totals
from scoresweep.metrics.metric import Metric, Need, View

MAX_PLACES = 2**33
_DISCOUNTS, _NO_DISCOUNTS = 1 / np.log2(np.arange(SINGLE_PLACES) + 2), np.empty(0)


@dataclass(frozen=True)
class OfPlaces(CornerSummary):
    """A `value` of each list's first `k` places, beside its `positives`."""

    k: float

    @property
    def depth(self) -> float:
        return self.k

    def read_steps(self, steps: Steps) -> Partial:
        if steps.source is not None and not steps.source[0].whole_counts:
            masses = steps.counts[:2]
            if (masses != np.rint(masses)).any():
                raise InputError(
                    "A row takes a whole place in a list, so its weight or trials must be a whole "
                    "number of copies. Leave the weights out."
                )
        if np.add(*steps.totals()).max(initial=0) > MAX_PLACES:
            raise InputError(f"A list holds up to {MAX_PLACES:,} rows. Group the rows into lists.")
        values = np.empty(len(steps.offsets) - 1)
        self.fill(steps, values)
        positives = class_totals(steps)[1]
        return {"group": steps.groups, "value": values, "positives": positives}

    def fill(self, steps: Steps, values: Array) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class TopPositives(OfPlaces):
    def fill(self, steps: Steps, values: Array) -> None:
        sum_top(steps.counts, steps.pos, steps.offsets, self.k, GAIN, _NO_DISCOUNTS, values)

    def precision(self, partial: Partial) -> Array:
        return partial["value"] / self.k

    def recall(self, partial: Partial) -> Array:
        return partial["value"] / partial["positives"]


@dataclass(frozen=True)
class TopPrecisions(OfPlaces):
    def fill(self, steps: Steps, values: Array) -> None:
        sum_top(steps.counts, steps.pos, steps.offsets, self.k, PRECISION, _NO_DISCOUNTS, values)

    def mean(self, partial: Partial) -> Array:
        return np.minimum(partial["value"] / np.minimum(partial["positives"], self.k), 1)


@dataclass(frozen=True)
class FirstHit(OfPlaces):
    by_rank: bool

    @property
    def depth(self) -> float:
        return 1  # the first positive is always read

    def fill(self, steps: Steps, values: Array) -> None:
        first_hits(steps.counts, steps.offsets, self.k, self.by_rank, values)

    @staticmethod
    def mean(partial: Partial) -> Array:
        return np.where(partial["positives"] > 0, partial["value"], np.nan)


@dataclass(frozen=True)
class DiscountedGain(OfPlaces):
    """A row's gain is its amount or, in the ideal order, its score."""

    def fill(self, steps: Steps, values: Array) -> None:
        amounts = steps.amounts
        gains = steps.pos * steps.score_type.scores(steps.keys) if amounts is None else amounts[POS]
        sum_top(steps.counts, gains, steps.offsets, self.k, DISCOUNTED, _DISCOUNTS, values)


def _with_positives(rows: Rows) -> Rows:
    """Any relevance above 0 is a positive."""
    grades = rows.target
    flags = grades.block() if grades.dtype == bool else grades.mask(lambda block: block > 0)
    target = Column(grades.name, flags.view(np.uint8), np.dtype(np.uint8))
    return replace(rows, target=target, score=as_scores(rows.score))


def _read_relevant(reader: Reader, y: Any, score: Any) -> Rows:
    labels, reader.audit.of_lists = as_column(y, "label"), True
    if reader.pos_label is not None or reader.trials is not None or labels.dtype == TEXT:
        return reader.binary(labels, score)
    return _with_positives(reader.complete(labels, reader.scores(score))[0])


def _read_graded(reader: Reader, relevance: Any, score: Any) -> Rows:
    """The relevance is the amount of a positive row."""
    if reader.pos_label is not None or reader.trials is not None:
        raise InputError(
            "ndcg reads a relevance for each row. Leave pos_label and trials out, and pass the "
            "rows in place of a counts table."
        )
    reader.audit.of_lists = True
    rows, _ = replace(reader, amount=None).complete(
        numeric(relevance, "relevance"), reader.scores(score)
    )
    low, high = (0, 1) if rows.target.dtype == bool else rows.target.extent()
    if low < 0 or high > MAX_WEIGHT:
        raise InputError(
            f"A relevance must be finite and not negative, but the {rows.target.name} runs from "
            f"{low} to {high}. Shift or clip it."
        )
    rows = replace(_with_positives(rows), amount=rows.target.cast(np.float64))
    flags = rows.target.block()
    rows.target = ListedFlags(rows.target.name, flags, flags.dtype, rows=rows_in(flags))
    return rows


def _in_ideal_order(rows: Rows) -> Rows:
    assert rows.amount is not None
    assert isinstance(rows.target, ListedFlags)
    kept = rows.target.rows
    target = Column(rows.target.name, np.ones(len(kept), np.uint8), rows.target.dtype)
    weight = None if rows.weight is None else rows.weight.take(kept)
    return Rows(target, rows.amount.take(kept), weight, rows.groups.take(kept))


@dataclass(frozen=True)
class _Unranked:
    """Reads only the rows that have a score or, if `judged`, all of them without their scores."""

    read: Callable[[Reader, Any, Any], Rows]
    judged: bool

    def __call__(self, reader: Reader, y: Any, score: Any) -> Rows:
        if not self.judged:
            return self.read(replace(reader, needs_score=True), y, score)
        labels = as_column(y, "label")
        return self.read(reader, labels, np.broadcast_to(np.int32(0), len(labels)))


RELEVANT, GRADED = View(_read_relevant), View(_read_graded)


@dataclass(frozen=True, repr=False)
class ListMetric(Metric):
    """Its formula also sees the positives, or the ideal order, of rows that were never ranked."""

    unranked: bool = False

    def of_lists(self, unranked: bool) -> ListMetric:
        """With labels that are grades of relevance, where others must be two classes."""
        return replace(self, view=GRADED if self.view == GRADED else RELEVANT, unranked=unranked)

    @property
    def judged(self) -> View:
        """All the rows."""
        return View(_Unranked(self.view.read, True)) if self.unranked else self.view

    def needs(self, classes: int) -> list[Need]:
        ranked = View(_Unranked(self.view.read, False)) if self.unranked else self.view
        if self.view == GRADED:
            ideal = self.judged._replace(draw=_in_ideal_order)
            return [(ranked, self.summary), (ideal, self.summary)]
        needs: list[Need] = [(ranked, self.summary)]
        return [*needs, (self.judged, Totals())] if self.unranked else needs

    def measure(self, partials: list[Partial], groups: int) -> Array:
        if len(partials) == 1:
            return self.values(partials[0], groups)
        ranked, judged = partials
        value = by_group(ranked, "value", groups, 0)[judged["group"]]
        if self.view == GRADED:
            return self.values({**judged, "value": value, "ideal": judged["value"]}, groups)
        has_rows = judged["positives"] + judged["negatives"] > 0
        return self.values({**judged, "value": np.where(has_rows, value, np.nan)}, groups)


def over_ideal(partial: Partial) -> Array:
    return np.minimum(partial["value"] / partial["ideal"], 1)
