"""Building a result with a row for each step in place: joining pieces would double the time."""

import threading

import numpy as np

from scoresweep.engine.summary import Partial


class Collector:
    """Takes the partials of numbered pieces from any thread, and lays them end to end."""

    def __init__(self, room: int, only_group: int | None) -> None:
        self._room, self._only_group = room, only_group
        self._columns: Partial = {}
        # A piece that comes ahead of its turn is left to the thread that adds the one before it.
        self._early: dict[int, list[Partial]] = {}
        self._turn = self._size = 0
        self._placing = threading.Lock()

    def add(self, piece: int, partials: list[Partial]) -> None:
        self._early[piece] = partials
        for start, parts in iter(self._place_next, None):
            for partial in parts:
                rows = slice(start, start := start + len(partial["group"]))
                for name, column in self._columns.items():
                    column[rows] = partial[name]

    def _place_next(self) -> tuple[int, list[Partial]] | None:
        with self._placing:
            if (partials := self._early.pop(self._turn, None)) is None:
                return None
            if not self._turn:  # Pages that are never written take no memory.
                self._columns = {
                    name: np.empty(self._room, values.dtype)
                    for name, values in partials[0].items()
                    if name != "group" or self._only_group is None
                }
            start = self._size
            self._turn += 1
            self._size += sum(len(partial["group"]) for partial in partials)
            return start, partials

    def result(self) -> Partial:
        size, mostly_used = self._size, 2 * self._size > self._room
        found = {n: c[:size] if mostly_used else c[:size].copy() for n, c in self._columns.items()}
        if self._only_group is not None:
            found["group"] = np.broadcast_to(np.int64(self._only_group), size)
        return found
