"""`help()` is enough to make any public call, and tab completion offers nothing else."""

import dataclasses
import inspect
import re
import rlcompleter
import subprocess
import sys

import pytest

import scoresweep as ss
from scoresweep import plot, report, sklearn, spark

MODULES = ss, plot, report, sklearn, spark
NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}
CLASSES = {
    name: one
    for name, one in NAMES.items()
    if inspect.isclass(one) and not issubclass(one, BaseException)
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def members(kind):
    """Its public names, less those that it inherits from another library."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("scoresweep.")]
    return {name for name in public(kind) if any(name in vars(base) for base in ours)}


FUNCTIONS = {name: one for name, one in NAMES.items() if inspect.isfunction(one)} | {
    f"{name}.{member}": one
    for name, kind in CLASSES.items()
    for member in sorted(members(kind))
    if callable(one := getattr(kind, member))
}


def described(thing, section):
    """The names that have an entry, with some text, in this section of its docstring."""
    text = (inspect.getdoc(thing) or "").partition(f"\n{section}\n{'-' * len(section)}\n")[2]
    text = re.split(r"\n\n\w+\n-+\n", text)[0]
    heads = re.findall(r"^(\S[^:\n]*?)(?: :.*)?\n +\S", text, re.MULTILINE)
    return sorted(name.lstrip("*") for head in heads for name in head.split(", "))


def parameters(function):
    return sorted(name for name in inspect.signature(function).parameters if name != "self")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_each_parameter_once_and_its_result_and_has_an_example(name):
    function = FUNCTIONS[name]
    text = inspect.getdoc(function) or ""
    assert described(function, "Parameters") == parameters(function)
    assert "\nReturns\n" in text or inspect.signature(function).return_annotation in (None, "None")
    assert "\nExamples\n--------\n" in text


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_parameters_and_attributes_and_has_an_example(name):
    kind = CLASSES[name]
    wanted = members(kind)
    if kind not in (ss.Metric, ss.ConfusionMatrix):  # only functions make these
        wanted |= {one for one in parameters(kind) if not one.startswith("_")}
    for member in members(kind):
        found = inspect.getattr_static(kind, member, None)
        if hasattr(found, "__get__") and found.__doc__ and found.__doc__ != type(found).__doc__:
            wanted.remove(member)
    assert wanted - {*described(kind, "Parameters"), *described(kind, "Attributes")} == set()
    assert "\nExamples\n--------\n" in inspect.getdoc(kind)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_lists_public_names_only(module):
    inside = {"plot", "report", "sklearn", "spark"} if module is ss else set()
    assert public(module) == {*module.__all__, *inside}


def test_listing_may_be_the_first_use_and_needs_no_extra():
    program = "import scoresweep as ss; print(*(name for name in dir(ss) if name[0] != '_'))"
    listed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert set(listed.split()) == set(ss.__all__)


def completions(thing):
    """What Python's own completer offers. Beside `dir`, it looks at the class and at each base."""
    matches = rlcompleter.Completer({"thing": thing}).attr_matches("thing.")
    return {match.removeprefix("thing.").rstrip("()") for match in matches if "._" not in match}


@pytest.mark.parametrize(
    "rule",
    [
        ss.AtPrevalence(),
        ss.Budget(rows=1),
        ss.MaxFBeta(),
        ss.Maximize("f1"),
        ss.MinCost(),
        ss.SharedBudget(rows=1),
    ],
    ids=repr,
)
def test_a_rule_completes_to_its_parameters(rule):
    expected = {field.name for field in dataclasses.fields(rule) if field.init}
    assert completions(rule) == public(rule) == public(type(rule)) == expected


def test_a_metric_and_a_policy_hide_what_the_engine_calls():
    assert completions(ss.metric("f1")) == {"name", "options", "column", "higher_is_better"}
    policy = ss.Policy(0.5)
    hidden = {name for name in object.__dir__(policy) if name[0] != "_"} - completions(policy)
    assert hidden == {"contents", "for_model", "of"}
