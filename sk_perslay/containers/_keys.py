"""Keys that agree for copies of a sample, however it is numbered, turned or rounded.

A key is a hash of all that is discrete, by colour refinement, and a few sums over the real numbers.
Rounding a number before hashing it would fail whenever it lies near a boundary. The sums are continuous
instead, and are compared with a tolerance. Stored models hold keys, so their definition must not change.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._core.arrays import Array, frozen, owners, split_by_cost
from .._core.hashing import coded, hash_rows, mix
from .._core.jit import lean_helper, lean_kernel
from ._diagrams import Diagrams
from ._filtrations import Filtrations
from ._graphs import Graphs
from ._values import label_text

_N_ROUNDS = 4
_N_SUMS = 4
_CHUNK_SIZE = 2**20
# Sums are kept as whole steps, and agree if they are at most this many apart.
_REACH = 2
# The relative change of a sample's numbers that still counts as rounding.
_GRAPH_TOLERANCE, _VECTOR_TOLERANCE, _LEAST_TOLERANCE = 1e-3, 2e-4, 2e-7
# Beside the usual weight, one this small may be rounded to 0, which takes its edge away.
_FAINT = 0.02


@lean_kernel
def _refine(ends: Array, links: Array, backwards: np.uint64, colours: Array, out: Array) -> None:
    """Add to each node's entry the hashes of its neighbours, each with the link that leads there."""
    for row in range(len(ends)):
        source, target = ends[row, 0], ends[row, 1]
        out[source] += mix(colours[target] + links[row])
        out[target] += mix(colours[source] + links[row] + backwards)


@lean_helper
def _compressed(value: float) -> float:
    """Near 0 it is the value, and far from 0 its logarithm, so rounding moves it little everywhere."""
    return math.copysign(math.log(1 + abs(value)), value) if math.isfinite(value) else -math.pi


@lean_helper
def _add_waves(out: Array, sample: int, tag: np.uint64, value: float, weight: float) -> None:
    """Add triangle waves of the value, whose phases and frequencies follow from the tag."""
    bits = np.int64(mix(tag))
    for place in range(_N_SUMS):
        phase = ((bits >> 16 * place) & 0xFF) / 0x100
        frequency = 0.5 + ((bits >> 16 * place + 8) & 0xFF) / 0x100
        position = phase + frequency * value
        out[sample, place] += weight * (abs(position - np.floor(position) - 0.5) - 0.25)
    out[sample, _N_SUMS] += weight * weight


@lean_kernel
def _add_numbers(offsets: Array, tags: Array, values: Array, unit: float, out: Array) -> None:
    """A zero adds nothing, so it is all one whether it is stored."""
    for sample in range(len(offsets) - 1):
        for row in range(offsets[sample], offsets[sample + 1]):
            for column in range(values.shape[1]):
                if values[row, column] != 0:
                    value = _compressed(values[row, column] / unit)
                    _add_waves(out, sample, mix(tags[row]) + np.uint64(column), value, min(abs(value), 1.0))


@lean_kernel
def _add_points(offsets: Array, points: Array, unit: float, out: Array) -> None:
    """A point fades out towards the diagonal, where rounding makes points come and go."""
    for sample in range(len(offsets) - 1):
        for row in range(offsets[sample], offsets[sample + 1]):
            birth, death = _compressed(points[row, 0] / unit), _compressed(points[row, 1] / unit)
            weight = min(4 * abs(death - birth), 1.0)
            _add_waves(out, sample, np.uint64(1), birth, weight)
            _add_waves(out, sample, np.uint64(2), death, weight)


def graphs_of(samples: Graphs | Filtrations) -> Graphs:
    return samples.graphs if isinstance(samples, Filtrations) else samples


def folded(hashes: Array, column: Array) -> Array:
    return hashes * np.uint64(0x100000001B3) + column.astype(np.uint64)


def _totals(values: Array, offsets: Array) -> Array:
    return np.diff(np.append(np.uint64(0), values.cumsum())[offsets])


def _radii(graphs: Graphs, positions: Array) -> Array:
    """Return each node's distance from the centre: the plain one, and one weighted by the spread."""
    owner, sizes = owners(graphs.node_offsets), np.maximum(graphs.n_nodes, 1)

    def mean(values: Array) -> Array:
        return (np.bincount(owner, values, len(graphs)) / sizes)[owner]

    axes = [axis - mean(axis) for axis in positions.T]
    squares = sum(axis * axis for axis in axes)
    spread = sum(mean(first * second) * first * second for first in axes for second in axes)
    return np.sqrt(np.column_stack([squares, np.abs(spread) / np.maximum(mean(np.asarray(squares)), 1e-300)]))


def _label_hashes(labels: Array) -> Array:
    """Hash each row in the spelling in which a model reads it, so that 1, "1.0" and " 1" agree."""
    columns = []
    for texts, codes in map(coded, labels.reshape(len(labels), -1).T):
        columns.append(hash_rows(np.array([[label_text(text)] for text in texts], object))[codes])
    return reduce(folded, columns)


class _Refinement:
    """The colours of the nodes, edges and arcs of some graphs."""

    def __init__(self, graphs: Graphs, *, bare: bool, n_rounds: int = _N_ROUNDS) -> None:
        held = [] if bare else graphs.held_fields()
        ends = {"edge": graphs.edges} | {field.level: rows for field, rows in held if field.kind == "ends"}
        self.ends = {
            level: rows
            + np.repeat(graphs.node_offsets[:-1], np.diff(getattr(graphs, f"{level}_offsets")))[:, None]
            for level, rows in ends.items()
        }
        own = {level: np.zeros(len(rows), np.uint64) for level, rows in ends.items()}
        own["node"] = np.zeros(graphs.node_offsets[-1], np.uint64)
        # Parities depend on the numbering. Without them stereoisomers agree, which errs on the safe side.
        for kept, values in held:
            if kept.kind in ("labels", "flags") and len(values):
                own[kept.level] = mix(own[kept.level] + _label_hashes(values))
        self.nodes, self.links = own.pop("node"), own
        for _ in range(n_rounds):
            sums = self.nodes.copy()
            for level, rows in self.ends.items():
                _refine(rows, self.links[level], np.uint64(level == "arc"), self.nodes, sums)
            self.nodes = mix(sums)
        self.hashes = _totals(mix(self.nodes), graphs.node_offsets)

    def tags(self, level: str) -> Array:
        """Return a colour for each row of a level."""
        if level == "node":
            return self.nodes
        source, target = self.nodes[self.ends[level].T]
        return self.links[level] + source + (mix(target) if level == "arc" else target)


@dataclass
class Keys:
    """The keys of some samples.

    Attributes
    ----------
    hashes : ndarray of shape (n_samples,)
    sums : ndarray of shape (n_samples, 4)
    shapes : ndarray of shape (n_samples,)
        For graphs, the hash of the bare structure.
    units : dict
        For each array of numbers, the size below which differences count absolutely, not relatively;
        and the "faintest" weight. Keys can be compared only if they were made with the same.
    """

    hashes: Array
    sums: Array
    shapes: Array
    units: dict[str, float]


def _unit(units: dict[str, float], name: str, values: Array) -> float:
    if name not in units:
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if not len(sizes):
            return 1.0
        units[name] = min(float(sizes.mean()), 1.0)
    return units[name]


def _n_rounds(units: dict[str, float], graphs: Graphs) -> int:
    """Keep the edges out of the hash where rounding may drop some. Their weights then tell graphs apart."""
    if graphs.edge_weights is None:
        return _N_ROUNDS
    weights = graphs.edge_weights if graphs.arc_weights is None else graphs.arc_weights
    faintest = units.setdefault("faintest", float(np.abs(weights).min(initial=1)))
    return 0 if faintest < _FAINT * _unit(units, "edge_weights", graphs.edge_weights) else _N_ROUNDS


def _numbers(samples: Graphs | Filtrations) -> Iterator[tuple[str, str, Array]]:
    """Yield the name, the level and the values of each array of real numbers."""
    graphs = graphs_of(samples)
    for held, values in graphs.held_fields():
        if held.kind in ("numbers", "positions"):
            yield held.name, held.level, _radii(graphs, values) if held.kind == "positions" else values
    if isinstance(samples, Filtrations):
        yield from (("values", "node", samples.values), ("edge_values", "edge", samples.edge_values))


def _keys_of_chunk(samples: Any, units: dict[str, float]) -> tuple[Array, Array, Array]:
    totals = np.zeros((samples.shape[0], _N_SUMS + 1))
    hashes = shapes = np.zeros(len(totals), np.uint64)

    def add(name: str, offsets: Array, tags: Array, values: Array) -> None:
        table = frozen(values[:, None] if values.ndim == 1 else values, np.float64)
        unit = _unit(units, name, table)
        _add_numbers(frozen(offsets, np.int64), frozen(tags, np.uint64), table, unit, totals)

    if isinstance(samples, Graphs | Filtrations):
        graphs = graphs_of(samples)
        colours = _Refinement(graphs, bare=False, n_rounds=_n_rounds(units, graphs))
        hashes, shapes, tolerance = colours.hashes, _Refinement(graphs, bare=True).hashes, _GRAPH_TOLERANCE
        for name, level, values in _numbers(samples):
            tags = colours.tags(level) + hash_rows(np.array([[name]]))
            add(name, getattr(graphs, f"{level}_offsets"), tags, values)
    else:
        if isinstance(samples, Diagrams):
            matrix, tolerance = samples._feature_matrix, _VECTOR_TOLERANCE
            if samples.channels:
                offsets = frozen(samples.offsets[:: len(samples.channels)])
                _add_points(offsets, samples.points, _unit(units, "points", samples.points), totals)
        else:  # Among rows of few numbers, some would be that close by chance.
            matrix, tolerance = samples, min(_VECTOR_TOLERANCE, _LEAST_TOLERANCE * samples.shape[1] ** 3)
        rows = sp.csr_array(matrix)
        add("features", rows.indptr, rows.indices, rows.data)
    steps = np.sqrt(np.maximum(totals[:, _N_SUMS:], 1)) * tolerance / _REACH
    return hashes, np.rint(totals[:, :_N_SUMS] / steps).astype(np.int32), shapes


def _sizes(samples: Any) -> Array:
    if isinstance(samples, Graphs | Filtrations):
        graphs = graphs_of(samples)
        return graphs.n_nodes + graphs.n_edges
    if isinstance(samples, Diagrams):
        return samples.n_points.sum(1) + _sizes(samples._feature_matrix)
    return np.diff(samples.indptr) if sp.issparse(samples) else np.full(len(samples), samples.shape[1])


def keys_of(samples: Any, units: dict[str, float] | None = None) -> Keys:
    """Return the keys of graphs, filtrations, diagrams or the rows of a matrix, in linear time."""
    units = dict(units or {})
    runs = split_by_cost(_sizes(samples), _CHUNK_SIZE)
    chunks = [samples] if len(runs) < 2 else (samples[start:stop] for start, stop in runs)
    hashes, sums, shapes = map(np.concatenate, zip(*(_keys_of_chunk(chunk, units) for chunk in chunks)))
    return Keys(hashes, sums, shapes, units)


def _components(n_items: int, first: Array, second: Array) -> Array:
    """Number the items so that those which a chain of the pairs (first, second) joins agree."""
    links = sp.coo_array((np.ones(len(first), bool), (first, second)), shape=(n_items, n_items))
    return connected_components(links, directed=False)[1]


def number_kinds(hashes: Array, sums: Array) -> Array:
    """Number keys so that those of copies agree."""
    exact = np.unique(hashes, return_inverse=True)[1]
    if not sums.any():
        return exact
    points, place = np.unique(np.column_stack([exact * 2 * _REACH, sums]), axis=0, return_inverse=True)
    pairs = KDTree(points).query_pairs(_REACH, p=np.inf, output_type="ndarray")
    return _components(len(points), *pairs.T)[place.ravel()]


def common_kinds(numberings: list[Array]) -> Array:
    """Number samples so that those agree which agree in any of the numberings."""
    firsts = [np.unique(kinds, return_index=True, return_inverse=True)[1:] for kinds in numberings]
    rows = np.arange(len(numberings[0]))
    leaders = np.hstack([first[place] for first, place in firsts])
    return _components(len(rows), np.tile(rows, len(firsts)), leaders)


def one_of_each(kinds: Array, seen: Array, groups: Array | None = None) -> Array:
    """Return the mask of one row, drawn at random, of each kind that has no row among the seen ones.

    Copies within a group are no fault, so those in the group of the drawn row stay too. The draw puts
    whole groups in order, so that of a group and its copy only one is left.
    """
    groups = np.arange(len(kinds)) if groups is None else groups
    places = np.random.default_rng(0x5EE4).permutation(groups.max(initial=0) + 1)
    order = np.argsort(places[groups])
    _, first, place = np.unique(kinds[order], return_index=True, return_inverse=True)
    kept = np.empty(len(kinds), bool)
    kept[order] = groups[order] == groups[order[first]][place]
    return kept & ~np.isin(kinds, kinds[seen])
