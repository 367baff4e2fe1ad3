"""Batched fits against loops over SciPy and iminuit. All fit the same numbers, and return the estimates."""

import numpy as np

from benchmarks.case import Case

PION_MASS = 0.1349768
PHOTONS = ("E1", "theta1", "phi1", "E2", "theta2", "phi2")
MASS_CONSTRAINT = (
    f"2*E1*E2*(1 - cos(theta1)*cos(theta2) - sin(theta1)*sin(theta2)*cos(phi1 - phi2)) == {PION_MASS}^2"
)


def decay(x, a, tau, c):
    return a * np.exp(-x / tau) + c


def peak(x, a, mu, s, b, c):
    return a * np.exp(-0.5 * ((x - mu) / s) ** 2) + b + c * x


CURVES = {
    "decay": (decay, "a*exp(-x/tau) + c", np.linspace(0, 10, 25), {"a": 500, "tau": 2.2, "c": 20}),
    "peak": (
        peak,
        "a*exp(-0.5*((x - mu)/s)^2) + b + c*x",
        np.linspace(110, 140, 40),
        {"a": 200, "mu": 125, "s": 2, "b": 700, "c": -4},
    ),
}


def drawn_toys(result, n_toys):
    """The very toys that `result.toys` draws, in rows."""
    from mvaflow.fitting.batches import block_size
    from mvaflow.fitting.toys import ToyFits, run_toys

    problem, theta = result._profiler.problem, result._profiler.theta

    def draw(rng, block):
        y = problem.draw(theta, rng, block.stop - block.start)
        return ToyFits(y, y, y[0])

    return run_toys(draw, n_toys, len(theta), block_size(problem.numbers_per_fit), 0, 1).deviations.T.copy()


def toy_study(curve, n_toys):
    """A fit to points, and its toys."""
    from mvaflow.fitting import fit_curve

    function, model, x, truth = CURVES[curve]
    sigma = np.sqrt(function(x, **truth))
    result = fit_curve(model, x, np.random.default_rng(1).normal(sigma**2, sigma), sigma, start=truth)
    y, theta = drawn_toys(result, n_toys), result._profiler.theta[:, 0]
    return {"result": result, "function": function, "x": x, "y": y, "sigma": sigma, "truth": theta}


def batched_toys(study, threads):
    """Estimates, errors and χ², and the drawing of the toys as well."""
    return study["truth"] + study["result"].toys(len(study["y"]), 0, threads, profile=False).fits.deviations.T


def looped_toys(study, threads):
    from scipy.optimize import curve_fit

    fixed = study["function"], study["x"]
    return np.array([curve_fit(*fixed, y, study["truth"], study["sigma"], True)[0] for y in study["y"]])


def mean_toy_chi2(study, estimates):
    curves = study["function"](study["x"], *estimates.T[:, :, None])
    return float(np.mean(np.sum(((study["y"] - curves) / study["sigma"]) ** 2, axis=1)))


def histogram_study(n_toys):
    """A peak on an exponential in 100 bins, and the very toys that `result.toys` draws from its fit."""
    from mvaflow.fitting import fit_histogram

    rng, edges = np.random.default_rng(1), np.linspace(0, 10, 101)
    counts, _ = np.histogram(np.append(rng.normal(5, 0.4, 1000), rng.exponential(5, 10_000)), edges)
    result = fit_histogram("n_sig*gauss(x, mu, sigma) + n_bkg*exponential(x, slope)", edges, counts)
    truth = np.array([parameter.value for parameter in result.parameters.values()])
    return {"result": result, "edges": edges, "y": drawn_toys(result, n_toys), "truth": truth}


def peak_cdf(edges, n_sig, mu, sigma, n_bkg, slope):
    from numba_stats import truncexpon, truncnorm

    ends = edges[0], edges[-1]
    return n_sig * truncnorm.cdf(edges, *ends, mu, sigma) + n_bkg * truncexpon.cdf(
        edges, *ends, 0, -1 / slope
    )


def minuit_toys(study, threads, cdf=peak_cdf):
    """MIGRAD and HESSE from the true values, with their errors as the first steps, and one reused cost."""
    from iminuit import Minuit
    from iminuit.cost import ExtendedBinnedNLL

    cost, estimates = ExtendedBinnedNLL(study["y"][0], study["edges"], cdf), []
    for counts in study["y"]:
        cost.n = counts
        minuit = Minuit(cost, *study["truth"])
        minuit.errors = [parameter.error for parameter in study["result"].parameters.values()]
        estimates.append(list(minuit.migrad().hesse().values))
    return np.array(estimates)


def mean_toy_deviance(study, estimates):
    from scipy.special import xlogy

    expected = np.array([np.diff(peak_cdf(study["edges"], *each)) for each in estimates])
    return float(
        np.mean(2 * np.sum(expected - study["y"] + xlogy(study["y"], study["y"] / expected), axis=1))
    )


def decays(n_events):
    from mvaflow.events.generators.registry import generate

    columns = generate("pi0", n_events, seed=1)
    return tuple(np.array([columns[prefix + name] for name in PHOTONS]) for prefix in ("", "sigma_"))


def batched_kinematic_fits(events, threads):
    """Estimates, and errors, pulls and multipliers as well."""
    from mvaflow.fitting import fit_events

    fits = fit_events(
        dict(zip(PHOTONS, zip(*events, strict=True), strict=True)), [MASS_CONSTRAINT], threads=threads
    )
    return np.array(list(fits.values.values()))


def looped_kinematic_fits(events, threads):
    """In units of the errors, and with the gradient of χ², where SLSQP needs the fewest iterations."""
    from math import cos, sin

    from scipy.optimize import minimize

    def mass_constraint(pulls, y, sigma):
        e1, theta1, phi1, e2, theta2, phi2 = (y + sigma * pulls).tolist()
        cosine = cos(theta1) * cos(theta2) + sin(theta1) * sin(theta2) * cos(phi1 - phi2)
        return 2 * e1 * e2 * (1 - cosine) / PION_MASS**2 - 1

    def fit(y, sigma):
        constraint = {"type": "eq", "fun": mass_constraint, "args": (y, sigma)}
        best = minimize(
            lambda p: (p @ p / 2, p), np.zeros(6), jac=True, method="SLSQP", constraints=constraint
        )
        return y + sigma * best.x

    return np.array([fit(y, sigma) for y, sigma in zip(events[0].T, events[1].T, strict=True)]).T


def mean_kinematic_chi2(events, estimates):
    shifts = estimates - events[0]
    azimuths = [name.startswith("phi") for name in PHOTONS]
    shifts[azimuths] = (shifts[azimuths] + np.pi) % (2 * np.pi) - np.pi  # A fitted one may have wrapped.
    return float(np.mean(np.sum((shifts / events[1]) ** 2, axis=0)))


CASES = [
    *(
        Case(
            name=f"fit-toys-{curve}",
            title=f"10,000 toys of {model}, {len(x)} points",
            prepare=lambda curve=curve: toy_study(curve, 10_000),
            contenders={"mvaflow": batched_toys, "scipy curve_fit": looped_toys},
            quality=mean_toy_chi2,
            quality_name="mean χ²",
            warm_up=lambda curve=curve: toy_study(curve, 20),
        )
        for curve, (_, model, x, _) in CURVES.items()
    ),
    Case(
        name="fit-toys-histogram",
        title="1,000 toys of a peak on an exponential, 100 bins, by the Poisson likelihood",
        prepare=lambda: histogram_study(1000),
        contenders={"mvaflow": batched_toys, "iminuit with numba-stats": minuit_toys},
        quality=mean_toy_deviance,
        quality_name="mean χ²",
        warm_up=lambda: histogram_study(20),
    ),
    Case(
        name="fit-kinematic",
        title="100,000 fits of two photons to the π⁰ mass",
        prepare=lambda: decays(100_000),
        contenders={"mvaflow": batched_kinematic_fits, "scipy SLSQP": looped_kinematic_fits},
        quality=mean_kinematic_chi2,
        quality_name="mean χ²",
        warm_up=lambda: decays(20),
    ),
]
