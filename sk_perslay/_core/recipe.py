"""Let the output of a step say which steps made it, so that a bound can tell when they have changed."""

import inspect
import re
import weakref
from contextlib import suppress
from typing import Any

import numpy as np

# These arguments govern how fast or how loudly an answer comes, and never what it is.
IDLE_ARGUMENTS = frozenset({"n_jobs", "verbose", "memory", "device", "n_threads"})

# By id, since an array takes no attribute. An entry lives as long as its object.
_recipes: dict[int, list[str]] = {}


def describe(value: Any) -> str:
    """Write a step and its arguments in a way that is the same in every process.

    Defaults are left out, so that an argument which a later release adds changes nothing.
    """
    if hasattr(value, "get_params") and not isinstance(value, type):
        defaults = {name: p.default for name, p in inspect.signature(type(value)).parameters.items()}
        former = getattr(value, "_former_defaults", {})  # A stored step is written as it was then.
        arguments = value.get_params(deep=False) | {name: getattr(value, name) for name in former}
        given = {name: describe(part) for name, part in sorted(arguments.items())}
        defaults |= former
        changed = [
            f"{name}={text}"
            for name, text in given.items()
            if name not in IDLE_ARGUMENTS and text != describe(defaults.get(name))
        ]
        return f"{type(value).__name__}({', '.join(changed)})"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, set | frozenset):
        return describe(sorted(map(describe, value)))
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    return getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))


def recipe_of(X: Any) -> list[str]:
    """Describe the steps whose ``fit_transform`` made this very object. A copy or a part has none."""
    return _recipes.get(id(X), [])


def stamped(output: Any, X: Any, step: Any) -> Any:
    """Note that ``step.fit_transform(X)`` made ``output``, and with which arguments. Return ``output``."""
    step._fitted_as = describe(step)
    with suppress(TypeError):  # A list has no weak reference.
        weakref.finalize(output, _recipes.pop, id(output), None)
        _recipes[id(output)] = [*recipe_of(X), step._fitted_as]
    return output
