"""The checked arguments of a fit. A fitted model keeps them, whatever ``set_params`` does later."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.checks import check_option
from ..training import given_keywords

Factory = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class LayerSettings:
    """What describes a PersLay layer and its input."""

    point_transform: str | Factory
    n_components: int
    tau: float | str
    pooling: str | Factory
    pooling_k: int
    point_weight: str | Factory
    weight_power: float
    init: str
    scale_diagrams: bool
    essential: str | float


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(LayerSettings):
    """What is settled before training, and so must stay when a model is trained on further."""

    standardize: bool | str
    n_layers: int
    width: int
    bias: bool
    head: Factory | None = None
    prior_fraction: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Settings(NetworkSettings):
    """All of it. The defaults are for the regressor, and for models stored without these arguments."""

    learn_transform: bool
    dropout: float
    input_dropout: float
    reg_lambda: float
    weight_decay: float
    lr: float
    lr_schedule: str
    max_epochs: int
    batch_size: int
    validation_fraction: float
    n_threads: int
    optimizer: Factory | None = None
    criterion: Factory | None = None
    loss: str | None = None
    gamma: float = 1.0
    label_smoothing: float = 0.0


def _unwrapped(factory: Any) -> Any:
    return _unwrapped(factory.func) if isinstance(factory, functools.partial) else factory


def check_class(name: str, value: Any, base: type, names: Mapping[str, Any] | None = None) -> Any:
    """Accept a subclass of ``base``, a partial of one, or one of ``names`` (if there are none, None)."""
    if names is None and value is None:
        return None
    if names is not None and isinstance(value, str):
        return check_option(name, value, names)
    if not (isinstance(cls := _unwrapped(value), type) and issubclass(cls, base)):
        fix = " Pass the class, not an instance: each fit makes its own." if isinstance(value, base) else ""
        raise ValueError(
            f"{name} must be {'a name, ' if names else ''}a subclass of {base.__name__} or a "
            f"functools.partial of one; got {value!r}.{fix}"
        )
    return value


def construct(choice: Any, names: Mapping[str, Any], *args: Any, **offered: Any) -> Any:
    """Call a class, or the one of that name, with those offered arguments that it names and lacks."""
    factory, named = names[choice] if isinstance(choice, str) else choice, set()
    for cls in _unwrapped(factory).__mro__:
        if "__init__" in vars(cls):
            parameters = inspect.signature(cls.__init__).parameters.values()
            named |= {parameter.name for parameter in parameters}
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
                break
    wanted = named - given_keywords(factory).keys()
    return factory(*args, **{name: value for name, value in offered.items() if name in wanted})


def name_of(choice: Any) -> str:
    return choice if isinstance(choice, str) else getattr(_unwrapped(choice), "__name__", repr(choice))
