"""Tables with one column of graphs, and the step that joins their other columns to what the graphs give."""

import warnings
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.state import public
from ..compose import ChannelUnion
from ..containers import (
    Diagrams,
    Graphs,
    Reading,
    as_graphs,
    is_graph,
    is_missing,
    label_text,
    listed,
    reading_of,
    shape_advice,
    stacked,
)

COVARIATES, LINEAR_COVARIATES = "covariates", "linear_covariates"
_MOST_CATEGORIES = 64


@dataclass(frozen=True)
class Table:
    """Graphs and covariates. A column holds floats, with NaN for a gap, or else texts, with None."""

    graphs: Graphs
    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, rows: Array) -> "Table":
        return Table(self.graphs[rows], {name: column[rows] for name, column in self.columns.items()})


def _texts(values: Any) -> Array:
    return np.array([None if is_missing(value) else label_text(value) or None for value in values], object)


def _read_column(name: str, column: Any) -> Array:
    values = listed(column)
    for row, value in enumerate(values):
        if not (isinstance(value, str | Real | Decimal | np.bool_) or is_missing(value)):
            raise TypeError(
                f"Column {name!r} of X holds a {type(value).__name__} in row {row}. A covariate is a "
                "number or a text. Convert the column, or drop it."
            )
    if str(column.dtype) == "category" or any(isinstance(value, str) for value in values):
        return _texts(values)
    numbers = np.array([np.nan if is_missing(value) else value for value in values], np.float64)
    for row in np.flatnonzero(np.isinf(numbers)).tolist():
        raise ValueError(f"Column {name!r} of X is infinite in row {row}. Give a number, or NaN for a gap.")
    return numbers


def read_table(X: Any, like: Reading | None = None, n_jobs: int | None = None) -> Table:
    """Read any collection of graphs, or a data frame or array of objects with one column of them.

    ``like`` and ``n_jobs`` are those of `as_graphs`.
    """
    if isinstance(X, Table):
        return X
    if hasattr(X, "columns"):
        if len(set(map(str, X.columns))) < len(X.columns):
            raise ValueError(f"X has the columns {list(X.columns)}. Give each a name of its own.")
        columns = {str(name): X[name] for name in X.columns}
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object:
        columns = {f"x{place}": column for place, column in enumerate(X.T)}
    else:
        return Table(as_graphs(X, like=like, n_jobs=n_jobs), {})
    of_graphs = [name for name, column in columns.items() if any(map(is_graph, listed(column)))]
    if not len(X):
        raise ValueError("X has no samples. Pass at least one graph.")
    if len(of_graphs) != 1:
        raise TypeError(
            f"X needs exactly one column of graphs, and has {of_graphs or 'none'} among "
            f"{list(columns)[:20]}. Add one as in X.assign(graph=Graphs.from_smiles(X['smiles'])), or read "
            f"a table of edges with Graphs.from_edge_table.{shape_advice(X.shape)}"
        )
    graphs = as_graphs(listed(columns.pop(of_graphs[0])), like=like, n_jobs=n_jobs)
    return Table(graphs, {name: _read_column(name, column) for name, column in columns.items()})


def _learn_column(name: str, column: Array) -> dict[str, Any]:
    if column.dtype != object:
        gaps = np.isnan(column)
        return {"median": 0.0 if gaps.all() else float(np.nanmedian(column)), "gaps": bool(gaps.any())}
    counts = Counter(text for text in column if text is not None)
    kept = {text: count for text, count in counts.most_common(_MOST_CATEGORIES) if count > 1}
    if 2 * sum(kept.values()) < counts.total():
        warnings.warn(
            f"Column {name!r} of X has {len(counts)} different texts, and only {len(kept)} are frequent "
            "enough to learn from. If it is an id, drop it. If it holds numbers, convert it.",
            stacklevel=1,
        )
    return {"categories": sorted(kept)}


def _encode(name: str, column: Array, learnt: dict[str, Any]) -> dict[str, Array]:
    if "categories" in learnt:
        texts = column if column.dtype == object else _texts(column)
        return {f"{name}={category}": texts == category for category in learnt["categories"]}
    try:
        numbers = np.array([np.nan if value is None else value for value in column], np.float64)
    except ValueError as error:
        raise ValueError(f"Column {name!r} of X held numbers in fit: {error}.") from None
    gaps = np.isnan(numbers)
    return {name: np.where(gaps, learnt["median"], numbers)} | (
        {f"{name} is missing": gaps} if learnt["gaps"] else {}
    )


@public
class CovariateUnion(ChannelUnion):
    """A `ChannelUnion` that also takes a table with one column of graphs.

    The transformers get the graphs. The other columns, matched by name, join their output as the
    features "covariates", and again as "linear_covariates", so that a kernel head can compare
    them in two ways. A missing number becomes the training median, beside a column that marks the
    gap. A text or a pandas category gives a 0/1 column for each of the 64 most frequent values
    that occur twice in fit; any other value counts as none of them.

    Parameters
    ----------
    transformer_list : list of (str, transformer)
        As in `ChannelUnion`. Each must give diagrams or features.
    n_jobs, verbose
        As in `ChannelUnion`.

    Attributes
    ----------
    covariates_ : dict
        What fit learnt of each covariate, by its name.
    """

    def _takes_converted(self) -> bool:
        return False

    def _apply(self, transformers: Any, X: Any, y: Any, fit: bool) -> Diagrams:
        table = read_table(X, None if fit else self._reading)
        if fit:
            self._reading = reading_of(table.graphs)
            self.covariates_ = {name: _learn_column(name, column) for name, column in table.columns.items()}
        if table.columns.keys() != self.covariates_.keys():
            raise ValueError(
                f"X has the covariates {list(table.columns)}, and fit had {list(self.covariates_)}. "
                "Pass a table with the same columns."
            )
        output = super()._apply(transformers, table.graphs, y, fit)
        if not isinstance(output, Diagrams):
            raise ValueError("The transformers give filtrations. End each with a persistence step.")
        encoded = [
            pair
            for name, learnt in self.covariates_.items()
            for pair in _encode(name, table.columns[name], learnt).items()
        ]
        if not encoded:
            return output
        names = [f"{group}__{name}" for group in (COVARIATES, LINEAR_COVARIATES) for name, _ in encoded]
        values = np.column_stack([column for _, column in encoded] * 2).astype(np.float64)
        return output._replace(
            features=stacked([output._feature_matrix, values], 1),
            feature_names=(*output._feature_runs, *names),
            similarities={**output._similarities, LINEAR_COVARIATES: "linear"},
        )
