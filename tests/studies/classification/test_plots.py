from fnmatch import fnmatch
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from mvaflow.report.blocks import Figures
from mvaflow.report.plots.saving import PLAIN, finish, plot_style
from mvaflow.report.plots.style import wrap
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.plots import figures
from mvaflow.studies.classification.report import section
from tests.studies.classification.classified import LONG, bare, crowded, results_of


def assert_readable(plot, style=PLAIN):
    """Titles, labels, powers of ten and the legend lie inside the figure and clear of each other."""
    figure = plot.figure
    words = finish(plot, style)
    renderer = figure.canvas.get_renderer()
    figure.draw_without_rendering()
    texts = [
        text
        for axes in figure.axes
        for text in (
            axes.title,
            axes.xaxis.label,
            axes.yaxis.label,
            axes.xaxis.offsetText,
            axes.yaxis.offsetText,
        )
        if text.get_text()
    ]
    boxes = [
        (artist, artist.get_window_extent(renderer).padded(-1))
        for artist in (*texts, *figure.legends, *filter(Text.get_text, figure.texts))
    ]
    for artist, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), (plot.name, artist)
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (plot.name, first, second)
    return words


def drawn(results, skipped=""):
    """The plots' names, once each is known to be readable and to have a place in the report."""
    places = [
        n for part in section(results).parts for b in part.blocks if isinstance(b, Figures) for n in b.names
    ]
    names = set()
    with plot_style():
        for plot in figures(results):
            assert any(fnmatch(plot.name, place) for place in places), plot.name
            if not fnmatch(plot.name, skipped):
                assert_readable(plot)
            names.add(plot.name)
    return names


def test_a_hundred_features_and_fifteen_classifiers_with_long_names(tmp_path):
    overlaid = {
        "roc",
        "purity",
        "calibration",
        "systematics",
        "variations",
        "variations-band",
        "scan",
        "correlations",
        "importance",
        "sculpting",
    }
    paged = {f"{name}{page}" for name in ("outputs", "cuts", "boundaries", "features") for page in ("", "-2")}
    assert drawn(crowded(tmp_path, 100, 15), skipped="*-[23]") == overlaid | paged | {"features-3"}


def test_one_feature_and_a_handful_of_events(tmp_path):
    assert drawn(bare(tmp_path)) == {"roc", "purity", "outputs", "cuts", "features"}


@pytest.fixture(scope="module")
def sharp(tmp_path_factory):
    """An AUC of 0.997, a source that shifts the score, and one that changes only the rounding."""
    study = {
        "sample_defaults": {"generate": "gaussian", "n_events": 4000},
        "signal": {"parameters": {"mean": [3.9, 0]}},
        "background": {"parameters": {"mean": [0, 0]}},
        "features": ["x1", "x2"],
        "classifiers": {
            "probability": {"method": "mlp", "hidden_layer_sizes": [16]},
            "fisher": {"method": "fisher"},
        },
        "variations": {
            "shift": {"features": {"x1": "x1 + 0.2"}},
            "none": {"weight_factor": "(x2 + 0.1) - x2 + 0.9"},
        },
    }
    return results_of(tmp_path_factory.mktemp("sharp"), study)


def test_a_sharp_probability_is_spread_over_a_logit_axis(sharp):
    outputs = sharp.read("curves.json", Curves).classifiers["probability"].outputs
    assert outputs.test["signal"].share.max() < 0.15
    with plot_style():
        plot = next(plot for plot in figures(sharp) if plot.name == "outputs")
        assert "logit scale stretches" in assert_readable(plot)["caption"]
    assert [axes.get_xlabel() for axes in plot.figure.axes] == ["Score (logit scale)", "Score"]
    assert [axes.get_yscale() for axes in plot.figure.axes] == ["log", "log"]
    assert plot.figure.axes[0].get_ylabel().endswith("(log scale)")


def test_the_band_is_the_quoted_uncertainty_and_rounding_is_no_shift(sharp):
    drawn, summary = (
        sharp.read("curves.json", Curves).classifiers["fisher"],
        sharp.summary.classifiers["fisher"],
    )
    quoted, at_cut = summary.systematic_uncertainty, drawn.against_cut.index
    bands = np.array([drawn.trade_off.signal_band, drawn.trade_off.background_band])[:, at_cut]
    assert bands == pytest.approx([quoted.signal_efficiency, quoted.background_efficiency]) and bands.all()
    assert quoted.sources["none"].signal_efficiency == quoted.sources["none"].background_efficiency == 0


@pytest.mark.parametrize("lines", [1, 2, 3])
def test_long_names_that_differ_at_the_end_stay_different(lines):
    first, second = (wrap(f"{LONG}_{i}", 24, lines).split("\n") for i in (1, 2))
    assert first != second
    assert len(first) <= lines
    assert max(map(len, first)) <= 24
