import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

import scoresweep as ss
from scoresweep.demo import demo_rows
from scoresweep.training.imbalance import class_weights, correct_prior, downsample

DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)]


@pytest.fixture(scope="module")
def rows():
    return demo_rows(40_000).with_row_index("id")


@pytest.mark.parametrize("labels", [[0, 1, 7], ["a", "b", "c"], [0.5, 1.5, 2.5], DAYS])
def test_class_weights_match_scikit_learn(labels, every_size):
    random = np.random.default_rng(0)
    codes, weight = random.choice(3, 60, p=[0.7, 0.2, 0.1]), random.random(60)
    for w in (None, weight):
        expected = compute_class_weight("balanced", classes=np.arange(3), y=codes, sample_weight=w)
        found = class_weights([labels[code] for code in codes], weight=w)
        assert found == pytest.approx(dict(zip(labels, expected, strict=True)), rel=1e-12)


def test_class_weights_of_missing_and_weightless_rows():
    with pytest.raises(ss.InputError, match="1 null"):
        class_weights([True, None, False])
    assert class_weights([True, None, False], missing="drop") == {False: 1, True: 1}
    assert class_weights(["a", "b", "c"], weight=[3, 1, 0]) == {"a": 2 / 3, "b": 2}
    assert class_weights([]) == {}


def test_downsample_keeps_positives_and_is_unbiased(rows):
    rows = rows.with_columns(w=pl.col("id") % 3 + 0.5)
    whole = ss.confusion(rows["label"], rows["score"], threshold=0.01, weight=rows["w"])
    found = []
    for seed in range(40):
        kept = downsample(rows, "label", keep=0.1, weight="w", seed=seed)
        assert kept.columns == rows.columns
        assert kept.filter(label=1).equals(rows.filter(label=1))
        found.append(
            ss.confusion(kept["label"], kept["score"], threshold=0.01, weight=kept["w"]).fp
        )
    assert abs(np.mean(found) - whole.fp) < 3 * np.std(found) / 40**0.5 < 0.03 * whole.fp


def test_downsample_is_the_same_for_every_kind_of_table(rows, tmp_path):
    rows = rows.drop("segment")
    kept = downsample(rows, "label", ratio=5, seed=3)
    assert kept.height == pytest.approx(6 * rows["label"].sum(), rel=0.06)
    assert kept["id"].is_sorted()
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=999)
    lazy = downsample(pl.scan_parquet(tmp_path / "rows.parquet"), "label", ratio=5, seed=3)
    for engine in ("streaming", "in-memory"):
        assert lazy.collect(engine=engine).equals(kept)
    assert lazy.filter(pl.col("id") > 777).collect().equals(kept.filter(pl.col("id") > 777))
    for table in (rows.to_pandas(), rows.to_arrow()):
        assert downsample(table, "label", ratio=5, seed=3).equals(kept)
    once = downsample(rows.to_arrow().to_reader(777), "label", ratio=5, seed=3)
    assert once.collect().equals(kept)
    assert not downsample(rows, "label", ratio=5, seed=4).equals(kept)
    unseeded = downsample(rows.lazy(), "label")
    assert unseeded.collect().equals(unseeded.collect())


def test_downsample_follows_the_conventions():
    frame = pl.DataFrame({"y": ["ok", "bad", None, "bad"], "weight": [2, 3, 1, 0]})
    options = {"pos_label": "bad", "weight": "weight"}
    assert downsample(frame, "y", missing="drop", **options).rows() == [("ok", 2), ("bad", 3)]
    assert downsample(frame.clear(), "y", **options).height == 0
    for message, wrong in [
        ("first at row 2", options),
        ("already has a column 'weight'", {}),
        ("Pass pos_label", {"name": "w", "missing": "drop"}),
        ("not both", {"ratio": 1, "keep": 0.5}),
        ("keep must be", {"keep": 0}),
        ("seed must be", {"seed": -1}),
    ]:
        with pytest.raises(ss.InputError, match=message):
            downsample(frame, "y", **wrong)
    with pytest.raises(ss.InputError, match="no positive row"):
        downsample(pl.DataFrame({"y": [0, 0]}), "y")


def test_correct_prior_recalibrates_a_balanced_model():
    random = np.random.default_rng(1)
    y = random.random(50_000) < 0.03
    x = (random.standard_normal(len(y)) + 1.5 * y)[:, None]
    balanced = LogisticRegression(class_weight=class_weights(y)).fit(x, y).predict_proba(x)[:, 1]
    corrected = correct_prior(balanced, train_rate=0.5, true_rate=y.mean())
    assert ss.calibration_error(y, balanced) > 0.2
    assert ss.calibration_error(y, corrected) < 0.003
    assert ss.roc_auc(y, corrected) == ss.roc_auc(y, balanced)
    assert correct_prior(corrected, train_rate=y.mean(), true_rate=0.5) == pytest.approx(balanced)


def test_correct_prior_as_an_expression():
    frame, rates = pl.DataFrame({"p": [0.5, None, 1.0]}), {"train_rate": 0.5, "true_rate": 0.25}
    found = frame.lazy().select(correct_prior("p", missing="null", **rates)).collect()
    assert found["p"].to_list() == [0.25, None, 1.0]
    with pytest.raises(ss.InputError, match="null or NaN"):
        frame.select(correct_prior("p", **rates))
    with pytest.raises(ss.InputError, match=r"lie in \[0, 1\]"):
        correct_prior([None, 2.0], missing="null", **rates)
    with pytest.raises(ss.InputError, match="true_rate must be"):
        correct_prior([0.5], train_rate=0.5, true_rate=0)


def test_ignored_labels_are_absent():
    frame = pl.DataFrame({"y": [1, 0, 255, 0], "p": [0.1, 0.9, 0.9, 0.2]})
    assert ss.class_weights(frame["y"], ignore=255) == {0: 0.75, 1: 1.5}
    assert ss.downsample(frame, "y", keep=1, ignore=255)["y"].to_list() == [1, 0, 0]
    assert ss.worst_errors(frame, "y", "p", ignore=255)["row"].to_list() == [1, 0]


def test_a_sample_of_a_stream_is_drawn_as_it_is_read():
    def chunks(*_):
        for at in range(1000):
            read.append(at)
            yield pl.DataFrame({"y": np.arange(2000) % 2})

    read = []
    rows = pl.io.plugins.register_io_source(chunks, schema={"y": pl.Int64})
    sample = ss.downsample(rows, "y", keep=0.5, memory_limit="64MiB")
    read.clear()
    assert len(sample.head(5).collect()) == 5
    assert len(read) < 500
