"""The manual's policy is the same from Python and from the shell."""

import re

import polars as pl

from command_line import run
from test_docs import ROOT, run_examples

PAGE = ROOT / "docs/shipping.md"


def test_python_and_the_shell_flag_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(PAGE, found := {})
    [block] = re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    for command in filter(None, block.replace("\\\n", "").splitlines()):
        assert run(command.removeprefix("scoresweep ")).exit_code == 0
    assert pl.read_parquet("decided.parquet")["action"].equals(found["decided"]["action"])
    assert pl.read_parquet("refused.parquet")["flag"].equals(found["refused"]["flag"])
