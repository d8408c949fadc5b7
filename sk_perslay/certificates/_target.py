"""Read the labels of held-out graphs, and a model's answers for one of its targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.utils.multiclass import check_classification_targets

from .._core.arrays import Array
from ..estimators import known_values, target_position
from ._audit import apply_steps, unwrap
from ._metrics import Tally
from ._repeats import Repeats


def column_names(y: Any) -> list[str]:
    return list(map(str, getattr(y, "columns", ())))


def read_labels_of(y: Any, target: Any) -> tuple[Array, Array]:
    """Return the mask of the samples whose target is known, and their labels."""
    columns = known_values(y)
    place = target_position(target, len(columns), column_names(y), "y") if len(columns) > 1 else 0
    known, labels = columns[place]
    if not known.any():
        raise ValueError("No held-out graph has a known label. Use more graphs.")
    return known, labels


def classes_among(labels: Array) -> Array:
    classes = np.unique(labels)
    check_classification_targets(np.repeat(classes, 20))  # Or it would warn of rare classes.
    return classes


def _auc(actual: Array, scores: Array | None) -> float | None:
    has_both = actual.any() and not actual.all()
    return float(roc_auc_score(actual, scores)) if has_both and scores is not None else None


@dataclass
class Answers:
    """What a fitted model says of X, for one of its targets.

    ``column`` is None if it has but one. ``name`` is that target's name or else its position.
    """

    model: Any
    X: Any
    predictions: Array
    column: int | None = None
    name: Any = None

    @classmethod
    def collect(cls, model: Any, X: Any, y: Any, target: Any) -> "Answers":
        predictions = np.asarray(model.predict(X))
        predictions = predictions.reshape(len(predictions), -1)
        n_targets, n_given = predictions.shape[1], len(known_values(y))
        if n_targets == 1:
            if target is not None and n_given == 1:
                raise ValueError(f"target={target!r}, but the model and y have only one. Leave it out.")
            return cls(model, X, predictions[:, 0], name=target)
        final = unwrap(model, through_certified=True).model
        names = list(getattr(final, "target_names_", ()))
        if not names and n_given == n_targets:
            names = column_names(y)
        column = target_position(target, n_targets, names)
        name = names[column] if names else column
        if n_given not in (1, n_targets) and not (names and column_names(y)):
            raise ValueError(f"y has {n_given} columns, and the model {n_targets} targets. Pass all, or one.")
        given = column_names(y) or [str(getattr(y, "name", ""))]
        if n_given == 1 and given[0] in names and given[0] != name:
            raise ValueError(f"y is the column {given[0]!r}, and the target is {name!r}. Pass that column.")
        return cls(model, X, predictions[:, column], column, name)

    @property
    def classes(self) -> list[Any] | None:
        """The model's classes, if it tells them."""
        classes = getattr(self.model, "classes_", None)
        if self.column is not None and classes is not None:  # With 0/1 targets, some models list the targets.
            classes = classes[self.column] if np.ndim(classes[0]) else [0, 1]
        return None if classes is None else np.asarray(classes).tolist()

    def _scores(self) -> Array:
        """Return a column for each of the model's classes, which grows with its belief in it."""
        methods = [name for name in ("predict_proba", "decision_function") if hasattr(self.model, name)]
        if not methods:
            raise TypeError(
                "metric='roc_auc' needs predict_proba or decision_function, and "
                f"{type(self.model).__name__} has neither."
            )
        # Probabilities can round to ties. Decision values do not, but of many classes they may be by pair.
        binary = self.column is None and len(self.classes or ()) == 2
        scores = getattr(self.model, methods[-1 if binary else 0])(self.X)
        if self.column is not None:
            scores = scores[self.column] if isinstance(scores, list) else np.asarray(scores)[:, self.column]
        scores = np.asarray(scores, dtype=np.float64).reshape(len(self.predictions), -1)
        return np.hstack([-scores, scores]) if scores.shape[1] == 1 < len(self.classes or (0, 1)) else scores

    def labels(self, y: Any) -> tuple[Array, Array]:
        """Return the mask of the samples for which y knows this target, and their labels."""
        target = self.name if column_names(y) or self.column is None else self.column
        known, labels = read_labels_of(y, target)
        if len(known) != len(self.predictions):
            raise ValueError(
                f"X has {len(self.predictions)} samples and y has {len(known)}. Give one label for each."
            )
        return known, labels

    def _intervals(self, confidence_level: float | None) -> Array:
        """Return the lower and the upper ends. A pipeline or a search does not pass this method on."""
        model, X = self.model, self.X
        if not hasattr(model, "predict_interval"):
            found = unwrap(model)
            if not hasattr(found.model, "predict_interval"):
                raise TypeError(
                    f"metric='coverage' needs predict_interval, and {type(found.model).__name__} has none. "
                    "Use metric='within' and a tolerance."
                )
            model, X = found.model, apply_steps(found.upstream, X)
        level = {} if confidence_level is None else {"confidence_level": confidence_level}
        ends = model.predict_interval(X, **level)
        ends = np.asarray(ends[1] if isinstance(ends, tuple) else ends, np.float64)  # MAPIE gives a pair.
        n_targets = 1 if self.column is None else ends.shape[-1]
        if ends.shape[:2] != (len(self.predictions), 2) or ends[0].size != 2 * n_targets:
            raise ValueError(
                "predict_interval must give a lower and an upper end at one level, in the shape "
                f"(n_samples, 2) or (n_samples, 2, n_targets); got {ends.shape}."
            )
        return ends.reshape(len(ends), 2, -1)[:, :, self.column or 0].T

    def _evidence(
        self, known: Array, groups: Array | None, repeats: Repeats, tally: Callable[..., Tally]
    ) -> dict[str, Any]:
        """Call ``tally(mask, groups)`` for all rows with a known label, and for the distinct ones."""
        distinct = repeats.distinct(known, groups)
        masks = [np.ones_like(distinct)] + ([] if distinct.all() else [distinct])
        tallies = [vars(tally(mask, None if groups is None else groups[known][mask])) for mask in masks]
        return {"tallies": tallies, "classes": [], "target": self.name, "n_unknown": int((~known).sum())}

    def class_evidence(
        self, y: Any, groups: Array | None, repeats: Repeats, classes: list[Any], *, scored: bool
    ) -> dict[str, Any]:
        """Compare the answers with the known labels in y, all of which are among ``classes``."""
        known, labels = self.labels(y)
        places = {label: place for place, label in enumerate(classes)}
        truth, predicted = (
            np.array([places.get(label, -1) for label in part.tolist()])
            for part in (labels, self.predictions[known])
        )
        scores = self._scores()[known] if scored else None

        def tally(rows: Array, groups: Array | None) -> Tally:
            auc = None
            if scores is not None:
                columns = dict(zip(self.classes or classes, scores[rows].T, strict=True))
                auc = [_auc(truth[rows] == place, columns.get(label)) for label, place in places.items()]
            return Tally.of_classes(len(classes), truth[rows], predicted[rows], groups, auc)

        return self._evidence(known, groups, repeats, tally) | {"classes": classes}

    def number_evidence(
        self, y: Any, groups: Array | None, repeats: Repeats, tolerance: float | None, level: float | None
    ) -> dict[str, Any]:
        """Compare the known values in y with the predictions, or without a tolerance with the intervals."""
        known, labels = self.labels(y)
        if labels.dtype.kind not in "fiub" or not np.isfinite(labels).all():
            raise ValueError(
                "A regressor is certified on finite numbers, with NaN for an unknown one. Check y."
            )
        truth = labels.astype(np.float64)
        if tolerance is None:
            lower, upper = self._intervals(level)[:, known]
            missed = ~((lower <= truth) & (truth <= upper))
        else:
            missed = ~(np.abs(self.predictions[known] - truth) <= tolerance)  # So that NaN misses.

        def tally(rows: Array, groups: Array | None) -> Tally:
            if tolerance is None:
                return Tally.of_intervals(missed[rows], (upper - lower)[rows], groups)
            return Tally.of_numbers(missed[rows], truth[rows], groups, tolerance)

        return self._evidence(known, groups, repeats, tally)
