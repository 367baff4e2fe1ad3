"""Users' names in code type, in each form of the report."""

import json

from hypothesis import given
from hypothesis import strategies as st

from mvaflow.jsonfiles import json_bytes
from mvaflow.report.blocks import Figures, Part, Section, Table, code, plain_text, spans
from mvaflow.report.stored import section_record
from mvaflow.report.stored_text import stored_plain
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


def test_a_stored_section_has_no_marks():
    section = Section(f"{code('a')} wins.", TABLE, [code("b")], [Part(code("c"), [Figures(["p"])])])
    stored = json.loads(json_bytes(section_record(section, [{"name": "p", "caption": code("d")}])))
    assert stored["answer"] == [{"code": "a"}, " wins."]
    assert stored_plain(stored["headline"]["caption"]) == "Of a_b."
    assert stored["parts"][0]["blocks"][0]["plots"][0]["caption"] == [{"code": "d"}]
