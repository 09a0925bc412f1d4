"""Every metric that is one number, by task and name.

An entry is a `Metric`, or a function from options to one. It then serves calls on data,
expressions, tables on every back end, the bootstrap, the command line, the laws and the benchmarks.
"""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from functools import partial as bind
from typing import Any, TypeAlias

import numpy as np

from scoresweep.aliases import Array, Value
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_count, check_number, described
from scoresweep.metrics import bins as binning
from scoresweep.metrics import lists, losses
from scoresweep.metrics.areas import Areas, PartialArea, RocAreas
from scoresweep.metrics.equal_errors import EqualErrors
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, SYNONYMS, confusion_metric
from scoresweep.metrics.metric import ANY_ROW, BOTH_CLASSES, TARGETS, Combined, Metric, TaskName
from scoresweep.multiclass import agreement, counts, views
from scoresweep.multiclass import areas as class_areas
from scoresweep.rules import Recorded, as_fixed

Entry: TypeAlias = Metric | Callable[..., Metric]

MAX_KS = 1_000
_TWO_CLASSES = "rows of two classes"
_AT_K = re.compile(r"(\w+)@([1-9][0-9]{0,14})")
_TOP_K = re.compile(r"top_([1-9][0-9]{0,8})_accuracy")

_loss = bind(Metric, formula=losses.mean_loss, high=math.inf, higher_is_better=False)
_error = bind(_loss, view=TARGETS)


def gini_of(roc_auc: Value) -> Value:
    return 2 * roc_auc - 1


def _summary_of(area: str) -> RocAreas:
    return RocAreas() if area in ("roc_auc", "ks") else Areas()


def _area_of(name: str, found: Partial) -> Array:
    both = (found["negatives"] > 0) & (found["positives"] > 0)
    return np.where(both, found[name], np.nan)


def _gini(found: Partial) -> Array:
    return gini_of(_area_of("roc_auc", found))


def _area(name: str) -> Metric:
    return Metric(_summary_of(name), bind(_area_of, name), defined_by=BOTH_CLASSES)


def _roc_auc(max_fpr: float | None = None) -> Metric:
    if max_fpr is None or check_number("max_fpr", max_fpr, 0, 1, "(]") == 1:
        return _area("roc_auc")
    area = PartialArea(float(max_fpr))
    return Metric(area, bind(_partial_area, area), defined_by=BOTH_CLASSES)


def _partial_area(area: PartialArea, found: Partial) -> Array:
    return area.standardised(found["area"])


def _root_mean_loss(found: Partial) -> Array:
    return np.sqrt(losses.mean_loss(found))


def _of_counts(name: str, found: Partial) -> Array:
    return confusion_metric(name, *(found[count] for count in COUNTS))


def _log_loss(class_weight: Any = None, *, pos_label: Any = ...) -> Metric:
    if class_weight is None:
        return _loss(losses.LogLoss())
    if isinstance(class_weight, str) and class_weight == "balanced":
        by_class = losses.LogLossByClass()
        return _loss(by_class, formula=by_class.balanced, defined_by=BOTH_CLASSES)
    weights = dict(class_weight) if isinstance(class_weight, Mapping) else {}
    # Until a call gives its `pos_label`, either label may be the positive one.
    positive = next(iter(weights), 1) if pos_label is ... else 1 if pos_label is None else pos_label
    if len(weights) != 2 or positive not in weights:
        raise InputError(
            f'class_weight must be "balanced" or a dict with a weight for {positive!r} and one for '
            f"the other label, not {described(class_weight)}."
        )
    pos, neg = (
        float(check_number("A class weight", weight, 0, math.inf, "[)"))
        for weight in (weights.pop(positive), *weights.values())
    )
    shift = -math.frexp(max(neg, pos))[1]  # exact, and keeps their products with weights in range
    return _loss(losses.LogLoss((math.ldexp(neg, shift), math.ldexp(pos, shift))))


def _calibration_error(bins: Any = 10, strategy: str = "uniform") -> Metric:
    return _loss(
        binning.calibration_bins(bins, strategy), formula=binning.calibration_gap, high=1.0
    )


def _places(k: int | None) -> float:
    return math.inf if k is None else float(check_count("k", k, 1))


def _at_k(kind: type[lists.OfPlaces], formula: Callable[..., Array], k: int) -> Metric:
    top = kind(_places(check_count("k", k, 1)))
    return lists.ListMetric(top, bind(formula, top), defined_by="a positive row")


def _first_hit(by_rank: bool, k: int | None = None) -> Metric:
    first = lists.FirstHit(_places(k), by_rank)
    return lists.ListMetric(first, first.mean, defined_by="a positive row")


def _hit_rate(k: int) -> Metric:
    return _first_hit(False, check_count("k", k, 1))


def _ndcg(k: int | None = None) -> Metric:
    gain, needs = lists.DiscountedGain(_places(k)), "a row with some relevance"
    return lists.ListMetric(gain, lists.over_ideal, lists.GRADED, defined_by=needs)


def _at_threshold(name: str) -> Callable[..., Metric]:
    rate = CONFUSION_METRICS[name]

    def entry(threshold: Any = None) -> Metric:
        if isinstance(rule := as_fixed(0.5 if threshold is None else threshold), Recorded):
            raise InputError("A metric takes one threshold. Pass a table of them as the cutoff.")
        return Metric(
            rule,
            bind(_of_counts, name),
            low=rate.low,
            higher_is_better=rate.direction > 0 if rate.direction else None,
            defined_by="rows in its denominator",
            at_cutoff=threshold is None,
        )

    return entry


def _of_predictions(formula: Callable[[Partial], Partial]) -> Metric:
    return Metric(counts.ClassCounts(), formula, views.PREDICTED)


def _class_rate(name: str, average: str) -> Metric:
    check_choice("average", average, counts.AVERAGES)
    return _of_predictions(bind(counts.averaged_rate, name, average))


def _agreement(formula: Callable[[Partial], Partial]) -> Metric:
    return replace(_of_predictions(formula), low=-1.0, defined_by=_TWO_CLASSES)


def _kappa(penalty: str | None = None) -> Metric:
    check_choice("penalty", penalty, (None, "linear", "quadratic"))
    if penalty is None:
        return _agreement(agreement.kappa)
    weighted = _agreement(bind(agreement.weighted_kappa, penalty))
    return replace(weighted, summary=agreement.ClassPairs(), view=views.GRADES)


def _class_area(name: str, average: str = "macro") -> Metric:
    check_choice("average", average, counts.AVERAGES)
    return Combined(
        _summary_of(name),
        bind(class_areas.mean_against_rest, name, average == "weighted"),
        views=views.pooled if average == "micro" else views.against_rest,
        defined_by={"macro": "rows of every class", "weighted": _TWO_CLASSES}.get(average, ANY_ROW),
    )


def _class_auc(average: str = "macro", multiclass: str = "ovr") -> Metric:
    check_choice("multiclass", multiclass, ("ovr", "ovo"))
    if multiclass == "ovr":
        return _class_area("roc_auc", average)
    check_choice("average", average, ("macro", "weighted"))
    formula = bind(class_areas.mean_against_one, average == "weighted")
    return Combined(RocAreas(), formula, views=views.against_one, defined_by=_TWO_CLASSES)


def _top_k(k: int = 2) -> Metric:
    return Metric(class_areas.TopK(check_count("k", k, 1)), losses.mean_loss, views.RANKS)


# Where tasks share a name, the first that takes the options is meant, unless the task is known.
CATALOGUE: dict[TaskName, dict[str, Entry]] = {
    "binary": {
        "roc_auc": _roc_auc,
        "average_precision": _area("average_precision"),
        "pr_auc": _area("pr_auc"),
        "ks": _area("ks"),
        "gini": replace(_area("roc_auc"), formula=_gini, low=-1.0),
        "equal_error_rate": _loss(EqualErrors(), formula=dict, high=1.0, defined_by=BOTH_CLASSES),
        "log_loss": _log_loss,
        "brier": _loss(losses.Brier(), high=1.0),
        "calibration_error": _calibration_error,
        "mean_score": Metric(losses.MeanScore(), losses.MeanScore.mean, higher_is_better=None),
        "calibration_ratio": _loss(
            losses.MeanScore(),
            formula=losses.MeanScore.calibration_ratio,
            higher_is_better=None,
            defined_by="a positive row",
        ),
        "normalized_entropy": _loss(
            losses.Entropy(), formula=losses.Entropy.normalized, defined_by=BOTH_CLASSES
        ),
        "ndcg": _ndcg,
        "reciprocal_rank": bind(_first_hit, True),
        "hit_rate": _hit_rate,
        "precision_at_k": bind(_at_k, lists.TopPositives, lists.TopPositives.precision),
        "recall_at_k": bind(_at_k, lists.TopPositives, lists.TopPositives.recall),
        "average_precision_at_k": bind(_at_k, lists.TopPrecisions, lists.TopPrecisions.mean),
        **{name: _at_threshold(name) for name in CONFUSION_METRICS},
    },
    "regression": {
        "mae": _error(losses.AbsoluteError()),
        "mse": _error(losses.SquaredError()),
        "rmse": _error(losses.SquaredError(), formula=_root_mean_loss),
        "mape": _error(losses.RelativeError()),
        "msle": _error(losses.SquaredLogError()),
        "pinball": lambda quantile=0.5: _error(losses.Pinball(quantile)),
        "huber": lambda delta=1.0: _error(losses.Huber(delta)),
        "tweedie": lambda power=0.0: _error(losses.Tweedie(power)),
        "r2": Metric(
            losses.ExplainedScatter(),
            losses.ExplainedScatter.r2,
            TARGETS,
            low=-math.inf,
            defined_by="targets that are not all equal",
        ),
    },
    "multiclass": {
        "accuracy": _class_rate("recall", "micro"),
        "majority_accuracy": _of_predictions(counts.majority_accuracy),
        "balanced_accuracy": _class_rate("recall", "macro"),
        **{rate: bind(_class_rate, rate) for rate in counts.CLASS_RATES},
        **{f"{a}_{r}": _class_rate(r, a) for a in counts.AVERAGES for r in counts.CLASS_RATES},
        "jaccard": bind(_class_rate, "jaccard"),
        "mcc": _agreement(agreement.mcc),
        "kappa": _kappa,
        "roc_auc": _class_auc,
        "ovo_roc_auc": _class_auc("macro", "ovo"),
        "weighted_ovo_roc_auc": _class_auc("weighted", "ovo"),
        "average_precision": bind(_class_area, "average_precision"),
        **{
            f"{average}_{area}": _class_area(area, average)
            for area in ("roc_auc", "average_precision")
            for average in ("weighted", "micro")
        },
        "top_k_accuracy": _top_k,
        "log_loss": _loss(losses.LogLoss(), view=views.TRUE_PROBABILITIES),
        "brier": _loss(losses.MeanValue(), view=views.SQUARED_ERRORS, high=2.0),
        "calibration_error": lambda bins=10, strategy="uniform": replace(
            _calibration_error(bins, strategy), view=views.CONFIDENCES
        ),
    },
}


def metric(name: str, alias: str | None = None, **options: Any) -> Metric:
    """A metric with options, for `metrics=`, the bootstrap and the training libraries.

    Parameters
    ----------
    name : str
        The name of a metric, such as "roc_auc". The words of other fields work too: "auroc",
        "auprc", "sensitivity", "tpr", "tnr", "ppv", "dice" and "iou".
    alias : str, optional
        The name of its column in a table. By default it is `name`. A metric that is asked for
        twice is named by its options, as "ndcg@5".
    **options
        Those of the function of that name, such as `max_fpr` or `k`. A list as `k` gives a column
        for each. A metric of flagged rows, such as "precision", takes a `threshold`.

    Returns
    -------
    Metric

    Examples
    --------
    >>> metric("roc_auc", max_fpr=0.01, alias="pauc")
    metric('roc_auc', max_fpr=0.01, alias='pauc')
    """
    if not (alias is None or (isinstance(alias, str) and alias)):
        raise InputError(f"alias must be the name of a column, not {described(alias)}.")
    task = tasks_of(name, options)[0]
    first, *_ = (_build(task, name, alias, one, ...) for one in for_each_k(options))
    return replace(first, options={**first.options, **options})


def for_each_k(options: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    if not is_several(options.get("k")):
        return [options]
    if not 0 < len(options["k"]) <= MAX_KS:
        raise InputError(f"k must list from 1 to {MAX_KS:,} numbers, not {len(options['k']):,}.")
    return [{**options, "k": check_count("k", k, 1)} for k in options["k"]]


def is_several(k: object) -> bool:
    return isinstance(k, list | tuple | range) or getattr(k, "ndim", 0) == 1


def resolve_all(
    wanted: Iterable[str | Metric], task: TaskName, pos_label: Any = None
) -> list[Metric]:
    """A metric for each column of a table. One that comes twice is named by its options."""
    found = []
    for one in wanted:
        if isinstance(one, Metric) and is_several(one.options.get("k")):
            for own in for_each_k(one.options):
                found.append(lookup(task, one.name, pos_label, f"{one.column}@{own['k']}", **own))
        else:
            found.append(resolve(one, task, pos_label))

    def named(one: Metric) -> Metric:
        given = ",".join(str(value) for value in one.options.values() if value is not None)
        twice = any(o.column == one.column and repr(o) != repr(one) for o in found)
        by_options = given and twice and one.alias in (None, *SYNONYMS)
        return replace(one, alias=f"{one.column}@{given}") if by_options else one

    return [*map(named, found)]


def _meant(name: Any) -> tuple[Any, dict[str, int]]:
    """The catalogue's name for another field's word, and the `k` in a name such as "ndcg@5"."""
    if not isinstance(name, str):
        return name, {}
    if not (short := _AT_K.fullmatch(name)):
        return SYNONYMS.get(name, name), {}
    at_k = f"{short[1]}_at_k"
    return at_k if at_k in NAMES else short[1], {"k": int(short[2])}


def resolve(wanted: str | Metric, task: TaskName, pos_label: Any = None) -> Metric:
    """A name or a metric as this task means it."""
    if not isinstance(wanted, Metric):
        return lookup(task, wanted, pos_label)
    return lookup(task, wanted.name, pos_label, wanted.alias, **wanted.options)


def lookup(
    task: TaskName, name: str, pos_label: Any = None, alias: str | None = None, /, **options: Any
) -> Metric:
    if task not in tasks_of(name, options):
        if task in _signatures(_meant(name)[0]):
            raise _wrong_options(name, options, [task])
        raise InputError(
            f"{name} is not a {task} metric. Leave it out, or evaluate once for each task."
        )
    return _build(task, name, alias, options, pos_label)


def tasks_of(name: Any, options: Mapping[str, Any]) -> list[TaskName]:
    """The tasks that have a metric of this name, with these options."""
    name, implied = _meant(name)
    options = {**implied, **options}
    known = _signatures(name) if isinstance(name, str) else {}
    if not known:
        check_choice("Each metric", name, NAMES)
    tasks = [task for task, (takes, needs) in known.items() if needs <= options.keys() <= takes]
    if not tasks:
        raise _wrong_options(name, options, list(known))
    return tasks


def is_metric(name: str) -> bool:
    return bool(_signatures(_meant(name)[0]))


def _entry(task: TaskName, name: str) -> Entry | None:
    if task == "multiclass" and (top := _TOP_K.fullmatch(name)):
        return _top_k(int(top[1]))
    return CATALOGUE[task].get(name)


@cache
def _parameters(entry: Callable[..., Metric]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(entry).parameters


@cache
def _signatures(name: str) -> dict[TaskName, tuple[set[str], set[str]]]:
    """For each task with this name, the options that it takes and those that it needs."""
    found = {}
    for task in CATALOGUE:
        if (entry := _entry(task, name)) is not None:
            given = {} if isinstance(entry, Metric) else _parameters(entry)
            needed = {option for option, about in given.items() if about.default is about.empty}
            found[task] = set(given) - {"pos_label"}, needed
    return found


def _build(
    task: TaskName, name: str, alias: str | None, options: Mapping[str, Any], pos_label: Any
) -> Metric:
    meant, implied = _meant(name)
    if meant != name:  # its column keeps the caller's word
        name, alias, options = meant, alias or name, {**implied, **options}
    entry = _entry(task, name)
    assert entry is not None
    if not isinstance(entry, Metric):
        labelled = {"pos_label": pos_label} if "pos_label" in _parameters(entry) else {}
        entry = entry(**options, **labelled)
    return replace(entry, name=name, task=task, alias=alias, options=options)


def _wrong_options(name: str, options: Mapping[str, Any], tasks: list[TaskName]) -> InputError:
    ways = []
    for task in tasks:
        takes, needs = _signatures(_meant(name)[0])[task]
        names = ", ".join(sorted(takes)) or "no options"
        ways.append(f"As a {task} metric it {'needs' if needs else 'takes'} {names}.")
    given = ", ".join(options) or "no options"
    return InputError(f"{name} cannot be used with {given}. {' '.join(ways)}")


NAMES = tuple(dict.fromkeys(name for entries in CATALOGUE.values() for name in entries))
# The binary and regression metrics with their default options, but for those of a cutoff.
METRICS = {
    name: found
    for task in ("binary", "regression")
    for name in CATALOGUE[task]
    if not _signatures(name)[task][1] and not (found := lookup(task, name)).at_cutoff
}
