"""A model as a C++11 header that needs the standard library alone."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from mvaflow import __version__
from mvaflow.arrays import FloatArray
from mvaflow.events.row_hashes import hash_factors
from mvaflow.formulas.vocabulary import PARTIALS
from mvaflow.models.export import cpp_text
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

_EXPRESSIONS = {
    **{op: f"{{}} {op} {{}}" for op in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")},
    **{
        op: f"std::{op.replace('arc', 'a')}({', '.join(['{}'] * len(args))})" for op, args in PARTIALS.items()
    },
    **{
        "and": "{} != 0 && {} != 0",
        "or": "{} != 0 || {} != 0",
        "not": "{} == 0",
        "where": "{} != 0 ? {} : {}",
    },
    **{
        "negative": "-{}",
        "pow": "std::pow({}, {})",
        "gamma": "std::tgamma({})",
        "ismissing": "std::isnan({})",
    },
}
del _EXPRESSIONS["polygamma"]

_TAKEN = re.compile(
    r"|\d.*|detail|all_outputs|working_points|feature_names|n_features|code|levels|Level|"
    r"std|T|Integer|NAN|INFINITY|NULL|EOF|errno|assert|linux|unix|"
    r"align(as|of)|(and|not|or|xor)(_eq)?|asm|auto|bit(and|or)|bool|break|case|catch|w?char(\d*_t)?|class|"
    r"co_(await|return|yield)|compl|concept|const(eval|expr|init)?|(const|dynamic|reinterpret|static)_cast|"
    r"continue|decltype|default|delete|do|double|else|enum|explicit|export|extern|false|float|for|friend|"
    r"goto|if|inline|int|long|mutable|namespace|new|noexcept|nullptr|operator|private|protected|public|"
    r"register|requires|return|short|(un)?signed|sizeof|static(_assert)?|struct|switch|template|this|"
    r"thread_local|throw|true|try|type(def|id|name)|union|using|virtual|void|volatile|while"
)
"""What a function cannot be called: the header's own names, common macros, and the keywords."""


class _Function(Program):
    """The statements that give one output of one fold, or all. The arrays of constants are shared by all."""

    def __init__(self, constants: dict[str, str]) -> None:
        self.constants = constants
        self.statements: dict[str, str] = {}

    def array(self, values: np.ndarray) -> str:
        kind = {"f": "double", "b": "bool"}.get(values.dtype.kind, "int")
        items = values.ravel().astype(float if kind == "double" else int).tolist()
        texts = map(repr, items)
        if values.dtype == np.uint64:
            kind, texts = "std::uint64_t", map("{:#x}".format, values.tolist())
        text = f"const {kind} $[] = {{{_wrapped(texts)}}};"
        return self.constants.setdefault(text, f"c{len(self.constants)}")

    def statement(self, code: str, width: int) -> Row:
        """`code` defines the array $. What has been computed already is not computed again."""
        return Row(self.statements.setdefault(code, f"v{len(self.statements)}"), width)

    def loop(self, expression: str, width: int) -> Row:
        return self.statement(
            f"double $[{width}];\nfor (int i = 0; i < {width}; ++i) $[i] = {expression};", width
        )

    def constant(self, values: FloatArray) -> Row:
        return Row(self.array(values.astype(np.float64)), len(values))

    def elementwise(self, op: str, args: Sequence[Row], width: int) -> Row:
        if op not in _EXPRESSIONS:
            raise UnsupportedError(f"the standard library has no function {op}")
        elements = [f"{arg.name}[{'i' if arg.width > 1 else 0}]" for arg in args]
        return self.loop(_EXPRESSIONS[op].format(*elements), width)

    def columns(self, x: Row, indices: Sequence[int]) -> Row:
        return self.loop(f"{x.name}[{self.array(np.array(indices))}[i]]", len(indices))

    def join(self, rows: Sequence[Row]) -> Row:
        *starts, width = np.cumsum([0, *(row.width for row in rows)]).tolist()
        copies = [
            f"for (int i = 0; i < {row.width}; ++i) $[{start} + i] = {row.name}[i];"
            for row, start in zip(rows, starts, strict=True)
        ]
        return self.statement("\n".join([f"double $[{width}];", *copies]), width)

    def multiply(self, x: Row, matrix: FloatArray) -> Row:
        width, weights = matrix.shape[1], self.array(matrix)
        return self.statement(
            f"double $[{width}] = {{0}};\nfor (int i = 0; i < {x.width}; ++i)\n"
            f"  for (int j = 0; j < {width}; ++j) $[j] += {x.name}[i] * {weights}[i * {width} + j];",
            width,
        )

    def look_up(self, table: FloatArray, positions: Row) -> Row:
        return self.loop(f"{self.array(table)}[static_cast<int>({positions.name}[i])]", positions.width)

    def leaf_sum(self, x: Row, forest: Forest) -> Row:
        if not len(forest.roots):
            return self.constant(np.zeros(1))
        fields = ("roots", "feature", "threshold", "missing_left", "left", "value")
        return self.statement(
            cpp_text.TREES.substitute({f: self.array(getattr(forest, f)) for f in fields}, x=x.name), 1
        )

    def fold(self, x: Row, known: Sequence[KnownEvents]) -> Row:
        hashes, folds = fold_table(known)
        arrays = {"factors": hash_factors(x.width), "hashes": hashes, "folds": folds}
        by_entry = ""
        if len(shared := shared_table(known)):
            by_entry = cpp_text.BY_ENTRY.substitute(
                shared=self.array(shared), n_shared=len(shared), factor=ENTRY_FACTOR
            )
        code = cpp_text.FOLD.substitute(
            {name: self.array(values) for name, values in arrays.items()},
            x=x.name,
            n_known=min(known[0].n_features or x.width, x.width),
            by_entry=by_entry,
            noisy=NOISY_BITS,
            ignored=IGNORED_BITS,
            last=len(hashes) - 1,
            n_folds=len(known),
        )
        return self.statement(code, 1)

    def source(self, name: str, result: Row, parameters: str = "") -> str:
        body = _named(self.statements).replace("\n", "\n  ")
        head = f"inline {_type(result.width)} {name}(const Features& x{parameters})"
        values = ", ".join(f"{result.name}[{i}]" for i in range(result.width))
        return f"{head} {{\n  {body}\n  return {values if result.width == 1 else '{{' + values + '}}'};\n}}"


def _type(width: int) -> str:
    return "double" if width == 1 else f"std::array<double, {width}>"


def _named(definitions: dict[str, str]) -> str:
    return "\n".join(code.replace("$", name) for code, name in definitions.items())


def _wrapped(items: Iterable[str]) -> str:
    return re.sub(r"(.{90}[^,]*,) ", "\\1\n  ", ", ".join(items))


def _literal(text: str) -> str:
    """A string literal of ASCII alone, with nothing that could end it or form a trigraph."""
    plain = {byte for byte in range(32, 127) if chr(byte) not in '"\\?'}
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode(errors="replace")) + '"'


def _identifier(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")


def _cpp_names(outputs: Iterable[str], kind: str) -> dict[str, str]:
    """For each output or working point, its name in C++: pi_plus for pi+, and output_long for long."""
    named: dict[str, str] = {}
    for output in outputs:
        name = _identifier(output.replace("+", "_plus_").replace("-", "_minus_"))
        name = f"{kind}_{name}" if _TAKEN.fullmatch(name) else name
        if named.setdefault(name, output) != output:
            raise UnsupportedError(f"its {kind}s {named[name]!r} and {output!r} would both be called {name}")
    return {output: name for name, output in named.items()}


def _codes(predictor: Predictor) -> str:
    levels = [
        f"  {{{_literal(feature)}, {_literal(value)}, {code}}},"
        for feature, codes in predictor.codes.items()
        for value, code in codes.items()
    ]
    return cpp_text.CODES.substitute(levels="\n".join(levels)) if levels else ""


def to_cpp(predictor: Predictor, name: str) -> str:
    """The namespace mvaflow_<name>, with a function for each of the predictor's outputs.

    Where none is the main one, as among classes, `all_outputs` gives them together for the cost of one.
    """
    fold_by, n_folds = predictor.inputs.fold_by, len(predictor.folds)
    constants: dict[str, str] = {}
    functions: list[str] = []
    outputs = []
    with exporting(predictor, "C++"):
        names = _cpp_names(predictor.models, "output")
        points = _cpp_names(predictor.working_points, "cut")
    features = Row("x", len(predictor.features))
    fold = f"(static_cast<int>(fold_by % {n_folds}) + {n_folds}) % {n_folds}" if fold_by else None
    number, note = "", ""  # The integer that the caller passes beside the features.
    if fold_by:
        number, note = "fold_by", f"the event's value of {_literal(fold_by.text)}, an integer"
    elif predictor.needs_entry:
        number, note = (
            "entry",
            "the event's row in its file, from 0. It shares out equal events among the folds",
        )
    if len(predictor.known) > 1:
        function = _Function(constants)
        x = from_arguments(function, features, predictor.inputs)
        parameter, argument = (
            (", std::uint64_t entry", ", static_cast<std::uint64_t>(entry)") if number else ("", "")
        )
        functions.append(function.source("fold_of", function.fold(x, predictor.known), parameter))
        fold = f"static_cast<int>(detail::fold_of(row{argument}))"

    def public(name: str, width: int, body: str) -> str:
        integer, parameter = (", class Integer", f", Integer {number}") if number else ("", "")
        return cpp_text.OUTPUT.substitute(
            kind=_type(width), output=name, integer=integer, parameter=parameter, body=body
        )

    together = predictor.folds[0].main is None and len(names) > 1
    groups = {"all_outputs": list(names)} if together else {names[output]: [output] for output in names}
    for function_name, group in groups.items():
        calls = []
        for models in zip(*(predictor.models[output] for output in group), strict=True):
            function = _Function(constants)
            with exporting(predictor, "C++"):
                x = from_arguments(function, features, predictor.inputs)
                calls.append(f"detail::part{len(functions)}(row)")
                result = function.join([translate(function, model, x) for model in models])
                functions.append(function.source(f"part{len(functions)}", result))
        if fold:
            cases = "".join(f"    case {i}: return {call};\n" for i, call in enumerate(calls[:-1]))
            body = f"  switch ({fold}) {{\n{cases}    default: return {calls[-1]};\n  }}"
        else:
            body = f"  return ({' + '.join(calls)}) / {n_folds};" if n_folds > 1 else f"  return {calls[0]};"
        outputs.append(public(function_name, len(group), body))
    for i, function_name in enumerate(names.values() if together else ()):
        outputs.append(
            public(function_name, 1, f"  return all_outputs(row{f', {number}' * bool(number)})[{i}];")
        )
    cuts = "".join(
        f"constexpr double {points[p]} = {cut!r};\n" for p, cut in predictor.working_points.items()
    )
    return cpp_text.HEADER.substitute(
        working_points=cpp_text.WORKING_POINTS.substitute(cuts=cuts) if cuts else "",
        codes=_codes(predictor),
        version=__version__,
        namespace=_identifier(f"mvaflow_{name}"),
        main=next(iter(names.values())),
        example=f", {number}" if number else "",
        folds=f"\n// {number} is {note}." if number else "",
        definitions="".join(
            f"// {_literal(name)} stands for {_literal(text)}.\n"
            for name, text in predictor.inputs.described.items()
        ),
        n_features=len(predictor.features),
        names="\n".join(f"  {_literal(feature)}," for feature in predictor.features),
        constants=_named(constants),
        functions="\n\n".join(functions),
        outputs="\n\n".join(outputs),
    )
