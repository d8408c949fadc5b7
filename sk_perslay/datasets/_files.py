"""Find the files of one TU data set in a folder or a zip, and read them in place."""

import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath

REQUIRED = ("A", "graph_indicator")
SKIPPABLE = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
OPTIONAL = ("graph_labels", "graph_attributes", *SKIPPABLE)
_FILE_NAME = re.compile(rf"(.+?)_({'|'.join(REQUIRED + OPTIONAL)})\.txt", re.IGNORECASE)
_MAX_DEPTH = 4
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def _select(path: Path, members: list[str]) -> tuple[str, dict[str, str]]:
    """Return the name of the only data set among the members, and its file of each kind."""
    sets: dict[tuple[str, str], dict[str, str]] = {}
    for member in members:
        file = PurePosixPath(member.replace("\\", "/"))
        match = _FILE_NAME.fullmatch(file.name)
        if match and not file.name.startswith("._") and "__MACOSX" not in file.parts:
            kind = next(kind for kind in REQUIRED + OPTIONAL if kind.lower() == match[2].lower())
            files = sets.setdefault((str(file.parent), match[1].lower()), {})
            if kind in files:
                raise ValueError(f"{path} holds both {files[kind]} and {member}. Remove one.")
            files[kind] = member
    found = [files for files in sets.values() if files.keys() & REQUIRED]
    if len(found) > 1:
        examples = " and ".join(next(iter(files.values())) for files in found[:2])
        raise ValueError(
            f"{path} holds several data sets ({examples}). Give each a folder or zip of its own."
        )
    for kind in REQUIRED:
        if not found or kind not in found[0]:
            raise ValueError(f"{path} has no file NAME_{kind}.txt, which every TU data set needs.")
    return PurePosixPath(found[0]["A"].replace("\\", "/")).name[: -len("_A.txt")], found[0]


def _check_size(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(
            f"{path} holds {size:,} bytes of text, above max_bytes={max_bytes:,}. Raise it to go on."
        )


def read_files(path: Path, max_bytes: int) -> tuple[str, dict[str, tuple[str, bytes]]]:
    """Return the data set's name, and the name and content of its file of each kind."""
    if path.is_dir():
        found = (
            file for depth in range(_MAX_DEPTH) for file in path.glob("*/" * depth + "*") if file.is_file()
        )
        name, files = _select(path, [file.relative_to(path).as_posix() for file in found])
        _check_size(path, sum((path / file).stat().st_size for file in files.values()), max_bytes)
        return name, {kind: (str(path / file), (path / file).read_bytes()) for kind, file in files.items()}
    if not path.exists():
        raise FileNotFoundError(
            f"{path} does not exist. To get a public data set by name, use fetch_tudataset."
        )
    unreadable = (
        f"{path} is not a readable zip archive ({{}}). Get it again, or pass the folder of text files."
    )
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_ERRORS as error:
        raise ValueError(unreadable.format(error)) from None
    with archive:
        name, files = _select(path, archive.namelist())
        sizes = {file: archive.getinfo(file).file_size for file in files.values()}
        _check_size(path, sum(sizes.values()), max_bytes)
        contents = {}
        for kind, file in files.items():
            try:
                with archive.open(file) as stream:
                    # With a size, a member that understates its length is not inflated beyond it.
                    contents[kind] = (f"{path}:{file}", stream.read(sizes[file] + 1))
            except ZIP_ERRORS as error:
                raise ValueError(unreadable.format(error)) from None
    return name, contents
