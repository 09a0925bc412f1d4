"""One run of a command: the files that it reads and writes, and its options for the library."""

import os
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

import click
import polars as pl

from scoresweep.cli.delimited import TextFormat
from scoresweep.cli.exits import GATE_FAILED
from scoresweep.cli.files import File, find_files
from scoresweep.cli.formats import WHOLE
from scoresweep.cli.gates import SIDE, Gates
from scoresweep.cli.output import Destination
from scoresweep.cli.reading import Returned, over_files, scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.printing import printable
from scoresweep.query.count_lines import check_count_columns, is_counts_table

# Where a command has one of these options, the library takes it under the same name.
_PASSED_ON = "direction", "weight", "weights_are", "trials", "amount", "missing"
_TAGS = "label", "model", "model_a", "model_b", "cutoff", "level"
_FOR_TABLES = "memory_limit", "spill_dir", "totals", "window"


class Invocation:
    def __init__(self, given: dict[str, Any], default_form: str = "table") -> None:
        self.given, self.by, self.scores = (
            given,
            list(given["by"]),
            list(given.get("scores") or [given.get("score")]),
        )
        self.labels: list[Any] = (
            list(label or [None]) if isinstance(label := given.get("label"), tuple) else [label]
        )
        if "label" in given and (self.labels == [None]) != (self.scores == [None]):
            raise InputError("Give both --label and --score, or neither for a counts table.")
        given["label"] = one_or_list(self.labels)
        for flag, names in (("--score", self.scores), ("--by", self.by)):
            if len(set(names)) < len(names):
                raise InputError(f"{flag} names one column twice. Give each once.")
        self.gates = Gates(
            given.get("fail_under", ()), given.get("fail_over", ()), bool(self["fail_if_worse"])
        )
        self.dialect = TextFormat(**{key: given[key] for key in TextFormat._fields if key in given})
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

    @cached_property
    def data(self) -> list[File]:
        """Found once, since standard input can be read only once."""
        return self.files(*self["files"])

    def roles(self, label: Role = Role.LABEL, score: Role = Role.NUMBER) -> dict[str, Role]:
        roles = dict.fromkeys([*self.by, self["cluster"]], Role.KEY)
        roles |= dict.fromkeys(self.labels, label if self["trials"] is None else Role.NUMBER)
        roles |= dict.fromkeys(self.scores, score)
        roles |= dict.fromkeys([self["weight"], self["trials"], self["amount"]], Role.NUMBER)
        return {name: role for name, role in roles.items() if isinstance(name, str)}

    def read(
        self, work: Callable[[pl.LazyFrame], Returned], roles: dict[str, Role] | None = None
    ) -> Returned:
        """`work` may be started again, if the first rows of a text file were misleading."""
        files, roles = self.data, roles or self.roles()
        if is_counted := self.scores == [None]:
            roles = self._count_roles(self.column_names(files), self.by)
        return over_files(work, files, roles, self.dialect._replace(is_own_output=is_counted))

    def read_with_reference(
        self, work: Callable[[pl.LazyFrame, pl.LazyFrame], Returned], *unused: str | None
    ) -> Returned:
        """The reference is a counts table or has the same columns. It may lack keys or `unused`."""
        files = self.files(self["reference"])
        names = self.column_names(files)
        pooled = {*(self["window"] or ()), *(key for key in self.by if key not in names)}
        absent = pooled | ({*unused} - {*names})
        roles = {name: role for name, role in self.roles().items() if name not in absent}
        if is_counted := is_counts_table(names, self["label"], self.scores[0] or "score"):
            roles = self._count_roles(names, [key for key in self.by if key not in pooled])
        elif self.scores == [None]:
            check_count_columns(self.column_names(self.data))
            raise InputError(
                f"The data is a counts table, so the reference must be one too. Count the rows of "
                f"{files[0].name} with `scoresweep counts` first."
            )
        dialect = self.dialect._replace(is_own_output=is_counted)

        def with_reference(rows: pl.LazyFrame) -> Returned:
            return over_files(lambda before: work(rows, before), files, roles, dialect)

        return self.read(with_reference)

    def column_names(self, files: list[File]) -> list[str]:
        scans = (
            scan_files([file], {WHOLE: Role.AS_WRITTEN}, self.dialect, False) for file in files
        )
        found = (name.strip() for scan in scans for name in scan.unnest(WHOLE).collect_schema())
        return list(dict.fromkeys(found))

    def _count_roles(self, names: list[str], keys: list[str]) -> dict[str, Role]:
        """A column that any file has is read from all, so that tables of two kinds do not mix."""
        own = check_count_columns(names)
        roles = {name: Role.KEY if name == "direction" else Role.NUMBER for name in own}
        return dict.fromkeys(keys, Role.KEY) | roles

    def row_options(self, rows: pl.LazyFrame) -> dict[str, Any]:
        options = {name: self[name] for name in _PASSED_ON if self[name] is not None}
        for name in ("pos_label", "ignore"):
            if self[name] is not None and self["label"] is None:
                options[name] = self[name]  # for the library to refuse
            elif self[name] is not None:
                options[name] = as_label(self[name], rows.collect_schema()[self.labels[0]])
        return options

    def table_options(self, rows: pl.LazyFrame) -> dict[str, Any]:
        own = {name: self[name] for name in _FOR_TABLES if self[name] is not None}
        return {"by": self.by or None, **own, **self.row_options(rows)}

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
