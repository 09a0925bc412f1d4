"""Arrays of any shape and ignored labels, against a loop over slices and scikit-learn."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

import contract
import scoresweep as ss
from command_line import rows_of
from scoresweep import catalogue
from scoresweep.inputs.masks import rows_in, without
from sizes import SIZES, sized

OPTIONS = {name: {} for name, one in catalogue.METRICS.items() if one.task == "binary"}
OPTIONS |= {"roc_auc": {"max_fpr": 0.5}, "mae": {}, "hit_rate": {"k": 2}, "ndcg": {"k": [1, 3]}}
OPTIONS |= {f"{name}_at_k": {"k": 3} for name in ("precision", "recall", "average_precision")}
PREDICTIONS = "f1", "precision", "recall", "mcc", "kappa", "accuracy"


def sample(shape, seed=0, share=0.4):
    rng = np.random.default_rng(seed)
    return rng.random(shape) < share, rng.integers(0, 9, shape) / 8


def by_loop(function, axis, y, score, weight=None, **options):
    """Each slice alone, with its ignored rows taken out."""
    last = range(-len(axis), 0)
    y, score, weights = (
        np.moveaxis(np.broadcast_to(one, score.shape), axis, last)
        for one in (y, score, 1 if weight is None else weight)
    )
    shape, found = score.shape[: -len(axis)], []
    for at in np.ndindex(shape):
        kept = y[at] != 255
        own = None if weight is None else weights[at][kept]
        found.append(function(y[at][kept], score[at][kept], weight=own, **options))
    return np.reshape(found, shape + np.shape(found[0]))


@settings(max_examples=25)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.sampled_from(list(SIZES)), st.data())
def test_axis_is_a_loop_over_slices(shape, path, data):
    order = data.draw(st.permutations(range(len(shape))))
    axis = tuple(data.draw(st.permutations(order))[: data.draw(st.integers(1, len(shape)))])
    y, score = sample(shape, data.draw(st.integers(0, 99)))
    y, score = y.astype(np.uint8).transpose(order), score.transpose(order)
    weight = data.draw(st.sampled_from([None, None, (score * 17 % 3).astype(int)]))
    if (ignore := data.draw(st.sampled_from([None, 255]))) is not None:
        y, score = np.where(score == 0.5, 255, y), np.where(score == 0.5, np.nan, score)
    for name in data.draw(st.permutations([*OPTIONS, *PREDICTIONS]))[:8]:
        own = score if name in OPTIONS else score > 0.4
        function, options = getattr(ss, name), OPTIONS.get(name, {})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ss.UndefinedMetricWarning)
            expected = by_loop(function, axis, y, own, weight, **options)
            with sized(path):
                found = function(y, own, axis=axis, weight=weight, ignore=ignore, **options)
        assert np.shape(found) == expected.shape
        np.testing.assert_allclose(found, expected, 1e-12, 1e-14, err_msg=name)


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "uint64", "float16"])
@pytest.mark.parametrize("share", [0.02, 0.5])
def test_areas_of_slices_are_scikit_learns(dtype, share):
    y, _ = sample((6, 700), share=share)
    score = np.random.default_rng(1).integers(0, 250, y.shape).astype(dtype)
    for ours, theirs in [
        (ss.roc_auc, metrics.roc_auc_score),
        (ss.average_precision, metrics.average_precision_score),
    ]:
        expected = pytest.approx([theirs(*pair) for pair in zip(y, score, strict=True)], 1e-12)
        assert ours(y, score, axis=1) == expected
        assert ours(y.T.copy(), score.T.copy(), axis=0) == expected
        assert ours(y, 250 - score, axis=-1, direction="lower") == expected


def test_long_slices_with_ignored_rows_and_one_class():
    y, score = sample((3, 20_000))
    y = np.where(score == 0.5, 255, y * [[1], [0], [1]])
    with pytest.warns(ss.UndefinedMetricWarning):
        found, expected = (
            ss.roc_auc(y, score, axis=1, ignore=255),
            by_loop(ss.roc_auc, [1], y, score),
        )
    np.testing.assert_allclose(found, expected, 1e-12)
    score[2, 7], y[2, 7] = np.nan, 0
    with pytest.raises(ss.InputError, match=r"index \[2, 7\]"):
        ss.roc_auc(y, score, axis=1, ignore=255)


def test_each_column_of_features_in_any_container():
    y, x = sample(3000)[0], np.random.default_rng(0).random((3000, 70))
    expected = pytest.approx([metrics.roc_auc_score(y, column) for column in x.T], 1e-12)
    for features in (x, np.asfortranarray(x), pd.DataFrame(x), pl.DataFrame(x)):
        assert ss.roc_auc(y[:, None].astype(int), features, axis=0) == expected
    text = np.where(y, "ill", "well")[:, None]
    assert ss.roc_auc(text, x, axis=0, pos_label="ill") == expected


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, "torch"])
def test_sparse_labels(kind):
    y, score = sample((30, 40))
    labels = pytest.importorskip(kind).tensor(y).to_sparse() if kind == "torch" else kind(y * 1.0)
    for axis in (0, 1, (0, 1)):
        assert np.array_equal(ss.ndcg(labels, score, 5, axis=axis), ss.ndcg(y, score, 5, axis=axis))
    assert ss.roc_auc(labels, score) == ss.roc_auc(y, score)
    assert ss.best_fbeta(labels, score) == ss.best_fbeta(y.ravel(), score.ravel())


def test_no_input_is_copied_whole():
    y, score = sample((1500, 2000), share=0.01)
    score, labels = score.astype(np.float32), sparse.csr_array(y.astype(np.int64))
    for axis in (0, 1):
        ss.recall_at_k(labels, score, 10, axis=axis)
        tracemalloc.start()
        ss.recall_at_k(labels, score, 10, axis=axis)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < score.nbytes


def test_undefined_slices_are_nan_with_one_warning():
    with pytest.warns(ss.UndefinedMetricWarning, match="For 2 of its 3 values") as caught:
        found = ss.roc_auc([[0, 1], [0, 0], [1, 1]], [[1, 2]] * 3, axis=1)
    assert len(caught) == 1
    np.testing.assert_array_equal(found, [1, np.nan, np.nan])
    assert ss.roc_auc(np.zeros((0, 3)), np.zeros((0, 3)), axis=1).shape == (0,)
    with pytest.warns(ss.UndefinedMetricWarning):
        assert np.isnan(ss.roc_auc(np.zeros((3, 0)), np.zeros((3, 0)), axis=1)).all()


def test_curves_and_cutoffs_pool_arrays_of_one_shape():
    y, score = sample((3, 4, 5))
    y, score = np.where(score == 0.5, 255, y), np.asfortranarray(score)
    flat = y[y != 255], score[y != 255]
    assert ss.best_fbeta(y, score, ignore=255) == ss.best_fbeta(*flat)
    assert ss.confusion(y.tolist(), score.tolist(), ignore=255) == ss.confusion(*flat)
    assert ss.pr_curve(y, score, ignore=255).equals(ss.pr_curve(*flat))


Y, SCORE = sample((4, 4))
WITH_NAN = np.where(np.arange(16).reshape(4, 4) % 7 == 6, np.nan, SCORE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.ndcg(Y, SCORE, 2), "axis=1 rates each row"),
        (lambda: ss.ndcg(sparse.csr_array(Y), SCORE, 2), "axis=1 rates each row"),
        (lambda: ss.roc_auc(Y[None], SCORE[None]), r"axis=\(0, 1, 2\)"),
        (lambda: ss.roc_auc(Y[:, 0], SCORE), "axis=0"),
        (lambda: ss.roc_auc(Y[:, :1], SCORE), "axis=0"),
        (lambda: ss.roc_auc(Y[:, 0], SCORE, axis=0), r"y\[:, None\]"),
        (lambda: ss.roc_auc(Y, SCORE, axis=0, weight=[1, 2, 3, 4]), "weight has the shape"),
        (lambda: ss.roc_auc(Y[:3], SCORE, axis=1), "label has the shape"),
        (lambda: ss.roc_auc(Y, SCORE, axis=2), "axis must be"),
        (lambda: ss.roc_auc(Y, SCORE, axis=(1, -1)), "axis must be"),
        (lambda: ss.roc_auc(Y, SCORE, axis=True), "axis must be"),
        (lambda: ss.roc_auc(Y, SCORE, axis=0, average=None), "average is for"),
        (lambda: ss.roc_auc("y", "s", axis=0), "group_by"),
        (lambda: ss.roc_auc(Y, sparse.csr_array(SCORE), axis=0), "dense"),
        (lambda: ss.roc_auc(Y, WITH_NAN, axis=0), r"2 null or NaN values, .* index \[3, 1\]"),
        (lambda: ss.roc_auc([[0, 1], [-1, 1]], [[1, 2], [1, 2]], axis=1), "more than two"),
        (lambda: ss.roc_auc([0, 1], [1, 2], ignore="255"), "ignore='255' is not in"),
        (lambda: ss.roc_auc([0, 1], [1, 2], ignore=[2, 3]), "ignore must be one label"),
        (lambda: ss.roc_auc([0, 1, None], [1, 2, 3], ignore=0), "1 null"),
    ],
)
def test_doubtful_input_is_refused(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


@pytest.mark.parametrize("ignored", [-100, "skip"])
def test_an_ignored_row_is_absent_everywhere(ignored):
    y, score = sample(60)
    names = ["no", "yes"] if ignored == "skip" else [0, 1]
    clean = pl.DataFrame({"y": [names[int(one)] for one in y], "s": score, "g": np.arange(60) % 2})
    clean = clean.with_columns(guess=pl.col("y").shift(1).backward_fill())
    extra = clean.head(3).with_columns(y=pl.lit(ignored), s=None, g=pl.Series([0, 1, 2]))
    frame = pl.concat([extra, clean], how="vertical_relaxed")
    positive = {"pos_label": names[1]}

    def results(rows, **options):
        binary = positive | options
        yield ss.evaluate(rows, "y", "s", "g", missing="drop", **binary).rows()
        yield contract.streamed(ss.evaluate)(rows, "y", "s", "g", **binary).rows()
        yield ss.lift_table(rows, "y", "s", **binary).rows()
        yield rows.select(ss.roc_auc("y", "s", **binary)).rows()
        yield ss.classification_report(rows, "y", "guess", **options).rows()
        yield ss.f1(rows["y"], rows["guess"], **binary)
        yield ss.log_loss(rows["y"], np.column_stack([1 - rows["s"], rows["s"]]), **options)

    assert [*results(frame, ignore=ignored)] == [*results(clean)]


@pytest.mark.parametrize("dtype", ["uint8", "float16", ">f4", "float64"])
def test_many_absent_rows_leave_the_others_in_order(dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 200, 2 * 300_001).astype(dtype)[::2]
    for share in (0, 0.05, 0.6, 1):
        absent = rng.random(len(values)) < share
        assert np.array_equal(without(values, absent), values[~absent])
        assert np.array_equal(rows_in(absent), np.flatnonzero(absent))


def test_ignored_and_unranked_rows_on_the_command_line(tmp_path):
    (path := tmp_path / "rows.csv").write_text("y,s\n0,1\n-100,\n2,3\n1,\n-100,9\n")
    call = f"evaluate {path} --label y --score s --ignore -100"
    [found] = rows_of(f"{call} --missing unranked --metrics recall@1,hit_rate(k=[1,2])")
    assert found == {"rows": 3, "positives": 2, "recall@1": 0.5, "hit_rate@1": 1, "hit_rate@2": 1}
    [found] = rows_of(f"{call} --missing drop --pos-label 2 --fail-under auroc=1")
    assert (found["rows"], found["dropped"], found["auroc"]) == (2, 1, 1)


@pytest.mark.parametrize("length", [20, 40_000])
@pytest.mark.parametrize("order", [1, -1])
def test_all_the_slices_share_one_pair_of_labels(length, order):
    y, score = sample((3, length))
    y = np.sort(y.astype(int))[:, ::order].copy()
    assert ss.roc_auc(2 * y - 1, score, axis=1).tolist() == ss.roc_auc(y, score, axis=1).tolist()
    y[1] = 2 * y[1] - 1
    with pytest.raises(ss.InputError, match="more than two values: -1, 0, 1"):
        ss.roc_auc(y, score, axis=1)


def test_a_curve_of_two_shapes_is_not_sent_to_an_axis_that_it_lacks():
    y, score = sample((3, 4))
    with pytest.raises(ss.InputError, match=r"shape \(3, 4\) but the scores have \(4, 3\)"):
        ss.roc_curve(y, score.T)


@pytest.mark.parametrize("ignore", [255, -100, 1000])
def test_wide_labels_are_not_copied_whole_to_ignore_some(ignore):
    rng = np.random.default_rng(0)
    score = rng.random((8, 400, 400), np.float32)
    mask = np.where(rng.random(score.shape) < 0.05, ignore, rng.random(score.shape) < 0.01)
    expected = ss.best_fbeta(mask[mask != ignore], score[mask != ignore])
    assert ss.best_fbeta(mask, score, ignore=ignore) == expected
    tracemalloc.start()
    ss.best_fbeta(mask, score, ignore=ignore)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (4 if ignore > 255 else 2) * score.nbytes


@pytest.mark.parametrize("function", [ss.recall_at_k, ss.ndcg])
def test_a_list_with_a_missing_score_is_told_of_unranked(function):
    with pytest.raises(ss.InputError, match="unranked"):
        function([1, 0, 1], [4, 3, None], k=10)
