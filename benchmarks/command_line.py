"""A CSV file through the command line, against a script: python benchmarks/command_line.py [ROWS]

Times are of whole processes, which take turns.
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scoresweep.demo import demo_rows
from startup import compile_bytecode

SCRIPT = """
import sys, polars, rapidstats
rows = polars.read_csv(sys.argv[1], columns=["label", "score"])
print(rapidstats.metrics.roc_auc(rows["label"], rows["score"]))
"""
OPTIONS = "--label", "label", "--score", "score", "--format", "json"


def timed(*arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def race(path, rounds=5):
    ours, theirs = [], []
    for _ in range(rounds):
        seconds, [row] = timed("-m", "scoresweep", "evaluate", path, *OPTIONS)
        ours.append(seconds)
        seconds, auc = timed("-c", SCRIPT, path)
        theirs.append(seconds)
        assert math.isclose(row["roc_auc"], auc, rel_tol=1e-6)
    return statistics.median(ours), statistics.median(theirs)


if __name__ == "__main__":
    compile_bytecode()
    rows = demo_rows(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        for table in (rows.select("label", "score"), rows):
            table.write_csv(path := Path(folder, "scores.csv"))
            ours, theirs = race(path)
            print(
                f"{table.height:,} rows, {table.width} columns: scoresweep {ours:.2f} s; "
                f"read_csv and rapidstats {theirs:.2f} s ({theirs / ours:.2f}x)"
            )
