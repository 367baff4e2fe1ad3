"""What the kinds of study that have samples share."""

from collections.abc import Mapping

from mvaflow.config.base import Study, Use
from mvaflow.config.samples import EventOptions, Sample
from mvaflow.formulas import parse
from mvaflow.formulas.graph import Node


def _cuts(study: EventOptions) -> set[Node]:
    return {parse(text).root for text in study.selection}


def _events_and_yield(sample: Sample) -> dict[str, object]:
    return sample.model_dump(exclude={"name"})


class StudyOfEvents(Study, EventOptions):
    def uses(self) -> list[Use]:
        return list(dict.fromkeys(Use(study=used.study, model=used.model) for used in self.used_outputs()))

    def _refuse_shared_yields(self, studies: Mapping[str, Study]) -> None:
        """A `yield` counts after the selection, so it cannot be right for two different ones."""
        for label, other in studies.items():
            if isinstance(other, EventOptions) and _cuts(other) != _cuts(self):
                theirs = [_events_and_yield(sample) for *_, sample in other.samples() if sample.yield_]
                for _, name, sample in self.samples():
                    if sample.yield_ and _events_and_yield(sample) in theirs:
                        raise ValueError(
                            f"{name} has the same events and the same yield in {label}, under another "
                            "selection, although a yield counts after the selection. If it is the number "
                            "before, call it yield_before_selection. For parts of one study, use categories"
                        )

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        self._refuse_shared_yields(studies)
        for use in self.uses():
            other = studies[use.study]
            first, *more = [use.model] if use.model else other.model_names()
            if more:
                names = ", ".join([first, *more])
                raise ValueError(f"define: {use.study} has several models. Pick one with 'model': {names}")
            methods = getattr(other, "classifiers", None) or getattr(other, "regressors", {})
            if methods and methods[first].method == "estimator":
                raise ValueError(f"define: {first} is an estimator, which another model cannot carry along")
