"""Trains any method on categorical features, which it gets as indicators and as effects.

Levels are ordered by their numbers of events and then by their first rows, never by their names or codes. So
other names for the same values give the very same model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.learning import Encoding
from mvaflow.events.columns import narrowest_float
from mvaflow.events.levels import UNSEEN
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.categories import moved
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds, independent_events
from mvaflow.learning.level_effects import expected, level_effects, on_additive_scale, outcomes
from mvaflow.memory import require_memory
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.base import Model, predict
from mvaflow.models.categories import Select
from mvaflow.models.composite import Pipeline
from mvaflow.models.levels import MISSING, Encode, LevelTable, UnlessUnseen
from mvaflow.models.linear import Linear
from mvaflow.models.transforms import Impute
from mvaflow.seeds import derive_seed
from mvaflow.wording import listed, ticked

_FEW_LEVELS = 8
"""So many are told apart by indicators alone."""
_MOST_INDICATORS = 64
_RAREST = 5
"""Among few levels, one with fewer events counts as unseen."""
_FREQUENT, _FREQUENT_SHARE = 30, 0.002
"""Among many levels, one needs so many effective events of each class, and this share, for an indicator.

Nothing shrinks what a linear method learns from an indicator, so one of few events adds mostly noise.
"""
_ENOUGH_RARE = 0.02
"""With this share of the events in levels of a few events, a method learns what to do with an unseen one."""
_FALLBACK_EVENTS = 20_000


@dataclass(frozen=True)
class _Feature:
    table: LevelTable
    """Without its effects."""
    rows: IntArray
    """Each training event's, in the table."""
    names: list[str]
    """Of its columns."""
    has_effects: bool
    is_ranked: bool
    """Few levels' effects are given as ranks. Those are alike in all folds, so no cut divides a level."""
    needs_fallback: bool


def _names(data: TrainingSet, feature: str, codes: FloatArray) -> list[str]:
    levels = data.categorical[feature]
    return [levels.names[at] if at >= 0 else "(missing)" for at in levels.positions(codes)]


def _feature(data: TrainingSet, name: str, encoding: Encoding, has_classes: bool) -> _Feature:
    column = data.features.index(name)
    codes, first, counts = np.unique(
        np.nan_to_num(data.x[:, column], nan=MISSING), return_index=True, return_counts=True
    )
    order = np.lexsort((first, -counts))
    codes, counts = codes[order].astype(np.float64), counts[order]
    is_ranked = len(codes) <= _FEW_LEVELS and encoding == "effects"
    has_effects = len(codes) > _FEW_LEVELS or is_ranked
    if not has_effects:
        n_indicators = max(int(np.sum(counts >= _RAREST)), 1)
        codes = codes[:n_indicators]
    elif encoding == "wide":
        fewest = min(effective_events(data.weight[rows]) for rows in data.class_rows(has_classes))
        share = counts / len(data.y)
        frequent = (share * fewest >= _FREQUENT) & (share >= _FREQUENT_SHARE)
        n_indicators = min(int(frequent.sum()), _MOST_INDICATORS)
    else:
        n_indicators = 0
    names = [f"{name} is {level}" for level in _names(data, name, codes[:n_indicators])]
    if has_effects:
        by_class = has_classes and len(data.classes) > 2
        kind = "rank" if is_ranked else "effect"
        names += [f"{kind} of {name}{f' on {c}' * by_class}" for c in (data.classes if by_class else [""])]
    codes = np.append(codes, UNSEEN)
    order = np.argsort(codes)
    indicator = np.where(order < n_indicators, order, -1)
    table = LevelTable(column, codes[order], indicator, n_indicators, np.zeros((len(codes), 0)))
    learns_unseen = has_effects and counts[counts < _RAREST].sum() >= _ENOUGH_RARE * len(data.y)
    return _Feature(table, table.rows(data.x), names, has_effects, is_ranked, not learns_unseen)


def _ranks(effect: FloatArray, unseen_row: int) -> FloatArray:
    return np.searchsorted(np.sort(np.delete(effect, unseen_row)), effect).astype(np.float64)


@dataclass(frozen=True)
class Encoder:
    """The encoding that one training set gives."""

    data: TrainingSet
    features: Sequence[_Feature]
    has_classes: bool
    seed: int
    threads: int

    @classmethod
    def of(
        cls, data: TrainingSet, encoding: Encoding, has_classes: bool, seed: int, threads: int
    ) -> "Encoder":
        names = [name for name in data.features if name in data.categorical]
        features = [_feature(data, name, encoding, has_classes) for name in names]
        return cls(data, features, has_classes, derive_seed(seed, "levels"), threads)

    @cached_property
    def _kept(self) -> IntArray:
        return np.flatnonzero([name not in self.data.categorical for name in self.data.features])

    def _with(self, features: Sequence[_Feature], effects: Sequence[FloatArray]) -> TrainingSet:
        """The plain features, and then each of these with its events' `effects`."""
        data = self.data
        names = (*(data.features[j] for j in self._kept), *(name for f in features for name in f.names))
        require_memory(
            data.x.nbytes + 2 * len(data.y) * len(names) * data.x.itemsize,
            f"Encoding the categorical features of {len(data.y):,} events as {len(names):,} inputs",
            "Use fewer categorical features, or fewer events.",
        )
        parts = [data.x[:, self._kept]]
        for feature, own in zip(features, effects, strict=True):
            parts += [feature.table.indicators(feature.rows), own]
        x = np.concatenate(parts, axis=1, dtype=narrowest_float(parts[:1]))
        return replace(data, features=names, x=x, categorical={})

    @cached_property
    def _for_pilot(self) -> TrainingSet:
        data = replace(self, features=[f for f in self.features if not f.has_effects]).without_effects()
        return data if self.has_classes else on_additive_scale(data)

    def _effects(self, rows: IntArray) -> list[FloatArray]:
        """For each feature, codes × outcomes, from these events alone."""
        effects = [feature.table.effects for feature in self.features]
        if not any(feature.has_effects for feature in self.features):
            return effects
        part = self._for_pilot.take(rows)
        y, mean = outcomes(part, self.has_classes), expected(part, self.has_classes, self.seed, self.threads)
        for i, feature in enumerate(self.features):
            if feature.has_effects:
                level, n = feature.rows[rows], len(feature.table.codes)
                by_outcome = [
                    level_effects(level, n, *own, part.weight, self.has_classes)
                    for own in zip(y.T, mean.T, strict=True)
                ]
                if feature.is_ranked:
                    by_outcome = [_ranks(effect, feature.table.unseen_row) for effect in by_outcome]
                effects[i] = np.column_stack(by_outcome).astype(np.float32).astype(np.float64)
        return effects

    @cached_property
    def _out_of_fold(self) -> list[FloatArray]:
        """For each feature, events × outcomes. No event's collision has a part in its own values."""
        data = self.data
        values = [np.zeros((len(data.y), len(f.names) - f.table.n_indicators)) for f in self.features]
        if any(own.size for own in values) and independent_events(data, self.has_classes) > 1:
            # Without regard to the classes, so that no label can even move its event to another fold.
            for fold in cross_validation_folds(data, self.seed, has_classes=False):
                for own, feature, table in zip(values, self.features, self._effects(fold.train), strict=True):
                    own[fold.test] = table[feature.rows[fold.test]]
        return values

    def training_set(self) -> TrainingSet:
        return self._with(self.features, self._out_of_fold)

    def notes(self, encode: Encode) -> Iterator[str]:
        for feature, table in zip(self.features, encode.tables, strict=True):
            if feature.is_ranked and table.effects.shape[1] == 1:
                name, rows = self.data.features[table.column], np.argsort(table.effects[:, 0], kind="stable")
                rows = rows[rows != table.unseen_row]
                ranks = zip(_names(self.data, name, table.codes[rows]), table.effects[rows, 0], strict=True)
                shown = (f"{rank:g} for {ticked(level)}" for level, rank in ranks)
                yield f"The model sees each value of {ticked(name)} as a rank: {listed(shown)}."

    def without_effects(self) -> TrainingSet:
        """With indicators alone, which know nothing of the labels."""
        features = [replace(f, names=f.names[: f.table.n_indicators]) for f in self.features]
        return self._with(features, [np.zeros((len(self.data.y), 0))] * len(features))

    def transform(self, rows: IntArray | None = None) -> Encode:
        """For events other than these training rows, or than all. It stays within what the method saw."""
        effects = self._effects(np.arange(len(self.data.y)) if rows is None else rows)
        tables = (
            replace(feature.table, effects=table.clip(seen.min(axis=0), seen.max(axis=0)))
            for feature, table, seen in zip(self.features, effects, self._out_of_fold, strict=True)
        )
        return Encode(self._kept, tuple(tables))


def fit_encoded(
    data: TrainingSet,
    encoding: Encoding,
    has_classes: bool,
    seed: int,
    threads: int,
    fit: Callable[[TrainingSet], Fitted],
) -> Fitted:
    """`fit` behind the encoding. An unseen value is scored as if its feature had not been given."""
    encoder = Encoder.of(data, encoding, has_classes, seed, threads)
    encoded, encode = encoder.training_set(), encoder.transform()
    fitted = fit(encoded).noting(*encoder.notes(encode))
    closed = tuple(feature.table for feature in encoder.features if feature.needs_fallback)
    fallbacks = _fallbacks(encoder, encoded, fitted, fit) if closed else {}

    def whole(model: Model) -> Model:
        known = Pipeline((encode,), model)
        if model not in fallbacks:
            return known
        return UnlessUnseen(closed, known, Pipeline((encode,), fallbacks[model]))

    if held_out := fitted.held_out:
        # An event's out-of-fold score must not come from an effect that its own label is in.
        models = [
            Pipeline((encoder.transform(np.flatnonzero(held_out.number != i)),), model)
            for i, model in enumerate(held_out.models)
        ]
        held_out = replace(held_out, models=models)
        fitted = replace(
            fitted, held_out=held_out, out_of_fold=held_out.scores(data.x, held_out.number, threads)
        )
    companions = {name: whole(model) for name, model in fitted.companions.items()}
    return replace(fitted, model=whole(fitted.model), companions=companions)


def _fallbacks(
    encoder: Encoder, encoded: TrainingSet, fitted: Fitted, fit: Callable[[TrainingSet], Fitted]
) -> dict[Model, Model]:
    """For each output's model, one that does without the features that need a fallback."""
    widths = [len(feature.names) for feature in encoder.features]
    is_open = np.repeat([not feature.needs_fallback for feature in encoder.features], widths)
    columns = np.flatnonzero(np.append(np.ones(len(encoded.features) - len(is_open), bool), is_open))
    rows, weight = _some(encoded, encoder.has_classes, encoder.seed)
    part, names = replace(encoded.take(rows), weight=weight), tuple(encoded.features[j] for j in columns)
    if not (np.fmax.reduce(part.x) > np.fmin.reduce(part.x))[columns].any():  # Nothing else is known.
        mean = np.average(predict(fitted.model, part.x), axis=0, weights=weight)
        none = Impute(np.zeros(part.x.shape[1]), np.zeros(0, np.int64))
        constant = Linear(np.zeros((part.x.shape[1], *mean.shape)), mean if mean.shape else float(mean))
        return {fitted.model: Pipeline((none,), constant)}
    other = fit(replace(part, features=names, x=part.x.take(columns, axis=1)))
    pairs = {model: other.companions[name] for name, model in fitted.companions.items()}
    pairs[fitted.model] = moved(other.model, (fitted.cut or 0.0) - (other.cut or 0.0))
    return {model: Pipeline((Select(columns),), fallback) for model, fallback in pairs.items()}


def _some(data: TrainingSet, has_classes: bool, seed: int) -> tuple[IntArray, FloatArray]:
    """Rows that stand for all, and their weights. Each class keeps its total."""
    strata, weight, kept = data.class_rows(has_classes), data.weight.copy(), []
    for rows in strata:
        some = np.random.default_rng(seed).permutation(rows)[: _FALLBACK_EVENTS // len(strata)]
        if not weight[some].sum() > 0:
            some = rows
        weight[some] *= weight[rows].sum() / weight[some].sum()
        kept.append(some)
    rows = np.sort(np.concatenate(kept))
    return rows, weight[rows] / weight[rows].mean()
