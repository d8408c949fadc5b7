"""What the bounds need to know of a network's parts."""

from dataclasses import dataclass

from .._core.arrays import Array


@dataclass(frozen=True)
class TransformConstants:
    """A point transform phi on one channel, for points whose coordinates lie in [-b, b].

    Attributes
    ----------
    B1, C1, B2 : float
        The paper's constants: ``|phi| <= B1 |W| + C1``, and phi is B2-Lipschitz in its parameters W.
    ranges : ndarray of shape (q,)
        The largest absolute value of each coordinate of phi.
    lipschitz : float
        The Lipschitz constant of each coordinate in its own parameters.
    """

    B1: float
    C1: float
    B2: float
    ranges: Array
    lipschitz: float


@dataclass(frozen=True)
class WeightConstants:
    """A point weight omega.

    Attributes
    ----------
    sup : float
        The largest absolute value, over all points and all parameter values.
    lipschitz : float
        The Lipschitz constant in the parameters; 0 for a fixed weight.
    """

    sup: float = 1.0
    lipschitz: float = 0.0


@dataclass(frozen=True)
class PoolingConstants:
    """A pooling over at most a given number of points.

    Attributes
    ----------
    A1 : float
        The Lipschitz constant in the sup norm of the pooled values.
    A2 : float
        The paper's larger constant for Lemma 5.
    """

    A1: float
    A2: float


@dataclass(frozen=True)
class Channel:
    """One channel's PersLay. The counts are of trainable parameters."""

    transform: TransformConstants
    weight: WeightConstants
    pooling: PoolingConstants
    n_transform_parameters: int
    n_weight_parameters: int


@dataclass(frozen=True)
class Network:
    """The model ``MLP(scale * (concat(channels, features) - shift))``, with features inside a box.

    ``weights`` have the shape (out, in). The two sums of squares cover all channels.
    """

    channels: tuple[Channel, ...]
    feature_low: Array
    feature_high: Array
    scale: Array
    shift: Array
    weights: tuple[Array, ...]
    biases: tuple[Array | None, ...]
    transform_sq: float
    weight_sq: float
