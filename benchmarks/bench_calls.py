"""One call on one input, against every peer that does the job."""

from collections import defaultdict

import pytest

from cases import DATA, DROP_IN, Case
from inputs import AWKWARD_SHAPES, DISTINCT_COUNTS, SHARES, inputs_of
from jobs import JOBS, OPTIONS, UNRIVALLED

M = 1_000_000
SIZES = 1_000, 100_000, 10 * M
AREAS, TEXT = "AUC, AP, best F1", "three text keys"
MARKS, TARGETS = defaultdict(set), defaultdict(dict)


def row(marks, job, rows, shape=None, interface="numpy", **targets):
    case = Case(job, interface, rows, shape or JOBS[job].shape)
    MARKS[case].update(marks.split())
    TARGETS[case].update(targets)


def ranking(marks, rows, shape, **targets):
    """The AUC of arrays, and the default table against a peer's two areas."""
    row(marks, "roc_auc", rows, shape, **targets)
    row(marks, AREAS, rows, shape, "table", **targets)


row("headline readme", "evaluate", 10 * M, TEXT, "table", target=3)
row("headline", "evaluate", 10 * M, TEXT, "pandas table", target=3)
row("headline", "evaluate", 10 * M, TEXT, "Parquet", target=2.5)
for shape in "three categorical keys", "three long text keys", "a date and two text keys":
    row("headline", "evaluate", 10 * M, shape, "table", target=3)
row("headline readme", "roc_auc", 10 * M, target=6)
row("headline readme", "roc_auc", 10 * M, "rare float32", target=5)
row("headline readme", "roc_auc", 10 * M, "10,000 scores", target=5)
row("headline", "roc_auc", 10 * M, "10,000 scores, weighted", target=3.5)
for shape in "uint8", "float16":
    row("headline", "roc_auc", 10 * M, shape, target=6)
for rows, target in (M, 4), (100_000, 2), (1000, 1):
    row("headline readme quick", "roc_auc", rows, target=target)

for shape in "0.5% positives", "weighted", "10,000 scores":
    row("quick", "roc_auc", M, shape)
row("quick", AREAS, M, "50% positives", "table")
for interface in "table", "streamed":
    row("quick", "evaluate", M, TEXT, interface)
row("quick", "roc_auc", M, "100 groups", "expression")

for shape, target in {
    **dict.fromkeys(("2% positives", "plain", "50% positives", "98% positives", "LightGBM"), 16),
    **{"0.5% positives": 35, "99.5% positives": 30, "class weights": 14, "weighted": 9},
    **dict.fromkeys(("100 scores", "random forest", "int16 points", "sorted by score"), 5),
}.items():
    ranking("libraries", 10 * M, shape, over_libraries=target)
for rows, target in (M, 8), (300_000, 4.5), (100_000, 4.5):
    for shape in "plain", "50% positives", "98% positives":
        ranking("libraries", rows, shape, over_libraries=target)
for shape, target in ("100 groups", 10), ("100,000 groups", 6):
    row("libraries", AREAS, 2 * M, shape, "table", over_libraries=target)
    row("libraries", "roc_auc", 2 * M, shape, "expression", over_libraries=2.5)
row("libraries", "evaluate", 2 * M, "100,000 string groups", "table", target=3)
row("libraries", "evaluate", 10 * M, "three categorical keys", "pandas table", target=3)
row("libraries", "ndcg", 2 * M, interface="table", target=3)
row("libraries", "multilabel roc_auc", 20_000, target=25)
for job, target in {"roc_curve": 10, "psi": 5}.items():
    row("libraries", job, 10 * M, target=target)
for job in "mape", "msle", "pinball", "huber", "tweedie":
    row("libraries", job, 10 * M, target=1)
for job, (shape, _, _, slowdown) in OPTIONS.items():
    row("libraries", job, 10 * M, shape, "table", time_at_most=slowdown)

for shape in *(f"{n:,} scores" for n in DISTINCT_COUNTS), *(f"{p:g}% positives" for p in SHARES):
    row("cliffs", "roc_auc", 10 * M, shape)

for name, job in JOBS.items():
    takes_data = job.ours and name != "ndcg"  # which is of groups
    interfaces = [*DATA[: 1 if job.arrays_only else None]] if takes_data else []
    interfaces += ["expression"] * job.is_expression + ["table", "Parquet"] * (
        job.table is not None
    )
    for rows in SIZES:
        for interface in interfaces:
            row("matrix", name, min(rows, job.most_rows), interface=interface)

IN_POLARS = "string labels", "categorical labels", "a thousand chunks", "dropped nulls"
for rows in SIZES:
    for name, shape in DROP_IN.items():
        row("matrix", name, rows, shape, "drop-in")
    for shape in AWKWARD_SHAPES:
        row("awkward", "roc_auc", rows, shape, "polars" if shape in IN_POLARS else "numpy")
    for shape in "10,000 string groups", "skewed string groups", "one giant group", "groups of ten":
        row("awkward", AREAS, rows, shape, "table")
        row("awkward", "roc_auc", rows, shape, "expression")
    for name in UNRIVALLED:
        row("unrivalled", name, min(rows, M), "two models in groups", "polars")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case.name, marks=[getattr(pytest.mark, m) for m in MARKS[case]])
        for case in sorted(MARKS, key=lambda case: (case.rows, case.shape))  # to make inputs once
    ],
)
def test_call(race, size, case):
    inputs = [data.prepared(case.interface) for data in inputs_of(case.shape, size(case.rows))]
    ours, peers, answer, tolerance = case.contenders(inputs[0])
    whole = inputs[0]
    heats = [whole] if len(peers) > 1 else []
    if heats and whole.rows >= M:
        parts = (whole.part(whole.rows // rows) for rows in (25_000, 400_000))
        heats = [part.prepared(case.interface) for part in parts]
    race(ours, peers, inputs, heats=heats, answer=answer, tolerance=tolerance, **TARGETS[case])
