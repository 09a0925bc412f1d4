"""The back end for rows that stream through this process: pieces wait in temporary files."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from scoresweep.aliases import pl
from scoresweep.backends.job import Batch, Job, PartBuffer
from scoresweep.backends.keybook import KeyBook
from scoresweep.backends.limits import Limits, drained
from scoresweep.backends.parts import Cuts, Part
from scoresweep.backends.placing import keep, replies_to
from scoresweep.backends.progress import Progress
from scoresweep.backends.spill import Handle, Spill
from scoresweep.backends.streams import read_chunks
from scoresweep.backends.unions import job_of
from scoresweep.engine.ranges import SAMPLE_PER_RANGE
from scoresweep.inputs.audit import Audit
from scoresweep.query.plan import Plan
from scoresweep.threads import thread_map

Result = TypeVar("Result")

_SWEEP_COPIES, _REPLY_COPIES = 4, 8  # of a range's pieces, that the work on them takes
_HANDLE_BYTES = 256  # that a piece takes in memory, though it be spilled


class _Piece(NamedTuple):
    part: Handle | Part
    arrays: Handle | None  # of the whole part, if this is only an outline


def run_in_batches(plan: Plan, inputs: pl.LazyFrame, limits: Limits) -> pl.DataFrame:
    job = job_of(plan, pl.DataFrame(schema=inputs.collect_schema()), limits)
    with ExitStack() as stack:
        progress = stack.enter_context(closing(Progress()))
        chunks = stack.enter_context(closing(_read(inputs, job.empty, progress)))
        if job.grouped and not plan.places:  # placed rows are read twice
            job = replace(job, book=KeyBook(limits))
        if isinstance(plain := _whole_or_batches(job, chunks), pl.DataFrame):
            return job.run_whole(plain)

        batches: Iterator[Batch] = map(Batch, plain)
        if plan.places:
            batches = stack.enter_context(closing(_placed(job, plain, progress)))
        buffer = PartBuffer(job, Audit(in_batches=True))
        exchange = stack.enter_context(closing(Exchange(job, progress)))
        for part in buffer.parts(batches):
            exchange.send(part)
        buffer.audit.check_missing()
        if not exchange.parts:
            return job.table(job.sweep(buffer.held))
        if buffer.held:
            exchange.send(job.unite(buffer.held))
        swept = (own for _, own in exchange.each_range(job.sweep, len(plan.lanes), _SWEEP_COPIES))
        return job.table(job.merge_swept(swept))


def _read(
    inputs: pl.LazyFrame, empty: pl.DataFrame, progress: Progress
) -> Generator[pl.DataFrame, None, None]:
    """Text travels in a struct, so that Polars expands Parquet's dictionaries on its own threads.

    It would otherwise do so when a column is first taken, and hold the GIL.
    """
    texts = [at for at, dtype in enumerate(empty.dtypes) if dtype == pl.String]
    wrapped = [pl.struct(pl.nth(at)).alias(empty.columns[at]) for at in texts]
    with closing(read_chunks(inputs.with_columns(wrapped), progress)) as chunks:
        for chunk in chunks:
            for at in texts:
                chunk.replace_column(at, chunk.to_series(at).struct.unnest().to_series())
            yield chunk


def _whole_or_batches(
    job: Job, chunks: Iterator[pl.DataFrame]
) -> pl.DataFrame | Iterator[pl.DataFrame]:
    """All the rows if they fit, and otherwise batches of them."""
    limits, book = job.limits, job.book
    if book is not None:
        numbered = book.numbered(chunks)
        first, is_all = limits.hold(numbered, job.numbered_work_bytes)
        if not is_all:
            batches = limits.gather(chain(drained(first), numbered), job.numbered_work_bytes)
            return chain(batches, limits.gather(book.unnumbered(), job.work_bytes))
        if first and book.has_all:
            return pl.concat(drained(first), rechunk=False)
        chunks = chain(map(book.with_keys, drained(first)), book.unnumbered())
    held, is_all = limits.hold(chunks, job.work_bytes)
    if is_all:
        return pl.concat([job.empty, *drained(held)], rechunk=False)
    return limits.gather(chain(drained(held), chunks), job.work_bytes)


def _placed(
    job: Job, batches: Iterator[pl.DataFrame], progress: Progress
) -> Generator[Batch, None, None]:
    """The same batches with their placements, once all have been read."""
    audit, handles = Audit(in_batches=True), []
    with closing(Spill(job.limits.spill_dir)) as spill:
        with closing(Exchange(job, progress)) as exchange:
            for batch in batches:
                part, kept = keep(job, batch, audit)
                exchange.send(part)
                handles.append([spill.put(kept)])
                del batch, part, kept
            audit.check_missing()
            for senders, replies in exchange.each_range(replies_to, job.plan.places, _REPLY_COPIES):
                for sender, reply in zip(senders, replies, strict=True):
                    handles[sender].append(spill.put(reply))
        for first, *others in handles:
            yield spill.get(first).placed([spill.get(handle) for handle in others])


class Exchange:
    """Takes parts, and works on the pieces of each range. A part's keys are written only once."""

    def __init__(self, job: Job, progress: Progress) -> None:
        limits, self._job = job.limits, job
        self._progress, self._spacing = progress, limits.room_for_parts / SAMPLE_PER_RANGE
        self._files = [Spill(limits.spill_dir) for _ in range(3)]
        self._arrays, self._outlines, self._pieces = self._files
        self._room = float(limits.room_for_parts)
        self._sampler = np.random.default_rng(0)
        self._samples: list[pl.DataFrame] = []
        self._sizes: list[float] = []
        self._longest = 0
        self.parts: list[tuple[Handle, Handle | Part]] = []

    def send(self, part: Part) -> None:
        for outgoing in self._job.outgoing(part):
            self._keep(outgoing)

    def _keep(self, part: Part) -> None:
        """The first outlines stay in memory: pickling one takes as long as many rows do."""
        self._samples.append(part.sample(self._spacing, self._sampler))
        self._sizes.append(part.nbytes)
        self._longest = max(self._longest, len(part))
        self._room -= part.group_bytes()
        outline = part.outline() if self._room > 0 else self._outlines.put(part.outline())
        self.parts.append((self._arrays.put(part.arrays()), outline))

    def each_range(
        self, work: Callable[[list[Part]], Result], lanes: int, copies: int
    ) -> Iterator[tuple[list[int], Result]]:
        """In order: the numbers of the parts that have a piece there, and `work` of the pieces.

        No range is much larger than the largest part, or than lets so many `copies` of it fit.
        """
        size = max(*self._sizes, self._job.limits.memory // copies, 1)
        count = math.ceil(sum(self._sizes) / size)
        cuts = Cuts.of(self._samples, lanes, count, self._job.cuts_across_groups)
        last_first = [self._cut(at, cuts) for at in reversed(range(len(self.parts)))]
        ranges = zip(*reversed(last_first), strict=True)

        def worked(outlines: Sequence[_Piece]) -> tuple[list[int], Result]:
            senders = [at for at, own in enumerate(outlines) if own is not None]
            return senders, work(thread_map(self._read, [*filter(None, outlines)], self._longest))

        for done, outlines in enumerate(ranges):
            self._progress.show(f"sweeping, {done / cuts.ranges:.0%}")
            if any(outlines):
                yield worked(outlines)

    def _cut(self, at: int, cuts: Cuts) -> Iterator[_Piece | None]:
        """For each range; None where the part has no group. The last part gives its space back."""
        self._progress.show(f"cutting, {1 - (at + 1) / len(self.parts):.0%}")
        arrays, kept = self.parts[at]
        outline = kept if isinstance(kept, Part) else self._outlines.pop(kept)
        if self._job.cuts_across_groups:  # such a piece is a copy
            across = outline.with_arrays(self._arrays.pop(arrays)).cut(cuts)
            return iter([_Piece(self._pieces.put(piece), None) for piece in across])
        part = outline.with_arrays(self._arrays.view(arrays))
        pieces = part.cut(cuts)
        part.drop_arrays()
        if outline is kept or part.group_bytes() <= _HANDLE_BYTES * cuts.ranges:
            return (_Piece(piece, arrays) if piece.groups else None for piece in pieces)
        return iter(
            [_Piece(self._pieces.put(own), arrays) if own.groups else None for own in pieces]
        )

    def _read(self, kept: _Piece) -> Part:
        piece = kept.part if isinstance(kept.part, Part) else self._pieces.get(kept.part)
        if kept.arrays is not None:
            piece = piece.with_arrays(self._arrays.view(kept.arrays))
        return piece.own_copy()

    def close(self) -> None:
        for file in self._files:
            file.close()
