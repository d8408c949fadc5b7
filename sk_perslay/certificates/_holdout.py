"""The certificate of a fixed model, from its answers on held-out graphs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array
from ..bounds import Bound
from ._metrics import REGRESSION_METRICS, Tally, read_positive
from ._repeats import despite_repeats

_COUNTED = {"recall": "of that class", "specificity": "of another class", "precision": "given that class"}


@dataclass(frozen=True)
class Question:
    """What a certificate is to bound, how surely, and among how many models."""

    metric: str
    pos_label: Any
    delta: float
    n_candidates: int


@dataclass
class Holdout:
    """The plainest method, and the interface of the others.

    ``evidence`` holds the "classes", the "target", and under "tallies" the fields of a `Tally` of all
    held-out graphs and, if some are repeats, those of the distinct new ones. A method may add to it.
    With ``posterior`` it is all that a fitted model stores of its method.
    """

    evidence: dict[str, Any]
    posterior: Any = None

    is_random = False

    @staticmethod
    def check(estimator: Any, metric: str, *, grouped: bool) -> None:
        """Raise, before anything is fitted, if the method does not cover this."""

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
        """Go on from the fitted estimator.

        ``parts`` are the held-out and the prior samples, and y has the labels of both. ``distinct``
        masks the held-out ones that the second tally counts.
        """

    def predict(self, estimator: Any, X: Any) -> Array:
        """Return the predictions that the certificate is about."""
        return estimator.predict(X)

    def bound(self, question: Question) -> Bound:
        """Return the certificate, before any audit."""
        tallies = [Tally(**fields) for fields in self.evidence["tallies"]]
        return despite_repeats(*(self._bound(tally, question) for tally in tallies))

    def _bound(self, tally: Tally, question: Question) -> Bound:
        classes, metric, positive = self.evidence["classes"], question.metric, None
        if metric not in REGRESSION_METRICS:
            if not classes and metric != "accuracy":
                raise ValueError("This model was stored with its number of errors alone. Fit it again.")
            positive = read_positive(metric, question.pos_label, classes, grouped=tally.n_groups is not None)
        value, loss = tally.bound(metric, positive, question.delta / question.n_candidates)
        terms = {"method": "holdout", **tally.terms}
        if tally.n_groups is not None:
            terms["n_groups"] = tally.n_groups
        if positive is not None:
            terms["n_counted"] = tally.losses[metric][positive][0]
            if metric != "roc_auc" or len(classes) > 2:
                terms["pos_label"] = classes[positive]
        if classes:
            terms["class_errors"] = [[label, *row] for label, row in zip(classes, tally.class_errors)]
        predictor = "this regressor" if metric in REGRESSION_METRICS else "this classifier"
        if (target := self.evidence["target"]) is not None:
            predictor += f", on target {target!r},"
        return Bound(
            "certificate",
            value,
            math.log(value),
            loss,
            tally.n_samples,
            question.delta,
            question.n_candidates,
            predictor,
            terms=terms,
            metric=metric,
            baseline=tally.baseline(metric, positive),
            notes=tuple(self._notes(metric, grouped=tally.n_groups is not None)),
        )

    def _notes(self, metric: str, *, grouped: bool) -> Iterator[str]:
        if n_unknown := self.evidence.get("n_unknown"):
            yield f"It is about graphs whose label is known, and leaves out {n_unknown} without one."
        if grouped:
            drawn = "graph of a new group"
            if metric in _COUNTED:
                drawn = f"graph {_COUNTED[metric]} from a new group that has one"
            yield f"It is about a random {drawn}, so each group counts once, whatever its size."
        if metric == "precision":
            yield "Precision changes with the share of the class, so new graphs must have the same."
