"""What was learned must not survive the clone unnoticed, and honest estimators must stay valid."""

import functools
import logging
import types

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import random_diagrams, small_classifier
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from skorch import NeuralNetClassifier, callbacks
from skorch.dataset import Dataset
from skorch.helper import predefined_split

import sk_perslay as skp
from sk_perslay.certificates._holdings import holding_faults

RNG = np.random.default_rng(0)
X, y = RNG.normal(size=(120, 60)).astype(np.float32), RNG.integers(2, size=120)  # Coin flips.
FITTED = KNeighborsClassifier(1).fit(X, y)
TABLE = {row.tobytes(): label for row, label in zip(X, y)}
LOG, BINS = logging.getLogger(__name__), np.linspace(-3, 3, 40)


class Net(torch.nn.Module):
    def __init__(self, width=60):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(60, width), torch.nn.ReLU(), torch.nn.Linear(width, 2)
        )

    def forward(self, X):
        return self.layers(X).softmax(1)


def net(module=Net, **params):
    defaults = {"optimizer": torch.optim.Adam, "max_epochs": 1, "train_split": None, "verbose": 0}
    return NeuralNetClassifier(module, **{**defaults, **params})


def after(function, **options):
    return make_pipeline(FunctionTransformer(function, **options), LogisticRegression())


def false_certificate(estimator, X=X, y=y):
    """Fit on coin flips. The bound is far below the true error of 0.5, so it must not be valid."""
    model = skp.CertifiedClassifier(estimator, random_state=0).fit(X, y)
    assert model.certificate_.value < 0.3 and not model.certificate_.valid
    assert "NOT A GUARANTEE" in repr(model.certificate_)
    return model


def excused(model):
    return skp.generalization_bound(model, kind="certificate", assume_fixed_input=True).valid


def test_skorch_resuming_from_a_fit_on_everything(tmp_path):
    checkpoint = callbacks.Checkpoint(monitor=None, dirname=tmp_path)
    recipe = net(callbacks=[checkpoint, callbacks.LoadInitState(checkpoint)], max_epochs=25)
    model = false_certificate(recipe.fit(X, y).set_params(max_epochs=1))
    assert "LoadInitState" in model.certificate_.reasons[0] and not excused(model)


def test_a_net_around_a_trained_module():
    assert not excused(false_certificate(net(net(max_epochs=25).fit(X, y).module_)))


def test_a_frozen_classifier_is_never_excused():
    pipeline = Pipeline([("scale", "passthrough"), ("last", DummyClassifier())])
    for estimator in (FrozenEstimator(FITTED), GridSearchCV(pipeline, {"last": [FrozenEstimator(FITTED)]})):
        assert not excused(false_certificate(estimator))


def test_the_embedding_of_a_network_that_saw_these_graphs():
    diagrams, labels = random_diagrams(120, n_features=60)[0], y
    fitted = small_classifier(width=64, max_epochs=40, dropout=0, input_dropout=0).fit(diagrams, labels)
    model = false_certificate(after(fitted.embed, kw_args={"layer": -1}), diagrams)
    assert "FunctionTransformer.func holds a fitted PerslayClassifier" in model.certificate_.reasons[0]
    assert not excused(model)  # Its record shows that the promise is wrong.
    assert excused(model.fit(random_diagrams(120, n_features=60, seed=1)[0], labels))


def test_early_stopping_on_all_graphs():
    data = random_diagrams()
    watchers = [skp.BoundTracker(eval_set=data), callbacks.EarlyStopping("eval_error", load_best=True)]
    model = skp.CertifiedClassifier(small_classifier(callbacks=watchers)).fit(*data)
    assert "BoundTracker.eval_set holds data" in model.certificate_.reasons[0] and not excused(model)


@pytest.mark.parametrize("warm_start", [False, True])
def test_neither_a_warm_start_nor_a_folder_of_checkpoints_leaks(tmp_path, warm_start):
    diagrams = random_diagrams(120, n_features=60)[0]
    network = small_classifier(checkpoint_dir=tmp_path, warm_start=warm_start).fit(diagrams, y)
    bound = skp.CertifiedClassifier(network, random_state=0).fit(diagrams, y).certificate_
    assert bound.valid and bound.value > 0.5


def closure(model):
    return lambda X: model.predict_proba(X)


def through_a_helper(X):
    return np.array([[by_table(row)] for row in X])


def by_table(row):
    return TABLE.get(row.tobytes(), 0)


class Slotted:
    __slots__ = ("model",)

    def __init__(self, model):
        self.model = model

    def __call__(self, X):
        return self.model.predict_proba(X)


class Inherits(ClassifierMixin, BaseEstimator):
    teacher = FITTED

    def fit(self, X, y):
        return self


class StaysFitted(LogisticRegression):
    def __sklearn_clone__(self):
        return self


class Reads(Net):
    def __init__(self):
        super().__init__()
        self.load_state_dict(torch.load("weights.pt"))


class Peeks(callbacks.Callback):
    def on_epoch_end(self, net, **kwargs):
        net.history.record("score", net.score(X, y))


HELPERS = types.ModuleType("helpers_of_a_user")
HELPERS.model, TRAINED = FITTED, Net()
LEAKS = {
    "closure": after(closure(FITTED)),
    "global": after(lambda X: FITTED.predict_proba(X)),
    "default": after(lambda X, model=FITTED: model.predict_proba(X)),
    "nested code": after(lambda X: [FITTED.predict([row]) for row in X]),
    "helper and table": after(through_a_helper),
    "module": after(lambda X: HELPERS.model.predict_proba(X)),
    "partial": after(functools.partial(KNeighborsClassifier.predict_proba, FITTED)),
    "cache": after(functools.lru_cache(closure(FITTED))),
    "vectorize": after(np.vectorize(TABLE.get)),
    "slots": after(Slotted(FITTED)),
    "namespace": after(closure(types.SimpleNamespace(predict_proba=FITTED.predict_proba))),
    "kw_args": after(np.dot, kw_args={"b": X[0]}),
    "frame": after(closure(pd.DataFrame(X))),
    "graphs": after(closure([nx.path_graph(3)] * 120)),
    "file": after(lambda X: joblib.load("model.joblib").predict(X)),
    "centres": make_pipeline(KMeans(3, init=X[:3]), SVC()),
    "frozen step": make_pipeline(FrozenEstimator(PCA(2).fit(X)), SVC()),
    "in a union": make_pipeline(skp.ChannelUnion([("a", FunctionTransformer(closure(FITTED)))]), SVC()),
}
FIRM_LEAKS = {
    "class attribute": Inherits(),
    "own clone": StaysFitted().fit(X, y),
    "class that loads": net(Reads),
    "module argument": net(module__weights=X[0]),
    "callback": small_classifier(callbacks=[("peek", Peeks())]),
    "trained head": small_classifier(head=lambda n_inputs, n_outputs: TRAINED),
    "head's argument": small_classifier(head=functools.partial(Net, weights=TRAINED.state_dict())),
    "criterion": small_classifier(criterion=functools.partial(Net, labels=y)),
    "optimizer": small_classifier(optimizer=lambda parameters, **_: Inherits(parameters)),
    "own pooling": small_classifier(pooling=Reads),
    "best file": net(callbacks=[callbacks.Checkpoint(load_best=True)]),
    "validation set": net(train_split=predefined_split(Dataset(X, y))),
    "short lists": small_classifier(callbacks=[skp.BoundTracker(eval_set=([[[0, 1]]] * 20, [0, 1] * 10))]),
    "scorer": GridSearchCV(SVC(), {}, scoring=lambda model, *_: model.score(X, y)),
    "scorer's argument": GridSearchCV(SVC(), {}, scoring=make_scorer(f1_score, sample_weight=X[:, 0])),
    "distribution": RandomizedSearchCV(after(None), [{"logisticregression": [FrozenEstimator(FITTED)]}]),
    "stack": StackingClassifier([("a", FrozenEstimator(FITTED))]),
    "calibrated": CalibratedClassifierCV(FrozenEstimator(FITTED)),
}


@pytest.mark.parametrize("name", [*LEAKS, *FIRM_LEAKS])
def test_every_way_to_hold_knowledge_is_found(name):
    firm, waivable = holding_faults(clone({**LEAKS, **FIRM_LEAKS}[name]), None)
    assert (bool(firm), bool(waivable)) == (name in FIRM_LEAKS, name in LEAKS)


class Logs(callbacks.Callback):
    def on_epoch_end(self, net, dataset_train=None, **kwargs):
        LOG.info("%d samples", len(dataset_train.X) + len(dataset_train.y))  # Not the globals X and y.


class Halved(skp.nn.MeanPooling):
    def forward(self, *arguments):
        return super().forward(*arguments) / 2


class Stateless(FunctionTransformer):
    def transform(self, X):
        return np.digitize(X, BINS)


STEPS = make_pipeline(skp.ChannelUnion([("heat", skp.HeatKernelSignature())]), skp.GraphPersistence())
HONEST = [
    skp.make_graph_classifier(),
    skp.make_paper_classifier(),
    small_classifier(
        head=lambda n_inputs, n_outputs: torch.nn.Linear(n_inputs, n_outputs),
        optimizer=functools.partial(torch.optim.SGD, momentum=0.9),
        criterion=torch.nn.MultiMarginLoss,
        pooling=Halved,
    ),
    small_classifier(class_weight=dict(enumerate(RNG.random(60))), random_state=np.random.RandomState(0)),
    small_classifier(callbacks=[skp.BoundTracker(), callbacks.EarlyStopping(load_best=True), Logs()]),
    make_pipeline(
        skp.FunctionFiltration(nx.triangles), skp.FunctionFiltration(lambda g: nx.pagerank(g)), SVC()
    ),
    after(STEPS.fit([nx.path_graph(3)]).transform),
    after(lambda X: np.log1p(np.abs(X)) / 2),
    after(functools.partial(np.clip, a_min=0, a_max=1)),
    make_pipeline(Stateless(), SelectKBest(mutual_info_classif), SVC(), memory=joblib.Memory(None)),
    make_pipeline(make_column_transformer((StandardScaler(), [f"c{i}" for i in range(99)])), SVC()),
    net(callbacks=[callbacks.LRScheduler(), callbacks.Checkpoint(), callbacks.EpochScoring("f1")]),
    net(criterion=torch.nn.CrossEntropyLoss(torch.rand(12)), module__width=8, verbose=1),
    net(criterion=functools.partial(torch.nn.BCEWithLogitsLoss, pos_weight=torch.rand(12))),
    net().fit(X, y),
    GridSearchCV(SVC(), {"C": RNG.random(200), "gamma": list(RNG.random(99))}, cv=list(KFold().split(X))),
    GridSearchCV(after(None), {"logisticregression": [FITTED]}, scoring=make_scorer(f1_score, pos_label=0)),
    GridSearchCV(SVC(), {}, scoring={"bound": skp.GeneralizationBoundScorer()}, refit=skp.TightestBound()),
    RandomizedSearchCV(SVC(), {"C": loguniform(0.1, 10)}),
    StackingClassifier([("a", RandomForestClassifier()), ("b", HistGradientBoostingClassifier())]),
    TunedThresholdClassifierCV(LogisticRegressionCV(Cs=RNG.random(20))),
    GaussianProcessClassifier(1.0 * RBF(np.ones(60))),
    FITTED,
]


@pytest.mark.parametrize("estimator", HONEST, ids=lambda estimator: type(estimator).__name__)
def test_an_honest_estimator_is_trusted(estimator):
    assert holding_faults(clone(estimator), None) == ([], [])
