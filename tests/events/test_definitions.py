"""`define` against the same formulas written out, or computed with NumPy."""

import numpy as np
import pytest
from pydantic import ValidationError

from mvaflow.config.event_kinds import LabelledEvents
from mvaflow.errors import InputError
from mvaflow.formulas import per_event
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from tests.events.helpers import load, normal, two_files, write

EVENT = {"event": np.arange(200)}


def test_definitions_give_what_their_formulas_do(tmp_path):
    def study(r, w, number, **more):
        files = two_files(tmp_path, EVENT, EVENT)
        return load(
            tmp_path,
            signal=files["signal"] | {"weight": w},
            background=files["background"] | {"selection": f"{r} < 2"},
            selection=f"{r} > 0.5",
            features=[r, f"{r} * c"],
            spectators=[f"2 * {w}"],
            event_id=number,
            split={"folds": 2, "fold_by": number},
            variations={"up": {"features": {"a": "1.2 * a"}}, "heavy": {"weight_factor": w}},
            **more,
        )

    define = {"square": "a^2 + b^2", "r": "sqrt(square)", "w": "1 + square", "number": "event + 1"}
    named = study("r", "w", "number", define=define)
    plain = study("sqrt(a^2 + b^2)", "(1 + (a^2 + b^2))", "event + 1")
    assert named.events.features == ("r", "r * c")
    np.testing.assert_array_equal(named.events.x, plain.events.x)
    np.testing.assert_array_equal(named.events.weight, plain.events.weight)
    np.testing.assert_array_equal(named.folds[0].test, plain.folds[0].test)
    np.testing.assert_array_equal(*(list(s.events.spectators.values()) for s in (named, plain)))
    for name in ("up", "heavy"):
        np.testing.assert_array_equal(*(s.events.variations[name].weight for s in (named, plain)))
    ours, theirs = (s.events.variations["up"] for s in (named, plain))
    np.testing.assert_array_equal(list(ours.columns.values()), list(theirs.columns.values()))
    np.testing.assert_array_equal(ours.incoming.x, theirs.incoming.x)


def test_a_samples_definition_wins_and_both_kinds_use_each_other(tmp_path):
    files = two_files(tmp_path)
    files["signal"]["define"] = {"gain": "2 * base"}
    define = {"base": 1.5, "gain": 1, "e": "gain * a"}
    x = load(tmp_path, **files, define=define, features=["e"], spectators=["gain"]).events.x[:, 0]
    np.testing.assert_array_equal(x, np.r_[3 * normal(200, 1, 1.0)["a"], normal(200, 2)["a"]])


def test_shifting_a_constant_leaves_equal_numbers_alone(tmp_path):
    events = load(
        tmp_path,
        **two_files(tmp_path),
        define={"scale": 1, "e": "scale * a"},
        features=["e", "b + 1"],
        variations={"up": {"features": {"scale": 1.5}}},
    ).events
    assert list(events.variations["up"].columns) == ["e"]
    np.testing.assert_array_equal(events.variations["up"].columns["e"], 1.5 * events.x[:, 0])


def test_a_definition_is_computed_once_for_all_features(tmp_path, monkeypatch):
    seen, visit = [], per_event._visit
    monkeypatch.setattr(per_event, "_visit", lambda node, *rest: seen.append(node.op) or visit(node, *rest))
    load(tmp_path, events=two_files(tmp_path)["signal"], define={"e": "exp(a)"}, features=["e", "e*b", "e+c"])
    assert seen.count("exp") == 1


def test_doubling_a_definition_many_times_stays_small(tmp_path):
    define = {"d0": "1 + 0*a"} | {f"d{i + 1}": f"d{i} * d{i}" for i in range(200)}
    assert (
        load(tmp_path, **two_files(tmp_path), define=define, features=["a", "d200"]).events.x[:, 1] == 1
    ).all()


def test_patterns_leave_out_the_columns_behind_definitions(tmp_path):
    sample = {"files": write(tmp_path / "e.npz", normal(200, 1, names="abcde")), "weight": "w"}
    define = {"w": "exp(a)", "t": "2 * b", "m": "c", "other": "d + e"}
    loaded = load(tmp_path, events=sample, define=define, target="t", features="*", spectators=["m", "other"])
    assert loaded.events.features == ("d", "e")
    assert loaded.json["left_out"] == {
        "a": "part of the weight",
        "b": "part of the target",
        "c": "a spectator",
    }


def test_a_feature_that_hides_a_weight_is_pointed_out(tmp_path):
    sample = {"files": write(tmp_path / "e.npz", normal(50, 1, names=["a", "genWeight"]))}
    loaded = load(tmp_path, events=sample, define={"g": "2 * genWeight"}, features=["a", "g"])
    assert loaded.json["suspect_features"] == {"g": "made of genWeight, which is named like a weight"}


def test_sentinels_are_masked_before_definitions(tmp_path):
    sample = {"files": write(tmp_path / "e.npz", normal(50, 1) | {"d": np.r_[-999.0, np.ones(49)]})}
    x = load(
        tmp_path, events=sample, define={"e": "2 * d"}, features=["e", "a"], missing={"d": -999}
    ).events.x
    np.testing.assert_array_equal(x[:, 0], np.r_[np.nan, np.full(49, 2)])


@pytest.mark.parametrize(
    ("options", "own", "message"),
    [
        ({"define": {"e": "f", "f": "a"}}, {}, "uses f, which is defined after it"),
        ({"define": {"a": "2 * a"}}, {}, "uses its own name"),
        ({"define": {"pi": "3"}}, {}, "would not read this as a name"),
        ({"define": {"e": "f"}}, {"f": "e"}, "define: . uses ., which uses"),
        ({"define": {"a": "b"}}, {}, "a is a definition and also a column of"),
        ({"define": {"e": "b"}, "missing": {"e": -1}}, {}, "missing: e is a definition"),
        ({"define": {"t": "2 * a"}, "target": "t"}, {}, "given away by the features: remove a"),
        ({"features": ["e"], "target": "b"}, {"e": "b + a"}, "given away by the features: remove e"),
        ({"define": {"t": "2"}, "target": "t"}, {}, "uses no column"),
        ({"define": {f"d{i}": "+".join(f"x{i}_{j}" for j in range(110)) for i in range(100)}}, {}, "20,000"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, options, own, message):
    with pytest.raises((InputError, ValidationError), match=message):
        load(
            tmp_path, events=two_files(tmp_path)["signal"] | {"define": own}, **{"features": ["a"]} | options
        )


def test_a_definition_reaches_only_the_steps_that_use_it():
    def options(**changed):
        study = LabelledEvents.model_validate(
            {
                "sample_defaults": {"generate": "arc", "n_events": 10},
                "signal": {},
                "background": {},
                "define": {"half": "x1/2", "f": "half + 1", "s": "2*x2", "v": "1.1", "unused": "1"} | changed,
                "features": ["f", "*"],
                "spectators": ["s"],
                "variations": {"up": {"weight_factor": "v"}},
            }
        )
        return {
            rule: step.options
            for rule, step in evaluation_inputs(study, events_step(study, 1, {}), {}).items()
        }

    def changed_by(**changed):
        return {rule for rule, after in options(**changed).items() if after != options()[rule]}

    assert changed_by(unused="2") == set()
    assert changed_by(s="3*x2") == {"spectators", "variations"}
    assert changed_by(v="1.2") == {"variations"}
    assert changed_by(half="x1/3") == {"events", "spectators", "variations"}
