"""Tables with one column of graphs, and the step that joins their other columns to what the graphs give."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._core.arrays import Array, header_of
from .._core.state import public
from ..compose import ChannelUnion
from ..containers import (
    NO_VALUE,
    Diagrams,
    Graphs,
    Reading,
    as_graphs,
    is_graph,
    is_missing,
    label_text,
    reading_of,
    shape_advice,
    stacked,
)

COVARIATES, LINEAR_COVARIATES = "covariates", "linear_covariates"
_MOST_CATEGORIES = 64
# Up to this many different numbers that are written as text are codes. So are those with a leading 0.
_MOST_CODES = 10
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
# A number with a decimal comma, a unit or a limit, such as "1,5", "40 mg" or ">89".
_QUANTITY = re.compile(r"[<>≤≥~+−-]* ?(0|[1-9]\d*)([.,]\d+)* ?\D*")
_GAP_WORDS = NO_VALUE | {"unknown", "missing", "na", "n.a.", "nan", "nd", "n.d.", "none", "null", *"?-."}
# Other texts this short are symbols, as in a genotype, whose case matters.
_SHORT_WORDS = {"f", "m", "n", "y", "no", "0", "1"}
_SHOWN = 5


@dataclass(frozen=True)
class Table:
    """Graphs and covariates. A column holds floats, with NaN for a gap, or else texts, with None."""

    graphs: Graphs
    columns: dict[str, Array]
    categorical: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, rows: Array) -> "Table":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Table(self.graphs[rows], columns, self.categorical)


def _texts(values: Any) -> Array:
    return np.array([None if is_missing(value) else label_text(value) or None for value in values], object)


def _columns_of(X: Any) -> tuple[dict[str, list[Any]], frozenset[str]]:
    """Return the columns of a data frame or an array of objects, and which are declared as categories."""
    if isinstance(X, np.ndarray):
        return {f"x{place}": column.tolist() for place, column in enumerate(X.T)}, frozenset()
    names = list(map(str, header_of(X)))
    if len(set(names)) < len(names):
        raise ValueError(f"X has the columns {names}. Give each a name of its own.")
    columns = dict(zip(names, nw.from_native(X, eager_only=True).iter_columns()))
    categorical = (name for name, column in columns.items() if column.dtype in (nw.Categorical, nw.Enum))
    return {name: column.to_list() for name, column in columns.items()}, frozenset(categorical)


def _read_column(name: str, values: list[Any], categorical: bool) -> Array:
    for row, value in enumerate(values):
        if not (isinstance(value, str | Real | Decimal | np.bool_) or is_missing(value)):
            raise TypeError(
                f"Column {name!r} of X holds a {type(value).__name__} in row {row}. A covariate is a "
                "number or a text. Convert the column, or drop it."
            )
    if categorical or any(isinstance(value, str) for value in values):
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
    if not (hasattr(X, "columns") or (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object)):
        return Table(as_graphs(X, like=like, n_jobs=n_jobs), {})
    columns, categorical = _columns_of(X)
    of_graphs = [name for name, column in columns.items() if any(map(is_graph, column))]
    of_graphs = of_graphs or [name for name in columns if name.strip().lower() == "smiles"]
    if len(columns) == 1 and any(isinstance(value, str) for value in next(iter(columns.values()))):
        of_graphs = list(columns)
    if not len(X):
        raise ValueError("X has no samples. Pass at least one graph.")
    if len(of_graphs) != 1:
        raise TypeError(
            f"X needs exactly one column of graphs, and has {of_graphs or 'none'} among "
            f"{list(columns)[:20]}. Add one as in X.assign(graph=graphs), call a column of SMILES 'smiles', "
            f"or read a table of edges with Graphs.from_edge_table.{shape_advice(X.shape)}"
        )
    graphs = as_graphs(columns.pop(of_graphs[0]), like=like, n_jobs=n_jobs)
    read = {name: _read_column(name, values, name in categorical) for name, values in columns.items()}
    return Table(graphs, read, categorical)


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _folded(text: str) -> str:
    text = " ".join(text.casefold().split())
    return {"true": "1", "false": "0"}.get(text, text)


def _holds_numbers(counts: Counter[str]) -> bool:
    """Whether texts are measurements, perhaps with a few words among them, and not a few codes."""
    given = {text: count for text, count in counts.items() if _folded(text) not in _GAP_WORDS}
    numbers = [count for text, count in given.items() if _is_number(text)]
    if given and len(numbers) == len(given) and (len(given) < len(counts) or "." in "".join(given)):
        return True
    quantities = [count for text, count in given.items() if _is_number(text) or _QUANTITY.fullmatch(text)]
    varied = len(quantities) > _MOST_CODES or 2 * len(numbers) > sum(numbers) > 0
    return varied and 2 * sum(quantities) > sum(given.values())


def _numbers(name: str, column: Array, fact: str) -> Array:
    if column.dtype != object:
        return column
    words = sorted({text for text in column if text is not None and not _is_number(_folded(text))})
    if strange := [word for word in words if _folded(word) not in _GAP_WORDS]:
        raise ValueError(
            f"Column {name!r} of X {fact}, and holds {strange[:_SHOWN]}. Write a plain number, or NaN "
            "for a gap. If its values are categories, give it the dtype 'category' in fit."
        )
    if words:
        warnings.warn(f"Column {name!r} of X is read as numbers, with gaps for {words}.", stacklevel=1)
    return np.array([np.nan if text in (None, *words) else _folded(text) for text in column], np.float64)


def _without_variants(counts: Counter[str]) -> Counter[str]:
    """Count "male", "Male" and "MALE" under the commonest. In symbols such as "Aa" and "AA" case matters."""
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(_folded(text), []).append(text)
    merged: Counter[str] = Counter()
    for folded, texts in spellings.items():
        plain = all(text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in texts)
        is_word = plain and (len(folded) > 2 or folded in _SHORT_WORDS)
        for text in texts:
            merged[texts[0] if is_word else text] += counts[text]
    return merged


def _learn_column(name: str, column: Array, categorical: bool) -> dict[str, Any]:
    counts = Counter(text for text in column if text is not None) if column.dtype == object else None
    if counts is None or (not categorical and _holds_numbers(counts)):
        gaps = np.isnan(numbers := _numbers(name, column, "is mostly numbers"))
        return {"median": 0.0 if gaps.all() else float(np.nanmedian(numbers)), "gaps": bool(gaps.any())}
    counts = _without_variants(counts)
    kept = {text: count for text, count in counts.most_common(_MOST_CATEGORIES) if count > 1}
    if 2 * sum(kept.values()) < counts.total():
        warnings.warn(
            f"Column {name!r} of X has {len(counts)} different texts, and only {len(kept)} are frequent "
            "enough to learn from. If it is an id, drop it. If it holds numbers, convert it.",
            stacklevel=1,
        )
    return {"categories": sorted(kept), "rare": 1 - sum(kept.values()) / max(counts.total(), 1)}


def _categories(name: str, texts: Array, learnt: dict[str, Any]) -> Array:
    """Spell each text as the category that it is, or else as the only one that it is but for its case."""
    known, folded = set(learnt["categories"]), Counter(map(_folded, learnt["categories"]))
    spelling = {_folded(text): text for text in known if folded[_folded(text)] == 1}
    texts = np.array([t if t is None or t in known else spelling.get(_folded(t), t) for t in texts], object)
    unknown = [text for text in texts if text is not None and text not in known]
    # Where fit met rare values too, about as many are no news.
    expected = learnt.get("rare", 0) * len(texts)
    if known and len(unknown) > expected + 3 * expected**0.5:
        warnings.warn(
            f"Column {name!r} of X holds {sorted(set(unknown))[:_SHOWN]}, which count as none of the "
            f"categories that fit learnt, such as {learnt['categories'][:_SHOWN]}.",
            stacklevel=1,
        )
    return texts


def _encode(name: str, column: Array, learnt: dict[str, Any]) -> dict[str, Array]:
    if "categories" in learnt:
        texts = _categories(name, column if column.dtype == object else _texts(column), learnt)
        return {f"{name}={category}": texts == category for category in learnt["categories"]}
    gaps = np.isnan(numbers := _numbers(name, column, "held numbers in fit"))
    marks = {f"{name} is missing": gaps} if learnt["gaps"] else {}
    return {name: np.where(gaps, learnt["median"], numbers)} | marks


@public
class CovariateUnion(ChannelUnion):
    """A `ChannelUnion` that also takes a table with one column of graphs.

    The transformers get the graphs. The other columns, matched by name, join their output as the
    features "covariates", and again as "linear_covariates", so that a kernel head can compare
    them in two ways. A missing number becomes the training median, beside a column that marks the
    gap. A text or a pandas category gives a 0/1 column for each of the 64 most frequent values
    that occur twice in fit. "Male" counts as "male", and a new value as none of them, with a warning.
    A column of numbers stays numeric if it has words for a gap, such as "unknown".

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

    def covariate_widths(self, table: Table) -> list[tuple[str, int]]:
        """Return the covariates of a ``table`` in the order of their features, each with their number."""
        learnt = self.covariates_.items()
        return [(name, len(_encode(name, table.columns[name], known))) for name, known in learnt] * 2

    def _samples(self, X: Any) -> Graphs:
        return read_table(X, self._reading).graphs

    def _apply(self, transformers: Any, X: Any, y: Any, fit: bool) -> Diagrams:
        table = read_table(X, None if fit else self._reading)
        if fit:
            self._reading = reading_of(table.graphs)
            self.covariates_ = {
                name: _learn_column(name, column, name in table.categorical)
                for name, column in table.columns.items()
            }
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
