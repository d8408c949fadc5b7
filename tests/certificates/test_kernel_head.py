"""GraphClassifier and the kernel head under each kind of certificate and audit."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from scipy.stats import beta
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sk_perslay as skp

X, y = skp.datasets.make_graph_classification(80, flip_y=0.1, random_state=0)
FRAME = pd.DataFrame({"age": np.arange(80) % 17, "graph": list(X)})
TARGETS = pd.DataFrame(
    {"cycles": np.where(y, "long", "short"), "large": 1.0 * (X.n_nodes > X.n_nodes.mean())}
)
TARGETS.loc[::7, "large"] = np.nan


def front_door():
    return skp.GraphClassifier(device="cpu", random_state=0)


def kernel_head():
    last = skp.PerslayKernelClassifier(device="cpu", random_state=0)
    return make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), last)


def certified(estimator, **params):
    return skp.CertifiedClassifier(estimator, random_state=0, **params)


def reloaded(model):
    data = skops.io.dumps(pickle.loads(pickle.dumps(model)))
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


CASES = pytest.mark.parametrize(
    ("make", "X"), [(front_door, X), (front_door, FRAME), (kernel_head, X)], ids=["graphs", "frame", "head"]
)


@CASES
def test_the_certificate_outlives_use_and_storage_and_no_change(make, X):
    model = certified(make()).fit(X, y)
    errors = np.delete(model.predict(X) != y, model.prior_indices_).sum()
    assert model.certificate_.valid
    assert model.certificate_.value == pytest.approx(beta.ppf(0.95, errors + 1, 40 - errors))
    assert reloaded(model).certificate_ == model.certificate_
    reweighted = copy.deepcopy(model)
    getattr(reweighted.estimator_, "pipeline_", reweighted.estimator_)[-1].group_weights_[0] += 1
    model.estimator_.fit(X[:20], y[:20])
    for changed in (model, reweighted):
        assert "changed after it was certified" in changed.certificate_.reasons[0]


@CASES
def test_it_knows_the_graphs_that_it_was_fitted_on(make, X):
    model = make().fit(X[:50], y[:50])
    assert skp.certify(model, X[50:], y[50:]).valid
    assert "all of its training graphs" in skp.certify(model, X[:50], y[:50]).reasons[0]
    assert skp.certify(reloaded(model), X[30:], y[30:]).terms["n_distinct"] == 30
    on_top = make_pipeline(FunctionTransformer(model.predict_proba), LogisticRegression())
    for leaking in (FrozenEstimator(model), on_top):
        wrapped = certified(leaking).fit(X, y)
        assert not skp.generalization_bound(wrapped, kind="certificate", assume_fixed_input=True).valid


@CASES
def test_one_of_several_targets(make, X):
    model = certified(make(), metric="recall", target="large").fit(X, TARGETS)
    rest = np.delete(np.arange(80), model.prior_indices_)
    found = model.predict(X)[rest, 1][TARGETS["large"][rest] == 1]
    missed = (found != 1).sum()
    assert model.certificate_.value == pytest.approx(beta.ppf(0.95, missed + 1, len(found) - missed))
    held_out = getattr(X, "iloc", X)[rest], TARGETS[["large", "cycles"]].iloc[rest]
    assert skp.certify(model.estimator_, *held_out, metric="recall", target="large") == model.certificate_
    assert model.score(X, TARGETS) == model.estimator_.score(X, TARGETS)


@pytest.mark.parametrize("form", [pd.DataFrame.copy, pd.DataFrame.to_numpy])
def test_repeated_graphs_are_seen_beside_covariates(form):
    rows = np.repeat(np.arange(60), 2)
    model = certified(front_door()).fit(form(FRAME.iloc[rows]), y[rows])
    held_out = np.bincount(np.delete(rows, model.prior_indices_))
    assert model.certificate_.terms["n_distinct"] == (held_out == 2).sum()


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("make", [front_door, kernel_head])
def test_groups_reach_the_model(make, routed):
    groups = np.arange(80) // 4
    with sklearn.config_context(enable_metadata_routing=routed):
        search = skp.certified_search(make(), {}, random_state=0).fit(X, y, groups=groups)
    prior = search.best_estimator_.prior_indices_
    key = "groups" if make is front_door else "perslaykernelclassifier__groups"
    with_groups, without = (make().fit(X[prior], y[prior], **given) for given in ({key: groups[prior]}, {}))
    np.testing.assert_allclose(search.predict_proba(X), with_groups.predict_proba(X), atol=1e-6)
    assert not np.allclose(search.predict_proba(X), without.predict_proba(X), atol=1e-3)
