"""A policy as one JSON file, and the tables of thresholds that commands write."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from scoresweep.aliases import Number, pl
from scoresweep.errors import InputError
from scoresweep.inputs.options import described, shown
from scoresweep.inputs.score_type import DIRECTIONS, Direction
from scoresweep.policy.band import TAGS, Band
from scoresweep.policy.order import strictest_first
from scoresweep.policy.spelling import parsed, without_apostrophes

FORMAT, VERSION = "scoresweep.policy", 1
_PLAIN_TYPES = r"String|Boolean|U?Int(8|16|32|64|128)|Float(16|32|64)|Date|Time|Binary|Null"
_PRINTED = re.compile(rb"^threshold  +\S+\s*$|\A[^\n]*  threshold(  |\r?\n)", re.MULTILINE)


class Contents(NamedTuple):
    bands: Sequence[Band]  # the strictest first
    direction: Direction
    otherwise: str | None


def json_number(threshold: Number | None) -> str:
    """JSON has no infinity."""
    is_infinite = isinstance(threshold, float) and math.isinf(threshold)
    return json.dumps(str(threshold) if is_infinite else threshold)


def to_json(policy: Contents, number: Callable[[Number | None], str] = json_number) -> str:
    """A line for each group, so that a change shows as that line."""

    def band_text(band: Band) -> str:
        names = [key.name for key in band.keys]
        rows = zip(*map(_to_values, band.keys), strict=True) if names else [()]
        groups = [
            f'\n        {{"key": {_json(dict(zip(names, row, strict=True)))}, '
            f'"threshold": {number(threshold)}}}'
            for row, threshold in zip(rows, band.thresholds, strict=True)
        ]
        fields = [
            f'"name": {_json(band.name)}',
            f'"keys": {_json({key.name: _type_name(key) for key in band.keys})}',
            *[f'"tags": {_json(band.tags)}'] * bool(band.tags),
            f'"groups": [{",".join(groups)}\n      ]',
            f'"fallback": {number(band.fallback) if names else json_number(band.fallback)}',
        ]
        return "\n    {\n      " + ",\n      ".join(fields) + "\n    }"

    head = {"format": FORMAT, "version": VERSION, **policy._asdict()}
    if not _is_in_order(policy):
        head["ordered"] = True
    lines = [f'  "{name}": {_json(value)},\n' for name, value in head.items() if name != "bands"]
    return f'{{\n{"".join(lines)}  "bands": [{",".join(map(band_text, policy.bands))}\n  ]\n}}\n'


def _is_in_order(policy: Contents) -> bool:
    """Whether the thresholds bear out the order of the bands."""
    try:
        return strictest_first(policy.bands, policy.direction) == [*policy.bands]
    except InputError:
        return False


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _type_name(key: pl.Series) -> str:
    dtype = key.dtype
    if isinstance(dtype, pl.Decimal):
        return f"Decimal({dtype.precision or 38}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime | pl.Duration):
        details = filter(None, [dtype.time_unit, getattr(dtype, "time_zone", None)])
        return f"{dtype.base_type()}({', '.join(details)})"
    if not re.fullmatch(_PLAIN_TYPES, str(dtype)):
        raise InputError(
            f"The key {key.name!r} is of type {dtype}, which a policy file cannot hold. Choose the "
            "thresholds by keys of plain types."
        )
    return str(dtype)


def _named_type(name: Any) -> pl.DataType:
    if isinstance(name, str):
        if re.fullmatch(_PLAIN_TYPES, name):
            return getattr(pl, name)()  # type: ignore[no-any-return]
        if found := re.fullmatch(r"Decimal\(([0-9]{1,2}), ([0-9]{1,2})\)", name):
            return pl.Decimal(*map(int, found.groups()))
        if found := re.fullmatch(r"(Datetime|Duration)\(([mun]s)(?:, ([-+/:\w]+))?\)", name):
            return getattr(pl, found[1])(*filter(None, found.groups()[1:]))  # type: ignore[no-any-return]
    raise ValueError(f"{described(name)} is not a type of key")


def _to_values(key: pl.Series) -> list[Any]:
    """As JSON holds them. An instant is written in UTC, and a duration in its unit."""
    _type_name(key)
    dtype = key.dtype
    if dtype.is_float():
        return [one and (float(one) if one[-1].isdigit() else one) for one in key.cast(pl.String)]
    if isinstance(dtype, pl.Datetime):
        times = key.dt.convert_time_zone("UTC") if dtype.time_zone else key
        key = times.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "Z" * bool(dtype.time_zone))
    elif dtype == pl.Time:
        key = key.dt.to_string("%H:%M:%S%.f")
    elif dtype == pl.Binary:
        key = key.bin.encode("hex")
    elif dtype in (pl.Date, pl.Decimal, pl.Duration):
        key = key.cast(pl.Int64 if dtype == pl.Duration else pl.String)
    return key.to_list()


def _from_values(name: str, dtype: pl.DataType, values: list[Any]) -> pl.Series:
    texts = pl.Series([None if one is None else str(one) for one in values], dtype=pl.String)
    if dtype in (pl.String, pl.Null):
        key = texts if dtype == pl.String else pl.Series([None] * len(values))
    elif dtype == pl.Binary:
        key = texts.str.decode("hex", strict=False)
    else:
        kind = pl.Int64() if dtype == pl.Duration else dtype
        key = pl.select(parsed(pl.lit(texts), kind).cast(dtype)).to_series()
    for given, read in zip(values, _to_values(key), strict=True):
        if given != read or isinstance(given, bool) != isinstance(read, bool):
            raise ValueError(f"{described(given)} is not how a key of type {dtype} is written")
    return key.alias(name)


def _fields(value: Any, what: str, *names: str, optional: str | None = None) -> list[Any]:
    if not isinstance(value, dict) or value.keys() - {optional} != {*names}:
        raise ValueError(f"{what} must have just {shown(names)}, but is {described(value)}")
    return [value[name] for name in names]


def _checked(value: Any, what: str, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"{what} cannot be {described(value)}")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character
    return value


def _threshold(value: Any) -> Number | None:
    number = float(value) if value in ("inf", "-inf") else value
    return _checked(number, "a threshold", int, float, type(None))  # type: ignore[no-any-return]


def _band(value: Any) -> Band:
    fields = "name", "keys", "groups", "fallback"
    name, types, groups, fallback = _fields(value, "a band", *fields, optional="tags")
    names = [_checked(key, "a key's name", str) for key in _checked(types, "keys", dict)]
    pairs = [
        _fields(one, "a group", "key", "threshold") for one in _checked(groups, "groups", list)
    ]
    rows = [_fields(key, "a group's key", *names) for key, _ in pairs]
    tags = _checked(value.get("tags", []), "tags", list)
    if not all(tag in TAGS and types.get(tag) == "String" for tag in tags):
        raise ValueError(f"tags cannot be {described(tags)}")
    keys = tuple(
        _from_values(key, _named_type(types[key]), [row[at] for row in rows])
        for at, key in enumerate(names)
    )
    thresholds = [_threshold(threshold) for _, threshold in pairs]
    name = _checked(name, "a band's name", str, type(None))
    return Band(name, keys, thresholds, _threshold(fallback), tuple(tags))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"a name stands twice among {shown([name for name, _ in pairs])}")
    return found


def _not_a_number(text: str) -> None:
    raise ValueError(f"{text} is not JSON")


def _contents(content: bytes) -> Contents:
    found = json.loads(content, object_pairs_hook=_without_repeats, parse_constant=_not_a_number)
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise ValueError(f'it does not say "format": "{FORMAT}"')
    if (version := _checked(found.get("version"), "its version", int)) != VERSION:
        newer = ", from a newer scoresweep. Upgrade to read it" * (version > VERSION)
        raise ValueError(f"its format is version {version}{newer}")
    fields = "format", "version", "direction", "otherwise", "bands"
    *_, direction, otherwise, listed = _fields(found, "the file", *fields, optional="ordered")
    bands = [_band(one) for one in _checked(listed, "bands", list)]
    names = [band.name for band in bands]
    if direction not in DIRECTIONS:
        raise ValueError(f"direction cannot be {described(direction)}")
    is_flag = None in names
    if (
        not bands
        or len({*names}) < len(names)
        or (is_flag and (names[1:] or otherwise is not None))
    ):
        raise ValueError("it needs bands with different names, or one with none and no otherwise")
    policy = Contents(bands, direction, _checked(otherwise, "otherwise", str, type(None)))
    if not (_checked(found.get("ordered", False), "ordered", bool) or _is_in_order(policy)):
        raise ValueError(
            f"its bands {shown(names)} do not run from the strictest down. Reorder them, or if "
            'this order is meant, add "ordered": true'
        )
    return policy


def _table(content: bytes) -> pl.DataFrame | None:
    """What `evaluate` writes as a JSON array or prints."""
    if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        rows = json.loads(content)
    elif _PRINTED.search(content):
        cells = [re.split("  +", line.strip()) for line in content.decode().splitlines()]
        names, *lines = cells if "threshold" in cells[0] else zip(*cells, strict=True)
        pairs = (zip(names, line, strict=True) for line in lines)
        rows = [{name: None if cell == "null" else cell for name, cell in row} for row in pairs]
    else:
        return None
    columns = {name: [row.get(name) for row in rows] for row in rows[:1] for name in row}
    if "threshold" in columns:  # as text, since "inf" and large integers may be among them
        columns["threshold"] = [None if one is None else str(one) for one in columns["threshold"]]
    return pl.DataFrame(columns, strict=False)


def _is_policy(content: bytes) -> bool:
    """An object, unless its first line is a whole row of JSON Lines."""
    start = content[:1000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    is_row = re.match(rb'\{(?!.*"(format|bands)"\s*:).*"threshold"\s*:.*\}\s*(\n|$)', content)
    return (start.startswith(b"{") and not is_row) or f'"{FORMAT}"'.encode() in start


def read(content: bytes, name: str, any_table: bool) -> Contents | pl.DataFrame | None:
    """A policy or a table. Without `any_table`, None for a table in an ordinary format of data."""
    try:
        if _is_policy(content):
            return _contents(content)
        is_parquet = content.startswith(b"PAR1")
        is_binary = is_parquet or content.startswith(b"ARROW1")
        if not is_binary and (table := _table(content)) is not None:
            return table
        if not any_table:
            return None
        if is_parquet or content.startswith(b"{"):
            return (pl.read_parquet if is_parquet else pl.read_ndjson)(io.BytesIO(content))
        return as_written(pl.read_csv(io.BytesIO(content), infer_schema=False))
    except json.JSONDecodeError as error:
        why = f"it is cut short or is not JSON ({error})"
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        why = str(error)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        why = str(error).partition("\n")[0]
    raise InputError(f"Cannot read the thresholds in {name}: {why.rstrip('.')}.")


def as_written(table: pl.DataFrame) -> pl.DataFrame:
    """A table from the command line's CSV, with its text as it was."""
    names = pl.select(without_apostrophes(pl.lit(pl.Series(table.columns)))).to_series()
    table = table.with_columns(without_apostrophes(pl.col(pl.String)))
    return table.rename(dict(zip(table.columns, names, strict=True)))
