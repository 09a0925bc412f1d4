"""Settings under which a handful of rows takes the paths meant for millions."""

from contextlib import contextmanager

import scoresweep as ss
from scoresweep import tuning

_TINY = {
    "FUSED_ROWS": 0,
    "THREADED_ROWS": 2,
    "BLOCK_ROWS": 2,
    "TASK_ROWS": 7,
    "CHOOSING_ROWS": 1,
    "RANGE_ROWS": 5,
    "LOOKUP_KEYS": 3,
    "LOOKUP_GROUP_ROWS": 1,
    "SELECTING_PASSES": 0,
    "SELECTED_LIST_ROWS": 2,
    "LEAST_RADIX_ROWS": 3,
    "LONGEST_RANGE_ROWS": 9,
    "SORT_BATCH_ROWS": 6,
    "STEP_ROWS": 3,
    "PEELED_SHARE": 0.4,
    "LEAST_BATCH_ROWS": 6,
}
SIZES = {
    "default": {"LEAST_BATCH_ROWS": 6},
    "tiny": _TINY,
    "tally": {**_TINY, "TALLY_ROWS": 1, "TALLY_REPEATS": 1, "TALLY_SCORES": 12},
    "lookup": {
        **_TINY,
        "LOOKUP_SHARE": 1,
        "LOOKUP_KEYS": 12,
        "RANGE_ROWS": 16,
        "LONGEST_RANGE_ROWS": 20,
        "BLOCK_ROWS": 5,
    },
}


@contextmanager
def sized(name):
    before = {key: getattr(tuning, key) for key in SIZES[name]}
    vars(tuning).update(SIZES[name])
    ss.set_threads(None if name == "default" else 3)
    try:
        yield
    finally:
        vars(tuning).update(before)
        ss.set_threads(None)
