"""One lane of a plan, over more rows than memory holds."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from scoresweep.aliases import Array
from scoresweep.backends.progress import Progress
from scoresweep.backends.spill import Spill, Ticket
from scoresweep.engine.answering import answer_runs, answer_unordered, corners_suffice, divide
from scoresweep.engine.lookup import CornerCounter
from scoresweep.engine.ordering import Scattered, scatter_rows
from scoresweep.engine.ranges import SAMPLE_PER_RANGE, cut_slab, place_cuts
from scoresweep.engine.runs import Runs, unite
from scoresweep.engine.summary import Answers, Summary, combine_answers, renumber
from scoresweep.inputs.rows import Rows
from scoresweep.query.plan import Outcome


class StreamedLane:
    """Takes slabs of rows, spilling those that must be ordered, and answers at the end."""

    def __init__(self, summaries: list[Summary], slab_rows: int, slabs: Spill, lanes: int) -> None:
        self._from_rows, self._from_steps = divide(summaries)
        self._slab_rows, self._slabs = slab_rows, slabs
        self._most_positives = slab_rows // max(2, lanes // 2)
        self._answers: Answers = {}
        self._tickets: list[Ticket] = []
        self._rows = 0
        self._samples: list[tuple[Array, Array]] = []
        self._sampler = np.random.default_rng(0)
        # Kept while they are few enough to look the other rows up among them.
        self._positives: list[Array] | None = [] if corners_suffice(self._from_steps) else None

    def add(self, rows: Rows, numbers: Array) -> None:
        """`numbers` gives the slab's groups their numbers in the whole input, in rising order."""
        self._types = Outcome.of(rows, {})
        answers = renumber(answer_unordered(rows, self._from_rows), numbers)
        self._answers = combine_answers([self._answers, answers])
        if not self._from_steps:
            return
        slab = scatter_rows(rows)
        self._tickets.append(self._slabs.put((slab, numbers)))
        self._rows += len(rows)
        self._sample(slab, numbers)
        if self._types.grouped or not self._types.whole_counts or not rows.plain:
            self._positives = None
        if self._positives is not None:
            self._positives.append(slab.of_class(1).copy())
            if sum(map(len, self._positives)) > self._most_positives:
                self._positives = None

    def _sample(self, slab: Scattered, numbers: Array) -> None:
        size = -(-len(slab.keys) * SAMPLE_PER_RANGE // self._slab_rows)
        at = self._sampler.integers(max(len(slab.keys), 1), size=size)
        groups = (slab.offsets.searchsorted(at, "right") - 1) % max(len(numbers), 1)
        self._samples.append((numbers[groups], slab.keys[at]))

    def finish(self, numbers: Array, pieces: Spill, progress: Progress) -> Outcome:
        """`numbers` gives each group its place in the result."""
        if self._from_steps:
            corners = self._corners_by_lookup(progress)
            ranges = self._ranges(pieces, progress) if corners is None else [(corners, numbers)]
            parts = (renumber(answer_runs(runs, self._from_steps), own) for runs, own in ranges)
            self._answers |= combine_answers(parts)
        return self._types._replace(answers=renumber(self._answers, numbers), groups=len(numbers))

    def _corners_by_lookup(self, progress: Progress) -> Runs | None:
        if self._positives is None:
            return None
        counter = CornerCounter.of(np.concatenate(self._positives), self._types.score_type)
        self._positives = None
        if counter is None:
            return None
        for done, ticket in enumerate(self._tickets):
            progress.show(f"counting, {done / len(self._tickets):.0%}")
            # A slab's ranges make its lookups pass through the index in order, and so in cache.
            counter.add_negatives(self._slabs.view(ticket)[0].of_class(0))
        return counter.runs()

    def _ranges(self, pieces: Spill, progress: Progress) -> Iterator[tuple[Runs, Array]]:
        ranks, keys = map(np.concatenate, zip(*self._samples, strict=True))
        [cuts] = place_cuts(ranks, [(ranks, keys)], self._rows // self._slab_rows + 1)
        ranges: list[list[Ticket]] = [[] for _ in range(len(cuts.ranks) + 1)]
        for done, ticket in enumerate(reversed(self._tickets)):
            progress.show(f"sorting, {done / len(self._tickets):.0%}")
            slab, numbers = self._slabs.pop(ticket)
            cut = cut_slab(slab.sort(), numbers, cuts)
            for tickets, piece in zip(ranges, cut, strict=True):
                if piece.groups:
                    tickets.append(
                        pieces.put((piece, numbers[piece.first_group :][: piece.groups]))
                    )
        for done, tickets in enumerate(ranges):
            progress.show(f"sweeping, {done / len(ranges):.0%}")
            if tickets:
                yield _united([pieces.get(ticket) for ticket in tickets])


def _united(pieces: list[tuple[Runs, Array]]) -> tuple[Runs, Array]:
    parts, numbers = zip(*pieces, strict=True)
    present = np.unique(np.concatenate(numbers))
    return unite(parts, [present.searchsorted(own) for own in numbers], len(present)), present
