"""A script: what each call does in a forked child, before and after its parent has used Polars."""

import json
import os
import signal

import numpy as np
import polars as pl

ROWS = np.arange(200_000)
Y, SCORE, TEXT = ROWS % 3 == 0, np.sin(ROWS) ** 2, np.array(["a", "b", "c"])[ROWS % 3]
FRAME = pl.DataFrame({"y": Y, "s": SCORE, "g": ROWS % 7, "t": TEXT})
CALLS = {
    "roc_auc": lambda ss: ss.roc_auc(FRAME["y"], FRAME["s"]),
    "roc_curve": lambda ss: ss.roc_curve(Y, SCORE),
    "lift_table": lambda ss: ss.lift_table(Y, SCORE),
    "evaluate": lambda ss: ss.evaluate(FRAME, "y", "s"),
    "save": lambda ss: ss.sweep(Y, SCORE).save("sweep"),
    "load": lambda ss: ss.Sweep.load("sweep"),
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
        signal.alarm(150)
        print(json.dumps({name: outcome(call) for name, call in CALLS.items()}), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0


report_from_a_child()
FRAME.lazy().group_by("g").len().collect(engine="streaming")
report_from_a_child()
assert {outcome(call) for call in CALLS.values()} == {"works"}  # the first import in this process
report_from_a_child()
