"""What the kinds of study that have samples share."""

from collections.abc import Mapping

from mvaflow.config.base import Study, Use
from mvaflow.config.samples import EventOptions


class StudyOfEvents(Study, EventOptions):
    def uses(self) -> list[Use]:
        return list(dict.fromkeys(Use(study=used.study, model=used.model) for used in self.used_outputs()))

    def stated_luminosity(self, studies: Mapping[str, Study]) -> float | None:
        """None also where the samples' luminosities differ, since their total is then unknown."""
        used = {sample.luminosity or self.luminosity for *_, sample in self.samples() if sample.cross_section}
        return used.pop() if len(used) == 1 else None

    def _require_whole_collisions(self, name: str, other: EventOptions) -> None:
        if other.split.folds and not (other.event_id or other.split.fold_by or other.for_each):
            raise ValueError(
                f"best: {name} has no event_id, so a fold that scores one candidate may have trained on "
                "another of the same collision. Give it this study's event_id"
            )

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        for use in self.uses():
            other = studies[use.study]
            first, *more = [use.model] if use.model else other.model_names()
            if more:
                names = ", ".join([first, *more])
                raise ValueError(f"define: {use.study} has several models. Pick one with 'model': {names}")
            if self.best and not self.for_each and isinstance(other, EventOptions):
                self._require_whole_collisions(use.study, other)
            methods = getattr(other, "classifiers", None) or getattr(other, "regressors", {})
            if methods and methods[first].runs_code:
                raise ValueError(f"define: {first} is an estimator, which another model cannot carry along")
