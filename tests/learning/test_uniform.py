"""Uniform classifiers on arrays, judged on fresh events."""

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score

from benchmarks.uniform_problems import PEAK, dalitz, decays, jets, train
from mvaflow.config.classifiers import classifier_options
from mvaflow.errors import InputError
from mvaflow.learning import boosted

BDT = {"n_estimators": 40, "max_depth": 3, "learning_rate": 0.25}
SHAPES = ["tau21", "width", "n_tracks", "pt"]
DECAY = ["flight", "visible_mass"]


@pytest.fixture(scope="module")
def fresh():
    return jets(160_000, np.random.default_rng(1))


def unevenness(score, events, label=0, efficiency=0.2, along="mass"):
    """The relative standard deviation of the efficiency between ten bins, at the worst of the cuts."""
    own = score(events[events.labels == label].sort_values(along))
    passed = own[:, None] > np.quantile(own, 1 - np.atleast_1d(efficiency))
    return max(np.std([part.mean(axis=0) for part in np.array_split(passed, 10)], 0) / passed.mean(axis=0))


@pytest.mark.parametrize("method", [BDT, {"method": "fisher"}])
def test_any_method_becomes_flat(method, fresh):
    events = jets(30_000, np.random.default_rng(0))
    (_, plain), (_, flat) = (train(events, SHAPES, **method, uniform_in=names) for names in ([], ["mass"]))
    assert unevenness(plain, fresh) > 0.25
    assert unevenness(flat, fresh, efficiency=(0.8, 0.5, 0.2)) < 0.05
    few = fresh[:40_000]
    assert roc_auc_score(few.labels, flat(few)) > roc_auc_score(few.labels, plain(few)) - 0.02


def test_two_spectators_of_which_one_is_a_feature(fresh):
    _, score = train(jets(60_000, np.random.default_rng(0)), SHAPES, **BDT, uniform_in=["mass", "pt"])
    assert max(unevenness(score, fresh, along=name) for name in ("mass", "pt")) < 0.05


@pytest.mark.parametrize("by", [{"method": "fisher"}, BDT | {"uniform_by": "loss", "uniform_strength": 100}])
def test_negative_weights_keep_their_sign(by, fresh):
    """The background holds further events of high mass and low score, and as many with the weight −1."""
    rng = np.random.default_rng(2)
    events = jets(36_000, rng)
    extra = (events.index >= 24_000) & (events.labels == 0) & (events.mass > 100)
    events.loc[extra, ["tau21", "width", "n_tracks"]] = 0.9, 0.02, 45
    weight = np.where(extra, rng.choice([-1.0, 1], len(events)), events.index < 24_000)
    found = [
        unevenness(train(events, SHAPES, weight=w, **by, uniform_in=["mass"])[1], fresh, efficiency=0.5)
        for w in (weight, abs(weight))
    ]
    assert found[0] < 0.05 < found[1] / 2


def test_events_without_the_spectator_get_the_same_efficiency(fresh):
    def masked(events):
        return events.assign(mass=events.mass.mask(events.mass > 150))

    _, score = train(masked(jets(30_000, np.random.default_rng(0))), SHAPES, **BDT, uniform_in=["mass"])
    background = masked(fresh[fresh.labels == 0])
    passed = score(background) > np.median(score(background))
    assert passed[background.mass.isna()].mean() == pytest.approx(0.5, abs=0.04)


def test_the_strength_runs_from_the_plain_classifier_to_a_flat_one(fresh):
    events = jets(10_000, np.random.default_rng(0))
    scores = [train(events, SHAPES, **BDT, uniform_in=["mass"], uniform_strength=s)[1] for s in (0, 0.5, 1)]
    np.testing.assert_array_equal(scores[0](fresh), train(events, SHAPES, **BDT)[1](fresh))
    plain, half, flat = (unevenness(score, fresh) for score in scores)
    assert plain > 1.3 * half > 4 * flat


def test_a_classifier_that_is_flat_anyway_loses_nothing():
    events = decays(40_000, np.random.default_rng(0), sidebands=False)
    how = train(events, ["flight"], method="fisher", uniform_in=["mass"])[0].info["uniformity"]
    assert (how["detrended"], how["gap"]) == ([], None)
    assert min(cost["auc"] for cost in how["costs"]) > how["costs"][0]["auc"] - 0.001


def test_the_loss_needs_no_spectator_and_does_not_depend_on_threads(fresh):
    events, options = (
        jets(12_000, np.random.default_rng(0)),
        BDT | {"uniform_in": ["mass"], "uniform_by": "loss"},
    )
    fitted, score = train(events, SHAPES, **options)
    assert unevenness(score, fresh, efficiency=0.5) < 0.07
    _, again = train(events, SHAPES, 2, **options, uniform_strength=fitted.info["uniformity"]["strength"])
    np.testing.assert_array_equal(again(fresh), fitted.model.predict(fresh[SHAPES].to_numpy()))


@pytest.mark.parametrize("features", [DECAY, [*DECAY, "mass"], [*DECAY, "squared"]])
def test_a_gap_is_bridged_even_if_a_feature_gives_the_mass_away(features):
    rng = np.random.default_rng(3)
    events, new = (e.assign(squared=e.mass**2) for e in (decays(20_000, rng), decays(100_000, rng, False)))
    _, score = train(events, features, **BDT, uniform_in=["mass"])
    background = new[new.labels == 0]
    passed = score(background) > np.quantile(score(background), 0.8)
    assert passed[abs(background.mass - PEAK) < 60].mean() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(("low", "high", "gap"), [(5390, 5800, "mass < 5390"), (5000, 5170, "mass > 5170")])
def test_one_sideband_makes_no_edge_beyond_it(low, high, gap):
    rng = np.random.default_rng(3)
    events, new = decays(100_000, rng), decays(100_000, rng, False)
    events = events[(events.labels == 0) & events.mass.between(low, high) | (events.index % 20 == 1)]
    fitted, score = train(events, DECAY, method="fisher", uniform_in=["mass"])
    assert fitted.info["uniformity"]["gap"] == gap
    assert unevenness(score, new[new.mass.between(low - 400, high + 400)]) < 0.15


def test_the_held_out_trees_do_not_search_again(monkeypatch):
    boost, stops = boosted.fit_gradient_boosting, []

    def counted(*data, validation, **options):
        stops.append(validation is not None)
        return boost(*data, validation=validation, **options)

    monkeypatch.setattr(boosted, "fit_gradient_boosting", counted)
    train(jets(2000, np.random.default_rng(0)), SHAPES, max_depth=2, learning_rate=0.3, uniform_in=["mass"])
    assert stops == 2 * [True, False, *5 * [False]]


def test_what_cannot_be_made_flat_is_refused():
    events = decays(4000, np.random.default_rng(0))
    with pytest.raises(
        InputError, match=r"the loss cannot make the efficiency flat in 51\d\d < mass < 539\d"
    ):
        train(events, DECAY, uniform_in=["mass"], uniform_by="loss")
    with pytest.raises(InputError, match="the signal has 30 effective training events with a value of mass"):
        train(events[events.index < 60], DECAY, uniform_in=["mass"], uniform_for="signal")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uniform_for": "signal"}, "no effect without uniform_in"),
        ({"uniform_in": ["a", "b", "c"]}, "at most 2"),
        ({"uniform_in": ["a", "a"]}, "twice"),
        ({"uniform_in": "a", "uniform_by": "loss"}, "only gradient_boosting"),
        ({"uniform_in": "a", "uniform_strength": 3}, "from 0 to 1"),
        (
            {"uniform_in": "a", "search": {"uniform_strength": [0, 1]}},
            "no option 'uniform_strength' to search",
        ),
    ],
)
def test_options_that_make_no_sense(options, message):
    with pytest.raises(ValidationError, match=message):
        classifier_options({"method": "fisher"} | options)


def test_the_dalitz_plot_is_flat_at_a_higher_auc_than_hep_ml_reaches(reference_data):
    training, test = dalitz(reference_data)
    goal = {"uniform_in": ["M2AB", "M2AC"], "uniform_for": "signal"}
    _, score = train(training, ["Y1", "Y2", "Y3"], **BDT, **goal)
    assert roc_auc_score(test.labels, score(test)) > 0.915
    assert max(unevenness(score, test, 1, 0.5, name) for name in goal["uniform_in"]) < 0.05
