"""Filtrations from the labels and attributes of nodes, and from the attributes of edges."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.checks import as_list, check_int, check_option
from .._core.state import public
from .._graph_tools.columns import as_seen, is_required
from .._graph_tools.labels import label_names, read_labels
from ..containers import Filtrations, GraphStep, SeenColumns, columns_seen, label_text, read_columns
from ._diffusion import check_steps, diffused


def _position(argument: str, column: Any, seen: SeenColumns) -> int:
    """Return the position of a column that is given by its position or by its name."""
    if not isinstance(column, str):
        return check_int(argument, column, 0)
    if column not in (names := seen["names"] or []):
        known = f"are called {names}" if names else "have no names, so give a position"
        raise ValueError(f"There is no column {column!r}. The graphs' columns {known}.")
    return names.index(column)


class _ColumnStep(GraphStep):
    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        if "_width" in state:
            state["_seen"] = state.pop("_width")
        if "_seen" in state:
            state["_seen"] = as_seen(state["_seen"])
        return super()._migrated(state, version)


@public
class LabelFiltration(_ColumnStep):
    """Put on each node how much of a label there is around it.

    Each chosen label gives an indicator, 1 on its nodes, which is then smoothed as in
    `NodeFiltration`. Any other label, also one that fit never saw, counts as none of them.

    Parameters
    ----------
    labels : int or list
        How many of the most frequent training labels to take, or else the labels themselves.
        With several label columns, give ``(column, label)``, with the column's position or name.
        Given a list, the step does not depend on the training sample, as the "rigorous" bound requires.
    steps : int or list of int
        Smoothing steps.
    superlevel : bool or "both"
        Sweep from high values to low ones. "both" gives one filtration for each direction.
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
        superlevel: bool | str = False,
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
        graphs = self._fit_graphs(X)
        seen = columns_seen(graphs, "node_labels", required=is_required(self.missing))
        width = seen["width"]
        if np.isscalar(self.labels):
            chosen = read_labels(graphs, "node_labels", seen).frequent(check_int("labels", self.labels))
        else:
            pairs = [
                item if isinstance(item, tuple) else (0, item) for item in as_list("labels", self.labels)
            ]
            chosen = [(_position("column", c, seen), label_text(label)) for c, label in pairs if width]
            if any(column >= width for column, _ in chosen):
                raise ValueError(
                    f"labels={self.labels!r} names a column beyond the {width} that the nodes have."
                )
        self.labels_, self._seen = chosen, seen
        return self

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the smoothed indicators on their nodes."""
        check_is_fitted(self)
        graphs = self._graphs(X)
        flags = read_labels(graphs, "node_labels", self._seen).flags(self.labels_)
        names = label_names(self.labels_, self._seen)
        return diffused(graphs, flags, names, self.steps, self.superlevel)


@public
class AttributeFiltration(_ColumnStep):
    """Use the numeric attributes of the nodes, or of the edges, as filtrations.

    Parameters
    ----------
    columns : int, str or list of these, optional
        Which attributes to take, by position or by name; by default all, up to ``max_columns``.
    on : {"nodes", "edges"}
        Whose attributes to take. Those of edges need ordinary persistence, and are not smoothed.
    steps : int or list of int
        Smoothing steps, as in `NodeFiltration`.
    max_columns : int, optional
        With more attributes than this, and no ``columns``, take the first ones.
    superlevel : bool or "both"
        Sweep from high values to low ones. "both" gives one filtration for each direction.
    missing : {"raise", "skip"}
        What to do if the training graphs have no attributes. "skip" gives no filtration.

    Attributes
    ----------
    columns_ : list of int
    """

    def __init__(
        self,
        columns: int | str | Sequence[int | str] | None = None,
        *,
        on: str = "nodes",
        steps: int | Sequence[int] = 0,
        max_columns: int | None = None,
        superlevel: bool | str = False,
        missing: str = "raise",
    ) -> None:
        self.columns = columns
        self.on = on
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

    def _check_params(self) -> str:
        on = check_option("on", self.on, ("nodes", "edges"))
        if check_steps(self.steps) != [0] and on == "edges":
            raise ValueError(f"Values on edges are not smoothed; got steps={self.steps!r}. Use steps=0.")
        return f"{on[:-1]}_attributes"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record which attributes there are. Their values play no part."""
        field = self._check_params()
        seen = columns_seen(self._fit_graphs(X), field, required=is_required(self.missing))
        width = seen["width"]
        limit = width if self.max_columns is None else check_int("max_columns", self.max_columns)
        chosen = list(range(min(width, limit)))
        if self.columns is not None and width:
            chosen = [_position("columns", column, seen) for column in as_list("columns", self.columns)]
            if max(chosen) >= width:
                raise ValueError(
                    f"columns={self.columns!r} goes beyond the {width} attribute(s) of the {self.on}."
                )
        self.columns_, self._seen = chosen, seen
        return self

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the attributes on their nodes or edges."""
        check_is_fitted(self)
        graphs = self._graphs(X)
        values = read_columns(graphs, self._check_params(), self._seen)[:, self.columns_]
        names = [f"attribute{column}" for column in self.columns_]
        if self.on == "edges":
            names = [f"edge_{name}" for name in names]
            return Filtrations._of(graphs, values, names, True, self.superlevel, measured=True)
        return diffused(graphs, values, names, self.steps, self.superlevel, measured=True)
