"""Generated inputs, in each container that users pass."""

import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

REFERENCE = os.environ.get("SCORESWEEP_REFERENCE")
CLASSES = 10


def scored(rng, rows, share=0.1):
    """Distinct float64 probabilities from a model with an AUC near 0.8."""
    y = rng.random(rows) < share
    return {"y": y, "s": 1 / (1 + np.exp(2 - 1.2 * y - rng.normal(size=rows)))}


def _changed(change, share=0.1):
    def make(rng, rows):
        columns = scored(rng, rows, share)
        return columns | change(rng, **columns)

    return make


def _ordered(order):
    return _changed(lambda rng, y, s: {"y": y[(at := order(y, s))], "s": s[at]})


def _cluster(rng, y, s):
    outliers = rng.random(len(s)) < 0.001
    return {"s": np.where(outliers, (s - 0.1) * 1e30, 0.5 + s * 1e-7)}


def _weights(rng, y, s):
    return {"w": rng.lognormal(size=len(y))}


def _text(dtype):
    return _changed(
        lambda rng, y, s: {"y": pl.Series(["ok", "fraud"], dtype=dtype).gather(y.astype(int))}
    )


def _groups(draw, text=False):
    def change(rng, y, s):
        codes = draw(rng, len(y))
        return {
            "g": pl.select(pl.format("segment-{}", pl.Series(codes))).to_series() if text else codes
        }

    return _changed(change)


def _uniform_groups(count, text=False):
    return _groups(lambda rng, rows: rng.integers(count, size=rows), text)


def _real(name, column):
    def make(rng, rows):
        table = pl.read_csv(Path(REFERENCE, f"{name}.csv"), infer_schema_length=None)
        at = rng.integers(table.height, size=rows)
        jitter = 1 + 1e-6 * rng.normal(size=rows)
        return {"y": table["label"].to_numpy()[at] == 1, "s": table[column].to_numpy()[at] * jitter}

    return make


def _regression(rng, rows):
    y = rng.normal(100, 20, rows)
    return {"y": y, "s": y + rng.normal(size=rows)}


def _classes(rng, rows):
    y = rng.integers(CLASSES, size=rows)
    return {"y": y, "s": np.where(rng.random(rows) < 0.7, y, rng.integers(CLASSES, size=rows))}


def _class_scores(rng, rows):
    y, scores = rng.integers(3, size=rows), rng.random((rows, 3))
    scores[np.arange(rows), y] += 0.3
    return {"y": y, "s": scores / scores.sum(axis=1, keepdims=True)}


SHAPES = {
    "plain": scored,
    "float32": _changed(lambda rng, y, s: {"s": s.astype(np.float32)}),
    "0.5% positives": lambda rng, rows: scored(rng, rows, 0.005),
    "weighted": _changed(_weights),
    "two models": _changed(lambda rng, y, s: {"b": s * rng.lognormal(0, 0.3, len(s))}),
    "two models in groups": lambda rng, n: (
        SHAPES["two models"](rng, n) | {"g": rng.integers(100, size=n)}
    ),
    "decisions": _changed(lambda rng, y, s: {"y": y.astype(int), "s": (s >= 0.3).astype(int)}),
    "regression": _regression,
    "ten classes": _classes,
    "three class scores": _class_scores,
    "100 groups": _uniform_groups(100),
    "10,000 groups": _uniform_groups(10_000),
    "100,000 groups": _uniform_groups(100_000),
    "10,000 string groups": _uniform_groups(10_000, text=True),
    "one giant group": _groups(lambda rng, n: rng.integers(20_000, size=n) * (rng.random(n) < 0.1)),
    "groups of ten": _groups(lambda rng, rows: rng.permutation(rows) // 10),
    "skewed string groups": _groups(lambda rng, rows: rng.zipf(1.3, rows) % 50_000, text=True),
}
AWKWARD_SHAPES = {
    "int64 labels": _changed(lambda rng, y, s: {"y": y.astype(np.int64)}),
    "sorted by score": _ordered(lambda y, s: s.argsort()),
    "reversed": _ordered(lambda y, s: s.argsort()[::-1]),
    "sorted by label": _ordered(lambda y, s: y.argsort(kind="stable")),
    "constant": _changed(lambda rng, y, s: {"s": np.full(len(s), 0.3)}),
    "two decimals": _changed(lambda rng, y, s: {"s": s.round(2)}),
    "90% zeros": _changed(lambda rng, y, s: {"s": s * (rng.random(len(s)) < 0.1)}),
    "cluster with outliers": _changed(_cluster),
    "cluster, 0.8% positives": _changed(_cluster, 0.008),
    "cluster, weighted": _changed(lambda *a, **k: _cluster(*a, **k) | _weights(*a, **k)),
    "50% positives": lambda rng, rows: scored(rng, rows, 0.5),
    "99% positives": lambda rng, rows: scored(rng, rows, 0.99),
    "string labels": _text(pl.String),
    "categorical labels": _text(pl.Categorical),
    "a thousand chunks": scored,
    "strided": _changed(lambda rng, y, s: {"s": np.column_stack([1 - s, s])[:, 1]}),
    "dropped nulls": _changed(
        lambda rng, y, s: {
            "s": pl.Series(np.where(rng.random(len(s)) < 0.02, np.nan, s), nan_to_null=True)
        }
    ),
}
if REFERENCE:
    AWKWARD_SHAPES["pizza, jittered"] = _real("pizza_scores", "logistic")
    AWKWARD_SHAPES["mammography, jittered"] = _real("mammography", "x4")


@dataclass
class Input:
    """The columns y and s, and any of w (weight), g (group) and b (a second score)."""

    shape: str
    rows: int
    seed: int = 0

    @cached_property
    def numpy(self):
        return (SHAPES | AWKWARD_SHAPES)[self.shape](np.random.default_rng(self.seed), self.rows)

    @cached_property
    def frame(self):
        frame = pl.DataFrame(self.numpy)
        if self.shape == "a thousand chunks":
            return pl.concat(frame.iter_slices(max(self.rows // 1000, 1)), rechunk=False)
        return frame

    @cached_property
    def polars(self):
        return self.frame.to_dict()

    @cached_property
    def pandas(self):
        return dict(self.frame.to_pandas().items())

    @cached_property
    def arrow(self):
        table = self.frame.to_arrow()
        return dict(zip(table.column_names, table.columns, strict=True))

    @cached_property
    def parquet(self):
        self._folder = tempfile.TemporaryDirectory()
        path = str(Path(self._folder.name, "rows.parquet"))
        self.frame.write_parquet(path)
        return path

    def prepared(self, interface):
        """With the container made, so that making it is not timed."""
        files = {"streamed": "parquet", "command": "parquet", "drop-in": "numpy"}
        getattr(self, files.get(interface, interface if hasattr(Input, interface) else "frame"))
        return self
