"""Every table function gives one result from every source. Spark's turn is in tests/spark."""

import inspect
import pickle
from dataclasses import asdict

import duckdb
import polars as pl
import polars.selectors as cs
import pyarrow.dataset
import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
import table_contract
from scoresweep import catalogue
from sizes import sized
from table_contract import CALLS, ROWS

SOURCES = {
    "pandas": lambda rows: rows.to_pandas(),
    "arrow": lambda rows: rows.to_arrow(),
    "dict": lambda rows: {column.name: column.to_list() for column in rows},
    "lazy": lambda rows: rows.lazy(),
    "reader": lambda rows: rows.to_arrow().to_reader(max_chunksize=50),
    "dataset": lambda rows: pyarrow.dataset.dataset(rows.to_arrow()),
    "duckdb": lambda rows: duckdb.from_arrow(rows.to_arrow()),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", CALLS)
def test_each_source_gives_the_same_table(name, source, monkeypatch):
    with sized("default"):
        monkeypatch.setattr(ss.tuning, "LEAST_BATCH_ROWS", 70)
        table_contract.check(
            name, SOURCES[source], lambda found: found.lazy().collect(), memory_limit=1
        )


def test_every_table_function_is_checked():
    functions = (name for name in ss.__all__ if inspect.isfunction(getattr(ss, name)))
    of_tables = {n for n in functions if "data" in inspect.signature(getattr(ss, n)).parameters}
    assert of_tables - {call[0] for call in CALLS.values()} == {"worst_errors"}


@pytest.mark.parametrize(
    ("function", "label", "score"),
    [
        (ss.lift_table, "y", "q"),
        (ss.calibration_curve, "y", "p"),
        (ss.classification_report, "kind", "guess"),
    ],
)
def test_names_and_columns_give_the_same_table(function, label, score):
    by_name = function(ROWS, label, score, by="g", weight="w")
    assert by_name.columns[0] == "g"
    assert_frame_equal(by_name, function(ROWS[label], ROWS[score], by=ROWS["g"], weight=ROWS["w"]))
    assert_frame_equal(by_name, function(data=ROWS, label=label, score=score, by="g", weight="w"))
    own = ROWS.filter(g="a")
    alone = function(y=own[label], score=own[score], weight=own["w"])
    assert_frame_equal(by_name.filter(g="a").drop("g"), alone)
    with pytest.raises(ss.InputError, match="Pass a table and then the names"):
        function(ROWS, label)


@pytest.mark.parametrize("method", ["adjusted", "delong"])
def test_compare_of_a_table_is_that_of_each_group(method):
    rows = ROWS.drop_nulls("g")
    table = ss.compare(rows, "y", "p", "q", by="g", method=method)
    assert table.columns[:3] == ["g", "rows", "positives"]
    for found in table.iter_rows(named=True):
        own = rows.filter(g=found.pop("g"))
        test = ss.compare(own["y"], own["p"], own["q"], method=method)
        areas = {f"roc_auc_{n}": ss.roc_auc(own["y"], own[s]) for n, s in ("ap", "bq")}
        counts = {"rows": len(own), "positives": own["y"].sum()}
        assert found == pytest.approx(counts | areas | asdict(test))


def test_a_selector_stands_for_a_list():
    expected = ss.evaluate(ROWS, "y", ["p", "q"])
    for data in (ROWS, ROWS.lazy(), ROWS.to_pandas()):
        for score in (cs.by_name("p", "q"), pl.col("^[pq]$"), pl.col("p", "q") * 1):
            assert_frame_equal(ss.evaluate(data, "y", score), expected)
    with pytest.raises(ss.InputError, match=r"no column|empty"):
        ss.evaluate(ROWS, "y", cs.starts_with("none"))


def test_metrics_take_options():
    asked = [
        ss.metric("roc_auc", max_fpr=0.1, alias="pauc"),
        "roc_auc",
        ss.metric("f1", threshold=0.4, alias="f1_at"),
        ss.metric("mcc", alias="matthews"),
        ss.metric("log_loss", class_weight={0: 1, 1: 5}),
    ]
    found = ss.evaluate(ROWS, "y", "p", metrics=asked, ci=0.9).row(0, named=True)
    y, p = ROWS["y"], ROWS["p"]
    assert found["pauc"] == pytest.approx(ss.roc_auc(y, p, max_fpr=0.1))
    assert "pauc_low" not in found
    assert found["roc_auc_low"] == pytest.approx(ss.roc_auc_ci(y, p, level=0.9).low)
    assert found["f1_at"] == ss.confusion(y, p, threshold=0.4).f1
    assert found["matthews"] == ss.best_fbeta(y, p).mcc
    given = ss.evaluate(ROWS, "y", "p", cutoff=found["threshold"], ci=0.9)["recall_low"].item()
    at = ss.confusion(y, p, threshold=found["threshold"])
    assert found["recall_low"] < given == at.interval("recall", level=0.9).low
    assert found["log_loss"] == pytest.approx(ss.log_loss(y, p, weight=1 + 4 * y))
    other_way = ss.evaluate(ROWS, "y", "p", metrics=asked[-1], pos_label=0)["log_loss"].item()
    assert other_way == pytest.approx(ss.log_loss(1 - y, p, weight=1 + 4 * y))
    by_class = ss.evaluate(ROWS, "kind", "guess", metrics=ss.metric("f1", average="macro"))
    assert by_class["f1"].item() == ss.f1(ROWS["kind"], ROWS["guess"], average="macro")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.metric("auc"), "must be one of 'roc_auc'"),
        (lambda: ss.metric("roc_auc", fpr=0.1), "cannot be used with fpr.*takes max_fpr"),
        (lambda: ss.metric("precision_at_k"), "needs k"),
        (lambda: ss.metric("roc_auc", max_fpr=2), "max_fpr must be"),
        (lambda: ss.metric("ks", alias=3), "alias must be"),
        (lambda: ss.evaluate(ROWS, "y", "p", metrics=ss.metric("ks", alias="tp")), "another alias"),
        (
            lambda: ss.evaluate(
                ROWS, "y", "p", metrics=["roc_auc", ss.metric("ks", alias="roc_auc")]
            ),
            "another alias",
        ),
        (lambda: ss.evaluate(ROWS, "y", "p", metrics=ss.metric("ks", "fpr_low")), "another alias"),
        (lambda: ss.evaluate(ROWS, "y", pl.col("p", "nope")), "does not fit the data"),
        (lambda: ss.evaluate(ROWS, ["y"], ["p", "q"]), "a score for each label"),
        (lambda: ss.evaluate(ROWS, "y", "p", metrics="mae", trials="w"), "trials is for binary"),
        (lambda: ss.compare(ROWS["y"], ROWS["p"], ROWS["q"], cluster="g"), "Pass its column"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


def test_a_short_cut_skips_no_check():
    y, score = ROWS["y"].to_numpy(), ROWS["p"].to_numpy()
    with pytest.raises(ss.InputError, match="Probabilities must lie in"):
        ss.brier(y, score + 1)
    lower = ss.confusion(y, score, threshold=0.3, direction="lower")
    assert lower.tp == y[score <= 0.3].sum()
    with pytest.raises(ss.InputError, match="null or NaN"):
        ss.confusion(y, ROWS["gaps"].to_numpy(), threshold=0.3, direction="lower")


def test_every_metric_pickles():
    named = [ss.metric(name) for name in catalogue.NAMES if not name.endswith(("at_k", "hit_rate"))]
    for metric in [*named, table_contract.PAUC, ss.metric("recall_at_k", k=2)]:
        assert pickle.loads(pickle.dumps(metric)).summary == metric.summary


def test_a_selector_gives_an_expression_its_class_scores():
    rows = ROWS.select("kind", fox="p", cat="q", dog="w")
    found = rows.select(ss.roc_auc("kind", cs.float(), labels=["cat", "dog", "fox"])).item()
    assert found == ss.roc_auc(rows["kind"], rows.drop("kind"))
