"""Features from the lists of jets, leptons and photons that NanoAOD and Delphes hold."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class _Layout:
    """How a format names its branches."""

    members: tuple[str, str, str, str]
    """p_T, η, φ and the mass, with {} for the collection."""
    met: tuple[tuple[str, str], ...]
    """The missing momentum and its φ. The first pair that the files have is taken."""
    marks: tuple[str, ...]
    """Branches by which the format is known from an ntuple that merely names its jets alike."""
    bookkeeping: str
    reason: str
    """Which plain branches of the format a first config leaves out, and why."""
    weight: str


_LAYOUTS = (
    _Layout(
        ("{}_pt", "{}_eta", "{}_phi", "{}_mass"),
        (("PuppiMET_pt", "PuppiMET_phi"), ("MET_pt", "MET_phi"), ("PFMET_pt", "PFMET_phi")),
        ("run", "luminosityBlock", "event"),
        r"(HLT|L1|DST_|Flag_|PV_|Rho_|BeamSpot_|fixedGridRho|SoftActivity|n[A-Z]|nboosted|\w*MET[A-Za-z]*_).*",
        "NanoAOD's triggers, flags, counts and pileup, and its other kinds of missing momentum",
        "genWeight",
    ),
    _Layout(
        ("{}.PT", "{}.Eta", "{}.Phi", "{}.Mass"),
        (("MissingET.MET[0]", "MissingET.Phi[0]"),),
        (),
        r"\w+_size",
        "the length of a list of Delphes",
        "Event.Weight[0]",
    ),
)
_COLLECTIONS = {
    "Jet": ("jets", 0, 2),
    "FatJet": ("fat_jets", 0, 1),
    "Muon": ("muons", 0.10566, 2),
    "Electron": ("electrons", 0, 2),
    "Photon": ("photons", 0, 2),
    "Tau": ("taus", 0, 1),
}
"""The definition's name, the mass in GeV where no branch has it, and how many leading objects count."""


@dataclass
class Proposal:
    define: dict[str, str] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    weight: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)


def propose(plain: Collection[str], lists: Collection[str]) -> Proposal:
    """From the columns that all files have: those with one number for each event, and the others."""
    for layout in _LAYOUTS:
        if (proposal := _objects(layout, plain, lists)).define:
            return proposal
    return Proposal()


def _objects(layout: _Layout, plain: Collection[str], lists: Collection[str]) -> Proposal:
    def has(formula: str) -> bool:
        return formula.removesuffix("[0]") in (lists if formula.endswith("[0]") else plain)

    found = Proposal(weight=layout.weight if has(layout.weight) else None)
    met, met_phi = next((pair for pair in layout.met if all(map(has, pair))), (None, None))
    for collection, (name, fixed_mass, n_leading) in _COLLECTIONS.items():
        pt, eta, phi, mass = (member.format(collection) for member in layout.members)
        if not all(branch in lists for branch in (pt, eta, phi)):
            continue
        name += "_p4" * (name in plain or name in lists)
        found.define[name] = f"sort(p4({pt}, {eta}, {phi}, {mass if mass in lists else fixed_mass}), -{pt})"
        found.features.append(f"len({name})")
        found.features += [f"{of}({name}[{i}])" for i in range(n_leading) for of in ("pt", "eta")]
        if n_leading > 1:
            found.features += [f"mass({name}[0] + {name}[1])", f"delta_r({name}[0], {name}[1])"]
        found.features += {"Jet": [f"sum(pt({name}))"], "FatJet": [f"mass({name}[0])"]}.get(collection, [])
        if met_phi and collection in ("Jet", "Muon", "Electron"):
            found.features.append(f"abs(delta_phi({name}[0], {met_phi}))")
    if met and met not in plain:
        found.features.append(met)
    if all(mark in plain for mark in layout.marks):
        unwanted = [name for name in plain if name != met and re.fullmatch(layout.bookkeeping, name)]
        found.left_out = dict.fromkeys(unwanted, layout.reason)
    return found
