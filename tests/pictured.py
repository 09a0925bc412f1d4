"""Tables for the tests of plots and reports."""

import numpy as np
import polars as pl

ODD_TEXT = [
    "</script><img src=x onerror=document.title='ran'>",
    "a.b[0]",
    'it\'s "quoted" \\',
    "constructor",
    "{{ 7 * 7 }} &amp; <!--",
    "^.*$",
]

AWKWARD_SCORES = {
    "infinite": [np.inf, -np.inf, 0.5, 0.25, np.inf, 0.1],
    "only infinite": [np.inf, -np.inf, -np.inf, np.inf, np.inf, -np.inf],
    "integer": [3, 1, 2, 700, 5, 2],
    "huge integer": [2**63 - 1 - n for n in (0, 3, 1, 2, 5, 4)],
    "boolean": [True, False, False, True, True, False],
    "constant": [0.3] * 6,
    "vast": [1.7e308, -1.7e308, 0.0, 1.0, 2.0, 3.0],
}
AWKWARD_LABELS = [1, 0, 0, 1, 0, 1]


def scored(rows=600, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.2
    a, b = (1 / (1 + np.exp(2 - gap * y - random.normal(size=rows))) for gap in (1.0, 2.0))
    groups, weights = random.choice(["x", "y", "z"], rows), random.integers(0, 4, rows)
    return pl.DataFrame({"y": y, "a": a, "b": b, "g": groups, "w": weights})


def counted(y, score, threshold, weight=None):
    """tp, fp, fn and tn, the obvious way."""
    y, flagged = np.asarray(y, bool), np.asarray(score) >= threshold
    weight = np.ones(len(y), int) if weight is None else np.asarray(weight)
    cells = y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged
    return [weight[cell].sum().item() for cell in cells]
