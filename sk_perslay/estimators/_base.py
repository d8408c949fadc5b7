"""What the classifier and the regressor share: the arguments, the fit, and the stored form."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from skorch.history import History

from .._core.arrays import Array
from .._core.checks import check_flag, check_int, check_option, check_real
from ..containers import Diagrams, seen_in
from ..training import Checkpointer, PerslayNet, fixed_threads, given_keywords, read_input, resolve_device
from ._embedding import EmbeddingEstimator
from ._fitting import Fit
from ._record import FittedNetwork
from ._settings import Settings, check_class
from ._task import Task, read_sample_weight

# max_epochs="auto" runs this many epochs, or fewer once the network has been shown this many samples.
_AUTO_EPOCHS, _AUTO_SAMPLES = 20, 5_000_000


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Take the parts of the record out of a state, where format 1 kept them side by side."""
    if "classes_" in state:
        task = {"flat": True, "names": (), "classes": (state["classes_"],)}
    else:
        mean, deviation = state.pop("_mean_"), state.pop("_deviation_")
        task = {"flat": mean.ndim == 0, "names": (), "mean": mean.ravel(), "deviation": deviation.ravel()}
    return {**state.pop("net_"), "task": task, "evidence": state.pop("_evidence_", None), "momentum": None}


@dataclass(kw_only=True, eq=False, repr=False)
class PerslayEstimator(EmbeddingEstimator):
    """The base of the estimators that train a network."""

    learn_transform: bool = True
    standardize: bool | str = True
    n_layers: int = 3
    width: int = 128
    bias: bool = True
    dropout: float = 0.2
    input_dropout: float = 0.1
    head: Any = None
    criterion: Any = None
    optimizer: Any = None
    reg_lambda: float = 0.0
    weight_decay: float = 0.1
    lr: float = 2e-3
    lr_schedule: str = "cosine"
    max_epochs: int | str = 40
    batch_size: int = 64
    validation_fraction: float = 0.0
    callbacks: Any = None
    warm_start: bool = False
    checkpoint_dir: Any = None
    checkpoint_every: int = 10
    device: Any = "auto"
    n_threads: int = 1
    verbose: bool | int = False

    def _checked_arguments(self) -> dict[str, Any]:
        checked = super()._checked_arguments()
        if isinstance(self.standardize, str):
            checked["standardize"] = check_option("standardize", self.standardize, ("relevance",))
        else:
            checked["standardize"] = check_flag("standardize", self.standardize)
        for name in ("learn_transform", "bias"):
            checked[name] = check_flag(name, getattr(self, name))
        for name in ("n_layers", "width", "batch_size", "n_threads"):
            checked[name] = check_int(name, getattr(self, name))
        automatic = self.max_epochs == "auto"
        checked["max_epochs"] = _AUTO_EPOCHS if automatic else check_int("max_epochs", self.max_epochs)
        for name in ("dropout", "input_dropout", "validation_fraction"):
            checked[name] = check_real(name, getattr(self, name), 0, 1)
        for name in ("reg_lambda", "weight_decay", "lr"):
            checked[name] = check_real(name, getattr(self, name))
        if not isinstance(self.callbacks, list | tuple | None):
            raise ValueError(f"callbacks must be a list of skorch callbacks; got {self.callbacks!r}.")
        if isinstance(self.head, torch.nn.Module) or not (self.head is None or callable(self.head)):
            raise ValueError(
                "head must be a class or function that takes the numbers of inputs and outputs and "
                f"returns a new module, such as torch.nn.Linear; got {self.head!r}."
            )
        return {
            **checked,
            "lr_schedule": check_option("lr_schedule", self.lr_schedule, ("cosine", "constant")),
            "head": self.head,
            "criterion": check_class("criterion", self.criterion, torch.nn.Module),
            "optimizer": check_class("optimizer", self.optimizer, torch.optim.Optimizer),
        }

    def _replaced_arguments(self) -> dict[str, str]:
        """Map each argument that has no effect to the one that takes its place."""
        replaced = dict.fromkeys(given_keywords(self.optimizer).keys() & {"lr", "weight_decay"}, "optimizer")
        if self.head is not None:
            replaced.update(dict.fromkeys(("n_layers", "width", "bias", "dropout"), "head"))
        return replaced

    def _read_targets(self, y: Any, sample_weight: Any, classes: Any) -> tuple[Task, Array]:
        raise NotImplementedError

    def _weights(self, task: Any, targets: Array, sample_weight: Array) -> Array:
        return task.weights(targets, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, *, partial: bool, classes: Any = None) -> Self:
        """Train a new network, or a copy of the present one, which a failure then leaves as it was."""
        goes_on = check_flag("warm_start", self.warm_start) or partial
        before = getattr(self, "_record_", None) if goes_on else None
        if before is None:
            self._forget()
        settings = Settings(**self._checked_arguments())
        for name, other in self._replaced_arguments().items():
            if getattr(self, name) != getattr(type(self), name):
                warnings.warn(
                    f"{name}={getattr(self, name)!r} is not used, because of {other}.", stacklevel=3
                )
        if before is None:
            task, targets = self._read_targets(y, sample_weight, classes)
            diagrams = read_input(X, settings.essential)
        else:
            task, targets, diagrams = before.task, before.task.encode(y), before.input_map.read(X)
        if len(diagrams) != len(targets):
            raise ValueError(
                f"X has {len(diagrams)} samples and y has {len(targets)}. Give one target per sample."
            )
        if not diagrams.channels and not diagrams._feature_matrix.shape[1]:
            raise ValueError("X has neither channels nor features. Check the filtration steps.")
        if self.max_epochs == "auto":
            settings = replace(settings, max_epochs=min(_AUTO_EPOCHS, -(-_AUTO_SAMPLES // len(diagrams))))
        fit = Fit(
            diagrams=diagrams,
            targets=targets,
            weights=self._weights(task, targets, read_sample_weight(sample_weight, len(targets))),
            task=task,
            settings=settings,
            before=before,
            epochs=1 if partial else settings.max_epochs,
            seed=before.net.plan.seed
            if before
            else int(check_random_state(self.random_state).randint(2**31)),
            device=resolve_device(self.device),
            callbacks=list(self.callbacks or []),
            verbose=bool(self.verbose),
        )
        with fixed_threads(settings.n_threads, fit.device):
            record = fit.run(self._checkpointer(fit))
        record.keeps_momentum = goes_on
        self._seen_ = seen_in(diagrams, before=getattr(self, "_seen_", None))
        self._record_ = record
        if task.names:
            self.target_names_ = np.array(task.names, dtype=object)
        return self

    def _checkpointer(self, fit: Fit) -> Checkpointer | None:
        if self.checkpoint_dir is None:
            return None
        identity = {
            **vars(fit),
            "before": fit.before and (fit.before.fingerprint(), len(fit.before.net.history)),
            "seed": None if self.random_state is None else fit.seed,
            "verbose": None,
        }
        return Checkpointer(
            self.checkpoint_dir, check_int("checkpoint_every", self.checkpoint_every), identity
        )

    @property
    def _task(self) -> Any:
        return self._record_.task

    def _samples(self, X: Any) -> Diagrams:
        return self._record_.input_map.read(X)

    def _outputs(self, X: Any, n_layers: int | None = None) -> Array:
        check_is_fitted(self)
        return self._record_.outputs(X, n_layers)

    def embed(self, X: Any, layer: int = 0) -> Array:
        """Return the fitted network's embedding of each sample.

        Parameters
        ----------
        X : Diagrams or list of diagrams
            The samples.
        layer : int
            0 gives the input of the perceptron or ``head``: the pooled channels and the features,
            standardised. ``i`` gives hidden layer i, and -1 the last hidden layer.
        """
        check_is_fitted(self)
        depth = 1 if layer == 0 else self._record_.n_layers
        if check_int("layer", layer, -depth) >= depth:
            raise ValueError(f"layer must be below n_layers={depth}; got {layer}.")
        return self._outputs(X, layer % depth)

    @property
    def net_(self) -> PerslayNet:
        """The skorch net. Its ``module_`` is a `sk_perslay.nn.PerslayNetwork`."""
        return self._record_.net

    @property
    def history_(self) -> History:
        """skorch's history, with one row per epoch."""
        return self.net_.history

    @property
    def channels_(self) -> tuple[str, ...]:
        """The channels seen in fit."""
        return self._record_.input_map.channels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_record_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        if isinstance(self.device, torch.device):
            state["device"] = str(self.device)
        if "_record_" in state:
            state["_record_"] = self._record_.to_state()
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        stored = _from_format_1(state) if "net_" in state else state.pop("_record_", None)
        super()._from_state(state)
        if stored is not None:
            self._record_ = FittedNetwork.from_state(stored, resolve_device(self.device, fall_back=True))
