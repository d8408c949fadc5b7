"""The one way in which kernels are compiled."""

import gc
import logging
import os
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

# numba takes each of these from the first caller unless it is given, and caches the result for all.
# A caller that lets sums be reordered would thus undo the rounding on which `simd.exp2` rests.
_OWN = {"fastmath": False, "error_model": "numpy", "forceinline": False, "_nrt": True}
_LEAN = {**_OWN, "_nrt": False, "no_cfunc_wrapper": True}

if hasattr(os, "register_at_fork"):  # A fork while another thread compiles would leave the child locked out.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _Compilation(event.Listener):
    """Explains the first wait of a process for the compiler. A kernel from the cache causes none.

    The garbage collector rests meanwhile: the compiler's many objects would set it off again and
    again, over all that torch and scikit-learn have imported. numba compiles one kernel at a time.
    """

    said = False
    paused_for: Any = None

    def on_start(self, happening: Any) -> None:
        dispatcher = happening.data["dispatcher"]
        if not dispatcher.py_func.__module__.startswith("sk_perslay."):
            return
        if gc.isenabled():
            gc.disable()
            self.paused_for = dispatcher
        if not self.said:
            self.said = True
            logging.getLogger("sk_perslay").warning(
                "sk_perslay is compiling for first use, for some seconds."
            )

    def on_end(self, happening: Any) -> None:
        if happening.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _Compilation())


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile lazily, without the GIL, and cache on disk wherever that is possible.

    A kernel that may run long writes into its arguments and returns no array: numba turns a
    Ctrl-C that arrives while it builds the returned array into a SystemError.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, **_OWN, **options}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the install folder nor the user's cache is writable.
        return numba.njit(function, **options)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return numba.njit(function, inline="always", error_model="numpy")


def lean_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that neither makes nor returns an array.

    Much of what numba compiles for an ordinary kernel is the allocation of arrays and the counting
    of references to them. This one gets all its memory from the caller, and so compiles quickly.
    """
    return kernel(function, **_LEAN)


def lean_helper(function: Callable[..., Any]) -> Any:
    """Compile a part of such kernels once, however often they call it. Python cannot call it."""
    return numba.extending.register_jitable(**{**_LEAN, "forceinline": True})(function)
