"""The adapters, on the real libraries."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, ndcg_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import scoresweep as ss

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4)).astype(np.float32)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=600)
Y, GRADES = (SIGNAL > 1).astype(int), np.digitize(SIGNAL, [0, 1.5])
WEIGHT = rng.integers(1, 9, 600).astype(float)
TRAIN, VALID = slice(400), slice(400, None)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        ("auroc", "roc_auc", np.where(Y, "ill", "fit")),
        ("average_precision", "average_precision", Y),
        ("log_loss", "neg_log_loss", Y + 1),
        ("f1", "f1", Y),
        ("mcc", "matthews_corrcoef", GRADES),
        ("accuracy", "accuracy", GRADES),
        ("macro_f1", "f1_macro", GRADES),
        ("roc_auc", "roc_auc_ovr", GRADES),
        ("log_loss", "neg_log_loss", GRADES),
        ("rmse", "neg_root_mean_squared_error", SIGNAL),
    ],
)
def test_a_scorer_is_scikit_learns(ours, theirs, y):
    x = X.astype(float)
    model = (Ridge() if y is SIGNAL else LogisticRegression()).fit(x, y)
    found = pickle.loads(pickle.dumps(ss.scorer(ours)))(model, x, y, sample_weight=WEIGHT)
    assert found == pytest.approx(get_scorer(theirs)(model, x, y, sample_weight=WEIGHT))


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_its_weights_on(routing):
    y, scorer = np.where(Y, "fraud", "ok"), ss.scorer("average_precision", pos_label="fraud")
    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression()
        model = model.set_fit_request(sample_weight=True) if routing else model
        folds = [(np.arange(400), np.arange(400, 600))]
        search = GridSearchCV(model, {"C": [1.0]}, scoring=scorer, cv=folds, refit=False)
        search.fit(X, y, sample_weight=WEIGHT)
    risk = LogisticRegression().fit(X[TRAIN], y[TRAIN], WEIGHT[TRAIN]).predict_proba(X[VALID])[:, 0]
    expected = ss.average_precision(Y[VALID], risk, weight=WEIGHT[VALID])
    assert search.best_score_ == pytest.approx(expected)


def f1_at_half(y, output, weight):
    return ss.f1(y, output >= 0.5, weight=weight)


def macro_f1(y, output, weight):
    return ss.f1(y, output.argmax(axis=1), average="macro", weight=weight)


BOOSTED = [
    ("average_precision", Y, ss.average_precision, max),
    ("precision", Y, lambda y, p, weight: ss.precision(y, p >= 0.5, weight=weight), max),
    ("dice", Y, f1_at_half, max),
    ("log_loss", Y, ss.log_loss, min),
    ("log_loss", GRADES, ss.log_loss, min),
    ("macro_f1", GRADES, macro_f1, max),
]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize(("name", "y", "function", "best"), BOOSTED)
def test_early_stopping_keeps_the_best_round(library, name, y, function, best):
    module, valid = pytest.importorskip(library), [(X[VALID], y[VALID])]
    shared = {"n_estimators": 20, "n_jobs": 1, "learning_rate": 0.5}
    if library == "lightgbm":
        model = module.LGBMClassifier(metric="None", verbose=-1, early_stopping_round=4, **shared)
        more = {"eval_metric": ss.lightgbm_metric(name), "eval_sample_weight": [WEIGHT[VALID]]}
        model.fit(X[TRAIN], y[TRAIN], eval_X=X[VALID], eval_y=y[VALID], **more)
        history = model.evals_result_["valid_0"][name]
    else:
        metric = ss.xgboost_metric(name)
        model = module.XGBClassifier(eval_metric=metric, early_stopping_rounds=4, **shared)
        more = {"sample_weight_eval_set": [WEIGHT[VALID]], "verbose": False}
        model.fit(X[TRAIN], y[TRAIN], eval_set=valid, **more)
        history = np.abs(model.evals_result()["validation_0"][metric.__name__])
    output = pickle.loads(pickle.dumps(model)).predict_proba(X[VALID])
    kept = function(y[VALID], output[:, 1] if y is Y else output, weight=WEIGHT[VALID])
    assert kept == pytest.approx(best(history), abs=1e-5)
    assert len(set(history)) > 1


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_list_metric_is_the_mean_over_the_queries(library):
    module, sizes, found = pytest.importorskip(library), [10] * 60, {}
    if library == "lightgbm":
        data = module.Dataset(X, GRADES, group=sizes)
        settings = {"objective": "lambdarank", "metric": "None", "verbose": -1, "num_threads": 1}
        more = {
            "feval": ss.lightgbm_metric("ndcg@3"),
            "callbacks": [module.record_evaluation(found)],
        }
        scores = module.train(settings, data, 3, [data], ["own"], **more).predict(X)
        value = found["own"]["ndcg@3"][-1]
    else:
        data = module.DMatrix(X, GRADES, group=sizes)
        more = {"custom_metric": ss.xgboost_metric("ndcg@3"), "evals": [(data, "own")]}
        settings = {"objective": "rank:ndcg", "nthread": 1}
        booster = module.train(settings, data, 3, evals_result=found, verbose_eval=False, **more)
        scores, value = booster.predict(data), -found["own"]["neg_ndcg@3"][-1]
    expected = ndcg_score(GRADES.reshape(60, 10), scores.reshape(60, 10), k=3)
    assert value == pytest.approx(expected, abs=1e-5)


def test_a_metric_with_no_better_end_is_refused():
    with pytest.raises(ss.InputError, match="Neither a high nor a low"):
        ss.xgboost_metric("mean_score")


@pytest.mark.parametrize("name", ["precision", "mcc"])
def test_a_model_that_flags_nothing_scores_zero(name):
    """Early stopping and `TunedThresholdClassifierCV` would take a NaN for the best value."""
    assert ss.lightgbm_metric(name)(Y, np.full(600, 0.1))[1] == 0
    assert ss.scorer(name)(DummyClassifier().fit(X, Y), X, Y) == 0


@pytest.mark.parametrize("name", ["average_precision", "f1", "ks"])
def test_a_softmax_of_two_classes_is_a_binary_model(name):
    risk, metric = 1 / (1 + np.exp(-X[:, 0])), ss.lightgbm_metric(name)
    assert metric(Y, np.column_stack([1 - risk, risk])) == metric(Y, risk)


def test_margins_are_not_cut_at_a_half():
    for name in ("accuracy", "macro_f1"):
        with pytest.raises(ss.InputError, match="gives margins"):
            ss.xgboost_metric(name)(Y, X[:, 0])
    found = ss.xgboost_metric(ss.metric("f1", threshold=0))(Y, X[:, 0])
    assert -found == ss.f1(Y, X[:, 0] >= 0)


def test_the_weights_of_queries_reach_a_metric_of_rows():
    data = pytest.importorskip("xgboost").DMatrix(X, Y, group=[10] * 60, weight=WEIGHT[:60])
    expected = ss.roc_auc(Y, X[:, 0], weight=WEIGHT[:60].repeat(10))
    assert ss.xgboost_metric("roc_auc")(X[:, 0], data) == ("neg_roc_auc", -expected)


@pytest.mark.parametrize("name", ["top_2_accuracy", "ovo_roc_auc", "weighted_roc_auc"])
def test_a_metric_of_class_scores_refuses_one_column(name):
    with pytest.raises(ss.InputError, match="a score for each class"):
        ss.scorer(name)(LogisticRegression().fit(X, Y), X, Y)


def test_a_scorer_takes_several_labels_a_row():
    y = np.column_stack([Y, GRADES > 0, X[:, 3] > SIGNAL])
    model = DecisionTreeClassifier(max_depth=2).fit(X, y)
    assert ss.scorer("roc_auc")(model, X, y) == pytest.approx(get_scorer("roc_auc")(model, X, y))


def test_a_loss_has_its_own_history_beside_xgboosts():
    import xgboost

    model = xgboost.XGBRegressor(eval_metric=ss.xgboost_metric("rmse"), n_estimators=3, n_jobs=1)
    model.fit(X[TRAIN], SIGNAL[TRAIN], eval_set=[(X[VALID], SIGNAL[VALID])], verbose=False)
    history = model.evals_result()["validation_0"]
    assert len(history["rmse"]) == 3
    assert history["loss_rmse"] == pytest.approx(history["rmse"], abs=1e-5)
