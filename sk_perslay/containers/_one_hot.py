"""Labels that are written as blocks of one-hot columns.

`Graphs` and fitted steps record each block, so that PyG's ``x`` can be put together again.
"""

import re
import warnings
from collections.abc import Iterable

import numpy as np

from .._core.arrays import Array

# The key of the matrix, and the start and stop of the columns.
Block = tuple[str, int, int]


def block_name(block: Block) -> str:
    """Name the column of labels that a block gives."""
    return "{}[{}:{}]".format(*block)


def _column_names(block: Block) -> list[str]:
    key, start, stop = block
    return [f"{key}[{column}]" for column in range(start, stop)]


def blocks_of_format_2(names: Iterable[str]) -> list[Block]:
    """Convert the names of columns, which were all that format 2 kept of its blocks."""
    found = (re.fullmatch(r"(x|edge_attr)\[(\d+):(\d+)\]", name) for name in names)
    return [(match[1], int(match[2]), int(match[3])) for match in found if match]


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
    labels: dict[str, Array], attributes: dict[str, Array], own: list[Block], wanted: list[Block]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return named columns of labels and attributes as if the blocks ``wanted`` had been read, not ``own``.

    A data set knows its blocks and a list of its graphs does not, so fit and predict can differ in this.
    """
    labels, attributes, redone = dict(labels), dict(attributes), {}
    for block in (block for block in own if block not in wanted):
        codes = labels.pop(block_name(block)).astype(np.int64)
        attributes |= {name: (codes == code) * 1.0 for code, name in enumerate(_column_names(block))}
    taken = []
    for block in (block for block in wanted if block not in own):
        if attributes.keys() >= set(names := _column_names(block)):
            taken.append(np.column_stack([attributes.pop(name) for name in names]))
            redone[block_name(block)] = split_blocks(taken[-1], [(0, len(names))])[:, 0]
    if taken and not (np.isin(hot := np.hstack(taken), (0, 1)).all() and hot.sum(1).max() <= len(taken)):
        warnings.warn(
            f"{', '.join(redone)} was one-hot in fit and is not now, so its largest column is the label. "
            "To keep the numbers, fit on Graphs.from_pyg(graphs, one_hot_labels=None).",
            stacklevel=1,
        )
    return redone | labels, attributes
