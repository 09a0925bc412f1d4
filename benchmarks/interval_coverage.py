"""The coverage, width and power of 95% intervals, in seeded simulations.

python benchmarks/interval_coverage.py [TRIALS] [TABLE ...]

All the tables take about 20 minutes of one core at the default, 1,000 trials. Designs marked * were
added after the methods were fixed, and had no part in choosing them.
"""

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import scoresweep as ss
from coverage_designs import Design, simulate
from simulated_runs import Choice, Pair

DESIGNS = {
    **{f"{n} positives": Design(n) for n in (5, 20, 200)},
    "1,000 positives": Design(1000),
    "50 positives, about 8 scores": Design(50, step=1),
    "20 positives, AUC 0.98": Design(20, auc=0.98),
    **{f"{n} positives, AUC 0.999": Design(n, auc=0.999) for n in (5, 300)},
    "100 positives, 4% of them hard": Design(100, auc=0.999, hard=0.04),
    "500 positives, 1 negative in 100 kept": Design(500, 500, auc=0.92, kept=0.01),
    "50 positives, 1 negative in 100 kept": Design(50, 50, kept=0.01),
    **{f"{n} positives, lognormal weights": Design(n, sigma=2) for n in (50, 500)},
}
CLUSTERED = {
    "200 equal clusters": Design(600, 2000, clusters=200),
    "200 unequal clusters": Design(600, 2000, clusters=200, unequal=2),
    "200 unequal clusters, AUC 0.999": Design(600, 2000, auc=0.999, clusters=200, unequal=2),
    "200 unequal clusters, 20 positives": Design(20, 2000, clusters=200, unequal=2),
    "10 equal clusters": Design(600, 2000, clusters=10),
}

AUC = {"AUC": ("roc_auc_ci", "roc_auc"), "compare": ("compare", "roc_auc")}
METRICS = {
    "AUC": "roc_auc",
    "AP": "average_precision",
    "KS": "ks",
    "log loss": "log_loss",
    "calibration": "calibration_error",
}
TABLES = {
    "formulas": AUC | {name: ("interval", name) for name in ("precision", "recall")},
    "bootstrap": {title: ("bootstrap", name) for title, name in METRICS.items()},
    "bootstrap_difference": {t: ("bootstrap_difference", name) for t, name in METRICS.items()},
    "bootstrap_cutoff": {
        **{f"given: {name}": ("given", name) for name in ("precision", "f1")},
        **{f"best F1: {name}": ("best", name) for name in ("threshold", "f1", "precision")},
    },
}

# Each list of designs is followed by its fresh ones.
PAIRS = (
    [
        Pair(0.99, 0.98, 0.9, 100),
        Pair(0.995, 0.99, 0.9, 300),
        Pair(0.98, 0.97, 0.8, 200),
        Pair(0.96, 0.93, 0.9, 30),
        Pair(0.99, 0.97, 0.9, 40, 500),
        Pair(0.95, 0.85, 0.9, 10, 300),
        Pair(0.999, 0.995, 0.9, 100),
        Pair(0.7, 0.7, 0.5, 10, 300),
        Pair(0.95, 0.95, 0.7, 20, spread=2),
        Pair(0.98, 0.98, 0.9, 100, spread=2),
        Pair(0.95, 0.95, 0.9, 50, 300, spread=3),
        Pair(0.97, 0.95, 0.85, 80, 600),
        Pair(0.85, 0.72, 0.7, 15, 400),
        Pair(0.997, 0.993, 0.8, 500, 500),
        Pair(0.93, 0.93, 0.8, 12, 500),
        Pair(0.65, 0.65, 0.3, 40, 40),
        Pair(0.97, 0.97, 0.8, 60, 600, spread=1.7),
        Pair(0.98, 0.96, 0.9, 300, 700, clusters=40),
        Pair(0.9, 0.85, 0.9, 200, 600, clusters=12),
        Pair(0.95, 0.91, 0.9, 300, 700, clusters=100, unequal=1),
        Pair(0.9, 0.9, 0.7, 200, 600, clusters=12),
        Pair(0.9, 0.9, 0.7, 300, 700, clusters=100, unequal=1.5),
    ],
    [
        Pair(0.994, 0.985, 0.85, 70, 900),
        Pair(0.9, 0.8, 0.75, 18, 350),
        Pair(0.9995, 0.998, 0.9, 250, 800),
        Pair(0.88, 0.88, 0.6, 11, 250),
        Pair(0.996, 0.996, 0.85, 150, 700),
        Pair(0.96, 0.96, 0.75, 35, 800, spread=1.8),
        Pair(0.97, 0.945, 0.85, 250, 650, clusters=30),
        Pair(0.85, 0.85, 0.8, 150, 500, clusters=20, unequal=1),
    ],
)
RESAMPLED = (
    [
        (Pair(0.99, 0.975, 0.9, 40, 300), "average_precision", None),
        (Pair(0.99, 0.98, 0.9, 100, 600), "average_precision", None),
        (Pair(0.99, 0.98, 0.9, 100, 600), "roc_auc", None),
        (Pair(0.93, 0.87, 0.85, 60, 500), "ks", None),
        (Pair(0.95, 0.89, 0.85, 60, 600), "recall", ss.Budget(share=0.08)),
        (Pair(0.9, 0.9, 0.7, 10, 300), "average_precision", None),
        (Pair(0.9, 0.9, 0.7, 12, 300), "ks", None),
        (Pair(0.9, 0.9, 0.8, 25, 400), "recall", ss.Budget(share=0.05)),
    ],
    [
        (Pair(0.97, 0.94, 0.85, 50, 400), "average_precision", None),
        (Pair(0.95, 0.95, 0.8, 14, 250), "roc_auc", None),
    ],
)
CHOICES = (
    [
        Choice(ss.Maximize("recall", at_least={"specificity": 0.9}), 1.5, 500, 150),
        Choice(ss.Maximize("recall", at_most={"fpr": 0.001}), 3, 300, 3000),
        Choice(ss.MaxFBeta(1), 0.545, 30, 1000),
        Choice(ss.MaxFBeta(1), 1.8, 200, 1000),
        Choice(ss.MaxFBeta(1), 1.5, 200, 1000, step=0.5),
        Choice(ss.Maximize("recall", at_least={"precision": 0.8}), 2.2, 200, 2000),
        Choice(ss.Budget(share=0.05), 2, 100, 2000),
        Choice(ss.MaxFBeta(2), 2.5, 15, 600),
        Choice(ss.Maximize("mcc"), 1.2, 80, 400),
        Choice(ss.Maximize("specificity", at_least={"recall": 0.95}), 2, 60, 300),
        Choice(ss.MinCost(fp=1, fn=200), 2, 150, 400, weight=40),
        Choice(ss.Maximize("youden"), 1, 120, 120, step=1),
        Choice(ss.Maximize("precision", at_least={"amount_recall": 0.8}), 1.8, 200, 500, sigma=1.5),
        Choice(ss.AtPrevalence(), 1.5, 50, 1000),
    ],
    [
        Choice(ss.MaxFBeta(0.5), 2.1, 45, 1500),
        Choice(ss.Maximize("youden"), 1.4, 70, 250, spread=1.6),
        Choice(ss.Maximize("recall", at_least={"specificity": 0.98}), 2.4, 90, 700, step=0.25),
        Choice(ss.MinCost(fp=0.3, fn_amount=1), 2, 120, 1200, sigma=1.2),
        Choice(ss.Budget(share=0.02), 1.7, 35, 1800),
    ],
)


def show(title, columns, rows):
    print(f"\n| {title} |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for name, cells in rows:
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def marked(designs):
    return [(design, "*" * fresh) for fresh, some in enumerate(designs) for design in some]


def percents(*shares):
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def coverage(title, columns, designs, trials):
    def cells(design):
        found = simulate(design, list(columns.values()), trials).values()
        return [f"{percents(share)}, {width:.3f}" for share, width in found]

    show(f"{title}: coverage, width", columns, ((n, cells(d)) for n, d in designs.items()))


def beside(ours, textbook):
    return [percents(ours.rejected, textbook.rejected), f"{ours.width / textbook.width:.2f}"]


def compare(trials):
    found = ((f"{pair}{mark}", *pair.compared(2 * trials)) for pair, mark in marked(PAIRS))
    show(
        "compare / the textbook's",
        ["called different", "width ratio", "coverage"],
        ((name, [*beside(a, b), percents(a.coverage, b.coverage)]) for name, a, b in found),
    )


def power(trials):
    rows = (
        (f"{metric}, {pair}{mark}", beside(*pair.resampled(trials, metric, threshold)))
        for (pair, metric, threshold), mark in marked(RESAMPLED)
    )
    show("bootstrap_difference / the plain bootstrap", ["called different", "width ratio"], rows)


def chosen(trials):
    def cells(design):
        found = design.evaluated(trials).values()
        return [f"{percents(own.coverage, best.coverage)}, {own.width:.3f}" for own, best in found]

    show(
        "evaluate: coverage at the chosen / the best threshold, width",
        ["recall", "precision", "fpr"],
        ((f"{design}{mark}", cells(design)) for design, mark in marked(CHOICES)),
    )


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    tables = {table.__name__: table for table in (compare, power, chosen)}
    tables |= {name: partial(coverage, name, own, DESIGNS) for name, own in TABLES.items()}
    tables["clusters"] = partial(coverage, "clusters", AUC, CLUSTERED)
    for name in sys.argv[2:] or tables:
        tables[name](trials)
