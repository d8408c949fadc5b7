"""The state of a net in training, as arrays and builtins: for checkpoints, pickles and further training."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback
from skorch.history import History

from .._core.arrays import Array

# Where torch's schedulers keep how far they have come, as opposed to their arguments.
_PROGRESS = ("last_epoch", "_step_count", "T_cur", "T_i", "best", "num_bad_epochs", "cooldown_counter")


def mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Convert the leaves of nested dicts, lists and tuples."""
    if isinstance(value, Mapping):
        return {key: mapped(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, convert) for item in list.__iter__(value)]
    return tuple(mapped(item, convert) for item in value) if isinstance(value, tuple) else convert(value)


def as_arrays(value: Any) -> Any:
    """Copy every tensor to an array."""
    return mapped(value, lambda leaf: leaf.detach().cpu().numpy().copy() if torch.is_tensor(leaf) else leaf)


def as_tensors(value: Any) -> Any:
    """Copy every array to a tensor, and make numpy's scalars Python's."""
    plain = mapped(value, lambda leaf: leaf.item() if isinstance(leaf, np.generic) else leaf)
    return mapped(plain, lambda leaf: torch.tensor(leaf) if isinstance(leaf, np.ndarray) else leaf)


def state_arrays(module: torch.nn.Module) -> dict[str, Array]:
    return as_arrays(module.state_dict())


def load_arrays(module: torch.nn.Module, arrays: dict[str, Array]) -> None:
    module.load_state_dict(as_tensors(arrays))


def plain_history(history: History) -> list[dict[str, Any]]:
    kinds = (np.generic, np.ndarray, torch.Tensor)
    return mapped(history, lambda leaf: leaf.tolist() if isinstance(leaf, kinds) else leaf)


def momentum_of(net: Any) -> dict[str, Any]:
    """Return what the next steps depend on, apart from the network and the history."""
    schedulers = [getattr(callback, "lr_scheduler_", None) for callback in net.schedulers]
    state = {
        "optimizer": net.optimizer_.state_dict(),
        "criterion": net.criterion_.state_dict(),
        "penalty": None if net.penalty_ is None else net.penalty_.state_dict(),
        "schedulers": [
            (
                type(scheduler).__name__,
                {key: vars(scheduler)[key] for key in _PROGRESS if key in vars(scheduler)},
            )
            for scheduler in schedulers
            if scheduler is not None
        ],
    }
    return as_arrays(state)


class Resume(Callback):
    """Puts back any parts of `momentum_of`. It must come after the schedulers, which step when made."""

    def __init__(self, momentum: dict[str, Any]) -> None:
        self.momentum = momentum

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.restore(net)
        self.momentum = {}

    def restore(self, net: Any) -> None:
        saved = as_tensors(self.momentum)
        if "optimizer" in saved:
            for group, own in zip(saved["optimizer"]["param_groups"], net.optimizer_.param_groups):
                rate = float(group["lr"])  # How the step is computed depends on today's device.
                group.update({key: own[key] for key in ("fused", "foreach", "capturable") if key in own})
                group.update({key: own[key] for key in own.keys() - group.keys()})
                group["lr"] = own["lr"].fill_(rate) if torch.is_tensor(own["lr"]) else rate
            net.optimizer_.load_state_dict(saved["optimizer"])
        if "criterion" in saved:
            net.criterion_.load_state_dict(saved["criterion"])
        if saved.get("penalty") is not None and net.penalty_ is not None:
            net.penalty_.load_state_dict(saved["penalty"])
        for callback, (kind, progress) in zip(net.schedulers, saved.get("schedulers", ())):
            if type(callback.lr_scheduler_).__name__ == kind:
                rates = [group["lr"] for group in net.optimizer_.param_groups]
                vars(callback.lr_scheduler_).update(progress, _last_lr=rates)
