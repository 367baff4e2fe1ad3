"""What pdflatex, with no package, makes of our tables."""

import ast
import subprocess
from pathlib import Path

import pytest

import mvaflow
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Rounded, Table, code
from mvaflow.report.marks import with_tex
from mvaflow.report.tables import to_latex
from tests.test_tex import EVERY_COMMAND, LABELS


def typeset(program, folder, tables, preamble=""):
    """The text of a document that inputs them all."""
    for index, table in enumerate(tables):
        (folder / f"{index}.tex").write_bytes(to_latex(table).encode())
    body = "".join(rf"\noindent\input{{{index}}}\par" + "\n" for index in range(len(tables)))
    page = r"\pdfpagewidth=200cm \textwidth=190cm \pdfpageheight=200cm \textheight=190cm"
    (folder / "all.tex").write_text(
        rf"\documentclass{{article}}{preamble}{page}\begin{{document}}{body}\end{{document}}"
    )
    command = [
        program("pdflatex"),
        "-no-shell-escape",
        "-halt-on-error",
        "-interaction=nonstopmode",
        "all.tex",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Missing character" not in (folder / "all.log").read_text(errors="replace")
    return subprocess.check_output([program("pdftotext"), "-layout", "all.pdf", "-"], cwd=folder, text=True)


def column(cells):
    return Table("t", "", ["Name"], [[cell] for cell in cells])


def test_every_sign_in_our_own_texts_is_set(program, tmp_path):
    signs = set()
    for path in (Path(mvaflow.__file__).parent / "studies").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        signs |= {
            c for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings for c in str(n.value)
        }
    assert signs >= set("χ²±μ√")
    assert "U+" not in typeset(program, tmp_path, [column(sorted(signs))])


@pytest.mark.parametrize("preamble", ["", r"\usepackage{amsmath}\usepackage[T1,OT1]{fontenc}"])
def test_users_names_are_printed_as_they_are(program, tmp_path, preamble):
    names = [r"\input{absent}", "a&b #1 100%", "[1] *", "x--y", "<a|b>", "$x$", "!`"]
    others = ["".join(map(chr, range(start, start + 32))) for start in (*range(0, 0x180, 32), 0x390, 0x3B0)]
    cells = [*names, *map(code, names), *others, "Świątek", "质量", "μ̂ t̄ x⃗", "🙂"]
    text = typeset(program, tmp_path, [column(cells)], preamble)
    for name in [*names[:-1], "[U+8D28][U+91CF]"]:
        assert name in text


def test_formulas_and_numbers_are_set_as_mathematics(program, tmp_path):
    numbers = [Rounded(0.125, ".1%"), Measurement(-1.6e-19, 2.1e-21), float("inf"), 1234567, None]
    formulas = map(with_tex, [*LABELS, f"${EVERY_COMMAND}$"])
    text = "".join(typeset(program, tmp_path, [column([*numbers, *formulas])]).split())
    for expected in "12.5%", "(−1.600±0.021)×10−19", "∞", "1,234,567", "mττ", "GeV/c2":
        assert expected in text
