import numpy as np
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.events.rows import Rows
from mvaflow.formulas import parse
from mvaflow.formulas.vocabulary import PARTIALS
from mvaflow.models.basis import Formulas
from mvaflow.models.columns import Column
from mvaflow.models.composite import Blend, Linked, Pipeline
from mvaflow.models.export.cpp_header import to_cpp
from mvaflow.models.export.onnx_graph import to_onnx
from mvaflow.models.forest import Forest
from mvaflow.models.inputs import Inputs
from mvaflow.models.linear import Linear
from mvaflow.models.network import ACTIVATIONS, Embed, Network
from mvaflow.models.predictor import Predictor
from mvaflow.models.regression import Bound, Outside
from mvaflow.models.storage import StoredModel
from mvaflow.models.transforms import Clip, Interpolate
from tests.models.export.runners import run_cpp, run_onnx
from tests.models.scoring.studies import ODD, TRAINING, make_events, trained

TRAINED = [
    *(("methods", name) for name in ("fisher", "quadratic", "tree", "adaboost", "bdt", "mlp", "auto")),
    *(("energy", name) for name in ("guess", "linear", "ridge", "tree", "bdt", "mlp", "auto")),
    *(("classes", name) for name in ("fisher", "tree", "mlp", "bdt")),
    ("by_event", "bdt"),
    ("random_folds", "fisher"),
]
CPP_ONLY = ("erf", "erfc", "gamma", "lgamma")


def predictor_of(**models):
    (output, first), *others = models.items()
    stored = StoredModel(first, ("a", "b"), method="test", output=output, companions=dict(others))
    return Predictor("made", (stored,), Inputs((parse("a"), parse("b")), (), None, 1))


def formula_model(text):
    return Pipeline((Formulas(("a", "b"), (text,)),), Linear(np.ones(1), 0.0))


def call(name):
    return f"{name}({', '.join('ab'[: len(PARTIALS[name])])})"


def parts():
    """Every operation, and the corners of the primitives, which no training is sure to reach."""
    texts = [call(name) for name in PARTIALS if name not in (*CPP_ONLY, "polygamma")]
    texts += [
        "a % b",
        "a//b",
        "a^b",
        "-a^3",
        "7",
        "fill(a, b)",
        "(a > 0) & ~(b <= 0) | (a != b)",
        "a ? b : 2",
    ]
    models = {f"f{i}": formula_model(text) for i, text in enumerate(texts)}
    rng = np.random.default_rng(0)
    for name in ACTIVATIONS:
        layer = (rng.normal(size=(2, 3)),), (rng.normal(size=3),)
        models[name] = Network(*layer, name, Linear(rng.normal(size=3), 1.0))
    knots = np.array([-1.0, 2.0]), np.linspace(-3, 3, 9)
    models["interpolated"] = Pipeline(
        (Interpolate(knots, tuple(k**3 for k in knots)),), Linear(np.ones(2), 0.0)
    )
    embed = Embed(rng.normal(size=(2, 4)), np.array([[1, 0, 2, 0.5]] * 2), rng.normal(size=(2, 3, 4)))
    models["embedded"] = Pipeline((embed,), Linear(rng.normal(size=8), 0.0))
    low, high = np.array([-1.0, -np.inf]), np.array([0.5, 2.0])
    models["clipped"] = Pipeline((Clip(low, high),), Linear(np.ones(2), 0.0))
    models["outside"] = Outside(low, high, np.array([True, False]))
    trend = Linear(np.array([1.0, -1.0]), 0.0)
    models["off_trend"] = Outside(3 * low, 3 * high, np.array([True, False]), trend, -0.7, 0.9)
    ends = Blend((), np.empty(0), -1.0), Blend((), np.empty(0), 1.0)
    models["low"] = Bound(formula_model("a"), ends, False, False, models["outside"])
    models["second_of_two"] = Column(Linked(trend, "softmax"), 1)
    row = Linear(rng.normal(size=(2, 3)), rng.normal(size=3))
    models["first_of_three"] = Column(Linked(Blend((row, row), np.ones(2), np.arange(3.0)), "softmax"), 0)
    models["constant"] = Blend((), np.empty(0), 2.5)
    # A bare leaf, a tree that asks only whether `a` is missing, and one that cuts at a value of the sample.
    nodes = {
        "feature": np.array([-1, 0, -1, -1, 1, -1, -1]),
        "threshold": np.array([0, np.inf, 0, 0, 0.3, 0, 0]),
        "missing_left": np.array([0, 0, 0, 0, 1, 0, 0], bool),
        "left": np.array([-1, 2, -1, -1, 5, -1, -1]),
        "value": np.array([0.1, 0, 1, 2, 0, 10, 20]),
    }
    models["trees"] = Forest(np.array([0, 1, 4]), **nodes, offset=0.5)
    models["leaf"] = Forest(np.array([0]), **{key: array[:1] for key, array in nodes.items()}, offset=0.5)
    return models


GRID = [np.nan, -800, -3, -1, -0.7, -1e-9, 0, 1e-12, 0.3, np.nextafter(0.3, 1), 1, 2, 2.5, 40]
PAIRS = np.array([(a, b) for a in GRID for b in GRID])


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    events = make_events(200, seed=2)
    events |= {ODD: events["other"]}
    found = {"parts": (predictor_of(**parts()), PAIRS, None)}
    for study, name in TRAINED:
        predictor = mvaflow.load(trained(tmp_path_factory, study), name)
        x, _ = predictor.inputs.evaluate(Rows(events, np.arange(200), str))
        x = x.astype(float)
        x[:, 0] = events["x"]  # With its sentinels.
        x[:5], x[5:10], x[10] = 1e3, -1e3, np.nan
        signs = np.where(np.arange(200) % 2, 1, -1)
        if study == "random_folds":  # Events that it knows, and values at the edges of single precision.
            x[100:] = predictor.inputs.evaluate(Rows(TRAINING, np.arange(900), str))[0][:100]
            x[100:, 0] = TRAINING["x"][:100]
            edges = [
                0,
                -0.0,
                -1e-50,
                1e-40,
                -(2.0**-126),
                1e39,
                -1e39,
                3.4e38,
                8,
                8 - 1e-14,
                8 - 3e-7,
                -0.125,
            ]
            x[20:80, 1] = np.tile(edges, 5)
        found[f"{study}_{name}"] = predictor, x, events["event"] * signs if predictor.inputs.fold_by else None
    return found


def assert_same(outputs, predictor, x, fold_by):
    with np.errstate(all="ignore"):
        expected = predictor.outputs(x, fold_by=fold_by)
    assert outputs.keys() == expected.keys()
    for name, values in expected.items():
        # A sum that cancels has the absolute error of its terms; a single function has a relative one.
        absolute = 0 if name[1:].isdigit() else 1e-12
        np.testing.assert_allclose(
            outputs[name], values, rtol=1e-11, atol=absolute, err_msg=name, strict=True
        )


@pytest.mark.parametrize("name", ["parts", *map("_".join, TRAINED)])
def test_onnxruntime_gives_our_scores(cases, name):
    assert_same(run_onnx(*cases[name]), *cases[name])


def test_cpp_gives_our_scores(cases, tmp_path):
    special = predictor_of(**{f"f{i}": formula_model(call(name)) for i, name in enumerate(CPP_ONLY)})
    cases = cases | {"special": (special, PAIRS, None)}
    assert list(cases["energy_bdt"][0].models) == ["estimate", "low", "high", "outside"]
    for name, outputs in run_cpp(tmp_path, cases).items():
        assert_same(outputs, *cases[name])


def test_what_a_format_lacks_is_refused(tmp_path_factory):
    knn = mvaflow.load(trained(tmp_path_factory, "methods"), "knn")
    with pytest.raises(InputError, match=r"knn \(method: knn\) cannot be written as C"):
        to_cpp(knn, "knn")
    with pytest.raises(InputError, match="cannot be written as ONNX: onnxruntime has no function erf"):
        to_onnx(predictor_of(score=formula_model("erf(a)")))
