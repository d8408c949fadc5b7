"""Choose the reader of each path, and join what they give."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ._files import format_of
from ._messages import listing
from ._source import Row, Source, columns_named
from ._structures import files_in, read_sdf, read_swc, read_tu
from ._tables import read_table

_TU_TARGETS = ("_graph_labels.txt", "_graph_attributes.txt")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, KeyError, OSError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if path.name in str(error):
            raise
        raise ValueError(f"{path} is damaged, cut short, or not what its name says: {error}") from None


def _read(path: Path, smiles: str | None) -> Source:
    if not (path.is_file() or path.is_dir()):
        raise FileNotFoundError(f"There is no ordinary file or folder {path}.")
    if path.is_dir() or path.suffix.lower() == ".zip":
        files = files_in(path)
        if neurons := {name: file for name, file in files.items() if name.lower().endswith(".swc")}:
            return read_swc(path, neurons)
        if any(name.lower().endswith("_a.txt") for name in files):
            return read_tu(path, labelled=any(name.lower().endswith(_TU_TARGETS) for name in files))
        if path.is_dir() or len(files) != 1:
            raise ValueError(f"{path} holds no SWC files and no TU set. Name each file to read.")
        (path,) = files.values()
    if path.suffix.lower() == ".swc":
        return read_swc(path, {path.name: path})
    return read_sdf(path) if format_of(path) in (".sdf", ".sd", ".mol") else read_table(path, smiles)


def read_inputs(paths: Sequence[Path], smiles: str | None) -> Source:
    """Return the rows of all paths. Each file's columns are matched by its own header."""
    sources = []
    for path in paths:
        with _naming(path):
            sources.append(_read(path, smiles))
    first, renamings = sources[0], []
    columns: list[str] = []
    if len({source.smiles is None for source in sources}) > 1:
        raise ValueError("Some of these files hold molecules, and some other graphs. Give one kind.")
    if smiles is not None and smiles.strip().lower() not in {str(s.smiles).strip().lower() for s in sources}:
        raise ValueError("--smiles is for tables, and these files hold their own structures. Leave it out.")
    for source in sources:
        known = [name for name in columns if name not in source.columns]
        names = {name: next(iter(columns_named(name, known)), name) for name in source.columns}
        renamings.append(names)
        columns += [name for name in names.values() if name not in columns]

    def rows() -> Iterator[Row]:
        for path, source, names in zip(paths, sources, renamings):
            with _naming(path):
                for row in source.rows():
                    yield row._replace(cells={names[name]: cell for name, cell in row.cells.items()})

    types = dict(set.intersection(*(set(source.types.items()) for source in sources)))
    remarks = [remark for source in sources for remark in source.remarks]
    for path, names in zip(paths, renamings):
        if absent := [name for name in columns if name not in names.values()]:
            remarks.append(f"{path} lacks the columns {listing(absent)}, so its rows have gaps there.")
    return replace(first, columns=columns, rows=rows, remarks=remarks, types=types)
