"""Tell whether a fitted predictor is still the one that was certified."""

import types
import zlib
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.neighbors import BallTree, KDTree
from skorch import NeuralNet

from .._core.recipe import IDLE_ARGUMENTS
from ._walk import SCALARS

# Predicting alone changes these.
_RESTLESS = (np.random.Generator, np.random.RandomState, torch.Generator, BallTree, KDTree)
_IDLE = {*IDLE_ARGUMENTS, "training", "_sklearn_output_config", "_metadata_request"}


def _parts(value: Any) -> list[Any]:
    """Return what pickle would store of it."""
    if isinstance(value, dict):
        return [part for item in value.items() if item[0] not in _IDLE for part in item]
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, np.ndarray):
        plain = np.asarray(value)
        return [plain.shape, plain.tolist() if plain.dtype.hasobject else plain.tobytes("A")]
    if isinstance(value, torch.Tensor):
        return [value.detach().cpu().to_dense().double().numpy()]
    if sp.issparse(value):
        rows = sp.csr_array(value).sorted_indices()
        return [rows.shape, rows.indptr, rows.indices, rows.data]
    if isinstance(value, NeuralNet):
        kept = ("classes", "classes_inferred_", "predict_nonlinearity")
        return [
            part for name, part in vars(value).items() if isinstance(part, torch.nn.Module) or name in kept
        ]
    if isinstance(value, type | types.FunctionType | types.ModuleType):
        return [id(value)]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Any class may refuse to be pickled, and in any way.
        return [type(value), getattr(value, "__dict__", None)]
    return (
        [reduced]
        if isinstance(reduced, str)
        else [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
    )


def fingerprint(predictor: Any) -> int:
    """Hash the arguments and the fitted state. The result means something only for this very object."""
    checksum, stack, visited = 0, [predictor], {}
    while stack:
        value = stack.pop()
        if isinstance(value, SCALARS):
            text = value if isinstance(value, bytes) else f"{value!s},".encode(errors="backslashreplace")
            checksum = zlib.crc32(text, checksum)
        elif not isinstance(value, _RESTLESS) and (
            isinstance(value, tuple | type) or id(value) not in visited
        ):
            visited[id(value)] = value  # This keeps it alive, and so its id its own.
            stack += _parts(value)
    return checksum
