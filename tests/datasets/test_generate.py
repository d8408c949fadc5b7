import joblib
import networkx as nx
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

from sk_perslay.datasets import make_graph_classification


def test_counts_do_not_tell_the_classes_apart():
    X, y = make_graph_classification(4000, random_state=0)
    assert set(X.n_edges - X.n_nodes + 1) == {2, 3, 4, 5}
    assert (
        cross_val_score(HistGradientBoostingClassifier(max_iter=10), np.c_[X.n_nodes, X.n_edges], y).mean()
        < 0.53
    )


def test_cycles_do(generated):
    graphs, y = generated[0].to_networkx(), generated[1]
    assert all(map(nx.is_connected, graphs))
    girth = np.array([nx.girth(graph) for graph in graphs])
    assert girth[y == 0].max() <= 4 and girth[y == 1].mean() > 4.5


def test_noise_changes_only_the_labels():
    (clean, y), (noisy, flipped) = (
        make_graph_classification(3000, flip_y=p, random_state=1) for p in (0, 0.2)
    )
    assert joblib.hash(clean) == joblib.hash(noisy)
    assert (y != flipped).mean() == pytest.approx(0.2, abs=0.025)
