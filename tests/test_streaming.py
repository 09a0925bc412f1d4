import gc
import io
import signal
import subprocess
import sys
import tempfile
import threading
import weakref

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep.backends import disk, job, limits, progress, spill
from scoresweep.rules import shared
from sizes import sized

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
    sizes, answer_parts = [], job.answer_parts
    monkeypatch.setattr(
        job,
        "answer_parts",
        lambda parts, *rest: sizes.append(sum(map(len, parts))) or answer_parts(parts, *rest),
    )
    tied = frame.with_columns(s=pl.when(pl.col("w") < 0.45).then(0.0).otherwise("s"))
    found = ss.curves(tied.lazy(), "y", "s", max_points=50, memory_limit=1)
    assert_frame_equal(found, ss.curves(tied, "y", "s", max_points=50))
    assert max(sizes) < ROWS / 4


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("extreme", [9.0, np.inf])
@pytest.mark.parametrize(
    "cutoff", [ss.MaxFBeta(1), ss.Budget(share=1e-6), ss.Maximize("mcc")], ids=repr
)
def test_rare_positives_tied_with_negatives_and_at_the_ends(frame, direction, extreme, cutoff):
    ends = pl.when(pl.col("s").abs() > 4).then(pl.col("s").sign() * extreme)
    rows = frame.with_columns(s=ends.otherwise(pl.col("s").round(5)))
    options = {"direction": direction, "cutoff": cutoff}
    found = ss.evaluate(rows.lazy(), "y", "s", memory_limit=1, **options)
    assert_frame_equal(found, ss.evaluate(rows, "y", "s", **options), rel_tol=1e-12)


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


def test_a_panic_in_a_late_row_is_an_error(frame):
    late = pl.when(pl.int_range(ROWS) == ROWS - 5).then(2**62).otherwise(0)
    rows = frame.with_columns(t=late.cast(pl.Datetime("ms")))
    with pytest.raises(ss.InputError, match=r"Polars failed after .* out-of-range"):
        ss.evaluate(
            source(lambda: rows.iter_slices(50_000)), "y", "s", by=pl.col("t").dt.strftime("%Y")
        )


INTERRUPTED = """
import os, signal, time
signal.signal(signal.SIGINT, lambda *_: None)
import polars as pl, scoresweep as ss
from polars.io.plugins import register_io_source
chunk = pl.DataFrame({"y": [0, 1], "s": [0.2, 0.4]})
def chunks(*_):
    for at in range(50):
        if at == 10:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)
        yield chunk
try:
    print(ss.evaluate(register_io_source(chunks, schema=chunk.schema), "y", "s")["rows"].item())
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_an_interrupt_that_does_not_raise_never_gives_some_rows():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert done.stdout.strip() in ("100", "interrupted"), done.stderr


@pytest.fixture
def batches_seen(monkeypatch):
    """The rows and bytes of each batch that is read."""
    seen, read = [], job.Job.read

    def noting(self, batch, audit):
        seen.append((batch.rows.height, limits.bytes_of(batch.rows)))
        return read(self, batch, audit)

    monkeypatch.setattr(job.Job, "read", noting)
    return seen


@pytest.fixture
def spilled(monkeypatch):
    """The most bytes that each temporary file held."""
    sizes, put = {}, spill.Spill.put

    def noting(self, value):
        handle = put(self, value)
        sizes[self] = max(sizes.get(self, 0), handle.stop)
        return handle

    monkeypatch.setattr(spill.Spill, "put", noting)
    return sizes


def test_the_engine_streams_whatever_the_affinity(frame, batches_seen):
    made_before = []

    def batches():
        for batch in frame.iter_slices(2_000):
            made_before.append(len(batches_seen))
            yield batch

    with pl.Config(engine_affinity="in-memory"):
        ss.evaluate(source(batches), "y", "s", memory_limit=1)
    assert made_before[-1] > 0


def test_keys_that_grow_long_make_batches_shorter(frame, batches_seen):
    url = pl.when(pl.int_range(ROWS) > ROWS // 4).then(pl.col("g").str.pad_start(200))
    rows = frame.with_columns(url=url)
    with sized("default"):
        found = ss.evaluate(
            source(lambda: rows.iter_slices(10_000)), "y", "s", by="url", memory_limit="10MB"
        )
    assert_frame_equal(found, ss.evaluate(rows, "y", "s", by="url"), rel_tol=1e-12)
    assert max(size for _, size in batches_seen) < 5e6


def test_a_lane_that_copies_rows_makes_batches_shorter(frame, batches_seen):
    rows = frame.head(20_000).with_columns(label=pl.int_range(20_000) % 20)
    scores = {at: (pl.col("s") * (at + 1)).sin().alias(str(at)) for at in range(20)}
    with sized("default"):
        found = ss.evaluate(
            rows.lazy(), "label", scores, metrics="micro_roc_auc", memory_limit="9MB"
        )
    assert_frame_equal(found, ss.evaluate(rows, "label", scores, metrics="micro_roc_auc"))
    assert 0 < max(rows for rows, _ in batches_seen) * 20 * 48 < 9e6


def test_batches_grow_under_a_tiny_limit():
    chunks = [pl.DataFrame({"s": pl.zeros(1_000_000, pl.Int8, eager=True)})] * 40
    sizes = [batch.height for batch in limits.Limits.of(1, None).gather(chunks, 48)]
    assert sum(sizes) == 40_000_000
    assert len(sizes) < 250
    assert max(sizes) < 500_000


def test_very_wide_rows_go_below_the_usual_least_batch():
    chunk, work = pl.DataFrame({"s": pl.zeros(80_000, eager=True)}), 48 * 1000
    default = limits.Limits.of("1GiB", None)
    assert not default.hold(iter([chunk.head(60_000)]), work)[1]
    assert max(batch.height for batch in default.gather([chunk], work)) * work < 2**30


def test_tied_scores_spill_nothing(frame, monkeypatch):
    monkeypatch.delattr(disk.Exchange, "send")
    tied, options = frame.with_columns(pl.col("s").round(2)), {"weight": "w", "ci": 0.95}
    found = ss.evaluate(tied.lazy(), "y", "s", memory_limit=1, **options)
    assert_frame_equal(found, ss.evaluate(tied, "y", "s", **options), rel_tol=1e-12)


@pytest.mark.parametrize(("by", "most"), [(None, 8.5), ("id", 16)])
def test_bytes_spilled_for_a_row(frame, spilled, by, most):
    rows = frame.with_columns(id=(pl.int_range(ROWS) // 20).shuffle(0))
    found = ss.evaluate(rows.lazy(), "y", "s", by=by, memory_limit=1)
    assert_frame_equal(found, ss.evaluate(rows, "y", "s", by=by), rel_tol=1e-12)
    assert 7 < sum(spilled.values()) / ROWS < most


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w"}, {"by": "k", "amount": "w"}, {"trials": "n", "direction": "lower"}],
    ids=str,
)
@pytest.mark.parametrize("top", [9.0, np.inf])
def test_negatives_added_between_rare_positives(frame, options, top):
    rows = frame.with_columns(
        pl.col("y").cast(int),
        s=pl.when(pl.col("w") < 1e-4).then(top).otherwise(pl.col("s").round(5)),
        k=pl.int_range(ROWS) % 3,
        n=pl.int_range(ROWS) % 4 + 1,
    )
    options = {"cutoff": [ss.MaxFBeta(1), ss.MinCost(fp=50)], "ci": 0.95, **options}
    found = ss.evaluate(rows.lazy(), "y", "s", memory_limit=1, **options)
    assert_frame_equal(found, ss.evaluate(rows, "y", "s", **options), rel_tol=1e-12, abs_tol=1e-14)


@pytest.mark.parametrize("options", [{}, {"by": "g", "weight": "w"}, {"trials": "n"}], ids=str)
def test_the_paired_test_reads_once_and_is_exact(frame, options):
    rows = frame.head(200_000).with_columns(
        pl.col("y").cast(int),
        t=(pl.col("s") + pl.col("w")).round(1),
        n=pl.int_range(200_000) % 3 + 1,
    )
    rows = rows.with_columns(pl.when(pl.col("w") < 0.99).then("t"))
    once = rows.to_arrow().to_reader(30_000)
    found = ss.compare(once, "y", "s", "t", missing="drop", memory_limit=1, **options)
    expected = ss.compare(rows, "y", "s", "t", missing="drop", **options)
    assert_frame_equal(found, expected, rel_tol=1e-10, abs_tol=1e-13)


def test_the_paired_test_of_groups_that_each_lie_in_few_batches(frame):
    rows = frame.with_columns(day=pl.int_range(ROWS) // 10_000)
    found = ss.compare(rows.lazy(), "y", "s", "w", by="day", memory_limit=1)
    assert_frame_equal(found, ss.compare(rows, "y", "s", "w", by="day"), rel_tol=1e-10)


def test_pieces_are_not_spilled_one_by_one(frame, monkeypatch):
    values, put = [], spill.Spill.put
    monkeypatch.setattr(spill.Spill, "put", lambda *given: values.append(1) or put(*given))
    with sized("default"):
        ss.evaluate(frame.head(2000).lazy(), "y", "s", memory_limit=1)
    batches = limits.Limits(1, None, 6).gather([frame.head(2000)["y", "s"]], 48)
    assert len(values) <= 2 * len([*batches])


@pytest.mark.parametrize("budget", [{"share": 0.05}, {"rows": 20_000}], ids=str)
def test_a_shared_budget_holds_few_points_of_many_positives(frame, monkeypatch, budget):
    rows = frame.select("s", y=pl.col("w") < (1 + pl.col("s")) / 4, g=pl.int_range(ROWS) % 3)
    options = {"by": "g", "cutoff": ss.SharedBudget(**budget)}
    one = ss.evaluate(rows, "y", "s", cutoff=ss.Budget(**budget))["tp"].item()
    held, merge = [], ss.SharedBudget.merge

    def noting(self, partial, offsets):
        held.append(np.count_nonzero(partial["spare"]))
        return merge(self, partial, offsets)

    for most, least in (one, one), (1000, 0.996 * one):
        monkeypatch.setattr(shared, "_MOST_SPARE", most)
        found = ss.evaluate(rows, "y", "s", **options)
        assert found["tp"].sum() >= least
        assert (found["tp"] + found["fp"]).sum() <= 20_000
    monkeypatch.setattr(ss.SharedBudget, "merge", noting)
    ss.evaluate(rows, "y", "s", **options)
    unthinned, held[:] = max(held), []
    monkeypatch.setattr(limits.Limits, "room_for_parts", 50_000)
    assert_frame_equal(ss.evaluate(rows.lazy(), "y", "s", memory_limit=1, **options), found)
    assert max(held) < 0.6 * unthinned


def test_an_arrow_stream_is_read_in_batches_and_once(frame, batches_seen):
    reader = frame.to_arrow().to_reader(10_000)
    found = ss.evaluate(reader, "y", pl.col("s") * 2, by="g", memory_limit=1)
    assert_frame_equal(found, ss.evaluate(frame, "y", pl.col("s") * 2, by="g"), rel_tol=1e-12)
    assert len(batches_seen) > 5
    with pytest.raises(ss.InputError, match="only once"):
        ss.evaluate(reader, "y", "s")
    flagged = ss.apply_thresholds(frame.to_arrow().to_reader(), 0.5, "s")
    assert (
        flagged.filter("flag")
        .head(3)
        .collect()["s"]
        .equals(frame.filter(pl.col("s") >= 0.5)["s"][:3])
    )
    with pytest.raises(ss.InputError, match="only once"):
        flagged.collect()


def test_an_arrow_stream_is_read_on_one_thread_and_not_far_ahead(frame, batches_seen):
    rows, threads, ahead = frame["y", "s"].to_arrow(), set(), []

    def batches():
        for at in range(30):
            threads.add(threading.get_ident())
            ahead.append(at * ROWS - sum(size for size, _ in batches_seen))
            yield from rows.to_batches()

    ss.evaluate(pa.RecordBatchReader.from_batches(rows.schema, batches()), "y", "s", memory_limit=1)
    assert len(threads) == 1
    assert max(ahead) < (2 + pl.thread_pool_size()) * ROWS


def test_an_arrow_stream_that_breaks_is_an_error(frame):
    def batches():
        yield from frame.head(1000).to_arrow().to_batches()
        raise OSError("the connection was lost")

    reader = pa.RecordBatchReader.from_batches(frame.to_arrow().schema, batches())
    with pytest.raises(OSError, match="connection was lost"):
        ss.evaluate(reader, "y", "s")


def test_only_the_named_columns_are_read(frame):
    duckdb = pytest.importorskip("duckdb")
    rows = frame.head(1000).rename({"s": 'a "b'})
    relation = duckdb.from_arrow(rows.to_arrow()).project("*, error('read')::int AS other")
    assert_frame_equal(ss.evaluate(relation, "y", 'a "b'), ss.evaluate(rows, "y", 'a "b'))


def test_a_frame_that_cannot_be_read_is_named():
    frame = type("DataFrame", (), {"__module__": "dask.dataframe.dask_expr._collection"})()
    with pytest.raises(ss.InputError, match=r"A dask DataFrame cannot be read.*compute\(\)"):
        ss.evaluate(frame, "y", "s")


@pytest.mark.parametrize("work", ["apply_thresholds", "downsample"])
def test_lazy_rows_are_written_while_they_are_read(frame, work):
    made, made_by_first = [], []

    def batches():
        for batch in frame.iter_slices(1_000):
            made.append(batch.height)
            yield batch

    if work == "downsample":
        rows = ss.downsample(source(batches), "y", keep=0.5)
    else:
        table = ss.evaluate(frame, "y", "s", by="g")
        rows = ss.apply_thresholds(source(batches), {"a": table, "b": 1.0}, "s", by="g")
    made.clear()
    rows.sink_batches(lambda _: made_by_first.append(sum(made)), engine="streaming")
    assert made_by_first[0] < ROWS / 2
    assert "ROW_INDEX" not in rows.explain().upper().replace(" ", "_")


def test_batches_are_freed_without_the_cycle_collector(frame, monkeypatch):
    batches, alive, start = [], [], job.Job.start

    def noting(self, rows):
        batches.append(weakref.ref(rows))
        alive.append(sum(batch() is not None for batch in batches))
        return start(self, rows)

    monkeypatch.setattr(job.Job, "start", noting)
    gc.disable()
    try:
        ss.evaluate(frame.lazy(), "y", "s", by="g", memory_limit=1)
        ss.compare(frame.lazy(), "y", "s", "w", memory_limit=1)
    finally:
        gc.enable()
    assert len(alive) > 15
    assert max(alive) == 1
