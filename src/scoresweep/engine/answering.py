"""Computing summaries from rows or runs, by the cheapest way that is exact for all of them."""

from collections.abc import Collection, Iterable
from functools import partial

import numpy as np

from scoresweep import tuning
from scoresweep.engine.collecting import collect_steps
from scoresweep.engine.lookup import corners_by_lookup, steps_by_lookup
from scoresweep.engine.ordering import order_rows, scatter_rows
from scoresweep.engine.pieces import cache_sized_pieces
from scoresweep.engine.runs import Runs
from scoresweep.engine.sorting import sort_keys
from scoresweep.engine.steps import Steps, steps_of
from scoresweep.engine.summary import (
    Answers,
    Dropped,
    RowSummary,
    StepSummary,
    Summary,
    combine_answers,
)
from scoresweep.engine.tally import tallied_runs
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.scans import order_if_monotonic
from scoresweep.threads import slices, thread_map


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


def corners_suffice(summaries: Iterable[StepSummary]) -> bool:
    return all(summary.corners_suffice for summary in summaries)


def answer(rows: Rows, summaries: Iterable[Summary]) -> Answers:
    from_rows, from_steps = divide(summaries)
    answers = answer_unordered(rows, from_rows)
    return answers | _answer_in_order(rows, from_steps) if from_steps else answers


def runs_of(rows: Rows) -> Runs:
    """Each class of each group in order: tallied where scores repeat, and otherwise sorted."""
    runs = tallied_runs(rows)
    return order_rows(rows) if runs is None else runs


def _answer_in_order(rows: Rows, summaries: list[StepSummary]) -> Answers:
    if (runs := tallied_runs(rows)) is not None:
        return answer_runs(runs, summaries)
    plain = rows.plain and rows.groups.codes is None
    if plain and len(rows) >= tuning.LOOKUP_ROWS and corners_suffice(summaries):
        if (runs := corners_by_lookup(rows)) is not None:
            return answer_runs(runs, summaries)
        if len(rows) >= tuning.RANGE_LOOKUP_ROWS:
            ranges = scatter_rows(rows).ranges()
            return combine_answers(thread_map(partial(_answer_range, summaries), ranges, len(rows)))
    return answer_runs(order_rows(rows), summaries)


def _answer_range(summaries: list[StepSummary], runs: Runs) -> Answers:
    """Within a range, the index of its positives stays in cache, so lookups beat a sort again."""
    negatives, positives = (runs.keys[start:end] for start, end in runs.bounds.tolist())
    sort_keys(positives)
    if not order_if_monotonic(negatives):
        if (steps := steps_by_lookup(runs)) is not None:
            return _read(steps, summaries)
        negatives.sort()
    return answer_runs(runs, summaries)


def _read(steps: Steps, summaries: list[StepSummary]) -> Answers:
    with np.errstate(all="ignore"):
        return {summary: summary.read_steps(steps) for summary in summaries}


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


def answer_runs(runs: Runs, summaries: Collection[StepSummary]) -> Answers:
    """A piece at a time, so that the steps never stand in memory all at once."""
    answers: Answers = {s: collect_steps(runs, s) for s in summaries if s.keeps_every_step}
    for corners_only in (True, False):
        asked = [s for s in summaries if s.corners_suffice == corners_only and s not in answers]
        if asked:
            answers |= _answer_pieces(runs, asked, corners_only)
    return answers


def _answer_pieces(runs: Runs, summaries: list[StepSummary], corners_only: bool) -> Answers:
    pieces = cache_sized_pieces(runs, corners_only)
    with_squares = any(summary.needs_squares for summary in summaries)

    def read(at: int) -> Answers:
        return _read(steps_of(pieces[at], corners_only, with_squares), summaries)

    if len(pieces) == 1:
        return read(0)
    return combine_answers(thread_map(read, range(len(pieces)), len(runs)))
