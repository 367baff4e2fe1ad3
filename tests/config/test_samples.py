import pytest
from pydantic import ValidationError

from mvaflow.config.event_kinds import LabelledEvents, TargetEvents, UnlabelledEvents

FILE = {"files": ["f.root"]}
STUDY = {"signal": FILE, "background": FILE, "features": ["a"]}
ARC = {"generate": "arc", "n_events": 10}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": {}}, "either files or generate"),
        ({"signal": FILE | ARC}, "either files or generate"),
        ({"signal": {"generate": "arc"}}, "needs n_events"),
        ({"signal": FILE | {"n_events": 5}}, "n_events does not go with files"),
        ({"signal": ARC | {"generate": "ark"}}, "Did you mean 'arc'"),
        ({"signal": ARC | {"parameters": {"radios": 1}}}, "Did you mean 'radius'"),
        ({"signal": ARC | {"parameters": {"sigma": 0}}}, "parameters.sigma: Input should be greater than 0"),
        ({"signal": FILE | {"columns": ["a", "a"]}}, "'a' appears twice"),
        ({"signal": FILE | {"cross_section": 1}}, "needs sum_of_weights, since most files are skims"),
        ({"signal": FILE | {"cross_section": 1, "sum_of_weights": 5}}, "needs the study's luminosity"),
        ({"signal": FILE | {"cross_section": 1, "sum_of_weights": "sumw"}}, "such as Runs/genEventSumw"),
        ({"signal": FILE | {"cross_section": 1, "sum_of_weights": -3}}, "must be above zero"),
        (
            {"signal": FILE | {"cross_section": 1, "sum_of_weights": "unskimmed", "weight": "w"}},
            "generator_weight",
        ),
        ({"signal": FILE | {"cross_section": 1, "yield": 1}}, "not both"),
        ({"signal": FILE | {"yield": 1}}, "background has no yield or cross_section"),
        ({"signal": FILE | {"test_files": "t.root"}}, "background has no test_files"),
        ({"signal": FILE | {"selection": "a >"}}, "the formula"),
        ({"luminosity": 5}, "no effect"),
        ({"features": ["a", "a"]}, "'a' appears twice"),
        ({"spectators": ["a"]}, "a feature and a spectator"),
        ({"split": {"test": 0.5, "folds": 2}}, "not both"),
        ({"split": {"fold_by": "event"}}, "needs folds"),
        ({"variations": {"up": {}}}, "a variation needs"),
    ],
)
def test_mistakes_are_found_without_reading_a_file(change, message):
    with pytest.raises(ValidationError, match=message):
        LabelledEvents.model_validate(STUDY | change)


def test_weights_are_yields_only_when_the_config_says_so():
    weighted, normalised = FILE | {"weight": "w"}, FILE | {"yield": 3}
    assert not LabelledEvents.model_validate(STUDY | {"signal": weighted}).has_yields
    assert LabelledEvents.model_validate(STUDY | {"weights_are_yields": True}).has_yields
    study = LabelledEvents.model_validate(STUDY | {"signal": normalised, "background": [normalised] * 2})
    assert study.has_yields and LabelledEvents.model_validate(study.dump()) == study


@pytest.mark.parametrize(
    ("target", "features"),
    [("E", ["s", "E"]), ("E", ["s/E"]), ("log(E)", ["E*s"]), ("E/s", ["s", "sqrt(E)"])],
)
def test_the_target_among_the_features(target, features):
    with pytest.raises(ValidationError, match="is given away by the features"):
        TargetEvents.model_validate({"events": FILE, "target": target, "features": features})


def test_a_target_may_share_a_column_with_the_features():
    assert (
        TargetEvents.model_validate({"events": FILE, "target": "E/s", "features": ["s", "eta*"]}).target
        == "E/s"
    )


def test_unlabelled_events_come_as_one_sample_or_as_two_classes():
    assert UnlabelledEvents.model_validate(STUDY).events is None
    for study in (STUDY | {"events": FILE}, {"signal": FILE, "features": ["a"]}, {"features": ["a"]}):
        with pytest.raises(ValidationError, match="either events, or signal and background"):
            UnlabelledEvents.model_validate(study)
