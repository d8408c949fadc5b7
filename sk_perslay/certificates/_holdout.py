"""The certificate of a fixed classifier, from its answers on held-out graphs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array
from ..bounds import Bound
from ._metrics import Outcomes, read_positive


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

    ``evidence`` holds the fields of `Outcomes` under "outcomes", the "target" that they are about, and
    whatever a method adds to them. With ``posterior`` it is all that a fitted model stores of its method.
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
        question: Question,
        n_random_layers: int,
        rng: np.random.Generator,
    ) -> None:
        """Go on from the fitted estimator. ``parts`` are the held-out and the prior samples, and y both."""

    def predict(self, estimator: Any, X: Any) -> Array:
        """Return the predictions that the certificate is about."""
        return estimator.predict(X)

    def bound(self, question: Question) -> Bound:
        """Return the certificate, before any audit."""
        outcomes, metric = Outcomes(**self.evidence["outcomes"]), question.metric
        grouped = outcomes.groups is not None
        if not outcomes.classes and metric != "accuracy":
            raise ValueError("This model was stored with its number of errors alone. Fit it again.")
        positive = read_positive(metric, question.pos_label, outcomes.classes, grouped=grouped)
        value, loss, terms = outcomes.bound(metric, positive, question.delta / question.n_candidates)
        predictor, notes, baseline = "this classifier", [], None
        if outcomes.classes:
            terms["class_errors"], baseline = outcomes.class_errors(), outcomes.baseline(metric, positive)
        if (target := self.evidence.get("target")) is not None:
            predictor += f", on target {target!r},"
        if n_unknown := self.evidence.get("n_unknown"):
            notes.append(f"It is about graphs whose label is known, and leaves out {n_unknown} without one.")
        if grouped:
            held = {
                "recall": "of that class",
                "specificity": "of another class",
                "precision": "given that class",
            }
            drawn = (
                f"graph {held[metric]} from a new group that has one"
                if metric in held
                else "graph of a new group"
            )
            notes.append(f"It is about a random {drawn}, so each group counts once, whatever its size.")
        if metric == "precision":
            notes.append("Precision changes with the share of the class, so new graphs must have the same.")
        return Bound(
            "certificate",
            value,
            math.log(value),
            loss,
            len(outcomes.truth),
            question.delta,
            question.n_candidates,
            predictor,
            terms={"method": "holdout", **terms},
            metric=metric,
            baseline=baseline,
            notes=tuple(notes),
        )
