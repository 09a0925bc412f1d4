from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, make_circles
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import scoresweep as ss
from scoresweep.training.learning import diagnose_fit, read_history


def boosting(**options):
    x, held_x, y, held_y = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    model = GradientBoostingClassifier(max_features=5, random_state=0, **options).fit(x, y)
    return [
        [log_loss(labels, p) for p in model.staged_predict_proba(rows)]
        for rows, labels in ((x, y), (held_x, held_y))
    ]


def network(x, y, epochs, **options):
    x, held_x, y, held_y = train_test_split(x, y, random_state=0)
    model, history = MLPClassifier(random_state=0, **options), {"loss": [], "val_loss": []}
    for _ in range(epochs):
        model.partial_fit(x, y, classes=np.unique(y))
        history["loss"].append(model.loss_)
        history["val_loss"].append(log_loss(held_y, model.predict_proba(held_x)))
    return history


def test_fast_boosting_overfits():
    train, validation = boosting(n_estimators=60, learning_rate=0.8)
    found, best = diagnose_fit(train, validation), int(np.argmin(validation))
    assert (found.verdict, found.best_epoch) == ("overfitting", best + 1)
    assert found.best_validation_loss == min(validation)
    assert found.gap == validation[best] - train[best]
    assert f"Stop at epoch {best + 1}" in str(found)


def test_short_runs_are_still_improving():
    assert diagnose_fit(*boosting(n_estimators=30, learning_rate=0.02)).verdict == "still improving"
    x, y = load_digits(return_X_y=True)
    assert diagnose_fit(network(x / 16, y, 8), baseline=0.01).verdict == "still improving"


def test_a_linear_model_underfits_circles_only_against_a_baseline():
    x, y = make_circles(2000, noise=0.05, random_state=0)
    history = network(x, y, 40, activation="identity", learning_rate_init=0.01)
    assert diagnose_fit(history).verdict == "levelled off"
    assert diagnose_fit(history, baseline=0.3).verdict == "underfitting"
    assert diagnose_fit(history, baseline=0.9).verdict == "levelled off"


@pytest.mark.parametrize("epochs", [30, 100, 1000])
def test_noise_on_a_plateau_is_rarely_a_trend(epochs):
    trend = 0.3 + np.exp(-20 * np.arange(epochs) / epochs)
    noise = np.random.default_rng(0).normal(0, 0.01, (200, epochs))
    assert np.mean([diagnose_fit(trend, trend + n).verdict == "levelled off" for n in noise]) > 0.9


def test_both_losses_rising_is_not_overfitting():
    assert diagnose_fit([1, 0.5, 2, 9], [1, 0.6, 2, 9]).verdict == "diverging"


def test_a_late_blow_up_is_not_smoothed_away():
    falling = np.linspace(1, 0.5, 100)
    blown = np.r_[falling[:96], 0.8, 1.5, 3, 5]
    assert diagnose_fit(falling, blown).verdict == "overfitting"
    assert diagnose_fit(blown, blown).verdict == "diverging"


def test_every_kind_of_history():
    losses = {"loss": [3, 2, 1], "val_loss": [3.5, 2.5, 2.75]}
    frame = pl.DataFrame(losses)
    renamed = frame.rename({"loss": "train_loss", "val_loss": "validation_loss"})
    keras = SimpleNamespace(history=losses)
    for history in (losses, keras, frame, renamed.lazy(), frame.to_pandas(), frame.to_arrow()):
        assert [list(losses) for losses in read_history(history)] == list(losses.values())


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("Pass validation_loss too", ([1, 2],)),
        ("no 'val_loss', only", ({"loss": [1, 2]},)),
        ("2 training losses and 1 validation", ([1, 2], [1])),
        ("at epoch 2", ([1, None], [1, 1])),
        ("at epoch 1", ([1, 1], [np.inf, 1])),
        ("at least two", ([1], [1])),
    ],
)
def test_bad_histories(message, arguments):
    with pytest.raises(ss.InputError, match=message):
        diagnose_fit(*arguments)
