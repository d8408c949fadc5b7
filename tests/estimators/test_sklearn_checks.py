"""scikit-learn's checks feed matrices, so they run on subclasses that turn each row into our input."""

import networkx as nx
import numpy as np
import pytest
from sklearn.base import TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks as checks
from sklearn.utils.validation import check_is_fitted, validate_data

import sk_perslay as skp


class OnRows:
    def _rows(self, X, reset):
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, dtype=np.float64)
        return [[[[value, -value]] for value in row] for row in X]

    def _forget(self):
        kept = {
            key: value for key, value in vars(self).items() if key in ("n_features_in_", "feature_names_in_")
        }
        super()._forget()
        vars(self).update(kept)

    def _fit(self, X, y, sample_weight, *, partial, **options):
        rows = self._rows(X, not (partial and hasattr(self, "net_")))
        return super()._fit(rows, y, sample_weight, partial=partial, **options)

    def _outputs(self, X, n_layers=None):
        return super()._outputs(self._rows(X, False), n_layers)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class RowClassifier(OnRows, skp.PerslayClassifier):
    pass


class RowRegressor(OnRows, skp.PerslayRegressor):
    pass


class RowVectorizer(OnRows, skp.PerslayVectorizer, TransformerMixin):
    def fit(self, X, y=None):
        return skp.PerslayVectorizer.fit(self, self._rows(X, True))

    def transform(self, X):
        return skp.PerslayVectorizer.transform(self, self._rows(X, False))


SMALL = {"n_components": 8, "width": 32, "max_epochs": 40, "lr": 0.01, "device": "cpu"}
# As for scikit-learn's own SGDClassifier. test_weights checks what weights do instead.
STOCHASTIC = {
    "check_sample_weight_equivalence_on_dense_data": "a weight is no repeat in shuffled batches with dropout",
    "check_sample_weight_equivalence_on_sparse_data": "nor is it in a random split",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "at_least"),
    [
        (RowClassifier(**SMALL), 60),
        (RowRegressor(**SMALL), 52),
        (RowVectorizer(n_components=3), 42),
        (skp.CertifiedClassifier(LogisticRegression(), prior_fraction=0.8), 48),
    ],
    ids=lambda value: type(value).__name__,
)
def test_full_set_of_checks(estimator, at_least):
    results = checks.check_estimator(estimator, expected_failed_checks=STOCHASTIC, on_fail=None)
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}
    assert sum(result["status"] == "passed" for result in results) >= at_least


def labelled_graphs():
    graphs = [nx.cycle_graph(5), nx.path_graph(4), nx.Graph()]
    for graph in graphs:
        for node, data in graph.nodes(data=True):
            data.update(label=node % 2, attributes=[node / 2], positions=(node, node**2), root=node == 0)
    return graphs


GRAPH_STEPS = [
    skp.HeatKernelSignature(),
    skp.NodeFiltration(),
    skp.EdgeFiltration(),
    skp.LabelFiltration(),
    skp.AttributeFiltration(),
    skp.FunctionFiltration(nx.triangles),
    skp.FWLPersistence(),
    skp.LaplacianSpectrum(),
    skp.HeatKernelQuantiles(),
    skp.WeisfeilerLemanCounts(),
    skp.PooledAttributes(),
    skp.RootFiltration(),
    skp.AlphaPersistence(),
    skp.ShapeQuantiles(),
    skp.LabelDistances(),
    skp.SurroundingSums(16, random_state=0),
    skp.ChannelUnion([("heat", skp.HeatKernelSignature())]),
]
STEPS = [*GRAPH_STEPS, skp.GraphPersistence(), skp.CliquePersistence()]


@pytest.mark.parametrize(
    "estimator",
    [*STEPS, skp.PerslayClassifier(), skp.PerslayRegressor(), skp.PerslayVectorizer()],
    ids=lambda estimator: type(estimator).__name__,
)
def test_checks_that_need_no_data(estimator):
    for name in (
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "mixin_order",
        "valid_tag_types",
    ):
        getattr(checks, f"check_{name}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize("step", STEPS, ids=lambda estimator: type(estimator).__name__)
def test_protocol_of_the_steps_on_graphs(step):
    import pickle

    import joblib
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline

    graphs = labelled_graphs()
    data = graphs if step in GRAPH_STEPS else skp.HeatKernelSignature().transform(graphs)
    before, fitted = joblib.hash(step.get_params()), clone(step)
    expected = joblib.hash(fitted.fit_transform(data))
    assert joblib.hash(fitted.get_params()) == before
    assert joblib.hash(make_pipeline(clone(step)).fit(data).transform(data)) == expected
    assert joblib.hash(pickle.loads(pickle.dumps(fitted)).transform(data)) == expected
    assert [len(fitted.transform(part)) for part in (data[2:], data[:0])] == [1, 0]
