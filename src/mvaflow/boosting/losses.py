"""Each loss's pull (minus its gradient) and hessian, in float32 and in loops that vectorise.

The hessian takes the magnitude of a weight. With negative weights a step is then shorter than Newton's, but
it has the same fixed point and never the wrong sign.
"""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.intrinsics import bits_of_float, float_from_bits, inlined, inner, outer

LOGISTIC, SOFTMAX, ADABOOST, SQUARED, HUBER, QUANTILE = range(6)

_F = np.float32
_MAX_STEP = 10.0
"""In log-odds. Newton's step for an event of probability p is 1/p, which overshoots for a rare class."""
_FADE = 0.01
"""The loss of an event with negative weight has no lower bound, so it fades out below this probability."""
_LEAST_PROBABILITY, _LARGEST_STEP = 1e-20, 25.0
"""Of many classes. Within these, odds stay normal float32 numbers."""


@inlined
def _exp_of_minus(x: np.float32) -> np.float32:
    """e^-x to 2e-7, for 0 <= x <= 80. The C library's would not vectorise, and differs between systems."""
    halvings = np.int32(x * _F(1.442695041) + _F(0.5))
    r = (_F(halvings) * _F(0.693359375) - x) - _F(halvings) * _F(2.12194440e-4)
    series = _F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720))
    series = _F(1) + r * (_F(1) + r * (_F(1 / 2) + r * (_F(1 / 6) + r * series)))
    return series * float_from_bits((127 - halvings) << 23)


@inlined
def _answer_pulls(
    w: np.float32, sign: np.float32, p: np.float32, miss: np.float32, true: np.float32
) -> tuple:
    """pull = ±w(1 - p) and hessian = |w|(1 - p) max(p, 0.1), for a question of yes (+) or no (-).

    p = 1 - miss is the probability of the right answer, and `true` that of the event's class.
    """
    fade = true * _F(1 / _FADE) if (w < 0) & (true < _F(_FADE)) else _F(1)
    return sign * w * miss * fade, abs(w) * miss * fade * (p if p > _F(1 / _MAX_STEP) else _F(1 / _MAX_STEP))


@inner
def logistic_pulls(
    score: FloatArray, label: IntArray, weight: FloatArray, pull: FloatArray, hessian: FloatArray
) -> None:
    """The question is whether an event is signal."""
    for i in range(len(pull)):
        sign, w = _F(label[i]), weight[i]
        margin = sign * score[i]
        odds = _exp_of_minus(abs(margin) if abs(margin) < _F(40) else _F(40))
        likely = _F(1) / (_F(1) + odds)
        p, miss = (likely, odds * likely) if margin > 0 else (odds * likely, likely)
        pull[i], hessian[i] = _answer_pulls(w, sign, p, miss, p)


@inner
def logistic_loss(score: FloatArray, label: IntArray, weight: FloatArray, terms: FloatArray) -> float:
    """Σ w ln(1 + e^∓f). The series of ln(1 + u) = 2 artanh(u/(2 + u)) vectorises, and is good to 2e-7."""
    for i in range(len(score)):
        margin = _F(label[i]) * score[i]
        odds = _exp_of_minus(abs(margin) if abs(margin) < _F(40) else _F(40))
        z = odds / (_F(2) + odds)
        q = z * z
        series = _F(2 / 7) + q * (_F(2 / 9) + q * (_F(2 / 11) + q * _F(2 / 13)))
        series = _F(2) + q * (_F(2 / 3) + q * (_F(2 / 5) + q * series))
        terms[i] = weight[i] * (z * series - (margin if margin < 0 else _F(0)))
    total = 0.0
    for i in range(len(score)):
        total += terms[i]
    return total


@inner
def odds_factor(step: np.float32) -> tuple[np.float32, np.float32]:
    """The step, held to what cannot overflow within a round, and e^step."""
    size = min(abs(step), _F(_LARGEST_STEP))
    factor = _F(1) / _exp_of_minus(size) if step > 0 else _exp_of_minus(size)
    # A step that is lost in rounding would be taken again in every round, and add up in the forest.
    return _F(0) if factor == 1 else size if step > 0 else -size, factor


@inner
def _sum_odds(odds: FloatArray, start: int, label: IntArray, left_out: int, scratch: FloatArray) -> None:
    """Fill `scratch` with the summed odds of all classes but one, and with those of the true class."""
    total, true = scratch[0, : len(label)], scratch[1, : len(label)]
    for i in range(len(label)):
        total[i] = true[i] = 0
    for k in range(len(odds)):
        own, number, counts = odds[k, start:], np.int8(k), _F(k != left_out)
        for i in range(len(label)):
            value = own[i]
            total[i] += counts * value
            true[i] += _F(label[i] == number) * value


@inner
def normalise_odds(odds: FloatArray, start: int, label: IntArray, scratch: FloatArray) -> None:
    """Turn the odds of the events from `start` on into probabilities."""
    _sum_odds(odds, start, label, len(odds), scratch)
    scale = scratch[0, : len(label)]
    for i in range(len(scale)):
        scale[i] = _F(1) / scale[i]
    for k in range(len(odds)):
        own = odds[k, start:]
        for i in range(len(scale)):
            p = own[i] * scale[i]
            own[i] = p if p > _F(_LEAST_PROBABILITY) else _F(_LEAST_PROBABILITY)


@inner
def softmax_pulls(
    odds: FloatArray,
    start: int,
    label: IntArray,
    weight: FloatArray,
    pull: FloatArray,
    hessian: FloatArray,
    asked: int,
    scratch: FloatArray,
) -> None:
    """The question is whether an event is of the class `asked`. Only `odds` count from `start`."""
    _sum_odds(odds, start, label, asked, scratch)
    own, others, true, number = odds[asked, start:], scratch[0], scratch[1], np.int8(asked)
    for i in range(len(pull)):
        scale = _F(1) / (own[i] + others[i])
        yes, no = own[i] * scale, others[i] * scale
        sign, p, miss = (_F(1), yes, no) if label[i] == number else (_F(-1), no, yes)
        pull[i], hessian[i] = _answer_pulls(weight[i], sign, p, miss, true[i] * scale)


@inner
def softmax_loss(probabilities: FloatArray, start: int, label: IntArray, weight: FloatArray) -> float:
    """-Σ w ln p of the true class."""
    loss = 0.0
    for i in range(len(label)):
        loss -= weight[i] * np.log(np.float64(probabilities[label[i], start + i]))
    return loss


@inner
def adaboost_pulls(
    vote: FloatArray,
    label: IntArray,
    weight: FloatArray,
    pull: FloatArray,
    hessian: FloatArray,
    factors: tuple,
) -> None:
    """Multiply the weights by the factors for right and wrong votes. The gain on ±1 is Gini's."""
    right, wrong = _F(factors[0]), _F(factors[1])
    for i in range(len(pull)):
        sign = _F(label[i])
        w = weight[i] * (wrong if sign * vote[i] < 0 else right)
        w = w if (w > _F(1e-20)) | (weight[i] == 0) else _F(1e-20)
        weight[i], pull[i], hessian[i], vote[i] = w, sign * w, w, 0


@inner
def regression_pulls(
    excess: FloatArray,
    weight: FloatArray,
    pull: FloatArray,
    hessian: FloatArray,
    loss: int,
    parameters: tuple,
) -> None:
    """From excess = f(x) - y. `reach` is Huber's δ, or the |excess| at which negative weights end."""
    quantile, reach = _F(parameters[0]), _F(parameters[1])
    if loss == SQUARED:
        for i in range(len(pull)):
            w = _F(0) if (weight[i] < 0) & (abs(excess[i]) > reach) else weight[i]
            pull[i], hessian[i] = -w * excess[i], abs(w)
    elif loss == HUBER:
        for i in range(len(pull)):
            w = weight[i] * (reach / abs(excess[i]) if abs(excess[i]) > reach else _F(1))
            pull[i], hessian[i] = -w * excess[i], abs(w)
    else:
        for i in range(len(pull)):
            slope = quantile if excess[i] < 0 else quantile - _F(1) if excess[i] > 0 else _F(0)
            pull[i], hessian[i] = weight[i] * slope, abs(weight[i])


@inner
def regression_loss(score: FloatArray, weight: FloatArray, loss: int, parameters: tuple) -> float:
    """Σ w L: r²/2; r²/2 up to δ and δ(|r| - δ/2) beyond; or the pinball loss."""
    quantile, delta = parameters
    total = 0.0
    for i in range(len(score)):
        s = np.float64(score[i])
        if loss == QUANTILE:
            value = max(-quantile * s, (1 - quantile) * s)
        else:
            value = delta * (abs(s) - delta / 2) if loss == HUBER and abs(s) > delta else s * s / 2
        total += weight[i] * value
    return total


@outer
def weighted_quantile(values: FloatArray, weight: FloatArray, quantile: float, sums: FloatArray) -> float:
    """The smallest of the float32 values at which the cumulative weight reaches its share; NaN if Σw <= 0.

    It is found a byte at a time, with `sums` as 256 counters, so the order of the values does not matter.
    """
    found, remaining = 0, 0.0
    for shift in range(24, -8, -8):
        for digit in range(256):
            sums[digit] = 0
        for i in range(len(values)):
            bits = np.int64(bits_of_float(values[i]))
            key = (~bits if bits < 0 else bits + 2**31) >> shift
            if key >> 8 == found:
                sums[key & 255] += weight[i]
        if shift == 24:
            for digit in range(256):
                remaining += sums[digit]
            if remaining <= 0:
                return np.nan
            remaining *= quantile
        last = 0
        for digit in range(256):
            if sums[digit] > 0:
                last = digit
                if sums[digit] >= remaining:
                    break
            remaining -= sums[digit]
        found = found << 8 | last
    return float_from_bits(found - 2**31 if found >= 2**31 else ~found)
