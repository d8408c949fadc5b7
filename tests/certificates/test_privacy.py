"""A stored model tells nothing of ids, and nothing of any one held-out label."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import small_classifier
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

import sk_perslay as skp

GRAPHS, y = skp.datasets.make_graph_classification(40, random_state=0)


def with_ids(letter):
    ids = [f"{letter}{row:04}" for row in range(40)]
    rows = [(name, u, v) for name, graph in zip(ids, GRAPHS) for u, v in graph.edges.tolist()]
    edges = pd.DataFrame(rows, columns=["graph", "u", "v"])
    return skp.Graphs.from_edge_table(edges, graph="graph", source="u", target="v", ids=ids)


def of_diagrams(*last):
    return make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), *last)


def arrays_in(model):
    """Return all arrays that pickle writes."""
    found = []

    class Recorder(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray):
                found.append(value.tolist())
            return NotImplemented

    Recorder(io.BytesIO()).dump(model)
    return found


@pytest.mark.parametrize(
    "estimator",
    [
        skp.GraphClassifier(),
        of_diagrams(small_classifier(max_epochs=1)),
        of_diagrams(skp.PerslayVectorizer(n_components=2), DummyClassifier()),
    ],
    ids=["kernel", "network", "vectorizer"],
)
def test_the_stored_form_does_not_depend_on_the_ids(estimator):
    first, second = (
        skp.CertifiedClassifier(estimator, random_state=0).fit(X, y, groups=X.ids)
        for X in map(with_ids, "PQ")
    )
    np.testing.assert_equal(arrays_in(first), arrays_in(second))
    assert b"P00" not in pickle.dumps(first) and "P00".encode("utf-32-le") not in pickle.dumps(first)


def test_held_out_labels_leave_only_their_counts():
    model = skp.CertifiedClassifier(DummyClassifier(), random_state=0)
    stored = pickle.dumps(model.fit(GRAPHS, y, groups=range(40)))
    rest, shuffled = np.delete(np.arange(40), model.prior_indices_), y.copy()
    shuffled[rest] = np.roll(y[rest], 1)
    assert (shuffled != y).any() and pickle.dumps(model.fit(GRAPHS, shuffled, groups=range(40))) == stored
