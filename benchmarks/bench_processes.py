"""Whole processes, from a wheel that is built and unpacked as `pip install` would."""

import compileall
import inspect
import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import polars as pl
import pytest

import by_hand
from inputs import inputs_of

ROOT = Path(__file__).parents[1]
FIRST_ROWS = """
import numpy as np
rng = np.random.default_rng(0)
y, s, g = rng.random({rows}) < 0.1, rng.random({rows}), rng.integers(4, size={rows})
"""
FIRST_TABLE = """
import polars as pl, scoresweep as ss
rows = pl.DataFrame({"y": y, "s": s, "g": pl.Series(["a", "b", "c", "d"]).gather(g)})
print(ss.evaluate(rows, "y", "s", by="g")["roc_auc"].mean())
"""
FIRST_AUC = "from sklearn.metrics import roc_auc_score; print(roc_auc_score(y, s))"
OUR_JOB = """
import sys, polars as pl, scoresweep as ss
table = ss.evaluate(pl.scan_parquet(sys.argv[1]), "y", "s", by=["g", "g2", "g3"], totals="cube")
print(table["roc_auc"].sum())
"""
THEIR_JOB = """
import sys, itertools, numpy as np, polars as pl
{auc}
rows, total = pl.read_parquet(sys.argv[1]), 0
for count in range(4):
    for keys in itertools.combinations(["g", "g2", "g3"], count):
        level = rows.select(*keys, "y", "s")
        for part in level.partition_by(keys, include_key=False) if keys else [level]:
            total += auc(part["y"].to_numpy(), part["s"].to_numpy())
print(total)
"""
CSV_SCRIPT = """
import sys, numpy as np, polars as pl
{auc}
y, s = pl.read_csv(sys.argv[1], columns=["y", "s"])
print("roc_auc", auc({columns}), sep="\\n")
"""
RAPIDSTATS_AUC = "from rapidstats.metrics import roc_auc as auc"
NUMPY_AUC = inspect.getsource(by_hand.auc) + inspect.getsource(by_hand._auc_by_places)
AUCS = {
    "NumPy": NUMPY_AUC,
    "scors": "from scors import roc_auc as auc",
    "scikit-learn": "from sklearn.metrics import roc_auc_score as auc",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """SCORESWEEP_WHEEL may name a wheel of this source, to spare building one."""
    folder = tmp_path_factory.mktemp("installed")
    build = f"import hatch_build; hatch_build.build_wheel({str(folder)!r})"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src/building")}
    if not (wheel := os.environ.get("SCORESWEEP_WHEEL")):
        subprocess.run([sys.executable, "-Bc", build], cwd=ROOT, env=environment, check=True)
    zipfile.ZipFile(wheel or next(folder.glob("*.whl"))).extractall(folder)
    compileall.compile_dir(folder, quiet=1)
    return folder


def python(*arguments, site=""):
    """A contender that runs a new process with an empty kernel cache, and gives what it prints."""

    def run(_):
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"NUMBA_CACHE_DIR": empty, "PYTHONPATH": str(site)}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or imports may compile every time
            return subprocess.check_output([sys.executable, *arguments], env=environment)

    return run


@pytest.mark.headline
@pytest.mark.parametrize(("kernels", "share"), [("from_a_wheel", 0.8), ("no_kernels", 1.8)])
def test_first_table(race, size, installed, tmp_path, kernels, share):
    if kernels == "no_kernels":
        without = shutil.ignore_patterns("*.kernel")
        installed = shutil.copytree(installed, tmp_path / "site", ignore=without)
    rows = FIRST_ROWS.format(rows=size(1_000_000))
    race(
        python("-c", rows + FIRST_TABLE, site=installed),
        {"scikit-learn": python("-c", rows + FIRST_AUC)},
        rounds={"scoresweep": 3, "scikit-learn": 3},
        answer=float,
        tolerance=0.01,  # the mean of the groups' AUCs against that of all the rows
        time_at_most=share,
    )


@pytest.mark.headline
@pytest.mark.readme
def test_the_whole_job(race, size, installed):
    """Read Parquet, and give the AUC at all eight levels of three text keys."""
    path = inputs_of("three text keys", size(10_000_000))[0].parquet
    race(
        python("-c", OUR_JOB, path, site=installed),
        {name: python("-c", THEIR_JOB.format(auc=auc), path) for name, auc in AUCS.items()},
        rounds={"scoresweep": 3, "NumPy": 3, "scors": 1, "scikit-learn": 1},
        answer=float,
        tolerance=1e-6,
        target=2.5,
    )


@pytest.mark.libraries
@pytest.mark.parametrize("shape", ["plain", "with options"], ids=["two_columns", "seven_columns"])
def test_a_csv_on_the_command_line(race, size, installed, tmp_path, shape):
    inputs_of(shape, size(10_000_000))[0].frame.write_csv(path := tmp_path / "rows.csv")
    options = "--label", "y", "--score", "s", "--format", "csv"
    scripts = {
        "NumPy": CSV_SCRIPT.format(auc=NUMPY_AUC, columns="y.to_numpy(), s.to_numpy()"),
        "rapidstats": CSV_SCRIPT.format(auc=RAPIDSTATS_AUC, columns="y, s"),
    }
    race(
        python("-m", "scoresweep", "evaluate", path, *options, site=installed),
        {name: python("-c", script, path) for name, script in scripts.items()},
        rounds=dict.fromkeys(["scoresweep", *scripts], 3),
        answer=lambda printed: pl.read_csv(io.BytesIO(printed))["roc_auc"].item(),
        tolerance=1e-6,
        over_libraries=1.2,
    )
