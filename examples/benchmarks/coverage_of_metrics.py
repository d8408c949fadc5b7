"""Count how often the certificate of each metric, with and without groups, claims too much.

Subjects are drawn from a finite population, so each model's true score is known exactly. A subject is a
graph with a noisy label, and its scans are 1 to 12 near copies of it. A one-sided binomial test at level
0.001 asks whether violations are more frequent than delta. The controls must fail it, and nothing else may.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shared
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from tqdm.auto import trange

import sk_perslay as skp
from sk_perslay.datasets import make_graph_classification

DELTAS = (0.05, 0.3)
METRICS = ["accuracy", "balanced_accuracy", "recall", "specificity", "precision"]


@dataclass
class Population:
    features: np.ndarray
    labels: np.ndarray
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
        return cls(features, y[kept][subjects], subjects, np.append(0, sizes.cumsum()))


def true_scores(y: np.ndarray, predicted: np.ndarray, units: np.ndarray) -> dict[str, float]:
    """Return each metric on the whole population, in which each unit counts once."""

    def share_right(counted: np.ndarray) -> float:
        return pd.Series(y == predicted)[counted].groupby(units[counted]).mean().mean()

    recall, specificity = share_right(y == 1), share_right(y == 0)
    scores = share_right(y >= 0), (recall + specificity) / 2, recall, specificity, share_right(predicted == 1)
    return dict(zip(METRICS, scores))


def trial(people: Population, seed: int, n_drawn: int) -> dict[tuple[str, str], tuple[float, list[float]]]:
    """Return, for each sample and metric, the true score and the certified one at each delta."""
    X, y, results = people.features, people.labels, {}
    drawn = np.random.default_rng(seed).integers(len(people.starts) - 1, size=n_drawn)

    def fit(rows: np.ndarray, metric: str, groups: np.ndarray | None = None) -> skp.CertifiedClassifier:
        neighbours = KNeighborsClassifier(5, weights="distance", algorithm="brute")
        return skp.CertifiedClassifier(neighbours, metric=metric, random_state=seed).fit(
            X[rows], y[rows], groups
        )

    def record(sample: str, model: skp.CertifiedClassifier, truths: dict[str, float]) -> None:
        for metric, truth in truths.items():
            bounds = [
                skp.generalization_bound(model, kind="certificate", metric=metric, delta=d) for d in DELTAS
            ]
            if not bounds[0].valid:
                raise RuntimeError(f"The certificate of {sample} is not valid: {bounds[0]}")
            results[sample, metric] = truth, [bound.score for bound in bounds]

    first = people.starts[:-1]
    model = fit(first[drawn], "roc_auc")
    truths = true_scores(y[first], model.predict(X[first]), first)
    truths["roc_auc"] = roc_auc_score(y[first], model.predict_proba(X[first])[:, 1])
    record("one scan each", model, truths)
    observed = 1 - model.certificate_.margin_loss
    results["control: no confidence term", "roc_auc"] = truths["roc_auc"], [observed] * len(DELTAS)

    rows = np.concatenate([np.arange(*people.starts[subject : subject + 2]) for subject in drawn])
    model = fit(rows, "accuracy", np.repeat(np.arange(n_drawn), np.diff(people.starts)[drawn]))
    record("all scans, with groups", model, true_scores(y, model.predict(X), people.subjects))
    model = fit(rows, "accuracy")
    truths = true_scores(y, model.predict(X), np.arange(len(y)))
    record("control: groups ignored", model, {metric: truths[metric] for metric in ("accuracy", "recall")})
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
