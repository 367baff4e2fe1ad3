"""Studies of many files, and of many events of which few are selected."""

import json
import shutil
import time
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Timed
from benchmarks.cases.pipeline import COMMANDS, python

SIDES = ("signal", "background")
RUN = COMMANDS["mvaflow run"]
_ADDED = count()


def write_config(**options):
    study = {side: {"files": f"{side}/*"} for side in SIDES} | {"features": ["a", "b"]}
    study |= {"classifiers": {"fisher": {"method": "fisher"}}} | options
    Path("config.yaml").write_text(json.dumps({"classification": {"study": study}}))


def write_small_file(side, name, seed):
    """64 kB, of which little is used."""
    a, b = np.random.default_rng(seed).normal(side == "signal", 1, (2, 20))
    Path(side).mkdir(exist_ok=True)
    np.savez(f"{side}/{name}.npz", a=a, b=b, unused=np.zeros((20, 400)))


def small_files(n_files):
    for i in range(n_files):
        write_small_file(SIDES[i % 2], f"part{i:04}", i)
    write_config()


def finished(n_files):
    small_files(n_files)
    in_python(None, 1)


def in_python(_, threads):
    python(COMMANDS["mvaflow.run in Python"](threads))


def files_in_shards():
    manifests = Path("results/store/shard").glob("*/manifest.json")
    return sum(len(json.loads(path.read_text())["recipe"]["files"]) for path in manifests)


def add_one(_, threads):
    """Returns how many files were read."""
    before, number = files_in_shards(), next(_ADDED)
    write_small_file("background", f"part{(500 + 137 * number) % 1000:04}_new", 10_000 + number)
    start = time.perf_counter()
    python(RUN(threads))
    return Timed(files_in_shards() - before, time.perf_counter() - start)


def mostly_rejected(n_events, n_files, selected=10**6):
    """Parquet files in which a column of single bytes selects the events. Only those have real values."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    for i in range(n_files):
        side, rows = SIDES[i % 2], 10**6
        Path(side).mkdir(exist_ok=True)
        passes = np.arange(rows) % (n_events // selected) == 0
        rng, schema = np.random.default_rng(i), pa.schema({"a": "float32", "b": "float32", "passes": "int8"})
        with pq.ParquetWriter(
            f"{side}/{i}.parquet", schema, use_dictionary=False, compression="none"
        ) as file:
            for _ in range(n_events // n_files // rows):
                x = np.zeros((2, rows), np.float32)
                x[:, passes] = rng.normal(side == "signal", 1, (2, passes.sum()))
                file.write_table(pa.table({"a": x[0], "b": x[1], "passes": passes.view(np.int8)}))
    write_config(selection="passes == 1")


def to_events(_, threads):
    shutil.rmtree("results", ignore_errors=True)
    python([*RUN(threads), "--until", "events"])
    (events,) = Path("results/store/events").glob("*/events.json")
    return sum(sample["n_events"] for sample in json.loads(events.read_text())["samples"])


CASES = [
    Case(
        name="one-more-file",
        title="One file is added to 1,000, to the report",
        prepare=partial(finished, 1000),
        contenders={"mvaflow run": add_one},
        quality=lambda _, n_files: n_files,
        quality_name="files read",
        slow=True,
    ),
    Case(
        name="plan-3000",
        title="A dry run of 3,000 new files",
        prepare=partial(small_files, 3000),
        contenders={"mvaflow run -n": lambda _, threads: python([*RUN(threads), "-n"])},
        slow=True,
    ),
    Case(
        name="nothing-to-do-3000",
        title="3,000 files, with nothing to do",
        prepare=partial(finished, 3000),
        contenders={"mvaflow run": lambda _, threads: python(RUN(threads))},
        slow=True,
    ),
    *(
        Case(
            name=f"select-from-{millions}m",
            title=f"A million of {millions} million events in 10 Parquet files, to stored events",
            prepare=partial(mostly_rejected, millions * 10**6, 10),
            contenders={"mvaflow run": to_events},
            quality=lambda _, n_events: n_events,
            quality_name="events",
            slow=True,
        )
        for millions in (10, 100)
    ),
]
