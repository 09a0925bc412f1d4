import io
import sys
import tempfile

import numpy as np
import polars as pl
import psutil
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep.backends import lanes, progress, spill

ROWS = 400_000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < 0.01
    columns = {"y": y, "s": rng.normal(size=ROWS) + y, "w": rng.random(ROWS)}
    return pl.DataFrame(columns).with_columns(
        g=pl.format("shop {}", (pl.col("w") ** 8 * 900).cast(int))
    )


def source(batches):
    schema = next(iter(batches())).schema
    return register_io_source(
        lambda columns, *_: (b.select(columns or pl.all()) for b in batches()), schema=schema
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ci": 0.95, "metrics": ["roc_auc", "ks"]},
        {"by": "g", "weight": "w", "ci": 0.95},
        {"cutoff": [ss.Budget(share=0.01), ss.AtPrevalence(), ss.Maximize("mcc"), 0.5]},
    ],
)
def test_many_files_give_the_in_memory_answer(frame, options, tmp_path):
    for at, part in enumerate(frame.sort("s").iter_slices(ROWS // 3)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    found = ss.evaluate(pl.scan_parquet(tmp_path), "y", ["s", "w"], memory_limit="4MB", **options)
    assert_frame_equal(
        found, ss.evaluate(frame, "y", ["s", "w"], **options), rel_tol=1e-12, abs_tol=1e-14
    )


def test_a_heavy_tie_does_not_swell_a_range(frame, monkeypatch):
    sizes, answer_runs = [], lanes.answer_runs
    monkeypatch.setattr(
        lanes,
        "answer_runs",
        lambda runs, asked: sizes.append(len(runs.keys)) or answer_runs(runs, asked),
    )
    tied = frame.with_columns(s=pl.when(pl.col("w") < 0.45).then(0.0).otherwise("s"))
    found = ss.curves(tied.lazy(), "y", "s", max_points=50, memory_limit=1)
    assert_frame_equal(found, ss.curves(tied, "y", "s", max_points=50))
    assert max(sizes) < ROWS / 4


def test_the_source_is_read_once(frame):
    readings = []

    def batches():
        readings.append(frame.sample(ROWS // 2))
        yield from readings[-1].iter_slices(50_000)

    lazy = source(batches)
    readings.clear()
    found = ss.evaluate(lazy, "y", ["s", "w"], memory_limit=1)
    assert len(readings) == 1
    assert_frame_equal(found, ss.evaluate(readings[0], "y", ["s", "w"]), rel_tol=1e-12)


def test_faults_are_found_across_batches(frame):
    row = pl.int_range(pl.len())
    gaps = frame.with_columns(y=pl.when(row % 100_000 != 99_999).then("y"))
    with pytest.raises(ss.InputError, match="'y' has 4 null or NaN values, the first at row 99999"):
        ss.evaluate(gaps.lazy(), "y", ["s", "w"], memory_limit=1)
    mixed = frame.with_columns(y=pl.when("y").then(1).when(row < 65_536).then(0).otherwise(-1))
    with pytest.raises(ss.InputError, match="-1, 0, 1"):
        ss.evaluate(mixed.lazy(), "y", "s", memory_limit=1)


def test_small_inputs_never_touch_the_disk(frame, monkeypatch):
    monkeypatch.delattr(spill.Spill, "put")
    assert_frame_equal(ss.evaluate(frame.lazy(), "y", "s"), ss.evaluate(frame, "y", "s"))


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_spill_files_go_on_an_error(frame, tmp_path, failure):
    def fail(*counts):
        raise failure

    open_before = psutil.Process().num_fds()
    with pytest.raises(failure):
        ss.evaluate(
            frame.lazy(), "y", "s", cutoff=ss.Maximize(fail), memory_limit=1, spill_dir=tmp_path
        )
    assert not list(tmp_path.iterdir())
    assert psutil.Process().num_fds() <= open_before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk(frame, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b"))  # noqa: SIM115
    with pytest.raises(ss.SpillError, match=r"No space left on device.*spill_dir"):
        ss.evaluate(frame.lazy(), "y", "s", memory_limit=1)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(frame, monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    ss.evaluate(frame.lazy(), "y", "s", memory_limit=1)
    assert ("scoresweep: reading" in stream.getvalue()) == terminal
