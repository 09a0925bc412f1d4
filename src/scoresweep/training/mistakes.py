"""The rows behind the errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from scoresweep.aliases import Array, IntoExpr, pl
from scoresweep.backends.calls import TableCall
from scoresweep.backends.limits import Limits
from scoresweep.backends.opening import open_table
from scoresweep.backends.progress import Progress
from scoresweep.backends.sources import as_frame, resolve
from scoresweep.backends.streams import read_chunks
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.audit import Audit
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
from scoresweep.inputs.column import Column, to_numpy
from scoresweep.inputs.options import (
    check_choice,
    check_count,
    described,
    is_data,
    shown,
)
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import COUNTS
from scoresweep.multiclass.naming import classes_named
from scoresweep.multiclass.scores import ClassScores
from scoresweep.policy import Policy
from scoresweep.query.models import listed
from scoresweep.query.options import Following, LabelOptions, MemoryOptions, with_options
from scoresweep.rules import as_rule

_OURS = "__scoresweep_"
_BATCH_BYTES = 2**27  # larger batches would gain nothing
Front = dict[str, Any]  # the columns that go in front of the rows; "row" has their positions


class _Options(LabelOptions, Following, MemoryOptions, total=False):
    pos_label: Any


@with_options
def worst_errors(
    data: Any,
    label: IntoExpr,
    score: IntoExpr | Sequence[str] | Mapping[Any, IntoExpr] | None = None,
    *,
    threshold: Any = 0.5,
    by: IntoExpr | Sequence[IntoExpr] | None = None,
    predicted: IntoExpr | None = None,
    cell: Literal["tp", "fp", "fn", "tn"] | tuple[Any, Any] | None = None,
    k: int | None = 10,
    prefix: str = "",
    **options: Unpack[_Options],
) -> pl.DataFrame:
    """The rows that a model got wrong with most confidence.

    With one score column, those are the `k` false positives with the highest scores, and then the
    `k` false negatives with the lowest. With `direction="lower"` the ends change places.

    Parameters
    ----------
    data : table
        A LazyFrame or a stream is read in batches.
    label : str or expression
        The true labels.
    score : str, expression, list or dict, optional
        For many classes, a dict from each label to its column, or a list of columns that are named
        after the labels; the highest wins. With `predicted`, it is the confidence.
    threshold : number, Cutoff, Policy or table, default 0.5
        A row whose group has no threshold is in no cell.
    by : str, expression or a list of them, optional
        The keys of a table of thresholds. A `Policy` brings its own.
    predicted : str or expression, optional
        The predicted labels.
    cell : {"tp", "fp", "fn", "tn"} or a pair, optional
        The rows of just this cell. For many classes it is (true, predicted).
    k : int or None, default 10
        How many rows of each cell; None gives them all.
    prefix : str, default ""
        Goes before the names of the added columns.

    Returns
    -------
    polars.DataFrame
        Each row's position as `row`, its `cell` or top class, and its own columns. Ties keep their
        order.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1, 0], "p": [0.6, 0.9, 0.2, 0.8, 0.1]})
    >>> worst_errors(frame, "y", "p").rows()
    [(1, 'fp', 0, 0.9), (0, 'fp', 0, 0.6), (2, 'fn', 1, 0.2)]
    """
    k = None if k is None else check_count("k", k, 0)
    require_polars_threads()
    call = TableCall.of(by, options)
    table, rows = open_table(data, call.memory_limit, call.spill_dir), call.options
    frame = as_frame(table.data)
    own = frame.collect_schema().names()
    is_many = isinstance(score, Mapping | list | tuple)
    if is_many and predicted is not None:
        raise InputError("Pass either a score column for each class or predicted, not both.")
    if score is None and predicted is None:
        raise InputError("Pass a score column, or a column of predicted labels as predicted.")
    if is_many or predicted is not None:
        if rows.direction not in (None, "higher"):
            raise InputError("direction is for one column of scores. Leave it out for classes.")
        rows = rows._replace(direction="higher")

    given = [*score.values()] if isinstance(score, Mapping) else score
    scores = [] if given is None else listed(given, "score")
    sources = {"label": label, "predicted": predicted, "weight": rows.weight}
    sources |= {f"score {at}": source for at, source in enumerate(scores)}
    names, added = {}, []
    for role, source in ((role, one) for role, one in sources.items() if one is not None):
        [column] = resolve([source], own)
        if len(outputs := frame.lazy().select(column).collect_schema().names()) != 1:
            raise InputError(f"{source} gives {len(outputs)} columns. Name one.")
        names[role] = outputs[0]
        added.append(column.alias(_OURS + role))
    if not is_many and predicted is None:
        policy = Policy(threshold, table.key_names(by), direction=rows.direction)
        as_rule(policy)  # refuses several bands
        rows = rows._replace(direction=policy.direction)
        policy = policy[policy.bands[0]] if policy.bands else policy
        frame = replace(table, data=frame).flag(policy, score, by, _OURS + "flag", "null")

    def worst(part: pl.DataFrame, audit: Audit, is_whole: bool) -> Front:
        columns = {role: part[_OURS + role].alias(name) for role, name in names.items()}
        reader = rows._replace(weight=columns.get("weight")).reader(audit=audit)
        labels = as_column(columns["label"], "label")
        values = [numeric(columns[f"score {at}"], "score") for at in range(len(scores))]
        if is_many:
            classes = (
                list(score)
                if isinstance(score, Mapping)
                else _named_by(scores, labels, rows.ignore)
            )
            return _by_highest_score(reader, labels, check_labels(classes), values, cell, k)
        if predicted is not None:
            guesses = as_column(columns["predicted"], "prediction")
            return _by_prediction(reader, labels, guesses, values, cell, k, is_whole)
        return _at_threshold(reader, labels, values[0], part[_OURS + "flag"], cell, k)

    frame, positions = frame.with_columns(added), None
    if isinstance(frame, pl.LazyFrame):
        classes = [_OURS + role for role in ("label", "predicted") if role in names]
        frame, positions = _candidates(frame, table.limits, worst, classes)
    found = worst(frame, Audit(), True)
    chosen = pl.DataFrame([frame.get_column(name) for name in own])[found["row"]]
    found["row"] = found["row"] if positions is None else positions[found["row"]]
    front = pl.DataFrame({prefix + name: values for name, values in found.items()})
    if clashes := [name for name in front.columns if name in own]:
        raise InputError(f"The data already has a column {clashes[0]!r}. Pass a prefix for ours.")
    return front.hstack(chosen)


def _candidates(
    rows: pl.LazyFrame,
    limits: Limits,
    worst: Callable[[pl.DataFrame, Audit, bool], Front],
    classes: list[str],
) -> tuple[pl.DataFrame, Array]:
    """The worst rows of each batch, and one of each class to check them by; and their positions."""
    kept, positions, audit = [rows.clear().collect()], [np.zeros(0, np.int64)], Audit()
    with closing(Progress()) as progress, closing(read_chunks(rows, progress)) as chunks:
        for batch in replace(limits, memory=min(limits.memory, _BATCH_BYTES)).gather(chunks, 64):
            examples = [batch[name].arg_unique().to_numpy() for name in classes]
            places = np.unique(np.concatenate([worst(batch, audit, False)["row"], *examples]))
            kept.append(batch[places])
            positions.append(places + audit.rows_before)
            audit.end_batch(batch.height)
    return pl.concat(kept), np.concatenate(positions)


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
    reader: Reader, labels: Column, scores: Column, flags: pl.Series, cell: Any, k: int | None
) -> Front:
    if isinstance(cell, tuple | list):
        raise InputError("A pair as cell needs predicted, or a score column for each class.")
    check_choice("cell", cell, (None, *COUNTS))
    rows, [positions] = reader.complete(labels, scores, _positions(labels))
    rows = reader.as_binary(rows)
    flagged, known = (to_numpy(one)[positions.block()] for one in (flags, flags.is_not_null()))
    right = flagged == (rows.target.block() != 0)
    names, places = ["fp", "fn"] if cell is None else [cell], []
    for name in names:
        is_right, is_flagged = name[0] == "t", name[1] == "p"
        wanted = (right == is_right) & (flagged == is_flagged) & known
        places.append(
            _first(wanted, rows.score, k, highest=is_flagged == (reader.direction == "higher"))
        )
    cells = pl.Series(names).gather(np.repeat(range(len(names)), [len(p) for p in places]))
    return {"row": positions.block()[np.concatenate(places)], "cell": cells}


def _by_prediction(
    reader: Reader,
    labels: Column,
    guesses: Column,
    scores: list[Column],
    cell: Any,
    k: int | None,
    is_whole: bool,
) -> Front:
    rows, [positions, *scores] = reader.complete(labels, guesses, _positions(labels), *scores)
    fraction = first_fraction(rows.target)
    if fraction is None and (stray := first_fraction(rows.score)) is not None:
        raise InputError(
            f"The {guesses.name} has values such as {stray}, which look like scores and not "
            "classes. Pass it as score."
        )
    classes, (true, guessed) = encode([rows.target, rows.score], MAX_LISTED_CLASSES, fraction)
    wanted = _in_cell(true, guessed, classes, cell, is_whole)
    return {"row": positions.block()[_first(wanted, scores[0] if scores else None, k)]}


def _named_by(names: Sequence[Any], labels: Column, ignore: Any) -> list[Any]:
    """The class of each column. One that names no label is of a class without rows."""
    found = classes_in(labels, ignore).tolist()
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


def _in_cell(
    true: Column, guessed: Column, classes: Classes, cell: Any, is_whole: bool = True
) -> Array:
    """The rows of the cell; with no cell, those off the diagonal."""
    if cell is None or not len(true):
        return np.not_equal(true.block(), guessed.block())
    if not (isinstance(cell, tuple | list) and len(cell) == 2):
        raise InputError(f"With classes, cell must be (true, predicted), not {described(cell)}.")
    known = classes.values.tolist()
    for value in cell:
        if not (is_whole or is_data(value) or value in known):  # another batch may have it
            return np.zeros(len(true), bool)
        if is_data(value) or value not in known:
            raise InputError(
                f"The cell has {described(value)}, which is not a label. Some are: {shown(known)}."
            )
    row, column = (known.index(value) + classes.first for value in cell)
    return np.asarray((true.block() == row) & (guessed.block() == column))
