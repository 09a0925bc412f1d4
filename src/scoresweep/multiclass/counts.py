"""Counts of predicted classes, and the metrics that follow from them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums
from scoresweep.engine.summary import Partial, RowSummary
from scoresweep.inputs.classes import ClassBlock, Classes, ClassRows, too_many_classes
from scoresweep.inputs.column import Column
from scoresweep.inputs.numbering import number_array
from scoresweep.inputs.rows import Block, Groups
from scoresweep.kernels.counting import count_classes, count_codes, count_pairs
from scoresweep.metrics.formulas import confusion_metric
from scoresweep.metrics.grouped import group_sums
from scoresweep.threads import slices, thread_map

AVERAGES = "macro", "micro", "weighted"
CLASS_RATES = "precision", "recall", "f1"
CLASS_COUNTS = "tp", "fp", "fn"


def sums_by_key(keys: Array, columns: list[Array]) -> tuple[Array, list[Array]]:
    """The distinct keys, and the sums of each column for them."""
    examples, codes = number_array(keys)
    return keys[examples], [group_sums(column, Groups(codes, len(examples))) for column in columns]


def _places(codes: Array, classes: Classes) -> Array:
    """Clipped, as in the kernels: another thread may have rewritten the codes."""
    places: Array = codes - classes.first
    return places.clip(0, len(classes.values) - 1, out=places)


def class_masses(codes: Column, classes: Classes, weight: Column | None) -> Array:
    """The rows of each class, or their weight."""
    size = len(classes.values)

    def count(rows: slice) -> Array:
        if weight is not None:
            slots = _places(codes.block(rows), classes).astype(np.int32)
            return group_sums(weight.block(rows), Groups(slots, size))
        counts = np.zeros(size, np.int64)
        count_codes(codes.block(rows), classes.first, counts)
        return counts

    blocks = slices(0, max(len(codes), 1), 8 * tuning.BLOCK_ROWS)
    return reduce(np.add, thread_map(count, blocks, len(codes)))


class Entries(NamedTuple):
    """Rows, or their weight, by the places of their true and predicted classes."""

    true: Array
    predicted: Array
    mass: Array


def _has_small_matrix(block: ClassBlock) -> bool:
    size = len(block.classes.values)
    return block.groups.codes is None and size * size <= len(block.target) // 4 + 1024


def entries_of(block: ClassBlock) -> Entries:
    """Gathered where that is cheap; otherwise each row is a cell of its own."""
    size, first = len(block.classes.values), block.classes.first
    true, predicted, weight = block.target, block.score, block.weight
    if not _has_small_matrix(block):
        mass = np.ones(len(true)) if weight is None else weight
        return Entries(_places(true, block.classes), _places(predicted, block.classes), mass)
    counts = np.zeros((size, size), np.int64)
    count_pairs(true, predicted, first, counts)
    filled = counts.nonzero()
    if weight is None:
        return Entries(filled[0], filled[1], counts[filled].astype(np.float64))
    slots = ((true - first) * size + (predicted - first)).clip(0, size * size - 1)
    masses = group_sums(weight, Groups(slots.astype(np.int32), size * size)).reshape(size, size)
    return Entries(filled[0], filled[1], masses[filled])


def count_entries(rows: ClassRows) -> Entries:
    """The cells of one group's confusion matrix that have rows, in reading order."""
    size = len(rows.classes.values)
    blocks = slices(0, max(len(rows), 1), max(tuning.BLOCK_ROWS, 4 * size * size))
    parts = thread_map(lambda part: entries_of(rows.block(part)), blocks, len(rows))
    true, predicted, mass = map(np.concatenate, zip(*parts, strict=True))
    keys = true * size + predicted
    if rows.weight is None and len(keys) == len(rows):  # one row each: a plain sort counts them
        keys, mass = np.unique(keys, return_counts=True)
    else:
        keys, [mass] = sums_by_key(keys, [mass])
    return Entries(*np.divmod(keys, max(size, 1)), mass.astype(np.float64))


@dataclass(frozen=True)
class ClassCounts(RowSummary):
    """`class, tp, fp, fn` for each class that is true or predicted in a group, in their order."""

    one_pass = True

    def read_rows(self, block: Block) -> Partial:
        assert isinstance(block, ClassBlock)
        return _with_limit(self._counts(block), block.classes.most)

    def _counts(self, block: ClassBlock) -> Partial:
        values, codes, groups = block.classes.values, block.groups.codes, block.groups.size
        few = groups * len(values) <= 4 * len(block.target) + 1024
        if few and block.weight is None and not _has_small_matrix(block):
            counts = np.zeros((groups, len(values), 3), np.int64)
            count_classes(block.target, block.score, block.classes.first, codes, counts)
            group, place = np.nonzero(counts.sum(axis=2))
            found = dict(zip(CLASS_COUNTS, counts[group, place].T.astype(np.float64), strict=True))
            return {"group": group, "class": values[place], **found}
        true, predicted, mass = entries_of(block)
        wrong = (true != predicted).nonzero()[0]
        keys, rows = np.concatenate([true, predicted[wrong]]), len(true)
        if codes is not None:
            keys += np.concatenate([codes, codes[wrong]]) * np.int64(len(values))
        tp, fp, fn = np.zeros((3, len(keys)))
        tp[:rows] = mass
        tp[wrong] = 0
        fp[rows:] = fn[wrong] = mass[wrong]
        return _by_class(keys, values, [tp, fp, fn])

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        examples, places = number_array(partial["class"])
        values = partial["class"][examples]
        if len(values) > (most := int(partial["most"].max())):
            raise too_many_classes("data", most)
        keys = partial["group"] * np.int64(len(values)) + places
        return _with_limit(_by_class(keys, values, [partial[n] for n in CLASS_COUNTS]), most)


def _with_limit(counts: Partial, most: int) -> Partial:
    """The limit on classes travels with the counts, since a merge may pass it."""
    return {**counts, "most": np.full(len(counts["group"]), most)}


def _by_class(keys: Array, values: Array, counts: list[Array]) -> Partial:
    keys, counts = sums_by_key(keys, counts)
    group, place = np.divmod(keys, max(len(values), 1))
    return {"group": group, "class": values[place], **dict(zip(CLASS_COUNTS, counts, strict=True))}


def class_rate(name: str, counts: Partial) -> Array:
    """One of `CLASS_RATES`, none of which looks at the true negatives."""
    tp, fp, fn = (counts[count] for count in CLASS_COUNTS)
    return confusion_metric(name, tp, fp, fn, tp)


def group_totals(counts: Partial) -> Partial:
    offsets = run_offsets(counts["group"])
    totals = {name: segment_sums(counts[name], offsets) for name in CLASS_COUNTS}
    return {"group": counts["group"][offsets[:-1]], **totals}


def averaged_rate(name: str, average: str, counts: Partial) -> Partial:
    """Over each group's classes that have true rows or a defined rate.

    A class that is never predicted counts with precision 0, or ignoring it would pay.
    """
    if average == "micro":
        totals = group_totals(counts)
        return {"group": totals["group"], "value": class_rate(name, totals)}
    rates, offsets = class_rate(name, counts), run_offsets(counts["group"])
    defined, support = ~np.isnan(rates), counts["tp"] + counts["fn"]
    shares = support if average == "weighted" else 1.0 * (defined | (support > 0))
    total = segment_sums(np.where(defined, rates, 0) * shares, offsets)
    return {"group": counts["group"][offsets[:-1]], "value": total / segment_sums(shares, offsets)}


def majority_accuracy(counts: Partial) -> Partial:
    """The accuracy of always answering each group's most common class."""
    support, offsets = counts["tp"] + counts["fn"], run_offsets(counts["group"])
    largest = np.maximum.reduceat(support, offsets[:-1])
    return {
        "group": counts["group"][offsets[:-1]],
        "value": largest / segment_sums(support, offsets),
    }
