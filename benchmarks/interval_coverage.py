"""How often 95% intervals hold the true value, in a seeded simulation.

python benchmarks/interval_coverage.py [TRIALS]

The default, 1,000 trials, takes about 20 minutes of one core.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from coverage_designs import Design, simulate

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
    "Formulas": AUC | {name: ("interval", name) for name in ("precision", "recall")},
    "`bootstrap`": {title: ("bootstrap", name) for title, name in METRICS.items()},
    "`bootstrap_difference`": {t: ("bootstrap_difference", name) for t, name in METRICS.items()},
    "`bootstrap_cutoff`": {
        **{f"given: {name}": ("given", name) for name in ("precision", "f1")},
        **{f"best F1: {name}": ("best", name) for name in ("threshold", "f1", "precision")},
    },
}


def show(title, columns, designs, trials):
    print(f"\n| {title} |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for name, design in designs.items():
        found = simulate(design, list(columns.values()), trials).values()
        print(
            f"| {name} |", " | ".join(f"{100 * share:.1f}" for share, _ in found), "|", flush=True
        )


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    for title, columns in TABLES.items():
        show(title, columns, DESIGNS, trials)
    show("Clusters", AUC, CLUSTERED, 4 * trials)
