"""Real Spark sessions of three kinds, one at a time."""

import importlib.util
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

SPARK_FOLDER = Path(__file__).parent


def pytest_collection_modifyitems(items):
    reason = None
    if importlib.util.find_spec("pyspark") is None:
        reason = "PySpark is not installed"
    elif not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        reason = "Spark needs Java 17 or later"
    for item in items:
        if reason and SPARK_FOLDER in item.path.parents:
            item.add_marker(pytest.mark.skip(reason=reason))


SESSIONS = {
    # Two attempts for each task, so that one can fail.
    "local": lambda builder: builder.master("local[2,2]"),
    "cluster": lambda builder: builder.master("local-cluster[2,1,1024]"),
    "connect": lambda builder: builder.remote("local[2,2]").config(
        "spark.connect.grpc.binding.address", "127.0.0.1"
    ),
}


@pytest.fixture(scope="package", params=SESSIONS)
def spark(request, tmp_path_factory):
    import pyspark
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        # These JVMs are too short-lived to repay the optimising compiler or a parallel collector.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_WORKER_DIR", str(tmp_path_factory.mktemp("workers")))
        builder = (
            SparkSession.Builder()
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.sql.shuffle.partitions", "4")
            .config("spark.locality.wait", "0")
            .config("spark.sql.session.timeZone", "Asia/Tokyo")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        )
        interrupt_handler = signal.getsignal(signal.SIGINT)
        session = SESSIONS[request.param](builder).getOrCreate()
        yield session
        session.stop()
        signal.signal(signal.SIGINT, interrupt_handler)  # Spark leaves its own in place
        # The JVM keeps its first settings, so the next kind of session needs a new one.
        if gateway := SparkContext._gateway:
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None
