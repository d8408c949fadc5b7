"""The certificate of a model that is already fitted."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from .._core.checks import check_int, check_option, check_real
from .._core.objects import find
from ..bounds import Bound
from ..containers import match
from ..estimators import read_groups
from ._audit import splits_by_groups
from ._certified import PASS_GROUPS, CertifiedClassifier
from ._holdout import Holdout, Question
from ._metrics import METRICS, REGRESSION_METRICS, read_positive
from ._repeats import Repeats, shared_id_faults
from ._target import Answers, classes_among


def _knows_of_groups(part: Any) -> bool:
    if isinstance(part, CertifiedClassifier) and hasattr(part, "estimator_"):
        return part._has_groups()
    return splits_by_groups(part)


def _read_metric(model: Any, metric: str, pos_label: Any, tolerance: Any, level: Any) -> str:
    """Return the metric, once it is sure that it suits the model and uses each argument that was given."""
    name, tagged = type(model).__name__, hasattr(model, "__sklearn_tags__")
    if not hasattr(model, "predict"):
        raise TypeError(f"A certificate needs a model with predict; got {name}.")
    regresses = tagged and is_regressor(model)
    if metric == "accuracy" and (regresses or tolerance is not None):
        metric = "within"
    of_numbers = check_option("metric", metric, METRICS + REGRESSION_METRICS) in REGRESSION_METRICS
    if of_numbers and tagged and is_classifier(model):
        raise TypeError(
            f"metric={metric!r} is for a regressor, and {name} classifies. Choose one of {METRICS}."
        )
    if (regresses and not of_numbers) or (metric == "within" and tolerance is None):
        raise ValueError(
            f"To certify the regressor {name}, pass metric='within' and a tolerance in the units of y, or "
            "metric='coverage' for its own intervals."
        )
    for argument, value, used in (
        ("tolerance", tolerance, metric == "within"),
        ("confidence_level", level, metric == "coverage"),
        ("pos_label", pos_label, not of_numbers),
    ):
        if value is not None and not used:
            raise ValueError(f"metric={metric!r} takes no {argument}. Leave it out.")
    return metric


def _classes(answers: Answers, y: Any) -> list[Any]:
    """Return the model's classes, and then those that only y has."""
    given, own = classes_among(answers.labels(y)[1]).tolist(), answers.classes or []
    if own and not set(own) & set(given):
        raise ValueError(f"y holds the labels {given[:10]}, and the model's classes are {own}. Use the same.")
    return [*own, *(label for label in given if label not in own)]


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: str = "accuracy",
    pos_label: Any = None,
    tolerance: float | None = None,
    confidence_level: float | None = None,
    groups: Any = None,
    delta: float = 0.05,
    n_candidates: int = 1,
    target: int | str | None = None,
) -> Bound:
    """Bound a fitted model's score on new graphs, from graphs that it never saw.

    Graphs may repeat, by chance or as copies: the result is the worse of the bound on all of them and
    that on one of each that equals no training graph. The estimators of this package, anywhere inside
    the model, know their training graphs. Of other models it is an assumption, which the result states.

    Parameters
    ----------
    model : fitted classifier or regressor
        Any with ``predict``, whose answer for a graph depends on that graph alone.
    X : collection of graphs, or whatever else the model takes
        All of it is used. Nothing about the model may have been chosen by looking at it.
    y : array of shape (n_samples,) or (n_samples, n_targets)
        A sample whose label is NaN or None is left out, and the result says so.
    metric : str
        The score on new graphs that is bounded from below. For a classifier "accuracy",
        "balanced_accuracy", "recall", "specificity", "precision" or "roc_auc". For a regressor "within",
        the share of predictions within ``tolerance`` of the truth, which is also its "accuracy"; or
        "coverage", the share of true values that lie in its ``predict_interval``.
    pos_label : label, optional
        The class that recall, specificity and precision set against all others, and so does
        "roc_auc" if there are more than two. It may be left out for the classes 0 or -1, and 1.
    tolerance : float, optional
        For "within", in the units of y. Choose it before you look at these graphs.
    confidence_level : float, optional
        For "coverage": the level to ask of ``predict_interval``, in place of its default.
    groups : array of shape (n_samples,), optional
        The patient, scaffold or the like of each graph. The groups are then the independent
        draws, each counts once, and none of them may have been among the model's training graphs.
    delta : float
        The chance that the certificate may fail.
    n_candidates : int
        How many certificates you compare on these graphs, or want to hold at once.
    target : int or str, optional
        For a model with several targets: the position or the column name of the one to certify.

    Returns
    -------
    Bound
        Its ``score`` is a lower bound on the metric, and ``value`` is 1 minus that.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([[0]] * 3, [0, 0, 1])
    >>> bound = certify(model, [[0]] * 100, [0] * 94 + [1] * 6)
    >>> round(bound.score, 3), bound.baseline  # True, and no better than a constant guess.
    (0.885, 0.94)
    >>> from sklearn.linear_model import LinearRegression
    >>> line = LinearRegression().fit([[0], [1]], [0, 1])
    >>> round(certify(line, [[x] for x in range(50)], range(50), tolerance=0.5).score, 3)  # 0.05**(1/50)
    0.942
    """
    delta, n_candidates = check_real("delta", delta, 0, 1, "()"), check_int("n_candidates", n_candidates)
    metric = _read_metric(model, metric, pos_label, tolerance, confidence_level)
    answers = Answers.collect(model, X, y, target)
    codes, own = read_groups(groups, len(answers.predictions)), match(X)
    repeats = Repeats.find(model, X, len(answers.predictions), own)
    if metric in REGRESSION_METRICS:
        tolerance = None if tolerance is None else check_real("tolerance", tolerance)
        evidence = answers.number_evidence(y, codes, repeats, tolerance, confidence_level)
    else:
        classes = _classes(answers, y)
        read_positive(metric, pos_label, classes, grouped=codes is not None)
        evidence = answers.class_evidence(y, codes, repeats, classes, scored=metric == "roc_auc")
    bound = Holdout(evidence).bound(Question(metric, pos_label, delta, n_candidates))

    reasons, notes = repeats.audit()
    if codes is not None:
        notes.append("The model must not have seen any other graph of these groups either.")
    elif own is not None:
        reasons += shared_id_faults(own.n_ambiguous_ids(), PASS_GROUPS)
    if codes is None and find(model, _knows_of_groups):
        reasons.append(
            "The model was fitted with groups, so its graphs are not independent. Pass groups here too."
        )
    return replace(bound, reasons=(*reasons, *bound.reasons), notes=(*notes, *bound.notes))
