"""The compiled epoch gives the training of skorch's loop, dropout included, or it declines."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import Watcher, random_diagrams, small_classifier
from sklearn.base import clone
from skorch.callbacks import Callback, Freezer, LRScheduler, Unfreezer
from torch.optim import SGD, AdamW
from torch.optim.lr_scheduler import OneCycleLR

import sk_perslay as skp
from sk_perslay import nn
from sk_perslay.nn._dropout import drop
from sk_perslay.nn._transforms import TRANSFORMS
from sk_perslay.training import accelerators
from sk_perslay.training._losses import LOSSES, MarginLoss
from sk_perslay.training._snapshot import state_arrays
from sk_perslay.training.accelerators import _compiled

X, y = random_diagrams(42, n_features=2, n_classes=3)


@pytest.fixture(autouse=True)
def compile_every_fit(monkeypatch):
    monkeypatch.setattr(_compiled, "_FEWEST_STEPS", 0)
    monkeypatch.setattr(accelerators, "ACCELERATORS", [accelerators.CompiledEpoch])


class AtEpoch2(Callback):
    def __init__(self, action):
        self.action = action

    def on_epoch_begin(self, net, **kwargs):
        if len(net.history) == 2:
            self.action(net)


def accelerated(model):
    return [len(epoch["batches"]) == 1 for epoch in model.history_]


def fit_both(model, data=X, targets=y):
    """Fit with and without accelerators, demand the same model, and say which epochs were accelerated."""
    fast, plain = (
        clone(model)
        .set_params(max_epochs=4, callbacks=[*(model.callbacks or ()), *watch])
        .fit(data, targets, 1 + np.arange(len(y)) % 2)
        for watch in ([], [Watcher()])
    )
    assert not any(accelerated(plain))
    np.testing.assert_allclose(fast.history_[:, "train_loss"], plain.history_[:, "train_loss"], rtol=1e-4)
    torch.testing.assert_close(
        state_arrays(fast.net_.module_), state_arrays(plain.net_.module_), atol=2e-4, rtol=0
    )
    return accelerated(fast)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"reg_lambda": 1e-4, "label_smoothing": 0.2},
        {"reg_lambda": 1e-3, "learn_transform": False, "class_weight": {0: 3}},
        {"reg_lambda": 1e20, "n_layers": 4},
        {"loss": "margin", "bias": False, "pooling": "mean", "n_layers": 1},
        {"point_transform": "line", "pooling": "kmax", "weight_decay": 5, "lr_schedule": "constant"},
        {"point_transform": "tent", "point_weight": "power", "pooling": "sum"},
        {"point_transform": "betti", "learn_transform": False, "pooling": "topk"},
        {"callbacks": [LRScheduler(OneCycleLR, max_lr=0.05, total_steps=5)]},
        {"optimizer": partial(AdamW, betas=(0.5, 0.8), eps=1e-3, weight_decay=2)},
        {"criterion": partial(torch.nn.CrossEntropyLoss, label_smoothing=0.3)},
        {"callbacks": [Freezer("perslay*", at=2), Unfreezer("perslay*", at=4)]},
        {"callbacks": [AtEpoch2(lambda net: net.set_params(lr=0.1, optimizer__weight_decay=3))]},
        {"callbacks": [AtEpoch2(lambda net: net.set_params(optimizer=AdamW))]},
        {"callbacks": [AtEpoch2(lambda net: setattr(net.module_, "dropout", 0.7))]},
        {"callbacks": [AtEpoch2(lambda net: net.module_.scale.mul_(2))], "learn_transform": False},
        {
            "callbacks": [AtEpoch2(lambda net: net.module_.perslay.transform.centers.data.mul_(0.5))],
            "learn_transform": False,
        },
    ],
)
def test_the_compiled_step_equals_torch(params):
    assert all(fit_both(small_classifier(**params)))


def test_the_size_of_a_fit_alone_decides_whether_it_is_compiled(monkeypatch):
    monkeypatch.undo()
    calls, step = [], _compiled.kernels.train_steps
    monkeypatch.setattr(_compiled.kernels, "train_steps", lambda *args: calls.append(1) or step(*args))
    assert all(fit_both(small_classifier())) and not calls
    small_classifier(max_epochs=34).fit(X, y)
    assert len(calls) == 34


def test_it_does_for_a_regressor():
    model = skp.PerslayRegressor(device="cpu", batch_size=16, width=8, random_state=0)
    assert all(fit_both(model, targets=np.c_[y, y**2]))


@pytest.mark.parametrize("params", [{"standardize": "relevance"}, {"prior_fraction": 0.5}])
def test_sparse_features_give_the_model_of_dense_ones(params):
    features = np.random.default_rng(0).poisson(0.3, (len(y), 30)) * (1.0 + y[:, None])
    dense, sparse = (
        X._replace(features=matrix, feature_names=[("x", 30)])
        for matrix in (features, sp.csr_array(features))
    )
    model = small_classifier(max_epochs=4, **params)
    assert all(fit_both(model, sparse))
    np.testing.assert_allclose(
        model.fit(sparse, y).predict_proba(sparse), model.fit(dense, y).predict_proba(dense), atol=1e-5
    )


class Doubled(torch.nn.CrossEntropyLoss):
    def forward(self, outputs, targets):
        return 2 * super().forward(outputs, targets)


class Cautious(AdamW):
    pass


@pytest.mark.parametrize(
    "params",
    [
        {"optimizer": SGD},
        {"optimizer": Cautious},
        {"optimizer": partial(AdamW, amsgrad=True)},
        {"optimizer": partial(AdamW, maximize=True)},
        {"criterion": Doubled},
        {"criterion": partial(torch.nn.CrossEntropyLoss, weight=torch.tensor([1.0, 2, 3]))},
        {"criterion": partial(torch.nn.CrossEntropyLoss, reduction="sum")},
        {"criterion": partial(torch.nn.CrossEntropyLoss, ignore_index=0)},
    ],
)
def test_it_declines_what_it_does_not_reproduce(params):
    assert not any(accelerated(small_classifier(max_epochs=1, **params).fit(X, y)))


@pytest.mark.parametrize(
    "register",
    [
        lambda net, hook: net.module_.register_forward_hook(hook),
        lambda net, hook: net.module_.perslay.register_forward_pre_hook(hook),
        lambda net, hook: net.module_.perslay.transform.register_forward_hook(hook),
        lambda net, hook: net.module_.perslay.weight.register_forward_hook(hook),
        lambda net, hook: net.module_.perslay.pooling.register_full_backward_hook(hook),
        lambda net, hook: net.criterion_.register_forward_hook(hook),
        lambda net, hook: net.module_.weights[0].register_hook(hook),
        lambda net, hook: net.module_.biases[0].register_post_accumulate_grad_hook(hook),
        lambda net, hook: net.optimizer_.register_step_post_hook(hook),
    ],
)
def test_a_hook_fires_in_every_step(register):
    calls = []
    callback = AtEpoch2(lambda net: register(net, lambda *args: calls.append(1)))
    model = small_classifier(max_epochs=3, callbacks=[callback]).fit(X, y)
    assert accelerated(model) == [True, False, False]
    assert len(calls) in (6, 7, 8)  # Six steps, and perhaps the margins and the typical input.


def test_a_global_hook_and_a_patched_step_are_noticed():
    with torch.nn.modules.module.register_module_forward_hook(lambda *args: None):
        assert not any(accelerated(small_classifier(max_epochs=1).fit(X, y)))
    patch = AtEpoch2(lambda net: setattr(net, "get_loss", lambda outputs, *args, **kwargs: 0 * outputs.sum()))
    assert small_classifier(max_epochs=2, callbacks=[patch]).fit(X, y).history_[-1, "train_loss"] == 0


def test_the_net_obeys_set_params_after_fit():
    model = small_classifier(max_epochs=3).fit(X, y)
    before = model.predict_proba(X)
    model.net_.set_params(lr=0).partial_fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    model.net_.set_params(optimizer=SGD, lr=0.1, optimizer__momentum=0.5, criterion=torch.nn.MultiMarginLoss)
    model.net_.partial_fit(X, y)
    assert type(model.net_.optimizer_) is SGD
    assert [model.net_.optimizer_.param_groups[0][key] for key in ("lr", "momentum")] == [0.1, 0.5]
    assert len(model.history_) == 9 and np.abs(model.predict_proba(X) - before).max() > 0.01
    with pytest.raises(ValueError, match="changed after fit"):
        skp.generalization_bound(model)


def test_a_new_transform_in_the_package_inherits_neither_kernel_nor_constants(monkeypatch):
    class Flat(nn.GaussianTransform):
        __module__ = nn.GaussianTransform.__module__

        def forward(self, batch):
            return 0 * super().forward(batch)

    monkeypatch.setitem(TRANSFORMS, "flat", Flat)
    model = small_classifier(point_transform="flat", max_epochs=1, standardize=False).fit(X, y)
    assert not model.embed(X)[:, :-2].any() and not any(accelerated(model))
    with pytest.raises(ValueError, match="does not cover Flat"):
        skp.generalization_bound(model)


def test_a_new_loss_needs_one_entry_and_is_never_taken_for_another(monkeypatch):
    class Shifted(MarginLoss):
        def forward(self, outputs, targets):
            return super().forward(outputs, targets) + 100 * self.gamma

    monkeypatch.setitem(LOSSES, "shifted", Shifted)
    assert small_classifier(loss="shifted", gamma=2, max_epochs=1).fit(X, y).history_[0, "train_loss"] > 200
    monkeypatch.setitem(_compiled._LOSSES, MarginLoss, 7)
    with pytest.raises(ValueError, match="does not know this loss"):
        small_classifier(loss="margin").fit(X, y)
    monkeypatch.setitem(nn._formulas._TRANSFORMS, nn.GaussianTransform, 7)
    with pytest.raises(ValueError, match="does not know this formula"):
        small_classifier().fit(X, y)


def test_dropout_is_unbiased_and_differs_by_seed_step_and_layer():
    masks = np.ones((4, 100_000), np.float32)
    for mask, key in zip(masks, [(0, 1, 0), (1, 1, 0), (0, 2, 0), (0, 1, -1)]):
        drop(mask, 0.3, *key)
    assert (masks == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert np.abs(np.corrcoef(masks) - np.eye(4)).max() < 0.02
