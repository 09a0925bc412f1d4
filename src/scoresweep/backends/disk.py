"""The back end for rows that stream through this process: pieces wait in temporary files."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain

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

_OBJECT_BYTES = 2048  # of the Python objects of a part, and of each of its lanes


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
        return job.table(job.sweep([*map(job.sweep, exchange.ranges(len(plan.lanes)))]))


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
            for replies in map(replies_to, exchange.ranges(job.plan.places)):
                for own, reply in zip(handles, replies, strict=True):
                    own.append(spill.put(reply))
        for first, *others in handles:
            yield spill.get(first).placed([spill.get(handle) for handle in others])


class _Outlines:
    """The first stay in memory: pickling one takes longer than sweeping thousands of rows."""

    def __init__(self, spill: Spill, room: float) -> None:
        self._spill, self._room = spill, room

    def put(self, part: Part) -> Handle | Part:
        if self._room > 0:
            self._room -= part.group_bytes() + _OBJECT_BYTES * (1 + len(part.runs))
        return part.outline() if self._room > 0 else self._spill.put(part.outline())

    def get(self, kept: Handle | Part) -> Part:
        return kept if isinstance(kept, Part) else self._spill.get(kept)

    def pop(self, kept: Handle | Part) -> Part:
        return kept if isinstance(kept, Part) else self._spill.pop(kept)


class Exchange:
    """Takes parts, and gives back the pieces of each range. A part's keys are written only once."""

    def __init__(self, job: Job, progress: Progress) -> None:
        limits, self._job = job.limits, job
        self._progress, self._spacing = progress, limits.room_for_parts / SAMPLE_PER_RANGE
        self._files = [Spill(limits.spill_dir) for _ in range(3)]
        self._arrays, outlines, self._copies = self._files
        self._outlines = _Outlines(outlines, limits.room_for_parts / 2)
        self._pieces = _Outlines(self._copies, limits.room_for_parts / 2)
        self._sampler = np.random.default_rng(0)
        self._samples: list[pl.DataFrame] = []
        self._sizes: list[float] = []
        self._longest = 0
        self.parts: list[tuple[Handle, Handle | Part]] = []

    def send(self, part: Part) -> None:
        for outgoing in self._job.outgoing(part):
            self._keep(outgoing)

    def _keep(self, part: Part) -> None:
        self._samples.append(part.sample(self._spacing, self._sampler))
        self._sizes.append(part.nbytes)
        self._longest = max(self._longest, len(part))
        self.parts.append((self._arrays.put(part.arrays()), self._outlines.put(part)))

    def ranges(self, lanes: int) -> Iterator[list[Part]]:
        """No range is much larger than the largest part, or than an eighth of the limit."""
        count = math.ceil(sum(self._sizes) / max(*self._sizes, self._job.limits.memory // 8, 1))
        across = self._job.cuts_across_groups
        cuts = Cuts.of(self._samples, lanes, count, across)
        ranges: list[list[tuple[Handle | None, Handle | Part]]] = [[] for _ in range(cuts.ranges)]
        for done, (arrays, outline) in enumerate(reversed(self.parts)):
            self._progress.show(f"cutting, {done / len(self.parts):.0%}")
            content = self._arrays.pop(arrays) if across else self._arrays.view(arrays)
            part = self._outlines.pop(outline).with_arrays(content)
            for handles, piece in zip(ranges, part.cut(cuts), strict=True):
                if across:  # such a piece is a copy
                    handles.append((None, self._copies.put(piece)))
                elif piece.groups or not handles:
                    handles.append((arrays, self._pieces.put(piece)))
        for done, handles in enumerate(ranges):
            self._progress.show(f"sweeping, {done / len(ranges):.0%}")
            yield thread_map(self._piece, handles[::-1], self._longest)

    def _piece(self, handles: tuple[Handle | None, Handle | Part]) -> Part:
        piece = self._pieces.get(handles[1])
        if handles[0] is not None:
            piece = piece.with_arrays(self._arrays.view(handles[0]))
        return piece.own_copy()

    def close(self) -> None:
        for file in self._files:
            file.close()
