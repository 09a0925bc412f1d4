"""Which of a folder's files count, by their names and by their writer's log."""

import glob
import json
import re
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path

from scoresweep.errors import InputError

DELTA_LOG, STREAMING_LOG = "_delta_log", "_spark_metadata"
# These mark a folder in which some files hold deleted or superseded rows.
TABLE_LOGS = {
    f"{DELTA_LOG}/*": "Delta",
    ".hoodie/*": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}
_NOT_DATA = ".crc", ".html", ".md"
_TRANSACTION = re.compile(r"-tid-(\d+)-")  # in the name of a file that Databricks wrote


def within_table(kind: str, folder: str) -> InputError:
    way = "Name that folder itself" if kind == "Delta" else "Export it to Parquet first"
    return InputError(
        f"The files in the {kind} table {folder!r} may hold deleted or repeated rows. {way}."
    )


def check_outside_tables(paths: Iterable[Path]) -> None:
    folders = {folder for path in paths for folder in path.parents}
    for folder, (log, kind) in product(folders, TABLE_LOGS.items()):
        if glob.glob(log, root_dir=folder):
            raise within_table(kind, str(folder))


def uncommitted(paths: Iterable[Path]) -> set[Path]:
    """The parts that Spark would not read: those of a replayed batch, or of a job that failed."""
    streamed, commits = cache(_streamed), cache(_commits)

    def counts(path: Path) -> bool:
        for names in map(streamed, path.parents):
            if names is not None:
                return path.name in names
        added, removed = commits(path.parent)
        if path.name in removed or not (transaction := _TRANSACTION.search(path.name)):
            return path.name not in removed
        if transaction[1] in added:
            return path.name in added[transaction[1]]
        return not path.with_name(f"_started_{transaction[1]}").exists()

    return {path for path in paths if path.name.startswith("part-") and not counts(path)}


def _streamed(folder: Path) -> set[str] | None:
    """The names of the files that Structured Streaming committed, if it writes this folder."""
    if not (folder / STREAMING_LOG).is_dir():
        return None
    logs = (log.read_text("utf-8") for log in (folder / STREAMING_LOG).glob("[0-9]*"))
    return {name for log in logs for name in re.findall(r'"path":\s*"[^"]*/([^"/]+)"', log)}


def _commits(folder: Path) -> tuple[dict[str, set[str]], set[str]]:
    """The names that each Databricks transaction added, and those that any removed."""
    added, removed = {}, set()
    for marker in folder.glob("_committed_*"):
        try:
            commit = json.loads(marker.read_bytes())
            added[marker.name.removeprefix("_committed_")] = set(commit["added"])
            removed.update(commit["removed"])
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{marker} is damaged or still being written. Try again when its job has ended."
            ) from None
    return added, removed


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name is a writer's own, and holds no data."""
    is_marker = "=" not in name and (name.startswith("_") or name.endswith(_NOT_DATA))
    return is_marker or name.startswith(".")
