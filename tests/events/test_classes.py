import numpy as np
import pytest
from pydantic import ValidationError

from mvaflow.config.event_kinds import LabelledEvents
from mvaflow.errors import InputError
from mvaflow.events.weighting.weights import training_set
from tests.events.helpers import load, normal, write

SIZES = {"pion": 400, "electron": 100, "kaon": 200}


def three_files(folder, **extra):
    """`extra` has further columns, each as a function of the class's number and size."""
    classes = {}
    for k, (name, n) in enumerate(SIZES.items()):
        columns = normal(n, k, k / 2) | {key: values(k, n) for key, values in extra.items()}
        classes[name] = {"files": write(folder / f"{name}.npz", columns)}
    return classes


def test_classes_are_joined_in_the_order_listed_and_balanced_for_training(tmp_path):
    classes = three_files(tmp_path)
    more = {"files": write(tmp_path / "more.npz", normal(100, 9)), "weight": 3}
    classes["electron"] = [classes["electron"], more]
    loaded = load(tmp_path, classes=classes, features=["a", "b"], split={"folds": 2})
    events = loaded.events
    assert events.classes == ("pion", "electron", "kaon") and not events.two_classes
    assert events.sample_names == ("pion", "electron 1", "electron 2", "kaon")
    assert np.array_equal(events.y, np.repeat([0, 1, 2], [400, 200, 200]))
    data = training_set(events, loaded.folds[0])
    assert data.classes == events.classes
    assert [data.weight[rows].sum() for rows in data.class_rows()] == pytest.approx([400 / 3] * 3)


def test_a_variation_names_a_class_and_its_incoming_rows_keep_theirs(tmp_path):
    variations = {"up": {"features": {"a": "a + 1"}, "samples": ["kaon"]}}
    options = {"features": ["a", "b"], "selection": "a > 0", "variations": variations}
    incoming = load(tmp_path, classes=three_files(tmp_path), **options).events.variations["up"].incoming
    kaons = normal(200, 2, 1.0)["a"]
    assert incoming.y.tolist() == [2] * np.count_nonzero((kaons > -1) & (kaons <= 0))


@pytest.mark.parametrize(
    ("column", "sides"),
    [
        (lambda k, n: np.full(n, k), "pion from electron, kaon"),
        (lambda k, n: np.full(n, k == 1, float), "pion, kaon from electron"),
        (lambda k, n: np.random.default_rng(k).random(n) + 5 * (k == 2), "pion, electron from kaon"),
    ],
)
def test_a_feature_that_divides_the_classes_is_refused(tmp_path, column, sides):
    with pytest.raises(InputError, match=f"z alone separates {sides} perfectly"):
        load(tmp_path, classes=three_files(tmp_path, z=column), features=["a", "z"])


def test_two_classes_may_be_apart_if_a_third_overlaps_with_both(tmp_path):
    classes = three_files(
        tmp_path,
        z=lambda k, n: np.random.default_rng(k).random(n) + [0, 1.4, 0.7][k],
        flag=lambda k, n: np.full(n, k == 2, float),
    )
    loaded = load(tmp_path, classes=classes, features=["*"])
    assert loaded.events.features == ("a", "b", "c", "z")
    assert loaded.json["left_out"] == {"flag": "the class label"}


FILE = {"files": "a.root"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": {"a": FILE}}, "at least 2"),
        ({"classes": {"a": FILE, "b": FILE}, "signal": FILE}, "not both"),
        ({"signal": FILE}, "'background' is required"),
        ({"classes": {"a": FILE, "events": FILE}}, "events of no class"),
        ({"classes": {"a": FILE, "b": {"generate": "arc", "n_events": 5}}}, "give it a mean"),
    ],
)
def test_mistakes_in_classes(options, message):
    with pytest.raises(ValidationError, match=message):
        LabelledEvents.model_validate({"features": ["x"]} | options)
