"""The compiled loops over four-vectors and collections. Only a formula that needs one imports numba.

A four-vector is a column of px, py, pz, E and m². It carries m² along because E² − p² loses the mass of a
light, energetic object to rounding.
"""

import math

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.compiled import kernel

_Momentum = tuple[float, float, float, float, float]
_SINE = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1)])
_COSINE = np.array([(-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1)])
"""Taylor's coefficients, the highest first. Up to π/2, the next term is below the rounding error."""


@kernel
def _wrapped(angle: float) -> float:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


@kernel
def to_cartesian(
    pt: FloatArray,
    exp_eta: FloatArray,
    phi: FloatArray,
    mass: FloatArray,
    px: FloatArray,
    py: FloatArray,
    pz: FloatArray,
    energy: FloatArray,
    mass_squared: FloatArray,
) -> None:
    """The sine and cosine come from the series for φ/2, which vectorise where the C library's do not."""
    for i in range(len(pt)):
        half = _wrapped(phi[i]) / 2
        sine = cosine = 0.0
        for k in range(len(_SINE)):
            sine = sine * (half * half) + _SINE[k]
            cosine = cosine * (half * half) + _COSINE[k]
        sine *= half
        px[i], py[i] = pt[i] * (cosine - sine) * (cosine + sine), pt[i] * 2 * sine * cosine
    for i in range(len(pt)):
        z = pt[i] * (exp_eta[i] - 1 / exp_eta[i]) / 2
        pp = pt[i] * pt[i] + z * z
        mm = max(mass[i] * abs(mass[i]), -pp)
        pz[i], energy[i], mass_squared[i] = z, math.sqrt(pp + mm), mm


@kernel
def _plus(a: _Momentum, b: _Momentum) -> _Momentum:
    """a + b, with m² = m₁² + m₂² + 2(E₁E₂ − p₁p₂) + p₁p₂|u₁ − u₂|² for the directions u.

    E₁E₂ − p₁p₂ is written as a quotient, so that no large terms cancel. Where the energies differ in sign,
    as in a difference, the same is done for −b.
    """
    x1, y1, z1, e1, mm1 = a
    x2, y2, z2, e2, mm2 = b
    pp1, pp2 = x1 * x1 + y1 * y1 + z1 * z1, x2 * x2 + y2 * y2 + z2 * z2
    sign = -1.0 if e1 * e2 < 0 else 1.0
    p1, p2 = math.sqrt(pp1), math.sqrt(pp2)
    product = abs(e1 * e2)
    if p1 * p2 != 0:
        product = (mm1 * pp2 + mm2 * pp1 + mm1 * mm2) / (product + p1 * p2)
        q = sign * p1
        product += ((x1 * p2 - x2 * q) ** 2 + (y1 * p2 - y2 * q) ** 2 + (z1 * p2 - z2 * q) ** 2) / (
            2 * p1 * p2
        )
    return x1 + x2, y1 + y2, z1 + z2, e1 + e2, mm1 + mm2 + 2 * sign * product


@kernel
def _column(momenta: FloatArray, i: int) -> _Momentum:
    return momenta[0, i], momenta[1, i], momenta[2, i], momenta[3, i], momenta[4, i]


@kernel
def add(a: FloatArray, b: FloatArray, sums: FloatArray) -> None:
    for i in range(sums.shape[1]):
        sums[0, i], sums[1, i], sums[2, i], sums[3, i], sums[4, i] = _plus(_column(a, i), _column(b, i))


@kernel
def add_lists(momenta: FloatArray, offsets: IntArray, sums: FloatArray) -> None:
    for i in range(len(offsets) - 1):
        total = _column(momenta, offsets[i]) if offsets[i] < offsets[i + 1] else (0.0, 0.0, 0.0, 0.0, 0.0)
        for j in range(offsets[i] + 1, offsets[i + 1]):
            total = _plus(total, _column(momenta, j))
        sums[0, i], sums[1, i], sums[2, i], sums[3, i], sums[4, i] = total


@kernel
def list_members(starts: IntArray, offsets: IntArray, members: IntArray) -> None:
    """The places of all elements of the lists that begin at `starts`, and that are to get these `offsets`."""
    for i in range(len(starts)):
        for j in range(offsets[i + 1] - offsets[i]):
            members[offsets[i] + j] = starts[i] + j


@kernel
def nearest(
    eta: FloatArray,
    phi: FloatArray,
    offsets: IntArray,
    other_eta: FloatArray,
    other_phi: FloatArray,
    other_offsets: IntArray,
    distances: FloatArray,
) -> None:
    """Each object's smallest ΔR to the others of its event; infinite if there are none."""
    for i in range(len(offsets) - 1):
        for j in range(offsets[i], offsets[i + 1]):
            least = np.inf
            for k in range(other_offsets[i], other_offsets[i + 1]):
                square = (eta[j] - other_eta[k]) ** 2 + _wrapped(phi[j] - other_phi[k]) ** 2
                if square < least or square != square:
                    least = square
            distances[j] = math.sqrt(least)


@kernel
def sort_lists(keys: FloatArray, offsets: IntArray, order: IntArray) -> None:
    """Shell's sort of each list's part of `order`, by key and then by place. It needs no memory."""
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        gap = 1
        while 9 * gap < stop - start:
            gap = 3 * gap + 1
        while gap:
            for j in range(start + gap, stop):
                moved, k = order[j], j
                while k - gap >= start and (keys[order[k - gap]], order[k - gap]) > (keys[moved], moved):
                    order[k] = order[k - gap]
                    k -= gap
                order[k] = moved
            gap //= 3


@kernel
def pair_members(offsets: IntArray, is_second: bool, members: IntArray) -> None:
    """The place of one member of each pair within a list, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    n_pairs = 0
    for i in range(len(offsets) - 1):
        for j in range(offsets[i], offsets[i + 1]):
            for k in range(j + 1, offsets[i + 1]):
                members[n_pairs] = k if is_second else j
                n_pairs += 1
