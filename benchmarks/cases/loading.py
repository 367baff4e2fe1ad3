"""Reading event files, beside the bare libraries.

'reader' does the libraries' own job: columns into memory. 'events step' does all that a study needs: it
also builds the row-major matrix, checks for leaks, splits, and writes the artifact. Files come from the page
cache.
"""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Timed

SIDES = ("signal", "background")
NAMES = [f"v{i}" for i in range(28)]


def batches(seed, n_rows, names, size):
    rng = np.random.default_rng(seed)
    for start in range(0, n_rows, size):
        yield {name: rng.standard_normal(min(size, n_rows - start), np.float32) for name in names}


def write_arrow(suffix, n_rows):
    import pyarrow as pa
    from pyarrow import csv, parquet

    writer = parquet.ParquetWriter if suffix == "parquet" else csv.CSVWriter
    for seed, side in enumerate(SIDES):
        with writer(f"{side}.{suffix}", pa.schema(dict.fromkeys(NAMES, pa.float32()))) as file:
            for batch in batches(seed, n_rows // 2, NAMES, 2**20):
                file.write_table(pa.table(batch))
    return [Path(f"{side}.{suffix}") for side in SIDES], NAMES


def write_root(n_rows, n_branches=28, n_read=28, basket=50_000):
    import uproot

    names = [f"v{i}" for i in range(n_branches)]
    for seed, side in enumerate(SIDES):
        with uproot.recreate(f"{side}.root", compression=uproot.ZSTD(1)) as file:
            tree = file.mktree("events", dict.fromkeys(names, np.float32))
            for batch in batches(seed, n_rows // 2, names, basket):
                tree.extend(batch)
    return [Path(f"{side}.root") for side in SIDES], names[:n_read]


def reader(data, threads):
    from mvaflow.events.readers import open_table

    paths, names = data
    chunks = []
    for path in paths:
        with open_table(path, threads=threads) as table:
            chunks += table.chunks(names)
    return sum(chunk.n_rows for chunk in chunks)


def events_step(data, threads):
    from mvaflow.jsonfiles import read_json

    paths, names = data
    study = {side: {"files": [str(path)]} for side, path in zip(SIDES, paths, strict=True)}
    stored = store_events("labelled", study | {"features": names}, paths, threads)
    samples = read_json(stored.result / "events.json")["samples"]
    return Timed(sum(sample["n_events"] for sample in samples), stored.seconds)


def store_events(kind, study, paths, threads):
    """All that a study does before it trains. The result is the artifact's folder."""
    from mvaflow.pipeline.job import Job
    from mvaflow.studies.shared.events.steps import prepare_events

    digests = {str(path): str(path) for path in paths}  # The planner has made those by then.
    output = Path("artifact")
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    start = time.perf_counter()
    prepare_events(Job({"kind": kind, "study": study}, {}, output, Path(), 1, threads, digests))
    return Timed(output, time.perf_counter() - start)


def with_pyarrow(data, threads):
    import pyarrow as pa
    from pyarrow import csv, parquet

    pa.set_cpu_count(threads)
    paths, names = data
    read = csv.read_csv if paths[0].suffix == ".csv" else partial(parquet.read_table, columns=names)
    return sum(map(len, [read(path) for path in paths]))


def with_polars(data, threads):
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    return sum(map(len, [pl.read_csv(path) for path in data[0]]))


def with_uproot(data, threads):
    import uproot

    paths, names = data
    arrays = []
    with ThreadPoolExecutor(threads) as pool:
        for path in paths:
            with uproot.open(path, array_cache=None) as file:
                options = {"decompression_executor": pool} if threads > 1 else {}
                arrays.append(file["events"].arrays(filter_name=names, library="np", **options))
    return sum(len(columns[names[0]]) for columns in arrays)


def loading(name, title, write, n_rows, peer):
    return Case(
        name=name,
        title=title,
        prepare=partial(write, n_rows),
        warm_up=partial(write, 2000),
        contenders={"mvaflow, reader": reader, "mvaflow, events step": events_step} | peer,
        quality=lambda data, n_read: n_read / n_rows,
        quality_name="share of rows",
        slow=n_rows > 10**6,
    )


PYARROW, UPROOT = {"pyarrow": with_pyarrow}, {"uproot": with_uproot}
CASES = [
    *(
        loading(
            f"load-{kind.lower()}-{millions}m",
            f"Load {millions} million × 28 from {kind}",
            write,
            millions * 10**6,
            peer,
        )
        for kind, write, peer, sizes in (
            ("Parquet", partial(write_arrow, "parquet"), PYARROW, (1, 10)),
            ("ROOT", write_root, UPROOT, (1, 10)),
            ("CSV", partial(write_arrow, "csv"), PYARROW | {"polars": with_polars}, (1,)),
        )
        for millions in sizes
    ),
    *(
        loading(
            f"load-5-of-{n}",
            f"Load 5 of {n} branches, 200,000 events",
            partial(write_root, n_branches=n, n_read=5),
            200_000,
            UPROOT,
        )
        for n in (947, 5)
    ),
]
