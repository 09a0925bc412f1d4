import math
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

import scoresweep as ss

Y = [0, 1, 0, 1, 0, 0, 1, 1] * 5
SCORE = np.linspace(0.1, 0.9, 40, dtype=np.float32)
NAN = math.nan


def cells(result):
    return [
        [cell.text or "" for cell in row]
        for row in ElementTree.fromstring(result._repr_html_()).iter("tr")
    ]


def results():
    undefined = ss.Cutoff(NAN, NAN, NAN, NAN, NAN)
    with warnings.catch_warnings(action="ignore"):
        one_class = ss.cross_fit_cutoff([0, 0], [1, 2], ss.MaxFBeta(1))
    return [
        ss.best_fbeta(Y, SCORE),
        ss.confusion(Y, SCORE, threshold=2),
        ss.confusion(Y, SCORE, weight=SCORE),
        ss.roc_auc_ci(Y, SCORE),
        ss.compare(Y, SCORE, -SCORE),
        ss.cross_fit_cutoff(Y, SCORE, ss.MaxFBeta(1), seed=0),
        undefined,
        one_class,
        ss.Interval(NAN, NAN, NAN, NAN),
        ss.Comparison(1.0, 1.0, 1.0, 0.0, math.inf, 0.0),
    ]


def test_terminal_and_notebook_show_the_same_table_without_a_warning():
    for result in results():
        with warnings.catch_warnings(action="error"):
            lines, rows = str(result).splitlines(), cells(result)
        assert [line.split() for line in lines] == [" ".join(row).split() for row in rows]
        assert rows[0][0] == type(result).__name__
        assert "nan" not in str(result)


@pytest.mark.parametrize("score", [SCORE, SCORE.astype(np.float64) / 3, np.arange(40) + 2**62])
def test_a_printed_threshold_is_the_threshold(score):
    cutoff = ss.best_fbeta(Y, score)
    fitted = ss.cross_fit_cutoff(Y, score, ss.MaxFBeta(1), seed=0)
    assert cells(cutoff)[1] == ["threshold", repr(cutoff.threshold)]
    assert cells(fitted)[1][:2] == ["threshold", repr(cutoff.threshold)]


def test_the_interval_of_a_threshold_is_not_rounded():
    found = ss.bootstrap_cutoff(Y, SCORE + np.array(Y) / 3, ss.MaxFBeta(1), resamples=50, seed=0)[
        "threshold"
    ]
    assert [float(row[1]) for row in cells(found)[1:4]] == [found.estimate, found.low, found.high]


def test_counts_are_exact_and_a_rate_is_not_rounded_to_perfect():
    shown = dict(cells(ss.Cutoff(0.5, 0, 0, 3, 123_456_789)))
    assert shown["tn"] == "123,456,789"
    assert shown["precision"] == "undefined"
    assert 0.9999 < float(shown["accuracy"]) < 1


def test_repr_stays_on_one_line():
    assert repr(ss.Interval(1, 0, 2, 3)) == "Interval(estimate=1, low=0, high=2, std_error=3)"
