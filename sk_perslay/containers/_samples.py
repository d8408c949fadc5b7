"""Find the samples in whatever a model was given."""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.hashing import hash_rows
from ._diagrams import Diagram, Diagrams, as_diagrams
from ._filtrations import Filtrations
from ._graph_input import as_graphs
from ._graphs import Graphs
from ._values import is_missing

# A single column with fewer values is a category, and tells no graph from another.
_FEWEST_VALUES = 10


def _first(items: Any) -> Any:
    return next(iter(items), 0)


def _is_row(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and all(map(np.isscalar, item))
    return np.isscalar(item) or getattr(item, "ndim", None) in (0, 1)


def _objects(items: Any) -> Any:
    if isinstance(_first(items), Diagram):
        return as_diagrams(list(items))
    return None if _is_row(_first(items)) else as_graphs(list(items))


def _molecules(items: Any) -> Graphs | None:
    return as_graphs(list(items)) if isinstance(_first(items), str) else None


def _arrays(X: Any) -> Diagrams | None:
    return None if _is_row(_first(X)) else as_diagrams(X, essential="drop")


def _clouds(X: Any) -> Graphs | None:
    return None if _is_row(_first(X)) else Graphs.from_points(X)


def _matrix(X: Any) -> Array | None:
    matrix = np.asarray(X, dtype=np.float64)
    matrix = matrix.reshape(*matrix.shape[:1], -1)
    return matrix if matrix.shape[1] > 1 or len(np.unique(matrix)) >= _FEWEST_VALUES else None


def _texts(X: Any) -> Array | None:
    """Let the bytes of a hash stand for each row of texts, or of texts and numbers."""
    cells = np.asarray(X, dtype=object).reshape(len(X), -1)
    if not all(np.isscalar(cell) or is_missing(cell) for cell in cells.flat):
        return None
    hashes = hash_rows(cells)
    is_category = cells.shape[1] == 1 and len(np.unique(hashes)) < _FEWEST_VALUES
    return None if is_category else hashes.view(np.uint8).reshape(-1, 8).astype(np.float64)


def _columns(X: Any) -> list[Any]:
    """Return the columns that may hold the samples. A covariate such as the solvent may be SMILES too."""
    table = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        return sorted(table.iter_columns(), key=lambda column: str(column.name).strip().lower() != "smiles")
    return list(X.T) if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU" else [X]


def samples_in(X: Any) -> Any:
    """Return ``X`` as one of our containers or a matrix of numbers, or None if it is nothing of the kind."""
    if X is None or isinstance(X, Graphs | Filtrations | Diagrams):
        return X
    if sp.issparse(X):
        return sp.csr_array(X)
    readings = [partial(read, items) for read in (_objects, _molecules) for items in _columns(X)]
    readings += [partial(read, X) for read in (_arrays, _clouds, _matrix, _texts)]
    # Whatever is wrong with X is for the model to say, which may well take what we cannot read.
    with warnings.catch_warnings(action="ignore"):
        for read in readings:
            with suppress(TypeError, ValueError, ImportError):
                if (samples := read()) is not None:
                    return samples
    return None
