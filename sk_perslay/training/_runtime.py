"""The state of the process around a fit: device, threads, Ctrl-C and the progress bar."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from skorch.callbacks import Callback
from tqdm.auto import tqdm

from .._core.parallel import blas_threads


def resolve_device(device: Any, *, fall_back: bool = False) -> str:
    name = str(device)
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"Unknown device={device!r}. Choose 'auto', 'cpu', 'cuda' or one such as 'cuda:1'.")
    if kind == "cuda" and not (torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count()):
        if fall_back:
            return "cpu"
        raise ValueError(
            f"device={name!r} was asked for, but torch finds no such CUDA device. Use 'cpu' or 'auto'."
        )
    return name if kind == "cuda" else "cpu"


@contextmanager
def fixed_threads(n_threads: int) -> Iterator[None]:
    """Rounding depends on the thread count, which joblib's workers change; so it is set here."""
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        with blas_threads(n_threads):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def noting_interrupts(net: Any) -> Iterator[None]:
    """Raise again the Ctrl-C that skorch swallows, since its early stopping raises the same exception."""
    before = signal.getsignal(signal.SIGINT)
    usable = callable(before) and threading.current_thread() is threading.main_thread()

    def handler(number: int, frame: Any) -> None:
        try:
            before(number, frame)  # type: ignore[operator, misc]
        except KeyboardInterrupt:
            net.interrupted = True
            raise

    if usable:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if usable:
            signal.signal(signal.SIGINT, before)
    if net.interrupted:
        raise KeyboardInterrupt


class EpochBar(Callback):
    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.bar_ = tqdm(total=net.max_epochs, initial=len(net.history), desc="training", unit="epoch")

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        self.bar_.set_postfix(
            {key: net.history[-1][key] for key in ("train_loss", "valid_loss") if key in net.history[-1]},
            refresh=False,
        )
        self.bar_.update()

    def on_train_end(self, net: Any, **kwargs: Any) -> None:
        self.bar_.close()
        del self.bar_
