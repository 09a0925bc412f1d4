import subprocess
import sys
from pathlib import Path

import pytest


def test_a_type_checker_sees_floats_for_data_and_expressions_for_names():
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "tests/typed_usage.py"]
    found = subprocess.run(
        command, cwd=Path(__file__).parent.parent, capture_output=True, text=True
    )
    assert found.stdout.startswith("Success"), found.stdout
