"""Running the command line in this process."""

import json
import shlex

from click.testing import CliRunner

from scoresweep.cli import main


def run(arguments, code=0, stdin=None):
    result = CliRunner().invoke(main, shlex.split(arguments), input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def rows_of(arguments, **options):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(run(f"{arguments} --format json", **options).stdout, parse_constant=refuse)


def refusal(arguments, **options):
    result = run(arguments, code=2, **options)
    assert result.stdout == ""
    return result.stderr
