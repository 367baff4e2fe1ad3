from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from mvaflow.errors import InputError
from mvaflow.report.marks import code, plain_text, with_marks, with_marks_apart, with_tex
from mvaflow.studies.project import load_project
from mvaflow.tex import ACCENTS, SYMBOLS, formula

LABELS = {
    r"$m_{\tau\tau}$": "m_ττ",
    r"Jet $p_\mathrm{T}^{\rm miss}$": "Jet p_T^miss",
    r"GeV/$c^2$": "GeV/c²",
    r"$B^0_s \to \mu^+\mu^-$": "B⁰_s→μ⁺μ⁻",
    r"$t\bar t$": "tt\u0304",
    r"$\sqrt{s}$, $\frac{a+b}{2}$": "√s, (a+b)/2",
    r"$\left|\Delta\eta_{1,2}\right| < 2$": "|Δη_(1,2)|<2",
    r"$\cos\theta^*$": "cos\N{THIN SPACE}θ^*",
    r"$N_\text{b-tag}'$, 5\$ or 3\%": "N_(b-tag)′, 5$ or 3%",
    r"$^{14}\mathrm{C}\ \mathcal{L}\,μ$": "¹⁴C L μ",
}
EVERY_COMMAND = " ".join(
    [
        *(f"\\{name}" for name in SYMBOLS),
        *(f"\\{name}{{x}}" for name in ACCENTS),
        r"\% \# \_ \{ \} \; \: \! \quad ~",
        r"\mathbf{x} \mathit{y} \mathsf{z} \ln \log \exp \sin \tan \cot \sinh \cosh \tanh \arctan \min \max",
    ]
)


@pytest.mark.parametrize(("label", "text"), LABELS.items())
def test_a_label_reads_well_as_plain_text(label, text):
    assert plain_text(with_tex(label)) == text


def test_html_has_real_subscripts_and_no_users_markup():
    assert formula(r"m_{\tau\tau}").html == "<i>m</i><sub><i>τ</i><i>τ</i></sub>"
    assert formula(r"\mathrm{<b>}").html == "&lt;b&gt;"


def test_a_formula_survives_in_a_stored_section():
    record = {"answer": f"{code('bdt')} uses {code(with_tex('$p_T$ of $x^2$'))}."}
    stored = with_marks_apart(record)
    assert stored["answer"] == "bdt uses p_T of x²."
    assert with_marks(stored) == record


def test_matplotlib_sets_every_command():
    assert MathTextParser("path").parse(f"${formula(EVERY_COMMAND).tex}$").width > 0


TOKENS = r"a 1 { } _ ^ ' - ( [ , \tau \bar \frac \sqrt \mathrm \rm \mathcal \text{b} \left \ln \, \! \{"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=7).map(" ".join))
def test_whatever_is_accepted_can_be_drawn(source):
    parsed = None
    with suppress(ValueError):
        parsed = formula(source)
    assert parsed is None or MathTextParser("path").parse(f"${parsed.tex}$").width > 0


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        (r"'$m_{\tua}$'", r"cannot hold \\tua.*tau"),
        (r"'$\input{notes}$'", r"cannot hold \\input"),
        ("'$m_{a$'", "a { has no }"),
        ("'$m_a_b$'", "has _ twice"),
        ("'$m'", "no partner"),
        (r"'\tau'", "between \\$ signs"),
        (r'"$\tau$"', "single quotes"),
        (f"'${'{' * 2000}$'", "nested too deeply"),
    ],
)
def test_bad_tex_is_a_config_error_that_names_the_key(tmp_path, label, reason):
    path, config = (
        tmp_path / "c.yaml",
        "averages: {a: {values: [1], errors: [1], labels: {mean: {label: %s%s}}}}",
    )
    path.write_text(config % (label, ", tex: true"))
    with pytest.raises(InputError, match=rf"averages\.a\.labels\.mean\.label: bad TeX: .*{reason}"):
        load_project(path)
    path.write_text(config % (label, ""))
    assert load_project(path).config.averages["a"].labels["mean"].tex is False
