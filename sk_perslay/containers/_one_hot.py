"""Labels that are written as blocks of one-hot columns.

A column of labels that was read from the columns 3 to 9 of ``x`` is named "x[3:10]", and the
attributes beside it "x[0]" to "x[2]". So the names suffice to put ``x`` together again.
"""

import re
import warnings
from collections.abc import Iterable

import numpy as np

from .._core.arrays import Array

BLOCK = re.compile(r"(x|edge_attr)\[(\d+):(\d+)\]")


def find_blocks(values: Array, n_columns: int) -> list[tuple[int, int]]:
    """Return the start and stop of each one-hot block in the last columns, if they consist of such."""
    first = values.shape[1] - n_columns
    hot = values[:, first:]
    if first < 0 or not ((hot == 0) | (hot == 1)).all() or np.ptp(counts := hot.sum(1)) or not counts[0]:
        return []
    ones = np.nonzero(hot)[1].reshape(len(hot), -1) + first
    if (ones.max(0)[:-1] >= ones.min(0)[1:]).any():
        return []
    cuts = [first, *(ones.max(0)[:-1] + 1).tolist(), values.shape[1]]
    return list(zip(cuts[:-1], cuts[1:]))  # noqa: RUF007


def split_blocks(values: Array, blocks: Iterable[tuple[int, int]]) -> Array:
    """Return the position of the last one in each block. A row of zeros gets -1, a label of its own.

    A block that was found in other graphs may start with columns that those left unused in the one before.
    """
    parts = [values[:, start:stop][:, ::-1] for start, stop in blocks]
    return np.column_stack([np.where(part.any(1), part.shape[1] - 1 - part.argmax(1), -1) for part in parts])


def split_again(
    labels: dict[str, Array], attributes: dict[str, Array], wanted: list[str]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return named columns of labels and attributes as if exactly the blocks ``wanted`` had been read.

    A data set knows its blocks and a list of its graphs does not, so fit and predict can differ in this.
    """
    labels, attributes, redone = dict(labels), dict(attributes), {}
    for block in filter(None, map(BLOCK.fullmatch, [name for name in labels if name not in wanted])):
        start, codes = int(block[2]), labels.pop(block[0]).astype(np.int64)
        attributes |= {f"{block[1]}[{j}]": (codes == j - start) * 1.0 for j in range(start, int(block[3]))}
    taken = []
    for block in filter(None, map(BLOCK.fullmatch, [name for name in wanted if name not in labels])):
        names = [f"{block[1]}[{j}]" for j in range(int(block[2]), int(block[3]))]
        if attributes.keys() >= set(names):
            taken.append(np.column_stack([attributes.pop(name) for name in names]))
            redone[block[0]] = split_blocks(taken[-1], [(0, len(names))])[:, 0]
    if taken and not (np.isin(hot := np.hstack(taken), (0, 1)).all() and hot.sum(1).max() <= len(taken)):
        warnings.warn(
            f"{', '.join(redone)} was one-hot in fit and is not now, so its largest column is the label. "
            "To keep the numbers, fit on Graphs.from_pyg(graphs, one_hot_labels=None).",
            stacklevel=1,
        )
    return redone | labels, attributes
