"""What a classification study says in the report."""

from collections.abc import Iterator

from mvaflow.report.blocks import Figures, Part, Section
from mvaflow.studies.classification.report import tables, verdict
from mvaflow.studies.classification.report.categories import categories_part
from mvaflow.studies.classification.report.cut_explorer import explorer
from mvaflow.studies.classification.report.method_details import method_attention, method_blocks
from mvaflow.studies.classification.report.systematics import systematics_attention, systematics_part
from mvaflow.studies.classification.report.uniformity import uniformity_part
from mvaflow.studies.classification.results import Results
from mvaflow.studies.shared.data.report import data_attention, data_parts
from mvaflow.studies.shared.events.report import event_attention, event_parts
from mvaflow.studies.shared.training.report import method_parts


def section(results: Results) -> Section:
    summary = results.summary
    return Section(
        answer=verdict.answer(summary, results.options.working_points),
        headline=tables.headline(summary),
        attention=[*verdict.attention(results), *systematics_attention(summary), *other_attention(results)],
        parts=[*figure_parts(results), *other_parts(results)],
        explorer=explorer(results),
    )


def other_attention(results: Results) -> Iterator[str]:
    """What does not follow from the figures of merit."""
    for name, entry in results.summary.models.items():
        yield from method_attention(name, entry.method, entry.info)
    yield from data_attention(results)
    yield from event_attention(results)


def other_parts(results: Results) -> Iterator[Part]:
    models = results.summary.models
    infos = {name: entry.info for name, entry in models.items()}
    details = {
        name: method_blocks(name, each.method, each.info, results.label) for name, each in models.items()
    }
    yield from data_parts(results)
    yield from method_parts(results, results.options.split.n_folds, infos, details)
    yield from event_parts(results)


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
    yield Part("At the cut", [*tables.selection_tables(summary), Figures(["cuts*", "purity", "calibration"])])
    if points := results.options.working_points:
        folds = " The folds' scores are on one scale, so it holds for all of them." * (summary.n_folds > 1)
        method = f"Each cut was chosen on out-of-fold training scores, and measured on test events.{folds}"
        yield Part(
            "Working points",
            [method, *(tables.working_point_table(summary, *point) for point in points.items())],
        )
    yield Part("Scores and overtraining", [Figures(["outputs*"]), tables.overtraining_table(summary)])
    if summary.scan:
        yield tables.scan_part(summary.scan, summary.n_folds)
    if results.options.variations:
        yield systematics_part(summary)
    yield from uniformity_part(summary)
    if (table := tables.sculpting_table(summary)).rows:
        yield Part("Spectators", [table, Figures(["sculpting*"])])
    yield Part("Features", [Figures(["features*", "correlations", "importance", "boundaries*"])])
