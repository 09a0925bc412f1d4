"""A race: pytest-benchmark times our call and its rivals, and their answers must agree."""

import copy
import timeit
from functools import partial

import numpy as np

OURS, SCIKIT, BY_HAND, LIBRARY = "scoresweep", "scikit-learn", "NumPy", "library"
SECONDS = 0.3  # for the rounds of one rival; ours has twice as long
FAR_BEHIND, CHEAP_SECONDS, SLOW_SECONDS = 2.5, 0.04, 0.7


def kind_of(rival):
    return next((kind for kind in (SCIKIT, BY_HAND) if rival.startswith(kind)), LIBRARY)


def _trial(call, data):
    """A rough time, to plan by. The first call may load or compile, so it is left out."""
    return timeit.timeit(partial(call, data), partial(call, data), number=1)


class Race:
    def __init__(self, benchmark, name, in_readme):
        self._benchmark, self._in_readme = benchmark, in_readme
        benchmark.group = name
        self.figures = benchmark.extra_info

    def __call__(self, ours, rivals, inputs=(None,), *, heats=(), rounds=None, **terms):
        """Each contender is a function of one of `inputs`, which take turns.

        Rivals first run on the smaller inputs in `heats`, and those far behind stop there. `rounds`
        gives a number of calls by name, in place of a trial. Of the `terms`, `answer` makes numbers
        of a result, which must agree within `tolerance`; `scale` multiplies the time of rivals that
        do only a part of the work; the rest are targets.
        """
        answer, tolerance = terms.pop("answer", lambda found: found), terms.pop("tolerance", 1e-9)
        rounds, seconds, results = dict(rounds or {}), {}, {}

        def check(found):
            for name in rivals if answer else ():
                theirs, own = answer(found[name]), answer(found[OURS])
                np.testing.assert_allclose(theirs, own, tolerance, tolerance, err_msg=name)

        for data in (heats or inputs)[:1] if self._benchmark.disabled else heats[:1]:
            check({name: call(data) for name, call in {**rivals, OURS: ours}.items()})
        if self._benchmark.disabled:
            self._benchmark(int)  # or it would be reported as unused
            return
        for data in heats:
            times = {name: timeit.timeit(partial(rivals[name], data), number=1) for name in rivals}
            cheap = 0 if data is heats[-1] else CHEAP_SECONDS  # start-up may hide a quick one
            limit = max(FAR_BEHIND * min(times.values()), cheap)
            kept = [name for name in times if times[name] <= limit or self._is_shown(name, times)]
            rivals = {name: rivals[name] for name in kept}
            for name in kept:
                expected = times[name] * inputs[0].rows / data.rows
                is_lost = times[name] > limit and expected > SLOW_SECONDS
                rounds[name] = 1 if is_lost else _rounds(expected)
        for name, call in {**rivals, OURS: ours}.items():
            count = rounds.get(name) or _rounds(_trial(call, inputs[0]) / (1 + (name == OURS)))
            seconds[name], results[name] = self._time(name, call, inputs, count)
        check(results)
        scale = terms.pop("scale", 1)
        seconds |= {name: scale * seconds[name] for name in rivals}
        self.figures["seconds"] = seconds
        if rivals:
            self._ratios(seconds[OURS], {name: seconds[name] for name in rivals}, **terms)

    def figure(self, name, value, at_least=None, at_most=None):
        """Keep a figure with the row's times. A missed target is shown, and fails nothing."""
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        target = f"at least {at_least}" if at_least else at_most and f"at most {at_most}"
        self.figures[name] = {"value": value, "target": target, "met": bool(met)}

    def _ratios(self, ours, rivals, target=None, over_libraries=None, time_at_most=None):
        if time_at_most:
            self.figure("time over the other's", ours / min(rivals.values()), at_most=time_at_most)
            return
        self.figure("ratio", min(rivals.values()) / ours, target)
        if over_libraries:
            best = min(seconds for name, seconds in rivals.items() if kind_of(name) != BY_HAND)
            self.figure("over libraries", best / ours, over_libraries)

    def _is_shown(self, name, times):
        """The best of each kind is timed in full, but scikit-learn only for the README."""
        best = min(seconds for other, seconds in times.items() if kind_of(other) == kind_of(name))
        return times[name] <= 1.2 * best and (self._in_readme or kind_of(name) != SCIKIT)

    def _time(self, name, call, inputs, rounds):
        """The median time, and the result for the first input. A fixture times only one call."""
        timer = self._benchmark if name == OURS else copy.copy(self._benchmark)
        timer.name, timer.fullname = name, f"{timer.fullname}: {name}"
        timer.extra_info = self.figures if name == OURS else {}
        turns = (((inputs[left % len(inputs)],), {}) for left in reversed(range(rounds)))
        found = timer.pedantic(call, setup=turns.__next__, rounds=rounds)
        return timer.stats.stats.median, found


def _rounds(seconds):
    return min(max(int(SECONDS / seconds), 3), 1000)
