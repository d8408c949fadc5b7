"""Look inside any object: its arguments, grids, closures, globals, classes and their code.

`parts` says what an object holds. `walk` searches that, `digest` hashes it, and `describe` writes it down.
"""

import dis
import functools
import gc
import hashlib
import inspect
import io
import logging
import os
import re
import sys
import threading
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

CONTAINERS = (list, tuple, set, frozenset, dict)
# These arguments govern how fast or how loudly an answer comes, and never what it is.
IDLE_ARGUMENTS = frozenset({"n_jobs", "verbose", "memory", "device", "n_threads"})

_SCALARS = (type(None), type(...), int, float, complex, str, bytes, range, np.generic, np.dtype, os.PathLike)
# Through some of these the whole process can be reached, and none passes data to a fit.
_OPAQUE = (
    *_SCALARS,
    io.IOBase,
    logging.Logger,
    np.random.Generator,
    np.random.RandomState,
    threading.Thread,
    types.CodeType,
    types.FrameType,
    types.ModuleType,
)
_LIBRARIES = {"numpy", "scipy", "sk_perslay", "sklearn", "skorch", "torch", *sys.stdlib_module_names}


@functools.cache
def is_library(module: Any) -> bool:
    """Whether the module of this name is installed code, as opposed to the user's own."""
    top = str(module).partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top != "__main__" and (top in _LIBRARIES or bool(re.search(r"(site|dist)-packages", file)))


def _library_name(value: Any) -> str | None:
    """Name a function or class that a library defines once, and that so holds nothing of a user's."""
    if not callable(value) or not is_library(module := getattr(value, "__module__", None)):
        return None
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    home = sys.modules.get(str(module))
    found = functools.reduce(lambda at, key: getattr(at, key, None), name.split("."), home)
    return f"{module}.{name}" if isinstance(value, type) or found is value else None


def _code_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_in(constant)


def names_used(function: Any) -> set[str]:
    """Return the globals, attributes and imports that a user's function mentions."""
    if not isinstance(function, types.FunctionType) or is_library(function.__globals__.get("__name__")):
        return set()
    return {name for code in _code_in(function.__code__) for name in code.co_names}


def _held_by_function(function: types.FunctionType) -> list[Any]:
    cells = [value for cell in function.__closure__ or () for value in gc.get_referents(cell)]
    held = [*cells, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    if names := sorted(names_used(function)):
        read = {
            step.argval
            for code in _code_in(function.__code__)
            for step in dis.get_instructions(code)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        }
        held += [function.__globals__.get(name) for name in sorted(read)] + list(vars(function).values())
        modules = [value for value in held if isinstance(value, types.ModuleType)]
        modules += [sys.modules[name] for name in names if sys.modules.get(name)]
        held += [vars(m).get(name) for m in modules if not is_library(m.__name__) for name in names]
    return held


def is_estimator(value: Any) -> bool:
    return hasattr(type(value), "get_params") or hasattr(type(value), "fit")


def parts(value: Any) -> list[tuple[str | None, Any]]:
    """Return what an object holds, each with its name: "" for a mere item, None for what code refers to."""
    attributes = getattr(value, "__dict__", {})
    named: list[tuple[Any, Any]] = []
    in_code = []
    if isinstance(value, type):
        own = [base for base in value.__mro__ if not is_library(base.__module__)]
        members = [item for base in own for item in vars(base).items()]
        in_code = [member for name, member in members if callable(member) or not name.startswith("__")]
    elif isinstance(value, types.FunctionType):
        in_code = _held_by_function(value)
    elif isinstance(value, functools.partial):
        in_code, named = [value.func, *value.args], list(value.keywords.items())
    elif "__wrapped__" in attributes:  # A cache or a compiler around a function.
        in_code = [attributes["__wrapped__"]]
    elif isinstance(value, dict):
        named = [*value.items(), *(("", key) for key in value)]
    elif isinstance(value, CONTAINERS):
        named = [("", item) for item in value]
    elif isinstance(value, np.ndarray):
        named = [("", item) for item in value.flat] if value.dtype == object else []
    elif is_estimator(value):
        in_code, named = [type(value)], list(attributes.items())
    elif not hasattr(type(value), "shape"):
        named = list(attributes.items())
        # What slots, bound methods, properties and types written in C refer to.
        known = {id(attributes), *map(id, attributes.values())}
        in_code = [child for child in [type(value), *gc.get_referents(value)] if id(child) not in known]
    names = [(name if isinstance(name, str) else "", child) for name, child in named]
    return [*((None, child) for child in in_code), *names]


def walk(
    root: Any,
    stop: Callable[[Any, Any], Any],
    context: Hashable = None,
    enter: Callable[[Any, Any, str | None, Any], Hashable] = lambda *_: None,
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield (part, its context, what ``stop(part, context)`` says) where that is true; look inside all else.

    ``enter(context, holder, name, part)`` gives the context of a part from that of its holder.
    """
    stack, visited = [(root, context)], {}
    while stack:
        value, context = stack.pop()
        if (id(value), context) in visited or _library_name(value):
            continue
        visited[id(value), context] = value  # This keeps it alive, and so its id its own.
        if said := stop(value, context):
            yield value, context, said
            continue
        inside = [(name, part) for name, part in parts(value) if not isinstance(part, _OPAQUE)]
        stack += [(part, enter(context, value, name, part)) for name, part in reversed(inside)]


def find(root: Any, wanted: Callable[[Any], Any]) -> list[Any]:
    """Return the outermost parts that are wanted."""
    return [value for value, _, _ in walk(root, lambda value, _: wanted(value))]


def _state(value: Any) -> list[Any]:
    """Return what decides how an object behaves: of code what it reads, of all else what pickle stores."""
    torch = sys.modules.get("torch")
    if name := _library_name(value):
        return [name]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        members = [getattr(member, "__func__", member) for _, member in parts(value)]
        return [value.__qualname__, value.__bases__, *filter(inspect.isfunction, members)]
    if isinstance(value, types.FunctionType):
        return [value.__code__, *(part for _, part in parts(value))]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CONTAINERS):
        return list(value)
    if isinstance(value, np.ndarray):
        plain = np.asarray(value)
        if plain.dtype.names:  # The bytes between the fields are arbitrary.
            return [plain[field] for field in plain.dtype.names]
        if plain.dtype.hasobject:
            return [plain.shape, plain.tolist()]
        return [plain.shape, plain.dtype, hashlib.sha256(plain.ravel().view(np.uint8).data).digest()]
    if torch is not None and isinstance(value, torch.Tensor):
        return [value.detach().cpu().to_dense().double().numpy()]
    if sp.issparse(value):
        rows = sp.csr_array(value).sorted_indices()
        return [rows.shape, rows.indptr, rows.indices, rows.data]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Any class may refuse to be pickled, and in any way.
        return [type(value), getattr(value, "__dict__", None)]
    if isinstance(reduced, str):
        return [reduced]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def digest(root: Any, view: Callable[[Any], Any] = lambda value: value) -> str:
    """Hash data by its values, and a user's functions and classes by their code and by what it reads.

    The result is the same in every process. Each object counts as what ``view`` returns for it.
    """
    known: dict[int, bytes] = {}
    alive = []  # So that no id is used twice.

    def hashed(value: Any) -> bytes:
        if isinstance(value, bytes):
            return hashlib.sha256(value).digest()
        if isinstance(value, _SCALARS):
            return ascii(value.item() if isinstance(value, np.generic) else value).encode()
        if id(value) not in known:
            known[id(value)] = b"itself"
            shown = view(value)
            state = [shown] if isinstance(shown, _SCALARS) else _state(shown)
            alive.append(value)
            hashes = [hashed(part) for part in state]
            unordered = type(shown) in (dict, set, frozenset)
            known[id(value)] = hashed(b",".join(sorted(hashes) if unordered else hashes))
        return known[id(value)]

    return hashed([root]).hex()[:32]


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
