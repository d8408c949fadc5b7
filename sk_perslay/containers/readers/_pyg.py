"""Graphs from PyTorch Geometric, and from the dicts of the Open Graph Benchmark."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Array, owner_of, to_offsets
from .._fields import Fields
from .._forms import form
from .._one_hot import Block, block_name, find_blocks, split_blocks
from .._values import as_numpy, join, label_array, names_key, warn_unread
from ._assemble import assemble_parts, refuse_periodic

Store = dict[str, Any]

# What each key is read as. None leaves it to the type: integers are labels, and floats attributes.
_NODE_KEYS = {
    "x": None,
    "z": "labels",
    "label": "labels",
    "node_type": "labels",
    "pos": "attributes",
    "attributes": "attributes",
}
_EDGE_KEYS = {
    "edge_attr": None,
    "edge_type": "labels",
    "edge_label": "labels",
    "edge_attributes": "attributes",
}
_OGB_KEYS = {"node_feat": "x", "edge_feat": "edge_attr"}
_NOT_DATA = {"y", "edge_index", "edge_weight", "num_nodes", "batch", "ptr", "adj", "adj_t", "mask"}


def _matrix_edges(store: Store, matrix: Any) -> None:
    """Take the edges from the matrix that ``ToSparseTensor`` or ``ToDense`` left in their place."""
    if hasattr(matrix, "coo"):  # torch_sparse
        *ends, values = matrix.coo()
    elif hasattr(matrix, "to_sparse_coo") and str(matrix.layout) != "torch.strided":
        matrix = matrix.to_sparse_coo().coalesce()
        ends, values = matrix.indices(), matrix.values()
    else:
        matrix = matrix.toarray() if hasattr(matrix, "toarray") else as_numpy(matrix)
        ends = np.nonzero(matrix.any(axis=tuple(range(2, matrix.ndim))))
        values = matrix[ends]
    store["edge_index"] = np.stack([as_numpy(end) for end in ends])[:: -1 if "adj_t" in store else 1]
    if values is not None and (values.ndim > 1 or (values != 1).any()):
        store.setdefault("edge_attr" if values.ndim > 1 else "edge_weight", values)
    store["num_nodes"] = n_nodes = matrix.size(0) if callable(matrix.size) else len(matrix)
    if "adj" in store and np.shape(store.get("mask", ())) == (
        n_nodes,
    ):  # ToDense pads with nodes at the end.
        kept = store["num_nodes"] = int(store["mask"].sum())
        store.update({key: store[key][:kept] for key in ("x", "pos") if key in store})


def _store(index: int, item: Any, directed: bool) -> Store:
    """Return what one graph holds, with ``num_nodes``, and ``edge_index`` as rows of checked pairs."""
    if form(item) != "graph dict" and not hasattr(item, "num_nodes"):
        raise TypeError(f"X[{index}] is a {type(item).__name__}, not a graph of PyTorch Geometric.")
    if hasattr(type(item), "edge_types"):
        raise TypeError(
            f"X[{index}] is HeteroData, with several types of nodes and edges. Pass data.to_homogeneous(), "
            "whose types are read as labels."
        )
    item = item[0] if isinstance(item, tuple) else item
    if isinstance(item, Mapping):
        store: Store = {_OGB_KEYS.get(key) or key: value for key, value in item.items() if value is not None}
        if "num_nodes" not in store and "x" not in store:
            raise ValueError(f"X[{index}] has no 'num_nodes'. Add it, since isolated nodes count.")
    else:
        # A subclass may compute the usual keys and not store them.
        usual = {key: getattr(item, key, None) for key in ("x", "edge_index", "edge_weight")}
        store = getattr(item, "to_dict", dict)() | {k: v for k, v in usual.items() if v is not None}
    if "edge_index" not in store and (matrix := store.get("adj_t", store.get("adj"))) is not None:
        _matrix_edges(store, matrix)
    if "num_nodes" not in store:
        store["num_nodes"] = len(store["x"]) if isinstance(item, Mapping) else item.num_nodes
    n_nodes = store["num_nodes"] = int(store["num_nodes"] or 0)

    pairs = as_numpy(store.get("edge_index", []))
    pairs = pairs if pairs.size else np.empty((2, 0), np.int64)
    if pairs.ndim != 2 or len(pairs) != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(f"X[{index}].edge_index must be integers of shape (2, n_edges).")
    if pairs.size and (pairs.min() < 0 or pairs.max() >= n_nodes):
        raise ValueError(f"X[{index}].edge_index names a node outside its {n_nodes}. Fix num_nodes.")
    ends = pairs.T.astype(np.int64)
    if not directed and not np.array_equal(np.unique(ends @ [n_nodes, 1]), np.unique(ends @ [1, n_nodes])):
        raise ValueError(
            f"X[{index}] is directed, or lists its edges one way only. Use "
            "Graphs.from_pyg(X, directed=True), or apply ToUndirected if direction does not matter."
        )
    elsewhere = [key for key in store if key in ("face", "src") or "edge_index" in key or "adj" in key]
    if "edge_index" not in store and elsewhere:
        warnings.warn(
            f"Graphs with {elsewhere[0]!r} and no edge_index are read without edges. Put the edges in "
            "edge_index, as FaceToEdge does for a mesh.",
            stacklevel=2,
        )
    return {**store, "edge_index": ends}


def _stack(stores: list[Store], key: str, sizes: list[int]) -> Array | None:
    """Return the rows that all graphs hold under a key, or None if none has it."""
    found = {index: store.get(key) for index, store in enumerate(stores) if sizes[index]}
    if all(value is None for value in found.values()):
        return None
    parts: list[Array] = []
    for index, value in found.items():
        part = np.array(value, dtype=object) if isinstance(value, list) else as_numpy(value)
        if part.shape[:1] != (sizes[index],):
            raise ValueError(f"X[{index}].{key} needs {sizes[index]} rows, or else no graph may have {key}.")
        parts.append(part.reshape(sizes[index], -1))
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise ValueError(
                f"X[{index}].{key} has other columns than the graphs before it. Make them agree."
            )
    values = np.concatenate(parts)
    if values.dtype == object and not any(isinstance(value, str) for value in values.flat):
        return np.array(values.tolist())
    return values


class _Part(NamedTuple):
    """Some columns of "labels" or of "attributes", and the one-hot blocks that they stand for."""

    kind: str
    names: list[str]
    columns: Array
    blocks: tuple[Block, ...] = ()


def _columns(
    values: Array, key: str, kind: str | None, sizes: list[int], n_hot: int | None, strict: bool
) -> list[_Part]:
    """Return what a key holds.

    The last ``n_hot`` columns are one-hot. With None, floats that are one block as a whole are.
    """
    offsets, width = to_offsets(sizes), values.shape[1]
    names = [key] if width == 1 and kind else [f"{key}[{j}]" for j in range(width)]
    if kind is None and (n_hot or (n_hot is None and width > 1 and values.dtype.kind == "f")):
        blocks = find_blocks(values, n_hot or width)
        if strict and not blocks:
            raise ValueError(f"The last {n_hot} columns of x are not one-hot. Correct one_hot_labels.")
        if blocks and (n_hot or len(blocks) == 1):
            start = blocks[0][0]
            layout = tuple((key, *block) for block in blocks)
            hot = _Part("labels", [*map(block_name, layout)], split_blocks(values, blocks), layout)
            return [hot, *(_columns(values[:, :start], key, "numbers", sizes, 0, False) if start else [])]
    if kind == "labels" or (kind is None and values.dtype.kind != "f"):
        if values.dtype.kind in "biu":
            return [_Part("labels", names, values.astype(np.int64))]
        return [
            _Part("labels", names, label_array(values.tolist(), lambda r: f"X[{owner_of(offsets, r)}].{key}"))
        ]
    if kind == "numbers" and width == 1:
        names = [f"{key}[0]"]
    numbers = values.astype(np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(numbers).all(1))):
        raise ValueError(
            f"X[{owner_of(offsets, wrong[0])}].{key} has NaN or an infinity. Replace it with a finite number."
        )
    return [_Part("attributes", names, numbers)]


def _read_level(
    stores: list[Store],
    level: str,
    keys: Mapping[str, str | None],
    sizes: list[int],
    n_hot: int | None,
    strict: bool,
) -> Fields:
    """Return the labels and attributes of all nodes, or of all edges."""
    parts = []
    for key, kind in keys.items():
        try:
            if (values := _stack(stores, key, sizes)) is not None:
                parts += _columns(values, key, kind, sizes, n_hot, strict)
            elif strict and key == "x":
                raise ValueError("The graphs have no x, so its columns are not one-hot. Drop one_hot_labels.")
        except (TypeError, ValueError) as error:
            if key in ("x", "edge_weight"):
                raise
            warn_unread(f"data under {key!r}", error)
    fields: Fields = {"_one_hot": [block for part in parts for block in part.blocks]}
    for kind in ("labels", "attributes"):
        if chosen := [part for part in parts if part.kind == kind]:
            fields[f"{level}_{kind}"] = join([part.columns for part in chosen], 1)
            fields[names_key(f"{level}_{kind}")] = [name for part in chosen for name in part.names]
    return fields


def _fitting(stores: list[Store], key: str, sizes: list[int]) -> int:
    """Count the graphs that have, under a key, one row for each of their nodes, or of their edges."""
    values = (store.get(key) for store in stores)
    shapes = ((len(value),) if isinstance(value, list) else getattr(value, "shape", ()) for value in values)
    return sum(size > 0 and shape[:1] == (size,) for shape, size in zip(shapes, sizes))


def _read_positions(stores: list[Store], key: str, sizes: list[int], refuse_cells: bool) -> Fields:
    """Return the coordinates under a key, if it holds 2 or 3 for each node."""
    values = _stack(stores, key, sizes)
    if values is None or values.shape[1] not in (2, 3):
        return {}
    for index, store in enumerate(stores if refuse_cells else ()):
        refuse_periodic(f"X[{index}]", store)
    return {"positions": values}


def read_pyg(
    items: list[Any],
    dataset: Any,
    one_hot_labels: int | None = 0,
    directed: bool = False,
    refuse_cells: bool = True,
) -> Fields:
    stores = [_store(index, item, directed) for index, item in enumerate(items)]
    n_nodes, ends = [store["num_nodes"] for store in stores], [store["edge_index"] for store in stores]
    n_edges = [len(part) for part in ends]
    present = set().union(*stores)
    # PyG's from_networkx keeps "label", "attributes" and "weight", be they of nodes or of edges.
    counts = {
        key: (_fitting(stores, key, n_nodes), _fitting(stores, key, n_edges)) for key in present - _NOT_DATA
    }
    on_edges = {key for key, (nodes, edges) in counts.items() if edges > nodes or (edges and key == "weight")}
    node_keys, edge_keys = dict(_NODE_KEYS), dict(_EDGE_KEYS)
    for key in sorted(on_edges & {"label", "attributes"}):
        edge_keys[key] = node_keys.pop(key)
    if "edge_label_index" in present:  # These labels are the targets of link prediction.
        del edge_keys["edge_label"]
    weight = "weight" if "weight" in on_edges and "edge_weight" not in present else "edge_weight"
    weights = _read_level(stores, "edge", {weight: "attributes"}, n_edges, 0, False).get("edge_attributes")
    if weights is not None and weights.shape[1] != 1:
        weights, edge_keys[weight] = None, "attributes"

    place = "pos" if "pos" in present else "positions"
    if positions := _read_positions(stores, place, n_nodes, refuse_cells):
        node_keys.pop(place, None)
        counts = {key: count for key, count in counts.items() if key not in (place, "cell", "pbc")}
    if (
        counts.get("root", (0,))[0]
        and (roots := _stack(stores, "root", n_nodes)) is not None
        and roots.dtype == bool
    ):
        positions["roots"] = roots[:, 0]
        del counts["root"]

    # A TUDataset says how many of its last columns are one-hot.
    n_hot, n_edge_hot = (getattr(dataset, f"num_{level}_labels", 0) or None for level in ("node", "edge"))
    if one_hot_labels is None:
        n_hot = n_edge_hot = 0
    unread = {key for key in counts if any(counts[key])} - {*node_keys, *edge_keys, weight, "edge_label"}
    nodes = _read_level(stores, "node", node_keys, n_nodes, one_hot_labels or n_hot, bool(one_hot_labels))
    edges = _read_level(stores, "edge", edge_keys, n_edges, n_edge_hot, False)
    return assemble_parts(
        n_nodes,
        ends,
        need_weights=weight == "edge_weight",
        directed=directed,
        edge_weights=None if weights is None else weights[:, 0],
        _unread_keys=sorted(unread - on_edges),
        _unread_edge_keys=sorted(unread & on_edges),
        **positions,
        **nodes | edges | {"_one_hot": nodes["_one_hot"] + edges["_one_hot"]},
    )
