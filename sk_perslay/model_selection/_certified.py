"""A classifier that comes with a true bound on its error."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import GridSearchCV, ParameterGrid, train_test_split
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.checks import check_int, check_option, check_real
from .._core.state import Stored, public
from ..bounds import Bound, clopper_pearson, gibbs_bound
from ..certificates._audit import apply_steps, prefitted_faults, unwrap
from ..containers import is_graph
from ..estimators import PerslayClassifier
from ..estimators._labels import read_labels
from ..training._runtime import fixed_threads
from ._posterior import N_PASSES, PRIOR_SCALES, confidence_term, divergence, draw_classes, train_posterior
from ._scorer import GeneralizationBoundScorer
from ._search import TrainOnAll

_PAC_BAYES_SHARE = 0.8  # Of delta. The rest pays for the Monte Carlo estimate.


def _offers(method: str) -> Any:
    def check(self: "CertifiedClassifier") -> bool:
        fitted = hasattr(self, "estimator_")
        deterministic = self._posterior_ is None if fitted else self.method == "holdout"
        return deterministic and hasattr(self.estimator_ if fitted else self.estimator, method)

    return available_if(check)


@contextmanager
def _renumbering(rows: Array, estimator: Any) -> Iterator[None]:
    """Make an error about a part of X name the sample as the user numbers it."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if any(key.split("__")[-1] == "cv" for key in estimator.get_params()):
            error.add_note("Any X[i] above counts within one split of the samples.")
        elif error.args and isinstance(error.args[0], str):
            message = re.sub(r"\bX\[(\d+)\]", lambda found: f"X[{rows[int(found[1])]}]", error.args[0])
            error.args = (message, *error.args[1:])
        raise


def _hidden(estimator: Any, X: Any, n_random_layers: int) -> Array:
    """Return the input of the first random layer."""
    found = unwrap(estimator)
    if n_random_layers > (depth := found.model.net_.settings["n_layers"]):
        raise ValueError(f"n_random_layers={n_random_layers} is more than the network's n_layers={depth}.")
    return found.model.embed(apply_steps(found.upstream, X), layer=-n_random_layers)


@public
class CertifiedClassifier(Stored, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fit a whole pipeline on a random part of the data, and certify its error on the rest.

    The wrapped estimator never sees the other part, so any preprocessing or search inside it is
    safe. The certificate assumes independent samples from the source that new ones will come
    from, and a prediction that depends on its own sample alone.

    Parameters
    ----------
    estimator : classifier
        For "pac-bayes" it must end in a `PerslayClassifier`.
    method : {"holdout", "pac-bayes"}
        "holdout" certifies the fitted estimator by Clopper-Pearson, and is usually tighter.
        "pac-bayes" trains a Gaussian posterior around it on all the data, and certifies the
        Gibbs predictor: ``predict`` then draws fresh weights for each graph.
    prior_fraction : float
        The part that the estimator is fitted on. It is drawn without regard to the labels.
    delta : float
        The chance that the certificate may fail.
    n_candidates : int
        How many certified models you will compare on this data. `certified_search` sets it.
    n_random_layers : int
        For "pac-bayes": how many of the last layers are random. The others stay as fitted.
    random_state : int, RandomState or None
        Governs the split and the posterior, not the draws of ``predict``. It also seeds each
        part of the estimator whose own ``random_state`` is None.

    Attributes
    ----------
    certificate_ : Bound
        The bound on the error of exactly what ``predict`` does.
    estimator_ : classifier
        The clone that was fitted on the prior part.
    prior_indices_ : ndarray
        The rows of that part.
    classes_ : ndarray
    """

    def __init__(
        self,
        estimator: Any,
        *,
        method: str = "holdout",
        prior_fraction: float = 0.5,
        delta: float = 0.05,
        n_candidates: int = 1,
        n_random_layers: int = 1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.prior_fraction = prior_fraction
        self.delta = delta
        self.n_candidates = n_candidates
        self.n_random_layers = n_random_layers
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Split, fit and certify. Samples carry no weights: the bound is on the plain error rate."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        check_option("method", self.method, ("holdout", "pac-bayes"))
        fraction = check_real("prior_fraction", self.prior_fraction, 0, 1, "()")
        delta, count = (
            check_real("delta", self.delta, 0, 1, "()"),
            check_int("n_candidates", self.n_candidates),
        )
        check_int("n_random_layers", self.n_random_layers)
        if self.method == "pac-bayes":
            self._check_network()
        y, classes, codes = read_labels(self, y)
        if is_graph(X) and not hasattr(X, "shape"):
            raise TypeError("X is a single graph, not a collection of graphs.")
        # A second generator keeps the split unrelated to data that was drawn with the same seed.
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        n_prior = min(max(round(fraction * len(y)), 1), len(y) - 1)
        X_prior, X_rest, prior, rest = train_test_split(
            X, np.arange(len(y)), train_size=n_prior, random_state=int(rng.integers(2**31))
        )
        if len(np.unique(codes[prior])) < 2:
            raise ValueError(f"The prior part, of {n_prior} samples, holds only one class. Use more samples.")
        estimator, seed = clone(self.estimator), int(rng.integers(2**31))
        faults = prefitted_faults(estimator)
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.split("__")[-1] == "random_state" and value is None
        ]
        if unseeded and self.random_state is not None and not faults:
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        with _renumbering(prior, estimator):
            estimator.fit(X_prior, y[prior])
        with _renumbering(rest, estimator):
            errors = int((np.ravel(estimator.predict(X_rest)) != y[rest]).sum())
        evidence: dict[str, Any] = {"n": len(rest), "errors": errors, "reasons": faults}
        posterior = None
        if self.method == "pac-bayes":
            rows = np.concatenate([rest, prior])
            inputs = np.vstack([_hidden(estimator, part, self.n_random_layers) for part in (X_rest, X_prior)])
            with fixed_threads(1):
                posterior = self._choose_posterior(estimator, inputs, y[rows], evidence, rng)
        self._evidence_, self._posterior_ = evidence, posterior
        self.certificate_ = self._certify(delta, count)
        self.classes_, self.prior_indices_, self.estimator_ = classes, np.sort(prior), estimator
        return self

    def _check_network(self) -> None:
        model = self.estimator
        while hasattr(model, "steps") or hasattr(model, "refit"):
            model = model.steps[-1][1] if hasattr(model, "steps") else model.estimator
        if not isinstance(model, PerslayClassifier):
            raise TypeError(
                f"method='pac-bayes' needs a PerslayClassifier last; got {type(model).__name__}. "
                "Use 'holdout'."
            )

    def _choose_posterior(
        self, estimator: Any, inputs: Array, y: Array, evidence: dict[str, Any], rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        """Train a posterior for each prior, keep the best, and add its figures to the evidence.

        The first ``evidence["n"]`` samples are those that the estimator never saw.
        """
        model, n = unwrap(estimator).model, evidence["n"]
        network = model.net_.module_
        matrices = [weight.detach().cpu().double().numpy() for weight in network.weights]
        if len(network.biases):
            matrices = [
                np.column_stack([w, b.detach().cpu().numpy()]) for w, b in zip(matrices, network.biases)
            ]
        prior = matrices[-self.n_random_layers :]
        # A class that the prior part lacks is always an error, and cannot be trained for.
        known = np.isin(y, model.classes_)
        codes = np.where(known, np.searchsorted(model.classes_, y), -1)
        confidence = confidence_term(n, len(PRIOR_SCALES) * self.n_candidates, _PAC_BAYES_SHARE * self.delta)
        candidates = []
        for scale in PRIOR_SCALES:
            layers = train_posterior(
                prior, scale, inputs[known], codes[known], n, confidence, int(rng.integers(2**62))
            )
            error = float(np.mean(draw_classes(layers, inputs[:n], rng, N_PASSES) != codes[:n]))
            figures = {"mc_error": error, "kl": divergence(layers, prior, scale), "prior_scale": scale}
            figures.update(n_passes=N_PASSES, n_scales=len(PRIOR_SCALES))
            candidates.append(
                (_gibbs({**evidence, **figures}, self.delta, self.n_candidates)["gibbs"], figures, layers)
            )
        _, figures, layers = min(candidates, key=lambda candidate: candidate[0])
        evidence.update(figures)
        return layers

    def _certify(self, delta: float, n_candidates: int) -> Bound:
        evidence = self._evidence_
        n, errors = evidence["n"], evidence["errors"]
        value = clopper_pearson(errors=errors, n=n, delta=delta / n_candidates)
        terms: dict[str, Any] = {"method": "holdout", "errors": errors}
        loss, predictor = errors / n, "this classifier"
        if self._posterior_ is not None:
            terms = {"method": "pac-bayes", **_gibbs(evidence, delta, n_candidates)}
            terms.update(prior_error=loss, prior_holdout_bound=value)
            value, loss, predictor = (
                terms["gibbs"],
                evidence["mc_error"],
                "this randomised (Gibbs) classifier",
            )
        reasons = tuple(evidence["reasons"])
        return Bound(
            "certificate", value, math.log(value), loss, n, delta, n_candidates, predictor, reasons, terms
        )

    def predict(self, X: Any) -> Array:
        """Return the predictions that the certificate is about."""
        check_is_fitted(self)
        if self._posterior_ is None:
            return self.estimator_.predict(X)
        inputs = _hidden(self.estimator_, X, len(self._posterior_))
        return self.estimator_.classes_[draw_classes(self._posterior_, inputs, np.random.default_rng())[0]]

    @_offers("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return the estimator's probabilities, for "holdout". A class outside the prior part gets 0."""
        check_is_fitted(self)
        found = self.estimator_.predict_proba(X)
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self.estimator_.classes_)] = found
        return probabilities

    @_offers("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return the estimator's scores, for "holdout"."""
        check_is_fitted(self)
        if len(self.estimator_.classes_) != len(self.classes_):
            raise ValueError(
                "The prior part lacked a class, which therefore has no score. Use predict_proba."
            )
        return self.estimator_.decision_function(X)

    @property
    def n_features_in_(self) -> int:
        """That of the estimator, if it takes a matrix."""
        return self.estimator_.n_features_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.non_deterministic = self.method == "pac-bayes"
        return tags


def _gibbs(evidence: dict[str, Any], delta: float, n_candidates: int) -> dict[str, Any]:
    compared = evidence["n_scales"] * n_candidates
    terms = {name: evidence[name] for name in ("mc_error", "kl", "n_passes")}
    terms.update(n_priors=compared, n_posteriors=compared)
    terms.update(delta_pb=_PAC_BAYES_SHARE * delta, delta_mc=(1 - _PAC_BAYES_SHARE) * delta)
    return {**terms, "prior_scale": evidence["prior_scale"], **gibbs_bound(n=evidence["n"], **terms)}


def certified_search(
    estimator: Any,
    param_grid: Any,
    *,
    method: str = "holdout",
    prior_fraction: float = 0.5,
    delta: float = 0.05,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> GridSearchCV:
    """Return an unfitted search that chooses a model by its certificate, with one fit per candidate.

    All candidates share one split and one seed, so the refit repeats the winner's fit, and
    ``search.best_estimator_.certificate_`` has paid for every candidate.

    Parameters
    ----------
    estimator : classifier
    param_grid : dict or list of dicts
        Keyed by the arguments of ``estimator``. In ``best_params_`` and ``cv_results_`` they
        have the prefix ``estimator__``.
    method, prior_fraction, delta, random_state
        As in `CertifiedClassifier`.
    n_jobs, verbose
        As in ``GridSearchCV``.
    """
    count = len(ParameterGrid(param_grid))
    grids = [
        {f"estimator__{key}": values for key, values in grid.items()}
        for grid in ParameterGrid(param_grid).param_grid
    ]
    seed = (
        random_state
        if isinstance(random_state, int)
        else int(check_random_state(random_state).randint(2**31))
    )
    certified = CertifiedClassifier(
        estimator,
        method=method,
        prior_fraction=prior_fraction,
        delta=delta,
        n_candidates=count,
        random_state=seed,
    )
    scorer = GeneralizationBoundScorer("certificate", delta=delta, n_candidates=count)
    return GridSearchCV(
        certified, grids, scoring=scorer, cv=TrainOnAll(), n_jobs=n_jobs, verbose=verbose, error_score="raise"
    )
