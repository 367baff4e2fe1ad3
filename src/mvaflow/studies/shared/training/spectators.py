"""What `uniform_in` changes in a training: it takes spectators, and its model may need them too."""

from dataclasses import replace

from mvaflow.arrays import FloatArray
from mvaflow.config.classifiers import classifier_options
from mvaflow.config.definitions import ModelOutput
from mvaflow.config.learning import ClassifierOptions
from mvaflow.events.evaluation_storage import load_spectators
from mvaflow.events.sample import Events
from mvaflow.events.scoring_spectators import as_seen_with, spectator_values
from mvaflow.events.storage import load_events
from mvaflow.formulas import parse
from mvaflow.formulas.definitions import needed
from mvaflow.jsonfiles import read_json
from mvaflow.models.storage import StoredModel, load_model
from mvaflow.pipeline.job import Job


def _uniform_options(job: Job) -> ClassifierOptions | None:
    method = job.options.get("method", {})
    return classifier_options(method) if method.get("uniform_in") else None


def uniform_spectators(job: Job) -> dict[str, FloatArray]:
    """Those of `uniform_in` that are no features, for all events."""
    if not (options := _uniform_options(job)):
        return {}
    features = read_json(job.inputs["events"] / "events.json")["features"]
    stored = load_spectators(job.inputs["spectators"]) if "spectators" in job.inputs else {}
    return {name: spectator_values(stored, name) for name in options.uniform_names if name not in features}


def model_events(job: Job) -> Events:
    """The events, with all that the job's model needs to score among their features."""
    events = load_events(job.inputs["events"])
    if not (options := _uniform_options(job)):
        return events
    return as_seen_with(replace(events, spectators=uniform_spectators(job)), options.scoring_spectators)


def with_spectators_as_inputs(stored: StoredModel, job: Job) -> StoredModel:
    """They come with their formulas and definitions, and have no part in recognising an event."""
    options, folder = classifier_options(job.options["method"]), job.inputs["spectators"]
    formulas = {
        name: parse(text)
        for name, text in zip(options.uniform_names, options.uniform_in, strict=True)
        if name not in stored.features
    }
    known = read_json(folder / "definitions.json")
    define = known.get("define", {})
    used = {
        *stored.inputs.get("define", ()),
        *needed(define, [n for f in formulas.values() for n in f.names]),
    }
    define = {name: meaning for name, meaning in define.items() if name in used}
    sources = {
        ModelOutput.model_validate(each).source for each in define.values() if not isinstance(each, str)
    }
    texts = stored.inputs["features"] | {name: formula.text for name, formula in formulas.items()}
    return replace(
        stored,
        features=(*stored.features, *formulas),
        inputs={**stored.inputs, **known, "define": define, "features": texts},
        known=stored.known and replace(stored.known, n_features=len(stored.features)),
        uses={
            source: tuple(map(load_model, sorted((folder / "uses" / source).iterdir())))
            for source in sorted(sources)
        },
    )
