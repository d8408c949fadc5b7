"""What the benchmarks share: their flags, runs that resume, and Markdown tables."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import joblib
import numpy as np
from tqdm.auto import tqdm

PAPER_SETS = ["MUTAG", "DHFR", "IMDB-BINARY", "PROTEINS", "NCI1"]
SETS = [*PAPER_SETS, "ENZYMES", "DD", "REDDIT-BINARY"]

Rows = Iterator[tuple[str, str]]


def timed(function: Callable[..., Any], *args: Any, repeats: int = 3) -> tuple[float, Any]:
    """Return the shortest time and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    return min(times), result


def parser(description: str | None, datasets: list[str] | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    if datasets:
        result.add_argument("--datasets", nargs="+", default=datasets, help="names for fetch_tudataset")
    result.add_argument("--jobs", type=int, default=-1)
    result.add_argument(
        "--cache", help="a folder that keeps finished runs; empty it when the library changes"
    )
    return result


def run_all(function: Callable[..., Any], calls: list[tuple], args: argparse.Namespace) -> dict[tuple, Any]:
    job = joblib.delayed(joblib.Memory(args.cache, verbose=0).cache(function))
    results = joblib.Parallel(n_jobs=args.jobs, return_as="generator", batch_size=1)(
        job(*call) for call in calls
    )
    return dict(zip(calls, list(tqdm(results, total=len(calls), unit="run"))))


def mean_and_error(fractions: Any) -> str:
    values = 100 * np.asarray(fractions)
    return f"{values.mean():.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}"


def print_table(header: list[str], rows: Iterable[list[Any]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()
