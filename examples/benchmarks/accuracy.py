"""Print the accuracy table of docs/accuracy.md: stratified 10-fold cross-validation on shared folds."""

from typing import Any

import numpy as np
import shared
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset

PAPER_EPOCHS = 300


def models(dataset: str) -> dict[str, Any]:
    def recommended(**params: Any) -> Any:
        return skp.make_graph_classifier(random_state=0).set_params(**params)

    vectorizer = skp.PerslayVectorizer(n_components=recommended()[-1].n_components, random_state=0)
    paper = skp.make_paper_classifier(0.1 if dataset in ("MUTAG", "PROTEINS") else 10, random_state=0)
    return {
        "recommended": recommended(),
        "without graph features": recommended(inputs__wl="drop", inputs__pooled="drop"),
        "without diagrams": recommended(inputs__diagrams="drop"),
        "vectorizer and extra trees": make_pipeline(
            recommended()[0], vectorizer, ExtraTreesClassifier(200, random_state=0)
        ),
        "the paper's model": paper.set_params(classifier__max_epochs=PAPER_EPOCHS),
        "WL kernel SVM": None,
        "heat kernel and defaults": make_pipeline(
            skp.HeatKernelSignature(t=10), skp.GraphPersistence(), skp.PerslayClassifier(random_state=0)
        ),
    }


def wl_kernel_svm(X: skp.Graphs, y: np.ndarray, folds: list) -> list[float]:
    """GraKeL's normalised kernel, on labels or else degrees. Each training fold chooses depth and C."""
    from grakel import WeisfeilerLehman

    graphs = []
    for graph in X.to_networkx():
        labels = {node: graph.nodes[node].get("label", degree) for node, degree in graph.degree}
        graphs.append([{node: dict.fromkeys(graph[node], 1.0) for node in graph}, labels])
    kernels = [WeisfeilerLehman(n_iter=depth, normalize=True).fit_transform(graphs) for depth in (1, 2, 3, 5)]
    scores = []
    for train, test in folds:
        inner = StratifiedKFold(3, shuffle=True, random_state=0)
        searches = [
            GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 1, 10, 100, 1000]}, cv=inner) for _ in kernels
        ]
        best = np.argmax(
            [
                s.fit(kernel[np.ix_(train, train)], y[train]).best_score_
                for s, kernel in zip(searches, kernels)
            ]
        )
        scores.append(searches[best].score(kernels[best][np.ix_(test, train)], y[test]))
    return scores


def evaluate(dataset: str, method: str, seed: int) -> Any:
    X, y = fetch_tudataset(dataset, return_X_y=True)
    folds, model = (
        list(StratifiedKFold(10, shuffle=True, random_state=seed).split(y, y)),
        models(dataset)[method],
    )
    return (
        wl_kernel_svm(X, y, folds)
        if model is None
        else cross_val_score(model, X, y, cv=folds, error_score="raise")
    )


if __name__ == "__main__":
    parser = shared.parser(__doc__, shared.SETS)
    parser.add_argument("--methods", nargs="+", choices=models(""), default=list(models("")))
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    args = parser.parse_args()
    scores = shared.run_all(evaluate, [(d, m, args.seed) for m in args.methods for d in args.datasets], args)
    rows = (
        [m, *(shared.mean_and_error(scores[d, m, args.seed]) for d in args.datasets)] for m in args.methods
    )
    shared.print_table(["", *args.datasets], rows)
