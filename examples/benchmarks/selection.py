"""Compare four ways to choose the penalty and the depth, for docs/model-selection.md.

Each choice is refitted on all training graphs and scored on the other 20%. The cost is the
processor time of the search and the refit.
"""

import time
import warnings

import numpy as np
import shared
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset

GRID = {"n_layers": [2, 3], "reg_lambda": [1e-4, 1e-6, 1e-8, 0]}
RULES = ["Theorem 1 alone", "TightestBound", "certificate", "5-fold cross-validation"]


def compare(dataset: str, seed: int) -> np.ndarray:
    """Return the test accuracy and the seconds of each rule."""
    warnings.simplefilter("ignore", skp.VacuousBoundWarning)
    X, y = fetch_tudataset(dataset, return_X_y=True)
    diagrams = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence()).fit_transform(X)
    train, test, y_train, y_test = train_test_split(diagrams, y, test_size=0.2, random_state=seed)
    model, bound = skp.PerslayClassifier(random_state=seed, device="cpu"), skp.GeneralizationBoundScorer()
    model.fit(train, y_train)  # Loads the kernels before anything is timed.

    def run(search: GridSearchCV) -> tuple[dict, float]:
        start = time.process_time()
        return search.set_params(refit=False).fit(train, y_train).cv_results_, time.process_time() - start

    alone, alone_time = run(GridSearchCV(model, GRID, scoring=bound, cv=skp.TrainOnAll()))
    certified, certified_time = run(skp.certified_search(model, GRID, random_state=seed))
    # TightestBound and plain cross-validation read the same fits.
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    folds, folds_time = run(
        GridSearchCV(model, GRID, scoring={"accuracy": "accuracy", "bound": bound}, cv=cv)
    )
    rows = []
    for index, seconds in (
        (alone["mean_test_score"].argmax(), alone_time),
        (skp.TightestBound()(folds), folds_time),
        (certified["mean_test_score"].argmax(), certified_time),
        (folds["mean_test_accuracy"].argmax(), folds_time),
    ):
        start = time.process_time()
        model.set_params(**folds["params"][index]).fit(train, y_train)
        rows.append([model.score(test, y_test), seconds + time.process_time() - start])
    return np.array(rows)


if __name__ == "__main__":
    parser = shared.parser(__doc__, shared.PAPER_SETS)
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    found = shared.run_all(compare, [(d, seed) for d in args.datasets for seed in range(args.splits)], args)
    results = np.array(list(found.values())).reshape(len(args.datasets), args.splits, len(RULES), 2)
    rows = []
    for rule, (accuracy, seconds) in zip(RULES, results.transpose(2, 3, 0, 1)):
        cost = seconds.sum() / results[:, :, -1, 1].sum()
        rows.append(
            [rule, *map(shared.mean_and_error, accuracy), f"{100 * accuracy.mean():.1f}", f"{cost:.2f}"]
        )
    shared.print_table(["", *args.datasets, "mean", "relative cost"], rows)
