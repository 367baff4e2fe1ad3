"""A model as an ONNX graph in double precision."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mvaflow import __version__
from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.forest import LEAF
from mvaflow.events.row_hashes import hash_factors
from mvaflow.models.export.program import Program, Row, UnsupportedError
from mvaflow.models.export.translation import exporting, from_arguments, translate
from mvaflow.models.forest import Forest
from mvaflow.models.predictor import Predictor
from mvaflow.models.recognition import (
    ENTRY_FACTOR,
    IGNORED_BITS,
    NOISY_BITS,
    KnownEvents,
    fold_table,
    shared_table,
)

_IR_VERSION = 10
_OPSETS = {"": 18, "ai.onnx.ml": 5}  # The trees of earlier ai.onnx.ml sets round their sums to float32.

_ARITHMETIC = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "negative": "Neg", "rint": "Round"},
    **{op: op.title() for op in ("pow", "sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "floor", "ceil")},
}
_TESTS = {
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual"},
    **{"==": "Equal", "ismissing": "IsNaN"},
}


class _Graph(Program):
    FALLBACKS: ClassVar[Mapping[str, str]] = {
        **Program.FALLBACKS,
        "!=": "1 - (a == b)",
        "not": "a == 0",
        "and": "(a != 0)*(b != 0)",
        "or": "(a != 0) + (b != 0) > 0",
        # onnxruntime has the functions below in single precision only, or not at all.
        "trunc": "a < 0 ? ceil(a) : floor(a)",
        "cbrt": "sign(a)*abs(a)^(1/3)",
        "hypot": "sqrt(a*a + b*b)",
        "expm1": "abs(a) < 1 ? tanh(a/2)*(exp(a) + 1) : exp(a) - 1",
        "log1p": "1 + a == 1 ? a : log(1 + a)*(a/((1 + a) - 1))",
        "log2": "log(a)/log(2)",
        "log10": "log(a)/log(10)",
        "tan": "sin(a)/cos(a)",
        "sinh": "(expm1(a) - expm1(-a))/2",
        "cosh": "(exp(a) + exp(-a))/2",
        "arcsin": "arctan(a/sqrt((1 - a)*(1 + a)))",
        "arccos": "2*arctan(sqrt((1 - a)/(1 + a)))",
        "arctan2": "(a == 0 && b == 0 ? 0 : arctan(a/b)) + (b < 0 || 1/b < 0)*(a < 0 || 1/a < 0 ? -pi : pi)",
        "arcsinh": "sign(a)*log1p(abs(a) + a*a/(1 + hypot(1, a)))",
        "arccosh": "log1p(a - 1 + sqrt(a - 1)*sqrt(a + 1))",
        "arctanh": "(log1p(a) - log1p(-a))/2",
    }

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._names: dict[bytes, str] = {}
        """Of what has been written, so that a part that several outputs share is there once."""

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        made = helper.make_node(op, inputs, [], **attributes)
        if (key := made.SerializeToString()) not in self._names:
            self._names[key] = f"value/{len(self._names)}"
            made.output.append(self._names[key])
            self.nodes.append(made)
        return self._names[key]

    def tensor(self, values: np.ndarray) -> str:
        made = numpy_helper.from_array(values)
        if (key := made.SerializeToString()) not in self._names:
            made.name = self._names[key] = f"constant/{len(self._names)}"
            self.initializers.append(made)
        return self._names[key]

    def constant(self, values: FloatArray) -> Row:
        return Row(self.tensor(values.astype(np.float64)[None, :]), len(values))

    def elementwise(self, op: str, args: Sequence[Row], width: int) -> Row:
        names = [arg.name for arg in args]
        if op in _ARITHMETIC:
            return Row(self.node(_ARITHMETIC[op], *names), width)
        if op in _TESTS:
            return Row(self.node("Cast", self.node(_TESTS[op], *names), to=TensorProto.DOUBLE), width)
        if op == "where":
            return Row(
                self.node("Where", self.node("Cast", names[0], to=TensorProto.BOOL), *names[1:]), width
            )
        if op == "fmod":
            return Row(self.node("Mod", *names, fmod=1), width)
        if op == "arctan":
            # Adding the tangent of its error takes a single-precision angle to double precision.
            single = self.node("Atan", self.node("Cast", names[0], to=TensorProto.FLOAT))
            y = Row(self.node("Cast", single, to=TensorProto.DOUBLE), width)
            tangent = self.formula("clip(a, -1e300, 1e300)", a=args[0])
            return self.formula("y + (a*cos(y) - sin(y))/(cos(y) + a*sin(y))", a=tangent, y=y)
        raise UnsupportedError(f"onnxruntime has no function {op} in double precision")

    def columns(self, x: Row, indices: Sequence[int]) -> Row:
        return Row(
            self.node("Gather", x.name, self.tensor(np.array(indices, np.int64)), axis=1), len(indices)
        )

    def join(self, rows: Sequence[Row]) -> Row:
        return Row(self.node("Concat", *(row.name for row in rows), axis=1), sum(row.width for row in rows))

    def multiply(self, x: Row, matrix: FloatArray) -> Row:
        return Row(self.node("MatMul", x.name, self.tensor(matrix.astype(np.float64))), matrix.shape[1])

    def look_up(self, table: FloatArray, positions: Row) -> Row:
        indices = self.node("Cast", positions.name, to=TensorProto.INT64)
        return Row(self.node("Gather", self.tensor(table), indices), positions.width)

    def leaf_sum(self, x: Row, forest: Forest) -> Row:
        """ONNX numbers splits and leaves apart, and has no tree without a split."""
        is_leaf = forest.feature == LEAF
        number = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
        unsplit = forest.value[forest.roots[is_leaf[forest.roots]]].sum()
        if is_leaf.all():
            return self.formula("0*isnan(x) + c", x=self.columns(x, [0]), c=unsplit)
        left = forest.left[~is_leaf]
        integers = {
            "tree_roots": number[forest.roots[~is_leaf[forest.roots]]],
            "nodes_featureids": forest.feature[~is_leaf],
            "nodes_missing_value_tracks_true": forest.missing_left[~is_leaf],
            "nodes_truenodeids": number[left],
            "nodes_trueleafs": is_leaf[left],
            "nodes_falsenodeids": number[left + 1],
            "nodes_falseleafs": is_leaf[left + 1],
            "leaf_targetids": np.zeros(is_leaf.sum()),
        }
        total = self.node(
            "TreeEnsemble",
            x.name,
            domain="ai.onnx.ml",
            n_targets=1,
            nodes_modes=numpy_helper.from_array(np.zeros(len(left), np.uint8)),  # Left if x <= threshold.
            nodes_splits=numpy_helper.from_array(forest.threshold[~is_leaf].astype(np.float64)),
            leaf_weights=numpy_helper.from_array(forest.value[is_leaf].astype(np.float64)),
            **{name: values.astype(np.int64).tolist() for name, values in integers.items()},
        )
        return self.formula("total + c", total=Row(total, 1), c=unsplit)

    def integer(self, value: int, dtype: type = np.int64) -> str:
        return self.tensor(np.array([value], dtype))

    def fold(self, x: Row, known: Sequence[KnownEvents]) -> str:
        """`recognition.choose_folds`, as a column of int64. Few operators take unsigned integers."""
        if known[0].n_features:
            x = self.columns(x, range(x.width)[: known[0].n_features])
        bits = self._single_precision_bits(x)

        def hashed(ignored_bits: int, entry_word: str) -> str:
            rounded = self.formula("floor(w/step + 0.5)", w=bits, step=2.0**ignored_bits)
            words, factors = self.node("Cast", rounded.name, to=TensorProto.UINT64), hash_factors(x.width)
            if entry_word:
                words = self.node("Concat", words, entry_word, axis=1)
                factors = np.append(factors, np.uint64(ENTRY_FACTOR))
            return self.node("MatMul", words, self.tensor(factors[:, None]))

        def signed(values: str) -> str:
            return self.node("Cast", values, to=TensorProto.INT64)

        word = ""
        if len(shared := shared_table(known)):
            entry = self.node("Add", self.node("Unsqueeze", "entry", self.integer(1)), self.integer(1))
            _, is_shared = self._search(np.sort(shared.view(np.int64)), signed(hashed(NOISY_BITS, "")))
            word = self.node(
                "Cast", self.node("Where", is_shared, entry, self.integer(0)), to=TensorProto.UINT64
            )
        upper = self.node(
            "BitShift", hashed(IGNORED_BITS, word), self.integer(32, np.uint64), direction="RIGHT"
        )
        drawn = self.node("Mod", signed(upper), self.integer(len(known)))

        hashes, folds = fold_table(known)
        order = np.argsort(hashes.view(np.int64))
        place, is_known = self._search(hashes.view(np.int64)[order], signed(hashed(NOISY_BITS, word)))
        return self.node(
            "Where", is_known, signed(self.node("Gather", self.tensor(folds[order]), place)), drawn
        )

    def _search(self, rising: IntArray, wanted: str) -> tuple[str, str]:
        """A binary search: the place of each wanted value, and whether it is there."""
        table, place = self.tensor(rising), self.integer(0)
        for step in 2 ** np.arange(len(rising).bit_length())[::-1]:
            probe = self.node(
                "Min", self.node("Add", place, self.integer(step)), self.integer(len(rising) - 1)
            )
            place = self.node(
                "Where", self.node("Less", wanted, self.node("Gather", table, probe)), place, probe
            )
        return place, self.node("Equal", wanted, self.node("Gather", table, place))

    def _single_precision_bits(self, x: Row) -> Row:
        """By arithmetic, since ONNX cannot reinterpret. An exponent that is one off gives the same bits."""
        size = self.formula("isnan(x) ? 0 : min(abs(x), most)", x=x, most=2.0**128)
        exponent = self.formula("max(floor(log2(max(a, least))) + 126, 0)", a=size, least=2.0**-126)
        scale = self.look_up(2.0 ** (149 - np.arange(255)), exponent)
        bits = self.formula("e*unit + rint(a*scale)", e=exponent, unit=2.0**23, a=size, scale=scale)
        text = "isnan(x) ? missing : b + (x < 0 && b > 0)*minus"
        return self.formula(text, x=x, b=bits, missing=float(0x7FC00000), minus=2.0**31)


def to_onnx(predictor: Predictor) -> bytes:
    """Its inputs are `features` and, if needed, `fold_by` or `entry`; its outputs are the predictor's."""
    graph, inputs = _Graph(), predictor.inputs
    x = Row("features", len(predictor.features))
    arguments = [helper.make_tensor_value_info(x.name, TensorProto.DOUBLE, ["events", x.width])]
    if inputs.fold_by or predictor.needs_entry:
        number = "fold_by" if inputs.fold_by else "entry"
        arguments.append(helper.make_tensor_value_info(number, TensorProto.INT64, ["events"]))
    with exporting(predictor, "ONNX"):
        for name in predictor.models.keys() & {argument.name for argument in arguments}:
            raise UnsupportedError(f"its output {name!r} has the name of an input")
        x = from_arguments(graph, x, inputs)
        axis = graph.integer(1)
        fold = graph.fold(x, predictor.known) if len(predictor.known) > 1 else None
        if inputs.fold_by:
            fold = graph.node("Unsqueeze", graph.node("Mod", "fold_by", graph.integer(inputs.n_folds)), axis)
        for output, models in predictor.models.items():
            scores = graph.join([translate(graph, model, x) for model in models]).name
            if fold:
                scores = graph.node("GatherElements", scores, fold, axis=1)
            mean = graph.node("ReduceMean", scores, axis, keepdims=0)
            graph.nodes.append(helper.make_node("Identity", [mean], [output]))
    results = [
        helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["events"]) for name in predictor.models
    ]
    used = {name for node in graph.nodes for name in node.input}
    constants = [tensor for tensor in graph.initializers if tensor.name in used]
    domains = sorted({node.domain for node in graph.nodes})
    model = helper.make_model(
        helper.make_graph(graph.nodes, predictor.name, arguments, results, constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
        producer_name="mvaflow",
        producer_version=__version__,
    )
    metadata = {"features": json.dumps(predictor.features), "method": predictor.folds[0].method}
    metadata["working_points"] = json.dumps(predictor.working_points)
    metadata |= {"define": json.dumps(inputs.described)} if inputs.described else {}
    metadata |= {"codes": json.dumps(predictor.codes)} if predictor.codes else {}
    helper.set_model_props(model, metadata | ({"fold_by": inputs.fold_by.text} if inputs.fold_by else {}))
    return model.SerializeToString()
