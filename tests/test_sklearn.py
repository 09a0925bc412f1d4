"""The drop-in against scikit-learn: values, shapes, types, errors and warnings."""

import inspect
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

import scoresweep as ss
from scoresweep import sklearn as ours
from sizes import sized

LABEL_SETS = [
    [0, 1],
    [0, 1],
    [-1, 1],
    [False, True],
    [0.0, 1.0],
    [1, 2],
    ["ham", "spam"],
    [0, 1, 2],
    [-5, 1, 3, 10**9],
    [1.0, 2.0, 4.0],
    ["a", "bb", "a long class name"],
]
CONTAINERS = [np.asarray, np.asarray, np.ndarray.tolist, pd.Series, pl.Series]
AVERAGES = ["micro", "macro", "weighted", "samples", None]
CURVES = ["roc_curve", "precision_recall_curve", "det_curve", "confusion_matrix_at_thresholds"]
RATES = ["precision_score", "recall_score", "f1_score", "fbeta_score"]
OF_PREDICTIONS = [*RATES, "precision_recall_fscore_support", "classification_report"]
OF_PREDICTIONS += [
    "accuracy_score",
    "confusion_matrix",
    "balanced_accuracy_score",
    "matthews_corrcoef",
]
LOSSES = ["log_loss", "brier_score_loss"]


def outcome(function, *inputs, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*inputs, **options), {warning.category for warning in caught}
        except (ValueError, TypeError, NotImplementedError) as error:
            return error, None


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, dict):
        assert list(found) == list(wanted)
        assert_same(tuple(found.values()), tuple(wanted.values()))
    elif isinstance(wanted, tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, str | None):
        assert found == wanted
    else:
        np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-14, strict=True)


def compare(name, *inputs, **options):
    wanted, their_warnings = outcome(getattr(metrics, name), *inputs, **options)
    found, our_warnings = outcome(getattr(ours, name), *inputs, **options)
    if isinstance(wanted, Exception):
        assert isinstance(found, type(wanted)), (found, wanted)
    elif isinstance(found, Exception):
        raise found
    else:
        assert_same(found, wanted)
        assert our_warnings == their_warnings


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.size = self.pick([1, 2, 3, 6, 12, 25, 25])
        self.classes = self.pick(LABEL_SETS)
        self.every_label_is_set = True

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def labels(self):
        return self.pick(CONTAINERS)(self.rng.choice(self.classes, self.size))

    def indicators(self):
        flags = self.rng.random((self.size, 3)) < self.pick([0, 0.3, 0.5, 0.5])
        self.every_label_is_set &= flags.any(axis=0).all()
        return flags.astype(self.pick([bool, int, float]))

    def scores(self, *columns):
        scores = self.rng.integers(1, self.pick([4, 60]), (self.size, *columns))
        if columns:
            return scores / scores.sum(axis=1, keepdims=True)
        return self.pick([scores / 7, scores.astype(np.float32) / 7, scores, scores[:, None] / 7])

    def options(self, name, **choices):
        """Weights are exact in binary, so that rounding decides neither a point nor a digit."""
        weights = self.rng.integers(4, size=self.size)
        # Two differences that the manual lists are kept out: no weight above zero, and the type of
        # the support of a label that is never set.
        weights[0] += not weights.any()
        weights = weights if self.every_label_is_set else weights.astype(float)
        choices["sample_weight"] = [None, None, weights, weights / 4, (weights + 0.5).tolist()]
        taken = inspect.signature(getattr(ours, name)).parameters
        return {key: self.pick(values) for key, values in choices.items() if key in taken}


seeds = st.integers(0, 2**32).map(Dice)


@pytest.mark.parametrize("name", ours.__all__)
def test_signature(name):
    def shape(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert shape(ours) == shape(metrics)


@settings(max_examples=50)
@given(seeds)
def test_one_column_of_scores(every_size, dice):
    y, scores = dice.labels(), dice.scores()
    for name in [*CURVES, "roc_auc_score", "average_precision_score"]:
        options = dice.options(name, drop_intermediate=[True, False], pos_label=dice.classes)
        if dice.pick([True, False]):
            options.pop("pos_label", None)
        if name == "roc_auc_score" and options["sample_weight"] is None:
            options["max_fpr"] = dice.pick([None, 0.3, 1])
        if len(set(y)) <= 2 or name != "average_precision_score":
            compare(name, y, scores, **options)


@settings(max_examples=50)
@given(seeds)
def test_several_columns_of_scores(every_size, dice):
    dice.classes = dice.pick([classes for classes in LABEL_SETS if len(classes) > 2])
    dice.size = dice.pick([6, 25])
    choices = {"average": AVERAGES, "multi_class": ["ovr", "ovo", "ovr", "ovo", "raise"]}
    choices["labels"] = [None, sorted(dice.classes)]
    for name in ("roc_auc_score", "average_precision_score"):
        scores = dice.scores(len(dice.classes))
        compare(name, dice.labels(), scores, **dice.options(name, **choices))
        compare(name, dice.indicators(), dice.scores(3), **dice.options(name, **choices))


@settings(max_examples=80)
@given(seeds)
def test_probabilities(dice):
    one, each = dice.rng.integers(5, size=dice.size) / 4, dice.scores(len(dice.classes))
    choices = {"labels": [None, dice.classes, dice.classes[::-1]], "normalize": [True, False]}
    choices |= {"pos_label": [None, *dice.classes], "scale_by_half": ["auto", True, False]}
    for name in LOSSES:
        chances = dice.pick([one, one[:, None], one > 0.5, each, each, each / 2, one * 2])
        with sized(dice.pick(["default", "tiny"])):
            compare(name, dice.labels(), chances, **dice.options(name, **choices))
        compare(name, dice.indicators(), dice.scores(3), **dice.options(name))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_log_loss_is_clipped_by_the_type_of_the_probabilities(dtype):
    inputs = [0, 1, 1], np.array([1, 0, 0.25], dtype)
    assert ours.log_loss(*inputs) == pytest.approx(
        metrics.log_loss(*inputs), rel=float(np.finfo(dtype).eps)
    )


def test_log_loss_takes_its_old_keyword():
    compare("log_loss", [0, 1], y_pred=[0.2, 0.6])
    compare("log_loss", [0, 1], [0.2, 0.6], y_pred=[0.2, 0.6])
    compare("log_loss", [0, 1])


@pytest.mark.parametrize(
    "x",
    [
        [0, 1, 1, 4],
        [4.5, 2, 2, 0],
        [0, 2, 1, 3],
        [0, np.nan, 1, 2],
        [1],
        [[0], [1], [3], [4]],
        np.eye(4),
        None,
    ],
    ids=str,
)
def test_auc(x):
    compare("auc", x, [0.5, 1, 2, 7])
    compare("auc", x, x)


@pytest.mark.parametrize("scale", [1e-290, 1e270])
def test_matthews_corrcoef_of_extreme_weights(scale):
    y, predicted, weight = (
        [0, 1, 1, 0, 0],
        [0, 1, 0, 1, 0],
        np.array([1e-20, 3e-20, 1e-20, 2e-20, 1]),
    )
    found = ours.matthews_corrcoef(y, predicted, sample_weight=weight * scale)
    assert found == pytest.approx(3 / 20**0.5, rel=1e-12)


def test_matthews_corrcoef_tunes_a_threshold():
    x, y = make_classification(120, random_state=0)
    found, wanted = (
        TunedThresholdClassifierCV(
            LogisticRegression(),
            scoring=metrics.make_scorer(module.matthews_corrcoef),
            cv=2,
            thresholds=9,
        ).fit(x, y)
        for module in (ours, metrics)
    )
    assert found.best_threshold_ == wanted.best_threshold_


def _compare_predictions(dice, y, predicted, labels, pos_labels):
    for name in OF_PREDICTIONS:
        matrix = name == "confusion_matrix"
        options = dice.options(
            name,
            labels=labels,
            pos_label=pos_labels,
            average=["binary", *AVERAGES],
            zero_division=["warn", "warn", 0, 1.0, np.nan],
            beta=[0, 0.5, 1, 2, np.inf],
            normalize=[None, "true", "pred", "all"] if matrix else [True, False],
            adjusted=[True, False],
            output_dict=[True, False],
            digits=[7, 13] if dice.size > 3 else [0, 2],
        )
        compare(name, y, predicted, **options)


@settings(max_examples=50)
@given(seeds)
def test_predicted_classes(every_size, dice):
    labels = [None, None, dice.classes[::-1], dice.classes[1:]]
    pos_labels = dice.classes if isinstance(dice.classes[0], str) else [1, *dice.classes]
    _compare_predictions(dice, dice.labels(), dice.labels(), labels, pos_labels)


@settings(max_examples=60)
@given(seeds)
def test_predicted_indicators(dice):
    forms = [np.asarray, np.asarray, pd.DataFrame, sparse.csr_matrix, sparse.coo_array]
    y, predicted = (dice.pick(forms)(dice.indicators()) for _ in range(2))
    _compare_predictions(dice, y, predicted, [None, None, [2, 0], [1], [0, 3]], [1, 1, 0])


def test_many_rows_and_rough_weights():
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(2, size=(2, 150_000))
    scores, weight = rng.random((2, len(y)))
    for name in [*CURVES, "roc_auc_score", "average_precision_score", *RATES[:3]]:
        inputs = y, predicted if name in RATES else scores
        compare(name, *inputs)
        found, wanted = (getattr(m, name)(*inputs, sample_weight=weight) for m in (ours, metrics))
        np.testing.assert_allclose(
            np.hstack(found if name in CURVES else [found]),
            np.hstack(wanted if name in CURVES else [wanted]),
            rtol=1e-9,
            atol=1e-8,
            strict=True,
        )


Y, SCORES = [0, 1, 1], [0.2, 0.4, 0.9]
ODD_INPUTS = [
    (Y, [0, 1]),
    (Y, [0, np.nan, 1]),
    (Y, [0, np.inf, 1]),
    ([0, np.nan, 1], Y),
    (SCORES, Y),
    (Y, SCORES),
    (Y, np.eye(3)[:, :2]),
    (np.arange(9).reshape(3, 3), np.eye(3)),
    (np.ones((3, 1, 1)), Y),
    ([[0], [1], [1]], [[0], [1], [0]]),
    (np.array(Y, object), Y),
    (np.array(Y, np.uint8), np.array(Y, np.float16)),
    (np.array(Y, complex), Y),
    (np.array(["a", "b", "b"], object), Y),
    ([b"a", b"b", b"b"], Y),
    (pd.Series(Y, dtype="category"), pd.Series(Y, dtype="Int64")),
    (pd.Series(list("abb"), dtype="category"), Y),
    (pd.Series([0, None, 1], dtype="Int64"), Y),
    (pd.DataFrame({"y": Y}), pl.DataFrame({"p": Y})),
    (range(2), (0, 1)),
    (sparse.csr_array([[0], [1], [1]]), Y),
    (None, Y),
    ("011", Y),
    (Y, 1),
]


@pytest.mark.parametrize("inputs", ODD_INPUTS, ids=range(len(ODD_INPUTS)))
def test_odd_inputs(inputs):
    for name in ("roc_auc_score", "average_precision_score", "f1_score", "accuracy_score"):
        compare(name, *inputs)
    for name in ("roc_curve", "matthews_corrcoef", "balanced_accuracy_score"):
        compare(name, *inputs)
    # scikit-learn's losses stumble on a list of lists, and compute float16 in float16.
    if not (repr(inputs[0]).startswith("[[") or "float16" in repr(inputs[1])):
        for name in LOSSES:
            compare(name, *inputs)


@pytest.mark.parametrize(
    "options",
    [
        {"average": "mean"},
        {"max_fpr": 0},
        {"multi_class": None},
        {"pos_label": [1]},
        {"pos_label": 7},
        {"drop_intermediate": 1},
        {"zero_division": 2},
        {"normalize": "rows"},
        {"digits": -1},
        {"labels": 3},
        {"labels": [1, 1, 0]},
        {"target_names": ["no", "yes"]},
        {"target_names": ["one"]},
        {"target_names": ["one"], "labels": [0, 1]},
        {"warn_for": "recall"},
        {"sample_weight": 2},
        {"sample_weight": [1, 2]},
        {"sample_weight": [0, 0, 0]},
        {"sample_weight": [1, np.nan, 1]},
        {"sample_weight": [True, False, True]},
    ],
    ids=str,
)
def test_odd_options(options):
    for name in set(ours.__all__) - {"fbeta_score"}:
        if set(options) <= set(inspect.signature(getattr(ours, name)).parameters):
            compare(name, Y, [0, 1, 0], **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.roc_auc_score([1, 1, 0], [9, 1, 5], sample_weight=[2, -1, 1]), "negative"),
        (lambda: ours.f1_score(Y, Y, sample_weight=[2, -1, 1]), "negative"),
        (lambda: ours.f1_score(2 * np.eye(2) - 1, np.eye(2), average="macro"), "Pass 0 and 1"),
        (lambda: ours.f1_score(Y, Y, labels=["1"], average="macro"), "one type"),
        (lambda: ours.accuracy_score(np.ma.masked_equal(Y, 0), Y), "masked"),
        (lambda: ours.confusion_matrix(np.arange(10**5), np.arange(10**5)), "look like IDs"),
        (lambda: ours.roc_curve([], []), "empty"),
        (lambda: ours.roc_curve([0, None, 1], Y), "unknown type"),
        (lambda: ours.roc_auc_score(np.eye(3), np.eye(3)[:, :2]), "shape"),
    ],
)
def test_what_only_the_drop_in_refuses(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "classes", "options"),
    [
        ("roc_auc_score", 2, {"response_method": "decision_function"}),
        ("roc_auc_score", 3, {"response_method": "predict_proba", "multi_class": "ovo"}),
        ("average_precision_score", 2, {"response_method": "predict_proba", "pos_label": 0}),
        ("f1_score", 3, {"average": "macro"}),
    ],
)
def test_grid_search(name, classes, options):
    x, y = make_classification(120, n_informative=4, n_classes=classes, random_state=0)

    def scores(module):
        scorer = pickle.loads(pickle.dumps(metrics.make_scorer(getattr(module, name), **options)))
        grid = {"C": [0.01, 1]}
        search = GridSearchCV(LogisticRegression(), grid, scoring=scorer, cv=2, error_score="raise")
        return search.fit(x, y).cv_results_["mean_test_score"]

    assert_same(scores(ours), scores(metrics))


def test_without_scikit_learn():
    program = """
import sys, warnings
sys.modules["sklearn"] = None
import scoresweep as ss
from scoresweep.sklearn import f1_score
print(f1_score([0, 1], [0, 1]))
warnings.simplefilter("error")
for options, kind in (({}, ss.UndefinedMetricWarning), ({"average": 1}, TypeError)):
    try:
        f1_score([0], [0], **options)
    except kind:
        print("caught")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "caught", "caught"], done.stderr
