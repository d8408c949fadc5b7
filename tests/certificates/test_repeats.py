"""Copies of graphs get no false certificate, and graphs that recur by chance a useful one."""

import io
import pickle

import joblib
import networkx as nx
import numpy as np
import pytest
from helpers import ROOT, close, diagrams_of, small_classifier
from scipy.stats import beta
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.containers import as_graphs

RNG = np.random.default_rng(0)
X = skp.datasets.make_graph_classification(200, random_state=1)[0]
COINS = RNG.integers(2, size=200)  # Every model errs on half of new graphs.
REPLICATES = np.repeat(np.arange(200), RNG.integers(1, 5, 200))
METRICS = ["accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc"]


def memorising():
    return make_pipeline(skp.LaplacianSpectrum(), KNeighborsClassifier(1))


def test_training_molecules_in_another_spelling():
    Chem = pytest.importorskip("rdkit.Chem")
    smiles = [f"{'C' * n}C({side})c1ccc({end})cc1" for n in range(5) for side in "NOF" for end in "NOS"]
    model = skp.GraphClassifier(random_state=0).fit(skp.Graphs.from_smiles(smiles), COINS[:45])
    respelled = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, 1)[0] for text in smiles]
    for rows in (slice(None), slice(30)):
        assert not skp.certify(model, skp.Graphs.from_smiles(respelled[rows]), COINS[:45][rows]).valid


@pytest.mark.parametrize(
    "model",
    [
        skp.GraphClassifier(random_state=0),
        make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier(max_epochs=1)),
        memorising(),
        make_pipeline(skp.WeisfeilerLemanCounts(), KNeighborsClassifier(1)),
    ],
    ids=["graphs", "diagrams", "another library's model", "after counts"],
)
def test_some_rows_of_a_doubled_training_set_as_renumbered_matrices(model):
    doubled = np.repeat(np.arange(60), 2)
    model.fit(X[doubled].to_networkx(), COINS[doubled])
    matrices = [nx.to_numpy_array(graph, dtype=np.float32)[::-1, ::-1] for graph in X[:30].to_networkx()]
    bound = skp.certify(model, matrices, COINS[:30])
    assert not bound.valid and bound.value == 1 and "30 equal a training graph" in bound.reasons[0]


def test_a_pipeline_knows_its_training_networks_after_coarse_rounding():
    networks = [
        np.corrcoef(series) * (1 - np.eye(12))
        for series in np.random.default_rng(0).normal(size=(40, 12, 30))
    ]
    model = skp.make_graph_classifier(random_state=0).set_params(classifier__max_epochs=1)
    model.fit(skp.Graphs.from_adjacency(networks), COINS[:40])
    rounded = skp.Graphs.from_adjacency([network.round(4) for network in networks[:30]])
    assert "30 equal a training graph" in skp.certify(model, rounded, COINS[:30]).reasons[0]
    assert not any(hasattr(step, "_seen_") for _, step in model[0].transformers_)


def test_a_step_remembers_graphs_only_where_it_saw_their_labels_and_stores_no_ids():
    step, named = skp.LaplacianSpectrum(), X._replace(ids=np.array([f"P{row:04}" for row in range(200)]))
    step.fit_transform(named, COINS)
    assert "ids" not in pickle.loads(pickle.dumps(step))._seen_
    model = make_pipeline(step, KNeighborsClassifier(1).fit(step.fit_transform(X)[:100], COINS[:100]))
    assert skp.certify(model, X[100:], COINS[100:]).valid


@pytest.mark.parametrize("metric", METRICS)
def test_replicates_for_each_metric(metric):
    model = skp.CertifiedClassifier(memorising(), metric=metric, random_state=0)
    bound = model.fit(X[REPLICATES], COINS[REPLICATES]).certificate_
    new = np.setdiff1d(REPLICATES, REPLICATES[model.prior_indices_])
    assert bound.valid and bound.terms["n_distinct"] == len(new)
    assert bound.value == close(skp.certify(model.estimator_, X[new], COINS[new], metric=metric).value)
    assert bound.value > 0.45


def test_replicates_under_pac_bayes_and_the_rigorous_bound():
    diagrams, y = diagrams_of(X)[REPLICATES], COINS[REPLICATES]
    model = skp.CertifiedClassifier(small_classifier(max_epochs=2), method="pac-bayes", random_state=0)
    bound = model.fit(diagrams, y).certificate_
    assert bound.n_samples == len(np.setdiff1d(REPLICATES, REPLICATES[model.prior_indices_]))
    assert bound.valid and bound.terms["method"] == "pac-bayes" and bound.value > 0.5
    network = make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier(max_epochs=1, prior_fraction=0.5)
    )
    bound = skp.generalization_bound(network.fit(X[REPLICATES], y), kind="rigorous")
    assert bound.valid and bound.n_samples == bound.terms["n_distinct"] < bound.terms["n_rows"] / 3


def test_copies_count_only_where_they_cross_groups():
    model = skp.CertifiedClassifier(memorising(), random_state=0)
    together = model.fit(X[REPLICATES], COINS[REPLICATES], REPLICATES).certificate_
    assert together.valid and together.terms["n_groups"] == 100 and "n_distinct" not in together.terms
    apart = model.fit(X[REPLICATES], COINS[REPLICATES], np.arange(len(REPLICATES))).certificate_
    assert apart.valid and apart.terms["n_groups"] < 100 and apart.value > 0.5


def test_a_group_that_comes_again_under_another_name_counts_once():
    model, rows = memorising().fit(X[:50], COINS[:50]), np.tile(np.arange(50, 200), 3)
    once = skp.certify(model, X[50:], COINS[50:], groups=np.arange(150) // 10)
    thrice = skp.certify(model, X[rows], COINS[rows], groups=np.arange(450) // 10)
    assert thrice.terms["n_groups"] == 15 and thrice.value == close(once.value)


def test_copies_among_new_graphs_do_not_tighten_the_bound(generated):
    graphs, y = generated
    model, rows = memorising().fit(graphs[:100], y[:100]), np.tile(np.arange(100, 130), 9)
    errors = (model.predict(graphs[100:130]) != y[100:130]).sum()
    assert skp.certify(model, graphs[rows], y[rows]).value == close(beta.isf(0.05, errors + 1, 30 - errors))


def test_graphs_that_recur_by_chance_get_a_useful_certificate():
    atlas = as_graphs(nx.graph_atlas_g()[53:])
    drawn = atlas[RNG.zipf(1.2, 600) * 37 % len(atlas)]
    model = skp.CertifiedClassifier(skp.GraphClassifier(), random_state=0).fit(drawn, drawn.n_edges > 9)
    bound = model.certificate_
    assert bound.valid and bound.terms["n_distinct"] < 150 and bound.score > 0.85 > bound.baseline


def test_a_model_of_format_2_claims_no_check_that_was_not_made():
    stored = joblib.load(ROOT / "tests/storage/format2.joblib")
    joblib.dump(stored, file := io.BytesIO())
    for loaded in (stored, joblib.load(io.BytesIO(file.getvalue()))):
        model = next(model for model, _ in loaded["models"] if isinstance(model, skp.CertifiedClassifier))
        assert model.certificate_.valid and "could not be checked" in model.certificate_.notes[0]
        diagrams, y = loaded["inputs"]["diagrams"], np.resize(model.classes_, 16)
        assert not skp.certify(model, diagrams, y).valid
        other = skp.certify(model, diagrams._replace(points=diagrams.points + 1e-12), y)
        assert "could not be checked" in " ".join(other.notes) and "looked for" not in repr(other)
