"""Matthews' correlation and Cohen's kappa, of any number of classes."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.summary import Partial, RowSummary
from scoresweep.errors import InputError
from scoresweep.inputs.classes import ClassBlock
from scoresweep.inputs.numbering import number_array
from scoresweep.inputs.rows import Block
from scoresweep.multiclass.counts import CLASS_COUNTS, entries_of, sums_by_key

MAX_GROUP_CLASSES = 2**25


def _against_rest(counts: Partial) -> tuple[Array, Array, Array, Array, Array]:
    """tp, fp, fn and tn of each class, as shares of its group, and the groups' offsets."""
    offsets = run_offsets(counts["group"])

    def total(values: Array) -> Array:
        return np.repeat(segment_sums(values, offsets), sizes_of(offsets))

    def others(values: Array) -> Array:
        is_most = values > total(values) / 2  # the rest would be lost in a difference
        return np.where(is_most, total(np.where(is_most, 0, values)), total(values) - values)

    rows = total(counts["tp"] + counts["fn"])
    tp, fp, fn = (counts[name] / rows for name in CLASS_COUNTS)
    return tp, fp, fn, others(tp) + (others(fn) - fp), offsets


def mcc(counts: Partial) -> Partial:
    tp, fp, fn, tn, offsets = _against_rest(counts)
    both, true, predicted = (
        segment_sums(terms, offsets)
        for terms in (tp * tn - fp * fn, (tp + fn) * (fp + tn), (tp + fp) * (fn + tn))
    )
    # A constant column leaves it undefined, whatever rounding makes of its variance.
    varied = (segment_sums(1.0 * (tp + fn > 0), offsets) > 1) & (
        segment_sums(1.0 * (tp + fp > 0), offsets) > 1
    )
    value = np.where(varied, both / true * np.sqrt(true / predicted), np.nan)
    return {"group": counts["group"][offsets[:-1]], "value": value.clip(-1, 1)}


def kappa(counts: Partial) -> Partial:
    tp, fp, fn, tn, offsets = _against_rest(counts)
    gained, chance = (
        segment_sums(terms, offsets) for terms in (tp * tn - fp * fn, (tp + fn) * (fn + tn))
    )
    return {"group": counts["group"][offsets[:-1]], "value": gained / chance}


@dataclass(frozen=True)
class ClassPairs(RowSummary):
    """The `mass` of each `true` and `predicted` class in a group, and whether they are `listed`."""

    def read_rows(self, block: Block) -> Partial:
        assert isinstance(block, ClassBlock)
        true, predicted, mass = entries_of(block)
        groups = np.zeros(len(mass), int) if block.groups.codes is None else block.groups.codes
        return _pairs(groups, true, predicted, mass, block.classes.values, block.classes.is_listed)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        true, predicted, values = _numbered(partial)
        listed = bool(partial["listed"].any())
        return _pairs(partial["group"], true, predicted, partial["mass"], values, listed)


def _numbered(pairs: Partial) -> tuple[Array, Array, Array]:
    both = np.concatenate([pairs["true"], pairs["predicted"]])
    examples, places = number_array(both)
    return places[: len(both) // 2], places[len(both) // 2 :], both[examples]


def _pairs(
    groups: Array, true: Array, predicted: Array, mass: Array, values: Array, listed: bool
) -> Partial:
    size = max(len(values), 1)
    if (int(groups.max(initial=0)) + 1) * size > MAX_GROUP_CLASSES:
        raise InputError(
            f"With a penalty, kappa takes up to {MAX_GROUP_CLASSES:,} groups times classes. "
            "Use fewer of either."
        )
    keys, [mass] = sums_by_key((groups.astype(np.int64) * size + true) * size + predicted, [mass])
    classes = {"true": values[keys // size % size], "predicted": values[keys % size]}
    return {"group": keys // size**2, **classes, "mass": mass, "listed": np.full(len(keys), listed)}


def weighted_kappa(penalty: str | None, pairs: Partial) -> Partial:
    """Classes are as far apart as their places among those listed, or else among the group's."""
    true, predicted, values = _numbered(pairs)
    offsets = run_offsets(pairs["group"])
    sizes = sizes_of(offsets)
    at = np.repeat(np.arange(len(sizes)), sizes)
    mass = pairs["mass"] / segment_sums(pairs["mass"], offsets)[at]
    first, second = (
        np.bincount(at * len(values) + side, mass, len(sizes) * len(values)).reshape(
            len(sizes), len(values)
        )
        for side in (true, predicted)
    )
    places = (first + second > 0).cumsum(axis=1)
    if pairs["listed"].any():
        places = np.broadcast_to(values, places.shape)
    distances = np.abs(places[at, true] - places[at, predicted]).astype(np.float64)
    if penalty is None:
        distances, chance = (
            np.sign(distances),
            (first * (second.sum(1, keepdims=True) - second)).sum(1),
        )
    elif penalty == "quadratic":
        means = [(side * places).sum(axis=1, keepdims=True) for side in (first, second)]
        spread = first * (places - means[0]) ** 2 + second * (places - means[1]) ** 2
        distances, chance = distances**2, spread.sum(axis=1) + (means[0] - means[1])[:, 0] ** 2
    else:  # each gap between two places counts when the classes fall on its two sides
        below = [side.cumsum(axis=1)[:, :-1] for side in (first, second)]
        above = [side[:, ::-1].cumsum(axis=1)[:, -2::-1] for side in (first, second)]
        chance = (np.diff(places) * (below[0] * above[1] + below[1] * above[0])).sum(axis=1)
    value = 1 - segment_sums(mass * distances, offsets) / chance
    return {"group": pairs["group"][offsets[:-1]], "value": value}
