"""Runs the steps that read the events of a study, and writes the same columns in every format."""

import tempfile
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd

from mvaflow.config.event_kinds import LabelledEvents, TargetEvents, UnlabelledEvents
from mvaflow.digests import digest_file
from mvaflow.jsonfiles import read_json
from mvaflow.pipeline.job import Job
from mvaflow.remote.urls import is_url
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step


def load(folder, model=None, **options):
    model = model or (
        TargetEvents if "target" in options else UnlabelledEvents if "events" in options else LabelledEvents
    )
    study, outputs = model.model_validate(options, context={"folder": folder}), {}
    for name, step in evaluation_inputs(study, events_step(study, 1, {}), {}).items():
        outputs[name] = Path(tempfile.mkdtemp(dir=folder))
        inputs = {needed: outputs[needed] for needed in step.inputs}
        digests = {file: file if is_url(file) else digest_file(folder / file) for file in step.files}
        resolve_name(step.function)(Job(step.options, inputs, outputs[name], folder, step.seed, 1, digests))
    stored = load_study_events(outputs)
    return SimpleNamespace(
        events=stored.events,
        folds=stored.folds,
        json=read_json(outputs["events"] / "events.json"),
        output=outputs["events"],
    )


def write(path, columns):
    """Writes in the format that the name says, and returns the name."""
    frame = pd.DataFrame(columns)
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    if path.name.endswith((".csv", ".csv.gz")):
        frame.astype({name: float for name in frame if frame[name].dtype == "float32"}).to_csv(
            path, index=False
        )
    elif path.suffix == ".txt":
        np.savetxt(path, frame.to_numpy(float), header=" ".join(columns), fmt="%25.17g")
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".npy":
        np.save(path, frame.to_records(index=False))
    elif path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".h5":
        import h5py

        with h5py.File(path, "w") as file:
            file["folder/events"] = frame.to_records(index=False)
    else:
        import uproot

        with uproot.recreate(path) as file:
            (file.mkrntuple if "ntuple" in path.name else file.mktree)("events", arrays)
    return path.name


def normal(n, seed, shift=0.0, names="abc"):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(shift, 1, n) for name in names}


def two_files(folder, signal=None, background=None, suffix=".npz", n=200):
    """The options for two files of the columns a, b and c, plus those given."""
    return {
        "signal": {"files": write(folder / f"s{suffix}", normal(n, 1, 1.0) | (signal or {}))},
        "background": {"files": write(folder / f"b{suffix}", normal(n, 2) | (background or {}))},
    }
