import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scoresweep as ss
from scoresweep import tuning
from scoresweep.training import mistakes
from scoresweep.training.mistakes import worst_errors

SCORES = st.sampled_from([-np.inf, -0.0, 0.0, 0.25, 0.5, 0.75, np.inf, None])
ROWS = st.lists(st.tuples(st.integers(0, 1), SCORES, st.integers(0, 2)), max_size=20)
PETS = pl.DataFrame(
    {
        "y": ["cat", "cat", "dog", "fox", "cat"],
        "guess": ["dog", "cat", "cat", "fox", "dog"],
        "cat": [0.3, 0.8, 0.7, 0.1, 0.1],
        "dog": [0.6, 0.1, 0.2, 0.1, 0.9],
        "fox": [0.1, 0.1, 0.1, 0.8, 0.0],
    }
)


@given(ROWS, st.sampled_from([None, 0, 1, 3]), st.sampled_from([None, "tp", "fp", "fn", "tn"]))
def test_binary_cells_match_a_plain_sort(rows, k, cell):
    frame = pl.DataFrame(rows, {"y": pl.Int8, "p": pl.Float64, "w": pl.Int64}, orient="row")
    cells = {"tp": [], "fp": [], "fn": [], "tn": []}
    for at, (y, p, w) in enumerate(rows):
        if p is not None and w:
            cells[["tn", "fp", "fn", "tp"][2 * y + (p >= 0.5)]].append((-p if p >= 0.5 else p, at))
    names = [cell] if cell else ["fp", "fn"]
    expected = [(at, name, *rows[at]) for name in names for _, at in sorted(cells[name])[:k]]
    assert (
        worst_errors(frame, "y", "p", cell=cell, k=k, weight="w", missing="drop").rows() == expected
    )


def test_low_scores_may_be_the_positive_end():
    frame = pl.DataFrame({"y": [0, 0, 1, 1, 0], "p": [6, 9, 2, 1, 5]}).with_columns(q=-pl.col("p"))
    lower = worst_errors(frame, "y", "q", threshold=-5, direction="lower")
    assert lower.equals(worst_errors(frame, "y", "p", threshold=5))
    assert lower["row"].to_list() == [1, 0, 4, 3, 2]


def test_columns_are_matched_to_classes_as_in_the_metrics():
    frame = pl.DataFrame({"y": [1, 0, 1], "p1": [0.1, 0.8, 0.9], "p0": [0.9, 0.2, 0.1]})
    assert worst_errors(frame, "y", ["p1", "p0"])["top_class"].to_list() == [0, 1]


def test_the_threshold_is_rounded_as_in_confusion():
    frame = pl.DataFrame({"y": [0, 1], "p": np.float32([0.7, 0.6])})
    for table in (frame, frame.lazy(), frame.to_pandas(), frame.to_arrow()):
        assert worst_errors(table, "y", "p", threshold=0.7)["cell"].to_list() == ["fp", "fn"]
    large = pl.DataFrame({"y": [0, 0], "p": [2**60, 2**60 + 1]})
    assert worst_errors(large, "y", "p", threshold=2**60 + 1)["row"].to_list() == [1]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["fox", "dog", "cat"])])
def test_many_classes(dtype):
    pets, classes = PETS.cast({"y": dtype}), ["cat", "dog", "fox"]
    found = worst_errors(pets, "y", classes).select("row", "top_class", "top_score")
    assert found.rows() == [(4, "dog", 0.9), (2, "cat", 0.7), (0, "dog", 0.6)]
    assert worst_errors(pets, "y", classes, cell=("cat", "dog"))["row"].to_list() == [4, 0]
    assert worst_errors(pets, "y", classes, cell=("fox", "dog")).height == 0
    assert worst_errors(pets, "y", predicted="guess")["row"].to_list() == [0, 2, 4]
    top = pl.max_horizontal(classes)
    assert worst_errors(pets, "y", top, predicted="guess", k=2)["row"].to_list() == [4, 2]


def test_numbered_classes():
    frame = pl.DataFrame({"y": [1, 2, 2], "a": [0.1, 0.8, 0.1], "b": [0.9, 0.2, 0.9]})
    assert worst_errors(frame, "y", {1: "a", 2: "b"})["top_class"].to_list() == [2, 1]
    assert worst_errors(frame, "y", {1: "a", 2: "b"}, cell=(2, 1))["row"].to_list() == [1]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("Pass a score column", {}),
        ("no score column for the label 'fox'", {"score": ["cat", "dog"]}),
        ("not a label", {"predicted": "guess", "cell": ("cat", "dgo")}),
        (r"must be \(true, predicted\)", {"predicted": "guess", "cell": "fp"}),
        ("of one type", {"predicted": pl.col("cat").cast(int)}),
        ("needs predicted", {"score": "cat", "cell": ("cat", "dog")}),
        ("more than two values", {"score": "cat"}),
        ("There is no column 'p'", {"score": "p"}),
    ],
)
def test_mistaken_calls(message, options):
    with pytest.raises(ss.InputError, match=message):
        worst_errors(PETS, "y", **options)


def test_a_column_is_never_overwritten():
    frame = pl.DataFrame({"y": [0], "p": [0.9], "row": ["A"]})
    with pytest.raises(ss.InputError, match="Pass a prefix"):
        worst_errors(frame, "y", "p")
    assert worst_errors(frame, "y", "p", prefix="_").columns == ["_row", "_cell", "y", "p", "row"]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("look like scores", {"predicted": "p"}),
        ("gives 2 columns", {"score": pl.col("p", "q")}),
        ("not a label", {"predicted": "y", "cell": (0, [1])}),
    ],
)
def test_columns_and_cells_given_by_mistake(message, options):
    frame = pl.DataFrame({"y": [0, 1], "p": [0.25, 1.0], "q": [0.5, 0.5]})
    with pytest.raises(ss.InputError, match=message):
        worst_errors(frame, "y", **options)


def test_a_cutoff_or_a_policy_is_a_threshold():
    frame = pl.DataFrame({"g": [*"aabbc"], "y": [0, 1, 0, 1, 0], "p": [1, 5, 6, 9, 0]})
    cutoff = ss.confusion(frame["y"], frame["p"], threshold=5, direction="lower")
    found = worst_errors(frame, "y", "p", threshold=cutoff)
    assert found.select("row", "cell").rows() == [(4, "fp"), (0, "fp"), (3, "fn")]
    table = pl.DataFrame({"g": ["a", "b"], "threshold": [6, 6]})
    for options in ({"threshold": table, "by": "g"}, {"threshold": ss.Policy(table)}):
        assert worst_errors(frame, "y", "p", **options)["row"].to_list() == [2, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"label": pl.col("y") == 1, "score": pl.col("a").rank("dense"), "threshold": 6},
        {"label": "y", "score": {0: "a", 1: "b", 2: "c"}},
        {"label": "y", "score": "a", "predicted": "guess", "cell": (2, 1), "k": None},
    ],
)
def test_a_stream_is_read_in_batches(options, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.integers(9, size=500) for name in "abc"})
    frame = frame.with_columns(y=np.r_[rng.integers(2, size=490), [2] * 10], guess=pl.col("b") % 2)
    expected, sizes, read = worst_errors(frame, **options), [], mistakes.as_column
    monkeypatch.setattr(tuning, "LEAST_BATCH_ROWS", 64)
    monkeypatch.setattr(
        mistakes, "as_column", lambda v, role: sizes.append(len(v)) or read(v, role)
    )
    assert worst_errors(frame.lazy(), **options, memory_limit=1).equals(expected)
    assert len(expected)
    assert max(sizes) < 200
