"""The training loop: its fast path, callbacks, seeds, interruption and checkpoints."""

import pickle
import signal

import joblib
import numpy as np
import pytest
import torch
from helpers import random_diagrams, small_classifier
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Callback, EarlyStopping, EpochScoring, Freezer, GradientNormClipping, LRScheduler

import sk_perslay as skp
from sk_perslay.estimators import _step_kernels
from sk_perslay.estimators._base import state_arrays

X, y = random_diagrams(42, n_features=2, n_classes=3)
NO_DROPOUT = {"dropout": 0.0, "input_dropout": 0.0}


class Watcher(Callback):
    """Watching batches makes skorch's own loop and torch's autograd run."""

    def on_batch_end(self, net, **kwargs):
        pass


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
        "regression",
    ],
)
def test_compiled_step_equals_autograd_with_adamw(params):
    model, targets = (
        skp.PerslayRegressor(device="cpu", batch_size=16, width=8, random_state=0),
        np.c_[y, y**2],
    )
    if params != "regression":
        model, targets = small_classifier(**params), y
    model.set_params(max_epochs=3, **NO_DROPOUT)
    weight = 1 + np.arange(len(y)) % 2
    fast, plain = (clone(model).set_params(callbacks=c).fit(X, targets, weight) for c in (None, [Watcher()]))
    assert (len(fast.history_[0, "batches"]), len(plain.history_[0, "batches"])) == (1, 3)
    np.testing.assert_allclose(fast.history_[:, "train_loss"], plain.history_[:, "train_loss"], rtol=1e-4)
    torch.testing.assert_close(
        state_arrays(fast.net_.module_), state_arrays(plain.net_.module_), atol=2e-4, rtol=0
    )


def test_compiled_gradient_with_dropout_matches_finite_differences(monkeypatch):
    calls = []
    monkeypatch.setattr("sk_perslay.estimators._runners.train_steps", lambda *args: calls.append(args) or 0.0)
    small_classifier(max_epochs=1, batch_size=42, lr=0, dropout=0.4, input_dropout=0.4, tau=0.3).fit(X, y)
    _, model, _, adam, *_ = calls[0]
    _step_kernels.train_steps(*calls[0])
    gradient, start = adam[0].copy(), model.flat.copy()
    for part in (slice(model.weight_starts[1]), slice(-model.centers.size, None)):
        direction, losses = np.zeros_like(start), []
        direction[part] = gradient[part] / np.linalg.norm(gradient[part])
        for step in (1e-3, -1e-3):
            model.flat[:] = start + step * direction
            losses.append(_step_kernels.train_steps(*calls[0]) / 42)
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(gradient @ direction, rel=0.03)


def test_compiled_dropout_is_unbiased_and_differs_by_key():
    masks = np.ones((2, 100_000), np.float32)
    for key, mask in enumerate(masks):
        _step_kernels._drop(mask, 0.3, np.uint64(key * 0x1234567))
    assert (masks == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(masks)[0, 1]) < 0.02


@pytest.mark.parametrize("callbacks", [None, [Watcher()]])
def test_a_seed_fixes_the_model_and_leaves_global_state_alone(callbacks):
    before, threads = torch.get_rng_state(), torch.get_num_threads()
    first, second, other = (
        small_classifier(callbacks=callbacks, random_state=s).fit(X, y).predict_proba(X) for s in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state()) and torch.get_num_threads() == threads


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_n_jobs_does_not_change_the_model(backend):
    grid = {"width": [16, 512], "point_weight": ["constant", "sigmoid"]}
    search = GridSearchCV(small_classifier(max_epochs=3), grid, scoring="neg_log_loss", cv=2, refit=False)
    serial = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(
            search.set_params(n_jobs=2).fit(X, y).cv_results_["mean_test_score"], serial
        )


def test_skorch_callbacks_work_and_survive_pickling():
    callbacks = [
        EpochScoring("accuracy", name="cached", on_train=True, lower_is_better=False),
        EpochScoring("neg_log_loss", name="uncached", use_caching=False, lower_is_better=False),
        GradientNormClipping(1.0),
        EarlyStopping(patience=2, threshold=0.5, load_best=True, sink=len),
    ]
    model = small_classifier(callbacks=callbacks, validation_fraction=0.25, max_epochs=200)
    model.fit(X, np.array(["a", "b", "c"])[y])
    assert 1 < len(model.history_) < 200
    assert max(model.history_[:, "cached"]) > 0.6
    assert 11 * model.history_[-1, "valid_acc"] == pytest.approx(round(11 * model.history_[-1, "valid_acc"]))
    np.testing.assert_allclose(
        model.history_[:, "uncached"], -np.array(model.history_[:, "valid_loss"]), rtol=1e-4
    )
    assert not hasattr(callbacks[0], "best_score_")
    assert skp.generalization_bound(model).n_samples == 31
    assert pickle.loads(pickle.dumps(model)).history_[:, "cached"] == model.history_[:, "cached"]


@pytest.mark.filterwarnings("error")
def test_a_scheduler_or_a_freezer_reaches_the_fast_path():
    stopped = small_classifier(max_epochs=5, callbacks=[LRScheduler("StepLR", step_size=1, gamma=0.0)]).fit(
        X, y
    )
    np.testing.assert_array_equal(
        stopped.predict_proba(X), small_classifier(max_epochs=1).fit(X, y).predict_proba(X)
    )
    frozen = (
        small_classifier(callbacks=[Freezer("weights.0", at=2)], lr_schedule="constant")
        .fit(X, y)
        .net_.module_
    )
    once = small_classifier(max_epochs=1).fit(X, y).net_.module_
    assert torch.equal(frozen.weights[0], once.weights[0]) and not torch.equal(
        frozen.weights[1], once.weights[1]
    )


class Interrupter(Callback):
    """Presses Ctrl-C at the end of an epoch, where early stopping raises the same exception."""

    armed = True
    n_epochs = 0

    def on_epoch_end(self, net, **kwargs):
        Interrupter.n_epochs += 1
        if Interrupter.armed and len(net.history) == 7:
            signal.raise_signal(signal.SIGINT)


@pytest.fixture
def interrupter():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    Interrupter.armed, Interrupter.n_epochs = True, 0
    yield Interrupter()
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_ctrl_c_stops_a_search_and_leaves_no_model(interrupter):
    model = small_classifier().fit(X, y).set_params(callbacks=[interrupter])
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(model, {"width": [4, 8]}).fit(X, y)
    assert Interrupter.n_epochs == 7
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("params", [{"reg_lambda": 1e-6}, {"point_weight": "sigmoid"}])
def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, interrupter, params):
    model = small_classifier(checkpoint_dir=tmp_path, checkpoint_every=3, callbacks=[interrupter], **params)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    Interrupter.armed, Interrupter.n_epochs = False, 0
    straight = small_classifier(**params).fit(X, y)
    for _ in range(2):
        np.testing.assert_array_equal(model.fit(X, y).predict_proba(X), straight.predict_proba(X))
        assert Interrupter.n_epochs == 15 - 6
    assert model.history_[:, "train_loss"] == straight.history_[:, "train_loss"]
    assert skp.generalization_bound(model, kind="rigorous") == skp.generalization_bound(
        straight, kind="rigorous"
    )
    model.fit(X, y[::-1])
    assert len(list(tmp_path.iterdir())) == 2
    for path in tmp_path.iterdir():
        path.write_bytes(b"broken")
    with pytest.raises(ValueError, match="Delete it"):
        model.fit(X, y)


def test_verbose_shows_progress_and_the_default_is_silent(capsys):
    small_classifier().fit(X, y)
    assert capsys.readouterr() == ("", "")
    small_classifier(verbose=True).fit(X, y)
    assert "15/15" in capsys.readouterr().err


def test_a_diverging_fit_raises():
    with pytest.raises(ValueError, match="Lower lr"):
        small_classifier(lr=1e30).fit(X, y)


@pytest.mark.parametrize(
    "params", [{}, {"learn_transform": False}, {"callbacks": [Watcher()], "max_epochs": 40}]
)
@pytest.mark.parametrize("reg_lambda", [1.0, 1e30])
def test_a_crushed_model_keeps_finite_weights_and_a_score(reg_lambda, params):
    model = small_classifier(**{"reg_lambda": reg_lambda, "max_epochs": 300, "lr": 0.03, **params}).fit(X, y)
    assert model.net_.module_.weights[0].abs().max() < 0.05
    assert all(
        np.isfinite(skp.generalization_bound(model, kind=kind).log_raw) for kind in ("theorem1", "rigorous")
    )
