"""Run benchmark suites, and print each row's ratio: the fastest peer's time over ours.

    python benchmarks/run.py headline [matrix ...] [-k WORDS] [--json FILE] [--baseline FILE]

A ratio well below the one in the baseline is flagged. Only a wrong answer fails the run.
"""

import argparse
import json
import math
import platform
import re
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

import scoresweep as ss
from racing import race
from suites import SUITES

FELL_BELOW = 0.75
LIBRARIES = "numba", "numpy", "polars", "duckdb", "scikit-learn", "rapidstats", "scors"


def machine():
    cpu = platform.processor()
    with suppress(OSError, TypeError):
        about = Path("/proc/cpuinfo").read_text()
        name, family = (re.search(rf"{f}\s*: (.*)", about)[1] for f in ("model name", "cpu family"))
        cpu = f"{name} (family {family})"
    vectors = next((n for n in ("AVX512_ICL", "X86_V4", "AVX2") if __cpu_features__.get(n)), "")
    vectors = {"": "neither AVX2 nor AVX-512", "AVX2": "AVX2"}.get(vectors, "AVX-512")
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"{cpu}, {vectors}, {ss.get_threads()} threads; {libraries}"


def measure(case):
    ours, peers = race(case)
    peer = min(peers, key=peers.get, default=None)
    ratio = peer and peers[peer] / ours
    return {"ours": ours, "peers": peers, "peer": peer, "ratio": ratio, "target": case.target}


def duration(seconds):
    unit, scale = next((u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * s >= 1)
    return f"{seconds * scale:.3g} {unit}"


def cells(title, result):
    """A ratio that misses its target is bold."""
    peer, ratio, target = result["peer"], result["ratio"], result["target"]
    if peer is None:
        return [title, duration(result["ours"]), "", "", ""]
    text = f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 2 else 2}f}"
    theirs = f"{duration(result['peers'][peer])} {peer}"
    shown = f"**{text}**" if ratio < target else text
    return [title, duration(result["ours"]), theirs, shown, f"{target:.3g}"]


def print_table(name, results):
    header = ["Work", "scoresweep", "Fastest other way", "Ratio", "Target"]
    print(f"\n### {name}\n")
    for row in [header, ["---"] * len(header), *(cells(*item) for item in results)]:
        print("|", " | ".join(row), "|")


def flag_falls(results, baseline):
    print(f"\nCompared with a baseline from {baseline['machine']}")
    for title, result in results.items():
        before = baseline["results"].get(title, {}).get("ratio")
        if before and result["ratio"] and result["ratio"] < FELL_BELOW * before:
            print(f"FELL: {title} is {result['ratio']:.1f}x, and was {before:.1f}x")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("-k", default="", help="run only the rows that match this pattern")
    parser.add_argument("--json", type=Path, default=Path(".benchmarks/last.json"))
    parser.add_argument("--baseline", type=Path, default=Path(__file__).with_name("baseline.json"))
    options = parser.parse_args()
    baseline = json.loads(options.baseline.read_text()) if options.baseline.exists() else None
    cases = {case.title: case for name in options.suites for case in SUITES[name]}
    chosen = [case for case in cases.values() if re.search(options.k, case.title)]

    results, wrong = {}, 0
    for case in sorted(chosen, key=lambda case: (case.rows, case.shape)):  # each input is made once
        try:
            results[case.title] = measure(case)
            print(*cells(case.title, results[case.title]), sep=" | ", file=sys.stderr)
        except AssertionError as error:
            wrong += 1
            print(f"WRONG: {case.title}: {error}")
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"machine": machine(), "results": results}, indent=1) + "\n")

    print(machine())
    for name in options.suites:
        titles = dict.fromkeys(case.title for case in SUITES[name])
        print_table(name, [(title, results[title]) for title in titles if title in results])
    if len(options.suites) > 1:
        by_ratio = sorted(results.items(), key=lambda item: item[1]["ratio"] or math.inf)
        print_table("worst", by_ratio[:8])
    if baseline:
        flag_falls(results, baseline)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
