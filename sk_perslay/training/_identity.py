"""A hash of arguments that stays the same from one process to the next, and changes with what they do."""

import os
import sys
import sysconfig
import types
from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np
import torch
from skorch.callbacks import Callback

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = (type(None), type(...), str, bytes, int, float, complex, np.generic, np.dtype, os.PathLike)


def _is_installed(definition: Any) -> bool:
    """Whether a name says all about this class or function. One in a script or notebook may be edited."""
    module = sys.modules.get(definition.__module__ or "builtins")
    place = getattr(module, "__file__", None) or (
        "" if definition.__module__ == "__main__" else _LIBRARIES[0]
    )
    ours = str(definition.__module__).partition(".")[0] == "sk_perslay"
    return "<" not in definition.__qualname__ and (ours or place.startswith(_LIBRARIES))


def _names(code: types.CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _contents(value: Any) -> Any:
    """Return the parts that decide how an object behaves."""
    if isinstance(value, type | types.FunctionType) and _is_installed(value):
        return value.__module__, value.__qualname__
    if isinstance(value, type):
        methods = {name: getattr(member, "__func__", member) for name, member in vars(value).items()}
        return (
            value.__qualname__,
            value.__bases__,
            {n: m for n, m in methods.items() if type(m) is types.FunctionType},
        )
    if isinstance(value, types.FunctionType):
        read = {name: value.__globals__[name] for name in _names(value.__code__) & value.__globals__.keys()}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, cells, read
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().numpy()
    if isinstance(value, Callback):
        return type(value), {name: part for name, part in vars(value).items() if not name.endswith("_")}
    try:
        parts = value.__reduce_ex__(4)
    except (TypeError, RuntimeError):  # A lock or an open file says nothing about the fit.
        return type(value)
    return parts if isinstance(parts, str) else [*parts[:3], *(list(items or ()) for items in parts[3:5])]


def _described(value: Any, path: tuple[int, ...]) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if isinstance(value, np.ndarray):
        return joblib.hash(value, coerce_mmap=True)
    if id(value) in path:
        return path.index(id(value))
    path = (*path, id(value))
    if isinstance(value, Mapping):
        return sorted(repr([_described(key, path), _described(item, path)]) for key, item in value.items())
    if isinstance(value, set | frozenset):
        return sorted(repr(_described(item, path)) for item in value)
    if isinstance(value, list | tuple):
        return [_described(item, path) for item in value]
    return _described(_contents(value), path)


def identity_of(value: Any) -> str:
    """Hash data by its values, and a user's functions and classes by their code and by what it reads."""
    return str(joblib.hash(repr(_described(value, ()))))
