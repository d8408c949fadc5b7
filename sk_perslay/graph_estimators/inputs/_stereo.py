"""The stereochemistry of molecules, if any training molecule has some."""

from collections.abc import Iterator
from typing import Any

from ...containers import Graphs
from ...features import Handedness, StereoCounts


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.has_stereo:
        yield "stereo", StereoCounts(sparse_output=True)
    if graphs.chirality is not None and graphs.chirality.any():
        yield "handedness", Handedness(sparse_output=True)
