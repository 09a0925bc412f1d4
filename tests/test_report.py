"""The figures in the report's page. What the page makes of them is tested in a browser."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import scoresweep as ss
from pictured import (
    AWKWARD_LABELS,
    AWKWARD_SCORES,
    assert_same_figures,
    counted,
    figures_in,
    payments,
    scorecard,
    scored,
)

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

from scoresweep.backends.tables import Table
from scoresweep.report import render_report, stops, write_report

FRAME = scored()
CELLS = "tp", "fp", "fn", "tn"


def figures(*arguments, **options):
    return figures_in(render_report(*arguments, **options))


def assert_exact(model, frame, weight=None, direction="higher"):
    """At every stop, for all the rows and for each segment of the column g."""
    score, shown = frame[model["name"]].to_numpy(), model["stops"]
    thresholds = list(map(float if score.dtype.kind == "f" else int, shown["threshold"]))

    def expected(rows):
        weights = weight and rows[weight].to_numpy()
        columns = rows["y"].to_numpy(), rows[model["name"]].to_numpy()
        return np.array([counted(*columns, at, weights, direction) for at in thresholds]).T

    np.testing.assert_allclose([shown[cell] for cell in CELLS], expected(frame), rtol=1e-12)
    if model["segments"]:
        for segment, part in zip(model["segments"], frame.sort("g").partition_by("g"), strict=True):
            flagged = np.cumsum([segment["added"][side] for side in ("positives", "negatives")], 1)
            np.testing.assert_allclose(flagged[:, :-1], expected(part)[:2], rtol=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_stop_reproduces_its_counts(weight, monkeypatch):
    monkeypatch.setattr(stops, "MOST_STOPS", 600)
    frame, rule = payments(6000).cast({"a": pl.Float32}), ss.MinCost(fp=1, fn=7)
    for model in figures(frame, "y", ["a", "b"], by="g", weight=weight, cutoff=rule)["models"]:
        assert_exact(model, frame, weight)
        chosen = ss.best_cutoff(
            frame["y"], frame[model["name"]], rule, weight=weight and frame[weight]
        )
        thresholds = model["stops"]["threshold"]
        assert thresholds[model["presets"]["rule"]] == repr(chosen.threshold)
        assert np.float32(thresholds[model["presets"]["half"]]) == 0.5
        assert model["stops"]["tp"][0] == model["stops"]["fp"][0] == 0
        assert model["stops"]["fn"][-1] == model["stops"]["tn"][-1] == 0
        assert not model["complete"]


def test_a_scorecard_has_a_stop_at_every_score(every_size):
    frame = scorecard(600)
    [model] = figures(frame, "y", "points", by="g", direction="lower")["models"]
    assert_exact(model, frame, direction="lower")
    assert model["stops"]["threshold"][1:] == list(map(str, frame["points"].unique().sort()))
    assert model["roc_auc"] == pytest.approx(metrics.roc_auc_score(frame["y"], -frame["points"]))
    assert model["complete"]
    assert not model["calibration"]
    assert "half" not in model["presets"]


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("kind", AWKWARD_SCORES)
def test_awkward_scores(kind, direction):
    frame = pl.DataFrame({"y": AWKWARD_LABELS, "p": AWKWARD_SCORES[kind], "g": [1, 2] * 3})
    [model] = figures(frame, "y", "p", by="g", direction=direction)["models"]
    assert_exact(model, frame, direction=direction)


def test_figures_are_those_of_the_functions():
    frame, options = payments(), {"weight": "w", "amount": "amount"}
    report = figures(frame, "y", ["a", "b"], by="g", reference={"a": frame["b"]}, **options)
    y, a, b, weight = frame["y", "a", "b", "w"]
    model, test = report["models"][0], ss.compare(y, b, a, weight=weight)
    assert (report["best"], report["next"]) == (1, 0)
    assert model["behind"]["low"] == pytest.approx(test.low)
    assert model["rows"] == frame.height
    row = ss.evaluate(frame, "y", "a", metrics=["roc_auc", "ks"], ci=0.95, **options).row(
        0, named=True
    )
    stop = {name: values[model["presets"]["rule"]] for name, values in model["stops"].items()}
    for name in ("roc_auc", "roc_auc_low", "ks", "recall_low", "precision_high", "fn_amount"):
        assert (model | stop | model["chosen"]["rule"])[name] == pytest.approx(row[name], rel=1e-6)
    ap = ss.bootstrap(y, a, "average_precision", weight=weight, seed=0)
    ends = [model[f"average_precision_{end}"] for end in ("low", "high")]
    assert ends == pytest.approx([ap.low, ap.high], abs=0.3 * ap.std_error)
    gains = ss.lift_table(y, a, weight=weight)
    assert model["gains"]["cumulative_capture"] == pytest.approx(
        gains["cumulative_capture"].to_list()
    )
    bins = ss.calibration_curve(y, a, strategy="quantile", weight=weight)
    for name, values in model["calibration"].items():
        assert values == pytest.approx(bins[name].to_list())
    assert model["drift"]["psi"] == pytest.approx(ss.psi(b, a, weight=weight))
    assert "drift" not in report["models"][1]
    by_segment = ss.evaluate(frame, "y", "a", by="g", ci=0.95, **options).to_dicts()
    for segment, row in zip(model["segments"], by_segment, strict=True):
        assert segment["roc_auc_high"] == pytest.approx(row["roc_auc_high"])
        assert segment["own"]["threshold"] == repr(row["threshold"])


def test_trials_give_the_figures_of_the_rows_written_out():
    rows = FRAME.with_columns(pl.col("a").round(2))
    lines = rows.group_by("a", "g").agg(pl.sum("y"), n=pl.len())
    found = figures(lines, "y", "a", by="g", trials="n", reference=rows["b"])
    assert_same_figures(found, figures(rows, "y", "a", by="g", reference=rows["b"]))


@pytest.mark.parametrize("options", [{}, {"weight": "w", "amount": "amount", "direction": "lower"}])
def test_a_counts_table_gives_the_figures_of_its_rows(options):
    rows = payments().with_columns(score=pl.col("a").round(2))
    counts = ss.score_counts(rows, "y", "score", by="g", **options)
    given = {"by": "g", "cutoff": ss.Budget(share=0.1)}
    expected = figures(rows, "y", "score", **given, **options)
    expected["models"][0]["rows"] = None if options else rows.height
    assert_same_figures(figures(counts.lazy(), **given), expected)
    with pytest.raises(ss.InputError, match="cluster needs the rows"):
        render_report(counts, cluster="g")


def test_weights_that_are_counts_narrow_the_intervals():
    frame = FRAME.with_columns(w=100)
    [sampled], [counts] = (
        figures(frame, "y", "a", weight="w", weights_are=kind)["models"]
        for kind in ("sampling", "counts")
    )
    for name in ("roc_auc_low", "average_precision_low"):
        assert counts[name] > sampled[name] + 0.02
    assert counts["stops"]["recall_low"][300] > sampled["stops"]["recall_low"][300] + 0.02


def test_clusters_widen_the_intervals_that_can_allow_for_them_and_remove_the_rest():
    frame = pl.concat([FRAME.with_row_index("user")] * 4)
    model = figures(frame.lazy(), "y", ["a", "b"], by="g", cluster="user")["models"][0]
    y, a, b, user = frame["y", "a", "b", "user"]
    assert model["roc_auc_low"] == pytest.approx(ss.roc_auc_ci(y, a, cluster=user).low)
    assert model["behind"]["low"] == pytest.approx(ss.compare(y, b, a, cluster=user).low)
    y, a, user = frame.filter(g="x")["y", "a", "user"]
    assert model["segments"][0]["roc_auc_low"] == pytest.approx(
        ss.roc_auc_ci(y, a, cluster=user).low
    )
    assert not {"recall_low", "average_precision_low"} & {*model, *model["stops"]}
    with pytest.raises(ss.InputError, match="cluster needs the rows in memory"):
        render_report(pl.concat([frame] * 50).lazy(), "y", "a", cluster="user", memory_limit="50kB")


@pytest.mark.parametrize(
    "rule",
    [ss.Budget(rows=60), ss.Budget(share=0.1), ss.MinCost(fn=50, at_most={"flagged": 60})],
    ids=repr,
)
def test_a_budget_is_shared_among_the_segments(rule):
    [model] = figures(FRAME, "y", "a", by="g", cutoff=rule)["models"]
    flagged = [segment["own"]["tp"] + segment["own"]["fp"] for segment in model["segments"]]
    assert 50 < sum(flagged) == model["own"]["tp"][0] + model["own"]["fp"][0] <= 60
    assert model["own"]["tp"][0] >= model["stops"]["tp"][model["presets"]["rule"]]


def test_last_months_thresholds_are_counted_in_every_segment(monkeypatch):
    monkeypatch.setattr(stops, "MAX_SEGMENTS", 2)
    shipped = ss.evaluate(scored(seed=1), "y", ["a", "b"], by="g")
    report = figures(FRAME, "y", ["a", "b"], by="g", cutoff=shipped)
    assert (report["rule"]["start"], report["segments"]) == ("own", 3)
    for model in report["models"]:
        parts = shipped.filter(model=model["name"]).join(FRAME, "g").partition_by("g")
        cells = [counted(part["y"], part[model["name"]], part["threshold"][0]) for part in parts]
        assert [model["own"][cell][0] for cell in CELLS] == np.sum(cells, 0).tolist()


@pytest.mark.parametrize("key", ["direction", "model"])
def test_a_key_may_be_named_as_a_column_of_a_table_of_thresholds(key):
    frame = FRAME.with_columns(pl.col("g").replace({"x": "lower", "y": "a"}).alias(key))
    shipped = ss.evaluate(frame, "y", "a", by=key)
    for cutoff, by in ((shipped, key), (ss.Policy(shipped, by=key), None), (ss.MaxFBeta(), key)):
        [model] = figures(frame, "y", "a", by=by, cutoff=cutoff)["models"]
        assert model["thresholds"] == list(map(repr, shipped["threshold"]))
        assert model["own"]["tp"] == [shipped["tp"].sum()]


def test_models_that_lack_different_rows_are_ranked_on_the_rows_they_share():
    """The worse model scores only the easy rows, and so has the higher AUC."""
    easy = (pl.col("b") > 0.3) == pl.col("y")
    frame = FRAME.with_columns(a=pl.when(easy).then(pl.col("b") + pl.col("a") / 2))
    report = figures(frame, "y", ["a", "b"], missing="drop")
    a, b = report["models"]
    assert a["roc_auc"] > b["roc_auc"]
    assert report["best"] == 1
    assert a["behind"]["rows"] == a["rows"] == b["rows"] - a["dropped"] < 600


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (ss.MaxFBeta(2), "the best F2"),
        (0.3, "the threshold given"),
        (ss.Budget(rows=4500), "a budget, with at most 4,500 rows flagged"),
        (ss.MinCost(at_most={"fpr": 0.07}), "the lowest cost, with false positive rate at most 7%"),
        (
            ss.Maximize("tp", at_least={"precision": 0.8}),
            "the highest number of positives found, with precision at least 80%",
        ),
    ],
)
def test_rules_are_in_words(rule, words):
    assert figures(FRAME.head(20), "y", "a", cutoff=rule)["rule"]["words"] == words


def test_every_source_is_read_once_and_gives_the_same_page(tmp_path):
    frame, read = scored(30_000), []
    noted = pl.col("a").map_batches(
        lambda batch: read.append(len(batch)) or batch, pl.Float64, is_elementwise=True
    )
    options = {"by": "g", "memory_limit": "200kB", "spill_dir": tmp_path}
    page = render_report(frame, "y", ["a", "b"], by="g")
    for data in (
        frame.lazy().with_columns(noted),
        frame.to_arrow().to_reader(7000),
        frame.to_pandas(),
    ):
        assert_same_figures(figures(data, "y", ["a", "b"], **options), figures_in(page))
    assert sum(read) == frame.height
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("by", [None, "g"])
def test_a_table_that_changes_between_readings_is_refused(monkeypatch, by):
    monkeypatch.setattr(Table, "kept", lambda table, columns: table)  # as on Spark
    random = np.random.default_rng(0)
    shuffled = pl.col("a").map_batches(lambda a: pl.Series(random.permutation(a)), pl.Float64)
    with pytest.raises(ss.InputError, match="different rows when it was read again"):
        render_report(FRAME.lazy().with_columns(shuffled), "y", "a", by=by)


def test_dropped_rows_are_counted_and_keys_may_have_any_name():
    frame = FRAME.with_columns(
        y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("ok")),
        a=pl.when(pl.int_range(pl.len()) >= 7).then("a"),
        rows=pl.col("g"),
        group=pl.when(pl.col("w") > 1).then(float("nan")),
    )
    options = {"by": ["rows", "group"], "pos_label": "bad"}
    report = figures(frame, "y", "a", missing="drop", **options)
    assert (report["models"][0]["rows"], report["models"][0]["dropped"]) == (593, 7)
    assert report["segment_names"][:2] == ["x, (null)", "x, nan"]
    with pytest.raises(ss.InputError, match="column 'a' has 7 null"):
        render_report(frame, "y", "a", **options)


def test_ignored_rows_are_absent():
    frame = FRAME.with_columns(y=pl.when(pl.col("w") > 0).then(pl.col("y") * 1).otherwise(255))
    expected = figures(frame.filter(pl.col("w") > 0), "y", ["a", "b"], by="g")
    assert_same_figures(figures(frame, "y", ["a", "b"], by="g", ignore=255), expected)


def test_one_reference_for_several_models_is_refused():
    with pytest.raises(ss.InputError, match="must say whose they are"):
        render_report(FRAME, "y", ["a", "b"], reference=FRAME["a"])


@pytest.mark.parametrize(("models", "weight"), [(120, None), (8, "w"), (1, "w")])
def test_the_heaviest_input_stays_under_three_megabytes(models, weight):
    random, rows = np.random.default_rng(0), 6000 if models > 1 else 400_000
    names = [f"{'𝄞' * 500}{at}" for at in range(models)]
    keys = pl.Series([f"{'𝄞' * 90}{at}" for at in range(400)], dtype=pl.Categorical)
    frame = pl.DataFrame(
        {name: random.random(rows) * -1e-100 for name in names}
        | {"y": random.random(rows) < 0.5, "w": random.random(rows) * 1e-100}
        | {"g": keys.gather(np.arange(rows) % 400)}
    )
    page = render_report(frame, "y", names, by="g", weight=weight, amount=weight, title="&" * 10**6)
    assert len(page.encode()) < 2_900_000
    assert "of 400 segments" in page
    assert ("The weakest 12 are left out" in page) == (models == 120)
    assert all(len(model["stops"]["tp"]) > 250 for model in figures_in(page)["models"])


def test_a_file_is_replaced_only_by_a_whole_report(tmp_path):
    path = tmp_path / "report.html"
    write_report(path, FRAME, "y", "a", title="Prüfung", source="march.csv")
    with pytest.raises(ss.InputError, match="No row has"):
        write_report(path, FRAME, "y", "a", weight=pl.col("w") * 0)
    page = path.read_text(encoding="utf-8")
    assert "<h1>Prüfung</h1>" in page
    assert re.search(
        rf"Source: march.csv. Made on [\d-]{{10}} with scoresweep {ss.__version__}", page
    )
    assert list(tmp_path.iterdir()) == [path]
