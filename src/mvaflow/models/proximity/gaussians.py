"""Sums of Gaussian kernels, in loops that vectorise. All arrays are float32.

`z` is events × features; `centres` is features × kernels, so that one event meets many kernels at once.
An event's result never depends on the other events in the call.
"""

import math

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import kernel

VECTORISED = {"reassoc", "contract", "nsz"}
_LOG2_E = np.float32(1 / math.log(2))
_SERIES = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(6, -1, -1))


@kernel(fastmath={"contract"})
def _decay(t: float) -> float:
    """exp(−t) for t ≥ 0 to float32 precision. Its floor of 2⁻⁶⁰ keeps products from turning subnormal."""
    power = max(-t * _LOG2_E, np.float32(-60))
    whole = np.rint(power)
    rest = power - whole
    a, b, c, d, e, f, g = _SERIES
    series = (((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + g
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel(fastmath={"contract"}, _nrt=False)
def squared_distances(point: FloatArray, centres: FloatArray, out: FloatArray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for j in range(len(point)):
        here, row = point[j], centres[j]
        for i in range(len(out)):
            step = row[i] - here
            out[i] += step * step


@kernel
def kernel_matrix(z: FloatArray, centres: FloatArray, gamma: float) -> FloatArray:
    """exp(−γ |z − c|²), events × kernels."""
    matrix = np.empty((len(z), centres.shape[1]), np.float32)
    rate = np.float32(gamma)
    for event in range(len(z)):
        row = matrix[event]
        squared_distances(z[event], centres, row)
        for i in range(len(row)):
            row[i] = _decay(rate * row[i])
    return matrix


@kernel(fastmath=VECTORISED)
def kernel_sums(z: FloatArray, centres: FloatArray, coefficients: FloatArray, gamma: float) -> FloatArray:
    """Σᵢ aᵢ exp(−γ |z − cᵢ|²) for each event. The coefficients are float64: their terms largely cancel."""
    sums = np.empty(len(z))
    distances = np.empty(len(coefficients), np.float32)
    rate = np.float32(gamma)
    for event in range(len(z)):
        squared_distances(z[event], centres, distances)
        for i in range(len(distances)):
            distances[i] = _decay(rate * distances[i])
        total = 0.0
        for i in range(len(distances)):
            total += coefficients[i] * distances[i]
        sums[event] = total
    return sums


@kernel(fastmath=VECTORISED)
def log_mixture(z: FloatArray, centres: FloatArray, rates: FloatArray, depths: FloatArray) -> FloatArray:
    """log Σᵢ exp(−dᵢ − Σⱼ rⱼᵢ (zⱼ − cⱼᵢ)²) for each event, however far it is from all kernels. d ≥ 0."""
    logs = np.empty(len(z))
    exponents = np.empty(len(depths), np.float32)
    bits = exponents.view(np.int32)  # Floats that are not negative sort as their bits do, which vectorises.
    for event in range(len(z)):
        for i in range(len(depths)):
            exponents[i] = depths[i]
        for j in range(z.shape[1]):
            here, row, rate = z[event, j], centres[j], rates[j]
            for i in range(len(depths)):
                step = row[i] - here
                exponents[i] += rate[i] * step * step
        least_bits = bits[0]
        for i in range(len(depths)):
            least_bits = min(least_bits, bits[i])
        least = np.int32(least_bits).view(np.float32)
        total = np.float32(0)
        for i in range(len(depths)):
            total += _decay(exponents[i] - least)
        logs[event] = math.log(np.float64(total)) - least
    return logs
