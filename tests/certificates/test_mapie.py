"""Our estimators inside MAPIE: its answers must be those of the textbook, from our own outputs."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sk_perslay as skp

classification = pytest.importorskip("mapie.classification")
regression = pytest.importorskip("mapie.regression")
pytestmark = pytest.mark.filterwarnings("ignore:Estimator does not appear fitted")

FORMS = pytest.mark.parametrize(
    "form", [lambda X: X, list, skp.Graphs.to_networkx], ids=["Graphs", "list", "nx"]
)


def network(kind=skp.PerslayClassifier):
    last = kind(n_components=6, width=16, max_epochs=5, lr=0.02, device="cpu", random_state=0)
    return make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), last)


def kernel_head(kind=skp.PerslayKernelClassifier):
    return make_pipeline(*network()[:-1], kind(n_components=6, device="cpu", random_state=0))


def front_door(kind=skp.GraphClassifier):
    return kind(device="cpu", random_state=0)


@FORMS
@pytest.mark.parametrize("make", [network, kernel_head, front_door])
def test_prediction_sets(generated, form, make):
    X, y = form(generated[0]), generated[1]
    model = make().fit(X[:60], y[:60])
    conformal = classification.SplitConformalClassifier(model, confidence_level=0.8, prefit=True)
    sets = conformal.conformalize(X[60:139], y[60:139]).predict_set(X[139:])[1][:, :, 0]
    # Of 79 graphs, the 64th largest probability of the true class covers 64 / 80 of new ones.
    ranked = np.sort(model.predict_proba(X[60:139])[np.arange(79), y[60:139]])[::-1]
    probabilities = model.predict_proba(X[139:])
    assert sets[probabilities >= ranked[63]].all() and not sets[probabilities < ranked[64] - 1e-6].any()


@FORMS
@pytest.mark.parametrize(
    "make",
    [
        lambda: network(skp.PerslayRegressor),
        lambda: kernel_head(skp.PerslayKernelRegressor),
        lambda: front_door(skp.GraphRegressor),
    ],
    ids=["network", "kernel head", "GraphRegressor"],
)
def test_intervals(generated, form, make):
    X, y = form(generated[0]), generated[0].n_edges.astype(float)
    conformal = regression.SplitConformalRegressor(make(), confidence_level=0.8, prefit=False)
    conformal.fit(X[:60], y[:60]).conformalize(X[60:139], y[60:139])
    centres, intervals = conformal.predict_interval(X[139:])
    residuals = np.sort(np.abs(conformal.predict(X[60:139]) - y[60:139]))
    np.testing.assert_allclose(intervals.mean((1, 2)), centres)
    assert residuals[63] - 1e-6 <= np.ptp(intervals[0]) / 2 <= residuals[64] + 1e-6


@FORMS
@pytest.mark.parametrize("make", [network, front_door])
def test_cross_conformal_prediction_splits_the_graphs(generated, form, make):
    X, y = form(generated[0]), generated[1]
    conformal = classification.CrossConformalClassifier(make(), confidence_level=0.9, cv=2, random_state=0)
    sets = conformal.fit_conformalize(X[:120], y[:120]).predict_set(X[120:])[1]
    assert sets[np.arange(80), y[120:]].mean() > 0.8 and not sets.all()


@FORMS
def test_abstention(form):
    control = pytest.importorskip("mapie.risk_control.multi_classification")
    from mapie.risk_control.risks import build_precision_ovr

    X, y = skp.datasets.make_graph_classification(900, random_state=0)
    X = form(X)
    model = network().fit(X[:200], y[:200])
    controller = control.MultiClassificationLTTController(
        model.predict_proba, build_precision_ovr(model.classes_), [0.9, 0.9], classes=model.classes_
    )
    answers = controller.calibrate(X[200:700], y[200:700]).predict(X[700:])
    given = answers == answers
    assert 0 < given.mean() < 1 and (answers == y[700:])[given].mean() > 0.9


def test_molecules_must_be_read_first():
    pytest.importorskip("rdkit")
    smiles = [f"{'C' * n}C({side})c1ccc({end})cc1" for n in range(8) for side in "NOF" for end in "NOS"]
    X, y = skp.Graphs.from_smiles(smiles), np.arange(72) // 9 + np.random.default_rng(0).random(72)
    conformal = regression.SplitConformalRegressor(front_door(skp.GraphRegressor).fit(X[::2], y[::2]), 0.8)
    with pytest.raises(TypeError, match="number of features"):
        conformal.conformalize(smiles[1::4], y[1::4])
    conformal = regression.SplitConformalRegressor(front_door(skp.GraphRegressor).fit(X[::2], y[::2]), 0.8)
    centres, _ = conformal.conformalize(X[1::4], y[1::4]).predict_interval(X[3::4])
    assert np.abs(centres - y[3::4]).mean() < 1
