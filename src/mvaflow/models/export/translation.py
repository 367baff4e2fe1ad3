"""Each kind of model and transformation as operations of a `Program`, once for all formats."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.events.levels import UNSEEN
from mvaflow.models.base import Model, Transform
from mvaflow.models.basis import Formulas
from mvaflow.models.categories import Categorised, Select
from mvaflow.models.columns import Column, Scores
from mvaflow.models.composite import Blend, Capped, Linked, Pipeline
from mvaflow.models.export.program import Program, Row, UnsupportedError
from mvaflow.models.forest import Forest
from mvaflow.models.inputs import Inputs
from mvaflow.models.levels import MISSING, Encode, LevelTable, UnlessUnseen
from mvaflow.models.linear import Linear
from mvaflow.models.network import Embed, Network
from mvaflow.models.parameter import Append, Parameterised
from mvaflow.models.predictor import Predictor
from mvaflow.models.regression import Bound, Corrected, Outside
from mvaflow.models.rescaling import Rescaled, RescaledBy
from mvaflow.models.transforms import Clip, Impute, Interpolate, Monomials, Project, Standardise
from mvaflow.models.uniform import Detrended, Flattened, Grid

_SIGMOID = "1/(1 + exp(z < -700 ? 700 : -z))"
_CURVES = {
    "identity": "z",
    "logistic": _SIGMOID,
    "sigmoid": _SIGMOID,
    "silu": f"z*({_SIGMOID})",
    "tanh": "tanh(z)",
    "relu": "z < 0 ? 0 : z",
    "exp": "exp(z)",
}
"""Activations and links."""


@contextmanager
def exporting(predictor: Predictor, format_name: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as part:
        raise InputError(
            f"{predictor.name} (method: {predictor.folds[0].method}) cannot be written as {format_name}: "
            f"{part}. Use it through 'mvaflow apply' or mvaflow.load."
        ) from None


def from_arguments(program: Program, x: Row, inputs: Inputs) -> Row:
    """What the models take: codes in place of the levels' positions, and NaN in place of sentinels."""
    if inputs.counted:
        columns = [program.columns(x, [j]) for j in range(x.width)]
        for j, levels in inputs.counted.items():
            at = program.formula("i >= 0 && i < n && i == rint(i) ? i : n", i=columns[j], n=len(levels.names))
            code = program.look_up(np.append(levels.codes, UNSEEN), at)
            columns[j] = program.formula("isnan(i) ? i : code", i=columns[j], code=code)
        x = program.join(columns)
    for sentinels in inputs.sentinels:
        x = program.formula("x == s ? nan : x", x=x, s=sentinels, nan=np.nan)
    return x


def translate(program: Program, model: Model, x: Row) -> Row:
    """`model.predict(x)`."""
    if (model, x) not in program.translated:
        program.translated[model, x] = _translate(program, model, x)
    return program.translated[model, x]


def _translate(program: Program, model: Model, x: Row) -> Row:
    formula = program.formula
    match model:
        case Pipeline():
            for transform in model.transforms:
                x = _transform(program, transform, x)
            return translate(program, model.model, x)
        case Linear():
            matrix = model.coefficients.reshape(x.width, -1)
            return formula("z + c", z=program.multiply(x, matrix), c=model.intercept)
        case Network():
            for weight, bias in zip(model.weights, model.biases, strict=True):
                x = formula(
                    _CURVES[model.activation], z=formula("z + c", z=program.multiply(x, weight), c=bias)
                )
            return translate(program, model.output, x)
        case Forest():
            return formula("z + c", z=program.leaf_sum(x, model), c=model.offset)
        case Column():
            return program.columns(translate(program, model.model, x), [model.index])
        case Linked(link="softmax"):
            return _softmax(program, translate(program, model.model, x))
        case Linked():
            return formula(_CURVES[model.link], z=translate(program, model.model, x))
        case Blend():
            total = _for_each_event(program, x, program.constant(np.ravel(model.offset)))
            for weight, member in zip(model.weights, model.members, strict=True):
                total = formula("total + w*z", total=total, w=weight, z=translate(program, member, x))
            return total
        case Capped():
            return formula("min(z, most)", z=translate(program, model.model, x), most=model.most)
        case Rescaled():
            score, moves = translate(program, model.model, x), (model.scale.moves,)
            move = _interpolate(program, Interpolate((model.scale.knots,), moves), score)
            return formula("z + move", z=score, move=move)
        case RescaledBy():
            return _rescaled_by(program, model, x)
        case Flattened():
            return _flattened(program, model, x)
        case Categorised():
            code, value = program.columns(x, [model.column]), program.constant(np.array([np.nan]))
            for i, member in enumerate(model.members):
                own = translate(program, member, x)
                value = formula("code == i ? own : value", code=code, i=i, own=own, value=value)
            return value
        case UnlessUnseen():
            value, other = (translate(program, part, x) for part in (model.model, model.fallback))
            for table in model.tables:
                row = _level_row(program, table, x)
                value = formula(
                    "row == none ? other : z", row=row, none=table.unseen_row, other=other, z=value
                )
            return value
        case Parameterised():
            ends = {"low": model.low, "high": model.high, "nan": np.nan}
            value, score = program.columns(x, [x.width - 1]), translate(program, model.model, x)
            return formula("v >= low && v <= high ? z : nan", v=value, z=score, **ends)
        case Corrected():
            baseline, correction = (
                translate(program, part, x) for part in (model.baseline, model.correction)
            )
            return formula("max(b, floor)*c", b=baseline, floor=model.floor, c=correction)
        case Bound():
            estimate = translate(program, model.estimate, x)
            a, b = (translate(program, end, program.join([x, estimate])) for end in model.ends)
            text = f"e + {'max' if model.upper else 'min'}(a, b){'*abs(e)' if model.relative else ''}"
            bound = formula(text, e=estimate, a=a, b=b)
            if model.outside is None:
                return bound
            outside, far = translate(program, model.outside, x), np.inf if model.upper else -np.inf
            return formula("outside > 0 ? far : bound", outside=outside, far=far, bound=bound)
        case Outside():
            limits = {"low": model.low, "high": model.high, "complete": model.complete.astype(np.float64)}
            beyond = formula("x < low || x > high || (isnan(x) && complete > 0)", x=x, **limits)
            n = program.multiply(beyond, np.ones((x.width, 1)))
            if model.trend is None:
                return formula("n > 0", n=n)
            t, ends = translate(program, model.trend, x), {"low": model.trend_low, "high": model.trend_high}
            return formula("n > 0 || t < low || t > high", n=n, t=t, **ends)
    raise _unsupported(model)


def _rescaled_by(program: Program, model: RescaledBy, x: Row) -> Row:
    total = score = translate(program, model.model, x)
    for scale, profiles in model.parts():
        move = _interpolate(program, Interpolate((scale.knots,), (scale.moves,)), score)
        for column, values, share in profiles:
            own = _interpolate(program, Interpolate((values,), (share,)), program.columns(x, [column]))
            move = program.formula("move*own", move=move, own=own)
        total = program.formula("total + move", total=total, move=move)
    return total


def _on_grid(program: Program, grid: Grid, table: FloatArray, x: Row) -> Row:
    """`grid.interpolate(table, x)`."""
    formula, width = program.formula, table.shape[1]
    corners = [(program.constant(np.zeros(1)), program.constant(np.ones(1)))]
    for column, nodes in zip(grid.columns, grid.nodes, strict=True):
        value, n = program.columns(x, [column]), len(nodes)
        place = _interpolate(program, Interpolate((nodes,), (np.arange(n, dtype=float),)), value)
        place = formula("isnan(value) ? n : place", value=value, n=n, place=place)
        lower = formula("min(floor(place), n - 1)", place=place, n=n)
        corners = [
            (
                formula("node*(n + 1) + lower + up", node=node, n=n, lower=lower, up=up),
                formula("share*abs(1 - up - (place - lower))", share=share, up=up, place=place, lower=lower),
            )
            for node, share in corners
            for up in (0, 1)
        ]
    values, total = table.ravel(), program.constant(np.zeros(1))
    for node, share in corners:
        positions = formula("node*width + j", node=node, width=width, j=np.arange(width, dtype=float))
        total = formula("total + share*own", total=total, share=share, own=program.look_up(values, positions))
    return total


def _flattened(program: Program, model: Flattened, x: Row) -> Row:
    """The line through an event's quantiles, as a sum over its pieces."""
    z = _interpolate(program, Interpolate((model.scores,), (model.even,)), translate(program, model.model, x))
    own, n = _on_grid(program, model.grid, model.quantiles, x), len(model.overall)
    low, high, first, last = (program.columns(own, j) for j in (range(n - 1), range(1, n), [0], [n - 1]))
    passed = program.formula("clip((z - low)/(high - low), 0, 1)", z=z, low=low, high=high)
    inside = program.multiply(passed, np.diff(model.overall)[:, None])
    ends = {"start": model.overall[0], "first": first, "last": last}
    z = program.formula("start + inside + z - clip(z, first, last)", inside=inside, z=z, **ends)
    return _interpolate(program, Interpolate((model.even,), (model.scores,)), z)


def _detrended(program: Program, transform: Detrended, x: Row) -> Row:
    moved = transform.moved.tolist()
    shift, factor = (_on_grid(program, transform.grid, t, x) for t in (transform.shift, transform.factor))
    own = program.columns(x, moved)
    own = program.formula("x == fixed ? x : a + b*x", x=own, fixed=transform.fixed, a=shift, b=factor)
    places = [x.width + moved.index(j) if j in moved else j for j in range(x.width)]
    return program.columns(program.join([x, own]), places)


def _unsupported(part: Model | Transform) -> UnsupportedError:
    return UnsupportedError(
        f"it holds a part of the type {type(part).__name__}, and only Fisher and linear models, trees, "
        "boosted trees, networks and their blends can be exported"
    )


def _for_each_event(program: Program, x: Row, value: Row) -> Row:
    """A constant has one row for all events, and a model's output must have one for each."""
    return program.formula("0*isnan(x) + value", x=program.columns(x, [0]), value=value)


def _softmax(program: Program, z: Row) -> Row:
    if z.width == 1:
        z = program.multiply(z, np.array([[0.0, 1.0]]))
    top = program.columns(z, [0])
    for k in range(1, z.width):
        top = program.formula("max(top, z)", top=top, z=program.columns(z, [k]))
    odds = program.formula("exp(max(z - top, -700))", z=z, top=top)
    return program.formula("odds/total", odds=odds, total=program.multiply(odds, np.ones((z.width, 1))))


def _transform(program: Program, transform: Transform, x: Row) -> Row:
    """`transform.apply(x)`."""
    match transform:
        case Impute():
            filled = program.formula("fill(x, c)", x=x, c=transform.fill)
            if not len(transform.flagged):
                return filled
            flagged = program.columns(x, transform.flagged.tolist())
            return program.join([filled, program.formula("isnan(x)", x=flagged)])
        case Detrended():
            return _detrended(program, transform, x)
        case Select():
            return program.columns(x, transform.columns.tolist())
        case Encode():
            parts = [program.columns(x, transform.kept.tolist())] if len(transform.kept) else []
            for table in transform.tables:
                row = _level_row(program, table, x)
                if table.n_indicators:
                    own = program.look_up(table.indicator.astype(np.float64), row)
                    parts.append(program.formula("own == i", own=own, i=np.arange(float(table.n_indicators))))
                parts += [program.look_up(np.ascontiguousarray(effect), row) for effect in table.effects.T]
            return program.join(parts)
        case Append():
            return program.join(
                [x, _for_each_event(program, x, program.constant(np.array([transform.value])))]
            )
        case Standardise():
            return program.formula("(x - c)/s", x=x, c=transform.centre, s=transform.scale)
        case Clip():
            return program.formula("clip(x, low, high)", x=x, low=transform.low, high=transform.high)
        case Project():
            return program.multiply(x, transform.matrix)
        case Interpolate():
            return _interpolate(program, transform, x)
        case Embed():
            return _embed(program, transform, x)
        case Scores():
            return program.join([translate(program, model, x) for model in transform.models])
        case Monomials():
            return _monomials(program, transform, x)
        case Formulas():
            columns = []
            for parsed in transform.parsed:
                used = {name: program.columns(x, [transform.features.index(name)]) for name in parsed.names}
                columns.append(_for_each_event(program, x, program.evaluate(parsed, used)))
            return program.formula("abs(x) == inf ? nan : x", x=program.join(columns), inf=np.inf, nan=np.nan)
    raise _unsupported(transform)


def _embed(program: Program, transform: Embed, x: Row) -> Row:
    curves = [
        program.multiply(
            program.formula("clip((x - m)*s, -0.5, 0.5)", x=program.columns(x, [j]), m=middles, s=steepness),
            transform.rises[j].T,
        )
        for j, (middles, steepness) in enumerate(zip(transform.middles, transform.steepness, strict=True))
    ]
    return program.join([x, *curves])


def _level_row(program: Program, table: LevelTable, x: Row) -> Row:
    """`table.rows(x)`."""
    code = program.formula("fill(x, missing)", x=program.columns(x, [table.column]), missing=MISSING)
    rank = _interpolate(program, Interpolate((table.codes,), (np.arange(float(len(table.codes))),)), code)
    row = program.formula("rint(rank)", rank=rank)
    found = program.look_up(table.codes, row)
    return program.formula(
        "found == code ? row : none", found=found, code=code, row=row, none=table.unseen_row
    )


def _interpolate(program: Program, transform: Interpolate, x: Row) -> Row:
    """A binary search without branches, in all columns at once, in tables whose size is a power of 2."""
    steps = (max(map(len, transform.knots)) - 1).bit_length()
    knots, values, slopes = np.full((3, x.width, 2**steps), np.inf)
    for j, (own_knots, own_values) in enumerate(zip(transform.knots, transform.values, strict=True)):
        n = len(own_knots)
        knots[j, :n], values[j, :n] = own_knots, own_values
        slopes[j, :n] = np.append(np.diff(own_values) / np.diff(own_knots), 0)
    last = np.array([own_knots[-1] for own_knots in transform.knots])
    x = program.formula("clip(x, first, last)", x=x, first=knots[:, 0], last=last)
    position = program.constant(np.arange(x.width) * 2.0**steps)
    for step in 2.0 ** np.arange(steps)[::-1]:
        probe = program.formula("position + step", position=position, step=step)
        knot = program.look_up(knots.ravel(), probe)
        position = program.formula(
            "knot <= x ? probe : position", knot=knot, x=x, probe=probe, position=position
        )
    knot, value, slope = (program.look_up(table.ravel(), position) for table in (knots, values, slopes))
    return program.formula("slope*(x - knot) + value", slope=slope, x=x, knot=knot, value=value)


def _monomials(program: Program, transform: Monomials, x: Row) -> Row:
    """One factor of every product at a time. Short products are filled up from a column of ones."""
    padded = program.join([x, _for_each_event(program, x, program.constant(np.ones(1)))])
    product = program.constant(np.ones(1))
    for i in range(max(1, *map(len, transform.factors))):
        indices = [factors[i] if i < len(factors) else x.width for factors in transform.factors]
        product = program.formula("a*b", a=product, b=program.columns(padded, indices))
    return product
