"""Save a running fit, and take it up again."""

import os
import uuid
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from skorch.callbacks import Callback
from skorch.history import History

from .._core.state import FORMAT_VERSION, check_format


def plain_history(value: Any) -> Any:
    """Return skorch's history, or any part of it, as builtins."""
    if isinstance(value, dict):
        return {key: plain_history(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (
            [plain_history(item) for item in list.__iter__(value)]
            if isinstance(value, list)
            else plain_history(list(value))
        )
    return value.tolist() if isinstance(value, np.generic | np.ndarray | torch.Tensor) else value


def _identity(callback: Any) -> Any:
    """Describe a callback by what stays the same from one process to the next."""
    if isinstance(callback, tuple | list):
        return [_identity(part) for part in callback]
    if isinstance(callback, Callback):
        arguments = {key: _identity(value) for key, value in vars(callback).items() if not key.endswith("_")}
        return type(callback).__qualname__, arguments
    if callback is None or isinstance(callback, str | int | float):
        return callback
    return getattr(callback, "__qualname__", type(callback).__qualname__)


class Checkpointer(Callback):
    """One file for each combination of data and arguments, so the fits of a search can share a folder."""

    def __init__(self, folder: Any, every: int, callbacks: Any, identity: Any) -> None:
        self.path = Path(folder).expanduser() / f"fit-{joblib.hash((_identity(callbacks), identity))}.pt"
        self.every = every

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            saved = torch.load(self.path, weights_only=True)
        except Exception as error:
            raise ValueError(
                f"The checkpoint {self.path} cannot be read. Delete it to start again."
            ) from error
        check_format(saved.get("format_version"), f"The checkpoint {self.path}")
        return saved

    @staticmethod
    def restore(net: Any, saved: dict[str, Any]) -> None:
        for part in ("module_", "criterion_", "optimizer_"):
            getattr(net, part).load_state_dict(saved[part])
        net.history = History(saved["history"])

    def save(self, net: Any, *, finished: bool) -> None:
        saved = {part: getattr(net, part).state_dict() for part in ("module_", "criterion_", "optimizer_")}
        saved.update(
            format_version=FORMAT_VERSION,
            seed=net.seed,
            finished=finished,
            history=plain_history(net.history),
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(f".{uuid.uuid4().hex}.part")
        try:
            torch.save(saved, partial)
            os.replace(partial, self.path)
        finally:
            partial.unlink(missing_ok=True)

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        if len(net.history) % self.every == 0:
            self.save(net, finished=False)
