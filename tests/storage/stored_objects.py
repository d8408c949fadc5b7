"""One of everything that users store. Run this to write the files of a new format; never rewrite old ones."""

import sys
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import skops.io
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay._core.state import FORMAT_VERSION

SMALL = {"n_components": 3, "width": 4, "max_epochs": 4, "lr": 0.05, "device": "cpu", "random_state": 0}
ENDS = ("O", "/C=C/C", "/C=C\\C", "[C@H](N)O")
GRAPH_ESTIMATORS = (skp.GraphClassifier, skp.GraphRegressor)


def labelled_graphs():
    X, y = skp.datasets.make_graph_classification(16, random_state=0)
    graphs = [nx.relabel_nodes(graph.subgraph(range(9)), "n{}".format) for graph in X.to_networkx()]
    rng = np.random.default_rng(0)
    for graph in graphs:
        for data in graph.nodes.values():
            data.update(label=str(rng.choice(["C", "N"])), attributes=rng.random(2))
        for data in graph.edges.values():
            data.update(weight=rng.random(), kind=str(rng.choice(["-", "="])), length=rng.random())
    edges = {"weight": "weight", "edge_label": "kind", "edge_attributes": "length"}
    return skp.Graphs.from_networkx(graphs, **edges), np.array(["short", "long"])[y]


def build():
    """Return the inputs, and pairs of a fitted object and the name of its input."""
    graphs, y = labelled_graphs()
    filtrations = [
        skp.HeatKernelSignature(),
        skp.NodeFiltration(["degree", "pagerank"]),
        skp.EdgeFiltration("weight"),
        skp.LabelFiltration(),
        skp.AttributeFiltration(),
    ]
    features = [
        skp.FWLPersistence(1),
        skp.LaplacianSpectrum(3),
        skp.HeatKernelQuantiles(n_quantiles=3),
        skp.WeisfeilerLemanCounts(n_features=8),
        skp.PooledAttributes(),
        skp.WeightSpectrum(),
        skp.LabelPairWeights(sparse_output=True),
        skp.NodeCellCounts(n_partitions=1, random_state=0),
    ]
    unions = [skp.ChannelUnion([(type(s).__name__, s) for s in steps]) for steps in (filtrations, features)]
    inputs = {"graphs": graphs, "filtrations": skp.HeatKernelSignature().transform(graphs)}
    inputs["diagrams"] = skp.GraphPersistence().transform(inputs["filtrations"])
    inputs["features"] = unions[1].fit_transform(graphs)
    plain = skp.PerslayClassifier(**SMALL)
    models = [
        *((union, "graphs") for union in unions),
        (skp.GraphPersistence("both", merge=True), "filtrations"),
        (skp.CliquePersistence(), "filtrations"),
        (skp.PerslayClassifier(**SMALL, prior_fraction=0.5, callbacks=[skp.BoundTracker()]), "features"),
        (skp.PerslayClassifier(**SMALL, point_transform="mlp", point_weight="grid"), "diagrams"),
        (skp.PerslayVectorizer(n_components=3, random_state=0), "diagrams"),
        (skp.CertifiedClassifier(plain, random_state=0), "diagrams"),
        (skp.CertifiedClassifier(plain, method="pac-bayes", random_state=0), "diagrams"),
        (skp.CertifiedClassifier(plain, metric="balanced_accuracy", random_state=0), "diagrams"),
        (skp.PerslayClassifier(**SMALL, warm_start=True), "diagrams"),
        (skp.PerslayKernelClassifier(n_components=3, n_landmarks=4, random_state=0), "features"),
    ]
    models = [(model.fit(inputs[name], y), name) for model, name in models]
    models.append((skp.PerslayRegressor(**SMALL).fit(inputs["diagrams"], graphs.n_edges), "diagrams"))
    several = np.column_stack([graphs.n_edges % 2, np.where(np.arange(16) % 5, y == "long", np.nan)])
    for model in (skp.PerslayClassifier(**SMALL), skp.PerslayKernelRegressor(n_components=3, random_state=0)):
        models.append((model.fit(inputs["diagrams"], several), "diagrams"))
    pipeline = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), plain).fit(graphs, y)
    others = [skp.GeneralizationBoundScorer(), skp.TightestBound(), skp.TrainOnAll(), graphs[0]]
    rng = np.random.default_rng(0)
    inputs["molecules"] = skp.Graphs.from_smiles([f"{'C' * n}{end}" for n in range(1, 5) for end in ENDS])
    inputs["directed"] = skp.Graphs.from_adjacency(
        rng.integers(2, size=(16, 4, 4)) * (1 - np.eye(4)), directed=True
    )
    inputs["clouds"] = skp.Graphs.from_points(rng.random((16, 6, 2)))
    for name in ("molecules", "directed"):
        models.append(
            (skp.GraphRegressor(n_landmarks=12, random_state=0).fit(inputs[name], graphs.n_edges), name)
        )
    models.append(
        (
            skp.ChannelUnion([("alpha", skp.AlphaPersistence()), ("sizes", skp.ShapeQuantiles())]).fit(
                inputs["clouds"]
            ),
            "clouds",
        )
    )
    return {
        "inputs": inputs,
        "models": models,
        "graph_estimators": [kind(random_state=0).fit(graphs, several) for kind in GRAPH_ESTIMATORS],
        "others": [*others, skp.explain_prediction(pipeline, graphs[0])],
    }


def arrays_of(output):
    if isinstance(output, skp.Diagrams):
        return [output.points, output.offsets, output.features]
    return [output.values, output.edge_values] if isinstance(output, skp.Filtrations) else [output]


def behaviour(stored):
    """Return, as plain arrays, what each model answers and the bounds that it reports."""
    answers = []
    for model, name in stored["models"]:
        X = stored["inputs"][name]
        if isinstance(model, skp.CertifiedClassifier):
            bound = skp.generalization_bound(model, kind="certificate", n_candidates=3)
            answers.append(np.array([model.certificate_.value, bound.value, bound.valid]))
            answers += [array for layer in model._posterior_ or () for array in layer]
            model = model.estimator_
        method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
        answers += arrays_of(getattr(model, method)(X))
        if isinstance(model, skp.GraphRegressor):
            answers += [model.predict_interval(X), model.familiarity(X)]
        if hasattr(model, "history_"):
            answers.append(np.array(model.history_[:, "train_loss"]))
        has_bounds = isinstance(model, skp.PerslayClassifier) and not isinstance(model.classes_, list)
        if has_bounds and model.point_transform == "gaussian":
            kinds = ("theorem1", "rigorous")
            answers.append(np.array([skp.generalization_bound(model, kind=kind).log_raw for kind in kinds]))
    for model in stored.get("graph_estimators", ()):
        answers.append(np.array(getattr(model, "predict_proba", model.predict)(stored["inputs"]["graphs"])))
    return answers


if __name__ == "__main__":
    path = Path(__file__).with_name(f"format{FORMAT_VERSION}.joblib")
    if path.exists():
        sys.exit(f"{path} exists. Later releases must open it as it is.")
    everything = build()
    everything["expected"] = behaviour(everything)
    joblib.dump(everything, path, compress=9)
    skops.io.dump(everything, path.with_suffix(".skops"), compression=8)
