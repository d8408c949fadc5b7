"""A certificate is about one predictor: it outlives storage and use, and no change."""

import copy
import io
import pickle

import joblib
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import skops.io
import torch
from helpers import ROOT, random_diagrams, small_classifier
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from skorch import NeuralNetClassifier

import sk_perslay as skp

X, y = make_classification(80, n_features=4, random_state=0)
X = X.astype(np.float32)


def through_joblib(value):
    joblib.dump(value, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(value):
    data = skops.io.dumps(value)
    untrusted = skops.io.get_untrusted_types(data=data)
    assert all(name.count(".") == 1 for name in untrusted if name.startswith("sk_perslay"))
    return skops.io.loads(data, trusted=untrusted)


COPIES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)), through_joblib, through_skops]


def certified(estimator, **params):
    return skp.CertifiedClassifier(estimator, random_state=0, **params)


def bound(model, kind="certificate"):
    return skp.generalization_bound(model, kind=kind)


@pytest.mark.parametrize(
    ("estimator", "form"),
    [
        (make_pipeline(StandardScaler(), FunctionTransformer(np.tanh), SVC()), np.asarray),
        (KNeighborsClassifier(algorithm="kd_tree"), np.asarray),
        (KNeighborsClassifier(), sp.csr_array),
        (RandomForestClassifier(3), np.asarray),
        (HistGradientBoostingClassifier(max_iter=3), np.asarray),
        (DummyClassifier(strategy="uniform", random_state=np.random.RandomState(0)), np.asarray),
        (GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2), np.asarray),
        (TunedThresholdClassifierCV(LogisticRegression(), cv=2), np.asarray),
        (
            NeuralNetClassifier(
                torch.nn.Linear,
                module__in_features=4,
                module__out_features=2,
                criterion=torch.nn.CrossEntropyLoss,
                max_epochs=1,
                verbose=0,
            ),
            np.asarray,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_use_and_storage_keep_it_valid_and_a_refit_voids_it(estimator, form):
    model = certified(estimator).fit(form(X), y)
    original = model.certificate_
    for loaded in [model, *(duplicate(model) for duplicate in COPIES[:3])]:
        loaded.predict(form(X))
        assert loaded.certificate_ == original and original.valid
    model.estimator_.fit(form(X[:40]), y[40:])
    for loaded in [model, *(duplicate(model) for duplicate in COPIES[:3])]:
        assert "changed after it was certified" in loaded.certificate_.reasons[0]


def test_our_own_pipeline_through_every_kind_of_storage(generated):
    inside = make_pipeline(skp.GraphPersistence(), small_classifier())
    search = skp.certified_search(inside, {"perslayclassifier__width": [4, 8]}, metric="recall")
    model = make_pipeline(skp.HeatKernelSignature(), search).fit(
        *generated, certifiedsearchcv__groups=range(200)
    )
    for duplicate in COPIES:
        loaded = duplicate(model)
        loaded.predict(generated[0])
        assert bound(loaded) == bound(model) and bound(loaded).valid
        assert not skp.certify(loaded, *generated, groups=range(200)).valid
        assert not bound(duplicate(loaded.set_params(heatkernelsignature__t=0.1))).valid


@pytest.mark.parametrize("method", ["holdout", "pac-bayes"])
@pytest.mark.parametrize(
    "change",
    [
        lambda fitted: fitted.set_params(heatkernelsignature__t=0.1),
        lambda fitted: fitted.steps.insert(0, ("more", FunctionTransformer())),
        lambda fitted: fitted[-1].partial_fit(fitted[:-1].transform([nx.path_graph(9)]), [0]),
        lambda fitted: next(fitted[-1].net_.module_.parameters()).data.neg_(),
    ],
)
def test_a_change_inside(generated, method, change):
    pipeline = make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier(max_epochs=2)
    )
    model = certified(pipeline, method=method).fit(generated[0][:30], generated[1][:30])
    model.estimator_.set_params(verbose=True, perslayclassifier__n_threads=2)
    model.set_params(estimator__heatkernelsignature__t=5, delta=0.5)  # This is for the next fit.
    assert model.certificate_.valid and model.certificate_.delta == 0.05
    change(model.estimator_)
    assert not model.certificate_.valid
    assert not skp.generalization_bound(model, kind="certificate", assume_fixed_input=True).valid


@pytest.mark.parametrize("kind", ["certificate", "rigorous"])
@pytest.mark.parametrize(
    "change",
    [
        lambda pipeline, X: pipeline.set_params(heatkernelsignature__t=0.1),
        lambda pipeline, X: pipeline.set_params(heatkernelsignature=skp.NodeFiltration()),
        lambda pipeline, X: pipeline[:-1].set_params(heatkernelsignature__t=0.1).fit_transform(X),
        lambda pipeline, X: pipeline.set_params(graphpersistence="passthrough"),
    ],
)
def test_a_change_of_a_step_before_the_model(generated, kind, change):
    last = small_classifier(max_epochs=1, prior_fraction=0.5)
    steps = (
        skp.HeatKernelSignature(),
        skp.GraphPersistence(),
        certified(last) if kind == "certificate" else last,
    )
    pipeline = make_pipeline(*steps).fit(*generated)
    assert bound(pipeline.set_params(heatkernelsignature__t=10, graphpersistence__n_jobs=2), kind).valid
    change(pipeline, generated[0])
    assert "changed after fit" in bound(pipeline, kind).reasons[0]
    assert bound(
        make_pipeline(skp.HeatKernelSignature(2), skp.GraphPersistence(), steps[-1]).fit(*generated), kind
    ).valid


@pytest.mark.parametrize("cached", [False, True])
def test_a_change_of_a_step_that_makes_a_matrix(generated, cached, tmp_path):
    pipeline = make_pipeline(
        skp.HeatKernelQuantiles(), certified(SVC()), memory=str(tmp_path) if cached else None
    )
    assert bound(pipeline.fit(*generated).fit(*generated)).valid
    assert "HeatKernelQuantiles(t=0.1)" in bound(pipeline.set_params(heatkernelquantiles__t=0.1)).reasons[0]


def test_a_subclass_that_predicts_otherwise():
    class Contrary(skp.CertifiedClassifier):
        def predict(self, X):
            return 1 - super().predict(X)

    assert not Contrary(small_classifier()).fit(*random_diagrams()).certificate_.valid


def test_a_model_of_the_first_format_is_audited_and_watched():
    stored = joblib.load(ROOT / "tests/storage/format1.joblib")
    model = next(model for model, _ in stored["models"] if isinstance(model, skp.CertifiedClassifier))
    found = model.certificate_
    assert found.valid and found.baseline is None and "errs on at most" in repr(found)
    assert all(duplicate(model).certificate_ == found for duplicate in COPIES)
    with pytest.raises(ValueError, match="Fit it again"):
        skp.generalization_bound(model, kind="certificate", metric="recall")
    model.estimator_.fit(stored["inputs"]["diagrams"], np.arange(16) % 2)
    assert not model.certificate_.valid
