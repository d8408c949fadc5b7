"""Run the sweeps on plain arrays, for `GraphPersistence` and for the torch layer."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, appended, split_by_cost, to_offsets
from .._core.checks import check_essential, check_option, check_real
from .._core.parallel import iterate_tasks
from .._graph_tools.noise import DOUBLE_NOISE, SINGLE_NOISE
from . import _sweeps

CHANNELS = {"ordinary": _sweeps.CHANNELS[:2], "extended": _sweeps.CHANNELS[2:], "both": _sweeps.CHANNELS}
_TASK_SIZE = 1e5


class Rules(NamedTuple):
    """Which pairs become points, and how they are written."""

    min_persistence: float
    min_relative_persistence: float
    essential: str | float
    ascending: bool
    measured_noise: float


def check_rules(
    min_persistence: float,
    essential: str | float,
    orientation: str,
    min_relative_persistence: float | str = 0.0,
) -> Rules:
    if auto := isinstance(min_relative_persistence, str):
        check_option("min_relative_persistence", min_relative_persistence, ("auto",))
    return Rules(
        check_real("min_persistence", min_persistence),
        DOUBLE_NOISE if auto else check_real("min_relative_persistence", min_relative_persistence),
        check_essential(essential, ("max", "drop")),
        check_option("orientation", orientation, ("sorted", "signed")) == "sorted",
        SINGLE_NOISE if auto else 0.0,
    )


def through_sweeps(
    graphs: tuple[Array, Array, Array],
    values: tuple[Array, Array],
    columns: list[tuple[bool, int, bool, bool]],
    kind: str,
    rules: Rules,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> tuple[Array, Array, Array]:
    """Return points, nodes and offsets.

    ``graphs`` is (node offsets, edge offsets, edges) and ``values`` is (on nodes, on edges), as the
    containers hold them. ``columns`` gives (on edges, column, superlevel, measured) for each filtration.
    """
    kinds = CHANNELS[kind]
    lists = [(_sweeps.CHANNELS.index(name), channel) for channel, name in enumerate(kinds)]
    if "H0" in kinds:
        lists.insert(0, (_sweeps.ORD0, 0))
    threshold, relative, essential, ascending, noise = rules
    code = {"drop": _sweeps.ESSENTIAL_DROP, "max": _sweeps.ESSENTIAL_MAX}.get(
        str(essential), _sweeps.ESSENTIAL_NUMBER
    )
    arguments = (
        graphs,
        values,
        np.array(columns, dtype=np.int64).reshape(-1, 4),
        np.array(lists, dtype=np.int64),
        (threshold, relative, code, 0.0 if isinstance(essential, str) else essential, ascending, noise),
    )
    # Each kind of persistence has at most one point for each node and each edge.
    room = np.diff(graphs[0] + graphs[1]) * (len(columns) * (2 if kind == "both" else 1))
    n_nodes = np.diff(graphs[0])
    sizes = np.maximum(n_nodes, np.diff(graphs[1]))
    counts = np.zeros((len(room), len(columns), len(kinds)), np.int64)

    def run(first: int, last: int) -> tuple[Array, Array]:
        size = room[first:last].sum()
        points, nodes = np.empty((size, 2)), np.empty((size, 2), np.int32)
        total = _sweeps.sweep(
            *arguments,
            first,
            last,
            _sweeps.scratch(sizes[first:last].max(initial=0) + 1),
            _sweeps.fetch_ahead(n_nodes[first:last].max(initial=0)),
            (points, nodes, counts),
        )
        return points[:total].copy(), nodes[:total].copy()

    tasks = split_by_cost(room, _TASK_SIZE) or [(0, 0)]
    points, nodes = appended(iterate_tasks(run, tasks, n_jobs=n_jobs, progress=progress))
    return points, nodes, to_offsets(counts)
