"""Which files were scored, and by what. It shows no score, so that real data stay blind."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

from mvaflow.report.blocks import Part, Section, Table, code
from mvaflow.report.results import StudyResults
from mvaflow.studies.apply.options import Apply
from mvaflow.studies.apply.summary import AppliedModel, ScoredFile, Summary
from mvaflow.studies.shared.phrases import generated_sentence, names
from mvaflow.wording import counted

_MOST_WARNINGS = 5


def section(results: StudyResults[Apply, Summary]) -> Section:
    summary = results.summary
    files, n_events, n_scored = summary.files, summary.n_events, summary.n_scored
    events = f"{n_events:,}" if n_scored == n_events else f"{n_scored:,} of {n_events:,}"
    answer = (
        f"{names(summary.models)} scored {events} events in {counted(len(files), 'file')}. The results are "
        f"in {code(f'{results.name}/scores/')}."
    )
    answer += _generated_sentences(summary.models)
    file_table = Table(
        "files",
        "Each output file has a row for every event of its input, in the same order. An event that fails the "
        "selection has NaN in place of its scores.",
        ["Input", "Output", "Events", "Scored"],
        [[code(PurePath(f.file).name), code(f.output), f.n_events, f.n_scored] for f in files],
    )
    model_table = Table(
        "models",
        "The models, and the columns that they fill in the output files.",
        ["Model", "Method", "Columns", "Folds"],
        [
            [code(name), code(m.method), ", ".join(map(code, m.columns)), _folds(m)]
            for name, m in summary.models.items()
        ],
    )
    attention = [warning for file in files for warning in _warnings(file)]
    if (more := len(attention) - _MOST_WARNINGS) > 0:
        attention[_MOST_WARNINGS:] = [
            f"{code('summary.json')} has the counts for {counted(more, 'more such case')}."
        ]
    parts = [Part("Models", [model_table]), Part("Files", [file_table], folded=len(files) > 20)]
    return Section(answer, None, attention, parts)


def _generated_sentences(models: Mapping[str, AppliedModel]) -> str:
    alike: dict[tuple[str | None, ...], list[str]] = {}
    for name, model in models.items():
        alike.setdefault(tuple(model.generators or ()), []).append(name)
    return "".join(
        generated_sentence(generators, f"samples that trained {names(own)}")
        for generators, own in alike.items()
    )


def _folds(model: AppliedModel) -> str:
    if model.fold_by:
        return f"chosen by {code(model.fold_by)} modulo {model.n_folds}"
    if model.n_folds == 1:
        return "none"
    return (
        f"the mean of {model.n_folds}"
        if model.averaged
        else f"one of {model.n_folds}, chosen by a hash of the features"
    )


def _warnings(file: ScoredFile) -> Iterator[str]:
    if not file.n_scored:
        cause = "No event passes the selection in" if file.n_events else "There are no events in"
        yield f"{cause} {code(file.file)}."
    for model, count in file.n_training.items():
        yield (
            f"{code(model)} was trained on {count:,} events of {code(file.file)}, so it does better on them "
            "than it would on new events."
        )
    for feature, count in file.n_unseen.items():
        yield (
            f"{count:,} events of {code(file.file)} have a value of {code(feature)} that training never saw."
        )
    for feature, count in file.n_missing.items():
        if count == file.n_scored:
            yield f"The feature {code(feature)} is missing in every scored event of {code(file.file)}."
