"""Groups, ids, and graphs that a model has seen."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import diagrams_of, small_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sk_perslay as skp
from sk_perslay.containers import as_graphs, match

# Subjects with coin-flip labels and two to nine scans each, which are near copies.
RNG = np.random.default_rng(0)
SUBJECTS = np.repeat(np.arange(60), RNG.integers(2, 10, 60))
SCANS = RNG.normal(size=(60, 5))[SUBJECTS] + 0.01 * RNG.normal(size=(len(SUBJECTS), 5))
LABELS = RNG.integers(2, size=60)[SUBJECTS]
NEAREST = KNeighborsClassifier(1)


def with_ids(graphs, ids):
    rows = [(name, u, v) for name, graph in zip(ids, graphs) for u, v in graph.edges.tolist()]
    edges = pd.DataFrame(rows, columns=["graph", "u", "v"])
    return skp.Graphs.from_edge_table(edges, graph="graph", source="u", target="v", ids=ids)


def network(**params):
    return make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier(max_epochs=1, **params)
    )


def certified(estimator=NEAREST):
    return skp.CertifiedClassifier(estimator, random_state=0)


def bound(model):
    return skp.generalization_bound(model, kind="certificate", assume_fixed_input=True)


@pytest.fixture(params=[False, True], ids=["plain", "routed"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


def test_groups_are_kept_whole_and_mend_the_bound():
    assert certified().fit(SCANS, LABELS).certificate_.value < 0.25  # No audit can see near copies.
    model = certified().fit(SCANS, LABELS, SUBJECTS)
    prior = np.isin(np.arange(len(LABELS)), model.prior_indices_)
    assert len(set(SUBJECTS[prior])) == 30 and not set(SUBJECTS[prior]) & set(SUBJECTS[~prior])
    assert model.certificate_.valid and model.certificate_.value > 0.5
    alone = skp.certify(model.estimator_, SCANS[~prior], LABELS[~prior], groups=SUBJECTS[~prior])
    assert alone == model.certificate_
    # Neither the labels, nor the names or the sizes of the groups, move the split.
    other = certified().fit(SCANS[:60], np.arange(60) % 2, [f"s{60 - i}" for i in range(60)])
    assert set(other.prior_indices_) == set(SUBJECTS[prior])


class Spy(GroupKFold):
    def split(self, X, y=None, groups=None):
        self.given = groups
        return super().split(X, y, groups)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_groups_reach_a_search_inside(routing, in_pipeline):
    search = GridSearchCV(NEAREST, {"n_neighbors": [1, 3]}, cv=Spy(2))
    model = certified(make_pipeline(StandardScaler(), search) if in_pipeline else search)
    fitted = model.fit(SCANS, LABELS, groups=SUBJECTS).estimator_
    np.testing.assert_array_equal(
        (fitted[-1] if in_pipeline else fitted).cv.given, SUBJECTS[model.prior_indices_]
    )
    assert model.certificate_.valid
    assert certified(GridSearchCV(NEAREST, {}, cv=2)).fit(SCANS, LABELS, SUBJECTS).certificate_.valid


@pytest.mark.filterwarnings("error")
def test_certified_search_takes_groups(routing):
    search = skp.certified_search(NEAREST, {"n_neighbors": [1, 3]}, random_state=0)
    found = bound(search.fit(SCANS, LABELS, groups=SUBJECTS))
    assert found.valid and found.value > 0.5 and found == search.best_estimator_.certificate_
    assert search.best_score_ == -found.log_raw


def test_a_search_around_it_that_keeps_the_groups(routing):
    search = GridSearchCV(certified(), {}, cv=GroupKFold(2)).fit(SCANS, LABELS, groups=SUBJECTS)
    if not routing:
        assert bound(search).value < 0.25 and "sample_groups" in bound(search).reasons[0]
        search.fit(SCANS, LABELS, groups=SUBJECTS, sample_groups=SUBJECTS)
    assert bound(search).valid and bound(search).value > 0.5


def test_train_on_all_cannot_honour_groups(generated):
    with pytest.warns(UserWarning, match="ignores groups"):
        search = GridSearchCV(certified(), {}, cv=skp.TrainOnAll()).fit(SCANS, LABELS, groups=SUBJECTS)
    assert not bound(search).valid
    search = GridSearchCV(network(prior_fraction=0.5), {}, cv=GroupKFold(2))
    search.fit(*generated, groups=np.arange(200) // 4)
    assert "splits by groups" in skp.generalization_bound(search, kind="rigorous").reasons[0]


def test_a_model_that_was_given_groups_needs_them_to_be_certified():
    for model in (certified(), GridSearchCV(NEAREST, {}, cv=GroupKFold(2))):
        old = SUBJECTS < 30
        model.fit(SCANS[old], LABELS[old], groups=SUBJECTS[old])
        assert "Pass groups" in skp.certify(model, SCANS[~old], LABELS[~old]).reasons[0]
        assert skp.certify(model, SCANS[~old], LABELS[~old], groups=SUBJECTS[~old]).valid


def test_weights_reach_the_classifier_and_not_the_certificate(routing):
    last, weight = LogisticRegression(), np.where(LABELS, 9.0, 1.0)
    scale = StandardScaler(with_mean=False, with_std=False)
    if routing:
        last.set_fit_request(sample_weight=True), scale.set_fit_request(sample_weight=False)
    search = skp.certified_search(make_pipeline(scale, last), {}, random_state=0)
    model = search.fit(SCANS, LABELS, sample_weight=weight).best_estimator_
    prior = model.prior_indices_
    expected = LogisticRegression().fit(SCANS[prior], LABELS[prior], weight[prior])
    np.testing.assert_allclose(model.estimator_[-1].coef_, expected.coef_, atol=1e-6)
    assert model.certificate_.terms["errors"] == np.delete(model.predict(SCANS) != LABELS, prior).sum()
    with pytest.raises(TypeError, match="KNeighborsClassifier.fit takes no sample_weight"):
        certified().fit(SCANS, LABELS, sample_weight=weight)


@pytest.mark.parametrize(
    "form", [lambda X: X, list, diagrams_of, lambda X: skp.NodeFiltration().transform(X)]
)
def test_repeated_ids_are_seen_in_every_form(generated, form):
    first, second = (with_ids(generated[0][start : start + 20], list(range(20))) for start in (0, 20))
    assert match(form(first[[*range(20), 3]])).n_ambiguous_ids() == 0  # A copy.
    assert match(form(as_graphs([*first, second[3]]))).n_ambiguous_ids() == 1


def test_different_graphs_under_one_id_void_every_bound_until_they_are_grouped(generated):
    X = as_graphs([g for start in (0, 60) for g in with_ids(generated[0][start : start + 60], range(60))])
    y = generated[1][:120]
    model = certified(make_pipeline(skp.LaplacianSpectrum(), NEAREST))
    assert "60 ids repeat" in bound(model.fit(X, y)).reasons[0]
    assert "ids repeat" in " ".join(skp.certify(model.estimator_, X, y).reasons)
    assert bound(model.fit(X, y, X.ids)).valid
    fitted = network(prior_fraction=0.5).fit(X, y)
    assert "ids repeat" in skp.generalization_bound(fitted, kind="rigorous").reasons[0]


def test_two_tables_that_both_count_from_one(generated):
    X, y = generated
    first, second = (with_ids(part, list(range(1, 101))) for part in (X[:100], X[100:]))
    found = skp.certify(network().fit(first, y[:100]), second, y[100:])
    assert found.valid and "same subject" in " ".join(found.notes)
    model = certified(network())
    assert "groups=range(len(X))" in model.fit([*first, *second], y).certificate_.reasons[0]
    assert model.fit([*first, *second], y, range(200)).certificate_.valid


def test_other_scans_of_the_same_subjects_are_seen_until_the_model_is_stored(generated):
    (X, y), names = generated, [f"mouse {i}" for i in range(100)]
    model = network().fit(with_ids(X[:100], names), y[:100])
    later = with_ids(X[100:], [names[0], *(f"rat {i}" for i in range(99))]), y[100:]
    assert "ids of 1 of these" in skp.certify(model, *later).reasons[0]
    assert "keeps no ids" in " ".join(skp.certify(pickle.loads(pickle.dumps(model)), *later).notes)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: network().fit(X, y),
        lambda X, y: GridSearchCV(network(), {}, cv=2).fit(X, y),
        lambda X, y: FrozenEstimator(network().fit(X, y)),
        lambda X, y: CalibratedClassifierCV(network(), cv=2, ensemble=False).fit(X, y),
        lambda X, y: TunedThresholdClassifierCV(network(), cv=2).fit(X, y),
        lambda X, y: certified(make_pipeline(skp.LaplacianSpectrum(), NEAREST)).fit(X, y),
        lambda X, y: make_pipeline(*network()[:2], skp.PerslayVectorizer(n_components=4), NEAREST).fit(X, y),
    ],
)
def test_graphs_that_the_model_saw_are_recognised_without_ids(generated, fit):
    X, y = generated
    model = fit(X[:120], y[:120])
    fresh = skp.certify(model, X[120:], y[120:])
    assert fresh.valid and "were looked for" in fresh.notes[0]
    assert "all of its training graphs" in skp.certify(model, X.to_networkx(), y).reasons[0]
    assert "too few" in skp.certify(model, X[:20:2], y[:20:2]).reasons[0]
    mixed = skp.certify(model, X[100:], y[100:])
    assert mixed.valid and mixed.value >= fresh.value and mixed.terms["n_distinct"] == 80


def test_of_another_library_s_model_it_is_an_assumption():
    found = skp.certify(LogisticRegression().fit(SCANS, LABELS), SCANS, LABELS)
    assert found.valid and "never have seen these graphs. That could not be checked" in found.notes[0]


def test_a_model_that_was_trained_on_remembers_every_batch(generated):
    X, y = diagrams_of(generated[0]), generated[1]
    model = small_classifier(max_epochs=1).fit(X[:50], y[:50]).partial_fit(X[50:100], y[50:100])
    valid = [skp.certify(model, X[start : start + 50], y[start : start + 50]).valid for start in (0, 50, 100)]
    assert valid == [False, False, True]
