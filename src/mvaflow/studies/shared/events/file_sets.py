"""A step's readings, as the sets of files that the pipeline cuts into shards.

A shard's key holds no more than decides what one of its files gives. So another sample's files, a cross
section or the split make no shard read again.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import Sample, names_in
from mvaflow.events.readings import Reading
from mvaflow.pipeline.step import FileSet, Step
from mvaflow.studies.shared.events import USED_MODELS

_FOR_THE_MERGE = ("luminosity", "weights_are_yields", "allow_separating", "parameter")


def file_sets(
    label: str,
    study: EventOptions,
    readings: Sequence[Reading],
    options: Mapping[str, Any],
    models: Mapping[str, Step],
    earlier: Mapping[str, FileSet],
) -> dict[str, FileSet]:
    """`options` are those for `study_tables`, and `earlier` has the sets of an earlier step's events."""
    names = [name for _, name, _ in study.samples()]
    common = {**options, "study": _without_files(study, options["study"])}
    samples = [sample for side in study.sides() for sample in _side(options["study"], side)]
    sets: dict[str, FileSet] = {}
    for reading in (reading for reading in readings if not reading.sample.generate):
        sets[reading.key] = FileSet(
            label=label,
            function="mvaflow.studies.shared.events.shards:read_shard",
            options={
                **common,
                "function": reading.function,
                "arguments": reading.arguments,
                "name": names[reading.index],
                "sample": _for_one_file(reading.sample) | {"define": samples[reading.index]["define"]},
            },
            files=[
                [file, *(friend.file_beside(file) for friend in reading.sample.friends)]
                for file in reading.sample.all_files
            ],
            inputs=models,
            modules=(reading.function.partition(":")[0], *[USED_MODELS] * bool(models)),
            follows=(earlier or sets)[f"events/{reading.index}"] if reading.is_rereading else None,
        )
    return sets


def _side(options: Mapping[str, Any], side: str) -> list[dict[str, Any]]:
    return (options.get("classes") or options)[side]


def _without_files(study: EventOptions, options: Mapping[str, Any]) -> dict[str, Any]:
    """Of the samples only the different formulas stay. They decide what `fill` covers and patterns spare."""
    distinct = {}
    for sample in (sample for side in study.sides() for sample in _side(options, side)):
        weights = [f"({text})" for text in (sample["weight"], sample["generator_weight"]) if text]
        # A constant, such as the sample's mass, names no column.
        define = {
            k: "1" if isinstance(v, str) and not names_in([v]) else v for k, v in sample["define"].items()
        }
        formulas = {"define": define, "selection": sample["selection"]}
        formulas |= {"weight": " * ".join(weights) or None, "files": ["any"]}
        distinct[json.dumps(formulas)] = formulas
    sides = {side: [distinct[key] for key in sorted(distinct)] for side in study.sides()}
    split = {key: options["split"][key] for key in ("folds", "fold_by") if options["split"]["fold_by"]}
    kept = {key: value for key, value in options.items() if key not in _FOR_THE_MERGE}
    return kept | {"split": split} | ({"classes": sides} if options.get("classes") else sides)


def _for_one_file(sample: Sample) -> dict[str, Any]:
    unneeded = {"files", "test_files", "friends", "name", "luminosity", "data_driven"}
    unneeded |= {"yield_", "yield_before_selection"}
    return sample.model_dump(mode="json", by_alias=True, exclude=unneeded) | {
        "cross_section": sample.cross_section and 1.0,  # A sum_of_weights goes only with one.
        "friends": [friend.model_dump(exclude={"files"}) for friend in sample.friends],
    }
