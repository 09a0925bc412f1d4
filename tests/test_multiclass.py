"""Multiclass metrics on data, as expressions, in tables and streamed."""

import datetime
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import class_oracle
import scoresweep as ss
from contract import by_key, close, streamed
from scoresweep.catalogue import CATALOGUE
from scoresweep.inputs import classes
from scoresweep.multiclass.views import PREDICTED
from scoresweep.query.evaluation import evaluation_plan
from scoresweep.query.plan import RowOptions

LABEL_SETS = [
    [0, 1, 2],
    [7, -3, 10**12, 4],
    ["b", "a", "*"],
    [True, False],
    [2.0, 5.0, 3.0],
    [datetime.date(2020, 1, day) for day in (3, 1, 2)],
]
NEED_OPTIONS = "precision", "recall", "f1", "jaccard", "top_k_accuracy"
OF_AGREEMENT = "mcc", "kappa"  # test_agreement.py has them
OF_PROBABILITIES = "log_loss", "brier", "calibration_error"
CLASS_METRICS = [
    name
    for name in CATALOGUE["multiclass"]
    if name not in NEED_OPTIONS + OF_AGREEMENT + OF_PROBABILITIES
]
HARD = [n for n in CLASS_METRICS if getattr(CATALOGUE["multiclass"][n], "view", None) is PREDICTED]
CLASS_METRICS += [f"top_{k}_accuracy" for k in (1, 2, 3, 5, 10)]
HPC = ["VF", "F", "M", "L"]


@st.composite
def cases(draw):
    """A frame, the dict of its score columns, and its weight column if it uses one."""
    labels = draw(st.sampled_from(LABEL_SETS))
    size = draw(st.integers(0, 14))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scores = rng.integers(0, 4, (len(labels), size)) / 4
    weighted = draw(st.booleans())
    frame = pl.DataFrame(
        {
            "y": pl.Series(labels).gather(rng.integers(len(labels), size=size)),
            "p": pl.Series(labels).gather(scores.argmax(axis=0)),
            "g": np.sort(rng.integers(2, size=size)),
            "w": rng.choice([0, 0.5, 1, 3], size) if weighted else np.ones(size),
            **{f"s{at}": column for at, column in enumerate(scores)},
        }
    )
    return frame, {label: f"s{at}" for at, label in enumerate(labels)}, "w" if weighted else None


def expected(frame, columns):
    rows = [
        (row["y"], row["p"], {label: row[name] for label, name in columns.items()}, row["w"])
        for row in frame.iter_rows(named=True)
    ]
    return class_oracle.metrics(rows, list(columns))


def calls(y, predicted, scores, weight):
    """Each metric that has a function, by its name in the catalogue."""
    found = {"accuracy": ss.accuracy(y, predicted, weight=weight)}
    for average in ("macro", "weighted", "micro"):
        options, prefix = {"average": average, "weight": weight}, f"{average}_"
        for rate in ("precision", "recall", "f1"):
            found[prefix + rate] = getattr(ss, rate)(y, predicted, **options)
        prefix = prefix.removeprefix("macro_")
        for area in ("roc_auc", "average_precision"):
            found[prefix + area] = getattr(ss, area)(y, scores, **options)
        if average != "micro":
            found[prefix + "ovo_roc_auc"] = ss.roc_auc(y, scores, multiclass="ovo", **options)
    return found | {"top_2_accuracy": ss.top_k_accuracy(y, scores, k=2, weight=weight)}


@settings(max_examples=25)
@given(cases())
@pytest.mark.filterwarnings("ignore::scoresweep.UndefinedMetricWarning")
def test_data_matches_the_oracle(every_size, case):
    frame, columns, weight = case
    scores = {label: frame[name].to_numpy() for label, name in columns.items()}
    wanted = expected(frame, columns)
    for name, value in calls(frame["y"], frame["p"], scores, weight and frame[weight]).items():
        assert (None if math.isnan(value) else value) == close(wanted[name]), name


@settings(max_examples=10)
@given(cases())
def test_tables_streams_and_expressions_match_the_oracle(every_size, case):
    frame, columns, weight = case
    for by in ("g", None):
        options = {"by": by, "weight": weight}
        table = ss.evaluate(frame, "y", columns, metrics=list(CLASS_METRICS), **options)
        stream = streamed(ss.evaluate)(frame, "y", columns, metrics=list(CLASS_METRICS), **options)
        assert_frame_equal(stream, table, rel_tol=1e-12)
        hard = streamed(ss.evaluate)(frame, "y", "p", metrics=HARD, **options)
        assert_frame_equal(hard, table.select(hard.columns), rel_tol=1e-12)
        asked = calls("y", "p", columns, weight)
        found = by_key(frame.group_by(by).agg(**asked) if by else frame.select(**asked), by)
        for key, row in by_key(table, by).items():
            rows = frame.filter(g=key) if by else frame
            assert row["rows"] == rows["w"].sum()
            for name, value in expected(rows, columns).items():
                assert row[name] == close(value), name
                assert name not in asked or found[key][name] == close(value), name


@given(cases(), st.booleans())
def test_matrix_and_report_match_the_oracle(every_size, case, listed):
    frame, columns, weight = case
    options = {"weight": weight and frame[weight], "labels": list(columns) if listed else None}
    rows = [(y, p, None, w) for y, p, w in frame.select("y", "p", "w").rows() if w]
    labels = list(columns) if listed else sorted({label for row in rows for label in row[:2]})
    matrix = ss.confusion_matrix(frame["y"], frame["p"], **options)
    assert matrix.labels == labels
    assert matrix.counts.dtype == (float if weight else np.int64)
    assert matrix.counts.tolist() == [
        [sum(w for y, p, _, w in rows if (y, p) == (a, b)) for b in labels] for a in labels
    ]
    report = ss.classification_report(frame["y"], frame["p"], by=frame["g"], **options)
    assert set(report["g"]) == set(frame.filter(pl.col("w") > 0)["g"])
    for row in report.iter_rows(named=True):
        own = frame.filter(g=row["g"])
        if row["average"] is None:
            own_rows = [(y, p, None, w) for y, p, w in own.select("y", "p", "w").rows()]
            wanted = class_oracle.rates(own_rows, row["class"])
            wanted["support"] = own.filter(pl.col("y") == row["class"])["w"].sum()
        else:
            whole = expected(own, columns)
            wanted = {n: whole[f"{row['average']}_{n}"] for n in ("precision", "recall", "f1")}
            wanted |= {n: whole[n] for n in ("accuracy", "majority_accuracy")}
            wanted["support"] = own["w"].sum()
        assert {name: row[name] for name in wanted} == {n: close(v) for n, v in wanted.items()}


@pytest.mark.parametrize(("average", "wanted"), [("macro", 0.9 / 2), ("weighted", 0.9 * 0.9)])
def test_ignoring_a_class_lowers_the_average_precision(average, wanted):
    assert ss.precision([0] * 9 + [1], [0] * 10, average=average) == close(wanted)


def test_published_values(reference):
    hpc = reference("hpc_cv")
    published = {
        "ovo_roc_auc": 0.8288674724037483,
        "roc_auc": 0.8692636277122696,
        "macro_f1": 0.5704512090730992,
    }
    y, scores = hpc["label"], hpc.select(HPC).to_numpy()
    assert ss.roc_auc(y, scores, labels=HPC, multiclass="ovo") == close(published["ovo_roc_auc"])
    assert ss.roc_auc(y, scores, labels=HPC) == close(published["roc_auc"])
    report = ss.classification_report(y, hpc["predicted"])
    assert report.filter(average="macro")["f1"].item() == close(published["macro_f1"])
    row = ss.evaluate(hpc, "label", dict(zip(HPC, HPC, strict=True)), metrics=list(published))
    assert row.drop("rows").row(0) == tuple(map(close, published.values()))


@pytest.fixture
def shop():
    rng = np.random.default_rng(0)
    scores = dict(zip("cab", rng.random((3, 40)), strict=True))
    return pl.DataFrame({"y": rng.choice(list("abc"), 40), **scores})


def test_every_shape_of_class_scores_gives_one_answer(shop):
    y, order, named = shop["y"], list("cab"), shop.drop("y")
    wanted = close(ss.roc_auc(y, {label: shop[label] for label in order}))
    packed = shop.with_columns(
        lists=pl.concat_list(order), arrays=pl.concat_arr(order), structs=pl.struct(order)
    )
    for by_name in (named, named.to_pandas(), named.to_arrow(), packed["structs"]):
        assert ss.roc_auc(y, by_name) == wanted
    assert ss.roc_auc(y, shop.select(*"abc").to_numpy(order="c")) == wanted
    for by_place in (named.to_numpy(), named.rows(), packed["lists"], packed["arrays"]):
        assert ss.roc_auc(y, by_place, labels=order) == wanted
    for source in ("lists", "arrays", "structs", order):
        assert packed.select(ss.roc_auc("y", source, labels=order)).item() == wanted
    table = streamed(ss.evaluate)(packed, "y", ["lists", "arrays"], labels=order)
    assert table["model"].to_list() == ["lists", "arrays"]
    assert table["roc_auc"].to_list() == [wanted] * 2
    each = ss.roc_auc(y, named, labels=order, average=None)
    assert each.tolist() == [close(ss.roc_auc(y == label, shop[label])) for label in order]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        lambda values: np.array(values, object),
        lambda values: np.repeat(np.array(values, ">U5"), 2)[::2],
        lambda values: pl.Series(values, dtype=pl.Categorical),
        lambda values: pl.Series(values, dtype=pl.Enum(["z", "unused", "é", "ab", ""])),
        lambda values: pd.Series(values, dtype="category"),
        pd.Series,
    ],
)
def test_text_in_any_container(form):
    matrix = ss.confusion_matrix(form(["z", "é", "z", ""]), ["z", "ab", "ab", ""])
    assert matrix.labels == ["", "ab", "z", "é"]
    assert matrix.counts.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_labels_at_the_ends_of_their_type(dtype):
    ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    matrix = ss.confusion_matrix(ends, ends[::-1])
    assert (matrix.labels, matrix.counts.tolist()) == (ends.tolist(), [[0, 1], [1, 0]])


def test_a_missing_score_drops_its_row_for_every_class(shop):
    holed = shop.with_columns(a=pl.when(pl.int_range(40) % 9 != 8).then("a"))
    columns = {label: label for label in "abc"}
    for evaluate in (ss.evaluate, streamed(ss.evaluate)):
        with pytest.raises(ss.InputError, match=r"'a' has 4 null .* first at row 8"):
            evaluate(holed, "y", columns)
        table = evaluate(holed, "y", columns, missing="drop")
        assert table["dropped"].item() == 4
        assert_frame_equal(table.drop("dropped"), ss.evaluate(holed.drop_nulls(), "y", columns))


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float32, 2)])
def test_null_lists_and_items_are_missing_scores(dtype):
    scores = pl.Series([[2, 1], None, [1, 2], [None, 9], [1, 2]], dtype=dtype)
    frame = pl.DataFrame({"y": [0, 0, 1, 0, 0], "s": scores})
    options = {"labels": [0, 1], "metrics": "roc_auc", "missing": "drop"}
    assert ss.evaluate(frame, "y", "s", **options).row(0) == (3, 2, 0.75)
    assert ss.evaluate(frame.clear(), "y", "s", **options).row(0) == (0, 0, None)


def test_a_plan_pickles_and_its_schema_needs_no_rows(shop):
    for score, options in (({c: c for c in "abc"}, {}), ("y", {"task": "multiclass"})):
        table = ss.evaluate(shop, "y", score, **options)
        assert ss.evaluate(shop.clear(), "y", score, **options).schema == table.schema
        plan = evaluation_plan("y", score, RowOptions(), **options)
        assert len(pickle.loads(pickle.dumps(plan.lanes))) == len(plan.lanes)


def test_task_chooses_the_default_metrics(shop):
    columns = ss.evaluate(shop, "y", "y", task="multiclass").columns
    assert columns == ["rows", "accuracy", "majority_accuracy", "macro_f1", "weighted_f1"]
    assert ss.evaluate(shop, "a", "b", task="regression").columns == ["rows", "mae", "rmse", "r2"]
    any_k = ss.evaluate(shop, "y", {c: c for c in "abc"}, metrics="top_7_accuracy")
    assert any_k.row(0) == (40, 1.0)


def test_ten_thousand_classes():
    y = np.arange(30_000) % 10_000
    predicted = np.where(y == 77, 9_999, y)
    for form in (np.asarray, lambda values: values.astype(str), lambda values: values * 10**6):
        matrix = ss.confusion_matrix(form(y), form(predicted))
        assert len(matrix.labels) == 10_000
        assert matrix.most_confused(5).rows() == [(*form(np.array([77, 9_999])).tolist(), 3)]
        assert len(repr(matrix)) < 2_000
        assert ss.accuracy(form(y), form(predicted)) == close(0.9999)
    assert matrix.counts.trace() == 29_997


@pytest.mark.parametrize("call", [ss.confusion_matrix, ss.classification_report, ss.accuracy])
def test_ids_and_scores_are_refused(call):
    ids, y = np.arange(200_000), np.zeros(200_000, int)
    for true, predicted in ((y, ids), (ids * 1.0, y), (ids.astype(str),) * 2):
        with pytest.raises(ss.InputError, match="look like IDs"):
            call(true, predicted)
    with pytest.raises(ss.InputError, match="look like IDs"):
        call(*[pl.Series(ids).cast(pl.String)] * 2)
    for scores in ([0.0, 0.7], [0.0, np.inf]):
        with pytest.raises(ss.InputError, match="look like scores"):
            call([0, 1], scores)


def test_ids_spread_over_batches_are_refused():
    frame = pl.DataFrame({"y": range(classes.MAX_CLASSES + 1)}).lazy()
    with pytest.raises(ss.InputError, match="look like IDs"):
        ss.evaluate(frame, "y", "y", task="multiclass", memory_limit="1MB")


def test_listed_labels_may_be_fractions_or_very_many():
    assert ss.accuracy([0.5, 1.5], [0.5, 0.5], labels=[1.5, 0.5]) == 0.5
    ids = np.arange(30_000)
    matrix = ss.confusion_matrix(ids, np.maximum(ids, 1), labels=ids)
    assert matrix.most_confused().rows() == [(0, 1, 1)]
    with pytest.raises(ss.InputError, match="up to 25,000 classes"):
        matrix.counts  # noqa: B018


def test_the_matrix_shows_and_normalises():
    matrix = ss.confusion_matrix(["<b>", "<b>", "<b>", "\x1b"], ["\x1b", "\x1b", "<b>", "<b>"])
    assert matrix.most_confused(1).rows() == [("<b>", "\x1b", 2)]
    assert matrix.normalized("predicted").tolist() == [[0, 0.5], [1, 0.5]]
    assert matrix.normalized("all").tolist() == [[0, 0.25], [0.5, 0.25]]
    assert "<b>" not in matrix._repr_html_()
    assert "<th>&lt;b&gt;</th><td>2</td><td>1</td>" in matrix._repr_html_()
    assert repr(matrix).splitlines() == [
        "ConfusionMatrix of 2 classes, 4 rows",
        r"true \ predicted  \x1b  <b>",
        r"            \x1b     0    1",
        r"             <b>     2    1",
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda: ss.roc_auc([0, 1], np.eye(3)[:2], labels=[0, 1, 2]),
        lambda: ss.roc_auc([0, 1], np.eye(3)[:2], labels=[0, 1, 2], average=None)[2],
        lambda: ss.roc_auc([0], np.eye(3)[:1], labels=[0, 1, 2], multiclass="ovo"),
        lambda: ss.accuracy([], []),
        lambda: ss.classification_report([0, 1], [0, 0])["precision"][1],
        lambda: ss.confusion_matrix([0, 0], [0, 1]).normalized()[1, 0],
    ],
)
def test_undefined_is_nan_with_one_warning(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert math.isnan(call())
    assert [warning.category for warning in caught] == [ss.UndefinedMetricWarning]


EYE, Y = np.eye(3), [0, 1, 2]
FRAME = pl.DataFrame({"y": Y, "s": [0.1, 0.2, 0.3], "ragged": [[1, 2, 3], [1, 2], [1, 2, 3]]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.confusion_matrix([0, 1], ["0", "1"]), "of one type"),
        (lambda: ss.confusion_matrix([datetime.date.min], ["a"]), "of one type"),
        (lambda: ss.confusion_matrix(Y, Y, labels=[0, 1]), "has 2, but the classes listed"),
        (lambda: ss.confusion_matrix(Y, Y, labels=[0, 1, 2, 1]), "each class once"),
        (lambda: ss.confusion_matrix(Y, Y, labels="abc"), "must be a list"),
        (lambda: ss.confusion_matrix(Y, [0, None, 1]), "1 null"),
        (lambda: ss.confusion_matrix(Y, [0, 1]), "same length"),
        (lambda: ss.f1(Y, Y, average="binary"), "average must be one of"),
        (lambda: ss.roc_auc([0, 1, 1], EYE), "3 columns of scores for 2 classes"),
        (lambda: ss.roc_auc([0, 1], np.eye(2)), r"probabilities\[:, 1\]"),
        (lambda: ss.roc_auc(Y, [[1, 2, 3], [1, 2], [1, 2, 3]]), "differ in length"),
        (lambda: ss.roc_auc(Y, Y, labels=Y), "a column for each class"),
        (lambda: ss.roc_auc([0, 1], [0, 1], average="micro"), "for each class"),
        (lambda: ss.roc_auc(Y, EYE, max_fpr=0.5), "max_fpr"),
        (lambda: ss.roc_auc(Y, EYE, pos_label=1), "pos_label"),
        (lambda: ss.roc_auc(Y, EYE, multiclass="ovo", average="micro"), "average must be"),
        (lambda: ss.roc_auc(Y, np.where(EYE, np.nan, 0)), "score of class 0 has 1 null"),
        (lambda: ss.roc_auc("y", ["a", "b", "c"]), "need labels"),
        (lambda: ss.roc_auc("y", ["a", "b"], labels=Y), "2 columns of scores for 3"),
        (lambda: ss.roc_auc("y", "s", labels=Y, average=None), "one value"),
        (lambda: ss.roc_auc("y", "s", labels=range(101), multiclass="ovo"), "up to 100"),
        (lambda: ss.top_k_accuracy(Y, EYE, k=0), "k must be"),
        (lambda: ss.evaluate(FRAME, "y", "ragged", labels=Y), "a row of 2 scores"),
        (lambda: ss.evaluate(FRAME, "y", "s", labels=Y), "a score for each class"),
        (lambda: ss.evaluate(FRAME, "y", "ragged", task="multiclass"), "need labels"),
        (lambda: ss.evaluate(FRAME, "y", "y", metrics=["macro_f1", "ks"]), "multiclass metric"),
        (lambda: ss.evaluate(FRAME, "y", "y", metrics="macro_f1", cutoff=0.5), "for binary"),
        (lambda: ss.evaluate(FRAME, "y", "y", metrics="macro_f1", task="binary"), "Leave task"),
        (lambda: ss.evaluate(FRAME, "y", "s", metrics="mae", task="binary"), "not a binary"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


def test_columns_named_after_the_classes_are_matched_by_name():
    frame = pl.DataFrame({"y": [0, 1, 2], "2": [0, 0, 1], "0": [1, 0, 0], "1": [0, 1, 0]})
    scores, names = frame.drop("y").to_numpy(), ["2", "0", "1"]
    assert ss.roc_auc(frame["y"], pd.DataFrame(scores, columns=[2, 0, 1])) == 1
    assert ss.roc_auc(frame["y"], pd.DataFrame(scores), labels=[2, 0, 1]) == 1  # it has no names
    for columns in (names, [pl.col(name) for name in names]):
        assert frame.select(ss.roc_auc("y", columns, labels=[0, 1, 2])).item() == 1
