import numpy as np
import pytest
from pytest import approx

from benchmarks.cases.fits import batched_kinematic_fits, decays, looped_kinematic_fits
from mvaflow.errors import InputError
from mvaflow.fitting import Status, fit_constrained, fit_events


def test_kinematic_fits_agree_with_slsqp():
    events = decays(100)
    difference = (batched_kinematic_fits(events, 1) - looped_kinematic_fits(events, 1)) / events[1]
    assert difference == approx(0, abs=2e-3)


def test_each_row_equals_a_fit_of_its_own():
    rng = np.random.default_rng(0)
    a, b, error, rho, k = rng.uniform([2, 2, 0.1, -0.8, 3], [3, 3, 0.3, 0.8, 4], (8, 5)).T
    options = {"unmeasured": {"u": 1}, "derived": {"d": "a*u"}}
    measured, constraints = {"a": (a, error), "b": (b, 0.2)}, ["a^2 + b^2 == k^2", "u*a == b"]
    fits = fit_events(measured, constraints, correlations=[("a", "b", rho)], constants={"k": k}, **options)
    for i in range(8):
        one = fit_constrained(
            {"a": (a[i], error[i]), "b": (b[i], 0.2)},
            [text.replace("k", str(k[i])) for text in constraints],
            correlations=[("a", "b", rho[i])],
            **options,
        )
        for name, parameter in one.parameters.items():
            assert (fits.values[name][i], fits.errors[name][i]) == approx((parameter.value, parameter.error))
        assert (fits.pulls["b"][i], fits.p_value[i]) == approx((one.pulls["b"], one.p_value))
        assert fits.multipliers[0][i] == approx(one.multipliers[0].value)


def test_rows_that_fail_are_flagged_counted_and_given_no_numbers():
    a, error = [1, np.nan, 1, 1, 1, 1], [0.1, 0.1, -0.1, 0.1, 0.1, 0.1]
    fits = fit_events(
        {"a": (a, error), "b": (1, 0.1)}, ["a^2 + b^2 == k"], constants={"k": [2, 2, 2, -1, np.nan, 8]}
    )
    bad, fine = Status.BAD_INPUT, Status.CONVERGED
    assert fits.status.tolist() == [fine, bad, bad, Status.NOT_CONVERGED, Status.NOT_FINITE, fine]
    for array in fits.values["a"], fits.errors["b"], fits.pulls["a"], fits.chi2, fits.p_value:
        assert np.isfinite(array).tolist() == fits.converged.tolist()
    assert fits.values["a"][[0, 5]] == approx([1, 2])
    summary = fits.summary()
    assert (summary["n_failed"], summary["failures"]["bad_input"]["n_events"]) == (4, 2)
    assert fits.failure(2) == "the error is -0.1 for a, and must be above zero"
    assert "could not meet" in summary["failures"]["not_converged"]["cause"]


def decay(rng, parent, mass, daughter_mass):
    """The four-momenta of a daughter and of a massless partner, emitted isotropically."""
    direction = rng.normal(size=parent[1:].shape)
    momentum = (mass**2 - daughter_mass**2) / (2 * mass)
    at_rest, boost, gamma = (
        momentum * direction / np.linalg.norm(direction, axis=0),
        parent[1:] / mass,
        parent[0] / mass,
    )
    energy, along = mass - momentum, np.sum(boost * at_rest, axis=0)
    daughter = np.vstack([gamma * energy + along, at_rest + boost * (along / (gamma + 1) + energy)])
    return daughter, parent - daughter


def test_every_leptonic_top_decay_converges():
    """In about one in 200, the neutrino's pz sends the linearised iteration round in circles."""
    rng = np.random.default_rng(0)
    momentum = rng.normal(0, [[80], [80], [200]], (3, 1500))
    w, jet = decay(rng, np.vstack([np.sqrt(172.5**2 + np.sum(momentum**2, axis=0)), momentum]), 172.5, 80.4)
    lepton, neutrino = decay(rng, w, 80.4, 0)
    truth = {
        "s": (1, 0.12),
        "nx": (neutrino[1], 15),
        "ny": (neutrino[2], 15),
        "mw": (80.4, 2),
        "mt": (172.5, 1.5),
    }
    energy = "sqrt(nx^2 + ny^2 + pz^2)"
    fits = fit_events(
        {name: (rng.normal(value, error, 1500), error) for name, (value, error) in truth.items()},
        [
            f"2*(lE*{energy} - lx*nx - ly*ny - lz*pz) == mw^2",
            f"mw^2 + 2*s*(bE*({energy} + lE) - bx*(nx + lx) - by*(ny + ly) - bz*(pz + lz)) == mt^2",
        ],
        {"pz": neutrino[3]},
        constants=dict(zip(["lE", "lx", "ly", "lz", "bE", "bx", "by", "bz"], [*lepton, *jet], strict=True)),
    )
    assert fits.converged.all()
    assert fits.chi2.mean() == approx(1, abs=0.15)


def test_columns_of_unequal_length_are_named():
    with pytest.raises(InputError, match="the error of b has 3 entries, but there are 2 in the value of a"):
        fit_events({"a": ([1, 2], 1), "b": (1, [1, 1, 1])}, ["a == b"])


def test_threads_change_no_bit():
    events = decays(12_000)
    assert np.array_equal(batched_kinematic_fits(events, 1), batched_kinematic_fits(events, 2))
