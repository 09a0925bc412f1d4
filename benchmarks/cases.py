"""Which job is timed on which input through which interface, and who competes there."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from sklearn import metrics as sk

import scoresweep as ss
from by_hand import each_group, in_numpy, keys_of
from jobs import JOBS, OPTIONS, UNRIVALLED

DATA = "numpy", "polars", "pandas", "arrow"
_TEXT_LABELS = "string labels", "categorical labels"
_TABLES = {
    "table": lambda data: data.frame,
    "pandas table": lambda data: data.pandas_table,
    "Parquet": lambda data: pl.scan_parquet(data.parquet),
    "streamed": lambda data: pl.scan_parquet(data.parquet),  # in several batches
}


@dataclass(frozen=True)
class Case:
    job: str
    interface: str
    rows: int
    shape: str

    @property
    def name(self):
        """In characters that `-k` takes."""
        rows = f"{self.rows // 10**6}M" if self.rows >= 10**6 else str(self.rows)
        parts = [self.job, rows, self.shape.replace("%", "pc"), self.interface]
        shown = [part for part in parts if part not in ("plain", "numpy", "regression")]
        return "-".join(re.sub(", | ", "_", part).replace(",", "") for part in shown)

    def contenders(self, data):
        """Ours and the peers, as functions of an `Input`; what to compare, and how closely."""
        if self.job in UNRIVALLED:
            return lambda data: UNRIVALLED[self.job](data.frame), {}, None, 0
        if self.job in OPTIONS:
            ours, plain = (partial(_evaluate, **options) for options in OPTIONS[self.job][1:3])
            return ours, {"scoresweep without it": plain}, None, 0
        return _drop_in(self) if self.interface == "drop-in" else _of_job(self, data)


def _evaluate(data, label="y", by=None, **options):
    return ss.evaluate(data.frame, label, "s", by=by, **options)


def _of_job(case, sample):
    job = JOBS[case.job]
    options = {"pos_label": "fraud"} if case.shape in _TEXT_LABELS else {}
    options |= {"missing": "drop"} if case.shape == "dropped nulls" else {}

    def ours(data):
        if case.interface in DATA:
            return job.ours(**getattr(data, case.interface), **options)
        if case.interface == "expression":
            return _select(job.ours, data.frame)
        by, weight = keys_of(data.frame) or None, "w" if "w" in data.numpy else None
        limit = {"memory_limit": 32 * data.rows} if case.interface == "streamed" else {}
        table = _TABLES[case.interface](data)
        return ss.evaluate(table, "y", "s", by=by, weight=weight, **job.table, **limit)

    is_narrow = "float" in case.shape or "keys" in case.shape
    peers = _peers(job, case, sample, prepares=bool(options))
    return ours, peers, job.answer, 1e-5 if is_narrow else job.tolerance


def _peers(job, case, sample, prepares):
    """If a peer's user must first read or clean the rows, that is part of the job."""
    prepares |= case.interface in _TABLES and case.interface != "table"

    def frame(data):
        if case.interface in ("Parquet", "streamed"):
            return pl.read_parquet(data.parquet)
        if case.interface == "pandas table":
            return pl.from_pandas(data.pandas_table)
        if case.shape in _TEXT_LABELS:
            return data.frame.with_columns(pl.col("y") == "fraud")
        return data.frame.drop_nulls() if prepares else data.usual.frame

    def on_columns(call, convert, data):
        if "g" in data.numpy:
            return each_group(partial(_if_two_classes, call), frame(data))
        if convert is _arrays and not prepares:
            return call(**data.usual.floats)
        return call(**convert(frame(data)))

    def by_hand(call, data):
        if "g" in data.numpy:
            return each_group(call, frame(data))
        columns = _arrays(frame(data)) if prepares else data.numpy
        return call(**columns | {"y": columns["y"].astype(bool, copy=False)})

    peers = {n: partial(on_columns, f, _arrays) for n, f in job.on_arrays.items()}
    peers |= {n: partial(on_columns, f, pl.DataFrame.to_dict) for n, f in job.on_series.items()}
    peers |= {n: lambda d, f=f: _select(f, frame(d)) for n, f in job.expressions.items()}
    peers |= {n: lambda d, f=f: f(frame(d)) for n, f in job.on_frames.items()}
    if job.areas:
        peers |= {n: partial(by_hand, f) for n, f in in_numpy(sample.numpy, job.areas).items()}
    weightless = ("polars-ds", "Polars ranks") if "weight" in case.shape else ()
    return {name: call for name, call in peers.items() if name not in weightless}


def _if_two_classes(call, y, s):
    """Some peers refuse a group with one."""
    return call(y=y, s=s) if y.min() < y.max() else None


def _arrays(frame):
    return {name: np.ascontiguousarray(column) for name, column in frame.to_dict().items()}


def _select(build, frame):
    keys = keys_of(frame)
    built = build(**{name: name for name in frame.columns if name not in keys})
    return frame.group_by(keys).agg(built) if keys else frame.select(built)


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
