"""Wait for a long call in a way that answers Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")


def interruptibly(long: bool, function: Callable[..., T], *arguments: Any) -> T:
    """Make one call that cannot be cut into parts, and that releases the GIL.

    A long one runs in a thread of its own, so that Ctrl-C returns at once. That thread then
    finishes the call, and its result is dropped.
    """
    if not long:
        return function(*arguments)
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not future.done():
        wait([future], timeout=0.1)  # On Windows a wait without end is deaf to Ctrl-C.
    return future.result()
