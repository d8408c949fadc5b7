"""What the user sees of a running fit, and how they stop it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skorch.callbacks import Callback
from tqdm.auto import tqdm


@contextmanager
def noting_interrupts(net: Any) -> Iterator[None]:
    """Raise again the Ctrl-C that skorch swallows, since its early stopping raises the same exception."""
    before = signal.getsignal(signal.SIGINT)
    usable = callable(before) and threading.current_thread() is threading.main_thread()

    def handler(number: int, frame: Any) -> None:
        try:
            before(number, frame)  # type: ignore[operator, misc]
        except KeyboardInterrupt:
            net.interrupted_ = True
            raise

    if usable:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if usable:
            signal.signal(signal.SIGINT, before)
    if net.interrupted_:
        raise KeyboardInterrupt


class EpochBar(Callback):
    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.bar_ = tqdm(total=net.last_epoch_, initial=len(net.history), desc="training", unit="epoch")

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        self.bar_.set_postfix(
            {key: net.history[-1][key] for key in ("train_loss", "valid_loss") if key in net.history[-1]},
            refresh=False,
        )
        self.bar_.update()

    def on_train_end(self, net: Any, **kwargs: Any) -> None:
        self.bar_.close()
        del self.bar_
