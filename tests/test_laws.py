"""Laws that every metric in the catalogue obeys."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import contract
import list_oracle
import oracle
import scoresweep as ss
from scoresweep.catalogue import METRICS
from scoresweep.metrics.formulas import CONFUSION_METRICS
from sizes import SIZES, sized

NAMES = list(METRICS)
OF_PLACES = "ndcg", "reciprocal_rank"  # these count rows, so the weights' scale matters
OF_ORDER = [*contract.RANKING, "equal_error_rate", *OF_PLACES]
SCORES = st.one_of(st.sampled_from([0.0, 0.1, 0.3, 0.5, 1.0]), st.floats(0, 1))
ROWS = st.lists(
    st.tuples(st.integers(0, 1), SCORES, st.integers(0, 3), st.integers(0, 2)), max_size=25
)
FRAMES = ROWS.map(
    lambda rows: pl.DataFrame(rows, {"y": int, "s": float, "w": int, "g": int}, orient="row")
)
PATHS = st.sampled_from(list(SIZES))
pytestmark = pytest.mark.filterwarnings("ignore::scoresweep.UndefinedMetricWarning")


def values(frame, weight=None, names=NAMES):
    found = {name: getattr(ss, name)(frame["y"], frame["s"], weight=weight) for name in names}
    return {name: None if value != value else value for name, value in found.items()}


def near(expected):
    return {name: contract.close(value) for name, value in expected.items()}


@given(FRAMES, PATHS)
def test_every_metric_matches_the_oracle_and_its_range(frame, path):
    y, score, weight = frame["y"], frame["s"], frame["w"]
    rows = oracle.rows_of(y, score, weight)
    expected = oracle.ranking_metrics(rows) | oracle.probability_metrics(rows)
    expected |= oracle.regression_metrics(y, score, weight) | list_oracle.launch_metrics(rows)
    expected |= list_oracle.mean_losses(rows)
    with sized(path):
        found = values(frame, weight)
    assert found == near(expected)
    for name, value in found.items():
        assert value is None or METRICS[name].low <= value <= METRICS[name].high


@given(FRAMES, PATHS, st.randoms())
def test_row_order_does_not_matter(frame, path, random):
    with sized(path):
        shuffled = values(frame.sample(fraction=1, shuffle=True, seed=random.getrandbits(30)))
    assert shuffled == near(values(frame))


@given(FRAMES, st.sampled_from([1, 0.1, 1e-100, 1e100]))
def test_a_weight_is_that_many_copies_at_any_scale(frame, scale):
    copies = frame[np.repeat(np.arange(frame.height), frame["w"])]
    names = [name for name in NAMES if scale == 1 or name not in OF_PLACES]
    assert values(frame, frame["w"] * float(scale), names) == near(values(copies, None, names))


@given(FRAMES, PATHS)
def test_groups_give_what_their_rows_give_alone(frame, path):
    expected = {key: near(values(rows, rows["w"])) for (key,), rows in frame.group_by("g")}
    with sized(path):
        by_expression = frame.group_by("g").agg(getattr(ss, n)("y", "s", weight="w") for n in NAMES)
        assert by_expression.rows_by_key("g", named=True, unique=True) == expected
        for task in ("binary", "regression"):
            names = [name for name in NAMES if METRICS[name].task == task]
            table = contract.streamed(ss.evaluate)(
                frame, "y", "s", by="g", weight="w", metrics=names
            )
            for row in table.iter_rows(named=True):
                assert [row[name] for name in names] == [expected[row["g"]][name] for name in names]


@given(FRAMES)
def test_ranking_metrics_see_only_the_order(frame):
    ranked, plain = values(frame.with_columns(pl.col("s").rank("dense") / 100)), values(frame)
    for name in OF_ORDER:
        assert ranked[name] == plain[name]


def test_the_direction_of_each_metric():
    good, bad = (
        values(pl.DataFrame({"y": [0, 1, 0, 1], "s": s}))
        for s in ([0.1, 0.9, 0.1, 0.9], [0.7, 0.8, 0.8, 0.7])
    )
    for name in NAMES:
        assert METRICS[name].higher_is_better in (None, good[name] > bad[name])


@given(FRAMES, PATHS, st.sampled_from([0.01, 0.25, 0.5, 0.9, 1]))
def test_partial_area(frame, path, max_fpr):
    expected = oracle.partial_auc(oracle.rows_of(frame["y"], frame["s"], frame["w"]), max_fpr)
    with sized(path):
        found = frame.select(ss.roc_auc("y", "s", weight="w", max_fpr=max_fpr)).item()
    assert found == contract.close(expected)


@given(st.lists(st.integers(0, 5), min_size=4, max_size=4))
def test_confusion_metrics(counts):
    cutoff, point = ss.Cutoff(0.5, *counts), oracle.Point(0.5, *map(oracle.as_written, counts))
    for name in CONFUSION_METRICS:
        found = getattr(cutoff, name)
        assert (None if found != found else found) == contract.close(
            oracle.confusion_metric(name, point)
        )


@given(FRAMES, PATHS, st.integers(1, 12))
def test_lift_bins(frame, path, bins):
    rows = oracle.rows_of(frame["y"], frame["s"], frame["w"])
    with sized(path):
        table = ss.lift_table(frame["y"], frame["s"], weight=frame["w"] / 10, bins=bins).fill_nan(
            None
        )
    expected = oracle.equal_mass_bins(rows, bins)
    assert table.select("bin", "threshold").rows() == [(at, p.threshold) for at, p, _ in expected]
    assert table["rows"].to_list() == [contract.close(mass / 10) for _, _, mass in expected]
    captured = [contract.close(oracle.confusion_metric("recall", p)) for _, p, _ in expected]
    assert table["cumulative_capture"].to_list() == captured


@given(FRAMES, PATHS, st.integers(2, 12))
def test_thinning_does_not_depend_on_the_path(frame, path, max_points):
    expected = ss.curves(frame, "y", "s", by="g", max_points=max_points)
    with sized(path):
        assert contract.streamed(ss.curves)(frame, "y", "s", by="g", max_points=max_points).equals(
            expected
        )
    assert (expected["g"].value_counts()["count"] <= max_points).all()
