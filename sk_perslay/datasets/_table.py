"""Check one text file of a TU data set, which NumPy or the csv module reads."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from .._core.arrays import Array
from ..containers import NO_VALUE, text_array

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MISSING = {*NO_VALUE, "nan", "null", "?", "inf", "-inf", "+inf", "<na>"}
# A blank line, or a comment that is no spreadsheet's error.
_NO_ROW = re.compile(r'[\s,;"]*$|\s*#(?!N/A|[A-Z/0]+[!?])')
_DELIMITERS = ";\t,"
# The no-break space, the minus sign, and the full-width forms of ASCII.
_LOOKALIKES = {0xA0: " ", 0x2212: "-", **{0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}}
_MOST_HEADERS = 5
_EXACT = 2**53

_are_numbers = np.vectorize(lambda cell: bool(_NUMBER.fullmatch(cell)), otypes=[bool])


def _is_header(line: str) -> bool:
    cells = [cell.strip() for cell in re.findall(f'[^"{_DELIMITERS}]+', line) if cell.strip()]
    holds_data = any(_NUMBER.fullmatch(cell) or cell == "NA" or cell.lower() in _MISSING for cell in cells)
    return not holds_data and cells[0][0].isalpha()


class Table:
    """The rows of a file, without blank lines, comments and the header. Errors name the line."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.n_headers = name, 0
        # JSON's rule, which goes by the byte order mark, is the standard library's one for UTF-8 and UTF-16.
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()
        self._text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES).rstrip("\x1a")
        if wrong := re.search("[\0\N{REPLACEMENT CHARACTER}]", self._text):
            line = self._text.count("\n", 0, wrong.start()) + 1
            raise ValueError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.")
        start = [line for _, line in islice(self.lines(), _MOST_HEADERS + 1)]
        if start and re.match(r'("")?[,;]', start[0]):
            raise self.error(0, "the first cell is empty. Fill it in, or drop the column of a saved index.")
        self.n_headers = next((row for row, line in enumerate(start) if not _is_header(line)), 0)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each row."""
        numbered = enumerate(io.StringIO(self._text), 1)
        rows = (
            (number, line.strip().rstrip(" \t,;")) for number, line in numbered if not _NO_ROW.match(line)
        )
        return islice(rows, self.n_headers, None)

    def error(self, row: int, cause: str) -> ValueError:
        """Return the error for a row, or for the end of the file if there is no such row."""
        end = (self._text.rstrip().count("\n") + 1, "")
        number, line = next(islice(self.lines(), row, None), end)
        return ValueError(f"{self.name}, line {number}{f' ({line[:60]!r})' if line else ''}: {cause}")

    def refuse(self, wrong: Array, cause: str) -> None:
        """Raise for the first row with a cell that is ``wrong``."""
        if wrong.any():
            raise self.error(int(np.argwhere(wrong)[0, 0]), cause)

    def counted(self, n_rows: int, noun: str) -> str:
        """Say how much the file holds, and that its first lines, if words, were not counted."""
        header = f" below {self.n_headers} line(s) taken for a header" if self.n_headers else ""
        return f"{n_rows} {noun}{header}"

    def _read(self) -> Array:
        """Return floats if the file holds nothing but plain numbers, and otherwise the texts of its cells."""
        number, first = next(self.lines(), (0, ""))
        if not first:
            return np.empty((0, 0))
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_DELIMITERS)
        # The comma that is added stands in where a line has one value.
        delimiter = sniffer.sniff(first.replace('"', "") + ",", _DELIMITERS).delimiter
        with suppress(ValueError):
            source, between = io.StringIO(self._text), delimiter if delimiter in first else None
            values = np.loadtxt(source, delimiter=between, skiprows=number - 1, ndmin=2, comments=None)
            if np.abs(values).max() < _EXACT:
                return values
        rows: list[list[str]] = []
        for row, (_, line) in enumerate(self.lines()):
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise self.error(row, f"a quote is not closed, or the line is broken ({error}).") from None
            if len(cells) == 1 and all(map(_NUMBER.fullmatch, cells[0].split())):
                cells = cells[0].split()
            rows.append([cell.strip(" \t,") for cell in cells])
            if len(cells) != len(rows[0]):
                raise self.error(
                    row,
                    f"{len(cells)} value(s), where the first row has {len(rows[0])}. Is the file cut short, "
                    "or a separator missing? A temporal data set needs skip='node_labels'.",
                )
        return np.array(rows, dtype=object)

    def _floats(self, cells: Array) -> Array:
        if cells.dtype == object:
            if not (numeric := _are_numbers(cells)).all():
                self.refuse(~numeric, f"{cells[~numeric][0]!r} is not a number. Write a finite one.")
            commas = np.char.count(cells.astype(str), ",") > 0
            if ";" not in self._text and all(map(_THOUSANDS.fullmatch, cells[commas])):
                self.refuse(commas, "the comma may mark thousands or decimals. Drop it, or write a point.")
            cells = np.char.replace(cells.astype(str), ",", ".").astype(np.float64)
        self.refuse(~np.isfinite(cells), "a value is infinite. Write a finite one.")
        return cells

    def numbers(self) -> Array:
        """Return the rows as finite floats."""
        return self._floats(self._read())

    def labels(self, *, na_is_sodium: bool) -> Array:
        """Return rows of integers, else of floats, else of words.

        Words above numbers are a header. A header above words is left for the caller to recognise.
        """
        cells = self._read()
        if cells.dtype != object or _are_numbers(cells).all():
            values = self._floats(cells)
            if np.abs(values).max(initial=0) >= _EXACT:
                return cells.astype(str)
            return values.astype(np.int64) if (values == np.rint(values)).all() else values
        self.n_headers = 0
        cells = self._read()
        numeric, na = _are_numbers(cells), cells == "NA"
        missing = np.vectorize(lambda cell: cell.lower() in _MISSING, otypes=[bool])(cells)
        if not na_is_sodium or (numeric | na)[1:].all():
            missing |= na
        self.refuse(missing, "a label is missing. Give it a value.")
        mostly = 2 * numeric[1:].sum(0) > len(cells) - 1
        numeric[0] = True  # The first row may be a header.
        self.refuse(mostly & ~numeric, "a word stands among numeric labels. Correct it.")
        return text_array(cells.ravel().tolist()).reshape(cells.shape)
