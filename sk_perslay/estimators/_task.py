"""What an estimator predicts: the encoding of y, the loss, and the link from outputs to answers.

Encoded targets always have the shape (n_samples, n_targets). An unknown class is -1, and an unknown
value NaN.
"""

from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.metrics import r2_score
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from .._core.arrays import Array
from .._core.checks import check_option, check_real
from ..training import LOSSES
from ._labels import check_spelling, read_labels
from ._settings import Settings, construct


def read_sample_weight(sample_weight: Any, n_samples: int) -> Array:
    if sample_weight is None:
        return np.ones(n_samples)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_samples,) or (weight < 0).any():
        raise ValueError(
            f"sample_weight needs {n_samples} numbers, none negative; got the shape {weight.shape}."
        )
    return weight


def read_groups(groups: Any, n_samples: int) -> Array | None:
    """Number the groups in the order in which they first appear."""
    if groups is None:
        return None
    if (shape := np.shape(groups)) not in ((n_samples,), (n_samples, 1)):
        raise ValueError(
            f"groups needs one number or name for each of {n_samples} samples; got the shape {shape}."
        )
    ((known, names),) = known_values(groups)
    if not known.all():
        raise ValueError(
            f"groups[{known.argmin()}] is missing. Give a graph that stands alone a group of its own."
        )
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names.tolist()])


def target_position(target: Any, count: int, names: Any, owner: str = "The model") -> int:
    """Return the position of one of ``count`` targets, which is given by that or by its name."""
    names = [] if names is None else list(names)
    if target is None and count == 1:
        return 0
    if isinstance(target, str) and target in names:
        return names.index(target)
    if isinstance(target, Integral) and not isinstance(target, bool) and 0 <= int(target) < count:
        return int(target)
    choices = f"a position from 0 to {count - 1}" + (f" or one of {names}" if names else "")
    raise ValueError(
        f"{owner} has {count} target{'s' * (count != 1)}, and this is about one. Pass as target {choices}; "
        f"got {target!r}."
    )


def has_several_targets(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, dtype=object).shape
    return len(shape) == 2 and shape[1] > 1


def _column_names(y: Any) -> tuple[str, ...]:
    return tuple(map(str, getattr(y, "columns", ()))) if has_several_targets(y) else ()


def _is_known(value: Any) -> bool:
    same = value == value  # Neither NaN nor pandas' NA is.
    return value is not None and isinstance(same, bool | np.bool_) and bool(same)


def known_values(y: Any) -> list[tuple[Array, Array]]:
    """Return, for each column of y, the mask of its known entries and those entries."""
    y = y.toarray() if sp.issparse(y) else y
    plain = isinstance(y, np.ndarray) and y.dtype != object
    table = y if plain else np.asarray(y, dtype=object)
    if table.ndim not in (1, 2) or not len(table):
        raise ValueError(
            f"y needs one row per sample and one column per target; got the shape {table.shape}."
        )
    columns = []
    for column in table.reshape(len(table), -1).T:
        known = column == column if plain else np.fromiter(map(_is_known, column), bool, len(column))
        columns.append((known, column[known] if plain else np.array(column[known].tolist())))
    return columns


def _as_number(value: Any, row: int) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(
            f"y holds {value!r} in row {row} (counting from 0), and a regressor needs numbers. Give a "
            "number or drop the row: a limit such as '<10' is no measurement. For classes, use a classifier."
        ) from None


def _check_every_target_is_known(known: Array, names: tuple[str, ...]) -> None:
    for target in np.flatnonzero(~known.any(0)):
        name = repr(names[target]) if names else target
        raise ValueError(f"Column {name} of y has no known value. Drop it, or add samples that have it.")


@dataclass(frozen=True, eq=False)
class _Task:
    """``flat`` says that y had one dimension. ``names`` are its columns, if it was a table of several."""

    flat: bool
    names: tuple[str, ...]

    @property
    def blocks(self) -> tuple[int, ...]:
        """The number of outputs of each target."""
        raise NotImplementedError

    def split(self, outputs: Array) -> list[Array]:
        return np.split(outputs, np.cumsum(self.blocks)[:-1], axis=1)

    def _columns_like_fit(self, y: Any, n_targets: int) -> list[tuple[Array, Array]]:
        columns, names = known_values(y), _column_names(y)
        if len(columns) != n_targets or (names and self.names and names != self.names):
            raise ValueError(
                f"y has the targets {list(names) or len(columns)}, and the model "
                f"{list(self.names) or n_targets}. Give the same columns in the same order."
            )
        if n_targets == 1 and not columns[0][0].all():
            raise ValueError(f"y[{columns[0][0].argmin()}] is missing (NaN). Drop that sample.")
        return columns

    def to_state(self) -> dict[str, Any]:
        """Return arrays and builtins, for `task_from_state`."""
        return asdict(self)


@dataclass(frozen=True, eq=False)
class Classification(_Task):
    """One or several targets with classes. The outputs are a block of logits for each target."""

    classes: tuple[Array, ...]

    @classmethod
    def read(cls, estimator: Any, y: Any, classes: Any = None) -> tuple[Self, Array]:
        """Return the task that y describes, and y encoded. ``classes`` may add some that y lacks."""
        several = has_several_targets(y)
        if classes is not None:
            listed = classes if several else [classes]
            found = [np.unique(part) for part in listed] if all(np.ndim(p) == 1 for p in listed) else []
            if not found or (not several and len(found[0]) < 2):
                raise ValueError("classes must list at least two classes, or hold a list for each target.")
        elif several:
            columns = known_values(y)
            _check_every_target_is_known(np.column_stack([known for known, _ in columns]), _column_names(y))
            found = [np.unique(values) for _, values in columns]
            if all(part.dtype.kind in "biuf" and np.isin(part, (0, 1)).all() for part in found):
                found = [np.array([0, 1], part.dtype) for part in found]  # Even if a fold lacks a rare one.
        else:
            _, only, codes = read_labels(estimator, y)
            return cls(True, (), (only,)), codes[:, None]
        for part in found:
            check_classification_targets(np.repeat(part, 20))  # Or it would warn of so many distinct values.
            check_spelling(part.tolist())
        task = cls(not several, _column_names(y), tuple(found))
        return task, task.encode(y)

    def encode(self, y: Any) -> Array:
        """Return the positions of further labels among the classes."""
        columns = self._columns_like_fit(y, len(self.classes))
        codes = np.full((len(columns[0][0]), len(columns)), -1)
        for target, ((known, values), classes) in enumerate(zip(columns, self.classes)):
            distinct, inverse = np.unique(values, return_inverse=True)
            places = {label: place for place, label in enumerate(classes.tolist())}
            if new := [label for label in distinct.tolist() if label not in places]:
                raise ValueError(
                    f"y holds {new[0]!r}, which is not among the model's classes {classes.tolist()}. "
                    "Fit afresh, or name all the classes in the first call of partial_fit."
                )
            codes[known, target] = np.array([places[label] for label in distinct.tolist()], int)[inverse]
        return codes

    @property
    def blocks(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes))

    @property
    def public_classes(self) -> Any:
        """``classes_`` as scikit-learn has it: an array, or a list with one for each target."""
        return self.classes[0] if self.flat else list(self.classes)

    def loss(self, settings: Settings) -> torch.nn.Module:
        return construct(
            settings.loss, LOSSES, gamma=settings.gamma, label_smoothing=settings.label_smoothing
        )

    def known(self, targets: Array) -> Array:
        return targets >= 0

    def weights(self, targets: Array, sample_weight: Array, class_weight: Any = None) -> Array:
        """Return the weight of each sample for each target; 0 where that is unknown."""
        weights = sample_weight.reshape(len(targets), -1) * self.known(targets)
        rules = class_weight if isinstance(class_weight, list) else [class_weight] * len(self.classes)
        if len(rules) != len(self.classes):
            raise ValueError(f"class_weight has {len(rules)} entries for {len(self.classes)} targets.")
        for weight, codes, classes, rule in zip(weights.T, targets.clip(0).T, self.classes, rules):
            if isinstance(rule, str) and check_option("class_weight", rule, ("balanced",)):
                totals = np.bincount(codes, weight)
                weight *= (totals.sum() / max(np.count_nonzero(totals), 1) / np.where(totals, totals, 1))[
                    codes
                ]
            elif rule is not None:
                factors = compute_class_weight(rule, classes=classes, y=classes)
                weight *= np.array([check_real("class_weight", factor) for factor in factors])[codes]
        return weights

    def columns(self, targets: Array) -> Array:
        """Return one-hot columns, one for each output; NaN where the target is unknown."""
        parts = [np.vstack([np.eye(size), np.full(size, np.nan)]) for size in self.blocks]
        return np.hstack([part[codes] for part, codes in zip(parts, targets.T)])

    def probabilities(self, logits: Array) -> Any:
        parts = [softmax(part, axis=1) for part in self.split(logits)]
        return parts[0] if self.flat else parts

    def decisions(self, logits: Array) -> Array:
        """Return scikit-learn's decision function, which only a single target has."""
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predictions(self, logits: Array) -> Array:
        parts = [classes[part.argmax(1)] for classes, part in zip(self.classes, self.split(logits))]
        if len({part.dtype.kind in "biuf" for part in parts}) > 1:  # Numbers must not turn into text.
            parts = [part.astype(object) for part in parts]
        return parts[0] if self.flat else np.column_stack(parts)

    def score(self, predictions: Array, y: Any, sample_weight: Any = None) -> float:
        """For several targets: the share of samples whose known targets are all right."""
        check_consistent_length(predictions, y)
        columns = self._columns_like_fit(y, len(self.classes))
        right, counted = np.ones(len(predictions), bool), np.zeros(len(predictions), bool)
        for (known, values), predicted in zip(columns, predictions.reshape(len(predictions), -1).T):
            right[known] &= predicted[known] == values
            counted |= known
        return float(np.average(right, weights=read_sample_weight(sample_weight, len(right)) * counted))


@dataclass(frozen=True, eq=False)
class Regression(_Task):
    """One or several real targets. The outputs are their values, less ``mean`` and over ``deviation``."""

    mean: Array
    deviation: Array

    @classmethod
    def read(
        cls, estimator: Any, y: Any, sample_weight: Any = None, *, standardize: bool = True
    ) -> tuple[Self, Array]:
        """Return the task that y describes, and y encoded. Samples of weight 0 play no part."""
        y = y.toarray() if sp.issparse(y) else y
        if y is not None and (given := np.asarray(y)).dtype.kind in "OUS" and given.ndim in (1, 2):
            cls._as_numbers(known_values(given))
        if has_several_targets(y):
            values, flat = cls._as_numbers(known_values(y)), False
        else:
            checked = validate_data(estimator, y=y, multi_output=True, y_numeric=True)
            checked = check_array(checked, ensure_2d=False, dtype=np.float64, input_name="y")
            values, flat = checked.reshape(-1, 1), checked.ndim == 1
        weight = read_sample_weight(sample_weight, len(values))
        counted = values[weight > 0] if weight.any() else values
        _check_every_target_is_known(~np.isnan(counted), _column_names(y))
        mean, deviation = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if standardize:
            mean, deviation = np.nanmean(counted, 0), np.nanstd(counted, 0)
        task = cls(flat, _column_names(y), mean, deviation)
        return task, task._standardized(values)

    @staticmethod
    def _as_numbers(columns: list[tuple[Array, Array]]) -> Array:
        table = np.full((len(columns[0][0]), len(columns)), np.nan)
        for column, (known, values) in zip(table.T, columns):
            if values.dtype.kind in "OUS":
                values = np.array(list(map(_as_number, values.tolist(), np.flatnonzero(known).tolist())))
            column[known] = values
        return check_array(table, ensure_all_finite="allow-nan", input_name="y")

    def _standardized(self, values: Array) -> Array:
        return (values - self.mean) / np.where(self.deviation > 0, self.deviation, 1)

    def encode(self, y: Any) -> Array:
        """Standardise further targets as the first ones were."""
        return self._standardized(self._as_numbers(self._columns_like_fit(y, len(self.mean))))

    @property
    def blocks(self) -> tuple[int, ...]:
        return (1,) * len(self.mean)

    def loss(self, settings: Settings) -> torch.nn.Module:
        return torch.nn.MSELoss()

    def known(self, targets: Array) -> Array:
        return ~np.isnan(targets)

    def weights(self, targets: Array, sample_weight: Array) -> Array:
        """Return the weight of each sample for each target; 0 where that is unknown."""
        return sample_weight[:, None] * self.known(targets)

    def columns(self, targets: Array) -> Array:
        return targets

    def predictions(self, outputs: Array) -> Array:
        values = outputs * self.deviation + self.mean
        return values[:, 0] if self.flat else values

    def score(self, predictions: Array, y: Any, sample_weight: Any = None) -> float:
        """Return the mean over the targets of R², each on the samples where it is known."""
        check_consistent_length(predictions, y)
        columns = self._columns_like_fit(y, len(self.mean))
        weight = read_sample_weight(sample_weight, len(predictions))
        scores = [
            r2_score(values, predicted[known], sample_weight=weight[known])
            for (known, values), predicted in zip(columns, predictions.reshape(len(predictions), -1).T)
            if known.any()
        ]
        return float(np.mean(scores))


Task = Classification | Regression


def task_from_state(state: dict[str, Any]) -> Task:
    return Classification(**state) if "classes" in state else Regression(**state)
