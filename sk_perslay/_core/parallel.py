"""Threads: ours for the kernels, and limits on those of other libraries."""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import effective_n_jobs
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

T = TypeVar("T")


def _in_threads(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], n_threads: int) -> Iterator[T]:
    """Run the tasks under the caller's settings. joblib's pool polls, which costs 10 ms a call."""
    context, settings = contextvars.copy_context(), get_config()

    def run(task: tuple[Any, ...]) -> T:
        with config_context(**settings):
            return context.copy().run(function, *task)

    with ThreadPool(n_threads) as pool:
        yield from pool.imap(run, tasks)


def iterate_tasks(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order. Ctrl-C is answered between tasks."""
    results: Any
    if len(tasks) < 2 or effective_n_jobs(n_jobs) == 1:
        results = (function(*task) for task in tasks)
    else:
        results = _in_threads(function, tasks, min(effective_n_jobs(n_jobs), len(tasks)))
    return iter(tqdm(results, total=len(tasks), desc=progress, unit="part") if progress else results)


def run_tasks(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], **options: Any) -> list[T]:
    """Return all that `iterate_tasks` yields."""
    return list(iterate_tasks(function, tasks, **options))


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def blas_threads(n_threads: int) -> Iterator[None]:
    """Fix the BLAS thread count, on which rounding depends.

    The count belongs to the process, so with several threads inside, the last one out restores it.
    """
    with _lock:
        _limits.append(_controller().limit(limits=n_threads))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def _start_afresh() -> None:
    """A forked child has none of the other threads, so nobody would release what they held."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
