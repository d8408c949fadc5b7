"""The head keeps its tensors on its device. Without a card, a marked subclass of CPU tensors stands in."""

import pickle

import numpy as np
import pytest
import torch
from heads import features
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import sk_perslay as skp
from sk_perslay.estimators import _head, _kernel
from sk_perslay.gaussian_process import _reference

CARD = "cuda:7"


class OnCard(torch.Tensor):
    """It says that it is on a card. torch hands the subclass on to all results."""

    device = torch.device(CARD)


class Card(TorchFunctionMode):
    """Makes tensors for the card on the CPU, and refuses what CUDA would refuse."""

    calls = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        there = [isinstance(tensor, OnCard) for tensor in tensors]
        self.calls += any(there)
        if name == "cpu":
            return args[0].as_subclass(torch.Tensor)
        if any(there) and name in ("numpy", "__array__"):
            raise TypeError("A tensor on the card cannot become an array.")
        if any(there) and any(tensor.ndim for tensor, is_there in zip(tensors, there) if not is_there):
            raise RuntimeError(f"{name} got tensors on two devices.")
        if str(kwargs.get("device")) == CARD:
            return function(*args, **kwargs | {"device": "cpu"}).as_subclass(OnCard)
        return function(*args, **kwargs)


@pytest.fixture
def card(monkeypatch):
    for module in (_kernel, _head):
        monkeypatch.setattr(module, "resolve_device", lambda name, **_: "cpu" if name == "cpu" else CARD)
    with Card() as mode:
        yield mode


def answers(device, n_landmarks, n_samples=90):
    """Fit a regressor with gaps, groups and copies, and a classifier, and ask them everything."""
    rng = np.random.default_rng(0)
    a, counts = rng.normal(size=(n_samples, 3)), rng.poisson(1, (n_samples, 9))
    X, rows = features(a=a, counts=counts, z=a**2), np.r_[10:n_samples, 10:20]
    y = a[:, :2] + rng.normal(0, 0.3, (n_samples, 2))
    settings = {"similarities": {"counts": "overlap", "z": "linear"}, "n_landmarks": n_landmarks}
    settings |= {"device": device, "random_state": 0}
    classifier = skp.PerslayKernelClassifier(**settings).fit(X[rows], y[rows, 0] > 0)
    y[::5, 1] = np.nan
    regressor = skp.PerslayKernelRegressor(**settings).fit(X[rows], y[rows], groups=rows // 2)
    regressor, new = pickle.loads(pickle.dumps(regressor)), X[:10]
    found = (regressor.predict_interval(new), regressor.kneighbors(new)[0], classifier.predict_proba(new))
    return np.concatenate([part.ravel() for part in found])


@pytest.mark.parametrize("n_landmarks", [4096, 40], ids=["exact", "landmarks"])
def test_no_tensor_is_misplaced(card, n_landmarks):
    expected = answers("cpu", n_landmarks)
    assert not card.calls
    np.testing.assert_allclose(answers("cuda", n_landmarks), expected)
    assert card.calls > 1000


def test_a_misplaced_tensor_would_be_caught(card, monkeypatch):
    monkeypatch.setattr(_reference.Reference, "index", lambda self, rows: torch.tensor(rows))
    with pytest.raises(RuntimeError, match="two devices"):
        answers("cuda", 4096)


def test_the_cpu_goes_on_when_the_cards_memory_runs_out(card, monkeypatch):
    expected, compare = answers("cpu", 4096), _reference.Reference.compare

    def too_much(self, *args):
        if self.device == CARD:
            raise torch.OutOfMemoryError
        return compare(self, *args)

    monkeypatch.setattr(_reference.Reference, "compare", too_much)
    with pytest.warns(UserWarning, match="memory ran out"):
        np.testing.assert_allclose(answers("auto", 4096), expected)
    with pytest.raises(torch.OutOfMemoryError):
        answers("cuda", 4096)


@pytest.mark.parametrize("name", ["GraphClassifier", "make_graph_classifier"])
def test_torchs_default_device_plays_no_part(generated, name):
    X, y = generated[0][:30], generated[1][:30]
    model = getattr(skp, name)(random_state=0)
    (model[-1] if name.startswith("make") else model).set_params(device="cpu")
    expected = model.fit(X, y).predict_proba(X)
    torch.set_default_device("meta")
    try:
        found = pickle.loads(pickle.dumps(model.fit(X, y))).predict_proba(X)
        skp.explain_prediction(model, X[0])
    finally:
        torch.set_default_device(None)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["highest", "high"])
@pytest.mark.parametrize(("n_landmarks", "n_samples"), [(4096, 90), (40, 90), (4096, 2500), (2100, 3000)])
def test_cuda_agrees_with_the_cpu(n_landmarks, n_samples, precision):
    expected = answers("cpu", n_landmarks, n_samples)
    torch.set_float32_matmul_precision(precision)
    try:
        np.testing.assert_allclose(answers("cuda", n_landmarks, n_samples), expected, atol=5e-3)
    finally:
        torch.set_float32_matmul_precision("highest")
