"""The arrays that `Graphs` holds. Checking, taking, joining, storing and hashing all follow this table."""

from typing import Any, Literal, NamedTuple

import numpy as np

Fields = dict[str, Any]


class Field(NamedTuple):
    """One array of `Graphs`.

    Attributes
    ----------
    name : str
        The attribute that holds it, or None.
    level : str
        What has one row. An arc is one direction of an edge, and only directed graphs have arcs.
    kind : str
        "ids" name a graph or a node and say nothing about it. "ends" are pairs of node numbers.
        "labels" are categories, and "numbers" and "flags" what they say. "positions" are
        coordinates. "parities" are signs that depend on how the nodes are numbered.
    names : str or None
        The attribute that holds the names of the columns.
    """

    name: str
    level: Literal["graph", "node", "edge", "arc"]
    kind: Literal["ids", "ends", "labels", "numbers", "flags", "positions", "parities"]
    names: str | None = None

    @property
    def dtype(self) -> Any:
        """The type of the entries. Ids and labels keep the one that they came with."""
        return _TYPES.get(self.kind)

    @property
    def words(self) -> str:
        """What a message calls it."""
        return self.name.replace("_", " ")


_TYPES = {
    "ends": np.int32,
    "numbers": np.float64,
    "positions": np.float64,
    "flags": bool,
    "parities": np.int8,
}

FIELDS = (
    Field("ids", "graph", "ids"),
    Field("node_ids", "node", "ids"),
    Field("node_labels", "node", "labels", "node_label_names"),
    Field("node_attributes", "node", "numbers", "node_attribute_names"),
    Field("positions", "node", "positions"),
    Field("roots", "node", "flags"),
    Field("chirality", "node", "parities"),
    Field("edges", "edge", "ends"),
    Field("edge_weights", "edge", "numbers"),
    Field("edge_labels", "edge", "labels", "edge_label_names"),
    Field("edge_attributes", "edge", "numbers", "edge_attribute_names"),
    Field("cis_trans", "edge", "parities"),
    Field("arcs", "arc", "ends"),
    Field("arc_weights", "arc", "numbers"),
    Field("arc_labels", "arc", "labels", "edge_label_names"),
    Field("arc_attributes", "arc", "numbers", "edge_attribute_names"),
)

# The attribute that says which rows of each level belong to which graph.
OFFSETS = {"node": "node_offsets", "edge": "edge_offsets", "arc": "arc_offsets"}

# Each field of the arcs, and the one of the edges that sums it up.
EDGE_FIELD_OF = {
    field.name: field.name.replace("arc", "edge") for field in FIELDS if field.level == "arc"
} | {"arc_offsets": "edge_offsets"}
