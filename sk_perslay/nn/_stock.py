"""Whether a module is exactly as we wrote it. Kernels and bounds hold for such modules only."""

from torch import nn
from torch.nn.modules import module as torch_module

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def is_altered(module: nn.Module) -> bool:
    """Whether a hook, or a method set on the instance, has a say when the module is called."""
    own = vars(module)
    return any(own[name] or getattr(torch_module, f"_global{name}") for name in _HOOKS) or any(
        map(callable, own.values())
    )


def is_ours(module: nn.Module) -> bool:
    return type(module).__module__.startswith(__package__ + ".")
