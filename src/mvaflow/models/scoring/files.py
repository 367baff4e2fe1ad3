"""Scores files chunk by chunk, one output row for each input row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import xxhash

from mvaflow.arrays import IntArray
from mvaflow.config.candidates import Best
from mvaflow.config.friends import Friend
from mvaflow.errors import InputError
from mvaflow.events.candidates import Candidates
from mvaflow.events.columns import Column
from mvaflow.events.elements import ElementRows, gives_lists
from mvaflow.events.readers import FileOptions, InputTable, ReadingOptions, open_file
from mvaflow.events.rereading import are_among
from mvaflow.events.rows import Rows
from mvaflow.events.selection import CutFlow
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.sentinels import by_pattern
from mvaflow.models.predictor import Predictor
from mvaflow.models.recognition import TrainingMatches
from mvaflow.models.scoring.cautions import too_good
from mvaflow.models.scoring.definitions import ScoringDefinitions
from mvaflow.progress import progress
from mvaflow.remote.files import File, file_in

_AS_IT_IS = FileOptions()


class Scorer:
    """Makes the output's columns, and counts what it has seen.

    Events that fail `selection` keep their rows, with NaN as their scores. `keep` has columns or formulas.
    A file with events that trained a single split is an error, unless `allow_training_events` is set.
    Models with `for_each` give a list for each row. With `best`, a collision's other candidates get NaN too.
    """

    def __init__(
        self,
        predictors: Sequence[Predictor],
        selection: Sequence[str],
        keep: Sequence[str],
        threads: int,
        allow_training_events: bool = False,
        define: Mapping[str, str] | None = None,
        best: Best | None = None,
        event_id: Sequence[str] = (),
    ) -> None:
        self._definitions = ScoringDefinitions(predictors, define or {})
        self.predictors = list(map(self._definitions.completed, predictors))
        self.keep, self.threads = keep, threads
        self.cuts = [self._definitions.parse(text) for text in selection]
        self.columns = [name for predictor in predictors for name in predictor.columns.values()]
        for name, count in Counter([*keep, *self.columns]).items():
            if count > 1:
                raise InputError(f"Two columns of the output would be named {name!r}.")
        self._candidates = self._find_candidates(best, event_id)
        self.n_events = self.n_scored = 0
        self.n_missing: Counter[str] = Counter()
        """By feature: the scored events that lack it."""
        self.n_unseen: Counter[str] = Counter()
        """By categorical feature: the scored events whose value some model was not trained on."""
        self.n_training: Counter[str] = Counter()
        """By model: the scored events that trained it."""
        self._allow_training_events = allow_training_events
        self._types: dict[str, np.dtype] = {}

    def _find_candidates(self, best: Best | None, event_id: Sequence[str]) -> Candidates:
        first, *others = self.predictors
        for other in others:
            if other.inputs.for_each != first.inputs.for_each:
                raise InputError(
                    f"{first.name} and {other.name} do not have the same for_each. Apply them one at a time."
                )
        for_each, read = first.inputs.for_each, self._definitions.parse
        if event_id and (for_each or not best):
            raise InputError("event_id serves only to find the best candidate among a file's entries.")
        if best is None:
            return Candidates(for_each)
        if not (for_each or event_id):
            raise InputError(
                "To find the best candidate, name the columns that identify a collision with --event-id, or "
                "with 'event_id' in the apply study."
            )
        return Candidates(for_each, read(best.formula), bool(best.lowest), (), tuple(map(read, event_id)))

    def chunks(
        self,
        file: Path | str,
        options: ReadingOptions = _AS_IT_IS,
        friends: Sequence[Friend] = (),
        folder: Path = Path(),
    ) -> Iterator[dict[str, Column]]:
        path = file_in(folder, str(file))
        needed = [formula for predictor in self.predictors for formula in predictor.inputs.needed]
        candidates = self._candidates
        names = candidates.best.names if candidates.best else ()
        needed += [parse(quote(name)) for name in names if name not in self.columns]
        # Whichever model a sentinel was declared for, it is no value to select on.
        missing = by_pattern(*(predictor.inputs.missing for predictor in self.predictors))
        with (
            open_file(folder, str(file), options, self.threads, friends) as table,
            progress(path.name, table.n_rows or 0) as advance,
        ):
            if options.columns is None and table.kind not in ("ROOT", "Parquet"):
                self._require_same_positions(table)
            matches, n_training = self._training_matches(), Counter[str]()

            def note(model: str, count: int) -> None:
                """For a model in a definition. Several formulas may meet the same events."""
                n_training[model] = max(n_training[model], count)

            kept = {
                text: self._definitions.parse(quote(text) if text in table else text) for text in self.keep
            }
            self._definitions.check(table, [formula.text for formula in [*self.cuts, *kept.values()]])
            table.absent = {
                name
                for predictor in self.predictors
                for name in predictor.inputs.may_be_absent
                if name not in table
            }.difference(*(formula.required_names for formula in [*needed, *self.cuts, *kept.values()]))
            for chunk in candidates.chunks(table, needed + self.cuts, kept.values()):
                read = replace(candidates.entries(chunk, table, missing), on_training_events=note)
                rows = candidates.rows(read)
                copied = {name: self._kept(rows, name, formula, path) for name, formula in kept.items()}
                passed = CutFlow(self.cuts, replace(candidates, best=None)).apply(read)
                scores = _lined_up(self._score(passed, matches), passed, rows)
                if candidates.best:
                    scores, passed = self._only_best(scores, passed, read)
                self.n_events += len(read)
                self.n_scored += _count_entries(passed.entries)
                advance(len(read) if table.n_rows else 0)
                yield copied | scores
        n_training.update({name: found.count() for name, found in matches.items()})
        for name, count in n_training.items():
            if count and not self._allow_training_events:
                raise InputError(
                    f"{path}: {too_good(name, count)} To score them anyway, pass --allow-training-events, "
                    "or set 'allow_training_events: true' in the apply study."
                )
            self.n_training += Counter({name: count})

    def _only_best(
        self, scores: dict[str, Column], passed: Rows, read: Rows
    ) -> tuple[dict[str, Column], Rows]:
        """The outputs are columns to the formula that chooses."""
        rows = self._candidates.rows(replace(read, columns={**read.columns, **scores}))
        best = self._candidates.best_of(rows.take(are_among(rows, passed.ids)))
        values = {name: best.floats(parse(quote(name))) for name in scores}
        return _lined_up(values, best, rows), best

    def _require_same_positions(self, table: InputTable) -> None:
        """Without names, one column more or less may have moved all the others."""
        if table.has_names or table.renamed:
            return
        for predictor in self.predictors:
            if (expected := list(predictor.inputs.by_position)) and expected != table.columns:
                raise InputError(
                    f"{table.source} has {len(table.columns)} columns without names, and {predictor.name} "
                    f"was trained on {len(expected)}: {', '.join(expected)}. Say which is which with "
                    "--columns, or with 'columns' in the apply study."
                )

    def _training_matches(self) -> dict[str, TrainingMatches]:
        """By model. Those of one study share their events, and so a counter."""
        counters: dict[tuple[object, ...], TrainingMatches] = {}
        return {
            predictor.name: counters.setdefault(
                (predictor.features, xxhash.xxh3_64_digest(predictor.known[0].trained_once.data)), matches
            )
            for predictor in self.predictors
            if (matches := predictor.training_matches())
        }

    def _score(self, rows: Rows, matches: dict[str, TrainingMatches]) -> dict[str, np.ndarray]:
        scores: dict[str, np.ndarray] = {}
        n_missing: dict[str, int] = {}
        n_unseen = Counter[str]()
        waiting = set(matches.values())
        # The models of one study share their features.
        for inputs, predictors in groupby(self.predictors, lambda predictor: predictor.inputs):
            try:
                x, folds = inputs.evaluate(rows)
            except InputError as error:
                hint = "If such events are to have no score, exclude them with a selection."
                raise InputError(f"{str(error).rstrip('.')}. {hint}") from None
            absent = np.isnan(x)
            counts = [_count_entries(rows.entries[each]) for each in absent.T] if absent.any() else []
            for predictor in predictors:
                own = predictor.candidate_folds(rows, inputs, self.threads) if folds is None else folds
                if (counter := matches.get(predictor.name)) and counter in waiting:
                    waiting.remove(counter)
                    counter.add(x, self.threads)
                outputs = predictor.score(x, own, self.threads, entries=rows.entries)
                scores |= {column: outputs[output] for output, column in predictor.columns.items()}
                n_missing |= dict(zip(predictor.features, counts, strict=False))
                n_unseen |= Counter(predictor.count_unseen(x))
        self.n_missing.update(n_missing)
        self.n_unseen.update(n_unseen)
        return scores

    def _kept(self, rows: Rows, name: str, formula: Formula, source: File) -> Column:
        if not isinstance(rows, ElementRows):
            return self._copy(rows, name, formula, source)
        if not gives_lists(formula, rows.events.columns):
            return self._copy(rows.events, name, formula, source)
        whole = rows.whole_lists()
        return whole.as_lists(self._copy(whole, name, formula, source))

    def _copy(self, rows: Rows, name: str, formula: Formula, source: File) -> np.ndarray:
        """A column as it is, in the type that it first had; a formula's values as reals."""
        if not formula.column:
            return rows.floats(formula).astype(np.float64)
        values = replace(rows, missing=()).evaluate(formula).values
        # Neither ROOT nor CSV writers take half precision.
        own = np.dtype(np.float32) if values.dtype == np.float16 else np.result_type(values.dtype)
        first = self._types.setdefault(name, own)
        if values.dtype == first or {values.dtype.kind, first.kind} <= {"U", "T"}:
            return values
        if {values.dtype.kind, first.kind}.isdisjoint("UT"):
            with np.errstate(all="ignore"):
                converted = values.astype(first)
                exact = np.array_equal(converted.astype(values.dtype), values, equal_nan=True)
            if exact and np.array_equal(converted < 0, values < 0):
                return converted
        raise InputError(
            f"{source}: {name} holds {values.dtype.name} values that do not fit the {first.name} "
            f"of earlier rows. If they are numbers, keep float({formula.text})."
        )


def _count_entries(entries: IntArray) -> int:
    """The elements of a list share theirs."""
    return int(np.count_nonzero(np.diff(entries, prepend=-1)))


def _lined_up(scores: dict[str, np.ndarray], scored: Rows, rows: Rows) -> dict[str, Column]:
    """The scores of some of the `rows`, for all of them, and as lists if they are elements."""
    if len(scored) < len(rows):
        at = np.searchsorted(rows.ids, scored.ids)
        for name, values in scores.items():
            scores[name] = np.full(len(rows), np.nan)
            scores[name][at] = values
    if isinstance(rows, ElementRows):
        return {name: rows.as_lists(values) for name, values in scores.items()}
    return scores
