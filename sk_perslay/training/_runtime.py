"""The device and the threads on which torch runs."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from .._core.parallel import blas_threads


class _Process:
    """What the threads of this process share."""

    def __init__(self, forked: bool = False) -> None:
        self.forked = forked
        # A CUDA graph must be captured with no other CUDA work beside it, so our threads take turns.
        self.cuda_lock = threading.RLock()
        self.random_lock = threading.RLock()
        self.threads_lock = threading.Lock()
        self.counts: dict[int, list[int]] = {}  # For each thread inside `fixed_threads`, its nested counts.
        self.outer_count = 1


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process, forked=True))


def _cuda_fault(name: str) -> str | None:
    """Say why torch cannot compute on this CUDA device."""
    if not torch.cuda.is_available() or int(name.partition(":")[2] or 0) >= max(torch.cuda.device_count(), 1):
        return "torch finds no such CUDA device"
    try:
        with _process.cuda_lock:
            torch.ones(1, device=name).add_(1).item()
    except (RuntimeError, AssertionError) as error:
        return f"this build of torch cannot run on the card ({str(error).splitlines()[0]})"
    return None


def resolve_device(device: Any, *, fall_back: bool = False) -> str:
    name = str(device)
    kind, _, index = name.partition(":")
    if name == "auto":
        if not torch.cuda.is_available():
            return "cpu"
        name, fall_back = "cuda", True
    elif kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"Unknown device={device!r}. Choose 'auto', 'cpu', 'cuda' or one such as 'cuda:1'.")
    if kind == "cpu":
        return "cpu"
    if (fault := _cuda_fault(name)) is None:
        return name
    if not fall_back:
        raise ValueError(f"device={name!r} was asked for, but {fault}. Use 'cpu' or 'auto'.")
    if torch.cuda.is_available():
        warnings.warn(f"The CPU is used, since {fault}. Pass device='cpu' to say so.", stacklevel=2)
    return "cpu"


@contextmanager
def fixed_threads(n_threads: int, device: Any = "cpu") -> Iterator[None]:
    """Surround all of our work in torch. Work on CUDA also waits here for its turn.

    Rounding depends on the thread count, which joblib's workers change; so it is set. A new
    thread inherits whichever count was set last, so only the first thread in knows the user's.
    A forked child gets one thread, since OpenMP would wait for ever for the parent's. A tensor
    whose device is not named is made on the CPU, whatever default the user has set.
    """
    with _process.threads_lock:
        inherited = torch.get_num_threads()
        if not _process.counts:
            _process.outer_count = inherited
        mine = _process.counts.setdefault(threading.get_ident(), [_process.outer_count])
        mine.append(1 if _process.forked else n_threads)
        torch.set_num_threads(mine[-1])
    try:
        with (
            _process.cuda_lock if str(device).startswith("cuda") else nullcontext(),
            nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"),
            blas_threads(n_threads),
        ):
            yield
    finally:
        with _process.threads_lock:
            mine.pop()
            torch.set_num_threads(mine[-1])
            if len(mine) == 1:
                _process.counts.pop(threading.get_ident(), None)


@contextmanager
def seeded_globally(seed: int, device: Any = "cpu") -> Iterator[None]:
    """Seed torch's global generator, from which a user's modules draw, and put its state back after."""
    cards = [torch.device(device)] if str(device).startswith("cuda") else []
    with _process.random_lock, torch.random.fork_rng(cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            with torch.cuda.device(card):
                torch.cuda.manual_seed(seed)
        yield
