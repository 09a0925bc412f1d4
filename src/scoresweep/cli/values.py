"""What the text in a file's columns means. Every row has a say, not only the first ones."""

from enum import Enum
from typing import Any, NamedTuple

import polars as pl

from scoresweep.cli.formats import ROW, Scan
from scoresweep.errors import InputError

EXACT_INTEGERS = 2**53
_MISSING_WORDS = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
_TRUTH = {"true": True, "false": False}


class Role(Enum):
    NUMBER = "number"
    LABEL = "label"  # numbers, true and false, or else text
    KEY = "key"  # text, unless all are whole numbers that print back the same


class Meaning(NamedTuple):
    values: pl.Expr
    dtype: Any  # pl.Null if the column has no values


def interpret(
    scan: Scan, names: list[str], roles: list[Role], decimal: str | None
) -> list[Meaning]:
    """One pass over a tidy file, and a few more over any other.

    The casts are strict, so a file that changes after this gives an error, not a misreading.
    """
    schema = scan.rows.collect_schema()
    meanings = [Meaning(pl.col(str(at)), schema[str(at)]) for at in range(len(names))]
    texts = {
        at: pl.col(str(at))
        for at, role in enumerate(roles)
        if meanings[at].dtype == pl.String
        and (scan.is_text or role is Role.NUMBER or names[at] in scan.file.partitions)
    }
    facts = _ask(scan, {at: _questions(text, roles[at]) for at, text in texts.items()})
    for at in [at for at in texts if roles[at] is Role.KEY]:
        meanings[at] = _as_key(texts.pop(at), facts[at])

    untidy = {at: text for at, text in texts.items() if facts[at]["numbers"] < facts[at]["values"]}
    words = _ask(scan, {at: _word_questions(text) for at, text in untidy.items()})
    for at, found in words.items():
        present = _without_missing_words(texts[at])
        if found["truths"] == found["values"]:
            truths = present.str.to_lowercase().replace_strict(_TRUTH, return_dtype=pl.Boolean)
            meanings[at] = Meaning(truths, pl.Boolean if found["values"] else pl.Null)
        elif roles[at] is Role.LABEL and found["numbers"] < found["values"]:
            meanings[at] = Meaning(texts[at].str.normalize("NFC"), pl.String)
        else:
            texts[at] = present
            continue
        del texts[at]

    has_commas = any(words[at]["commas"] for at in texts if at in words)
    mark = decimal or ("comma" if has_commas else "point")
    if decimal is None and (has_commas or scan.separator == ";"):
        _check_mark_is_certain(scan, names, texts, mark)
    numbers = {at: _with_points(text) if mark == "comma" else text for at, text in texts.items()}
    again = [at for at in texts if at in words or mark == "comma"]
    facts |= _ask(scan, {at: _questions(numbers[at], roles[at]) for at in again})
    for at, text in numbers.items():
        if facts[at]["numbers"] < facts[at]["values"]:
            row, value = _first(scan, at, text.is_not_null() & _floats(text).is_null())
            raise InputError(
                f"{scan.file.name}, row {row}: {value!r} in the column {names[at]!r} is not a "
                f"number. Write plain numbers with a decimal {mark} and no thousands separators."
            )
        meanings[at] = _as_number(scan, names[at], text, facts[at])
    return meanings


def _ask(scan: Scan, questions: dict[int, dict[str, pl.Expr]]) -> dict[int, dict[str, Any]]:
    """The answers about each column, from one pass."""
    asked = {f"{at} {name}": q for at, some in questions.items() for name, q in some.items()}
    found = scan.collect(scan.rows.select(**asked)) if asked else pl.DataFrame()
    return {at: {n: found[f"{at} {n}"].item() for n in some} for at, some in questions.items()}


def _first(scan: Scan, at: int, wrong: pl.Expr) -> tuple[Any, ...]:
    found = scan.collect(scan.rows.filter(wrong).select(ROW, str(at)).head(1)).rows()
    if not found:
        raise InputError(f"{scan.file.name} changed while it was read. Run again when it is whole.")
    return found[0][0], found[0][1][:80]


def _floats(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Float64, strict=False)


def _integers(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Int128, strict=False)


def _questions(text: pl.Expr, role: Role) -> dict[str, pl.Expr]:
    if role is Role.KEY:
        same = text.cast(pl.Int64, strict=False).cast(pl.String) == text
        return {"values": text.count(), "integers": same.sum()}
    return {
        "values": text.count(),
        "numbers": _floats(text).count(),
        "integers": _integers(text).count(),
        "longest": text.str.len_bytes().max(),
    }


def _word_questions(text: pl.Expr) -> dict[str, pl.Expr]:
    present = _without_missing_words(text)
    return {
        "values": present.count(),
        "truths": text.str.to_lowercase().is_in(list(_TRUTH)).sum(),
        "numbers": _floats(present.str.replace(",", ".", literal=True)).count(),
        "commas": text.str.contains(r",[0-9]+([eE][+-]?[0-9]+)?$").sum(),
    }


def _without_missing_words(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.str.to_lowercase().is_in(_MISSING_WORDS)).then(text)


def _with_points(text: pl.Expr) -> pl.Expr:
    """The two marks change places, so that a thousands point makes the text no number."""
    return text.str.replace_many({",": ".", ".": ","})


def _check_mark_is_certain(
    scan: Scan, names: list[str], texts: dict[int, pl.Expr], mark: str
) -> None:
    """1,234 may be a thousand and more. One value such as 0,234 or 1,25 in the file settles it."""
    sign = "," if mark == "comma" else "."
    grouped = rf"^[+-]?[1-9][0-9]{{0,2}}[{sign}][0-9]{{3}}$"
    questions = {
        at: {
            "all": t.str.contains(sign, literal=True).sum(),
            "unsure": t.str.contains(grouped).sum(),
        }
        for at, t in texts.items()
    }
    counts = _ask(scan, questions)
    if any(found["all"] > found["unsure"] for found in counts.values()):
        return
    for at in (at for at, found in counts.items() if found["unsure"]):
        row, value = _first(scan, at, texts[at].str.contains(grouped))
        raise InputError(
            f"{scan.file.name}, row {row}: the {mark} in {value!r} in the column {names[at]!r} may "
            f"mark decimals or thousands. Pass --decimal {mark}, or remove thousands separators."
        )


def _as_key(text: pl.Expr, facts: dict[str, Any]) -> Meaning:
    if facts["integers"] < facts["values"]:
        return Meaning(text.str.normalize("NFC"), pl.String)
    return Meaning(text.cast(pl.Int64), pl.Int64 if facts["values"] else pl.Null)


def _as_number(scan: Scan, name: str, text: pl.Expr, facts: dict[str, Any]) -> Meaning:
    if not facts["values"]:
        return Meaning(text.cast(pl.Float64), pl.Null)
    whole, ends = _integers(text), {"low": 0, "high": 0}
    if facts["integers"] and facts["longest"] >= len(str(EXACT_INTEGERS)):
        [ends] = _ask(scan, {0: {"low": whole.min(), "high": whole.max()}}).values()
    if max(-ends["low"], ends["high"]) < EXACT_INTEGERS:
        dtype = pl.Int64 if facts["integers"] == facts["values"] else pl.Float64
        return Meaning(text.cast(dtype), dtype)
    if facts["integers"] == facts["values"]:
        for kind, low, high in ((pl.Int64, -(2**63), 2**63), (pl.UInt64, 0, 2**64)):
            if low <= ends["low"] and ends["high"] < high:
                return Meaning(text.cast(kind), kind)
    large = scan.rows.select(whole.alias("n")).filter(pl.col("n").abs() >= EXACT_INTEGERS)
    merged = pl.col("n").cast(pl.Float64).n_unique() < pl.col("n").n_unique()
    if scan.collect(large.select(merged)).item():
        raise InputError(
            f"{scan.file.name}: the column {name!r} has whole numbers that a float cannot tell "
            "apart, beside values that 64-bit integers cannot hold. Write them all as one kind."
        )
    return Meaning(text.cast(pl.Float64), pl.Float64)
