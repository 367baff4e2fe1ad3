"""Users' names in code type, in each form of the report."""

import json

from hypothesis import given
from hypothesis import strategies as st

from mvaflow.jsonfiles import json_bytes
from mvaflow.pipeline.closing import _shown
from mvaflow.report.blocks import Figures, Part, Section, Table, code, plain_text, spans
from mvaflow.report.marks import with_marks
from mvaflow.report.stored import section_record
from mvaflow.report.tables import to_csv, to_latex

TABLE = Table("t", f"Of {code('a_b')}.", [f"Cut on {code('a_b')}"], [[code("=`x`")]])


@given(before=st.text(min_size=1), name=st.text(min_size=1))
def test_only_what_is_marked_is_code(before, name):
    text = f"{before}{code(code(name))}"
    assert spans(text) == [(before, False), (name, True)]
    assert plain_text(text) == before + name


def test_a_name_is_plain_in_csv_and_typewriter_in_latex():
    assert to_csv(TABLE) == "Cut on a_b\n'=`x`\n"
    assert r"Cut on \texttt{a\_b} \\" in to_latex(TABLE)


def test_a_terminal_obeys_nothing_in_a_name():
    assert _shown("Of " + code("[red]a\x1b[2J"), "`").plain == "Of `[red]a [2J`"


def test_a_stored_section_is_plain_and_gets_its_marks_back():
    section = Section(
        f"{code('a')} beats {code('𝜇')}.", TABLE, [code("b")], [Part(code("c"), [Figures(["p"])])]
    )
    stored = json.loads(json_bytes(section_record(section, [{"name": "p", "caption": code("d")}])))
    assert stored["answer"] == "a beats 𝜇."
    assert stored["headline"]["caption"] == "Of a_b."
    marked = with_marks(stored)
    assert (marked["answer"], marked["attention"]) == (section.answer, section.attention)
    assert marked["headline"]["rows"] == TABLE.rows
    assert marked["parts"][0]["blocks"][0]["plots"][0]["caption"] == code("d")
