"""Training on rare positives: class weights, fewer negatives, and the way back to true rates."""

from __future__ import annotations

import math
from typing import Any, Literal, Unpack, overload

import numpy as np

from scoresweep.aliases import Data, Floats, IntoExpr, pl
from scoresweep.backends import open_table
from scoresweep.backends.calls import TableCall
from scoresweep.backends.kinds import reads_once
from scoresweep.backends.rewriting import Sample
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.classes import MAX_CLASSES, encode, first_fraction
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.options import check_choice, check_count, check_number
from scoresweep.inputs.reader import check_probabilities, numeric
from scoresweep.multiclass.counts import class_masses
from scoresweep.query.evaluation import evaluation_plan
from scoresweep.query.expressions import as_expression, names_a_column
from scoresweep.query.options import LabelOptions, MemoryOptions, with_options
from scoresweep.query.plan import RowOptions, column_name


@with_options
def class_weights(y: Data, **options: Unpack[LabelOptions]) -> dict[Any, float]:
    """The weight for each label that gives all classes the same total.

    Parameters
    ----------
    y : data
        The labels.

    Returns
    -------
    dict
        For each label, rows / (classes * its rows).

    Examples
    --------
    >>> class_weights(["ok", "ok", "ok", "ok", "fraud"])
    {'fraud': 2.5, 'ok': 0.625}
    """
    rows, _ = RowOptions(**options).reader().complete(as_column(y, "label"))
    if not len(rows):
        return {}
    classes, [codes] = encode([rows.target], MAX_CLASSES, first_fraction(rows.target))
    mass = class_masses(codes, classes, rows.weight)
    present = [pair for pair in zip(classes.values.tolist(), mass.tolist(), strict=True) if pair[1]]
    total = math.fsum(own for _, own in present)
    return {label: total / (len(present) * own) for label, own in present}


class _SampleOptions(LabelOptions, MemoryOptions, total=False):
    pos_label: Any


@with_options
def downsample(
    data: Any,
    label: Any,
    *,
    ratio: float | None = None,
    keep: float | None = None,
    seed: int | None = None,
    name: str | None = None,
    **options: Unpack[_SampleOptions],
) -> Any:
    """Every positive and a random share of the negatives, with the weight that makes up for it.

    The rows are read once now, to check and count the labels.

    Parameters
    ----------
    data : table
        Any table that `evaluate` takes.
    label : str or expression
        The true labels.
    ratio : float, optional
        Keep about this many negatives for each positive; by default 1.
    keep : float, optional
        Or keep each negative with this probability.
    seed : int, optional
        The same seed keeps the same rows.
    name : str, optional
        The column for the weights: by default the `weight` column, or a new one, "weight".

    Returns
    -------
    table
        The rows, with each negative's weight divided by its chance of staying. A LazyFrame or a
        stream gives a LazyFrame, and a Spark frame a Spark frame.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [1] * 10 + [0] * 1000})
    >>> downsample(frame, "y", ratio=4, seed=1).unique().sort("y").rows()
    [(0, 25.0), (1, 1.0)]
    """
    if keep is not None and ratio is not None:
        raise InputError("Give downsample either ratio or keep, not both.")
    if keep is not None:
        check_number("keep", keep, 0, 1, "(]")
    ratio = 1 if ratio is None else check_number("ratio", ratio, 0, math.inf, "()")
    entropy = None if seed is None else check_count("seed", seed, 0, 2**128)
    [stream] = np.random.SeedSequence(entropy).generate_state(1, np.uint64)
    call = TableCall.of(None, options)
    table, weight = open_table(data, call.memory_limit, call.spill_dir), call.options.weight
    own_name = weight if isinstance(weight, str) else None
    name = name or own_name or "weight"
    if name in table.column_names() and name != own_name:
        raise InputError(
            f"The data already has a column {name!r}. Pass it as weight if it holds the rows' "
            "weights, or else pass another name."
        )
    if reads_once(data):
        table = table.kept()
    label, weight = table.resolve(label), table.resolve(weight)
    column_name(label, "label")  # refuses several
    rows = call.options._replace(weight=weight)
    plan = evaluation_plan(label, table.resolve(table.zeros()), rows, metrics=[], cutoff=None)
    totals = table.collect(table.run(plan, None))
    share = float(keep or _share_for(ratio, totals["rows"].item(), totals["positives"].item()))
    return table.sample(Sample(label, rows, share, int(stream), name))


def _share_for(ratio: float, rows: float, positives: float) -> float:
    if rows and not positives:
        raise InputError(
            "There is no positive row, so ratio would keep nothing. Check pos_label, or pass keep."
        )
    return min(ratio * positives / (rows - positives), 1) if rows > positives else 1


@overload
def correct_prior(
    score: IntoExpr, *, train_rate: float, true_rate: float, missing: Literal["raise", "null"] = ...
) -> pl.Expr: ...
@overload
def correct_prior(
    score: Data, *, train_rate: float, true_rate: float, missing: Literal["raise", "null"] = ...
) -> Floats: ...
def correct_prior(
    score: Data | IntoExpr,
    *,
    train_rate: float,
    true_rate: float,
    missing: Literal["raise", "null"] = "raise",
) -> Floats | pl.Expr:
    """Correct the probabilities of a model that was trained on resampled or reweighted classes.

    The odds are multiplied by odds(true_rate) / odds(train_rate) (Elkan 2001).

    Parameters
    ----------
    score : array, column name or expression
        The model's probabilities.
    train_rate : float
        The share of positives in training. After balanced class weights or SMOTE it is 0.5.
    true_rate : float
        The share of positives among the real rows.
    missing : {"raise", "null"}, default "raise"
        For a null or NaN score: "raise" an error, or leave it missing.

    Returns
    -------
    numpy.ndarray or expression
        The corrected probabilities. A column name gives a Polars expression.

    Examples
    --------
    >>> correct_prior([0.0, 0.5, 0.9, 1.0], train_rate=0.5, true_rate=0.1).round(6).tolist()
    [0.0, 0.1, 0.5, 1.0]
    """
    check_choice("missing", missing, ("raise", "null"))
    trained = check_number("train_rate", train_rate, 0, 1, "()")
    true = check_number("true_rate", true_rate, 0, 1, "()")

    def corrected(data: Any) -> Floats:
        scores = numeric(data, "score").cast(np.float64)
        absent = scores.missing()
        if absent is not None and missing == "raise":
            raise InputError(
                f"The {scores.name} has {np.count_nonzero(absent):,} null or NaN, the first at row "
                f'{absent.argmax()}. Fill them, or pass missing="null" to leave them missing.'
            )
        check_probabilities(scores if absent is None else scores.take(~absent))
        p = scores.block() if absent is None else np.where(absent, np.nan, scores.block())
        positive = p * (true * (1 - trained))
        return np.asarray(positive / (positive + (1 - p) * (trained * (1 - true))))

    if names_a_column(score):
        require_polars_threads()
        return as_expression(score).map_batches(
            lambda scores: pl.Series(corrected(scores), nan_to_null=True),
            pl.Float64,
            is_elementwise=True,
        )
    return corrected(score)
