"""Remember which samples a fit saw, in 32 bytes each, so that a certificate can recognise them."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.recipe import recipe_of
from .._core.state import Stored
from ._byte_hashes import byte_hashes
from ._diagrams import Diagrams
from ._filtrations import Filtrations
from ._graphs import Graphs
from ._keys import folded, graphs_of, keys_of, number_kinds
from ._samples import samples_in

Seen = dict[str, Any]

_KEYS = ("hashes", "sums", "shapes")
# Format 2 hashed the bytes of a sample.
_BYTES = "bytes"


def _form(samples: Any) -> tuple[str | None, dict[str, list[str]]]:
    """Return the kind of the samples, and for graphs the columns of all that their keys cover."""
    if not isinstance(samples, Graphs | Filtrations):
        return None if samples is None else "diagrams" if isinstance(samples, Diagrams) else "matrix", {}
    graphs = graphs_of(samples)
    columns = {"values": list(samples.names)} if isinstance(samples, Filtrations) else {}
    for field, values in graphs.held_fields():
        if field.kind not in ("ids", "parities"):
            names = field.names and getattr(graphs, field.names)
            columns[field.name] = list(names or [""] * int(np.prod(values.shape[1:])))
    return "graphs", columns


def _same_columns(first: dict[str, list[str]], second: dict[str, list[str]]) -> bool:
    return first.keys() == second.keys() and all(
        names == second[key] or (len(names) == len(second[key]) and not (any(names) and any(second[key])))
        for key, names in first.items()
    )


def _id_texts(samples: Any) -> Array | None:
    ids = getattr(getattr(samples, "graphs", samples), "ids", None)
    return None if ids is None else np.array([str(value).removesuffix(".0") for value in ids.tolist()], str)


def seen_in(X: Any, before: Seen | None = None) -> Seen:
    """Return a record of the samples in ``X``, which tells neither their order nor how often each came.

    Parameters
    ----------
    X : a container, a list of graphs or diagrams, a table with a column of graphs, or a matrix
        Of anything else nothing is remembered.
    before : dict, optional
        The record of the earlier fits of a model that is trained on further.

    Returns
    -------
    dict
        The fields of `Keys`, and the "kind" and "columns" of the samples. "recipe" describes the steps
        that made ``X``, where they left word of it. "ids" is never stored; see `Remembering`.
    """
    samples = samples_in(X)
    kind, columns = _form(samples)
    seen: Seen = {"kind": kind, "columns": columns, "recipe": recipe_of(X)}
    before = before or {}
    if kind is None:
        return seen
    if _BYTES in before:
        seen[_BYTES] = before[_BYTES]
    keys = vars(keys_of(samples, before.get("units")))
    if "hashes" in before:
        keys |= {name: np.concatenate([before[name], keys[name]]) for name in _KEYS}
    kept = np.unique(reduce(folded, keys["sums"].T, keys["hashes"]), return_index=True)[1]
    seen |= keys | {name: keys[name][kept] for name in _KEYS}
    ids = _id_texts(samples)
    seen["ids"] = np.union1d(before.get("ids", np.empty(0, str)), np.empty(0, str) if ids is None else ids)
    return seen


@dataclass
class Match:
    """What is known of the repeats among some samples.

    Attributes
    ----------
    kinds : ndarray of shape (n_samples,)
        Equal numbers for samples that are equal up to numbering, rigid motion and rounding.
    seen : ndarray of bool, of shape (n_samples,)
        Which of them equal a sample of the record.
    ids : ndarray of str, or None
    has_all : bool
        Whether every sample of the record is among them.
    exact_only : bool
        Whether the record is so old that it knows a sample only by its bytes.
    """

    kinds: Array
    seen: Array
    ids: Array | None
    has_all: bool = False
    exact_only: bool = False

    def held_out(self, rows: Array, training: Array) -> "Match":
        """Return the match of some of the rows against others."""
        return Match(self.kinds[rows], np.isin(self.kinds[rows], self.kinds[training]), None)

    def n_ambiguous_ids(self) -> int:
        """Count the ids that stand for more than one kind of sample."""
        if self.ids is None:
            return 0
        codes = np.unique(self.ids, return_inverse=True)[1]
        pairs = np.unique(np.column_stack([codes, self.kinds]), axis=0)
        return int((np.bincount(pairs[:, 0]) > 1).sum())


def match(X: Any, record: Seen | None = None) -> Match | None:
    """Compare samples with each other, and with a record. Return None where they cannot be compared."""
    samples = samples_in(X)
    kind, columns = _form(samples)
    if kind is None or (record is not None and record["kind"] not in (kind, _BYTES)):
        return None
    record = record or {}
    keys = keys_of(samples, record.get("units"))
    found = Match(number_kinds(keys.hashes, keys.sums), np.zeros(len(keys.hashes), bool), _id_texts(samples))
    pairs: list[Any] = []
    if _BYTES in record:
        found.exact_only = True
        pairs.append((byte_hashes(samples), record[_BYTES]))
    if "hashes" in record and _same_columns(columns, record["columns"]):
        both = (np.concatenate([getattr(keys, name), record[name]]) for name in ("hashes", "sums"))
        pairs.append(np.split(number_kinds(*both), [len(keys.hashes)]))
    elif "hashes" in record:  # The model may read none of the data that only one side has.
        found.kinds = np.unique(keys.shapes, return_inverse=True)[1]
        pairs.append((keys.shapes, record["shapes"]))
    for now, before in pairs:
        found.seen |= np.isin(now, before)
        found.has_all |= bool(np.isin(before, now).all())
    return found


def kinds_of(X: Any) -> Array | None:
    """Number the samples so that copies agree, or return None if they are of no form that we know."""
    found = match(X)
    return None if found is None else found.kinds


class Remembering(Stored):
    """An estimator whose fit leaves a record in ``_seen_``.

    Whatever lets an id be checked lets all ids be listed, by trying them. So they are not stored.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_seen_" in state:
            state["_seen_"] = {key: value for key, value in state["_seen_"].items() if key != "ids"}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "contents" in (old := getattr(self, "_seen_", {})):
            hashes = np.unique(old["contents"])
            self._seen_: Seen = {"kind": None, "recipe": old["recipe"]}
            if len(hashes):
                self._seen_ |= {"kind": _BYTES, _BYTES: hashes}
