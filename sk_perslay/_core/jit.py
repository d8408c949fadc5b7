"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile lazily, without the GIL, and cache on disk wherever that is possible.

    A kernel that may run long writes into its arguments and returns no array: numba turns a
    Ctrl-C that arrives while it builds the returned array into a SystemError.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the install folder nor the user's cache is writable.
        return numba.njit(function, **options)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return numba.njit(function, inline="always", error_model="numpy")
