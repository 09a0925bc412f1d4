"""Times every contender of every case in the suites named by SCORESWEEP_SUITES. See run.py."""

import itertools
import os
import time
from functools import lru_cache

import numpy as np
import pytest

from cases import DATA, FLOOR, OURS, SUITES
from inputs import Input
from jobs import JOBS

CASES = dict.fromkeys(
    case for name in os.environ.get("SCORESWEEP_SUITES", "quick").split() for case in SUITES[name]
)
RUNS = [(case, name) for case in CASES for name in case.contenders()[0]]
SECONDS_EACH = 0.1
_our_answer, _times = {}, {}


@lru_cache(maxsize=1)
def inputs_of(shape, rows):
    """Small inputs take turns, or the branch predictor would learn one by heart."""
    return [Input(shape, rows, seed) for seed in range(max(min(100_000 // rows, 30), 1))]


def is_far_behind(case, name):
    """A large input takes a peer as long in any container, so a slow one is timed only once."""
    earlier = _times.get((case.job, case.shape, case.rows), {})
    if case.rows < 1_000_000 or case.interface not in (*DATA, "streamed") or name not in earlier:
        return False
    return earlier[name] > 1.5 * min(earlier.values()) and case.only is None


@pytest.mark.parametrize(("case", "name"), RUNS, ids=str)
def test_speed(benchmark, case, name):
    if is_far_behind(case, name):
        pytest.skip("another peer is much faster")
    contenders, answer = case.contenders()
    call, inputs = contenders[name], inputs_of(case.shape, case.rows)
    if case.interface == "command":
        inputs = inputs[:1]
    data = inputs[0].prepared(case.interface)
    if name in (OURS, FLOOR) or case.rows < 1_000_000:
        call(data)  # loads the kernels
    started = time.perf_counter()
    found = call(data)
    seconds = time.perf_counter() - started
    if name == OURS:
        _our_answer.clear()
        _our_answer[case] = answer(found)
    elif name != FLOOR:
        expected = _our_answer[case] if case in _our_answer else answer(contenders[OURS](inputs[0]))
        tolerance = JOBS[case.job].tolerance if case.job in JOBS else 1e-9
        tolerance = 1e-5 if case.shape == "float32" else tolerance
        np.testing.assert_allclose(answer(found), expected, rtol=tolerance, atol=tolerance)
    del found
    for data in inputs[1:]:
        data.prepared(case.interface)

    turns = itertools.cycle(inputs)
    rounds = int(np.clip(SECONDS_EACH / seconds, 9 if name == OURS else 3, 300))
    if seconds > 0.3 and (name != OURS or seconds > 1):
        rounds = 3 if case.target > 2 and seconds < 1.5 else 1
    benchmark.group, benchmark.extra_info = str(case), {"case": str(case), "contender": name}
    benchmark.pedantic(lambda: call(next(turns)), rounds=rounds)
    if name not in (OURS, FLOOR) and case.interface == "numpy" and case.only is None:
        _times.setdefault((case.job, case.shape, case.rows), {})[name] = benchmark.stats["median"]
