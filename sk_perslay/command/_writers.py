"""Write a table chunk by chunk, so that no text of a user's becomes a formula in a spreadsheet."""

import csv
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ._files import format_of, open_file, replacing

Tables = Iterator[pd.DataFrame]

_FORMULA = re.compile(r"\s*[=@+-]")
_HARMLESS = re.compile(r"\s*[+-]*[\d.,]*([eE][+-]?\d+)?\s*%?\s*")
_SHEET_ROWS = 2**20


def _rows(tables: Tables) -> Iterator[list[Any]]:
    """Yield the header and the rows, with None for a gap."""
    for number, table in enumerate(tables):
        if not number:
            yield list(table.columns)
        yield from table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _defused(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _write_delimited(tables: Tables, file: Any, delimiter: str = ",") -> None:
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_defused, row) for row in _rows(tables))


def _write_sheet(tables: Tables, draft: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    sheet = (book := Workbook(write_only=True)).create_sheet("predictions")

    def as_cell(value: Any) -> Any:
        # A sheet has no infinity, and keeps 15 digits.
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s"
        return cell

    for number, row in enumerate(_rows(tables)):
        if number == _SHEET_ROWS:
            raise ValueError(f"A sheet holds only {_SHEET_ROWS:,} rows. Write .csv or .parquet.")
        sheet.append([as_cell(value) for value in row])
    book.save(draft)


def _write_parquet(tables: Tables, draft: Path, types: dict[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = next(tables)
    types = dict.fromkeys(first.select_dtypes("floating"), pa.float64()) | types
    schema = pa.schema([(name, types.get(name, pa.string())) for name in first])
    with pq.ParquetWriter(draft, schema) as writer:
        for table in chain([first], tables):
            texts = table.astype({name: "string" for name in table if name not in types})
            writer.write_table(pa.Table.from_pandas(texts, schema, preserve_index=False))


def write(tables: Tables, path: Path | None, types: dict[str, Any]) -> None:
    """Write one or more tables to the path, or for None to standard output. ``types`` are Arrow's."""
    if path is None:
        _write_delimited(tables, sys.stdout)
        return
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_sheet(tables, draft)
        elif path.suffix.lower() == ".parquet":
            _write_parquet(tables, draft, types)
        elif (suffix := format_of(path)) in (".csv", ".tsv", ".txt"):
            with open_file(draft, "wt", like=path, encoding="utf-8", newline="") as file:
                _write_delimited(tables, file, "," if suffix == ".csv" else "\t")
        else:
            raise ValueError(f"The name {path} tells no format. End it in .csv, .tsv, .xlsx or .parquet.")
