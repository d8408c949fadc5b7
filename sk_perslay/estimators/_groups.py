"""Split diagrams and their features into named groups, and turn each group into vectors."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from .._core.checks import check_option
from ..containers import Diagrams
from ..containers._features import Matrix, Runs, stacked
from ._similarities import KINDS, Scaling
from ._vectorizer import PerslayVectorizer

Spans = dict[str, list[tuple[int, int]]]
INTERACTIONS = "interactions"
_SPARSE_SHARE = 0.05


def _spans(runs: Runs, default: str) -> Spans:
    """Return the ranges of columns under each name before a first "__"."""
    spans: Spans = {}
    stop = 0
    for run in runs:
        name, count = (run, 1) if isinstance(run, str) else run
        ranges = spans.setdefault(name.partition("__")[0] if "__" in name else default, [])
        ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == stop else stop, stop + count))
        stop += count
    return spans


def _without_features(diagrams: Diagrams) -> Diagrams:
    return diagrams._replace(features=np.empty((len(diagrams), 0)), feature_names=())


def is_dense(matrix: Matrix) -> bool:
    return bool((matrix != 0).sum() >= _SPARSE_SHARE * np.prod(matrix.shape))


@dataclass
class Groups:
    """The fitted map from `Diagrams` to one matrix of vectors for each group."""

    channels: tuple[str, ...]
    feature_runs: Runs
    vectorizer: PerslayVectorizer | None
    of_diagrams: Spans
    of_features: Spans
    scalings: dict[str, Scaling]

    @classmethod
    def fit(
        cls, diagrams: Diagrams, vectorizer: PerslayVectorizer, kinds: Mapping[str, str]
    ) -> tuple[Self, list[Matrix]]:
        """Return the map and the vectors of ``diagrams``. Groups in which all are equal are left out."""
        channels = tuple((name, vectorizer.n_components) for name in diagrams.channels)
        of_diagrams = _spans(channels, "diagrams")
        of_features = {
            f"{name} (features)" if name in of_diagrams else name: ranges
            for name, ranges in _spans(diagrams._feature_runs, "features").items()
        }
        for name, kind in kinds.items():
            check_option("group in similarities", name, [*of_diagrams, *of_features])
            check_option(f"similarities[{name!r}]", kind, KINDS)
        fitted = vectorizer.fit(_without_features(diagrams)) if channels else None
        new = cls(diagrams.channels, diagrams._feature_runs, fitted, of_diagrams, of_features, {})
        vectors = {}
        for name, matrix in new._matrices(diagrams):
            perslay = name in of_diagrams
            kind = kinds.get(name) or diagrams._similarities.get(name)
            kind = kind or ("distance" if perslay or is_dense(matrix) else "overlap")
            new.scalings[name] = Scaling.fit(kind, matrix, perslay=perslay)
            vectors[name] = new.scalings[name].transform(matrix)
        new.scalings = {name: scaling for name, scaling in new.scalings.items() if scaling.varies} or (
            new.scalings
        )
        return new, [vectors[name] for name in new.scalings]

    @property
    def kinds(self) -> list[str]:
        return [scaling.kind for scaling in self.scalings.values()]

    def _matrices(self, diagrams: Diagrams) -> Iterator[tuple[str, Matrix]]:
        sources = [(self.of_features, diagrams._feature_matrix)]
        if self.vectorizer is not None:
            sources.insert(0, (self.of_diagrams, self.vectorizer.transform(_without_features(diagrams))))
        for spans, matrix in sources:
            # A user may have asked scikit-learn for data frames everywhere.
            matrix = np.asarray(matrix) if hasattr(matrix, "columns") else matrix
            for name, ranges in spans.items():
                yield name, stacked([matrix[:, start:stop] for start, stop in ranges], 1)

    def transform(self, diagrams: Diagrams) -> list[Matrix]:
        matrices = self._matrices(diagrams._matched(self.channels, self.feature_runs))
        return [self.scalings[name].transform(matrix) for name, matrix in matrices if name in self.scalings]

    def to_state(self) -> dict[str, Any]:
        return {**vars(self), "scalings": {name: asdict(scaling) for name, scaling in self.scalings.items()}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**{**state, "scalings": {name: Scaling(**s) for name, s in state["scalings"].items()}})
