"""Print the speed and memory tables of docs/performance.md. Run it on an idle Linux machine.

The diagrams and the training are compared in this process, on one thread, after compilation.
"""

import argparse
from pathlib import Path

import numpy as np
from extremes import estimator, large, million, start
from front_door import front_door
from shared import SETS, Rows, timed
from threadpoolctl import threadpool_limits

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset

# The baseline's orientation, and its tolerance for points on the diagonal.
AS_GUDHI = {"orientation": "signed", "min_persistence": 1e-9, "min_relative_persistence": 0}


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.1f}x ({1e3 * ours:,.1f} ms against {1e3 * theirs:,.0f} ms)"


def diagrams_of(graphs: skp.Graphs, n_jobs: int | None = None) -> skp.Diagrams:
    heat = skp.HeatKernelSignature(10, n_jobs=n_jobs)
    return skp.GraphPersistence(**AS_GUDHI, n_jobs=n_jobs).transform(heat.transform(graphs))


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
        ours, result = timed(skp.GraphPersistence(**AS_GUDHI).transform, filtrations, repeats=7)
        theirs, expected = timed(
            lambda items: [extended_persistence(*item) for item in items], inputs, repeats=2
        )
        check_equal(expected, result)
        yield f"extended persistence, {name}", ratio(theirs, ours)
    for name, step in (("NCI1", 1), ("DD", 10), ("REDDIT-BINARY", 20)):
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
        yield f"heat kernel and diagrams, {name} ({len(graphs)} graphs)", ratio(theirs, ours)
    graphs = fetch_tudataset("DD").data
    (one, first), (two, second) = (
        timed(diagrams_of, graphs, 1, repeats=5),
        timed(diagrams_of, graphs, 2, repeats=5),
    )
    np.testing.assert_array_equal(first.points, second.points)
    yield "`n_jobs=2`, DD, identical output", ratio(one, two)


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


def step_against_floor(model: "skp.PerslayClassifier") -> str:
    weights, history = model.net_.module_.weights, model.history_
    step = np.median(history[1:, "dur"]) / history[-1, "train_batch_count"]
    floor = matrix_floor([weights[0].shape[1], *map(len, weights)], model.learn_transform)
    return f"{step / floor:.1f}x ({1e3 * step:.2f} ms against {1e3 * floor:.2f} ms)"


def training(args: argparse.Namespace) -> Rows:
    import torch
    from baselines import PaddedPerslay, torchperslay_epoch

    torch.set_num_threads(1)
    for name in ("NCI1", "PROTEINS"):
        X, y = fetch_tudataset(name, return_X_y=True)
        pipeline = skp.make_paper_classifier(0.1 if name == "PROTEINS" else 10, random_state=0)
        raw = pipeline[:-1].fit_transform(X)
        scaled = [(points - raw.points.min()) / np.ptp(raw.points) for points in raw.channel(0)]
        data = skp.Diagrams.from_arrays(scaled)
        model = pipeline[-1].set_params(reg_lambda=1e-8, scale_diagrams=False, device=args.device)
        network = model.set_params(max_epochs=2, lr=0.0).fit(data, y).net_.module_
        baseline = PaddedPerslay(
            network.perslay.transform.centers[0], list(network.weights), 1e-8, args.device
        )
        tensors = [torch.tensor(points, dtype=torch.float32, device=args.device) for points in scaled]
        codes = torch.tensor(np.unique(y, return_inverse=True)[1], device=args.device)
        with torch.no_grad():
            np.testing.assert_allclose(
                baseline.loss(tensors, codes).item(), model.history_[-1, "train_loss"], rtol=1e-4
            )
        theirs = timed(baseline.epoch, tensors, codes)[0]
        ours = timed(model.set_params(max_epochs=100, lr=1e-3).fit, data, y, repeats=2)[0] / 100
        yield (
            f"`fit` per epoch, {name}, {args.device}",
            ratio(theirs, ours),
        )
        if args.device == "cpu":
            yield f"a step against its matrix products, {name}", step_against_floor(model)
        theirs = timed(torchperslay_epoch(tensors, codes, list(network.weights)))[0]
        ours = timed(model.set_params(reg_lambda=0.0).fit, data, y, repeats=2)[0] / 100
        yield f"`fit` per epoch without the penalty, against torchperslay, {name}", ratio(theirs, ours)
    X, y = fetch_tudataset("NCI1", return_X_y=True)
    pipeline = skp.make_graph_classifier(random_state=0).set_params(classifier__device=args.device)
    yield (
        f"`make_graph_classifier().fit`, NCI1, {args.device}",
        f"{timed(pipeline.fit, X, y, repeats=2)[0]:.1f} s",
    )
    for learn in (False, True) if args.device == "cpu" else ():
        model = pipeline.set_params(classifier__learn_transform=learn, classifier__max_epochs=6).fit(X, y)[-1]
        label = f"{len(model.channels_)} channels, {'learned' if learn else 'fixed'} centres"
        yield f"its step against its matrix products, {label}", step_against_floor(model)


def main() -> None:
    parts = {
        part.__name__: part for part in (diagrams, training, estimator, front_door, start, large, million)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--device", default="cpu", help="for the training part")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds molecules/NAME.csv.gz")
    parser.add_argument("--baseline", type=Path, help="a checkout of another version, for `front_door`")
    molecules = ["lipo", "tox21", "peptides", "hiv"]
    parser.add_argument("--sets", nargs="+", choices=molecules, default=molecules, help="for `front_door`")
    parser.add_argument("--graphs", type=int, default=10**6, help="for the part `million`")
    args = parser.parse_args()
    diagrams_of(skp.datasets.make_graph_classification(5)[0])
    print("| Measurement | Result |\n|---|---|")
    for name in args.only:
        with threadpool_limits(1):
            for row in parts[name](args):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
