"""Persistence of the balls that grow around points."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_flag, check_int, check_real
from .._core.parallel import run_tasks
from .._core.state import public
from .._graph_tools.credit import Columns, Shape
from .._graph_tools.geometry import by_sample, choose_kinds, kinds_of, positions_of
from .._graph_tools.limits import skips
from ..containers import Diagrams, Graphs, GraphStep, are_arrays
from ._balls import RESOLUTION, Balls, TooManySimplices

_SHAPES = ("gap", "hole", "void")
_RANKS = (1, 2, 3, 4, 6, 9, 16, 32)


def _ranked_lives(points: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """Return the rows of the points that live longest in each channel, their columns, and the lives."""
    lives, channel = points[:, 1] - points[:, 0], owners(offsets)
    places = offsets[:-1, None] + np.array(_RANKS) - 1
    columns = np.flatnonzero(places < offsets[1:, None])
    rows = np.lexsort((-lives, channel))[places.ravel()[columns]]
    # Five digits are kept. Otherwise a column that is constant but for rounding would be scaled up.
    fractions, exponents = np.frexp(lives[rows])
    return rows, columns, np.ldexp(np.rint(fractions * 2**16), exponents - 16)


@public
class AlphaPersistence(GraphStep):
    """Compute the persistence diagrams of points in the plane or in space, through gudhi.

    A ball grows around each point. The channel H0 has the radii at which clusters merge, without
    the last cluster, which never dies. H1 has those at which a hole opens and closes, and H2 those
    of a void. They are the diagrams of the alpha complex, to about 1e-10 of the sample's extent.
    Turning, shifting, mirroring and renumbering change nothing, and nor do repeats of a point.

    The input is graphs with positions, or plain clouds as `Graphs.from_points` takes them. A sample
    of over 500,000 points is refused.

    Parameters
    ----------
    max_dimension : int, optional
        The highest dimension of homology; by default 1 in the plane and 2 in space.
    labels : int or list, optional
        Take the points of each of these labels alone, in channels such as "label=tumour/H1". A
        number stands for the most frequent training labels. The first column of labels is read.
    skip_chains : bool
        Leave out the nodes that have two edges. Of a traced tree, the forks and the tips remain.
    log_unit : float, optional
        Write a radius r as ln(1 + r / log_unit), so that small and large features both count.
    longest_lives : bool
        Add as features the lives (death minus birth) of each channel's longest-lived points, of the
        ranks 1, 2, 3, 4, 6, 9, 16 and 32. Pooling may lose a few large holes among many small ones.
    min_relative_persistence : float
        Keep only what lives for more than this share of the points' greatest distance from their
        centre. The default, which is also the least, removes rounding noise.
    too_large : {"raise", "skip"}
        What to do with points in space whose triangulation grows quadratically, as that of two
        skew lines does, to millions of simplices. "skip" gives them empty diagrams, and warns.
    n_jobs : int, optional
        Threads. The result does not depend on their number.
    verbose : bool
        Show progress.

    Attributes
    ----------
    labels_ : list of str
        The labels that have channels, if ``labels`` is given.

    Examples
    --------
    >>> corners = [[0, 0], [6, 0], [0, 8], [6, 8]]
    >>> AlphaPersistence().transform([corners])[0]["H1"].round(6).tolist()
    [[4.0, 5.0]]
    """

    def __init__(
        self,
        max_dimension: int | None = None,
        *,
        labels: int | Sequence[Any] | None = None,
        skip_chains: bool = False,
        log_unit: float | None = None,
        longest_lives: bool = False,
        min_relative_persistence: float = RESOLUTION,
        too_large: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_dimension = max_dimension
        self.labels = labels
        self.skip_chains = skip_chains
        self.log_unit = log_unit
        self.longest_lives = longest_lives
        self.min_relative_persistence = min_relative_persistence
        self.too_large = too_large
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> None:
        if self.max_dimension is not None and check_int("max_dimension", self.max_dimension, 0) > 2:
            raise ValueError(f"max_dimension must be 0, 1 or 2; got {self.max_dimension!r}.")
        if self.log_unit is not None:
            check_real("log_unit", self.log_unit, ends="()")
        check_real("min_relative_persistence", self.min_relative_persistence, RESOLUTION)
        check_flag("skip_chains", self.skip_chains)
        check_flag("longest_lives", self.longest_lives)
        skips(self.too_large)

    def _dependence(self) -> str | None:
        if np.isscalar(self.labels):
            return "chooses its labels from the sample; list them in labels=[...]"
        return None

    def _takes_converted(self) -> bool:
        return False  # An array is a cloud here, and an adjacency matrix anywhere else.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.labels is not None
        return tags

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the gaps and holes between " + ("the {nodes}" if self.labels is None else "{nodes} of a kind")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the arguments, and choose the labels."""
        self._check_params()
        graphs = self._fit_graphs(Graphs.from_points(X) if are_arrays(X) else X)
        positions_of(graphs)
        if self.labels is not None:
            self._seen, self.labels_ = choose_kinds(graphs, self.labels, required=True)
        return self

    def _read(self, X: Any) -> tuple[Graphs, dict[str, Array], int]:
        """Return the graphs, each cloud's prefix and mask of nodes, and the number of dimensions."""
        self._check_params()
        check_is_fitted(self)
        graphs = self._graphs(Graphs.from_points(X) if are_arrays(X) else X)
        positions = positions_of(graphs)
        used = np.ones(len(positions), bool)
        if self.skip_chains:
            ends = graphs.edges + graphs.node_offsets[:-1].repeat(graphs.n_edges)[:, None]
            used = np.bincount(ends.ravel(), minlength=len(positions)) != 2
        masks = {"": used}
        if self.labels is not None:
            kinds = kinds_of(graphs, self._seen, self.labels_)
            masks = {f"label={label}/": used & (kinds == code) for code, label in enumerate(self.labels_)}
        n_axes = (self._reading or {}).get("dimensions") or positions.shape[1]
        return graphs, masks, n_axes if self.max_dimension is None else int(self.max_dimension) + 1

    def _diagrams(self, points: Array, n_dimensions: int) -> list[Array] | None:
        try:
            return Balls(points, n_dimensions).diagrams(self.min_relative_persistence)
        except TooManySimplices:
            return None

    def transform(self, X: Any) -> Diagrams:
        """Return the diagrams of graphs with positions, or of plain clouds."""
        graphs, masks, n_dimensions = self._read(X)
        samples = zip(*(by_sample(graphs, values) for values in (positions_of(graphs), *masks.values())))
        tasks = [(points[mask], n_dimensions) for points, *own in samples for mask in own]
        results = run_tasks(
            self._diagrams, tasks, n_jobs=self.n_jobs, progress="alpha complexes" if self.verbose else None
        )
        if None in results:
            fact = (
                f"The triangulation of {graphs._name(results.index(None) // len(masks))} would have millions "
                "of simplices too many, as along a few smooth curves or tubes in space. Thin the points"
            )
            if not skips(self.too_large):
                raise ValueError(f"{fact}, or pass too_large='skip'.")
            warnings.warn(f"{fact}. {results.count(None)} alpha diagram(s) are left empty.", stacklevel=1)
        channels = [part for result in results for part in result or [np.empty((0, 2))] * n_dimensions]
        radii = np.concatenate([np.empty((0, 2)), *channels])
        points = radii if self.log_unit is None else np.log1p(radii / self.log_unit)
        offsets = to_offsets([len(channel) for channel in channels])
        names = [f"{prefix}H{dimension}" for prefix in masks for dimension in range(n_dimensions)]
        feature_names = [f"{name}_life{rank}" for name in names for rank in _RANKS if self.longest_lives]
        features = np.zeros((len(graphs), len(feature_names)))
        if self.longest_lives:
            _, columns, lives = _ranked_lives(points, offsets)
            features.flat[columns] = lives
        return Diagrams._trusted(
            points=points,
            offsets=offsets,
            channels=names,
            features=features,
            feature_names=feature_names,
            ids=graphs.ids,
        )

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the longest lives, in the ``columns`` of one ``graph``, to the nodes around each."""
        diagrams = self.transform(graph)
        credit, out = np.zeros(len(diagrams.points)), np.zeros(graph.n_nodes[0])
        rows, found, _ = _ranked_lives(diagrams.points, diagrams.offsets)
        credit[rows] = columns.credit[found]
        for run, shape in self._shapes(graph, credit != 0):
            out[shape.nodes] += credit[run].sum() * shape.weights
        return out

    def find_shapes(self, X: Any, credit: Array) -> Iterator[tuple[list[int], Shape]]:
        """Yield the rows of one sample's points, whatever their ``credit``, with the nodes around each."""
        return self._shapes(X, np.ones(len(credit), bool))

    def _shapes(self, X: Any, wanted: Array) -> Iterator[tuple[list[int], Shape]]:
        graphs, masks, n_dimensions = self._read(X)
        first = 0
        for nodes in map(np.flatnonzero, masks.values()):
            try:
                balls = Balls(positions_of(graphs)[nodes], n_dimensions)
            except TooManySimplices:
                continue
            for dimension, diagram in enumerate(balls.diagrams(self.min_relative_persistence)):
                rows = np.flatnonzero(wanted[first : first + len(diagram)])
                for run, rim in balls.rims(dimension, diagram[rows, 1]):
                    yield (first + rows[run]).tolist(), Shape.of(_SHAPES[dimension], [nodes[rim].tolist()])
                first += len(diagram)
