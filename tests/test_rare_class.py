"""What docs/rare-class.md says in prose must be what its code finds."""

import contextlib
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

pytest.importorskip("altair")
pytest.importorskip("vl_convert")
pytest.importorskip("imblearn")

PAGE = (Path(__file__).parents[1] / "docs" / "rare-class.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    names = {}
    with contextlib.chdir(tmp_path_factory.mktemp("example")):
        for block in re.findall(r"```python\n(.*?)```", PAGE, re.S):
            if not block.startswith(">>>"):
                exec(block, names)
    return SimpleNamespace(**names)


def test_the_printed_table_is_the_computed_one(example):
    heading, _, *rows = (re.findall(r"[^|\s]+", line) for line in re.findall(r"(?m)^\|.*", PAGE))
    computed = example.table.select(heading).rows()
    for (name, *figures), (model, *values) in zip(rows, computed, strict=True):
        assert name == model
        assert [float(figure) for figure in figures] == pytest.approx(values, abs=0.0051)


def test_the_table_is_judged_on_test_rows_alone(example):
    train, validation, test = map(set, (example.train, example.validation, example.test))
    assert len(train | validation | test) == len(train) + len(validation) + len(test) == 1797
    assert set(example.kept) <= train
    assert example.chosen in example.plain[example.validation]
    for row in example.table.iter_rows(named=True):
        y, score = example.y[example.test], example.models[row["model"]][example.test]
        assert row["f1"] == pytest.approx(metrics.f1_score(y, score >= row["threshold"]))


def test_accuracy_misleads_and_every_remedy_helps(example):
    plain, *remedies = example.table.iter_rows(named=True)
    tuned, downsampled = remedies[:2]
    assert (plain["tp"], plain["positives"]) == (1, 43)
    assert downsampled["accuracy"] < plain["accuracy"]
    assert example.table["accuracy"].is_between(0.89, 0.96).all()
    assert plain["f1"] < 0.1
    for remedy in remedies:
        assert remedy["f1"] > 0.6
        assert abs(remedy["average_precision"] - plain["average_precision"]) < 0.04
    assert tuned["f1"] - plain["f1"] > 0.8 * (example.table["f1"].max() - plain["f1"])


def test_the_ending(example):
    counts = example.matrix.counts
    assert example.matrix.most_confused(1)["rows"].item() <= 4
    assert (counts.sum(axis=0) - np.diag(counts)).argmax() == 8
    assert example.fit.verdict == "overfitting"
    assert example.fit.best_epoch < 50


def test_the_errors(example):
    alarms, misses = (example.errors.filter(cell=cell) for cell in ("fp", "fn"))
    assert (alarms.height, (alarms["digit"] == 1).sum(), misses.height) == (25, 11, 5)
    assert alarms["digit"].mode().to_list() == [1]
    assert alarms["digit"].head(3).to_list() == [1, 1, 1]
    assert misses["weighted"].min() > 0.35
