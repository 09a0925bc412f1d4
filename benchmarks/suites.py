"""The rows of each suite, with their targets."""

from cases import DATA, DROP_IN, Case
from inputs import AWKWARD_SHAPES, DISTINCT_COUNTS, SHARES, TIED_SHAPES
from jobs import JOBS, OPTIONS, UNRIVALLED

M = 1_000_000
SIZES = 1_000, 100_000, 10 * M
AREAS = "AUC, AP, best F1"


def _case(job, rows, target=2, shape=None, interface="numpy"):
    return Case(job, interface, rows, shape or JOBS[job].shape, target)


def _ranking(rows, shape, target):
    """The AUC of arrays, and the default table against a peer's two areas."""
    return [_case("roc_auc", rows, target, shape), _case(AREAS, rows, target, shape, "table")]


def _in_groups(rows, shape, targets=(2, 2)):
    yield _case(AREAS, rows, targets[0], shape, "table")
    yield _case("roc_auc", rows, targets[1], shape, "expression")


def _headline():
    for shape in ("2% positives", "plain", "50% positives", "98% positives", "LightGBM"):
        yield from _ranking(10 * M, shape, 16)
    yield from _ranking(10 * M, "0.5% positives", 35)
    yield from _ranking(10 * M, "99.5% positives", 30)
    for rows, target in ((M, 8), (300_000, 4.5), (100_000, 4.5)):
        for shape in ("plain", "50% positives", "98% positives"):
            yield from _ranking(rows, shape, target)
    yield _case("roc_auc", 1000)
    for shape in TIED_SHAPES:
        yield from _ranking(10 * M, shape, 8 if "weighted" in shape else 12)
    for shape, target in (("class weights", 14), ("weighted", 9), ("sorted by score", 5)):
        yield from _ranking(10 * M, shape, target)
    yield _case("roc_curve", 10 * M, 10)
    yield from _in_groups(2 * M, "100 groups", (10, 2.5))
    yield from _in_groups(2 * M, "100,000 groups", (6, 2.5))

    yield _case("ndcg", 2 * M, 3, interface="table")
    yield _case("multilabel roc_auc", 20_000, 25)
    yield _case("psi", 10 * M, 5)
    yield from (_case(job, 10 * M, 1) for job in ("mape", "msle", "pinball", "huber", "tweedie"))
    for job, (shape, _, _, slowdown) in OPTIONS.items():
        yield Case(job, "table", 10 * M, shape, 1 / slowdown)


def _quick():
    for shape in ("plain", "0.5% positives", "50% positives", "98% positives", "weighted"):
        yield from _ranking(M, shape, 8 if shape != "weighted" else 2)
    for shape in ("100 scores", "10,000 scores", "10,000 scores, weighted", "sorted by score"):
        yield _case("roc_auc", M, shape=shape)
    yield _case("roc_auc", 1000)
    yield _case("roc_auc", 100_000, 4.5, "50% positives")
    yield _case(AREAS, M, shape="100 groups", interface="table")


def _cliffs():
    """Where one way hands over to another."""
    shapes = [*(f"{n:,} scores" for n in DISTINCT_COUNTS), *(f"{p:g}% positives" for p in SHARES)]
    return [_case("roc_auc", 10 * M, shape=shape) for shape in shapes]


def _matrix():
    for name, job in JOBS.items():
        interfaces = [*DATA[: 1 if job.arrays_only else None]] * (
            name != "ndcg"
        )  # which is of groups
        interfaces += ["expression"] * job.is_expression
        interfaces += ["table", "streamed"] * (job.table is not None)
        interfaces += ["command"] * (name == "roc_auc")
        for rows in sorted({min(rows, job.most_rows) for rows in SIZES}):
            yield from (_case(name, rows, interface=interface) for interface in interfaces)
    for name, shape in DROP_IN.items():
        yield from (Case(name, "drop-in", rows, shape) for rows in SIZES)


def _awkward():
    in_polars = "string labels", "categorical labels", "a thousand chunks", "dropped nulls"
    grouped = "10,000 string groups", "skewed string groups", "one giant group", "groups of ten"
    for rows in SIZES:
        for shape in AWKWARD_SHAPES:
            yield _case("roc_auc", rows, 2, shape, "polars" if shape in in_polars else "numpy")
        for shape in grouped:
            yield from _in_groups(rows, shape)


SUITES = {
    "quick": list(_quick()),
    "headline": list(_headline()),
    "cliffs": _cliffs(),
    "matrix": list(_matrix()),
    "awkward": list(_awkward()),
    "unrivalled": [
        Case(name, "polars", rows, "two models in groups")
        for name in UNRIVALLED
        for rows in (1_000, 100_000, M)
    ],
}
