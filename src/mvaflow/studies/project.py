"""Loads and checks a config, and plans its run."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from mvaflow import __version__
from mvaflow.config.document import Document, read_document
from mvaflow.config.messages import validation_message
from mvaflow.errors import InputError
from mvaflow.pipeline.plan import RunPlan
from mvaflow.studies.planning import plan_studies
from mvaflow.studies.registry import HEADINGS, KINDS, Config, config_model, results_folder


@dataclass(frozen=True)
class Project:
    """A checked config, and where it is."""

    config: Config
    path: Path

    def plan(self, present: bool = True) -> RunPlan:
        """Without `present`, the studies get no plots, tables or report section."""
        config, folder = self.config, self.path.absolute().parent
        return RunPlan(
            studies=plan_studies(config, present),
            folder=folder,
            results=results_folder({"results": config.results}, folder),
            config_name=self.path.name,
            title=config.title,
            settings=config.model_dump(include={"seed", "style"}) | {"mvaflow": __version__},
            headings=HEADINGS,
        )


def load_project(path: Path, files_pending: bool = False) -> Project:
    return check_project(read_document(path), path, files_pending)


def check_project(document: Document, path: Path, files_pending: bool = False) -> Project:
    """With `files_pending`, other rules of a workflow may yet make the files that the config names."""
    data, folder = document.data, path.absolute().parent
    if not isinstance(data, dict):
        raise InputError(f"{path}: a config holds keys and values. `mvaflow init` writes one to start from.")
    # A section whose studies are all commented out is an empty one.
    data = {key: value for key, value in data.items() if not (key in KINDS and value is None)}
    model = config_model(frozenset(KINDS.keys() & data.keys()))
    try:
        config = model.model_validate(data, context={"folder": folder, "files_pending": files_pending})
    except ValidationError as error:
        raise InputError(validation_message(error.errors(), document, path)) from None
    return Project(config, path)
