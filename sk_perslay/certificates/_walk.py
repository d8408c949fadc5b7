"""Visit everything that an object holds: arguments, grids, closures, globals, classes and their code."""

import dis
import functools
import gc
import io
import logging
import re
import sys
import threading
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ..containers import is_graph

SCALARS = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
CONTAINERS = (list, tuple, set, frozenset, dict)

# Through some of these the whole process can be reached, and none passes data to a fit.
_OPAQUE = (
    *SCALARS,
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
# A library's arguments are settings, but for these, which it hands on unread or measures a model on.
_HANDED_ON = re.compile(r"kw_args|kwargs|_params$|eval_set|(^|__)(module|dataset|iterator_\w+)__")
_CLASS_WEIGHTS = re.compile(r"(^|__)(class_|pos_)?weight$")


@dataclass(frozen=True)
class Part:
    """Something that is held.

    Attributes
    ----------
    value : object
    place : str
        The nearest argument that leads to it, such as "FunctionTransformer.func".
    is_setting : bool
        Whether it is an argument of a library, with a meaning that the library fixes.
    in_transformer : bool
        Whether it belongs to the map from a graph to the classifier's input.
    """

    value: Any
    place: str = "The estimator"
    is_setting: bool = True
    in_transformer: bool = False


@functools.cache
def is_library(module: Any) -> bool:
    """Whether the module of this name is installed code, as opposed to the user's own."""
    top = str(module).partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top != "__main__" and (top in _LIBRARIES or bool(re.search(r"(site|dist)-packages", file)))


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


def _is_named_by_library(value: Any) -> bool:
    """Whether it is a function or class that a library defines once, and so holds nothing of a user's."""
    if not callable(value) or not is_library(module := getattr(value, "__module__", None)):
        return False
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    home = sys.modules.get(str(module))
    return (
        isinstance(value, type)
        or functools.reduce(lambda at, key: getattr(at, key, None), name.split("."), home) is value
    )


def _children(part: Part) -> Iterator[Part]:
    value = part.value

    def named(name: Any, child: Any, base: Part) -> Part:
        text = name if isinstance(name, str) else ""
        setting = bool(_CLASS_WEIGHTS.search(text)) or (base.is_setting and not _HANDED_ON.search(text))
        return replace(base, value=child, is_setting=setting)

    def in_code(children: Any) -> Iterator[Part]:
        return (replace(part, value=child, is_setting=False) for child in children)

    attributes = getattr(value, "__dict__", {})
    if isinstance(value, type):
        own = [base for base in value.__mro__ if not is_library(base.__module__)]
        members = [item for base in own for item in vars(base).items()]
        yield from in_code(
            member for name, member in members if callable(member) or not name.startswith("__")
        )
    elif isinstance(value, types.FunctionType):
        yield from in_code(_held_by_function(value))
    elif isinstance(value, functools.partial):
        yield from in_code([value.func, *value.args])
        yield from (named(*item, replace(part, is_setting=False)) for item in value.keywords.items())
    elif "__wrapped__" in attributes:  # A cache or a compiler around a function.
        yield from in_code([attributes["__wrapped__"]])
    elif isinstance(value, dict):
        yield from (
            named(name, child, part) for name, child in value.items() if not isinstance(child, SCALARS)
        )
        yield from (replace(part, value=key) for key in value if not isinstance(key, SCALARS))
    elif isinstance(value, (*CONTAINERS, np.ndarray)):
        items = value if not isinstance(value, np.ndarray) else value.flat if value.dtype == object else ()
        yield from (replace(part, value=child) for child in items if not isinstance(child, SCALARS))
    elif hasattr(type(value), "get_params") or hasattr(type(value), "fit"):
        base = replace(part, is_setting=is_library(type(value).__module__))
        yield from in_code([type(value)])
        for name, child in attributes.items():
            yield named(name, child, replace(base, place=f"{type(value).__name__}.{name}"))
    elif not hasattr(type(value), "shape") and not is_graph(value):
        base = replace(part, is_setting=part.is_setting and is_library(type(value).__module__))
        yield from (named(name, child, base) for name, child in attributes.items())
        # What slots, bound methods, properties and types written in C refer to.
        known = {id(attributes), *map(id, attributes.values())}
        yield from in_code(
            child for child in [type(value), *gc.get_referents(value)] if id(child) not in known
        )


def is_transformer(value: Any) -> bool:
    if isinstance(value, type) or not hasattr(type(value), "fit") or not hasattr(value, "transform"):
        return False
    return not (hasattr(value, "predict") and hasattr(value, "__sklearn_tags__") and is_classifier(value))


def walk(root: Any, stop: Callable[[Part], Any]) -> Iterator[tuple[Part, Any]]:
    """Yield each part of which ``stop`` has something to say, with that, and look inside all others."""
    stack, visited = [Part(root)], {}
    while stack:
        part = stack.pop()
        key = id(part.value), part.is_setting, part.in_transformer
        if key in visited or isinstance(part.value, _OPAQUE) or _is_named_by_library(part.value):
            continue
        visited[key] = part  # This keeps it alive, and so its id its own.
        part = replace(part, in_transformer=part.in_transformer or is_transformer(part.value))
        if said := stop(part):
            yield part, said
        else:
            stack += reversed(list(_children(part)))
