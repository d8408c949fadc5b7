"""What every similarity does, and what those on dense columns share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from torch import Tensor

from ..._core.arrays import Array, Matrix, dense

# Writes the similarities of some vectors into a tensor. With k columns, it gets the first k held samples.
Comparison: TypeAlias = Callable[[Matrix, Tensor], None]

SIMILARITIES: dict[str, type["Similarity"]] = {}
FAR = 1e6


def spread(low: Array, high: Array, tolerance: float) -> Array:
    """Return ``high - low``, or 0 where that is only rounding noise."""
    return np.where(high - low > tolerance * np.maximum(np.abs(low), np.abs(high)), high - low, 0.0)


def secant(rise: Array, run: Array, level: Array | float = 0.0) -> Array:
    """Return the slope of a secant, or ``level`` where it is too short to have one."""
    short = np.abs(run) < 1e-9
    return np.where(short, level, rise / np.where(short, 1, run))


@dataclass
class Similarity:
    """A positive definite similarity, with the scaling that it learnt from a group's training columns.

    A subclass that sets ``name`` can be asked for by it. Its fields are what is stored. One that is
    ``bounded`` lies between 0 and 1, and takes part in the interactions between groups.
    """

    name: ClassVar[str]
    bounded: ClassVar[bool] = True

    varies: bool

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            SIMILARITIES[cls.name] = cls

    @classmethod
    def fit(cls, matrix: Matrix, *, one_unit: bool = False) -> Self:
        """Learn the scaling. ``one_unit`` says that the columns' sizes can be compared as they are."""
        raise NotImplementedError

    def scale(self, matrix: Matrix) -> Matrix:
        """Return the float32 vectors that are compared."""
        raise NotImplementedError

    def unscale(self, vector: Array, width: int) -> Array:
        """Undo `scale`. A column that it leaves out gets NaN."""
        raise NotImplementedError

    def against(self, held: Matrix, device: str) -> Comparison:
        """Prepare to compare many vectors with ``held``."""
        raise NotImplementedError

    def diagonal(self, vectors: Matrix) -> Array:
        """Return the similarity of each vector to itself."""
        return np.ones(vectors.shape[0])

    def credit(self, held: Matrix, ends: Array, similarities: Array, weights: Array, row: Array) -> Array:
        """Split ``weights @ (similarities[1] - similarities[0])`` exactly among the group's columns.

        ``ends`` are a typical vector and that of the sample's ``row``, and ``similarities`` are theirs
        to ``held``.
        """
        raise NotImplementedError

    def to_state(self) -> dict[str, Any]:
        return {"kind": self.name, **asdict(self)}

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Similarity":
        kind = SIMILARITIES[state["kind"]]
        return kind(**{field.name: state[field.name] for field in fields(kind) if field.name in state})


@dataclass
class Standardised(Similarity):
    """A similarity of dense vectors, made of the columns that vary.

    A column is centred on its median and divided by its central range, so that its unit plays no
    part. Columns of one unit skip that, so a small one stays unimportant. All are then tamed,
    centred on their mean, and divided by what the subclass chooses.
    """

    columns: Array
    median: Array | None = None
    span: Array | None = None
    mean: Array | None = None
    deviation: Array | None = None

    @classmethod
    def fit(cls, matrix: Matrix, *, one_unit: bool = False) -> Self:
        values = dense(matrix)
        whole = spread(values.min(0), values.max(0), 1e-5 if one_unit else 1e-12)
        new = cls(bool(whole.any()), np.flatnonzero(whole))
        if not new.varies:
            return new
        if not one_unit:
            low, new.median, high = np.quantile(values[:, new.columns], (0.05, 0.5, 0.95), axis=0)
            central = spread(low, high, 1e-12)
            new.span = np.where(central > 0, central, whole[new.columns])
        values = new._ranged(values)
        new.mean = values.mean(0)
        new._learn_sizes(values)
        return new

    def _learn_sizes(self, values: Array) -> None:
        """Set ``deviation``."""
        raise NotImplementedError

    def _tamed(self, values: Array) -> Array:
        return values.clip(-FAR, FAR)

    def _untamed(self, values: Array) -> Array:
        return values

    def _ranged(self, values: Array) -> Array:
        values = values.take(self.columns, 1).astype(np.float64, copy=False)
        return values if self.median is None else self._tamed((values - self.median) / self.span)

    def scale(self, matrix: Matrix) -> Array:
        if not self.varies:
            return np.empty((matrix.shape[0], 0), np.float32)
        values = self._ranged(dense(matrix))
        values -= self.mean
        values /= self.deviation
        return values.clip(-FAR, FAR, out=values).astype(np.float32, order="C")

    def unscale(self, vector: Array, width: int) -> Array:
        if self.varies:
            vector = vector * self.deviation + self.mean
            if self.median is not None:
                vector = self._untamed(vector) * self.span + self.median
        return self._placed(vector, width, np.nan)

    def _placed(self, values: Array, width: int, elsewhere: float = 0.0) -> Array:
        out = np.full(width, elsewhere)
        out[self.columns] = values
        return out
