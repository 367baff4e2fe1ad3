import pytest

from mvaflow.config.event_kinds import UnlabelledEvents
from mvaflow.errors import InputError
from mvaflow.studies.project import load_project

FILES = {"files": ["a.root"]}
NANO = {"tree": "Events", "weight": "genWeight", "sum_of_weights": "Runs/genEventSumw"}
GENERATED = {"generate": "calorimeter", "n_events": 5}
UNSKIMMED = {"cross_section": 2.0, "sum_of_weights": "unskimmed", "generator_weight": "g"}


@pytest.mark.parametrize(
    ("defaults", "own", "taken"),
    [
        (NANO, FILES | {"cross_section": 1.0}, NANO),
        (NANO, FILES | {"tree": "T", "weight": None}, {}),
        (NANO, GENERATED, {"weight": "genWeight"}),
        (GENERATED, FILES, {}),
        (FILES | {"skip_lines": 2}, GENERATED, {}),
        (GENERATED, {"n_events": 7}, {"generate": "calorimeter"}),
        (UNSKIMMED, FILES, UNSKIMMED),
        (UNSKIMMED, FILES | {"yield": 3.0}, {}),
        (UNSKIMMED, FILES | {"sum_of_weights": 5.0}, {"cross_section": 2.0}),
        ({"yield": 3.0}, FILES | UNSKIMMED, {}),
    ],
)
def test_a_sample_takes_the_defaults_that_can_apply(defaults, own, taken):
    rest = {"features": "x"} | ({"luminosity": 1.0} if "cross_section" in own | taken else {})
    study = UnlabelledEvents.model_validate({"sample_defaults": defaults, "events": own} | rest)
    assert study.dump() == UnlabelledEvents.model_validate({"events": own | taken} | rest).dump()


def test_definitions_are_merged_in_an_order_that_works():
    own = {"k": "2", "gain": "k * raw", "last": "e + 1"}
    defaults = {"define": {"raw": "x", "gain": "1", "e": "gain * x"}}
    study = UnlabelledEvents.model_validate(
        {"sample_defaults": defaults, "events": FILES | {"define": own}, "features": "last"}
    )
    assert study.definitions(study.events[0]).parse("last").evaluate({"x": 3.0}) == 19


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_events: 9", "n_events: 0", "line 5: classification.s.sample_defaults.n_events"),
        ("n_events: 9", "sum_of_weights: sumw", "line 5: classification.s.sample_defaults.sum_of_weights"),
        ("n_events: 9", "name: all", "line 5: classification.s.sample_defaults.name: unknown key"),
        ("{name: b}", "{tree: T}", "line 7: classification.s.background: tree does not go with generate"),
        ("f: x2", "f: f + 1", "line 11: classification.s.define.f: it uses its own name"),
    ],
)
def test_a_message_names_the_line_of_the_fault(tmp_path, old, new, message):
    config = """classification:
  s:
    sample_defaults:
      generate: arc
      n_events: 9
    signal: {name: a}
    background: {name: b}
    features: [e]
    define:
      e: x1
      f: x2
"""
    (tmp_path / "c.yaml").write_text(config.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_project(tmp_path / "c.yaml")
