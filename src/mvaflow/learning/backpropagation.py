"""Compiled gradients and Adam steps for a network, in float32 or float64.

All parameters lie in one vector: the rises of the features' curves (features × curves × pieces), and then for
each layer its matrix (outputs × inputs) and its biases. A batch's values are kept node by node, so that the
loops over events vectorise however narrow a layer is. Events that count for nothing fill up the last vector.

`pieces` (features × pieces × 2) has the middle of each straight piece of a feature's curves, and the inverse
of its length. The first layer takes the features, and then the curves of one feature after another.
"""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.compiled import kernel
from mvaflow.intrinsics import prefetch
from mvaflow.learning.matrices import VECTOR_BYTES, multiply, multiply_rows

ACTIVATIONS = ("identity", "logistic", "tanh", "relu", "silu")
IDENTITY, LOGISTIC, TANH, RELU, SILU = range(5)
LOSSES = ("logistic", "squared", "absolute", "huber", "relative_in_log", "quantile")
LOG_LOSS, SQUARED, ABSOLUTE, HUBER, RELATIVE_IN_LOG, QUANTILE = range(6)

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_NEGLIGIBLE = 1e-30
"""Decaying numbers are cut off here, since subnormal ones are many times slower."""
_FAST = {"contract", "reassoc", "nsz", "nnan", "ninf"}
_F = np.float32


@kernel(fastmath={"contract", "nnan"})
def _sigmoids(z: FloatArray, factor: float, out: FloatArray) -> None:
    """1 / (1 + exp(−factor · z)), with exp(a) = 2ᵏ exp(a − k ln 2) written out so that it vectorises."""
    if z.itemsize == 4:
        for i in range(len(z)):
            a = min(max(_F(-factor) * _F(z[i]), _F(-30)), _F(30))
            k = np.floor(a * _F(1.442695) + _F(0.5))
            r = a - k * _F(0.6931472)
            series = _F(1 / 2) + r * (_F(1 / 6) + r * (_F(1 / 24) + r * _F(1 / 120)))
            power = np.int32((np.int32(k) + np.int32(127)) << np.int32(23)).view(np.float32)
            out[i] = _F(1) / (_F(1) + (_F(1) + r * (_F(1) + r * series)) * power)
    else:
        for i in range(len(z)):
            b = min(max(-factor * np.float64(z[i]), -200.0), 200.0)
            n = np.floor(b * 1.4426950408889634 + 0.5)
            s, total = b - n * 0.6931471805599453, 1.0
            for order in (12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1):
                total = 1.0 + total * (s * (1.0 / order))
            out[i] = 1.0 / (1.0 + total * np.int64((np.int32(n) + 1023) << 52).view(np.float64))


@kernel(fastmath=_FAST)
def _activate(z: FloatArray, slope: FloatArray, activation: int) -> None:
    """Replace z by the activation, and fill in its derivative."""
    zero, one, two = z.dtype.type(0), z.dtype.type(1), z.dtype.type(2)
    if activation == RELU:
        for i in range(len(z)):
            slope[i] = one if z[i] > zero else zero
            z[i] = max(z[i], zero)
    elif activation == SILU:
        _sigmoids(z, 1.0, slope)
        for i in range(len(z)):
            z[i] *= slope[i]
            slope[i] += z[i] * (one - slope[i])
    elif activation == TANH:
        _sigmoids(z, 2.0, slope)
        for i in range(len(z)):
            z[i] = two * slope[i] - one
            slope[i] = one - z[i] * z[i]
    elif activation == LOGISTIC:
        _sigmoids(z, 1.0, slope)
        for i in range(len(z)):
            z[i] = slope[i]
            slope[i] *= one - slope[i]
    else:
        for i in range(len(z)):
            slope[i] = one


@kernel
def loss_and_slope(output: float, y: float, loss: int, parameter: float) -> tuple[float, float]:
    r = output - y
    if loss == LOG_LOSS:
        small = np.exp(-abs(output))
        probability = (1.0 if output > 0 else small) / (1.0 + small)
        return max(output, 0.0) - y * output + np.log(1.0 + small), probability - y
    if loss == ABSOLUTE:
        return abs(r), np.sign(r)
    if loss == HUBER and abs(r) > parameter:
        return parameter * (abs(r) - parameter / 2), parameter * np.sign(r)
    if loss == RELATIVE_IN_LOG:
        # Beyond a factor e² the loss goes on straight, so that one wild event cannot throw Adam off.
        capped = min(r, 2.0 / parameter)
        ratio = np.exp(parameter * capped)
        slope = (ratio - 1.0) * ratio / parameter
        return ((ratio - 1.0) / parameter) ** 2 / 2 + slope * (r - capped), slope
    if loss == QUANTILE:
        slope = 1.0 - parameter if r > 0 else -parameter
        return slope * r, slope
    return r * r / 2, r


@kernel(_nrt=False, forceinline=True)
def _event_loss(
    outputs: FloatArray, event: int, y: float, loss: int, parameter: float, slopes: FloatArray
) -> float:
    """The loss of outputs[:, event], whose derivatives go to `slopes`. Several are the classes' logits."""
    if len(outputs) == 1:
        value, slopes[0] = loss_and_slope(np.float64(outputs[0, event]), y, loss, parameter)
        return value
    top, total = -np.inf, 0.0
    for k in range(len(outputs)):
        top = max(top, outputs[k, event])
    for k in range(len(outputs)):
        slopes[k] = np.exp(outputs[k, event] - top)
        total += slopes[k]
    value = top + np.log(total)
    for k in range(len(outputs)):
        slopes[k] = slopes[k] / total - (k == y)
        value -= outputs[k, event] if k == y else 0.0
    return value


@kernel
def padded(n_events: int, itemsize: int) -> int:
    """The room that a node's values take."""
    return n_events + -n_events % (VECTOR_BYTES // itemsize)


@kernel(fastmath=_FAST)
def _embed(rises: FloatArray, pieces: FloatArray, inputs: FloatArray, ramps: FloatArray) -> None:
    """Fill in the curves behind the features. Each is a sum of ramps, which go from −½ to ½ along a piece."""
    (n_features, n_curves, n_pieces), half = rises.shape, rises.dtype.type(0.5)
    for j in range(n_features):
        feature, first = inputs[j], n_features + j * n_curves
        for k in range(n_pieces):
            ramp, middle, steepness = ramps[j, k], pieces[j, k, 0], pieces[j, k, 1]
            for i in range(len(ramp)):
                ramp[i] = min(max((feature[i] - middle) * steepness, -half), half)
        multiply(rises[j], ramps[j], inputs[first : first + n_curves])


@kernel(forceinline=True)
def _curves(
    vector: FloatArray, pieces: FloatArray, n_inputs: int, n: int, work: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Views of the rises in `vector`, and of the ramps of n events."""
    n_features, n_pieces, _ = pieces.shape
    n_curves = n_inputs // n_features - 1
    return (
        vector[: n_features * n_curves * n_pieces].reshape(n_features, n_curves, n_pieces),
        work[3, : n_features * n_pieces * n].reshape(n_features, n_pieces, n),
    )


@kernel(fastmath=_FAST)
def _forward(
    parameters: FloatArray,
    sizes: IntArray,
    pieces: FloatArray,
    activation: int,
    x: FloatArray,
    rows: IntArray,
    work: FloatArray,
) -> FloatArray:
    """Fill work[0] with each layer's values and work[1] with their slopes. Returns outputs × events."""
    n, values, slopes = padded(len(rows), x.itemsize), work[0], work[1]
    for i in range(n):
        row = rows[min(i, len(rows) - 1)]
        for j in range(x.shape[1]):
            values[np.uint64(j * n + i)] = x[row, j]
    z = values[: sizes[0] * n].reshape(sizes[0], n)
    rises, ramps = _curves(parameters, pieces, sizes[0], n, work)
    if rises.size:
        _embed(rises, pieces, z, ramps)
    at, start = rises.size, 0
    for layer in range(len(sizes) - 1):
        n_in, n_out = sizes[layer], sizes[layer + 1]
        middle, end = start + n_in * n, start + (n_in + n_out) * n
        below, z = z, values[middle:end].reshape(n_out, n)
        multiply(parameters[at : at + n_out * n_in].reshape(n_out, n_in), below, z)
        at += n_out * n_in
        for j in range(n_out):
            bias = parameters[at + j]
            for i in range(n):
                z[j, i] += bias
        if layer < len(sizes) - 2:
            _activate(values[middle:end], slopes[middle:end], activation)
        at, start = at + n_out, middle
    return z


@kernel(fastmath=_FAST)
def _backward(
    parameters: FloatArray,
    sizes: IntArray,
    pieces: FloatArray,
    n: int,
    l2: float,
    work: FloatArray,
    gradient: FloatArray,
) -> float:
    """From the outputs' derivatives in work[2], the gradient, plus l2 · W. Returns Σ W²."""
    values, slopes, deltas = work[0], work[1], work[2]
    at, squares, penalty = len(parameters), 0.0, parameters.dtype.type(l2)
    by_rise, ramps = _curves(gradient, pieces, sizes[0], n, work)
    start = sizes[:-1].sum() * n
    for layer in range(len(sizes) - 2, -1, -1):
        n_in, n_out = sizes[layer], sizes[layer + 1]
        delta = deltas[start : start + n_out * n].reshape(n_out, n)
        for j in range(n_out):
            total = parameters.dtype.type(0)
            for i in range(n):
                total += delta[j, i]
            gradient[at - n_out + j] = total
        at, below = at - n_out * (n_in + 1), start - n_in * n
        matrix, change = parameters[at : at + n_out * n_in], gradient[at : at + n_out * n_in]
        multiply_rows(delta, values[below:start].reshape(n_in, n), change.reshape(n_out, n_in))
        for i in range(len(matrix)):
            change[i] += penalty * matrix[i]
            squares += matrix[i] * matrix[i]
        passed, slope = deltas[below:start], slopes[below:start]
        if layer > 0 or by_rise.size:
            multiply(matrix.reshape(n_out, n_in).T, delta, passed.reshape(n_in, n))
        if layer > 0:
            for i in range(len(passed)):
                passed[i] *= slope[i]
        start = below
    if by_rise.size:
        n_features, n_curves, _ = by_rise.shape
        by_curve = deltas[n_features * n : sizes[0] * n].reshape(n_features, n_curves, n)
        for j in range(n_features):
            multiply_rows(by_curve[j], ramps[j], by_rise[j])
    return squares


@kernel(fastmath=_FAST)
def _adam(state: FloatArray, step: int, rate: float, averaging: float) -> None:
    real = state.dtype.type
    parameters, gradient, mean, square = state[0], state[1], state[2], state[3]
    average, decay, pull = state[4], state[5], state[6]
    size = real(rate * np.sqrt(1.0 - _BETA2 ** np.float64(step)) / (1.0 - _BETA1 ** np.float64(step)))
    share, tiny = real(max(averaging, 4.0 / (step + 3))), real(_NEGLIGIBLE)
    for i in range(len(mean)):
        m = real(_BETA1) * mean[i] + real(1 - _BETA1) * gradient[i]
        mean[i] = m if abs(m) > tiny else real(0)
        square[i] = real(_BETA2) * square[i] + real(1 - _BETA2) * gradient[i] * gradient[i] + tiny
    for i in range(len(mean)):
        p = parameters[i] - size * mean[i] / (np.sqrt(square[i]) + real(_EPSILON))
        p -= real(rate) * (decay[i] * parameters[i] + pull[i] * np.sign(p))
        parameters[i] = p if p * p > tiny else real(0)
    for i in range(len(mean)):
        average[i] += share * (parameters[i] - average[i]) + tiny


@kernel
def descend(
    state: FloatArray,
    work: FloatArray,
    sizes: IntArray,
    pieces: FloatArray,
    activation: int,
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray,
    rows: IntArray,
    batch_size: int,
    loss: int,
    parameter: float,
    alpha: float,
    rate: float,
    averaging: float,
    step: int,
) -> float:
    """One Adam step for each batch of `rows`, after `step` earlier ones. Returns their mean loss.

    A batch's loss is (Σ w·loss + alpha Σ W²/2) / Σ w. The rows of `state` are the parameters, their gradient,
    Adam's two moments, the parameters' running average, and two ways in which each step shrinks a parameter
    per unit of `rate`: by a fraction, and by an amount.
    """
    mean_loss, slopes = 0.0, np.empty(sizes[-1])
    for first in range(0, len(rows), batch_size):
        batch = rows[first : first + batch_size]
        step, total_weight, total = step + 1, 0.0, 0.0
        for row in batch:
            total_weight += weight[row]
        if total_weight <= 0:
            continue
        last_layer = _forward(state[0], sizes, pieces, activation, x, batch, work)
        n = last_layer.shape[1]
        deltas = work[2, sizes[:-1].sum() * n : sizes.sum() * n]
        deltas[:] = 0
        for i, row in enumerate(batch):
            coming = rows[min(first + batch_size + i, len(rows) - 1)]  # Shuffled rows all miss the cache.
            prefetch(x, coming * x.shape[1])
            prefetch(x, (coming + 1) * x.shape[1] - 1)
            prefetch(y, coming)
            prefetch(weight, coming)
            total += weight[row] * _event_loss(last_layer, i, y[row], loss, parameter, slopes)
            for k in range(len(slopes)):
                deltas[k * n + i] = weight[row] * slopes[k] / total_weight if abs(slopes[k]) > 1e-15 else 0.0
        squares = _backward(state[0], sizes, pieces, n, alpha / total_weight, work, state[1])
        _adam(state, step, rate, averaging)
        mean_loss += (total + alpha * squares / 2) / total_weight * len(batch) / len(rows)
    return mean_loss


@kernel
def outputs(
    parameters: FloatArray,
    work: FloatArray,
    sizes: IntArray,
    pieces: FloatArray,
    activation: int,
    x: FloatArray,
    rows: IntArray,
    batch_size: int,
) -> FloatArray:
    """Events × outputs."""
    result = np.empty((len(rows), sizes[-1]))
    for first in range(0, len(rows), batch_size):
        batch = rows[first : first + batch_size]
        last_layer = _forward(parameters, sizes, pieces, activation, x, batch, work)
        for k in range(sizes[-1]):
            for i in range(len(batch)):
                result[first + i, k] = last_layer[k, i]
    return result


@kernel
def losses_and_slopes(
    by_output: FloatArray, y: FloatArray, loss: int, parameter: float
) -> tuple[FloatArray, FloatArray]:
    """For outputs × events: each event's loss, and the derivatives in that shape."""
    values, result, slopes = np.empty(len(y)), np.empty(by_output.shape), np.empty(len(by_output))
    for i in range(len(y)):
        values[i] = _event_loss(by_output, i, y[i], loss, parameter, slopes)
        for k in range(len(slopes)):
            result[k, i] = slopes[k]
    return values, result
