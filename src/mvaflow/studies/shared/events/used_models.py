"""The models of other studies behind a study's definitions. Only a study that has any imports this."""

import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mvaflow.config.definitions import Definition, ModelOutput
from mvaflow.config.samples import EventOptions
from mvaflow.events.readings import Reading
from mvaflow.events.rereading import all_entries
from mvaflow.events.tables import StudyTables
from mvaflow.formulas import Formula
from mvaflow.formulas.graph import in_order
from mvaflow.models.loading import from_leaves
from mvaflow.models.outputs import output_formula
from mvaflow.models.recognition import TrainingMatches
from mvaflow.models.scoring.folders import find_leaves
from mvaflow.pipeline.job import Job


def _leaves(job: Job, used: ModelOutput) -> list[Path]:
    folders = [folder for name, folder in job.inputs.items() if name.startswith(f"uses/{used.source}/")]
    return [leaf for folder in folders for leaf in find_leaves(folder / "model")]


def output_formulas(job: Job, study: EventOptions) -> dict[Definition, Formula]:
    return {
        used: output_formula(
            from_leaves(used.source, _leaves(job, used), trust=False), used.output, job.threads
        )
        for used in study.used_outputs()
    }


def copy_used_models(job: Job, study: EventOptions) -> None:
    """Into uses/<source>/<number>/, from where each of the study's own models takes them along."""
    outputs = [used for used in study.common_definitions().values() if isinstance(used, ModelOutput)]
    for source, used in {used.source: used for used in outputs}.items():
        for number, leaf in enumerate(_leaves(job, used)):
            shutil.copytree(leaf, job.output / "uses" / source / str(number), copy_function=shutil.copyfile)


def trained_on(tables: StudyTables, reading: Reading) -> str | None:
    """A used model with folds and no `fold_by` that knows the sample's events, from each file's first chunk.

    That finds the training's events also after their files were converted, merged or skimmed.
    """
    definitions = tables.study.definitions(reading.sample)
    parts = in_order([definitions.expand(formula).root for formula in definitions.formulas.values()])
    for part in parts:
        if part.op != "model" or len(known := part.value.predictor.known) < 2:
            continue
        formula, matches = Formula(part.value.predictor.name, part), TrainingMatches.among_folds(known)
        for source in tables.sources(reading):
            with tables.open(source) as table:
                if table.n_rows == 0 or not all(n in table or n in table.absent for n in formula.names):
                    continue
                for rows in islice(all_entries(table, tables.study.missing, [formula]), 1):
                    rows = replace(rows, on_training_events=lambda *_: None)  # None is selected yet.
                    matches.add(part.value.nominal_features(part, rows), tables.threads)
            if matches.count() or matches.are_most():
                return formula.text
    return None
