"""Count how often the certificate of each metric, with groups and with repeats, claims too much.

Subjects are drawn from a finite population, so each model's true score is known exactly. A subject is a
graph with a noisy label, and its scans are 1 to 12 near copies of it. Its measured value is a noisy
function of it. A one-sided binomial test at level 0.001 asks whether violations are more
frequent than delta. The controls must fail it, and nothing else may.
"""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shared
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from tqdm.auto import trange

import sk_perslay as skp
from sk_perslay.bounds import clopper_pearson
from sk_perslay.datasets import make_graph_classification

DELTAS = (0.05, 0.3)
METRICS = ["accuracy", "balanced_accuracy", "recall", "specificity", "precision"]
TOLERANCE = 0.75

Results = dict[tuple[str, str], tuple[float, list[float]]]


@dataclass
class Population:
    features: np.ndarray
    labels: np.ndarray
    values: np.ndarray
    subjects: np.ndarray
    starts: np.ndarray

    @classmethod
    def draw(cls, n_subjects: int) -> "Population":
        """About a third of the subjects are positive, and those are scanned more often."""
        rng = np.random.default_rng(0)
        graphs, y = make_graph_classification(2 * n_subjects, flip_y=0.1, random_state=0)
        kept = np.flatnonzero((y == 0) | (rng.random(len(y)) < 0.5))[:n_subjects]
        sizes = np.minimum(rng.geometric(np.where(y[kept], 0.2, 0.4)), 12)
        subjects = np.repeat(np.arange(n_subjects), sizes)
        scans = graphs[kept[subjects]].to_networkx()
        for scan in scans:
            scan.add_edge(int(rng.integers(len(scan))), len(scan))
        features = skp.HeatKernelQuantiles(t=[1.0, 10.0], n_quantiles=5).fit_transform(scans)
        features = (features - features.mean(0)) / features.std(0)
        values = features[:, 2] + 0.5 * rng.normal(size=n_subjects)[subjects]
        return cls(features, y[kept][subjects], values, subjects, np.append(0, sizes.cumsum()))


class Banded(KNeighborsRegressor):
    def predict_interval(self, X: np.ndarray) -> np.ndarray:
        """Widen with the distance to the nearest training sample."""
        half = 0.6 + 0.5 * self.kneighbors(X, 1)[0]
        return self.predict(X)[:, None] + half * [-1, 1]


def naive(wrong: np.ndarray) -> list[float]:
    """Return the scores that Clopper-Pearson certifies if it takes these rows as independent draws."""
    return [1 - clopper_pearson(errors=int(wrong.sum()), n=len(wrong), delta=delta) for delta in DELTAS]


def true_scores(y: np.ndarray, predicted: np.ndarray, units: np.ndarray) -> dict[str, float]:
    """Return each metric on the whole population, in which each unit counts once."""

    def share_right(counted: np.ndarray) -> float:
        return pd.Series(y == predicted)[counted].groupby(units[counted]).mean().mean()

    recall, specificity = share_right(y == 1), share_right(y == 0)
    scores = share_right(y >= 0), (recall + specificity) / 2, recall, specificity, share_right(predicted == 1)
    return dict(zip(METRICS, scores))


def trial(people: Population, seed: int, n_drawn: int) -> Results:
    """Return, for each sample and metric, the true score and the certified one at each delta."""
    X, y, results = people.features, people.labels, {}
    rng, first = np.random.default_rng(seed), people.starts[:-1]
    drawn = rng.integers(len(first), size=n_drawn)

    def fit(rows: np.ndarray, metric: str, groups: Any = None, labels: Any = None) -> skp.CertifiedClassifier:
        neighbours = KNeighborsClassifier(5, weights="distance", algorithm="brute")
        model = skp.CertifiedClassifier(neighbours, metric=metric, random_state=seed)
        return model.fit(X[rows], y[rows] if labels is None else labels, groups)

    def record(sample: str, model: skp.CertifiedClassifier, truths: dict[str, float]) -> None:
        for metric, truth in truths.items():
            bounds = [
                skp.generalization_bound(model, kind="certificate", metric=metric, delta=d) for d in DELTAS
            ]
            if not bounds[0].valid:
                raise RuntimeError(f"The certificate of {sample} is not valid: {bounds[0]}")
            results[sample, metric] = truth, [bound.score for bound in bounds]

    def held_out(model: skp.CertifiedClassifier, rows: np.ndarray) -> np.ndarray:
        return np.delete(rows, model.prior_indices_)

    model = fit(first[drawn], "roc_auc")
    truths = true_scores(y[first], model.predict(X[first]), first)
    truths["roc_auc"] = roc_auc_score(y[first], model.predict_proba(X[first])[:, 1])
    record("one scan each", model, truths)
    rest = held_out(model, first[drawn])
    observed = roc_auc_score(y[rest], model.predict_proba(X[rest])[:, 1])
    results["control: no confidence term", "roc_auc"] = truths["roc_auc"], [observed] * len(DELTAS)

    rows = np.concatenate([np.arange(*people.starts[subject : subject + 2]) for subject in drawn])
    model = fit(rows, "accuracy", np.repeat(np.arange(n_drawn), np.diff(people.starts)[drawn]))
    record("all scans, with groups", model, true_scores(y, model.predict(X), people.subjects))
    model = fit(rows, "accuracy")
    truths = true_scores(y, model.predict(X), np.arange(len(y)))
    record("control: groups ignored", model, {metric: truths[metric] for metric in ("accuracy", "recall")})

    # One to four copies of each drawn subject. The claim is about a subject that is no copy.
    rows = np.repeat(first[drawn], rng.integers(1, 5, n_drawn))
    model = fit(rows, "accuracy")
    new, rest = np.setdiff1d(first, rows[model.prior_indices_]), held_out(model, rows)
    truths = true_scores(y[new], model.predict(X[new]), new)
    record("replicates", model, {metric: truths[metric] for metric in ("accuracy", "recall")})
    wrong = model.predict(X[rest]) != y[rest]
    results["control: replicates taken as independent", "accuracy"] = truths["accuracy"], naive(wrong)

    # Independent draws, of which two in five are one of five common graphs whose label is a coin flip.
    common = rng.random(n_drawn) < 0.4
    rows = first[np.where(common, rng.integers(5, size=n_drawn), rng.integers(5, len(first), size=n_drawn))]
    labels = np.where(common, rng.integers(2, size=n_drawn), y[rows])
    model = fit(rows, "accuracy", labels=labels)
    truth = 0.4 * 0.5 + 0.6 * np.mean(model.predict(X[first[5:]]) == y[first[5:]])
    record("chance repeats", model, {"accuracy": truth})
    new = np.setdiff1d(rows, [*rows[model.prior_indices_], *first[:5]])
    results["control: chance repeats dropped", "accuracy"] = truth, naive(model.predict(X[new]) != y[new])
    return results | regression_trial(people, rng, n_drawn // 2)


def regression_trial(people: Population, rng: np.random.Generator, n_drawn: int) -> Results:
    """Certify on independent subjects, and on one to eight copies of each."""
    X, y, results = people.features[people.starts[:-1]], people.values[people.starts[:-1]], {}
    train, drawn = rng.integers(len(X), size=(2, n_drawn))
    model, copies = Banded(5).fit(X[train], y[train]), np.repeat(drawn, rng.integers(1, 9, n_drawn))
    lower, upper = model.predict_interval(X).T
    misses = {"within": np.abs(model.predict(X) - y) > TOLERANCE, "coverage": (y < lower) | (y > upper)}
    for metric, missed in misses.items():
        asked = {"metric": metric, "tolerance": TOLERANCE if metric == "within" else None}
        for sample, rows in (("a regressor", drawn), ("a regressor, replicates", copies)):
            scores = [skp.certify(model, X[rows], y[rows], delta=delta, **asked).score for delta in DELTAS]
            results[sample, metric] = 1 - missed.mean(), scores
        results["control: replicates taken as independent", metric] = 1 - missed.mean(), naive(missed[copies])
    return results


def study(n_trials: int, n_subjects: int, n_drawn: int = 300) -> list[list]:
    """Return a row for each sample and metric. Its last cell is the verdict."""
    people = Population.draw(n_subjects)
    trials, rows = [trial(people, seed, n_drawn) for seed in trange(n_trials)], []
    for key in trials[0]:
        truths, scores = (np.array([found[key][part] for found in trials]) for part in (0, 1))
        counts = (scores > truths[:, None]).sum(0).tolist()
        tests = [binomtest(k, n_trials, delta, alternative="greater") for k, delta in zip(counts, DELTAS)]
        cells = [cell for mean, count in zip(scores.mean(0), counts) for cell in (f"{mean:.3f}", count)]
        rejected = min(test.pvalue for test in tests) < 0.001
        rows.append([*key, f"{truths.mean():.3f}", *cells, "rejected" if rejected else "holds"])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--subjects", type=int, default=5000, help="the size of the population")
    args = parser.parse_args()
    columns = [name for delta in DELTAS for name in (f"delta = {delta}: mean certificate", "violations")]
    shared.print_table(
        ["sample", "metric", "mean true score", *columns, "test"], study(args.trials, args.subjects)
    )
