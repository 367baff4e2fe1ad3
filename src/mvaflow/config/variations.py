"""Sources of systematic uncertainty, and the entries that they give in the results."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from mvaflow.config.base import ONE_OR_MORE_TEXTS, Files, Options
from mvaflow.config.friends import Friends, paired
from mvaflow.config.sources import FormulaText, Positive, Sample, require_unique
from mvaflow.errors import suggest
from mvaflow.formulas.definitions import Definitions
from mvaflow.formulas.graph import Node
from mvaflow.wording import words_in

_DIRECTION = re.compile(r"(?i:(^|[_.-]+1?)(up|down))$|(Up|Down)$")
_SHIFTS = {"up", "down", "dn", "sys", "syst", "shift", "shifted", "varied", "smeared", "jes", "jer"}
_CORRECTIONS = _SHIFTS | {"sf", "wt", "factor", "eff", "corr", "err", "error", "unc", "uncertainty", "stat"}


class Shift(Options):
    """One systematic change to the events. They are selected again, and scored with no new training."""

    features: dict[str, FormulaText] = Field(default_factory=dict)
    """A formula for the shifted value of a column or feature. Every cut, feature, weight and target that
    uses it changes too."""
    weight: FormulaText | None = None
    """Takes the place of each sample's `weight`. The normalisation factor stays the nominal one."""
    weight_factor: FormulaText | None = None
    """Multiplies each sample's `weight`."""
    files: Files | None = None
    """Other files in place of the sample's, such as those of another generator."""
    tree: str | None = None
    """Another tree in place of the sample's."""
    friends: Friends | None = None
    """The friends of the other files or tree. If the sample has friends, give this too, or `[]` for none."""
    sum_of_weights: Positive | None = None
    """The sum of weights of the other files, for a sample with a `cross_section`."""
    yield_: Positive | None = Field(default=None, alias="yield")
    """The number of events that the other files are scaled to after the selection."""

    @property
    def has_other_events(self) -> bool:
        return bool(self.files or self.tree)

    @property
    def texts(self) -> list[str]:
        """Its formulas, and the names that it shifts."""
        return [*self.features, *self.features.values(), *filter(None, [self.weight, self.weight_factor])]

    @property
    def is_empty(self) -> bool:
        return not (self.features or self.weight or self.weight_factor or self.has_other_events)

    @model_validator(mode="after")
    def _check_normalisation(self) -> Self:
        if (self.sum_of_weights or self.yield_) and not self.has_other_events:
            raise ValueError("sum_of_weights and yield go with files or tree. For a rate, use norm")
        if self.friends is not None and not self.has_other_events:
            raise ValueError(
                "friends go with files or tree. For other values of the same events, give the sample one "
                "more friend with a name, and use its columns in features or weight"
            )
        if self.sum_of_weights and self.yield_:
            raise ValueError("give yield or sum_of_weights, not both")
        return self

    def applied_to(self, sample: Sample) -> Sample:
        """The sample with the other files, tree and normalisation."""
        changes = {"files": self.files, "tree": self.tree, "sum_of_weights": self.sum_of_weights}
        update: dict[str, object] = {key: value for key, value in changes.items() if value}
        if self.friends is not None:
            update["friends"] = paired(self.friends, self.files or sample.all_files)
        return sample.model_copy(
            update=update | ({"test_files": None, "generate": None} if self.files else {})
        )


class Variation(Shift):
    """A source of systematic uncertainty: one shift, a pair of `up` and `down`, or a `norm`."""

    up: Shift | None = None
    """The shift by one standard deviation upwards. Without `down`, its effect is mirrored."""
    down: Shift | None = None
    """The shift by one standard deviation downwards."""
    norm: Annotated[float, Field(gt=0, le=1)] | None = None
    """The relative uncertainty on the samples' rate: 0.06 is ±6%."""
    samples: Annotated[list[str], ONE_OR_MORE_TEXTS, Field(min_length=1)] | None = None
    """The names of the samples to vary, or of their classes. By default, all samples are varied except those
    that are `data_driven`."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        sides = [side for side in (self.up, self.down) if side is not None]
        n_forms = bool(sides) + bool(self.norm) + (not self.is_empty)
        if not n_forms or any(side.is_empty for side in sides):
            raise ValueError("a variation needs features, weight, weight_factor, files, tree or norm")
        if n_forms > 1:
            raise ValueError("give one shift, or up and down, or norm. Make another source of the rest")
        return self

    def shifts(self) -> dict[str, Shift]:
        """By what the entry adds to the source's name."""
        if self.norm:
            return {
                "_up": Shift(weight_factor=repr(1 + self.norm)),
                "_down": Shift(weight_factor=repr(1 - self.norm)),
            }
        sides = {"_up": self.up, "_down": self.down}
        return {suffix: side for suffix, side in sides.items() if side is not None} or {"": self}


@dataclass(frozen=True)
class Entry:
    """One shift of a source, under the name that it has in the results."""

    name: str
    source: str
    shift: Shift
    samples: list[int]
    """The positions of those that it varies."""


def entries(variations: Mapping[str, Variation], samples: Sequence[tuple[str, str, Sample]]) -> list[Entry]:
    """`samples` has the side, the name and the options of each."""
    found = []
    for name, variation in variations.items():
        try:
            varied = _varied_samples(variation, samples)
            for suffix, shift in variation.shifts().items():
                _check_other_events(shift, {samples[i][1]: samples[i][2] for i in varied})
                found.append(
                    Entry(name + suffix, name if suffix else _source(name, variations), shift, varied)
                )
        except ValueError as error:
            raise ValueError(f"variations.{name}: {error}") from None
    require_unique("variation", [entry.name for entry in found])
    return found


def _source(name: str, names: Collection[str]) -> str:
    """Names that differ only in a final up or down pair up: jes_up and jes_down, or jesUp and jesDown."""
    stem = _DIRECTION.sub("", name)
    if stem == name:
        return name
    return stem if stem and stem not in names else f"{stem} up, down".lstrip()


def _varied_samples(variation: Variation, samples: Sequence[tuple[str, str, Sample]]) -> list[int]:
    names, varied = [name for _, name, _ in samples], set()
    classes = list(dict.fromkeys(side for side, *_ in samples))
    for wanted in variation.samples or classes:
        if variation.samples and wanted in names:
            varied.add(names.index(wanted))
        elif wanted in classes:
            varied |= {
                i for i, (side, _, sample) in enumerate(samples) if side == wanted and not sample.data_driven
            }
        else:
            raise ValueError(f"there is no sample {wanted!r}. {suggest(wanted, [*names, *classes])}")
    if not varied:
        raise ValueError(
            "its samples are all data-driven, and such a sample is varied only where it is named"
        )
    return sorted(varied)


def _check_other_events(shift: Shift, samples: Mapping[str, Sample]) -> None:
    first, *others = samples.values()
    if shift.files and any(not other.files or other.files != first.files for other in others):
        raise ValueError("files take the place of one sample's files: name that sample in 'samples'")
    if others and shift.yield_:
        raise ValueError("yield is that of one sample: name it in 'samples'")
    for name, sample in samples.items():
        if shift.files and sample.test_files:
            raise ValueError(
                f"{name} has test_files, so other files would leave it no test events. Use tree, or a split"
            )
        if shift.tree and not (shift.files or sample.files):
            raise ValueError(f"{name} is generated, and has no tree")
        # Another tree of the same file comes along with other files, unless the events' own tree changes.
        stay_behind = shift.tree or (shift.files and any(friend.files for friend in sample.friends))
        if sample.friends and stay_behind and shift.friends is None:
            raise ValueError(
                f"the friends of {name} belong to its nominal events. Give those of the other events as "
                "'friends', or write 'friends: []' if they need none"
            )
        shift.applied_to(sample)
        if shift.sum_of_weights and not sample.cross_section:
            raise ValueError(f"sum_of_weights needs a cross_section, which {name} lacks")


def varying_columns(shift: Shift, definitions: Definitions) -> list[str]:
    """The columns that are there for the variation's sake.

    Those are sf in `sf / 0.9`, sf_err in `1 + 0.5 * sf_err` and pt_up in `pt: pt_up`, but not pt in
    `1 + 0.001 * pt`.
    """
    weights = [definitions.parse(text) for text in (shift.weight, shift.weight_factor) if text]
    names = [name for weight in weights for name in _factors(weight.root)]
    names += [name for weight in weights for name in weight.names if words_in(name) & _CORRECTIONS]
    shifted = [
        name
        for formula in map(definitions.parse, shift.features.values())
        for name in formula.names
        if name not in shift.features and words_in(name) & _SHIFTS
    ]
    return names + shifted


def _factors(root: Node) -> Iterator[str]:
    pending, seen = [(root, False)], set()
    while pending:
        current, in_sum = item = pending.pop()
        if item in seen:
            continue
        seen.add(item)
        if current.op == "name":
            yield current.value
        elif current.op in ("*", "/"):
            if not (in_sum and any(arg.op in ("integer", "real") for arg in current.args)):
                pending += [(arg, in_sum) for arg in current.args]
        elif current.op in ("+", "-", "negative", "abs", "fill", "min", "max", "index", "where"):
            values = current.args[1:] if current.op == "where" else current.args
            pending += [(arg, in_sum or current.op in ("+", "-")) for arg in values]
