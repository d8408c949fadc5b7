"""Kernels that compile quickly, because they allocate nothing.

Much of what numba compiles for an ordinary kernel is the allocation of arrays and the counting of
references to them. These kernels get all their memory from the caller, and do without both.
"""

from collections.abc import Callable
from typing import Any

import numba

from .jit import kernel

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}


def lean_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that neither makes nor returns an array."""
    return kernel(function, **_LEAN)


def lean_helper(function: Callable[..., Any]) -> Any:
    """Compile a part of such kernels once, however often they call it. Python cannot call it."""
    return numba.extending.register_jitable(error_model="numpy", forceinline=True, **_LEAN)(function)
