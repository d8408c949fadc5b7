"""Persistence as a differentiable layer.

Every coordinate of a point is the value of one node. The sweeps find those nodes, and torch
gathers their values, so autograd needs no rule of ours.
"""

import numpy as np
import torch
from torch import Tensor, nn

from .._core.arrays import Array, frozen
from .._core.checks import check_flag, check_option
from .._core.jit import kernel
from ..persistence import CHANNELS, Rules, check_rules, through_sweeps
from ._batch import DiagramBatch
from ._persistence_input import read_batch


@kernel
def _locate(nodes: Array, offsets: Array, node_offsets: Array, levels: Array, positions: Array) -> None:
    """Write where each coordinate lies in the flat values. ``offsets`` divides by (graph, filtration).

    An infinite death, whose node is -1, goes to the node that enters last.
    """
    n_filtrations = levels.shape[1]
    for slot in range(len(offsets) - 1):
        graph, column = slot // n_filtrations, slot % n_filtrations
        first, last = node_offsets[graph], -1
        for i in range(2 * offsets[slot], 2 * offsets[slot + 1]):
            if nodes[i] < 0 and last < 0:
                last = first
                for node in range(first, node_offsets[graph + 1]):
                    if levels[node, column] >= levels[last, column]:
                        last = node
            positions[i] = (last if nodes[i] < 0 else first + nodes[i]) * n_filtrations + column


class PersistenceLayer(nn.Module):
    """Compute the persistence diagrams of a batch of graphs, with gradients to the values of the nodes.

    It gives the points and channels of `sk_perslay.GraphPersistence`, for one sublevel filtration
    per column of values. Each coordinate is the value of one node, which receives its gradient.
    Among equal values the node with the lower number enters first. The layer has no parameters.
    It pairs the nodes on the CPU, and its result lies on the device of the values, in their type.

    Parameters
    ----------
    kind : {"extended", "ordinary", "both"}
        "extended" gives the channels Ord0, Rel1, Ext0 and Ext1, "ordinary" gives H0 and H1, and
        "both" gives H0, H1 and then the other four.
    merge : bool
        Put all points of a filtration into one channel, "all".
    orientation : {"sorted", "signed"}
        "sorted" writes the smaller coordinate first. "signed" keeps (birth, death) as gudhi does,
        with Rel1 and Ext1 below the diagonal.
    essential : {"max", "drop"} or float
        An infinite death becomes the graph's largest value, with its gradient, is dropped with
        its point, or becomes this number.
    min_persistence : float
        Keep only points whose coordinates differ by more than this. It never removes a point
        whose death was infinite.
    min_relative_persistence : "auto" or float
        They must also differ by more than this times the largest absolute value of that graph's
        filtration. "auto" removes rounding noise: it is 1e-9 in float64, and otherwise up to 1e-6.

    Attributes
    ----------
    channels : tuple of str
        The channels of one filtration. Channel ``c`` of column ``f`` is channel
        ``f * len(channels) + c`` of the result.

    Examples
    --------
    >>> import torch
    >>> values = torch.tensor([0.0, 2.0, 1.0, 4.0], requires_grad=True)
    >>> square = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
    >>> points = PersistenceLayer()(values, square).points
    >>> points.tolist()
    [[1.0, 2.0], [1.0, 2.0], [0.0, 4.0], [0.0, 4.0]]
    >>> (points[:, 1] - points[:, 0]).sum().backward()
    >>> values.grad.tolist()
    [-2.0, 2.0, -2.0, 2.0]
    """

    def __init__(
        self,
        kind: str = "extended",
        *,
        merge: bool = False,
        orientation: str = "sorted",
        essential: str | float = "max",
        min_persistence: float = 0.0,
        min_relative_persistence: float | str = "auto",
    ) -> None:
        super().__init__()
        self.kind = check_option("kind", kind, CHANNELS)
        self.merge = check_flag("merge", merge)
        self.orientation = orientation
        self.essential = essential
        self.min_persistence = min_persistence
        self.min_relative_persistence = min_relative_persistence
        self._rules()

    def _rules(self) -> Rules:
        return check_rules(
            self.min_persistence, self.essential, self.orientation, self.min_relative_persistence
        )

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the channels of one filtration."""
        return ("all",) if self.merge else CHANNELS[self.kind]

    def forward(
        self, values: Tensor, edge_index: Tensor, batch: Tensor | None = None, batch_size: int | None = None
    ) -> DiagramBatch:
        """Return the diagrams of each graph.

        Parameters
        ----------
        values : float Tensor of shape (n_nodes, n_filtrations) or (n_nodes,)
            The level at which each node enters.
        edge_index : integer Tensor of shape (2, n_edges)
            Rows of ``values``. Both directions and repeats of an edge are one edge. Self-loops
            are dropped, with a warning.
        batch : integer Tensor of shape (n_nodes,), optional
            The graph of each node, in any order. By default all nodes form one graph.
        batch_size : int, optional
            The number of graphs. Give it if the last ones may have no nodes.

        Returns
        -------
        DiagramBatch
            With ``n_filtrations * len(channels)`` channels, and no features.
        """
        # torch.compile cannot trace the kernels. A decorator would import the compiler for everyone.
        compute = torch.compiler.disable(self._compute) if torch.compiler.is_compiling() else self._compute
        return compute(values, edge_index, batch, batch_size)

    def _compute(
        self, values: Tensor, edge_index: Tensor, batch: Tensor | None, batch_size: int | None
    ) -> DiagramBatch:
        graphs = read_batch(values, edge_index, batch, batch_size)
        n_graphs, n_filtrations = len(graphs.node_offsets) - 1, graphs.levels.shape[1]
        _, nodes, offsets = through_sweeps(
            (graphs.node_offsets, graphs.edge_offsets, graphs.edges),
            (graphs.levels, frozen(np.empty((0, 0)))),
            [(False, column, False, values.dtype != torch.float64) for column in range(n_filtrations)],
            self.kind,
            self._rules(),
        )
        merged = offsets[:: len(CHANNELS[self.kind])].copy()
        nodes, positions = nodes.ravel(), np.empty(nodes.size, np.int64)
        _locate(nodes, merged, graphs.node_offsets, graphs.levels, positions)
        points = graphs.values.flatten().index_select(0, torch.as_tensor(positions, device=values.device))
        if not isinstance(self.essential, str):
            points = points.masked_fill(
                torch.as_tensor(nodes < 0, device=values.device), float(self.essential)
            )
        return DiagramBatch(
            points.view(-1, 2),
            torch.as_tensor(merged if self.merge else offsets, device=values.device),
            values.new_zeros(n_graphs, 0),
            n_filtrations * len(self.channels),
        )

    def extra_repr(self) -> str:
        names = ("kind", "merge", "orientation", "essential", "min_persistence", "min_relative_persistence")
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
