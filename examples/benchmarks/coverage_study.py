"""Count how often each valid bound is below the true error, over many training sets.

The true error is estimated on a large fresh sample. A one-sided binomial test at level 0.001 asks
whether violations are more frequent than delta. The control must fail it, and nothing else may.
"""

import functools
import warnings

import numpy as np
import shared
from scipy.stats import binomtest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import sk_perslay as skp
from sk_perslay.datasets import make_graph_classification

DELTAS = (0.05, 0.3)
CONTROL = "control: holdout error without its confidence term"
GRID = {"n_layers": [2, 3], "reg_lambda": [1e-5, 0]}


def steps() -> Pipeline:
    return make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(merge=True))


def triangle_steps() -> Pipeline:
    return make_pipeline(skp.NodeFiltration("clustering"), skp.GraphPersistence(merge=True))


@functools.cache
def fresh_sample(size: int, flip_y: float) -> tuple[skp.Diagrams, skp.Diagrams, np.ndarray]:
    X, y = make_graph_classification(size, flip_y=flip_y, random_state=2**31)
    return steps().fit_transform(X), triangle_steps().fit_transform(X), y


def trial(seed: int, flip_y: float, n_fresh: int) -> dict[str, tuple[float, list[float]]]:
    """Return, for each bound, the true error of its model and its value at each delta."""
    fresh, fresh_triangles, y_fresh = fresh_sample(n_fresh, flip_y)
    X, y = make_graph_classification(300, flip_y=flip_y, random_state=seed)
    diagrams = steps().fit_transform(X)
    small = skp.PerslayClassifier(
        n_components=16, width=16, max_epochs=20, lr=0.02, device="cpu", random_state=seed
    )
    results = {}

    def record(name: str, model: object, error: float, kind: str) -> None:
        bounds = [skp.generalization_bound(model, kind=kind, delta=delta) for delta in DELTAS]
        if not all(bound.valid for bound in bounds):
            raise RuntimeError(f"{name} is not valid: {bounds[0]}")
        results[name] = error, [bound.value for bound in bounds]

    for method in ("holdout", "pac-bayes"):
        model = skp.CertifiedClassifier(small, method=method, random_state=seed).fit(diagrams, y)
        record(method, model, 1 - model.score(fresh, y_fresh), "certificate")
        if method == "holdout":
            results[CONTROL] = results[method][0], [model.certificate_.margin_loss] * len(DELTAS)
    search = skp.certified_search(small, GRID, random_state=seed).fit(diagrams, y)
    record("holdout, winner of 4", search, 1 - search.best_estimator_.score(fresh, y_fresh), "certificate")

    # The rigorous bound falls below 1 only for a tiny network and many graphs. This one has a single
    # input, which says whether the graph has a triangle.
    layer = {"n_components": 1, "tau": 2.0, "pooling": "max", "learn_transform": False, "standardize": False}
    training = {"max_epochs": 3, "batch_size": 256, "lr": 0.3, "input_dropout": 0, "prior_fraction": 0.05}
    tiny = make_pipeline(*triangle_steps(), small.set_params(n_layers=1, **layer, **training))
    scorer = skp.GeneralizationBoundScorer("rigorous", n_candidates=2)
    search = GridSearchCV(tiny, {"perslayclassifier__gamma": [0.6, 0.9]}, scoring=scorer, cv=skp.TrainOnAll())
    with warnings.catch_warnings(action="ignore", category=skp.VacuousBoundWarning):
        search.fit(*make_graph_classification(4000, flip_y=flip_y, random_state=seed))
    error = 1 - search.best_estimator_[-1].score(fresh_triangles, y_fresh)
    record("rigorous, winner of 2", search, error, "rigorous")
    return results


def summarise(trials: list[dict]) -> list[list]:
    rows = []
    for name in trials[0]:
        errors, bounds = (np.array([trial[name][part] for trial in trials]) for part in (0, 1))
        for delta, values in zip(DELTAS, bounds.T):
            count = int((values < errors).sum())
            rejected = binomtest(count, len(trials), delta, alternative="greater").pvalue < 0.001
            figures = [f"{x:.3f}" for x in (errors.mean(), values.mean(), values.min(), values.max())]
            rows.append([name, delta, *figures, count, "rejected" if rejected else "holds"])
    return rows


if __name__ == "__main__":
    parser = shared.parser(__doc__, None)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--flip-y", type=float, default=0.15, help="the label noise; 0.5 gives random labels")
    parser.add_argument("--fresh", type=int, default=50_000, help="graphs for the true error")
    args = parser.parse_args()
    from coverage_study import (
        trial as importable,
    )  # Workers then keep the fresh sample from one trial to the next.

    trials = shared.run_all(
        importable, [(seed, args.flip_y, args.fresh) for seed in range(args.trials)], args
    )
    header = [
        "bound",
        "delta",
        "mean true error",
        "mean bound",
        "least",
        "largest",
        f"violations in {args.trials}",
        "test",
    ]
    shared.print_table(header, summarise(list(trials.values())))
