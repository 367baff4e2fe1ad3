import subprocess
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvaflow.config.style import Look, Style
from mvaflow.report.marks import with_tex
from mvaflow.report.plots.saving import finish, plot_style, save_plot
from mvaflow.report.plots.style import Plot, legend, new_axes, panels, wrap


def saved(folder, style="mvaflow", limits=(1, 100)):
    with plot_style(Style(look=style)):
        figure, axes = new_axes(r"$\broken{ χ²", "y")
        axes.semilogx(limits, (0, 1), label="_hidden")
        legend(figure, axes)
        save_plot(Plot(style, "", figure), folder, Style(look=style))
    return figure, (folder / f"{style}.png").read_bytes() + (folder / f"{style}.pdf").read_bytes()


def test_text_stays_text_and_the_bytes_repeat(tmp_path):
    figure, content = saved(tmp_path)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_hidden"]
    assert saved(tmp_path)[1] == content


@pytest.mark.parametrize(("limits", "label"), [((1, 1000), "1000"), ((1e-9, 1e-6), "10⁻⁶")])
def test_log_axes_have_plain_labels(tmp_path, limits, label):
    assert label in [text.get_text() for text in saved(tmp_path, limits=limits)[0].axes[0].get_xticklabels()]


@pytest.mark.parametrize("style", typing.get_args(Look)[1:])
def test_each_experiments_style_changes_the_look(tmp_path, style):
    assert saved(tmp_path, style)[1] != saved(tmp_path)[1]


@pytest.mark.parametrize("style", ["mvaflow", "LHCb"])
def test_a_pdf_has_truetype_fonts_and_its_text(tmp_path, program, style):
    saved(tmp_path, style)
    fonts, text = (
        subprocess.run(
            [program(tool), f"{style}.pdf", *more], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        for tool, *more in (["pdffonts"], ["pdftotext", "-"])
    )
    assert "TrueType" in fonts.stdout and "Type 3" not in fonts.stdout and not fonts.stderr
    assert r"$\broken{ χ²" in text.stdout
    assert ("Work in progress" in text.stdout) == (style == "LHCb")


def test_only_the_marked_part_of_a_text_is_tex():
    with plot_style():
        figure, axes = new_axes("$5 to $6 " + with_tex(r"$\tau$"), "$x$")
        axes.set_yticks([0, 1], ["$a$", with_tex("$a$")])
        finish(Plot("p", "", figure))
    assert axes.get_xlabel() == r"\$5 to \$6 $\tau $" and axes.xaxis.label.get_parse_math()
    assert [text.get_text() for text in axes.get_yticklabels()] == [r"\$a\$", "$a$"]
    assert axes.get_ylabel() == "$x$" and not axes.yaxis.label.get_parse_math()


@pytest.mark.parametrize(
    ("scale", "limits", "label"),
    [
        ("linear", (0.1, 0.9), "x"),
        ("linear", (0, 3e-9), "x (in units of 10⁻⁹)"),
        ("log", (91.1, 91.3), "x (log scale)"),
        ("logit", (0.991, 0.998), "x (logit scale)"),
        ("symlog", (-10, 10), "x (non-linear scale)"),
    ],
)
def test_an_axis_says_how_to_read_it(scale, limits, label):
    with plot_style():
        figure, axes = new_axes("x", "y")
        axes.set(xscale=scale, xlim=limits)
        axes.plot([], [], label="bdt")
        legend(figure, axes)
        assert finish(Plot("p", "", figure))["description"] == "y against x. The series are: bdt."
    assert axes.get_xlabel() == label
    assert len({text.get_text() for text in axes.get_xticklabels()}) > 1


def test_a_panel_repeats_its_rows_label_only_where_the_scale_changes():
    with plot_style():
        figure, row = panels(3, height=4)
        for axes in row[:2]:
            axes.set_yscale("log")
        row[0].set_ylabel("N")
        finish(Plot("p", "", figure))
    assert [axes.get_ylabel() for axes in row] == ["N (log scale)", "", "N (linear scale)"]


def test_the_fonts_leave_no_file_behind(tmp_path, monkeypatch):
    """A job may end without Python's usual clean-up."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with plot_style():
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())


def test_a_branch_name_breaks_between_its_words():
    assert wrap("DER_mass_transverse_met_lep", 26) == "DER_mass_transverse_met_\nlep"


@given(text=st.text("ab_ ", min_size=1, max_size=200), width=st.integers(8, 40), lines=st.integers(1, 3))
def test_a_wrapped_name_fits_and_keeps_both_ends(text, width, lines):
    wrapped = wrap(f"<{text}>", width, lines)
    assert wrapped.count("\n") < lines
    assert max(map(len, wrapped.split("\n"))) <= width
    assert wrapped[0] + wrapped[-1] == "<>"
