"""A built wheel carries kernels, which serve where they fit and nowhere else."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from scoresweep.kernels.processors import AVX2, AVX512, own_family

ROOT = Path(__file__).parents[1]
JOB = """
import numpy as np, polars as pl, scoresweep as ss
from sklearn.metrics import roc_auc_score

rng = np.random.default_rng(1)
y, s = rng.random(1_000_000) < 0.03, rng.random(1_000_000, np.float32)
shop = pl.Series([f"shop {at}" for at in range(40)]).gather(rng.integers(40, size=len(y)))
rows = pl.DataFrame({"y": y, "s": s, "shop": shop, "app": shop.reverse().str.tail(1)})
table = ss.evaluate(rows, "y", "s", by=["shop", "app"])
first = rows.filter(shop=table["shop"][0], app=table["app"][0])
assert abs(table["roc_auc"][0] - roc_auc_score(first["y"], first["s"])) < 1e-12
assert abs(ss.roc_auc(y, s) - roc_auc_score(y, s)) < 1e-12
assert "installed" in ss.__file__
"""
# Prints the share of the job's kernels that would be loaded after each change. None of them is run.
FOUND = """
import gc, numba
from scoresweep.kernels import cache, processors

kernels = [one for one in gc.get_objects() if type(one).__name__ == "CPUDispatcher"]
used = [(k, s) for k in kernels if type(k._cache) is cache.KernelCache for s in k.signatures]

def found_with(owner, name, value):
    before = getattr(owner, name)
    setattr(owner, name, value)
    print(np.mean([k._cache.load_overload(s, k.targetctx) is not None for k, s in used]))
    setattr(owner, name, before)

for family in ("x86-64-v3", "x86-64-v4", "x86-64-v2"):
    found_with(processors, "get_host_cpu_features", lambda: processors.features_of(family))
found_with(numba, "__version__", "0.1")
found_with(cache, "EXTENSION_SUFFIXES", [".another-python.so"])
found_with(numba.config, "BOUNDSCHECK", 1)
"""


def python(*arguments, folder=ROOT, **variables):
    environment = {name: value for name, value in os.environ.items() if name[:6] != "NUMBA_"}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def from_backend(call):
    code = f"import hatch_build; print(hatch_build.{call})"
    return python("-Bc", code, PYTHONPATH=ROOT / "src/building").strip()


def built(kind, folder):
    return folder / from_backend(f"build_{kind}({str(folder)!r})")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """SCORESWEEP_WHEEL may name a wheel of this source, to spare building one."""
    folder = tmp_path_factory.mktemp("installed")
    with zipfile.ZipFile(os.environ.get("SCORESWEEP_WHEEL") or built("wheel", folder)) as wheel:
        wheel.extractall(folder)
    return folder


def test_a_job_compiles_nothing_and_only_kernels_that_fit_are_loaded(installed, tmp_path):
    found = python("-c", JOB + FOUND, PYTHONPATH=installed, NUMBA_CACHE_DIR=tmp_path).split()
    assert not list(tmp_path.rglob("*.kernel"))
    assert found[3:] == ["0.0"] * 3
    if own_family() in (AVX2, AVX512):
        assert found[:3] == ["1.0", "1.0", "0.0"]


def test_after_warmup_another_cpu_of_the_family_compiles_nothing(installed, tmp_path):
    place = {"folder": tmp_path, "PYTHONPATH": installed, "NUMBA_CACHE_DIR": tmp_path}
    assert str(tmp_path / "scoresweep") in python("-m", "scoresweep", "warmup", **place)
    kernels = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.kernel")}
    assert kernels

    code = """
import llvmlite.binding, polars as pl, scoresweep.cli, scoresweep.demo

llvmlite.binding.get_host_cpu_name = lambda: "generic"
rows = scoresweep.demo.demo_rows(3000)
rows.with_columns(w=pl.int_range(pl.len()) / 7 + 1).write_parquet("rows.parquet")
options = "--label label --score score --by segment --weight w --ci 0.95"
scoresweep.cli.main(["evaluate", "rows.parquet", *options.split()])
"""
    assert "roc_auc" in python("-c", code, **place)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.kernel")} == kernels


def test_an_editable_install_compiles_and_requires_nothing_more(tmp_path):
    assert "numba" not in from_backend("get_requires_for_build_editable()")
    with zipfile.ZipFile(built("editable", tmp_path)) as wheel:
        assert not [name for name in wheel.namelist() if name.endswith(".kernel")]
