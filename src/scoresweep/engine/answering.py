"""Computing summaries from rows or runs, by the cheapest way that is exact for all of them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import TypeVar

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.class_weights import ScaledSteps, class_weights_of
from scoresweep.engine.collecting import Collector
from scoresweep.engine.dealing import dealt
from scoresweep.engine.lookup import answer_by_kernels, step_batches, steps_in_place, steps_of_batch
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.peeling import peeled_runs
from scoresweep.engine.pieces import cache_sized_pieces
from scoresweep.engine.presorted import sorted_ranges
from scoresweep.engine.refining import refined_steps
from scoresweep.engine.runs import Runs
from scoresweep.engine.selecting import selected_steps
from scoresweep.engine.slicing import MOST_ROWS, Sliced
from scoresweep.engine.steps import Steps, steps_of
from scoresweep.engine.summary import (
    Answers,
    Dropped,
    Partial,
    RowSummary,
    StepSummary,
    Summary,
    combine_answers,
)
from scoresweep.engine.tally import tallied_runs
from scoresweep.engine.uniting import sliced_parts, unite
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.labelled import CORNERS, EVERY_SCORE
from scoresweep.threads import slices, thread_map

Piece = TypeVar("Piece")

# Until it has freed one block this large, glibc hands a piece's arrays back to the system, and the
# page faults of the next piece cost more than its work. The block's own pages are never touched.
np.empty(2**24, np.uint8)


def divide(summaries: Iterable[Summary]) -> tuple[list[RowSummary], list[StepSummary]]:
    """Those to read from rows and those to read from steps. Some can be read from either."""
    unique = list(dict.fromkeys(summaries))
    ordering = not all(isinstance(summary, RowSummary) for summary in unique)
    from_rows, from_steps = [], []
    for summary in unique:
        free = isinstance(summary, StepSummary) and ordering and summary.corners_suffice
        if isinstance(summary, RowSummary) and not free:
            from_rows.append(summary)
        else:
            assert isinstance(summary, StepSummary)
            from_steps.append(summary)
    return from_rows, from_steps


def answer(rows: Rows, summaries: Iterable[Summary]) -> Answers:
    from_rows, from_steps = divide(summaries)
    answers = answer_unordered(rows, from_rows)
    if not from_steps:
        return answers
    return answers | _each_once(from_steps, lambda read: _answer_in_order(rows, read))


def _each_once(
    summaries: list[StepSummary], answer_those: Callable[[list[StepSummary]], Answers]
) -> Answers:
    """What another summary holds anyway is not computed again."""
    read = [s for s in summaries if not any(s.columns_in(other) for other in summaries)]
    answers = answer_those(read)
    for summary, other in product(summaries, read):
        if names := summary.columns_in(other):
            answers[summary] = {name: answers[other][name] for name in names}
    return answers


def answer_one(rows: Rows, summary: Summary) -> Partial:
    return answer(rows, [summary])[summary]


def runs_of(rows: Rows) -> Runs:
    """Each class of each group in order: tallied where scores repeat, and otherwise sorted."""
    return tallied_runs(rows) or peeled_runs(rows) or order_rows(rows)


def _answer_in_order(rows: Rows, summaries: list[StepSummary]) -> Answers:
    """The first of the ways that applies. Each is faster than those after it."""
    depths = [None if summary.needs_squares else summary.depth for summary in summaries]
    if None not in depths and (tasks := selected_steps(rows, max(filter(None, depths), default=0))):
        return _sweep(tasks, lambda steps: [steps()], summaries, None, len(rows), None)
    if len(rows) < tuning.CHOOSING_ROWS:
        return answer_runs(runs_of(rows), summaries)
    if (class_weights := class_weights_of(rows)) is not None:
        rows = replace(rows, weight=None)
    if (runs := tallied_runs(rows)) is not None:
        return answer_runs(runs, summaries, class_weights)
    size, grouped = len(rows), rows.groups.codes is not None
    detail = min(summary.detail for summary in summaries)
    if rows.plain and not grouped and (in_order := sorted_ranges(rows)) is not None:
        return _sweep(in_order, lambda part: part.steps(detail), summaries, class_weights, size, 0)
    long_groups = tuning.LOOKUP_GROUP_ROWS * rows.groups.size <= size <= MOST_ROWS
    can_look_up = rows.plain and detail >= CORNERS and long_groups
    if can_look_up and not grouped and (steps := steps_in_place(rows, detail)) is not None:
        return _sweep([[steps]], iter, summaries, class_weights, size, 0)
    if (runs := peeled_runs(rows)) is not None:
        return answer_runs(runs, summaries, class_weights)
    if can_look_up:
        sliced = dealt(rows)
        sliced.plan(detail, is_sorted=False)
        return _answer_sliced(sliced, summaries, detail, class_weights)
    return answer_runs(order_rows(rows), summaries, class_weights)


def _answer_sliced(
    sliced: Sliced, summaries: list[StepSummary], detail: int, class_weights: Array | None = None
) -> Answers:
    if class_weights is None and all(summary.needs_no_python for summary in summaries):
        return answer_by_kernels(sliced, summaries, detail)

    def steps_in(batch: slice) -> list[Steps]:
        return [steps_of_batch(sliced, batch, detail)]

    rows = int(sliced.rows().sum())
    return _sweep(step_batches(sliced), steps_in, summaries, class_weights, rows, None)


def answer_unordered(rows: Rows, summaries: Collection[RowSummary]) -> Answers:
    answers: Answers = {}
    if rows.dropped is not None:
        answers[Dropped()] = {"group": np.arange(rows.groups.size), "rows": rows.dropped}
    if not summaries:
        return answers

    def read(part: slice) -> Answers:
        block = rows.block(part)
        with np.errstate(all="ignore"):
            return {summary: summary.read_rows(block) for summary in summaries}

    size = len(rows)
    block_rows = max(tuning.BLOCK_ROWS, 32 * rows.groups.size)
    if rows.plain and rows.groups.codes is None and all(s.one_pass for s in summaries):
        block_rows *= 8
    if size <= block_rows:
        return answers | read(slice(None))
    if rows.groups.codes is None:
        blocks = rows.score.blocks(slice(0, size), block_rows)
    else:  # chunks may be far smaller than the blocks that many groups need
        blocks = slices(0, size, block_rows)
    return answers | combine_answers(thread_map(read, blocks, size))


def answer_runs(
    runs: Runs, summaries: Collection[StepSummary], class_weights: Array | None = None
) -> Answers:
    only_group = runs.first_group if runs.groups == 1 else None

    def answer_those(corners_only: bool) -> Answers:
        asked = [summary for summary in summaries if summary.corners_suffice == corners_only]
        with_squares = any(summary.needs_squares for summary in asked)

        if not corners_only and (steps := refined_steps(runs, asked, class_weights)) is not None:
            return _sweep([[steps]], iter, asked, class_weights, 0, only_group)

        def steps_in(piece: Runs) -> list[Steps]:
            return [steps_of(piece, corners_only, with_squares)]

        pieces = cache_sized_pieces(runs, corners_only)
        return _sweep(
            pieces, steps_in, asked, class_weights, len(runs) + runs.groups - 1, only_group
        )

    kinds = {summary.corners_suffice for summary in summaries}
    return {summary: found for kind in kinds for summary, found in answer_those(kind).items()}


def answer_parts(
    parts: Sequence[Runs], numbers: Sequence[Array], groups: int, summaries: list[StepSummary]
) -> Answers:
    """Of the runs that `unite` would give, which is not always worth the sort."""

    def answer_those(read: list[StepSummary]) -> Answers:
        detail = min((summary.detail for summary in read), default=EVERY_SCORE)
        if detail >= CORNERS and (sliced := sliced_parts(parts, numbers, groups, detail)):
            return _answer_sliced(sliced, read, detail)
        return answer_runs(unite(parts, numbers, groups), read)

    return _each_once(summaries, answer_those)


def _sweep(
    pieces: Sequence[Piece],
    steps_in: Callable[[Piece], Iterable[Steps]],
    summaries: list[StepSummary],
    class_weights: Array | None,
    rows: int,
    only_group: int | None,
) -> Answers:
    """A piece at a time, so that the steps never stand in memory all at once."""
    kept = [summary for summary in summaries if summary.keeps_every_step and len(pieces) > 1]
    collectors = {summary: Collector(rows + 1, only_group) for summary in kept}

    def read_steps(steps: Steps) -> Answers:
        if class_weights is not None:
            steps = ScaledSteps.of(steps, class_weights, any(s.needs_squares for s in summaries))
        return {summary: summary.read_steps(steps) for summary in summaries}

    def read(at: int) -> list[Answers]:
        with np.errstate(all="ignore"):
            parts = [read_steps(steps) for steps in steps_in(pieces[at])]
        for summary, collector in collectors.items():
            collector.add(at, [answers.pop(summary) for answers in parts])
        return parts

    found = thread_map(read, range(len(pieces)), rows)
    answers = combine_answers(answers for parts in found for answers in parts)
    return answers | {summary: collector.result() for summary, collector in collectors.items()}
