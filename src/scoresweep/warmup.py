"""Compiling the kernels ahead of use, such as in an image build."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from scoresweep import public, tuning
from scoresweep.aliases import Array, pl
from scoresweep.catalogue import METRICS
from scoresweep.engine.fused import LABEL_TYPES
from scoresweep.kernels import cache
from scoresweep.metrics.metric import SCORES


def warm_up() -> Path:
    """Fill the disk cache for the usual types of input, and return the folder that holds it."""
    folder = _writable_folder()
    rng = np.random.default_rng(0)
    draws, weights, scores = rng.random((3, 4 * tuning.RANGE_ROWS))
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
    public.confusion_matrix([0, 1], [0, 1])
    public.class_weights(np.array(["a", "b"]))
    return folder


def _order_every_way(draws: Array, score: Array, weight: Array) -> None:
    y, tied = draws < 0.2, score[:100][(draws * 100).astype(int)]
    for labels, scores in ((draws < 0.001, score), (y, score), (y, np.sort(score)), (y, tied)):
        public.roc_auc(labels, scores)
        public.roc_curve(labels, scores, max_points=2)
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
