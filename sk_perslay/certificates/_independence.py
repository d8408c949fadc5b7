"""The signs that graphs are not independent draws, or not new to a model.

Equal graphs prove nothing by themselves, since small ones recur in any sample. Nor do equal numbers as
ids, since every table may count from 1.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import binom
from sklearn.pipeline import Pipeline

from .._core.arrays import Array
from ..containers._seen import Seen, seen_in
from ._walk import Part, walk

# The chances with which independent graphs are taken for seen ones, and for copies of each other.
_FALSE_OVERLAP, _FALSE_COPIES = 1e-4, 1e-12


def part_of(seen: Seen, rows: Array) -> Seen:
    """Return the record of some of the samples."""
    return {key: seen[key][rows] if len(seen[key]) else seen[key] for key in ("contents", "ids", "named")}


def _chance_of_sharing(first: Array, second: Array) -> float:
    """Return the chance that two samples from one source have so many distinct values in common.

    Given all the values, each falls into either sample at random. So a value that occurs c times lies in
    both with the chance ``1 - p**c - (1 - p)**c``, where p is the share of the first sample.
    """
    counts = np.unique(np.concatenate([first, second]), return_counts=True)[1]
    share, law = len(first) / counts.sum(), np.ones(1)
    for count, n_values in zip(*np.unique(counts[counts > 1], return_counts=True)):
        split = 1 - share**count - (1 - share) ** count
        law = np.convolve(law, binom.pmf(np.arange(n_values + 1), n_values, split))
    return float(law[len(np.intersect1d(first, second)) :].sum())


def equal_graphs_note(fitted: Seen, held_out: Seen) -> list[str]:
    if n_equal := np.isin(held_out["contents"], fitted["contents"]).sum():
        return [
            f"The model cannot tell {n_equal} of these graphs from one that it was fitted on. That is fine "
            "if they are independent draws that happen to agree, and not if they are copies."
        ]
    return []


def overlap(fitted: Seen, held_out: Seen) -> tuple[list[str], list[str]]:
    """Return the proof, if any, that a fit saw held-out graphs; and else what falls short of a proof."""
    before, now = fitted["contents"], held_out["contents"]
    if not len(before) or not len(now):
        return [], []
    shared = (held_out["ids"] != 0) & np.isin(held_out["ids"], fitted["ids"])
    agreeing = np.isin(now + held_out["ids"], before + fitted["ids"])
    proof = None
    if np.array_equal(before, now) and (now != now[0]).any():
        proof = "these very graphs"
    elif (shared & held_out["named"]).any() or (shared.any() and agreeing[shared].all()):
        proof = f"graphs with the ids of {shared.sum()} of these"
    elif _chance_of_sharing(before, now) < _FALSE_OVERLAP:
        proof = f"{np.isin(now, before).sum()} of these graphs, which is more than recur by chance"
    if proof:
        return [f"The model was fitted on {proof}. Certify it on graphs that it never saw."], []
    notes = equal_graphs_note(fitted, held_out)
    if shared.any():
        notes.append(
            f"Training graphs had the ids of {shared.sum()} of these, but differ from them. If such a number "
            "stands for the same subject in both, this does not hold."
        )
    return [], notes


def _keeps_record(part: Part) -> bool:
    return "_seen_" in getattr(part.value, "__dict__", ())


def _records(model: Any, X: Any) -> Iterator[tuple[Seen, Seen]]:
    """Pair the record of each of our estimators inside the model with that of what it would get of X."""
    for part, _ in walk(model, lambda part: _keeps_record(part) or isinstance(part.value, Pipeline)):
        try:
            if _keeps_record(part):
                yield part.value._seen_, seen_in(getattr(part.value, "_samples", lambda X: X)(X))
                continue
            steps, samples = [step for _, step in part.value.steps if hasattr(step, "fit")], X
            while any(walk(steps, _keeps_record)):
                step = steps.pop(0)
                yield from _records(step, samples)
                samples = step.transform(samples) if any(walk(steps, _keeps_record)) else None
        except (AttributeError, TypeError, ValueError):  # Whatever holds this part gives it other input.
            continue


def training_overlap(model: Any, X: Any) -> tuple[list[str], list[str]]:
    """Return the reasons to think that the model was fitted on X, and the notes on what is not known."""
    found = [overlap(*pair) for pair in _records(model, X)]
    if reasons := [reason for reasons, _ in found for reason in reasons]:
        return reasons[:1], []
    unseen = "The model, with every step and choice in it, must never have seen these graphs"
    unseen += "; its record shows no sign that it has." if found else ". That could not be checked."
    return [], [unseen, *max((notes for _, notes in found), key=len, default=[])]


def _repeats(*columns: Array) -> Array:
    """Return how often each distinct row occurs."""
    return np.unique(np.column_stack(columns), axis=0, return_counts=True)[1]


def repetition_faults(seen: Seen, groups: Array | None, remedy: str) -> list[str]:
    """Say whether a sample repeats its graphs, other than within a group."""
    contents, ids = seen["contents"], seen["ids"]
    if not len(contents):
        return []
    if groups is not None:
        kept = np.unique(np.column_stack([contents, ids, groups.astype(np.uint64)]), axis=0)
        contents, ids = kept[:, 0], kept[:, 1]
    given = ids != 0
    by_id = _repeats(ids[given])
    # With groups the user has said what the ids mean, unless the very same graph is in two of them.
    if (by_id > 1).any() and (groups is None or len(_repeats(ids[given], contents[given])) == len(by_id)):
        where = "" if groups is None else " in different groups"
        return [f"{(by_id > 1).sum()} ids repeat{where}, so the graphs are not independent draws. {remedy}"]
    # In an independent sample, a graph occurs k - 1 or k + 1 times more often than k times, by a factor
    # of at least 2 sqrt(k / (k + 1)), whatever its own probability.
    tally = np.append(np.bincount(_repeats(contents)), [0, 0])
    k = 2 + int(tally[2:].argmax())
    if binom.sf(tally[k] - 1, tally[k - 1 : k + 2].sum(), 1 / (1 + 2 * (k / (k + 1)) ** 0.5)) < _FALSE_COPIES:
        return [f"{tally[k]} graphs occur exactly {k} times each, as independent draws do not. {remedy}"]
    return []


def splits_by_groups(model: Any) -> bool:
    """Whether a search, or the like, has a splitter that needs groups or that was given some."""
    cv: Any = getattr(model, "__dict__", {}).get("cv")
    asks = hasattr(cv, "get_metadata_routing") and cv.get_metadata_routing().consumes("split", ["groups"])
    return bool(asks or getattr(cv, "_was_given_groups", False))
