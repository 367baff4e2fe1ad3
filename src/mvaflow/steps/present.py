"""Draws a study's plots, and writes its tables and its section of the report."""

from importlib import import_module
from pathlib import Path

from mvaflow.jsonfiles import write_json
from mvaflow.plots.saving import plot_style, save_plot
from mvaflow.report.stored import section_record, tables_in
from mvaflow.report.tables import to_csv, to_latex
from mvaflow.results import StudyResults
from mvaflow.steps.job import Job


def present(job: Job) -> None:
    kind = job.options["kind"]
    results = StudyResults(job.options["name"], job.options["study"], _published_files(job))
    section = import_module(f"mvaflow.report.{kind}").section(results)

    (job.output / "tables").mkdir()
    for table in tables_in(section):
        (job.output / "tables" / f"{table.name}.csv").write_bytes(to_csv(table).encode())
        (job.output / "tables" / f"{table.name}.tex").write_bytes(to_latex(table).encode())

    (job.output / "plots").mkdir()
    with plot_style(job.options["style"]):
        figures = import_module(f"mvaflow.plots.{kind}").figures(results)
        plots = [save_plot(plot, job.output / "plots") for plot in figures]
    write_json(job.output / "section.json", section_record(section, plots))


def _published_files(job: Job) -> dict[str, Path]:
    files = {}
    for index, names in job.options["published"].items():
        for source, name in names.items():
            path = job.inputs[index] / source
            for file in path.rglob("*") if path.is_dir() else [path]:
                if file.is_file():
                    files[(name / file.relative_to(path)).as_posix()] = file
    return dict(sorted(files.items()))
