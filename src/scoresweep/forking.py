"""Polars' threads do not survive a fork, and whatever needs them then waits for ever."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from scoresweep.aliases import pl

_IMPORTED_IN = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among the flags in /proc/self/stat


def require_polars_threads() -> None:
    """Call before a Polars query, file operation, sort, join or gather. It knows only Linux."""
    _check_process(os.getpid())


@cache
def _check_process(pid: int) -> None:
    with suppress(OSError):
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        if (flags & _FORKED_WITHOUT_EXEC or pid != _IMPORTED_IN) and not _pool_is_alive():
            raise RuntimeError(
                "This call needs Polars' threads, which were lost when this process was forked "
                'from one that had used Polars. Start workers with "spawn" instead, as in '
                'multiprocessing.get_context("spawn").'
            )


def _pool_is_alive() -> bool:
    threads = Path("/proc/self/task")
    earlier = set(threads.iterdir())
    pl.thread_pool_size()  # starts the pool, unless this process or its parent has
    first = os.fsencode(os.environ.get("POLARS_THREAD_NAME", "polars") + "-0")[:15]
    return any(
        thread not in earlier or (thread / "comm").read_bytes().rstrip() == first
        for thread in threads.iterdir()
    )
