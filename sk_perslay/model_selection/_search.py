"""A splitter and a refit rule for searches that are scored by a bound."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._core.arrays import Array
from .._core.checks import check_real
from .._core.state import Stored, public


@public
class TrainOnAll(Stored, BaseCrossValidator):
    """One split that trains on every sample, for scorers that need no held-out data.

    The "test" part is the training part again, so any other metric is a training score.
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield all indices, twice. Groups cannot be honoured, and void the search's bound."""
        if groups is not None:
            self._was_given_groups = True
            warnings.warn(
                "TrainOnAll ignores groups, and a search gives them to nothing else. For a bound that "
                "counts them use certified_search, or pass them to a CertifiedClassifier as sample_groups.",
                stacklevel=2,
            )
        n_samples = X.shape[0] if hasattr(X, "shape") else len(X)
        yield np.arange(n_samples), np.arange(n_samples)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return 1."""
        return 1


@public
@dataclass(frozen=True)
class TightestBound(Stored):
    """For ``refit=``: choose the best bound among the candidates that predict about as well as the best.

    ``search.score``, and so ``cross_val_score`` of the search, reports ``metric``.

    Parameters
    ----------
    metric, bound : str
        Their names in the ``scoring`` dict.
    n_se : float
        Admit candidates whose mean metric is within this many standard errors of the best. The
        standard error is the best candidate's, over two or more splits.
    """

    metric: str = "accuracy"
    bound: str = "bound"
    n_se: float = 1.0

    def __post_init__(self) -> None:
        check_real("n_se", self.n_se)

    # A search scores with ``scorer_[refit]``, so this rule must find its metric in a dict.
    def __hash__(self) -> int:
        return hash(self.metric)

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, TightestBound) else self.metric == other

    def __call__(self, cv_results: dict[str, Any]) -> int:
        """Return the index of the chosen candidate."""
        for name in (self.metric, self.bound):
            if f"mean_test_{name}" not in cv_results:
                raise ValueError(
                    f"The search has no score called {name!r}. Pass "
                    f"scoring={{{self.metric!r}: ..., {self.bound!r}: GeneralizationBoundScorer()}}."
                )
        of_split = re.compile(rf"split\d+_test_{re.escape(self.metric)}")
        splits = [values for key, values in cv_results.items() if of_split.fullmatch(key)]
        if len(splits) < 2:
            raise ValueError(
                "TightestBound needs two splits or more for a standard error. Use cv=5, not TrainOnAll."
            )
        scores = np.array(splits, dtype=float)
        bounds = np.asarray(cv_results[f"mean_test_{self.bound}"], dtype=float)
        means = np.where(np.isnan(bounds) | np.isnan(scores).any(0), -np.inf, scores.mean(0))
        if means.max() == -np.inf:
            raise ValueError("No candidate has both scores. Search with error_score='raise' to see why.")
        error = scores[:, means.argmax()].std(ddof=1) / np.sqrt(len(scores))
        admitted = np.flatnonzero(means >= means.max() - self.n_se * error - 1e-12)
        if len(admitted) > 1 and (bounds[admitted] == bounds[admitted[0]]).all():
            warnings.warn(
                f"All admitted candidates tie on {self.bound!r}, so {self.metric!r} decides.", stacklevel=2
            )
        return int(max(admitted, key=lambda index: (bounds[index], means[index])))
