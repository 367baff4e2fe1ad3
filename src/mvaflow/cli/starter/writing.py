"""The text of a first config."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mvaflow.cli.starter.classes import Source, find_classes, named_place, trees_of
from mvaflow.cli.starter.survey import Survey, survey
from mvaflow.errors import InputError
from mvaflow.remote.files import File, RemoteFile
from mvaflow.remote.urls import full_url
from mvaflow.studies.shared.events.report import by_reason

_WIDTH = 100
_START = """\
# Paths are relative to this file.
results: results
seed: 1

classification:
  analysis:
"""
_GENERATED = """\
    # For your own events, write {files: [signal.root], tree: Events}, or run
    # mvaflow init signal.root background.root
    signal: {generate: arc, n_events: 2000}
    background: {generate: arc, n_events: 2000}

    # Columns, formulas such as sqrt(x1^2 + x2^2), or patterns such as x*.
    features: [x1, x2, x3]
"""
_END = """
    # Each event is scored by the one of five models that never saw it. {test: 0.5} trains a single model.
    split: {folds: 5}

    # The purity assumes as much signal as background, unless the samples have yields or you set:
    # signal_prior: 0.1

    classifiers:
      fisher: {method: fisher}
      mlp: {method: mlp}
      bdt: {method: gradient_boosting}
      # best: {method: auto}    # slower, and usually the strongest
"""


def write_config(
    names: Sequence[Path | str],
    output: Path,
    label: str | None,
    signal: Sequence[str] = (),
    skip_lines: int = 0,
) -> list[str]:
    """Write the config, and return the lines that tell the user what was decided."""
    if output.exists() or output.is_symlink():
        raise InputError(f"{output} exists, and init never overwrites. Name another file with -o.")
    files = list(map(named_place, map(str, names)))
    if (label or signal) and not files:
        raise InputError(f"{'--label' if label else '--signal'} needs a file that holds the background.")
    study, said = _GENERATED, ["The events are generated."]
    if files:
        classes = [
            replace(each, skip_lines=skip_lines) for each in find_classes(files, label, signal, skip_lines)
        ]
        sources = dict(zip(("signal", "background"), classes, strict=True))
        found = survey(*sources.values())
        study, said = _study(sources, found, output.parent), _decisions(sources, found)
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        file.write(_START + study + _END)
    return [*said, "", f"Wrote {output}. Look it over, then run: mvaflow run {shlex.quote(str(output))}"]


def _scalar(text: str) -> str:
    is_word = re.fullmatch(r"(\.\./|/)*[A-Za-z_][\w./-]*", text, re.ASCII)
    is_keyword = text.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return text if is_word and not is_keyword else json.dumps(text, ensure_ascii=False)


def _list(key: str, texts: Iterable[str], indent: int) -> str:
    """On one line if that fits, and else with an item on each, so that one is easily taken out."""
    margin, items = " " * indent, [_scalar(text) for text in texts]
    line = f"{margin}{key}: [{', '.join(items)}]"
    return (
        line if len(line) <= _WIDTH else "\n".join([f"{margin}{key}:", *(f"{margin}  - {i}" for i in items)])
    )


def _missing(found: Survey) -> str:
    if isinstance(found.missing, list):
        return str(found.missing)
    return "{" + ", ".join(f"{_scalar(name)}: {values}" for name, values in found.missing.items()) + "}"


def _left_out(left_out: Mapping[str, str], most: int) -> list[str]:
    return [f"{names} ({reason})" for names, reason in by_reason(left_out, most)]


def _study(sources: Mapping[str, Source], found: Survey, folder: Path) -> str:
    lines = []
    for side, source in sources.items():
        paths = [_as_written(path, folder) for path in source.files]
        lines += [f"    {side}:", _list("files", paths, 6)]
        options = {"tree": source.tree, "selection": source.selection, "weight": found.weight}
        lines += [f"      skip_lines: {source.skip_lines}"] * (source.skip_lines > 0)
        lines += [f"      {key}: {_scalar(value)}" for key, value in options.items() if value]
        lines.append(
            "      # yield: 100    # the expected number of events, for the purity and significances"
        )
    if found.define:
        lines += [
            "",
            "    # Four-vectors by falling pT. A later definition can select some: jets[pt(jets) > 30].",
        ]
        lines += ["    define:", *(f"      {name}: {text}" for name, text in found.define.items())]
    lines += ["", "    # Columns, formulas such as log(pt) or Jet_pt[0], or patterns such as jet_*."]
    lines.append(_list("features", found.features, 4))
    for text in _left_out(found.left_out, 30):
        lines += textwrap.wrap(
            f"Left out: {text}",
            _WIDTH,
            initial_indent="    # ",
            subsequent_indent="    #   ",
            break_long_words=False,
        )
    if found.categorical:
        lines += [
            "",
            "    # These features are names, with no order.",
            _list("categorical", found.categorical, 4),
        ]
    if found.missing:
        lines += ["", "    # These values stand for a missing one.", f"    missing: {_missing(found)}"]
    if found.event_id:
        lines += [
            "",
            "    # Rows of one collision stay together in every split.",
            _list("event_id", found.event_id, 4),
        ]
    return "\n".join(lines) + "\n"


def _as_written(path: File, folder: Path) -> str:
    if isinstance(path, RemoteFile):
        return full_url(path.url)  # The config is the one place that needs the credentials.
    if path.is_absolute():
        return str(path)
    # Resolved, since '..' from a linked folder leads to the parent of its target.
    return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())


def _decisions(sources: Mapping[str, Source], found: Survey) -> list[str]:
    lines = []
    for side, source in sources.items():
        tree = f", tree {source.tree}" if source.tree else ""
        selection = f", where {source.selection}" if source.selection else ""
        lines.append(f"{side.capitalize()}: {', '.join(map(str, source.files))}{tree}{selection}")
    used = {source.tree for source in sources.values()}
    if None not in used and (unused := [t for t in trees_of(sources["signal"].files[0]) if t not in used]):
        lines.append(f"Trees that are not read: {', '.join(unused)}")
    lines.append(f"Features: {len(found.features)}")
    facts: dict[str, Sequence[object]] = {
        "Objects": list(found.define),
        "Categorical": found.categorical,
        "Weight": [found.weight] if found.weight else [],
        "Missing": [_missing(found).strip("[]")] if found.missing else [],
        "Event ID": found.event_id,
    }
    lines += [f"{what}: {', '.join(map(str, values))}" for what, values in facts.items() if values]
    return lines + [f"Left out: {text}" for text in _left_out(found.left_out, 6)]
