"""One run of a command: the files that it reads and writes, and its options for the library."""

import os
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import click
import polars as pl

from scoresweep.cli.delimited import Dialect
from scoresweep.cli.exits import GATE_FAILED
from scoresweep.cli.files import File, find_files
from scoresweep.cli.gates import SIDE, Gates
from scoresweep.cli.output import Destination
from scoresweep.cli.reading import Result, over_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.printing import printable

# Where a command has one of these options, the library takes it under the same name.
_PASSED_ON = "direction", "weight", "weights_are", "trials", "amount", "missing"
_TAGS = "label", "model", "model_a", "model_b", "cutoff"
_LIMITS = "memory_limit", "spill_dir"


class Call:
    def __init__(self, given: dict[str, Any], default_form: str = "table") -> None:
        self.given, self.by, self.scores = (
            given,
            list(given["by"]),
            list(given.get("scores") or [given["score"]]),
        )
        self.labels: list[Any] = (
            list(label) if isinstance(label := given.get("label"), tuple) else [label]
        )
        given["label"] = one_or_list(self.labels)
        for flag, names in (("--score", self.scores), ("--by", self.by)):
            if len(set(names)) < len(names):
                raise InputError(f"{flag} names one column twice. Give each once.")
        self.gates = Gates(given.get("fail_under", ()), given.get("fail_over", ()))
        self.dialect = Dialect(*(given[name] for name in Dialect._fields))
        self.destination = Destination.of(given["output"], given.get("form", "html"), default_form)
        self.always = None if self["always_write"] is None else self._second_destination()

    def _second_destination(self) -> Destination:
        path, output = self["always_write"], self.destination.path
        if output is not None and os.path.realpath(path) == os.path.realpath(output):
            raise InputError("--always-write and -o name one file. Give each its own.")
        if (destination := Destination.of(path, default=self.destination.form)).path is None:
            raise InputError("--always-write takes a file. Without it, the table is printed.")
        return destination

    def __getitem__(self, name: str) -> Any:
        """None for an option that is not given, or that the command does not have."""
        return self.given.get(name)

    def files(self, *names: str) -> list[File]:
        def check(source: os.stat_result) -> None:
            for destination in filter(None, (self.destination, self.always)):
                destination.check_is_not(source)

        return find_files(names, check)

    def roles(self, label: Role = Role.LABEL, score: Role = Role.NUMBER) -> dict[str, Role]:
        roles = dict.fromkeys([*self.by, self["cluster"]], Role.KEY)
        roles |= dict.fromkeys(self.labels, label if self["trials"] is None else Role.NUMBER)
        roles |= dict.fromkeys(self.scores, score)
        roles |= dict.fromkeys([self["weight"], self["trials"], self["amount"]], Role.NUMBER)
        return {name: role for name, role in roles.items() if isinstance(name, str)}

    def read(
        self, work: Callable[[pl.LazyFrame], Result], roles: dict[str, Role] | None = None
    ) -> Result:
        """`work` may be started again, if the first rows of a text file were misleading."""
        return over_files(work, self.files(*self["files"]), roles or self.roles(), self.dialect)

    def row_options(self, rows: pl.LazyFrame) -> dict[str, Any]:
        options = {name: self[name] for name in _PASSED_ON if self[name] is not None}
        if self["pos_label"] is not None:
            options["pos_label"] = as_label(
                self["pos_label"], rows.collect_schema()[self.labels[0]]
            )
        return options

    def table_options(self, rows: pl.LazyFrame) -> dict[str, Any]:
        limits = {name: self[name] for name in _LIMITS if self[name] is not None}
        return {"by": self.by or None, **limits, **self.row_options(rows)}

    def finish(self, table: pl.DataFrame, ks_columns: Sequence[str] = ()) -> None:
        _note_lookalikes(table, self.by)
        tags = [name for name in _TAGS if name in table.columns]
        failed = self.gates.failures(table, list(dict.fromkeys([*self.by, *tags])), ks_columns)
        table, destination = table.drop(SIDE, strict=False), self.destination
        if self.always is not None:
            self.always.write_table(table, in_full=self.by)
        if not failed:
            return destination.write_table(table, in_full=self.by)
        # A failed run must not replace the thresholds that a good one left.
        if destination.form != "parquet":
            Destination(None, destination.form).write_table(table, in_full=self.by)
        if destination.path is not None:
            failed.append(f"{destination.path} was not written.")
        click.echo("\n".join(map(printable, failed)), err=True)
        raise click.exceptions.Exit(GATE_FAILED)


def one_or_list(values: Sequence[Any]) -> Any:
    """A list adds a column that names its members."""
    return values[0] if len(values) == 1 else list(values)


def as_label(text: str, dtype: pl.DataType) -> Any:
    """A typed label in the labels' type. What does not fit is left for the library to refuse."""
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        return text
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.lower(), text))
    except InvalidOperation:
        return text
    if not number.is_finite():
        return text
    return int(number) if number.adjusted() < 40 and number == int(number) else float(number)


def _note_lookalikes(table: pl.DataFrame, by: list[str]) -> None:
    """They stay apart: in an id, letter case is not a slip."""
    plain = pl.col("key").str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
    for name in (name for name in by if table.schema[name] == pl.String):
        keys = table.get_column(name).unique().sort().to_frame("key")
        twins = keys.filter(plain.is_duplicated()).sort(plain, maintain_order=True).to_series()
        if len(twins):
            note = f"Note: {twins[0]!r} and {twins[1]!r} in {name!r} are counted as two groups."
            click.echo(f"{note} If they are one, spell them alike.", err=True)
