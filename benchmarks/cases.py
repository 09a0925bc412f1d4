"""Which job is timed on which input through which interface, and who competes there."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from sklearn import metrics as sk

import scoresweep as ss
from jobs import JOBS, OPTIONS, UNRIVALLED

DATA = "numpy", "polars", "pandas", "arrow"
_FROM_FILES = "streamed", "command"
_TEXT_LABELS = "string labels", "categorical labels"


@dataclass(frozen=True)
class Case:
    job: str
    interface: str
    rows: int
    shape: str
    target: float = 2

    @property
    def title(self):
        rows = f"{self.rows // 10**6}M" if self.rows >= 10**6 else f"{self.rows:,}"
        parts = [self.job, rows, self.shape, self.interface]
        return ", ".join(part for part in parts if part not in ("plain", "numpy", "regression"))

    @property
    def peers_key(self):
        """A peer gets the container that suits it, so its time serves all our interfaces."""
        apart = self.interface in (*_FROM_FILES, "drop-in") and self.interface
        return self.job, self.rows, self.shape, apart

    def contenders(self):
        """Ours and the peers, as functions of an `Input`; what to compare, and how closely."""
        if self.job in UNRIVALLED:
            return lambda data: UNRIVALLED[self.job](data.frame), {}, None, 0
        if self.job in OPTIONS:
            ours, plain = (partial(_evaluate, **options) for options in OPTIONS[self.job][1:3])
            return ours, {"scoresweep without it": plain}, None, 0
        return {"drop-in": _drop_in, "command": _command}.get(self.interface, _of_job)(self)


def _evaluate(data, label="y", by=None, **options):
    return ss.evaluate(data.frame, label, "s", by=by, **options)


def _of_job(case):
    job = JOBS[case.job]
    options = {"pos_label": "fraud"} if case.shape in _TEXT_LABELS else {}
    options |= {"missing": "drop"} if case.shape == "dropped nulls" else {}

    def ours(data):
        if case.interface in DATA:
            return job.ours(**getattr(data, case.interface), **options)
        if case.interface == "expression":
            return _select(job.ours, data.frame)
        frame = pl.scan_parquet(data.parquet) if case.interface == "streamed" else data.frame
        by, weight = (name if name in data.numpy else None for name in "gw")
        return ss.evaluate(frame, "y", "s", by=by, weight=weight, **job.table)

    tolerance = 1e-5 if "float" in case.shape else job.tolerance
    return ours, _peers(job, case, prepares=bool(options)), job.answer, tolerance


def _peers(job, case, prepares):
    """If a peer's user must first read or clean the rows, that is part of the job."""
    prepares |= case.interface == "streamed"

    def frame(data):
        if case.interface == "streamed":
            return pl.read_parquet(data.parquet)
        if case.shape in _TEXT_LABELS:
            return data.frame.with_columns(pl.col("y") == "fraud")
        return data.frame.drop_nulls() if prepares else data.usual.frame

    def on_columns(call, convert, data):
        if "g" in data.numpy:
            return _each_group(call, convert, frame(data))
        if convert is _arrays and not prepares:
            return call(**data.usual.floats)
        return call(**convert(frame(data)))

    peers = {n: partial(on_columns, f, _arrays) for n, f in job.on_arrays.items()}
    peers |= {n: partial(on_columns, f, pl.DataFrame.to_dict) for n, f in job.on_series.items()}
    peers |= {n: lambda d, f=f: _select(f, frame(d)) for n, f in job.expressions.items()}
    peers |= {n: lambda d, f=f: f(frame(d)) for n, f in job.on_frames.items()}
    weightless = ("polars-ds", "Polars ranks") if "weight" in case.shape else ()
    return {name: call for name, call in peers.items() if name not in weightless}


def _arrays(frame):
    return {name: np.ascontiguousarray(column) for name, column in frame.to_dict().items()}


def _select(build, frame):
    built = build(**{name: name for name in frame.columns if name != "g"})
    return frame.group_by("g").agg(built) if "g" in frame.columns else frame.select(built)


def _each_group(call, convert, frame):
    """A loop, for a peer that knows no groups. Some refuse a group with one class."""
    parts = frame.partition_by("g", as_dict=True, include_key=False)
    found = [
        (key, *np.atleast_1d(call(**convert(rows))))
        for (key,), rows in parts.items()
        if rows["y"].n_unique() > 1
    ]
    return pl.DataFrame(found, orient="row").rename({"column_0": "g"})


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

    scripts = {
        "polarbearings": script(
            "polarbearings as pb", "rows.select(pb.roc_auc('y', 's')).collect().item()"
        ),
        "rapidstats": script("rapidstats", "rapidstats.metrics.roc_auc(*rows.collect())"),
        "scors": script("scors", "scors.roc_auc(*(c.to_numpy() for c in rows.collect()))"),
        "scikit-learn": script("sklearn.metrics as sk", "sk.roc_auc_score(*rows.collect())"),
    }
    return ours, scripts, float, 1e-9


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

    return call(ss.sklearn), {"scikit-learn": call(sk)}, answer, 1e-9
