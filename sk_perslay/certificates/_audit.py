"""Look through searches and pipelines for the model, and for what would break a bound on it."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.objects import describe
from .._core.step import Step

_SKIPPED = (None, "passthrough")
FIXED_INPUT = "If you know that it does not depend on this sample, pass assume_fixed_input=True."


@dataclass
class Unwrapped:
    """A model, the steps before it, and what the searches around it cost."""

    model: Any
    upstream: list[Any] = field(default_factory=list)
    n_candidates: int = 1
    reasons: list[str] = field(default_factory=list)
    searches: list[Any] = field(default_factory=list)


def is_search(model: Any) -> bool:
    """Whether it compares candidates. Others with ``refit`` and ``cv``, which tune one model, do not."""
    return all(name in getattr(model, "__dict__", ()) for name in ("estimator", "refit", "cv", "error_score"))


def unwrap(estimator: Any, *, through_certified: bool = False) -> Unwrapped:
    found = Unwrapped(estimator)
    while True:
        model = found.model
        if isinstance(model, Pipeline):
            found.upstream += [step for _, step in model.steps[:-1] if step not in _SKIPPED]
            found.model = model.steps[-1][1]
        elif through_certified and hasattr(model, "prior_indices_"):
            found.model = model.estimator_
        elif is_search(model):
            check_is_fitted(model)
            if not hasattr(model, "best_estimator_"):
                raise ValueError("The search kept no model to bound. Fit it with refit.")
            found.searches.append(model)
            if type(model) in (GridSearchCV, RandomizedSearchCV) or type(model).__module__ == "sk_perslay":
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
            faults.append(f"The step {name} may have learned from the sample. {FIXED_INPUT}")
            from_graphs = True
        elif hasattr(step, "_branches"):
            results = [_audit([branch], from_graphs) for branch in step._branches()]
            faults += [fault for inner, _ in results for fault in inner]
            from_graphs = all(reads for _, reads in results)
        else:
            if dependence := step._dependence():
                faults.append(f"The step {name} {dependence}. {FIXED_INPUT}")
            from_graphs = from_graphs or step._starts_from_graphs()
    return faults, from_graphs


def input_faults(upstream: list[Any], *, needs_graphs: bool) -> list[str]:
    """Say why the map from a graph to the model's input may depend on the training sample."""
    faults, from_graphs = _audit(upstream, False)
    if needs_graphs and not from_graphs:
        faults.append(
            "The input was computed outside the pipeline, where it cannot be checked. "
            f"Pass the whole pipeline, from the graphs on. {FIXED_INPUT}"
        )
    return list(dict.fromkeys(faults))


def _our_steps(steps: list[Any], *, with_branches: bool) -> list[Step]:
    found = []
    for step in steps:
        if isinstance(step, Pipeline):
            found += _our_steps([part for _, part in step.steps], with_branches=with_branches)
        elif isinstance(step, Step):
            found.append(step)
            if with_branches and hasattr(step, "_branches"):
                found += _our_steps(step._branches(), with_branches=True)
    return found


def changed_steps(upstream: list[Any], recipe: list[str]) -> list[str]:
    """Say whether the steps before a model still are those that made its training input, by ``recipe``."""
    chain = [describe(step) for step in _our_steps(upstream, with_branches=False)]
    pairs = list(zip(reversed(recipe), reversed(chain)))
    # A cache or a foreign step loses the recipe, so each step is asked for its own memory too.
    every = _our_steps(upstream, with_branches=True)
    pairs += [(step._fitted_as, describe(step)) for step in every if hasattr(step, "_fitted_as")]
    return [
        f"A step changed after fit, from {then} to {now}. Fit the pipeline again."
        for then, now in pairs
        if then != now
    ][:1]


def splits_by_groups(model: Any) -> bool:
    """Whether a search, or the like, has a splitter that needs groups or that was given some."""
    cv: Any = getattr(model, "__dict__", {}).get("cv")
    asks = hasattr(cv, "get_metadata_routing") and cv.get_metadata_routing().consumes("split", ["groups"])
    return bool(asks or getattr(cv, "_was_given_groups", False))
