"""A jet selection and six features of four-vectors, from ROOT files to arrays in memory."""

import shutil
import time
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Timed
from benchmarks.cases.loading import store_events
from benchmarks.in_root import run_in_root

BRANCHES = ["Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass"]
JETS = "p4(Jet_pt, Jet_eta, Jet_phi, Jet_mass)[Jet_pt > 30 && abs(Jet_eta) < 2.4]"
FEATURES = [
    "pt(jets[0])",
    "sum(pt(jets))",
    "mass(jets[0] + jets[1])",
    "pt(jets[0] + jets[1])",
    "delta_r(jets[0], jets[1])",
    "mass(sum(jets))",
]


def write_files(n_files, n_events=250_000, wide=False):
    """Wide files have LZMA and 1,000 branches, as NanoAOD does. They are slow to write, and so copied."""
    import awkward as ak
    import uproot

    rng = np.random.default_rng(0)
    paths = [Path(f"jets-{n_events}-{i}.root") for i in range(n_files)]
    for path in paths[:1] if wide else paths:
        counts = rng.poisson(4, n_events)
        n = counts.sum()
        flat = [15 + rng.exponential(35, n), rng.normal(0, 1.5, n), rng.uniform(-np.pi, np.pi, n)]
        flat.append(rng.uniform(2, 20, n))
        fields = {name[4:]: values.astype(np.float32) for name, values in zip(BRANCHES, flat, strict=True)}
        triggers = {f"HLT_{i}": np.zeros(n_events, bool) for i in range(995 * wide)}
        with uproot.recreate(path, compression=uproot.LZMA(1) if wide else uproot.ZSTD(1)) as file:
            file.mktree("Events", {"Jet": ak.unflatten(ak.zip(fields), counts)} | triggers)
    for path in paths[1:] if wide else ():
        shutil.copy(paths[0], path)
    return paths


def options(paths):
    files = {"files": list(map(str, paths))}
    return {"events": files, "define": {"jets": JETS}, "selection": "len(jets) >= 2", "features": FEATURES}


def with_mvaflow(paths, threads):
    """As a job reads a shard: the threads share out the files."""
    from mvaflow.config.event_kinds import UnlabelledEvents
    from mvaflow.events.file_events import SelectedRows
    from mvaflow.events.readings import event_readings
    from mvaflow.events.tables import StudyTables

    study = UnlabelledEvents.model_validate(options(paths))
    by_file = StudyTables(study, Path(), 0, threads).read(*event_readings(study))
    return [piece.x for _, pieces in by_file for piece in pieces if isinstance(piece, SelectedRows)]


def to_stored_events(paths, threads):
    from mvaflow.events.storage import load_events

    stored = store_events("unlabelled", options(paths), paths, threads)
    return Timed([np.array(load_events(stored.result).x)], stored.seconds)


def with_rdataframe(paths, threads):
    run_in_root("rdataframe_four_vectors.py", threads, *paths)
    with np.load("features.npz") as stored:
        return Timed([stored["x"]], float(stored["seconds"]))


def with_vector(paths, threads):
    import awkward as ak
    import uproot
    import vector

    parts = []
    for path in paths:
        with uproot.open(path) as file:
            events = file["Events"].arrays(BRANCHES)
        jets = vector.zip({name[4:]: events[name] for name in BRANCHES})
        jets = jets[(jets.pt > 30) & (abs(jets.eta) < 2.4)]
        jets = jets[ak.num(jets) >= 2]
        a, b = jets[:, 0], jets[:, 1]
        pair = a + b
        total = vector.zip({name: ak.sum(getattr(jets, name), axis=1) for name in ("px", "py", "pz", "E")})
        features = [a.pt, ak.sum(jets.pt, axis=1), pair.mass, pair.pt, a.deltaR(b), total.mass]
        parts.append(np.column_stack(list(map(ak.to_numpy, features))))
    return parts


def decompression_alone(paths, threads):
    """The floor: only the time that the same baskets take to unpack. Its result is no matrix."""
    import cramjam
    import uproot

    from mvaflow.parallel import thread_map

    with uproot.open(paths[0]) as file:
        branches = [file["Events"][name] for name in BRANCHES]
        keys = [branch.basket_key(i) for branch in branches for i in range(branch.num_baskets)]
    content, header = paths[0].read_bytes(), 9
    blocks = [content[key.data_cursor.index + header :][: key.data_compressed_bytes - header] for key in keys]
    start = time.perf_counter()
    thread_map(lambda block: len(cramjam.xz.decompress(block)), blocks * len(paths), threads)
    return Timed([[np.nan]], time.perf_counter() - start)


def mean_feature(paths, parts):
    """No contender joins its files' or its threads' arrays."""
    return float(np.concatenate(parts).mean(dtype=float))


CASES = [
    Case(
        "four-vectors-5m",
        "A jet selection and six features of four-vectors, on 5,000,000 events in 20 ROOT files",
        prepare=lambda: write_files(20),
        contenders={
            "mvaflow": with_mvaflow,
            "mvaflow, events step": to_stored_events,
            "RDataFrame": with_rdataframe,
            "awkward with vector": with_vector,
        },
        quality=mean_feature,
        quality_name="mean of the features",
        warm_up=lambda: write_files(1, 1000),
    ),
    Case(
        "four-vectors-lzma",
        "The same on 1,000,000 events in 20 LZMA files with 1,000 branches",
        prepare=lambda: write_files(20, 50_000, wide=True),
        contenders={
            "mvaflow": with_mvaflow,
            "RDataFrame": with_rdataframe,
            "awkward with vector": with_vector,
            "decompression alone": decompression_alone,
        },
        quality=mean_feature,
        quality_name="mean of the features",
        warm_up=lambda: write_files(1, 1000, wide=True),
    ),
]
