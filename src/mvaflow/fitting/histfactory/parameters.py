"""The parameters of a workspace's modifiers, with their constraints and the measurement's settings."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError, suggest
from mvaflow.fitting.histfactory.workspace import BinErrors, Channel, Modifier, Sample, Setting, Workspace
from mvaflow.wording import ticked

FREE, GAUSSIAN, POISSON = range(3)
PER_BIN = ("staterror", "shapesys", "shapefactor")
# HistFactory's ranges for constrained parameters. It also ends each factor at 10, which we do not.
_MOST_PULL = 5.0
_LEAST_FACTOR = 1e-10

Use = tuple[Channel, Sample, Modifier]


@dataclass(frozen=True)
class _Parameter:
    name: str
    kind: str
    constraint: int = FREE
    start: float = 1.0
    lower: float = 0.0
    upper: float = np.inf
    auxiliary: float = 0.0
    precision: float = 0.0
    fixed: bool = False


@dataclass(frozen=True)
class Parameters:
    """The signal strength μ is the first."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    """The type of the modifier; 'systematic' for normsys and histosys, which may share a parameter."""
    constraint: IntArray
    start: FloatArray
    lower: FloatArray
    upper: FloatArray
    auxiliary: FloatArray
    """The measurement behind a constraint."""
    precision: FloatArray
    """1/σ² of a Gaussian constraint. A Poisson constraint expects this many events times the parameter."""
    fixed: BoolArray
    first: dict[tuple[str, str], int]
    """By the names of a modifier and a channel, the parameter of the first bin."""
    remarks: tuple[str, ...]

    @property
    def prior_errors(self) -> FloatArray:
        """The width of each constraint; 0 where there is none."""
        constrained = self.constraint != FREE
        return np.divide(1, np.sqrt(self.precision), out=np.zeros(len(self.names)), where=constrained)

    @property
    def nominal(self) -> FloatArray:
        """What the constraints alone say, and the start of the other parameters."""
        centre = self.auxiliary / np.where(self.constraint == POISSON, self.precision, 1)
        return np.clip(np.where(self.constraint == FREE, self.start, centre), self.lower, self.upper)


def collect_parameters(workspace: Workspace, measurement: str | None) -> Parameters:
    chosen = workspace.measurement(measurement)
    poi, settings = chosen.config.poi, {each.name: each for each in chosen.config.parameters}
    uses: dict[str, list[Use]] = defaultdict(list)
    # The bins of a staterror that several channels share are counted in this order, as in pyhf.
    for channel in sorted(workspace.channels, key=lambda channel: channel.name):
        for sample in channel.samples:
            for modifier in sample.modifiers:
                uses[modifier.name].append((channel, sample, modifier))
    kinds = {name: _kind(name, each) for name, each in uses.items()}
    if kinds.get(poi) != "normfactor":
        factors = [name for name, kind in kinds.items() if kind == "normfactor"]
        raise InputError(
            f"measurement {chosen.name!r}: the poi, {poi!r}, is not a normfactor of any sample. "
            f"{suggest(poi, factors)} A workspace of the background alone needs its signal patched in."
        )
    remarks = [
        f"The workspace has settings for {ticked(name)}, which no sample uses."
        for name in settings
        if name not in uses
    ]
    if poi in settings and settings[poi].fixed:
        remarks.append(
            f"The workspace fixes {ticked(poi)}. It is fitted all the same, as the parameter of interest."
        )
        settings[poi] = settings[poi].model_copy(update={"fixed": False})

    every: list[_Parameter] = []
    first = {}
    for name in sorted(
        uses, key=lambda name: (name != poi, kinds[name] != "normfactor", kinds[name] in PER_BIN)
    ):
        offset = len(every)
        for channel in {channel.name: channel for channel, _, _ in uses[name]}.values():
            first[name, channel.name] = offset
            offset += channel.n_bins * (kinds[name] == "staterror")
        defaults = _defaults(name, kinds[name], uses[name])
        if name == poi:
            defaults = [replace(defaults[0], lower=-np.inf)]
        every += _with_setting(
            defaults, settings.get(name, Setting(name=name)), f"measurement {chosen.name!r}"
        )
    # The constraint of a fixed parameter is a constant, and no measurement.
    every = [replace(each, constraint=FREE) if each.fixed else each for each in every]
    numbers = "constraint", "start", "lower", "upper", "auxiliary", "precision", "fixed"
    return Parameters(
        names=tuple(each.name for each in every),
        kinds=tuple(each.kind for each in every),
        first=first,
        remarks=tuple(remarks),
        **{key: np.array([getattr(each, key) for each in every]) for key in numbers},
    )


def _kind(name: str, uses: list[Use]) -> str:
    types = sorted({modifier.type for _, _, modifier in uses})
    if set(types) <= {"normsys", "histosys"}:
        return "systematic"
    if len(types) > 1:
        raise InputError(
            f"the modifier {name!r} is both a {types[0]} and a {types[1]}. Only a normsys and a histosys can "
            "share a name."
        )
    if types == ["shapesys"] and len(uses) > 1:
        raise InputError(f"the shapesys {name!r} is used {len(uses)} times. Each needs a name of its own.")
    if types == ["shapefactor"] and len({channel.n_bins for channel, _, _ in uses}) > 1:
        raise InputError(f"the shapefactor {name!r} is shared by channels with different numbers of bins.")
    return types[0]


def _defaults(name: str, kind: str, uses: list[Use]) -> list[_Parameter]:
    if kind == "systematic":
        return [_Parameter(name, kind, GAUSSIAN, 0.0, -_MOST_PULL, _MOST_PULL, precision=1.0)]
    if kind == "shapefactor":
        return [_Parameter(f"{name}[{i}]", kind) for i in range(uses[0][0].n_bins)]
    if kind not in PER_BIN:
        return [_Parameter(name, kind, GAUSSIAN if kind == "lumi" else FREE)]
    sums: dict[str, FloatArray] = {}
    for channel, sample, modifier in uses:
        assert isinstance(modifier, BinErrors)
        errors = np.maximum(modifier.data, 0) if kind == "shapesys" else modifier.data
        sums[channel.name] = sums.get(channel.name, 0) + np.array([sample.data, np.square(errors)])
    parameters = []
    for i, (total, variance) in enumerate(np.hstack(list(sums.values())).T):
        # An error below rounding is none.
        known = bool(total > 0 and variance > 1e-30 * total**2)
        events = total**2 / variance if known else 1.0
        constraint, auxiliary = (POISSON, events) if kind == "shapesys" else (GAUSSIAN, 1.0)
        parameters.append(
            _Parameter(
                f"{name}[{i}]", kind, constraint, 1.0, _LEAST_FACTOR, np.inf, auxiliary, events, not known
            )
        )
    return parameters


def _with_setting(defaults: list[_Parameter], setting: Setting, measurement: str) -> list[_Parameter]:
    where, kind = f"{measurement}, parameter {setting.name!r}", defaults[0].kind
    constraint = defaults[0].constraint
    if kind == "lumi" and not (setting.auxdata and setting.sigmas):
        raise InputError(f"{where}: a lumi modifier needs 'auxdata' and 'sigmas' here.")
    allowed = {
        "auxdata": constraint != FREE,
        "sigmas": constraint == GAUSSIAN,
        "factors": constraint == POISSON,
    }
    for key in "inits", "bounds", *allowed:
        if (given := getattr(setting, key)) is None:
            continue
        if not allowed.get(key, True):
            raise InputError(f"{where}: a {kind} has no {key!r}.")
        if len(given) != len(defaults):
            raise InputError(f"{where}: {key!r} has length {len(given)}, and needs {len(defaults)}.")
    parameters = []
    for i, each in enumerate(defaults):
        lower, upper = setting.bounds[i] if setting.bounds else (each.lower, each.upper)
        auxiliary = setting.auxdata[i] if setting.auxdata else each.auxiliary
        start = setting.inits[i] if setting.inits else auxiliary if kind == "lumi" else each.start
        precision = setting.factors[i] if setting.factors else each.precision
        precision = max(setting.sigmas[i], 1e-15) ** -2 if setting.sigmas else precision
        if not lower <= upper:
            raise InputError(f"{where}: the bounds {lower:g} and {upper:g} are not in order.")
        if setting.inits and setting.bounds and not lower <= start <= upper:
            raise InputError(f"{where}: the start {start:g} is outside the bounds {lower:g} and {upper:g}.")
        if constraint == POISSON and auxiliary < 0:
            raise InputError(f"{where}: 'auxdata' is a count, and cannot be {auxiliary:g}.")
        if not setting.bounds:
            lower, upper = min(lower, start), max(upper, start)
        start, fixed = min(max(start, lower), upper), each.fixed or setting.fixed or lower == upper
        parameters.append(
            _Parameter(each.name, kind, constraint, start, lower, upper, auxiliary, precision, fixed)
        )
    return parameters
