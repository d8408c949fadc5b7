"""Split diagrams and their features into named groups, and turn each group into vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.arrays import Array, dense, some_rows
from .._core.checks import check_option
from ..containers import Diagrams, Matrix, Runs
from ..gaussian_process import SIMILARITIES, Similarity, telling_columns
from ._vectorizer import PerslayVectorizer

Spans = list[tuple[int, int]]
INTERACTIONS, SELECTED = "interactions", "selected"
_SPARSE_SHARE = 0.05
_PLACING = 1000
_SEARCHED_COLUMNS = 256
_SEARCHED_VALUES = 2**24


def _spans(runs: Runs, default: str, stop: int = 0) -> dict[str, Spans]:
    """Return the ranges of columns under each name before a first "__"."""
    spans: dict[str, Spans] = {}
    for run in runs:
        name, count = (run, 1) if isinstance(run, str) else run
        ranges = spans.setdefault(name.partition("__")[0] if "__" in name else default, [])
        ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == stop else stop, stop + count))
        stop += count
    return spans


def places_of(spans: Spans) -> Array:
    return np.concatenate([np.arange(*span) for span in spans])


def _without_features(diagrams: Diagrams) -> Diagrams:
    return diagrams._replace(features=np.empty((len(diagrams), 0)), feature_names=())


def _part(inputs: tuple[Array, Matrix], spans: Spans) -> Matrix:
    """Return some columns of the PersLay vectors, or of the features, which are numbered after those."""
    matrix, shift = (inputs[0], 0) if spans[0][0] < inputs[0].shape[1] else (inputs[1], inputs[0].shape[1])
    return (
        matrix[:, places_of(spans) - shift]
        if spans[1:]
        else matrix[:, spans[0][0] - shift : spans[0][1] - shift]
    )


def _telling(matrix: Matrix, outputs: Array, groups: Array) -> Array:
    """Search the commonest columns, and all that a tenth of the samples have, in bounded memory."""
    counts = (matrix != 0).sum(0)
    common = np.argsort(-counts, kind="stable")[
        : max((counts >= 0.1 * matrix.shape[0]).sum(), _SEARCHED_COLUMNS)
    ]
    common = np.sort(common[counts[common] > 0])
    rows = some_rows(matrix.shape[0], max(_SEARCHED_VALUES // max(len(common), 1), 1024))
    return common[telling_columns(dense(matrix[rows][:, common]), outputs[rows], groups[rows])]


@dataclass
class Groups:
    """The fitted map from `Diagrams` to one matrix of vectors for each group."""

    channels: tuple[str, ...]
    feature_runs: Runs
    vectorizer: PerslayVectorizer | None
    columns: dict[str, Spans]
    similarities: dict[str, Similarity]

    @classmethod
    def fit(
        cls,
        diagrams: Diagrams,
        vectorizer: PerslayVectorizer,
        kinds: Mapping[str, str],
        outputs: Array,
        groups: Array,
    ) -> tuple[Self, list[Matrix]]:
        """Return the map and the vectors of ``diagrams``. Groups in which all are equal are left out.

        Features that stand out by what they tell of ``outputs`` form a further group. ``groups`` are
        those of the rows.
        """
        if not diagrams.channels and not diagrams._feature_runs:
            raise ValueError("X has neither channels nor features. Check the steps that made it.")
        some = _without_features(diagrams)[some_rows(len(diagrams), _PLACING)]
        fitted = vectorizer.fit(some) if diagrams.channels else None
        new = cls(diagrams.channels, diagrams._feature_runs, fitted, {}, {})
        inputs = new.inputs(diagrams)
        of_diagrams = _spans(tuple((name, vectorizer.n_components) for name in diagrams.channels), "diagrams")
        columns = dict(of_diagrams)
        for name, spans in _spans(diagrams._feature_runs, "features", inputs[0].shape[1]).items():
            columns[f"{name} (features)" if name in of_diagrams else name] = spans
        for name, chosen in kinds.items():
            check_option("group in similarities", name, columns)
            check_option(f"similarities[{name!r}]", chosen, SIMILARITIES)
        vectors, selected = {}, []

        def add(name: str, kind: str, matrix: Matrix) -> None:
            new.similarities[name] = SIMILARITIES[kind].fit(matrix, one_unit=name in of_diagrams)
            vectors[name] = new.similarities[name].scale(matrix)

        for name, spans in columns.items():
            matrix, kind = _part(inputs, spans), kinds.get(name) or diagrams._similarities.get(name)
            counts = kind == "overlap"
            if kind is None:
                sparse = name not in of_diagrams and (matrix != 0).sum() < _SPARSE_SHARE * np.prod(
                    matrix.shape
                )
                kind = "overlap" if sparse else "distance"
            add(name, kind, matrix)
            if name not in of_diagrams and not counts:
                selected += places_of(spans)[_telling(matrix, outputs, groups)].tolist()
        if selected:
            name = f"{SELECTED} (features)" if SELECTED in columns else SELECTED
            columns[name] = [(place, place + 1) for place in selected]
            add(name, "linear", _part(inputs, columns[name]))
        kept = [name for name, similarity in new.similarities.items() if similarity.varies] or list(columns)
        new.columns = {name: columns[name] for name in kept}
        new.similarities = {name: new.similarities[name] for name in kept}
        return new, [vectors[name] for name in kept]

    def matched(self, diagrams: Diagrams) -> Diagrams:
        return diagrams._matched(self.channels, self.feature_runs)

    def inputs(self, diagrams: Diagrams) -> tuple[Array, Matrix]:
        """Return the PersLay vectors and the features."""
        if self.vectorizer is None:
            return np.empty((len(diagrams), 0)), diagrams._feature_matrix
        # A user may have asked scikit-learn for data frames everywhere.
        return np.asarray(self.vectorizer.transform(_without_features(diagrams))), diagrams._feature_matrix

    def transform(self, diagrams: Diagrams) -> list[Matrix]:
        inputs = self.inputs(self.matched(diagrams))
        return [kind.scale(_part(inputs, self.columns[name])) for name, kind in self.similarities.items()]

    def to_state(self) -> dict[str, Any]:
        return {
            **vars(self),
            "similarities": {name: kind.to_state() for name, kind in self.similarities.items()},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        similarities = {name: Similarity.from_state(kind) for name, kind in state["similarities"].items()}
        return cls(**{**state, "similarities": similarities})
