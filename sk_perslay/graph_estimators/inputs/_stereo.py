"""The stereochemistry of molecules, if any training molecule has some."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core.arrays import owners
from ...containers import Graphs
from ...features import CisTransCounts, Handedness, StereoCounts

# A linear group is dense, and extrapolates badly from a few molecules.
_COMMON = 0.25


def _share_with_cis_trans(graphs: Graphs) -> float:
    if graphs.cis_trans is None or not len(graphs):
        return 0.0
    return len(np.unique(owners(graphs.edge_offsets)[graphs.cis_trans != 0])) / len(graphs)


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.has_stereo:
        yield "stereo", StereoCounts(sparse_output=True)
    if graphs.chirality is not None and graphs.chirality.any():
        yield "handedness", Handedness(sparse_output=True)
    if _share_with_cis_trans(graphs) >= _COMMON:
        yield "cis_trans", CisTransCounts(sparse_output=True)
