"""The collection of persistence diagrams."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.arrays import (
    Array,
    check_offsets,
    first_nonfinite,
    frozen,
    gather,
    owner_of,
    segments_of,
    to_offsets,
)
from .._core.checks import check_essential, check_option
from .._core.state import public
from ._diagram_input import diagram_items, dimensions_named, read_diagrams, refuse_clouds, sorted_dimensions
from ._features import (
    Matrix,
    Runs,
    as_matrix,
    as_runs,
    count_names,
    first_nonfinite_row,
    prefixed,
    read_features,
    spelled_out,
    stacked,
    storable,
)
from ._ragged import Ragged, Sample


@public
class Diagram(Sample, Sequence[Array]):
    """One item of `Diagrams`: a ``(k, 2)`` array for each channel, by position or by name."""

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the channels."""
        return self._whole.channels

    @property
    def features(self) -> Array:
        """The sample's extra features; empty if there are none."""
        return self._whole.features[0]

    @property
    def nodes(self) -> list[Array] | None:
        """For each channel, the node that creates and the node that destroys each point, or -1."""
        nodes = self._whole.nodes
        return None if nodes is None else np.split(nodes, self._whole.offsets[1:-1])

    def __len__(self) -> int:
        return len(self.channels)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return [self[index] for index in range(len(self))[key]]
        index = self._whole._channel_index(key)
        return self._whole.points[self._whole.offsets[index] : self._whole.offsets[index + 1]].copy()

    def __repr__(self) -> str:
        return f"Diagram(points={dict(zip(self.channels, self._whole.n_points[0].tolist()))})"


@public
class Diagrams(Ragged):
    """Persistence diagrams in named channels, with optional features, in flat read-only arrays.

    Points are finite and may lie on either side of the diagonal.

    Attributes
    ----------
    channels : tuple of str
    points : ndarray of shape (n_points, 2)
    offsets : ndarray of shape (n_samples * n_channels + 1,)
        Channel ``c`` of sample ``i`` starts at ``offsets[i * n_channels + c]``.
    features : ndarray of shape (n_samples, n_features)
        Sparse features stay sparse inside, and each use of this attribute makes them dense.
    feature_names : tuple of str
    ids : ndarray of shape (n_samples,) or None
        The ids of the graphs that the diagrams come from.
    nodes : ndarray of shape (n_points, 2) or None
        The node behind each coordinate, numbered within its graph, or -1.

    Examples
    --------
    >>> diagrams = Diagrams.from_arrays([[[0, 1], [0, 2]], [[1, 3]]])
    >>> diagrams[1][0].tolist()
    [[1.0, 3.0]]
    """

    _sample_type = Diagram

    def __init__(self) -> None:
        raise TypeError("Build Diagrams with Diagrams.from_arrays or a persistence step.")

    def _assign(self, **fields: Any) -> None:
        self.points = frozen(fields["points"], np.float64)
        self.offsets = frozen(fields["offsets"], np.int64)
        self.channels: tuple[str, ...] = tuple(map(str, fields["channels"]))
        self._feature_matrix = as_matrix(fields["features"])
        self._feature_runs = as_runs(fields.get("feature_names", ()))
        self.ids = None if fields.get("ids") is None else frozen(fields["ids"])
        # Each channel is named after a dimension, and a dimension without a channel has no points.
        self._by_dimension = bool(fields.get("by_dimension", False))
        # For a branch of the outermost union, the similarity that its step asks of a kernel head.
        self._similarities: dict[str, str] = dict(fields.get("similarities", ()))
        self.nodes = None if fields.get("nodes") is None else frozen(fields["nodes"], np.int32)

    def _fields(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("points", "offsets", "channels", "nodes", "ids")},
            "features": self._feature_matrix,
            "feature_names": self._feature_runs,
            "by_dimension": self._by_dimension,
            "similarities": self._similarities,
        }

    def _replace(self, **fields: Any) -> Self:
        return self._trusted(**{**self._fields(), **fields})

    def _to_state(self) -> dict[str, Any]:
        return {**self._fields(), "features": storable(self._feature_matrix)}

    @property
    def features(self) -> Array:
        matrix = self._feature_matrix
        return matrix if isinstance(matrix, np.ndarray) else frozen(matrix.toarray())

    @property
    def feature_names(self) -> tuple[str, ...]:
        return spelled_out(self._feature_runs)

    def _validate(self) -> None:
        check_offsets("offsets", self.offsets, len(self.points))
        if len(set(self.channels)) != len(self.channels):
            raise ValueError(f"Each channel needs a name of its own; got {self.channels}.")
        if self._feature_matrix.ndim != 2 or len(self.offsets) != len(self) * len(self.channels) + 1:
            raise ValueError("features needs one row per sample, and channels one name per channel.")
        if (width := self._feature_matrix.shape[1]) != (n_names := count_names(self._feature_runs)):
            raise ValueError(f"There are {width} features but {n_names} names.")
        if self.ids is not None and len(self.ids) != len(self):
            raise ValueError(f"There are {len(self)} samples but {len(self.ids)} ids.")
        if self.points.shape[1:] != (2,) or (
            self.nodes is not None and self.nodes.shape != self.points.shape
        ):
            raise ValueError("points and nodes must both have the shape (n_points, 2).")
        if (row := first_nonfinite(self.points)) is not None:
            sample, channel = divmod(owner_of(self.offsets, row), len(self.channels))
            fix = "Remove it."
            if np.isfinite(self.points[row, 0]) and np.isinf(self.points[row, 1]):
                fix = "Say what becomes of infinite deaths with essential='drop', 'max' or a number."
            raise ValueError(
                f"X[{sample}] has the point {tuple(self.points[row].tolist())} in channel "
                f"{self.channels[channel]!r}, and NaN and infinite values cannot be learned from. {fix}"
            )
        if (row := first_nonfinite_row(self._feature_matrix)) is not None:
            raise ValueError(
                f"X[{row}] has a feature that is NaN or infinite. Replace it with a finite number."
            )

    def __len__(self) -> int:
        return int(self._feature_matrix.shape[0])

    def _take(self, rows: Array) -> Self:
        index, offsets = gather(self.offsets, segments_of(rows, len(self.channels)))
        return self._replace(
            points=self.points.take(index, 0),
            offsets=offsets,
            features=self._feature_matrix[rows],
            ids=None if self.ids is None else self.ids[rows],
            nodes=None if self.nodes is None else self.nodes.take(index, 0),
        )

    def _keep(self, mask: Array) -> Self:
        """Drop the points outside the mask."""
        nodes = None if self.nodes is None else self.nodes[mask]
        return self._replace(points=self.points[mask], offsets=to_offsets(mask)[self.offsets], nodes=nodes)

    def _with_channels(self, names: Sequence[str], sources: Sequence[str]) -> Self:
        """Call the channels ``sources`` by ``names``, in that order. One that is not there is empty."""
        position = {name: index for index, name in enumerate(self.channels)}
        wanted = np.array([position.get(name, -1) for name in sources], dtype=np.int64)
        slots = np.arange(len(self))[:, None] * len(self.channels) + wanted
        padded = np.append(self.offsets, self.offsets[-1])
        index, offsets = gather(padded, np.where(wanted < 0, len(self.offsets) - 1, slots).ravel())
        nodes = None if self.nodes is None else self.nodes[index]
        return self._replace(points=self.points[index], offsets=offsets, nodes=nodes, channels=names)

    def _matched(self, channels: Sequence[str], feature_names: Sequence[Any]) -> Self:
        """Return the diagrams with the channels and features that fit saw, in that order, or raise.

        ``feature_names`` are the ``feature_names`` or the ``_feature_runs`` of the diagrams in fit.
        """
        return self._matched_channels(tuple(channels))._matched_features(as_runs(feature_names))

    def _matched_channels(self, seen: tuple[str, ...]) -> Self:
        if self.channels == seen:
            return self
        if self._by_dimension and not len(self.points):
            return self._with_channels(seen, seen)
        if self._by_dimension and (sources := dimensions_named(self.channels, seen)):
            if lost := [c for c, n in zip(self.channels, self.n_points.sum(0)) if n and c not in sources]:
                message = f"X has points of dimension {', '.join(lost)}, and fit had none. They are ignored."
                warnings.warn(message, stacklevel=2)
            return self._with_channels(seen, sources)
        if self.channels == tuple(map(str, range(len(seen)))):
            return self._replace(channels=seen)
        if set(self.channels) == set(seen):
            return self._with_channels(seen, seen)
        raise _unlike("channels", self.channels, seen)

    def _matched_features(self, runs: Runs) -> Self:
        if self._feature_runs == runs:
            return self
        names, seen = self.feature_names, spelled_out(runs)
        if names == seen:
            return self
        position = {name: index for index, name in enumerate(names)}
        if len(position) != len(names) or sorted(names) != sorted(seen):
            raise _unlike("features", names, seen)
        order = [position[name] for name in seen]
        return self._replace(features=self._feature_matrix[:, order], feature_names=runs)

    def _channel_index(self, key: int | str) -> int:
        if isinstance(key, str):
            return self.channels.index(check_option("channel", key, self.channels))
        return range(len(self.channels))[key]

    @property
    def n_points(self) -> Array:
        """The number of points, of shape (n_samples, n_channels)."""
        return np.diff(self.offsets).reshape(len(self), len(self.channels))

    def channel(self, key: int | str) -> list[Array]:
        """Return the channel of name or number ``key`` as ``(k, 2)`` arrays, for `gudhi.representations`."""
        slots = np.arange(len(self)) * len(self.channels) + self._channel_index(key)
        return [self.points[self.offsets[slot] : self.offsets[slot + 1]].copy() for slot in slots]

    def __repr__(self) -> str:
        sizes = f"{len(self.channels)} channels, {len(self.points)} points"
        return f"Diagrams({len(self)} samples, {sizes}, {self._feature_matrix.shape[1]} features)"

    @classmethod
    def from_arrays(
        cls,
        diagrams: Any,
        *,
        channels: Sequence[str] | None = None,
        features: Any = None,
        feature_names: Sequence[str] | None = None,
        essential: str | float = "raise",
    ) -> "Diagrams":
        """Read diagrams from any source. The first axis is always the sample.

        Parameters
        ----------
        diagrams : sequence
            Each item is a ``(k, 2)`` array; a list of these, one per channel, as from gudhi's
            scikit-learn transformers or ripser; ripser's result dict; giotto-tda's ``(k, 3)``
            triples, whose padding (birth equal to death) is dropped; a table or a dict with the
            columns "birth", "death" and perhaps "dimension", in any order; or the list from
            gudhi's ``persistence()`` or ``extended_persistence()``. Rows at the end that are
            masked, all NaN or all infinite are padding.
        channels : sequence of str, optional
            By default "0", "1" and so on, which are the dimensions where the points name them;
            for gudhi's extended persistence "ordinary0", "relative1", "extended0" and so on.
            Names such as "H1" give that dimension a channel even if no sample has it.
        features : array, sparse matrix or table of shape (n_samples, n_features), optional
            Numbers that describe each sample, beside its points.
        feature_names : sequence of str, optional
            By default the columns of the table, or "x0", "x1" and so on.
        essential : {"raise", "drop", "max"} or float
            What becomes of an infinite death: an error, no point, the largest finite value
            among all points of that sample (the smallest, for minus infinity), or this number.
        """
        items = diagram_items(diagrams)
        new = cls._trusted(
            **read_diagrams(items, channels, essential), **read_features(features, feature_names, len(items))
        )
        new._validate()
        return new

    @classmethod
    def _from_features(cls, features: Matrix, names: Runs) -> "Diagrams":
        new = cls._trusted(
            points=np.empty((0, 2)), offsets=[0], channels=(), features=features, feature_names=names
        )
        new._validate()
        return new

    @classmethod
    def _join(cls, parts: Mapping[str, "Diagrams"], ids: Array | None = None) -> "Diagrams":
        """Put the channels and features of the same samples side by side, prefixed by their key."""
        filled = [part for part in parts.values() if part.channels] or [next(iter(parts.values()))]
        points, offsets, nodes = filled[0].points, filled[0].offsets, filled[0].nodes
        if len(filled) > 1:
            counts = [part.n_points for part in filled]
            firsts = to_offsets([count.size for count in counts])
            slots = np.hstack(
                [first + np.arange(c.size).reshape(c.shape) for first, c in zip(firsts, counts)]
            )
            index, offsets = gather(to_offsets(np.concatenate([c.ravel() for c in counts])), slots.ravel())
            points, nodes = np.concatenate([part.points for part in filled]).take(index, 0), None
            if any(part.nodes is not None for part in filled):
                known = [
                    np.full(p.points.shape, -1, np.int32) if p.nodes is None else p.nodes for p in filled
                ]
                nodes = np.concatenate(known).take(index, 0)
        return cls._trusted(
            points=points,
            offsets=offsets,
            nodes=nodes,
            channels=[f"{key}__{name}" for key, part in parts.items() for name in part.channels],
            features=stacked([part._feature_matrix for part in parts.values()], 1),
            feature_names=[run for key, part in parts.items() for run in prefixed(key, part._feature_runs)],
            ids=next((part.ids for part in parts.values() if part.ids is not None), ids),
        )


def as_diagrams(X: Any, essential: str | float = "raise") -> Diagrams:
    check_essential(essential, ("raise", "drop", "max"))
    if isinstance(X, Diagrams):
        return X
    items = diagram_items(X)
    if not items or not all(isinstance(item, Diagram) for item in items):
        diagrams = Diagrams.from_arrays(items, essential=essential)
        refuse_clouds(items, diagrams.points, diagrams.offsets[:: max(len(diagrams.channels), 1)])
        return diagrams
    parts = [item._whole for item in items]
    if all(part._by_dimension for part in parts):
        names = tuple(sorted_dimensions(name for part in parts for name in part.channels))
        parts = [part._matched_channels(names) for part in parts]
    first = parts[0]
    for index, part in enumerate(parts):
        same = part._feature_runs == first._feature_runs or part.feature_names == first.feature_names
        if part.channels != first.channels or not same:
            raise ValueError(f"X[{index}] has other channels or features than X[0]. Make them agree.")
    optional = {name: [getattr(part, name) for part in parts] for name in ("nodes", "ids")}
    return first._replace(
        points=np.concatenate([part.points for part in parts]),
        offsets=to_offsets([part.n_points for part in parts]),
        features=stacked([part._feature_matrix for part in parts], 0),
        **{
            name: None if any(array is None for array in arrays) else np.concatenate(arrays)
            for name, arrays in optional.items()
        },
    )


def _unlike(what: str, found: Sequence[str], seen: Sequence[str]) -> ValueError:
    first = next((i for i, (a, b) in enumerate(zip(found, seen)) if a != b), min(len(found), len(seen)))
    return ValueError(
        f"X has {len(found)} {what} unlike the {len(seen)} seen in fit: from position {first} on, "
        f"{list(found[first : first + 4])} against {list(seen[first : first + 4])}. "
        "Compute the diagrams with the same fitted steps."
    )
