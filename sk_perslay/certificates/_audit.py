"""Look through searches and pipelines for the model, and for what would break a bound on it."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.step import Step

_SKIPPED = (None, "passthrough")
_FIXED_INPUT = "If you know that it does not depend on this sample, pass assume_fixed_input=True."


@dataclass
class Unwrapped:
    """A model, the steps before it, and what the searches around it cost."""

    model: Any
    upstream: list[Any] = field(default_factory=list)
    n_candidates: int = 1
    reasons: list[str] = field(default_factory=list)


def unwrap(estimator: Any, *, through_certified: bool = False) -> Unwrapped:
    found = Unwrapped(estimator)
    while True:
        model = found.model
        if isinstance(model, Pipeline):
            found.upstream += [step for _, step in model.steps[:-1] if step not in _SKIPPED]
            found.model = model.steps[-1][1]
        elif through_certified and hasattr(model, "certificate_"):
            found.model = model.estimator_
        elif hasattr(model, "refit") and hasattr(model, "cv"):
            check_is_fitted(model)
            if not hasattr(model, "best_estimator_"):
                raise ValueError("The search kept no model to bound. Fit it with refit.")
            if type(model) in (GridSearchCV, RandomizedSearchCV):
                found.n_candidates *= len(model.cv_results_["params"])
            else:
                found.reasons.append(
                    f"{type(model).__name__} may choose its candidates by looking at the sample, so they "
                    "cannot be counted. Use GridSearchCV, or put the search inside a CertifiedClassifier."
                )
            found.model = model.best_estimator_
        else:
            return found


def apply_steps(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X


def _audit(steps: list[Any], from_graphs: bool) -> tuple[list[str], bool]:
    """Return the faults of a chain of steps, and whether every path through it has read graphs."""
    faults = []
    for step in steps:
        name = type(step).__name__
        if step in _SKIPPED:
            continue
        if type(step) is Pipeline:
            inner, from_graphs = _audit([part for _, part in step.steps], from_graphs)
            faults += inner
        elif not isinstance(step, Step) or type(step).__module__ != "sk_perslay":
            faults.append(f"The step {name} may have learned from the sample. {_FIXED_INPUT}")
            from_graphs = True
        elif hasattr(step, "_branches"):
            results = [_audit([branch], from_graphs) for branch in step._branches()]
            faults += [fault for inner, _ in results for fault in inner]
            from_graphs = all(reads for _, reads in results)
        else:
            if dependence := step._dependence():
                faults.append(f"The step {name} {dependence}. {_FIXED_INPUT}")
            from_graphs = from_graphs or step._starts_from_graphs()
    return faults, from_graphs


def input_faults(upstream: list[Any], *, needs_graphs: bool) -> list[str]:
    """Say why the map from a graph to the model's input may depend on the training sample."""
    faults, from_graphs = _audit(upstream, False)
    if needs_graphs and not from_graphs:
        faults.append(
            "The input was computed outside the pipeline, where it cannot be checked. "
            f"Pass the whole pipeline, from the graphs on. {_FIXED_INPUT}"
        )
    return list(dict.fromkeys(faults))


def prefitted_faults(estimator: Any) -> list[str]:
    """Find the parts that survive cloning with what they have learned."""
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, FrozenEstimator) for part in parts):
        return [f"A FrozenEstimator was fitted elsewhere, perhaps on the held-out graphs. {_FIXED_INPUT}"]
    return []
