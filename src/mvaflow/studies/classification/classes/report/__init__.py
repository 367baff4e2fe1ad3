"""What a study with `classes` says in the report."""

from collections.abc import Iterator
from functools import partial

from mvaflow.report.blocks import Figures, Part, Section
from mvaflow.studies.classification.classes.report import tables, verdict
from mvaflow.studies.classification.classes.report.yields import yields_attention, yields_part
from mvaflow.studies.classification.classes.results import Results
from mvaflow.studies.classification.report.tables import sample_sentence
from mvaflow.studies.classification.summary import each_model
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.events.variation_captions import VARIATIONS
from mvaflow.studies.shared.phrases import mention
from mvaflow.studies.shared.training.report import method_parts


def section(results: Results) -> Section:
    summary = results.summary
    infos = {name: entry.info for name, entry in each_model(summary.classifiers).items()}
    own = Section(
        answer=verdict.answer(summary),
        headline=tables.headline(summary),
        attention=[*yields_attention(results), *verdict.attention(summary)],
        parts=[*_parts(results), *method_parts(results, summary.n_folds, infos)],
    )
    return with_events(results, own)


def _parts(results: Results) -> Iterator[Part]:
    summary = results.summary
    sample = sample_sentence(summary.test_events, summary.n_folds)
    yield Part("Ranking", [sample, tables.ranking_table(summary), Figures(["roc*"])])
    yield Part("Efficiencies and purities", [*tables.class_tables(summary), Figures(["matrix-*"])])
    if results.options.categories:
        yield Part("Categories", [tables.category_table(summary)])
    yield Part(
        "The efficiency matrices with their uncertainties", list(tables.matrix_tables(summary)), folded=True
    )
    if summary.data:
        yield yields_part(results)
    yield Part(
        "Probabilities and overtraining",
        [Figures(["calibration*", "outputs-*"]), tables.overtraining_table(summary)],
    )
    if results.options.variations:
        yield Part("Systematic uncertainties", [VARIATIONS, *tables.systematics_tables(summary)])
    if (table := tables.sculpting_table(summary, partial(mention, results))).rows:
        yield Part("Spectators", [table, Figures(["efficiencies*"])])
    yield Part("Features", [Figures(["features*", "correlations", "importance", "boundaries*"])])
