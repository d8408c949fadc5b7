"""Print the speed and memory table of docs/performance.md. Run it on an idle machine.

Every ratio compares two runs in this process, on one thread, after compilation.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from shared import SETS
from threadpoolctl import threadpool_limits

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset

Rows = Iterator[tuple[str, str, str]]


def timed(function: Callable[..., Any], *args: Any, repeats: int = 3) -> tuple[float, Any]:
    """Return the shortest time and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    return min(times), result


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.1f}x ({1e3 * ours:,.1f} ms against {1e3 * theirs:,.0f} ms)"


def diagrams_of(graphs: skp.Graphs, n_jobs: int | None = None) -> skp.Diagrams:
    heat = skp.HeatKernelSignature(10, n_jobs=n_jobs)
    return skp.GraphPersistence(orientation="signed", n_jobs=n_jobs).transform(heat.transform(graphs))


def check_equal(theirs: list, ours: skp.Diagrams) -> None:
    for lists, diagram in zip(theirs, ours, strict=True):
        for pairs, points in zip(lists, diagram, strict=True):
            expected = np.array([pair for _, pair in pairs]).reshape(-1, 2)
            np.testing.assert_allclose(
                np.sort(points @ [1, np.pi]), np.sort(expected @ [1, np.pi]), atol=1e-9
            )


def diagrams(args: argparse.Namespace) -> Rows:
    from baselines import extended_persistence, heat_kernel

    for name in SETS:
        filtrations = skp.HeatKernelSignature(10).transform(fetch_tudataset(name).data)
        inputs = [(item.graph.edges, item.values[:, 0].copy()) for item in filtrations]
        ours, result = timed(skp.GraphPersistence(orientation="signed").transform, filtrations, repeats=7)
        theirs, expected = timed(
            lambda items: [extended_persistence(*item) for item in items], inputs, repeats=2
        )
        check_equal(expected, result)
        yield f"extended persistence, {name}", "20x", ratio(theirs, ours)
    for name, target, step in (("NCI1", "12x", 1), ("DD", "15x", 10), ("REDDIT-BINARY", "50x", 20)):
        graphs = fetch_tudataset(name).data
        # An even sample in the order of size, on which both sides are timed.
        graphs = graphs[np.argsort(graphs.n_nodes, kind="stable")[step // 2 :: step]]
        inputs = [(graph.n_nodes, graph.edges) for graph in graphs]
        ours, result = timed(diagrams_of, graphs)
        theirs, expected = timed(
            lambda items: [extended_persistence(edges, heat_kernel(n, edges, 10)) for n, edges in items],
            inputs,
            repeats=1,
        )
        check_equal(expected, result)
        yield f"heat kernel and diagrams, {name} ({len(graphs)} graphs)", target, ratio(theirs, ours)
    graphs = fetch_tudataset("DD").data
    (one, first), (two, second) = (
        timed(diagrams_of, graphs, 1, repeats=5),
        timed(diagrams_of, graphs, 2, repeats=5),
    )
    np.testing.assert_array_equal(first.points, second.points)
    yield "`n_jobs=2`, DD, identical output", "1.7x", ratio(one, two)


def matrix_floor(sizes: list[int], input_gradient: bool) -> float:
    """Time the matrix products of one step, and nothing else."""
    products = []
    for layer, (n_in, n_out) in enumerate(zip(sizes, sizes[1:])):  # noqa: RUF007
        x, weight, slope = (
            np.random.rand(*shape).astype("f4") for shape in ((64, n_in), (n_out, n_in), (64, n_out))
        )
        products += [(x, weight.T), (slope.T, x), (slope, weight)][: 3 if layer or input_gradient else 2]
    outs = [a @ b for a, b in products]
    return timed(lambda: [np.dot(a, b, out) for (a, b), out in zip(products, outs)], repeats=300)[0]


def step_against_floor(model: skp.PerslayClassifier) -> str:
    weights, history = model.net_.module_.weights, model.history_
    step = np.median(history[1:, "dur"]) / history[-1, "train_batch_count"]
    floor = matrix_floor([weights[0].shape[1], *map(len, weights)], model.learn_transform)
    return f"{step / floor:.1f}x ({1e3 * step:.2f} ms against {1e3 * floor:.2f} ms)"


def training(args: argparse.Namespace) -> Rows:
    import torch
    from baselines import PaddedPerslay

    torch.set_num_threads(1)
    for name, target in (("NCI1", "8x"), ("PROTEINS", "20x")):
        X, y = fetch_tudataset(name, return_X_y=True)
        pipeline = skp.make_paper_classifier(0.1 if name == "PROTEINS" else 10, random_state=0)
        data, model = (
            pipeline[:-1].fit_transform(X),
            pipeline[-1].set_params(reg_lambda=1e-8, device=args.device),
        )
        network = model.set_params(max_epochs=2, lr=0.0).fit(data, y).net_.module_
        baseline = PaddedPerslay(
            network.perslay.transform.centers[0], list(network.weights), 1e-8, args.device
        )
        low, high = data.points.min(), data.points.max()
        tensors = [
            torch.tensor((points - low) / (high - low), dtype=torch.float32, device=args.device)
            for points in data.channel(0)
        ]
        codes = torch.tensor(np.unique(y, return_inverse=True)[1], device=args.device)
        with torch.no_grad():
            np.testing.assert_allclose(
                baseline.loss(tensors, codes).item(), model.history_[-1, "train_loss"], rtol=1e-4
            )
        theirs = timed(baseline.epoch, tensors, codes)[0]
        ours = timed(model.set_params(max_epochs=100, lr=1e-3).fit, data, y, repeats=2)[0] / 100
        yield (
            f"`fit` per epoch, {name}, {args.device}",
            target if args.device == "cpu" else "10x",
            ratio(theirs, ours),
        )
        if args.device == "cpu":
            yield f"a step against its matrix products, {name}", "", step_against_floor(model)
    X, y = fetch_tudataset("NCI1", return_X_y=True)
    pipeline = skp.make_graph_classifier(random_state=0).set_params(classifier__device=args.device)
    yield (
        f"`make_graph_classifier().fit`, NCI1, {args.device}",
        "60 s",
        f"{timed(pipeline.fit, X, y, repeats=2)[0]:.1f} s",
    )
    for learn in (False, True) if args.device == "cpu" else ():
        model = pipeline.set_params(classifier__learn_transform=learn, classifier__max_epochs=6).fit(X, y)[-1]
        label = f"{len(model.channels_)} channels, {'learned' if learn else 'fixed'} centres"
        yield f"its step against its matrix products, {label}", "", step_against_floor(model)


def peak_memory(code: str, *arguments: Any) -> float:
    """Run code in a fresh interpreter, and return its peak resident memory in GB (Linux)."""
    report = "\nprint([line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')][0])"
    command = [
        sys.executable,
        "-c",
        f"import pickle, sys, sk_perslay as skp\n{code}{report}",
        *map(str, arguments),
    ]
    return int(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]) * 1024 / 1e9


def large_graph(kind: str, n: int) -> skp.Graphs:
    import scipy.sparse as sp

    if kind == "grid":
        path = sp.eye_array(round(n**0.5), k=1)
        matrix = sp.kronsum(path, path)
    else:
        ends = np.random.default_rng(0).integers(n, size=(2, 2 * n))
        matrix = sp.triu(sp.coo_array((np.ones(2 * n), np.sort(ends, 0)), shape=(n, n)), 1)
    return skp.Graphs.from_adjacency([(matrix + matrix.T) > 0])


def scaling(args: argparse.Namespace) -> Rows:
    X, y = fetch_tudataset("NCI1", return_X_y=True)
    model = skp.make_paper_classifier(random_state=0).set_params(
        classifier__max_epochs=10, classifier__device="cpu"
    )
    costs = []
    for rows in (np.arange(len(y)), np.tile(np.arange(len(y)), 10)):
        graphs, labels = X[rows], y[rows]
        seconds = timed(lambda graphs, labels: model.fit(graphs, labels).predict(graphs), graphs, labels)[0]
        tracemalloc.start()
        model.fit(graphs, labels).predict(graphs)
        costs.append(np.array([seconds, tracemalloc.get_traced_memory()[1]]))
        tracemalloc.stop()
    yield (
        "ten times NCI1, graphs to predictions",
        "12x, 12x",
        "{:.1f}x the time, {:.1f}x the array memory".format(*costs[1] / costs[0]),
    )

    def filtered(graphs: skp.Graphs) -> skp.Filtrations:
        return skp.Filtrations.from_values(graphs, [np.random.default_rng(0).random(graphs.n_nodes[0])])

    for title, step, kind, n, target in (
        ("persistence", skp.GraphPersistence(), "grid", 10**5, "20x"),
        ("persistence", skp.GraphPersistence(), "random", 10**5, "20x"),
        ("heat kernel", skp.HeatKernelSignature(10), "grid", 10**4, "15x"),
    ):
        inputs = [large_graph(kind, size) for size in (n, 10 * n)]
        inputs = [filtered(graphs) for graphs in inputs] if title == "persistence" else inputs
        small, large = (timed(step.transform, data, repeats=5)[0] for data in inputs)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "job")).write_bytes(pickle.dumps((step, inputs[1])))
            memory = peak_memory(
                "step, data = pickle.load(open(sys.argv[1], 'rb')); step.transform(data)", path
            )
        result = f"{large / small:.1f}x the time ({large:.2f} s), {memory:.2f} GB"
        yield f"{title} of one {kind} graph, {n:,} to {10 * n:,} nodes", f"{target}, 1 GB", result
    code = "X, y = skp.datasets.fetch_tudataset('REDDIT-BINARY', return_X_y=True)\n"
    code += "skp.make_graph_classifier().set_params(classifier__device='cpu').fit(X, y).predict(X)"
    yield "`make_graph_classifier` fit and predict, REDDIT-BINARY", "1.5 GB", f"{peak_memory(code):.2f} GB"


def start(args: argparse.Namespace) -> Rows:
    head = "import sk_perslay as skp; X, y = skp.datasets.make_graph_classification(20, random_state=0)\n"
    for title, code in (
        ("diagrams", "skp.GraphPersistence().transform(skp.HeatKernelSignature().transform(X))"),
        ("a fitted pipeline", "skp.make_graph_classifier().set_params(classifier__device='cpu').fit(X, y)"),
    ):
        with tempfile.TemporaryDirectory() as cache:
            command, environment = (
                [sys.executable, "-c", head + code],
                {**os.environ, "NUMBA_CACHE_DIR": cache},
            )
            cold, warm = (
                timed(lambda c, e: subprocess.run(c, env=e, check=True), command, environment, repeats=1)[0]
                for _ in "cw"
            )
        yield f"from a new interpreter to {title}", "", f"{cold:.0f} s cold, {warm:.1f} s warm"


def main() -> None:
    parts = {part.__name__: part for part in (diagrams, training, scaling, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--device", default="cpu", help="for the training part")
    args = parser.parse_args()
    diagrams_of(skp.datasets.make_graph_classification(5)[0])
    print("| measurement | target | measured |\n|---|---|---|")
    for name in args.only:
        with threadpool_limits(1):
            for row in parts[name](args):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
