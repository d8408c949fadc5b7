"""The classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_option, check_real
from .._core.state import public
from ..training import LOSSES
from ._answers import ClassifierMethods
from ._base import PerslayEstimator
from ._task import Classification


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayClassifier(ClassifierMethods, PerslayEstimator):
    """Classify persistence diagrams with a PersLay layer and a multilayer perceptron.

    Each channel becomes ``pooling({weight(p) * transform(p)})`` over its points p. The channels
    and any features are joined, standardised, and passed to a ReLU network. skorch trains it.
    On the CPU the same ``random_state`` gives the same model.

    Parameters
    ----------
    point_transform : str or class
        "gaussian", "tent", "triangle", "line", "image", "landscape", "betti", "entropy",
        "rational_hat" or "mlp". `sk_perslay.nn` has the formulas. Or a subclass of
        `sk_perslay.nn.PointTransform`. Wherever a class goes, a ``functools.partial`` of it does too.
    n_components : int
        The centres of each channel.
    tau : float or "auto"
        The transform's length scale, after scaling. "auto" is, for each channel, twice the
        median distance from a centre to the next.
    pooling : {"logsum", "mean", "sum", "max", "kmax", "topk"} or class
        How the values of a channel's points become one vector. Or a subclass of `sk_perslay.nn.Pooling`.
    pooling_k : int
        The k of "kmax" (the k-th largest value) and "topk" (the k largest).
    point_weight : {"constant", "power", "sigmoid", "grid", "gaussian_mixture"} or class
        How much each point counts. Or a subclass of `sk_perslay.nn.PointWeight`.
    weight_power : float
        The exponent of the persistence, for "power".
    init : {"kmeans", "uniform", "grid"}
        Place the centres among the training points, or in the unit square regardless of them.
    learn_transform : bool
        Train the transform. With False and a fixed weight, each sample is embedded only once.
    scale_diagrams : bool
        Map each channel's training range to the unit square. An end that few points of few
        samples stretch far is cut, so that outliers cannot flatten all other points.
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
        Give each layer a bias.
    dropout, input_dropout : float
        The share of hidden units and of inputs that training drops.
    head : callable, optional
        Called with the numbers of inputs and outputs, it returns a torch module that takes the
        place of the perceptron, and so of ``n_layers``, ``width``, ``bias`` and ``dropout``.
    criterion : torch loss class, optional
        It takes the place of ``loss``, and gets logits and class numbers. For weights or unknown
        targets it needs a ``reduction``, as torch's have, or must give one loss per sample.
    optimizer : torch optimizer class, optional
        AdamW by default. It gets ``lr``, unless a partial has fixed that.
    reg_lambda : float
        The strength of the penalty ``l |w| beta**(l + 1)``; see `sk_perslay.nn.SpectralPenalty`.
    weight_decay : float
        Each step shrinks the matrices by ``lr * weight_decay``, as in AdamW, under any optimizer.
    gamma : float
        The margin, of the bounds and of ``loss="margin"``.
    loss : {"cross_entropy", "margin"}
        "margin" is ``max(0, gamma - margin)``.
    label_smoothing : float
        For the cross-entropy.
    class_weight : dict, "balanced" or None
        Weights of the classes in the loss. For several targets, also a list with one for each.
    lr : float
        The learning rate at the start.
    lr_schedule : {"cosine", "constant"}
        An ``LRScheduler`` among the callbacks replaces it.
    max_epochs : int or "auto"
        The passes over the samples. "auto" is 20, or as many as show five million samples if that is less.
    batch_size : int
        The samples in each step.
    validation_fraction : float
        Hold out this random part, for callbacks such as ``EarlyStopping``.
    prior_fraction : float
        If positive, all that is fitted before training sees only this random part, and inputs
        are clipped to the ranges found there, in fit and in predict. The bounds then count only
        the other samples. The weights are still trained on both parts.
    callbacks : list, optional
        skorch callbacks, which are copied. Those that watch single batches slow training down.
    warm_start : bool
        Let ``fit`` train the present network further. The bounds on the weights then refuse it.
    checkpoint_dir : path, optional
        Save the fit here. A later fit with the same data and arguments goes on from there.
    checkpoint_every : int
        Epochs between saves.
    device : {"auto", "cpu", "cuda"} or a name such as "cuda:1"
        Where to train and predict. "auto" takes CUDA if torch can run on it.
    n_threads : int
        CPU threads for the matrix products. Rounding depends on it.
    random_state : int, RandomState or None
        Seeds the centres, the weights, the splits, the batches and dropout.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each target
    target_names_ : ndarray
        The columns of y, if it was a table of several targets.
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

    def _checked_arguments(self) -> dict[str, Any]:
        return {
            **super()._checked_arguments(),
            "gamma": check_real("gamma", self.gamma, ends="()"),
            "loss": check_option("loss", self.loss, LOSSES),
            "label_smoothing": check_real("label_smoothing", self.label_smoothing, 0, 1),
            "prior_fraction": check_real("prior_fraction", self.prior_fraction, 0, 1),
        }

    def _replaced_arguments(self) -> dict[str, str]:
        replaced = super()._replaced_arguments()
        if self.criterion is not None:
            replaced.update(loss="criterion", label_smoothing="criterion")
        elif self.loss == "margin":
            replaced.update(label_smoothing="loss='margin'")
        return replaced

    def _read_targets(self, y: Any, sample_weight: Any, classes: Any) -> tuple[Classification, Array]:
        return Classification.read(self, y, classes)

    def _weights(self, task: Classification, targets: Array, sample_weight: Array) -> Array:
        return task.weights(targets, sample_weight, self.class_weight)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network or, with ``warm_start``, the present one for ``max_epochs`` more.

        If this fails or is interrupted, the estimator is left unfitted; with ``warm_start``, as it was.

        Parameters
        ----------
        X : Diagrams, or a list of diagrams as `Diagrams.from_arrays` takes them
            The samples.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The classes. With several targets, NaN or None marks an unknown one.
        sample_weight : array of shape (n_samples,), optional
            Weights of the loss. The bounds count every sample once.
        """
        self._fit(X, y, sample_weight, partial=False)
        self.classes_ = self._task.public_classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these samples, at the rate ``lr``.

        The first call settles the scaling, the centres and the standardisation, so give it a fair sample.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array, or one for each target, optional
            All the classes. The first call needs it, unless its ``y`` holds them all.
        """
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"partial_fit sees too little of y for class_weight={self.class_weight!r}. Pass a dict, "
                "such as one from sklearn.utils.compute_class_weight."
            )
        if classes is not None and hasattr(self, "_record_"):
            listed = [np.unique(part).tolist() for part in ([classes] if self._task.flat else classes)]
            if listed != [part.tolist() for part in self._task.classes]:
                raise ValueError(f"classes={classes!r} differs from the model's, {self.classes_!r}.")
        self._fit(X, y, sample_weight, partial=True, classes=classes)
        self.classes_ = self._task.public_classes
        return self
