"""Tables that go to Polars' own scanners whole: a Delta folder, and Parquet at a URL."""

import re
from contextlib import suppress
from importlib.util import find_spec
from itertools import product
from pathlib import PurePosixPath

import polars as pl

from scoresweep.cli.exits import first_line, polars_errors, without_secrets
from scoresweep.cli.logs import DELTA_LOG, STREAMING_LOG, TABLE_LOGS, is_skipped, within_table
from scoresweep.cli.sweeps import with_saved_direction
from scoresweep.errors import InputError

_LOGS = TABLE_LOGS | {f"{STREAMING_LOG}/*": "Structured Streaming"}
_PATTERN = re.compile(r"[*?\[]")


def is_url(argument: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9]+://", argument))


def scan_delta(folder: str) -> pl.LazyFrame:
    if not find_spec("deltalake"):
        raise InputError(f"{folder} is a Delta table. To read it: pip install deltalake")
    try:
        rows = pl.scan_delta(folder)
        rows.head(0).collect()  # reads the log, and so fixes the version for every later query
    except Exception as error:  # deltalake's errors share no class
        raise InputError(f"Cannot read the Delta table {folder}: {first_line(error)}.") from None
    return rows


def scan_url(url: str) -> tuple[pl.LazyFrame, list[str]]:
    """The rows of a file, a folder or a glob, and the columns that come from folders' names."""
    if url.lower().startswith(("http://", "https://")):
        rows = pl.scan_parquet(url, glob=False, hive_partitioning=False)
        return with_saved_direction(rows, [url]), []
    if re.search(r"://[^/]*:.*@|\?.*=", url):  # which Polars would take for part of a name
        raise InputError(
            f"Leave credentials and options out of {without_secrets(url)}. Set them in the "
            "environment, such as AWS_ACCESS_KEY_ID."
        )
    url = url.rstrip("/")
    is_glob = bool(_PATTERN.search(url))
    folder = _PATTERN.split(url)[0].rpartition("/")[0] if is_glob else url
    if not is_glob and _holds(folder, f"{DELTA_LOG}/*"):
        return scan_delta(url), []
    # Polars would read a folder's unfinished files too, and knows nothing of logs.
    beneath = _listed(f"{folder}/**/*") if is_glob or _holds(folder, "**/*") else []
    _check_no_log(folder, beneath)
    found = _listed(url) if is_glob else beneath or [url]
    files = [name for name in found if not any(map(is_skipped, name[len(folder) :].split("/")))]
    if not files:
        raise InputError(f"There are no data files in {url}.")
    keys = [part.partition("=")[0] for part in files[0].split("/")[:-1] if "=" in part]
    as_text = dict.fromkeys(keys, pl.String) or None  # or 007 would be 7
    rows = pl.scan_parquet(files, glob=False, hive_partitioning=bool(keys), hive_schema=as_text)
    return with_saved_direction(rows, files), keys


def _listed(pattern: str) -> list[str]:
    """Polars has no public way to list a store, and another client would find other credentials."""
    from polars.io._expand_paths import _expand_paths

    return _expand_paths(pattern).collect().to_series().to_list()


def _holds(folder: str, pattern: str) -> bool:
    with suppress(OSError, *polars_errors()):  # a user may be allowed to read, and not to list
        return bool(_listed(f"{folder}/{pattern}"))
    return False


def _check_no_log(folder: str, beneath: list[str]) -> None:
    logs = _LOGS | {"_committed_*": "Databricks"}
    for name, (log, kind) in product(beneath, logs.items()):
        if PurePosixPath(name).match(log):
            raise within_table(kind, name.rsplit("/", log.count("/") + 1)[0])
    while (folder := folder.rpartition("/")[0]).count("/") > 1:
        for log, kind in _LOGS.items():
            if _holds(folder, log):
                raise within_table(kind, folder)
