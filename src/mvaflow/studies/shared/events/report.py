"""What the report says about a study's samples."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from mvaflow.config.base import Study
from mvaflow.events.description import EventsDescription
from mvaflow.report.blocks import Cell, Part, Section, Table, code, probability
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.phrases import generated_sentence, heading, names
from mvaflow.wording import counted, listed

_FEW_EFFECTIVE_EVENTS = 100
_MANY_COPIES = _MANY_UNSEEN = 0.01
_NORMALISATIONS = {
    "yield": "given yield",
    "yield_before_selection": "given yield before the selection",
    "cross_section": "cross section × luminosity",
    None: "as given",
}


def with_events(results: StudyResults[Study, object], section: Section) -> Section:
    """A section with what every study of events says about them."""
    generators = results.read("events.json", EventsDescription).inputs.generators
    return replace(
        section,
        answer=section.answer + generated_sentence(generators),
        attention=[*section.attention, *event_attention(results)],
        parts=[*section.parts, *event_parts(results)],
    )


def event_parts(results: StudyResults[Study, object]) -> list[Part]:
    stored = results.read("events.json", EventsDescription)
    blocks: list[str | Table] = [_split_sentence(stored), _samples_table(stored)]
    if any(len(sample.cut_flow) > 1 for sample in stored.samples):
        blocks.append(_cut_flow_table(stored))
    blocks += [
        f"The column {code(name)} is absent from {n} of the files of {code(sample.name)}. There, "
        f"{code('fill()')} gives its value."
        for sample in stored.samples
        for name, n in sample.filled.items()
    ]
    if stored.n_missing:
        n_events = sum(sample.n_events for sample in stored.samples)
        rows = [(heading(results, name), n, n / n_events) for name, n in stored.n_missing.items()]
        caption = "The features that have missing values. Events with a missing value are kept."
        blocks.append(Table("missing-values", caption, ["Feature", "Events", "Fraction"], rows))
    if stored.levels:
        blocks.append(_levels_table(results, stored))
    if stored.independence:
        caption = (
            "The same events are in several classes, with different weights. If these are sWeights, each "
            "feature must be independent of the fitted variable within each class. A small p-value shows "
            "that the feature is not."
        )
        checks = [(heading(results, name), probability(p)) for name, p in stored.independence.items()]
        blocks.append(Table("sweights", caption, ["Feature", "p-value"], checks))
    if stored.left_out:
        caption = (
            f"These columns match a pattern under {code('features')}, but are left out. To use one, list it "
            "by name."
        )
        blocks.append(Table("left-out", caption, ["Columns", "Reason"], by_reason(stored.left_out, 40, code)))
    return [Part("Events", blocks)]


def event_attention(results: StudyResults[Study, object]) -> list[str]:
    stored = results.read("events.json", EventsDescription)
    lines = []
    if left_out := stored.left_out:
        shown = "; ".join(f"{columns} ({reason})" for columns, reason in by_reason(left_out, 4, code))
        lines.append(f"The feature patterns leave out {shown}.")
    for name, reason in stored.suspect_features.items():
        lines.append(
            f"{code(name)} is a feature, although it is {reason}. It may tell a model something that real "
            "data cannot."
        )
    if dependent := [name for name, p in stored.independence.items() if p * len(stored.independence) < 1e-3]:
        lines.append(
            f"These features depend on the variable that was fitted for the sWeights: {names(dependent)}. "
            "The sWeights give such features wrong distributions, which biases the figures. Remove them from "
            "the features."
        )
    for name, levels in stored.levels.items():
        if levels.merged:
            alike = "; ".join(listed(map(repr, spellings)) for spellings in levels.merged)
            lines.append(
                f"Values of {code(name)} that differ only in letter case or leading zeros count as one: "
                f"{alike}."
            )
        if levels.n_unseen > _MANY_UNSEEN * sum(stored.n_test):
            lines.append(
                f"{levels.n_unseen:,} test events have a value of {code(name)} that training never saw."
            )
    for tied in stored.tied_rows:
        if tied.bond == "copies" and tied.n_rows > _MANY_COPIES * sum(s.n_events for s in stored.samples):
            lines.append(
                f"{tied.n_rows:,} rows are copies of others, and each counts in the yields. If that is not "
                "meant, remove them from the files."
            )
    for sample in stored.samples:
        if n := sample.n_commented_rows:
            lines.append(
                f"The sample {code(sample.name)} leaves out {counted(n, 'row')} that its files mark as "
                "comments."
            )
        if not sample.n_events:
            lines.append(
                f"No event of {code(sample.name)} is selected, so this sample counts as 0 and adds no "
                "uncertainty."
            )
            if weight := sample.last_weight:
                total = sum(other.yield_.value for other in stored.samples if other.side == sample.side)
                one, rest = (f"{float(f'{number:.3g}'):,g}" for number in (weight, total))
                lines[-1] += (
                    f" A single event would weigh {one}, beside {rest} for all selected {sample.side}."
                )
        elif sample.absent_from:
            lines.append(
                f"{code(sample.name)} has no event in {sample.absent_from[0]}, so it is left out there."
            )
        elif sample.effective_events < min(_FEW_EFFECTIVE_EVENTS, sample.n_events / 2):
            lines.append(
                f"The {sample.n_events:,} events of {code(sample.name)} are worth only "
                f"{sample.effective_events:.3g} independent, unweighted events."
            )
            if heavy := sample.dominant_event:
                lines[-1] += (
                    f" The event at {heavy.place} has a weight of {heavy.weight:.4g}, and the figures rest "
                    "on it. If that weight is a fault, correct it or remove the event with a selection."
                )
    return lines


def by_reason(
    left_out: Mapping[str, str], most: int, shown: Callable[[str], str] = str
) -> list[tuple[str, str]]:
    """For each reason, the first few columns that it leaves out."""
    grouped = defaultdict(list)
    for name, reason in left_out.items():
        grouped[reason].append(shown(name if name.isprintable() else repr(name)))
    return [
        (", ".join(own[:most]) + f" and {len(own) - most} more" * (len(own) > most), reason)
        for reason, own in grouped.items()
    ]


def _split_sentence(stored: EventsDescription) -> str:
    n_train, n_test, fold_by = stored.n_train, stored.n_test, stored.inputs.fold_by
    if len(n_test) > 1:
        rule = f"by {code(fold_by)} modulo {len(n_test)}" if fold_by else "at random"
        text = (
            f"The {sum(n_test):,} events are divided into {len(n_test)} folds, {rule}. Each event is scored "
            "by the model that was trained on the other folds."
        )
    else:
        rule = "from separate files" if stored.has_test_files else "split at random"
        text = f"There are {n_train[0]:,} training events and {n_test[0]:,} test events, {rule}."
    if for_each := stored.inputs.for_each:
        text = (
            f"Each element of {code(for_each)} is a row. All numbers of events, yields and efficiencies "
            f"count these rows, except in the cut flow. {text}"
        )
    for tied in stored.tied_rows:
        how = "are copies of" if tied.bond == "copies" else f"have {tied.why} as"
        text += f" {tied.n_rows:,} rows {how} an earlier row, and stay with it in every split."
    return text


def _samples_table(stored: EventsDescription) -> Table:
    samples, yields = stored.samples, stored.weights_are_yields
    columns: dict[str, list[Cell]] = {"Sample": [code(sample.name) for sample in samples]}
    if any(not sample.name.startswith(sample.side) for sample in samples) and samples[0].side != "events":
        columns["Class"] = [code(sample.side) for sample in samples]
    columns["Elements" if stored.inputs.for_each else "Events"] = [sample.n_events for sample in samples]
    caption = "The selected events."
    if yields or any(sample.yield_.value != sample.n_events for sample in samples):
        columns["Yield" if yields else "Sum of weights"] = [sample.yield_ for sample in samples]
        columns["Effective events"] = [round(sample.effective_events) for sample in samples]
        caption += (
            " A weighted sample is as precise as a smaller unweighted one, whose size is called the number "
            "of effective events. For the weights w, that number is (Σw)²/Σw²."
        )
    if any(sample.normalisation for sample in samples):
        columns["Normalisation"] = [_NORMALISATIONS[sample.normalisation] for sample in samples]
    if any(sample.negative_fraction for sample in samples):
        columns["Share with negative weight"] = [sample.negative_fraction for sample in samples]
    if not yields and (stored.two_classes or stored.classes):
        caption += " The sizes of the classes are not taken as the numbers of events that the data will hold."
    return _table("samples", caption, columns)


def _levels_table(results: StudyResults[Study, object], stored: EventsDescription) -> Table:
    rows = [
        (
            heading(results, name),
            levels.n_levels,
            ", ".join(f"{code(value)} ({n:,})" for value, n in levels.commonest.items()),
            levels.n_unseen,
        )
        for name, levels in stored.levels.items()
    ]
    caption = (
        "The categorical features. If an event has a value that training never saw, that value has no effect "
        "on the result for the event."
    )
    return Table(
        "categorical", caption, ["Feature", "Values", "Commonest", "Test events with an unseen value"], rows
    )


def _cut_flow_table(stored: EventsDescription) -> Table:
    lines = [(sample, line) for sample in stored.samples for line in sample.cut_flow]
    columns: dict[str, list[Cell]] = {
        "Sample": [code(sample.name) for sample, _ in lines],
        "Condition": [line.cut for _, line in lines],
        "Events": [line.n_events for _, line in lines],
        "Share of events": [line.n_events / max(sample.cut_flow[0].n_events, 1) for sample, line in lines],
    }
    if any(line.n_rows is not None for _, line in lines):
        columns["Elements" if stored.inputs.for_each else "Candidates"] = [line.n_rows for _, line in lines]
    if any(line.yield_ != line.n_events for _, line in lines):
        columns["Yield" if stored.weights_are_yields else "Sum of weights"] = [
            line.yield_ for _, line in lines
        ]
    return _table("cut-flow", "The cut flow gives the events that are left after each condition.", columns)


def _table(name: str, caption: str, columns: Mapping[str, list[Cell]]) -> Table:
    return Table(name, caption, list(columns), list(zip(*columns.values(), strict=True)))
