"""What an accelerator must offer, and the conditions that they share."""

from typing import Any

import torch
from skorch.callbacks import Callback, LRScheduler
from torch import nn
from torch.optim import optimizer as torch_optimizer

from ...nn import PersLay, PerslayNetwork, SpectralPenalty
from ...nn._stock import is_altered, is_ours
from .._dataset import DiagramIterator, ScaledDataset
from .._losses import MarginLoss

_BATCH_HOOKS = ("on_batch_begin", "on_batch_end", "on_grad_computed")
CRITERIA = (nn.CrossEntropyLoss, MarginLoss, nn.MSELoss)


def _watches_batches(callback: Callback) -> bool:
    if type(callback) is LRScheduler:
        return bool(callback.step_every != "epoch")
    return any(
        hook in vars(callback) or getattr(type(callback), hook) is not getattr(Callback, hook)
        for hook in _BATCH_HOOKS
    )


def is_unwatched(net: Any) -> bool:
    """Whether nobody needs to see single training batches. skorch's valid_acc sees only the others."""
    overridden = any(callable(getattr(type(net), name, None)) for name in vars(net))
    return (
        type(net).__module__.startswith("sk_perslay.")
        and net.iterator_train is DiagramIterator
        and not overridden
        and not any(_watches_batches(callback) for name, callback in net.callbacks_ if name != "valid_acc")
    )


def is_frozen(layer: PersLay) -> bool:
    return not any(parameter.requires_grad and parameter.numel() for parameter in layer.parameters())


def _is_plain_adamw(optimizer: Any, trained: list[nn.Parameter]) -> bool:
    groups = optimizer.param_groups
    held = {parameter for group in groups for parameter in group["params"] if parameter.requires_grad}
    hooks = [optimizer._optimizer_step_pre_hooks, optimizer._optimizer_step_post_hooks]
    hooks += [torch_optimizer._global_optimizer_pre_hooks, torch_optimizer._global_optimizer_post_hooks]
    return (
        type(optimizer) is torch.optim.AdamW
        and held == set(trained)
        and not any(group["amsgrad"] or group["maximize"] or group["differentiable"] for group in groups)
        and all(group.get("decoupled_weight_decay", True) and group["eps"] >= 1e-12 for group in groups)
        and not any(hooks)
        # A scheduler wraps the step, only to count it.
        and ("step" not in vars(optimizer) or hasattr(optimizer.step, "_wrapped_by_lr_sched"))
    )


def is_stock_training(net: Any, dataset: ScaledDataset) -> bool:
    """Whether this is our own network, with no hook, trained by plain AdamW on one of CRITERIA."""
    network, criterion, penalty = net.module_, net.criterion_, net.penalty_
    if type(network) is not PerslayNetwork or type(criterion) not in CRITERIA or len(net._optimizers) != 1:
        return False
    modules, trained = list(network.modules()), [p for p in network.parameters() if p.requires_grad]
    is_regression = type(criterion) is nn.MSELoss
    return (
        network.custom_head is None
        and all(is_ours(module) or type(module) is nn.ParameterList for module in modules)
        and (penalty is None or (type(penalty) is SpectralPenalty and not is_altered(penalty)))
        and not any(map(is_altered, [*modules, criterion]))
        and criterion.reduction == "mean"
        and getattr(criterion, "weight", None) is None
        and getattr(criterion, "ignore_index", -1) < 0
        and (is_frozen(network.perslay) or network.perslay._recipe() is not None)
        and all(p.dtype == torch.float32 for p in trained)
        and not any(p._backward_hooks or p._post_accumulate_grad_hooks for p in trained)
        and _is_plain_adamw(net.optimizer_, trained)
        and dataset.targets.is_floating_point() == is_regression
        and (is_regression or dataset.targets.ndim == 1)
        and (dataset.weight is None or dataset.weight.ndim == 1)
    )


class Accelerator:
    """Runs the training epochs of one net on one data set."""

    def __init__(self, net: Any, dataset: ScaledDataset) -> None:
        self.net, self.dataset = net, dataset
        self.signature: list[Any] = []

    @staticmethod
    def supports(net: Any, dataset: ScaledDataset) -> bool:
        """Whether this gives exactly the training that skorch's loop would."""
        raise NotImplementedError

    def run_epoch(self, iterator: DiagramIterator, steps_done: int) -> float:
        """Train on ``iterator.rows``, in order, and return the mean loss."""
        raise NotImplementedError

    def read_signature(self) -> list[Any]:
        """Describe all that this may have cached: the memory of tensors, a fixed layer, plain settings."""
        net, layer = self.net, self.net.module_.perslay
        modules = [net.module_, net.criterion_, *([] if net.penalty_ is None else [net.penalty_])]
        tensors = [t for module in modules for t in (*module.parameters(), *module.buffers())]
        tensors += [
            t for state in net.optimizer_.state.values() for t in state.values() if torch.is_tensor(t)
        ]
        fixed = list(layer.state_dict().values()) if is_frozen(layer) else []
        return [
            id(net.optimizer_),
            [(tensor.data_ptr(), tensor.requires_grad) for tensor in tensors],
            [tensor.numpy().tobytes() if tensor.is_cpu else tensor._version for tensor in fixed],
            [
                (id(part), [v for k, v in vars(part).items() if type(v) in (int, float) or k == "fused"])
                for part in (*modules, *layer.modules())
            ],
        ]

    def is_current(self) -> bool:
        return self.signature == self.read_signature()
