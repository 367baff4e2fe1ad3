"""Which files were scored, and by what. It shows no score, so that real data stay blind."""

from collections.abc import Iterator
from pathlib import PurePath

from mvaflow.report.blocks import Part, Section, Table
from mvaflow.report.results import StudyResults
from mvaflow.studies.apply.options import Apply
from mvaflow.studies.apply.summary import AppliedModel, ScoredFile, Summary

_MOST_WARNINGS = 5


def section(results: StudyResults[Apply, Summary]) -> Section:
    summary = results.summary
    files, n_events, n_scored = summary.files, summary.n_events, summary.n_scored
    events = f"{n_events:,}" if n_scored == n_events else f"{n_scored:,} of {n_events:,}"
    answer = (
        f"Scored {events} events in {len(files):,} file{'s' * (len(files) > 1)} with "
        f"{', '.join(summary.models)}. The scores are in {results.name}/scores/."
    )
    file_table = Table(
        "files",
        "Each output has a row for every event of its input, in the same order. Events that fail the "
        "selection have NaN as their scores.",
        ["Input", "Output", "Events", "Scored"],
        [[PurePath(f.file).name, f.output, f.n_events, f.n_scored] for f in files],
    )
    model_table = Table(
        "models",
        "The models, and their columns in the outputs.",
        ["Model", "Method", "Columns", "Folds"],
        [[name, m.method, ", ".join(m.columns), _folds(m)] for name, m in summary.models.items()],
    )
    attention = [warning for file in files for warning in _warnings(file)]
    if (more := len(attention) - _MOST_WARNINGS) > 0:
        attention[_MOST_WARNINGS:] = [f"There are {more:,} more such cases; summary.json has the counts."]
    parts = [Part("Models", [model_table]), Part("Files", [file_table], folded=len(files) > 20)]
    return Section(answer, None, attention, parts)


def _folds(model: AppliedModel) -> str:
    if model.fold_by:
        return f"chosen by ({model.fold_by}) mod {model.n_folds}"
    if model.n_folds == 1:
        return "none"
    return f"the mean of {model.n_folds}" if model.averaged else f"one of {model.n_folds}, by the features"


def _warnings(file: ScoredFile) -> Iterator[str]:
    if not file.n_scored:
        cause = "No event passes the selection in" if file.n_events else "There are no events in"
        yield f"{cause} {file.file}."
    for model, count in file.n_training.items():
        yield f"{count:,} events of {file.file} trained {model}, so its outputs for them are too good."
    for feature, count in file.n_unseen.items():
        yield f"{count:,} events of {file.file} have a value of {feature} that training never saw."
    for feature, count in file.n_missing.items():
        if count == file.n_scored:
            yield f"The feature {feature} is missing in every scored event of {file.file}."
