"""The one function that reports every kind of bound."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_flag, check_int, check_option, check_real
from ..bounds import Bound
from ..estimators import PerslayClassifier
from ._audit import changed_steps, input_faults, splits_by_groups, unwrap
from ._certified import SEES_NO_SURROUNDINGS, CertifiedClassifier
from ._metrics import METRICS
from ._network_bounds import NO_GROUPS, network_bound

KINDS = ("theorem1", "rigorous", "certificate")


def generalization_bound(
    estimator: Any,
    *,
    kind: str = "theorem1",
    delta: float = 0.05,
    n_candidates: int = 1,
    assume_fixed_input: bool = False,
    metric: str | None = None,
    pos_label: Any = None,
) -> Bound:
    """Bound a fitted model's error on new graphs, from what its fit recorded.

    Pass the outermost estimator: this audits the steps and counts the searches around the model.

    Parameters
    ----------
    estimator : fitted estimator
        A `PerslayClassifier`, or for a certificate a `CertifiedClassifier`; a `Pipeline` that
        ends in one; or a `GridSearchCV` over these, whose winner is reported.
    kind : {"theorem1", "rigorous", "certificate"}
        The paper's indicator, which is never valid; a proven bound on the network's weights,
        which is nearly always vacuous; or the certificate, which is the one to quote.
    delta : float
        The chance that the bound may fail.
    n_candidates : int
        How many models you compared on this sample, in all. The count of a search, or of a
        `CertifiedClassifier`, is used where it is larger.
    assume_fixed_input : bool
        Your promise that the map from a graph to the model's input does not depend on the
        training sample. It waives the doubts about transformers, but none about a classifier, and
        nothing that is known to be wrong.
    metric : str, optional
        For a certificate: a metric of `certify`, in place of the one that the model was fitted
        with. "roc_auc" needs a fit with that metric. Each metric counts as a candidate if you
        choose among them.
    pos_label : label, optional
        The positive class of ``metric``.

    Returns
    -------
    Bound
    """
    check_option("kind", kind, KINDS)
    delta, found = check_real("delta", delta, 0, 1, "()"), unwrap(estimator)
    count = max(check_int("n_candidates", n_candidates), found.n_candidates)
    trusting, model = check_flag("assume_fixed_input", assume_fixed_input), found.model
    wanted = CertifiedClassifier if kind == "certificate" else PerslayClassifier
    if not isinstance(model, wanted):
        fix = "Try kind='certificate'."
        if kind == "certificate":
            fix = "Wrap the whole in CertifiedClassifier, or pass it and held-out graphs to certify."
        raise TypeError(
            f"kind={kind!r} needs a {wanted.__name__} as the last step; got {type(model).__name__}. {fix}"
        )
    check_is_fitted(model)
    seen = getattr(model, "_seen_", None)  # Format 1 has none.
    reasons = found.reasons + changed_steps(found.upstream, seen["recipe"] if seen else [])
    reasons += [] if trusting else input_faults(found.upstream, needs_graphs=kind == "rigorous")
    grouped = any(map(splits_by_groups, found.searches))
    if isinstance(model, PerslayClassifier):
        if metric not in (None, "accuracy") or pos_label is not None:
            raise ValueError(
                f"kind={kind!r} bounds the error rate alone. For other metrics use a certificate."
            )
        if type(model) is not PerslayClassifier:
            reasons.append(
                f"{type(model).__name__} may change what PerslayClassifier does. Use CertifiedClassifier."
            )
        if grouped:
            reasons.append(f"The search splits by groups, so the graphs are not independent. {NO_GROUPS}")
        return network_bound(model, kind, delta, count, reasons)
    if grouped and not model._has_groups():
        reasons.append(
            "The search splits by groups, which did not reach the CertifiedClassifier. Pass them to fit as "
            "sample_groups too, or use certified_search."
        )
    asked = model._question()
    if metric is not None and check_option("metric", metric, METRICS) != asked.metric:
        # The model's positive class stays, for a metric that has one.
        asked = replace(asked, metric=metric, pos_label=None if "accuracy" in metric else asked.pos_label)
    if pos_label is not None:
        asked = replace(asked, pos_label=pos_label)
    asked = replace(asked, delta=delta, n_candidates=max(count, asked.n_candidates))
    bound = model._certify(asked, assume_fixed_input=trusting)
    notes = (*bound.notes, SEES_NO_SURROUNDINGS) if model is estimator else bound.notes
    return replace(bound, reasons=(*reasons, *bound.reasons), notes=notes)
