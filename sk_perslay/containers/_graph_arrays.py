"""Hold, check and index the flat arrays of `Graphs`."""

from typing import Any, Self

import numpy as np

from .._core.arrays import Array, check_offsets, first_nonfinite, frozen, gather, owner_of, owners
from ._fields import FIELDS, OFFSETS, Field
from ._one_hot import Block, blocks_of_format_2
from ._ragged import Ragged
from .readers.molecules import ATOM_LABELS


class GraphArrays(Ragged):
    """The base of `Graphs`, which describes the attributes and adds the readers."""

    ids: Array | None
    node_offsets: Array
    edge_offsets: Array
    edges: Array
    node_ids: Array | None
    node_labels: Array | None
    node_attributes: Array | None
    edge_weights: Array | None
    edge_labels: Array | None
    edge_attributes: Array | None
    positions: Array | None
    roots: Array | None
    chirality: Array | None
    cis_trans: Array | None
    arc_offsets: Array | None
    arcs: Array | None
    arc_weights: Array | None
    arc_labels: Array | None
    arc_attributes: Array | None
    node_label_names: tuple[str, ...] | None
    node_attribute_names: tuple[str, ...] | None
    edge_label_names: tuple[str, ...] | None
    edge_attribute_names: tuple[str, ...] | None

    def _assign(self, **fields: Any) -> None:
        for key in OFFSETS.values():
            setattr(self, key, None if fields.get(key) is None else frozen(fields[key], np.int64))
        for field in FIELDS:
            values = fields.get(field.name)
            setattr(self, field.name, None if values is None else frozen(values, field.dtype))
            if field.names and field.level != "arc":
                names = fields.get(field.names)
                setattr(self, field.names, tuple(names) if names and values is not None else None)
        self.aligned = bool(fields.get("aligned", False))
        self.fixed_frame = bool(fields.get("fixed_frame", False))
        self._molecules: dict[str, Any] | None = fields.get("_molecules")
        self._one_hot: tuple[Block, ...] = tuple(sorted(fields.get("_one_hot", ())))
        self._unread_keys = tuple(fields.get("_unread_keys", ()))
        self._unread_edge_keys = tuple(fields.get("_unread_edge_keys", ()))

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        names = (*(state.get("node_label_names") or ()), *(state.get("edge_label_names") or ()))
        state = state | {"_one_hot": blocks_of_format_2(names)}
        if tuple(state.get("node_label_names") or ()) != ATOM_LABELS:
            return state
        elements, hydrogens = state["node_labels"][:, :2].T
        as_nodes = 2 * np.count_nonzero(elements == "H") > hydrogens.astype(np.int64).sum()
        return state | {"_molecules": {"hydrogens": bool(as_nodes)}}

    def held_fields(self) -> list[tuple[Field, Array]]:
        """Return each array that these graphs hold, after a record of its name, level and kind."""
        return [
            (field, getattr(self, field.name)) for field in FIELDS if getattr(self, field.name) is not None
        ]

    def offsets_of(self, field: Field) -> Array:
        """Return where each graph's rows of ``field`` start, and where the last graph's end."""
        return np.arange(len(self) + 1) if field.level == "graph" else getattr(self, OFFSETS[field.level])

    def _validate(self) -> None:
        for key in OFFSETS.values():
            if (offsets := getattr(self, key)) is not None:
                check_offsets(key, offsets, int(offsets[-1]))
                if len(offsets) != len(self.node_offsets):
                    raise ValueError("The node and edge arrays describe different graphs.")
        for field, values in self.held_fields():
            self._check_field(field, values)
        if self.fixed_frame and self.positions is None and self.node_offsets[-1]:
            raise ValueError("fixed_frame=True concerns positions, and the graphs have none. Name them.")
        if self.aligned and len(set(self.n_nodes)) > 1:
            raise ValueError("Aligned graphs must all have the same number of nodes.")

    def _check_field(self, field: Field, values: Array) -> None:
        offsets = self.offsets_of(field)
        if len(values) != offsets[-1]:
            raise ValueError(f"{field.name} has {len(values)} rows where {offsets[-1]} are needed.")
        if field.kind == "ends":
            first, second = values.T
            wrong = first >= second if field.level == "edge" else first == second
            if wrong.any() or ((values < 0) | (values >= self.n_nodes[owners(offsets), None])).any():
                raise ValueError("An edge is a loop, is reversed, or names a node outside its graph.")
        if field.kind == "positions" and values.shape[1:] not in ((2,), (3,)):
            raise ValueError(
                f"Positions have 2 or 3 coordinates, and these have the shape {values.shape}. "
                "Read other numbers as node attributes."
            )
        if field.dtype is np.float64 and (row := first_nonfinite(values)) is not None:
            raise ValueError(
                f"{self._name(owner_of(offsets, row))} has NaN or an infinity in its {field.words}. "
                "Replace it with a finite number."
            )
        if field.names and (names := getattr(self, field.names)) and len(names) != values.shape[1]:
            raise ValueError(f"The names {names} do not fit the columns of {field.name}.")

    def _name(self, index: int) -> str:
        return f"X[{index}]" if self.ids is None else f"X[{index}] (graph {self.ids.tolist()[index]!r})"

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    def _take(self, rows: Array) -> Self:
        taken, fields = {"graph": rows}, {}
        for level, key in OFFSETS.items():
            if (offsets := getattr(self, key)) is not None:
                taken[level], fields[key] = gather(offsets, rows)
        fields |= {field.name: values.take(taken[field.level], 0) for field, values in self.held_fields()}
        return self._replace(**fields)

    @property
    def n_nodes(self) -> Array:
        """The number of nodes of each graph."""
        return self.node_offsets[1:] - self.node_offsets[:-1]

    @property
    def n_edges(self) -> Array:
        """The number of edges of each graph."""
        return self.edge_offsets[1:] - self.edge_offsets[:-1]

    @property
    def directed(self) -> bool:
        """Whether the edges have directions, which ``arcs`` gives."""
        return self.arcs is not None

    @property
    def has_stereo(self) -> bool:
        """Whether any centre or double bond has its configuration given."""
        return any(values.any() for field, values in self.held_fields() if field.kind == "parities")
