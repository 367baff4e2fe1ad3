"""The boosting engine. Its scikit-learn estimators load on first use, so that jobs need not import them."""

from typing import Any

__all__ = ["AdaBoostClassifier", "GradientBoostingClassifier", "GradientBoostingRegressor"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mvaflow.boosting import estimators

    return getattr(estimators, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
