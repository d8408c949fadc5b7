"""Read a column whose cells may be numbers, or numbers as people type them."""

import math
import re
from typing import Any

import numpy as np

from .._core.arrays import Array
from ..containers import is_missing

AMBIGUOUS = "whose mark may stand for decimals or thousands"

_TYPOGRAPHY = str.maketrans("−\xa0\u202f", "-  ")
_NO_NUMBER = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def texts_in(column: Any) -> list[str]:
    """Return each cell without the spaces around it, and "" for a missing one."""
    return [
        cell.strip() if isinstance(cell, str) else "" if is_missing(cell) else str(cell)
        for cell in column.astype(object).where(column.notna(), None)
    ]


def _without_thousands(text: str) -> str:
    """Drop the marks of thousands where they can be nothing else, as in 1,234.5 and 1 234."""
    found = _GROUPED.fullmatch(text)
    return text.replace(found["mark"], "") if found and not _EITHER.fullmatch(text) else text


def numbers_in(column: Any) -> tuple[Array, dict[int, str]]:
    """Return the numbers, with NaN for a gap, and the fault of each row that holds something else.

    A point or a comma marks decimals. In 1,234 it does so only if other cells, such as 1,5, show that,
    and in 1.234 unless they do.
    """
    texts = [_without_thousands(text.translate(_TYPOGRAPHY)) for text in texts_in(column)]
    clear = "".join(text for text in texts if _NUMBER.fullmatch(text) and not _EITHER.fullmatch(text))
    decimal_mark = "," if "," in clear and "." not in clear else "."
    values, faults = np.full(len(texts), np.nan), {}
    for row, text in enumerate(texts):
        if text.lower() in _NO_NUMBER:
            continue
        if text.lower() in ("true", "false"):
            values[row] = text.lower() == "true"
        elif _EITHER.fullmatch(text) and decimal_mark not in text:
            faults[row] = f"{column.name} is {text!r}, {AMBIGUOUS}"
        elif _NUMBER.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
            values[row] = number
        else:
            faults[row] = f"{column.name} is {text[:40]!r}, which is no finite number"
    return values, faults
