"""The thresholds of one flag or band: a number, or one for each group."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from scoresweep.aliases import Array, Floats, Number, pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.numbering import by_position
from scoresweep.inputs.options import shown
from scoresweep.policy.keys import Lookup, has_repeats

# What tells apart the rows of one group in a table from `evaluate`, in the order they are chosen.
TAGS = "model", "label", "cutoff"


@dataclass(frozen=True, eq=False)
class Band:
    name: str | None  # None for a plain flag
    keys: tuple[pl.Series, ...]
    thresholds: list[Number | None]  # one for each row of the keys; without keys, just one
    fallback: Number | None = None
    tags: tuple[str, ...] = ()  # those of `keys` that may say which model a threshold is for
    _lookups: dict[tuple[pl.DataType, ...], Lookup] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if has_repeats(self.keys) if self.keys else len(self.thresholds) != 1:
            raise InputError(
                "The table must have one threshold for each group. Pass all its keys as "
                f"{option('by')}, and filter it to one model and one cutoff."
            )

    @property
    def by(self) -> list[str]:
        return [key.name for key in self.keys if key.name not in self.tags]

    @property
    def needs_a_match(self) -> bool:
        """Whether it is an error if no row is in one of its groups."""
        return bool(self.keys) and self.fallback is None

    @cached_property
    def filled(self) -> list[Number | None]:
        """The thresholds with the fallback where there is none, and last that of other groups."""
        return [self.fallback if one is None else one for one in [*self.thresholds, None]]

    @cached_property
    def floats(self) -> Floats:
        """`filled`, with NaN for none."""
        try:
            return np.array(self.filled, np.float64)
        except OverflowError:  # a whole number past the largest float is infinite
            return np.array([one and float(Decimal(one)) for one in self.filled], np.float64)

    def keyed_by(self, by: Collection[str] | None) -> Band:
        """A tag that is named as a key is one."""
        tags = tuple(tag for tag in self.tags if tag not in (by or ()))
        return self if tags == self.tags else replace(self, tags=tags)

    def for_model(
        self,
        score: str | None,
        tags: Mapping[str, str],
        by: Collection[str] = (),
        columns: Collection[str] = (),
    ) -> Band:
        """Without tags: each selects rows, unless it is one of `by`, or can only be a column."""
        band = replace(self, tags=()) if self.tags else self
        for tag in (tag for tag in TAGS if tag in self.tags and tag not in by):
            [column] = (key for key in band.keys if key.name == tag)
            found = column.unique(maintain_order=True).to_list()
            wanted = tags.get(tag, score if tag == "model" else None)
            if wanted is None and len(found) == 1:
                [wanted] = found
            if wanted in found:
                band = band.rows(column.eq_missing(wanted).arg_true().to_numpy(), without=tag)
            elif tag in tags or tag not in columns:
                lack = f"are for each {tag}" if wanted is None else f"lack the {tag} {wanted!r}"
                raise InputError(
                    f"The thresholds {lack}: they have {shown(found)}. Keep the rows that you mean "
                    f"and drop the column {tag!r}, or if it is a key, name it in {option('by')}."
                )
        return band

    def rows(self, rows: Array, without: str | None = None) -> Band:
        keys = tuple(key.gather(rows) for key in self.keys if key.name != without)
        return replace(self, keys=keys, thresholds=[self.thresholds[at] for at in rows.tolist()])

    def lookup(self, types: Mapping[str, pl.DataType]) -> Lookup:
        """For rows whose keys have these types."""
        for name in (name for name in self.by if name not in types):
            raise lacks_key(name)
        own = tuple(types[key.name] for key in self.keys)
        if own not in self._lookups:
            self._lookups[own] = Lookup(self.keys, own)
        return self._lookups[own]

    def places_of(self, rows: pl.DataFrame, *, missed: bool = False) -> Array:
        """For each row of keys its place in `filled`, which is the last if it has no other."""
        lookup = self.lookup(dict(zip(rows.columns, rows.dtypes, strict=True)))
        return lookup.places_of([rows.get_column(key.name) for key in self.keys], missed=missed)

    def misses_all(self, rows: pl.DataFrame) -> bool:
        """Whether there are rows of keys, and none is one of its groups."""
        return bool(rows.height and (self.places_of(rows) == len(self.thresholds)).all())

    def unmatched(self) -> InputError:
        examples = shown([row if row[1:] else row[0] for row in by_position(self.keys)[:3].rows()])
        values = f"values such as {examples}" if examples else "no values"
        return InputError(
            f"No row is in a group that has a threshold. The policy's keys are {shown(self.by)}, "
            f"with {values}. Spell the keys alike, or give the policy a fallback."
        )


def lacks_key(name: str) -> InputError:
    return InputError(
        f"There is a threshold for each {name!r}, and a table must have one threshold for each "
        f"group. Add {name!r} to {option('by')}."
    )
