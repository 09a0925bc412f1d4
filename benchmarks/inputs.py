"""Generated inputs, in each container that users pass."""

import os
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

REFERENCE = os.environ.get("SCORESWEEP_REFERENCE")
CLASSES = 10
SHARES = 0.1, 0.5, 1, 2, 5, 20, 35, 50, 80, 95, 98, 99.5  # of positives, in percent
DISTINCT_COUNTS = 2, 10, 100, 1000, 10_000, 20_000, 40_000, 100_000, 300_000, 1_000_000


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


def _rounded(count, rng, y, s):
    return {"s": np.floor(s * count) / count}


def _tied_between(start, stop, rng, y, s):
    part = slice(int(start * len(s)), int(stop * len(s)))
    s[part] = s[part].round(2)
    return {}


def _features(rng, rows):
    x = rng.standard_normal((rows, 8), np.float32)
    margin = x[:, 0] * x[:, 1] + x[:, 2:] @ np.float32([2, 1, 1, 0.5, 0.5, 0.2]) - 4
    return x, rng.random(rows) < 1 / (1 + np.exp(-margin))


def _boosted(rng, rows):
    model = lightgbm.train(
        {"objective": "binary", "learning_rate": 0.2, "verbose": -1, "seed": 0},
        lightgbm.Dataset(*_features(rng, 20_000)),
        num_boost_round=30,
    )
    x, y = _features(rng, rows)
    return {"y": y, "s": model.predict(x)}


def _forest(rng, rows):
    """Its 100 trees give 101 scores at most, so a sample of them can be repeated."""
    model = RandomForestClassifier(random_state=0).fit(*_features(rng, 2000))
    (x, y), at = _features(rng, 50_000), rng.integers(50_000, size=rows)
    return {"y": y[at], "s": model.predict_proba(x)[at, 1]}


def _options(rng, y, s):
    trials = rng.integers(1, 50, len(y))
    money = {"amount": rng.lognormal(size=len(y)), "g": rng.integers(100, size=len(y))}
    return {"trials": trials, "clicks": rng.binomial(trials, s), **money, **_weights(rng, y, s)}


def _lists(rng, rows):
    y = rng.integers(4, size=rows)
    return {"g": np.arange(rows) // 20, "y": y, "s": y + rng.normal(size=rows)}


def _labels(rng, rows):
    return {name: c.reshape(rows, -1) for name, c in scored(rng, rows * 1000).items()}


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


def segments(rng, rows, name="{}-{}", dtype=pl.String):
    """Rare positives and float32 scores, in the 120 groups of three keys."""
    y, s = scored(rng, rows, 0.02).values()
    keys = {
        key: pl.Series([name.format(word, at) for at in range(count)], dtype=dtype)
        for key, word, count in (("g", "land", 10), ("g2", "channel", 4), ("g3", "device", 3))
    }
    drawn = {
        key: values.gather(rng.integers(len(values), size=rows)) for key, values in keys.items()
    }
    return {"y": y, "s": s.astype(np.float32), **drawn}


def _dated(rng, rows):
    return segments(rng, rows) | {"g": pl.Series(rng.integers(20_000, 20_010, rows)).cast(pl.Date)}


def _real(name, column):
    def make(rng, rows):
        table = pl.read_csv(Path(REFERENCE, f"{name}.csv"), infer_schema_length=None)
        at = rng.integers(table.height, size=rows)
        jitter = 1 + 1e-6 * rng.normal(size=rows)
        return {"y": table["label"].to_numpy()[at] == 1, "s": table[column].to_numpy()[at] * jitter}

    return make


def _regression(rng, rows):
    y = rng.lognormal(4.6, 0.2, rows)
    return {"y": y, "s": y * rng.lognormal(0, 0.01, rows)}


def _classes(rng, rows):
    y = rng.integers(CLASSES, size=rows)
    return {"y": y, "s": np.where(rng.random(rows) < 0.7, y, rng.integers(CLASSES, size=rows))}


def _class_scores(rng, rows):
    y, scores = rng.integers(3, size=rows), rng.random((rows, 3))
    scores[np.arange(rows), y] += 0.3
    return {"y": y, "s": scores / scores.sum(axis=1, keepdims=True)}


SHAPES = {
    "plain": scored,
    **{f"{share:g}% positives": partial(scored, share=share / 100) for share in SHARES},
    **{f"{count:,} scores": _changed(partial(_rounded, count)) for count in DISTINCT_COUNTS},
    "LightGBM": _boosted,
    "sorted by score": _ordered(lambda y, s: s.argsort()),
    "weighted": _changed(_weights),
    "class weights": _changed(lambda rng, y, s: {"w": np.where(y, 1, 20.0)}),
    "with options": _changed(_options),
    "lists of 20": _lists,
    "1,000 labels": _labels,
    "two models": _changed(lambda rng, y, s: {"b": s * rng.lognormal(0, 0.3, len(s))}),
    "two models in groups": lambda rng, n: (
        SHAPES["two models"](rng, n) | {"g": rng.integers(100, size=n)}
    ),
    "decisions": _changed(lambda rng, y, s: {"y": y.astype(int), "s": (s >= 0.3).astype(int)}),
    "regression": _regression,
    "ten classes": _classes,
    "three class scores": _class_scores,
    "rare float32": _changed(lambda rng, y, s: {"s": s.astype(np.float32)}, 0.005),
    "three text keys": segments,
    "three long text keys": partial(segments, name="{} with a longer name, number {}"),
    "three categorical keys": partial(segments, dtype=pl.Categorical),
    "a date and two text keys": _dated,
    "100 groups": _uniform_groups(100),
    "100,000 groups": _uniform_groups(100_000),
    "10,000 string groups": _uniform_groups(10_000, text=True),
    "100,000 string groups": _uniform_groups(100_000, text=True),
    "one giant group": _groups(lambda rng, n: rng.integers(20_000, size=n) * (rng.random(n) < 0.1)),
    "groups of ten": _groups(lambda rng, rows: rng.permutation(rows) // 10),
    "skewed string groups": _groups(lambda rng, rows: rng.zipf(1.3, rows) % 50_000, text=True),
}
TIED_SHAPES = {
    "100 scores": SHAPES["100 scores"],
    "10,000 scores": SHAPES["10,000 scores"],
    "10,000 scores, weighted": _changed(
        lambda *a, **k: _rounded(10_000, *a, **k) | _weights(*a, **k)
    ),
    "random forest": _forest,
    "float16": _changed(lambda rng, y, s: {"s": s.astype(np.float16)}),
    "uint8": _changed(lambda rng, y, s: {"s": (255 * s).astype(np.uint8)}),
    "int16 points": _changed(lambda rng, y, s: {"s": (300 + 550 * s).astype(np.int16)}),
}
AWKWARD_SHAPES = {
    "int64 labels": _changed(lambda rng, y, s: {"y": y.astype(np.int64)}),
    "float32": _changed(lambda rng, y, s: {"s": s.astype(np.float32)}),
    "float32 near 0": _changed(lambda rng, y, s: {"s": (s**8).astype(np.float32)}, 0.02),
    "crowded near 1": _changed(lambda rng, y, s: {"s": 1 - (1 - s) ** 30}, 0.5),
    "margins": _changed(lambda rng, y, s: {"s": 2 + np.log(s / (1 - s))}, 0.5),
    "ties late": _changed(partial(_tied_between, 0.1, 1)),
    "distinct late": _changed(partial(_tied_between, 0, 0.96)),
    "reversed": _ordered(lambda y, s: s.argsort()[::-1]),
    "sorted by label": _ordered(lambda y, s: y.argsort(kind="stable")),
    "constant": _changed(lambda rng, y, s: {"s": np.full(len(s), 0.3)}),
    "90% zeros": _changed(lambda rng, y, s: {"s": s * (rng.random(len(s)) < 0.1)}),
    "cluster with outliers": _changed(_cluster),
    "cluster, 0.8% positives": _changed(_cluster, 0.008),
    "cluster, weighted": _changed(lambda *a, **k: _cluster(*a, **k) | _weights(*a, **k)),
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
    """The columns y and s, and any of w (weight), g, g2 and g3 (keys) and b (a second score)."""

    shape: str
    rows: int
    seed: int = 0

    @cached_property
    def numpy(self):
        make = (SHAPES | TIED_SHAPES | AWKWARD_SHAPES)[self.shape]
        return make(np.random.default_rng(self.seed), self.rows)

    def _with(self, columns):
        changed = replace(self, rows=len(columns["y"]))
        changed.numpy = columns
        return changed

    def part(self, count):
        """About one row in `count`: whole groups, if there are enough of them."""
        kept = np.arange(0, self.rows, count)
        if "g" in self.numpy and self.frame["g"].n_unique() > 10 * count:
            kept = (self.frame["g"].hash() % count == 0).arg_true().to_numpy()
        return self._with({name: column[kept] for name, column in self.numpy.items()})

    @cached_property
    def usual(self):
        """For peers, which take no float16."""
        if getattr(self.numpy["s"], "dtype", None) is not np.dtype(np.float16):
            return self
        return self._with(self.numpy | {"s": self.numpy["s"].astype(np.float32)})

    @cached_property
    def floats(self):
        """For peers that take contiguous arrays, and floats for scores."""
        arrays = {name: np.ascontiguousarray(column) for name, column in self.numpy.items()}
        is_integer = self.shape in ("int16 points", "uint8")
        return arrays | ({"s": arrays["s"].astype(np.float32)} if is_integer else {})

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
    def pandas_table(self):
        return self.frame.to_pandas()

    @cached_property
    def pandas(self):
        return dict(self.pandas_table.items())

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
        """With the containers made, so that making them is not timed."""
        is_file = interface in ("Parquet", "streamed")
        getattr(self, "parquet" if is_file else interface.replace(" ", "_"), None)
        if self.numpy["s"].shape == (self.rows,):
            _ = self.frame, self.usual.frame
        if "g" not in self.numpy:
            _ = self.usual.floats
        return self


@lru_cache(maxsize=2)
def inputs_of(shape, rows):
    """Small inputs take turns, or the branch predictor would learn one by heart."""
    return [Input(shape, rows, seed) for seed in range(max(min(100_000 // rows, 30), 1))]
