"""Which class each column of scores belongs to, by its name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from scoresweep.aliases import Array
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import shown

# A number, an acronym, or letters up to the next capital.
_WORD = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_LONGEST_AFFIX = 100

Words = tuple[Any, ...]


def in_order_of(
    labels: Array, columns: Sequence[Any], names: Sequence[Any], listed: bool = True
) -> list[Any]:
    """The column of each class: by name, and by position only where no name says otherwise.

    `listed` is whether the user gave `labels`, and so vouches for columns that name no class.
    """
    classes = labels.tolist()
    if len(columns) != len(classes) or _are_made_up(names):
        return list(columns)
    named = classes_named(names, classes)
    in_place = all(found in (None, own) for found, own in zip(named, classes, strict=True))
    # Names such as s0, s1, s2 may count the columns, whatever the classes are.
    counting = listed and _count_up(names)
    if set(named) == set(classes):
        if in_place or not counting:
            column_of = dict(zip(named, columns, strict=True))
            return [column_of[label] for label in classes]
    elif counting or (in_place and (listed or set(named) == {None})):
        return list(columns)
    other_way = "" if listed else f", or list the class of each column in {option('labels')}"
    raise InputError(
        f"The score columns {shown(names)} are named after classes, but not one each after "
        f"{shown(classes)}{' in that order' * counting}. Pass a dict from each class to its "
        f"column{other_way}."
    )


def paired_by_name(label_names: Sequence[Any], names: Sequence[Any], way_out: str) -> list[int]:
    """The place of each label column's score, as of `y_cat, y_dog` among `p_dog, p_cat`."""
    places = list(range(len(names)))
    if _are_made_up(label_names) or _are_made_up(names):
        return places
    *_, stems = _stems([str(name) for name in label_names])
    readings = [(labels, classes_named(names, labels)) for labels in (list(label_names), stems)]
    labels, named = max(readings, key=lambda reading: len({*reading[1]} - {None}))
    if len({*named} - {None}) == len(names):
        place_of = dict(zip(named, places, strict=True))
        return [place_of[label] for label in labels]
    if _count_up(names) or all(own in (None, labels[at]) for at, own in enumerate(named)):
        return places
    raise InputError(
        f"The score columns {shown(names)} are named after labels, but not one each after "
        f"{shown(label_names)}. {way_out}."
    )


def classes_named(names: Sequence[Any], classes: Sequence[Any]) -> list[Any]:
    """The class that each name points to, or None, by the reading that finds the most classes."""
    best: list[Any] = [None] * len(names)
    for found in _readings(names, classes):
        if len({*found} - {None}) > len({*best} - {None}):
            best = found
        if len({*best} - {None}) == min(len(names), len(classes)):
            break
    return best


def _readings(names: Sequence[Any], classes: Sequence[Any]) -> Iterator[list[Any]]:
    """From the strictest: the name itself, what is left within shared ends, some of its words."""
    exact = {key: label for label in classes for key in (label, str(label))}
    yield [exact.get(name) for name in names]
    loose: dict[Words, Any] = {}
    for label in classes:
        for key in {_words(str(label)), (label,)} - {()}:
            loose[key] = None if key in loose else label  # "a" and "A" are told apart only exactly
    texts = [str(name) for name in names]
    for stems in _stems(texts):
        yield [exact.get(stem, loose.get(_words(stem))) for stem in stems]
    worded = [_words(text) for text in texts]
    shared = set(worded[0]).intersection(*worded) if worded else set()
    yield [_within(tuple(word for word in own if word not in shared), loose) for own in worded]


def _stems(texts: list[str]) -> Iterator[list[str]]:
    """The texts without each start and end that they share. No number is cut in two."""
    starts, ends = _cuts(texts), _cuts([text[::-1] for text in texts])
    for start in starts:
        for end in ends:
            yield [text[start : len(text) - end] for text in texts]


def _cuts(texts: list[str]) -> list[int]:
    first, last = min(texts, default=""), max(texts, default="")
    return [
        cut
        for cut in range(min(len(first), _LONGEST_AFFIX) + 1)
        if first[:cut] == last[:cut]
        and not any(re.fullmatch(r"\d\d", text[cut - 1 : cut + 1]) for text in texts)
    ]


def _words(text: str) -> Words:
    """Regardless of case and punctuation, and of how a number is written."""
    return tuple(
        (float(word) if "." in word else int(word)) if word[-1].isdecimal() else word.casefold()
        for word in _WORD.findall(text[:1000])
    )


def _within(words: Words, classes: dict[Words, Any]) -> Any:
    """The class that the longest stretch of these words names."""
    for size in range(len(words), 0, -1):
        for start in range(len(words) - size + 1):
            if (found := classes.get(words[start : start + size])) is not None:
                return found
    return None


def _are_made_up(names: Sequence[Any]) -> bool:
    """Whether they are what pandas, Polars or Spark calls columns that have no names."""
    places = range(len(names))
    defaults = ([f"{start}{at}" for at in places] for start in ("column_", "field_", "_c"))
    return len(set(names)) < 2 or list(names) in ([*places], *defaults)


def _count_up(names: Sequence[Any]) -> bool:
    texts = [str(name) for name in names]
    counts = [[str(at + first) for at in range(len(names))] for first in (0, 1)]
    return texts not in counts and any(stems in counts for stems in _stems(texts))
