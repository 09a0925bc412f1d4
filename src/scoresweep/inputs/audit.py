"""The checks that span a whole input, however many batches or partitions it arrives in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.errors import InputError, option, row
from scoresweep.inputs.options import shown


@dataclass(slots=True)
class Audit:
    # Missing values are counted to the end of the input before they are reported.
    in_batches: bool = False
    rows_before: int = 0
    place: str = ""
    # In an expression, rows arrive group by group, and their places in the frame are not known.
    sorted_groups: Array | None = None
    missing: dict[str, tuple[int, str]] = field(default_factory=dict)
    # By the column's name, pos_label and, for predictions, the name of the labels' column.
    labels: dict[tuple[str, Any, str], list[Any]] = field(default_factory=dict)
    of_lists: bool = False
    _counted: set[str] = field(default_factory=set)

    def first_row(self, mask: Array) -> str:
        at = int(mask.argmax())
        if self.sorted_groups is not None:
            at -= int(self.sorted_groups.searchsorted(self.sorted_groups[at]))
            return f"{row(at)} of its group or window"
        return f"{row(self.rows_before + at)}{self.place}"

    def end_batch(self, rows: int) -> None:
        self.rows_before += rows
        self._counted.clear()

    def note_missing(self, name: str, mask: Array) -> None:
        if name not in self._counted:  # several models read one label column
            self._counted.add(name)
            self._add_missing(name, int(np.count_nonzero(mask)), self.first_row(mask))

    def _add_missing(self, name: str, count: int, first: str) -> None:
        earlier, first = self.missing.get(name, (0, first))
        self.missing[name] = earlier + count, first

    def check_missing(self) -> None:
        if self.missing:
            faults = [
                f"The {name} has {count:,} null or NaN value{'s' * (count > 1)}, "
                f"the first at {first}."
                for name, (count, first) in self.missing.items()
            ]
            way_out = f"Fill them, or pass {option('missing', 'drop')} to skip them."
            if self.of_lists and any(name.startswith("score") for name in self.missing):
                way_out += f" If they were not retrieved, pass {option('missing', 'unranked')}."
            raise InputError(" ".join([*faults, way_out]))

    def note_labels(self, name: str, pos_label: Any, values: list[Any], predicts: str = "") -> None:
        found = self.labels.setdefault((name, pos_label, predicts), [])
        found += [value for value in values if value not in found]
        if not predicts and not _are_binary(found, pos_label):
            counts = all(type(value) in (int, float) and value >= 0 for value in found)
            raise _not_binary(name, sorted(found), pos_label, counts)
        for (own, positive, label), predicted in self.labels.items():
            true = self.labels.get((label, positive, ""), [])
            both = [*sorted(true), *sorted(value for value in predicted if value not in true)]
            if label and not _are_binary(both, positive):
                named = own if own.startswith("prediction") else f"prediction in the {own}"
                raise _not_binary(f"{named} (with the {label})", both, positive)

    def absorb(self, later: Audit) -> None:
        self.of_lists |= later.of_lists
        for name, (count, first) in later.missing.items():
            self._add_missing(name, count, first)
        for (name, pos_label, predicts), values in later.labels.items():
            self.note_labels(name, pos_label, values, predicts)


def _are_binary(values: list[Any], pos_label: Any) -> bool:
    found = set(values)
    if pos_label is None:
        return found <= {0, 1} or found <= {-1, 1}
    return len(found - {pos_label}) <= 1


def _not_binary(
    name: str, found: list[Any], pos_label: Any, may_be_counts: bool = False
) -> InputError:
    counts = may_be_counts * (
        " If they are counts, such as clicks, give the tries in each row, such as impressions, "
        f"as {option('trials', ...)}; for soft labels, pass {option('trials', 1)}."
    )
    if len(found) > 2 and any(type(value) is float and value % 1 > 0 for value in found):
        return InputError(
            f"The {name} has more than two values, such as {shown(found[:3])}, which look like "
            f"scores. Check that the labels and the scores are not swapped.{counts}"
        )
    if len(found) > 2:
        return InputError(
            f"The {name} has more than two values: {shown(found)}.{counts} For several classes "
            "or amounts, use a multiclass or regression metric. Otherwise correct the strays, or "
            f"name a label to leave out as {option('ignore', ...)}."
        )
    if pos_label is None:
        return InputError(
            f"The {name} has the values {shown(found)}. Pass {option('pos_label')} to say "
            f"which is positive.{counts}"
        )
    return not_a_label(pos_label, name, found)


def not_a_label(
    pos_label: Any, name: str, labels: list[Any], role: str = "pos_label"
) -> InputError:
    given = option(role, pos_label)
    return InputError(f"{given} is not in the {name}. Pass one of {shown(labels)}.")
