"""The fixed map from a user's diagrams to what the network reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from .._core.arrays import Array, dense, gather, owners, split_by_cost
from .._core.jit import lean_kernel
from ..containers import Diagrams, as_diagrams
from ..containers._features import Matrix, Runs
from ..nn import DiagramBatch, PersLay

# Squares of larger coordinates, and sums of many of them, would overflow float32.
_FAR = 1e15
_CHUNK_VALUES = 2**22
# An outlier lies beyond the usual range by this many times its length.
# A million draws from an exponential distribution reach about 2.
_FENCE = 3.0
_QUANTILE_SAMPLES = 20_000


@lean_kernel
def _ranges(points: Array, offsets: Array, low: Array, high: Array) -> None:
    for segment in range(len(offsets) - 1):
        c = segment % len(low)
        for p in range(offsets[segment], offsets[segment + 1]):
            low[c] = min(low[c], points[p, 0], points[p, 1])
            high[c] = max(high[c], points[p, 0], points[p, 1])


@lean_kernel
def _rescale(
    points: Array, offsets: Array, origin: Array, span: Array, low: Array, high: Array, out: Array
) -> None:
    for segment in range(len(offsets) - 1):
        c = segment % len(origin)
        for p in range(offsets[segment], offsets[segment + 1]):
            for j in range(2):
                out[p, j] = min(max((points[p, j] - origin[c]) / span[c], low[c]), high[c])


def _usual_ranges(diagrams: Diagrams, low: Array, high: Array) -> tuple[Array, Array]:
    """Move each end of a channel's range that is an outlier to the end of the usual range.

    That runs from the 1% to the 99% quantile, and on to what a tenth of the samples reach. A few
    long bars among much noise are no outliers if many diagrams have them: they are the signal.
    """
    low, high, n_channels = low.copy(), high.copy(), len(diagrams.channels)
    samples = np.linspace(0, len(diagrams) - 1, min(len(diagrams), _QUANTILE_SAMPLES)).astype(np.int64)
    for c in range(n_channels):
        rows, offsets = gather(diagrams.offsets, samples * n_channels + c)
        values, starts = diagrams.points.take(rows, 0).ravel(), 2 * offsets[:-1][np.diff(offsets) > 0]
        if n_outside := len(values) // 100:
            lowest, highest = (np.sort(end.reduceat(values, starts)) for end in (np.minimum, np.maximum))
            values.partition([n_outside, -1 - n_outside])
            first = min(values[n_outside], lowest[len(starts) // 10])
            last = max(values[-1 - n_outside], highest[-1 - len(starts) // 10])
            if last - first > 1e-12 * max(abs(first), abs(last)):
                low[c] = first if first - low[c] > _FENCE * (last - first) else low[c]
                high[c] = last if high[c] - last > _FENCE * (last - first) else high[c]
    return low, high


def read_input(X: Any, essential: str | float) -> Diagrams:
    diagrams = as_diagrams(X, essential)
    if not len(diagrams):
        raise ValueError("X has no samples. Pass at least one diagram.")
    features = diagrams._feature_matrix
    if features.shape[1] and max(features.max(), -features.min()) > _FAR:
        row = int(dense(abs(features).max(1)).argmax())
        raise ValueError(f"X[{row}] has a feature beyond {_FAR:g}, too large to learn from. Scale it down.")
    return diagrams


@dataclass(frozen=True)
class InputMap:
    """Scales each channel by one affine map of both coordinates, which keeps the diagonal.

    On a side where fit met outliers, scaled coordinates stop at ``floor`` or ``ceiling``.
    ``low``, ``high``, ``card`` (the most points) and the feature box are the limits seen in fit,
    after that. With ``clip`` all input is forced into them, and with ``truncate`` into ``card`` too.
    """

    channels: tuple[str, ...]
    feature_names: Runs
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
    floor: Array | float = -_FAR
    ceiling: Array | float = _FAR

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
        first, last = _usual_ranges(diagrams, low, high) if scale else (low, high)
        floor, ceiling = np.where(first > low, -_FENCE, -_FAR), np.where(last < high, 1 + _FENCE, _FAR)
        origin = first if scale else np.zeros(n_channels)
        # A range that is only rounding noise must not be blown up.
        spread = last - first > 1e-12 * np.maximum(np.abs(first), np.abs(last))
        span = np.where(spread & scale, last - first, 1.0)
        features = diagrams._feature_matrix
        limits = [((end - origin) / span).clip(floor, ceiling) for end in (low, high)]
        limits += [dense(end).ravel() for end in (features.min(0), features.max(0))]
        low, high, feature_low, feature_high = (
            limit.astype(np.float32).astype(np.float64) for limit in limits
        )
        return cls(
            channels=diagrams.channels,
            feature_names=diagrams._feature_runs,
            essential=essential,
            origin=origin,
            span=span,
            low=low,
            high=high,
            card=diagrams.n_points.max(0),
            feature_low=feature_low,
            feature_high=feature_high,
            clip=clip,
            truncate=truncate,
            floor=floor,
            ceiling=ceiling,
        )

    @property
    def n_features(self) -> int:
        return len(self.feature_low)

    @property
    def largest_coordinate(self) -> Array:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def read(self, X: Any) -> Diagrams:
        """Convert the input of ``predict``, which must look like that of ``fit``."""
        return read_input(X, self.essential)._matched(self.channels, self.feature_names)

    def kept(self, diagrams: Diagrams) -> Array | None:
        """Return the mask of each channel's ``card`` most persistent points, or None for all."""
        if not self.truncate or (diagrams.n_points <= self.card).all():
            return None
        segment, (first, second) = owners(diagrams.offsets), diagrams.points.T
        order = np.lexsort((second, first, -np.abs(second - first), segment))
        keep = np.empty(len(order), dtype=bool)
        keep[order] = np.arange(len(order)) - diagrams.offsets[segment] < self.card[segment % len(self.card)]
        return keep

    def points(self, diagrams: Diagrams) -> tuple[Array, Array]:
        """Return the scaled points, in float32, and their offsets."""
        if (keep := self.kept(diagrams)) is not None:
            diagrams = diagrams._keep(keep)
        ends = (self.low, self.high) if self.clip else (self.floor, self.ceiling)
        rules = (np.full(len(self.channels), rule) for rule in (self.origin, self.span, *ends))
        points = np.empty(diagrams.points.shape, np.float32)
        _rescale(diagrams.points, diagrams.offsets, *rules, points)
        return points, diagrams.offsets.copy()

    def features(self, diagrams: Diagrams) -> Matrix:
        """Return the features in float32; sparse if they came so, unless clipping fills them in."""
        matrix: Any = diagrams._feature_matrix
        if self.clip and sp.issparse(matrix) and ((self.feature_low <= 0) & (self.feature_high >= 0)).all():
            matrix = matrix.copy()
            matrix.data = matrix.data.clip(
                self.feature_low[matrix.indices], self.feature_high[matrix.indices]
            )
        elif self.clip:
            matrix = diagrams.features.clip(self.feature_low, self.feature_high)
        if sp.issparse(matrix):  # astype would copy the indices as well.
            return sp.csr_array((matrix.data.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
        return matrix.astype(np.float32)

    def to_batch(self, diagrams: Diagrams, device: Any = "cpu") -> DiagramBatch:
        arrays = (*self.points(diagrams), dense(self.features(diagrams)))
        points, offsets, features = (torch.from_numpy(array).to(device) for array in arrays)
        return DiagramBatch(points, offsets, features, len(self.channels))

    def batches(self, diagrams: Diagrams, layer: PersLay, width: int = 0) -> Iterator[DiagramBatch]:
        """Yield the samples in order, in batches that the layer, and ``width`` more units, can hold."""
        per_point = 4 if layer._recipe() is not None else layer.transform.n_components
        cost = diagrams.n_points.sum(1) * per_point + 4 * layer.out_features + width + self.n_features
        for start, stop in split_by_cost(cost, _CHUNK_VALUES):
            part = diagrams if stop - start == len(diagrams) else diagrams[start:stop]
            yield self.to_batch(part, layer.transform.centers.device)

    def pooled(self, diagrams: Diagrams, layer: PersLay) -> torch.Tensor:
        """Return the layer's output for each sample, on its device."""
        bare = replace(self, feature_low=np.empty(0), feature_high=np.empty(0))
        diagrams = diagrams._replace(features=np.empty((len(diagrams), 0)), feature_names=())
        result, start = layer.transform.centers.new_empty(len(diagrams), layer.out_features), 0
        with torch.no_grad():
            for batch in bare.batches(diagrams, layer):
                result[start : start + len(batch)] = layer(batch)
                start += len(batch)
        return result
