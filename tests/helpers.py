"""Inputs and comparisons that several test files use."""

import json
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from skorch.callbacks import Callback

import sk_perslay as skp
from sk_perslay.datasets import load_tudataset

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("SK_PERSLAY_SHARED", ROOT.parent / "shared"))


def shared_file(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not in {SHARED}; set SK_PERSLAY_SHARED to the folder that holds it")
    return SHARED / name


def real_data(name):
    return load_tudataset(shared_file(f"data/{name}.zip"), return_X_y=True)


def oracle_cases(section):
    return [
        (case["inp"], case["out"]) for case in json.loads(shared_file("oracles.json").read_text())[section]
    ]


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-10)


def random_graphs(count, seed=0, max_nodes=25):
    """Sparse and dense, connected or not, down to no nodes at all."""
    rng = np.random.default_rng(seed)
    sizes = [0, 1, 2, *rng.integers(3, max_nodes, count - 3)]
    return [
        nx.gnp_random_graph(int(n), rng.choice([1.2, 2.5, 8]) / max(n, 1), seed=int(rng.integers(1e9)))
        for n in sizes
    ]


def renumbered(graph, seed=0):
    nodes = list(graph.nodes(data=True))
    shuffled = nx.Graph()
    shuffled.add_nodes_from(nodes[i] for i in np.random.default_rng(seed).permutation(len(nodes)))
    shuffled.add_edges_from(graph.edges(data=True))
    return shuffled


def assert_same_points(a, b, atol=1e-9):
    """Compare two multisets of points, through their sorted projections on three directions."""
    a, b = (np.asarray(points, dtype=float).reshape(-1, 2) for points in (a, b))
    assert a.shape == b.shape
    directions = np.array([[1, 0, 0.61803], [0, 1, 0.38197]])
    np.testing.assert_allclose(np.sort(a @ directions, 0), np.sort(b @ directions, 0), rtol=0, atol=atol)


def assert_same_diagrams(first, second, atol=1e-9):
    assert len(first) == len(second)
    for a, b in zip(first, second):
        for x, y in zip(a, b, strict=True):
            assert_same_points(x, y, atol)


def diagrams_of(graphs):
    return skp.GraphPersistence().transform(skp.HeatKernelSignature().transform(graphs))


def random_diagrams(n=40, n_channels=2, n_features=0, n_classes=2, seed=0):
    """Points on both sides of the diagonal and some empty channels. The first channel shows the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    samples = [
        [(rng.random((rng.integers(1, 6), 2)) + 1.5 * label) / (1.5 * n_classes)]
        + [rng.random((rng.integers(0, 6), 2)) for _ in range(n_channels - 1)]
        for label in y
    ]
    return skp.Diagrams.from_arrays(samples, features=rng.normal(size=(n, n_features))), y


def small_classifier(**params):
    defaults = {
        "n_components": 6,
        "width": 16,
        "max_epochs": 15,
        "batch_size": 16,
        "lr": 0.01,
        "random_state": 0,
    }
    return skp.PerslayClassifier(**{**defaults, "device": "cpu", **params})


class Watcher(Callback):
    """Watching batches makes skorch's own loop and torch's autograd run."""

    def on_batch_end(self, net, **kwargs):
        pass
