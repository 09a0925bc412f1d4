"""How calls scale: two threads against one, and the share of one thread's time that holds the GIL.

The inverse of that share caps the gain from any number of cores.
"""

import ctypes
import sys
import threading
import time
from functools import cache

import numba
import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from inputs import inputs_of

CALLS = {
    "roc_auc": (0.03, lambda data: ss.roc_auc(*data.numpy.values())),
    "evaluate": (0.03, lambda data: ss.evaluate(data.frame, "y", "s")["roc_auc"]),
    "lift_table": (0.05, lambda data: ss.lift_table(*data.numpy.values())["positive_rate"]),
    "roc_curve": (0.05, lambda data: ss.roc_curve(*data.numpy.values())["tpr"][::1000]),
    "bootstrap": (
        0.05,
        lambda data: ss.bootstrap(*data.frame[:200_000], "roc_auc", resamples=200, seed=0).low,
    ),
    "streamed": (
        0.08,
        lambda data: ss.evaluate(pl.LazyFrame(data.frame), "y", "s", memory_limit="128MB")[
            "roc_auc"
        ],
    ),
}


@cache
def _watcher():
    """In CPython 3.11, there is no current thread state while nobody holds the GIL."""
    holder = ctypes.CFUNCTYPE(ctypes.c_size_t)(("_PyThreadState_UncheckedGet", ctypes.pythonapi))

    @numba.njit("void(int64[::1])", nogil=True)
    def watch(counts):
        while not counts[2]:
            counts[int(holder() != 0)] += 1

    return watch


def gil_share(call, seconds=0.5):
    counts = np.zeros(3, np.int64)  # free, held, and a signal to stop
    watcher = threading.Thread(target=_watcher(), args=[counts], daemon=True)
    watcher.start()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        call()
    counts[2] = 1
    watcher.join()
    return float(counts[1] / counts[:2].sum())


@pytest.mark.headline
@pytest.mark.parametrize("name", CALLS)
def test_two_threads(race, size, name):
    most_held, call = CALLS[name]

    def on(threads, data):
        ss.set_threads(threads)
        try:
            return call(data)
        finally:
            ss.set_threads(None)

    inputs = inputs_of("plain", size(10_000_000))
    race(lambda data: on(2, data), {"one thread": lambda data: on(1, data)}, inputs, target=1.85)
    if sys.version_info < (3, 12):
        race.figure("GIL share", gil_share(lambda: on(1, inputs[0])), at_most=most_held)
