"""What names mean while files are scored: the models' definitions, and those that the user adds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mvaflow.errors import InputError
from mvaflow.events.readers import InputTable
from mvaflow.events.tables import refuse_redefined
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.definitions import Definitions, needed
from mvaflow.models.predictor import Predictor


class ScoringDefinitions:
    def __init__(self, predictors: Sequence[Predictor], define: Mapping[str, str]) -> None:
        self._predictors = predictors
        self._own = {}
        for name, text in define.items():
            holders = self._holders(name)
            if any(predictor.inputs.define[name] != text for predictor in holders):
                raise InputError(f"define: {name} has another meaning in {holders[0].name}. Rename it.")
            if not holders:
                self._own[name] = self._with_stored(parse(text))
        self._added = Definitions(self._own)

    def completed(self, predictor: Predictor) -> Predictor:
        """With the added definitions in place of the columns of their names."""
        inputs = predictor.inputs
        return replace(predictor, inputs=inputs.with_needed(map(self._added.expand, inputs.needed)))

    def parse(self, text: str) -> Formula:
        return self._added.expand(self._with_stored(parse(text)))

    def check(self, table: InputTable, texts: Iterable[str]) -> None:
        """`texts` are the user's formulas. A model's own features always follow its definitions."""
        used = [name for text in texts for name in parse(text).names if self._holders(name)]
        refuse_redefined(table, [*self._own, *used])
        for predictor in map(self.completed, self._predictors):
            names = {name for formula in predictor.inputs.needed for name in formula.required_names}
            for name in predictor.inputs.by_sample:
                if name == predictor.parameter and name in names and name not in table:
                    raise InputError(
                        f"{predictor.name} needs a value of {name}. Give it with --parameter, or with "
                        "'parameter' in the apply study."
                    )
                if name in names and name not in table:
                    raise InputError(
                        f"{predictor.name} needs {name}, which its samples defined in different ways, and "
                        f"{table.source} has no such {table.column_word}. Say what it is with "
                        f"--define {name}=FORMULA, or with 'define' in the apply study."
                    )

    def _holders(self, name: str) -> list[Predictor]:
        return [predictor for predictor in self._predictors if name in predictor.inputs.define]

    def _with_stored(self, formula: Formula) -> Formula:
        meanings = {}
        for name in filter(self._holders, formula.names):
            first, *others = holders = self._holders(name)
            one, *rest = ({n: p.inputs.define[n] for n in needed(p.inputs.define, [name])} for p in holders)
            for other, meaning in zip(others, rest, strict=True):
                if meaning != one:
                    raise formula.error(
                        f"uses {name}, which {first.name} and {other.name} define differently"
                    )
            meanings[parse(quote(name)).root] = first.inputs.definitions.parse(quote(name)).root
        return formula.replace(meanings)
