"""A `yield` counts after the selection, so it cannot be right for two different ones."""

from collections.abc import Iterator, Mapping

from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import Sample
from mvaflow.formulas.graph import Node, reached


def refuse_shared_yields(study: EventOptions, others: Mapping[str, EventOptions]) -> None:
    """Stops a study that was copied, given another selection, and left with its yields.

    Where any of those was changed, the others are taken to be meant: a cut may keep all of a sample.
    """
    for label, other in others.items():
        shared = list(_selected_differently(study, other))
        if shared and all(is_same for _, is_same in shared) and not _only_balances(study):
            raise ValueError(
                f"{shared[0][0]} has the same events and the same yield in {label}, under another selection, "
                "although a yield counts after the selection. If it is the number before, call it "
                "yield_before_selection, or use categories for parts of one study. If it does hold after "
                "each selection, move those from the studies to their samples"
            )


def _selected_differently(study: EventOptions, other: EventOptions) -> Iterator[tuple[str, bool]]:
    """The samples with a yield in both studies and other cuts, and whether that yield is the same."""
    theirs = [(_events(sample), sample) for *_, sample in other.samples() if sample.yield_]
    for _, name, sample in study.samples():
        own = _events(sample)
        twins = [twin for events, twin in theirs if events == own and sample.yield_]
        if yields := [twin.yield_ for twin in twins if _cuts(other, twin) != _cuts(study, sample)]:
            yield name, sample.yield_ in yields


def _events(sample: Sample) -> dict[str, object]:
    return sample.model_dump(exclude={"name", "yield_"})


def _cuts(study: EventOptions, sample: Sample) -> set[Node]:
    """The conditions that must all hold, however they are listed, joined and defined."""
    definitions = study.definitions(sample)
    roots = [definitions.parse(text).root for text in (*sample.selection, *study.selection)]
    return {
        part for root in roots for part in reached(root, lambda part: part.op != "and") if part.op != "and"
    }


def _only_balances(study: EventOptions) -> bool:
    """One yield for all samples, such as 1, gives them equal weight and is no expected number of events."""
    return len({sample.yield_ for *_, sample in study.samples()}) == 1
