"""How distances and angles are distributed in a sample with positions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.checks import as_list, check_option
from .._core.parallel import run_tasks
from .._core.state import public
from .._graph_tools.columns import is_required
from .._graph_tools.credit import Columns
from .._graph_tools.geometry import (
    by_sample,
    centred,
    lengths,
    nearest,
    positions_of,
    root_distances,
    unit_of,
)
from ..containers import Graphs, GraphStep

_PERCENTS = np.array([2, 10, 25, 50, 75, 90, 98])
_RANKS = [1, 2, 3, 4, 6, 8, 12, 16, 32]
# The columns are multiples of this. Otherwise one that is constant but for rounding would be scaled up.
_RESOLUTION = 2.0**-16
# An edge that is shorter than this, in units, has no direction.
_SHORT = 1e-3


class _Sample(NamedTuple):
    """One graph, centred, in the step's unit."""

    points: Array
    edges: Array
    roots: Array


class _Measure(NamedTuple):
    """One number, or many values with the nodes that each belongs to, by default one node each."""

    name: str
    values: Any
    nodes: Array | None = None


def _axes(vectors: Array, count: float) -> Array:
    """Return the root mean squares of some vectors along their three principal axes."""
    found = np.linalg.svd(vectors, compute_uv=False) / np.sqrt(count) if count else []
    return np.pad(found, (0, 3 - len(found)))


def _steps(sample: _Sample) -> tuple[Array, Array]:
    """Return the length and the direction of each edge."""
    vectors = sample.points[sample.edges[:, 1]] - sample.points[sample.edges[:, 0]]
    return lengths(vectors), vectors / np.hypot(lengths(vectors), _SHORT)[:, None]


def _extent(sample: _Sample) -> Iterator[_Measure]:
    widths = np.log1p(_axes(sample.points, len(sample.points)))
    for axis, width in enumerate(widths):
        yield _Measure(f"width{axis}", width)
    yield _Measure("elongation", widths[0] - widths[1])
    yield _Measure("flatness", widths[1] - widths[2])
    yield _Measure("from_centre", np.log1p(lengths(sample.points)))


def _ends(sample: _Sample) -> Iterator[_Measure]:
    chosen = np.bincount(sample.edges.ravel(), minlength=len(sample.points)) != 2
    yield _Measure("ends", np.log1p(chosen.sum()))
    for name, values, _ in _extent(sample._replace(points=centred(sample.points[chosen]))):
        yield _Measure(f"ends_{name}", values, np.argwhere(chosen))


def _neighbours(sample: _Sample) -> Iterator[_Measure]:
    distances = nearest(sample.points, sample.points, _RANKS[-1] + 1)[0]
    diameter = 2 * lengths(sample.points).max(initial=0)
    yield _Measure("closest_pair", np.log1p(distances[:, 1].min(initial=diameter)))
    for rank in _RANKS:
        yield _Measure(f"to_neighbour{rank}", np.log1p(np.minimum(distances[:, rank], diameter)))


def _edges(sample: _Sample) -> Iterator[_Measure]:
    sizes, directions = _steps(sample)
    yield _Measure("total_length", np.log1p(sizes.sum()))
    yield _Measure("edge_length", np.log1p(sizes), sample.edges)
    for axis, share in enumerate(_axes(directions * np.sqrt(sizes)[:, None], sizes.sum()) ** 2):
        yield _Measure(f"alignment{axis}", share)


def _angles(sample: _Sample) -> Iterator[_Measure]:
    def at_nodes(first: Array, second: Array) -> Array:
        return np.bincount(sample.edges.T.ravel(), np.append(first, second), len(sample.points))

    directions, degrees = _steps(sample)[1], np.bincount(sample.edges.ravel(), minlength=len(sample.points))
    # The square of a sum holds the products of all pairs, so a hub costs no more than its edges.
    squares = lengths(directions) ** 2
    products = sum(at_nodes(column, -column) ** 2 for column in directions.T) - at_nodes(squares, squares)
    cosines = products / (degrees * (degrees - 1)).clip(1)
    for name, chosen in (("bend_cosine", degrees == 2), ("fork_cosine", degrees > 2)):
        yield _Measure(name, cosines[chosen], np.argwhere(chosen))


def _root(sample: _Sample) -> Iterator[_Measure]:
    for name, distances in zip(("from_root", "along_edges"), root_distances(*sample)):
        yield _Measure(name, np.log1p(distances))


_MEASURES: dict[str, tuple[Callable[[_Sample], Iterator[_Measure]], str]] = {
    "extent": (_extent, "the {graph}'s extent"),
    "ends": (_ends, "how the forks and tips spread"),
    "neighbours": (_neighbours, "the distances between neighbouring {nodes}"),
    "edges": (_edges, "the lengths of the {edges}"),
    "angles": (_angles, "the angles between {edges}"),
    "root": (_root, "the distances from the root"),
}


def _summary(values: Any) -> Array:
    if not np.ndim(values):
        return np.array([values])
    if not len(values):
        return np.zeros(len(_PERCENTS))
    return np.interp(_PERCENTS / 100 * (len(values) - 1), np.arange(len(values)), np.sort(values))


@public
class ShapeQuantiles(GraphStep):
    """Describe the distances and angles in each sample with positions, whatever its pose.

    What is measured at each node or edge is given by seven quantiles, from 2% to 98%. A
    length d is written as ln(1 + d / unit).

    Parameters
    ----------
    measures : str or list of str
        "extent": the widths along the principal axes, their ratios, and the distances from the centre.
        "ends": the same for the nodes that do not have two edges, such as the forks and tips of a tree.
        "neighbours": the distances to the nearest point, to the second, and so on up to the 32nd.
        "edges": their lengths, and the shares of their total length that run along three axes.
        "angles": the mean cosine of the angles between a node's edges, at bends and at forks.
        "root": the distances that `RootFiltration` gives.
    unit : float or "auto"
        "auto" is the median distance from a training point to the next, so that the unit of the
        positions plays no part.
    missing : {"raise", "skip"}
        What to do if the training graphs have no positions. "skip" gives no columns.
    n_jobs : int, optional
        Threads.

    Attributes
    ----------
    unit_ : float, or None if the step was skipped

    Examples
    --------
    >>> line = Graphs.from_points([[[0, 0], [3, 4], [6, 8]]])
    >>> ShapeQuantiles("extent").fit(line).unit_
    5.0
    """

    def __init__(
        self,
        measures: str | Sequence[str] = ("extent", "neighbours"),
        *,
        unit: float | str = "auto",
        missing: str = "raise",
        n_jobs: int | None = None,
    ) -> None:
        self.measures = measures
        self.unit = unit
        self.missing = missing
        self.n_jobs = n_jobs

    def _check_params(self) -> list[str]:
        return [check_option("measures", name, _MEASURES) for name in as_list("measures", self.measures)]

    def _dependence(self) -> str | None:
        if isinstance(self.unit, str) or self.missing == "skip":
            return "takes its unit from the sample; give unit a number, with missing='raise'"
        return None

    def describe(self) -> str:
        """Name the output in plain words."""
        return " and ".join(_MEASURES[name][1] for name in self._check_params())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the unit."""
        self._check_params()
        graphs = self._fit_graphs(X)
        skipped = not is_required(self.missing) and graphs.positions is None
        self.unit_ = None if skipped else unit_of(graphs, self.unit)
        return self

    def _samples(self, graphs: Graphs) -> list[_Sample]:
        positions = positions_of(graphs)
        roots = np.zeros(len(positions), bool) if graphs.roots is None else graphs.roots
        edges = np.split(graphs.edges, graphs.edge_offsets[1:-1])
        points = (centred(part) / self.unit_ for part in by_sample(graphs, positions))
        return list(map(_Sample, points, edges, by_sample(graphs, roots)))

    def _measured(self, sample: _Sample) -> Iterator[_Measure]:
        for name in self._check_params():
            yield from _MEASURES[name][0](sample)

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per sample."""
        width, graphs = len(self.get_feature_names_out()), self._graphs(X)
        if self.unit_ is None:
            return np.empty((len(graphs), 0))

        def row(sample: _Sample) -> Array:
            return np.concatenate([_summary(measure.values) for measure in self._measured(sample)])

        rows = run_tasks(row, [(sample,) for sample in self._samples(graphs)], n_jobs=self.n_jobs)
        return np.rint(np.reshape(rows, (-1, width)) / _RESOLUTION) * _RESOLUTION

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column, such as "to_neighbour1_q50"."""
        check_is_fitted(self)
        names, empty = [], _Sample(np.empty((0, 2)), np.empty((0, 2), int), np.empty(0, bool))
        for name, values, _ in () if self.unit_ is None else self._measured(empty):
            names += [f"{name}_q{percent}" for percent in _PERCENTS] if np.ndim(values) else [name]
        return np.array(names, dtype=object)

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit each quantile among the ``columns`` of one ``graph`` to the nodes with about that value."""
        out, first = np.zeros(graph.n_nodes[0]), 0
        for _, values, nodes in self._measured(self._samples(graph)[0]):
            summary = _summary(values)
            if np.ndim(values) and len(values):
                gaps = ((values[:, None] - summary) / (0.25 * values.std() + 0.01)) ** 2
                weights = np.exp(gaps.min(0) - gaps)
                shares = (weights / weights.sum(0)) @ columns.credit[first : first + len(summary)]
                nodes = np.arange(len(values))[:, None] if nodes is None else nodes
                np.add.at(out, nodes, shares[:, None] / nodes.shape[1])
            first += len(summary)
        return out
