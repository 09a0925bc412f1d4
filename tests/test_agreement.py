"""Metrics of predicted labels, other fields' words, and columns that are paired by name."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import contract
import scoresweep as ss
from scoresweep import sklearn as drop_in
from sizes import SIZES, sized


@pytest.mark.parametrize("name", ["f1", "precision", "recall"])
@pytest.mark.parametrize(("classes", "positive"), [([0, 1], None), (["a", "b"], "a"), ([0, 1], 0)])
def test_two_classes_need_no_average(name, classes, positive):
    y, predicted = np.random.default_rng(0).choice(classes, (2, 50))
    theirs = getattr(metrics, f"{name}_score")
    expected = theirs(y, predicted, pos_label=1 if positive is None else positive)
    assert getattr(ss, name)(y, predicted, pos_label=positive) == contract.close(expected)
    expression = getattr(ss, name)("y", "p", pos_label=positive)
    assert pl.DataFrame({"y": y, "p": predicted}).select(expression)[name][0] == contract.close(
        expected
    )


@pytest.mark.parametrize(
    ("y", "predicted", "message"),
    [
        ([0, 1, 2], [0, 1, 1], 'average="macro"'),
        ([0, 1, 1], [0, 1, 2], 'average="macro"'),
        ([0, 1, 1], [0.0, 1.0, 2.0], 'average="macro"'),
        ([0, 1], [0.2, 0.7], "look like scores"),
        (["a", "b"], ["a", "b"], "pos_label"),
    ],
)
@pytest.mark.parametrize("as_given", [list, np.array, pl.Series])
def test_predictions_of_other_kinds_are_refused(y, predicted, message, as_given):
    with pytest.raises(ss.InputError, match=message):
        ss.f1(as_given(y), as_given(predicted))


def test_weighted_kappa_takes_the_order_that_a_column_declares():
    order = ["low", "mid", "high"]
    y, p = np.random.default_rng(0).choice(order, (2, 60))
    expected = metrics.cohen_kappa_score(y, p, labels=order, weights="quadratic")
    rows = pl.DataFrame({"y": y, "p": p}).cast(pl.Enum(order))
    assert rows.select(ss.kappa("y", "p", penalty="quadratic")).item() == contract.close(expected)
    for table in (rows, rows.to_pandas()):
        assert ss.kappa(table["y"], table["p"], penalty="quadratic") == contract.close(expected)

    def kappa_of(table, **options):
        metric = ss.metric("kappa", penalty="quadratic")
        return ss.evaluate(table, "y", "p", metrics=metric, **options)["kappa"].item()

    assert kappa_of(rows) == kappa_of(rows.lazy()) == contract.close(expected)
    for table in (rows.to_pandas(), rows.cast(pl.Categorical)):
        with pytest.raises(ss.InputError, match="in order as labels"):
            kappa_of(table)
        assert kappa_of(table, labels=order) == contract.close(expected)


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from(list(SIZES)), st.booleans(), st.booleans())
def test_mcc_and_kappa_are_scikit_learns(seed, path, weighted, listed):
    rng = np.random.default_rng(seed)
    classes = [[1, 2, 4, 9], ["a", "b", "c", "d"]][seed % 2]
    y, predicted = rng.choice(classes[: 2 + seed % 3], (2, 60))
    frame = pl.DataFrame({"y": y, "p": predicted, "w": rng.random(60), "g": np.arange(60) % 2})
    labels = classes[1:] + classes[:1] if listed else None
    for name, options in [("mcc", {})] + [
        ("kappa", {"penalty": penalty}) for penalty in (None, "linear", "quadratic")
    ]:
        asked = {"metrics": ss.metric(name, **options), "task": "multiclass", "labels": labels}
        with sized(path):
            table = contract.streamed(ss.evaluate)(
                frame, "y", "p", "g", weight="w" if weighted else None, **asked
            )
        for found, rows in zip(table[name], frame.partition_by("g"), strict=True):
            pair, weight = (rows["y"], rows["p"]), rows["w"] if weighted else None
            if name == "mcc":
                expected = metrics.matthews_corrcoef(*pair, sample_weight=weight)
            else:
                theirs = {"labels": labels, "weights": options["penalty"], "sample_weight": weight}
                expected = metrics.cohen_kappa_score(*pair, **theirs)
                assert drop_in.cohen_kappa_score(*pair, **theirs) == contract.close(expected)
            on_data = getattr(ss, name)(*pair, weight=weight, labels=labels, **options)
            assert found == contract.close(expected)
            assert on_data == contract.close(expected)


@pytest.mark.parametrize("name", ["mcc", "kappa"])
def test_agreement_of_one_class_is_undefined(name):
    with pytest.warns(ss.UndefinedMetricWarning):
        assert np.isnan(getattr(ss, name)([1, 1], [1, 1]))
    y, predicted, weight = [0, 0, 1, 1], [0, 1, 0, 1], [1e12, 3, 2, 5]
    binary = getattr(ss.confusion(y, predicted, weight=weight), name)
    assert getattr(ss, name)(y, predicted, weight=weight) == contract.close(binary)
    assert getattr(ss, name)(y, predicted, weight=weight, pos_label=0) == contract.close(binary)


def test_the_drop_in_kappa_selects_labels_and_replaces_the_undefined():
    y, predicted = np.random.default_rng(0).integers(0, 5, (2, 80))
    options = {"labels": [3, 0, 7, 1], "weights": "linear"}
    expected = metrics.cohen_kappa_score(y, predicted, **options)
    assert drop_in.cohen_kappa_score(y, predicted, **options) == contract.close(expected)
    with pytest.warns(UserWarning, match="undefined"):
        assert drop_in.cohen_kappa_score([1], [1], labels=[0, 1], replace_undefined_by=0.5) == 0.5


def test_other_fields_words_name_metrics():
    frame = pl.DataFrame({"y": [0, 1, 0, 1, 1], "s": [0.1, 0.9, 0.6, 0.4, 0.7]})
    words = {"auroc": "roc_auc", "auprc": "average_precision", "dice": "f1", "iou": "jaccard"}
    words |= {"tpr": "recall", "sensitivity": "recall", "tnr": "specificity", "ppv": "precision"}
    found, expected = (
        ss.evaluate(frame, "y", "s", metrics=names, cutoff=0.5, ci=0.9).row(0, named=True)
        for names in ([*words], [*words.values()])
    )
    assert [found[word] for word in words] == [expected[name] for name in words.values()]
    assert found["auroc_low"] == expected["roc_auc_low"]
    partial = [ss.metric("auroc", max_fpr=0.1), "auroc"]
    assert ss.evaluate(frame, "y", "s", metrics=partial).columns[2:4] == ["auroc@0.1", "auroc"]


def test_label_and_score_columns_are_paired_by_name():
    frame = pl.DataFrame(
        {"y_cat": [1, 0], "y_dog": [0, 1], "p_dog": [0.1, 0.9], "p_cat": [0.9, 0.1]}
    )
    columns = ["y_cat", "y_dog"], ["p_dog", "p_cat"]
    for evaluate in (ss.evaluate, contract.streamed(ss.evaluate)):
        assert evaluate(frame, *columns)["roc_auc"].to_list() == [1, 1]
    assert ss.curves(frame, *columns).filter(threshold=0.9)["tp"].to_list() == [1, 1]
    assert ss.lift_table(frame, *columns, bins=2)["positives"].to_list() == [1, 0, 1, 0]
    unnamed = frame.rename({"p_cat": "old", "p_dog": "new"})
    assert ss.evaluate(unnamed, columns[0], ["old", "new"])["roc_auc"].to_list() == [1, 1]
    with pytest.raises(ss.InputError, match="named after labels"):
        ss.evaluate(frame.rename({"p_cat": "p_other"}), columns[0], ["p_dog", "p_other"])


def test_the_mean_iou_of_several_classes():
    y, predicted = np.random.default_rng(0).integers(0, 4, (2, 80))
    frame, asked = pl.DataFrame({"y": y, "p": predicted}), ss.metric("iou", average="macro")
    expected = metrics.jaccard_score(y, predicted, average="macro")
    assert ss.evaluate(frame, "y", "p", metrics=asked)["iou"][0] == contract.close(expected)


def test_labels_may_be_bytes():
    assert ss.roc_auc(pl.Series([b"no", b"yes"]), [1, 2], pos_label=b"yes") == 1


def test_confusion_takes_a_threshold_that_was_chosen():
    y, score = [1, 0, 1], [1, 3, 2]
    chosen = ss.best_fbeta(y, score, direction="lower")
    for threshold in (chosen, ss.Policy(chosen)):
        assert ss.confusion(y, score, threshold=threshold).tp == 2
    for wrong in (False, ss.MaxFBeta()):
        with pytest.raises(ss.InputError, match="threshold"):
            ss.confusion(y, score, threshold=wrong)


@pytest.mark.parametrize("function", [ss.mcc, ss.kappa, ss.accuracy, ss.confusion_matrix])
def test_false_is_not_a_third_class_beside_minus_one(function):
    with pytest.raises(ss.InputError, match="False is not the label -1"):
        function([-1, 1, 1], [False, True, True])


def test_a_counts_table_is_not_read_as_classes():
    counts = ss.score_counts({"y": [0, 1, 1], "flag": [0, 1, 1]}, "y", "flag")
    with pytest.raises(ss.InputError, match="A counts table serves binary metrics"):
        ss.classification_report(counts)


@pytest.mark.parametrize("function", [ss.mcc, ss.kappa])
def test_trials_are_the_rows_written_out(function):
    expected = function([1, 1, 0, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0, 0])
    assert function([2, 1], [1, 0], trials=[3, 4]) == pytest.approx(expected)
