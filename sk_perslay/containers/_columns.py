"""How a fitted step finds, in new graphs, the columns of labels or attributes that it saw in fit.

A step stores ``columns_seen(graphs, field)`` in fit, and takes its values from `read_columns` in
fit and in transform alike. A field is "node_labels", "node_attributes", "edge_labels" or
"edge_attributes".
"""

import warnings
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._core.arrays import Array
from ._graphs import Graphs
from ._one_hot import Block, block_name, blocks_of_format_2, split_again
from ._values import join, label_text, names_key, positions_of, text_array

SeenColumns = dict[str, Any]

# Every step of a fit asks what kind of labels the same graphs have, and `Graphs` never change.
_kinds: WeakKeyDictionary[Graphs, dict[str, list[str]]] = WeakKeyDictionary()


def _blocks(graphs: Graphs, field: str) -> list[Block]:
    names = getattr(graphs, f"{field[:4]}_label_names") or ()
    return [block for block in graphs._one_hot if block_name(block) in names]


def with_blocks_converted(state: Any) -> Any:
    """Return the state of a step of format 2 with today's blocks in each record of columns that it holds."""
    if type(state) is not dict:
        return state
    if state.keys() >= {"width", "names", "blocks"}:
        return state | {"blocks": blocks_of_format_2(state["blocks"])}
    return {key: with_blocks_converted(value) for key, value in state.items()}


def _named(graphs: Graphs, field: str, blocks: list[Block]) -> dict[str, Array]:
    """Return the named columns of a field, had exactly these one-hot blocks been read as labels."""
    held = {}
    for kind in ("labels", "attributes"):
        names = getattr(graphs, names_key(key := f"{field[:4]}_{kind}"))
        held[kind] = dict(zip(names, getattr(graphs, key).T)) if names else {}
    return split_again(held["labels"], held["attributes"], _blocks(graphs, field), blocks)[
        field.endswith("attributes")
    ]


def _is_number(text: str) -> bool:
    return text.lstrip("-").replace(".", "", 1).isdecimal()


def _spelled(labels: Array) -> tuple[Array, list[str]]:
    """Return the labels in the spelling of `label_text`, and whether each column holds numbers or words."""
    if labels.dtype.kind == "i":
        return labels, ["numbers"] * labels.shape[1]
    spellings = [{label: label_text(label) for label in set(column.tolist())} for column in labels.T]
    numeric = [set(map(_is_number, spelling.values())) for spelling in spellings]
    kinds = ["numbers" if found == {True} else "words" if found == {False} else "both" for found in numeric]
    if any(label != text for spelling in spellings for label, text in spelling.items()):
        columns = [
            text_array([s[label] for label in column.tolist()]) for s, column in zip(spellings, labels.T)
        ]
        labels = np.column_stack(columns)
    return labels, kinds


def _kinds_of(graphs: Graphs, field: str) -> list[str]:
    known = _kinds.setdefault(graphs, {})
    if field not in known:
        known[field] = _spelled(getattr(graphs, field))[1]
    return list(known[field])


def _with_coordinates(graphs: Graphs) -> Graphs:
    """Return the graphs with their positions among the attributes, as a fixed frame calls for."""
    if graphs.positions is None:
        return graphs
    held = graphs.positions[:, :0] if graphs.node_attributes is None else graphs.node_attributes
    names = graphs.node_attribute_names or [f"attributes[{j}]" for j in range(held.shape[1])]
    added = [f"pos[{j}]" for j in range(graphs.positions.shape[1])]
    values = np.hstack([held, graphs.positions])
    return graphs._replace(node_attributes=values, node_attribute_names=[*names, *added])


def columns_seen(graphs: Graphs, field: str, *, required: bool = False) -> SeenColumns:
    """Describe a field of the training graphs in builtins: its "width", which may be 0, and its "names".

    It warns of keys in the source that were not read. If the field is ``required``, its absence is
    an error.
    """
    graphs = _with_coordinates(graphs) if graphs.fixed_frame and field == "node_attributes" else graphs
    level, values, names = field[:4], getattr(graphs, field), getattr(graphs, names_key(field))
    blocks = _blocks(graphs, field)
    if required and values is None and blocks:  # One-hot columns serve as numbers too.
        blocks, names = [], list(_named(graphs, field, []))
    width = len(names) if names else 0 if values is None else int(values.shape[1])
    unread = list(graphs._unread_keys if level == "node" else graphs._unread_edge_keys)
    fact = f"The {level}s have data under {unread}, which was not read. " if unread else ""
    arguments = f"{level}_label=, {level}_attributes={', weight=' if level == 'edge' else ''}"
    pyg_key = "x" if level == "node" else "edge_attr"
    advice = (
        f"Say what to read, as in Graphs.from_networkx(graphs, {arguments}); in PyG, put it in {pyg_key}."
    )
    if required and not width:
        raise ValueError(f"The graphs have no {field.replace('_', ' ')}. {fact}{advice}")
    if unread:
        warnings.warn(fact + advice, stacklevel=1)
    kinds = _kinds_of(graphs, field) if width and field.endswith("labels") else None
    return {"width": width, "names": list(names) if names else None, "blocks": blocks, "kinds": kinds}


def _advice(graphs: Graphs, field: str, seen: SeenColumns) -> str:
    """Say why graphs may lack a field that those in fit had."""
    labels = field.endswith("labels")
    others = getattr(graphs, f"{field[:4]}_{'attribute' if labels else 'label'}_names") or ()
    if name := next(
        (name for name in seen["names"] or () if name in others and name.startswith(("x[", "edge_attr["))),
        None,
    ):
        key = name.partition("[")[0]
        then, now, cast = ("integers", "floats", "long") if labels else ("floats", "integers", "float")
        return (
            f" In fit {key} held {then}, and now it holds {now}. Integers are read as labels and floats as "
            f"attributes, so pass {key}.{cast}()."
        )
    if field == "node_labels" and seen["names"] is None and graphs.edge_weights is not None:
        return " If the model was fitted on aligned networks, use Graphs.from_adjacency(X, aligned=True)."
    return ""


def _select(graphs: Graphs, field: str, seen: SeenColumns) -> Array:
    what, width = field.replace("_", " "), seen["width"]
    if "pos[0]" in (seen["names"] or ()):  # Formats 1 and 2 read PyG's pos as if its frame were fixed.
        graphs = _with_coordinates(graphs)
    values, names = getattr(graphs, field), getattr(graphs, names_key(field))
    own = _blocks(graphs, field)
    if seen["names"] is None:
        # Columns without names may be those of PyG's x alone, with or without its one-hot blocks.
        for blocks in (own, []):
            of_x = [column for name, column in _named(graphs, field, blocks).items() if name.startswith("x[")]
            if len(of_x) == width:
                return join([column[:, None] for column in of_x], 1)
    elif own != seen["blocks"] and (columns := _named(graphs, field, seen["blocks"])).keys() >= set(
        seen["names"]
    ):
        values, names = join([column[:, None] for column in columns.values()], 1), list(columns)
    if names and seen["names"]:
        if list(names) == seen["names"]:
            return values
        if advice := _advice(graphs, field, seen):
            raise ValueError(f"The {what} are {list(names)}, and those in fit were {seen['names']}.{advice}")
        return values[:, positions_of(seen["names"], names, f"The {what}", "those in fit")]
    if values is None or values.shape[1] != width:
        found = 0 if values is None else values.shape[1]
        raise ValueError(
            f"The graphs have {found} column(s) of {what}, and those in fit had {width}."
            + _advice(graphs, field, seen)
        )
    return values


def read_columns(graphs: Graphs, field: str, seen: SeenColumns) -> Array:
    """Return one row per node or edge, with the columns of fit in their order.

    Labels come in the spelling of `label_text`, which does not depend on the training sample. A step
    of format 1 has no "kinds": it learnt the labels as they were spelled.
    """
    n_rows = graphs.node_offsets[-1] if field.startswith("node") else len(graphs.edges)
    if not seen["width"] or not n_rows:
        return np.zeros((n_rows, seen["width"]), dtype=np.int64)
    values = _select(graphs, field, seen)
    if seen["kinds"] is None:
        return values
    labels, kinds = _spelled(values)
    for now, then in zip(kinds, seen["kinds"]):
        if {now, then} == {"numbers", "words"}:
            warnings.warn(
                f"These {field.replace('_', ' ')} are {now} and those in fit were {then}, so none of them "
                "is known. Write them as in fit.",
                stacklevel=1,
            )
    return labels
