"""Times mvaflow beside its peers: python -m benchmarks.run [--slow] [--threads N] [PATTERN ...]."""

import argparse
import json
import os
import pkgutil
import resource
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

from benchmarks.case import Timed
from mvaflow.parallel import available_cores

HERE = Path(__file__).resolve().parent
ENOUGH_SECONDS = 4
MOST_CALLS = 5


def cases_in(area):
    return {case.name: case for case in import_module(f"benchmarks.cases.{area}").CASES}


def measure(case, contender, threads):
    """The best of up to five calls, as many as start within four seconds."""
    work = case.contenders[contender]
    if case.warm_up:
        work(case.warm_up(), threads)
    data = case.prepare()
    times, began = [], time.perf_counter()
    while len(times) < MOST_CALLS and time.perf_counter() - began < ENOUGH_SECONDS:
        result = None  # So that two results are never held at once.
        start = time.perf_counter()
        result = work(data, threads)
        times.append(result.seconds if isinstance(result, Timed) else time.perf_counter() - start)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    result = result.result if isinstance(result, Timed) else result
    return {
        "seconds": min(times),
        "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "quality": float(case.quality(data, result)) if case.quality else None,
    }


def measure_apart(area, case, contender, threads):
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    search_path = filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")])
    with tempfile.TemporaryDirectory() as folder:
        one = ["--one", area, case.name, contender, "--threads", str(threads)]
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.run", *one],
            cwd=folder,
            env=os.environ | limits | {"PYTHONPATH": os.pathsep.join(search_path)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{case.name}, {contender}:\n{done.stderr}")
        return json.loads((Path(folder) / "measured.json").read_text())


def rows(case, measured):
    peers = [m["seconds"] for name, m in measured.items() if m and not name.startswith("mvaflow")]
    for index, (name, m) in enumerate(measured.items()):
        title = "" if index else f"{case.title} (`{case.name}`)"
        if m is None:
            yield f"| {title} | {name} | not installed | | | |"
            continue
        quality = "" if m["quality"] is None else f"{case.quality_name} {m['quality']:.5g}"
        gain = f"**{min(peers) / m['seconds']:,.1f}×**" if peers and name.startswith("mvaflow") else ""
        cells = [title, name, f"{m['seconds']:.3g} s", f"{m['megabytes']:,.0f} MB", quality, gain]
        yield f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="names of cases or areas, with * allowed")
    parser.add_argument("--slow", action="store_true", help="include the cases that take minutes")
    parser.add_argument("--list", action="store_true", help="list the cases")
    parser.add_argument("--threads", type=int, default=available_cores())
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        area, name, contender = arguments.one
        try:
            measured = measure(cases_in(area)[name], contender, arguments.threads)
        except ImportError:
            if contender.startswith("mvaflow"):
                raise
            measured = None
        Path("measured.json").write_text(json.dumps(measured))
        return
    if not arguments.list:
        print("| Work | By | Time | Peak memory | Quality | Times as fast as the fastest peer |")
        print("| --- | --- | --: | --: | --- | --: |", flush=True)
    for area in (module.name for module in pkgutil.iter_modules([str(HERE / "cases")])):
        for case in cases_in(area).values():
            wanted = any(fnmatch(name, p) for p in arguments.patterns or ["*"] for name in (area, case.name))
            if wanted and arguments.list:
                print(f"{area:14}{case.name:36}{case.title}{' (slow)' if case.slow else ''}")
            elif wanted and (arguments.slow or not case.slow or case.name in arguments.patterns):
                measured = {
                    name: measure_apart(area, case, name, arguments.threads) for name in case.contenders
                }
                print(*rows(case, measured), sep="\n", flush=True)


if __name__ == "__main__":
    main()
