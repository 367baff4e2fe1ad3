"""The steps that read a study's events: one for what trains, and others for what only evaluates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mvaflow.config.generators import GENERATORS
from mvaflow.config.samples import EVENT_KINDS, EventOptions, LabelledEvents
from mvaflow.config.sources import may_be_pattern, may_match
from mvaflow.config.variations import Shift
from mvaflow.events.names import reason_by_name
from mvaflow.formulas import quote
from mvaflow.pipeline.step import Step
from mvaflow.seeds import derive_seed
from mvaflow.studies.shared.events import USED_MODELS
from mvaflow.studies.shared.uses import UsedSteps, model_steps


def events_step(study: EventOptions, seed: int, used: UsedSteps, formulas: Sequence[str] = ()) -> Step:
    """It also gets the definitions that further `formulas` use."""
    samples = [sample for *_, sample in study.samples()]
    generated = [
        (sample.generate, sample.n_events, GENERATORS[sample.generate].model_validate(sample.parameters))
        for sample in samples
        if sample.generate and sample.n_events
    ]
    models = _used_models(study, formulas, used)
    return Step(
        rule="events",
        function="mvaflow.studies.shared.events.steps:prepare_events",
        label="events",
        options=_options(study, formulas),
        seed=derive_seed(seed, "events"),
        inputs=models,
        files=tuple(dict.fromkeys(name for sample in samples for name in sample.files_with_friends)),
        modules=tuple(sorted({f"mvaflow.events.generators.{name}" for name, *_ in generated}))
        + (USED_MODELS,) * bool(models),
        publish={"events.json": "events.json"},
        threads=4,
        generated_bytes=sum(8 * n * len(parameters.column_names()) for _, n, parameters in generated),
    )


def _options(study: EventOptions, formulas: Sequence[str] = ()) -> dict[str, Any]:
    """What can change the training, and the definitions that further `formulas` use."""
    kind, model = next((kind, model) for kind, model in EVENT_KINDS.items() if isinstance(study, model))
    spectators = study.reserved_spectators()
    options = study.with_needed_definitions([*spectators, *formulas]).dump(only=model)
    options["spectators"] = spectators
    for side in study.sides():
        for sample in (options.get("classes") or options)[side]:
            sample.pop("data_driven", None)  # It concerns the variations alone.
    if options.pop("variations", None) and (weights := _matched_weights(study)):
        options["variations"] = {"weights": {"weight": " * ".join(map(quote, weights))}}
    return {"kind": kind, "study": options}


def _used_models(study: EventOptions, formulas: Sequence[str], used: UsedSteps) -> dict[str, Step]:
    """The steps that publish the models behind the definitions in `_options`."""
    return {
        f"uses/{output.source}/{number}": step
        for output in study.with_needed_definitions([*study.reserved_spectators(), *formulas]).used_outputs()
        for steps in model_steps(output, used).values()
        for number, step in enumerate(steps)
    }


def _matched_weights(study: EventOptions) -> list[str]:
    """The variations' weights that a pattern might make features of. No other can change what is trained."""
    patterns = [text for text in study.features if may_be_pattern(text)]
    names = study.reserved_columns().keys() - EventOptions.reserved_columns(study).keys()
    return [
        name
        for name in sorted(names - {*study.features, *study.spectators})
        if not reason_by_name(name) and any(may_match(pattern, quote(name)) for pattern in patterns)
    ]


def evaluation_inputs(study: EventOptions, events: Step, used: UsedSteps) -> dict[str, Step]:
    """`events`, and the steps that read the spectators and the variations of a study that has them."""
    inputs = {"events": events}

    def add(rule: str, options: object, formulas: Sequence[str], files: Sequence[str] = ()) -> None:
        models = _used_models(study, formulas, used)
        inputs[rule] = replace(
            events,
            rule=rule,
            function=f"mvaflow.studies.shared.events.{rule}:prepare_{rule}",
            label=rule,
            options={**_options(study, formulas), "spectators": study.spectators, rule: options},
            inputs=inputs | models,
            modules=tuple(dict.fromkeys(events.modules + (USED_MODELS,) * bool(models))),
            files=tuple(dict.fromkeys([*events.files, *files])),
            publish={},
        )

    if study.spectators:
        add("spectators", study.spectators, study.spectators)
    if isinstance(study, LabelledEvents) and (entries := study.variation_entries()):
        listed = [
            [entry.name, entry.source, entry.shift.dump(only=Shift), entry.samples] for entry in entries
        ]
        formulas = [*study.spectators, *(text for entry in entries for text in entry.shift.texts)]
        samples = [sample for *_, sample in study.samples()]
        varied = [entry.shift.applied_to(samples[i]) for entry in entries for i in entry.samples]
        add("variations", listed, formulas, [file for each in varied for file in each.files_with_friends])
    return inputs
