"""The time from a new process to its first AUC: python benchmarks/startup.py"""

import compileall
import os
import subprocess
import sys
import tempfile

import scoresweep
from scale import median_time

PROGRAM = """
import numpy as np
from {} import {} as auc
rng = np.random.default_rng(0)
auc(rng.random({rows}) < 0.1, rng.random({rows}))
"""


def compile_bytecode():
    """As pip did for the peers. An editable install may compile its source at each start."""
    compileall.compile_dir(scoresweep.__path__[0], quiet=1)


def seconds(module, function, rows, cache=None):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            program = PROGRAM.format(module, function, rows=rows)
            environment = os.environ | {"NUMBA_CACHE_DIR": cache or empty}
            subprocess.run([sys.executable, "-c", program], env=environment, check=True)

    return median_time(run, rounds=5)


if __name__ == "__main__":
    compile_bytecode()
    for size in (1000, 1_000_000):
        theirs = seconds("sklearn.metrics", "roc_auc_score", size)
        with tempfile.TemporaryDirectory() as filled:
            warm, cold = (seconds("scoresweep", "roc_auc", size, cache) for cache in (filled, None))
        print(
            f"{size:,} rows: scikit-learn {theirs:.2f} s; filled cache {warm:.2f} s "
            f"({warm / theirs:.2f}x); empty cache {cold:.2f} s ({cold / theirs:.2f}x)"
        )
