"""Start values for the parameters of shapes, from the data."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.algebra import reciprocal
from mvaflow.fitting.curves.checks import fractions, shape_arguments
from mvaflow.formulas import Formula
from mvaflow.formulas.shapes import named_arguments, shapes_in

_USUAL = {"alpha": 1.5, "tail": 1.5, "power": 3.0, "curvature": -10.0, "term": 0.0, "share": 1.0}
_MOST_POINTS = 120
# Two widths or slopes that start equal would stay so.
_APART = 2.5


@dataclass(frozen=True)
class Spectrum:
    """Heights against x, in order of x, with rough variances."""

    x: FloatArray
    height: FloatArray
    variance: FloatArray

    @classmethod
    def of(cls, x: FloatArray, height: FloatArray, variance: FloatArray) -> "Spectrum":
        groups = np.array_split(np.argsort(x), min(len(x), _MOST_POINTS))
        means = (np.array([each[group].mean() for group in groups]) for each in (x, height, variance))
        return cls(*means)

    @cached_property
    def _widths(self) -> FloatArray:
        span = np.ptp(self.x)
        return np.geomspace(min(span / len(self.x), span / 4), span / 4, 10)

    @cached_property
    def _matches(self) -> FloatArray:
        """The significance and the height of a Gaussian on a local parabola, by width and position."""
        rows = []
        for width in self._widths:
            z = (self.x - self.x[:, None]) / width
            design = np.stack([z**0, z, z * z, np.exp(-z * z / 2), self.height + 0 * z], axis=2)
            design *= ((np.abs(z) < 6) / np.sqrt(self.variance))[:, :, None]
            upper = np.asarray(np.linalg.qr(np.pad(design, ((0, 0), (0, 4), (0, 0))), mode="r"))
            length, projection = upper[:, 3, 3], upper[:, 3, 4]
            rows.append([projection * np.sign(length), projection * reciprocal(length)])
        return np.array(rows).swapaxes(0, 1)

    def _best_at(self, position: float) -> tuple[float, float]:
        """The width and the height of a peak there."""
        significance, height = self._matches[:, :, np.abs(self.x - position).argmin()]
        return float(self._widths[significance.argmax()]), float(height[significance.argmax()])

    def width_at(self, position: float) -> float:
        return self._best_at(position)[0]

    def _without(self, position: float) -> "Spectrum":
        width, height = self._best_at(position)
        return replace(self, height=self.height - height * np.exp(-(((self.x - position) / width) ** 2) / 2))

    def peaks(self, n: int, known: list[float]) -> list[float]:
        """The positions of the n clearest peaks, apart from the known ones, from left to right."""
        found, rest, taken = list(known), self, np.zeros(len(self.x), bool)
        for i in range(len(known) + n if n else 0):
            if i >= len(known):
                found.append(float(self.x[np.where(taken, -np.inf, rest._matches[0].max(axis=0)).argmax()]))
            # What a rough subtraction leaves of a large peak must not pass for a small one.
            taken |= np.abs(self.x - found[i]) < 2.5 * rest.width_at(found[i])
            rest = rest._without(found[i])
        return sorted(found[len(known) :])

    @property
    def slope(self) -> float:
        """Of the logarithm, between the outer thirds."""
        third = max(len(self.x) // 3, 1)
        left, right = (np.abs(part).mean() for part in (self.height[:third], self.height[-third:]))
        rise = np.clip(np.nan_to_num(np.log(right / left)), -8, 8) or -0.1
        return float(rise / (self.x[-third:].mean() - self.x[:third].mean()))

    @property
    def end(self) -> float:
        """Just beyond the place where the spectrum drops away."""
        filled = self.height > 0.2 * np.median(np.abs(self.height[self.height != 0]))
        return float(self.x[np.flatnonzero(filled).max(initial=0)] + np.ptp(self.x) / len(self.x))


def peak_widths(model: Formula, free: Collection[str]) -> dict[str, str | None]:
    """The free positions of the shapes, each with its width if that is a free parameter too."""
    widths: dict[str, str | None] = {}
    for call in shapes_in(model):
        names = {role: name for role, name in named_arguments(call) if name in free}
        if "position" in names:
            widths.setdefault(names["position"], names.get("width"))
    return widths


def suggested_starts(
    model: Formula, variable: str, spectrum: Spectrum, given: Mapping[str, float]
) -> dict[str, float]:
    """Values for the parameters of the variable's shapes that `given` lacks, and for their fractions."""
    arguments = {name: each for name, each in shape_arguments(model).items() if name not in given}
    plain = model.substitute({each: name for name, each in arguments.items()})
    values = _argument_values(plain, variable, spectrum, given)
    shares = {name: 0.5 for name in fractions(model) if name not in given}
    return shares | {name: _solved(arguments[name], value) for name, value in values.items()}


def _solved(argument: Formula, value: float) -> float:
    """The parameter at which an argument, such as −1/tau, has about that value."""
    if argument.column:
        return value
    (name,), sizes = argument.names, np.geomspace(1e-30, 1e30, 6001)
    tried = np.concatenate([sizes, -sizes])
    if argument.is_linear_in([name]):
        at_0, at_1 = argument.evaluate({name: np.array([0.0, 1.0])})
        tried = np.append(tried, (value - at_0) / (at_1 - at_0))
    return float(tried[np.nan_to_num(np.abs(argument.evaluate({name: tried}) - value), nan=np.inf).argmin()])


def _argument_values(
    model: Formula, variable: str, spectrum: Spectrum, given: Mapping[str, float]
) -> dict[str, float]:
    """Values for the arguments that are plain names."""
    calls = [named_arguments(call) for call in shapes_in(model) if call.args[0].value == variable]
    positions = list(dict.fromkeys(name for call in calls for role, name in call if role == "position"))
    missing = [name for name in positions if name not in given]
    peaks = spectrum.peaks(len(missing), [given[name] for name in positions if name in given])
    values = {**given, **dict(zip(missing, peaks, strict=True))}
    earlier: Counter[tuple[str, str | None]] = Counter()
    for call in calls:
        position = next((name for role, name in call if role == "position"), None)
        new = [(role, name) for role, name in call if name not in values]
        for role, name in new:
            if role == "width":
                value = spectrum.width_at(values[position] if position else spectrum.peaks(1, [])[0])
            else:
                value = spectrum.slope if role == "slope" else spectrum.end if role == "end" else _USUAL[role]
            values[name] = value * _APART ** (earlier[role, position] if role in ("width", "slope") else 0)
        earlier.update({(role, position) for role, _ in new})
    return {name: value for name, value in values.items() if name not in given}
