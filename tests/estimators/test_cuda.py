"""These need a GPU. test_device.py checks the same code paths as far as that is possible without one."""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from helpers import ROOT, random_diagrams, small_classifier
from skorch.callbacks import Callback, EarlyStopping, GradientNormClipping, LRScheduler

import sk_perslay as skp
from sk_perslay import nn
from sk_perslay.nn._transforms import TRANSFORMS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
NO_DROPOUT = {"dropout": 0.0, "input_dropout": 0.0}


@pytest.mark.parametrize("transform", ["gaussian", "tent", "triangle", "line"])
@pytest.mark.parametrize(
    ("pooling", "power"),
    [(nn.SumPooling, 0.5), (nn.MeanPooling, 0), (nn.LogSumPooling, 1), (nn.MaxPooling, 0)],
)
def test_triton_kernel_matches_plain_torch_in_float64(transform, pooling, power):
    pytest.importorskip("triton")
    rng = np.random.default_rng(0)
    diagrams = skp.Diagrams.from_arrays(
        [[rng.random((k, 2)) for k in rng.choice([0, 1, 7, 90], 3)] for _ in range(9)]
    )
    phi = TRANSFORMS[transform](21, n_channels=3, tau=0.3, generator=torch.Generator().manual_seed(0))
    layer, results = nn.PersLay(phi, pooling(), nn.PowerWeight(power)), []
    for device, dtype in (("cpu", torch.float64), ("cuda", torch.float32)):
        layer.to(device, dtype).zero_grad()
        out = layer(nn.DiagramBatch.from_diagrams(diagrams, device=device, dtype=dtype))
        (out * torch.linspace(-1, 2, out.numel()).view_as(out).to(out)).sum().backward()
        results.append([tensor.detach().cpu().double().clone() for tensor in (out, phi.centers.grad)])
    assert layer._recipe() is not None
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"reg_lambda": 1e-5, "loss": "margin", "pooling": "mean", "bias": False},
        {"learn_transform": False, "class_weight": {0: 2}},
        {"pooling": "kmax", "point_weight": "sigmoid", "reg_lambda": 1e-5},
        {"point_transform": "entropy", "pooling": "topk", "point_weight": "grid"},
        {"callbacks": [GradientNormClipping(0.1)]},
        {"callbacks": [LRScheduler("StepLR", step_size=1, gamma=0.5)]},
        {"validation_fraction": 0.2, "callbacks": [EarlyStopping(load_best=True)]},
    ],
)
def test_training_agrees_with_the_cpu(params):
    X, y = random_diagrams(50, n_features=2, n_classes=3)
    cpu, cuda = (
        small_classifier(max_epochs=4, device=d, **NO_DROPOUT, **params).fit(X, y) for d in ("cpu", "cuda")
    )
    assert cuda.net_.module_.scale.is_cuda
    np.testing.assert_allclose(cuda.history_[:, "train_loss"], cpu.history_[:, "train_loss"], rtol=2e-3)
    np.testing.assert_allclose(cuda.predict_proba(X), cpu.predict_proba(X), atol=5e-3)


class SyncCounter(Callback):
    def on_epoch_begin(self, net, **kwargs):
        self.catcher_ = warnings.catch_warnings(record=True, action="always")
        self.caught_ = self.catcher_.__enter__()
        torch.cuda.set_sync_debug_mode("warn")

    def on_epoch_end(self, net, **kwargs):
        torch.cuda.set_sync_debug_mode("default")
        self.catcher_.__exit__(None, None, None)
        net.history.record("syncs", sum("called a synchronizing" in str(w.message) for w in self.caught_))


@pytest.mark.parametrize(
    "params", [{}, {"point_weight": "sigmoid", "pooling": "kmax"}, {"point_transform": "entropy"}]
)
def test_an_epoch_waits_for_the_device_once(params):
    model = small_classifier(
        device="cuda", max_epochs=3, batch_size=4, reg_lambda=1e-6, callbacks=[SyncCounter()], **params
    )
    assert model.fit(*random_diagrams()).history_[1:, "syncs"] == [1, 1]


def test_dropout_is_seeded_fresh_in_each_replay_and_private():
    X, y = random_diagrams()
    before = torch.cuda.get_rng_state()
    first, second = (
        small_classifier(device="cuda", lr=0, dropout=0.5, batch_size=40).fit(X, y) for _ in range(2)
    )
    assert first.history_[:, "train_loss"] == second.history_[:, "train_loss"]
    assert np.std(first.history_[1:, "train_loss"]) > 1e-3
    assert torch.equal(before, torch.cuda.get_rng_state())


def test_a_model_fitted_on_cuda_loads_without_it(tmp_path):
    X, y = random_diagrams()
    model = small_classifier(device="cuda").fit(X, y)
    (tmp_path / "model").write_bytes(
        pickle.dumps((model, X, model.predict_proba(X), skp.generalization_bound(model)))
    )
    code = (
        "import pickle, sys, torch, numpy, sk_perslay\n"
        "model, X, expected, bound = pickle.load(open(sys.argv[1], 'rb'))\n"
        "assert not torch.cuda.is_available() and sk_perslay.generalization_bound(model) == bound\n"
        "numpy.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)"
    )
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", code, tmp_path / "model"], env=environment, cwd=ROOT, check=True)


@pytest.mark.parametrize("point_weight", ["constant", "sigmoid"])
def test_prediction_memory_does_not_grow_with_the_samples(point_weight):
    X, y = random_diagrams()
    model, peaks = small_classifier(device="cuda", n_components=64, point_weight=point_weight).fit(X, y), []
    for repeats in (500, 5000):
        torch.cuda.reset_peak_memory_stats()
        base = torch.cuda.memory_allocated()
        model.predict(X[np.tile(np.arange(len(X)), repeats)])
        peaks.append(torch.cuda.max_memory_allocated() - base)
    assert peaks[1] < 1.5 * peaks[0]


def test_checkpoint_regressor_and_certificate(tmp_path):
    X, y = random_diagrams(80)
    first, again = (small_classifier(device="cuda", checkpoint_dir=tmp_path).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert skp.PerslayRegressor(device="cuda", random_state=0).fit(X, y).score(X, y) > 0.8
    certified = skp.CertifiedClassifier(small_classifier(device="cuda"), method="pac-bayes", random_state=0)
    assert certified.fit(X, y).certificate_.value < 0.4
