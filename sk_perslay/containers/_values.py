"""Turn the ids, labels and numbers that a source holds into arrays."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._core.arrays import Array

Namer = Callable[[int], str]

# What spreadsheets write in a cell that has no value, in lower case.
NO_VALUE = {"", "n/a", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

_WIDEST = 64
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d{0,99})(\.\d+([eE][+-]?\d{1,2})?|[eE]\+\d{1,2})", re.ASCII)


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:
        return True
    except ValueError:  # An array.
        return False


def plain(value: Any) -> Any:
    """Return a builtin, with 1.0 and True written as 1."""
    value = value.item() if isinstance(value, np.generic) else value
    return (
        int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value
    )


def label_text(label: Any) -> str:
    """Spell a label or an id in one way: 1, 1.0, True, "1.0" and " 1" give "1". "01" and "1.10" stay."""
    text = unicodedata.normalize("NFKC", str(plain(label))).strip()
    if _DECIMAL.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return {"True": "1", "False": "0"}.get(text, text)


def as_numpy(value: Any) -> Array:
    """Return a torch tensor, or anything else, as an array. What a mask hides becomes NaN."""
    if np.ma.is_masked(value):
        return value.astype(np.float64).filled(np.nan)
    if hasattr(value, "detach"):
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value  # NumPy has no such type.
        return value.to_dense().numpy(force=True)
    return np.asarray(value)


def listed(column: Any) -> Any:
    """Return a column of any data frame library as a list, and anything else as it is."""
    if hasattr(column, "tolist"):
        return column.tolist()
    series = nw.from_native(column, series_only=True, pass_through=True)
    return series.to_list() if isinstance(series, nw.Series) else column


def text_array(texts: Sequence[str]) -> Array:
    """Store strings. NumPy pads each to the longest, so with a long one they are kept as objects."""
    return np.array(texts, dtype=object if max(map(len, texts), default=0) > _WIDEST else str)


def id_array(ids: Sequence[Any]) -> Array:
    """Store ids as integers or strings where all are, and as objects otherwise."""
    ids = [value.item() if isinstance(value, np.generic) else value for value in ids]
    kinds = set(map(type, ids))
    if kinds == {str}:
        return text_array(ids)
    if kinds <= {int} and max(map(abs, ids), default=0) < 2**63:
        return np.array(ids, dtype=np.int64)
    return np.fromiter(ids, dtype=object, count=len(ids))


def _rows(values: Sequence[Any], what: str, name: Namer) -> list[list[Any]]:
    rows = []
    for index, value in enumerate(values):
        value = value.tolist() if hasattr(value, "tolist") else value
        rows.append(list(value) if isinstance(value, list | tuple) else [value])
        if len(rows[-1]) != len(rows[0]):
            raise ValueError(
                f"{name(index)} has {len(rows[-1])} {what}, and {name(0)} has {len(rows[0])}. "
                "Give each the same number."
            )
    return rows


def label_array(values: Sequence[Any], name: Namer) -> Array:
    """Return one row of integers or of strings per value."""
    kinds = set(map(type, values))
    if kinds == {str}:
        return text_array(values)[:, None]
    if kinds == {int} and (column := id_array(values)).dtype != object:
        return column[:, None]
    rows = _rows(values, "labels", name)
    for index, row in enumerate(rows):
        if any(np.ndim(label) or is_missing(label) for label in row):
            raise ValueError(f"{name(index)} has the label {values[index]!r}. Use an integer or a string.")
    labels = id_array([plain(label) for row in rows for label in row])
    if labels.dtype == object:
        labels = text_array([str(label) for label in labels])
    return labels.reshape(len(rows), -1)


def number_array(values: Sequence[Any], what: str, name: Namer) -> Array:
    """Return one row of finite floats per value."""
    try:
        masked = np.ma.MaskedArray in set(map(type, values))
        numbers = np.array([*map(as_numpy, values)] if masked else values, dtype=np.float64)
        if numbers.ndim <= 2 and np.isfinite(numbers).all():
            return numbers if numbers.ndim == 2 else numbers[:, None]
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    rows = _rows(values, what, name)
    for index, row in enumerate(rows):
        try:
            usable = all(np.isfinite(float(number)) for number in row)
        except (TypeError, ValueError, OverflowError):
            usable = False
        if not usable:
            raise ValueError(f"{name(index)} has {values[index]!r} for its {what}. Use finite numbers.")
    return np.array(rows, dtype=np.float64)


def join(parts: Sequence[Array], axis: int) -> Array:
    """Concatenate labels or numbers. Integers that meet strings become strings."""
    if any(part.dtype.kind in "UO" for part in parts):
        parts = [
            part if part.dtype.kind in "UO" else text_array([*map(str, part.flat)]).reshape(part.shape)
            for part in parts
        ]
    return np.concatenate(parts, axis)


def names_key(field: str) -> str:
    """Return where `Graphs` keeps the names of a field's columns."""
    return f"{field[:-1]}_names"


def positions_of(wanted: Sequence[str], names: Sequence[str], subject: str, other: str) -> list[int]:
    """Return where the columns ``wanted`` are among ``names``.

    Columns that were only renamed are taken in their order. That, and columns left over, give a warning.
    """
    fact = f"{subject} are {list(names)}, and {other} are {list(wanted)}."
    extra = [name for name in names if name not in wanted]
    vectors = {name.partition("[")[0] for name in wanted}
    if set(wanted) <= set(names) and not any(name.partition("[")[0] in vectors for name in extra):
        if extra:
            warnings.warn(f"{fact} {extra} go unused.", stacklevel=2)
        return [names.index(name) for name in wanted]
    if len(names) != len(wanted) or any(a != b and a in wanted for a, b in zip(names, wanted)):
        raise ValueError(f"{fact} Read all graphs with the same columns.")
    warnings.warn(f"{fact} They are matched by position.", stacklevel=2)
    return list(range(len(names)))


def read_field(
    field: str, keys: Any, values_of: Callable[[Any], Sequence[Any]], name: Namer
) -> dict[str, Any]:
    """Return a field of `Graphs`, and the names of its columns, from one key or a list of keys.

    The default keys, "label" and "attributes", say nothing of what they hold, and give no names.
    """
    if keys is None or (isinstance(keys, list) and not keys):
        return {}
    if field == "edge_weights":
        weights = number_array(values_of(keys), "weight", name)
        if weights.shape[1] != 1:
            raise ValueError(f"{name(0)} has {weights.shape[1]} weights. Read them as edge_attributes.")
        return {field: weights[:, 0]}
    parts, names, what = [], [], field.rpartition("_")[2]
    for key in keys if isinstance(keys, list) else [keys]:
        values = values_of(key)
        part = label_array(values, name) if what == "labels" else number_array(values, what, name)
        parts.append(part)
        names += [str(key)] if part.shape[1] == 1 else [f"{key}[{j}]" for j in range(part.shape[1])]
    if field == "positions":
        return {field: join(parts, 1)}
    return {field: join(parts, 1), names_key(field): None if keys in ("label", "attributes") else names}


def warn_unread(what: str, cause: Any) -> None:
    """Report data that nobody asked for by name, and that is too irregular to be read."""
    warnings.warn(f"The {what} were not read. {cause}", stacklevel=3)
