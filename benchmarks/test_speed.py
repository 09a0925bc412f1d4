"""Times every contender of every case in the suites named by SCORESWEEP_SUITES. See run.py."""

import itertools
import os
import time
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest

from cases import DATA, FLOOR, OURS, SUITES
from inputs import Input
from jobs import JOBS

CASES = dict.fromkeys(
    case for name in os.environ.get("SCORESWEEP_SUITES", "quick").split() for case in SUITES[name]
)
# Cases that share an input run together, so that it is made once.
RUNS = [
    (case, name)
    for case in sorted(CASES, key=lambda c: (c.rows, c.shape))
    for name in case.contenders()[0]
]
SECONDS_EACH = 0.05
LARGE = 1_000_000
_our_answers, _times = {}, {}


@lru_cache(maxsize=1)
def inputs_of(shape, rows):
    """Small inputs take turns, or the branch predictor would learn one by heart."""
    return [Input(shape, rows, seed) for seed in range(max(min(100_000 // rows, 30), 1))]


def reason_to_skip(case, name):
    """A large input takes a peer seconds, so it is timed only where it might be the fastest."""
    if case.rows < LARGE or case.only is not None or name in (OURS, FLOOR):
        return None
    if case.interface in DATA[1:] and replace(case, interface="numpy", target=2) in _times:
        return "its time on NumPy arrays stands for every container"
    smaller = _times.get(replace(case, rows=100_000, target=2), {})
    if name in smaller and smaller[name] > 3 * min(smaller.values()):
        return "it was over three times slower than another peer on 100,000 rows"
    return None


def check(case, contenders, answer, data, found):
    if (case, data.rows) not in _our_answers:
        _our_answers[case, data.rows] = answer(contenders[OURS](data))
    tolerance = JOBS[case.job].tolerance if case.job in JOBS else 1e-9
    tolerance = 1e-5 if case.shape == "float32" else tolerance
    expected = _our_answers[case, data.rows]
    np.testing.assert_allclose(answer(found), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("case", "name"), RUNS, ids=str)
def test_speed(benchmark, case, name):
    if reason := reason_to_skip(case, name):
        pytest.skip(reason)
    contenders, answer = case.contenders()
    call, inputs = contenders[name], inputs_of(case.shape, case.rows)
    inputs = [
        data.prepared(case.interface)
        for data in inputs[: 1 if case.interface == "command" else None]
    ]
    is_peer = name not in (OURS, FLOOR)
    if not is_peer:
        _our_answers.clear()

    if is_peer and case.rows >= LARGE:
        # A call takes seconds, so the check before it is on fewer rows, and another follows.
        small = Input(case.shape, 20_000)
        check(case, contenders, answer, small, call(small))
        rounds = 3 if case.target > 2 and name != "scikit-learn" else 1
    else:
        found = call(inputs[0])  # also loads the kernels
        if is_peer:
            check(case, contenders, answer, inputs[0], found)
        started = time.perf_counter()
        call(inputs[0])
        seconds = time.perf_counter() - started
        fewest = 1 if seconds > 0.5 else 3 if seconds > 0.15 else 15 if case.target > 2 else 5
        rounds = int(np.clip(SECONDS_EACH / seconds, fewest, 300))

    turns = itertools.cycle(inputs)
    benchmark.group, benchmark.extra_info = str(case), {"case": str(case), "contender": name}
    found = benchmark.pedantic(lambda: call(next(turns)), rounds=rounds)
    if is_peer and case.rows >= LARGE:
        check(case, contenders, answer, inputs[0], found)
    if is_peer and case.only is None:
        _times.setdefault(replace(case, target=2), {})[name] = benchmark.stats["median"]
