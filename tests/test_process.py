"""Threads, forks, interrupts and the kernel cache."""

import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import scoresweep as ss
from scoresweep import threads
from sizes import sized

RNG = np.random.default_rng(0)
Y, SCORE = RNG.random(300_000) < 0.3, RNG.random(300_000)
FIRST_AUC = "import scoresweep as ss; print(ss.roc_auc([0, 0, 1, 1], [1.0, 3.0, 2.0, 4.0]))"
SAME_CACHE = {"NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR", "")}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and forks")


def start(code, **environment):
    kept = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    kept |= {name: str(value) for name, value in environment.items()}
    return subprocess.Popen(
        [sys.executable, "-c", code], env=kept, stdout=subprocess.PIPE, text=True
    )


def output(process):
    text = process.communicate(timeout=200)[0]
    assert process.returncode == 0
    return text.strip()


@pytest.fixture
def own_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(ss.__file__).parent, tmp_path / "site/scoresweep", ignore=ignore)


def test_the_default_thread_count(monkeypatch, tmp_path):
    monkeypatch.delenv("SCORESWEEP_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for name, files, expected in [
        ("unlimited", {"cpu.max": "max 100000"}, 8),
        ("v2", {"cpu.max": "250000 100000"}, 3),
        ("v1", {"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ]:
        (tmp_path / name / "cpu").mkdir(parents=True)
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
        monkeypatch.setattr(threads, "_CGROUPS", tmp_path / name)
        assert ss.get_threads() == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert ss.get_threads() == 1
    monkeypatch.setenv("SCORESWEEP_THREADS", "5")
    assert (ss.get_threads(), threads.threads_for(1000)) == (5, 1)


def test_many_callers_at_once():
    expected = ss.roc_curve(Y, SCORE)
    with ThreadPoolExecutor(12) as callers:
        assert all(callers.map(lambda _: ss.roc_curve(Y, SCORE).equals(expected), range(36)))


@posix
def test_a_forked_child():
    code = """
import os, numpy as np, scoresweep as ss
ss.set_threads(2)
y, score = np.arange(500_000) % 3 == 0, np.sin(np.arange(500_000))
auc = ss.roc_auc(y, score)
if not os.fork():
    os._exit(7 if ss.roc_auc(y, score) == auc else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output(start(code)) == "7"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows that the threads are gone")
def test_a_child_forked_after_polars_works_or_names_spawn(tmp_path):
    script = Path(__file__).with_name("forked_calls.py")
    run = f"runpy.run_path({str(script)!r}, run_name='__main__')"
    code = f"import os, runpy; os.chdir({str(tmp_path)!r}); {run}"
    fresh, late, early = map(json.loads, output(start(code, **SAME_CACHE)).splitlines())
    assert set(fresh.values()) == {"works"}
    assert set(late.values()) == {"works", "spawn"}
    assert early == late
    assert {late[name] for name in ("roc_auc", "roc_curve", "lift_table", "by")} == {"works"}


@posix
def test_ctrl_c_stops_the_work_and_leaves_the_library_usable():
    calls = []

    def interrupt(tp, fp, fn, tn):
        calls.append(len(tp))
        if len(calls) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.01)
        return tp

    expected = ss.roc_auc(Y, SCORE)
    with sized("tiny"), pytest.raises(KeyboardInterrupt):
        ss.best_cutoff(Y[:3000], SCORE[:3000], ss.Maximize(interrupt))
    assert len(calls) < 100  # of about a thousand pieces
    assert ss.roc_auc(Y, SCORE) == expected


def test_ctrl_c_at_any_moment_never_deadlocks():
    code = """
import faulthandler, itertools, re, sys, numpy as np, scoresweep as ss
from scoresweep import tuning

tuning.THREADED_ROWS, tuning.STEP_ROWS = 2, 4
ss.set_threads(3)
ordered = ss.sweep(np.arange(40) % 3 == 0, np.arange(40.0))
expected = ordered.counts()
faulthandler.dump_traceback_later(20, exit=True)

def trace(frame, event, argument):  # a signal is noticed as a function starts or ends
    if re.search("thread|collecting|futures", frame.f_code.co_filename):
        if event in ("call", "return") and next(moments) == moment:
            raise KeyboardInterrupt
        return trace

sys.setswitchinterval(1e-6)
stopped = 0
for moment in list(range(120)) * 3:
    moments = itertools.count()
    try:
        sys.settrace(trace)
        assert ordered.counts().equals(expected)
    except KeyboardInterrupt:
        stopped += 1
    finally:
        sys.settrace(None)
print(stopped > 30, ordered.counts().equals(expected))
"""
    assert output(start(code, **SAME_CACHE)) == "True True"


def test_ten_thousand_calls_leak_nothing():
    frame = pl.DataFrame({"y": Y, "s": SCORE, "g": np.arange(len(Y)) % 7})[:2000]

    def call(times):
        for turn in range(times):
            ss.roc_auc(Y[:2000], SCORE[:2000])
            ss.best_fbeta(Y[:2000], SCORE[:2000], weight=SCORE[:2000])
            if turn % 10 == 0:
                ss.roc_auc(Y[:70_000], SCORE[:70_000])
                frame.group_by("g").agg(ss.roc_auc("y", "s"))
        gc.collect()
        return psutil.Process().memory_info().rss, sys.getallocatedblocks()

    memory, blocks = call(500)
    later_memory, later_blocks = call(5000)
    assert later_memory - memory < 15 * 2**20
    assert later_blocks - blocks < 450
    pool = [thread for thread in threading.enumerate() if thread.name.startswith("scoresweep")]
    assert len(pool) <= max(os.cpu_count(), 4)


def test_a_metric_on_arrays_imports_no_table_library():
    code = f"import sys; {FIRST_AUC}; print([m for m in ('polars', 'pandas') if m in sys.modules])"
    assert output(start(code)).splitlines() == ["0.75", "[]"]


def test_it_runs_from_a_zip_with_nowhere_to_write(own_copy, tmp_path):
    with zipfile.ZipFile(tmp_path / "package.zip", "w") as archive:
        for file in own_copy.rglob("*.py"):
            archive.write(file, file.relative_to(own_copy.parent))
    code = f"{FIRST_AUC}; assert 'package.zip' in ss.__file__"
    # Nothing can be made below a file, even by root.
    home = tmp_path / "package.zip"
    assert output(start(code, PYTHONPATH=tmp_path / "package.zip", HOME=home)) == "0.75"


def test_the_cache_survives_races_damage_and_upgrades(own_copy, tmp_path):
    place = {"PYTHONPATH": own_copy.parent, "HOME": tmp_path}
    racers = [start(FIRST_AUC.replace(".0", kind), **place) for kind in ("", ".0", ".0")]
    assert [output(racer) for racer in racers] == ["0.75"] * 3

    uncompiled = (
        f"import numba.core.dispatcher as d; d._FunctionCompiler.compile = None; {FIRST_AUC}"
    )
    assert output(start(uncompiled, **place)) == "0.75"

    for file in own_copy.glob("kernels/__pycache__/measure_roc-*"):
        file.write_bytes(file.read_bytes()[:-100])
    assert output(start(FIRST_AUC, **place)) == "0.75"

    # An edit to a callee in another file, which Numba's own cache would not notice.
    source = own_copy / "kernels/intrinsics.py"
    source.write_text(source.read_text().replace("size, builder.neg(bits)", "size, bits"))
    assert output(start(FIRST_AUC, **place)) == "0.25"


def test_numba_settings_neither_break_the_kernels_nor_spoil_the_cache(tmp_path):
    own = "import numba; print(type(numba.njit(lambda: 1)).__name__)"
    unoptimised = {"NUMBA_CACHE_DIR": tmp_path, "NUMBA_OPT": 0}
    run = start(f"{FIRST_AUC}; {own}", NUMBA_DISABLE_JIT=1, **unoptimised)
    assert output(run).split() == ["0.75", "function"]
    kernels = len(list(tmp_path.rglob("*.kernel")))
    assert output(start(FIRST_AUC, NUMBA_NUM_THREADS=1, **unoptimised)) == "0.75"
    assert len(list(tmp_path.rglob("*.kernel"))) == kernels > 0
    assert output(start(FIRST_AUC, NUMBA_CACHE_DIR=tmp_path)) == "0.75"
    assert len(list(tmp_path.rglob("*.kernel"))) == 2 * kernels


def test_results_are_the_same_without_wide_vectors(tmp_path):
    code = """
import numpy as np, scoresweep as ss
rng = np.random.default_rng(0)
draw, score = rng.random((2, 200_000))
for share in (0.005, 0.3):
    print(*ss.sweep(draw < share, score).counts().sum().row(0)[1:], ss.roc_auc(draw < share, score))
"""
    features = np._core._multiarray_umath.__cpu_dispatch__
    plain = {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": " ".join(features)}
    runs = [start(code), start(code, NUMBA_CACHE_DIR=tmp_path, **plain)]
    native, generic = ([*map(float, output(run).split())] for run in runs)
    assert generic == pytest.approx(native, rel=1e-13)
