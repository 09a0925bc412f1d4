"""PSI and the drift table, against an oracle and SciPy."""

import math
from collections import Counter
from fractions import Fraction
from itertools import accumulate

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

import contract
import oracle
import samples
import scoresweep as ss
from scoresweep.uncertainty.multiple import holm
from sizes import SIZES, sized

RNG = np.random.default_rng(0)
REFERENCE, CURRENT = RNG.beta(2, 5, 3000), RNG.beta(2.4, 5, 2000)
FRAME = pl.DataFrame({"s": CURRENT, "day": np.arange(2000) % 3})


def rows_of(scores, sign, weights=None):
    return oracle.rows_of([0] * len(scores), [sign * s for s in scores.tolist()], weights)


def share_flagged(rows, threshold):
    return oracle.confusion_metric("flag_rate", oracle.count_at(rows, threshold))


def slow_psi(reference, current, bins):
    """A bin is its lowest score. A large tie has its score alone, so gaps may be bins too."""
    total = sum(row.weight for row in reference)
    found = oracle.equal_mass_bins(reference, bins)
    lows = [point.threshold for _, point, _ in found]
    ties = {
        low for low in lows if bins * sum(r.weight for r in reference if r.score == low) > total
    }

    def bin_of(score):
        above = min((low for low in lows if low > score), default=None)
        below = max((low for low in lows if low <= score), default=None)
        if below is not None and (below == score or below not in ties):
            return below
        return ("gap", below) if above is None or above in ties else above

    def shares(rows):
        masses, whole = Counter(), sum(row.weight for row in rows)
        for row in rows:
            masses[bin_of(row.score)] += Fraction(row.weight) / whole
        return masses

    p, q = shares(reference), shares(current)
    for own, other, rows in ((p, q, reference), (q, p, current)):
        whole = sum(row.weight for row in rows)
        half = min(sum(row.weight**2 for row in rows) / whole, 1) / whole / 2
        own.update(dict.fromkeys(other.keys() - own.keys(), half))
    return psi_of(*([float(shares[one]) for one in p] for shares in (p, q)))


def psi_of(p, q):
    return sum((new - old) * math.log(new / old) for old, new in zip(p, q, strict=True))


def slow_ks(reference, current):
    gaps = Counter()
    for rows, sign in ((reference, 1), (current, -1)):
        whole = sum(row.weight for row in rows)
        for row in rows:
            gaps[row.score] += sign * Fraction(row.weight) / whole
    return max(map(abs, accumulate(gaps[score] for score in sorted(gaps))))


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from(list(SIZES)), st.integers(1, 6), st.booleans())
def test_against_the_oracle(seed, path, bins, lower):
    rng = np.random.default_rng(seed)
    scores = samples.scores(rng, 50, samples.pick(rng, samples.SCORE_TYPES))
    old, new = np.split(scores, [rng.integers(1, 25)])
    weights, old_weights = (
        samples.pick(rng, [None, rng.integers(1, 9, len(s)) / 4]) for s in (new, old)
    )
    sign, direction = (-1, "lower") if lower else (1, "higher")
    reference, expected = old, rows_of(old, sign, old_weights)
    if old_weights is not None:
        reference = ss.sweep(
            rng.random(len(old)) < 0.5, old, weight=old_weights, direction=direction
        )
    frame = pl.DataFrame(
        {"s": new, "g": rng.integers(2, size=len(new)), "w": 1 if weights is None else weights}
    )
    options = {"direction": direction, "weight": None if weights is None else "w"}
    threshold = old[0].item() + 0
    with sized(path):
        whole = ss.psi(reference, new, bins, direction=direction, weight=weights)
        tables = [
            drift(frame, "s", reference, "g", bins, threshold, **options)
            for drift in (ss.drift, contract.streamed(ss.drift))
        ]
    assert whole == contract.close(slow_psi(expected, rows_of(new, sign, weights), bins))
    for found in pl.concat(tables).iter_rows(named=True):
        group = frame.filter(g=found["g"])
        rows = rows_of(group["s"].to_numpy(), sign, group["w"])
        assert found["rows"] == sum(row.weight for row in rows)
        assert found["psi"] == contract.close(slow_psi(expected, rows, bins))
        assert found["ks"] == contract.close(slow_ks(expected, rows))
        assert found["flag_rate"] == contract.close(share_flagged(rows, sign * threshold))
        if all(0 <= sign * row.score < math.inf for row in rows):
            mean = sum(sign * Fraction(row.score) * row.weight for row in rows) / Fraction(
                found["rows"]
            )
            assert found["mean_score"] == contract.close(mean)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_ks_is_scipys_across_types(dtype):
    reference, current = (REFERENCE * 50).round(1), (CURRENT * 50).round(1).astype(dtype)
    for old, new in ((reference, current), (current, reference)):
        found = ss.drift(pl.DataFrame({"s": new}), "s", old)
        common = np.float32 if dtype == np.float32 else float
        expected = stats.ks_2samp(old.astype(common), new.astype(common), method="asymp")
        assert found["ks"].item() == pytest.approx(expected.statistic)


@pytest.mark.parametrize("edges", [[0.1, 0.3, 0.5], np.linspace(0.1, 0.5, 60)])
def test_edges(edges):
    p, q = (np.histogram(s, [0, *edges, 1])[0] / len(s) for s in (REFERENCE, CURRENT))
    expected = pytest.approx(((q - p) * np.log(q / p)).sum())
    assert ss.psi(REFERENCE, CURRENT, edges) == expected
    assert ss.drift(FRAME, "s", REFERENCE, bins=edges)["psi"].item() == expected


@pytest.mark.parametrize(
    ("current", "p", "q"),
    [
        ([1, 5], [1], [1]),
        ([1, 1], [1 / 2, 1 / 2], [1, 1 / 4]),
        ([1, 3, 5], [1 / 2, 1 / 4, 1 / 2], [1 / 3] * 3),
    ],
)
def test_a_bin_that_is_empty_in_one_sample_is_half_a_row(current, p, q):
    expected = pytest.approx(psi_of(p, q))
    assert ss.psi([1, 5], current, [2, 4]) == expected
    assert ss.drift(pl.DataFrame({"s": current}), "s", [1, 5], bins=[2, 4])["psi"][0] == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize(
    ("reference", "current", "expected"),
    [
        ([0.0] * 4, [0, 0.9, 0.9], psi_of([1, 1 / 8], [1 / 3, 2 / 3])),
        ([0] * 4, [0, 0.4], psi_of([1, 1 / 8], [1 / 2, 1 / 2])),
        ([0] * 4, [0, -1], psi_of([1, 1 / 8], [1 / 2, 1 / 2])),
        ([0.1] * 4, [0.1], 0),
        ([math.inf] * 4, [math.inf], 0),
        ([0, 0, 1, 1], [0.4, 0.4, 1, 1], psi_of([1 / 2, 1 / 8], [1 / 8, 1 / 2])),
        ([0, 0, 1, 1], [0, 1], 0),
        ([0, 0, 0, 5], [0, 0, 0, 0.4], 0),
        ([0, 0, 0, 5], [0, 0.4, 0.4, 0.4], math.log(3)),
    ],
)
def test_a_large_tie_has_its_bin_alone(reference, current, expected, dtype, sign):
    reference, current = sign * np.array(reference), sign * np.array(current, dtype)
    for direction in ("higher", "lower"):
        table = ss.drift(pl.DataFrame({"s": current}), "s", reference, bins=3, direction=direction)
        assert table["psi"][0] == ss.psi(reference, current, 3, direction=direction)
        assert table["psi"][0] == pytest.approx(expected)


def test_whole_scores_beside_a_large_tie():
    assert ss.psi([0.5, 0.5, 0.5, 1], [0, 1], 3) == pytest.approx(
        psi_of([1 / 4, 3 / 4, 1 / 8], [1 / 2, 1 / 4, 1 / 2])
    )
    assert ss.psi([0.0, 0, 0, 5], [0, 1, 1, 1], 3) == pytest.approx(math.log(3))
    assert ss.psi([2**63 - 1] * 4, [2**63 - 1]) == ss.psi([True] * 4, [True]) == 0


def test_a_sweep_and_thresholds_bring_their_direction():
    y = RNG.random(3000) > 2 * REFERENCE
    old = pl.DataFrame({"y": y, "s": REFERENCE, "day": np.arange(3000) % 2})
    shipped = ss.evaluate(old, "y", "s", by="day", direction="lower")
    found = ss.drift(FRAME, "s", old["s"], by="day", threshold=shipped)
    rates = [(CURRENT[day::3] <= shipped["threshold"][day]).mean() for day in (0, 1)]
    assert found["flag_rate"].to_list() == pytest.approx([*rates, None])
    ordered = ss.sweep(y, REFERENCE, direction="lower")
    assert found.drop("flag_rate").equals(ss.drift(FRAME, "s", ordered, by="day"))
    with pytest.raises(ss.InputError, match="direction"):
        ss.psi(ordered, CURRENT, direction="higher")


def test_scores_have_not_drifted_from_themselves():
    assert ss.drift(FRAME, "s", CURRENT).select("psi", "ks").row(0) == (0, 0)


def test_one_row_of_a_new_grade_is_no_drift():
    grades = np.arange(100_000) % 5 + 1
    assert 0 < ss.psi(grades, np.append(grades, 6)) < 1e-5


@pytest.mark.parametrize("narrow", [np.float32, np.float16])
def test_scores_have_not_drifted_from_their_narrow_copy(narrow):
    wide = np.append(np.repeat([0.1, 0.3, 0.7, 0.9], 25), CURRENT[:100])
    for old, new in ((wide, wide.astype(narrow)), (wide.astype(narrow), wide)):
        assert ss.psi(old, new) == 0
        for reference in (old, pl.DataFrame({"s": old})):
            found = ss.drift(pl.DataFrame({"s": new}), "s", reference)
            assert found.select("psi", "ks", "p_value").row(0) == (0, 0, 1)
            assert found["mean_score"].item() == pytest.approx(new.mean(dtype=float), rel=1e-12)


@pytest.mark.parametrize("bins", [4, [0.2, 0.4]])
def test_each_group_is_compared_with_its_own_past(bins, every_size):
    def frame(scores, shops):
        columns = {"s": scores, "t": scores.round(1), "w": np.arange(len(scores)) % 3 + 1}
        return pl.DataFrame(columns | {"shop": shops * (len(scores) // len(shops))})

    old, new = frame(REFERENCE[:80], ["z", None, "a", "b"]), frame(CURRENT[:60], ["a", None, "new"])
    new = new.with_columns(day=pl.int_range(60) // 30)
    for drift, past in ((ss.drift, old), (contract.streamed(ss.drift), old.lazy())):
        table = drift(new, ["s", "t"], past, ["shop", "day"], bins, weight="w")
        assert table.height == 12
        alone = []
        for shop, day, model, psi, ks in table["shop", "day", "model", "psi", "ks"].rows():
            before, now = (rows.filter(pl.col("shop").eq_missing(shop)) for rows in (old, new))
            if shop == "new":
                assert psi is ks is None
                continue
            reference = ss.sweep([0] * before.height, before[model], weight=before["w"])
            own = ss.drift(now.filter(day=day), model, reference, bins=bins, weight="w")
            assert (psi, ks) == pytest.approx(own["psi", "ks"].row(0))
            alone.append(own["p_value"].item())
        assert table["p_value"].drop_nulls().to_list() == pytest.approx(holm(alone))


def test_a_table_of_two_models_gives_each_its_threshold():
    frame = FRAME.with_columns(t=pl.col("s") * 10)
    shipped = pl.DataFrame({"model": ["t", "s"], "threshold": [5.0, 0.3]})
    rates = [(CURRENT >= 0.3).mean(), (CURRENT * 10 >= 5).mean()]
    assert ss.drift(frame, ["s", "t"], frame, threshold=shipped)["flag_rate"].to_list() == rates
    assert ss.drift(frame, "t", frame, threshold=shipped)["flag_rate"].item() == rates[1]


def test_p_values_are_scipys():
    edges, old, new = [0.1, 0.2, 0.3, 0.95], np.append(REFERENCE[:300], 1), CURRENT[:200]
    for scores in (new, np.where(new < 0.08, 0.15, new)):
        counts = np.array([np.histogram(s, [0, *edges, 2])[0] for s in (old, scores)])
        g = stats.chi2_contingency(counts, lambda_="log-likelihood").statistic
        of_bins = stats.chi2.sf(g / (1 + 1 / 301 + 1 / 200 - 1 / 501), 4)
        distance = stats.ks_2samp(old, scores).statistic * math.sqrt(301 * 200 / 501)
        found = ss.drift(pl.DataFrame({"s": scores}), "s", old, bins=edges)["p_value"].item()
        assert found == pytest.approx(2 * min(of_bins, stats.kstwobign.sf(distance)))


def test_small_groups_raise_no_alarm_until_one_moves():
    rng, alarms = np.random.default_rng(1), []
    groups = np.repeat(np.arange(30), [30, 50, 100] * 10)
    for shift in [0] * 100 + [1]:
        frame = pl.DataFrame({"g": groups, "s": rng.normal(size=1800) + shift * (groups == 2)})
        table = ss.drift(frame, "s", rng.normal(size=2000), by="g")
        alarms.append(table.filter(pl.col("p_value") < 0.05)["g"].to_list())
    assert alarms.pop() == [2]
    assert sum(map(bool, alarms)) <= 5


def test_trials_are_the_rows_written_out():
    lines = FRAME[:50].with_columns(n=np.arange(50) % 4)
    rows = lines[np.repeat(np.arange(50), lines["n"])]
    found, expected = (
        ss.drift(data, "s", REFERENCE, "day", 3, 0.3, trials=trials)
        for data, trials in ((lines, "n"), (rows, None))
    )
    assert_frame_equal(found, expected, rel_tol=1e-12)


def test_missing_and_absent_scores():
    frame = pl.DataFrame({"s": [1, None, 2, None], "g": [0, 0, 0, 1]})
    found = ss.drift(frame, "s", [1, 2, None], by="g", missing="drop", threshold=2)
    assert found.columns == [
        "g",
        "rows",
        "dropped",
        "mean_score",
        "psi",
        "ks",
        "flag_rate",
        "p_value",
    ]
    assert found.rows() == [(0, 2, 1, 1.5, 0, 0, 0.5, 1), (1, 0, 1, *[None] * 5)]
    assert ss.drift(frame[:0], "s", [1, 2]).rows() == [(0, *[None] * 4)]
    with pytest.warns(ss.UndefinedMetricWarning):
        assert math.isnan(ss.psi([1, 2], []))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.psi([], [1]), "reference has no rows"),
        (lambda: ss.psi([1, None], [1]), "reference"),
        (lambda: ss.psi([1], [math.nan]), "current"),
        (lambda: ss.psi([1], [1], bins=0), "bins"),
        (lambda: ss.psi([1], [1], direction="down"), "direction"),
        (lambda: ss.psi([1], [1], bins=range(10**9)), "number of edges"),
        (lambda: ss.drift(FRAME, "s", FRAME.drop("s")), "In the reference: There is no column"),
        (lambda: ss.drift(FRAME, "s", FRAME[:0], by="day"), "reference has no rows"),
        (lambda: ss.drift(FRAME, "s", FRAME.with_columns(day=7), by="day"), "no group in common"),
        (lambda: ss.drift(FRAME, "s", "s"), "not the name"),
        (lambda: ss.drift(FRAME, "s", [2**53 + 1]), "Cast both"),
        (lambda: ss.drift(FRAME, "s", REFERENCE, threshold=ss.MaxFBeta(1)), "chosen earlier"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()
