"""Shared options are real keywords, and columns that are passed by name keep their meaning."""

import inspect

import polars as pl
import pytest

import scoresweep as ss

Y, A, B = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], [0.9, 0.4, 0.35, 0.1]
PREDICTED = [0, 1, 1, 1]


def test_shared_options_are_keywords_with_their_defaults():
    found = inspect.signature(ss.ks).parameters
    assert {"weight", "trials", "pos_label"} < set(found)
    assert "options" not in found
    assert (found["missing"].default, found["direction"].default) == ("raise", "higher")
    assert inspect.signature(ss.evaluate).parameters["direction"].default is None


@pytest.mark.parametrize(
    ("function", "name"),
    [(ss.roc_auc, "amount"), (ss.mae, "pos_label"), (ss.ks, "wieght"), (ss.ks, "options")],
)
def test_an_option_of_other_functions_is_a_type_error(function, name):
    with pytest.raises(TypeError, match=rf"{function.__name__}\(\) got an unexpected .*'{name}'"):
        function(Y, A, **{name: 1})


@pytest.mark.parametrize(
    "call",
    [
        lambda: ss.classification_report(PREDICTED, label=Y),
        lambda: ss.classification_report(PREDICTED, y=Y),
        lambda: ss.classification_report(score=PREDICTED, predicted=Y),
        lambda: ss.classification_report(data=PREDICTED, label=Y),
        lambda: ss.lift_table(PREDICTED, label=Y),
        lambda: ss.lift_table(y=PREDICTED, label=Y),
        lambda: ss.calibration_curve(PREDICTED, label=Y),
        lambda: ss.compare(Y, B, score_a=A),
        lambda: ss.compare(PREDICTED, label=Y, score_b=B),
    ],
)
def test_a_column_is_never_read_under_another_name(call):
    with pytest.raises(TypeError):
        call()


def test_columns_may_be_named():
    report = ss.classification_report(Y, PREDICTED)
    for named in [{"y": Y, "predicted": PREDICTED}, {"score": PREDICTED, "label": Y}]:
        assert ss.classification_report(**named).equals(report)
    assert ss.classification_report(Y, predicted=PREDICTED).equals(report)
    frame = pl.DataFrame({"y": Y, "p": PREDICTED})
    assert ss.classification_report(frame, label="y", score="p").equals(
        ss.classification_report(data=frame, label="y", predicted="p")
    )
    expected = ss.compare(Y, A, B)
    assert ss.compare(Y, A, score_b=B) == ss.compare(Y, score_b=B, score_a=A) == expected


def test_a_first_users_slips_are_named():
    with pytest.raises(TypeError, match=r"'sample_weight'\. It takes y, score, .* weight,"):
        ss.roc_auc([0, 1], [1, 2], sample_weight=[1, 1])
    with pytest.raises(ss.InputError, match="not swapped"):
        ss.roc_auc([0.2, 0.7, 0.4], [0, 1, 0])
    with pytest.raises(ss.InputError, match="leave out as ignore"):
        ss.roc_auc([0, 1, 255], [1, 2, 3])
    with pytest.raises(ss.InputError, match=r"^ci must be a number in \(0, 1\)"):
        ss.evaluate({"y": [0, 1], "p": [1, 2]}, "y", "p", ci=95)
