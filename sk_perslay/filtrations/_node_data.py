"""Filtrations from the labels and attributes of nodes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.checks import as_list, check_int
from .._core.state import public
from .._core.step import Step
from .._graph_tools.columns import find_width, frequent_labels, indicators, read_columns
from ..containers import Filtrations, as_graphs
from ..containers._assemble import plain
from ._diffusion import check_steps, diffused


@public
class LabelFiltration(Step):
    """Put on each node how much of a label there is around it.

    Each chosen label gives an indicator, 1 on its nodes, which is then smoothed as in
    `NodeFiltration`. Any other label, also one that fit never saw, counts as none of them.

    Parameters
    ----------
    labels : int or list
        How many of the most frequent training labels to take, or else the labels themselves.
        With several label columns, name one as ``(column, label)``. Given a list, the step
        does not depend on the training sample, as the "rigorous" bound requires.
    steps : int or list of int
        Smoothing steps.
    superlevel : bool
        Sweep from high values to low ones.
    missing : {"raise", "skip"}
        What to do if the training graphs have no labels. "skip" gives no filtration.

    Attributes
    ----------
    labels_ : list of (int, str)
        The column and the text of each chosen label.
    """

    def __init__(
        self,
        labels: int | Sequence[Any] = 5,
        *,
        steps: int | Sequence[int] = 2,
        superlevel: bool = False,
        missing: str = "raise",
    ) -> None:
        self.labels = labels
        self.steps = steps
        self.superlevel = superlevel
        self.missing = missing

    def _dependence(self) -> str | None:
        if np.isscalar(self.labels) or self.missing != "raise":
            return "chooses its labels from the sample; list them in labels=[...], with missing='raise'"
        return None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the labels."""
        check_steps(self.steps)
        graphs = as_graphs(X)
        width = find_width(graphs, "node_labels", self.missing)
        if np.isscalar(self.labels):
            chosen = frequent_labels(
                read_columns(graphs, "node_labels", width), check_int("labels", self.labels)
            )
        else:
            pairs = [
                item if isinstance(item, tuple) else (0, item) for item in as_list("labels", self.labels)
            ]
            chosen = [(check_int("column", c, 0), str(plain(label))) for c, label in pairs] if width else []
            if any(column >= width for column, _ in chosen):
                raise ValueError(
                    f"labels={self.labels!r} names a column beyond the {width} that the nodes have."
                )
        self.labels_, self._width = chosen, width
        return self

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the smoothed indicators on their nodes."""
        check_is_fitted(self)
        graphs = as_graphs(X)
        values, names = indicators(read_columns(graphs, "node_labels", self._width), self.labels_)
        return diffused(graphs, values, names, self.steps, self.superlevel)


@public
class AttributeFiltration(Step):
    """Use numeric node attributes as filtrations.

    Parameters
    ----------
    columns : int or list of int, optional
        Which attributes to take; by default all, up to ``max_columns``.
    steps : int or list of int
        Smoothing steps, as in `NodeFiltration`.
    max_columns : int, optional
        With more attributes than this, and no ``columns``, take the first ones.
    superlevel : bool
        Sweep from high values to low ones.
    missing : {"raise", "skip"}
        What to do if the training graphs have no attributes. "skip" gives no filtration.

    Attributes
    ----------
    columns_ : list of int
    """

    def __init__(
        self,
        columns: int | Sequence[int] | None = None,
        *,
        steps: int | Sequence[int] = 0,
        max_columns: int | None = None,
        superlevel: bool = False,
        missing: str = "raise",
    ) -> None:
        self.columns = columns
        self.steps = steps
        self.max_columns = max_columns
        self.superlevel = superlevel
        self.missing = missing

    def _dependence(self) -> str | None:
        return (
            None
            if self.missing == "raise"
            else "adapts to whether the sample has attributes; use missing='raise'"
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record how many attributes there are. Their values play no part."""
        check_steps(self.steps)
        width = find_width(as_graphs(X), "node_attributes", self.missing)
        limit = width if self.max_columns is None else check_int("max_columns", self.max_columns)
        chosen = list(range(min(width, limit)))
        if self.columns is not None and width:
            chosen = [check_int("columns", column, 0) for column in as_list("columns", self.columns)]
            if max(chosen) >= width:
                raise ValueError(
                    f"columns={self.columns!r} goes beyond the {width} attribute(s) of the nodes."
                )
        self.columns_, self._width = chosen, width
        return self

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the attributes on their nodes."""
        check_is_fitted(self)
        graphs = as_graphs(X)
        values = read_columns(graphs, "node_attributes", self._width)[:, self.columns_]
        return diffused(graphs, values, [f"attribute{c}" for c in self.columns_], self.steps, self.superlevel)
