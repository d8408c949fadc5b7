"""A search that chooses a model by its certificate."""

from typing import Any, Self

from sklearn import get_config
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils import check_random_state

from .._core.state import public
from ..certificates import CertifiedClassifier
from ..containers import without_loader
from ._scorer import GeneralizationBoundScorer
from ._search import TrainOnAll


@public
class CertifiedSearchCV(GridSearchCV):
    """The ``GridSearchCV`` that `certified_search` returns. It lets ``groups`` reach each candidate."""

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Fit and certify each candidate, and refit the best.

        Parameters
        ----------
        X, y, groups
            As in `CertifiedClassifier.fit`.
        **params
            Its other arguments, such as ``sample_weight``.
        """
        if groups is not None:
            routed = get_config()["enable_metadata_routing"]
            params["groups" if routed else "sample_groups"] = groups
        super().fit(without_loader(X), y, **params)
        if hasattr(self, "best_estimator_"):  # The grid may have grown since certified_search counted it.
            self.best_estimator_._pay_for(len(self.cv_results_["params"]))
        return self


def certified_search(
    estimator: Any,
    param_grid: Any,
    *,
    method: str = "holdout",
    metric: str = "accuracy",
    pos_label: Any = None,
    target: int | str | None = None,
    prior_fraction: float = 0.5,
    delta: float = 0.05,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> CertifiedSearchCV:
    """Return an unfitted search that chooses a model by its certificate, with one fit per candidate.

    All candidates share one split and one seed, so the refit repeats the winner's fit, and
    ``search.best_estimator_.certificate_`` has paid for every candidate. ``fit`` takes ``groups``
    and ``sample_weight``.

    Parameters
    ----------
    estimator : classifier
        As in `CertifiedClassifier`.
    param_grid : dict or list of dicts
        Keyed by the arguments of ``estimator``. In ``best_params_`` and ``cv_results_`` they
        have the prefix ``estimator__``.
    method, metric, pos_label, target, prior_fraction, delta, random_state
        As in `CertifiedClassifier`. The best recall or specificity may be that of a constant guess.
    n_jobs, verbose
        As in ``GridSearchCV``.
    """
    count = len(ParameterGrid(param_grid))
    grids = [
        {f"estimator__{key}": values for key, values in grid.items()}
        for grid in ParameterGrid(param_grid).param_grid
    ]
    if not isinstance(random_state, int):
        random_state = int(check_random_state(random_state).randint(2**31))
    certified = CertifiedClassifier(
        estimator,
        method=method,
        metric=metric,
        pos_label=pos_label,
        target=target,
        prior_fraction=prior_fraction,
        delta=delta,
        n_candidates=count,
        random_state=random_state,
    )
    scorer = GeneralizationBoundScorer("certificate", delta=delta, n_candidates=count)
    return CertifiedSearchCV(
        certified, grids, scoring=scorer, cv=TrainOnAll(), n_jobs=n_jobs, verbose=verbose, error_score="raise"
    )
