"""Metrics of the top of a ranked list: NDCG, reciprocal rank, precision and recall at k."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.rows import MAX_WEIGHT, Rows
from scoresweep.kernels.areas import POS
from scoresweep.kernels.lists import mean_reciprocal_ranks, sum_top_gains
from scoresweep.metrics.areas import CornerSummary, class_totals
from scoresweep.metrics.metric import View

# Each place is visited, and a weight can stand for any number of them.
MAX_PLACES = 2**33
_DISCOUNTS = 1 / np.log2(np.arange(4096) + 2)


class _OfPlaces(CornerSummary):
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
class TopPositives(_OfPlaces):
    k: int

    def fill(self, steps: Steps, values: Array) -> None:
        sum_top_gains(steps.counts, steps.pos, steps.offsets, float(self.k), None, values)

    def precision(self, partial: Partial) -> Array:
        return partial["value"] / self.k

    def recall(self, partial: Partial) -> Array:
        return partial["value"] / partial["positives"]


@dataclass(frozen=True)
class ReciprocalRank(_OfPlaces):
    def fill(self, steps: Steps, values: Array) -> None:
        mean_reciprocal_ranks(steps.counts, steps.offsets, values)

    @staticmethod
    def mean(partial: Partial) -> Array:
        return np.where(partial["positives"] > 0, partial["value"], np.nan)


@dataclass(frozen=True)
class DiscountedGain(_OfPlaces):
    """A row's gain is its amount or, in the ideal order, its score."""

    k: int | None

    def fill(self, steps: Steps, values: Array) -> None:
        amounts = steps.amounts
        gains = steps.pos * steps.score_type.scores(steps.keys) if amounts is None else amounts[POS]
        k = math.inf if self.k is None else float(self.k)
        sum_top_gains(steps.counts, gains, steps.offsets, k, _DISCOUNTS, values)

    @staticmethod
    def normalised(partials: list[Partial], groups: int) -> Array:
        found, ideal = (by_group(partial, "value", groups) for partial in partials)
        return np.minimum(found / ideal, 1)


def _read_graded(reader: Reader, relevance: Any, score: Any) -> Rows:
    """Rows with any relevance are the positives, and it is their amount."""
    if reader.pos_label is not None or reader.trials is not None:
        raise InputError("ndcg reads a relevance for each row. Leave pos_label and trials out.")
    rows, _ = replace(reader, amount=None).complete(
        numeric(relevance, "relevance"), reader.scores(score)
    )
    low, high = rows.target.extent()
    if low < 0 or high > MAX_WEIGHT:
        raise InputError(
            f"A relevance must be finite and not negative, but the {rows.target.name} runs from "
            f"{low} to {high}. Shift or clip it."
        )
    relevant = rows.target.mask(lambda block: block > 0).view(np.uint8)
    target = Column(rows.target.name, relevant, relevant.dtype)
    return replace(
        rows, target=target, score=as_scores(rows.score), amount=rows.target.cast(np.float64)
    )


def _in_ideal_order(rows: Rows) -> Rows:
    assert rows.amount is not None
    kept = np.flatnonzero(rows.target.block().view(bool))
    weight = None if rows.weight is None else rows.weight.take(kept)
    return Rows(rows.target.take(kept), rows.amount.take(kept), weight, rows.groups.take(kept))


GRADED, IDEAL = View(_read_graded), View(_read_graded, _in_ideal_order)


def both_orders(classes: int) -> list[View]:
    return [GRADED, IDEAL]
