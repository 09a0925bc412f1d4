"""Short score columns are answered side by side, and each as it would be alone."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep import tuning
from scoresweep.query import plan, stacking
from sizes import sized


@pytest.mark.parametrize("by", [None, "g"])
def test_each_model_keeps_its_own_rows_and_place(by, monkeypatch):
    monkeypatch.setattr(stacking, "_LEAST_MODELS", 99)
    generator = np.random.default_rng(0)
    scores = {
        f"s{at}": np.where(np.arange(8) == at, np.nan, generator.random(8)) for at in range(9)
    }
    rows = pl.DataFrame({"y": [0, 1] * 4, "g": [0] * 4 + [1] * 4, **scores})
    alone = pl.concat(
        ss.evaluate(rows, "y", [name], by=by, missing="drop") for name in scores
    ).sort([by, "model"] if by else "model")
    with sized("tiny"), monkeypatch.context() as patch:
        patch.setattr(tuning, "TASK_ROWS", 50)
        assert_frame_equal(ss.evaluate(rows, "y", list(scores), by=by, missing="drop"), alone)


@pytest.fixture
def columns():
    generator = np.random.default_rng(0)
    scores = {name: generator.integers(9, size=40) / 8 for name in "abcdefg"}
    return pl.DataFrame({"y": generator.random(40) < 0.4, "w": np.arange(40) % 3, **scores})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metrics": "roc_auc", "cutoff": None},
        {"metrics": "gini", "cutoff": None},
        {"metrics": "average_precision", "cutoff": None, "direction": "lower"},
        {"metrics": "ks", "cutoff": None, "weight": "w"},
        {"metrics": "roc_auc", "cutoff": None, "ci": 0.9},
        {"weight": "w", "amount": "a", "ci": 0.9, "direction": "lower"},
        {"cutoff": [0.5, ss.Budget(rows=7), ss.Maximize("recall", at_least={"precision": 0.99})]},
        {"cutoff": ss.SharedBudget(rows=7)},
        {"weight": pl.col("w") * 0},
        {"missing": "drop", "metrics": ["roc_auc", "brier"], "trials": 2},
    ],
)
def test_columns_laid_end_to_end_give_each_its_own_row(columns, options, monkeypatch):
    if "missing" in options:
        columns = columns.with_columns(pl.col("c").shift(3), d=pl.lit(None, pl.Float64))
    with monkeypatch.context() as patch:
        patch.setattr(stacking, "_LEAST_MODELS", 99)
        expected = ss.evaluate(columns, "y", [*"abcdefg"], **options)
    monkeypatch.setattr(tuning, "BLOCK_ROWS", 20)
    monkeypatch.setattr(stacking, "get_threads", lambda: 1)
    assert_frame_equal(ss.evaluate(columns, "y", [*"abcdefg"], **options), expected, rel_tol=1e-12)


def test_such_columns_are_ordered_together(columns, monkeypatch):
    calls, answer = [], plan.answer
    monkeypatch.setattr(plan, "answer", lambda *given: calls.append(1) or answer(*given))
    assert ss.evaluate(columns, "y", [*"abcdefg"])["model"].to_list() == [*"abcdefg"]
    assert len(calls) == 1


def test_one_area_of_clean_columns_needs_no_groups(columns, monkeypatch):
    monkeypatch.setattr(tuning, "BLOCK_ROWS", 20)
    monkeypatch.delattr(plan, "answer")
    found = ss.evaluate(columns, "y", [*"abcd"], metrics="pr_auc", cutoff=None)
    expected = [ss.pr_auc(columns["y"], columns[name]) for name in "abcd"]
    assert found["pr_auc"].to_list() == pytest.approx(expected, rel=1e-12)


def test_an_error_names_the_column_and_its_own_row(columns):
    with pytest.raises(ss.InputError, match=r"'e' has 2 null.*row 38"):
        ss.evaluate(columns.with_columns(pl.col("e").shift(-2)), "y", [*"abcdefg"])
