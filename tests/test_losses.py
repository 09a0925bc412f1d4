"""Means of a loss per row, against scikit-learn and plain formulas, through every interface."""

import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.special import huber
from sklearn import metrics as sk

import scoresweep as ss
from contract import streamed

RNG, SIZE = np.random.default_rng(0), 24
LABELS = ["cat", "dog", "fox"]
FRAME = pl.DataFrame(
    {
        "g": np.arange(SIZE) // 12,
        "w": RNG.choice([0, 0.5, 1, 3], SIZE),
        "signed": RNG.integers(-3, 4, SIZE),
        "count": RNG.poisson(1, SIZE),
        "amount": RNG.lognormal(size=SIZE),
        "guess": RNG.lognormal(size=SIZE).astype(np.float32),
        "y": np.arange(SIZE) % 3 == 0,
        "p": RNG.random(SIZE),
        "pet": LABELS * (SIZE // 3),
        **dict(zip(LABELS, RNG.dirichlet([1, 1, 1], SIZE).T, strict=True)),
    }
)
PETS = dict(zip(LABELS, LABELS, strict=True))


def check(metric, label, score, oracle):
    """In memory and streamed, with and without weights and groups."""
    for evaluate, by, weight in (
        (ss.evaluate, None, None),
        (ss.evaluate, "g", "w"),
        (streamed(ss.evaluate), None, "w"),
        (streamed(ss.evaluate), "g", None),
    ):
        table = evaluate(FRAME, label, score, metrics=[metric], by=by, weight=weight, cutoff=None)
        wanted = [
            oracle(
                rows[label].to_numpy(),
                rows.select(score if isinstance(score, str) else list(score))
                .to_numpy()
                .astype(float)
                .squeeze(),
                sample_weight=rows[weight].to_numpy() if weight else None,
            )
            for rows in (FRAME.partition_by(by) if by else [FRAME])
        ]
        assert table[:, -1].to_list() == pytest.approx(wanted, rel=1e-12)


def mean_huber(y, p, sample_weight, delta):
    return np.average(huber(delta, y - p), weights=sample_weight)


@pytest.mark.parametrize(
    ("name", "options", "label", "oracle"),
    [
        ("mape", {}, "amount", sk.mean_absolute_percentage_error),
        ("mape", {}, "signed", sk.mean_absolute_percentage_error),
        ("msle", {}, "count", sk.mean_squared_log_error),
        ("pinball", {}, "signed", sk.mean_pinball_loss),
        ("pinball", {"quantile": 0.9}, "signed", partial(sk.mean_pinball_loss, alpha=0.9)),
        ("huber", {}, "signed", partial(mean_huber, delta=1)),
        ("huber", {"delta": 2.5}, "signed", partial(mean_huber, delta=2.5)),
        ("tweedie", {}, "signed", sk.mean_tweedie_deviance),
        *(
            ("tweedie", {"power": power}, label, partial(sk.mean_tweedie_deviance, power=power))
            for label, powers in (("signed", [-1]), ("count", [1, 1.2, 1.5]), ("amount", [2, 3]))
            for power in powers
        ),
    ],
)
def test_regression_losses(name, options, label, oracle):
    check(ss.metric(name, **options), label, "guess", oracle)


@pytest.mark.parametrize(
    ("name", "options", "row", "message"),
    [
        ("msle", {}, (-1.0, 1.0), "above -1, but a row has the target -1.0"),
        ("msle", {}, (1.0, -2.0), "the prediction -2.0"),
        ("tweedie", {"power": -1}, (1.0, 0.0), "predictions above 0, but"),
        ("tweedie", {"power": 1}, (-1.0, 1.0), "targets of at least 0"),
        ("tweedie", {"power": 2}, (0.0, 1.0), "targets above 0"),
        ("tweedie", {"power": 0.5}, (1.0, 1.0), "No Tweedie distribution"),
        ("pinball", {"quantile": 90}, (1.0, 1.0), r"quantile must be a number in \[0, 1\]"),
        ("huber", {"delta": 0}, (1.0, 1.0), "delta must be"),
    ],
)
def test_outside_the_domain_is_an_error(name, options, row, message, every_size):
    frame = pl.DataFrame([(1.0, 2.0)] * 40 + [row], ["y", "p"], orient="row").with_columns(g=1)
    for by in (None, "g"):
        with pytest.raises(ss.InputError, match=message):
            ss.evaluate(frame, "y", "p", metrics=[ss.metric(name, **options)], by=by)


def mean_score(y, p, sample_weight=None):
    return np.average(p, weights=sample_weight)


def calibration_ratio(y, p, sample_weight=None):
    return mean_score(y, p, sample_weight) / np.average(y, weights=sample_weight)


def normalized_entropy(y, p, sample_weight=None):
    constant = np.full(len(y), np.average(y, weights=sample_weight))
    own, base = (sk.log_loss(y, q, sample_weight=sample_weight) for q in (p, constant))
    return own / base


@pytest.mark.parametrize("oracle", [mean_score, calibration_ratio, normalized_entropy])
def test_calibration_in_the_large(oracle):
    name, y, p = oracle.__name__, FRAME["y"].to_numpy(), FRAME["p"].to_numpy()
    check(name, "y", "p", oracle)
    call = getattr(ss, name)
    assert call(y, p) == FRAME.select(call("y", "p")).item() == pytest.approx(oracle(y, p))
    written_out = oracle([1, 0, 0, 1, 1], [0.25, 0.25, 0.25, 0.5, 0.5])
    assert call([1, 2], [0.25, 0.5], trials=[3, 2]) == pytest.approx(written_out)
    with pytest.raises(ss.InputError, match="must lie in"):
        call(y, p * 2)


def test_a_ratio_to_no_positives_is_undefined():
    for call in (ss.calibration_ratio, ss.normalized_entropy):
        with pytest.warns(ss.UndefinedMetricWarning):
            assert math.isnan(call([0, 0], [0.1, 0.2]))


def top_class_error(y, scores, sample_weight=None):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    top = scores.max(axis=1)
    gaps = weights * (top - (np.array(LABELS)[scores.argmax(axis=1)] == y))
    return np.abs(np.bincount(np.ceil(top * 10).astype(int), gaps)).sum() / weights.sum()


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("log_loss", sk.log_loss),
        ("brier", sk.brier_score_loss),
        ("calibration_error", top_class_error),
    ],
)
def test_class_probabilities(name, oracle, every_size):
    check(name, "pet", PETS, oracle)
    call, y, scores = getattr(ss, name), FRAME["pet"].to_numpy(), FRAME.select(LABELS).to_numpy()
    wanted = pytest.approx(oracle(y, scores), rel=1e-12)
    assert call(y, scores) == wanted
    assert call(y, FRAME.select(LABELS[::-1])) == wanted
    assert FRAME.select(call("pet", PETS)).item() == wanted
    assert call(y, scores.round(2)) >= 0
    for wrong, message in ((scores * 0.9, "sum to 1.*0.9"), (scores * 3 - 2 / 3, "must lie in")):
        with pytest.raises(ss.InputError, match=message):
            call(y, wrong)


def test_two_columns_of_probabilities_agree_with_one():
    y, p = FRAME["y"], FRAME["p"].to_numpy()
    for call in (ss.log_loss, ss.brier):
        assert call(y, np.c_[1 - p, p], labels=[False, True]) == pytest.approx(call(y, p))
