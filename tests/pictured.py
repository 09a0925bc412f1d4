"""Tables for the tests of plots and reports."""

import json
import math
import re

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


def scorecard(rows=3000):
    """Whole points, of which few are bad."""
    frame = scored(rows)
    return frame.with_columns(points=(700 - 300 * pl.col("b")).cast(pl.Int32))


def payments(rows=3000):
    random = np.random.default_rng(1)
    amounts, weights = random.lognormal(4, 1, rows).round(2), random.uniform(0.5, 3, rows)
    return scored(rows).with_columns(amount=amounts, w=weights)


def unlike_segments(rows=20_000):
    """The same score means more risk in some segments than in others."""
    random = np.random.default_rng(2)
    g, a = random.integers(0, 5, rows), random.random(rows)
    y = random.random(rows) < a**4 * np.array([0.05, 0.1, 0.3, 0.6, 0.9])[g]
    return pl.DataFrame({"y": y, "a": a, "g": np.array([*"vwxyz"])[g]})


def figures_in(page):
    return json.loads(re.search(r'id="figures">(.*?)</script>', page)[1])


def assert_same_figures(found, expected):
    """Back ends add fractions in different orders."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[name] for name in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same_figures(*pair)
    else:
        assert found == expected or math.isclose(found, expected, rel_tol=1e-9)


def counted(y, score, threshold, weight=None, direction="higher"):
    """tp, fp, fn and tn, the obvious way."""
    y, score = np.asarray(y, bool), np.asarray(score)
    flagged = score >= threshold if direction == "higher" else score <= threshold
    weight = np.ones(len(y), int) if weight is None else np.asarray(weight)
    cells = y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged
    return [weight[cell].sum().item() for cell in cells]
