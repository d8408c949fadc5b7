"""The one function that reports every kind of bound."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_flag, check_int, check_option, check_real
from ..bounds import Bound
from ..certificates._audit import input_faults, unwrap
from ..certificates._network_bounds import network_bound
from ..estimators import PerslayClassifier

KINDS = ("theorem1", "rigorous", "certificate")


def generalization_bound(
    estimator: Any,
    *,
    kind: str = "theorem1",
    delta: float = 0.05,
    n_candidates: int = 1,
    assume_fixed_input: bool = False,
) -> Bound:
    """Bound a fitted model's error on new graphs, from what its fit recorded.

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
        training sample. It waives the checks of the steps before the model.

    Returns
    -------
    Bound
    """
    from ._certified import CertifiedClassifier

    check_option("kind", kind, KINDS)
    delta, found = check_real("delta", delta, 0, 1, "()"), unwrap(estimator)
    count = max(check_int("n_candidates", n_candidates), found.n_candidates)
    trusting, model = check_flag("assume_fixed_input", assume_fixed_input), found.model
    wanted = CertifiedClassifier if kind == "certificate" else PerslayClassifier
    if not isinstance(model, wanted):
        fix = (
            "Wrap the pipeline in CertifiedClassifier."
            if kind == "certificate"
            else "Try kind='certificate'."
        )
        raise TypeError(
            f"kind={kind!r} needs a {wanted.__name__} as the last step; got {type(model).__name__}. {fix}"
        )
    check_is_fitted(model)
    reasons = found.reasons + (
        [] if trusting else input_faults(found.upstream, needs_graphs=kind == "rigorous")
    )
    if isinstance(model, PerslayClassifier):
        if type(model) is not PerslayClassifier:
            reasons.append(
                f"{type(model).__name__} may change what PerslayClassifier does. Use CertifiedClassifier."
            )
        return network_bound(model, kind, delta, count, reasons)
    bound = model._certify(delta, max(count, model.certificate_.n_candidates))
    return replace(bound, reasons=(*reasons, *(() if trusting else bound.reasons)))
