import os
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("contract")

from scoresweep import tuning  # noqa: E402
from sizes import SIZES, sized  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SLOWEST = "spark/", "test_wheel", "test_coverage", "test_contract", "test_process", "test_docs"


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the file of the most tests


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """With `--dist loadfile`, Spark's files count as one, so that they share their sessions."""
    from xdist.scheduler import LoadFileScheduling

    class SparkTogether(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return "spark" if nodeid.startswith("tests/spark/") else super()._split_scope(nodeid)

    return SparkTogether(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left to finish one alone."""
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(SLOWEST))


@pytest.fixture(autouse=True)
def usual_sizes_afterwards():
    """Nested patches may be undone in any order, and tiny sizes left behind stall later tests."""
    usual = dict(vars(tuning))
    yield
    vars(tuning).update(usual)


@pytest.fixture(params=SIZES)
def every_size(request):
    """Run the test with the usual sizes, and again through the threaded and large-input paths."""
    with sized(request.param):
        yield


@pytest.fixture(scope="session")
def reference_folder():
    folder = os.environ.get("SCORESWEEP_REFERENCE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SCORESWEEP_REFERENCE does not name the folder of published data")
    return Path(folder)


@pytest.fixture(scope="session")
def reference(reference_folder):
    return lambda name: pl.read_csv(reference_folder / f"{name}.csv", infer_schema_length=None)
