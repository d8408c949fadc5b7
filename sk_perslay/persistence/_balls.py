"""The union of growing balls around the points of one cloud, as a simplex tree of gudhi.

The simplices are Delaunay's, and each enters at the radius of its smallest enclosing ball. That has
the persistence of the alpha complex (Bauer and Edelsbrunner, "The Morse theory of Cech and Delaunay
complexes"). It needs no circumspheres of flat simplices, which floats get wrong on a turned grid,
and which exact numbers make ten times slower there.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from .._core.arrays import Array
from .._graph_tools.geometry import centred, lengths
from .._graph_tools.waiting import interruptibly
from ._gudhi import import_gudhi
from ._tetrahedra import intervals_in_space, simplices_of

# These three are shares of the cloud's extent. gudhi's radii err by about 1e-16 over the distance of two
# points, so points within RESOLUTION count as one.
RESOLUTION = 1e-7
# Moving the points by this moves no point of a diagram by more, and leaves no four on a circle.
_NUDGE = 1e-10
_TIE = 1e-8
_LONG = 5000
# A cloud in space has about 29 simplices for each point. It may have this many more than 40 for each.
_EXCESS = 4_000_000


class TooManySimplices(Exception):
    """The triangulation would be far larger than that of an ordinary cloud."""


def _triangulation(points: Array, filtration: str | None = None) -> Any:
    return (
        import_gudhi()
        .DelaunayComplex(points=points, precision="fast")
        .create_simplex_tree(filtration=filtration)
    )


def _check_size(points: Array) -> None:
    """Triangulate ever larger parts of a cloud in space, and foresee each count from the two before."""
    shuffled, counts = np.random.default_rng(0).permutation(points), []
    for size in (len(points) // 8**power for power in (4, 3, 2, 1)):
        if size >= 25:
            counts.append(_triangulation(shuffled[:size]).num_simplices())
        if len(counts) > 1 and counts[-1] ** 2 / counts[-2] > _EXCESS + 40 * 8 * size:
            raise TooManySimplices


def _circumcentres(corners: Array) -> Array:
    """Return the centre of the smallest sphere through each row of corners."""
    sides = corners[:, 1:] - corners[:, :1]
    halves = (sides**2).sum(2, keepdims=True) / 2
    return corners[:, 0] + (np.linalg.pinv(sides, rcond=1e-6) @ halves)[..., 0]


class Balls:
    """The persistence of one cloud, in the first ``n_dimensions`` dimensions."""

    def __init__(self, points: Array, n_dimensions: int) -> None:
        self.squares = [np.empty((0, 2))] * n_dimensions
        self.extent = lengths(centred(points)).max(initial=0)
        if len(points) > 1 and (points != points[0]).any():
            self.points = centred(points) / self.extent
            self.tree, self.squares = interruptibly(len(points) > _LONG, self._persistence, n_dimensions)

    def _persistence(self, n_dimensions: int) -> tuple[Any, list[Array]]:
        """Return the simplex tree, and the squares of the births and deaths in each dimension."""
        distinct = np.unique(np.rint(self.points / RESOLUTION), axis=0, return_index=True)[1]
        # In this order near points are near in memory too, which is quicker for a large cloud.
        self.order = distinct[KDTree(self.points[distinct]).indices]
        nudges = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, self.points[distinct].shape)
        points = self.points[self.order] + nudges
        if points.shape[1] == 3 and len(points) ** 2 > _EXCESS:
            _check_size(points)
        tree = _triangulation(points, "cech")
        if len(distinct) > _LONG and tree.dimension() == 3 and n_dimensions > 1:
            return tree, intervals_in_space(tree)[:n_dimensions]
        tree.prune_above_dimension(n_dimensions)
        tree.compute_persistence(homology_coeff_field=2, min_persistence=_TIE**2)
        return tree, list(map(tree.persistence_intervals_in_dimension, range(n_dimensions)))

    def diagrams(self, min_persistence: float) -> list[Array]:
        """Return the finite radii of birth and death in each dimension, sorted by death."""
        found = []
        for squares in self.squares:
            radii = np.sqrt(np.reshape(squares, (-1, 2)))
            radii = radii[np.isfinite(radii[:, 1]) & (radii[:, 1] - radii[:, 0] > min_persistence)]
            found.append(self.extent * radii[np.argsort(radii[:, 1])])
        return found

    def rims(self, dimension: int, deaths: Array) -> Iterator[tuple[Array, Array]]:
        """Yield runs of equal ``deaths``, with the points that touch the last empty balls of that radius.

        Where several gaps or holes close at one radius, nothing says which is which, and they share.
        """
        if not len(deaths):
            return
        deaths = deaths / self.extent
        starts = np.flatnonzero(np.diff(deaths, prepend=-1) > _TIE)
        ends = np.append(starts[1:], len(deaths)) - 1
        simplices, squares = simplices_of(self.tree, dimension + 1)[-1]
        radii = np.sqrt(squares)
        runs = np.searchsorted(deaths[starts], radii + _TIE / 4) - 1
        closing = np.flatnonzero((runs >= 0) & (radii < deaths[ends[runs]] + _TIE / 4))
        corners, runs, radii = self.order[simplices[closing]], runs[closing], radii[closing]
        centres, search = _circumcentres(self.points[corners]), KDTree(self.points)
        empty = np.abs(search.query(centres)[0] - radii) < 2 * RESOLUTION
        rims: list[list[int]] = [[] for _ in starts]
        for run, touching in zip(
            runs[empty], search.query_ball_point(centres[empty], radii[empty] + 2 * RESOLUTION)
        ):
            rims[run] += touching
        for run, (start, end) in enumerate(zip(starts, ends)):
            yield np.arange(start, end + 1), np.array(rims[run] or corners[runs == run].ravel(), int)
