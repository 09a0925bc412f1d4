"""How often 95% intervals hold the true value, in a seeded simulation.

python benchmarks/interval_coverage.py [TRIALS]
"""

import sys
import warnings
from functools import partial

import numpy as np

import scoresweep as ss


def sample(rng, rows, share, gap=1.2, step=None, kept=1, cluster_size=1):
    """Two correlated models with normal scores. Negatives are kept with the chance `kept`."""
    cluster = np.arange(rows) // cluster_size
    y = rng.random(rows) < share
    if cluster_size > 1:  # half the rows take their cluster's label
        y = np.where(rng.random(rows) < 0.5, y, y[cluster * cluster_size])
    shared = rng.normal(size=rows)[cluster]
    a, b = (y * g + (shared + rng.normal(size=rows)) / 2**0.5 for g in (gap, 0.8 * gap))
    if step:
        a, b = np.round(a / step), np.round(b / step)
    at = y | (rng.random(rows) < kept)
    options = {"weight": np.where(y, 1, 1 / kept)[at]} if kept < 1 else {}
    return y[at], a[at], b[at], options, {"cluster": cluster[at]} if cluster_size > 1 else {}


DESIGNS = {
    "balanced, 1,000 rows": partial(sample, rows=1000, share=0.5),
    "1% positives, 20,000 rows": partial(sample, rows=20_000, share=0.01),
    "tied (about 8 scores), 2,000 rows": partial(sample, rows=2000, share=0.2, step=1),
    "negatives down-sampled 30 to 1": partial(sample, rows=60_000, share=0.02, kept=1 / 30),
    "200 clusters of 10": partial(sample, rows=2000, share=0.3, cluster_size=10),
    **{
        f"about {n} positives in 2,000 rows": partial(sample, rows=2000, share=n / 2000)
        for n in (50, 20, 10, 5)
    },
    "about 20 positives, AUC 0.98": partial(sample, rows=2000, share=0.01, gap=3),
}


def coverage(design, trials):
    y, a, b, _, _ = design(np.random.default_rng(0), rows=30_000_000, kept=1)
    auc, area = ss.roc_auc(y, a), ss.average_precision(y, a)
    threshold = np.quantile(a[y], 0.5, method="lower")
    truths = {
        "roc_auc_ci": auc,
        "compare": auc - ss.roc_auc(y, b),
        "bootstrap, AUC": auc,
        "bootstrap, AP": area,
        "bootstrap, KS": ss.ks(y, a),
        "bootstrap_difference": area - ss.average_precision(y, b),
        "Wilson, precision": ss.confusion(y, a, threshold=threshold).precision,
    }
    hits = {name: [] for name in truths}
    for trial in range(trials):
        y, a, b, options, clusters = design(np.random.default_rng([1, trial]))
        found = [
            ss.roc_auc_ci(y, a, **options, **clusters),
            ss.compare(y, a, b, **options, **clusters),
        ]
        if not clusters:
            found += [
                ss.bootstrap(y, a, m, seed=trial, **options)
                for m in ("roc_auc", "average_precision", "ks")
            ]
            found.append(ss.bootstrap_difference(y, a, b, seed=trial, resamples=200, **options))
            found.append(ss.confusion(y, a, threshold=threshold, **options).interval("precision"))
        for (name, truth), interval in zip(truths.items(), found, strict=False):
            if interval.low == interval.low:
                hits[name].append(interval.low <= truth <= interval.high)
    return {name: f"{100 * np.mean(found):.1f}" if found else "" for name, found in hits.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ss.UndefinedMetricWarning)
    for at, (title, design) in enumerate(DESIGNS.items()):
        row = coverage(design, int(sys.argv[1]) if sys.argv[1:] else 1000)
        if not at:
            print("| Data |", " | ".join(row), "|\n|", " --- |" * (len(row) + 1))
        print(f"| {title} |", " | ".join(row.values()), "|")
