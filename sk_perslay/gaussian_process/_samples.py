"""The training rows as distinct samples: copies are merged, so that none is left out while its twin stays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from .._core.arrays import Array
from ._reference import Vectors

# Vectors are scaled to lengths near 1, and those of copies differ by float32's rounding.
_SAME = 3e-5
_PROJECTIONS = 4
_MOST_BASIS = 4096


def ranks_within(codes: Array) -> Array:
    """Return, for each entry, how many equal ones come before it."""
    order = codes.argsort(kind="stable")
    ranks = np.empty(len(codes), int)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def even_order(strata: Array, rng: np.random.Generator, groups: Array | None = None, piece: int = 1) -> Array:
    """Shuffle the rows so that any first part draws evenly from the classes of all targets.

    ``strata`` has a column of class numbers for each target. Rows with only -1 are left out.
    A group moves up to its first row, so that it can be left out whole; a large one ``piece`` by piece.
    """
    rows = rng.permutation(np.flatnonzero((strata >= 0).any(1)))
    turns = [np.where(column >= 0, ranks_within(column), len(rows)) for column in strata[rows].T]
    order = rows[np.min(turns, 0).argsort(kind="stable")]
    if groups is None:
        return order
    pieces = groups[order] * len(order) + ranks_within(groups[order]) // max(piece, 1)
    _, firsts, of_rows = np.unique(pieces, return_index=True, return_inverse=True)
    return order[firsts[of_rows].argsort(kind="stable")]


def first_copies(vectors: Vectors, groups: Array | None) -> Array:
    """Return, for each row, the first row of its group that has the same vectors up to rounding."""
    rng, points = np.random.default_rng(0), np.zeros((vectors[0].shape[0], _PROJECTIONS))
    for part in vectors:
        directions = rng.normal(size=(part.shape[1], _PROJECTIONS))
        if not isinstance(part, np.ndarray):  # Counts keep their own unit.
            directions /= np.median(part.data) if part.nnz and part.data.all() else 1
        for start in range(0, len(points), 4096):
            points[start : start + 4096] += part[start : start + 4096] @ directions
    if groups is not None:
        points = np.column_stack([points, groups])
    _, firsts, cells = np.unique(
        (points * (8 / _SAME)).round(), axis=0, return_index=True, return_inverse=True
    )
    pairs = KDTree(points[firsts]).query_pairs(_SAME, p=np.inf, output_type="ndarray")
    leaders = firsts.copy()
    np.minimum.at(leaders, pairs.ravel(), firsts[pairs[:, ::-1].ravel()])
    return leaders[cells.ravel()]


@dataclass(frozen=True)
class Samples:
    """Distinct samples. The first ``n_support`` are the support, and the first ``n_basis`` the basis.

    ``first_rows`` has a row of each sample, ``of_rows`` the sample of each row, and ``support`` the
    rows that the support stands for. ``groups`` are those of the samples.
    """

    first_rows: Array
    of_rows: Array
    support: Array
    n_support: int
    n_basis: int
    groups: Array | None

    def __len__(self) -> int:
        return len(self.first_rows)

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        strata: Array,
        groups: Array | None,
        limit: int,
        n_first: int,
        rng: np.random.Generator,
    ) -> Self:
        """Choose at most ``limit`` of the first rows for the support: distinct ones, of rare classes."""
        copies, order = first_copies(vectors, groups), even_order(strata, rng, groups, limit // 32)
        chosen = order[order < n_first]
        support = np.sort(chosen[(ranks_within(copies[chosen]) > 0).argsort(kind="stable")][:limit])
        held = np.unique(copies[support])
        rest = np.setdiff1d(copies[order], held)
        first_rows = np.r_[rng.permutation(held), rng.permutation(rest)] if len(rest) else held
        places = np.zeros(len(copies), int)
        places[first_rows] = np.arange(len(first_rows))
        n_basis = min(-(-len(held) // 2), _MOST_BASIS) if len(rest) else 0
        return cls(
            first_rows,
            places[copies],
            support,
            len(held),
            n_basis,
            None if groups is None else groups[first_rows],
        )


@dataclass(eq=False)
class Target:
    """One target. ``given`` has its columns for each row, and ``weights`` is 0 where it is unknown.

    Copies that disagree are separate measurements, and more of them say more. Copies that agree say
    what one says. So the noise has a part that repeats and a part that averages out, and the
    scatter among the copies tells how large the second is.
    """

    samples: Samples
    given: Array
    weights: Array
    strata: Array
    real: bool

    def __post_init__(self) -> None:
        known, of_rows = self.weights > 0, self.samples.of_rows
        self.weights = self.weights / self.weights[known].mean()
        self.counts = np.bincount(of_rows, known)
        self.totals = np.bincount(of_rows, self.weights)
        self.known = self.counts > 0
        rows = np.where(known[:, None], self.given, 0)
        once = self.weights / self.counts.clip(1)[of_rows]
        self.mean = np.average(rows, 0, once)
        self.scale = float(np.sqrt(np.average((rows - self.mean) ** 2, 0, once).mean())) or 1.0
        self.rows = (rows - self.mean) / self.scale
        sums = np.column_stack([np.bincount(of_rows, self.weights * column) for column in self.rows.T])
        self.values = sums / np.where(self.known, self.totals, 1)[:, None]
        squares = self.weights @ ((self.rows - self.values[of_rows]) ** 2).mean(1)
        self.scatter = squares / max(known.sum() - self.known.sum(), 1)

    @property
    def classes(self) -> Array:
        """The most frequent class of each sample; 0 for a real target, and -1 where it is unknown."""
        return np.where(self.known, (self.values * self.scale + self.mean).argmax(1), -1)

    def averaging(self, noise: float) -> float:
        """Return the share of a total ``noise`` that averages out over copies."""
        return min(self.scatter / noise, 1.0) if noise > 0 else 0.0

    def precisions(self, averaging: float) -> Array:
        """Return what each sample says, in units of one row of mean weight."""
        return self.totals / (averaging + (1 - averaging) * self.counts).clip(1)

    def row_weights(self, averaging: float) -> Array:
        """Return each row's part of its sample's precision."""
        return self.weights / (averaging + (1 - averaging) * self.counts).clip(1)[self.samples.of_rows]

    def rows_of(self, samples: Array, averaging: float) -> tuple[Array, Array, Array]:
        """Return the known rows of some samples, their places among those, and how many rows each stands for.

        They stand for all of their class, of which the samples may hold a larger or smaller share.
        """
        places = np.full(len(self.samples), -1)
        places[samples] = np.arange(len(samples))
        places = places[self.samples.of_rows]
        rows = np.flatnonzero((self.weights > 0) & (places >= 0))
        strata, once = self.strata.clip(0), self.row_weights(averaging)
        held = np.bincount(strata[rows], once[rows])
        return rows, places[rows], np.bincount(strata, once)[strata[rows]] / held[strata[rows]]

    def standing(self, samples: Array, averaging: float) -> Array:
        """Return the weight of the rows that each of some samples stands for."""
        rows, places, shares = self.rows_of(samples, averaging)
        return np.bincount(places, shares * self.row_weights(averaging)[rows], len(samples))
