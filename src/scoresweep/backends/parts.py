"""Parts: what is known of some rows, in a form that can be cut, sent and united."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.limits import bytes_of
from scoresweep.engine.across import cut_across
from scoresweep.engine.ranges import cut_runs, evenly, place_cuts, sample_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of, sizes_of
from scoresweep.engine.summary import Partial, take
from scoresweep.inputs.groups import number_groups

_LANE, _KEY = "__scoresweep_lane", "__scoresweep_key"


class Cuts(NamedTuple):
    """Where one range ends and the next begins: a group's keys, and a score key for each lane."""

    groups: pl.DataFrame
    keys: list[Array]

    @staticmethod
    def of(samples: Sequence[pl.DataFrame], lanes: int, ranges: int, across: bool = False) -> Cuts:
        """From what `Part.sample` gave. Cuts `across` groups have no group keys."""
        sample = pl.concat([one[_LANE, _KEY] for one in samples] if across else samples)
        of_lane, keys = sample.get_column(_LANE).to_numpy(), sample.get_column(_KEY).to_numpy()
        distinct, groups = number_groups(sample.drop(_LANE, _KEY))
        ranks = np.zeros(len(keys), np.int64) if groups.codes is None else groups.codes
        own = [(ranks[of_lane == at], keys[of_lane == at]) for at in range(lanes)]
        cut_ranks, cut_keys = place_cuts(ranks, own, ranges)
        return Cuts(detached(_rows_of(distinct, cut_ranks)), cut_keys)

    @property
    def ranges(self) -> int:
        return len(self.keys[0]) + 1

    def ranks_beside(self, keys: pl.DataFrame) -> list[Array]:
        """Ranks for these groups and for those that are cut."""
        if not keys.width:
            return [np.zeros(1, np.int64), np.zeros(self.ranges - 1, np.int64)]
        return common_numbers([keys, self.groups])[1]


@dataclass
class Part:
    keys: pl.DataFrame  # of its groups, in order; with no columns, there is one group
    # For each lane, by the summary's place: one that holds a function equals no copy of itself.
    answers: list[dict[int, Partial]]
    runs: list[Runs | None]  # for each lane, still to be swept

    @property
    def groups(self) -> int:
        return self.keys.height if self.keys.width else 1

    def __len__(self) -> int:
        """Its groups, or the keys of its longest runs if they are more."""
        return max([self.groups, *(len(runs) for runs in self.runs if runs is not None)])

    @property
    def nbytes(self) -> float:
        return self.group_bytes() + sum(_key_bytes(runs) for runs in self.runs if runs is not None)

    def group_bytes(self) -> float:
        """Of its `outline`."""
        arrays = [a for lane in self.answers for partial in lane.values() for a in partial.values()]
        arrays += [a for r in self.runs if r is not None for a in (r.bounds, r.above, r.below)]
        return bytes_of(self.keys) + sum(array.nbytes for array in arrays)

    def answers_as(self, lane: int, numbers: Array) -> dict[int, Partial]:
        """With these rising numbers for its groups. No other column is copied."""
        found = self.answers[lane].items()
        return {place: {**partial, "group": numbers[partial["group"]]} for place, partial in found}

    def sample(
        self, spacing: float, generator: np.random.Generator, with_groups: bool = True
    ) -> pl.DataFrame:
        """A row for about every `spacing` bytes, from which cuts are chosen."""
        groups = evenly(self.groups, with_groups * self.group_bytes() / spacing, generator)
        found = [(-1, groups, groups)]  # of no lane: what each group costs, whatever its rows
        for lane, runs in enumerate(self.runs):
            if runs is not None:
                found.append((lane, *sample_runs(runs, _key_bytes(runs) / spacing, generator)))
        lanes, numbers, keys = zip(*found, strict=True)
        of_lane = np.repeat(lanes, [len(own) for own in keys])
        sample = pl.DataFrame({_LANE: of_lane, _KEY: np.concatenate(keys, dtype=np.int64)})
        return sample.hstack(detached(_rows_of(self.keys, np.concatenate(numbers))).get_columns())

    def cut(self, cuts: Cuts, repeat_answers: bool = False) -> Iterator[Part]:
        """A piece for each range, whose runs are views. Each is made when it is asked for.

        Of the ranges that share a cut group, the first gets its answers, or all if repeated.
        """
        if self.keys.width and not cuts.groups.width:
            return self._cut_across(cuts)
        ranks, cut_ranks = cuts.ranks_beside(self.keys)
        starts = [0, *ranks.searchsorted(cut_ranks).tolist()]
        stops = [*ranks.searchsorted(cut_ranks, "right").tolist(), len(ranks)]
        owned = starts if repeat_answers else [0, *stops[:-1]]
        lanes = [
            None if runs is None else cut_runs(runs, ranks, cut_ranks, keys)
            for runs, keys in zip(self.runs, cuts.keys, strict=True)
        ]

        def piece(at: int, start: int, first: int, stop: int) -> Part:
            pieces = [None if lane is None else lane[at] for lane in lanes]
            for runs in pieces:
                if runs is not None:
                    runs.first_group -= start
            keys = self.keys.slice(start, stop - start) if self.keys.width else self.keys
            return Part(keys, self._answers_between(start, stop, first - start), pieces)

        return map(piece, range(cuts.ranges), starts, owned, stops)

    def _cut_across(self, cuts: Cuts) -> Iterator[Part]:
        """Each piece has every group, and the first has their answers."""
        lanes = [
            None if runs is None else cut_across(runs, keys)
            for runs, keys in zip(self.runs, cuts.keys, strict=True)
        ]
        for at in range(cuts.ranges):
            answers = self._answers_between(0, 0) if at else self.answers
            yield Part(self.keys, answers, [None if own is None else next(own) for own in lanes])

    def _answers_between(self, start: int, stop: int, skip: int = 0) -> list[dict[int, Partial]]:
        return [
            {place: _between(partial, start + skip, stop, start) for place, partial in lane.items()}
            for lane in self.answers
        ]

    def own_copy(self) -> Part:
        """A piece that stands alone. Its ties are joined, so that none can swell a range."""
        runs = [None if own is None else own.own_copy().without_ties() for own in self.runs]
        return replace(self, runs=runs)

    def arrays(self) -> list[tuple[Array, Array] | None]:
        """What the runs hold for each key, and all their pieces share."""
        return [None if runs is None else (runs.keys, runs.mass) for runs in self.runs]

    def with_arrays(self, arrays: Sequence[tuple[Any, Any] | None]) -> Part:
        runs = [
            None if own is None or pair is None else replace(own, keys=pair[0], mass=pair[1])
            for own, pair in zip(self.runs, arrays, strict=True)
        ]
        return replace(self, runs=runs)

    def outline(self) -> Part:
        """Without its `arrays`."""
        return self.with_arrays([(None, None)] * len(self.runs))

    def drop_arrays(self) -> None:
        """Become its `outline`, so that the pieces still to come from a `cut` are outlines too."""
        for runs in self.runs:
            if runs is not None:
                runs.keys = runs.mass = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[object, ...]:
        """Small groups would otherwise take several times the space of their rows."""
        runs = [None if own is None else _PackedRuns.of(own) for own in self.runs]
        return _unpacked, (packed(self.keys), self.answers, runs)


def _unpacked(
    keys: bytes, answers: list[dict[int, Partial]], runs: list[_PackedRuns | None]
) -> Part:
    return Part(unpacked(keys), answers, [None if own is None else own.runs() for own in runs])


class _PackedRuns(NamedTuple):
    ends: Runs  # with the first bounds, and `above` and `below` for the groups that were `cut`
    sizes: Array
    cut: Array

    @staticmethod
    def of(runs: Runs) -> _PackedRuns:
        sizes, cut = sizes_of(runs.bounds), np.flatnonzero(runs.above.any(0) | runs.below.any(0))
        above, below = runs.above[:, cut], runs.below[:, cut]
        ends = replace(runs, bounds=runs.bounds[:, :1], above=above, below=below)
        return _PackedRuns(ends, sizes.astype(np.min_scalar_type(sizes.max(initial=0))), cut)

    def runs(self) -> Runs:
        ends = self.ends
        bounds = ends.bounds + np.stack([offsets_of(own.astype(np.int64)) for own in self.sizes])
        above, below = np.zeros((2, *ends.above.shape[:-1], self.sizes.shape[1]))
        above[:, self.cut], below[:, self.cut] = ends.above, ends.below
        return replace(ends, bounds=bounds, above=above, below=below)


def packed(
    frame: pl.DataFrame, compression: Literal["uncompressed", "lz4", "zstd"] = "zstd"
) -> bytes:
    return frame.write_ipc(None, compression=compression).getvalue() if frame.width else b""


def unpacked(content: bytes) -> pl.DataFrame:
    return pl.read_ipc(io.BytesIO(content)) if content else pl.DataFrame()


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """Text in Polars is a view that would keep its whole batch alive; a round trip copies it."""
    plain = all(dtype.is_numeric() for dtype in frame.dtypes)
    return frame if plain else unpacked(packed(frame, "uncompressed"))


def common_numbers(keys: Sequence[pl.DataFrame]) -> tuple[pl.DataFrame, list[Array]]:
    """All the distinct keys, and the number among them of each one given."""
    if not keys[0].width:
        return keys[0], [np.zeros(1, np.int64)] * len(keys)
    distinct, groups = number_groups(pl.concat(keys))
    assert groups.codes is not None
    ends = offsets_of(np.array([own.height for own in keys]))[1:-1]
    return distinct, np.split(groups.codes.astype(np.int64), ends)


def _rows_of(keys: pl.DataFrame, numbers: Array) -> pl.DataFrame:
    return keys[numbers] if keys.width else pl.DataFrame()


def _key_bytes(runs: Runs) -> int:
    return runs.keys.nbytes + runs.mass.nbytes


def _between(partial: Partial, first: int, stop: int, origin: int) -> Partial:
    found = take(partial, slice(*partial["group"].searchsorted([first, stop])))
    return {**found, "group": found["group"] - origin}
