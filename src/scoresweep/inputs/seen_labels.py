"""The labels that a sweep was made from, so that adding sweeps refuses what one call would."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from scoresweep.inputs.audit import Audit
from scoresweep.inputs.rows import Rows


class SeenLabels(NamedTuple):
    """Sweeps with different positive labels, as of each class against the rest, do not clash."""

    pairs: frozenset[tuple[Any, Any]]  # a positive label, and a label that was read with it

    @staticmethod
    def of(rows: Rows, audit: Audit) -> SeenLabels:
        """`audit` is the one that read the rows."""
        for (_, positive, _), values in audit.labels.items():
            positive = 1 if positive is None else positive
            return SeenLabels(frozenset((positive, value) for value in values))
        if rows.trials is not None:
            return NO_LABELS
        positives = int(np.count_nonzero(rows.target.block()))  # booleans need no audit
        return SeenLabels(
            frozenset([(1, 0)] * (len(rows) > positives) + [(1, 1)] * bool(positives))
        )

    def __or__(self, other: SeenLabels) -> SeenLabels:
        if other.pairs <= self.pairs:
            return self
        pairs = self.pairs | other.pairs
        for positive in {positive for positive, _ in other.pairs - self.pairs}:
            values = [value for own, value in pairs if own == positive]
            usual = positive == 1 and set(values) <= {-1, 0, 1}
            Audit().note_labels("label of the added sweeps", None if usual else positive, values)
        return SeenLabels(pairs)

    def for_json(self) -> list[tuple[Any, Any]]:
        """Those that JSON can hold."""
        return sorted((pair for pair in self.pairs if all(map(_is_json, pair))), key=repr)

    @staticmethod
    def from_json(pairs: Iterable[Iterable[Any]]) -> SeenLabels:
        return SeenLabels(frozenset((positive, value) for positive, value in pairs))


NO_LABELS = SeenLabels(frozenset())


def _is_json(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
