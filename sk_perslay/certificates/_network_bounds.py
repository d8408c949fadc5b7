"""The two bounds that are computed from a network's weights."""

import math
from dataclasses import replace

import numpy as np

from .._core.arrays import Array
from ..bounds import Bound, Network, margin_loss, rigorous, theorem1
from ..estimators import FittedNetwork, PerslayClassifier, has_placed_centers
from ..nn._stock import is_altered
from ._repeats import STORED_EARLIER, despite_repeats, shared_id_faults

NO_GROUPS = "A bound on the weights does not cover that. Use CertifiedClassifier with groups."
_PREDICTOR = "this network"
_NO_GUARANTEE = (
    "Theorem 1 hides a constant and can fail as printed, so it is an indicator only. "
    "For a guarantee use CertifiedClassifier or kind='rigorous'."
)


def _described(record: FittedNetwork, kind: str) -> Network:
    try:
        return record.describe()
    except NotImplementedError as error:
        raise ValueError(
            f"The {kind!r} bound does not cover {error}. It covers the transforms gaussian, tent, triangle, "
            "landscape and line; the weights constant, power and sigmoid; and every pooling but topk. "
            "CertifiedClassifier covers any model."
        ) from None


def theorem1_bound(record: FittedNetwork, margins: Array, delta: float, n_candidates: int) -> Bound:
    gamma = record.settings.gamma
    loss, m = margin_loss(margins, gamma), len(margins)
    log_raw, terms = theorem1(
        _described(record, "theorem1"), loss=loss, m=m, gamma=gamma, delta=delta / n_candidates
    )
    value = math.exp(min(log_raw, 0))
    return Bound(
        "theorem1", value, log_raw, loss, m, delta, n_candidates, _PREDICTOR, (_NO_GUARANTEE,), terms
    )


def _seen_in_sample(record: FittedNetwork) -> list[str]:
    """List what was fitted before training on the very sample that the bound counts."""
    settings, limits = record.settings, record.input_map
    if settings.prior_fraction > 0:
        return []
    with np.errstate(invalid="ignore"):
        channels = record.describe(unlimited=True).channels
    sizes = [[*c.transform.ranges, c.transform.lipschitz, c.weight.sup, c.weight.lipschitz] for c in channels]
    placed = settings.init == "kmeans" and has_placed_centers(record.network.perslay.transform)
    faults = [
        (settings.scale_diagrams, "The scaling of the diagrams was", "scale_diagrams=False"),
        (placed, "The centres were", "init='grid'"),
        (settings.standardize, "The standardisation was", "standardize=False"),
        (not np.isfinite(sizes).all(), "The largest coordinate was", "the Gaussian with a constant weight"),
        (
            any(math.isinf(c.pooling.A1) for c in channels),
            "The largest number of points was",
            "pooling='mean'",
        ),
        (limits.feature_names, "The range of the features was", "no features"),
    ]
    return [
        f"{what} taken from the bound's own sample. Set prior_fraction above 0, or use {fix}."
        for failed, what, fix in faults
        if failed
    ]


def network_bound(
    model: PerslayClassifier, kind: str, delta: float, n_candidates: int, reasons: list[str]
) -> Bound:
    """Bound a fitted classifier from what its fit recorded. ``reasons`` are the faults of its input."""
    record = model._record_
    if (evidence := record.evidence) is None:
        what = (
            "a model trained further by warm_start or partial_fit" if record.task.flat else "several targets"
        )
        raise ValueError(f"The {kind!r} bound does not cover {what}. Use certify, on held-out graphs.")
    if record.fingerprint() != evidence.fingerprint:
        raise ValueError(
            "The network's weights changed after fit, so its recorded margins are stale. Fit it again."
        )
    margins = evidence.margins
    if kind == "theorem1":
        return theorem1_bound(record, margins, delta, n_candidates)
    network, gamma = _described(record, kind), record.settings.gamma

    def bound_on(margins: Array) -> Bound:
        if not (m := len(margins)):
            return Bound(kind, 1.0, math.inf, 1.0, 0, delta, n_candidates, _PREDICTOR)
        loss = margin_loss(margins, gamma)
        value, log_raw, terms = rigorous(
            network, dist_sq=evidence.dist_sq, loss=loss, m=m, gamma=gamma, delta=delta / n_candidates
        )
        return Bound(kind, value, log_raw, loss, m, delta, n_candidates, _PREDICTOR, terms=terms)

    bound = bound_on(margins)
    if evidence.distinct is None:
        bound = replace(bound, notes=(STORED_EARLIER,))
    elif not evidence.distinct.all():
        bound = despite_repeats(bound, bound_on(margins[evidence.distinct]))
    reasons = [*reasons, *_seen_in_sample(record), *shared_id_faults(evidence.n_ambiguous_ids, NO_GROUPS)]
    if evidence.fixed_parts_moved or any(map(is_altered, record.network.modules())):
        reasons.append(
            "A callback or a hook may have changed a part of the network that the bound takes as fixed. "
            "Remove it."
        )
    return replace(bound, reasons=(*reasons, *bound.reasons))
