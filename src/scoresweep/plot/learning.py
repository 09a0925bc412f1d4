"""Losses by epoch."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array, Floats
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.options import check_count
from scoresweep.plot.lines import MAX_POINTS, check_line_count
from scoresweep.plot.style import kind_channels, layered, legend_names
from scoresweep.training.learning import diagnose_fit, read_history

KINDS = "Validation", "Training"


def learning_curve(
    train_loss: Any, validation_loss: Any = None, *, first_epoch: int = 1
) -> alt.LayerChart:
    """Plot training and validation loss by epoch, with the best epoch marked.

    Parameters
    ----------
    train_loss : sequence of float, history or dict of histories
        The training loss of each epoch, or a history that holds both losses, as `diagnose_fit`
        takes it. The named histories of a dict are drawn together.
    validation_loss : sequence of float, optional
        The validation loss of each epoch. Leave it out for a history.
    first_epoch : int, default 1
        Skips the early drop, which would flatten the rest. The verdict still sees every epoch.

    Returns
    -------
    altair.LayerChart
        The two losses, with the verdict of `diagnose_fit` as the subtitle.

    Examples
    --------
    >>> history = {"loss": [9, 0.6, 0.4, 0.3], "val_loss": [9, 0.7, 0.6, 0.7]}
    >>> learning_curve(history, first_epoch=2).layer[0].data["epoch"].unique().to_list()
    [2, 3, 4]
    """
    require_polars_threads()
    if validation_loss is None and _holds_histories(train_loss):
        check_line_count(len(train_loss))
        histories = map(read_history, train_loss.values())
        runs = dict(zip(legend_names(map(str, train_loss)), histories, strict=True))
    else:
        runs = {"model": read_history(train_loss, validation_loss)}
    last = max(len(train) for train, _ in runs.values())
    check_count("first_epoch", first_epoch, 1, last)

    parts, best, notes = [], [], []
    for name, (train, validation) in runs.items():
        for kind, losses in zip(KINDS, (validation, train), strict=True):
            kept = first_epoch - 1 + _extremes(losses[first_epoch - 1 :])
            part = pl.DataFrame({"epoch": kept + 1, "loss": losses[kept]})
            parts.append(part.with_columns(line=pl.lit(name), kind=pl.lit(kind)))
        if len(train) > 1:
            found = diagnose_fit(train, validation)
            best.append(parts[-2].filter(epoch=found.best_epoch))
            short = f"{name}: {found.verdict}, best at epoch {found.best_epoch}"
            notes += textwrap.wrap(str(found), 75) if len(runs) == 1 else [short]

    channels = kind_channels(list(runs), None, KINDS)
    epochs = alt.Scale(domain=[first_epoch, last], nice=False)
    axes: dict[str, Any] = {
        "x": alt.X("epoch:Q", title="Epoch", scale=epochs, axis=alt.Axis(tickMinStep=1)),
        "y": alt.Y("loss:Q", title="Loss", scale=alt.Scale(zero=False)),
    }
    curves = alt.Chart(pl.concat(parts)).mark_line(point=first_epoch == last)
    dots = alt.Chart(pl.concat([parts[0].clear(), *best])).mark_circle(size=70, opacity=1)
    layers = [curves.encode(**axes, **channels), dots.encode(**axes, color=channels["color"])]
    return layered(layers, "Learning curve", notes)


def _holds_histories(value: Any) -> bool:
    def is_history(item: Any) -> bool:
        return isinstance(item, Mapping) or hasattr(item, "history") or hasattr(item, "columns")

    return isinstance(value, Mapping) and bool(value) and all(map(is_history, value.values()))


def _extremes(losses: Floats) -> Array:
    """The places of the ends, and of the lowest and highest loss of each stretch: spikes stay."""
    places = np.arange(len(losses))
    if len(losses) <= MAX_POINTS // 2:
        return places
    stretches = np.array_split(places, MAX_POINTS // 4)
    kept = [part[pick(losses[part])] for part in stretches for pick in (np.argmin, np.argmax)]
    return np.unique([0, *kept, places[-1]])
