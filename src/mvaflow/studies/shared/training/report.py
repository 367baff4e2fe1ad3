"""What each classifier or regressor learnt and chose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mvaflow.config.base import Study
from mvaflow.report.blocks import Figures, Part, Table, code
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_number
from mvaflow.studies.shared.phrases import heading, stored_note
from mvaflow.studies.shared.training.learnt import Info, Learnt, learnt
from mvaflow.wording import counted

_NEGATIVE_WEIGHTS = {
    "signed": "The training used negative weights with their sign.",
    "reweighted": (
        "For the training, the weights were replaced by positive ones that give the same distributions."
    ),
}


def method_parts(
    results: StudyResults[Study, object],
    n_folds: int,
    infos: Mapping[str, Info],
    details: Mapping[str, Sequence[str | Table]] | None = None,
) -> Iterator[Part]:
    """A folded part for each method that has something to tell. `details` holds more blocks, by name."""
    which = ", in the first fold" * (n_folds > 1)
    for name, info in infos.items():
        if blocks := [*_blocks(results, name, learnt(info)), *(details or {}).get(name, [])]:
            yield Part(f"Inside {code(name)}{which}", blocks, folded=True)


def _blocks(
    results: StudyResults[Study, object], name: str, model: Learnt
) -> Iterator[str | Table | Figures]:
    yield from map(stored_note, model.notes)
    if model.iterations is not None:
        yield f"The final model is the result of {counted(model.iterations, 'training iteration')}."
    if model.negative_weights:
        yield _NEGATIVE_WEIGHTS[model.negative_weights]
    if model.coefficients is not None:
        caption = stored_note(model.equation)
        if model.separation is not None:
            caption += (
                f" Fisher's separation is J = {format_number(model.separation)}. It is the squared distance "
                "between the two classes' mean scores, divided by the sum of their variances."
            )
        terms = [(heading(results, term), weight) for term, weight in model.coefficients.items()]
        yield Table(
            f"coefficients-{name}", caption, ["Term", "Coefficient"], [*terms, ("offset", model.offset)]
        )
    if model.members is not None:
        yield Table(
            f"members-{name}",
            "The models in the blend, with their weights. Each loss is measured on training events that the "
            "model did not see, and lower is better.",
            ["Model", "Weight", "Loss"],
            [[code(member.name), member.weight, member.loss] for member in model.members],
        )
    if model.tree:
        yield Figures([f"tree-{name}"])
    for number, (label, part) in enumerate((model.by_class or {}).items()):
        if blocks := list(_blocks(results, f"{name}-class-{number}", replace(part, tree=None))):
            yield from (f"For the class {code(label)}:", *blocks)
    if search := model.search:
        yield Table(
            f"search-{name}",
            f"The options that were tried. They were compared by {search.folds}-fold cross-validation inside "
            "the training sample, and a lower loss is better.",
            [*map(code, search.best), search.loss, "Chosen"],
            [
                [*map(str, trial.options.values()), trial.loss, "yes" * (trial.options == search.best)]
                for trial in search.trials
            ],
        )
