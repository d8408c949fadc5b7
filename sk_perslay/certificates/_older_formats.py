"""Convert what a `CertifiedClassifier` of format 1 or 2 recorded."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ._holdings import holding_faults
from ._holdout import Question
from ._metrics import Tally
from ._repeats import STORED_EARLIER

# The share of held-out graphs that may be exact repeats before the certificate is withdrawn. Which rows
# they were is not on record, so the bound without them cannot be computed.
_MOST_REPEATS = 0.05


def _of_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """It counted errors alone, and audited less."""
    old, certificate = state["_evidence_"], state.pop("certificate_")
    reasons, waivable = holding_faults(clone(state["estimator"]), None)
    losses = {"accuracy": [[old["n"], old["errors"] / old["n"]]]}
    return {
        "tallies": [vars(Tally(old["n"], None, losses, terms={"errors": old["errors"]}))],
        "classes": [],
        "method": certificate.terms["method"],
        "question": vars(Question("accuracy", None, certificate.delta, certificate.n_candidates)),
        "target": None,
        "reasons": reasons,
        "waivable": waivable,
    }


def _of_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """It kept each held-out label, and excused repeats as chance."""
    old = state["_evidence_"]
    rows = old["outcomes"]
    tally = Tally.of_classes(
        len(rows["classes"]), rows["truth"], rows["predicted"], rows["groups"], rows["auc"]
    )
    for row, mean in zip(tally.class_errors, old.get("mean_class_errors", ())):
        row[1] = mean
    kept = ("method", "question", "target", "reasons", "waivable", "n_unknown", "n_given")
    evidence = {key: old[key] for key in kept if key in old}
    if len(hashes := state.get("_seen_", {}).get("contents", ())):
        held_out = np.delete(hashes, state["prior_indices_"])
        new = held_out[~np.isin(held_out, hashes[state["prior_indices_"]])]
        n_repeats = len(held_out) - len(new if rows["groups"] is not None else np.unique(new))
        if n_repeats > _MOST_REPEATS * len(held_out):
            reason = (
                f"{n_repeats} of the {len(held_out)} held-out graphs are repeats, which the release that "
                "stored this model took for chance. Fit it again."
            )
            evidence["reasons"] = [*old["reasons"], reason]
    return {**evidence, "tallies": [vars(tally)], "classes": rows["classes"]}


def converted(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state of a fitted model with today's evidence."""
    old = state["_evidence_"]
    evidence = _of_format_1(state) if "certificate_" in state else _of_format_2(state)
    if evidence["method"] == "pac-bayes":
        evidence["gibbs"] = {name: old[name] for name in ("kl", "prior_scale", "n_passes", "n_scales")}
        evidence["tallies"][0]["terms"]["mc_error"] = old["mc_error"]
    return {**state, "_evidence_": {**evidence, "notes": [STORED_EARLIER]}}
