"""The surroundings of each point, summed over the points through random Fourier features."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_int
from .._core.parallel import blas_threads, iterate_tasks
from .._core.state import public
from .._graph_tools.credit import Columns
from .._graph_tools.geometry import (
    by_sample,
    choose_kinds,
    kinds_of,
    lengths,
    nearest,
    positions_of,
    some_samples,
    spacings,
    unit_of,
)
from ..containers import Graphs, GraphStep

_LABELS = 16
# So many numbers stand for a neighbour's label: an axis each for the first labels, and mixtures for the rest.
_AXES = 5
_HARMONICS = 4
_PAIR_WEIGHT = 0.5
# The width of the Gaussian kernel, in deviations of the descriptions. So wide, it is nearly a low polynomial.
_WIDTH = 4.0
# A point that is closer than this, in units, lies in no direction.
_SHORT = 0.01
_SAMPLED_POINTS = 8192
_BLOCK = 1024


class _Shells(NamedTuple):
    """Soft shells around a point, out to ``reach`` units. Far neighbours count less, by ``decay``."""

    n_neighbours: int
    reach: float
    n_shells: int
    decay: int

    def weights(self, distances: Array, closest: float) -> Array:
        """Return how much each neighbour belongs to each shell, the first of which lies at ``closest``.

        The weights fade to 0 at the first neighbour that is left out, so it does not matter which that is.
        """
        limit = np.minimum(distances[:, self.n_neighbours, None], self.reach)
        distances = np.minimum(distances[:, : self.n_neighbours], limit)
        fading = (limit**2 - distances**2) / (limit**2 + _SHORT**2)
        weights = fading**2 * (2 / (1 + distances**2)) ** self.decay
        centres, step = np.linspace(
            np.log1p(closest), np.log1p(0.8 * self.reach), self.n_shells, retstep=True
        )
        return weights[..., None] * np.exp(-(((np.log1p(distances)[..., None] - centres) / step) ** 2))


_SINGLES = _Shells(n_neighbours=32, reach=6.0, n_shells=24, decay=3)
_PAIRS = _Shells(n_neighbours=20, reach=3.0, n_shells=4, decay=2)


def _descriptions(vectors: Array, distances: Array, labels: Array, closest: float) -> Array:
    """Describe each point by the vectors to its neighbours, their lengths, and their labels' numbers."""
    n_points, count = len(vectors), _PAIRS.n_neighbours
    singles = labels[:, : _SINGLES.n_neighbours].transpose(0, 2, 1) @ _SINGLES.weights(distances, closest)
    channels = labels[:, :count, :, None] * _PAIRS.weights(distances, closest)[:, :, None]
    channels = channels.reshape(n_points, count, -1)
    directions = vectors[:, :count] / np.hypot(lengths(vectors[:, :count]), _SHORT)[..., None]
    cosines = directions @ directions.transpose(0, 2, 1)
    rows, columns = np.triu_indices(channels.shape[2])
    parts = [singles.reshape(n_points, -1)]
    # Chebyshev's recurrence gives the cosines of the angle's multiples, for pairs of two neighbours.
    harmonic = np.broadcast_to(1 - np.eye(count), cosines.shape)
    following = cosines * harmonic
    for _ in range(_HARMONICS):
        parts.append(_PAIR_WEIGHT * (channels.transpose(0, 2, 1) @ harmonic @ channels)[:, rows, columns])
        harmonic, following = following, 2 * cosines * following - harmonic
    return np.hstack(parts)


@public
class SurroundingSums(GraphStep):
    """Sum a description of each point's surroundings, for targets that add up, such as energies.

    A point is described by its neighbours' labels and distances, out to six times the usual spacing
    of the training points, and by the angles between its closer neighbours. Random Fourier features
    of that are summed over the points of each label. A linear model on the output is therefore a sum
    of one smooth function of the surroundings for each label. The pose plays no part, and nor do the
    edges or the unit of length. The first column of labels is read, if there is one.

    Parameters
    ----------
    n_features : int
        About how many columns there are. Frequent labels get more of them.
    n_jobs : int, optional
        Threads.
    random_state : int, RandomState or None
        Seeds the features.

    Attributes
    ----------
    labels_ : list of str
        The 16 most frequent training labels. All others count as one.
    unit_ : float
        The median distance from a training point to the next.
    """

    def __init__(
        self, n_features: int = 4096, *, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.n_features = n_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def similarity(self) -> str | None:
        """A kernel head takes the plain inner product, so that it too is a sum over the points."""
        return "inner"

    def _dependence(self) -> str:
        return "takes its labels, its unit and its scale from the sample; leave it out"

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the surroundings of each {node}"

    def _neighbours(self, graphs: Graphs) -> tuple[Array, Array, Array, Array]:
        """Return the points in units, their kinds, and the distances and rows of each one's neighbours."""
        points, count = positions_of(graphs) / self.unit_, _SINGLES.n_neighbours + 1
        distances, rows = np.empty((len(points), count)), np.empty((len(points), count), np.int64)
        for start, part in zip(graphs.node_offsets, by_sample(graphs, points)):
            found, places = nearest(part, part, count + 1)
            # Among copies of a point, the point itself need not come first.
            itself = (places == np.arange(len(part))[:, None]) & (found == 0)
            others = np.argsort(~itself, axis=1, kind="stable")[:, 1:]
            distances[start : start + len(part)] = np.take_along_axis(found, others, 1)
            rows[start : start + len(part)] = start + np.take_along_axis(places, others, 1)
        return points, kinds_of(graphs, self._seen, self.labels_), distances, rows

    def _described(self, neighbours: tuple[Array, ...], nodes: Array) -> Array:
        points, kinds, distances, rows = neighbours
        vectors = points[rows[nodes]] - points[nodes, None]
        return _descriptions(vectors, distances[nodes], self._axes[kinds[rows[nodes]]], self._closest)

    def _waves(self, descriptions: Array, kind: int) -> Array:
        phases = descriptions @ self._frequencies[slice(*self._starts[kind : kind + 2])].T.astype(np.float64)
        return np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(phases.shape[1])

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the labels and the unit, and draw the features."""
        n_waves = check_int("n_features", self.n_features, 2) / 2
        graphs, rng = self._fit_graphs(X), check_random_state(self.random_state)
        self._seen, self.labels_ = choose_kinds(graphs, _LABELS, required=False)
        self.unit_ = unit_of(graphs)
        self._closest = 0.8 * float(np.quantile(np.append(spacings(graphs) / self.unit_, 1), 0.02))
        counts = np.bincount(kinds_of(graphs, self._seen, self.labels_), minlength=len(self.labels_) + 1)
        n_axes = int(np.clip(np.count_nonzero(counts), 1, _AXES))
        axes = np.vstack([np.eye(n_axes), rng.standard_normal((len(counts) - n_axes, n_axes))])
        self._axes = axes / lengths(axes)[:, None]
        self._starts = to_offsets(np.ceil(n_waves * np.sqrt(counts) / max(np.sqrt(counts).sum(), 1)))

        neighbours = self._neighbours(some_samples(graphs, _SAMPLED_POINTS))
        described = [
            (kind, self._described(neighbours, nodes)) for kind, nodes in self._blocks(neighbours[1])
        ]
        if not described:
            raise ValueError("The training samples have no points. Pass samples with positions.")
        kinds = sorted({kind for kind, _ in described})
        by_kind = {kind: np.vstack([part for own, part in described if own == kind]) for kind in kinds}
        variances, sizes = zip(*((part.var(0).sum(), len(part)) for part in by_kind.values()))
        deviation = np.sqrt(np.average(variances, weights=sizes) + 1e-6)
        frequencies = rng.standard_normal((self._starts[-1], described[0][1].shape[1]))
        self._frequencies = (frequencies / (_WIDTH * deviation)).astype(np.float32)
        # Without their means the waves hold only what the counts do not, and ask for no tiny penalty.
        self._means = np.zeros(2 * self._starts[-1])
        for kind, part in by_kind.items():
            self._means[self._columns(kind)] = self._waves(part, kind).mean(0)
        return self

    def _columns(self, kind: int) -> slice:
        return slice(*2 * self._starts[kind : kind + 2])

    def _blocks(self, kinds: Array) -> list[tuple[int, Array]]:
        """Return runs of the nodes of each kind that has features."""
        members = {kind: np.flatnonzero(kinds == kind) for kind in np.flatnonzero(np.diff(self._starts))}
        return [
            (int(kind), nodes[start : start + _BLOCK])
            for kind, nodes in members.items()
            for start in range(0, len(nodes), _BLOCK)
        ]

    def _terms(self, graphs: Graphs) -> Iterator[tuple[int, Array, Array]]:
        """Yield a kind, some of its nodes, and what each adds to that kind's waves."""
        neighbours = self._neighbours(graphs)

        def terms(kind: int, nodes: Array) -> tuple[int, Array, Array]:
            waves = self._waves(self._described(neighbours, nodes), kind)
            return kind, nodes, waves - self._means[self._columns(kind)]

        with blas_threads(1):
            yield from iterate_tasks(terms, self._blocks(neighbours[1]), n_jobs=self.n_jobs)

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per sample: the sums of the waves, then the count of each label."""
        check_is_fitted(self, "_means")
        graphs = self._graphs(X)
        out, sample = np.zeros((len(graphs), len(self._means) + len(self._axes))), owners(graphs.node_offsets)
        for kind, nodes, terms in self._terms(graphs):
            rows, places, counts = np.unique(sample[nodes], return_inverse=True, return_counts=True)
            members = sp.csr_array((np.ones(len(nodes)), (places, np.arange(len(nodes)))))
            out[rows, self._columns(kind)] += members @ terms
            out[rows, len(self._means) + kind] += counts
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self, "_means")
        waves = [f"wave{index}" for index in range(len(self._means))]
        return np.array([*waves, *(f"count={label}" for label in self.labels_), "others"], dtype=object)

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the points, each by its own term of the sums."""
        out, slopes = np.zeros(graph.n_nodes[0]), columns.slopes
        for kind, nodes, terms in self._terms(graph):
            out[nodes] = terms @ slopes[self._columns(kind)] + slopes[len(self._means) + kind]
        return out
