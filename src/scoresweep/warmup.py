"""Compiling the kernels ahead of use, such as in an image build."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from scoresweep import public, tuning
from scoresweep.aliases import Array, pl
from scoresweep.catalogue import METRICS
from scoresweep.engine.fused import LABEL_TYPES
from scoresweep.kernels import cache
from scoresweep.kernels.processors import environment_for, own_family
from scoresweep.metrics.metric import SCORES

_ROWS = max(4 * tuning.RANGE_ROWS, 2 * tuning.FUSED_ROWS)


def warm_up() -> Path:
    """Fill the disk cache for this machine's family of CPUs, and return its folder."""
    folder = _writable_folder()
    # Numba settles on a CPU once in a process.
    program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as w; w.make_all_calls()"
    environment = os.environ | environment_for(own_family())
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    return folder


def make_common_calls() -> None:
    """What most jobs ask, of the usual types. A wheel carries the kernels that this compiles."""
    rng = np.random.default_rng(0)
    draws, weights, scores = rng.random((3, _ROWS))
    names = pl.Series(["a", "b", "c"]).gather(rng.integers(3, size=_ROWS))
    keys = {
        "text": names,
        "long_text": names + " is more than twelve bytes long",
        "many_texts": pl.Series(rng.integers(3000, size=_ROWS)).cast(pl.String),
        "category": names.cast(pl.Categorical),
        "number": rng.integers(100, size=_ROWS),
        "day": pl.Series(rng.integers(7, size=_ROWS)).cast(pl.Date),
    }
    for dtype in (np.float64, np.float32):
        score = scores.astype(dtype)
        _order_plain_rows(draws, score)
        frame = pl.DataFrame({"y": draws < 0.2, "score": score, "w": weights, **keys})
        for by in (None, *keys, ["text", "long_text", "category"]):
            _ask_for_tables(frame, by)
        _ask_for_tables(frame.with_columns(pl.col("y").cast(pl.Int64)), "text")
        _ask_for_tables(frame.with_columns(y=draws < 0.005), "text")
        _ask_for_tables(frame.with_columns(pl.col("score").round(2)), "text")
        _ask_for_tables(frame[:1000], "text")
        public.evaluate(frame, "y", "score", by="text", ci=0.95)
        _run_nightly_job(frame)
        for label_type in (bool, np.int64):
            public.roc_auc(np.array([0, 1], label_type), score[:2])
            public.average_precision(np.array([0, 1], label_type), score[:2])
        with tempfile.TemporaryDirectory() as folder:
            frame.write_parquet(path := Path(folder, "rows.parquet"))
            public.evaluate(pl.scan_parquet(path), "y", "score", by=["text", "long_text"])
            public.evaluate(pl.scan_parquet(path), "y", "score", by="text", memory_limit=1)


def _ask_for_tables(frame: pl.DataFrame, by: str | list[str] | None) -> None:
    chosen = public.evaluate(frame, "y", "score", by=by)
    public.evaluate(frame, "y", "score", by=by, cutoff=chosen if by else 0.5)


def _run_nightly_job(frame: pl.DataFrame) -> None:
    by = ["text", "day"]
    public.evaluate(frame, "y", "score", by=by, totals="cube")
    public.evaluate(frame.with_columns(~pl.col("y")), "y", "score", by="text", totals="cube")
    counts = public.score_counts(frame, "y", "score", by=by, digits=3)
    public.evaluate(counts, by=by, totals="rollup", window={"day": "3d"})


def _order_plain_rows(draws: Array, score: Array) -> None:
    y, tied = draws < 0.2, score[:100][(draws * 100).astype(int)]
    for labels, scores in ((draws < 0.001, score), (y, score), (y, np.sort(score)), (y, tied)):
        public.roc_auc(labels, scores)
        public.roc_curve(labels, scores, max_points=2)


def make_all_calls() -> None:
    make_common_calls()
    rng = np.random.default_rng(0)
    draws, weights, scores = rng.random((3, _ROWS))
    frame = pl.DataFrame({"y": draws < 0.2, "w": weights, "g": rng.integers(5000, size=len(draws))})
    for dtype in (np.float64, np.float32, np.int64, np.int32):
        typed = (scores if np.dtype(dtype).kind == "f" else scores * 2**30).astype(dtype)
        _order_every_way(draws, typed, weights)
        _ask_everything(frame.with_columns(score=typed))
    for label_type, score_type in product(LABEL_TYPES, (np.float64, np.float32)):
        _ask_small(np.array([0, 1], label_type), np.array([0, 1], score_type))
    public.evaluate(frame, "g", "g", task="multiclass")
    public.evaluate(frame, "y", "y", task="multiclass", by="g")
    public.evaluate(frame, "y", "w", by="g", trials=2, cutoff=public.SharedBudget(share=0.1))
    public.log_loss(frame["y"], weights, trials=2)
    with suppress(ImportError):
        public.evaluate(frame.with_columns(pl.col("g").cast(str)).to_pandas(), "y", "w", by="g")
    for dtype in (np.float64, np.float32):
        _ask_along_axes((draws < 0.01).reshape(128, -1), scores.astype(dtype).reshape(128, -1))
    for narrow in (scores.astype(np.float16), (255 * scores).astype(np.uint8)):
        public.roc_auc(draws < 0.2, narrow)
    public.confusion_matrix([0, 1], [0, 1])
    public.class_weights(np.array(["a", "b"]))


def _order_every_way(draws: Array, score: Array, weight: Array) -> None:
    _order_plain_rows(draws, score)
    y, tied = draws < 0.2, score[:100][(draws * 100).astype(int)]
    for scores, weights in product((score, tied), (weight, 1.0 + y)):
        public.roc_auc(y, scores, weight=weights)
    public.best_fbeta(y, score, trials=2)
    public.best_fbeta(y, score, amount=weight)


def _ask_everything(frame: pl.DataFrame) -> None:
    of_probabilities = frame["score"].dtype.is_float()
    metrics = [
        name
        for name, metric in METRICS.items()
        if metric.view == SCORES and (of_probabilities or not metric.summary.needs_probabilities)
    ]
    losses = [name for name, metric in METRICS.items() if metric.task == "regression"]
    frame = frame.with_columns(copies=(pl.col("w") * 3).ceil())
    rules: list[public.Rule | float] = [public.MaxFBeta(), 0.5]
    for rows, weight, by in product((frame, frame[:100]), (None, "copies"), (None, "g")):
        public.evaluate(
            rows, "y", "score", by=by, weight=weight, metrics=metrics, cutoff=rules, ci=0.95
        )
        public.evaluate(rows, "w", "score", by=by, weight=weight, metrics=losses)
    public.ndcg(frame["w"], frame["score"])
    public.compare(frame["y"][:100], frame["score"][:100], frame["w"][:100])
    public.evaluate(frame.lazy(), "y", "score", memory_limit=1)
    public.lift_table(frame["y"], frame["score"])


def _ask_along_axes(y: Array, score: Array) -> None:
    public.ndcg(y, score, k=10, axis=1)
    public.roc_auc(y, score, axis=1)
    public.roc_auc(y.astype(np.uint8), score, axis=1, ignore=255)


def _ask_small(y: Array, score: Array) -> None:
    for weight, max_fpr in product((None, np.ones(2)), (None, 0.5)):
        public.roc_auc(y, score, weight=weight, max_fpr=max_fpr)
    public.best_fbeta(y, score)


def _writable_folder() -> Path:
    for folder in cache.folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    raise OSError("No cache folder can be written. Set NUMBA_CACHE_DIR to one that can.")
