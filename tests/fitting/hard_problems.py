"""Models that are known to be hard, after Moré, Garbow and Hillstrom and NIST, with data that we generate."""

from dataclasses import dataclass

import numpy as np

from mvaflow.formulas import parse


@dataclass(frozen=True)
class Hard:
    model: str
    x: np.ndarray
    truth: list[float]
    far_start: list[float]
    noise: float

    def named(self, values):
        return {f"b{i + 1}": float(value) for i, value in enumerate(values)}

    def draw(self, seed):
        curve = parse(self.model).evaluate({"x": self.x, **self.named(self.truth)})
        return np.random.default_rng(seed).normal(curve, self.noise)


HARD = {
    "enzyme": Hard(
        "b1*(x^2 + x*b2)/(x^2 + x*b3 + b4)",
        1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16]),
        [0.19, 0.19, 0.12, 0.14],
        [25, 39, 41.5, 39],
        0.006,
    ),
    "cancelling exponentials": Hard(
        "b1 + b2*exp(-x*b4) + b3*exp(-x*b5)",
        np.linspace(0, 320, 33),
        [0.38, 1.9, -1.45, 0.013, 0.022],
        [50, 150, -100, 1, 2],
        0.0014,
    ),
    "cubic over cubic": Hard(
        "(b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)",
        np.linspace(-3, 2.2, 37),
        [1288, 1491, 583, 75.4, 0.966, 0.398, 0.0497],
        [1000, 1000, 400, 40, 0.7, 0.3, 0.03],
        14,
    ),
    "growth": Hard(
        "b1/(1 + exp(b2 - b3*x))^(1/b4)", np.arange(1.0, 16), [700, 5.3, 0.76, 1.3], [100, 10, 1, 1], 20
    ),
    "quadratic over quadratic": Hard(
        "(b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)",
        np.linspace(10, 370, 151),
        [1.7, -0.14, 0.0026, -0.0017, 2.2e-5],
        [2, -0.1, 0.003, -0.001, 1e-5],
        0.16,
    ),
    "three exponentials": Hard(
        "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)",
        np.linspace(0, 1.15, 24),
        [0.095, 1, 0.86, 3, 1.56, 5],
        [1.2, 0.3, 5.6, 5.5, 6.5, 7.6],
        3e-5,
    ),
    "blended peaks": Hard(
        "b1*exp(-b2*x) + b3*exp(-(x - b4)^2/b5^2) + b6*exp(-(x - b7)^2/b8^2)",
        np.arange(1.0, 251),
        [99, 0.011, 101, 112, 23, 74, 148, 20],
        [95, 0.009, 90, 113, 20, 74, 140, 20],
        2.3,
    ),
    "saturation": Hard(
        "b1*(1 - (1 + 2*b2*x)^-0.5)", np.linspace(78, 760, 14), [636, 2.1e-4], [500, 1e-4], 0.06
    ),
    "damped hyperbola": Hard(
        "exp(-b1*x)/(b2 + b3*x)", np.linspace(0.5, 6, 54), [0.17, 0.0052, 0.012], [0.1, 0.01, 0.02], 3.2
    ),
}
