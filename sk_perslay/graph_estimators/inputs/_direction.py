"""Where directed graphs gather, spread, start and end, as persistence diagrams."""

from collections.abc import Iterator
from typing import Any

from ...compose import directed_diagrams
from ...containers import Graphs


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.directed:
        yield "direction", directed_diagrams(n_jobs)
