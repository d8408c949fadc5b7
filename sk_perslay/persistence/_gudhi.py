"""Persistence through gudhi, one fresh simplex tree for each graph and filtration."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arrays import Array, to_offsets
from .._core.parallel import run_tasks
from .._graph_tools.waiting import interruptibly
from ..containers import Filtrations
from ._native import Rules
from ._sweeps import least_persistence

Pairs = list[list[tuple[float, float]]]


def import_gudhi() -> Any:
    """Return the module. This is the only import of gudhi."""
    try:
        import gudhi
    except ImportError as error:
        raise ImportError(
            "AlphaPersistence, CliquePersistence, FWLPersistence and GraphPersistence(backend='gudhi') need "
            "gudhi, which cannot be imported. Install it with pip; on Linux for ARM, where it has no wheel, "
            "build it from source. All else works without it, including GraphPersistence as it comes and the "
            "ready-made models on graphs without positions."
        ) from error
    return gudhi


def simplex_tree() -> Any:
    return import_gudhi().SimplexTree()


def ordinary_pairs(tree: Any, n_dimensions: int) -> Pairs:
    options = {"homology_coeff_field": 2, "persistence_dim_max": tree.dimension() < n_dimensions}
    interruptibly(tree.num_simplices() > 1e5, lambda: tree.compute_persistence(**options))
    return [tree.persistence_intervals_in_dimension(dimension).tolist() for dimension in range(n_dimensions)]


def extended_pairs(tree: Any) -> Pairs:
    """Return Ord0, Rel1, Ext0 and Ext1 of a graph whose nodes have distinct values."""
    if not tree.num_vertices():
        return [[], [], [], []]
    tree.extend_filtration()
    ordinary, relative, *essential = tree.extended_persistence(min_persistence=0)
    by_dimension = [
        [pair for part in essential for d, pair in part if d == dimension] for dimension in (0, 1)
    ]
    return [[pair for _, pair in ordinary], [pair for _, pair in relative], *by_dimension]


def _one(
    item: Filtrations, f: int, pair_up: Callable[[Callable[[], Any]], Pairs], rules: Rules
) -> list[tuple[Array, Array]]:
    """Run gudhi on ranks. It rescales values, and only ranks can be rounded back exactly."""
    min_persistence, min_relative, essential, ascending, noise = rules
    values, edges = item._column(f), item.graphs.edges
    ends = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    threshold = least_persistence(*ends, min_persistence, min_relative, noise * item.measured[f])
    order = np.argsort(-values if item.superlevel[f] else values, kind="stable")
    rank = np.argsort(order).astype(np.float64)

    def new_tree() -> Any:
        tree = simplex_tree()
        if not item.on_edges[f]:
            tree.insert_batch(np.arange(len(rank))[None], rank)
        # gudhi 3.11 refuses read-only arrays.
        tree.insert_batch(edges.T.copy(), rank if item.on_edges[f] else rank[edges].max(1, initial=0))
        return tree

    channels = []
    for pairs in pair_up(new_tree):
        ranks = np.array(pairs, dtype=np.float64).reshape(-1, 2)
        endless = np.isinf(ranks[:, 1])
        index = order[np.rint(np.minimum(ranks, len(order) - 1)).astype(np.int64)]
        points, nodes = values[index], edges[index, 0] if item.on_edges[f] else index
        nodes[endless, 1] = -1
        if not isinstance(essential, str):
            points[endless, 1] = essential
        keep = np.where(endless, essential != "drop", np.abs(points[:, 1] - points[:, 0]) > threshold)
        flip = ascending & (points[:, 0] > points[:, 1])
        points[flip], nodes[flip] = points[flip, ::-1], nodes[flip, ::-1]
        channels.append((points[keep], nodes[keep]))
    return channels


def through_gudhi(
    filtrations: Filtrations,
    pair_up: Callable[[Callable[[], Any]], Pairs],
    rules: Rules,
    n_jobs: int | None,
    progress: str | None,
) -> tuple[Array, Array, Array]:
    """Return points, nodes and offsets. ``pair_up`` makes trees and returns a list of pairs per channel."""

    def run(g: int) -> list[tuple[Array, Array]]:
        item = filtrations._take(np.array([g]))
        return [channel for f in range(len(item.names)) for channel in _one(item, f, pair_up, rules)]

    results = run_tasks(run, [(g,) for g in range(len(filtrations))], n_jobs=n_jobs, progress=progress)
    channels = [channel for result in results for channel in result]
    points, nodes = (
        np.concatenate([np.empty((0, 2)), *(channel[i] for channel in channels)]) for i in (0, 1)
    )
    return points, nodes, to_offsets([len(channel[0]) for channel in channels])
