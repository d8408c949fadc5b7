"""Choose a PersLay classifier's penalty and depth with the help of its bound, and certify the choice."""

import argparse
import warnings
from pathlib import Path

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, load_tudataset, make_graph_classification


def select_model(X: skp.Graphs, y: np.ndarray, n_jobs: int) -> skp.CertifiedClassifier:
    search = GridSearchCV(
        skp.PerslayClassifier(random_state=0),
        {"n_layers": [2, 3], "reg_lambda": [1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 0]},
        scoring={"accuracy": "accuracy", "bound": skp.GeneralizationBoundScorer()},
        refit=skp.TightestBound(),  # Of the candidates that predict as well as the best, the smallest bound.
        cv=3,
        n_jobs=n_jobs,
        error_score="raise",
    )
    pipeline = make_pipeline(skp.HeatKernelSignature(t=10), skp.GraphPersistence(), search)
    # The search sees half of the graphs. The other half certifies its choice.
    return skp.CertifiedClassifier(pipeline, delta=0.05, random_state=0).fit(X, y)


def report(model: skp.CertifiedClassifier, X_test: skp.Graphs, y_test: np.ndarray) -> None:
    search = model.estimator_[-1]
    results = search.cv_results_
    bounds = np.exp(-results["mean_test_bound"])  # The score is minus the bound's logarithm.
    print(f"\nMeans over {search.n_splits_} folds of {len(model.prior_indices_)} graphs")
    print("n_layers  reg_lambda  accuracy  Theorem 1")
    for params, accuracy, bound in zip(results["params"], results["mean_test_accuracy"], bounds):
        print(f"{params['n_layers']:8}  {params['reg_lambda']:10g}  {accuracy:8.3f}  {bound:9.3g}")

    print("\nA bound above 1 can rank the candidates, but promises nothing. The certificate does.")
    print(f"The bound alone would choose {results['params'][bounds.argmin()]}.")
    print(f"TightestBound chose {search.best_params_}.")
    print(f"\n{model.certificate_}")
    print(f"\nError on {len(X_test)} further graphs: {np.mean(model.predict(X_test) != y_test):.1%}")


def load(dataset: str | None) -> tuple[skp.Graphs, np.ndarray]:
    if dataset is None:
        return make_graph_classification(2000, flip_y=0.05, random_state=0)
    is_path = Path(dataset).exists() or dataset.endswith(".zip") or "/" in dataset
    try:
        return (load_tudataset if is_path else fetch_tudataset)(dataset, return_X_y=True)
    except (OSError, ValueError) as error:
        raise SystemExit(error) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", help="a TU data set's path or name; by default, random graphs")
    parser.add_argument("--jobs", type=int, default=-1, help="fits at a time")
    args = parser.parse_args()

    X, y = load(args.dataset)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    print(f"{X}\nSearching. The first run also compiles the kernels.", flush=True)
    warnings.simplefilter("ignore", skp.VacuousBoundWarning)  # The report says so.
    # Each fit keeps to one core and releases the GIL, so threads share the diagrams and fill the cores.
    with joblib.parallel_config(backend="threading"):
        model = select_model(X_train, y_train, args.jobs)
    report(model, X_test, y_test)


if __name__ == "__main__":
    main()
