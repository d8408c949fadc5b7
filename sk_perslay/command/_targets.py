"""Decide whether columns hold classes or quantities, and read them."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..screening import AMBIGUOUS, numbers_in, texts_in
from ._messages import listing

# Whole numbers with at most this many values are taken for classes.
_MOST_CODES = 10
# Among numbered classes, words are classes too if they are more frequent than this.
_STRAY = 0.05
# These would lose their spelling as numbers.
_AS_TYPED = re.compile(r"0\d|(true|false)$", re.IGNORECASE)


def is_quantity(column: pd.Series) -> bool:
    """Whether most of the cells that are not empty hold numbers."""
    values, faults = numbers_in(column)
    n_unclear = sum(cause.endswith(AMBIGUOUS) for cause in faults.values())
    return bool(np.isfinite(values).sum() + 2 * n_unclear > len(faults))


def suggested_task(column: pd.Series) -> str:
    if not is_quantity(column):
        _check_classes(column)
        return "classification"
    values, faults = numbers_in(column)
    distinct = np.unique(values[np.isfinite(values)])
    # With many values for so few rows, whole numbers are counts.
    are_codes = len(distinct) <= min(_MOST_CODES, max(2, len(column) / 4)) and (distinct % 1 == 0).all()
    is_unclear = any(cause.endswith(AMBIGUOUS) for cause in faults.values())
    return "classification" if are_codes and not is_unclear else "regression"


def _check_classes(column: pd.Series) -> None:
    """Refuse texts that are unlikely to be meant as classes."""
    counts = Counter(filter(None, texts_in(column)))
    folded = Counter(text.lower() for text in counts)
    fact = None
    if alike := [text for text in counts if folded[text.lower()] > 1]:
        fact = f"has the values {listing(sorted(alike, key=str.lower))}, which differ only in case"
    elif len(counts) > max(_MOST_CODES, counts.total() / 2):
        fact = f"has {len(counts):,} different texts that are no plain numbers: {listing(counts, 3)}"
    if fact:
        raise ValueError(f"The target {column.name!r} {fact}. If they are classes, say so with --task.")


def classes_in(column: pd.Series, *, strict: bool = True) -> tuple[Any, dict[int, str]]:
    """Return the labels, with None for a gap, and the faults. Among words "None" is a class, and no gap.

    If ``strict``, a rare word among numbered classes is a fault.
    """
    texts, (values, faults) = texts_in(column), numbers_in(column)
    known = np.isfinite(values)
    is_typed = any(map(_AS_TYPED.match, texts))
    has_words = len(faults) > (_STRAY * known.sum() if strict else 0)
    if is_typed or has_words or (values[known] % 1).any():
        return np.array([text or None for text in texts], object), {}
    labels = [int(value) if is_known else None for value, is_known in zip(values, known)]
    return np.array(labels, object), faults
