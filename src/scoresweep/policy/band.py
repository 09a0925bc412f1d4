"""The thresholds of one flag or band: a number, or one for each group."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, Floats, Number, pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.groups import groups_among
from scoresweep.inputs.numbering import by_position
from scoresweep.inputs.options import shown
from scoresweep.policy.keys import comparable, mismatch, plain_spelling

# What tells apart the rows of one group in a table from `evaluate`, in the order they are chosen.
TAGS = "model", "label", "cutoff"
_FEW_GROUPS = 4000  # which a dict matches sooner than a join can start


class Lookup(NamedTuple):
    """The groups that rows of some types can be in."""

    keys: pl.DataFrame  # named by position
    places: Array  # of each among the band's thresholds
    of_data: list[Callable[[pl.Expr], pl.Expr] | None]

    def data_keys(self, keys: list[pl.Expr]) -> list[pl.Expr]:
        pairs = enumerate(zip(keys, self.of_data, strict=True))
        return [(change(key) if change else key).alias(str(at)) for at, (key, change) in pairs]


@dataclass(frozen=True, eq=False)
class Band:
    name: str | None  # None for a plain flag
    keys: tuple[pl.Series, ...]
    thresholds: list[Number | None]  # one for each row of the keys; without keys, just one
    fallback: Number | None = None
    tags: tuple[str, ...] = ()  # those of `keys` that may say which model a threshold is for

    def __post_init__(self) -> None:
        if has_repeats(self.keys) if self.keys else len(self.thresholds) != 1:
            raise InputError(
                "The table must have one threshold for each group. Pass all its keys as "
                f"{option('by')}, and filter it to one model and one cutoff."
            )

    @property
    def by(self) -> list[str]:
        return [key.name for key in self.keys if key.name not in self.tags]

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
                band = band._rows(column.eq_missing(wanted).arg_true().to_numpy(), without=tag)
            elif tag in tags or tag not in columns:
                lack = f"are for each {tag}" if wanted is None else f"lack the {tag} {wanted!r}"
                raise InputError(
                    f"The thresholds {lack}: they have {shown(found)}. Keep the rows that you mean "
                    f"and drop the column {tag!r}, or if it is a key, name it in {option('by')}."
                )
        return band

    def _rows(self, rows: Array, without: str | None = None) -> Band:
        keys = tuple(key.gather(rows) for key in self.keys if key.name != without)
        return replace(self, keys=keys, thresholds=[self.thresholds[at] for at in rows.tolist()])

    def lookup(self, types: Mapping[str, pl.DataType]) -> Lookup:
        """For rows whose keys have these types."""
        for name in (name for name in self.by if name not in types):
            raise lacks_key(name)
        if all(key.dtype == types[key.name] for key in self.keys):
            return Lookup(
                by_position(self.keys), np.arange(len(self.thresholds)), [None] * len(self.keys)
            )
        found = [comparable(key, types[key.name]) for key in self.keys]
        pairs = list(zip(self.keys, found, strict=True))
        possible = [(own.is_null() == new.key.is_null()).to_numpy() for own, new in pairs]
        places = np.logical_and.reduce(possible).nonzero()[0]
        keys = by_position(new.key.gather(places) for new in found)
        changed = [own for own, new in pairs if own.dtype != new.key.dtype]
        if changed and has_repeats(tuple(keys)):
            raise mismatch(changed[0], types[changed[0].name])
        return Lookup(keys, places, [new.of_data for new in found])

    def places_of(self, groups: pl.DataFrame) -> Array:
        """For each row of keys its place in `filled`, which is the last if it has no other."""
        types = groups.schema
        if len(self.thresholds) + groups.height < _FEW_GROUPS and all(
            types.get(key.name) == key.dtype and (key.dtype == pl.String or key.dtype.is_integer())
            for key in self.keys
        ):
            ours = zip(*(key.to_list() for key in self.keys), strict=True)
            theirs = zip(*(groups[key.name].to_list() for key in self.keys), strict=True)
            known = {row: at for at, row in enumerate(ours)}
            return np.array([known.get(row, len(known)) for row in theirs], np.int64)
        lookup = self.lookup(types)
        keys = by_position(groups.get_column(key.name) for key in self.keys)
        if any(lookup.of_data):
            keys = keys.select(lookup.data_keys([pl.col(name) for name in keys.columns]))
        found = groups_among(keys, lookup.keys).fill_null(len(lookup.places)).to_numpy()
        return np.asarray(np.append(lookup.places, len(self.thresholds))[found])

    def unmatched(self) -> InputError:
        examples = shown([row if row[1:] else row[0] for row in by_position(self.keys)[:3].rows()])
        return InputError(
            f"No row is in a group that has a threshold. The policy's keys are {shown(self.by)}, "
            f"with values such as {examples}. Spell the keys alike, or give the policy a fallback."
        )

    def respelled(self, name: str, theirs: pl.Series | pl.DataType) -> Band:
        """For keys from files: given the data's distinct texts or floats, or else its type."""
        key = next(key for key in self.keys if key.name == name)
        if isinstance(theirs, pl.DataType):
            if key.dtype != pl.String or not theirs.is_integer():
                return self
            whole = plain_spelling(key).str.contains(r"^(0|-?[1-9]\d*)$").fill_null(True)
            return self._rows(whole.arg_true().to_numpy())
        own, texts = key.cast(pl.String), theirs.cast(pl.String)
        ours = pl.DataFrame({"text": own, "plain": plain_spelling(key)}).with_row_index("row")
        others = pl.DataFrame({"text": texts, "plain": plain_spelling(texts)})
        clear = ours.filter(pl.col("text").n_unique().over("plain") == 1).drop("text")
        added = clear.join(others.filter(~texts.is_in(own.implode())), "plain")
        if theirs.dtype.is_float():  # both spellings would be read as one number
            ours = ours.join(added, "row", "anti")
        both = pl.concat([ours, added], how="diagonal")
        rows = both["row"].to_list()
        keys = (both["text"].alias(name) if k.name == name else k.gather(rows) for k in self.keys)
        return replace(self, keys=tuple(keys), thresholds=[self.thresholds[at] for at in rows])


def lacks_key(name: str) -> InputError:
    return InputError(
        f"There is a threshold for each {name!r}, and a table must have one threshold for each "
        f"group. Add {name!r} to {option('by')}."
    )


def has_repeats(keys: tuple[pl.Series, ...]) -> bool:
    return (keys[0] if len(keys) == 1 else by_position(keys)).n_unique() < len(keys[0])
