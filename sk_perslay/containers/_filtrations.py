"""The collection of graphs with values on their nodes or edges."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.arrays import Array, first_nonfinite, frozen, gather, owner_of
from .._core.checks import check_option
from .._core.state import public
from ._forms import graph_items
from ._graph import Graph
from ._graph_input import as_graphs
from ._graphs import Graphs
from ._ragged import Ragged, Sample, as_samples


@public
class Filtration(Sample):
    """One item of `Filtrations`: a graph and its values. ``item[name]`` gives one filtration's."""

    @property
    def graph(self) -> Graph:
        """The graph."""
        return Graph(self._whole.graphs)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all filtrations."""
        return self._whole.names

    @property
    def values(self) -> Array:
        """One row per node, and one column per filtration on nodes."""
        return self._whole.values

    @property
    def edge_values(self) -> Array:
        """One row per edge of ``graph.edges``, and one column per filtration on edges."""
        return self._whole.edge_values

    def __getitem__(self, name: str) -> Array:
        return self._whole._column(self.names.index(check_option("filtration", name, self.names)))

    def __repr__(self) -> str:
        return f"Filtration({self.graph}, names={self.names})"


@public
class Filtrations(Ragged):
    """Graphs with one or more functions on their nodes or edges.

    Attributes
    ----------
    graphs : Graphs
    names : tuple of str
    on_edges, superlevel : tuple of bool
        For each name: whether its values lie on edges, and whether they are swept downwards.
    measured : tuple of bool
        For each name, whether its values come from numbers that may have passed through float32,
        and not from the structure alone.
    values, edge_values : ndarray of float64
        One row per node or edge of all graphs, one column per filtration of that kind.

    Examples
    --------
    >>> import networkx as nx
    >>> Filtrations.from_values([nx.path_graph(3)], [[0, 4, 1]])[0]["f"].tolist()
    [0.0, 4.0, 1.0]
    """

    _sample_type = Filtration

    def __init__(self) -> None:
        raise TypeError("Build Filtrations with Filtrations.from_values or a filtration step.")

    def _assign(self, **fields: Any) -> None:
        self.graphs: Graphs = fields["graphs"]
        self.values = frozen(fields["values"], np.float64)
        self.edge_values = frozen(fields["edge_values"], np.float64)
        self.names: tuple[str, ...] = tuple(map(str, fields["names"]))
        self.on_edges: tuple[bool, ...] = tuple(map(bool, fields["on_edges"]))
        self.superlevel: tuple[bool, ...] = tuple(map(bool, fields["superlevel"]))
        self.measured: tuple[bool, ...] = tuple(map(bool, fields["measured"]))

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        return state | {"measured": [False] * len(state["names"])}

    def _validate(self) -> None:
        if not len(set(self.names)) == len(self.names) == len(self.on_edges) == len(self.superlevel):
            raise ValueError(f"Each filtration needs a name of its own; got {self.names}.")
        for on_edges, values, offsets in (
            (False, self.values, self.graphs.node_offsets),
            (True, self.edge_values, self.graphs.edge_offsets),
        ):
            if values.shape != (offsets[-1], self.on_edges.count(on_edges)):
                raise ValueError(f"Values of shape {values.shape} do not fit the names {self.names}.")
            if (row := first_nonfinite(values)) is not None:
                raise ValueError(
                    f"{self.graphs._name(owner_of(offsets, row))} has a filtration value that is NaN or "
                    "infinite. Replace it with a finite number."
                )

    @classmethod
    def _of(
        cls,
        graphs: Graphs,
        values: Array,
        names: Sequence[str],
        on_edges: bool,
        superlevel: bool | str,
        *,
        measured: Any = False,
    ) -> "Filtrations":
        """Build filtrations of one kind from flat values. ``measured`` is one flag, or one for each."""
        measured = np.broadcast_to(measured, len(names))
        if isinstance(superlevel, str) and superlevel == "both":
            downwards, values = [False, True] * len(names), values.repeat(2, axis=1)
            measured = measured.repeat(2)
            names = [f"{name}({direction})" for name in names for direction in ("up", "down")]
        elif isinstance(superlevel, bool | np.bool_):
            downwards = [bool(superlevel)] * len(names)
        else:
            raise ValueError(f"superlevel must be True or False, or 'both'; got {superlevel!r}.")
        new = cls._trusted(
            graphs=graphs,
            values=np.empty((graphs.node_offsets[-1], 0)) if on_edges else values,
            edge_values=values if on_edges else np.empty((len(graphs.edges), 0)),
            names=names,
            on_edges=[on_edges] * len(names),
            superlevel=downwards,
            measured=measured,
        )
        new._validate()
        return new

    def _position(self, index: int) -> int:
        """Return the column of filtration ``index`` in ``values`` or ``edge_values``."""
        return self.on_edges[:index].count(self.on_edges[index])

    def _column(self, index: int) -> Array:
        return (self.edge_values if self.on_edges[index] else self.values)[:, self._position(index)]

    def __len__(self) -> int:
        return len(self.graphs)

    def _take(self, rows: Array) -> Self:
        return self._replace(
            graphs=self.graphs._take(rows),
            values=self.values.take(gather(self.graphs.node_offsets, rows)[0], 0),
            edge_values=self.edge_values.take(gather(self.graphs.edge_offsets, rows)[0], 0),
        )

    def __repr__(self) -> str:
        return f"Filtrations({len(self)} graphs, names={self.names})"

    @classmethod
    def from_values(
        cls,
        graphs: Any,
        values: Any,
        *,
        names: Sequence[str] | None = None,
        on: str = "nodes",
        superlevel: bool | str = False,
    ) -> "Filtrations":
        """Attach values of your own to graphs.

        Parameters
        ----------
        graphs : Graphs, or a list of graphs in any supported form
            The graphs that the values belong to.
        values : one array or dict per graph
            An array has a row per node, in the graph's order, or per edge of `Graph.edges`, and
            may have several columns. A dict is keyed by node id or by pairs of them, and an edge
            that it holds both ways gets the mean. Edge values
            of graphs that are not yet `Graphs` must be dicts, since conversion sorts the edges.
        names : sequence of str, optional
            One per column; by default "f", or "f0", "f1" and so on.
        on : {"nodes", "edges"}
            Where the values lie.
        superlevel : bool or "both"
            Sweep from high values to low ones. "both" gives one filtration for each direction.
        """
        on_edges = check_option("on", on, ("nodes", "edges")) == "edges"
        converted = as_graphs(graphs)
        items = as_samples(values, "array")
        if len(items) != len(converted):
            raise ValueError(
                f"There are {len(converted)} graphs but {len(items)} arrays. Give one per graph."
            )
        sizes = converted.n_edges if on_edges else converted.n_nodes
        parts: list[Array] = []
        for index, item in enumerate(items):
            if isinstance(item, Mapping):
                item = _look_up(converted, index, item, on_edges)
            elif on_edges and converted is not graphs and sizes[index] > 1:
                raise ValueError(
                    f"The order of the edges of X[{index}] is unknown. Give a dict keyed by (u, v)."
                )
            try:
                part = np.asarray(item, dtype=np.float64)
            except (TypeError, ValueError):
                raise ValueError(
                    f"The filtration values of X[{index}] are not an array of numbers."
                ) from None
            if part.ndim not in (1, 2) or len(part) != sizes[index]:
                raise ValueError(
                    f"X[{index}] has {sizes[index]} {on} but filtration values of shape {part.shape}. "
                    f"Give one value for each, in the order of the graph's {on}."
                )
            if len(part):
                parts.append(part.reshape(len(part), -1))
                if parts[-1].shape[1] != parts[0].shape[1]:
                    raise ValueError(
                        f"X[{index}] has another number of filtrations than the graphs before it."
                    )
        names = [names] if isinstance(names, str) else names
        flat = np.concatenate(parts) if parts else np.empty((0, len(names or "f")))
        if names is None:
            names = ["f"] if flat.shape[1] == 1 else [f"f{column}" for column in range(flat.shape[1])]
        single = any(getattr(item, "dtype", None) == np.float32 for item in items)
        return cls._of(converted, flat, names, on_edges, superlevel, measured=single)

    @classmethod
    def _join(cls, parts: Mapping[str, "Filtrations"]) -> "Filtrations":
        """Put filtrations of the same graphs side by side, each name prefixed by its key."""
        graphs = next(iter(parts.values())).graphs
        for key, part in parts.items():
            fields = ("node_offsets", "edge_offsets", "edges")
            if part.graphs is not graphs and not all(
                np.array_equal(getattr(graphs, field), getattr(part.graphs, field)) for field in fields
            ):
                raise ValueError(
                    f"{key!r} changed the graphs. Join such branches after their persistence step."
                )
        return cls._trusted(
            graphs=graphs,
            values=np.hstack([part.values for part in parts.values()]),
            edge_values=np.hstack([part.edge_values for part in parts.values()]),
            names=[f"{key}__{name}" for key, part in parts.items() for name in part.names],
            on_edges=[flag for part in parts.values() for flag in part.on_edges],
            superlevel=[flag for part in parts.values() for flag in part.superlevel],
            measured=[flag for part in parts.values() for flag in part.measured],
        )


def _look_up(graphs: Graphs, index: int, values: Mapping[Any, Any], on_edges: bool) -> list[Any]:
    start, stop = graphs.node_offsets[index : index + 2]
    ids = range(stop - start) if graphs.node_ids is None else graphs.node_ids[start:stop].tolist()
    # Each node or edge, with the keys that may hold its value.
    wanted: list[list[Any]] = [[node] for node in ids]
    if on_edges:
        edges = graphs.edges[slice(*graphs.edge_offsets[index : index + 2])]
        wanted = [[(ids[u], ids[v]), (ids[v], ids[u])] for u, v in edges]
    found = []
    for keys in wanted:
        if not (given := [values[key] for key in keys if key in values]):
            raise ValueError(f"X[{index}] has no filtration value for {keys[0]!r}. Give every one a value.")
        found.append(given[0] if len(given) == 1 else np.mean(given, axis=0))
    return found


def as_filtrations(X: Any) -> Filtrations:
    if isinstance(X, Filtrations):
        return X
    items = [] if isinstance(X, Ragged | Sample) else graph_items(X)
    if not items or not all(isinstance(item, Filtration) for item in items):
        raise TypeError(
            "This step takes Filtrations, or a list of their items. Put a filtration step such as "
            "HeatKernelSignature before it, or use Filtrations.from_values."
        )
    parts = [item._whole for item in items]
    for index, part in enumerate(parts):
        if any(getattr(part, key) != getattr(parts[0], key) for key in ("names", "on_edges", "superlevel")):
            raise ValueError(f"X[{index}] has the filtrations {part.names}, unlike X[0]. Make them agree.")
    return parts[0]._replace(
        graphs=Graphs._concatenate([part.graphs for part in parts]),
        values=np.concatenate([part.values for part in parts]),
        edge_values=np.concatenate([part.edge_values for part in parts]),
    )
