"""The base of the steps that take graphs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from .._core.step import Step
from ._columns import with_blocks_converted
from ._graph_input import as_graphs
from ._graphs import Graphs
from ._reading import Reading, inferred_reading, reading_of
from ._seen import Remembering, seen_in

_direction_is_read = ContextVar("direction_is_read", default=False)
_in_branch = ContextVar("in_branch", default=False)


class GraphStep(Remembering, Step):
    """A step that reads later graphs as it read those of its fit, and refuses any that were read otherwise.

    A ``fit`` of its own starts with `_fit_graphs`, and ``transform`` with `_graphs`.
    """

    _reading: Reading | None = None

    def reads_direction(self) -> bool:
        """Whether the output tells a directed graph from its reverse. If no step's does, the user is told."""
        return False

    @contextmanager
    def _around_branches(self) -> Iterator[None]:
        """Let the steps inside ignore direction, if this one as a whole reads it."""
        token = _direction_is_read.set(_direction_is_read.get() or self.reads_direction())
        inside = _in_branch.set(True)
        try:
            yield
        finally:
            _direction_is_read.reset(token)
            _in_branch.reset(inside)

    def _remember(self, X: Any, y: Any) -> None:
        """Keep the keys of the graphs that a pipeline is trained on, which its last step may never learn."""
        self.__dict__.pop("_seen_", None)
        if y is not None and not _in_branch.get():
            self._seen_ = seen_in(X)

    def _samples(self, X: Any) -> Any:
        return self._graphs(X) if self._takes_converted() else X

    def _warn_of_direction(self, graphs: Graphs) -> None:
        if graphs.directed and not (_direction_is_read.get() or self.reads_direction()):
            warnings.warn(
                "The graphs are directed, and no step reads their direction. Add one that does, such as "
                "NodeFiltration(['in_degree', 'source_distance']), or read them with directed=False.",
                stacklevel=1,
            )

    def _fit_graphs(self, X: Any, *, weighted: bool = False) -> Graphs:
        """Convert the training graphs, and record how they were read."""
        graphs = as_graphs(X, weighted=weighted)
        self._warn_of_direction(graphs)
        self._reading = reading_of(graphs)
        self.__dict__.pop("_seen_", None)
        return graphs

    def _graphs(self, X: Any, *, weighted: bool = False) -> Graphs:
        """Convert graphs as those of fit were, if there was a fit."""
        graphs = as_graphs(X, weighted=weighted, like=self._reading)
        if self._reading is None:
            self._warn_of_direction(graphs)
        return graphs

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        state = with_blocks_converted(state)
        return super()._migrated(state, version) | {"_reading": inferred_reading(state)}

    def _dependence(self) -> str | None:
        return None if type(self).fit is GraphStep.fit else super()._dependence()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the arguments, and record how the graphs were read. This step learns nothing else."""
        self._check_params()
        self._fit_graphs(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Fit to ``X``, and transform it."""
        samples = as_graphs(X) if self._takes_converted() else X
        output = super().fit_transform(samples, y, **fit_params)
        self._remember(samples, y)
        return output

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = type(self).fit is not GraphStep.fit
        return tags
