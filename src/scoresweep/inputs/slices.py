"""Arrays of any shape as rows. Each slice along the pooled axes is a group."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product, zip_longest
from typing import Any, NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.options import described
from scoresweep.inputs.rows import EqualGroups, Groups
from scoresweep.threads import slices, thread_map, thread_shares, threads_for

_TILE = 16_384  # values that are transposed at a time, within the cache


class SparseRows:
    """A SciPy matrix that gives a few rows at a time as an array."""

    ndim = 2

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def transpose(self, order: list[int]) -> SparseRows:
        matrix = (self.matrix.T if order[0] else self.matrix).tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return SparseRows(matrix)

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        start, stop, _ = (*index, slice(None))[0].indices(self.shape[0])
        ends = self.matrix.indptr[start : stop + 1]
        values, columns = (a[ends[0] : ends[-1]] for a in (self.matrix.data, self.matrix.indices))
        values = _narrowed(values)
        block = np.zeros((stop - start, self.shape[1]), values.dtype)
        block[np.repeat(np.arange(stop - start), np.diff(ends)), columns] = values
        return block


def _narrowed(labels: Array) -> Array:
    """Labels of 0 and 1 as bytes, before they are repeated."""
    is_binary = labels.dtype.kind in "iuf" and ((labels == 0) | (labels == 1)).all()
    return labels.astype(np.uint8) if is_binary and type(labels) is np.ndarray else labels


class SliceBatch(NamedTuple):
    """So many whole slices, from the `first` on."""

    at: tuple[int | slice, ...]
    first: int
    size: int


@dataclass(frozen=True)
class Slices:
    arrays: dict[str, Any]  # by role: views with the kept axes first
    order: list[int]  # of their axes
    shape: tuple[int, ...]  # of the kept axes
    length: int  # of a slice

    @staticmethod
    def of(arrays: dict[str, Any], axis: Any) -> Slices:
        """The others broadcast to the array of the role "score". With no `axis`, all are pooled."""
        score = arrays["score"]
        pooled = _axes(range(score.ndim) if axis is None else axis, score.shape)
        pooled.sort(key=lambda one: -abs(score.strides[one]))  # as they lie in memory
        kept = [one for one in range(score.ndim) if one not in pooled]
        moved = {
            role: _broadcast(array, role, score.shape, pooled).transpose(kept + pooled)
            for role, array in arrays.items()
        }
        shape = moved["score"].shape
        return Slices(moved, kept + pooled, shape[: len(kept)], math.prod(shape[len(kept) :]))

    @property
    def cells(self) -> int:
        return math.prod(self.shape) * self.length

    def _can_be_read_in_place(self, depth: float) -> bool:
        """Whether the positives are so few that the engine will list them, and copy nothing."""
        label, score = self.arrays["label"], self.arrays["score"]
        plain = type(score) is np.ndarray and score.dtype in (np.float32, np.float64)
        if len(self.arrays) > 2 or not (plain and score.flags.c_contiguous):
            return False
        if isinstance(label, SparseRows) and _narrowed(label.matrix.data).itemsize == 1:
            share = label.matrix.nnz / self.cells
        elif type(label) is np.ndarray and label.flags.c_contiguous and label.dtype.kind in "biuf":
            share = (label.reshape(-1)[:: self.cells // 4096 | 1] != 0).mean()
        else:
            return False
        passes = min(depth, share * self.length) * score.itemsize / 4
        return bool(share < 1 / 32 and passes <= tuning.SELECTING_PASSES / 2)

    def batches(self, depth: float | None = None) -> list[SliceBatch]:
        """In the order of the result. Those that threads hold at once are a part of the whole."""
        count, score = math.prod(self.shape), self.arrays["score"]
        if not self.shape or not count:
            return [SliceBatch((), 0, count)]
        most = 6 * tuning.BLOCK_ROWS // max(self.length, 1)  # larger copies take fresh pages
        if abs(score.strides[len(self.shape) - 1]) == score.itemsize:
            most = max(most, 64 // score.itemsize)  # these share their cache lines
        if self.cells > tuning.BLOCK_ROWS:
            most = min(most, count // (4 * threads_for(self.cells)))
            if depth is not None and self._can_be_read_in_place(depth):
                most = -(-count // len(thread_shares(self.cells)))
        most = max(most, 1)
        cut = next(at for at in range(len(self.shape)) if math.prod(self.shape[at + 1 :]) <= most)
        each, first, found = math.prod(self.shape[cut + 1 :]), 0, []
        parts = slices(0, self.shape[cut], most // each)
        for outer, part in product(np.ndindex(self.shape[:cut]), parts):
            found.append(SliceBatch((*outer, part), first, (part.stop - part.start) * each))
            first += found[-1].size
        return found

    def columns(self, batch: SliceBatch) -> dict[str, Array]:
        """One slice after another."""
        return {role: _flat(array[batch.at]) for role, array in self.arrays.items()}

    def _name(self, place: int) -> str:
        index = [*map(str, np.unravel_index(place, self.shape)), *":" * len(self.order)]
        return f"[{', '.join(index[at] for at in np.argsort(self.order))}]"

    def map(
        self,
        work: Callable[[dict[str, Array], Groups, Audit], Array],
        together: bool = False,
        depth: float | None = None,
        quick: Callable[[dict[str, Array], int, Audit], list[float | None]] | None = None,
    ) -> Array:
        """What `work` gives for each slice, from the columns of a few at a time.

        A long slice comes alone, since one group has faster ways, unless they are to be `together`.
        `quick` then sees its whole batch first, and `work` only the slices that it leaves as None.
        `depth` is how many places `work` reads, if it leaves no row out and needs no sort.
        """
        length = self.length
        alone = not together and length >= tuning.CHOOSING_ROWS
        too_long = depth == math.inf and length > tuning.SELECTED_LIST_ROWS
        batches = self.batches(None if alone or too_long else depth)
        most = 1 if alone else max(batch.size for batch in batches)
        groups_of = cache(lambda size: Groups() if size == 1 else EqualGroups(size, length))

        def of_some(columns: dict[str, Array], first: int, size: int) -> tuple[Array, Audit]:
            audit = _IndexAudit(True, first * length, slices=self)
            try:
                return work(dict(columns), groups_of(size), audit), audit
            except InputError as error:
                if size == 1 and self.shape:
                    raise InputError(f"In the slice {self._name(first)}: {error}") from None
                for part in slices(0, size, -(-size // 2)) if size > 1 else ():  # find the slice
                    of_some(within(columns, part), first + part.start, part.stop - part.start)
                raise

        def within(columns: dict[str, Array], part: slice) -> dict[str, Array]:
            return {n: c[part.start * length : part.stop * length] for n, c in columns.items()}

        def of_batch(batch: SliceBatch) -> list[tuple[Array, Audit]]:
            columns, parts = self.columns(batch), slices(0, batch.size, max(most, 1))
            audit = Audit()
            known = quick(columns, batch.size, audit) if quick and alone and batch.size else [None]
            return [
                of_some(within(columns, part), batch.first + part.start, part.stop - part.start)
                if value is None
                else (np.array([value]), audit)
                for part, value in zip_longest(parts or [slice(0, 0)], known)
            ]

        found = [one for some in thread_map(of_batch, batches, self.cells) for one in some]
        whole = Audit()
        for _, audit in found:
            whole.absorb(audit)
        whole.check_missing()
        return np.concatenate([values for values, _ in found])


@dataclass(slots=True, kw_only=True)
class _IndexAudit(Audit):
    slices: Slices

    def first_row(self, mask: Array) -> str:
        shape = self.slices.arrays["score"].shape
        index = np.unravel_index(self.rows_before + int(mask.argmax()), shape)
        return f"index {[int(index[at]) for at in np.argsort(self.slices.order)]}"


def _axes(axis: Any, shape: tuple[int, ...]) -> list[int]:
    given = list(axis) if isinstance(axis, tuple | list | range) else [axis]
    whole = all(isinstance(one, numbers.Integral) and not isinstance(one, bool) for one in given)
    if given and whole and all(-len(shape) <= one < len(shape) for one in given):
        found = [int(one) % len(shape) for one in given]
        if len(set(found)) == len(found):
            return found
    raise InputError(
        f"axis must be one axis of the scores, or a tuple of different ones, but it is "
        f"{described(axis)} and their shape is {shape}."
    )


def _broadcast(array: Any, role: str, shape: tuple[int, ...], pooled: list[int]) -> Any:
    if array.shape == shape:
        return array
    own = (1,) * (len(shape) - array.ndim) + array.shape
    fits = len(own) == len(shape) and all(n in (1, m) for n, m in zip(own, shape, strict=True))
    # A vector that happens to fit the wrong axis of a square matrix would be one value a slice.
    if not fits or (0 < array.ndim < len(shape) and all(own[at] == 1 < shape[at] for at in pooled)):
        raise InputError(
            f"The {role} has the shape {array.shape}, which does not line up with the pooled axis "
            f"of the scores, {shape}. Give it their shape, or an axis of length 1 where it is the "
            "same for all, as in y[:, None]."
        )
    if isinstance(array, SparseRows):
        array = array.transpose([0, 1])[()]
    if isinstance(array, np.ma.MaskedArray):
        mask = np.broadcast_to(np.ma.getmaskarray(array), shape)
        return np.ma.array(np.broadcast_to(array.data, shape), mask=mask)
    return np.broadcast_to(_narrowed(array) if role == "label" else array, shape)


def _flat(block: Array) -> Array:
    across = block.ndim > 1 and 0 < abs(block.strides[0]) < abs(block.strides[-1])
    if not across or type(block) is not np.ndarray or block.size <= _TILE or len(block) == 1:
        return block.reshape(-1)
    copy = np.empty(block.shape, block.dtype)
    for part in slices(0, block.shape[1], max(_TILE * block.shape[1] // block.size, 16)):
        copy[:, part] = block[:, part]
    return copy.reshape(-1)
