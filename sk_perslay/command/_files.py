"""Open compressed files, replace files whole, and store models."""

import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import skops.io
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression
from sklearn.utils.validation import check_is_fitted

import sk_perslay

from ._messages import listing


def format_of(path: Path) -> str:
    """Return the suffix in lower case, passing over that of a compression."""
    name = path.name.lower()
    return Path(Path(name).stem if infer_compression(name) else name).suffix


def open_file(path: Any, mode: str, like: Path | None = None, **options: Any) -> Any:
    """Open a member of a zip, or a file that is compressed as its name says, or the name of ``like``."""
    if isinstance(path, zipfile.Path):
        return path.open("rb") if "b" in mode else path.open("r", **options)
    compression = infer_compression((like or path).name.lower())
    return LocalFileSystem().open(str(path), mode, compression=compression, **options)


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse, before any work, what cannot be written or would overwrite another file of this call."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten. Choose another name.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is no ordinary file. Give the name of a file to write.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise ValueError(f"The folder of {path} does not exist, or cannot be written to.")
        taken.append(path.resolve())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, which takes the place of ``path`` only once it is whole."""
    path = path.resolve()
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save_model(model: Any, path: Path) -> None:
    with replacing(path) as draft:
        skops.io.dump(model, draft, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load_model(path: Path) -> Any:
    """Load what is made of our classes and those that skops trusts. No code of the file's is run."""
    try:
        unknown = skops.io.get_untrusted_types(file=path)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(
            f"{path} is no model in the format of skops, or it is damaged. Give a file that 'sk-perslay fit' "
            "or skops.io.dump wrote. A pickle is not loaded, since it can run any code."
        ) from None
    ours = [f"sk_perslay.{name}" for name in sk_perslay.__all__ if name[0].isupper()]
    if foreign := [name for name in unknown if name not in ours]:
        raise ValueError(f"{path} is not loaded: it refers to {listing(foreign)}, which could run any code.")
    model = skops.io.load(path, trusted=unknown)
    if not hasattr(model, "predict"):
        raise ValueError(f"{path} holds a {type(model).__name__}, which is no model.")
    check_is_fitted(model)
    return model
