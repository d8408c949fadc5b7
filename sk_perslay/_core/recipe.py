"""Let the output of a step say which steps made it, so that a bound can tell when they have changed."""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from .objects import describe


class _Carrier(np.ndarray):
    """An array takes no attribute, so it becomes a view of this one, which does."""


def _carrier(X: Any) -> Any:
    X = X.data if sp.issparse(X) else X
    return X.base if isinstance(X, np.ndarray) else X


def recipe_of(X: Any) -> list[str]:
    """Describe the steps whose ``fit_transform`` made this very object. A copy or a part has none."""
    return getattr(_carrier(X), "_recipe", [])


def stamped(output: Any, X: Any, step: Any) -> Any:
    """Note that ``step.fit_transform(X)`` made ``output``, and with which arguments. Return ``output``."""
    step._fitted_as = describe(step)
    recipe = [*recipe_of(X), step._fitted_as]
    if isinstance(output, np.ndarray):
        output = output.view(_Carrier).view(np.ndarray)
    elif sp.issparse(output):
        output.data = output.data.view(_Carrier).view(np.ndarray)
    with suppress(AttributeError):  # A list takes none.
        object.__setattr__(_carrier(output), "_recipe", recipe)
    return output
