"""Keep a bound true where graphs repeat, among the certifying ones or from the training set.

Equal graphs are independent draws that happen to agree, or copies, and the data cannot say which. In the
first case the bound on all rows holds. In the second, the one on one row of each graph that is new to the
model does. So the larger of the two holds in either case, each at the full delta.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._core.arrays import Array
from .._core.objects import find
from ..bounds import Bound
from ..containers import Match, Seen, common_kinds, match, one_of_each

_FEWEST_DISTINCT = 10
_UNSEEN = "The model, with every step and choice in it, must never have seen these graphs"
NOT_COMPARED = (
    "These samples are in no form whose repeats can be recognised. None may be a copy of another, or of a "
    "training sample."
)
STORED_EARLIER = (
    "The model was stored by release 0.2 or earlier, which knew a training graph at best by its bytes. "
    "Renumbered or converted copies could not be checked. Fit it again to have them recognised."
)


def despite_repeats(whole: Bound, distinct: Bound | None = None) -> Bound:
    """Return the larger of the bound on all rows and that on the distinct new ones, if those are fewer."""
    if distinct is None:
        return whole
    n_rows, n_distinct = whole.n_samples, distinct.n_samples
    larger = max(whole, distinct, key=lambda bound: bound.log_raw)
    larger = replace(larger, terms={**larger.terms, "n_rows": n_rows, "n_distinct": n_distinct})
    fact = f"Of these {n_rows} graphs, {n_rows - n_distinct} equal a training graph or repeat another one"
    vacuous = whole.kind == "certificate" and distinct.value >= 1 > whole.value
    if vacuous or n_distinct < min(_FEWEST_DISTINCT, n_rows / 2):
        reason = (
            f"{fact}. They may be copies, and the other {n_distinct} are too few to say anything. Use graphs "
            "that the model never saw, and pass groups that hold the copies of a graph together."
        )
        return replace(larger, reasons=(*larger.reasons, reason))
    note = (
        f"{fact}. This is the worse of the bounds on all and on the other {n_distinct}, so it holds whether "
        "they recur by chance or are copies, if how often a graph was copied says nothing of its error."
    )
    return replace(larger, notes=(*larger.notes, note))


def shared_id_faults(n_ids: int, remedy: str) -> list[str]:
    """Different graphs under one id are no copies, and no independent draws either."""
    return [f"{n_ids} ids repeat on different graphs, so these are not independent. {remedy}"] * bool(n_ids)


def keeps_record(value: Any) -> bool:
    return "_seen_" in getattr(value, "__dict__", ())


def _matches(model: Any, X: Any) -> Iterator[tuple[Seen, Match]]:
    """Compare the record of each of our estimators inside the model with what it would get of X."""
    for part in find(model, lambda value: keeps_record(value) or isinstance(value, Pipeline)):
        with suppress(AttributeError, TypeError, ValueError):  # Whatever holds it gives it other input.
            if keeps_record(part):
                if found := match(getattr(part, "_samples", lambda X: X)(X), part._seen_):
                    yield part._seen_, found
                if not hasattr(part, "_samples"):  # A wrapper, whose estimator may read X in its own way.
                    yield from _matches(part.estimator_, X)
                continue
            steps, samples = [step for _, step in part.steps if hasattr(step, "fit")], X
            while find(steps, keeps_record):
                step = steps.pop(0)
                yield from _matches(step, samples)
                samples = step.transform(samples) if find(steps, keeps_record) else None


@dataclass
class Repeats:
    """Which of the certifying samples are equal, and which a model has seen, in any form that it gives them.

    Attributes
    ----------
    matches : list of Match
        One for the samples as they came, and one for each record inside the model.
    records : list of (dict, Match)
        Those records.
    """

    matches: list[Match]
    records: list[tuple[Seen, Match]] = field(default_factory=list)

    @classmethod
    def find(cls, model: Any, X: Any, n_samples: int, own: Match | None) -> "Repeats":
        """Add what the model's records say of X to ``own``, the match of X itself."""
        records = [pair for pair in _matches(model, X) if len(pair[1].kinds) == n_samples]
        given = [own] if own is not None and len(own.kinds) == n_samples else []
        return cls(given + [found for _, found in records], records)

    def distinct(self, known: Array, groups: Array | None) -> Array:
        """Return a mask over the known rows, which keeps one of each graph that is new to the model."""
        if not self.matches:
            return np.ones(known.sum(), bool)
        kinds = common_kinds([found.kinds for found in self.matches])
        seen = np.isin(kinds, kinds[np.any([found.seen for found in self.matches], axis=0)])
        return one_of_each(kinds[known], seen[known], None if groups is None else groups[known])

    def audit(self) -> tuple[list[str], list[str]]:
        """Return the reasons to think that the samples are not held out, and notes on what is not known."""
        reasons = []
        if any(found.has_all for _, found in self.records):
            reasons.append(
                "The model was fitted on these graphs: all of its training graphs are among them. Certify "
                "it on graphs that it never saw."
            )
        if not self.records:
            notes = [f"{_UNSEEN}. That could not be checked."] + ([] if self.matches else [NOT_COMPARED])
        elif any(found.exact_only for _, found in self.records):
            notes = [f"{_UNSEEN}.", STORED_EARLIER]
        else:
            notes = [f"{_UNSEEN}. Those that equal a training graph were looked for, but not near copies."]
        for record, found in self.records:
            if found.ids is not None and "ids" in record:
                shared = found.ids[np.isin(found.ids, record["ids"]) & ~found.seen]
                fact = f"Training graphs had the ids of {len(shared)} of these, but differ from them."
                if not np.char.isdigit(shared).all():
                    reasons.append(f"{fact} Certify the model on subjects that it never saw.")
                elif len(shared):  # Every table may count from 1.
                    notes.append(f"{fact} If such a number stands for the same subject, this does not hold.")
            elif found.ids is not None:
                notes.append("A stored model keeps no ids, so those of these graphs could not be checked.")
        return list(dict.fromkeys(reasons)), list(dict.fromkeys(notes))
