"""What a classifier did on held-out graphs, and the bound that follows for each metric."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_option
from ..bounds import clopper_pearson, kl_inverse
from ..bounds._certificate import hoeffding_bentkus

METRICS = ("accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc")


def read_positive(metric: str, pos_label: Any, classes: list[Any], *, grouped: bool) -> int | None:
    """Check that the metric can be certified. Return the place of its positive class, if it has one."""
    if check_option("metric", metric, METRICS) == "roc_auc" and grouped:
        raise ValueError(
            "There is no certificate of roc_auc for groups. Certify balanced_accuracy, recall or "
            "specificity, or keep one random graph of each group."
        )
    if metric in ("accuracy", "balanced_accuracy"):
        if pos_label is not None:
            raise ValueError(f"metric={metric!r} has no positive class. Leave pos_label out.")
        return None
    if pos_label is None:
        if len(classes) == 2 and metric == "roc_auc":  # Both classes have the same.
            return 1
        if not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
            raise ValueError(f"metric={metric!r} needs a positive class. Pass one of {classes} as pos_label.")
        pos_label = 1
    if pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not among the classes {classes}.")
    return classes.index(pos_label)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The answers of a fixed classifier on graphs that it never saw.

    Attributes
    ----------
    classes : list
    truth, predicted : ndarray
        Places among the classes. A prediction that is none of them is -1.
    groups : ndarray or None
        The number of each graph's group.
    auc : list or None
        For each class, the area under the ROC curve of its score, or None where none was measured.
    """

    classes: list[Any]
    truth: Array
    predicted: Array
    groups: Array | None = None
    auc: list[float | None] | None = None

    def class_errors(self) -> list[list[Any]]:
        sizes, errors = (
            np.bincount(codes, minlength=len(self.classes)).tolist()
            for codes in (self.truth, self.truth[self.truth != self.predicted])
        )
        return [list(row) for row in zip(self.classes, sizes, errors)]

    def bound(self, metric: str, positive: int | None, delta: float) -> tuple[float, float, dict[str, Any]]:
        """Return a bound on 1 - metric, its observed value, and the counts behind them."""
        if metric == "roc_auc":
            return self._auc_bound(positive, delta)
        parts = self._losses(metric, positive, self.predicted)
        value = np.mean([self._mean_bound(losses, delta / len(parts)) for losses in parts])
        terms: dict[str, Any] = {"errors": int((self.truth != self.predicted).sum())}
        if self.groups is not None:
            terms["n_groups"] = len(np.unique(self.groups))
        if positive is not None:
            terms.update(pos_label=self.classes[positive], n_counted=len(parts[0]))
        return float(value), _observed(parts), terms

    def baseline(self, metric: str, positive: int | None) -> float:
        """Return the score of the best constant guess."""
        if metric in ("recall", "specificity"):
            return 1.0
        if metric in ("balanced_accuracy", "roc_auc"):
            return 0.5 if metric == "roc_auc" else 1 / len(self.classes)
        guesses = np.unique(self.truth) if positive is None else [positive]
        return 1 - min(
            _observed(self._losses(metric, positive, np.full_like(self.truth, g))) for g in guesses
        )

    def _losses(self, metric: str, positive: int | None, predicted: Array) -> list[Array]:
        """Return sets of independent losses in [0, 1]. The mean of the sets' means is 1 - metric."""
        truth = self.truth
        if positive is None:
            wrong = truth != predicted
            codes = range(len(self.classes))
            counted = [np.ones_like(wrong)] if metric == "accuracy" else [truth == code for code in codes]
        else:
            actual, called = truth == positive, predicted == positive
            wrong = actual != called
            counted = [{"recall": actual, "specificity": ~actual, "precision": called}[metric]]
        if self.groups is None:
            return [wrong[mask] for mask in counted]
        members = [np.unique(self.groups[mask], return_inverse=True)[1] for mask in counted]
        return [np.bincount(group, wrong[mask]) / np.bincount(group) for group, mask in zip(members, counted)]

    def _mean_bound(self, losses: Array, delta: float) -> float:
        if not len(losses):
            return 1.0
        if self.groups is None:
            return clopper_pearson(errors=int(losses.sum()), n=len(losses), delta=delta)
        # Even if each group here has one graph, others of the source may have a loss between 0 and 1.
        return hoeffding_bentkus(risk=float(losses.mean()), n=len(losses), delta=delta)

    def _auc_bound(self, positive: Any, delta: float) -> tuple[float, float, dict[str, Any]]:
        if self.auc is None:
            raise ValueError("The fit kept no scores. Fit CertifiedClassifier with metric='roc_auc'.")
        n_positive = int((self.truth == positive).sum())
        terms: dict[str, Any] = {"n_counted": min(n_positive, len(self.truth) - n_positive)}
        if len(self.classes) > 2:
            terms["pos_label"] = self.classes[positive]
        if (auc := self.auc[positive]) is None:
            return 1.0, 1.0, terms
        loss = max(0.0, 1 - auc)
        return kl_inverse(loss, -math.log(delta) / terms["n_counted"]), loss, terms


def _observed(parts: list[Array]) -> float:
    return float(np.mean([losses.mean() if len(losses) else 1 for losses in parts]))
