"""Read the files that hold graphs themselves: SDF, SWC and TU sets."""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..containers import Graphs, import_rdkit
from ..datasets import load_tudataset
from ._source import Row, Source, columns_named
from ._tables import lines_of

_PROPERTY = re.compile(r"^>[^<\n]*<(.+?)>.*\n((?:.*\S.*\n)*)", re.MULTILINE)


def _records(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each record's molecule block and its properties. RDKit would lose those of a broken record."""
    lines: list[str] = []
    for line in chain(lines_of(path), ["$$$$"]):
        if not line.startswith("$$$$"):
            lines.append(line.rstrip("\r\n") + "\n")
            continue
        if (text := "".join(lines)).strip():
            block, end, rest = text.partition("\nM  END")
            properties = _PROPERTY.findall(rest if end else text)
            yield block + end, {name: value.rstrip("\n") for name, value in properties}
        lines = []


def _smiles_of(block: str) -> str | ValueError:
    rdkit = import_rdkit()
    with rdkit.rdBase.BlockLogs():
        molecule = rdkit.Chem.MolFromMolBlock(block)
    if molecule is None:
        return ValueError("its molecule block is malformed, or has an impossible valence")
    return rdkit.Chem.MolToSmiles(molecule)


def read_sdf(path: Path) -> Source:
    """The columns are each record's title, its structure as SMILES, and its properties."""
    if next(_records(path), None) is None:
        raise ValueError(f"{path} is empty.")
    properties = list({name: None for _, own in _records(path) for name in own})
    title = "record_title" if columns_named("name", properties) else "name"
    smiles = "record_smiles" if columns_named("smiles", properties) else "smiles"

    def rows() -> Iterator[Row]:
        for number, (block, own) in enumerate(_records(path), 1):
            item = _smiles_of(block)
            cells = {title: block.partition("\n")[0], smiles: item if isinstance(item, str) else "", **own}
            yield Row(f"{path.name}, record {number}", cells, item)

    remark = f"{path}: the molecules are those of the records. Coordinates count only for stereochemistry."
    return Source([title, smiles, *properties], rows, [remark], smiles)


def files_in(path: Path) -> dict[str, Any]:
    """Map the relative name of each file in a folder or a zip to its path. Hidden files are left out."""
    if path.is_dir():
        files = filter(Path.is_file, path.rglob("*"))
        found: dict[str, Any] = {file.relative_to(path).as_posix(): file for file in files}
    else:
        archive = zipfile.ZipFile(path)
        found = {name: zipfile.Path(archive, name) for name in archive.namelist() if not name.endswith("/")}
    return {name: found[name] for name in sorted(found) if "/." not in f"/{name}"}


def read_swc(path: Path, files: dict[str, Any]) -> Source:
    """The columns are each file's name, and that of its folder as the class."""

    def rows() -> Iterator[Row]:
        for name, file in files.items():
            try:
                item: Any = Graphs.from_swc([file])[0]
            except ValueError as error:
                item = error
            yield Row(name, {"file": name, "class": Path(name).parent.name or own_class}, item)

    # With classes in its subfolders, a file beside them has none.
    folder = path if path.is_dir() else path.parent
    own_class = "" if any("/" in name for name in files) else folder.resolve().name
    remark = f"{path}: {len(files):,} SWC file(s), each with the name of its folder as its class."
    return Source(["file", "class"], rows, [remark], targets=["class"])


def read_tu(path: Path, *, labelled: bool) -> Source:
    """The columns are each graph's number, and its targets if the set has any."""
    graphs, y = load_tudataset(path, return_X_y=True, target="auto" if labelled else None)
    y = np.reshape(y, (len(graphs), -1)) if labelled else np.empty((len(graphs), 0))
    targets = ["target"] if y.shape[1] == 1 else [f"target{place + 1}" for place in range(y.shape[1])]

    def rows() -> Iterator[Row]:
        for number, (graph, values) in enumerate(zip(graphs, y.tolist()), 1):
            cells = {"graph": str(number), **dict(zip(targets, map(str, values)))}
            yield Row(f"{path.name}, graph {number}", cells, graph)

    return Source(["graph", *targets], rows, [f"{path}: a TU set, {graphs}."], targets=targets)
