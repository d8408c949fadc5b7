"""Read tables of SMILES, with each cell as it was typed."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ._files import format_of, open_file
from ._messages import listing
from ._source import Row, Source, columns_named

Records = Iterator[tuple[str, list[Any]]]


def lines_of(path: Path) -> Iterator[str]:
    with open_file(path, "rt", encoding="utf-8-sig", newline="") as file:
        try:
            yield from file
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not text in UTF-8. In Excel, save it as 'CSV UTF-8'.") from None


def _delimited(path: Path) -> Records:
    """The separator is what the header and the first row share most often. Commas also stand in cells."""
    unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines_of(path) if line.strip())
    header, row = next(unquoted, ""), next(unquoted, "")
    marks = [mark for mark in "\t;,|" if mark in header] or list(",;\t")
    delimiter = max(marks, key=lambda mark: min(header.count(mark) or 1, row.count(mark)))
    padded = delimiter + " " in header
    reader = csv.reader(lines_of(path), delimiter=delimiter, skipinitialspace=padded, strict=True)
    number = 1
    try:
        for cells in reader:
            yield f"line {number}", cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {number}: {error}. Is a quotation mark out of place?") from None


def _shown(cell: Any) -> str:
    """Write a cell of a sheet as text. 7 in the format 000 is 007."""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value).removesuffix(" 00:00:00")


def _sheet(path: Path) -> Records:
    import openpyxl

    with open_file(path, "rb") as file, closing(openpyxl.load_workbook(file, True, data_only=True)) as book:
        sheet = book.worksheets[0]
        sheet.reset_dimensions()  # Some programs state them wrongly.
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield f"first sheet, row {number}", [_shown(cell) for cell in cells]


def _smi(path: Path) -> Records:
    """A line holds SMILES, and perhaps a name. The first may be a header, and then names all columns."""
    width, separator = 0, None
    for number, line in enumerate(lines_of(path), 1):
        if not (text := line.strip()) or text.startswith("#"):
            continue
        if not width:
            words = text.lower().split()
            if "smiles" in words[0] or "smiles" in words:
                separator = "\t" if "\t" in text else None
                width = len(text.split(separator))
            else:
                width = 2
                yield f"line {number}", ["smiles", "name"]
        yield f"line {number}", (line if separator else text).rstrip().split(separator, width - 1)


def _smiles_column(header: list[str], wanted: str | None, where: str) -> str:
    found = columns_named(wanted or "smiles", header)
    if not found and wanted is None:
        found = [name for name in header if "smiles" in name.lower()]
    if len(found) > 1:
        raise ValueError(f"{where} has the columns {listing(found)}. Choose one with --smiles.")
    if not found:
        raise ValueError(
            f"{where} has no column {wanted or 'smiles'!r}, only {listing(header, 30)}. Name the column "
            "of SMILES with --smiles. If a title stands above the header, delete it. If there is no header, "
            "add one."
        )
    return found[0]


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _header(cells: list[str], where: str) -> list[str]:
    while not cells[-1].strip():
        cells = cells[:-1]
    names = [name if name.strip() else f"column {place}" for place, name in enumerate(cells, 1)]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{where} has more than one column {listing(twice)}. Give each a name of its own.")
    return names


def _of_records(path: Path, records: Callable[[Path], Records], wanted: str | None) -> Source:
    def started() -> tuple[str, list[str], Records]:
        rest = records(path)
        for place, cells in rest:
            if not _is_blank(cells):
                return place, cells, rest
        raise ValueError(f"{path} is empty.")

    place, first, _ = started()
    header = _header(first, f"{path}, {place},")
    smiles = _smiles_column(header, wanted, f"{path}, {place},")

    def rows() -> Iterator[Row]:
        for place, cells in started()[2]:
            is_quoted_gap = cells == [""] and len(header) == 1
            if _is_blank(cells) and not is_quoted_gap:
                continue
            if not _is_blank(cells[len(header) :]):
                raise ValueError(
                    f"{path}, {place}, has {len(cells)} cells, and the header names {len(header)}. Name "
                    "every column, and quote a cell that holds the separator, such as a decimal comma. If a "
                    "title stands above the header, delete it."
                )
            named = dict(zip_longest(header, cells[: len(header)], fillvalue=""))
            yield Row(f"{path.name}, {place}", named, named[smiles])

    sheet = " of the first sheet" if records is _sheet else ""
    return Source(header, rows, [f"{path}: the molecules are in the column {smiles!r}{sheet}."], smiles)


def _parquet(path: Path, wanted: str | None) -> Source:
    import pyarrow.parquet as pq

    with open_file(path, "rb") as file:
        schema = pq.read_schema(file)
    smiles = _smiles_column(_header(schema.names, str(path)), wanted, str(path))

    def rows() -> Iterator[Row]:
        with open_file(path, "rb") as file:
            batches = pq.ParquetFile(file).iter_batches(4096)
            for number, cells in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield Row(f"{path.name}, row {number}", cells, cells[smiles])

    remark = f"{path}: the molecules are in the column {smiles!r}."
    return Source(schema.names, rows, [remark], smiles, types=dict(zip(schema.names, schema.types)))


def read_table(path: Path, smiles: str | None) -> Source:
    """Read a table of the format that its name tells. Any other name stands for delimited text."""
    suffix = format_of(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
    if suffix in (".parquet", ".pq"):
        return _parquet(path, smiles)
    formats = {".xlsx": _sheet, ".xlsm": _sheet, ".smi": _smi, ".smiles": _smi}
    return _of_records(path, formats.get(suffix, _delimited), smiles)
