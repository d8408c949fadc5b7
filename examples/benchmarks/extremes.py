"""The parts of speed.py that need a process of their own: the first run, memory, and large inputs."""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from shared import Rows, timed

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, make_graph_classification

MODELS = ("make_graph_classifier", "GraphClassifier")


def fresh(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn"), warnings.simplefilter, ("ignore",)) as pool:
        return pool.submit(function, *args).result()


def memory(field: str = "VmHWM") -> float:
    """Return this process's peak resident size in GB, or with "VmRSS" its present one."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e9


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def made(name: str, n_jobs: int | None = None) -> Any:
    model = getattr(skp, name)(n_jobs=n_jobs, random_state=0)
    return model.set_params(**{key: "cpu" for key in model.get_params() if key.endswith("device")})


def repeated_nci1(n: int) -> tuple[skp.Graphs, np.ndarray]:
    X, y = fetch_tudataset("NCI1", return_X_y=True)
    rows = np.arange(n) % len(y)
    return X[rows], y[rows]


def large_graph(kind: str, n: int) -> skp.Graphs:
    if kind == "grid":
        path = sp.eye_array(round(n**0.5), k=1)
        matrix = sp.kronsum(path, path)
    else:
        ends = np.random.default_rng(0).integers(n, size=(2, 2 * n))
        matrix = sp.triu(sp.coo_array((np.ones(2 * n), np.sort(ends, 0)), shape=(n, n)), 1)
    return skp.Graphs.from_adjacency([(matrix + matrix.T) > 0])


def start(args: argparse.Namespace) -> Rows:
    head = "import sk_perslay as skp; X, y = skp.datasets.fetch_tudataset('MUTAG', return_X_y=True)\n"
    jobs = {"diagrams": "skp.GraphPersistence().transform(skp.HeatKernelSignature().transform(X))"}
    jobs |= {f"a fitted `{name}`": f"skp.{name}().fit(X, y)" for name in MODELS}
    fetch_tudataset("MUTAG")

    def run(code: str, cache: str) -> None:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "CUDA_VISIBLE_DEVICES": ""}
        subprocess.run([sys.executable, "-c", head + code], env=environment, check=True, capture_output=True)

    for title, code in jobs.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (timed(run, code, cache, repeats=1)[0] for _ in range(2))
        yield f"a new interpreter to {title}", f"{cold / warm:.1f}x ({cold:.1f} s cold, {warm:.1f} s warm)"


def _nci1() -> list[float]:
    X, y = fetch_tudataset("NCI1", return_X_y=True)
    (theirs, _), (ours, model) = (timed(made(name, 2).fit, X, y, repeats=2) for name in MODELS)
    return [theirs, ours, np.median([timed(model.predict, X[[i]], repeats=1)[0] for i in range(0, 4000, 40)])]


def estimator(args: argparse.Namespace) -> Rows:
    theirs, ours, one = fresh(_nci1)
    yield (
        "`GraphClassifier.fit` over `make_graph_classifier`'s, NCI1",
        f"{ours / theirs:.1f}x ({ours:.1f} s against {theirs:.1f} s)",
    )
    yield "`GraphClassifier.predict`, one NCI1 graph", f"{1e3 * one:.0f} ms"


def _one_graph(title: str, kind: str, n: int) -> tuple[float, float]:
    X, step = large_graph(kind, n), skp.HeatKernelSignature(10)
    if title == "persistence":
        X = skp.Filtrations.from_values(X, [np.random.default_rng(0).random(X.n_nodes[0])])
        step = skp.GraphPersistence()
    forget_peak()
    step.transform(X)
    peak = memory()
    return timed(step.transform, X, repeats=5)[0], peak


def _with_grid(name: str) -> float:
    X, y = make_graph_classification(40, random_state=0)
    X, y = [*X, *large_graph("grid", 317**2)], np.r_[y, y[0]]
    return timed(made(name).fit, X, y, repeats=2)[0]


def _reddit() -> float:
    X, y = fetch_tudataset("REDDIT-BINARY", return_X_y=True)
    made("make_graph_classifier").fit(X, y).predict(X)
    return memory()


def large(args: argparse.Namespace) -> Rows:
    for title, kind, n in (
        ("persistence", "grid", 10**5),
        ("persistence", "random", 10**5),
        ("heat kernel", "grid", 10**4),
    ):
        (first, _), (second, peak) = (fresh(_one_graph, title, kind, size) for size in (n, 10 * n))
        yield (
            f"{title} of one {kind} graph, {n:,} to {10 * n:,} nodes",
            f"{second / first:.1f}x the time ({second:.2f} s), {peak:.2f} GB",
        )
    for name in MODELS:
        yield f"`{name}` fit, 40 small graphs and a 317 x 317 grid", f"{fresh(_with_grid, name):.1f} s"
    yield "`make_graph_classifier` fit and predict, REDDIT-BINARY", f"{fresh(_reddit):.2f} GB"


def _fit(n: int, predict: bool) -> tuple[float, float]:
    X, y = repeated_nci1(n)
    seconds, model = timed(made("make_graph_classifier", 2).fit, X, y, repeats=1)
    if predict:
        model.predict(X)
    return seconds, memory()


def _predict(n: int) -> tuple[float, float]:
    model, X = made("GraphClassifier", 2).fit(*repeated_nci1(4110)), repeated_nci1(n)[0]
    forget_peak()
    before = memory("VmRSS")
    return timed(model.predict, X, repeats=1)[0], memory() - before


def _fit_on_landmarks(n: int) -> tuple[float, float]:
    """Copies would be merged, so the graphs are generated."""
    return timed(made("GraphClassifier", 2).fit, *make_graph_classification(n, random_state=0), repeats=1)[
        0
    ], memory()


def million(args: argparse.Namespace) -> Rows:
    n, few = args.graphs, args.graphs // 10
    _, (_, least), (tenth, peak) = (fresh(_fit, size, True) for size in (few // 5, few // 5, few))
    yield (
        "`make_graph_classifier` fit and predict, each further graph",
        f"{(peak - least) * 1e6 / (few - few // 5):.1f} KB",
    )
    seconds, peak = fresh(_fit, n, False)
    yield f"`make_graph_classifier` fit, {n:,} graphs", f"{seconds:.0f} s, {peak:.1f} GB"
    yield f"its time for each graph, over that at {few:,}", f"{seconds / tenth / 10:.2f}x"
    yield (
        f"`GraphClassifier.fit`, {2 * few:,} graphs",
        "{:.0f} s, {:.1f} GB".format(*fresh(_fit_on_landmarks, 2 * few)),
    )
    yield (
        f"`GraphClassifier.predict`, {n:,} graphs",
        "{:.0f} s, {:.2f} GB beyond its input".format(*fresh(_predict, n)),
    )
