"""A policy: thresholds for a flag or for bands, with their keys and their direction."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from scoresweep.aliases import Number, pl
from scoresweep.atomic import replacing
from scoresweep.errors import InputError, option
from scoresweep.inputs.coercion import as_array, is_polars
from scoresweep.inputs.options import check_choice, check_number, described, shown
from scoresweep.inputs.score_type import DIRECTIONS, Direction
from scoresweep.policy import saving
from scoresweep.policy.band import Band
from scoresweep.policy.order import strictest_first
from scoresweep.policy.saving import Contents
from scoresweep.policy.sql import DIALECTS, DialectName, to_sql
from scoresweep.policy.tables import as_held, as_table, band_of, direction_of
from scoresweep.printing import PublicOnly


@runtime_checkable
class HasThreshold(Protocol):
    """A `Cutoff`, which is built on the rules and so cannot be named here."""

    @property
    def threshold(self) -> Number: ...
    @property
    def direction(self) -> Direction: ...


def one_threshold(given: Any, name: str) -> tuple[Number, Direction | None] | None:
    """A number or a `Cutoff`, and its direction if it has one; None for anything else."""
    if hasattr(type(given), "columns"):  # a pandas frame's columns pass for attributes
        return None
    if not isinstance(given, int | float):
        if isinstance(given, HasThreshold) and not isinstance(given, type):
            return check_number("The Cutoff's threshold", given.threshold), given.direction
        if getattr(given, "ndim", None) == 0:  # of NumPy, or a tensor
            given = as_array(given)[()]
    if isinstance(given, bool | np.bool_):
        raise InputError(
            f"{option(name)} cannot be {given}. Pass a number, or None for no threshold."
        )
    return (check_number(name, given), None) if isinstance(given, numbers.Real | Decimal) else None


class Policy(PublicOnly):
    """Thresholds as they are shipped: for a flag or for bands, with their keys and direction.

    Write it to a file with `save`, or as SQL with `sql`. Flag new rows with `apply_thresholds`,
    and check it on labelled ones with `evaluate(..., cutoff=policy)`. It brings its own keys, so
    `by` may be left out there.

    Parameters
    ----------
    thresholds : number, Cutoff, table, Policy or dict
        A table has the keys and `threshold`, as from `evaluate`. A dict goes from each band's name
        to any of the others, and a row gets the strictest band that it reaches.
    by : str or list of str, optional
        The keys. By default, those of the tables.
    otherwise : str, optional
        The band of a row that reaches none. By default it is null.
    fallback : number or Cutoff, optional
        The threshold of a group that has none in a table. Without it, such rows get null.
    direction : {"higher", "lower"}, optional
        Which scores are flagged. A `Cutoff` and a table from `evaluate` bring their own.
    ordered : bool, default False
        The bands are written from the strictest down. By default their thresholds give the order,
        and it is an error if those disagree too much from group to group.

    Attributes
    ----------
    by : list of str
        The names of the keys.
    bands : list of str
        The names of the bands, from the strictest down; empty for a flag. `policy[name]` is one
        band's own policy.
    direction : {"higher", "lower"}
        Which scores are flagged.
    otherwise : str or None
        The band of a row that reaches none.

    Examples
    --------
    >>> from scoresweep import apply_thresholds
    >>> review = pl.DataFrame({"shop": ["a", "b"], "threshold": [0.3, 0.6]})
    >>> policy = Policy({"decline": 0.9, "review": review}, otherwise="approve", fallback=0.5)
    >>> new = pl.DataFrame({"shop": ["a", "b", "c"], "p": [0.4, 0.4, 0.95]})
    >>> apply_thresholds(new, policy, "p")["flag"].to_list()
    ['review', 'approve', 'decline']
    """

    _public = "bands", "by", "direction", "otherwise", "load", "save", "sql", "to_json"
    contents: Contents

    def __init__(
        self,
        thresholds: Any,
        by: str | Sequence[str] | None = None,
        otherwise: str | None = None,
        fallback: Number | HasThreshold | None = None,
        direction: Direction | None = None,
        *,
        ordered: bool = False,
    ) -> None:
        check_choice("direction", direction, (None, *DIRECTIONS))
        keys = None if by is None else list(by) if isinstance(by, list | tuple) else [by]
        if keys and len({key for key in keys if isinstance(key, str)}) < len(keys):
            raise InputError(f"{option('by')} takes different names, not {described(by)}.")
        names: Any = keys
        table = as_table(thresholds)
        if isinstance(thresholds, Policy):
            bands = [band.keyed_by(names) for band in thresholds.contents.bands]
            directions = [thresholds.direction]
            otherwise, ordered = thresholds.otherwise if otherwise is None else otherwise, True
        else:
            is_dict = table is None and isinstance(thresholds, Mapping)
            given = thresholds if is_dict else {None: thresholds if table is None else table}
            if not given or (is_dict and not all(isinstance(name, str) for name in given)):
                raise InputError("Give at least one band, and name each band with text.")
            if keys and is_dict and otherwise is None:
                _check_meant_as_bands(given, keys)
            parts = [_band(name, one, names) for name, one in given.items()]
            bands = [band for band, _ in parts]
            directions = [own or direction or "higher" for _, own in parts]
        if otherwise is not None and (bands[0].name is None or not isinstance(otherwise, str)):
            raise InputError(
                f"{option('otherwise')} names the rows that reach no band, with text. Pass a dict "
                "of bands as the thresholds, or leave it out."
            )
        spare, own = None, None
        if fallback is not None:
            if (found := one_threshold(fallback, "fallback")) is None:
                raise InputError(
                    f"fallback must be a number or a Cutoff, not {described(fallback)}."
                )
            spare, own = found
        if len({*directions, direction, own} - {None}) > 1:
            raise InputError(
                'Some of these thresholds flag "higher" scores and some "lower" ones. Leave '
                f"{option('direction')} out for thresholds that carry their own, and pass "
                f"{option('direction', 'lower')} for bare numbers beside such thresholds."
            )
        if spare is not None:  # a band that was given as a policy keeps its own
            alone = isinstance(thresholds, Policy)
            bands = [
                replace(band, fallback=spare)
                if (alone or band.fallback is None) and (band.keys or None in band.thresholds)
                else band
                for band in bands
            ]
        bands = bands if ordered else strictest_first(bands, directions[0])
        self.contents = Contents(bands, directions[0], otherwise)

    @staticmethod
    def of(contents: Contents) -> Policy:
        """From parts that have been checked."""
        policy = object.__new__(Policy)
        policy.contents = contents
        return policy

    @property
    def by(self) -> list[str]:
        return list(dict.fromkeys(name for band in self.contents.bands for name in band.by))

    @property
    def bands(self) -> list[str]:
        return [band.name for band in self.contents.bands if band.name is not None]

    @property
    def direction(self) -> Direction:
        return self.contents.direction

    @property
    def otherwise(self) -> str | None:
        return self.contents.otherwise

    def __getitem__(self, name: str) -> Policy:
        if name not in self.bands:
            raise KeyError(f"There is no band {name!r}. The bands are: {shown(self.bands)}.")
        band = self.contents.bands[self.bands.index(name)]
        return Policy.of(Contents([replace(band, name=None)], self.direction, None))

    __iter__ = None  # or `__getitem__` would be tried with 0, 1 and so on

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._values() == other._values()

    def _values(self) -> list[object]:
        bands = [
            (
                b.name,
                b.thresholds,
                b.fallback,
                b.tags,
                [(k.name, k.dtype, repr([*k])) for k in b.keys],
            )
            for b in self.contents.bands
        ]
        return [self.direction, self.otherwise, bands]

    def __repr__(self) -> str:
        def described_band(band: Band) -> str:
            if not band.keys:
                return repr(band.filled[0])
            spare = f", or {band.fallback!r}" * (band.fallback is not None)
            names = shown([key.name for key in band.keys])
            return f"<{len(band.thresholds):,} thresholds by {names}{spare}>"

        parts = [described_band(band) for band in self.contents.bands]
        if self.bands:
            parts = ["{" + ", ".join(map("{!r}: {}".format, self.bands, parts)) + "}"]
        parts += [f"otherwise={self.otherwise!r}"] * (self.otherwise is not None)
        parts += ["direction='lower'"] * (self.direction == "lower")
        return f"Policy({', '.join(parts)})"

    def for_model(
        self,
        score: str | None,
        tags: Mapping[str, str] | None = None,
        by: Collection[str] = (),
        columns: Collection[str] = (),
    ) -> Policy:
        """The thresholds of one score column, where a table has those of several models."""
        bands = [band.for_model(score, tags or {}, by, columns) for band in self.contents.bands]
        return Policy.of(self.contents._replace(bands=bands))

    def to_json(self) -> str:
        """The text that `save` writes, to keep in a model registry or a database.

        Returns
        -------
        str

        Examples
        --------
        >>> import json
        >>> json.loads(Policy(0.5).to_json())["direction"]
        'higher'
        """
        return saving.to_json(self.contents)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one JSON file, with a line for each group. It keeps the types of the keys.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced only once the new one is whole.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Policy(0.5).save(f"{folder}/policy.json")
        ...     Policy.load(f"{folder}/policy.json")
        Policy(0.5)
        """
        content = self.to_json().encode()
        with replacing(path) as file:
            file.write(content)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Policy:
        """Read what `save` wrote, or a table of thresholds that `scoresweep evaluate` wrote.

        Parameters
        ----------
        path : str or path
            The file to read.

        Returns
        -------
        Policy

        Raises
        ------
        InputError
            If the file is cut short, makes no sense, or is from a newer version.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Policy({"review": 0.5, "decline": 0.9}).save(f"{folder}/policy.json")
        ...     Policy.load(f"{folder}/policy.json").bands
        ['decline', 'review']
        """
        found = saving.read(Path(path).read_bytes(), os.fspath(path), any_table=True)
        return Policy.of(found) if isinstance(found, Contents) else Policy(found)

    def sql(self, score: str, dialect: DialectName = "duckdb") -> str:
        """A SQL expression that gives each row the same flag or band as `apply_thresholds`.

        A row whose score is null or NaN gets null.

        Parameters
        ----------
        score : str
            The name of the score column. Names are quoted, so their case matters.
        dialect : {"duckdb", "spark", "databricks", "postgres", "snowflake", "bigquery", "sqlite"}
            The database that will run it. The default is "duckdb".

        Returns
        -------
        str

        Examples
        --------
        >>> shops = pl.DataFrame({"shop": ["Joe's", None], "threshold": [0.25, 0.5]})
        >>> print(Policy(shops, fallback=0.75).sql("p", "sqlite"))
        (CAST(`p` AS REAL) >= CASE
          WHEN TRIM(`shop`) = 'Joe''s' THEN 0.25
          WHEN `shop` IS NULL THEN 0.5
          ELSE 0.75
        END)
        """
        check_choice("dialect", dialect, DIALECTS)
        if not isinstance(score, str):
            raise InputError(f"score must be the name of a column, not {described(score)}.")
        return to_sql(self.for_model(score).contents, score, DIALECTS[dialect])


def _check_meant_as_bands(given: Mapping[Any, Any], by: list[Any]) -> None:
    """Keys beside bare numbers suggest a threshold for each value, as in {"US": 0.3}."""
    if all(isinstance(one, numbers.Number) for one in given.values()):
        raise InputError(
            f"A dict names bands, here {shown(list(given))}, and their numbers have no keys. For a "
            f"threshold for each group, pass a table with the columns {shown([*by, 'threshold'])}. "
            f"For bands, leave out {option('by')}."
        )


def _band(name: str | None, given: Any, by: list[str] | None) -> tuple[Band, Direction | None]:
    """The thresholds, and their direction if they carry one."""
    if isinstance(given, Policy):
        band, *more = given.contents.bands
        if more:
            raise InputError(f"The band {name!r} has bands of its own. Pass one: policy[name].")
        return replace(band.keyed_by(by), name=name), given.direction
    if (table := as_table(given)) is not None:
        return band_of(name, table, by), direction_of(table, by or ())
    if found := one_threshold(given, "thresholds"):
        return Band(name, (), [found[0]]), found[1]
    raise InputError(
        "thresholds must be a number, a Cutoff, a Policy, a table such as evaluate returns, or a "
        f"dict from each band's name to one of those, not {type(given).__name__}."
    )


def with_policy_keys(by: Any, thresholds: Any) -> Any:
    """A call's `by`, followed by any other keys that a `Policy` among its thresholds brings."""
    given = thresholds if isinstance(thresholds, list | tuple) else [thresholds]
    brought = [name for one in given if isinstance(one, Policy) for name in one.by]
    if not brought:
        return by
    keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    names = [
        key.meta.output_name(raise_if_undetermined=False) if is_polars(key, "Expr") else key
        for key in keys
    ]
    if not all(isinstance(name, str) for name in names):  # only its back end can name it
        return by
    return [*keys, *(name for name in dict.fromkeys(brought) if name not in names)]


def templates(
    keys: pl.DataFrame | None, score: str, direction: Direction, *, whole: bool = False
) -> dict[str, dict[str, Any]]:
    """The file and the SQL of a flag, cut where its thresholds go, and how to write one there.

    There is a place for each row of `keys`, and then for the fallback. `whole` is for integers.
    """
    columns = () if keys is None else tuple(keys)
    band = Band(None, tuple(map(as_held, columns)), [0] * (len(columns[0]) if columns else 1))
    policy = Contents([band], direction, None)
    mark = os.urandom(16).hex()  # no key holds it

    def template(text: str, around: tuple[str, str], number: Any) -> dict[str, Any]:
        special = {"inf": number(math.inf), "-inf": number(-math.inf), "null": number(None)}
        return {"parts": text.split(mark), "number": list(around), **special}

    found = {"file": template(saving.to_json(policy, lambda _: mark), ("", ""), saving.json_number)}
    for name, dialect in DIALECTS.items():
        if name == dialect.name:
            text = to_sql(policy, score, dialect, lambda _: mark, whole)
            found[name] = template(
                text, ("", "") if whole else dialect.around_floats, dialect.number
            )
    return found
