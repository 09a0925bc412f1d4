"""Input that could be read in two ways is read rightly or refused, and none crashes the process."""

import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scoresweep as ss
from contract import close, streamed
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.numbering import number_array

EYE = np.eye(3)


def through_frames(y, scores, **options):
    """The AUC of named class scores, through each container that keeps their names."""
    for data in (scores, scores.to_pandas(), scores.to_arrow(), scores.to_struct()):
        yield lambda data=data: ss.roc_auc(y, data, **options)
    if options:
        frame = scores.with_columns(y=pl.Series(y), packed=pl.struct(pl.all()))
        for source in (scores.columns, [pl.col(name) for name in scores.columns], "packed"):
            yield lambda source=source: frame.select(ss.roc_auc("y", source, **options)).item()
        for evaluate in (ss.evaluate, streamed(ss.evaluate)):
            yield lambda call=evaluate: call(frame, "y", "packed", **options)["roc_auc"].item()


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ("cba", "pred_c pred_b pred_a"),
        ("cba", "C B A"),
        ("cba", "pc pb pa"),
        ("cba", "P(c) P(b) P(a)"),
        ("cab", "c_score probA b"),
        ("bAa", "p_b p_A p_a"),
        (["car", "cat", "cab"], "p_car p_cat p_cab"),
        (["spam", "not spam", "other"], "Prob.Spam Prob.Not.Spam Prob.Other"),
        ([0, 1, 2], "p0 p1 p2"),
        ([2, 0, 1], "model1_p02 model1_p00 model1_p01"),
        ([2.0, 10.0, 1.0], "p2 p10 p1"),
        ([1, 0, -1], "p_1 p_0 p_-1"),
        ("abc", "p0 p1 p2"),
        ([1, 2, 3], "column_0 column_1 column_2"),
        ([0, 1, 2], "v1_low v1_mid v1_high"),
    ],
)
def test_names_match_columns_to_classes(y, names):
    scores = pl.DataFrame(EYE, names.split())
    for options in ({}, {"labels": sorted(y)}):
        assert {call() for call in through_frames(list(y), scores, **options)} == {1}


@pytest.mark.parametrize(
    ("y", "names", "labels"),
    [
        ("acd", "a b c", None),
        ("acd", "a b c", "acd"),
        ("acd", "pa pb pc", "acd"),
        ("abd", "a b c", None),
        ("abc", "other p_a third", None),
        ([1, 2, 3], "p0 p1 p2", None),
        ([0, 1, 2], "p0 p1 p2", [2, 0, 1]),
    ],
)
def test_names_that_disagree_with_the_classes_are_refused(y, names, labels):
    options = {} if labels is None else {"labels": list(labels)}
    for call in through_frames(list(y), pl.DataFrame(EYE, names.split()), **options):
        with pytest.raises(ss.InputError, match="Pass a dict from each class"):
            call()


@pytest.mark.parametrize(("y", "names"), [([1, 2, 3], "p0 p1 p2"), (list("abd"), "a b other")])
def test_labels_vouch_for_columns_that_name_no_class(y, names):
    assert {call() for call in through_frames(y, pl.DataFrame(EYE, names.split()), labels=y)} == {1}


@pytest.mark.parametrize(
    ("y", "score", "pos_label", "message"),
    [
        ([1, 2, 1, 2, 1, 1], [1, 2, 1, 2, 1, 3], 2, "more than two values: 1, 2, 3"),
        ([1, 2, 1], [1.0, 2.0, 0.0], 2, "more than two values"),
        ([0, 1, 0, 1], [1.0, 0.0, 1.0, 0.0], 0, "scores or predicted labels.*threshold=0.5"),
        ([0, 1], [True, False], 0, "scores or predicted labels"),
        ([1, 2], [1.0, 1.0], 2, "scores or predicted labels"),
    ],
)
def test_confusion_does_not_guess(y, score, pos_label, message):
    with pytest.raises(ss.InputError, match=message):
        ss.confusion(y, score, pos_label=pos_label)
    with pytest.raises(ss.InputError, match=message):
        pl.DataFrame({"y": y, "s": score}).select(ss.confusion("y", "s", pos_label=pos_label))
    found = ss.confusion(y, score, pos_label=pos_label, threshold=0.5)
    assert found.tp + found.fp == sum(value >= 0.5 for value in score)


@pytest.mark.parametrize(
    ("y", "predicted", "pos_label", "blamed"),
    [
        ([1, 2, 1, 2], [1, 2, 1, 3], 2, "The prediction"),
        ([1, 2, 1, 2], [3, 2, 3, 2], 2, "The prediction"),
        (["no", "yes"], ["No", "yes"], "yes", "The prediction"),
        ([0, 1], ["no", "yes"], None, "The prediction"),
        ([True, False], ["no", "yes"], None, "The prediction"),
        ([1, 2, 1, 3], [1, 2, 1, 3], 2, "The label"),
        (["no", "yes"], ["no", "yes"], None, "The label"),
    ],
)
def test_a_stray_is_found_in_its_own_column(y, predicted, pos_label, blamed):
    with pytest.raises(ss.InputError, match=f"^{blamed}") as caught:
        ss.confusion(y, predicted, pos_label=pos_label)
    assert blamed == "The label" or "trials" not in str(caught.value)


def test_confusion_reads_what_is_clear():
    assert ss.confusion([0, 1, 0, 1], [1.0, 1e-9, 1.0, 0.0], pos_label=0).tp == 2
    assert ss.confusion([False, True], [False, True], pos_label=False).accuracy == 1
    assert ss.confusion([1, 2], [True, True], pos_label=2).flag_rate == 1
    assert ss.confusion([1.0, 2.0], [1.0, 2.0], pos_label=1).accuracy == 1
    assert ss.confusion([0.5, 1.5], [0.5, 1.5], pos_label=0.5).accuracy == 1


@pytest.mark.parametrize("index", [range(4), list("wxyz"), [(0, 1), (0, 2), (1, 1), (1, 2)]])
@pytest.mark.parametrize(
    "call",
    [
        lambda y, other: ss.roc_auc(y, other),
        lambda y, other: ss.roc_auc(y, other.to_frame()),
        lambda y, other: ss.roc_auc(y, y, weight=other + 1),
        lambda y, other: ss.roc_auc(y, {0: 1 - y, 1: other}),
        lambda y, other: ss.roc_auc(y, pd.concat([1 - other, other], axis=1), labels=[0, 1]),
        lambda y, other: ss.best_fbeta(y, other),
        lambda y, other: ss.mae(y, other),
        lambda y, other: ss.sweep(y, other),
        lambda y, other: ss.compare(y, y, other),
        lambda y, other: ss.confusion_matrix(y, other),
        lambda y, other: ss.lift_table(y, y, by=other),
        lambda y, other: ss.classification_report(y, y, by={"g": other}),
    ],
)
@pytest.mark.filterwarnings("ignore::scoresweep.UndefinedMetricWarning")
def test_one_pandas_index_in_two_orders_is_refused(call, index):
    y = pd.Series([0, 0, 1, 1], pd.Index(index))
    with pytest.raises(ss.InputError, match=r"different orders.*reindex.*to_numpy"):
        call(y, y[::-1])
    call(y, y.copy())
    call(y, y.set_axis([9, 3, 5, 7]))


def test_the_drop_in_matches_by_position():
    from scoresweep.sklearn import roc_auc_score

    y = pd.Series([0, 0, 1, 1])
    assert roc_auc_score(y, y[::-1]) == 0


@pytest.mark.parametrize(
    ("offset", "dtype"), [(2**62, np.int64), (-(2**63), np.int64), (2**64 - 10, np.uint64)]
)
def test_errors_of_large_integers_are_exact(offset, dtype, every_size, monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)  # as on Windows and Apple silicon
    y, p = (np.array([offset + x for x in xs], dtype) for xs in ([0, 3, 7, 9], [1, 3, 5, 9]))
    wanted = {"mae": 0.75, "mse": 1.25, "r2": 1 - 5 / 48.75}
    assert {name: getattr(ss, name)(y, p) for name in wanted} == pytest.approx(wanted, rel=1e-14)
    frame = pl.DataFrame({"y": np.tile(y, 4), "p": np.tile(p, 4), "same": y[[1] * 16], "g": 1})
    frame = frame.with_columns(w=np.linspace(0.1, 0.7, 16))
    for evaluate in (ss.evaluate, streamed(ss.evaluate)):
        table = evaluate(frame, "y", "p", by="g", metrics=list(wanted))
        assert table.select(*wanted).row(0) == tuple(map(close, wanted.values()))
        assert evaluate(frame, "same", "p", metrics="r2", weight="w")["r2"].item() is None


def test_large_integers_against_other_types():
    assert ss.mae([2**62 + 1], [2.0**62]) == 1
    assert ss.mae(np.uint64([2**63]), np.int64([2**63 - 1])) == 1
    assert ss.mae(np.uint64([2**64 - 1]), np.int64([-(2**63)])) == 1.5 * 2**64


@pytest.mark.parametrize(
    "key",
    [
        pl.Series([1, 900_000_000, 2, 1]),
        pl.Series([1, 5, None, 1]),
        pl.Series([1.0, 9e9, 2.0, 1.0]),
        pl.Series(list("aczz")).scatter(3, "a"),
        pl.Series(list("acba"), dtype=pl.Enum(list("abc"))),
    ],
)
@pytest.mark.parametrize("descending", [False, True])
def test_a_false_sorted_flag_changes_nothing(key, descending):
    plain = pl.DataFrame({"g": key, "y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    flagged = plain.with_columns(key.alias("g").set_sorted(descending=descending))
    for by in ("g", ["g", "y"]):
        assert ss.evaluate(flagged, "y", "s", by=by).equals(ss.evaluate(plain, "y", "s", by=by))
    matrix = ss.confusion_matrix(flagged["g"], flagged["g"], missing="drop")
    assert matrix.counts[0, 0] == 2
    two = key[[0, 1, 3]].set_sorted(descending=descending)
    assert ss.roc_auc(two, [3, 1, 2], pos_label=key[0]) == 1


def test_rewriting_the_input_during_a_call_does_not_crash():
    script = """
        import threading, time, numpy as np, scoresweep as ss
        rng = np.random.default_rng(0)
        y, s = rng.integers(0, 3, 200_000), rng.random(200_000)
        p, wild = y.copy(), y * 10**8 - 10**7
        scores = s.copy()
        calls = [
            lambda: ss.best_fbeta(y > 1, scores, weight=s),
            lambda: ss.compare(y > 1, scores, s),
            lambda: ss.confusion_matrix(y, p),
            lambda: ss.confusion_matrix(y, p, weight=s),
            lambda: ss.accuracy(p, y, labels=[2, 1, 0]),
            lambda: ss.classification_report(y, p, by=p, weight=s),
            lambda: ss.lift_table(y > 0, s, by=p),
        ]
        [call() for call in calls]
        def rewrite():
            while True:
                p[:], scores[:] = wild, s[::-1]
                p[:], scores[:] = y, s
                time.sleep(0.0005)
        threading.Thread(target=rewrite, daemon=True).start()
        for call in calls * 30:
            try:
                call()
            except ss.InputError:
                pass
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)], check=True)


WHOLE = st.sampled_from([0, 1, 2, -7, 2**40, -(2**63), 2**63 - 1])


@given(
    st.lists(WHOLE)
    | st.lists(st.integers(-3, 3))
    | st.lists(st.sampled_from([0.0, -0.0, 1.5, -np.inf]))
    | st.lists(st.sampled_from(["", "a", "ab", "é"])),
    st.booleans(),
)
def test_values_are_numbered_in_their_order(values, with_null):
    distinct = sorted(set(values))
    for array in (np.array(values), np.array(values, object)):
        examples, codes = number_array(array)
        assert array[examples].tolist() == distinct
        assert codes.tolist() == [distinct.index(value) for value in values]
    values, distinct = values + [None] * with_null, [None] * with_null + distinct
    keys, groups = number_groups(pl.DataFrame({"*": values}))
    assert keys.to_series().to_list() == distinct
    assert groups.codes.tolist() == [distinct.index(value) for value in values]


def test_very_many_values_are_numbered():
    values = np.random.default_rng(0).integers(2**60, size=40_000).repeat(2)
    assert (number_array(values).codes == np.unique(values, return_inverse=True)[1]).all()


def saved_vectors(rows):
    """As Spark writes them: every other one sparse."""
    parts = {"type": pl.Int8, "size": pl.Int32}
    parts |= {"indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)}
    vectors = [
        (1, None, None, row)
        if at % 2
        else (0, len(row), np.flatnonzero(row).tolist(), [value for value in row if value])
        for at, row in enumerate(rows)
    ]
    return pl.DataFrame(vectors, parts, orient="row").to_struct("s")


def vector_objects(rows):
    linalg = pytest.importorskip("pyspark.ml.linalg")
    return [
        linalg.DenseVector(row)
        if at % 2
        else linalg.SparseVector(len(row), {i: value for i, value in enumerate(row) if value})
        for at, row in enumerate(rows)
    ]


VECTORS = {
    "Parquet": lambda y, rows: pl.DataFrame({"y": y, "s": saved_vectors(rows)}),
    "Parquet in Arrow": lambda y, rows: VECTORS["Parquet"](y, rows).to_arrow(),
    "Parquet in pandas": lambda y, rows: VECTORS["Parquet"](y, rows).to_pandas(),
    "toPandas": lambda y, rows: pd.DataFrame({"y": y, "s": vector_objects(rows)}),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_spark_vectors(kind):
    y, p = [0, 1, 1, 0, 1], [0.0, 0.75, 1.0, 0.5, 0.25]
    frame = VECTORS[kind](y, [[1 - value, value] for value in p])
    assert ss.brier(frame["y"], frame["s"]) == ss.brier(y, p)
    assert ss.roc_auc(frame["y"], frame["s"]) == ss.roc_auc(y, p)
    assert ss.evaluate(frame, "y", "s").equals(
        ss.evaluate(pl.DataFrame({"y": y, "s": p}), "y", "s")
    )

    y, rows = (
        [0, 1, 2, 2, 1],
        [[0.5, 0, 0.5], [0.2, 0.3, 0.5], [0, 0, 1], [0.5, 0.4, 0.1], [0, 1, 0]],
    )
    frame, wanted = VECTORS[kind](y, [[*map(float, row)] for row in rows]), ss.roc_auc(y, rows)
    assert ss.roc_auc(frame["y"], frame["s"]) == wanted
    assert ss.evaluate(frame, "y", "s", labels=[0, 1, 2])["roc_auc"].item() == wanted
    with pytest.raises(ss.InputError, match=r"a row of 3 values.*pass labels"):
        ss.ks([0, 1, 0, 1, 0], frame["s"])


@pytest.mark.parametrize(
    "score",
    [
        saved_vectors([[1.0, 0.0], [0.25, 0.75], [0.5, 0.5]]).extend_constant(None, 1),
        pl.Series("s", [[0.0], [0.75], [0.5], None], pl.Array(pl.Float64, 1)),
        pl.Series("s", [[0.0], [0.75], [0.5], [None]]),
    ],
)
def test_one_score_in_a_nested_column(score):
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": score})
    assert ss.roc_auc(frame["y"], score, missing="drop") == 1
    assert frame.select(ss.best_fbeta("y", "s", missing="drop")).item()["threshold"] == 0.75
    table = streamed(ss.evaluate)(frame, "y", "s", missing="drop")
    assert table.select("dropped", "threshold").row(0) == (1, 0.75)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_tensors(dtype):
    torch = pytest.importorskip("torch")
    y, values = torch.tensor([0, 1, 0, 1]), [0.125, 0.5, 0.625, 0.75]
    score = torch.tensor(values, dtype=getattr(torch, dtype), requires_grad=True) * 1
    for form in (score, score[:, None], list(score)):
        assert ss.roc_auc(y, form, weight=torch.ones(4)) == 0.75
        assert score.new_tensor(ss.best_fbeta(y, form).threshold) == 0.5
        assert ss.mae(y, form) == 0.375
    matrix = torch.eye(3, dtype=score.dtype, requires_grad=True)
    assert ss.roc_auc(torch.arange(3), matrix, labels=torch.arange(3)) == 1
    assert ss.roc_auc(torch.arange(3), list(matrix)) == 1
    with pytest.raises(ss.InputError, match=r"tensor\.cpu\(\)"):
        ss.roc_auc(y, score.to("meta"))


MASK, Y, ROWS = np.zeros((2, 1, 3, 3)), [0, 1], pl.Series([31337.0, 2.0])
FRAME = pl.DataFrame({"y": [0, 1, 2], **dict(zip("abc", EYE, strict=True))})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.roc_auc(MASK, MASK), r"3\)\. For a metric, say which axes to pool"),
        (lambda: ss.ks(MASK[0, 0], MASK[0, 0]), "axis=1 rates each row"),
        (lambda: ss.roc_auc([0, 3, 1, 0], [1, 2, 3, 4]), "counts, such as clicks.*trials"),
        (lambda: ss.roc_auc([0, 3], Y), "pos_label.*trials"),
        (lambda: ss.evaluate(FRAME, "y", list("abc"), labels=range(10**6)), "1,000,000 classes"),
        (lambda: ss.roc_auc(FRAME["y"], EYE, labels=range(10**6)), "1,000,000 classes"),
        (lambda: ss.accuracy(Y, Y, labels=range(10**12)), "the most is"),
    ],
)
def test_messages_name_the_way_out(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


def test_spark_columns_are_told_apart():
    column = pytest.importorskip("pyspark.sql.classic.column").Column(None)
    for call in (ss.roc_auc, ss.best_fbeta, ss.confusion_matrix):
        with pytest.raises(ss.InputError, match=r"is a Spark Column.*evaluate\(frame"):
            call(column, column)


@pytest.mark.parametrize("rows", [ROWS, ROWS.to_pandas(), ROWS.to_numpy(), ROWS.to_arrow()])
@pytest.mark.parametrize(
    "call",
    [
        lambda rows: ss.confusion(Y, Y, threshold=rows),
        lambda rows: ss.best_fbeta(Y, Y, beta=rows),
        lambda rows: ss.best_cutoff(Y, Y, rows),
        lambda rows: ss.lift_table(Y, Y, by=Y, missing=rows),
        lambda rows: ss.roc_curve(Y, Y, max_points=rows),
        lambda rows: ss.roc_auc(Y, Y, max_fpr=rows),
        lambda rows: ss.roc_auc(Y, Y, pos_label=rows),
        lambda rows: ss.roc_auc(Y, Y, missing=rows),
        lambda rows: ss.roc_auc(Y, Y, average=rows),
        lambda rows: ss.log_loss(Y, Y, class_weight=rows),
        lambda rows: ss.Budget(share=rows),
        lambda rows: ss.set_threads(rows),
    ],
)
def test_data_given_as_an_option_is_not_printed(call, rows):
    with pytest.raises(ss.InputError) as caught:
        call(rows)
    assert "31337" not in str(caught.value)
    assert "3.1337" not in str(caught.value)
