"""Statistics and totals of what the nodes and edges hold."""

from collections.abc import Iterator
from typing import Any

from ...containers import Graphs
from ...features import PooledAttributes


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    yield "pooled", PooledAttributes()
    yield "sums", PooledAttributes(statistics="sums")
