"""Run benchmark suites and print their ratio tables, as they stand in docs/performance.md.

    python benchmarks/run.py headline matrix awkward unrivalled [--json FILE] [-k WORDS] [--no-run]

A headline ratio well below the one in the docs is flagged. Only a wrong answer fails the run.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cases import DATA, FLOOR, INTERFACES, OURS, SUITES, Case

HERE = Path(__file__).parent
FELL_BELOW = 0.75


class Result(NamedTuple):
    case: Case
    ours: float
    peer: str
    theirs: float
    floor: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def out_of_reach(self):
        """Whether the target would be missed even if this package took no time at all."""
        return self.ratio < self.case.target and self.floor * self.case.target > self.theirs

    def cell(self):
        if not self.peer:
            return duration(self.ours)
        text = f"{self.ratio:.{0 if self.ratio >= 100 else 1}f}"
        return (
            f"{text}†"
            if self.out_of_reach
            else f"**{text}**"
            if self.ratio < self.case.target
            else text
        )


def results_of(path, cases):
    times = defaultdict(dict)
    for run in json.loads(path.read_text())["benchmarks"]:
        times[run["extra_info"]["case"]][run["extra_info"]["contender"]] = run["stats"]["median"]
    for case in cases:
        found = times[str(case)]
        if set(found) == {OURS} and case.interface in DATA:
            found = times[str(replace(case, interface="numpy"))] | found
        peers = {
            n: t for n, t in found.items() if n not in (OURS, FLOOR) and case.only in (None, n)
        }
        if OURS in found and not peers:
            yield Result(case, found[OURS], "", math.inf, 0)
        elif OURS in found:
            peer = min(peers, key=peers.get)
            yield Result(case, found[OURS], peer, peers[peer], found.get(FLOOR, 0))


def duration(seconds):
    unit, scale = next((u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * s >= 1)
    return f"{seconds * scale:.3g} {unit}"


def count(rows):
    return f"{rows // 10**6}M" if rows >= 10**6 else f"{rows:,}"


def title(case):
    parts = [case.job, count(case.rows), case.shape, case.interface]
    return ", ".join(part for part in parts if part not in ("plain", "numpy", "regression"))


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print()


def print_list(results):
    print_table(
        ["Work", "scoresweep", "Fastest peer", "Ratio", "Target"],
        [
            [
                title(r.case),
                duration(r.ours),
                f"{duration(r.theirs)} {r.peer}",
                r.cell(),
                f"{r.case.target:g}",
            ]
            for r in results
        ],
    )


def print_grid(results, row_of, column_of, corner):
    grid = defaultdict(dict)
    for result in results:
        grid[row_of(result.case)][column_of(result.case)] = result.cell()
    columns = list(dict.fromkeys(column for cells in grid.values() for column in cells))
    columns.sort(key=lambda name: INTERFACES.index(name) if name in INTERFACES else 0)
    if grid:
        print_table(
            [corner, *columns],
            [[row, *(cells.get(c, "") for c in columns)] for row, cells in grid.items()],
        )


def print_suite(name, results):
    print(f"### {name}\n")
    if name == "matrix":
        ours = [result for result in results if result.case.interface != "drop-in"]
        print_grid(ours, lambda c: f"{c.job}, {count(c.rows)}", lambda c: c.interface, "Work")
        others = [result for result in results if result.case.interface == "drop-in"]
        print_grid(others, lambda c: c.job, lambda c: count(c.rows), "Drop-in")
    elif name == "unrivalled":
        print_grid(results, lambda c: c.job, lambda c: count(c.rows), "Work")
    elif name == "awkward":
        print_grid(
            results,
            lambda c: c.shape + f", {c.interface}" * ("grouped" in c.interface),
            lambda c: count(c.rows),
            "Input",
        )
    else:
        print_list(results)


def flag_falls(results):
    manual = (HERE.parent / "docs/performance.md").read_text("utf-8")
    for result in results:
        row = re.search(
            rf"^\| {re.escape(title(result.case))} \|.*\|.*\| \**([\d.]+)\S* \| [\d.]+ \|$",
            manual,
            re.M,
        )
        if row and result.ratio < FELL_BELOW * float(row[1]):
            print(f"FELL: {title(result.case)} is {result.ratio:.1f}x; the docs say {row[1]}x")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--json", type=Path, default=Path(".benchmarks/last.json"))
    parser.add_argument("-k", default="", help="run only the cases that match, as in pytest")
    parser.add_argument("--no-run", action="store_true", help="print the tables of an earlier run")
    options = parser.parse_args()
    status = 0
    if not options.no_run:
        options.json.parent.mkdir(parents=True, exist_ok=True)
        command = [
            sys.executable,
            "-m",
            "pytest",
            HERE / "test_speed.py",
            "-qq",
            "-rfE",
            "-k",
            options.k,
        ]
        command += ["--benchmark-quiet", f"--benchmark-json={options.json}", "--disable-warnings"]
        environment = os.environ | {"SCORESWEEP_SUITES": " ".join(options.suites)}
        status = subprocess.call(command, env=environment, stdout=sys.stderr)
    everything = {}
    for name in options.suites:
        results = list(results_of(options.json, SUITES[name]))
        print_suite(name, results)
        everything |= {str(result.case): result for result in results}
    if len(options.suites) > 1:
        print("### worst\n")
        by_ratio = sorted(everything.values(), key=lambda result: result.ratio)
        print_list(
            by_ratio[:3] + [result for result in by_ratio[3:] if not result.out_of_reach][:5]
        )
    flag_falls(results_of(options.json, SUITES["headline"]))
    return status


if __name__ == "__main__":
    sys.exit(main())
