"""A bound as a scikit-learn scorer."""

import uuid
import warnings
from dataclasses import dataclass, field
from typing import Any

from .._core.checks import check_int, check_option, check_real
from .._core.state import Stored, public
from ..bounds import InvalidBoundWarning, VacuousBoundWarning
from ..certificates import KINDS, METRICS, generalization_bound

# A search resets Python's own memory of warnings, and sends copies of its scorer to workers.
_warned: set[tuple[str, type[Warning]]] = set()


@public
@dataclass(frozen=True)
class GeneralizationBoundScorer(Stored):
    """Score a fitted model by ``-log_raw`` of its bound. Greater is better; above 0 means a bound below 1.

    A bound is about the sample that the model was trained on, so the ``X`` and ``y`` that a
    search passes are ignored. With several folds, the mean score certifies no model: read the
    bound of the refitted one with `generalization_bound`. A scorer gives at most one
    `VacuousBoundWarning` and one `InvalidBoundWarning` in each process.

    Parameters
    ----------
    kind : {"theorem1", "rigorous", "certificate"}
        Which bound, as in `generalization_bound`.
    delta : float
        The chance that the bound may fail.
    n_candidates : int, optional
        How many models are compared, such as ``len(ParameterGrid(grid))``. A scorer cannot see
        the grid, so the kinds that can be valid require it.
    assume_fixed_input, metric, pos_label
        As in `generalization_bound`. By default a certificate is of the model's own metric.
    """

    kind: str = "theorem1"
    delta: float = field(default=0.05, kw_only=True)
    n_candidates: int | None = field(default=None, kw_only=True)
    assume_fixed_input: bool = field(default=False, kw_only=True)
    metric: str | None = field(default=None, kw_only=True)
    pos_label: Any = field(default=None, kw_only=True)
    _token: str = field(init=False, repr=False, compare=False, default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        check_option("kind", self.kind, KINDS)
        check_real("delta", self.delta, 0, 1, "()")
        if self.metric is not None:
            check_option("metric", self.metric, METRICS if self.kind == "certificate" else ("accuracy",))
        if self.n_candidates is not None:
            check_int("n_candidates", self.n_candidates)
        elif self.kind != "theorem1":
            raise ValueError(
                f"kind={self.kind!r} must pay for the models compared, and a scorer cannot count them. "
                "Pass n_candidates=len(ParameterGrid(grid)), or use certified_search."
            )

    def _warn_once(self, category: type[Warning], message: str) -> None:
        if (self._token, category) not in _warned:
            _warned.add((self._token, category))
            warnings.warn(message, category, stacklevel=3)

    def __call__(self, estimator: Any, X: Any = None, y: Any = None, sample_weight: Any = None) -> float:
        """Return the score of a fitted estimator. The other arguments are ignored."""
        bound = generalization_bound(
            estimator,
            kind=self.kind,
            delta=self.delta,
            n_candidates=self.n_candidates or 1,
            assume_fixed_input=self.assume_fixed_input,
            metric=self.metric,
            pos_label=self.pos_label,
        )
        if bound.log_raw >= 0 and self.kind == "certificate":
            self._warn_once(
                VacuousBoundWarning,
                f"A certificate of {bound.metric} is vacuous: the model got none of the graphs that it "
                "counts right, or there were none.",
            )
        elif bound.log_raw >= 0:
            self._warn_once(
                VacuousBoundWarning,
                f"The {self.kind!r} bound is vacuous ({bound.raw:.3g}, where 1 is trivial): it ranks models, "
                "and promises nothing. Used alone it prefers the least trained model, often a constant one. "
                "Unless you do already, score accuracy too and pass refit=TightestBound(), or use "
                "certified_search.",
            )
        if self.kind != "theorem1" and not bound.valid:
            self._warn_once(
                InvalidBoundWarning, f"The {self.kind!r} bound is not valid. {' '.join(bound.reasons)}"
            )
        return -bound.log_raw

    def _accept_sample_weight(self) -> bool:
        """scikit-learn 1.7 and later ask this of every scorer in a dict, when fit is given weights."""
        return True
