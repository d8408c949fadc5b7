"""Which labels lie near which."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.parallel import run_tasks
from .._core.state import public
from .._graph_tools.credit import Columns
from .._graph_tools.geometry import by_sample, choose_kinds, kinds_of, nearest, positions_of, unit_of
from ..containers import Graphs, GraphStep

_BINS = 16
_BINS_PER_LOG = 3


@public
class LabelDistances(GraphStep):
    """Count the points of each label by their distance to the nearest point of each label.

    Each ordered pair of labels has 16 bins, evenly spaced in ln(1 + distance / unit), up to about
    150 units. A point is shared between the two bins around its distance. It is not its own
    neighbour, and is not counted for a label that its sample lacks.

    Parameters
    ----------
    labels : int or list
        How many of the most frequent training labels to take, or else the labels themselves. The
        first column of labels is read.
    unit, n_jobs
        As in `ShapeQuantiles`.

    Attributes
    ----------
    labels_ : list of str
    unit_ : float

    Examples
    --------
    >>> cells = Graphs.from_points([[[0, 0], [0, 0], [0, 0]]], [["T", "T", "tumour"]])
    >>> step = LabelDistances().fit(cells)
    >>> float(dict(zip(step.get_feature_names_out(), step.transform(cells)[0]))["T_to_tumour_0"])
    2.0
    """

    def __init__(
        self, labels: int | Sequence[Any] = 12, *, unit: float | str = "auto", n_jobs: int | None = None
    ) -> None:
        self.labels = labels
        self.unit = unit
        self.n_jobs = n_jobs

    def _dependence(self) -> str | None:
        if np.isscalar(self.labels) or isinstance(self.unit, str):
            return "takes its labels or its unit from the sample; list the labels, and give unit a number"
        return None

    def similarity(self) -> str | None:
        """A kernel head compares the counts by their overlap."""
        return "overlap"

    def describe(self) -> str:
        """Name the output in plain words."""
        return "which kinds of {nodes} lie near which"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the labels and the unit."""
        graphs = self._fit_graphs(X)
        self._seen, self.labels_ = choose_kinds(graphs, self.labels, required=True)
        self.unit_ = unit_of(graphs, self.unit)
        return self

    def _samples(self, graphs: Graphs) -> list[tuple[Array, Array]]:
        kinds = kinds_of(graphs, self._seen, self.labels_)
        return list(zip(by_sample(graphs, positions_of(graphs)), by_sample(graphs, kinds)))

    def _entries(self, points: Array, kinds: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield distinct nodes of one sample, a column for each, and what it adds to that."""
        known = np.flatnonzero(kinds < len(self.labels_))
        # From far away all points of a ring or a border are about equally near, and a search visits them all.
        reach = self.unit_ * np.expm1((_BINS - 1) / _BINS_PER_LOG)
        for kind, count in zip(*np.unique(kinds[known], return_counts=True)):
            nodes = known if count > 1 else known[kinds[known] != kind]
            first, second = nearest(points[kinds == kind], points[nodes], 2, reach)[0].T
            distances = np.where(kinds[nodes] == kind, second, first)
            places = np.minimum(_BINS_PER_LOG * np.log1p(distances / self.unit_), _BINS - 1)
            bins = np.minimum(places.astype(int), _BINS - 2)
            columns = (kinds[nodes] * len(self.labels_) + kind) * _BINS + bins
            yield nodes, columns, 1 - (places - bins)
            yield nodes, columns + 1, places - bins

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per sample."""
        check_is_fitted(self)
        samples = self._samples(self._graphs(X))
        out = np.zeros((len(samples), len(self.labels_) ** 2 * _BINS))

        def count(row: Array, sample: tuple[Array, Array]) -> None:
            for _, columns, shares in self._entries(*sample):
                row += np.bincount(columns, shares, len(row))

        run_tasks(count, list(zip(out, samples)), n_jobs=self.n_jobs)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column: the two labels, and the bin."""
        check_is_fitted(self)
        pairs = [f"{first}_to_{second}" for first in self.labels_ for second in self.labels_]
        return np.array([f"{pair}_{place}" for pair in pairs for place in range(_BINS)], dtype=object)

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the points that they count."""
        out, slopes = np.zeros(graph.n_nodes[0]), columns.slopes
        for nodes, found, shares in self._entries(*self._samples(graph)[0]):
            out[nodes] += slopes[found] * shares
        return out
