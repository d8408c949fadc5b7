"""Turn the parities of `Graphs`, which follow the numbering of the atoms, into values that do not."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.hashing import hash_rows, mix
from ..containers import Graphs
from .chunks import Chunk
from .colours import refine_nodes

# Surroundings are counted to this many bonds. Neighbours that differ only further out are told apart
# up to _MOST_ROUNDS.
_ROUNDS, _MOST_ROUNDS = 4, 32
# How many bonds apart two centres are related, and two that have no handedness alone, as across a ring.
_NEAR, _FAR = 3, 9
_LAST = np.uint64(2**64 - 1)

# The atoms that are credited, and a hash for each.
Codes = tuple[Array, Array]


def _order_signs(keys: Array) -> Array:
    """Return the sign of the permutation that sorts each row, or 0 where two of its entries are equal."""
    signs = np.ones(len(keys), np.int64)
    for first, second in combinations(keys.T, 2):
        signs *= (first < second).astype(np.int64) - (first > second)
    return signs


def _signed(codes: Array, signs: Array) -> Array:
    return mix(codes + (signs > 0).astype(np.uint64))


class Stereo:
    """The centres and double bonds of some molecules.

    A step is one direction of a bond. The steps from an atom are consecutive, by their target's number.
    """

    def __init__(self, graphs: Graphs) -> None:
        assert graphs.node_labels is not None and graphs.edge_labels is not None
        assert graphs.chirality is not None and graphs.cis_trans is not None
        self.ends, self.n_atoms = Chunk.of(graphs, 0, len(graphs)).ends(), int(graphs.node_offsets[-1])
        sources, targets = np.concatenate([self.ends, self.ends[:, ::-1]]).T
        order = np.lexsort((targets, sources))
        self.sources, self.targets = sources[order], targets[order]
        self.reverse = np.argsort(order)[(order + len(self.ends)) % max(len(order), 1)]
        self.degrees = np.bincount(sources, minlength=self.n_atoms)
        self.starts = self.degrees.cumsum() - self.degrees
        self.centres = np.flatnonzero(graphs.chirality)
        self.parities = graphs.chirality[self.centres].astype(np.int64)
        self.cis_trans, self.labels, self._bond_labels = (
            graphs.cis_trans,
            graphs.node_labels,
            graphs.edge_labels,
        )
        self._colours: list[Array] = []

    def colours(self, radius: int) -> Array:
        if not self._colours:
            self._colours, self._bond_colours = [hash_rows(self.labels)], hash_rows(self._bond_labels)
        while len(self._colours) <= radius:
            self._colours.append(np.empty_like(self._colours[0]))
            refine_nodes(self.ends, self._bond_colours, False, *self._colours[-2:])
        return self._colours[radius]

    def steps_from(self, atoms: Array) -> Array:
        """Return four steps for each atom. -1 stands for an implicit hydrogen or a lone pair."""
        return np.where(np.arange(4) < self.degrees[atoms, None], self.starts[atoms, None] + np.arange(4), -1)

    def _keys(self, steps: Array, radius: int) -> Array:
        return np.where(steps >= 0, self.colours(radius)[self.targets[steps]], np.uint64(0))

    def _centre_codes(self) -> tuple[list[Codes], Array]:
        """Return the codes of single centres, and which centres have two neighbours that stay alike."""
        found, steps, tied = [], self.steps_from(self.centres), np.ones(len(self.centres), bool)
        for radius in range(_MOST_ROUNDS):
            if radius >= _ROUNDS and not tied.any():
                break
            signs = self.parities * _order_signs(self._keys(steps, radius))
            kept = (signs != 0) & (tied | (radius < _ROUNDS))
            atoms = self.centres[kept]
            found.append((atoms, _signed(self.colours(radius + 1)[atoms], signs[kept])))
            tied &= signs == 0
        return found, tied

    def _bond_codes(self) -> tuple[list[Codes], Array, Array]:
        """Return the codes of double bonds, the steps from them to their substituents, and each one's side.

        That is 1 on the side of the other end's foremost substituent, and -1 opposite it.
        """
        bonds = np.flatnonzero(self.cis_trans)
        atoms, partners = self.ends[bonds].ravel(), self.ends[bonds, ::-1].ravel()
        steps = self.steps_from(atoms)
        back = (steps >= 0) & (self.targets[steps] == partners[:, None])
        steps = np.take_along_axis(steps, np.argsort(back, axis=1, kind="stable")[:, :2], 1)
        found, sides = [], np.zeros((len(atoms), 2), np.int64)
        for radius in range(_MOST_ROUNDS):
            tied = sides[:, 0] == 0
            if radius >= _ROUNDS and not tied.any():
                break
            orders = _order_signs(self._keys(steps, radius)).reshape(-1, 2)
            signs = (self.cis_trans[bonds] * orders.prod(1)).repeat(2)
            kept = (signs != 0) & (tied | (radius < _ROUNDS))
            own, other = (self.colours(radius + 1)[ends[kept]] for ends in (atoms, partners))
            found.append((atoms[kept], _signed(mix(own) + other, signs[kept])))
            sides[tied] = np.outer(signs * orders.ravel(), [-1, 1])[tied]
        present = (steps >= 0) & (sides != 0)
        return found, steps[present], sides[present]

    def substituents(self, reach: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield, of each atom that hangs on a double bond, the bond's end, a hash, and its side."""
        _, steps, sides = self._bond_codes()
        atoms, kinds = self.sources[steps], self.colours(0)
        for length, begun, last in self._walks(steps, np.full(len(steps), reach)):
            yield (
                atoms[begun],
                mix(mix(kinds[atoms[begun]] + length) + kinds[self.targets[last]]),
                sides[begun],
            )

    def _walks(self, steps: Array, reach: Array) -> Iterator[tuple[np.uint64, Array, Array]]:
        """Yield each length, with the first (among ``steps``) and last step of each walk that never turns."""
        begun, last = np.arange(len(steps)), steps
        for length in range(1, reach.max(initial=0) + 1):
            yield np.uint64(length), begun, last
            going = (reach[begun] > length) & (self.degrees[self.targets[last]] <= 4)
            onward = self.steps_from(self.targets[last[going]])
            rows, places = np.nonzero((onward >= 0) & (onward != self.reverse[last[going], None]))
            begun, last = begun[going][rows], onward[rows, places]

    def _seen_along(self) -> tuple[Array, Array]:
        """Return a sign and a code for each step from a centre: how the other three neighbours turn."""
        signs, codes = np.zeros(len(self.sources), np.int64), np.zeros(len(self.sources), np.uint64)
        around = self.steps_from(self.centres)
        rows, places = np.nonzero(around >= 0)
        steps = around[rows, places]
        for radius in reversed(range(_ROUNDS)):  # The smallest radius that tells them apart counts.
            keys = self._keys(around[rows], radius)
            keys[np.arange(len(rows)), places] = _LAST
            found = self.parities[rows] * _order_signs(keys)
            told = steps[found != 0]
            signs[told] = found[found != 0]
            codes[told] = (
                mix(self.colours(radius + 1)[self.sources[told]]) + self.colours(radius)[self.targets[told]]
            )
        return signs, codes

    def _pair_codes(self, tied: Array) -> Iterator[Codes]:
        """Yield whether two centres turn alike as seen along a walk between them."""
        signs, codes = self._seen_along()
        reach = np.zeros(self.n_atoms, np.int64)
        reach[self.centres] = np.where(tied, _FAR, _NEAR)
        steps = np.flatnonzero(signs)
        for length, begun, last in self._walks(steps, reach[self.sources[steps]]):
            start, end = steps[begun], self.reverse[last]
            met = (signs[end] != 0) & (self.sources[end] != self.sources[start])
            start, end = start[met], end[met]
            yield (
                self.sources[start],
                _signed(mix(codes[start] + length) + codes[end], signs[start] * signs[end]),
            )

    def codes(self) -> Codes:
        """Hash each centre, double bond and pair of centres with its surroundings and its sense."""
        single, tied = self._centre_codes()
        atoms, codes = zip(*single, *self._bond_codes()[0], *self._pair_codes(tied))
        return np.concatenate(atoms), np.concatenate(codes)

    def shells(self, values: Array, depth: int) -> Iterator[Array]:
        """Yield the sums of the atoms' values at 1, 2, ... bonds down each of each centre's four branches."""
        around, along = self.steps_from(self.centres), values[self.targets]
        leaving = sp.csr_array(
            (np.ones(len(along), values.dtype), (self.sources, np.arange(len(along)))),
            (self.n_atoms, len(along)),
        )
        for _ in range(depth):
            yield along[around] * (around >= 0)[..., None]
            along = (leaving @ along)[self.targets] - along[self.reverse]
