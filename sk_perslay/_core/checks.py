"""Checks of arguments, with errors that name the argument and what it may be."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_option(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"Unknown {name}={value!r}. Choose one of {', '.join(map(repr, options))}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_int(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    return int(value)


def check_real(name: str, value: Any, low: float = 0.0, high: float = math.inf, ends: str = "[)") -> float:
    """Return ``value`` as a float inside the interval, whose ``ends`` are written as brackets."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return number
    raise ValueError(f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}.")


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
