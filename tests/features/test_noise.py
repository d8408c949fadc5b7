"""Rounding noise must never become a signal, whatever the units and the precision."""

import networkx as nx
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sk_perslay as skp

NORMALISED = {
    "centred": lambda x: x - x.mean(),
    "standardised": lambda x: (x - x.mean()) / x.std(),
    "shares": lambda x: x / x.sum(),
    "unit range": lambda x: x / np.ptp(x) - x.min() / np.ptp(x),
}
CONSTANT = {"centred": "sum mean", "standardised": "sum mean std", "shares": "sum", "unit range": "min max"}


def with_values(graph, values):
    graph = graph.copy()
    nx.set_node_attributes(graph, dict(enumerate(np.reshape(values, (-1, 1)))), "attributes")
    return graph


def trees(count, normalise, dtype=np.float64, unit=1.0):
    rng = np.random.default_rng(0)
    graphs = [nx.random_labeled_tree(int(rng.integers(4, 20)), seed=seed) for seed in range(count)]
    return [with_values(g, normalise(rng.normal(7, 1, len(g)).astype(dtype)) * dtype(unit)) for g in graphs]


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", NORMALISED)
def test_a_statistic_that_is_constant_up_to_rounding_is_constant(kind, dtype, unit):
    train = trees(30, NORMALISED[kind], dtype, unit)
    other = trees(40, NORMALISED[kind], np.float32, unit)
    for statistics in ("summary", "sums"):
        step = skp.PooledAttributes(statistics=statistics).fit(train)
        spread = np.ptp(step.transform(train + other), axis=0)
        constant = {name.split("_")[-1] for name in step.get_feature_names_out()[spread == 0]}
        assert constant == set(CONSTANT[kind].split()) & {
            n.split("_")[-1] for n in step.get_feature_names_out()
        }


def test_true_values_stay_exact_beside_noise_and_on_a_large_offset():
    train = trees(30, NORMALISED["centred"])
    charged = with_values(nx.path_graph(3), [0.5, -0.25, -0.24])
    assert skp.PooledAttributes(statistics="sums").fit(train).transform([charged])[0, 2] == pytest.approx(
        0.01
    )
    stamps = trees(30, lambda x: 1.7e9 + x)
    means = [np.mean([value for _, value in graph.nodes(data="attributes")]) for graph in stamps]
    np.testing.assert_allclose(skp.PooledAttributes().fit_transform(stamps)[:, 2], means, rtol=1e-14)


@pytest.mark.parametrize("make", [skp.GraphRegressor, skp.PerslayRegressor])
def test_centred_attributes_predict_alike_in_float32(make):
    model = make(random_state=0)
    if make is skp.PerslayRegressor:
        inputs = skp.make_graph_classifier()["inputs"]
        inputs.transformer_list.append(("sums", skp.PooledAttributes(statistics="sums")))
        model = make_pipeline(inputs, model.set_params(max_epochs=20))
    double, single = (trees(60, NORMALISED["centred"], dtype) for dtype in (np.float64, np.float32))
    model.fit(double[:40], [len(graph) for graph in double[:40]])
    np.testing.assert_allclose(model.predict(single[40:]), model.predict(double[40:]), atol=1e-2)


def test_an_ion_among_neutral_molecules_gets_an_ordinary_answer():
    Chem = pytest.importorskip("rdkit.Chem")
    smiles = [f"{'C' * length}{end}" for length in range(1, 9) for end in ("O", "N", "C(=O)O", "Cl", "C=O")]
    molecules = [Chem.AddHs(Chem.MolFromSmiles(text)) for text in [*smiles, "CC(=O)[O-]"]]
    X, y = skp.Graphs.from_rdkit(molecules), [-0.5 * text.count("C") for text in smiles]
    assert -5 < skp.GraphRegressor(random_state=0).fit(X[:-1], y).predict(X[-1:])[0] < 1


def balanced(seed, dtype, total):
    """Return a matrix without a diagonal whose rows all sum to ``total``."""
    rng, n = np.random.default_rng(seed), 7
    upper = np.triu_indices(n, 1)
    incidence = (np.arange(n)[:, None] == upper[0]) * 1.0 + (np.arange(n)[:, None] == upper[1])
    weights = rng.normal(0, 0.1, len(upper[0]))
    matrix = np.zeros((n, n))
    matrix[upper] = weights - np.linalg.pinv(incidence) @ (incidence @ weights - total)
    return (matrix + matrix.T).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_weights_that_cancel_leave_nothing(dtype):
    for total in (0, 1):
        X = [balanced(seed, dtype, total) for seed in range(5)]
        assert not len(
            make_pipeline(skp.NodeFiltration("strength"), skp.GraphPersistence()).fit_transform(X).points
        )
    graphs = [nx.from_numpy_array(balanced(seed, dtype, 0)) for seed in range(5)]
    for graph in graphs:
        nx.set_node_attributes(graph, "a", "label")
    X = skp.Graphs.from_networkx(graphs, weight="weight")
    assert not skp.LabelPairWeights().fit_transform(X).any()
    assert ((skp.WeightSpectrum(7).transform(X) != 0).sum(1) == 6).all()  # The rows sum to 0, so one is 0.


def test_the_largest_eigenvalue_of_normalised_matrices_is_constant():
    X = [np.float32(balanced(seed, np.float64, 3) * 1e-5) for seed in range(40)]
    values = skp.WeightSpectrum(2).fit(X[:20]).transform(X)
    assert values[0, 0] == pytest.approx(3e-5) and (np.ptp(values, axis=0) > 0).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("backend", ["native", "gudhi"])
def test_diagrams_keep_the_same_points_in_any_unit_precision_and_offset(backend):
    rng = np.random.default_rng(0)
    graphs = [nx.gnp_random_graph(12, 0.25, seed=seed) for seed in range(20)]
    tenths = [rng.integers(1, 5, 12) for _ in graphs]  # Smoothed, many of them tie.
    steps = make_pipeline(skp.AttributeFiltration(steps=1), skp.GraphPersistence(backend=backend))

    def counts(convert):
        return steps.fit_transform([with_values(g, convert(v)) for g, v in zip(graphs, tenths)]).n_points

    expected = counts(lambda v: v * 1.0)
    for convert in (
        lambda v: v * 1e-13,
        lambda v: v * 1e9 / 7,
        lambda v: np.float32(v / 10),
        lambda v: v + 1e6,
    ):
        np.testing.assert_array_equal(counts(convert), expected)


def test_cells_are_cut_at_the_same_places_in_float32():
    rng = np.random.default_rng(0)
    graphs = [nx.gnp_random_graph(12, 0.3, seed=seed) for seed in range(20)]
    tenths = [rng.integers(-4, 5, 12) / 10 for _ in graphs]
    double, single = (
        skp.NodeCellCounts(random_state=0).fit_transform(
            [with_values(g, v.astype(dtype)) for g, v in zip(graphs, tenths)]
        )
        for dtype in (np.float64, np.float32)
    )
    np.testing.assert_array_equal(single, double)
