"""What a classification study says in the report."""

from collections.abc import Iterator
from functools import partial

from mvaflow.report.blocks import Figures, Part, Section, code
from mvaflow.studies.classification.report import tables
from mvaflow.studies.classification.report.answer import answer
from mvaflow.studies.classification.report.attention import attention, each_cut
from mvaflow.studies.classification.report.categories import categories_part
from mvaflow.studies.classification.report.cut_explorer import explorer
from mvaflow.studies.classification.report.method_details import method_attention, method_blocks
from mvaflow.studies.classification.report.overtraining import overtraining_table
from mvaflow.studies.classification.report.scan import scan_part
from mvaflow.studies.classification.report.sculpting import sculpting_table
from mvaflow.studies.classification.report.systematics import systematics_part
from mvaflow.studies.classification.report.uniformity import uniformity_part
from mvaflow.studies.classification.results import Results
from mvaflow.studies.shared.data.report import data_attention, data_parts
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.phrases import heading, mention
from mvaflow.studies.shared.training.report import method_parts


def section(results: Results) -> Section:
    summary = results.summary
    found, details = answer(summary, results.options.working_points)
    own = Section(
        answer=found,
        details=details,
        headline=tables.headline(summary),
        attention=[*attention({"": summary}), *other_attention(results)],
        parts=[*figure_parts(results), *other_parts(results)],
        explorer=explorer(results),
    )
    return with_events(results, own)


def other_attention(results: Results) -> Iterator[str]:
    """What does not follow from the figures of merit."""
    for name, entry in results.summary.models.items():
        yield from method_attention(name, entry.method, entry.info)
    yield from data_attention(results)


def other_parts(results: Results) -> Iterator[Part]:
    models = results.summary.models
    infos = {name: entry.info for name, entry in models.items()}
    details = {
        name: method_blocks(name, each.method, each.info, partial(heading, results))
        for name, each in models.items()
    }
    yield from data_parts(results)
    yield from method_parts(results, results.options.split.n_folds, infos, details)


def figure_parts(results: Results) -> Iterator[Part]:
    summary = results.summary
    yield from categories_part(results)
    yield Part(
        "Ranking",
        [
            tables.sample_sentence(summary.test_events, summary.n_folds),
            tables.ranking_table(summary),
            Figures(["roc"]),
        ],
    )
    yield Part("At the cut", [*tables.selection_blocks(summary), Figures(["cuts*", "purity", "calibration"])])
    if points := results.options.working_points:
        yield tables.working_points_part(summary, points)
    yield Part("Scores and overtraining", [Figures(["outputs*"]), overtraining_table(summary)])
    if summary.scan:
        yield scan_part(summary.scan, summary.n_folds)
    if results.options.variations:
        yield systematics_part(summary)
    yield from uniformity_part(summary)
    cuts = each_cut({code(name): figures for name, figures in summary.ranked.items()})
    if (table := sculpting_table(cuts, partial(mention, results))).rows:
        yield Part("Spectators", [table, Figures(["sculpting*"])])
    yield Part("Features", [Figures(["features*", "correlations", "importance", "boundaries*"])])
