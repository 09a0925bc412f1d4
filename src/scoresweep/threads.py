"""The thread pool. Kernels release the GIL, so plain threads use every core."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from scoresweep import tuning
from scoresweep.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256
_CGROUPS = Path("/sys/fs/cgroup")
_chosen: int | None = None
_MOST_WORKERS = max(os.cpu_count() or 1, 4)
_own = threading.local()
_workers: list[threading.Thread]
_jobs: SimpleQueue[Callable[[], None]]


def set_threads(count: int | None) -> None:
    """Set how many threads large inputs use, for the whole process.

    Parameters
    ----------
    count : int or None
        From 1 to 256. None restores the default: `SCORESWEEP_THREADS` if it is set, and otherwise
        the least of the process's CPU affinity, its container's quota and `OMP_NUM_THREADS`.

    Examples
    --------
    >>> set_threads(1)
    >>> get_threads()
    1
    >>> set_threads(None)
    """
    global _chosen
    if count is not None and (type(count) is not int or not 1 <= count <= MAX_THREADS):
        given = count if type(count) is int else f"a value of type {type(count).__name__}"
        raise InputError(f"threads must be None or an int from 1 to {MAX_THREADS}, not {given}.")
    _chosen = count


def get_threads() -> int:
    """The number of threads that a large input would use now.

    Returns
    -------
    int
        Change it with `set_threads`.

    Examples
    --------
    >>> get_threads() >= 1
    True
    """
    if count := _chosen or _count_in("SCORESWEEP_THREADS"):
        return min(count, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = cores or 1, _container_quota(_CGROUPS), _count_in("OMP_NUM_THREADS"), MAX_THREADS
    return min(limit for limit in limits if limit)


def _count_in(variable: str) -> int:
    outermost = os.environ.get(variable, "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


@cache
def _container_quota(root: Path) -> int:
    """Cores allowed by the cgroup (v2 or v1) of this process and its parents; 0 if unlimited."""
    folders = [root]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        folders += [root / folder for folder in (own, *own.parents)]
    sources = [[folder / "cpu.max"] for folder in folders]
    sources.append([root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"])
    quotas = []
    for files in sources:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=0)


def threads_for(rows: int) -> int:
    if rows < tuning.THREADED_ROWS or getattr(_own, "has_plenty", False):
        return 1
    return min(get_threads(), 2 * rows // tuning.THREADED_ROWS)


def sharers_for(rows: int) -> int:
    """Threads for work that each must prepare for itself, holding the GIL.

    That grows with their number as the rest shrinks, so the best number is a root of the rows.
    """
    return min(threads_for(rows), max(math.isqrt(2 * rows // tuning.THREADED_ROWS), 2))


def slices(start: int, stop: int, size: int) -> list[slice]:
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]


def thread_shares(rows: int, least: int = 1) -> list[slice]:
    """Equal slices of the rows: one for each thread, or more where they would be very long."""
    threads = sharers_for(rows)
    rounds = rows // (threads * tuning.TASK_ROWS) + 1
    return slices(0, rows, max(-(-rows // (threads * rounds)), least, 1))


class Task:
    """Work for a pool of at least `workers` threads, or for `wait` if none has taken it by then.

    `concurrent.futures` takes its locks in Python code, where Ctrl-C can leave one held for ever.
    """

    def __init__(self, work: Callable[[], object], workers: int = 1) -> None:
        self._unstarted, self._busy = [work], threading.Lock()
        self._errors: list[BaseException] = []
        with suppress(RuntimeError):  # no new threads, as while the interpreter exits
            while len(_workers) < min(workers, _MOST_WORKERS):
                worker = threading.Thread(target=_serve, name="scoresweep", daemon=True)
                worker.start()
                _workers.append(worker)
        if _workers:
            _jobs.put(self.finish)

    def finish(self) -> None:
        """Return when the work has ended, well or not."""
        with self._busy:
            try:
                if self._unstarted:
                    self._unstarted.pop()()
            except BaseException as error:
                self._errors.append(error)

    def wait(self) -> None:
        """Return when the work is done, or raise its error."""
        self.finish()
        if self._errors:
            raise self._errors.pop()


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`work` on each item, in order, on as many threads as `rows` of input deserve.

    No item may wait for another: after an error or Ctrl-C, the other may never run.
    """
    most = threads_for(rows) if len(items) > 1 else 1
    if (threads := min(most, len(items))) <= 1:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets = deque(range(len(items)))

    def drain() -> None:
        try:
            # With several items for each thread, to share out the work within one would only cost.
            _own.has_plenty = len(items) >= 4 * most
            while True:
                try:
                    index = tickets.popleft()
                except IndexError:
                    return
                results[index] = work(items[index])
        finally:
            _own.has_plenty = False
            tickets.clear()

    # The caller works too, so it finishes even when other callers hold the whole pool.
    helpers: list[Task] = []
    try:
        helpers.extend(Task(drain, threads) for _ in range(threads - 1))
        drain()
    finally:
        tickets.clear()
        for helper in helpers:
            helper.finish()
    for helper in helpers:
        helper.wait()
    return results


def _serve() -> None:
    while True:
        _jobs.get()()


def _empty_pool() -> None:
    global _workers, _jobs
    _workers, _jobs = [], SimpleQueue()


_empty_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_empty_pool)  # the parent's threads are gone
