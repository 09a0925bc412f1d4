"""The table of `drift`: each group's scores against the whole reference, or its own past."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import pl
from scoresweep.backends.calls import Opened, TableCall
from scoresweep.backends.kinds import is_table
from scoresweep.backends.opening import open_table
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import run_offsets
from scoresweep.engine.summary import RowSummary, Summary, by_group, take
from scoresweep.errors import InputError, option
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.bins import Binning, RankedBins, lift_bins
from scoresweep.metrics.formulas import confusion_metric
from scoresweep.metrics.masses import Masses
from scoresweep.metrics.metric import Need, View
from scoresweep.monitoring.earlier import Earlier, in_the_reference
from scoresweep.monitoring.reference import Reference, as_compared, read_unlabelled
from scoresweep.monitoring.stability import BinnedDrift, Moments, Shift, following
from scoresweep.query.count_lines import is_counts_table
from scoresweep.query.models import Tags, listed, paired
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.rules import Rule, as_rule
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.multiple import holm

UNLABELLED = View(read_unlabelled)
_MODEL, _TYPE, _KEY, _MASS, _SQUARES = (
    f"__scoresweep_{name}" for name in ("model", "type", "key", "mass", "squares")
)


@dataclass(frozen=True, eq=False)
class Drift(Question):
    reference: Reference
    rule: Rule | None
    confidence: Confidence

    @property
    def _compared(self) -> View:
        return View(read_unlabelled, as_compared, (self.reference.runs.score_type,))

    def needs(self) -> list[Need]:
        rules = [] if self.rule is None else [self.rule]
        return [
            *((UNLABELLED, one) for one in (Moments(), *rules)),
            (self._compared, BinnedDrift()),
        ]

    def for_groups(
        self, summaries: list[Summary], keys: pl.DataFrame | None, score_type: ScoreType
    ) -> list[Summary]:
        if summaries != [BinnedDrift()]:
            return summaries
        past = self.reference.seen_by(score_type)
        past.distribution  # noqa: B018  (found now, or each thread would find it)
        return [BinnedDrift(past, self.reference.matching(keys))]

    def columns(self, found: Findings) -> Columns:
        moments, groups = found.of(Moments(), UNLABELLED), found.groups
        past = self.reference.seen_by(found.score_type)
        with np.errstate(all="ignore"):
            shift = Shift(past, found.of(BinnedDrift(), self._compared), moments)
            moved = {
                "psi": shift.psi(),
                "ks": shift.ks(),
                "p_value": shift.p_values(self.confidence),
            }
        columns = {
            "rows": by_group(moments, "mass", groups, 0),
            **found.dropped(),
            "mean_score": by_group(moments, "mean", groups),
            **{name: by_group(moved | {"group": shift.groups}, name, groups) for name in moved},
        }
        if self.rule is not None:
            chosen = self.rule.choose(found.of(self.rule, UNLABELLED), groups, found.score_type)
            rates = confusion_metric("flag_rate", *chosen.counts)
            columns["flag_rate"] = np.where(chosen.found, rates, np.nan)
        columns["p_value"] = columns.pop("p_value")  # last, so that no other column has moved
        return only(found.present(columns["rows"]), columns)

    def adjusted(self, table: pl.DataFrame) -> pl.DataFrame:
        if table["rows"].sum() and table["psi"].null_count() == table.height:
            raise NoPastError(
                "The data and the reference have no group in common by "
                f"{', '.join(map(repr, self.reference.keys.columns))}. To compare with all of its "
                "rows, drop a key such as the day from the reference."
            )
        adjusted = pl.Series("p_value", holm(table["p_value"].to_numpy()), nan_to_null=True)
        return pl.DataFrame([adjusted if one.name == "p_value" else one for one in table])


class NoPastError(InputError):
    """No group of the data is in the reference."""


def drift_since(
    call: TableCall,
    data: Any,
    score: Any,
    reference: Any,
    bins: Binning,
    threshold: Any,
    confidence: Confidence,
) -> Any:
    binning, rules = lift_bins(bins), [] if threshold is None else [as_rule(threshold)]
    if not all(isinstance(rule, RowSummary) for rule in rules):
        raise InputError(
            f"{option('threshold')} must be one that was chosen earlier: a number, a Cutoff, a "
            f"Policy or a table from evaluate, not the rule {threshold!r}."
        )
    if reference is None:
        raise InputError(f"Pass the scores or the table to compare with as {option('reference')}.")
    table = open_table(data, call.memory_limit, call.spill_dir)
    now = Opened(call, table, None, score)
    if score is None or _names_counts(now):
        call, table, _, score = now = call.opened(data, None, None)
    scores, earlier = table.resolve(score), None
    if is_table(reference):
        earlier = Earlier.of(now, reference, all_keys=False)
        call = now.with_direction(earlier.opened.call.options.direction).call
    call = call._replace(options=following(reference, call.options, rules))
    if earlier is not None:
        earlier = earlier._replace(opened=earlier.opened.with_direction(call.options.direction))
        names = [field.name for field, _ in _tagged(scores)]
        references = [*_references_in(earlier, names, binning)]
    else:
        shared = Reference.of_scores(reference, binning, call.options.reader())
        references = [shared] * len(listed(scores, "score"))

    def plan(options: RowOptions) -> Plan:
        models = []
        for (field, tags), own in zip(_tagged(scores), references, strict=True):
            rule = rules[0].for_model(tags, field.name) if rules else None
            models.append(Model(Drift(own, rule, confidence), (field,), tags))
        return Plan(models, options)

    return call.run(table, plan)


def _names_counts(now: Opened) -> bool:
    """Whether the score that is named is that of a counts table, whose lines are not rows."""
    call, table, _, score = now
    is_plain = isinstance(score, str) and call.options.weight is call.options.trials is None
    return is_plain and is_counts_table(table.column_names(), None, score)


def _tagged(scores: Any) -> list[tuple[Field, Tags]]:
    return [(Field(source, "score"), tags) for _, source, tags in paired("", scores)]


@dataclass(frozen=True)
class _Counted(Question):
    """A line for each distinct score of each group."""

    def needs(self) -> list[Need]:
        return [(UNLABELLED, Masses())]

    def columns(self, found: Findings) -> Columns:
        steps = found.of(Masses(), UNLABELLED)
        steps = take(steps, steps["negatives"].nonzero()[0])
        sums = {_MASS: steps["negatives"], _SQUARES: steps["negative_squares"]}
        return {"group": steps["group"], _TYPE: found.score_type.value, _KEY: steps["key"], **sums}


def _references_in(earlier: Earlier, names: list[str], binning: RankedBins) -> Iterator[Reference]:
    """For each of the scores with these names."""
    call, before, _, score = earlier.opened

    def plan(scores: Any, options: RowOptions) -> Plan:
        fields = {field.name: field for field, _ in _tagged(scores)}
        if before.counts:  # its one score serves every model
            fields = dict.fromkeys(names, *fields.values())
        if lacking := [name for name in names if name not in fields]:
            raise InputError(f"There is no column {lacking[0]!r}.")
        return Plan([Model(_Counted(), (fields[n],), {_MODEL: n}) for n in names], options)

    with in_the_reference():
        found = before.collect(call.run(before, plan, score))
    for name in names:
        lines = found.filter(pl.col(_MODEL) == name) if names[1:] else found
        if not lines.height:
            raise InputError("The reference has no rows. Pass the scores to compare with.")
        own = pl.DataFrame(lines.get_columns()[: found.columns.index(_MODEL)])
        codes = number_groups(own)[1].codes
        offsets = np.array([0, lines.height]) if codes is None else run_offsets(codes)
        score_type = ScoreType(lines[_TYPE][0], call.options.direction or "higher")
        mass = np.array([lines[_MASS].to_numpy(), lines[_SQUARES].to_numpy()])
        bounds = np.append(offsets, np.full(len(offsets) - 1, lines.height))
        runs = Runs.of(
            lines[_KEY].to_numpy().astype(score_type.key_dtype), mass, bounds, score_type, True
        )
        yield Reference(own[offsets[:-1]] if own.width else own, runs, binning, earlier.levels)
