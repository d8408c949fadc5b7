"""Hold out a part of the rows, and measure and certify a model on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit

from .._core.arrays import Array
from ..bounds import Bound
from ..certificates import certify
from ..containers import kinds_of
from ..datasets import scaffold_groups
from ..estimators import assess
from ._training_set import TrainingSet

_TEST_SHARE = 0.2
_FEWEST_SCAFFOLDS = 5
_RARE = 0.25

Figures = dict[str, float]
Measured = tuple[pd.DataFrame, Figures, Figures]


@dataclass
class Split:
    """``groups`` has each row's group, if the rows are not the independent draws. ``unit`` names a draw."""

    train: Array
    test: Array
    groups: Array | None
    unit: str

    def __str__(self) -> str:
        if self.groups is None:
            return f"{len(self.test):,} {self.unit}, drawn at random"
        return f"{len(self.test):,} rows of {len(set(self.groups[self.test])):,} held-out {self.unit}"


def hold_out(data: TrainingSet, seed: int, *, molecules: bool) -> Split:
    """Draw a fifth of the groups, without regard to their labels and sizes, as a certificate requires."""
    groups, unit = data.groups, "groups"
    if groups is None and molecules:
        groups, unit = scaffold_groups([row.item for row in data.rows]), "scaffolds"
    if groups is None or (unit == "scaffolds" and len(set(groups)) < _FEWEST_SCAFFOLDS):
        kinds: Any = kinds_of(data.graphs)
        groups, unit = (kinds, "distinct graphs") if len(set(kinds)) < len(kinds) else (None, "graphs")
    if groups is not None and len(set(groups)) < 2:
        raise ValueError("All rows are in one group, so none can be held out. Pass other --groups.")
    rows = np.arange(len(data.rows))
    splitter = GroupShuffleSplit(1, test_size=_TEST_SHARE, random_state=seed)
    train, test = next(splitter.split(rows, groups=rows if groups is None else groups))
    return Split(train, test, groups, unit)


@dataclass
class Outcome:
    """How a model did on one target.

    Attributes
    ----------
    name : str
    rows : ndarray
        The test rows on which the target is known.
    answers : DataFrame
        For these: "measured", "prediction", "familiarity", "badness", and either "probability" or
        "lower" and "upper".
    figures, constant : dict
        The value of each measure for the model, and for a constant guess.
    certificates : list of Bound
    """

    name: str
    rows: Array
    answers: pd.DataFrame
    figures: Figures
    constant: Figures
    certificates: list[Bound]


def _of_classes(truth: Array, training: Array, classes: Array, probabilities: Array) -> Measured:
    is_true = truth[:, None] == classes  # A class that the training part lacks has no column.
    shares = (training[:, None] == classes).mean(0)

    def measures(guess: Array) -> Figures:
        right = pd.Series(classes[guess.argmax(1)] == truth)
        found = {"Accuracy": right.mean(), "Balanced accuracy": right.groupby(truth).mean().mean()}
        if len(classes) == 2 and 0 < is_true[:, 1].mean() < 1:
            found["ROC AUC"] = metrics.roc_auc_score(is_true[:, 1], guess[:, 1])
        if is_true.any(1).all():
            found["Log loss"] = -np.log(np.maximum(guess[is_true], 1e-15)).mean()
        return found

    highest = probabilities.max(1)
    answers = pd.DataFrame({"prediction": classes[probabilities.argmax(1)], "probability": highest})
    answers["badness"] = highest - (probabilities * is_true).sum(1)
    return answers, measures(probabilities), measures(np.tile(shares, (len(truth), 1)))


def _of_numbers(truth: Array, training: Array, predictions: Array, ends: Array, level: float) -> Measured:
    def measures(guess: Array, lower: Array, upper: Array) -> Figures:
        return {
            "RMSE": metrics.root_mean_squared_error(truth, guess),
            "MAE": metrics.mean_absolute_error(truth, guess),
            "R²": metrics.r2_score(truth, guess),
            f"Share inside the {100 * level:g}% intervals": np.mean((lower <= truth) & (truth <= upper)),
            "Mean width of the intervals": np.mean(upper - lower),
        }

    answers = pd.DataFrame({"prediction": predictions, "lower": ends[:, 0], "upper": ends[:, 1]})
    answers["badness"] = np.abs(predictions - truth)
    quantiles = np.quantile(training, [0.5 - level / 2, 0.5 + level / 2])
    return answers, measures(predictions, *ends.T), measures(np.full(len(truth), training.mean()), *quantiles)


def _questions(
    training: Array, level: float, tolerance: float | None, *, classifies: bool
) -> list[dict[str, Any]]:
    """Choose what to certify, by the training part alone."""
    if classifies:
        shares = pd.Series(training).value_counts(normalize=True)
        return [{"metric": "balanced_accuracy" if len(shares) == 2 and shares.min() < _RARE else "accuracy"}]
    tolerance = tolerance or float(f"{training.std() / 2:.1g}")
    return [{"metric": "within", "tolerance": tolerance}, {"metric": "coverage", "confidence_level": level}]


def evaluate(
    model: Any, data: TrainingSet, split: Split, level: float, tolerance: float | None
) -> list[Outcome]:
    """Return the outcome of each target that some test row has. All certificates hold at once."""
    X, names = data.X(split.test), list(data.targets)
    groups = None if split.groups is None else split.groups[split.test]
    found, several = assess(model, X, level), len(names) > 1
    if not data.classifies:
        ends = np.moveaxis(found.intervals.reshape(len(X), 2, -1), 2, 0)
        answers = list(zip(found.predictions.reshape(len(X), -1).T, ends))
    elif several:
        answers = list(zip(model.classes_, found.probabilities))
    else:
        answers = [(model.classes_, found.probabilities)]
    outcomes = []
    for name, (first, second) in zip(names, answers):
        column = data.targets[name]
        training, truth = (np.array(column[rows].dropna().tolist()) for rows in (split.train, split.test))
        if not (known := column[split.test].notna().to_numpy()).any():
            continue
        if data.classifies:
            table, ours, constant = _of_classes(truth, training, first, second[known])
        else:
            table, ours, constant = _of_numbers(truth, training, first[known], second[known], level)
        questions = _questions(training, level, tolerance, classifies=data.classifies)
        common: dict[str, Any] = {
            "groups": groups,
            "target": name if several else None,
            "n_candidates": len(names) * len(questions),
        }
        certificates = [certify(model, X, data.y(split.test), **common, **asked) for asked in questions]
        table = table.assign(measured=truth, familiarity=found.familiarity[known])
        outcomes.append(Outcome(name, split.test[known], table, ours, constant, certificates))
    return outcomes
