"""The geometry of samples whose nodes have positions."""

import importlib.util
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._graph_tools.geometry import choose_kinds, kinds_of, unit_of
from ...compose import persistence_of
from ...containers import Graphs
from ...features import LabelDistances, ShapeQuantiles, SurroundingSums
from ...filtrations import RootFiltration
from ...persistence import AlphaPersistence

# Positions in single precision, as PyG holds them, make features that live for less than this.
_NOISE = 1e-5
# A typical sample of up to this many points is small, as a molecule is.
_SMALL = 256
# With more points in space, the holes of one sample would take over ten seconds, and only H0 is read.
_LARGE = 50_000


def _telling_labels(graphs: Graphs) -> list[str]:
    """Return the most frequent labels, or none if nearly all points have the same."""
    if graphs.node_labels is None:
        return []
    seen, labels = choose_kinds(graphs, 12, required=True)
    return labels if labels and np.mean(kinds_of(graphs, seen, labels) == 0) < 0.999 else []


def _alpha_groups(graphs: Graphs, labels: list[str], unit: float, n_jobs: int | None) -> Iterator[Any]:
    if importlib.util.find_spec("gudhi") is None:
        warnings.warn("The alpha diagrams of the positions are left out, for lack of gudhi.", stacklevel=1)
        return
    assert graphs.positions is not None
    large = graphs.positions.shape[1] == 3 and graphs.n_nodes.max() > _LARGE
    options: dict[str, Any] = {
        # How densely a tree was traced between its forks is up to the tracer.
        "skip_chains": graphs.roots is not None and len(graphs.edges) > 0,
        "log_unit": unit,
        "longest_lives": True,
        "min_relative_persistence": _NOISE,
        "too_large": "skip",
        "n_jobs": n_jobs,
    }
    yield "alpha", AlphaPersistence(0 if large else None, **options)
    if labels and not large:
        yield "alpha_by_label", AlphaPersistence(1, labels=labels[:5], **options)


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.positions is None or not len(graphs.positions):
        return
    unit, labels = unit_of(graphs), _telling_labels(graphs)
    rooted, joined = graphs.roots is not None, len(graphs.edges) > 0
    yield "shape", ShapeQuantiles(["extent", "edges"] if joined else "extent", unit=unit, n_jobs=n_jobs)
    yield "spacing", ShapeQuantiles("neighbours", unit=unit, n_jobs=n_jobs)
    if labels:
        yield "label_distances", LabelDistances(labels, unit=unit, n_jobs=n_jobs)
    if np.median(graphs.n_nodes) <= _SMALL:
        yield "surroundings", SurroundingSums(n_jobs=n_jobs, random_state=0)
    yield from _alpha_groups(graphs, labels, unit, n_jobs)
    if joined:
        yield "ends", ShapeQuantiles("ends", unit=unit, n_jobs=n_jobs)
        measures = ["angles", "root"] if rooted else "angles"
        yield "branching", ShapeQuantiles(measures, unit=unit, n_jobs=n_jobs)
        filtration = RootFiltration(["straight", "path"] if rooted else "straight")
        yield "root_diagrams", persistence_of(filtration, "extended", n_jobs)
