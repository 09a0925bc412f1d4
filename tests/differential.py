"""Generated cases against the oracle, over types, ties, weights, groups and paths.

The tests run a few hundred. For a long run: python tests/differential.py 100000
"""

import sys

import numpy as np

import contract
import samples
import scoresweep as ss
from sizes import SIZES, sized

CURVES = {"curves": ss.curves, "streamed curves": contract.streamed(ss.curves)}
PATHS = [*contract.INTERFACES, *CURVES]


def run_case(path, seed):
    rng = np.random.default_rng([seed, PATHS.index(path)])
    groups = samples.pick(rng, [1, 1, 2, 5])
    frame, by = samples.frame(rng, groups), "g" if groups > 1 else None
    with sized(samples.pick(rng, list(SIZES))):
        if path in CURVES:
            contract.check_curves(CURVES[path], frame, by)
        else:
            contract.check(contract.INTERFACES[path], frame, by, samples.rule(rng))


if __name__ == "__main__":
    cases, failures = int(sys.argv[1]), 0
    for case in range(cases):
        seed, path = case // len(PATHS), PATHS[case % len(PATHS)]
        try:
            run_case(path, seed)
        except Exception as error:
            failures += 1
            print(f"run_case({path!r}, {seed}): {error!r}")
    print(f"{cases - failures} passed, {failures} failed")
    sys.exit(failures > 0)
