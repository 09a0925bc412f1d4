"""The stops: thresholds with exact counts, as many as fit in the page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.points import Points
from scoresweep.plot.extent import Extent
from scoresweep.plot.source import Source
from scoresweep.plot.tallies import Landmarks
from scoresweep.query.question import Findings

MOST_STOPS, FEWEST_STOPS = 5_000, 300
MAX_SEGMENTS, MAX_SEGMENT_ROWS = 500, 1_000  # the second over all the models
CURVE = Points(COUNTS, MOST_STOPS, with_origin=True)

# Characters: for the stops of all the models, and the most that their parts can take.
_BUDGET, _THRESHOLD, _INTERVALS, _FRACTION = 2_300_000, 28, 40, 20
_ROW = 500  # a segment's other figures
_ALWAYS = 60  # the presets and the edges of the histogram


class Room(NamedTuple):
    stops: int
    segments: int  # the most that are worth reading
    for_segments: int  # the bytes that the stops leave to them

    @staticmethod
    def of(models: Sequence[Findings], source: Source, bounds: int, taken: int) -> Room:
        """Every segment has counts at every stop, so more of one leaves room for fewer.

        `taken` is the bytes that the segments' names and thresholds need.
        """
        whole, amounts = models[0].whole_counts, source.options.amount is not None
        rows = max(found.masses().sum() for found in models)
        total = len(str(int(rows))) + 1 if whole else _FRACTION
        # Whole counts that add up to `rows` are longest when they are all alike.
        part = len(str(int(rows / FEWEST_STOPS / 2))) + 2 if whole else _FRACTION
        for_stop = _THRESHOLD + _INTERVALS + 4 * total + (4 * amounts + 2 * bounds) * _FRACTION
        for_segment, budget = 2 * (part + amounts * _FRACTION), max(_BUDGET - taken, _BUDGET // 2)
        segments = min(MAX_SEGMENTS, MAX_SEGMENT_ROWS // len(models), len(source.by_size))
        stops = (budget // len(models) - segments * _ROW) // (for_stop + segments * for_segment)
        stops = min(max(stops - _ALWAYS, FEWEST_STOPS), MOST_STOPS)
        return Room(stops, segments, budget - len(models) * (stops + _ALWAYS) * for_stop)


def choose(
    found: Findings, extent: Extent, most: int, workload: float
) -> tuple[list[Number], bool]:
    """About `most` thresholds, and whether every distinct score is among them.

    A reader will try budgets near the `workload` that the page opens with.
    """
    curve = found[CURVE]["threshold"].copy()
    # The first stop is to flag nothing on later rows too, unless a score here reaches that far.
    kind = found.score_type
    if not kind.flags(curve[1], kind.strictest):
        curve[0] = kind.strictest
    curve = curve[curve == curve]  # no threshold is above infinity
    if found[CURVE]["steps"].sum() <= most:
        return curve.tolist(), True
    marks = found[Landmarks()]
    distances = np.abs(np.log((marks["tp"] + marks["fp"]) / workload))
    nearest = marks["score"][distances.argsort(kind="stable")[: most // 4]].tolist()
    landmarks = [*{*nearest, *_evenly(marks["score"], most // 4)}]
    round_ones = extent.round_numbers(min(most // 4, 1_002))[1:-1]
    return [
        *landmarks,
        *round_ones,
        *_evenly(curve, most - len(landmarks) - len(round_ones)),
    ], False


def _evenly(values: Array, most: int) -> list[Number]:
    """With both ends."""
    places = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(np.int64)
    return list(values[places].tolist())
