"""What a row can say besides its label and score: direction, trials, amount and weight."""

import math
import warnings
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oracle
import samples
import scoresweep as ss
from contract import COUNTS, by_key, close

AMOUNTS = [f"{cell}_amount" for cell in COUNTS]
OPTIONS = {"weight": "w", "trials": "n", "amount": "a"}


def options(table, as_data=False):
    found = {role: name for role, name in OPTIONS.items() if name in table.columns}
    return {role: table[name] for role, name in found.items()} if as_data else found


def each_group(table, by, ask):
    found = {}
    for (key,), rows in (table.partition_by(by, as_dict=True) if by else {(None,): table}).items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ss.UndefinedMetricWarning)
            try:
                result = ask(rows)
            except ss.NoCutoffError:
                result = {"threshold": None}
        found[key] = {name: None if value != value else value for name, value in result.items()}
    return found


def on_data(table, by, rule, **more):
    def ask(rows):
        given = options(rows, as_data=True) | more
        return asdict(ss.best_cutoff(rows["y"], rows["s"], rule, **given))

    return each_group(table, by, ask)


def on_merged_sweeps(table, by, rule, **more):
    def ask(rows):
        parts = (rows.slice(start).gather_every(2) for start in (1, 0))
        total = sum(ss.sweep(p["y"], p["s"], **options(p, as_data=True), **more) for p in parts)
        return asdict(total.best_cutoff(rule))

    return each_group(table, by, ask)


def as_expression(table, by, rule, **more):
    asked = ss.best_cutoff("y", "s", rule, **options(table), **more)
    found = table.group_by(by).agg(asked) if by else table.select(asked)
    return by_key(found.unnest("best_cutoff"), by)


def in_table(table, by, rule, **more):
    return by_key(ss.evaluate(table, "y", "s", by=by, cutoff=rule, **options(table), **more), by)


def streamed(table, by, rule, **more):
    given = options(table) | more
    return by_key(
        ss.evaluate(table.lazy(), "y", "s", by=by, cutoff=rule, memory_limit=1, **given), by
    )


def oracle_rows(table, sign):
    rows = samples.written_out(table)
    scores = [sign * score for score in rows["s"].to_list()]
    return oracle.rows_of(rows["y"], scores, *(rows.get_column(n, default=None) for n in "wa"))


@pytest.mark.parametrize("ask", [on_data, on_merged_sweeps, as_expression, in_table, streamed])
def test_a_rule_chooses_as_on_the_rows_written_out(ask, every_size):
    for seed in range(8 if ask is streamed else 30):
        rng = np.random.default_rng([seed, len(ask.__name__)])
        table, by = samples.lines(rng, groups=2), samples.pick(rng, [None, "g"])
        sign, direction = samples.pick(rng, [(1, "higher"), (-1, "lower")])
        if table["s"].dtype.is_integer():  # whose ends have no mirror image
            table = table.with_columns(
                pl.col("s").cast(pl.Int128).clip(1, 99).cast(table["s"].dtype)
            )
        rule = samples.rule_with_amounts(rng) if "a" in table.columns else samples.rule(rng)
        if rule[0] in ("fixed", "prevalence"):
            rule = "fixed", 1
        given = sign * rule[1] if rule[0] == "fixed" else samples.build(rule)
        for key, found in ask(table, by, given, direction=direction).items():
            rows = oracle_rows(table.filter(g=key) if by else table, sign)
            expected = (
                (oracle.count_at(rows, 1), None) if rule[0] == "fixed" else oracle.best(rows, rule)
            )
            if expected is None:
                assert found["threshold"] is None, seed
                continue
            point, value = expected
            assert oracle.count_at(rows, sign * found["threshold"])[1:] == point[1:], seed
            assert found["value"] == close(value), seed
            for name in COUNTS + AMOUNTS * ("a" in table.columns):
                wanted = float(oracle.measure(name, point, rows))
                assert found[name] == pytest.approx(wanted, rel=1e-12, abs=0), seed
            assert type(found["tp"]) is (float if "w" in table.columns else int)


def clicks(weighted=False, lines=40):
    rng = np.random.default_rng(0)
    score, trials = rng.random(lines).round(1), rng.integers(0, 6, lines)
    columns = {"g": rng.integers(2, size=lines), "y": rng.binomial(trials, score), "s": score}
    columns |= {"n": trials, "b": rng.random(lines)}
    return pl.DataFrame(columns | ({"w": rng.choice([0, 0.5, 3], lines)} if weighted else {}))


METRICS = "roc_auc", "average_precision", "pr_auc", "ks", "log_loss", "brier", "calibration_error"
TABLES = {
    "evaluate": lambda *a, **k: ss.evaluate(
        *a, metrics=METRICS, cutoff=[0.5, ss.MaxFBeta()], ci=0.9, **k
    ),
    "curves": ss.curves,
    "lift": ss.lift_table,
    "calibration": ss.calibration_curve,
    "compare": lambda *a, **k: ss.compare(*a, "b", **k),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("by", [None, "g"])
def test_trials_give_the_tables_of_the_rows_written_out(by, weighted, every_size):
    lines = clicks(weighted)
    rows = samples.written_out(lines)
    for table in TABLES.values():
        expected = table(rows, "y", "s", by=by, **options(rows))
        found = table(lines, "y", "s", by=by, **options(lines))
        assert_frame_equal(found, expected, rel_tol=1e-11, abs_tol=1e-13)


@pytest.mark.parametrize("weighted", [False, True])
def test_streamed_trials_give_the_same_tables(weighted, every_size):
    lines = clicks(weighted, lines=16)
    for name in ("evaluate", "curves"):
        expected = TABLES[name](lines, "y", "s", by="g", **options(lines))
        found = TABLES[name](lines.lazy(), "y", "s", by="g", memory_limit=1, **options(lines))
        assert_frame_equal(found, expected, rel_tol=1e-11, abs_tol=1e-13)


def test_one_trial_takes_soft_labels(every_size):
    soft, score = np.array([0.25, 1, 0, 0.5, 0.75, 0.5]), np.array([0.2, 0.9, 0.1, 0.2, 0.6, 0.7])
    halves = {"y": [1] * 6 + [0] * 6, "score": np.tile(score, 2), "weight": [*soft, *(1 - soft)]}
    for metric in (ss.roc_auc, ss.average_precision, ss.log_loss, ss.brier):
        assert metric(soft, score, trials=1) == pytest.approx(metric(**halves), rel=1e-14)
    assert ss.best_fbeta(soft, score, trials=1) == ss.best_fbeta(**halves)
    assert ss.confusion(soft, score, trials=1).tp == 2.25


def test_whole_counts_follow_from_the_types_alone():
    table = pl.DataFrame({"y": [1, None, 0], "s": [0.9, 0.5, 0.1], "n": [2, 1, None]})
    for change, dtype in [
        ({}, pl.Int64),
        ({"y": pl.Float32}, pl.Float64),
        ({"n": pl.Float64}, pl.Float64),
    ]:
        found = ss.evaluate(table.cast(change), "y", "s", trials="n", missing="drop")
        assert (found.schema["rows"], found["rows"][0], found["dropped"][0]) == (dtype, 2, 2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64"])
def test_lower_is_the_negated_score(dtype, every_size):
    rng = np.random.default_rng(1)
    for share in (0.05, 0.5):
        score = rng.integers(-20, 20, 60).astype(dtype)
        table = pl.DataFrame({"y": rng.random(60) < share, "s": score}).with_columns(m=-pl.col("s"))
        for name in ("roc_auc", "average_precision", "ks"):
            metric = getattr(ss, name)
            assert metric(table["y"], score, direction="lower") == close(metric(table["y"], -score))
        rules = [ss.MaxFBeta(), ss.Budget(rows=0), ss.Budget(share=1)]
        found = ss.evaluate(table, "y", "s", cutoff=[*rules, 2.5, -3], ci=0.9, direction="lower")
        expected = ss.evaluate(table, "y", "m", cutoff=[*rules, -2.5, 3], ci=0.9)
        assert found["direction"].to_list() == ["lower"] * 5
        mirrored = found.drop("direction", "cutoff").with_columns(-pl.col("threshold"))
        assert_frame_equal(mirrored, expected.drop("cutoff"), rel_tol=1e-12, abs_tol=1e-14)


def test_lower_at_the_ends_of_a_type():
    for bottom in (-math.inf, -(2**63)):
        with pytest.raises(ss.NoCutoffError, match="at least 1 rows"):
            ss.best_cutoff([0, 1], [bottom, 1], ss.Budget(rows=0), direction="lower")
    for score in ([-math.inf, math.inf], np.array([0, 2**64 - 1], np.uint64)):
        ordered = ss.sweep([1, 0], score, direction="lower")
        assert (ordered.roc_auc(), ordered.rows, ordered.at(0).flagged) == (1, 2, 1)
        assert ss.confusion([1, 0], score, threshold=math.inf, direction="lower").flagged == 2


Y, S = [1, 0, 1], [0.9, 0.5, 0.1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.roc_auc(Y, S, direction="down"), "'higher', 'lower'"),
        (lambda: ss.evaluate(clicks(), "g", "s", metrics="brier", direction="lower"), "1 - score"),
        (lambda: ss.best_cutoff(Y, S, ss.AtPrevalence(), direction="lower"), "probabilities"),
        (lambda: ss.sweep(Y, S) + ss.sweep(Y, S, direction="lower"), "same direction"),
        (lambda: (ss.sweep(Y, S) + ss.sweep(Y, S, amount=S)).rows, "with an amount"),
        (
            lambda: ss.roc_auc([1, 4, 0], S, trials=[1, 3, 1]),
            "row 1 the label is 4 and the trials 3",
        ),
        (lambda: ss.roc_auc([1, 1, 0], S, trials=[1, 0, 1]), "row 1"),
        (lambda: ss.roc_auc([1, -1, 0], S, trials=2), "label is -1"),
        (lambda: ss.roc_auc([1, 0, 0], S, trials=[1, -1, 1]), "row 1"),
        (lambda: ss.roc_auc(Y, S, trials=[1, math.inf, 1]), "Trials must be finite"),
        (lambda: ss.roc_auc(Y, S, trials=0), "trials must be a number"),
        (lambda: ss.roc_auc(Y, S, trials=[1, 1]), "same length"),
        (lambda: ss.roc_auc(Y, S, trials=[1, None, 1]), "trials has 1 null"),
        (lambda: ss.roc_auc(["a", "b", "a"], S, trials=1), "must hold numbers"),
        (lambda: ss.roc_auc(Y, S, trials=1, pos_label=1), "pos_label has no meaning"),
        (lambda: ss.roc_auc(Y * 4, S * 4, trials=10**15), r"over 2\*\*53"),
        (lambda: ss.best_fbeta(Y, S, amount=[1, -2, 3]), "not negative.* -2 at row 1"),
        (lambda: ss.best_fbeta(Y, S, amount=[1, math.inf, 3]), "Amounts must be finite"),
        (lambda: ss.best_fbeta(Y, S, amount=[1e200] * 3, weight=[1e200] * 3), "Rescale"),
        (lambda: ss.best_cutoff(Y, S, ss.Maximize("tp_amount")), "needs each row's amount"),
        (lambda: ss.sweep(Y, S).best_cutoff(ss.MinCost(fn_amount=1)), "needs each row's amount"),
        (lambda: ss.brier(Y, S, weight=[5e-324] * 3), "from 1e-300"),
        (lambda: ss.roc_auc(Y, S, weight=[5e-324] * 3), "from 1e-300"),
        (lambda: ss.MinCost(fp=1e308, fn=1e308), r"1e\+100"),
        (lambda: ss.MinCost(fp=5e-324), "1e-100"),
    ],
)
def test_bad_rows_are_refused(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()


def test_classes_whose_weights_are_far_apart(every_size):
    y, score = np.array([1, 0, 1, 1, 0, 0]), [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    for big, small in [(1e250, 1e-100), (1e-300, 1e279)]:
        weight = np.where(y, big, small) * [1, 2, 1, 3, 1, 1]
        rows = oracle.rows_of(y, score, weight.tolist())
        for name, value in oracle.ranking_metrics(rows).items():
            assert getattr(ss, name)(y, score, weight=weight) == close(value)
        for threshold in (0.6, 0.7):
            found = ss.confusion(y, score, threshold=threshold, weight=weight)
            for name in ("mcc", "kappa"):
                expected = oracle.confusion_metric(name, oracle.count_at(rows, threshold))
                assert getattr(found, name) == close(expected)


def test_extreme_prices_with_extreme_weights():
    for price, weight in [(1e100, 1e280), (1e-100, 1e-300)]:
        rule = ss.MinCost(
            fp=price / 2 if price > 1 else price, fn=price if price > 1 else 2 * price
        )
        assert ss.best_cutoff(Y, S, rule, weight=[weight] * 3).threshold == 0.1


@pytest.mark.parametrize("top", [np.int64(2**63 - 1), np.uint64(2**64 - 1)])
def test_an_integer_that_rounds_past_its_type_is_no_float(top):
    with pytest.raises(ss.InputError, match="no exact float64"):
        ss.sweep([1], np.array([top])) + ss.sweep([0], [float(top)])


@pytest.mark.parametrize("rate", [0.01, 0.4])
@pytest.mark.parametrize("decimals", [2, 5, 15])
def test_many_lines_equal_a_weighted_row_for_each_class(rate, decimals):
    rng, size = np.random.default_rng(0), 300_000
    score, trials = rng.random(size).round(decimals), rng.integers(1, 9, size)
    lines = pl.DataFrame({"y": rng.binomial(trials, rate * score), "s": score, "n": trials})
    lines = lines.with_columns(a=rng.lognormal(size=size))
    sides = [lines.with_columns(y=1, w="y"), lines.with_columns(y=0, w=pl.col("n") - pl.col("y"))]
    rows = pl.concat(sides)
    with_money = {"amount": "a", "cutoff": ss.MinCost(fp=rate / 2, fn=0, fn_amount=1)}
    for more in ({}, with_money):
        expected = ss.evaluate(rows, "y", "s", weight="w", **more)
        for data, limit in [(lines, None), (lines.lazy(), "16MiB")]:
            found = ss.evaluate(data, "y", "s", trials="n", memory_limit=limit, **more)
            assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-12, abs_tol=0)
