"""The boosting engine. Its scikit-learn estimators load on first use, so that jobs need not import them."""

from importlib import import_module
from typing import Any

__all__ = ["AdaBoostClassifier", "GradientBoostingClassifier", "GradientBoostingRegressor"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # By name, so that the keys of the steps that use the engine do not follow scikit-learn's version.
    return getattr(import_module("mvaflow.boosting.estimators"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
