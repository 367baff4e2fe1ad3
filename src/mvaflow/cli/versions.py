"""`mvaflow history`, `diff` and `restore`."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from mvaflow.errors import InputError

Results = Annotated[Path, typer.Option("--results", "-r", help="The results folder.")]
Study = Annotated[str, typer.Argument(help="The study's name.")]
_LOST = "an artifact is missing or damaged, which `mvaflow verify` names"


def history(
    study: Annotated[str | None, typer.Argument(help="The study's name. [default: all studies]")] = None,
    results: Results = Path("results"),
) -> None:
    """List a study's versions, and what changed in each."""
    from mvaflow.pipeline.store.artifacts import Store
    from mvaflow.pipeline.store.comparison import compare
    from mvaflow.pipeline.store.publish import current_version
    from mvaflow.pipeline.store.versions import Version, histories, read_version

    store = Store(results)
    for versions in histories(store, study):
        print(versions.study)
        current = current_version(store, versions.study)
        previous: Version | None = None
        for number, path in versions.paths().items():
            version = read_version(path)
            changes = compare(store, previous, version) if previous else {}
            what = ", ".join(aspect for aspect, changed in changes.items() if changed)
            # Dates stay out of stored files, so this is the file system's.
            date = datetime.fromtimestamp(path.stat().st_mtime).strftime("%Y-%m-%d %H:%M")
            mark = "  (published)" if version == current else ""
            news = f"new {what or 'files'}" if previous else "first"
            if None in changes.values():
                news += f", and perhaps more: {_LOST}"
            print(f"{number:4}  {version.id}  {date}  {news}{mark}")
            previous = version


def diff(
    study: Study,
    old: Annotated[
        str | None, typer.Argument(help="A version's number or id. [default: the second latest]")
    ] = None,
    new: Annotated[str | None, typer.Argument(help="A version's number or id. [default: the latest]")] = None,
    results: Results = Path("results"),
) -> None:
    """Show what changed between two versions: options, inputs, code and numbers."""
    from mvaflow.pipeline.store.artifacts import Store
    from mvaflow.pipeline.store.comparison import compare
    from mvaflow.pipeline.store.versions import histories

    store = Store(results)
    [versions] = histories(store, study)
    numbers = [str(number) for number in versions.paths()]
    if old is None and len(numbers) == 1:
        raise InputError(f"{study} has only one version.")
    old, new = old or numbers[-2], new or numbers[-1]
    print(f"{study}, from version {old} to {new}")
    for aspect, changes in compare(store, versions.find(old), versions.find(new)).items():
        print(f"{aspect}:{f' unknown: {_LOST}' if changes is None else '' if changes else ' the same'}")
        for key, (before, after) in (changes or {}).items():
            same = _short(before) == _short(after)
            print(
                f"  {key}: {_short(before)} -> {_short(after)}{' (they differ beyond what is shown)' * same}"
            )


def _short(value: Any) -> str:
    if isinstance(value, Mapping) and isinstance(value["value"], float) and isinstance(value["error"], float):
        return f"{value['value']:.6g} ± {value['error']:.3g}"
    text = "none" if value is None else f"{value:.6g}" if isinstance(value, float) else json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."


def restore(
    study: Study,
    version: Annotated[str, typer.Argument(help="A number or id from `mvaflow history`.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder. [default: STUDY-VERSION]")
    ] = None,
    results: Results = Path("results"),
) -> None:
    """Write an earlier version's config, report and files to a new folder."""
    from mvaflow.pipeline.restoring import restore_version
    from mvaflow.studies.registry import HEADINGS

    folder = output or Path(f"{study}-{version}")
    restore_version(results, study, version, folder, HEADINGS)
    print("Wrote", ", ".join(map(str, sorted(folder.iterdir()))))
