"""The labels of nodes or edges as numbers, so that their texts are read once and not in every step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from .._core.arrays import Array
from .._core.hashing import coded, hash_rows
from ..containers import Graphs, SeenColumns, read_columns

# A column and the text of a label in it.
Label = tuple[int, str]


@dataclass(frozen=True)
class Labels:
    """The distinct rows of labels with their hashes, and for each node or edge which row is its own."""

    rows: Array
    hashes: Array
    kinds: Array

    def frequent(self, limit: int) -> list[Label]:
        """Return the most frequent labels, without those that tell no nodes or edges apart."""
        counts: Counter[Label] = Counter()
        for column, values in enumerate(self.rows.T):
            texts, codes = coded(values)
            counts.update({(column, text): n for text, n in zip(texts, np.bincount(codes[self.kinds]))})
        telling = [label for label, count in counts.items() if count < len(self.kinds)]
        return sorted(telling, key=lambda label: (-counts[label], label))[:limit]

    def flags(self, wanted: Sequence[Label]) -> Array:
        """Return whether each node or edge has each of the labels."""
        table = np.zeros((len(self.rows), len(wanted)), bool)
        columns = {column: coded(self.rows[:, column]) for column in {column for column, _ in wanted}}
        for place, (column, text) in enumerate(wanted):
            texts, codes = columns[column]
            if text in texts:
                table[:, place] = codes == texts.index(text)
        return table.take(self.kinds, 0)


# `Graphs` never change, so what was read of them holds for as long as they live.
_read: WeakKeyDictionary[Graphs, dict[str, Labels]] = WeakKeyDictionary()


def read_labels(graphs: Graphs, field: str, seen: SeenColumns) -> Labels:
    """Return the labels that `read_columns` gives."""
    known, key = _read.setdefault(graphs, {}), repr((field, seen))
    if key not in known:
        labels = read_columns(graphs, field, seen)
        hashed = hash_rows(labels)
        hashes = np.unique(hashed, return_counts=True)[0]
        kinds, examples = np.searchsorted(hashes, hashed), np.empty(len(hashes), np.int64)
        examples[kinds] = np.arange(len(kinds))
        known[key] = Labels(labels[examples], hashes, kinds.astype(np.min_scalar_type(len(hashes))))
    return known[key]


def label_names(wanted: Sequence[Label], seen: SeenColumns) -> list[str]:
    return [f"label[{column}]={text}" if seen["width"] > 1 else f"label={text}" for column, text in wanted]
