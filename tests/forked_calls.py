"""A script: what each call does in a forked child, before and after its parent has used Polars."""

import json
import os
import signal
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import polars as pl

ROWS = np.arange(20_000)
Y, SCORE, TEXT = ROWS % 3 == 0, np.sin(ROWS) ** 2, np.array(["a", "b", "c"])[ROWS % 3]
FRAME = pl.DataFrame({"y": Y, "s": SCORE, "s2": 1 - SCORE, "g": ROWS % 7, "t": TEXT})
CALLS = {
    "roc_auc": lambda ss: ss.roc_auc(FRAME["y"], FRAME["s"]),
    "roc_curve": lambda ss: ss.roc_curve(Y, SCORE),
    "lift_table": lambda ss: ss.lift_table(Y, SCORE),
    "evaluate": lambda ss: ss.evaluate(FRAME, "y", "s"),
    "one class": lambda ss: ss.lift_table(Y & False, SCORE),
    "bins by group": lambda ss: ss.lift_table(Y, SCORE, by=TEXT),
    "report": lambda ss: ss.classification_report(TEXT, TEXT),
    "by": lambda ss: ss.evaluate(FRAME, "y", "s", by="g"),
    "by two": lambda ss: ss.curves(FRAME, "y", "s", by=["g", "t"]),
    "two models": lambda ss: ss.evaluate(FRAME, "y", ["s", "s2"], cutoff=[0.2, 0.5]),
    "computed score": lambda ss: ss.evaluate(FRAME, "y", pl.col("s") * 2),
    "lazy": lambda ss: ss.evaluate(FRAME.lazy(), "y", "s"),
    "expression": lambda ss: FRAME.select(ss.roc_auc("y", "s")),
    "apply": lambda ss: ss.apply_thresholds(FRAME, 0.5, "s"),
    "downsample": lambda ss: ss.downsample(FRAME, "y", ratio=1),
    "mean": lambda ss: ss.mean_group_auc(FRAME, "y", "s", by="g"),
    "mistakes": lambda ss: ss.worst_errors(FRAME, "y", "s"),
    "drift": lambda ss: ss.drift(FRAME, "s", SCORE, by="g"),
    "two types": lambda ss: ss.evaluate(FRAME, "y", ["s", "g"]),
    "disparity": lambda ss: ss.disparity(FRAME, "y", "s", "g"),
    "save": lambda ss: ss.sweep(Y, SCORE).save("sweep"),
    "load": lambda ss: ss.Sweep.load("sweep"),
}
if find_spec("altair") and find_spec("vl_convert"):
    import altair  # noqa: F401 (once, for all the children)

    def plot():
        return import_module("scoresweep.plot")

    CALLS |= {
        "plot": lambda ss: plot().roc(ss.sweep(Y, SCORE)),
        "matrix": lambda ss: plot().confusion_matrix(ss.confusion(Y, SCORE)),
        "losses": lambda ss: plot().learning_curve([2, 1], [2, 1]),
        "page": lambda ss: import_module("scoresweep.report").render_report(FRAME[:50], "y", "s"),
    }


def outcome(call):
    import scoresweep as ss

    try:
        call(ss)
    except RuntimeError as error:
        return "spawn" if '"spawn"' in str(error) else repr(error)
    return "works"


def report_from_a_child():
    if not os.fork():
        signal.alarm(180)
        print(json.dumps({name: outcome(call) for name, call in CALLS.items()}), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0


if __name__ == "__main__":
    report_from_a_child()
    FRAME.lazy().group_by("g").len().collect(engine="streaming")
    report_from_a_child()
    assert {outcome(call) for call in CALLS.values()} == {"works"}  # its first import
    report_from_a_child()
