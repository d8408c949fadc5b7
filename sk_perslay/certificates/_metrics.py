"""What a model did on held-out graphs, and the bound that follows for each metric."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_option
from ..bounds import clopper_pearson, hoeffding_bentkus, kl_inverse

METRICS = ("accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc")
REGRESSION_METRICS = ("within", "coverage")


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


def _mean_loss(wrong: Array, groups: Array | None, counted: Any = slice(None)) -> list[Any]:
    """Return the number of independent losses among the counted rows, and their mean. A group gives one."""
    losses = wrong[counted]
    if groups is not None:
        sizes = np.bincount(groups[counted])
        losses = np.bincount(groups[counted], losses)[sizes > 0] / sizes[sizes > 0]
    return [len(losses), math.fsum(losses.tolist()) / len(losses) if len(losses) else 1.0]


def _shares(n_samples: int, groups: Array | None) -> Array:
    """Return each row's weight, where each group counts once."""
    if groups is None:
        return np.full(n_samples, 1 / max(n_samples, 1))
    sizes = np.bincount(groups)
    return 1 / (sizes[groups] * np.count_nonzero(sizes))


@dataclass(frozen=True)
class Tally:
    """All that a certificate needs of a model's answers. It tells nothing of any one graph or group.

    Attributes
    ----------
    n_samples : int
    n_groups : int or None
    losses : dict
        For each metric, the number of independent losses and their mean: one such pair for each
        positive class, or just one.
    constant : list
        The score of a constant guess: of each class, or of the best number.
    class_errors : list
        For each class, its graphs and the errors on them.
    terms : dict
        Further figures to report.
    """

    n_samples: int
    n_groups: int | None
    losses: dict[str, list[list[Any]]]
    constant: list[float] = field(default_factory=list)
    class_errors: list[list[Any]] = field(default_factory=list)
    terms: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_classes(
        cls, n_classes: int, truth: Array, predicted: Array, groups: Array | None, auc: list[Any] | None
    ) -> "Tally":
        """Count places among the classes, with -1 for a prediction that is none of them.

        ``auc`` has the area under the ROC curve of each class's score, or None where there is none.
        """
        wrong = truth != predicted
        sizes, errors = (np.bincount(codes, minlength=n_classes).tolist() for codes in (truth, truth[wrong]))
        losses = {"accuracy": [_mean_loss(wrong, groups)]}
        for code in range(n_classes):
            actual, called = truth == code, predicted == code
            for metric, counted in (("recall", actual), ("specificity", ~actual), ("precision", called)):
                losses.setdefault(metric, []).append(_mean_loss(actual != called, groups, counted))
        if auc is not None:
            losses["roc_auc"] = [
                [0, 1.0] if area is None else [min(size, len(truth) - size), max(0.0, 1 - area)]
                for size, area in zip(sizes, auc)
            ]
        constant = [1 - _mean_loss(truth != code, groups)[1] for code in range(n_classes)]
        class_errors = [list(pair) for pair in zip(sizes, errors)]
        return cls(len(truth), _count(groups), losses, constant, class_errors, {"errors": int(wrong.sum())})

    @classmethod
    def of_numbers(cls, missed: Array, truth: Array, groups: Array | None, tolerance: float) -> "Tally":
        """Count the predictions that miss the truth by more than the tolerance."""
        order = np.argsort(truth)
        below = np.append(0, _shares(len(truth), groups)[order].cumsum())
        ends = np.searchsorted(truth[order], truth[order] + 2 * tolerance, side="right")
        constant = min(float((below[ends] - below[:-1]).max(initial=0)), 1.0)
        losses = {"within": [_mean_loss(missed, groups)]}
        terms = {"errors": int(missed.sum()), "tolerance": tolerance}
        return cls(len(missed), _count(groups), losses, [constant], terms=terms)

    @classmethod
    def of_intervals(cls, missed: Array, widths: Array, groups: Array | None) -> "Tally":
        """Count the intervals that miss the truth."""
        losses = {"coverage": [_mean_loss(missed, groups)]}
        terms = {"errors": int(missed.sum()), "mean_width": float(_shares(len(missed), groups) @ widths)}
        return cls(len(missed), _count(groups), losses, terms=terms)

    def bound(self, metric: str, positive: int | None, delta: float) -> tuple[float, float]:
        """Return a bound on 1 - metric, and its observed value."""
        if metric == "roc_auc" and metric not in self.losses:
            raise ValueError("The fit kept no scores. Fit CertifiedClassifier with metric='roc_auc'.")
        balanced = metric == "balanced_accuracy"
        parts = self.losses["recall"] if balanced else [self.losses[metric][positive or 0]]
        bounds = [self._mean_bound(metric, n, loss, delta / len(parts)) for n, loss in parts]
        return float(np.mean(bounds)), float(np.mean([loss for _, loss in parts]))

    def _mean_bound(self, metric: str, n: int, loss: float, delta: float) -> float:
        if not n:
            return 1.0
        if metric == "roc_auc":
            return kl_inverse(loss, -math.log(delta) / n)
        if self.n_groups is None:
            return clopper_pearson(errors=round(n * loss), n=n, delta=delta)
        # Even if each group here has one graph, others of the source may have a loss between 0 and 1.
        return hoeffding_bentkus(risk=loss, n=n, delta=delta)

    def baseline(self, metric: str, positive: int | None) -> float | None:
        """Return the score of the best constant guess."""
        if not self.constant:
            return None
        chance = 1 / len(self.constant)
        fixed = {"recall": 1.0, "specificity": 1.0, "roc_auc": 0.5, "balanced_accuracy": chance}
        return fixed.get(metric, max(self.constant) if positive is None else self.constant[positive])


def _count(groups: Array | None) -> int | None:
    return None if groups is None else len(np.unique(groups))
