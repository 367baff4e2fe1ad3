"""Fits and limits of HistFactory workspaces, against pyhf and NextStat. Building the model is not timed.

pyhf's backend for JAX is measured where JAX is installed.
"""

import json
import time
from functools import partial

import numpy as np

from benchmarks.case import Case, Timed


def workspace(n_channels, n_bins, n_sources):
    """Five processes. A source changes three rates and two shapes, and each bin has a staterror."""
    rng = np.random.default_rng(1)
    x = np.linspace(0, 1, n_bins)
    channels, observations = [], []
    for c in range(n_channels):
        yields = [12 * np.exp(3 * (x - 1)) / (c + 1)] + [
            rng.uniform(50, 200) * np.exp(-rng.uniform(1, 4) * x) for _ in range(4)
        ]
        modifiers = [[{"name": "mu", "type": "normfactor", "data": None}]] + [
            [{"name": f"stat{c}", "type": "staterror", "data": np.sqrt(each / 10).tolist()}]
            for each in yields[1:]
        ]
        for k in range(n_sources):
            for i in rng.choice(5, 3, replace=False):
                size = rng.normal(0, 0.04)
                rates = {"hi": 1 + size, "lo": 1 - size * rng.uniform(0.7, 1.3)}
                modifiers[i].append({"name": f"source{k}", "type": "normsys", "data": rates})
            for i in rng.choice(5, 2, replace=False):
                shift = yields[i] * rng.normal(0, 0.05) * (2 * x - 1)
                shapes = {
                    "hi_data": (yields[i] + shift).tolist(),
                    "lo_data": (yields[i] - 0.8 * shift).tolist(),
                }
                modifiers[i].append({"name": f"source{k}", "type": "histosys", "data": shapes})
        samples = [
            {"name": f"process{i}", "data": yields[i].tolist(), "modifiers": modifiers[i]} for i in range(5)
        ]
        channels.append({"name": f"channel{c}", "samples": samples})
        observations.append({"name": f"channel{c}", "data": rng.poisson(sum(yields)).astype(float).tolist()})
    measurement = {"name": "fit", "config": {"poi": "mu", "parameters": []}}
    return {
        "channels": channels,
        "observations": observations,
        "measurements": [measurement],
        "version": "1.0.0",
    }


def timed(work):
    start = time.perf_counter()
    result = work()
    return Timed(result, time.perf_counter() - start)


def our_fit(spec, threads):
    """The estimates and their covariance."""
    from mvaflow.fitting import fit_workspace

    fit = fit_workspace(spec)
    return timed(lambda: (fit.estimate.errors, fit.estimate.point.mu)[1])


def our_limit(spec, threads):
    """The observed limit and the five expected ones; the significances come with them."""
    from mvaflow.fitting import fit_workspace

    fit = fit_workspace(spec)
    return timed(lambda: (fit.expected, fit.observed.upper_limit)[1])


def pyhf_model(spec, backend):
    import pyhf

    if backend == "jax":
        import jax  # noqa: F401
    pyhf.set_backend(backend, "scipy", precision="64b")
    checked = pyhf.Workspace(spec)
    model = checked.model()
    if backend == "jax":  # Its compilation is not timed either.
        pyhf.infer.hypotest(1.0, checked.data(model), model)
    return pyhf, checked.data(model), model


def pyhf_fit(spec, threads, backend):
    """Without errors, which SciPy's minimiser does not give."""
    pyhf, data, model = pyhf_model(spec, backend)
    return timed(lambda: float(pyhf.infer.mle.fit(data, model)[model.config.poi_index]))


def pyhf_limit(spec, threads, backend):
    """pyhf's own search fails with JAX's arrays. This one also shares the tests among the six limits."""
    from scipy.optimize import brentq

    pyhf, data, model = pyhf_model(spec, backend)
    known = {}

    def excess(mu, curve):
        if mu not in known:
            observed, band = pyhf.infer.hypotest(mu, data, model, return_expected_set=True)
            known[mu] = np.log(np.maximum(np.array([observed, *band], float), 1e-300) / 0.05)
        return known[mu][curve]

    def limit(curve):
        low = max((mu for mu in known if excess(mu, curve) > 0), default=0.1)
        high = min((mu for mu in known if excess(mu, curve) < 0), default=5.0)
        return brentq(excess, low, high, (curve,), rtol=1e-4)

    limits = timed(lambda: list(map(limit, range(6))))
    return Timed(limits.result[0], limits.seconds)


def nextstat_model(spec, threads):
    import nextstat

    nextstat.set_threads(threads)
    nextstat.set_eval_mode("fast")
    return nextstat, nextstat.HistFactoryModel.from_workspace(json.dumps(spec))


def nextstat_fit(spec, threads):
    nextstat, model = nextstat_model(spec, threads)
    return timed(lambda: nextstat.fit(model).parameters[model.poi_index()])


def nextstat_limit(spec, threads):
    nextstat, model = nextstat_model(spec, threads)
    return timed(lambda: nextstat.upper_limit(model, method="root")[0])


def cases(n_channels, n_bins, n_sources):
    n = 1 + n_channels * n_bins + n_sources
    works = (
        ("fit", "A fit", "μ", our_fit, pyhf_fit, nextstat_fit),
        ("limit", "Observed and expected limits", "limit", our_limit, pyhf_limit, nextstat_limit),
    )
    for name, title, quality, ours, with_pyhf, with_nextstat in works:
        backends = {f"pyhf, {backend}": partial(with_pyhf, backend=backend) for backend in ("numpy", "jax")}
        if name == "limit" and n > 100:  # It would take an hour.
            del backends["pyhf, numpy"]
        yield Case(
            name=f"template-{name}-{n}",
            title=f"{title} of a workspace with {n} parameters",
            prepare=partial(workspace, n_channels, n_bins, n_sources),
            contenders={"mvaflow": ours, **backends, "NextStat": with_nextstat},
            quality=lambda spec, result: result,
            quality_name=quality,
            warm_up=partial(workspace, 1, 2, 1),
            slow=name == "limit",
        )


CASES = [*cases(3, 10, 25), *cases(5, 20, 57)]
