import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics
from sklearn.calibration import calibration_curve

import scoresweep as ss
from pictured import AWKWARD_LABELS, AWKWARD_SCORES, ODD_TEXT, counted, scored

vl_convert = pytest.importorskip("vl_convert")
plot = pytest.importorskip("scoresweep.plot")

OF_RANKS = [plot.roc, plot.pr, plot.thresholds, plot.distributions, plot.gain, plot.lift]
OF_SCORES = [*OF_RANKS, plot.calibration, plot.decision_curve]
FRAME = scored(300)
Y, A = FRAME["y"].to_numpy(), FRAME["a"].to_numpy()


def points(chart, layer=0):
    data = chart.layer[layer].data
    return data if isinstance(data, pl.DataFrame) else chart.data


def drawn_text(chart):
    """Validates and draws the chart."""
    svg = vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])
    root = ElementTree.fromstring(svg)
    assert not any("NaN" in node.get("d", "") + node.get("transform", "") for node in root.iter())
    return [text.replace("\u2060", "") for text in root.itertext()]


def test_roc_has_the_points_and_area_of_scikit_learn():
    chart = plot.roc(FRAME, "y", ["a", "b"])
    area = f"a (AUC {metrics.roc_auc_score(Y, A):.3f})"
    fpr, tpr, _ = metrics.roc_curve(Y, A, drop_intermediate=False)
    np.testing.assert_allclose(points(chart).filter(line=area)["fpr", "tpr"], np.c_[fpr, tpr])
    assert area in drawn_text(chart)


def test_a_logarithmic_axis_shows_low_rates_and_bends_the_diagonal_of_a_tie():
    frame = pl.DataFrame({"y": [5, 0, 5], "n": [5, 2, 10_003], "p": [3, 2, 1]})
    chart = plot.roc(frame, "y", "p", trials="n", fpr_scale="log")
    fpr, tpr = points(chart)["fpr", "tpr"]
    assert (fpr.min(), fpr.max(), fpr.is_sorted()) == (1e-4, 1, True)
    assert 2e-4 in fpr
    np.testing.assert_allclose(tpr, np.interp(fpr, [0, 2e-4, 1], [0.5, 0.5, 1]))
    assert points(chart, 1).height > 20
    assert {"0.0001", "0.01", "AUC 0.750"} <= set(drawn_text(chart))
    assert points(plot.roc(frame, pl.col("y") * 0, "p", fpr_scale="log")).is_empty()


@pytest.mark.parametrize(("scale", "drawn"), [("auto", "sqrt"), ("linear", "linear")])
def test_crowded_calibration_bins_get_square_roots_unless_told_otherwise(scale, drawn):
    chart = plot.calibration(FRAME, "y", pl.col("a") ** 4, scale=scale)
    assert chart.to_dict()["layer"][0]["encoding"]["y"]["scale"]["type"] == drawn
    assert ("Square-root" in chart.title.subtitle[0]) == (drawn == "sqrt")


@pytest.mark.parametrize("draw", OF_SCORES)
def test_no_option_is_ignored(draw):
    sweep = ss.sweep(Y, A)
    for data in ((sweep,), ({"a": sweep},), (FRAME, "y", "a")):
        with pytest.raises(
            TypeError, match=rf"{draw.__name__}\(\) got an unexpected keyword argument 'log'"
        ):
            draw(*data, log=True)
    for name, value in {"missing": "drop", "memory_limit": "1GB", "spill_dir": "."}.items():
        with pytest.raises(ss.InputError, match=f"{name} would have no effect"):
            draw(sweep, **{name: value})


def test_pr_steps_enclose_the_average_precision_above_the_prevalence():
    chart = plot.pr(FRAME, "y", "a")
    assert chart.layer[0].mark.interpolate == "step-before"
    recall, precision = points(chart)["recall", "precision"]
    area = (recall.diff() * precision).sum()
    assert area == pytest.approx(metrics.average_precision_score(Y, A))
    assert points(chart, 1)["precision"].item() == pytest.approx(Y.mean())


def test_thresholds_shows_true_rates_and_marks_the_exact_cutoff():
    frame = scored(5000)
    chart = plot.thresholds(frame, "y", "a", cutoff=ss.MaxFBeta(2), weight="w")
    for row in points(chart).iter_rows(named=True):
        tp, fp, fn, _ = counted(frame["y"], frame["a"], row["threshold"], frame["w"])
        assert row["recall"] == pytest.approx(tp / (tp + fn))
        assert row["precision"] == (pytest.approx(tp / (tp + fp)) if tp + fp else None)
        assert row["fbeta"] == pytest.approx(5 * tp / (5 * tp + 4 * fn + fp))
    best = ss.best_fbeta(frame["y"], frame["a"], beta=2, weight=frame["w"])
    assert points(chart, 1)["threshold"].item() == best.threshold
    assert points(chart)["fbeta"].max() == pytest.approx(best.value)
    assert {"F2", f"MaxFBeta(beta=2) chooses {best.threshold}"} <= set(drawn_text(chart))


@pytest.mark.parametrize("rule", [ss.SharedBudget(rows=40), "table", "policy"], ids=repr)
def test_thresholds_marks_each_groups_own_cutoff(rule):
    frame = FRAME.with_columns(g=pl.row_index().sqrt().cast(pl.Int32))
    expected = ss.evaluate(frame, "y", "a", by="g", cutoff=ss.SharedBudget(rows=40))
    given = {"table": {"cutoff": expected}, "policy": {"cutoff": ss.Policy(expected), "by": None}}
    chart = plot.thresholds(frame, "y", "a", **{"by": "g"} | given.get(rule, {"cutoff": rule}))
    for name, threshold in points(chart, 1)["line", "threshold"].rows():
        assert threshold == expected.filter(g=int(name))["threshold"].item()
    assert points(chart, 1).height > 5


def test_a_rule_that_cannot_be_met_is_said_so():
    rule = ss.Maximize("recall", at_least={"precision": 0.9, "recall": 0.99})
    chart = plot.thresholds(FRAME, "y", "a", cutoff=rule)
    assert points(chart, 1).is_empty()
    assert chart.title.subtitle[0].endswith("chooses no threshold")


def test_distributions_are_each_class_histogram():
    shown = points(plot.distributions(FRAME, "y", "a", bins=12))
    for name, scores in (("Positives", A[Y]), ("Negatives", A[~Y])):
        expected = np.histogram(scores, shown["score"].to_numpy())[0] / len(scores)
        np.testing.assert_allclose(shown[name][:-1], expected, atol=1e-12)


def test_calibration_gain_and_lift():
    rate, mean = calibration_curve(Y, A, n_bins=10)
    for data in ((FRAME, "y", "a"), (ss.sweep(Y, A),)):
        shown = points(plot.calibration(*data, strategy="uniform"))
        np.testing.assert_allclose(shown["mean_score", "positive_rate"], np.c_[mean, rate])
    found = Y[np.argsort(-A)].cumsum()[29::30] / Y.sum()
    gains = points(plot.gain(FRAME, "y", "a", bins=10))["cumulative_capture"]
    lifts = points(plot.lift(FRAME, "y", "a", bins=10))["cumulative_lift"]
    np.testing.assert_allclose(gains, [0, *found])
    np.testing.assert_allclose(lifts, found * 10 / np.arange(1, 11))


def test_calibration_has_bins_of_equal_mass_with_their_intervals():
    chart = plot.calibration(FRAME, "y", "a")
    shown, expected = (
        points(chart).drop("line", "step"),
        ss.calibration_curve(Y, A, strategy="quantile"),
    )
    assert shown["rows"].to_list() == [30] * 10
    np.testing.assert_allclose(shown, expected.select(shown.columns))
    assert chart.layer[2].encoding.y2.shorthand == "positive_rate_high:Q"


def test_scores_on_the_edge_of_an_even_bin_are_in_the_lower_one():
    frame = pl.DataFrame({"y": [0, 1, 0, 1, 1], "p": np.float32([0, 0.1, 0.3, 0.31, 1])})
    shown = points(plot.calibration(frame, "y", "p", strategy="uniform"))
    assert shown["rows"].to_list() == [2, 1, 1, 1]


def test_decision_curve_has_the_net_benefit_of_the_model_and_of_treating_all():
    chart = plot.decision_curve(FRAME, "y", "a", weight="w", max_threshold=0.6)
    total, positives = FRAME["w"].sum(), FRAME.filter("y")["w"].sum()
    for risk, benefit, of_all in points(chart)["threshold", "net_benefit", "treat_all"].rows():
        tp, fp, _, _ = counted(Y, A, risk, FRAME["w"])
        odds = risk / (1 - risk)
        assert benefit == pytest.approx((tp - fp * odds) / total)
        assert of_all == pytest.approx((positives - (total - positives) * odds) / total)
    assert risk == 0.6
    assert "Dashed: treat all. Level at 0: treat none" in drawn_text(chart)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_steps_between_two_scores_are_at_the_rate_that_a_threshold_there_gives(direction):
    frame = pl.DataFrame({"y": [0, 1, 1, 0, 1, 1], "p": [0.0, 2, 2, 5, 8, 11]})
    chart = plot.thresholds(frame, "y", "p", direction=direction)
    assert chart.layer[0].mark.interpolate == "step-after"  # level from each point to the next
    for (start, recall), (end, _) in pairwise(points(chart)["threshold", "recall"].rows()):
        tp, _, fn, _ = counted(frame["y"], frame["p"], (start + end) / 2, direction=direction)
        assert recall == tp / (tp + fn)


@pytest.mark.parametrize("draw", [plot.roc, plot.pr, plot.gain, plot.lift])
def test_low_scores_and_trials_draw_as_the_rows_written_out(draw):
    lines = FRAME.with_columns(pl.col("a").round(1)).group_by("a").agg(pl.sum("y"), n=pl.len())
    chart = draw(lines, "y", -pl.col("a"), trials="n", direction="lower")
    assert_frame_equal(points(chart), points(draw(FRAME, "y", pl.col("a").round(1))))


def test_a_scorecard_has_a_bin_for_each_score():
    frame = pl.DataFrame({"y": [1, 1, 1, 0, 0], "p": [1, 1, 2, 2, 3]})
    shown = points(plot.distributions(frame, "y", "p", direction="lower"))
    np.testing.assert_allclose(
        shown["Positives", "Negatives"][:-1].to_numpy().T, [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5]]
    )


@pytest.mark.parametrize("draw", [plot.roc, plot.thresholds, plot.calibration])
def test_a_stream_beyond_the_memory_limit_draws_the_same(draw, tmp_path):
    frame = scored(40_000).with_columns(g=pl.int_range(pl.len()).sqrt().cast(pl.Int32) // 10)
    stream = frame.to_arrow().to_reader(5000)
    chart = draw(stream, "y", "a", by="g", memory_limit="100kB", spill_dir=tmp_path)
    assert_frame_equal(points(chart), points(draw(frame, "y", "a", by="g")))
    assert chart.title.subtitle[0] == "The largest 8 of 20 groups"


@pytest.mark.parametrize("draw", OF_SCORES)
def test_every_way_of_giving_the_rows_draws_the_same(draw):
    expected = points(draw(FRAME, "y", "a", weight="w")).drop("line")
    worded = FRAME.with_columns(y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("ok")))
    holed = pl.concat([worded, worded.head(5).with_columns(a=None)])
    for chart in (
        draw(ss.sweep(Y, A, weight=FRAME["w"])),
        draw(FRAME.to_pandas(), "y", "a", weight="w"),
        draw(ss.score_counts(FRAME, "y", "a", by="g", weight="w")),
        draw(holed.lazy(), "y", pl.col("a"), weight="w", pos_label="bad", missing="drop"),
    ):
        np.testing.assert_allclose(points(chart).drop("line"), expected)


@pytest.mark.parametrize("draw", OF_SCORES)
def test_the_most_lines_of_many_rows_stay_light(draw):
    frame = scored(80_000).with_columns(g=pl.int_range(pl.len()) % 4)
    chart = draw(frame, "y", ["a", "b"], by="g")
    assert points(chart)["line"].n_unique() == 8
    assert points(chart).height < 4000
    assert "model, g" in drawn_text(chart)


@pytest.mark.parametrize("draw", OF_RANKS)
@pytest.mark.parametrize("kind", AWKWARD_SCORES)
def test_awkward_scores_are_drawn(draw, kind):
    chart = draw(pl.DataFrame({"y": AWKWARD_LABELS, "p": AWKWARD_SCORES[kind]}), "y", "p")
    assert points(chart).select(pl.col(pl.Float64).is_infinite().any()).sum_horizontal().item() == 0
    assert chart.title.text in drawn_text(chart)
    if draw is plot.distributions:
        assert points(chart)["Positives"][:-1].sum() == pytest.approx(1)


@pytest.mark.parametrize("draw", OF_SCORES)
def test_one_class_and_empty_groups_do_not_stop_the_others(draw):
    frame = pl.concat(
        [
            FRAME.with_columns(g=pl.lit("both")),
            FRAME.filter(~pl.col("y")).with_columns(g=pl.lit("negative")),
            FRAME.filter("y").with_columns(g=pl.lit(None, pl.String)),
            FRAME.with_columns(g=pl.lit("weightless"), w=pl.col("w") * 0),
        ]
    )
    chart = draw(frame, "y", "a", by="g", weight="w")
    both = points(chart).filter(pl.col("line").str.starts_with("both")).drop("line")
    assert both.equals(points(draw(FRAME, "y", "a", weight="w")).drop("line"))
    assert any(text.startswith("(null)") for text in drawn_text(chart))


def test_too_many_groups_shows_the_largest_and_says_so():
    frame = FRAME.with_columns(model=pl.int_range(pl.len()).clip(upper_bound=99))
    chart = plot.distributions(frame, "y", "a", by="model")
    assert "99" in points(chart)["line"]
    assert chart.title.subtitle == ["The largest 8 of 100 groups"]


@pytest.mark.parametrize("draw", OF_SCORES)
def test_names_stay_text(draw):
    models = pl.DataFrame({"y": Y} | dict.fromkeys(ODD_TEXT, A))
    groups = pl.DataFrame({"y": Y, "a": A, ODD_TEXT[2]: ODD_TEXT * 50})
    for chart in (draw(models, "y", ODD_TEXT), draw(groups, "y", "a", by=ODD_TEXT[2])):
        texts = drawn_text(chart)
        assert all(any(text.startswith(name) for text in texts) for name in ODD_TEXT)
        assert "</script><img" not in chart.to_html()


def test_groups_that_read_alike_stay_apart():
    names = [None, "(null)", "x" * 99 + "1" + "x" * 99, "x" * 99 + "2" + "x" * 99]
    chart = plot.distributions(FRAME.with_columns(g=pl.Series(names * 75)), "y", "a", by="g")
    assert points(chart)["line"].n_unique() == 4


def test_confusion_matrix_has_true_classes_in_rows():
    chart = plot.confusion_matrix(ss.confusion_matrix(["a", "a", "a", "b"], ["a", "b", "b", "b"]))
    assert points(chart)["true", "predicted", "rows"].rows()[1] == ("a", "b", 2)
    assert points(chart)["share"].to_list() == pytest.approx([1 / 3, 2 / 3, 0, 1])
    binary = plot.confusion_matrix(ss.Cutoff(0.25, tp=1, fp=2, fn=3, tn=4000))
    assert points(binary)["text"].to_list() == ["1", "3", "2", "4,000"]
    assert "Flagged: score ≥ 0.25" in drawn_text(binary)
    odd = plot.confusion_matrix(ss.confusion_matrix(ODD_TEXT[1:], ODD_TEXT[:0:-1]))
    assert set(ODD_TEXT[1:]) <= set(drawn_text(odd))


def test_a_large_confusion_matrix_keeps_its_mistakes():
    chart = plot.confusion_matrix(ss.confusion_matrix([*range(200), 150], [*range(200), 199]))
    assert points(chart).filter(true="150", predicted="199")["share"].item() == 0.5
    assert "The 30 most confused of 200 classes" in drawn_text(chart)


def test_learning_curve_skips_thins_and_marks_the_best_epoch():
    epochs = np.arange(1, 20_001)
    history = {"loss": 1 / epochs, "val_loss": 1 / epochs + epochs / 1e6}
    history["val_loss"][7777] = 5
    chart = plot.learning_curve(history, first_epoch=50)
    shown = points(chart).filter(kind="Validation")
    assert (shown["epoch"].min(), shown["epoch"].max(), shown["loss"].max()) == (50, 20_000, 5)
    assert shown.height < 300
    np.testing.assert_array_equal(shown["loss"], history["val_loss"][shown["epoch"] - 1])
    assert points(chart, 1)["epoch"].item() == 1000
    runs = {"long": history, "short": {"loss": [1.0], "val_loss": [2.0]}}
    assert {"long", "short"} <= set(drawn_text(plot.learning_curve(runs, first_epoch=5)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.roc(FRAME), "counts table"),
        (lambda: plot.roc(FRAME, "y", "nope"), "no column 'nope'"),
        (lambda: plot.roc(FRAME.clear(), "y", "a"), "no rows"),
        (lambda: plot.roc(ss.sweep(Y, A), by="g"), "Pass it alone"),
        (lambda: plot.roc(FRAME, "y", [pl.col("a").alias(n) for n in "abcdefghi"]), "at most 8"),
        (lambda: plot.roc(FRAME, pl.col("w") - 1, "a", by="w"), "more than two values"),
        (lambda: plot.calibration(FRAME, "y", "w"), "column 'w' runs from 0 to 3"),
        (lambda: plot.decision_curve(FRAME, "y", "w"), "needs probabilities"),
        (lambda: plot.calibration(ss.sweep(Y, A, direction="lower")), "probabilities"),
        (lambda: plot.gain(FRAME, "y", "a", bins=10**6), "bins"),
        (lambda: plot.learning_curve([2, 1], [2, 1], first_epoch=3), "from 1 to 2"),
        (lambda: plot.confusion_matrix([[1, 0], [0, 1]]), "not list"),
    ],
)
def test_mistakes_get_a_message(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


@pytest.mark.parametrize("module", ["plot", "report"])
def test_the_missing_extra_is_named(module):
    code = f"import sys; sys.modules.update(altair=None, jinja2=None); import scoresweep.{module}"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[plot]"' in ended.stderr.splitlines()[-1]
