import json
import pkgutil
import zipfile
from dataclasses import fields, replace
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mvaflow.models
from mvaflow.errors import InputError
from mvaflow.models.base import Model, Transform
from mvaflow.models.basis import Formulas
from mvaflow.models.composite import Blend, Linked, Pipeline
from mvaflow.models.forest import Forest
from mvaflow.models.linear import Linear
from mvaflow.models.network import Network
from mvaflow.models.storage import StoredModel, load_model, save_model
from mvaflow.models.transforms import Impute, Interpolate, Monomials, Project, Standardise

a = np.array
STUMP = Forest(a([0]), a([1, -1, -1]), a([0.5, 0, 0]), a([True] * 3), a([1, -1, -1]), a([0.0, -1, 1]), 0.25)
NETWORK = Network((np.eye(2),), (a([0.0, -9]),), "relu", Linear(a([2.0, 5]), 1.0))
TRANSFORMS = (
    Formulas(("p", "q"), ("p + 1", "q")),
    Interpolate((a([0.0, 4]), a([0.0, 4])), (a([0.0, 8]), a([0.0, 4]))),
    Standardise(a([2.0, 0]), a([2.0, 1])),
    Impute(a([0.0, 3]), a([1])),
    Monomials(((0, 1), (2,))),
    Project(a([[1.0, 0], [0, 1]])),
)
MODEL = Pipeline(TRANSFORMS, Linked(Blend((STUMP, NETWORK), a([1.0, 0.5]), -1.0), "exp"))
STORED = StoredModel(MODEL, ("p", "q"), inputs={"missing": [-999.0]}, cut=0.5, companions={"low": MODEL})
X = a([[1.0, 2], [1, np.nan]])

# Users' stored models hold these names. A field may be added, with a default; none may change or go.
PROMISED = {
    "basis.Formulas": "features formulas",
    "binned.BinnedSum": "features edges values",
    "binned.CellTable": "features edges cells values empty",
    "boxes.NestedBoxes": "feature sign missing_passes thresholds",
    "columns.Column": "model index",
    "columns.Scores": "models",
    "composite.Blend": "members weights offset",
    "composite.Capped": "model most",
    "composite.Linked": "model link",
    "composite.Pipeline": "transforms model",
    "estimator.Estimator": "archive response odds",
    "forest.Forest": "roots feature threshold missing_left left value offset",
    "kernels.KernelDensity": "metric centres variances weights",
    "kernels.KernelSum": "metric centres coefficients gamma offset",
    "likelihood_ratio.FormulaRatio": "features formulas",
    "likelihood_ratio.GeneratorRatio": "features generator",
    "levels.Encode": "kept tables",
    "levels.UnlessUnseen": "tables model fallback",
    "linear.Linear": "coefficients intercept",
    "metric.Metric": "centre scale knee",
    "neighbours.Neighbours": "metric points boxes counts sums k taper",
    "network.Embed": "middles steepness rises",
    "network.Network": "weights biases activation output",
    "regression.Bound": "estimate ends relative upper outside",
    "regression.Corrected": "baseline correction floor",
    "regression.Outside": "low high complete trend trend_low trend_high",
    "rescaling.Rescaled": "model scale",
    "rescaling.RescaledBy": "model columns values scales",
    "categories.Categorised": "column members",
    "categories.Select": "columns",
    "parameter.Append": "value",
    "parameter.Parameterised": "model low high",
    "transforms.Clip": "low high",
    "transforms.Impute": "fill flagged",
    "transforms.Interpolate": "knots values",
    "transforms.Monomials": "factors",
    "transforms.Project": "matrix",
    "transforms.Standardise": "centre scale",
    "sweights.SWeight": "parts coefficients yields",
    "uniform.Detrended": "grid moved shift factor fixed",
    "uniform.Flattened": "model scores even grid quantiles overall",
}


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path, STORED)
    return tmp_path


def edit(folder, change):
    document = json.loads((folder / "model.json").read_text())
    change(document)
    (folder / "model.json").write_text(json.dumps(document))


def test_the_stored_names_are_those_promised():
    for module in pkgutil.iter_modules(mvaflow.models.__path__):
        import_module(f"mvaflow.models.{module.name}")
    found = {
        f"{cls.__module__.removeprefix('mvaflow.models.')}.{cls.__name__}": " ".join(
            f.name for f in fields(cls)
        )
        for cls in Model.__subclasses__() + Transform.__subclasses__()
        if cls.__module__.startswith("mvaflow.models.")
    }
    assert found == PROMISED


def test_a_loaded_model_gives_the_values_worked_out_by_hand(folder):
    loaded = load_model(folder)
    expected = np.exp([-0.75 + 0.5 * 5 - 1, 1.25 + 0.5 * 7 - 1])
    np.testing.assert_allclose(loaded.model.predict(X), expected)
    np.testing.assert_allclose(loaded.companions["low"].predict(X), expected)
    assert (loaded.features, loaded.inputs, loaded.cut) == (("p", "q"), {"missing": [-999.0]}, 0.5)


def test_saving_again_gives_the_same_bytes_with_no_date(folder):
    save_model(folder / "again", load_model(folder))
    for name in ("model.json", "arrays.npz"):
        assert (folder / "again" / name).read_bytes() == (folder / name).read_bytes()
    with zipfile.ZipFile(folder / "arrays.npz") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format_version=3), "format 3, and this mvaflow reads formats up to 2"),
        (lambda d: d.pop("format_version"), "no format_version"),
        (lambda d: d["model"].update(type="future.Model"), "does not know"),
        (lambda d: d["model"].update(type="storage.Path"), "storage.Path is no Model"),
        (lambda d: d["model"].update(type="..cli.Main"), "is no type"),
        (lambda d: d["model"].update(type="base.Model"), "damaged"),
        (lambda d: d["model"].update(extra=1), "has no extra"),
        (lambda d: d.update(features=["p"]), "do not fit"),
        (lambda d: d.update(fold=1), "not one of its folds"),
        (lambda d: d.update(probability="no"), "is no bool"),
    ],
)
def test_other_formats_and_damage_get_a_message(folder, change, message):
    edit(folder, change)
    with pytest.raises(InputError, match=message):
        load_model(folder)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
def test_a_truncated_or_absent_file_gets_a_message(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        load_model(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"cannot read the model.*{name}"):
        load_model(folder)


def test_an_array_of_python_objects_is_refused(folder):
    np.savez(folder / "arrays.npz", a0=np.array([{}], object))
    with pytest.raises(InputError, match="allow_pickle"):
        load_model(folder)


def test_endless_nesting_is_refused(tmp_path):
    model = STUMP
    for _ in range(100):
        model = Linked(model, "sigmoid")
    save_model(tmp_path, StoredModel(model, ("p", "q")))
    with pytest.raises(InputError, match="nested"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"feature": a([2, -1, -1])},
        {"feature": a([2**32, -1, -1])},
        {"feature": a([1, 0, -1])},
        {"feature": a([1.0, -1, -1])},
        {"left": a([2, -1, -1])},
        {"left": a([0, -1, -1])},
        {"roots": a([0, 3])},
        {"roots": a([1])},
        {"roots": a([], int)},
        {"threshold": a([0.5])},
    ],
)
def test_trees_that_point_outside_their_arrays_never_reach_compiled_code(tmp_path, change):
    save_model(tmp_path, StoredModel(replace(STUMP, **change), ("p", "q")))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(max_examples=120)
@given(
    st.integers(0, 10_000),
    st.sampled_from([None, -1, 7, 1.5, "a", [], {}, [[]], *({"array": f"a{i}"} for i in range(20))]),
)
def test_any_one_change_is_refused_or_leaves_a_model_that_works(tmp_path_factory, place, value):
    def change(document):
        found = list(places(document))
        parent, key = found[place % len(found)]
        parent[key] = value

    save_model(folder := tmp_path_factory.getbasetemp() / "changed_model", STORED)
    edit(folder, change)
    try:
        loaded = load_model(folder)
    except InputError:
        return
    with np.errstate(all="ignore"):
        assert loaded.model.predict(X).shape == (2,)
