"""The confusion matrix as a grid."""

from __future__ import annotations

import altair as alt
import numpy as np
import polars as pl

from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.plot.lines import quietly
from scoresweep.plot.style import layered, legend_names
from scoresweep.printing import rounded
from scoresweep.public import ConfusionMatrix, Cutoff
from scoresweep.public import confusion_matrix as count_classes

_SHOWN_CLASSES = 30


def confusion_matrix(counts: ConfusionMatrix | Cutoff) -> alt.LayerChart:
    """Plot a confusion matrix, with the true classes in rows.

    Parameters
    ----------
    counts : ConfusionMatrix or Cutoff
        What `confusion_matrix`, `confusion` or `best_cutoff` returns. Of more than 30 classes,
        those in the most common mistakes are drawn.

    Returns
    -------
    altair.LayerChart
        A grid of counts, shaded by their share of the true class, so that a rare class shows.

    Examples
    --------
    >>> from scoresweep import confusion
    >>> confusion_matrix(confusion([1, 0, 0], [0.9, 0.6, 0.1])).data["rows"].to_list()
    [1.0, 0.0, 1.0, 1.0]
    """
    require_polars_threads()
    matrix, notes = _as_matrix(counts)
    labels = matrix.labels
    shown = _most_confused(matrix)
    if len(shown) < len(labels):
        notes.append(f"The {len(shown)} most confused of {len(labels):,} classes")
    names, cells = legend_names(str(labels[at]) for at in shown), np.ix_(shown, shown)
    with quietly():
        rows, shares = matrix.counts[cells].ravel(), matrix.normalized("true")[cells].ravel()
    texts = [
        rounded(int(value) if value % 1 == 0 and value < 2**63 else value)
        for value in rows.tolist()
    ]
    grid = pl.DataFrame(
        {
            "true": [name for name in names for _ in names],
            "predicted": names * len(names),
            "rows": rows,
            "text": texts,
            "share": np.nan_to_num(shares),
        }
    )
    scale = alt.Scale(domain=names)
    upright = alt.Axis(labelAngle=0 if len(names) * max(map(len, names)) < 50 else -45)
    base = alt.Chart(grid).encode(
        x=alt.X("predicted:N", title="Predicted", scale=scale, axis=upright),
        y=alt.Y("true:N", title="True", scale=scale),
    )
    shade = alt.Color(
        "share:Q",
        scale=alt.Scale(domain=[0, 1], range=["#f7fbff", "#08519c"], interpolate="rgb"),
        legend=alt.Legend(title="Share of row", format=".0%"),
    )
    ink = alt.when(alt.datum.share > 0.6).then(alt.value("white")).otherwise(alt.value("black"))
    layers = [
        base.mark_rect(stroke="white").encode(color=shade),
        base.mark_text().encode(text="text:N", color=ink),
    ]
    width = len(names) * (10 + 7 * max(map(len, texts)))
    chart = layered(layers, "Confusion matrix", notes)
    return chart.properties(width=max(width, 300), height=max(22 * len(names), 300))


def _as_matrix(counts: ConfusionMatrix | Cutoff) -> tuple[ConfusionMatrix, list[str]]:
    if isinstance(counts, ConfusionMatrix):
        if not counts.labels:
            raise InputError("The matrix has no classes, so there is nothing to show.")
        return counts, []
    if not isinstance(counts, Cutoff):
        raise InputError(
            "Pass what confusion_matrix, confusion or best_cutoff returns, not "
            f"{type(counts).__name__}."
        )
    if counts.tp != counts.tp:
        raise InputError("This cutoff is undefined: choosing one needs rows of both classes.")
    classes = ["Positive", "Negative"]
    true, predicted = np.repeat(classes, 2).tolist(), classes * 2
    cells = [counts.tp, counts.fn, counts.fp, counts.tn]
    note = f"Flagged: score {'≤' if counts.direction == 'lower' else '≥'} {counts.threshold}"
    return count_classes(true, predicted, labels=classes, weight=cells), [note]


def _most_confused(matrix: ConfusionMatrix) -> list[int]:
    """The places of the classes to show, in their own order."""
    places = {label: at for at, label in enumerate(matrix.labels)}
    pairs = matrix.most_confused(_SHOWN_CLASSES**2).select("true", "predicted").rows()
    ranked = dict.fromkeys([*(label for pair in pairs for label in pair), *places])
    return sorted(places[label] for label in list(ranked)[:_SHOWN_CLASSES])
