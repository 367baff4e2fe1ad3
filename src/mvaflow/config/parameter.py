"""`parameter`: a quantity such as a mass, of which each signal sample has one value."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mvaflow.config.sources import Sample

MOST_POINTS = 200


def point_label(value: float) -> str:
    """How a value is written in keys and in the names of columns: 300, or 92.5."""
    return f"{value + 0.0:.12g}"


@dataclass(frozen=True)
class Parameter:
    """A study's options give it as `signal_points()`, and its events as `Events.parameter`.

    Neither the events' feature matrix nor the data's has a column for it. To score any such rows at a value,
    take `Predictor.at(value)` or `models.parameter.at_value(model, value)`. Either is an ordinary model of
    the features, and an event has the same fold at every value.
    """

    name: str
    of_sample: list[float | None]
    """Each sample's point, in the order of the samples. None for the background."""

    @property
    def points(self) -> dict[str, float]:
        """The values in rising order, by their labels."""
        values = sorted({value for value in self.of_sample if value is not None})
        return {point_label(value): value for value in values}

    @property
    def central(self) -> str:
        """The label of the point that stands for the study where only one can be shown."""
        return list(self.points)[(len(self.points) - 1) // 2]

    def samples_at(self, value: float) -> list[int]:
        """The signal samples of this point, and all background samples."""
        return [i for i, own in enumerate(self.of_sample) if own is None or own == value]


def find_points(
    name: str, samples: Iterable[tuple[str, str, Sample]], study_define: Mapping[str, object]
) -> Parameter:
    if name in study_define:
        raise ValueError(f"parameter: define {name} in each signal sample, and not for the whole study")
    values: list[float | None] = []
    for side, label, sample in samples:
        if side != "signal" and name in sample.define:
            raise ValueError(f"parameter: {label} defines {name}, but a background is used at every value")
        values.append(_point(name, label, sample) if side == "signal" else None)
    parameter = Parameter(name, values)
    if not 2 <= len(parameter.points) <= MOST_POINTS:
        raise ValueError(
            f"parameter: the signal samples must have between 2 and {MOST_POINTS} different values of "
            f"{name}, and they have {len(parameter.points)}"
        )
    return parameter


def refuse_forgotten_parameter(samples: Iterable[tuple[str, str, Sample]], study_text: str) -> None:
    """A name that tells the signal samples apart, and that nothing uses, was meant as their parameter."""
    signals = [sample for side, _, sample in samples if side == "signal"]
    for name in signals[0].define if signals else ():
        values = [sample.define.get(name) for sample in signals]
        mentions = re.findall(rf"(?<!\w){re.escape(name)}(?!\w)", study_text.replace("\\n", " "))
        if None not in values and len(set(map(str, values))) > 1 and len(mentions) == len(signals):
            raise ValueError(
                f"each signal sample has its own {name}, which nothing uses, so the samples would be added "
                f"up. If they are alternatives, write 'parameter: {name}'. Otherwise remove {name}"
            )


def _point(name: str, label: str, sample: Sample) -> float:
    try:
        value = float(str(sample.define.get(name)))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(
            f"parameter: {label} needs its value as a number, as in 'define: {{{name}: 300}}'. A file with "
            "several points can be listed once for each, with a selection. If the files have a column "
            f"{name}, give the parameter another name"
        )
    return float(point_label(value))


def cut_name(working_point: str, point: str | None, category: str | None) -> str:
    """A key of a stored model's working points: 'tight', 'tight at 300' or 'tight in barrel at 300'."""
    return working_point + f" in {category}" * bool(category) + f" at {point}" * bool(point)
