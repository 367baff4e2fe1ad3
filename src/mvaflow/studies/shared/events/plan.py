"""The steps that read a study's events: one for what trains, and others for what only evaluates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from mvaflow.config.event_kinds import EVENT_KINDS, VariableEvents
from mvaflow.config.generators import GENERATORS
from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import may_be_pattern, may_match
from mvaflow.config.variations import Shift
from mvaflow.events.names import reason_by_name
from mvaflow.events.readings import (
    Reading,
    event_readings,
    other_readings,
    spectator_readings,
    variation_readings,
)
from mvaflow.formulas import quote
from mvaflow.pipeline.plan import in_order
from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.shared.events import USED_MODELS
from mvaflow.studies.shared.events.file_sets import file_sets
from mvaflow.studies.shared.uses import UsedSteps, model_steps


def events_step(study: EventOptions, seed: int, used: UsedSteps) -> Step:
    step = reading_step("events", "events.steps:prepare_events", study, used, event_readings(study))
    return replace(step, seed=derive_seed(seed, "events"), publish=as_named("events.json"))


def reading_step(
    rule: str,
    function: str,
    study: EventOptions,
    used: UsedSteps,
    readings: Sequence[Reading],
    *,
    events: Step | None = None,
    formulas: Sequence[str] | None = None,
    may_lack_spectators: bool = False,
) -> Step:
    """A step that goes through the files of the `readings`, in shards if they are many.

    `function` is under studies/shared/. With `formulas` it gets all spectators, and the definitions that
    those and the formulas use. With `events` it reads again what that step has selected.
    """
    generated = [
        (sample.generate, sample.n_events, GENERATORS[sample.generate].model_validate(sample.parameters))
        for *_, sample in study.samples()
        if sample.generate and sample.n_events
    ]
    texts = [] if formulas is None else [*study.spectators, *formulas]
    options, models = _options(study, texts), _used_models(study, texts, used)
    if formulas is not None:
        options["study"]["spectators"] = study.spectators
        options["may_lack_spectators"] = may_lack_spectators
    modules = {f"mvaflow.events.generators.{name}" for name, *_ in generated}
    return Step(
        rule=rule,
        function=f"mvaflow.studies.shared.{function}",
        label=rule,
        options=options,
        seed=events.seed if events else 0,
        inputs=({"events": events} if events else {}) | models,
        files=tuple(dict.fromkeys(name for each in readings for name in each.sample.files_with_friends)),
        file_sets=file_sets(rule, study, readings, options, models, events.file_sets if events else {}),
        modules=tuple(sorted(modules)) + (USED_MODELS,) * bool(models),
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
    unvaried = study.model_copy(update={"variations": {}})
    names = study.reserved_columns().keys() - unvaried.reserved_columns().keys()
    return [
        name
        for name in sorted(names - {*study.features, *study.spectators})
        if not reason_by_name(name) and any(may_match(pattern, quote(name)) for pattern in patterns)
    ]


def evaluation_inputs(study: EventOptions, events: Step, used: UsedSteps) -> dict[str, Step]:
    """`events`, and the steps that read the spectators and the variations of a study that has them."""
    inputs = {"events": events}
    again = partial(reading_step, study=study, used=used, events=events)
    if study.spectators:
        function = "events.spectators:prepare_spectators"
        inputs["spectators"] = again("spectators", function, readings=spectator_readings(study), formulas=())
    if isinstance(study, VariableEvents) and (entries := study.variation_entries()):
        others = [reading for entry in entries for reading in other_readings(study, entry)]
        step = again(
            "variations",
            "events.variations:prepare_variations",
            readings=variation_readings(study, entries) + others,
            formulas=[text for entry in entries for text in entry.shift.texts],
            may_lack_spectators=True,
        )
        listed = [[e.name, e.source, e.shift.dump(only=Shift), e.samples] for e in entries]
        trained = _without_fold_by(study, used) if others else {}
        inputs["variations"] = replace(
            step,
            options={**step.options, "variations": listed, "without_fold_by": trained},
            inputs={**inputs, **step.inputs},
            files=tuple(dict.fromkeys(chain(step.files, *trained.values()))),
        )
    return inputs


def _without_fold_by(study: EventOptions, used: UsedSteps) -> dict[str, list[str]]:
    """The files behind the used models that find an event's fold by its features alone, by study."""
    trained: dict[str, list[str]] = {}
    for output in study.used_outputs():
        for step in in_order(chain(*model_steps(output, used).values())):
            if (
                step.rule == "events"
                and (split := step.options["study"]["split"])["folds"]
                and not split["fold_by"]
            ):
                name = output.study if step in used[output.study] else f"the study that {output.study} uses"
                trained.setdefault(name, []).extend(step.files)
    return trained
