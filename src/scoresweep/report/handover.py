"""The policy file and the SQL of each model, for the page to fill in with its thresholds."""

from __future__ import annotations

from typing import Any

import polars as pl

from scoresweep.errors import InputError
from scoresweep.plot.style import group_name, short_names
from scoresweep.policy import Policy, templates
from scoresweep.policy.sql import DIALECTS as _EVERY_NAME
from scoresweep.report.embedding import packed
from scoresweep.report.models import Figures, Study
from scoresweep.report.wording import MAX_NAME
from scoresweep.rules import Recorded

DIALECTS: list[Any] = [name for name, dialect in _EVERY_NAME.items() if name == dialect.name]


def given_policy(study: Study) -> Policy | None:
    """It is handed back whole: with its fallback, and with groups that these rows lack."""
    rule, opening = study.own_rule, study.opening
    if not isinstance(rule, Recorded):
        return None
    return rule.policy(opening.keys, study.found.score_type.direction)


def listing(policy: Policy) -> list[tuple[str, str | None]]:
    """The name and threshold of each of its groups."""
    [band] = policy.contents.bands
    names = short_names(map(group_name, zip(*band.keys, strict=True)), MAX_NAME)
    pairs = zip([*names, "Any other"], band.filled, strict=True)
    return [(name, None if threshold is None else repr(threshold)) for name, threshold in pairs]


def packed_templates(studies: list[Study], keys: pl.DataFrame | None) -> str:
    """For `one` threshold, one for `each` row of the keys, and the policy that was `given`.

    The models differ in little but a name, so each piece of text stands once, in `texts`.
    """
    texts: dict[str, int] = {}

    def forms(study: Study, keys: pl.DataFrame | None, given: Policy | None = None) -> Figures:
        kind = study.found.score_type
        if keys is not None and "threshold" in keys.columns:
            return {"refusal": "A policy cannot have a key that is named 'threshold'. Rename it."}
        try:
            if given is not None:
                whole = {name: given.sql(study.name, name) for name in DIALECTS}
                found: Figures = {
                    n: {"parts": [t]} for n, t in {"file": given.to_json(), **whole}.items()
                }
            else:
                found = templates(keys, study.name, kind.direction, whole=kind.dtype.kind != "f")
        except InputError as error:  # the rest of the page is of use without it
            return {"refusal": str(error)}
        for form in found.values():
            form["parts"] = [texts.setdefault(part, len(texts)) for part in form["parts"]]
        return found

    models = [
        {
            "one": forms(study, None),
            "each": None if keys is None else forms(study, keys),
            "given": None if given is None else forms(study, None, given),
        }
        for study, given in zip(studies, map(given_policy, studies), strict=True)
    ]
    return packed({"texts": list(texts), "models": models})
