"""Timing a case: our call, and every peer's once its answer is checked."""

import itertools
import statistics
import time
import warnings
from functools import lru_cache

import numpy as np

from inputs import Input

LARGE = 1_000_000
# On a large input, peers first run on one part in so many. Those far behind go no further.
HEATS = 400, 20
FAR_BEHIND, CHEAP_SECONDS, SLOW_SECONDS = 2.5, 0.025, 2
_peer_times = {}


@lru_cache(maxsize=1)
def _inputs(shape, rows):
    """Small inputs take turns, or the branch predictor would learn one by heart."""
    return [Input(shape, rows, seed) for seed in range(max(min(100_000 // rows, 30), 1))]


def _time(call, inputs, seconds, fewest=1):
    """The median time of calls that take about `seconds` in all, and the last input and result."""
    times = []
    for data in itertools.cycle(inputs):
        started = time.perf_counter()
        found = call(data)
        times.append(time.perf_counter() - started)
        if sum(times) > seconds and len(times) >= fewest:
            return statistics.median(times), data, found
        del found


def race(case):
    """Our time, and each finalist's. Raises AssertionError where a peer's answer differs."""
    ours, peers, answer, tolerance = case.contenders()
    inputs = [data.prepared(case.interface) for data in _inputs(case.shape, case.rows)]
    seconds = 0.3 if case.rows >= 100_000 else 0.05

    def run(name, inputs, seconds):
        with warnings.catch_warnings(action="ignore"):
            taken, data, found = _time(peers[name], inputs, seconds)
            if answer is not None:
                np.testing.assert_allclose(
                    answer(found), answer(ours(data)), tolerance, tolerance, err_msg=name
                )
        return taken

    if case.peers_key not in _peer_times:
        names = list(peers)
        small = [inputs[0].part(n).prepared(case.interface) for n in HEATS if case.rows >= LARGE]
        for name in names:
            run(name, small[:1] or inputs, 0)  # loads what it needs
        for data in small if len(names) > 1 else ():
            times = {name: run(name, [data], 0) for name in names}
            limit = max(FAR_BEHIND * min(times.values()), CHEAP_SECONDS)
            names = [name for name in names if times[name] <= limit]
        times = _peer_times[case.peers_key] = {name: run(name, inputs, seconds) for name in names}
        # One call may have paid for fresh memory, so the fastest gets another chance.
        for name in sorted(times, key=times.get)[:1]:
            if times[name] < SLOW_SECONDS:
                times[name] = min(times[name], run(name, inputs, seconds))
    with warnings.catch_warnings(action="ignore"):
        ours(inputs[0])
        # Ours has no second chance, so it runs for longer than a busy moment of the machine lasts.
        return _time(ours, inputs, 4 * seconds, fewest=3)[0], _peer_times[case.peers_key]
