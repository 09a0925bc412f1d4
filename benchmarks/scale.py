"""Peak memory and time on very large inputs. Each measurement runs in a new process.

    python benchmarks/scale.py memory            extra memory, and 100M rows against 10M
    python benchmarks/scale.py files FOLDER      200M rows in Parquet (8 GB of disk)
    python benchmarks/scale.py billion FOLDER    1 billion rows (19 GB)

Files are made in FOLDER once, and used again. `files` takes another number of millions after it.
Linux only: peak memory is read from /proc.
"""

import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import scoresweep as ss
from by_hand import in_duckdb
from inputs import scored

M = 1_000_000
FILE_ROWS = 10 * M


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


def files_in(folder, rows, wide):
    """Of 10M rows each, with 1% positives. Wide ones add tied scores, weights and groups."""
    paths = [
        Path(folder, f"{'wide' if wide else 'plain'}-{at}.parquet")
        for at in range(rows // FILE_ROWS)
    ]
    for at, path in enumerate(paths):
        if not path.exists():
            rng = np.random.default_rng(at)
            columns = scored(rng, FILE_ROWS, 0.01)
            if wide:
                columns["tied"], columns["w"] = columns["s"].round(4), rng.random(FILE_ROWS)
                columns["g"] = rng.integers(1000, size=FILE_ROWS, dtype=np.int32)
            pl.DataFrame(columns).write_parquet(draft := path.with_suffix(".draft"), mkdir=True)
            draft.rename(path)
    return [str(path) for path in paths]


def ours(paths, score="s", **options):
    return ss.evaluate(pl.scan_parquet(paths), "y", score, **options)["roc_auc"][0]


def duckdb_on_ties(paths):
    rows = duckdb.read_parquet(paths).project("y, tied as s")
    return in_duckdb(["roc_auc", "average_precision"], rows)["roc_auc"][0]


WAYS = {
    "distinct": ours,
    "weighted": partial(ours, weight="w"),
    "1,000 groups": partial(ours, by="g"),
    "tied": partial(ours, score="tied"),
    "tied, DuckDB": duckdb_on_ties,
}


def measure(way, paths, rounds):
    """The time of each round, the peak memory, the bytes written and the AUC."""
    WAYS[way](paths[:3])  # loads the kernels
    before = written()
    seconds, aucs = zip(*(timed(lambda: WAYS[way](paths)) for _ in range(rounds)), strict=True)
    return seconds, resident("VmHWM"), (written() - before) / rounds, aucs[0]


def written():
    return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])


def report(way, paths, rounds=3):
    each, peak, spilled, auc = in_new_process(measure, way, paths, rounds)
    rows, seconds = len(paths) * FILE_ROWS, statistics.median(each)
    print(
        f"{rows // M}M rows, {way}: {seconds:.2f} s (at first {each[0]:.2f} s), "
        f"peak {peak / 2**30:.2f} GiB, {spilled / rows:.1f} bytes a row spilled"
    )
    return seconds / rows, auc


def files(folder, millions=200):
    paths = in_new_process(files_in, folder, int(millions) * M, True)
    times, aucs = zip(*(report(way, paths) for way in WAYS), strict=True)
    np.testing.assert_allclose(aucs[3], aucs[4], rtol=1e-12)
    distinct, weighted, grouped, tied, peer = times
    print(f"Tied: {peer / tied:.2f}x DuckDB (target 1.3x)")
    print(f"Weighted: {weighted / distinct:.2f}x the time of distinct (target at most 2.5x)")
    print(f"1,000 groups: {grouped / distinct:.2f}x the time of distinct (target at most 2.5x)")


def billion(folder):
    paths = in_new_process(files_in, folder, 1000 * M, False)
    (few, _), (many, _) = report("distinct", paths[:20]), report("distinct", paths)
    print(f"Time for a row: {many / few:.2f}x that at 200M rows (target at most 1.5x)")


if __name__ == "__main__":
    {"memory": memory, "files": files, "billion": billion}[sys.argv[1]](*sys.argv[2:])
