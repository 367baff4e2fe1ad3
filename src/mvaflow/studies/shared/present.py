"""Draws a study's plots, and writes its tables and its section of the report."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from mvaflow.config.base import Study
from mvaflow.config.style import Style
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.report.plots.saving import plot_style, save_plot
from mvaflow.report.plots.style import Plot
from mvaflow.report.results import StudyResults
from mvaflow.report.stored import section_record, tables_in
from mvaflow.report.tables import to_csv, to_latex


def present(job: Job) -> None:
    kind = job.options["kind"]
    options = getattr(import_module(f"mvaflow.studies.{kind}.options"), job.options["options_class"])
    study = options.model_validate(job.options["study"])
    results = study_results(kind, job.options["name"], study, _published_files(job))
    section = import_module(f"{study.package(kind)}.report").section(results)

    (job.output / "tables").mkdir()
    for table in tables_in(section):
        (job.output / "tables" / f"{table.name}.csv").write_bytes(to_csv(table).encode())
        (job.output / "tables" / f"{table.name}.tex").write_bytes(to_latex(table).encode())

    (job.output / "plots").mkdir()
    write_json(job.output / "section.json", section_record(section, _draw(job, results)))


def study_results(kind: str, name: str, study: Study, files: Mapping[str, Path]) -> StudyResults:
    """Reads summary.json as the `Summary` of the kind's summary.py."""
    summary = read_record(files["summary.json"], import_module(f"{study.package(kind)}.summary").Summary)
    return StudyResults(name, study, summary, files)


def _draw(job: Job, results: StudyResults) -> list[dict[str, Any]]:
    """Matplotlib holds the GIL, so the figures are shared out among forked processes, where that is safe."""
    figures = import_module(f"{results.options.package(job.options['kind'])}.plots").figures
    n_shares = job.threads if sys.platform == "linux" and threading.active_count() == 1 else 1
    style = Style.model_validate(job.options["style"])
    draw_share = partial(_draw_share, figures, results, style, job.output / "plots", n_shares)
    forks = multiprocessing.get_context("fork")
    with plot_style(style), ProcessPoolExecutor(max(n_shares - 1, 1), forks) as pool:
        others = [pool.submit(draw_share, share) for share in range(1, n_shares)]
        plots = draw_share(0)
        for other in others:
            plots |= other.result()
    return [plots[index] for index in sorted(plots)]


def _draw_share(
    figures: Callable[[StudyResults], Iterator[Plot]],
    results: StudyResults,
    style: Style,
    folder: Path,
    n_shares: int,
    share: int,
) -> dict[int, dict[str, Any]]:
    mine = islice(enumerate(figures(results)), share, None, n_shares)
    return {index: save_plot(plot, folder, style) for index, plot in mine}


def _published_files(job: Job) -> dict[str, Path]:
    files = {}
    for index, names in job.options["published"].items():
        for source, name in names.items():
            path = job.inputs[index] / source
            for file in path.rglob("*") if path.is_dir() else [path]:
                if file.is_file():
                    files[(name / file.relative_to(path)).as_posix()] = file
    return dict(sorted(files.items()))
