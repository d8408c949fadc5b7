"""The certificate of a model that is already fitted."""

from dataclasses import replace
from typing import Any

from .._core.checks import check_int, check_real
from ..bounds import Bound
from ..containers._seen import seen_in
from ._certified import CertifiedClassifier
from ._holdout import Holdout, Question
from ._independence import repetition_faults, splits_by_groups, training_overlap
from ._metrics import read_positive
from ._target import PASS_GROUPS, Answers, read_groups
from ._walk import Part, walk


def _knows_of_groups(part: Part) -> bool:
    if isinstance(part.value, CertifiedClassifier) and hasattr(part.value, "estimator_"):
        return part.value._has_groups()
    return splits_by_groups(part.value)


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: str = "accuracy",
    pos_label: Any = None,
    groups: Any = None,
    delta: float = 0.05,
    n_candidates: int = 1,
    target: int | str | None = None,
) -> Bound:
    """Bound a fitted classifier's score on new graphs, from graphs that it never saw.

    The result is not valid where an estimator of this package, anywhere inside the model, can tell
    that it was fitted on these graphs. Of other models that is an assumption, which the result states.

    Parameters
    ----------
    model : fitted classifier
        Any with ``predict``, whose answer for a graph depends on that graph alone.
    X : collection of graphs, or whatever else the model takes
        All of it is used. Nothing about the model may have been chosen by looking at it.
    y : array of shape (n_samples,) or (n_samples, n_targets)
        A sample whose label is NaN or None is left out, and the result says so.
    metric : {"accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc"}
        The score on new graphs that is bounded from below.
    pos_label : label, optional
        The class that recall, specificity and precision set against all others, and so does
        "roc_auc" if there are more than two. It may be left out for the classes 0 or -1, and 1.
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
    """
    delta, n_candidates = check_real("delta", delta, 0, 1, "()"), check_int("n_candidates", n_candidates)
    answers = Answers.collect(model, X, y, target)
    given = sorted(set(answers.labels(y)[1].tolist()))
    own = answers.classes
    if own is not None and not set(own) & set(given):
        raise ValueError(f"y holds the labels {given[:10]}, and the model's classes are {own}. Use the same.")
    classes = [*(own or ()), *(label for label in given if label not in (own or ()))]
    codes = read_groups(groups, len(answers.predictions))
    read_positive(metric, pos_label, classes, grouped=codes is not None)
    evidence = answers.evidence(y, codes, classes, scored=metric == "roc_auc")
    bound = Holdout(evidence).bound(Question(metric, pos_label, delta, n_candidates))

    reasons, notes = training_overlap(model, X)
    reasons += repetition_faults(seen_in(X), codes, PASS_GROUPS)
    if codes is not None:
        notes.append("The model must not have seen any other graph of these groups either.")
    elif any(walk(model, _knows_of_groups)):
        reasons.append(
            "The model was fitted with groups, so its graphs are not independent. Pass groups here too."
        )
    return replace(bound, reasons=tuple(reasons), notes=(*bound.notes, *notes))
