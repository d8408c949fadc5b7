"""A model's answers as the columns of a table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.objects import find
from ..certificates import apply_steps, unwrap
from ..containers import Graph, Graphs, as_graphs, reading_in, usable_molecules
from ..estimators import Assessment, assess, can_assess
from ..graph_estimators import CovariateUnion
from ._cells import numbers_in, texts_in


def covariates_of(model: Any) -> dict[str, bool]:
    """Map each covariate that the model was fitted with to whether it is a number."""
    unions = find(model, lambda part: isinstance(part, CovariateUnion) and hasattr(part, "covariates_"))
    return {name: "categories" not in seen for union in unions for name, seen in union.covariates_.items()}


def read_graphs(items: Sequence[Any], model: Any = None) -> tuple[Graphs, dict[int, str]]:
    """Return the graphs of the good items, read as the model's were, and the fault of each other one.

    An item is SMILES, a molecule, a `Graph`, or the error that reading its file gave.
    """
    faults = {row: str(item) for row, item in enumerate(items) if isinstance(item, Exception)}
    rows = [row for row in range(len(items)) if row not in faults]
    if not rows or isinstance(items[rows[0]], Graph):
        return as_graphs([items[row] for row in rows]), faults
    graphs, others = usable_molecules([items[row] for row in rows], reading_in(model))
    return graphs, faults | {rows[place]: cause for place, cause in others.items()}


def _by_target(found: Assessment, classes: Any) -> list[dict[str, Array]]:
    """Return each target's columns of answers. ``classes`` is a classifier's ``classes_``, or None."""
    columns: dict[str, Any] = {}
    if found.predictions is not None:
        columns["prediction"] = found.predictions
    if found.intervals is not None:
        columns.update(lower=found.intervals[:, 0], upper=found.intervals[:, 1])
    of_targets = (values.reshape(len(values), -1).T for values in columns.values())
    targets = [dict(zip(columns, values)) for values in zip(*of_targets)]
    if found.probabilities is None:
        return targets
    several = isinstance(found.probabilities, list)
    pairs = zip(classes, found.probabilities) if several else [(classes, found.probabilities)]
    return [
        own | {f"probability_{label}": values for label, values in zip(labels, part.T, strict=True)}
        for own, (labels, part) in zip(targets or repeat({}), pairs)
    ]


@dataclass
class Predictor:
    """A fitted model, and what is asked of it. The arguments are those of `screen`."""

    model: Any
    covariates: Sequence[str] = ()
    predicted_class: bool = False
    confidence_level: float | None = None
    familiarity: bool = False
    smiles: str = " graph"
    _layout: Any = field(default=None, init=False)

    def offers(self, method: str) -> bool:
        """Whether the model, or the last estimator inside it, has "familiarity" or "predict_interval"."""
        final = unwrap(self.model, through_certified=True).model
        return can_assess(final) and hasattr(final, method)

    def _columns(self, X: Any) -> dict[str, Array]:
        model, inside = self.model, unwrap(self.model, through_certified=True)
        has_probabilities = hasattr(model, "predict_proba")
        predicts = self.predicted_class or not has_probabilities
        if self.confidence_level is not None or self.familiarity:
            model = inside.model
            found = assess(model, apply_steps(inside.upstream, X), self.confidence_level)
        else:
            probabilities = model.predict_proba(X) if has_probabilities else None
            found = Assessment(model.predict(X) if predicts else None, probabilities)
        classes = getattr(model, "classes_", None)
        predictions = np.asarray(found.predictions, float if classes is None else str) if predicts else None
        targets = _by_target(found._replace(predictions=predictions), classes)
        names = getattr(inside.model, "target_names_", range(len(targets)))
        prefixes = [f"{name}_" for name in names] if len(targets) > 1 else [""]
        named = {prefix + key: own[key] for prefix, own in zip(prefixes, targets) for key in own}
        return named | ({"familiarity": found.familiarity} if self.familiarity else {})

    def _answers(self, graphs: Graphs, covariates: Any) -> Any:
        X = covariates.assign(**{self.smiles: graphs}) if len(self.covariates) else graphs
        return covariates[[]].assign(**self._columns(X))

    def try_on(self, item: Any = "C") -> Any:
        """Return the empty table of answers. A model that cannot read such an item fails here."""
        import pandas as pd

        asked = {"predict_interval": self.confidence_level, "familiarity": self.familiarity}
        for method, wanted in asked.items():
            if wanted and not self.offers(method):
                raise TypeError(
                    f"The model has no {method}, as a newly fitted GraphRegressor has. Leave it out."
                )
        with warnings.catch_warnings(action="ignore"):
            gaps = pd.DataFrame(np.nan, [0], list(self.covariates))
            trial = self._answers(read_graphs([item], self.model)[0], gaps).assign(error="")
        self._layout = trial.astype(dict.fromkeys(trial.select_dtypes(exclude="floating"), "string"))[:0]
        return self._layout

    def _isolating(self, graphs: Graphs, covariates: Any, faults: dict[int, str]) -> list[Any]:
        """Halve what the model refuses, until the rows at fault are found."""
        try:
            return [self._answers(graphs, covariates)] if len(graphs) else []
        except ValueError as error:
            if len(graphs) == 1:
                faults[covariates.index[0]] = str(error).replace("X[0]", "It")
                return []
        middle = len(graphs) // 2
        first = self._isolating(graphs[:middle], covariates.iloc[:middle], faults)
        return first + self._isolating(graphs[middle:], covariates.iloc[middle:], faults)

    def predict(self, items: Sequence[Any], table: Any) -> Any:
        """Return a row of answers for each item, counted from 0. ``table`` has the covariates."""
        import pandas as pd

        graphs, faults = read_graphs(items, self.model)
        rows = np.delete(np.arange(len(items)), list(faults))
        covariates = table[list(self.covariates)].reset_index(drop=True)
        for name, is_number in covariates_of(self.model).items():
            if is_number:
                covariates[name], bad_cells = numbers_in(covariates[name])
                faults = bad_cells | faults
            else:
                texts = [text or None for text in texts_in(covariates[name])]
                covariates[name] = pd.Series(texts, dtype=object)
        good = ~np.isin(rows, list(faults))
        parts = self._isolating(graphs[good], covariates.iloc[rows[good]], faults)
        answers = (pd.concat(parts) if parts else self._layout).reindex(covariates.index)
        return answers.assign(error=covariates.index.map(faults.get)).astype(self._layout.dtypes)
