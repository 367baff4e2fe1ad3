from fnmatch import fnmatch
from itertools import combinations

import pytest

from mvaflow.report.blocks import Figures
from mvaflow.report.plots.saving import finish, plot_style
from mvaflow.report.plots.style import wrap
from mvaflow.studies.classification.plots import figures
from mvaflow.studies.classification.report import section
from tests.studies.classification.classified import LONG, bare, crowded


def assert_readable(plot):
    """Titles, labels, powers of ten and the legend lie inside the figure and clear of each other."""
    figure = plot.figure
    finish(plot)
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
    boxes = [(artist, artist.get_window_extent(renderer).padded(-1)) for artist in (*texts, *figure.legends)]
    for artist, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), (plot.name, artist)
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (plot.name, first, second)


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
        "scan",
        "correlations",
        "importance",
        "sculpting",
    }
    paged = {f"{name}{page}" for name in ("outputs", "cuts", "boundaries", "features") for page in ("", "-2")}
    assert drawn(crowded(tmp_path, 100, 15), skipped="*-[23]") == overlaid | paged | {"features-3"}


def test_one_feature_and_a_handful_of_events(tmp_path):
    assert drawn(bare(tmp_path)) == {"roc", "purity", "outputs", "cuts", "features"}


@pytest.mark.parametrize("lines", [1, 2, 3])
def test_long_names_that_differ_at_the_end_stay_different(lines):
    first, second = (wrap(f"{LONG}_{i}", 24, lines).split("\n") for i in (1, 2))
    assert first != second
    assert len(first) <= lines
    assert max(map(len, first)) <= 24
