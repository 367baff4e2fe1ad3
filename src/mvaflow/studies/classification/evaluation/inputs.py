"""What the evaluation of every classifier starts from: the events, and the artifacts of earlier steps."""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.working_points import WorkingPoint
from mvaflow.events.sample import Fold
from mvaflow.metrics.selection import Expectation
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.evaluation.spectators import BackgroundSpectators, background_spectators
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows


@dataclass(frozen=True)
class EvaluationInputs:
    job: Job
    folds: list[Fold]
    test: WeightedRows
    """The test rows of all folds."""
    first: dict[str, WeightedRows]
    """The first fold's "train" and "test" rows."""
    expected: Expectation
    points: dict[str, WorkingPoint]
    spectators: BackgroundSpectators

    def out_of_fold(self, classifier: str, fold: int) -> FloatArray:
        """The scores of a fold's training events, on that fold's own scale."""
        return np.load(self.job.inputs[f"out_of_fold/{classifier}/{fold}"] / "out_of_fold.npy")

    def expected_at(self, cut: float | str | None) -> Expectation:
        """With the significance to quote at this cut or working point: its own, or else the study's."""
        if not isinstance(cut, str):
            return self.expected
        point, study = self.points[cut], self.expected
        own = point.simulation_statistics
        return replace(
            study,
            formula=point.formula or study.formula,
            simulation_statistics=study.simulation_statistics if own is None else own,
        )


def load_inputs(job: Job) -> EvaluationInputs:
    stored = load_study_events(job.inputs)
    events, folds = stored.events, stored.folds
    first = {"train": stored.rows(folds[0].train), "test": stored.rows(folds[0].test)}
    test = first["test"] if len(folds) == 1 else stored.rows(np.concatenate([fold.test for fold in folds]))
    signal, background = (float(events.weight[events.y == label].sum()) for label in (1, 0))
    points = {name: WorkingPoint.model_validate(point) for name, point in job.options["working_points"]}
    emptied = [s for s in stored.description.samples if s.side == "background" and not s.n_events]
    expected = Expectation(
        job.options["signal_prior"],
        (signal, background) if events.weights_are_yields else None,
        job.options["background_uncertainty"],
        next((point.formula for point in points.values() if point.formula), "asimov"),
        job.options["simulation_statistics"],
        float(np.linalg.norm([sample.last_weight for sample in emptied])),
    )
    names = [name for name in events.spectators if name not in job.options["event_id"]]
    return EvaluationInputs(job, folds, test, first, expected, points, background_spectators(test, names))
