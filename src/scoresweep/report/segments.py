"""What the report says about one model in each of the largest segments."""

from __future__ import annotations

import math

from scoresweep.aliases import Array
from scoresweep.engine.summary import Summary
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SQUARES
from scoresweep.plot.gathering import Found
from scoresweep.report import ranking
from scoresweep.report.models import Figures, Study, as_text
from scoresweep.uncertainty.delong import DeLong

_ADDED = "negatives", "positives", "positive_amount"


def reading(study: Study) -> list[Summary]:
    rule = study.own_rule
    return [study.tallies, DeLong(study.confidence), *([rule] if rule else [])]


def figures(study: Study, found: Found, shown: Array) -> Figures:
    """`own` is the sum over the segments at their own thresholds, if each has one."""
    rule, own = study.own_rule, None
    covered = sum(found[rule][name].sum() for name in COUNTS) if rule else 0
    if rule and math.isclose(covered, study.found.masses().sum(), rel_tol=1e-12):
        names = (name for name in (*COUNTS, *AMOUNTS, *SQUARES) if name in found[rule])
        own = study.measures({name: found[rule][name].sum(keepdims=True) for name in names})
    return {"own": own, "segments": [_segment(study, found.group(at)) for at in shown]}


def _segment(study: Study, found: Found) -> Figures:
    added, rule, own = study.tallies.added(found[study.tallies]), study.own_rule, None
    if rule and len(found[rule]["group"]):
        chosen = found[rule]
        own = {name: chosen[name][0] for name in (*COUNTS, *AMOUNTS) if name in chosen}
        [own["threshold"]] = as_text(chosen["threshold"])
    return {
        **ranking.areas(DeLong(study.confidence), found),
        "mass": found.masses().sum(),
        "positive_mass": found.masses()[1, 0],
        "added": {name: added[name] for name in _ADDED if name in added},
        "own": own,
    }
