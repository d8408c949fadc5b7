"""Find the step behind each channel and feature that reaches a model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from .._core.arrays import Array
from .._graph_tools.credit import Columns
from ..certificates import apply_steps
from ..compose import ChannelUnion, output_of
from ..containers import Diagrams, Filtration, Graphs, as_graphs, reading_in
from ..graph_estimators import CovariateUnion, read_table


class Source(NamedTuple):
    """A last step with its input, and the model's channels and features that it gives.

    A covariate has no step, and its column as input. ``group`` is the branch of the outermost union.
    """

    name: str
    group: str
    step: Any
    X: Any
    channels: slice
    features: slice

    def rows(self, diagrams: Diagrams) -> slice:
        """Return the rows of its points in the diagrams of one sample."""
        return slice(diagrams.offsets[self.channels.start], diagrams.offsets[self.channels.stop])

    def _graph(self) -> Graphs:
        (sample,) = self.X
        return as_graphs(
            [sample.graph] if isinstance(sample, Filtration) else self.X, like=reading_in(self.step)
        )

    def has_nodes(self, n_nodes: int) -> bool:
        """Whether the step read the sample's nodes. An earlier step may have made another graph of it."""
        return self._graph().n_nodes[0] == n_nodes

    def credit_nodes(self, columns: Columns, n_nodes: int) -> Array | None:
        """Return each node's part of the credit of the step's features, or None if they have no nodes.

        What no node accounts for, such as the size or a typical colour that is missing, all share equally.
        """
        if not (
            hasattr(self.step, "credit_nodes") and n_nodes and len(columns.credit) and self.has_nodes(n_nodes)
        ):
            return None
        nodes = self.step.credit_nodes(self._graph(), columns)
        return nodes + (columns.credit.sum() - nodes.sum()) / n_nodes


def _last_steps(steps: list[Any], X: Any, path: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    """Yield the path of names, the step, its input, and its numbers of channels and features."""
    *before, last = (step for step in steps if step not in (None, "passthrough"))
    X = apply_steps(before, X)
    if isinstance(last, Pipeline):
        yield from _last_steps([step for _, step in last.steps], X, path)
    elif isinstance(last, ChannelUnion):
        table = read_table(X, last._reading) if isinstance(last, CovariateUnion) else None
        for branch, transformer in last.transformers_:
            yield from _last_steps([transformer], X if table is None else table.graphs, (*path, branch))
        if isinstance(last, CovariateUnion) and table is not None:
            for name, width in last.covariate_widths(table):
                yield (*path, f"covariate {name}"), None, table.columns[name], 0, width
    else:
        output: Any = output_of(type(last).__name__, last, X)
        path = path or ("diagrams" if output.channels else "features",)
        yield path, last, X, len(output.channels), output._feature_matrix.shape[1]


def sources(steps: list[Any], X: Any, made: Any, read: Diagrams) -> list[Source]:
    """Return the sources of what ``steps`` have ``made`` of ``X``, and the model has ``read``."""
    if not isinstance(made, Diagrams) or (made.channels, made._feature_runs) != (
        read.channels,
        read._feature_runs,
    ):
        spans = slice(0, len(read.channels)), slice(0, read._feature_matrix.shape[1])
        return [Source("inputs", "inputs", None, None, *spans)]
    found, channel, feature = [], 0, 0
    for path, step, data, n_channels, n_features in _last_steps(steps, X, ()):
        spans = slice(channel, channel + n_channels), slice(feature, feature + n_features)
        found.append(Source("__".join(path), path[0], step, data, *spans))
        channel, feature = channel + n_channels, feature + n_features
    return found
