"""Trees from SWC files, in which a line is a point: id, type, x, y, z, radius, and the parent's id."""

import math
import os
import warnings
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.arrays import Array
from .._fields import Fields
from .._ragged import as_samples
from .._values import text_array
from ._assemble import assemble_parts

_COLUMNS = ("id", "type", "x", "y", "z", "radius", "parent")
_WHOLE = ("id", "type", "parent")


def _broken(file: Any, line: int, fact: str) -> ValueError:
    return ValueError(f"{file}, line {line}: {fact}")


def _cells(file: Any) -> tuple[list[int], list[list[str]]]:
    """Return the numbers and the cells of the lines that are neither blank nor comments."""
    lines, rows = [], []
    # Only a comment may hold other letters than ASCII, so their encoding plays no part.
    for line, text in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        text = text.partition("#")[0]
        if not (cells := text.replace(", ", " ").split()):
            continue
        if len(cells) == 1:
            cells = cells[0].strip(",").split(",")
        if len(cells) < len(_COLUMNS):
            raise _broken(
                file,
                line,
                f"{text.strip()[:60]!r} is no point. A point is seven numbers with spaces between them, in "
                f"UTF-8: {', '.join(_COLUMNS)}. A comment starts with #.",
            )
        lines.append(line)
        rows.append(cells)
    if not rows:
        raise ValueError(f"{file} holds no points. Leave it out, with its target.")
    return lines, rows


def _number(file: Any, line: int, name: str, cell: str) -> int | float:
    try:
        if name not in _WHOLE and math.isfinite(float(cell)):
            return float(cell)
        # A float would round the ids of 18 digits that some connectomes have.
        if name in _WHOLE and abs(number := Decimal(cell)) < 2**63 and number == int(number):
            return int(number)
    except (ValueError, ArithmeticError):
        pass
    expected = "a whole number" if name in _WHOLE else "a finite number, with a decimal point"
    raise _broken(file, line, f"the {name} is {cell!r}. Write {expected}. A comment starts with #.")


def _column(file: Any, lines: list[int], name: str, cells: tuple[str, ...]) -> Array:
    dtype = np.int64 if name in _WHOLE else np.float64
    try:
        if np.isfinite(column := np.array(cells, dtype)).all():
            return column
    except (ValueError, OverflowError):
        pass
    return np.array([_number(file, line, name, cell) for line, cell in zip(lines, cells)], dtype)


def _parent_rows(file: Any, lines: Array, ids: Array, parents: Array) -> Array:
    """Return the row of each point's parent, and a root's own row. ``ids`` are sorted."""
    if ids[0] < 0:
        raise _broken(file, lines[0], f"the id is {ids[0]}. Only the parent of a root is negative.")
    if len(repeats := np.flatnonzero(ids[1:] == ids[:-1])):
        row = repeats[0]
        raise _broken(file, lines[row + 1], f"line {lines[row]} has the id {ids[row]} too. Change one.")
    # Some programs count from 1, and give a root the parent 0.
    roots = parents < 0 if ids[0] == 0 or (parents < 0).any() else parents == 0
    rows = np.where(roots, np.arange(len(ids)), np.searchsorted(ids, parents).clip(max=len(ids) - 1))
    if (unknown := ~roots & (ids[rows] != parents)).any():
        row = unknown.argmax()
        raise _broken(file, lines[row], f"the parent {parents[row]} is no point's id. A root's parent is -1.")
    ancestors = rows
    for _ in range(len(ids).bit_length()):
        ancestors = ancestors[ancestors]
    if len(circle := ancestors[~roots[ancestors]]):
        row = circle.min()
        raise _broken(file, lines[row], f"point {ids[row]} is its own ancestor. A root's parent is -1.")
    return rows


def _tree(file: Any) -> tuple[dict[str, Array], Array, bool]:
    """Return the fields of a file's points in the order of their ids, its edges, and whether it has more."""
    lines, rows = _cells(file)
    columns = [_column(file, lines, name, cells) for name, cells in zip(_COLUMNS, zip(*rows))]
    for line, cells in zip(lines, rows):
        if len(cells) != len(rows[0]):
            fact = f"there are {len(cells)} values, and {len(rows[0])} on line {lines[0]}."
            raise _broken(file, line, f"{fact} Write one point on each line.")
    order = np.argsort(columns[0], kind="stable")
    ids, types, x, y, z, radii, parents = (column[order] for column in columns)
    ends = np.column_stack([np.arange(len(ids)), _parent_rows(file, np.array(lines)[order], ids, parents)])
    roots = ends[:, 0] == ends[:, 1]
    fields = {
        "node_ids": ids,
        "node_labels": types[:, None],
        "node_attributes": radii[:, None],
        "positions": np.column_stack([x, y, z]),
        "roots": roots,
    }
    return fields, ends[~roots], len(rows[0]) > len(_COLUMNS)


def read_swc(paths: Any) -> Fields:
    paths = [paths] if isinstance(paths, str) or hasattr(paths, "read_text") else as_samples(paths, "path")
    files = [Path(path) if isinstance(path, str | os.PathLike) else path for path in paths]
    if not files:
        raise ValueError("There are no paths. Pass at least one SWC file.")
    for index, file in enumerate(files):
        if not hasattr(file, "read_text"):
            raise TypeError(f"paths[{index}] is a {type(file).__name__}. Pass the path of an SWC file.")
        if file.is_dir():
            raise ValueError(f"{file} is a folder. Pass its files, as sorted(Path(folder).glob('*.swc')).")
    trees, ends, wider = zip(*map(_tree, files))
    if any(wider):
        warnings.warn(
            f"The columns after the seventh were not read, in {sum(wider)} file(s) such as "
            f"{files[wider.index(True)]}.",
            stacklevel=3,
        )
    fields: Fields = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return assemble_parts(
        [len(tree["roots"]) for tree in trees],
        ends,
        ids=text_array([str(file) for file in files]),
        node_label_names=["type"],
        node_attribute_names=["radius"],
        **fields,
    )
