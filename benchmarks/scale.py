"""Peak memory and time on very large inputs. Each measurement runs in a new process.

    python benchmarks/scale.py memory     extra memory, and 100M rows against 10M
    python benchmarks/scale.py streaming  200M rows in Parquet (6 GB of temporary disk)
    python benchmarks/scale.py billion    1 billion rows in Parquet (20 GB of temporary disk)

Linux only: peak memory is read from /proc.
"""

import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

import scoresweep as ss
from inputs import scored

M = 1_000_000


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def timed(call):
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def median_time(call, rounds=7):
    call()
    return statistics.median(timed(call)[0] for _ in range(rounds))


def three_answers(y, s, w=None):
    ordered = ss.sweep(y, s, weight=w)
    return ordered.roc_auc(), ordered.average_precision(), ordered.best_fbeta()


def extra_bytes_a_row(share, weighted):
    rng, rows = np.random.default_rng(0), 10 * M
    columns = scored(rng, rows, share) | ({"w": rng.random(rows)} if weighted else {})
    three_answers(**{name: values[:200_000] for name, values in columns.items()})
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    three_answers(**columns)
    return (resident("VmHWM") - before) / rows


def seconds_for(rows, name):
    y, s = scored(np.random.default_rng(0), rows).values()
    calls = {
        "roc_auc": lambda: ss.roc_auc(y, s),
        "np.sort": lambda: np.sort(s),
        "sweep and roc_auc": lambda: ss.sweep(y, s).roc_auc(),
        "roc_auc_ci": lambda: ss.roc_auc_ci(y, s),
    }
    return median_time(calls[name])


def memory():
    for share, weighted in [(0.1, False), (0.5, False), (0.1, True)]:
        extra = in_new_process(extra_bytes_a_row, share, weighted)
        print(
            f"10M rows, {share:.0%} positives{', weighted' * weighted}: "
            f"{extra:.1f} extra bytes a row"
        )
    for rows, name in [
        (10, "roc_auc"),
        (100, "roc_auc"),
        (10, "np.sort"),
        (10, "sweep and roc_auc"),
        (10, "roc_auc_ci"),
    ]:
        print(f"{name}, {rows}M rows: {1000 * in_new_process(seconds_for, rows * M, name):.1f} ms")


def write_files(folder, rows, share):
    for at in range(rows // (10 * M)):
        pl.DataFrame(scored(np.random.default_rng(at), 10 * M, share)).write_parquet(
            f"{folder}/{at}.parquet"
        )


def evaluate_files(folder, collect):
    ss.evaluate(pl.scan_parquet(folder).head(M), "y", "s")  # loads the kernels

    def run():
        rows = pl.scan_parquet(folder)
        return ss.evaluate(rows.collect() if collect else rows, "y", "s")

    seconds, table = timed(run)
    return (
        seconds,
        resident("VmHWM"),
        table.select("roc_auc", "average_precision", "threshold").row(0),
    )


def measure_files(rows, share, ways, rounds):
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(write_files, folder, rows, share)
        # The ways take turns, so that neither always meets the colder memory.
        runs = {way: [] for way in ways}
        for way in ways * rounds:
            runs[way].append(in_new_process(evaluate_files, folder, way == "collected"))
    for way in ways:
        seconds, peaks, answers = zip(*runs[way], strict=True)
        np.testing.assert_allclose(answers[0], runs[ways[0]][0][2], rtol=1e-12)
        print(
            f"{rows // M}M rows, {share:.0%} positives, {way}: {statistics.median(seconds):.2f} s "
            f"({min(seconds):.2f} to {max(seconds):.2f}), peak {max(peaks) / 2**30:.2f} GiB"
        )


def streaming():
    for share in (0.01, 0.5):
        measure_files(200 * M, share, ["streamed", "collected"], rounds=5)


def billion():
    measure_files(1000 * M, 0.01, ["streamed"], rounds=1)


if __name__ == "__main__":
    {"memory": memory, "streaming": streaming, "billion": billion}[sys.argv[1]]()
