"""Save a running fit, so that it can be taken up again."""

import hashlib
import io
import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from skorch.callbacks import Callback

from .._core.objects import digest
from .._core.state import FORMAT_VERSION, check_format
from ._snapshot import as_arrays, as_tensors, momentum_of, plain_history

_DIGEST_SIZE = hashlib.sha256().digest_size
_ABANDONED_AFTER = 3600  # Seconds. No save takes so long.


def _without_fitted_state(value: Any) -> Any:
    if isinstance(value, Callback):
        return type(value), {name: part for name, part in vars(value).items() if not name.endswith("_")}
    return value


def identity_of(arguments: Any) -> str:
    """Hash arguments alike in every process, and differently if what they do differs."""
    return digest(arguments, _without_fitted_state)


class Checkpointer(Callback):
    """One file for each combination of data and arguments, so the fits of a search can share a folder.

    A file is the SHA-256 of its contents, followed by these as ``torch.save`` writes them.
    """

    def __init__(self, folder: Any, every: int, identity: Any) -> None:
        self.every = every
        try:
            self.path = Path(folder).expanduser() / f"fit-{identity_of(identity)}.pt"
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()
        except (OSError, TypeError) as error:
            raise ValueError(
                f"checkpoint_dir={folder!r} must be a folder that can be written: {error}"
            ) from error
        for part in self.path.parent.glob("fit-*.part"):  # What killed saves left behind.
            with suppress(OSError):
                if (
                    part.name.startswith(self.path.stem)
                    or time.time() - part.stat().st_mtime > _ABANDONED_AFTER
                ):
                    part.unlink()

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        data = self.path.read_bytes()
        checksum, contents = data[:_DIGEST_SIZE], data[_DIGEST_SIZE:]
        if hashlib.sha256(contents).digest() != checksum:
            raise ValueError(f"The checkpoint {self.path} is damaged. Delete it to start again.")
        saved = torch.load(io.BytesIO(contents), weights_only=True)
        check_format(saved.get("format_version"), f"The checkpoint {self.path}")
        return as_arrays(saved)

    def save(self, net: Any, *, finished: bool) -> None:
        saved = {
            "format_version": FORMAT_VERSION,
            "seed": net.plan.seed,
            "finished": finished,
            "network": net.module_.state_dict(),
            "history": plain_history(net.history),
            "momentum": momentum_of(net),
        }
        torch.save(as_tensors(saved), contents := io.BytesIO())
        part = self.path.with_suffix(f".{uuid.uuid4().hex}.part")
        try:
            part.write_bytes(hashlib.sha256(contents.getbuffer()).digest() + contents.getvalue())
            with suppress(FileNotFoundError):  # The same fit started elsewhere, and cleared it away.
                os.replace(part, self.path)
        finally:
            part.unlink(missing_ok=True)

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        if len(net.history) % self.every == 0:
            self.save(net, finished=False)
