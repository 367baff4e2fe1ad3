"""The option `data`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from mvaflow.config.base import Study, as_list
from mvaflow.config.definitions import merged
from mvaflow.config.event_kinds import LabelledEvents, UnlabelledEvents
from mvaflow.config.sources import Sample, require_unique
from mvaflow.studies.shared.templates.options import FitOfStudy

_OF_SIMULATION = (
    "generate",
    "test_files",
    "weight",
    "yield_",
    "yield_before_selection",
    "cross_section",
    "data_driven",
)


def _with_default_tree(value: Any, info: ValidationInfo) -> Any:
    """The other defaults concern the simulation."""
    tree = getattr((info.data or {}).get("sample_defaults"), "tree", None)
    if value is None or tree is None:
        return value if value is None else as_list(value)
    return [{"tree": tree} | own if isinstance(own, dict) else own for own in as_list(value)]


BLIND_ABOVE = 0.1


class WithData(Study, LabelledEvents):
    """A study of simulated events that can be compared with real ones."""

    data: Annotated[
        Annotated[list[Sample], Field(min_length=1)] | None,
        BeforeValidator(_with_default_tree, json_schema_input_type=Sample | list[Sample] | None),
    ] = None
    """Real events: a sample, or a list of them. They are selected and scored, and never trained on. They
    have no weights, and of `sample_defaults` they take only `tree`."""
    unblind: bool = False
    """Show all the data, and let the study's template fits fit them."""
    blind_above: float = Field(BLIND_ABOVE, gt=0)
    """Until `unblind`, the data stay hidden in any bin of a classifier or a fit whose expected signal,
    divided by its background, is above this."""

    _fits: dict[str, FitOfStudy] = PrivateAttr(default_factory=dict)

    @property
    def fits(self) -> dict[str, FitOfStudy]:
        return self._fits

    def used_by(self, users: Mapping[str, object]) -> Self:
        study = self.model_copy()
        study._fits = {name: user for name, user in users.items() if isinstance(user, FitOfStudy)}
        return study

    def data_study(self) -> UnlabelledEvents:
        """The data as the samples of a study that has this one's definitions, selection and features."""
        samples = self.data or []
        named = [
            sample.model_copy(update={"name": sample.name or ("data" if len(samples) == 1 else f"data {i}")})
            for i, sample in enumerate(samples, 1)
        ]
        shared = ("define", "features", "selection", "spectators", "missing", "event_id", "split")
        given = {key: getattr(self, key) for key in (*shared, "categorical", "for_each", "best")}
        return UnlabelledEvents.model_construct(events=named, **given)

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        if not self.data:
            if self.unblind:
                raise ValueError("unblind: the study has no data")
            return self
        if not (self.has_yields or self.class_names):
            raise ValueError(
                "data are compared with expected numbers of events: give each sample a yield or a "
                "cross_section, or set 'weights_are_yields: true'. To score the data and no more, use an "
                "apply study"
            )
        simulated = [sample for *_, sample in self.samples()]
        common = [cut for cut in simulated[0].selection if all(cut in s.selection for s in simulated)]
        for sample in self.data:
            for key in _OF_SIMULATION:
                if getattr(sample, key):
                    raise ValueError(
                        f"data: {key.rstrip('_')} concerns simulation. Data are counted as they are"
                    )
            if common and "selection" not in sample.model_fields_set:
                raise ValueError(
                    f"data: every simulated sample has the selection {common[0]}, and the data have none. "
                    "Move it to the study's selection, or write 'selection: []' under data if that is meant"
                )
            merged(self.define, sample.define)
        names = [name for study in (self, self.data_study()) for _, name, _ in study.samples()]
        require_unique("sample name", names)
        return self
