"""Which job is timed on which input through which interface, and who competes there."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import polarbearings as pb
import polars as pl
from sklearn import metrics as sk

import scoresweep as ss
from inputs import AWKWARD_SHAPES
from jobs import JOBS, UNRIVALLED

OURS = "scoresweep"
# The same call with nothing in it but the work of Polars or of Python's start-up.
FLOOR = "floor"
DATA = "numpy", "polars", "pandas", "arrow"
INTERFACES = *DATA, "expression", "table", "streamed", "drop-in", "command"
SIZES = 1_000, 100_000, 10_000_000
M = 1_000_000


@dataclass(frozen=True)
class Case:
    job: str
    interface: str
    rows: int
    shape: str
    target: float = 2
    only: str | None = None  # the one peer that a target names

    def __str__(self):
        return f"{self.job} | {self.interface} | {self.rows} | {self.shape}"

    def contenders(self):
        """Functions of an `Input`, ours first, and a function from their results to numbers."""
        if self.job in UNRIVALLED:
            return {OURS: lambda data: UNRIVALLED[self.job](data.frame)}, lambda found: None
        special = {"drop-in": _drop_in, "grouped table": _grouped, "grouped expression": _grouped}
        found, answer = special.get(self.interface, _of_job)(self)
        return {
            name: call for name, call in found.items() if self.only in (None, name) or name == OURS
        }, answer


def _cleaned(case, frame):
    """What a peer's user must do first, which is part of the job."""
    if case.shape == "dropped nulls":
        return frame.drop_nulls()
    if case.shape.endswith(" labels") and case.shape != "int64 labels":
        return frame.with_columns(pl.col("y") == "fraud")
    return frame


def _options(case):
    if case.shape in ("string labels", "categorical labels"):
        return {"pos_label": "fraud"}
    return {"missing": "drop"} if case.shape == "dropped nulls" else {}


def _of_job(case):
    job, interface, options = JOBS[case.job], case.interface, _options(case)
    names = {"y": "y", "s": "s"} | ({"w": "w"} if "weighted" in case.shape else {})

    def frame(data):
        if interface in DATA:
            return _cleaned(case, pl.DataFrame(getattr(data, interface)))
        return pl.read_parquet(data.parquet) if interface == "streamed" else data.frame

    def series(data):
        if interface == "polars" and not options:
            return data.polars
        return frame(data).to_dict()

    def arrays(data):
        columns = getattr(data, interface) if interface in DATA and not options else series(data)
        return {name: np.ascontiguousarray(column) for name, column in columns.items()}

    def select(expression, data):
        if interface == "streamed":
            return pl.scan_parquet(data.parquet).select(expression(**names)).collect()
        return frame(data).select(expression(**names))

    peers = {name: partial(select, build) for name, build in job.expressions.items()}
    if "w" in names:
        peers.pop("polars-ds", None)  # it takes no weights
    # Where a table or an expression is wanted, the peers that give one are the rivals.
    if interface not in ("expression", "table") or not (peers or job.on_frames):
        peers |= {name: lambda d, f=f: f(**arrays(d)) for name, f in job.on_arrays.items()}
        peers |= {name: lambda d, f=f: f(**series(d)) for name, f in job.on_series.items()}
    peers |= {name: lambda d, f=f: f(frame(d)) for name, f in job.on_frames.items()}

    if interface in DATA:
        ours = {OURS: lambda data: job.ours(**getattr(data, interface), **options)}
    elif interface == "expression":
        ours = {OURS: partial(select, job.ours), FLOOR: partial(select, _empty_expression)}
    elif interface == "table":
        ours = {OURS: lambda data: ss.evaluate(data.frame, "y", "s", **job.table)}
    elif interface == "streamed":
        ours = {
            OURS: lambda data: ss.evaluate(pl.scan_parquet(data.parquet), "y", "s", **job.table),
            FLOOR: lambda data: pl.read_parquet(data.parquet),
        }
    else:
        return _command(case)
    return ours | peers, job.answer


def _empty_expression(y, s):
    return (
        pl.struct(y, s)
        .implode()
        .map_batches(lambda lists: lists.list.len(), pl.UInt32, is_elementwise=True)
        .first()
    )


def _command(case):
    """No peer has a command line, so the rival is a script that prints the same metric."""

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True
        ).stdout

    def ours(data):
        options = "--label", "y", "--score", "s", "--format", "csv"
        printed = python("-m", "scoresweep", "evaluate", data.parquet, *options)
        return pl.read_csv(printed.encode())[case.job].item()

    def script(imports, code):
        program = f"import sys, polars as pl, {imports}; rows = pl.scan_parquet(sys.argv[1])"
        program += f"; print({code})"
        return lambda data: float(python("-c", program, data.parquet))

    return {
        OURS: ours,
        FLOOR: script("numba", "rows.collect().height"),
        "polarbearings": script(
            "polarbearings as pb", f"rows.select(pb.{case.job}('y', 's')).collect().item()"
        ),
        "scikit-learn": script("sklearn.metrics as sk", f"sk.{case.job}_score(*rows.collect())"),
    }, float


def _grouped(case):
    def aggregated(*builders):
        return lambda data: data.frame.group_by("g").agg(build("y", "s") for build in builders)

    if case.interface == "grouped table":
        found = {
            OURS: lambda data: ss.evaluate(data.frame, "y", "s", by="g"),
            "polarbearings": aggregated(pb.roc_auc, pb.average_precision),
        }
    else:
        found = {
            OURS: aggregated(ss.roc_auc),
            FLOOR: aggregated(_empty_expression),
            "polarbearings": aggregated(pb.roc_auc),
        }
    return found, lambda table: table.sort("g").select("^roc_auc.*$").to_series().to_numpy()


DROP_IN = {
    **dict.fromkeys(
        [
            "roc_auc_score",
            "average_precision_score",
            "roc_curve",
            "precision_recall_curve",
            "det_curve",
            "confusion_matrix_at_thresholds",
        ],
        "plain",
    ),
    **dict.fromkeys(
        ["accuracy_score", "precision_score", "recall_score", "f1_score", "fbeta_score"],
        "decisions",
    ),
    **dict.fromkeys(
        ["confusion_matrix", "precision_recall_fscore_support", "classification_report"],
        "ten classes",
    ),
}


def _drop_in(case):
    options = {"fbeta_score": {"beta": 2}}.get(case.job, {})

    def call(module):
        return lambda data: getattr(module, case.job)(data.numpy["y"], data.numpy["s"], **options)

    def answer(found):
        if isinstance(found, str):
            return [*found.encode()]
        return (
            np.concatenate([np.ravel(part) for part in found])
            if isinstance(found, tuple)
            else found
        )

    return {OURS: call(ss.sklearn), "scikit-learn": call(sk)}, answer


def _case(job, rows, target, shape=None, interface="numpy", only=None):
    return Case(job, interface, rows, shape or JOBS[job].shape, target, only)


def _headline():
    yield _case("roc_auc", 10 * M, 25)
    yield _case("roc_auc", 10 * M, 18, "float32")
    yield _case("roc_auc", 10 * M, 60, "0.5% positives")
    yield _case("roc_auc", M, 6)
    yield _case("roc_auc", 1000, 2)
    yield _case("roc_auc", 10 * M, 10, "weighted")
    yield _case("roc_curve", 10 * M, 10)
    yield _case("sweep, AUC, AP, best F1", 10 * M, 22)
    for shape, target in (("100 groups", 10), ("10,000 groups", 8), ("100,000 groups", 6)):
        yield _case("evaluate", 2 * M, target, shape, "grouped table")
        yield _case("roc_auc", 2 * M, 2.5, shape, "grouped expression")
    yield _case("confusion", 10 * M, 10)
    for job in ("log_loss", "brier", "mae", "mse", "rmse", "r2"):
        yield _case(job, 10 * M, 2, only="polarbearings")
    yield _case("classification_report", 10 * M, 100, only="scikit-learn")
    yield _case("compare", M, 30)
    yield _case("bootstrap", 100_000, 25)


def _matrix():
    for name, job in JOBS.items():
        if name.startswith("sweep"):
            continue  # its parts are jobs of their own
        flat = job.shape != "three class scores"
        interfaces = [*(DATA if flat else DATA[:1]), *["expression"] * job.is_expression]
        interfaces += ["table", "streamed"] * (job.table is not None)
        interfaces += ["command"] * (name == "roc_auc")
        for rows in sorted({min(rows, job.most_rows) for rows in SIZES}):
            yield from (_case(name, rows, 2, interface=interface) for interface in interfaces)
    for name, shape in DROP_IN.items():
        for rows in SIZES:
            target = 2 if rows < 10 * M else 60 if name == "roc_auc_score" else 10
            yield Case(name, "drop-in", rows, shape, target)


def _awkward():
    in_polars = "string labels", "categorical labels", "a thousand chunks", "dropped nulls"
    for shape in AWKWARD_SHAPES:
        for rows in SIZES:
            yield _case("roc_auc", rows, 2, shape, "polars" if shape in in_polars else "numpy")
    for shape in (
        "10,000 string groups",
        "skewed string groups",
        "one giant group",
        "groups of ten",
    ):
        for rows in SIZES:
            yield _case("evaluate", rows, 2, shape, "grouped table")
            yield _case("roc_auc", rows, 2, shape, "grouped expression")


SUITES = {"headline": list(_headline()), "matrix": list(_matrix()), "awkward": list(_awkward())}
SUITES["unrivalled"] = [
    Case(name, "polars", rows, "two models in groups")
    for rows in (1_000, 100_000, M)
    for name in UNRIVALLED
]
SUITES["quick"] = [
    case for case in SUITES["headline"] if case.rows <= 2 * M and case.job == "roc_auc"
] + SUITES["headline"][:3:2]
