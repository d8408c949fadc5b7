"""The training loop: callbacks, seeds, interruption and checkpoints."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
import torch
from helpers import Watcher, random_diagrams, small_classifier
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Callback, EarlyStopping, EpochScoring, Freezer, GradientNormClipping, LRScheduler
from torch.optim.lr_scheduler import OneCycleLR

import sk_perslay as skp

X, y = random_diagrams(42, n_features=2, n_classes=3)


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


@pytest.mark.parametrize(
    "params",
    [
        {"reg_lambda": 1e-6},
        {"point_weight": "sigmoid", "optimizer": torch.optim.RMSprop},
        {"callbacks": [LRScheduler("StepLR", step_size=3, gamma=np.float64(0.5))]},
        {"callbacks": [LRScheduler(OneCycleLR, max_lr=0.05, total_steps=45, step_every="batch")]},
    ],
)
def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, interrupter, params):
    model = small_classifier(checkpoint_dir=tmp_path, checkpoint_every=3, **params)
    model.set_params(callbacks=[*params.get("callbacks", ()), interrupter])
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
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 2] + bytes(4096) + data[len(data) // 2 + 4096 :])
    with pytest.raises(ValueError, match="damaged. Delete it"):
        model.fit(X, y)


def decaying(rate):
    return LRScheduler("LambdaLR", lr_lambda=lambda epoch: rate**epoch)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("callbacks", [[LRScheduler("StepLR", step_size=np.int64(size))] for size in (1, 9)]),
        ("callbacks", [[LRScheduler("MultiStepLR", milestones=np.array([at]).tolist())] for at in (1, 2)]),
        ("callbacks", [[LRScheduler("LambdaLR", lr_lambda=rule)] for rule in (lambda e: 1, lambda e: 0.1)]),
        ("callbacks", [[decaying(0.1)], [decaying(0.9)]]),
        ("criterion", [partial(torch.nn.CrossEntropyLoss, torch.tensor([1, 1.0, w])) for w in (1, 9)]),
        ("head", [lambda a, b: torch.nn.Linear(a, b), lambda a, b: torch.nn.Linear(a, b, bias=False)]),
    ],
)
@pytest.mark.filterwarnings("ignore:width=16 is not used")
def test_fits_that_differ_in_anything_do_not_share_a_checkpoint(tmp_path, name, values):
    for value in values * 2:
        model = small_classifier(max_epochs=4, **{name: value})
        expected = model.fit(X, y).predict_proba(X)
        model.set_params(checkpoint_dir=tmp_path)
        np.testing.assert_array_equal(clone(model).fit(X, y).predict_proba(X), expected)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_checkpoint_folder_is_tried_first_and_cleared_of_killed_saves(tmp_path, interrupter):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="checkpoint_dir=.*can be written"):
        small_classifier(checkpoint_dir=tmp_path / "file" / "below", callbacks=[interrupter]).fit(X, y)
    assert Interrupter.n_epochs == 0
    model = small_classifier(checkpoint_dir=tmp_path).fit(X, y)
    (saved,) = tmp_path.glob("*.pt")
    for name in (f"{saved.stem}.1.part", "fit-old.1.part", "fit-running.1.part"):
        (tmp_path / name).touch()
    os.utime(tmp_path / "fit-old.1.part", (0, 0))
    model.fit(X, y)
    assert [path.name for path in tmp_path.glob("*.part")] == ["fit-running.1.part"]


@pytest.mark.parametrize("callbacks", [None, [Watcher()]])
@pytest.mark.parametrize(("n", "batch_size"), [(2, 64), (6, 5), (40, 13), (40, np.int64(8))])
def test_every_sample_is_trained_on(n, batch_size, callbacks):
    """Sample i alone has feature i, so only its gradient can move column i of the weights."""
    data = skp.Diagrams.from_arrays([[]] * n, features=np.eye(n))
    model = small_classifier(
        batch_size=batch_size, callbacks=callbacks, max_epochs=1, n_layers=1, standardize=False
    ).set_params(input_dropout=0, weight_decay=0)
    start, end = (
        clone(model).set_params(lr=lr).fit(data, np.arange(n) % 2).net_.module_.weights[0][0, -n:]
        for lr in (0, 0.1)
    )
    assert (start != end).all()


def test_threaded_fits_leave_later_threads_their_thread_count():
    class Meet(Callback):
        def on_train_begin(self, net, **kwargs):
            inside.release()
            turns[net.max_epochs].wait(60)

    inside, turns = threading.Semaphore(0), {1: threading.Event(), 2: threading.Event()}
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(2) as pool:
            fits = []
            for epochs in turns:  # The second thread starts while the first has set the count to 1.
                fits.append(pool.submit(small_classifier(max_epochs=epochs, callbacks=[Meet()]).fit, X, y))
                assert inside.acquire(timeout=120)
            for fit, turn in zip(fits, turns.values()):
                turn.set()
                fit.result()
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)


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


@pytest.mark.parametrize(("n_samples", "epochs"), [(20, 20), (50, 20), (90, 12), (2000, 1)])
def test_automatic_epochs_fall_as_the_samples_grow(n_samples, epochs, monkeypatch):
    monkeypatch.setattr("sk_perslay.estimators._base._AUTO_SAMPLES", 1000)
    X, y = random_diagrams(n_samples)
    automatic, given = (small_classifier(max_epochs=value).fit(X, y) for value in ("auto", epochs))
    assert len(automatic.history_) == epochs
    np.testing.assert_array_equal(automatic.predict_proba(X), given.predict_proba(X))
