"""The certificate of a Gibbs predictor, whose last layers are trained on all the graphs."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._core.arrays import Array
from ..bounds import Bound, gibbs_bound
from ..estimators import PerslayClassifier
from ..training import fixed_threads
from ._audit import apply_steps, is_search, unwrap
from ._holdout import Holdout, Question
from ._metrics import Tally
from ._posterior import N_PASSES, PRIOR_SCALES, confidence_term, divergence, draw_classes, train_posterior

_PAC_BAYES_SHARE = 0.8  # Of delta. The rest pays for the Monte Carlo estimate.
_ONLY_ACCURACY = (
    "method='pac-bayes' certifies the accuracy of one target, on independent graphs. Use 'holdout'."
)


def _layer_input(estimator: Any, X: Any, n_random_layers: int) -> Array:
    """Return the input of the first random layer."""
    found = unwrap(estimator)
    return found.model.embed(apply_steps(found.upstream, X), layer=-n_random_layers)


def _gibbs(figures: dict[str, Any], n: int, question: Question) -> dict[str, Any]:
    compared, delta = figures["n_scales"] * question.n_candidates, question.delta
    terms = {name: figures[name] for name in ("mc_error", "kl", "n_passes")}
    terms.update(n_priors=compared, n_posteriors=compared)
    terms.update(delta_pb=_PAC_BAYES_SHARE * delta, delta_mc=(1 - _PAC_BAYES_SHARE) * delta)
    return {**terms, "prior_scale": figures["prior_scale"], **gibbs_bound(n=n, **terms)}


class PacBayes(Holdout):
    """A Gaussian posterior around the network that was fitted on the prior part."""

    is_random = True

    @staticmethod
    def check(estimator: Any, metric: str, *, grouped: bool) -> None:
        while isinstance(estimator, Pipeline) or is_search(estimator):
            estimator = estimator.estimator if is_search(estimator) else estimator.steps[-1][1]
        if not isinstance(estimator, PerslayClassifier):
            raise TypeError(
                f"method='pac-bayes' needs a PerslayClassifier last; got {type(estimator).__name__}. "
                "Use 'holdout'."
            )
        if grouped or metric != "accuracy":
            raise ValueError(_ONLY_ACCURACY)

    def train(
        self,
        estimator: Any,
        parts: tuple[Any, Any],
        y: Array,
        distinct: Array,
        question: Question,
        n_random_layers: int,
        rng: np.random.Generator,
    ) -> None:
        """Train a posterior for each prior, keep the best, and add its figures to the evidence."""
        if self.evidence["target"] is not None:
            raise ValueError(_ONLY_ACCURACY)
        model, n = unwrap(estimator).model, len(distinct)
        if n_random_layers > len(layers := model._record_.dense_layers()):
            raise ValueError(
                f"n_random_layers={n_random_layers} is more than the network's n_layers={len(layers)}."
            )
        prior = layers[-n_random_layers:]
        inputs = np.vstack([_layer_input(estimator, part, n_random_layers) for part in parts])
        # A class that the prior part lacks is always an error, and cannot be trained for.
        known = np.isin(y, model.classes_)
        codes = np.where(known, np.searchsorted(model.classes_, y), -1)
        n_priors = len(PRIOR_SCALES) * question.n_candidates
        confidence, candidates = confidence_term(n, n_priors, _PAC_BAYES_SHARE * question.delta), []
        for scale in PRIOR_SCALES:
            with fixed_threads(1):
                seed = int(rng.integers(2**62))
                posterior = train_posterior(prior, scale, inputs[known], codes[known], n, confidence, seed)
                wrong = draw_classes(posterior, inputs[:n], rng, N_PASSES) != codes[:n]
            figures = {"mc_error": float(wrong.mean()), "kl": divergence(posterior, prior, scale)}
            figures.update(prior_scale=scale, n_passes=N_PASSES, n_scales=len(PRIOR_SCALES))
            candidates.append((_gibbs(figures, n, question)["gibbs"], figures, posterior, wrong.mean(0)))
        _, figures, self.posterior, rates = min(candidates, key=lambda candidate: candidate[0])
        del figures["mc_error"]
        self.evidence["gibbs"], classes = figures, self.evidence["classes"]
        truth = np.searchsorted(classes, y[:n])
        # The posterior may depend on all graphs, so the same one is bounded on any independent part of them.
        for tally, rows in zip(self.evidence["tallies"], (np.ones(n, bool), distinct)):
            errors = np.bincount(truth[rows], rates[rows], len(classes))
            tally["terms"]["mc_error"] = float(rates[rows].mean()) if rows.any() else 1.0
            tally["class_errors"] = [
                [row[0], mean] for row, mean in zip(tally["class_errors"], errors.round(1).tolist())
            ]

    def predict(self, estimator: Any, X: Any) -> Array:
        inputs = _layer_input(estimator, X, len(self.posterior))
        return estimator.classes_[draw_classes(self.posterior, inputs, np.random.default_rng())[0]]

    def _bound(self, tally: Tally, question: Question) -> Bound:
        if question.metric != "accuracy":
            raise ValueError(_ONLY_ACCURACY)
        prior = super()._bound(tally, question)
        if not tally.n_samples:
            return prior
        figures = {**self.evidence["gibbs"], **tally.terms}
        terms = {"method": "pac-bayes", **_gibbs(figures, tally.n_samples, question)}
        terms.update(prior_error=prior.margin_loss, prior_holdout_bound=prior.value)
        if "class_errors" in prior.terms:
            terms["class_errors"] = prior.terms["class_errors"]
        return replace(
            prior,
            value=terms["gibbs"],
            log_raw=math.log(terms["gibbs"]),
            margin_loss=terms["mc_error"],
            predictor="this randomised (Gibbs) classifier",
            terms=terms,
        )
