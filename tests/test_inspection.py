import networkx as nx
import numpy as np
import pytest
from helpers import small_classifier
from sklearn.pipeline import make_pipeline

import sk_perslay as skp


def planted(seed, has_cycle):
    """A tree with a tail of 8 nodes, which one more edge may close to a cycle. Values are random."""
    rng = np.random.default_rng(seed)
    graph = nx.random_labeled_tree(16, seed=seed)
    nx.add_path(graph, [0, *range(16, 24)])
    if has_cycle:
        graph.add_edge(16, 23)
    nx.set_node_attributes(graph, dict(enumerate(rng.random(24))), "attributes")
    return graph


def fitted(**params):
    y = np.arange(300) % 2
    model = make_pipeline(skp.AttributeFiltration(), skp.GraphPersistence(), small_classifier(**params))
    return model.fit([planted(seed, label) for seed, label in enumerate(y)], np.array(["tree", "cycle"])[y])


@pytest.mark.parametrize(
    "params", [{}, {"pooling": "max"}, {"pooling": "mean", "point_weight": "sigmoid", "prior_fraction": 0.5}]
)
def test_the_planted_cycle_is_found(params):
    model, hits = fitted(**params), 0
    for seed in range(1000, 1010):
        graph = planted(seed, True)
        found = skp.explain_prediction(model, graph)
        assert (found.label, found.rival) == ("cycle", "tree")
        assert found.margin == pytest.approx(abs(model.decision_function([graph])[0]), rel=1e-5)
        total = np.concatenate(found.points).sum()
        assert total == pytest.approx(found.margin - found.base_margin, abs=0.05)
        assert found.nodes.sum() == pytest.approx(total)
        on_cycle = sorted(range(16, 24), key=lambda node: graph.nodes[node]["attributes"])
        hits += set(found.nodes.argsort()[-2:]) == {on_cycle[0], on_cycle[-1]}
    assert hits == 10


def test_features_take_their_share_and_wrappers_are_seen_through(generated):
    X, y = generated
    model = skp.CertifiedClassifier(skp.make_graph_classifier(), random_state=0).fit(X, y)
    for graph in (X[0], nx.to_numpy_array(X[1].to_networkx()), nx.Graph()):
        found = skp.explain_prediction(model, graph)
        assert found.label == model.predict([graph])[0]
        total = np.concatenate(found.points).sum() + found.features.sum()
        assert total == pytest.approx(found.margin - found.base_margin, abs=0.02)
    with pytest.raises(TypeError, match="one graph"):
        skp.explain_prediction(model, X)
    with pytest.raises(TypeError, match="leads from graphs"):
        skp.explain_prediction(model.estimator_[-1], X[0])
