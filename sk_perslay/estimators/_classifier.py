"""The classifier."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from .._core.arrays import Array
from .._core.checks import check_option, check_real
from .._core.state import public
from ..bounds import margins
from ..training._runtime import fixed_threads
from ._base import PerslayEstimator, state_arrays
from ._labels import read_labels
from ._net import PerslayNet


def fingerprint(net: PerslayNet) -> str:
    """Hash the weights, so that a bound can tell whether they are still those that it was recorded for."""
    arrays = state_arrays(net.module_)
    return hashlib.sha256(
        b"".join(arrays[name].astype("<f4").tobytes() for name in sorted(arrays))
    ).hexdigest()


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayClassifier(ClassifierMixin, PerslayEstimator):
    """Classify persistence diagrams with a PersLay layer and a multilayer perceptron.

    Each channel becomes ``pooling({weight(p) * transform(p)})`` over its points p. The channels
    and any features are joined, standardised, and passed to a ReLU network. skorch trains it
    with AdamW. On the CPU the same ``random_state`` gives the same model.

    Parameters
    ----------
    point_transform : str
        "gaussian", "tent", "triangle", "line", "image", "landscape", "betti", "entropy",
        "rational_hat" or "mlp". `sk_perslay.nn` has the formulas.
    n_components : int
        The centres of each channel.
    tau : float or "auto"
        The transform's length scale, after scaling. "auto" is, for each channel, twice the
        median distance from a centre to the next.
    pooling : {"logsum", "mean", "sum", "max", "kmax", "topk"}
    pooling_k : int
        The k of "kmax" (the k-th largest value) and "topk" (the k largest).
    point_weight : {"constant", "power", "sigmoid", "grid", "gaussian_mixture"}
    weight_power : float
        The exponent of the persistence, for "power".
    init : {"kmeans", "uniform", "grid"}
        Place the centres among the training points, or in the unit square regardless of them.
    learn_transform : bool
        Train the transform. With False and a fixed weight, each sample is embedded only once.
    scale_diagrams : bool
        Map each channel's training range to the unit square.
    essential : {"raise", "drop", "max"} or float
        The rule for infinite deaths in plain arrays, as in `Diagrams.from_arrays`.
    standardize : bool or "relevance"
        Centre and scale the perceptron's input. "relevance" also weights each column by its
        correlation with the training labels, which helps where most columns are noise.
    n_layers : int
        Weight matrices: the hidden layers plus one.
    width : int
        Units in each hidden layer.
    bias : bool
    dropout, input_dropout : float
        The share of hidden units and of inputs that training drops.
    reg_lambda : float
        The strength of the penalty ``l |w| beta**(l + 1)``; see `sk_perslay.nn.SpectralPenalty`.
    weight_decay : float
        AdamW's decay, on the matrices only.
    gamma : float
        The margin, of the bounds and of ``loss="margin"``.
    loss : {"cross_entropy", "margin"}
        "margin" is ``max(0, gamma - margin)``.
    label_smoothing : float
        For the cross-entropy.
    class_weight : dict, "balanced" or None
    lr : float
    lr_schedule : {"cosine", "constant"}
        An ``LRScheduler`` among the callbacks replaces it.
    max_epochs, batch_size : int
    validation_fraction : float
        Hold out this random part, for callbacks such as ``EarlyStopping``.
    prior_fraction : float
        If positive, all that is fitted before training sees only this random part, and inputs
        are clipped to the ranges found there, in fit and in predict. The bounds then count only
        the other samples. The weights are still trained on both parts.
    callbacks : list, optional
        skorch callbacks, which are copied. Those that watch single batches slow training down.
    checkpoint_dir : path, optional
        Save the fit here. A later fit with the same data and arguments goes on from there.
    checkpoint_every : int
        Epochs between saves.
    device : {"auto", "cpu", "cuda"} or a name such as "cuda:1"
    n_threads : int
        CPU threads for the matrix products. Rounding depends on it.
    random_state : int, RandomState or None
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
    net_ : skorch.NeuralNetClassifier
        Its ``module_`` is a `sk_perslay.nn.PerslayNetwork`. It sees classes as numbers.

    Examples
    --------
    >>> short, long = [[0.0, 0.1]], [[0.0, 0.9]]
    >>> model = PerslayClassifier(random_state=0).fit([short, long] * 5, ["short", "long"] * 5)
    >>> model.predict([long]).tolist()
    ['long']
    """

    gamma: float = 1.0
    loss: str = "cross_entropy"
    label_smoothing: float = 0.0
    class_weight: Any = None
    prior_fraction: float = 0.0

    def _check_params(self) -> dict[str, Any]:
        return {
            **super()._check_params(),
            "gamma": check_real("gamma", self.gamma, ends="()"),
            "loss": check_option("loss", self.loss, ("cross_entropy", "margin")),
            "label_smoothing": check_real("label_smoothing", self.label_smoothing, 0, 1),
            "prior_fraction": check_real("prior_fraction", self.prior_fraction, 0, 1),
        }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network. If this fails or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : Diagrams, or a list of diagrams as `Diagrams.from_arrays` takes them
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Weights of the loss. The bounds count every sample once.
        """
        self._forget()
        settings = self._check_params()
        y, classes, codes = read_labels(self, y)
        diagrams, weight = self._read_training_data(X, y, sample_weight)
        if isinstance(self.class_weight, str) and check_option(
            "class_weight", self.class_weight, ("balanced",)
        ):
            totals = np.bincount(codes, weight)
            weight = weight / np.where(totals > 0, totals, 1)[codes]
        elif self.class_weight is not None:
            factors = compute_class_weight(self.class_weight, classes=classes, y=y)
            weight = weight * np.array([check_real("class_weight", factor) for factor in factors])[codes]
        with fixed_threads(settings["n_threads"]):
            net, training, initial = self._train(diagrams, codes, weight, settings, classes)
            recorded = margins(net.outputs(training.X), np.asarray(training.y))[training.in_bound]
        final = state_arrays(net.module_)
        trained = {name for name, parameter in net.module_.named_parameters() if parameter.requires_grad}
        self._evidence_: dict[str, Any] = {
            "margins": recorded,
            "dist_sq": sum(
                float(((final[n].astype(np.float64) - initial[n]) ** 2).sum()) for n in sorted(trained)
            ),
            "fixed_parts_moved": any(
                not np.array_equal(final[n], initial[n]) for n in final.keys() - trained
            ),
            "fingerprint": fingerprint(net),
        }
        self.classes_, self.net_ = classes, net
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the logits; for two classes, the second minus the first."""
        logits = self._outputs(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Any) -> Array:
        """Return the softmax of the logits, with one column per entry of ``classes_``."""
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: Any) -> Array:
        """Return the class with the largest logit."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]
