"""Rows of a study's events under a systematic variation, weighted for evaluation."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, join_files
from mvaflow.events.sample import Fold, VariedEvents
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.shifts import Paired
from mvaflow.studies.shared.events.rows import WeightedRows


class VariedRows:
    """The rows of a part of the split, fold by fold: a fold's nominal rows, and then its incoming ones.

    A row that has left the selection stays, with no weight. All are scaled up by the factors of the nominal
    part, so that a variation keeps its effect on the yields.
    """

    def __init__(
        self, nominal: WeightedRows, varied: VariedEvents, folds: Mapping[int, Fold], is_test: bool
    ) -> None:
        """`nominal` has the test rows of the `folds`, or their training rows."""
        events, incoming = nominal.events, varied.incoming
        self._pieces = {
            i: (
                fold.test if is_test else fold.train,
                incoming.in_part(i, is_test) if incoming else fold.test[:0],
            )
            for i, fold in folds.items()
        }
        self._nominal, self._varied = nominal, varied

        def joined(of_nominal: FloatArray, name: str) -> FloatArray:
            return self._joined(name, of_nominal, getattr(incoming, name, None))

        sample = self.sample = joined(events.sample, "sample")
        weight = joined(events.weight if varied.weight is None else varied.weight, "weight")
        self.y = joined(events.y if varied.y is None else varied.y, "y")
        self.is_signal: BoolArray = self.y == 1
        self.sampling = Sampling(
            weight * nominal.factors.take(sample), joined(events.collisions, "group"), nominal.strata(sample)
        )
        if incoming and incoming.counts_for.any():
            self._give_own_totals(joined(np.zeros(len(events.y)), "counts_for"))

    def _give_own_totals(self, counts_for: FloatArray) -> None:
        """Other files that are scaled to a total are a stratum of their own, numbered beyond the samples.

        Without yields that total is the nominal one, whose fluctuation therefore cancels too.
        """
        nominal, is_own = self._nominal, counts_for > 0
        n_samples = len(nominal.events.sample_names)
        fixed = np.array(nominal.fixed_yields or [False] * n_samples)
        fixed[self.sample[is_own]] |= not nominal.events.weights_are_yields
        numbers, before = (np.arange(n_samples) + 1) * fixed, nominal.events.sample[nominal.rows]
        self._before = replace(self._before, stratum=numbers[before])
        stratum = np.where(is_own, n_samples + 1 + self.sample, numbers[self.sample])
        self.sampling = replace(self.sampling, stratum=stratum, counts_for=np.where(is_own, counts_for, 1))

    @property
    def fold(self) -> IntArray:
        """The number of each row's fold."""
        return np.repeat(list(self._pieces), [len(rows) + len(new) for rows, new in self._pieces.values()])

    @property
    def origin(self) -> IntArray:
        """Each row's number among the study's events, or −1 for one that has come in."""
        return np.concatenate(
            [a for rows, new in self._pieces.values() for a in (rows, np.full(len(new), -1))]
        )

    @cached_property
    def _before(self) -> Sampling:
        nominal = self._nominal.sampling
        group = self._nominal.rows if nominal.group is None else nominal.group
        return replace(nominal, group=group, variance_factor=1.0)

    def column(self, name: str) -> Column:
        """A feature or a spectator, as the variation has it."""
        events, varied, incoming = self._nominal.events, self._varied, self._varied.incoming
        if name in events.features:
            j = events.features.index(name)
            return self._joined(name, varied.columns.get(name, events.x[:, j]), incoming and incoming.x[:, j])
        if incoming and name not in incoming.spectators:
            raise InputError(
                f"variations.{varied.source}: the events that it brings in have no {name}. It must be one of "
                "the study's spectators, and the variation's files must have its columns."
            )
        of_nominal = varied.spectators.get(name, events.spectators[name])
        return self._joined(name, of_nominal, incoming and incoming.spectators[name])

    def _joined(self, name: str, of_nominal: Column, of_incoming: Column | None) -> Column:
        of_incoming = of_nominal[:0] if of_incoming is None else of_incoming
        return join_files(
            name, [a for rows, new in self._pieces.values() for a in (of_nominal[rows], of_incoming[new])]
        )

    @property
    def paired(self) -> Paired:
        """The rows of all classes."""
        return Paired(self._before, self.sampling)

    def of_class(self, is_signal: bool) -> tuple[Paired, BoolArray, BoolArray]:
        """The class's rows, and which of the nominal and of the varied rows they are."""
        before, after = self._nominal.is_signal == is_signal, self.is_signal == is_signal
        return Paired(self._before.take(before), self.sampling.take(after)), before, after
