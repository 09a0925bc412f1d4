import html
import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import scoresweep as ss
from pictured import AWKWARD_LABELS, AWKWARD_SCORES, counted, scored

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

from scoresweep.report import models, render_report, write_report

FRAME = scored()


def sliders(page):
    return json.loads(re.search(r'id="stops">(.*?)</script>', page)[1])["models"]


def words(page):
    page = re.sub(r"<(style|script|svg)\b.*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def assert_exact(slider, y, score, weight=None):
    kind = float if np.asarray(score).dtype.kind == "f" else int
    for threshold, *counts in slider["stops"]:
        assert counts == counted(y, score, kind(threshold), weight)


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_stop_reproduces_its_counts(weight):
    frame = scored(8000).with_columns(pl.col("a").cast(pl.Float32))
    weights = weight and frame[weight]
    page = render_report(frame, "y", ["a", "b"], weight=weight, cutoff=ss.MinCost(fp=1, fn=7))
    for name, slider in zip("ab", sliders(page), strict=True):
        assert_exact(slider, frame["y"], frame[name], weights)
        chosen = ss.best_cutoff(frame["y"], frame[name], ss.MinCost(fp=1, fn=7), weight=weights)
        assert slider["stops"][slider["start"]][0] == repr(chosen.threshold)
        assert slider["stops"][slider["presets"]["half"]][0] == "0.5"
        assert slider["stops"][0][3:] == slider["stops"][-1][1:3] == [0, 0]


@pytest.mark.parametrize("kind", AWKWARD_SCORES)
def test_awkward_scores(kind):
    frame = pl.DataFrame({"y": AWKWARD_LABELS, "p": AWKWARD_SCORES[kind], "g": [1, 2] * 3})
    page = render_report(frame, "y", "p", by="g")
    assert_exact(sliders(page)[0], frame["y"], frame["p"])
    assert not re.search(r"\b(nan|None)\b", words(page))


def test_figures_in_the_text_are_those_of_the_functions():
    text = words(render_report(FRAME, "y", ["a", "b"], by="g"))
    y, a, b = FRAME["y"], FRAME["a"], FRAME["b"]
    auc, test, cutoff = ss.roc_auc_ci(y, a), ss.compare(y, b, a), ss.best_fbeta(y, a)
    ap, recall = ss.bootstrap(y, a, "average_precision", seed=0), cutoff.interval("recall")
    assert f"ROC AUC {metrics.roc_auc_score(y, a):.3f} {auc.low:.3f} to {auc.high:.3f}" in text
    assert f"Average precision {ap.estimate:.3f} {ap.low:.3f} to {ap.high:.3f}" in text
    assert f"Recall {recall.estimate:.1%} {recall.low:.1%} to {recall.high:.1%}" in text
    assert f"{test.difference:+.4f} {test.low:+.4f} to {test.high:+.4f} <0.0001 better" in text
    for (name,), part in FRAME.group_by("g"):
        tp, fp, fn, _ = counted(part["y"], part["a"], cutoff.threshold)
        own = ss.best_fbeta(part["y"], part["a"]).threshold
        area = metrics.roc_auc_score(part["y"], part["a"])
        assert f"{name} {part.height} {tp + fn} {area:.3f}" in text
        assert f"{tp / (tp + fp):.1%} {tp / (tp + fn):.1%} {own!r}" in text


def test_the_quick_interval_for_many_positives_is_near_the_full_one(monkeypatch):
    frame = scored(10_000)
    ordered = ss.sweep(frame["y"], frame["a"])
    full = ordered.bootstrap("average_precision", seed=1)
    monkeypatch.setattr(models, "_BOOTSTRAP_WORK", 1)
    quick = models._average_precision(ordered, ordered.positives, ordered.negatives)
    assert (quick.low, quick.high) == pytest.approx((full.low, full.high), abs=0.6 * full.std_error)


@pytest.mark.parametrize(
    ("y", "said"),
    [
        ([1, 0, 0, 0, 0], "80.0%: no better than always answering “negative” (80.0%)"),
        ([1, 1, 0, 0, 0], "100.0%: better than always answering “negative” (60.0%)"),
        ([1, 1, 1, 1, 0], "60.0%: no better than always answering “positive” (80.0%)"),
    ],
)
def test_accuracy_is_set_against_the_majority(y, said):
    page = render_report(pl.DataFrame({"y": y, "p": [0.9, 0.8, 0.3, 0.2, 0.1]}), "y", "p")
    assert f"At 0.5, accuracy is {said}" in words(page)


def test_no_cutoff_is_explained():
    rule = ss.Maximize("recall", at_least={"precision": 0.9, "recall": 0.99})
    assert "No threshold satisfies" in words(render_report(FRAME, "y", "a", by="g", cutoff=rule))
    for one_class in (False, True):
        text = words(render_report(FRAME.filter(y=one_class), "y", ["a", "b"], by="g"))
        assert "all of one class" in text
        assert not re.search(r"\b(nan|None)\b", text)


def test_a_lazy_frame_is_read_once():
    read = []
    noted = pl.col("a").map_batches(lambda batch: read.append(len(batch)) or batch, pl.Float64)
    page = render_report(FRAME.lazy().with_columns(noted), "y", ["a", "b"], by="g")
    assert sum(read) == FRAME.height
    assert page == render_report(FRAME.to_pandas(), "y", ["a", "b"], by="g")


def test_dropped_rows_are_counted_and_keys_may_have_any_name():
    frame = FRAME.with_columns(
        y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("ok")),
        a=pl.when(pl.int_range(pl.len()) >= 7).then("a"),
        w=pl.when(pl.int_range(pl.len()) < 597).then("w"),
        rows=pl.col("g"),
    )
    options = {"by": "rows", "weight": "w", "pos_label": "bad"}
    text = words(render_report(frame, "y", ["a", "w"], missing="drop", **options))
    assert "590 rows" in text
    assert "missing value: 10." in text
    with pytest.raises(ss.InputError, match="column 'a' has 7 null"):
        render_report(frame, "y", "a", **options)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_heaviest_input_stays_under_three_megabytes(weight):
    random, rows = np.random.default_rng(0), 6000
    names = [f"{'&' * 500}{at}" for at in range(120)]
    frame = pl.DataFrame(
        {name: random.random(rows) * 1e-100 for name in names}
        | {"y": random.random(rows) < 0.5, "w": random.random(rows) * 1e-100}
        | {"g": [f"{'&' * 500}{at % 2000}" for at in range(rows)]}
    )
    page = render_report(frame, "y", names, by="g", weight=weight, title="&" * 10**6)
    assert len(page.encode()) < 2_800_000
    assert "of 2,000 segments" in words(page)
    assert "The weakest 12 are left out" in words(page)


def test_a_file_is_replaced_only_by_a_whole_report(tmp_path):
    path = tmp_path / "report.html"
    write_report(path, FRAME, "y", "a", title="Prüfung")
    with pytest.raises(ss.InputError, match="No row has"):
        write_report(path, FRAME, "y", "a", weight=pl.col("w") * 0)
    assert "<h1>Prüfung</h1>" in path.read_text(encoding="utf-8")
    assert list(tmp_path.iterdir()) == [path]
