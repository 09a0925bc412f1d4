"""Looking one class up among the other's scores, against sorting both and merging them."""

import numpy as np
import pytest

import scoresweep as ss
from scoresweep import tuning
from scoresweep.engine import answering
from scoresweep.engine.answering import answer, answer_parts, answer_runs
from scoresweep.engine.ordering import order_rows
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.areas import Areas, PartialArea, RocAreas
from sizes import sized

ROWS = 3000
TOP = np.iinfo(np.int64).max
SCORES = {
    "probabilities": lambda rng: rng.random(ROWS).astype(np.float32),
    "margins": lambda rng: rng.normal(size=ROWS),
    "crowded near 1": lambda rng: 1 - rng.random(ROWS) ** 30,
    "crowded but distinct": lambda rng: 1 - 10 ** -rng.uniform(0, 13, ROWS),
    "half zeros": lambda rng: np.maximum(rng.normal(size=ROWS), 0).astype(np.float32),
    "ties": lambda rng: rng.integers(-100, 100, ROWS, dtype=np.int32),
    "infinite ends": lambda rng: rng.choice([-np.inf, np.inf, *rng.normal(size=20)], ROWS),
    "all of int64": lambda rng: rng.choice([-TOP - 1, TOP, *rng.integers(-TOP, TOP, 200)], ROWS),
    "all of int32": lambda rng: rng.choice([-(2**31), 2**31 - 1, -1, 0, 5], ROWS).astype(np.int32),
}
# The first two run without Python.
ASKED = [RocAreas()], [Areas(), ss.MaxFBeta()], [PartialArea(0.3)], [Areas(), ss.MinCost(fp=50)]
GROUPS = {"one": [1], "even": [0.25, 0.25, 0, 0.5], "one giant": [0.001, 0.95, 0.049]}


@pytest.fixture
def small_pieces(monkeypatch):
    sizes = {"LOOKUP_KEYS": 150, "LOOKUP_GROUP_ROWS": 8, "RANGE_ROWS": 400, "BLOCK_ROWS": 90}
    with sized("tiny"), monkeypatch.context() as patch:
        for name, size in {**sizes, "STEP_ROWS": 500, "TASK_ROWS": 1100, "PEELED_SHARE": 2}.items():
            patch.setattr(tuning, name, size)
        yield


def assert_same(found, expected, groups):
    for summary, partial in expected.items():
        wanted = np.isin(partial["group"], groups)
        own = np.isin(found[summary]["group"], groups)
        for name, values in partial.items():
            exact = {"rtol": 0} if name == "key" else {"rtol": 1e-13, "atol": 1e-15}
            if name != "key" or isinstance(summary, ss.MaxFBeta):
                np.testing.assert_allclose(found[summary][name][own], values[wanted], **exact)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("shares", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize("shape", SCORES)
def test_lookups_give_what_a_merge_does(shape, shares, monkeypatch):
    rng = np.random.default_rng(0)
    codes = rng.choice(len(shares), ROWS, p=shares).astype(np.int32)
    groups = Groups(codes, len(shares)) if len(shares) > 1 else Groups()
    for share, direction in ((0.02, "higher"), (0.4, "lower"), (0.98, "higher")):
        y, score = rng.random(ROWS) < share, SCORES[shape](rng)
        rows = Reader(groups=groups, direction=direction).binary(y, score)
        runs = order_rows(rows)
        whole = order_rows(Reader(direction=direction).binary(y, score))
        with_both = np.intersect1d(codes[y], codes[~y])
        for summaries in ASKED:
            by_group, in_all = answer_runs(runs, summaries), answer_runs(whole, summaries)
            with monkeypatch.context() as patch:
                patch.delattr(answering, "answer_runs")
                assert_same(answer(rows, summaries), by_group, with_both)
                united = answer_parts([runs], [np.zeros(runs.groups, np.int64)], 1, summaries)
                assert_same(united, in_all, [0])


@pytest.mark.parametrize("shape", ["probabilities", "margins", "crowded near 1", "infinite ends"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_the_fused_areas_are_those_of_a_sweep(shape, share):
    rng = np.random.default_rng(1)
    y, score = rng.random(ROWS) < share, SCORES[shape](rng)
    ordered = ss.sweep(y, score)
    for name in ("roc_auc", "ks", "average_precision", "pr_auc"):
        assert getattr(ss, name)(y, score) == pytest.approx(getattr(ordered, name)(), abs=1e-14)
    assert ss.roc_auc(y, score, max_fpr=0.3) == pytest.approx(ordered.roc_auc(max_fpr=0.3), 1e-13)


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
@pytest.mark.parametrize("label", [False, True])
@pytest.mark.parametrize("way", ["in place", "dealt", "sorted", "tied", "float16", "zeros"])
def test_a_nan_is_reported_whichever_way_reads_the_scores(way, label, nan, monkeypatch):
    monkeypatch.setattr(tuning, "FUSED_ROWS", 0)
    rng, rows = np.random.default_rng(2), 70_000
    y, score = rng.random(rows) < (0.01 if way == "in place" else 0.3), rng.random(rows)
    changed = {"sorted": np.sort(score), "tied": score.round(1), "float16": score.astype("f2")}
    score = (changed | {"zeros": np.maximum(score - 0.85, 0)}).get(way, score)
    y[-1], score[-1] = label, nan
    weights = None, 1.0 + y, rng.random(rows), np.append(rng.random(rows - 1), 0)
    for weight in weights:
        with pytest.raises(ss.InputError, match="1 null or NaN value, the first at row 69999"):
            ss.roc_auc(y, score, weight=weight)
    for metric in ss.recall_at_k, ss.ndcg, ss.reciprocal_rank:
        with pytest.raises(ss.InputError, match="1 null or NaN value, the first at row 69999"):
            metric(y, score, k=3)
        with pytest.raises(ss.InputError, match=r"1 null or NaN value, .* index \[699, 99\]"):
            metric(y.reshape(-1, 100), score.reshape(-1, 100), k=3, axis=1)


@pytest.mark.usefixtures("every_size")
@pytest.mark.parametrize("metric", [ss.roc_auc, ss.best_fbeta, lambda *a: ss.ndcg(*a, k=1)])
def test_a_nan_is_reported_wherever_it_lies(metric):
    rng = np.random.default_rng(4)
    y, clean = rng.random(41) < 0.2, rng.random(41)
    for row in range(len(y)):
        score = np.where(np.arange(len(y)) == row, np.nan, clean)
        with pytest.raises(ss.InputError, match=f"1 null or NaN value, the first at row {row}."):
            metric(y, score)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", ">i2", "uint16", "float16"])
def test_narrow_scores_count_as_their_values(dtype):
    rng = np.random.default_rng(3)
    bits = rng.integers(2 if dtype == "bool" else 256, size=80_000, dtype=np.uint8)
    score = bits.view(dtype)[::-1]
    score = score[score == score]
    y = rng.random(len(score)) < 0.3
    wide = ss.sweep(y, score.astype(float)).average_precision()
    assert ss.average_precision(y, score) == pytest.approx(wide, abs=1e-14)
