"""Check one text file of a TU data set, which NumPy or the csv module reads."""

import csv
import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from .._core.arrays import Array, first_nonfinite
from ..containers import NO_VALUE, text_array
from ._files import SKIPPABLE

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)
_MISSING = {*NO_VALUE, "nan", "null", "?", "inf", "-inf", "+inf", "<na>"}
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_BLANK = ' \t,;"'
_DELIMITERS = ";\t,"
# The no-break space, the minus sign, and the full-width forms of ASCII.
_LOOKALIKES = {0xA0: " ", 0x2212: "-", **{0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}}
_EXACT = 2**53
_MAX_TITLES = 5
_INDEX = "Save the file without an index, as with pandas' index=False."


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _with_points(cells: Iterable[str]) -> list[str]:
    return [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]


def _is_title(line: str) -> bool:
    cells = [cell.strip(_BLANK) for cell in re.split(f"[{_DELIMITERS}]", line)]
    holds_data = any(is_number(cell) or cell == "NA" or cell.lower() in _MISSING - {""} for cell in cells)
    return not holds_data and line.lstrip(_BLANK)[0].isalpha()


class Table:
    """The rows of a file, without blank lines, comments and the header. Errors name the line."""

    def __init__(self, kind: str, name: str, data: bytes) -> None:
        self.kind, self.name = kind, name
        # JSON's rule, which goes by the byte order mark, is the standard library's one for UTF-8 and UTF-16.
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()
        text = text if text.isascii() else unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
        self._text = text.rstrip("\x1a")
        self._skip = 0
        if wrong := re.search("[\0\N{REPLACEMENT CHARACTER}]", self._text):
            line = self._text.count("\n", 0, wrong.start()) + 1
            raise ValueError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.")
        start = [line for _, line in islice(self._lines(), _MAX_TITLES + 1)]
        self._n_titles = next((row for row, line in enumerate(start) if not _is_title(line)), 0)
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_DELIMITERS)
        # The comma that is added stands in where a line has one value.
        sample = "".join(start[self._n_titles :][:1]).rstrip(" \t,;").replace('"', "") + ","
        self._delimiter = sniffer.sniff(sample, _DELIMITERS).delimiter

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = ((number, line.strip()) for number, line in enumerate(io.StringIO(self._text), 1))
        return islice(
            ((n, line) for n, line in lines if line.strip(_BLANK) and not _COMMENT.match(line)),
            self._skip,
            None,
        )

    def error(self, row: int, cause: str) -> ValueError:
        """Return the error for a row, or for the end of the file if there is no such row."""
        end = (self._text.rstrip().count("\n") + 1, "")
        number, line = next(islice(self._lines(), row, None), end)
        return ValueError(f"{self.name}, line {number}{f' ({line[:60]!r})' if line else ''}: {cause}")

    def counted(self, n_rows: int, noun: str) -> str:
        """Say how much the file holds, and that its first lines, if words, were not counted."""
        header = f" below {self._skip} line(s) taken for a header" if self._skip else ""
        return f"{n_rows} {noun}{header}"

    def _fields(self, row: int, line: str) -> list[str]:
        if line.startswith('"') and line.count('"') % 2:
            raise self.error(row, "a quote is not closed. Keep each value on one line.")
        try:
            cells = next(csv.reader([line.rstrip(" \t,;")], delimiter=self._delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise self.error(row, f"the line cannot be read ({error}).") from None
        if len(cells) == 1 and all(map(is_number, _with_points(cells[0].split()))):
            cells = cells[0].split()
        return _with_points(cell.strip(" \t,") for cell in cells)

    def _rows(self) -> list[list[str]]:
        rows = [self._fields(row, line) for row, (_, line) in enumerate(self._lines())]
        for row, fields in enumerate(rows):
            if len(fields) != len(rows[0]):
                cause = f"{len(fields)} value(s), where the first row has {len(rows[0])}."
                advice = "Is the file cut short, or a separator missing?"
                if self.kind in SKIPPABLE:
                    advice = (
                        "The rows differ in length, as in a temporal data set, which lists times and values. "
                        f"Correct the line, or pass skip={self.kind!r} to leave this file unread."
                    )
                raise self.error(row, f"{cause} {advice}")
        return rows

    def check_commas(self) -> None:
        """Refuse a file that may be one column of numbers with a decimal comma."""
        self._skip = self._n_titles
        first = None
        for row, (_, line) in enumerate(self._lines()):
            if _DECIMAL_COMMA.fullmatch(line):
                first = row if first is None else first
            elif "." in line or not is_number(line):
                return
        if first is not None:
            raise self.error(
                first,
                "this may be one number with a decimal comma, or two numbers. Write a decimal point, or "
                "a space after the comma between two.",
            )

    def check_no_index(self) -> None:
        """Refuse a first column that only numbers the rows, as a data frame's saved index does."""
        self._skip = 0
        if re.match(r'("")?[,;]\s*[^\s,;]', next(self._lines(), (0, ""))[1]):
            raise self.error(
                0, f"the first cell is empty: a missing value, or the head of a saved index. {_INDEX}"
            )
        self._skip = self._n_titles
        start = count = 0
        for row, (_, line) in enumerate(self._lines()):
            fields = self._fields(row, line)
            start = start if row else int(fields[0] == "1")
            if len(fields) < 2 or fields[0] != str(start + row):
                return
            count = row + 1
        if count > 2:
            raise self.error(0, f"the first column numbers the rows, like a saved index. {_INDEX}")

    def _quick_numbers(self) -> Array | None:
        number, line = next(self._lines(), (0, ""))
        if not line:
            return np.empty((0, 0))
        delimiter = self._delimiter if self._delimiter in line else None
        try:
            with warnings.catch_warnings(action="ignore"):
                source = io.StringIO(self._text)
                return np.loadtxt(source, delimiter=delimiter, skiprows=number - 1, ndmin=2, comments=None)
        except ValueError:
            return None

    def numbers(self) -> Array:
        """Return the rows as finite floats."""
        self._skip = self._n_titles
        values = self._quick_numbers()
        if values is None:
            rows = self._rows()
            for row, fields in enumerate(rows):
                if (word := next((field for field in fields if not is_number(field)), None)) is not None:
                    raise self.error(row, f"{word!r} is not a number. Correct it.")
            values = np.array(rows, dtype=np.float64)
        if (bad := first_nonfinite(values)) is not None:
            raise self.error(bad, "a value is missing or infinite. Replace it with a finite number.")
        return values

    def ids(self, n_columns: int, largest: int, reason: str) -> Array:
        """Return rows of ids between 1 and ``largest``, counted from 0."""
        values = self.numbers()
        if len(values) and values.shape[1] != n_columns:
            self.check_no_index()
            raise self.error(0, f"{values.shape[1]} value(s), where each line needs {n_columns}.")
        for wrong, cause in (
            (values != np.rint(values), "an id must be a whole number."),
            (values < 1, "ids count from 1. Add 1 to every id if yours count from 0."),
            (values > largest, f"the id is out of range, since {reason}."),
        ):
            if wrong.any():
                raise self.error(int(np.argwhere(wrong)[0, 0]), cause)
        return values.astype(np.int64).reshape(-1, n_columns) - 1

    def labels(self) -> Array:
        """Return rows of integers, else of floats, else of words.

        Words above numbers are a header. A header above words is left for the caller to recognise.
        """
        self._skip = self._n_titles
        values = self._quick_numbers()
        if values is None or not np.isfinite(values).all() or np.abs(values).max(initial=0) >= _EXACT:
            rows = self._rows()
            if not all(is_number(field) for fields in rows for field in fields):
                return self._words()
            values = np.array(rows, dtype=np.float64)
            if np.abs(values).max() >= _EXACT:
                return np.array(rows)
        return values.astype(np.int64) if (values == np.rint(values)).all() else values

    def _words(self) -> Array:
        self._skip = 0
        rows = self._rows()
        # Among the words on nodes or edges, NA may be sodium.
        no_words = all(is_number(field) or field == "NA" for fields in rows[1:] for field in fields)
        na_is_missing = no_words or self.kind not in SKIPPABLE
        for row, fields in enumerate(rows):
            if any(field.lower() in _MISSING or (na_is_missing and field == "NA") for field in fields):
                raise self.error(row, "a label is missing. Give it a value.")
        numeric = np.array([[is_number(field) for field in fields] for fields in rows[1:]])
        for column in numeric.T if len(numeric) else ():
            if 0.5 < column.mean() < 1:
                raise self.error(
                    int(np.argmin(column)) + 1, "a word stands among numeric labels. Correct it."
                )
        return text_array([field for fields in rows for field in fields]).reshape(len(rows), -1)

    def drop_header(self) -> None:
        self._skip += 1
