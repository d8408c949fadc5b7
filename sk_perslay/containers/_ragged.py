"""What makes a collection of unequal samples behave inside scikit-learn."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, ClassVar, Self

import numpy as np

from .._core.arrays import Array
from .._core.state import Stored


class Sample(Stored):
    """One sample. It wraps a collection of length one, so it loses none of its metadata."""

    def __init__(self, whole: Any) -> None:
        self._whole = whole

    def _to_state(self) -> dict[str, Any]:
        return {"whole": self._whole}

    def _from_state(self, state: dict[str, Any]) -> None:
        self._whole = state["whole"]


class Ragged(Stored):
    """An immutable collection, indexed like a one-dimensional array."""

    __slots__ = ("_recipe",)  # Which steps made this very object. It is no part of the state.
    _sample_type: ClassVar[type[Sample]]

    def __len__(self) -> int:
        raise NotImplementedError

    def _assign(self, **fields: Any) -> None:
        """Store the fields in their normal form."""
        raise NotImplementedError

    def _validate(self) -> None:
        """Raise unless the kernels can safely read the fields."""
        raise NotImplementedError

    def _take(self, rows: Array) -> Self:
        raise NotImplementedError

    @classmethod
    def _trusted(cls, **fields: Any) -> Self:
        """Build from fields that our own code made."""
        new = cls.__new__(cls)
        new._assign(**fields)
        return new

    @classmethod
    def _checked(cls, fields: Mapping[str, Any]) -> Self:
        """Build from the fields that a reader made of a user's input."""
        new = cls._trusted(**fields)
        new._validate()
        return new

    def _item(self, index: int) -> Sample:
        return self._sample_type(self._take(np.array([index])))

    def _replace(self, **fields: Any) -> Self:
        return self._trusted(**{**vars(self), **fields})

    def _from_state(self, state: dict[str, Any]) -> None:
        self._assign(**state)
        self._validate()

    @property
    def shape(self) -> tuple[int]:
        """``(n_samples,)``. scikit-learn's splitters keep the class of what has a shape."""
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            if not -len(self) <= key < len(self):
                raise IndexError(f"Index {key} is out of range for {len(self)} samples.")
            return self._item(int(key) % len(self))
        rows = np.arange(len(self))[key]
        if rows.ndim != 1:
            raise IndexError("Index with an integer, a slice, a mask or a flat list of integers.")
        return self._take(rows)

    def __iter__(self) -> Iterator[Any]:
        return map(self._item, range(len(self)))

    def __array__(self, *args: Any, **kwargs: Any) -> Array:
        raise TypeError(
            f"{type(self).__name__} holds samples of unequal size and is no array. Use PerslayVectorizer "
            "to turn diagrams into a matrix, and ChannelUnion in place of FeatureUnion."
        )


def as_samples(X: Any, noun: str) -> list[Any]:
    """Return the items of an ordered collection that can be read more than once."""
    if isinstance(X, str | bytes | Mapping | Set) or not hasattr(X, "__len__"):
        raise TypeError(f"X must be a list of {noun}s, one per sample; got {type(X).__name__}.")
    return list(X)
