"""The rows behind the errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from scoresweep.aliases import Array, IntoExpr, Missing, pl
from scoresweep.backends.sources import as_frame, resolve
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.classes import (
    MAX_LISTED_CLASSES,
    Classes,
    check_labels,
    classes_in,
    encode,
    first_fraction,
    places_among,
)
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import (
    check_choice,
    check_count,
    check_number,
    described,
    is_data,
    shown,
)
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.score_type import DIRECTIONS, Direction, ScoreType
from scoresweep.metrics.formulas import COUNTS
from scoresweep.multiclass.naming import classes_named
from scoresweep.multiclass.scores import ClassScores
from scoresweep.query.models import listed

Front = dict[str, Any]  # the columns that go in front of the rows; "row" has their positions


def worst_errors(
    data: Any,
    label: IntoExpr,
    score: IntoExpr | Sequence[str] | Mapping[Any, IntoExpr] | None = None,
    *,
    threshold: float = 0.5,
    predicted: IntoExpr | None = None,
    cell: Literal["tp", "fp", "fn", "tn"] | tuple[Any, Any] | None = None,
    k: int | None = 10,
    prefix: str = "",
    weight: IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
    direction: Direction = "higher",
) -> pl.DataFrame:
    """The rows that a model got wrong with most confidence, each with its position as `row`.

    With one score column: the `k` false positives with the highest scores, then the `k` false
    negatives with the lowest, or the rows of one `cell`, such as "fn". `k=None` gives them all.
    With `direction="lower"`, low scores are flagged, and the ends change places.

    For many classes, `score` maps each label to its column (a list, where the columns are named
    after the labels) and the highest wins; or `predicted` holds the labels and `score`, if given,
    the confidence. `cell` is then a pair: (true, predicted).

    Ties keep their order. `prefix` goes before the names of the added columns.

    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1, 0], "p": [0.6, 0.9, 0.2, 0.8, 0.1]})
    >>> worst_errors(frame, "y", "p").rows()
    [(1, 'fp', 0, 0.9), (0, 'fp', 0, 0.6), (2, 'fn', 1, 0.2)]
    """
    k = None if k is None else check_count("k", k, 0)
    require_polars_threads()
    frame = as_frame(data).lazy().collect()

    def column(source: IntoExpr) -> pl.Series:
        selected = frame.select(resolve([source], frame.columns))
        if selected.width != 1:
            raise InputError(f"{source} gives {selected.width} columns. Name one.")
        return selected.to_series()

    reader = Reader(
        None if weight is None else column(weight), missing, pos_label, direction=direction
    )
    check_choice("direction", direction, DIRECTIONS)
    if direction != "higher" and (
        predicted is not None or isinstance(score, Mapping | list | tuple)
    ):
        raise InputError("direction is for one column of scores. Leave it out for classes.")
    labels = as_column(column(label), "label")
    if isinstance(score, Mapping | list | tuple):
        if predicted is not None:
            raise InputError("Pass either a score column for each class or predicted, not both.")
        sources = listed([*score.values()] if isinstance(score, Mapping) else score, "score")
        scores = [numeric(column(source), "score") for source in sources]
        classes = list(score) if isinstance(score, Mapping) else _named_by(score, labels)
        found = _by_highest_score(reader, labels, check_labels(classes), scores, cell, k)
    elif predicted is not None:
        scores = [] if score is None else [numeric(column(score), "score")]  # type: ignore[arg-type]
        guesses = as_column(column(predicted), "prediction")
        found = _by_prediction(reader, labels, guesses, scores, cell, k)
    elif score is not None:
        scores = [numeric(column(score), "score")]  # type: ignore[arg-type]
        found = _at_threshold(reader, labels, scores[0], threshold, cell, k)
    else:
        raise InputError("Pass a score column, or a column of predicted labels as predicted.")

    front = pl.DataFrame({prefix + name: values for name, values in found.items()})
    if clashes := [name for name in front.columns if name in frame.columns]:
        raise InputError(f"The data already has a column {clashes[0]!r}. Pass a prefix for ours.")
    return front.hstack(frame[found["row"]])


def _positions(labels: Column) -> Column:
    return as_column(np.arange(len(labels)), "row")


def _first(wanted: Array, scores: Column | None, k: int | None, highest: bool = True) -> Array:
    """Where `wanted` is true, from the highest or the lowest score."""
    places = wanted.nonzero()[0]
    if scores is None:
        return places[:k]
    chosen = as_scores(scores.take(places))
    keys = ScoreType.of(chosen.dtype).keys(chosen.block())
    keys = keys if highest else ~keys
    if k is not None and k < len(keys):
        near = keys <= np.partition(keys, k)[k]
        places, keys = places[near], keys[near]
    return places[np.argsort(keys, kind="stable")[:k]]


def _at_threshold(
    reader: Reader, labels: Column, scores: Column, threshold: Any, cell: Any, k: int | None
) -> Front:
    if isinstance(cell, tuple | list):
        raise InputError("A pair as cell needs predicted, or a score column for each class.")
    check_choice("cell", cell, (None, *COUNTS))
    rows, [positions] = reader.complete(labels, scores, _positions(labels))
    rows = reader.as_binary(rows)
    rounded = rows.score_type.round(check_number("threshold", threshold))
    flagged = rows.score_type.flags(rows.score.block(), rounded)
    right = flagged == (rows.target.block() != 0)
    names, places = ["fp", "fn"] if cell is None else [cell], []
    for name in names:
        is_right, is_flagged = name[0] == "t", name[1] == "p"
        wanted = (right == is_right) & (flagged == is_flagged)
        places.append(
            _first(wanted, rows.score, k, highest=is_flagged == (reader.direction == "higher"))
        )
    cells = pl.Series(names).gather(np.repeat(range(len(names)), [len(p) for p in places]))
    return {"row": positions.block()[np.concatenate(places)], "cell": cells}


def _by_prediction(
    reader: Reader, labels: Column, guesses: Column, scores: list[Column], cell: Any, k: int | None
) -> Front:
    rows, [positions, *scores] = reader.complete(labels, guesses, _positions(labels), *scores)
    fraction = first_fraction(rows.target)
    if fraction is None and (stray := first_fraction(rows.score)) is not None:
        raise InputError(
            f"The {guesses.name} has values such as {stray}, which look like scores and not "
            "classes. Pass it as score."
        )
    classes, (true, guessed) = encode([rows.target, rows.score], MAX_LISTED_CLASSES, fraction)
    wanted = _in_cell(true, guessed, classes, cell)
    return {"row": positions.block()[_first(wanted, scores[0] if scores else None, k)]}


def _named_by(names: Sequence[Any], labels: Column) -> list[Any]:
    """The class of each column. One that names no label is of a class without rows."""
    found = classes_in(labels).tolist()
    classes = classes_named(names, found)
    if absent := [label for label in found if label not in classes]:
        raise InputError(
            f"There is no score column for the label {absent[0]!r}. Pass score as a dict from "
            "each label to its column."
        )
    return [name if label is None else label for name, label in zip(names, classes, strict=True)]


def _by_highest_score(
    reader: Reader, labels: Column, classes: Any, scores: list[Column], cell: Any, k: int | None
) -> Front:
    rows, scores = reader.complete(labels, _positions(labels), *scores)
    top, winners = ClassScores(rows, scores).top
    wanted = _in_cell(places_among(rows.target, classes), winners, Classes(classes), cell)
    places = _first(wanted, top, k)
    return {
        "row": rows.score.block()[places],
        "top_class": as_column(classes, "class").take(winners.block()[places]).series(),
        "top_score": top.block()[places],
    }


def _in_cell(true: Column, guessed: Column, classes: Classes, cell: Any) -> Array:
    """The rows of the cell; with no cell, those off the diagonal."""
    if cell is None or not len(true):
        return np.not_equal(true.block(), guessed.block())
    if not (isinstance(cell, tuple | list) and len(cell) == 2):
        raise InputError(f"With classes, cell must be (true, predicted), not {described(cell)}.")
    known = classes.values.tolist()
    for value in cell:
        if is_data(value) or value not in known:
            raise InputError(
                f"The cell has {described(value)}, which is not a label. Some are: {shown(known)}."
            )
    row, column = (known.index(value) + classes.first for value in cell)
    return np.asarray((true.block() == row) & (guessed.block() == column))
