"""Events with lists of jets and muons, and the same jets in plain loops."""

import awkward as ak
import numpy as np
import uproot

JETS = {
    "all_jets": "p4(Jet_pt, Jet_eta, Jet_phi, 0)[Jet_pt > 30]",
    "jets": "sort(all_jets, -pt(all_jets))",
    "muons": "p4(Muon_pt, Muon_eta, Muon_phi, 0)",
}


def make_events(n, seed, b_share=0.4):
    """Jets are in no order. Those of a collision share an offset in their tag, which a model can learn."""
    rng = np.random.default_rng(seed)
    events = {"event": 10**6 * seed + np.arange(n), "met": rng.exponential(40, n)}
    events["genWeight"] = rng.choice([2.0, -1.0], n, p=[0.9, 0.1])
    for name, mean in ("Muon", 1), ("Jet", 3):
        counts = rng.poisson(mean, n)
        m = counts.sum()
        flat = {"pt": 20 + rng.exponential(30, m), "eta": rng.normal(0, 1.5, m), "phi": rng.uniform(-3, 3, m)}
        events |= {f"{name}_{key}": ak.unflatten(values, counts) for key, values in flat.items()}
    is_b = rng.random(m) < b_share
    tag = 1.5 * is_b + rng.normal(0, 0.7, m) + np.repeat(rng.normal(0, 0.7, n), counts)
    return events | {"Jet_b": ak.unflatten(1 * is_b, counts), "Jet_tag": ak.unflatten(tag, counts)}


def write(path, events):
    with uproot.recreate(path) as file:
        file.mktree("Events", events)
    return events


def each_jet(events, scale=1.0):
    """A dict for each jet above 30, in the order of the file."""
    found = []
    for entry, e in enumerate(ak.Array(events).tolist()):
        good = [i for i, pt in enumerate(e["Jet_pt"]) if scale * pt > 30]
        for i in good:
            jet = {key[4:]: values[i] for key, values in e.items() if key.startswith("Jet_")}
            distances = [
                np.hypot(jet["eta"] - eta, np.angle(np.exp(1j * (jet["phi"] - phi))))
                for eta, phi in zip(e["Muon_eta"], e["Muon_phi"], strict=True)
            ]
            jet |= {"entry": entry, "place": i, "n": len(good), "dr": min(distances, default=np.nan)}
            jet["rank"] = sum(e["Jet_pt"][j] > jet["pt"] for j in good)
            found.append(e | jet | {"pt": scale * jet["pt"]})
    return found


def best_jets(jets, key):
    best = {}
    for jet in sorted(jets, key=key):
        best[jet["entry"]] = jet
    return sorted(best.values(), key=lambda jet: jet["entry"])
