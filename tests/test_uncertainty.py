import math
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import contract
import oracle
import scoresweep as ss
from command_line import rows_of
from scoresweep.catalogue import CATALOGUE
from scoresweep.metrics.formulas import CONFUSION_METRICS

RNG = np.random.default_rng(0)
Y = RNG.random(1500) < 0.2
A, B = (RNG.normal(size=1500) + Y * gap for gap in (1.0, 0.8))
W = RNG.choice([0.5, 1, 4], 1500)
SMALL = pl.DataFrame({"y": Y, "a": A.round(0), "b": B.round(1), "w": W, "g": np.arange(1500) % 2})[
    :50
]


def near(interval, tolerance=1e-11):
    return pytest.approx(astuple(interval), rel=tolerance)


@pytest.mark.parametrize(
    ("weight", "weights_are"), [(None, "sampling"), ("w", "sampling"), ("w", "counts")]
)
def test_delong_matches_the_oracle_on_every_path(weight, weights_are, every_size, tmp_path):
    y, a, b, w = SMALL["y"], SMALL["a"], SMALL["b"], weight and SMALL[weight]
    rows, counts = oracle.rows_of(y, a, w), weights_are == "counts"
    expected = contract.close(math.sqrt(oracle.delong_variance(rows, counts=counts)))
    options = {"weights_are": weights_are}
    parts = (ss.sweep(p["y"], p["a"], weight=weight and p[weight]) for p in SMALL.iter_slices(9))
    sum(parts).save(tmp_path / "sweep")
    assert ss.Sweep.load(tmp_path / "sweep").roc_auc_ci(**options).std_error == expected
    assert ss.roc_auc_ci(y, a, weight=w, **options).std_error == expected
    assert (
        SMALL.select(ss.roc_auc_ci("y", "a", weight=weight, **options)).item()["std_error"]
        == expected
    )
    for evaluate in (ss.evaluate, contract.streamed(ss.evaluate)):
        doubled = pl.concat([SMALL.with_columns(g=0), SMALL.with_columns(g=1)])
        table = evaluate(doubled, "y", "a", by="g", ci=0.95, weight=weight, **options)
        assert table["roc_auc_std_error"].to_list() == [expected] * 2
    paired = contract.close(math.sqrt(oracle.delong_variance(rows, b, counts)))
    assert ss.compare(y, a, b, weight=w, **options).std_error == paired


def test_sampling_weights_have_no_scale_and_counts_are_copies():
    copies = np.repeat(np.arange(1500), (2 * W).astype(int))
    for call in (
        lambda rows, **options: ss.roc_auc_ci(Y[rows], A[rows], **options),
        lambda rows, **options: ss.compare(Y[rows], A[rows], B[rows], **options),
        lambda rows, **options: ss.bootstrap(
            Y[rows], A[rows], "ks", seed=1, resamples=50, **options
        ),
    ):
        assert astuple(call(slice(None), weight=W * 30)) == near(call(slice(None), weight=W))
        assert astuple(call(slice(None), weight=2 * W, weights_are="counts")) == near(call(copies))


def test_copies_within_a_cluster_add_no_evidence():
    thrice = np.repeat(np.arange(1500), 3)
    for weight in (None, W):
        options = {"cluster": thrice.astype(str), "weight": None if weight is None else W[thrice]}
        assert astuple(ss.roc_auc_ci(Y[thrice], A[thrice], **options)) == near(
            ss.roc_auc_ci(Y, A, weight=weight)
        )
        assert astuple(ss.compare(Y[thrice], A[thrice], B[thrice], **options)) == near(
            ss.compare(Y, A, B, weight=weight)
        )


def test_clusters_of_both_classes_match_a_jackknife():
    cluster = np.arange(1500) // 10
    score = A + np.random.default_rng(1).normal(size=150)[cluster] * np.where(Y, 2, 1)
    left_out = [metrics.roc_auc_score(Y[cluster != c], score[cluster != c]) for c in range(150)]
    error = math.sqrt(149 * np.var(left_out))
    assert ss.roc_auc_ci(Y, score, cluster=cluster).std_error == pytest.approx(error, rel=0.03)
    with pytest.raises(ss.InputError, match="cluster has 1 null"):
        ss.roc_auc_ci([0, 1], [1, 2], cluster=["a", None])


def test_the_same_ranking_is_no_difference():
    for other in (A, np.exp(A)):
        assert ss.compare(Y, A, other) == ss.Comparison(0, 0, 0, 0, 0, 1)
        assert ss.bootstrap_difference(Y, A, other, resamples=20) == ss.Comparison(0, 0, 0, 0, 0, 1)


def test_perfect_separation_is_not_certainty():
    y, score = [0] * 5 + [1] * 5, range(10)
    for found in (ss.roc_auc_ci(y, score), ss.bootstrap(y, score, "roc_auc", seed=0)):
        assert (found.estimate, found.high) == (1, 1)
        assert found.low == pytest.approx(0.025 ** (1 / 5))
        assert found.std_error > 0
    assert ss.compare(y, score, [1] * 10).low < 0.48
    assert ss.compare(y, score, [1, 0, 2, 3, 4, 5, 6, 7, 8, 9]).high > 0.02


@pytest.mark.parametrize("y", [[], [0, 0, 0, 0], [0, 0, 0, 1]])
def test_too_few_rows(y):
    score = list(range(len(y)))
    for call in (
        lambda: ss.roc_auc_ci(y, score),
        lambda: ss.roc_auc_ci(y, score, cluster=score),
        lambda: ss.compare(y, score, score[::-1]),
        lambda: ss.bootstrap(y, score, "roc_auc"),
        lambda: ss.bootstrap_difference(y, score, score[::-1]),
        lambda: ss.bootstrap_cutoff(y, score, ss.MaxFBeta())["recall"],
    ):
        with pytest.warns(ss.UndefinedMetricWarning) as caught:
            assert math.isnan(call().low)
        assert len(caught) == 1
    table = ss.evaluate(pl.DataFrame({"y": y, "s": score}), "y", "s", ci=0.95)
    assert table["roc_auc_low"].item() is None


@pytest.mark.parametrize("weight", [None, W])
def test_bootstraps_match_resampled_rows(weight):
    def area(score, rows):
        return ss.average_precision(
            Y[rows], score[rows], weight=None if weight is None else W[rows]
        )

    resamples = np.random.default_rng(2).integers(1500, size=(1500, 1500))
    a, b = (np.array([area(score, rows) for rows in resamples]) for score in (A, B))
    found = ss.bootstrap(Y, A, "average_precision", weight=weight, resamples=4000, seed=0)
    assert found.std_error == pytest.approx(a.std(), rel=0.07)
    assert (found.low, found.high) == pytest.approx(
        np.quantile(a, [0.025, 0.975]), abs=0.3 * a.std()
    )
    paired = ss.bootstrap_difference(Y, A, B, weight=weight, resamples=4000, seed=0)
    assert paired.std_error == pytest.approx((a - b).std(), rel=0.07)


def test_a_seed_fixes_the_result_at_any_thread_count():
    def results(threads):
        ss.set_threads(threads)
        try:
            return (
                ss.bootstrap(Y, A, "roc_auc", seed=7),
                ss.bootstrap_cutoff(Y, A, ss.MaxFBeta(), seed=7),
                ss.bootstrap_difference(Y, A, B, seed=7),
                ss.cross_fit_cutoff(Y, A, ss.MaxFBeta(), seed=7, repeats=60),
            )
        finally:
            ss.set_threads(None)

    assert results(1) == results(3)
    assert ss.bootstrap(Y, A, "roc_auc", seed=8) != results(1)[0]


def test_bootstrap_of_a_cutoff():
    found = ss.bootstrap_cutoff(Y, A, ss.MaxFBeta(2), seed=0)
    assert found["threshold"].low < ss.best_fbeta(Y, A, beta=2).threshold < found["threshold"].high
    assert {found["threshold"].low, found["threshold"].high} <= set(A)
    fixed, wilson = ss.bootstrap_cutoff(Y, A, 0.5, seed=0), ss.confusion(Y, A).interval("precision")
    assert astuple(fixed["precision"]) == near(wilson, 0.05)


def test_cross_fitting_finds_no_skill_in_noise():
    rng, found = np.random.default_rng(3), []
    for seed in range(40):
        fit = ss.cross_fit_cutoff(
            rng.random(400) < 0.1, rng.random(400), ss.Maximize("youden"), seed=seed, repeats=2
        )
        found.append((fit.in_sample["value"], fit.held_out["value"]))
    in_sample, held_out = np.mean(found, axis=0)
    assert in_sample > 0.07
    assert abs(held_out) < 0.04


def test_cross_fitting_keeps_real_skill_and_budgets():
    fit = ss.cross_fit_cutoff(Y, A, ss.Budget(rows=300), seed=0)
    assert fit.held_out["value"] == pytest.approx(300, rel=0.05)
    assert fit.held_out["recall"] == pytest.approx(fit.cutoff.recall, abs=0.03)
    assert ss.cross_fit_cutoff(Y, A, 0.5).held_out["tp"] == pytest.approx(ss.confusion(Y, A).tp)


@pytest.mark.parametrize(
    ("tp", "fp", "method"),
    [(27, 20, "wilsoncc"), (1, 9, "wilsoncc"), (0, 5, "wilsoncc"), (5, 0, "wilsoncc")],
)
def test_wilson_matches_scipy(tp, fp, method):
    found = ss.Cutoff(0.5, tp, fp, 3, 3).interval("precision", level=0.9)
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(tp, tp + fp).proportion_ci(0.9, method)
    )


def test_wilson_does_not_take_weights_for_evidence(tmp_path):
    weight = np.where(Y, 1, 30)
    ss.sweep(Y, A.round(1), weight=weight).save(tmp_path / "sweep")
    plain = ss.confusion(Y, A.round(1)).interval("fpr")
    for cutoff in (
        ss.confusion(Y, A.round(1), weight=weight),
        ss.Sweep.load(tmp_path / "sweep").at(0.5),
    ):
        assert astuple(cutoff.interval("fpr")) == near(plain)
        assert cutoff.interval("fpr", weights_are="counts").std_error < plain.std_error / 5


def test_a_ks_interval_finds_no_skill_in_noise():
    rng = np.random.default_rng(4)
    lows = [ss.bootstrap(Y, rng.random(1500), "ks", resamples=200, seed=0).low for _ in range(30)]
    assert np.count_nonzero(lows) <= 3
    found = ss.bootstrap(Y, A, "ks", seed=0)
    assert 0.25 < found.low < 2 * stats.norm.cdf(0.5) - 1 < found.high < 0.5


@pytest.mark.parametrize("clusters", [2, 5, 49])
def test_few_clusters_take_students_t(clusters):
    found = ss.compare(Y, A, B, cluster=np.arange(1500) % clusters, method="delong")
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(found.z), clusters - 1), rel=1e-9)
    reach = stats.t.ppf(0.975, clusters - 1) * found.std_error
    assert found.low == pytest.approx(found.difference - reach, rel=1e-9)


def binary_metrics():
    for name in CATALOGUE["binary"]:
        if name in CONFUSION_METRICS:
            yield ss.metric(name, "rate", threshold=0.6)
        elif name == "hit_rate":
            yield ss.metric(name, k=2)
        elif name != "ndcg":
            yield ss.metric(name, **({"k": 40} if name.endswith("_k") else {}))
    yield ss.metric("roc_auc", max_fpr=0.1)
    yield ss.metric("log_loss", class_weight="balanced")
    yield ss.metric("calibration_error", strategy="quantile")


@pytest.mark.parametrize("metric", list(binary_metrics()), ids=repr)
def test_every_binary_metric_can_be_resampled(metric):
    y, (a, b) = Y[:400], (stats.norm.cdf(s[:400]).astype(np.float32) for s in (A, B))
    frame = pl.DataFrame({"y": y, "a": a, "b": b})
    first, second = ss.evaluate(frame, "y", ["a", "b"], metrics=[metric])[metric.column]
    found = ss.bootstrap(y, a, metric, resamples=50, seed=0)
    assert found.estimate == contract.close(first)
    assert metric.low <= found.low <= found.estimate <= found.high <= metric.high
    assert found.low < found.high
    assert ss.sweep(y, a).bootstrap(metric, resamples=50, seed=0) == found
    paired = ss.bootstrap_difference(y, a, b, metric, resamples=50, seed=0)
    assert paired.difference == pytest.approx(first - second, abs=1e-12)
    assert paired.low <= paired.difference <= paired.high


def test_a_mean_loss_has_the_standard_error_of_a_mean():
    a, b = stats.norm.cdf(A), stats.norm.cdf(B)
    errors = stats.sem([(a - Y) ** 2, (a - Y) ** 2 - (b - Y) ** 2], axis=1)
    found = ss.bootstrap(Y, a, "brier", seed=0), ss.bootstrap_difference(Y, a, b, "brier", seed=0)
    assert [result.std_error for result in found] == pytest.approx(errors, rel=0.07)


def test_what_cannot_be_resampled_is_refused():
    for metric, options, cause in (
        ("log_loss", {}, "must lie in"),
        ("ndcg", {}, "cannot be resampled"),
        (ss.metric("precision_at_k", k=3), {"weight": W}, "whole"),
    ):
        with pytest.raises(ss.InputError, match=cause):
            ss.bootstrap(Y, A, metric, **options)
    with pytest.raises(ss.InputError, match="Use Budget"):
        ss.bootstrap_cutoff(Y, A, ss.SharedBudget(rows=10))
    with pytest.raises(ss.InputError, match="resamples hold only counts"):
        ss.sweep(Y, A, amount=W).bootstrap_cutoff(ss.MinCost(fn_amount=1))


def every_interval(y, a, b, cluster, threshold=0.6, **options):
    drawn = {"resamples": 40, "seed": 0, **options}
    found = [
        *(ss.roc_auc_ci(y, a, cluster=c, **options) for c in (None, cluster)),
        *(ss.compare(y, a, b, cluster=c, **options) for c in (None, cluster)),
        ss.confusion(y, a, threshold=threshold, **options).interval("precision"),
        ss.bootstrap(y, a, "average_precision", **drawn),
        ss.bootstrap(y, a, "f1", threshold=threshold, **drawn),
        ss.bootstrap_difference(y, a, b, "ks", **drawn),
        ss.bootstrap_cutoff(y, a, ss.MaxFBeta(), **drawn)["recall"],
    ]
    return [value for result in found for value in astuple(result)]


@pytest.mark.parametrize("weighted", [False, True])
def test_trials_equal_the_rows_written_out(weighted, every_size):
    rng = np.random.default_rng(5)
    a, b, cluster = rng.random(80).round(2), rng.random(80), np.arange(80) % 9
    trials = rng.integers(0, 6, 80)
    clicks, weight = rng.binomial(trials, a), W[:80] if weighted else None
    lines = np.repeat(np.arange(80), trials)
    y = np.arange(len(lines)) - (trials.cumsum() - trials)[lines] < clicks[lines]
    written = every_interval(
        y, a[lines], b[lines], cluster[lines], weight=W[lines] if weighted else None
    )
    found = every_interval(clicks, a, b, cluster, trials=trials, weight=weight)
    assert found == pytest.approx(written, rel=1e-9)


def test_a_lower_direction_equals_the_negated_scores():
    cluster = np.arange(1500) % 70
    found = every_interval(Y, -A, -B, cluster, -0.6, direction="lower")
    assert found == pytest.approx(every_interval(Y, A, B, cluster), rel=1e-9)


@pytest.mark.parametrize(("weight", "cluster"), [(None, None), ("w", None), ("w", "c")])
def test_compare_by_group_equals_each_group_alone(weight, cluster, every_size):
    frame = SMALL.with_columns(
        g=pl.when(pl.int_range(50) < 48).then("g").otherwise(2),
        c=(pl.int_range(50) % 9).cast(pl.String),
    )
    for compare in (ss.compare, contract.streamed(ss.compare)):
        table = compare(frame, "y", "a", "b", by="g", weight=weight, cluster=cluster)
        assert table["p_value"][2] is None
        for group in (0, 1):
            rows = frame.filter(g=group)
            y, a, b, w = rows["y"], rows["a"], rows["b"], weight and rows[weight]
            alone = ss.compare(y, a, b, weight=w, cluster=cluster and rows[cluster])
            assert table.row(group)[5:] == near(alone)
            areas = [metrics.roc_auc_score(y, score, sample_weight=w) for score in (a, b)]
            assert table.row(group)[3:5] == pytest.approx(areas, rel=1e-12)


def test_tables_and_the_command_give_the_textbook_interval(tmp_path):
    SMALL.write_parquet(path := tmp_path / "rows.parquet")
    [row] = rows_of(f"evaluate {path} --label y --score a --ci 0.95 --method delong")
    assert row == ss.evaluate(SMALL, "y", "a", ci=0.95, method="delong").row(0, named=True)
    error = math.sqrt(oracle.delong_variance(oracle.rows_of(SMALL["y"], SMALL["a"], None)))
    assert row["roc_auc_low"] == pytest.approx(row["roc_auc"] - stats.norm.ppf(0.975) * error)


@pytest.mark.parametrize("gap", [0, 4])
def test_the_default_comparison_is_the_documented_formula(gap):
    y = Y[:120]
    a, b = (score[:120] + gap * score.std() * y for score in (A, B))
    first, second = ((s[y][:, None] > s[~y]).astype(float) for s in (a, b))
    rows = np.array([y.sum(), (~y).sum()])
    variances = [(first - second).mean(axis).var(ddof=1) for axis in (1, 0)] / rows
    room = 1 - min(first.mean(), second.mean())
    assert (room < 1 / y.sum()) == bool(gap)
    parts, far = variances + (np.minimum(1 / rows, room) / 5) ** 2, variances + (0.2 / rows) ** 2
    t = stats.t(parts.sum() ** 2 / (variances**2 / (rows - 1)).sum(), scale=math.sqrt(parts.sum()))
    found = ss.compare(y, a, b)
    reaches = t.ppf(0.975) * np.array([-1, math.sqrt(far.sum() / parts.sum())])
    ends = found.difference + np.sign(found.difference) * reaches
    assert (found.low, found.high) == pytest.approx(np.sort(ends))
    assert found.p_value == pytest.approx(2 * t.sf(abs(found.difference)))


def test_two_models_at_their_own_thresholds_or_at_equal_workload():
    def difference(threshold, a=A, b=B * 10):
        return ss.bootstrap_difference(
            Y, a, b, "recall", threshold=threshold, resamples=400, seed=0
        )

    rule, picked = ss.Budget(share=0.1), np.random.default_rng(0).integers(1500, size=(400, 1500))
    first, second = ss.best_cutoff(Y, A, rule), ss.best_cutoff(Y, B * 10, rule)
    for threshold in (rule, (first, second), [first.threshold, second.threshold]):
        assert difference(threshold).difference == pytest.approx(first.recall - second.recall)
    a, b = (
        np.take_along_axis(Y[picked], s[picked].argsort()[:, -150:], 1).sum(1) / Y[picked].sum(1)
        for s in (A, B)
    )
    assert difference(rule).std_error == pytest.approx((a - b).std(), rel=0.15)
    assert difference((0, 1), A, A).low > 0
    with pytest.raises(ss.InputError, match="one for each model"):
        difference((1, 2, 3))


def test_a_table_of_thresholds_is_resampled_as_its_threshold():
    table = pl.DataFrame({"threshold": [0.6]})
    given, recorded = (ss.bootstrap_cutoff(Y, A, rule, seed=0) for rule in (0.6, table))
    assert recorded["precision"] == given["precision"]
