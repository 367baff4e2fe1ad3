"""Jobs that each score a large file or some small ones, and one that adds up their counts."""

import pkgutil
from pathlib import PurePath
from typing import Any

from mvaflow import models
from mvaflow.config.friends import paired, with_friends
from mvaflow.models.scoring.folders import MODEL_FILES, choose_models
from mvaflow.models.scoring.names import output_names
from mvaflow.pipeline.step import Step, as_named
from mvaflow.studies.apply.options import Apply
from mvaflow.studies.shared.uses import UsedSteps, model_steps


def plan(study: Apply, seed: int, used: UsedSteps) -> list[Step]:
    trained = {name: steps for use in study.uses() for name, steps in model_steps(use, used).items()}
    stored = study.stored_leaves
    chosen: dict[str, list[str]] = {}
    inputs: dict[str, Step] = {}
    model_files: list[str] = []
    for name in choose_models(study.models, [*trained, *stored], study.study):
        if name in trained:
            chosen[name] = [step.publish["model"] for step in trained[name]]
            inputs |= zip(chosen[name], trained[name], strict=True)
        else:
            chosen[name] = stored[name]
            model_files += [str(PurePath(leaf, file)) for leaf in stored[name] for file in MODEL_FILES]
    options: dict[str, Any] = {
        name: getattr(study, name)
        for name in ("tree", "columns", "skip_lines", "selection", "keep", "trust", "allow_training_events")
    }
    options |= {"models": chosen, "parameter": study.parameter, "define": study.needed_definitions()}
    options |= {"best": study.best and study.best.dump(), "event_id": study.event_id}
    # Loading imports a model's parts by name. For a study's own models, their training's key covers those.
    parts = [
        f"{models.__name__}.{part.name}" for part in pkgutil.iter_modules(models.__path__) if model_files
    ]
    # The modules of a user's own estimator must be imported as they were in training.
    parts += sorted({m for step in inputs.values() for m in step.modules if not m.startswith("mvaflow.")})

    leaves = [leaf for name in chosen if name not in trained for leaf in stored[name]]
    parts += sorted({module for leaf in leaves for module in study.estimator_modules(leaf)})

    names = output_names(study.files, study.format)
    steps: dict[str, Step] = {}
    for files in study.batches():
        formats = {file: PurePath(names[file]).suffix[1:] for file in files}
        steps[files[0]] = Step(
            rule="apply",
            function="mvaflow.studies.apply.score:apply_to_files",
            label=files[0] if len(files) == 1 else "scoring",
            wildcards={"file": names[files[0]]},
            options=options | {"files": formats, "friends": [f.dump() for f in paired(study.friends, files)]},
            inputs=inputs,
            files=(*with_friends(files, study.friends), *model_files),
            modules=tuple(parts),
            publish={f"{i}.{formats[file]}": f"scores/{names[file]}" for i, file in enumerate(files)},
            threads=4,
            effort=1.0 + sum(map(len, chosen.values())),
        )
    summary = Step(
        rule="apply_summary",
        function="mvaflow.studies.apply.gather:summarise",
        label="summary",
        options={"outputs": {file: f"scores/{name}" for file, name in names.items()}},
        inputs=steps,
        publish=as_named("summary.json"),
    )
    return [*steps.values(), summary]
