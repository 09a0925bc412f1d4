"""Peak memory, and inputs larger than memory. Linux only: the peak is read from /proc."""

import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from by_hand import in_duckdb

FILE_ROWS = 10_000_000
WAYS = {
    "distinct": {},
    "tied": {"score": "tied"},
    "weighted": {"weight": "w"},
    "groups": {"by": "g"},
}


def drawn(rows, share, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < share
    return y, 1 / (1 + np.exp(2 - 1.2 * y - rng.normal(size=rows))), rng.random(rows)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def from_proc(file, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self", file).read_text())[1])


def three_answers(y, s, w=None):
    ordered = ss.sweep(y, s, weight=w)
    return ordered.roc_auc(), ordered.average_precision(), ordered.best_fbeta()


def extra_bytes(rows, share, columns):
    arrays = drawn(rows, share)[:columns]
    three_answers(*(values[:200_000] for values in arrays))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = from_proc("status", "VmRSS")
    three_answers(*arrays)
    return 1024 * (from_proc("status", "VmHWM") - before)


@pytest.mark.memory
@pytest.mark.parametrize(
    ("share", "columns"), [(0.1, 2), (0.5, 2), (0.1, 3)], ids=["plain", "balanced", "weighted"]
)
def test_a_sweep_and_its_answers(race, size, share, columns):
    rows = size(10_000_000)
    race(lambda arrays: three_answers(*arrays), {}, [drawn(rows, share)[:columns]], answer=None)
    race.figure("extra bytes a row", in_new_process(extra_bytes, rows, share, columns) / rows)


def files_in(folder, count, rows):
    """With 1% positives. They are made once, and used again."""
    paths = [folder / f"{rows}-{at}.parquet" for at in range(count)]
    for at, path in enumerate(paths):
        if not path.exists():
            y, s, w = drawn(rows, 0.01, at)
            columns = {
                "y": y,
                "s": s,
                "tied": s.round(4),
                "w": w,
                "g": (w * 1e9 % 1000).astype("i4"),
            }
            pl.DataFrame(columns).write_parquet(draft := path.with_suffix(".draft"), mkdir=True)
            draft.rename(path)
    return [str(path) for path in paths]


def evaluate(paths, score="s", **options):
    return ss.evaluate(pl.scan_parquet(paths), "y", score, **options)["roc_auc"][0]


def in_sql(paths):
    rows = duckdb.read_parquet(paths).project("y, tied as s")
    return in_duckdb(["roc_auc", "average_precision"], rows)["roc_auc"][0]


def peak_and_spill(paths, way):
    before = from_proc("io", "wchar")
    evaluate(paths, **WAYS[way])
    return from_proc("status", "VmHWM") / 2**20, from_proc("io", "wchar") - before


@pytest.mark.files
@pytest.mark.parametrize(
    ("count", "way"),
    [pytest.param(20, way, id=f"200M-{way}") for way in WAYS]
    + [pytest.param(100, "distinct", id="billion")],
)
def test_files(race, size, request, count, way):
    folder = request.config.getoption("folder") or pytest.skip("needs --folder")
    paths = files_in(folder, count, size(FILE_ROWS))
    ours = partial(evaluate, **WAYS[way])
    if way == "tied":
        race(ours, {"DuckDB": in_sql}, [paths], target=1.3)
    else:
        rivals = {} if way == "distinct" else {"distinct": evaluate}
        race(ours, rivals, [paths], answer=None, time_at_most=2.5)
    peak, spilled = in_new_process(peak_and_spill, paths, way)
    race.figure("peak GiB", peak)
    race.figure("bytes spilled a row", spilled / (count * size(FILE_ROWS)))
