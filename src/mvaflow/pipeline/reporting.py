"""The last task of a run: finding out how each study fared, and writing the report from the store."""

import contextlib
from typing import Any

from mvaflow.atomic import write_atomically
from mvaflow.config.writing import config_text
from mvaflow.digests import digest_file, digest_value
from mvaflow.errors import InputError
from mvaflow.jsonfiles import plain, read_json
from mvaflow.pipeline.orders import REPORT, ReportOrder, StepOrder, publishing_task
from mvaflow.pipeline.shards import is_shard
from mvaflow.pipeline.state import RunState
from mvaflow.pipeline.store.artifacts import Store
from mvaflow.pipeline.store.code import fingerprint
from mvaflow.pipeline.store.publish import current_version
from mvaflow.pipeline.store.versions import Version, provenance
from mvaflow.report.marks import with_marks
from mvaflow.report.page import FailedStudy, ShownStudy, render_page

_STAMP = "report.stamp"
_SIGNATURE = b'<meta name="generator" content="mvaflow">'
_NOT_RUN = "It was not run to its end, since the run stopped at another failure."


def failures(state: RunState) -> dict[str, str]:
    """Why each study that has failed in this run did."""
    found = {}
    for study in state.read_order(REPORT).headings:
        task = publishing_task(study)
        if cause := _first_failure(state, [task, *state.read_order(task).needs]):
            found[study] = cause
    return found


def _first_failure(state: RunState, tasks: list[str]) -> str | None:
    """A shard whose job was stopped has had no later job to pass its failure to."""
    if cause := next(filter(None, map(state.failure, tasks)), None):
        return cause
    for order in (state.read_order(task) for task in tasks if not state.product(task)):
        if isinstance(order, StepOrder) and (
            cause := _first_failure(state, list(filter(is_shard, order.needs)))
        ):
            return cause
    return None


def outcomes(state: RunState) -> dict[str, Version | str]:
    """For each study of the run, the version that was published, or why there is none."""
    failed = failures(state)
    return {
        study: failed.get(study)
        or (state.product(publishing_task(study)) and current_version(state.store, study))
        or _NOT_RUN
        for study in state.read_order(REPORT).headings
    }


def read_section(store: Store, version: Version) -> dict[str, Any]:
    return with_marks(read_json(store.root / version.files["section.json"]["source"]))


def shown_study(store: Store, version: Version, heading: str) -> ShownStudy:
    return ShownStudy(
        name=version.study,
        title=version.options.get("title") or version.study,
        kind=heading,
        section=read_section(store, version),
        files={name: store.root / file["source"] for name, file in version.files.items()},
        version=version.id,
        settings=version.settings,
        inputs=provenance(store, version, "files"),
        libraries=provenance(store, version, "libraries"),
        config=config_text(version.settings, version.kind, version.study, version.options),
    )


def write_report(state: RunState) -> None:
    token, order = state.token(), state.read_order(REPORT)
    studies = outcomes(state)
    shown = [
        FailedStudy(name, outcome)
        if isinstance(outcome, str)
        else shown_study(state.store, outcome, order.headings[name])
        for name, outcome in studies.items()
    ]
    page = render_page(order.title, order.config, shown).encode()
    complete = all(isinstance(outcome, Version) for outcome in studies.values())
    with state.publishing:
        if state.token() == token:
            write_atomically(state.report, page, state.store.scratch)
            write_atomically(state.folder / _STAMP, _stamp(state, order) if complete else b"")
            if complete:  # The receipt is a copy, which `snakemake --report` embeds.
                write_atomically(state.receipt(REPORT), page)


def report_is_current(state: RunState, order: ReportOrder) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return state.receipt(REPORT).exists() and (state.folder / _STAMP).read_bytes() == _stamp(state, order)
    return False


def _stamp(state: RunState, order: ReportOrder) -> bytes:
    """What the report was made from, and what came out."""
    versions = [version.id for study in order.headings if (version := current_version(state.store, study))]
    code = fingerprint(["mvaflow.report.page", "mvaflow.report.templates"])
    return digest_value([plain(order), versions, code, digest_file(state.report)]).encode()


def check_report_path(state: RunState) -> None:
    path = state.report
    if path.exists() and not (state.folder / _STAMP).exists() and _SIGNATURE not in path.read_bytes():
        raise InputError(
            f"{path} is in the way, and mvaflow did not write it. Move it, or set another `results`."
        )
