"""Checks of arguments, with errors that name the argument and what it may be."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


def check_option(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"Unknown {name}={value!r}. Choose one of {', '.join(map(repr, options))}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


_CLOSED_ENDS = {"[]": "both", "[)": "left", "(]": "right", "()": "neither"}


def _check_number(name: str, value: Any, kind: type, expected: str, **limits: Any) -> None:
    """Unlike ``check_scalar`` alone, refuse True and NaN, and raise ValueError for a wrong type too."""
    try:
        if not isinstance(value, bool) and not math.isnan(check_scalar(value, name, kind, **limits)):
            return
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be {expected}; got {value!r}.")


def check_int(name: str, value: Any, minimum: int = 1) -> int:
    _check_number(name, value, Integral, f"an integer of at least {minimum}", min_val=minimum)
    return int(value)


def check_real(name: str, value: Any, low: float = 0.0, high: float = math.inf, ends: str = "[)") -> float:
    """Return ``value`` as a float inside the interval, whose ``ends`` are written as brackets."""
    expected = f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}"
    _check_number(
        name, value, Real, expected, min_val=low, max_val=high, include_boundaries=_CLOSED_ENDS[ends]
    )
    return float(value)


def as_list(name: str, value: Any) -> list[Any]:
    """Read an argument that is one value or several distinct ones."""
    values = list(value) if isinstance(value, list | tuple | range) or np.ndim(value) else [value]
    if not values or any(values[i] == other for i in range(len(values)) for other in values[:i]):
        raise ValueError(f"{name} must be one value or a list of distinct values; got {value!r}.")
    return values


def check_essential(value: Any, options: Collection[str]) -> str | float:
    """Read a rule for infinite deaths: one of ``options``, or the finite death to use."""
    if isinstance(value, str):
        return check_option("essential", value, options)
    return check_real("essential", value, -math.inf, math.inf, "()")
