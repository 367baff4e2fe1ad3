"""The report, in headless Chromium."""

import json
import math
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

import mvaflow
from mvaflow.pipeline.reporting import shown_study
from mvaflow.pipeline.store.artifacts import Store
from mvaflow.pipeline.store.publish import current_version
from mvaflow.report.blocks import code
from mvaflow.report.page import render_page

NASTY = "=<script>document.title='ran'</script> $a_b$ {{7*7}} `c`"
CONFIG = {
    "title": NASTY,
    "classification": {
        "arc": {
            "title": NASTY,
            "signal": {"generate": "arc", "n_events": 1000, "yield": 50},
            "background": {"generate": "arc", "n_events": 1000, "yield": 300, "name": NASTY},
            "features": ["x1", "x2", "x3"],
            "labels": {"x1": {"label": NASTY, "unit": "$\\broken{"}},
            "background_uncertainty": 0.2,
            "classifiers": {
                "_first": {"method": "fisher"},
                "2": {"method": "fisher", "cut": 1},
                "best": {"method": "naive_bayes"},
            },
        }
    },
    "averages": {"pair": {"values": [1, 9], "errors": [1, 1], "names": [NASTY, "b"]}},
}


PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "config.yaml"
    path.write_text(json.dumps(CONFIG))
    return mvaflow.run(path, threads=1)


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, results):
    """Opens a page, which may raise no error and ask for no other file."""
    noticed, visited = [], set()

    def visit(path=results / "report.html", **options):
        page = browser.new_page(**options)
        page.on("console", lambda message: noticed.append(message.text))
        page.on("pageerror", lambda error: noticed.append(str(error)))
        page.on("request", lambda request: request.url.startswith("data:") or noticed.append(request.url))
        visited.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert set(noticed) == visited


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def summary(results):
    return json.loads((results / "arc" / "summary.json").read_text())["classifiers"]


def field(page, name):
    return page.locator(f".explorer [name={name}]")


def shown(page, name):
    return float(field(page, name).get_attribute("data-value"))


def stored_arc(results):
    store = Store(results)
    return shown_study(store, current_version(store, "arc"), "Classification")


def written(folder, study, **changes):
    path = folder / "changed.html"
    path.write_bytes(render_page("", "c.yaml", [replace(study, section=study.section | changes)]).encode())
    return path


def test_the_explorer_agrees_with_the_summary_and_follows_the_cut_and_the_prior(page, summary):
    best = max(summary, key=lambda name: summary[name]["auc"]["value"])
    assert field(page, "classifier").input_value() == best == "best"
    for name, figures in summary.items():
        page.select_option(".explorer select", name)
        for key in ("signal_efficiency", "background_efficiency", "purity"):
            assert shown(page, key) == pytest.approx(figures[key]["value"], rel=1e-12)
            assert field(page, key).inner_text() in page.inner_text("#study-arc > .table")
        for output, key in [
            ("asimov", "asimov"),
            ("s_over_sqrt_b", "s/sqrt(b)"),
            ("s_over_sqrt_sb", "s/sqrt(s+b)"),
        ]:
            assert shown(page, output) == pytest.approx(figures["significance"][key]["value"], rel=1e-9)
        assert shown(page, "complete") == pytest.approx(figures["quoted_significance"]["value"], rel=1e-12)
        assert shown(page, "complete") < shown(page, "asimov")
        b = figures["background_yield"]
        assert shown(page, "sigma") == pytest.approx(math.hypot(b["error"], 0.2 * b["value"]))
    includes = "statistical uncertainty of the simulated background and the background_uncertainty of 20%"
    assert page.inner_text(".explained").count(includes) == 1

    page.select_option(".explorer select", "2")
    field(page, "position").fill("20")
    field(page, "prior").fill("0.01")
    signal, background = shown(page, "signal_efficiency"), shown(page, "background_efficiency")
    assert background > summary["2"]["background_efficiency"]["value"] + 0.3
    assert shown(page, "purity") == pytest.approx(signal / (signal + 99 * background))
    s, b = 300 / 99 * signal, 300 * background
    assert shown(page, "s_over_sqrt_b") == pytest.approx(s / math.sqrt(b + (0.2 * b) ** 2))


def test_a_typed_cut_or_efficiency_moves_the_cut(page, summary):
    page.select_option(".explorer select", "_first")
    field(page, "cut").fill("1")  # The other Fisher discriminant has this cut.
    assert shown(page, "purity") == pytest.approx(summary["2"]["purity"]["value"])
    assert field(page, "cut_message").inner_text() == ""
    field(page, "cut").fill("1.0001")
    assert "are for 1, the nearest cut" in field(page, "cut_message").inner_text()
    field(page, "cut").fill("−1e200")
    assert shown(page, "background_efficiency") == 1
    field(page, "signal_goal").fill("90%")
    assert shown(page, "signal_efficiency") == pytest.approx(0.9, abs=0.01)
    field(page, "background_goal").fill("0.05")
    assert shown(page, "background_efficiency") == pytest.approx(0.05, abs=0.01)
    assert field(page, "caution").inner_text() == ""
    field(page, "background_goal").fill("0.005")
    assert "Too few background" in field(page, "caution").inner_text()


def test_the_axis_is_numbered_and_the_marker_stands_at_the_cut(page):
    page.select_option(".explorer select", "_first")
    ticks = page.locator(".explorer .tick").all()
    assert len(ticks) >= 3
    for tick in ticks[1:-1]:
        field(page, "cut").fill(tick.text_content())
        assert float(page.get_attribute("line.cut", "x1")) == pytest.approx(float(tick.get_attribute("x")))


def test_scores_that_pile_up_at_the_ends_get_a_logit_axis(visit, results, tmp_path):
    cuts = [0, 1e-4, 0.01, 0.5, 0.99, 0.9999, 1]
    columns = {"signal_efficiency": [1, 1, 0.99, 0.9, 0.5, 0.1, 0], "purity_error": [0] * 7}
    columns |= {"background_efficiency": [1, 0.9, 0.5, 0.1, 0.01, 0, 0], "is_logit": True}
    curve = {"cuts": cuts, "index": 3, "signal_error": [0] * 7, "background_error": [0] * 7, **columns}
    explorer = {"signal_prior": 0.5, "signal_yield": None, "classifiers": {"a": curve}}
    page = visit(written(tmp_path, stored_arc(results), explorer=explorer))
    assert "logit scale" in page.text_content(".explorer .x-label")
    ticks = page.locator(".explorer .tick").all()
    assert [tick.text_content() for tick in ticks] == ["0.0001", "0.01", "0.5", "0.99", "0.9999"]
    assert page.evaluate("axisTicks({is_logit: true}, -7, 12).at(-1)[1]") == "1−10⁻¹⁰"
    for cut, tick in zip(cuts[1:], ticks, strict=False):
        field(page, "cut").fill(str(cut))
        assert float(page.get_attribute("line.cut", "x1")) == pytest.approx(float(tick.get_attribute("x")))
    ticks[1].click()
    assert field(page, "cut").input_value() == "0.01"


def test_a_shown_cut_is_never_below_the_stored_one(page):
    cuts = [-1 / 3, 0, 1e-9 / 3, 0.19, 1 / 3, 0.9999912345, 0.9999923456, 123456.789]
    texts = page.evaluate("(cuts) => cuts.map((_, i) => cutText(cuts, i))", cuts)
    assert texts[:5] == ["-0.3333", "0", "3.334e-10", "0.19", "0.3334"]
    for cut, text, following in zip(cuts, texts, [*cuts[1:], 123500], strict=True):
        assert cut <= float(text) <= following


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("prior", ["0", "1", "abc", "", "-0.1", "100%", "0,2"]),
        ("cut", ["", "0x1", "1e999", "5%"]),
        ("signal_goal", ["1.5", "1 2"]),
        ("background_goal", ["-1"]),
    ],
)
def test_text_that_is_not_valid_is_marked_and_leaves_no_old_numbers(page, name, texts):
    before = field(page, "purity").inner_text()
    for text in texts:
        field(page, name).fill(text)
        field(page, name).press("Enter")
        field(page, name).blur()
        assert (field(page, name).input_value(), field(page, name).get_attribute("aria-invalid")) == (
            text,
            "true",
        )
        assert "must be a number" in page.inner_text(".message.invalid")
        assert {field(page, key).inner_text() for key in ("purity", "s", "complete", "asimov")} == {"–"}
        field(page, "start").click()
        assert field(page, "purity").inner_text() == before
        assert page.locator("[aria-invalid=true], .invalid").count() == 0


def test_the_arrow_keys_take_small_steps(page):
    for name, key in [("prior", "ArrowUp"), ("log_odds", "ArrowRight")]:
        field(page, "prior").fill("0.2")
        field(page, name).press(key)
        assert 0.2 < float(field(page, "prior").input_value()) < 0.25
    field(page, "prior").fill("0.9999")
    field(page, "prior").press("ArrowUp")
    assert 0.9999 < float(field(page, "prior").input_value()) < 1
    for name in ("cut", "signal_goal", "background_goal"):
        before = float(field(page, name).input_value())
        field(page, name).press("ArrowUp")
        assert before < float(field(page, name).input_value()) <= before + 0.2


@pytest.mark.parametrize("how", ["back", "reload", "link"])
def test_the_controls_and_the_numbers_agree_on_coming_back(page, summary, how):
    page.select_option(".explorer select", "2")
    field(page, "prior").fill("0.5")
    if how == "reload":
        page.reload()
    else:
        page.goto("about:blank") if how == "back" else page.click(".sidebar [href='#provenance']")
        page.go_back()
    figures = summary[field(page, "classifier").input_value()]
    prior = float(field(page, "prior").input_value())
    s, b = (
        prior * figures["signal_efficiency"]["value"],
        (1 - prior) * figures["background_efficiency"]["value"],
    )
    assert float(field(page, "cut").input_value()) == figures["cut"]
    assert shown(page, "purity") == pytest.approx(s / (s + b), rel=1e-3)
    assert float(field(page, "log_odds").input_value()) == pytest.approx(
        math.log10(prior / (1 - prior)), abs=0.05
    )


def test_a_section_of_the_first_release_is_shown(visit, results, summary, tmp_path):
    study = stored_arc(results)
    explorer = study.section["explorer"]
    kept = ("cuts", "signal_efficiency", "background_efficiency", "signal_error", "background_error", "index")
    explorer["classifiers"] = {"best": {key: explorer["classifiers"]["best"][key] for key in kept}}
    plots = [plot for part in study.section["parts"] for b in part["blocks"] for plot in b.get("plots", [])]
    for plot in plots:
        plot.pop("description", None)
    page = visit(written(tmp_path, study))
    assert field(page, "purity").inner_text() in page.inner_text("#study-arc > .table")
    assert shown(page, "asimov") == pytest.approx(summary["best"]["significance"]["asimov"]["value"])
    assert page.get_attribute("img", "alt") in page.inner_text(".plots figcaption").replace("\xa0", " ")


@pytest.mark.parametrize(("cuts", "first"), [([None, 0.5], "−∞"), ([0.5, 1e308], "0.5"), ([0, 1e-30], "0")])
def test_the_explorer_serves_a_constant_score_without_yields(visit, results, tmp_path, cuts, first):
    columns = {"signal_efficiency": [1, 0], "background_efficiency": [1, 0], "purity_error": [0, None]}
    curve = {"cuts": cuts, "index": 0, "signal_error": [0, 0], "background_error": [0, 0], **columns}
    explorer = {"signal_prior": 0.5, "signal_yield": None, "classifiers": {"__proto__": curve}}
    page = visit(written(tmp_path, stored_arc(results), explorer=explorer))
    assert (field(page, "cut").input_value(), shown(page, "purity")) == (first, 0.5)
    assert page.locator(".explorer .tick").count() >= 2
    field(page, "cut").press("ArrowUp")
    assert (shown(page, "signal_efficiency"), field(page, "purity").inner_text()) == (0, "–")


def test_every_plot_and_table_can_be_downloaded_without_javascript(visit, results):
    page = visit(java_script_enabled=False)
    links = page.locator("a[download]")
    files = [path for ending in ("pdf", "csv", "tex") for path in results.glob(f"*/*/*.{ending}")]
    assert {link.get_attribute("title") for link in links.all()} == {
        path.relative_to(results).as_posix() for path in files
    }
    for label in ("Figure 1.1 as PDF", "Table 1.1 as CSV", "Table 2.1 as LaTeX"):
        link = page.get_by_role("link", name=f"Download {label}")
        with page.expect_download() as download:
            link.click()
        assert download.value.path().read_bytes() == (results / link.get_attribute("title")).read_bytes()
    assert "needs JavaScript" in page.inner_text(".explorer")
    assert not page.is_visible(".panel")
    assert page.is_visible(".sidebar [href='#study-pair/1']")


def test_the_page_is_light_enough_for_the_default_configs_40_plots_to_stay_under_6_mb(results):
    n_plots = len(list(results.glob("*/plots/*.pdf")))
    assert 40 * (results / "report.html").stat().st_size / n_plots < 6e6


def test_a_study_opens_with_its_answer_table_and_warnings(page):
    opening = page.evaluate(
        "[...document.getElementById('study-pair').children].map((each) => each.className)"
    )
    assert opening[1:4] == ["lead", "table", "attention"]  # Its p-value is poor.
    assert page.inner_text("#study-pair .lead") in page.inner_text("#answers")
    page.click("#answers [href='#study-pair/warnings']")
    expect(page.locator("#study-pair .attention")).to_be_in_viewport()


def test_the_contents_stay_in_view_follow_the_reader_and_unfold_a_part(page):
    assert page.evaluate("all('nav a').every(targetOf)")
    folded = page.get_attribute(".part:not([open])", "id")
    page.click(".sidebar [href='#study-arc']")
    page.click(f".sidebar [href='#{folded}']")
    assert page.get_attribute(f"[id='{folded}']", "open") is not None
    here = page.locator(".sidebar [aria-current=location]")
    expect(here).to_have_attribute("href", f"#{folded}")
    page.evaluate("document.getElementById('study-pair/1').scrollIntoView()")
    expect(here).to_have_attribute("href", "#study-pair/1")
    expect(here).to_be_in_viewport()


def test_on_a_phone_the_contents_are_a_menu_and_wide_tables_keep_their_names(visit):
    page = visit(viewport=PHONE)
    page.click(".bar summary")
    page.click(".bar [href='#study-arc/explorer']")
    expect(page.locator(".bar summary")).to_contain_text("arc › Cut explorer")
    expect(page.locator(".bar summary")).to_be_in_viewport()
    assert not page.is_visible(".bar ul")

    ranking = page.locator(".table:has([title='arc/tables/ranking.csv'])")
    expect(ranking.locator(".scroll-hint")).to_be_visible()
    assert ranking.locator(".scroll").evaluate("(box) => ((box.scrollLeft = 1e4), box.scrollLeft)") > 100
    name = ranking.locator("tbody th").first
    assert name.inner_text() == "best"
    assert name.bounding_box()["x"] == pytest.approx(ranking.bounding_box()["x"], abs=1)
    assert ranking.locator(".scroll").get_attribute("tabindex") == "0"
    page.set_viewport_size({"width": 1600, "height": 900})
    expect(page.locator("#study-arc > .table .scroll-hint")).to_be_hidden()


def test_a_table_that_nearly_fits_takes_smaller_type_and_does_not_scroll(visit):
    page = visit(viewport={"width": 1600, "height": 900})
    ranking = page.locator(".table:has([title='arc/tables/ranking.csv'])")
    full_width = ranking.locator("table").bounding_box()["width"]
    page.set_viewport_size({"width": round(full_width), "height": 900})
    assert ranking.bounding_box()["width"] < full_width
    assert ranking.locator(".scroll").evaluate("(box) => box.scrollWidth <= box.clientWidth")


def test_the_keyboard_reaches_the_contents_and_everything_has_a_name(page):
    for _ in range(4):  # The link that skips the contents, the summary, the study, and its first part.
        page.keyboard.press("Tab")
    assert page.get_attribute(":focus", "href").startswith("#study-arc/")
    tree = page.locator("main").aria_snapshot()
    roles = re.findall(r"- '?(img|textbox|slider|combobox|button|link)( \")?", tree)
    assert {role for role, _ in roles} == {"img", "textbox", "slider", "combobox", "button", "link"}
    assert [role for role, name in roles if not name] == []
    assert min(len(image.get_attribute("alt").split()) for image in page.locator("img").all()) > 4


def test_printing_keeps_the_configs_and_the_folded_parts(visit):
    page = visit(java_script_enabled=False)
    folded = page.locator("main details:not([open]) > :not(summary)")
    visible = "(all) => all.map((each) => each.checkVisibility())"
    assert set(folded.evaluate_all(visible)) == {False}
    page.emulate_media(media="print")
    assert set(folded.evaluate_all(visible)) == {True}
    assert "background_uncertainty: 0.2" in page.inner_text("#provenance")

    page = visit()  # For older browsers, a script unfolds the parts and folds them again.
    n_folded = page.locator("main details:not([open])").count()
    for event, count in [("beforeprint", 0), ("afterprint", n_folded)]:
        page.evaluate("(type) => dispatchEvent(new Event(type))", event)
        assert page.locator("main details:not([open])").count() == count


def test_only_marked_names_are_in_code_type(visit, results, tmp_path):
    page = visit(written(tmp_path, stored_arc(results), answer=f"<code>{NASTY}</code> {code(NASTY)}"))
    assert page.locator(".lead code").all_text_contents() == [NASTY]
    assert page.text_content(".lead") == f"<code>{NASTY}</code> {NASTY}"


def test_names_stay_text_and_the_page_fits_a_phone(page, results):
    assert page.title() == NASTY
    assert page.inner_text("h1") == NASTY
    assert page.locator("tbody :is(td, th)", has_text=NASTY).count() >= 2
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator("img").count() == len(list(results.glob("*/plots/*.png")))

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    for ending, safe in [("csv", "'=<script>"), ("tex", r"=\textless{}script")]:
        texts = [path.read_text() for path in results.glob(f"*/tables/*.{ending}")]
        assert (
            sum(text.count(safe) for text in texts) == sum(text.count("document.title") for text in texts) > 0
        )
