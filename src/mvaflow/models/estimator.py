"""A user's own scikit-learn estimator, kept in skops' format."""

import io
import json
import warnings
import zipfile
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.models.base import Model, require, require_array

_SCHEMA = "schema.json"


def skops_io() -> ModuleType:
    try:
        import skops.io
    except ImportError:
        raise InputError("'method: estimator' needs skops: pip install 'mvaflow[estimator]'") from None
    return skops.io


@dataclass(frozen=True, eq=False)
class Estimator(Model):
    """The result of the estimator's `response` method; of predict_proba, the signal's column."""

    runs_code: ClassVar[bool] = True

    archive: IntArray
    """The bytes of the skops file."""
    response: str
    odds: float = 1.0
    """Multiplies a probability's odds, to give it other priors than the estimator was trained with."""

    @classmethod
    def of(cls, estimator: Any, response: str, odds: float = 1.0) -> "Estimator":
        return cls(np.frombuffer(_renumbered(skops_io().dumps(estimator)), np.uint8), response, odds)

    @cached_property
    def estimator(self) -> Any:
        skops, content = skops_io(), self.archive.tobytes()
        try:
            return skops.loads(content, trusted=skops.get_untrusted_types(data=content))
        except Exception as error:
            raise InputError(f"the stored estimator cannot be rebuilt here: {error}") from error

    def predict(self, x: FloatArray) -> FloatArray:
        with warnings.catch_warnings():
            # LightGBM invents names for the columns, and then misses them.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            result = np.asarray(getattr(self.estimator, self.response)(np.array(x, np.float64)), np.float64)
        if self.response != "predict_proba":
            return result.reshape(len(x))
        signal = result[:, 1]
        return signal if self.odds == 1 else self.odds * signal / (self.odds * signal + (1 - signal))

    def check(self, n_features: int) -> None:
        require_array("archive", self.archive, None, kinds="u")
        require(self.response in ("predict_proba", "decision_function", "predict"), "its response is unknown")


def _renumbered(content: bytes) -> bytes:
    """skops names objects by their addresses in memory. Counting them gives the same bytes in every run."""
    numbers: dict[Any, int] = {}
    files: dict[str, str] = {}
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        members = set(old.namelist())

        def renumber(state: dict[str, Any]) -> dict[str, Any]:
            if "__id__" in state:
                state["__id__"] = numbers.setdefault(state["__id__"], len(numbers) + 1)
            if isinstance(name := state.get("file"), str) and name in members:
                state["file"] = files.setdefault(name, f"{len(files)}.{name.rpartition('.')[2]}")
            return state

        new.writestr(
            zipfile.ZipInfo(_SCHEMA), json.dumps(json.loads(old.read(_SCHEMA), object_hook=renumber))
        )
        for name, new_name in files.items():
            new.writestr(zipfile.ZipInfo(new_name), old.read(name))
    return result.getvalue()
