"""Train a small decision tree and compile it to code that agrees with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treegen.api import (
        classify,
        compile,
        diff,
        drift,
        edit,
        entropy,
        evaluate,
        information_gain,
        predict,
        predict_proba,
        prove,
        train,
        verify,
    )
    from treegen.errors import TreegenError, Unsupported
    from treegen.estimator import TreegenClassifier as TreegenClassifier
    from treegen.estimator import TreegenRegressor as TreegenRegressor
    from treegen.formats import load, save
    from treegen.formats.nested import from_dict
    from treegen.formats.sklearn import from_sklearn as from_sklearn
    from treegen.model import Model

__version__ = "0.3.0.dev0"
# Without the names that need scikit-learn, so that `import *` works without it.
__all__ = [
    "Model",
    "TreegenError",
    "Unsupported",
    "classify",
    "compile",
    "diff",
    "drift",
    "edit",
    "entropy",
    "evaluate",
    "from_dict",
    "information_gain",
    "load",
    "predict",
    "predict_proba",
    "prove",
    "save",
    "train",
    "verify",
]

_HOMES = {
    "Model": "model",
    "TreegenClassifier": "estimator",
    "TreegenError": "errors",
    "TreegenRegressor": "estimator",
    "Unsupported": "errors",
    "from_dict": "formats.nested",
    "from_sklearn": "formats.sklearn",
    "load": "formats",
    "save": "formats",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Names load on first use, so that compiling never pays for numpy or scikit-learn."""
        if name not in __all__ and name not in _HOMES:
            raise AttributeError(f"module 'treegen' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"treegen.{_HOMES.get(name, 'api')}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
