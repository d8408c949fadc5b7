"""The fixed map from a user's diagrams to what the network reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._core.arrays import Array, owners, split_by_cost
from .._core.jit import kernel
from ..containers import Diagrams, as_diagrams
from ..nn import DiagramBatch

# Squares of larger coordinates, and sums of many of them, would overflow float32.
_FAR = 1e15
_CHUNK_VALUES = 2**22


@kernel
def _ranges(points: Array, offsets: Array, low: Array, high: Array) -> None:
    for segment in range(len(offsets) - 1):
        c = segment % len(low)
        for p in range(offsets[segment], offsets[segment + 1]):
            low[c] = min(low[c], points[p, 0], points[p, 1])
            high[c] = max(high[c], points[p, 0], points[p, 1])


@kernel
def _rescale(
    points: Array, offsets: Array, origin: Array, span: Array, low: Array, high: Array, out: Array
) -> None:
    for segment in range(len(offsets) - 1):
        c = segment % len(origin)
        for p in range(offsets[segment], offsets[segment + 1]):
            for j in range(2):
                out[p, j] = min(max((points[p, j] - origin[c]) / span[c], low[c]), high[c])


def read_input(X: Any, essential: str | float) -> Diagrams:
    diagrams = as_diagrams(X, essential)
    if not len(diagrams):
        raise ValueError("X has no samples. Pass at least one diagram.")
    if max(diagrams.features.max(initial=0), -diagrams.features.min(initial=0)) > _FAR:
        row = int(np.abs(diagrams.features).max(1).argmax())
        raise ValueError(f"X[{row}] has a feature beyond {_FAR:g}, too large to learn from. Scale it down.")
    return diagrams


@dataclass(frozen=True)
class InputMap:
    """Scales each channel by one affine map of both coordinates, which keeps the diagonal.

    ``low``, ``high``, ``card`` and the feature box are the limits seen in fit, after scaling.
    With ``clip`` all input is forced into them, and with ``truncate`` into ``card`` too.
    """

    channels: tuple[str, ...]
    feature_names: tuple[str, ...]
    essential: str | float
    origin: Array
    span: Array
    low: Array
    high: Array
    card: Array
    feature_low: Array
    feature_high: Array
    clip: bool
    truncate: bool

    @classmethod
    def fit(
        cls, diagrams: Diagrams, *, essential: str | float, scale: bool, clip: bool, truncate: bool
    ) -> "InputMap":
        n_channels = len(diagrams.channels)
        low, high = np.full(n_channels, np.inf), np.full(n_channels, -np.inf)
        _ranges(diagrams.points, diagrams.offsets, low, high)
        low, high = np.where(low <= high, low, 0.0), np.where(low <= high, high, 0.0)
        if np.abs([low, high]).max(initial=0) > (1e300 if scale else _FAR):
            raise ValueError("The diagrams have coordinates too large to learn from. Scale them down.")
        origin = low if scale else np.zeros(n_channels)
        # A range that is only rounding noise must not be blown up.
        spread = high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        span = np.where(spread & scale, high - low, 1.0)
        limits = [
            (low - origin) / span,
            (high - origin) / span,
            diagrams.features.min(0),
            diagrams.features.max(0),
        ]
        low, high, feature_low, feature_high = (
            limit.astype(np.float32).astype(np.float64) for limit in limits
        )
        card = diagrams.n_points.max(0)
        names = (diagrams.channels, diagrams.feature_names)
        return cls(
            *names, essential, origin, span, low, high, card, feature_low, feature_high, clip, truncate
        )

    @property
    def b(self) -> Array:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def read(self, X: Any) -> Diagrams:
        """Convert the input of ``predict``, which must look like that of ``fit``."""
        diagrams = read_input(X, self.essential)
        for what, got, seen in (
            ("channels", diagrams.channels, self.channels),
            ("features", diagrams.feature_names, self.feature_names),
        ):
            unnamed = what == "channels" and got == tuple(map(str, range(len(seen))))
            if got != seen and not unnamed:
                first = next(
                    (i for i, (a, b) in enumerate(zip(got, seen)) if a != b), min(len(got), len(seen))
                )
                raise ValueError(
                    f"X has {len(got)} {what} unlike the {len(seen)} seen in fit: from position {first} on, "
                    f"{list(got[first : first + 4])} against {list(seen[first : first + 4])}. "
                    "Compute the diagrams with the same fitted steps."
                )
        return diagrams

    def kept(self, diagrams: Diagrams) -> Array | None:
        """Return the mask of each channel's ``card`` most persistent points, or None for all."""
        if not self.truncate or (diagrams.n_points <= self.card).all():
            return None
        segment, (first, second) = owners(diagrams.offsets), diagrams.points.T
        order = np.lexsort((second, first, -np.abs(second - first), segment))
        keep = np.empty(len(order), dtype=bool)
        keep[order] = np.arange(len(order)) - diagrams.offsets[segment] < self.card[segment % len(self.card)]
        return keep

    def to_batch(self, diagrams: Diagrams, device: Any = "cpu") -> DiagramBatch:
        if (keep := self.kept(diagrams)) is not None:
            diagrams = diagrams._keep(keep)
        far = np.full(len(self.channels), _FAR)
        low, high = (self.low, self.high) if self.clip else (-far, far)
        points = np.empty(diagrams.points.shape, np.float32)
        _rescale(
            diagrams.points, diagrams.offsets, *map(np.array, (self.origin, self.span, low, high)), points
        )
        features = (
            diagrams.features.clip(self.feature_low, self.feature_high) if self.clip else diagrams.features
        )
        arrays = (points, diagrams.offsets.copy(), features.astype(np.float32))
        points_on, offsets_on, features_on = (torch.from_numpy(array).to(device) for array in arrays)
        return DiagramBatch(points_on, offsets_on, features_on, len(self.channels))

    def batches(
        self, diagrams: Diagrams, values_per_point: int, values_per_sample: int, device: Any
    ) -> Iterator[DiagramBatch]:
        """Yield the samples in order, in batches of bounded memory."""
        cost = diagrams.n_points.sum(1) * values_per_point + values_per_sample + len(self.feature_names)
        for start, stop in split_by_cost(cost, _CHUNK_VALUES):
            yield self.to_batch(diagrams if stop - start == len(diagrams) else diagrams[start:stop], device)
