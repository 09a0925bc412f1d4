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
    labels: dict[tuple[str, Any], list[Any]] = field(default_factory=dict)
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
            raise InputError(" ".join([*faults, way_out]))

    def note_labels(self, name: str, pos_label: Any, values: list[Any]) -> None:
        found = self.labels.setdefault((name, pos_label), [])
        found += [value for value in values if value not in found]
        if pos_label is None:
            if set(found) <= {0, 1} or set(found) <= {-1, 1}:
                return
        elif sum(value != pos_label for value in found) <= 1:
            return
        found = sorted(found)
        counts = all(type(value) in (int, float) and value >= 0 for value in found) * (
            " If they are counts, such as clicks, give the tries in each row, such as impressions, "
            f"as {option('trials', ...)}; for soft labels, pass {option('trials', 1)}."
        )
        if len(found) > 2:
            raise InputError(
                f"The {name} has more than two values: {shown(found)}.{counts} For several classes "
                "or amounts, use a multiclass or regression metric; otherwise correct the strays."
            )
        if pos_label is None:
            raise InputError(
                f"The {name} has the values {shown(found)}. Pass {option('pos_label')} to say "
                f"which is positive.{counts}"
            )
        raise not_a_label(pos_label, name, found)

    def absorb(self, later: Audit) -> None:
        for name, (count, first) in later.missing.items():
            self._add_missing(name, count, first)
        for (name, pos_label), values in later.labels.items():
            self.note_labels(name, pos_label, values)


def not_a_label(pos_label: Any, name: str, labels: list[Any]) -> InputError:
    given = option("pos_label", pos_label)
    return InputError(f"{given} is not in the {name}. Pass one of {shown(labels)}.")
