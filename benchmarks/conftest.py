"""The `race` fixture, the check against the baseline, and a last line for each row."""

import json
from pathlib import Path

import pytest

import scoresweep as ss
from racing import BY_HAND, LIBRARY, OURS, SCIKIT, Race, kind_of
from scoresweep.kernels.processors import own_family

BASELINE = Path(__file__).with_name("baseline.json")
_rows = {}


def pytest_addoption(parser):
    parser.addoption("--shrink", type=int, default=1, help="divide the rows by this, to try a row")
    parser.addoption("--folder", type=Path, help="where to keep large files between runs")
    parser.addoption("--renew-baseline", action="store_true", help="save the quick rows' ratios")


@pytest.fixture(scope="session")
def size(request):
    return lambda rows: max(rows // request.config.getoption("shrink"), min(rows, 1000))


@pytest.fixture
def race(benchmark, request):
    name = request.node.name.removeprefix("test_").removeprefix("call[").removesuffix("]")
    name = name.replace("[", "-")
    race = Race(benchmark, name, bool(request.node.get_closest_marker("readme")))
    _rows[name] = race.figures
    return race


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    yield
    is_trial = item.config.getoption("shrink") > 1 or item.config.getoption("benchmark_disable")
    if is_trial or not item.get_closest_marker("quick"):
        return
    name, ratio = item.funcargs["benchmark"].group, item.funcargs["race"].figures["ratio"]["value"]
    baseline = json.loads(BASELINE.read_text())
    if item.config.getoption("renew_baseline"):
        baseline[name] = round(ratio, 2)
        BASELINE.write_text(json.dumps(baseline, indent=1, sort_keys=True) + "\n")
    assert ratio >= baseline[name] / 2, f"{ratio:.2f}x is under half of {baseline[name]}x"


def pytest_benchmark_update_machine_info(machine_info):
    cpu = machine_info["cpu"]
    machine_info["summary"] = (
        f"{cpu.get('brand_raw')} (family {cpu.get('family')}, model {cpu.get('model')}), "
        f"{own_family()}, {ss.get_threads()} threads"
    )
    machine_info.pop("node")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if _rows:
        terminalreporter.section(config._benchmarksession.get_machine_info()["summary"])
    for name, figures in _rows.items():
        if "seconds" in figures:
            terminalreporter.line(" | ".join([name, *_cells(**figures)]))


def _cells(seconds, **figures):
    """Ours, the fastest rival of each kind, and the figures."""
    rivals = sorted(seconds.keys() - {OURS}, key=seconds.get, reverse=True)
    fastest = {kind_of(name): name for name in rivals}
    for name in OURS, *filter(None, map(fastest.get, (SCIKIT, LIBRARY, BY_HAND))):
        yield f"{name} {1000 * seconds[name]:.4g} ms"
    for name, figure in figures.items():
        verdict = f" ({'met' if figure['met'] else 'MISSED'}: {figure['target']})"
        yield f"{name} {figure['value']:.3g}{verdict if figure['target'] else ''}"
