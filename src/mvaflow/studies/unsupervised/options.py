"""A study that looks for structure in events without using their labels."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from mvaflow.config.event_kinds import UnlabelledEvents
from mvaflow.config.samples import Sample, Split
from mvaflow.errors import suggest
from mvaflow.studies.shared.events.options import StudyOfEvents

MOST_CLUSTERS = 50


class Unsupervised(StudyOfEvents, UnlabelledEvents):
    """Principal components, k-means, a Gaussian mixture and an anomaly score, all on the same events."""

    split: Split = Field(default_factory=lambda: Split(folds=5))
    """The folds in which the anomaly score is computed, so that no event helps to explain itself. The
    components and the clusters use all events."""
    standardise: bool = True
    """Give each feature a standard deviation of 1 for PCA and k-means. Turn it off if they share a unit."""
    n_components: int | None = Field(None, ge=1)
    """The principal components to tabulate. The default is enough for 95% of the variance, from 2 to 10."""
    n_clusters: int | None = Field(None, ge=1, le=MOST_CLUSTERS)
    """For k-means and the mixture. By default the silhouette chooses for k-means, and BIC for the mixture."""
    max_clusters: int = Field(10, ge=2, le=MOST_CLUSTERS)
    """The most clusters to try."""
    anomaly_reference: str | None = None
    """The events that define what is normal: `background`, or a sample's name. The default is all events."""
    anomaly_bandwidth: float | None = Field(None, ge=1e-3, le=1e3)
    """The width of the anomaly score's kernel, for whitened features. The default is Scott's rule."""

    @field_validator("events", "signal", "background")
    @classmethod
    def _refuse_test_files(cls, samples: list[Sample] | None) -> list[Sample] | None:
        if any(sample.test_files for sample in samples or []):
            raise ValueError(
                "an unsupervised study takes no test_files. To score some events against others, make them "
                "two samples and name one as the anomaly_reference"
            )
        return samples

    @model_validator(mode="after")
    def _check_unsupervised(self) -> Self:
        if self.categorical:
            raise ValueError(
                "categorical: components, clusters and anomalies need distances, which names do not have. "
                "Use such a column as the label, as a spectator or in a selection"
            )
        if self.split.folds is None:
            raise ValueError("split needs folds here, since every event gets a result")
        names = dict.fromkeys(text for side, name, _ in self.samples() for text in (name, side))
        if (reference := self.anomaly_reference) is not None and reference not in names:
            raise ValueError(
                f"anomaly_reference: there is no sample {reference!r}. {suggest(reference, names)}"
            )
        return self

    def reference_samples(self) -> list[int]:
        """The numbers of the samples that define what is normal."""
        return [
            i
            for i, (side, name, _) in enumerate(self.samples())
            if self.anomaly_reference in (None, side, name)
        ]
