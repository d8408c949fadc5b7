"""What every kind of input becomes: rows of the user's own columns, each with a graph or a fault."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from ._messages import listing


class Row(NamedTuple):
    """``place`` finds it in its file. ``item`` is SMILES, a `Graph`, or the error that reading it gave."""

    place: str
    cells: dict[str, Any]
    item: Any


@dataclass
class Source:
    """The rows of some files, which can be read again and again.

    Attributes
    ----------
    columns : list of str
    rows : callable
        Starts a pass over the rows.
    remarks : list of str
        What was decided in reading.
    smiles : str or None
        The column of SMILES, if the rows are molecules.
    targets : list of str
        The columns that the format itself marks as targets.
    types : dict
        Arrow's type of each column whose cells are not text.
    """

    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    remarks: list[str]
    smiles: str | None = None
    targets: list[str] = field(default_factory=list)
    types: dict[str, Any] = field(default_factory=dict)

    def table(self, rows: Sequence[Row]) -> pd.DataFrame:
        cells = [[row.cells.get(name) for name in self.columns] for row in rows]
        return pd.DataFrame(cells, columns=self.columns, dtype=object)

    def chunks(self, size: int) -> Iterator[list[Row]]:
        rows = self.rows()
        while chunk := list(islice(rows, size)):
            yield chunk


def columns_named(name: str, columns: Sequence[str]) -> list[str]:
    """Return the column of that name, or else all that differ from it only in case and spaces around."""
    return [name] if name in columns else [c for c in columns if c.strip().lower() == name.strip().lower()]


def find_column(name: str, columns: Sequence[str], purpose: str) -> str:
    if len(found := columns_named(name, columns)) != 1:
        count = "more than one column" if found else "no column"
        raise ValueError(f"There is {count} {name!r} for {purpose}. The columns are {listing(columns, 30)}.")
    return found[0]
