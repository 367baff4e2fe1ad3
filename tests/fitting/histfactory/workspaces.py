"""Workspaces to test with."""

import numpy as np


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def sample(name, data, *modifiers):
    return {"name": name, "data": [float(each) for each in data], "modifiers": list(modifiers)}


def workspace(channels, settings=()):
    """`channels` maps each name to its samples and its counts."""
    return {
        "channels": [{"name": name, "samples": samples} for name, (samples, _) in channels.items()],
        "observations": [{"name": name, "data": list(map(float, n))} for name, (_, n) in channels.items()],
        "measurements": [{"name": "fit", "config": {"poi": "mu", "parameters": list(settings)}}],
        "version": "1.0.0",
    }


def signal(data, *modifiers):
    return sample("signal", data, modifier("mu", "normfactor"), *modifiers)


def counting(s, b, n, *modifiers, settings=()):
    """One channel, whose background has these modifiers."""
    s, b, n = np.atleast_1d(s, b, n)
    return workspace({"SR": ([signal(s), sample("background", b, *modifiers)], n)}, settings)


def random_workspace(seed, n_bins=3, n_sources=2, strength=1.0, events=50.0, size=0.1):
    """Two channels with every sort of modifier. The limit on μ is of the order of `strength`."""
    rng = np.random.default_rng(seed)

    def variations(nominal):
        for k in range(n_sources):
            up, down = rng.normal(0, size) * np.array([1, -rng.uniform(0.5, 1.5)])
            yield modifier(f"source{k}", "normsys", {"hi": float(np.exp(up)), "lo": float(np.exp(down))})
            if k % 2:
                shift = nominal * rng.normal(0, size, n_bins)
                hi, lo = nominal + shift, nominal - shift * rng.uniform(0.5, 1.5, n_bins)
                yield modifier(f"source{k}", "histosys", {"hi_data": hi.tolist(), "lo_data": lo.tolist()})

    channels, lumi = {}, modifier("lumi", "lumi")
    for name, purity, fakes in ("SR", 1.0, 0.2), ("CR", 0.05, 2.0):
        top, other, fake = events * rng.uniform(0.3, 1, (3, n_bins)) * np.array([[1], [0.5], [fakes]])
        s = purity * np.sqrt(events) * np.linspace(3, 0.3, n_bins) / strength
        errors = [(each * rng.uniform(0.02, 0.15, n_bins)).tolist() for each in (top, other, other)]
        samples = [
            signal(s, lumi, *variations(s)),
            sample("top", top, lumi, modifier(f"stat_{name}", "staterror", errors[0]), *variations(top)),
            sample(
                "other",
                other,
                modifier(f"stat_{name}", "staterror", errors[1]),
                modifier(f"other_{name}", "shapesys", errors[2]),
                *variations(other),
            ),
            sample("fakes", fake, modifier("fakes", "shapefactor" if seed % 2 else "normfactor")),
        ]
        channels[name] = samples, rng.poisson(top + other + fake + rng.uniform(0, 1.5) * strength * s)
    settings = [{"name": "lumi", "auxdata": [1.0], "sigmas": [0.03], "inits": [1.0], "bounds": [[0.5, 1.5]]}]
    return workspace(channels, settings)
