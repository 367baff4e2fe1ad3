"""From a study's options to its checked events and their split."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.event_kinds import LabelledEvents, ReweightedEvents, TargetEvents
from mvaflow.config.generators import GENERATORS
from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import feature_name
from mvaflow.errors import InputError, suggest
from mvaflow.events.categorical import count_levels, study_levels, trained_names
from mvaflow.events.categories import require_one_category
from mvaflow.events.file_events import require_features
from mvaflow.events.generators.registry import LOG_DENSITIES
from mvaflow.events.leaks import reason_by_values, refuse_leaking_features
from mvaflow.events.loading import LoadedSample, Loader
from mvaflow.events.names import reason_by_name
from mvaflow.events.rows import refuse_infinite
from mvaflow.events.sample import Events, Fold, Normalisation
from mvaflow.events.splits import folds_from_numbers, random_fold_numbers, random_split
from mvaflow.events.storage import MATRIX
from mvaflow.events.tables import StudyTables
from mvaflow.events.ties.groups import find_groups
from mvaflow.events.ties.overlaps import (
    first_rows,
    locate_row,
    refuse_files_that_count_twice,
    refuse_groups_on_both_sides,
    refuse_merged_files,
    refuse_scattered_candidates,
)
from mvaflow.events.weighting.sweights import independence, refuse_cuts_on_fitted_variable
from mvaflow.events.weighting.weights import sample_scales
from mvaflow.events.weighting.yields import describe_samples, require_positive_sums
from mvaflow.formulas import parse
from mvaflow.formulas.graph import reached
from mvaflow.seeds import derive_seed


@dataclass(frozen=True)
class SelectedEvents:
    events: Events
    folds: list[Fold]
    entries: list[IntArray]
    """The selected entries of each table."""
    description: dict[str, Any]
    """For events.json. Only the place of a dominant event depends on the files' names or formats."""


def select_events(tables: StudyTables, output: Path) -> SelectedEvents:
    """The feature matrix is written into `output`, and mapped from there."""
    study, loader = tables.study, Loader(tables, output / MATRIX)
    events, label_names = _assemble(loader)
    spelt = {n: np.asarray(loader.column("levels", n)).tolist() for n in map(feature_name, study.categorical)}
    events = replace(events, categorical={n: study_levels(events, n, names) for n, names in spelt.items()})
    is_reweighted = isinstance(study, ReweightedEvents)
    first_row = first_rows(loader.origins, events.weight, is_reweighted)
    require_one_category(events)
    refuse_scattered_candidates(events, loader.origins)
    events = _without_unfit_matches(events, loader)
    has_target = isinstance(study, TargetEvents)
    allowed = [parse(text).column or text for text in getattr(study, "allow_separating", [])]
    for name in set(allowed) - set(events.features):
        raise InputError(f"allow_separating: {name!r} is not a feature. {suggest(name, events.features)}")
    refuse_leaking_features(events, allowed, has_target, is_reweighted)
    groups = find_groups(events, loader.origins, first_row, has_target)
    events = replace(events, group=groups.numbers() if groups.ties or study.event_id else None)
    folds, side = _split(events, loader, tables.seed)
    refuse_groups_on_both_sides(groups, side, loader.origins, events.has_test_files)
    refuse_merged_files(events, loader.origins)
    refuse_files_that_count_twice(events, groups, loader.origins)
    require_positive_sums(events, folds)
    generators = [sample.generate for *_, sample in study.samples()]
    description: dict[str, Any] = {
        "inputs": {
            "features": {name: formula.text for name, formula in loader.features.formulas.items()},
            **study.stored_definitions(),
            **({"categories": named} if (named := getattr(study, "categories", None)) else {}),
            **({"categorical": {n: trained_names(events, folds, n) for n in spelt}} if spelt else {}),
            **({"for_each": study.for_each} if study.for_each else {}),
            **({"generators": generators} if any(generators) else {}),
            "missing": study.missing,
            "may_be_absent": _may_be_absent(loader),
            "by_position": loader.by_position,
            "fold_by": study.split.fold_by,
            "n_folds": study.split.n_folds,
        },
        "left_out": dict(sorted(loader.features.left_out.items())),
        "levels": {name: count_levels(events, folds, name, names) for name, names in spelt.items()},
        "label_names": label_names,
        "tied_rows": groups.describe(),
        "n_train": [len(fold.train) for fold in folds],
        "n_test": [len(fold.test) for fold in folds],
    } | describe_samples(
        events,
        folds,
        loader.samples,
        lambda row: locate_row(loader.origins, row).removeprefix(f"{tables.folder}/"),
    )
    if any(ties.bond == "entry" for ties in groups.ties):
        refuse_cuts_on_fitted_variable(events, first_row, description["samples"])
        description["independence"] = independence(events, first_row)
    description["suspect_features"] = _suspect_features(loader)
    events = replace(events, generator=_known_generator(study, events))
    return SelectedEvents(events, folds, [origin.entries for origin in loader.origins], description)


def _suspect_features(loader: Loader) -> dict[str, str]:
    """Those that are named like a weight or an identifier, or whose definitions hide such a column."""
    suspects = {}
    for name, formula in loader.features.formulas.items():
        roots = [definitions.expand(formula).root for definitions in loader.study.all_definitions()]
        # A model's own columns were judged in its own study.
        parts = [part for root in roots for part in reached(root, lambda part: part.op == "model")]
        hidden = sorted({part.value for part in parts if part.op == "name"}.difference(formula.names))
        reasons = (
            f"made of {column}, which is {why}" for column in hidden if (why := reason_by_name(column))
        )
        if reason := reason_by_name(name) or next(reasons, None):
            suspects[name] = reason
    return suspects


def _may_be_absent(loader: Loader) -> list[str]:
    """What `fill` covers in `apply`: the selection's columns, and those of features that some file lacked."""
    in_features = set(
        loader.study.columns_of(*(formula.text for formula in loader.features.formulas.values()))
    )
    lacked = {name for sample in loader.samples for name in sample.absent}
    in_cuts = {name for sample in loader.samples for cut in sample.cut_flow.formulas for name in cut.names}
    return sorted((lacked & in_features) | ((in_cuts - in_features) & loader.study.filled_columns()))


def _assemble(loader: Loader) -> tuple[Events, list[str] | None]:
    study, samples = loader.study, loader.samples
    sizes = [sample.n_events for sample in samples]
    sample = np.repeat(np.arange(len(samples), dtype=np.min_scalar_type(-len(samples))), sizes)
    y: FloatArray = np.repeat(np.array(study.sample_labels(), np.int8), sizes)
    label_names = None if samples[0].side == "events" else study.class_names or ["background", "signal"]
    if study.targets:
        targets = [np.asarray(loader.column("target", text)) for text in study.targets]
        y = np.column_stack(targets) if len(targets) > 1 else targets[0]
    elif (label := loader.column("label")) is not None:
        labels, y = np.unique(label, return_inverse=True)
        label_names = [str(value).removesuffix(".0") for value in labels]

    raw: FloatArray = np.asarray(loader.column("weight"))
    normalisation = _normalisation(loader, raw)
    scale = 1.0 if normalisation is None else sample_scales(normalisation, sample, slice(None))[sample]
    identifiers: dict[str, Any] = {parse(t).column or t: loader.column("event_id", t) for t in study.event_id}
    events = Events(
        features=tuple(loader.features.formulas),
        x=loader.matrix.mapped(),
        y=y,
        weight=raw if normalisation is None else raw * scale,
        sample=sample,
        sample_names=tuple(s.name for s in samples),
        spectators=identifiers,
        two_classes=isinstance(study, LabelledEvents) and not study.class_names,
        classes=tuple(study.class_names),
        categories=tuple(getattr(study, "categories", None) or ()),
        parameter=study.signal_points() if isinstance(study, LabelledEvents) else None,
        weights_are_yields=study.has_yields,
        has_test_files=study.has_test_files,
        normalisation=normalisation,
    )
    return events, label_names


def _normalisation(loader: Loader, raw: FloatArray) -> Normalisation | None:
    if not any(sample.options.is_normalised for sample in loader.samples):
        return None
    counted, totals, rests, start = np.zeros(len(raw)), [], [], 0
    once = raw if (share := loader.column("share")) is None else raw * share
    for sample in loader.samples:
        options, rows = sample.options, slice(start, start := start + sample.n_events)
        if options.yield_before_selection:
            counted[rows], total = once[rows], options.yield_before_selection
            rest = _deselected_weight(sample, once[rows])
        elif not sample.n_events and not sample.uncounted > 0:
            total, rest = 0.0, 1.0
        elif options.yield_:
            counted[rows], total, rest = once[rows], options.yield_, 0.0
        elif options.cross_section:
            total = options.cross_section * (options.luminosity or loader.study.luminosity or 0)
            rest = sample.uncounted
            if options.sum_of_weights == "unskimmed":
                counted[rows] = loader.column("counted", sample.name)
        else:
            total = rest = 1.0
        if not (weight_sum := rest + counted[rows].sum()) > 1e-12 * abs(counted[rows]).sum():
            key = "cross_section" if options.cross_section else "yield"
            raise InputError(
                f"{sample.name} cannot be scaled to its {key}: its weights sum to {weight_sum:.3g}, "
                "and the sum must be above zero."
            )
        totals.append(total)
        rests.append(rest)
    return Normalisation(raw, counted, np.array(totals), np.array(rests))


def _deselected_weight(sample: LoadedSample, selected: FloatArray) -> float:
    """Of the events that pass the sample's own selection, and fail the study's."""
    if (before := sample.cut_flow.weight_before(len(sample.options.selection))) is None:
        return 0.0
    if not np.isfinite(before):
        has_lists = bool(sample.cut_flow.candidates.for_each)
        raise InputError(
            f"{sample.name} has a yield_before_selection, so the events that the study's selection removes "
            f"need weights too, and {sample.options.weight} has no finite value in some. "
            + "An event with an empty list has no element to give it one. " * has_lists
            + "Remove such events in the sample's own selection, and give the yield after that."
        )
    return before - float(selected.sum())


def _without_unfit_matches(events: Events, loader: Loader) -> Events:
    """Leave out the columns that a pattern matched and whose values show them to be no features."""
    features, study = loader.features, loader.study
    in_selection = {
        name for sample in loader.samples for cut in sample.cut_flow.formulas for name in cut.names
    }
    for j, name in enumerate(events.features):
        if name not in features.matched or name in getattr(study, "allow_separating", []):
            continue
        if reason := reason_by_values(events, j, isinstance(study, TargetEvents), name in in_selection):
            features.left_out[name] = reason
            del features.formulas[name]
    refuse_infinite(loader.infinite, features.formulas)
    require_features(features)
    if len(features.formulas) == len(events.features):
        return events
    loader.matrix.keep([events.features.index(name) for name in features.formulas])
    return replace(events, features=tuple(features.formulas), x=loader.matrix.mapped())


def _split(events: Events, loader: Loader, seed: int) -> tuple[list[Fold], IntArray]:
    """The folds, and for each row a number that says where it is tested."""
    split, n = loader.study.split, len(events.y)
    seed = derive_seed(seed, "split") if split.seed is None else split.seed
    if events.has_test_files:
        side = np.repeat([o.for_testing for o in loader.origins], [len(o.entries) for o in loader.origins])
        return [Fold(train=np.flatnonzero(~side), test=np.flatnonzero(side))], side
    if split.folds is None:
        fold = random_split(n, split.test or 0.5, seed, events.group)
        side = np.zeros(n, bool)
        side[fold.test] = True
        return [fold], side
    numbers = loader.column("fold_by")
    if numbers is None:
        numbers = random_fold_numbers(n, split.folds, seed, events.group, events.sample)
    elif len(empty := np.flatnonzero(np.bincount(numbers, minlength=split.folds) == 0)):
        raise InputError(
            f"split.fold_by: fold {empty[0]} is empty, "
            f"since ({split.fold_by}) mod {split.folds} is never {empty[0]}."
        )
    return folds_from_numbers(numbers, split.folds), numbers


def _known_generator(study: EventOptions, events: Events) -> dict[str, Any] | None:
    """Densities hold for one sample in each class, as generated, with all its columns as features."""
    samples = list(study.samples())
    if not events.two_classes or len(samples) != 2 or study.selection or study.missing:
        return None
    columns = []
    for *_, sample in samples:
        if sample.generate not in LOG_DENSITIES or sample.selection:
            return None
        if sample.weight and set(study.definitions(sample).parse(sample.weight).names) - {"weight"}:
            return None
        columns.append(GENERATORS[sample.generate].model_validate(sample.parameters).column_names())
    if columns[0] != columns[1] or not set(columns[0]) <= set(events.features):
        return None
    return {side: {"name": sample.generate, "parameters": sample.parameters} for side, _, sample in samples}
