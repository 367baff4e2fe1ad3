"""A study's data, as far as they decide their bins."""

from collections.abc import Collection, Mapping
from pathlib import Path

from mvaflow.config.parameter import point_label
from mvaflow.errors import InputError
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from mvaflow.studies.shared.templates.bins import Rows


def data_rows(inputs: Mapping[str, Path], names: Collection[str], value: float | None) -> Rows:
    """With these classifiers, features and spectators, from a job's `data` and `score_data/<classifier>`."""
    data = load_data(inputs["data"])
    scored = {
        name.removeprefix("score_data/"): load_data_scores(folder)
        for name, folder in inputs.items()
        if name.startswith("score_data/")
    }
    output = "score" if value is None else point_label(value)
    columns = {**dict(zip(data.description.features, data.x.T, strict=True)), **data.spectators}
    columns |= {name: scores.outputs[output] for name, scores in scored.items()}
    for name in names:
        if name not in columns:
            raise InputError(f"the data have no {name}, which a fit's variable or regions use.")
    # Every classifier sends an event to the same fold.
    return Rows({name: columns[name] for name in names}, next(iter(scored.values())).fold)
