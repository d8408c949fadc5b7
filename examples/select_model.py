"""Choose a PersLay classifier's penalty and depth by its bound, and certify the choice."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid, train_test_split
from sklearn.pipeline import make_pipeline
from tqdm.auto import tqdm

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, load_tudataset, make_graph_classification

GRID = {"n_layers": [2, 3], "reg_lambda": [1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 0]}
N_FOLDS = 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "dataset", nargs="?", help="the path or name of a TU data set; by default, generated graphs"
)
parser.add_argument("--jobs", type=int, default=-1, help="fits at a time")
args = parser.parse_args()

if args.dataset is None:
    X, y = make_graph_classification(2000, flip_y=0.05, random_state=0)
else:
    is_path = Path(args.dataset).exists() or Path(args.dataset).suffix == ".zip" or "/" in args.dataset
    try:
        X, y = (load_tudataset if is_path else fetch_tudataset)(args.dataset, return_X_y=True)
    except (OSError, ValueError) as error:
        raise SystemExit(error) from None
print(f"{X}\nComputing diagrams. The first run also compiles the kernels.", flush=True)

# These two steps learn nothing, so they can run once, ahead of the search, and leak nothing.
diagrams = make_pipeline(skp.HeatKernelSignature(t=10), skp.GraphPersistence()).fit_transform(X)
train, test, y_train, y_test = train_test_split(diagrams, y, test_size=0.2, random_state=0)

progress = tqdm(total=len(ParameterGrid(GRID)) * (N_FOLDS + 1), unit="fit", desc="searching", mininterval=1)
bound = skp.GeneralizationBoundScorer()


def margin_loss(model: skp.PerslayClassifier, *_: Any) -> float:
    progress.update()
    return skp.generalization_bound(model).margin_loss


model = skp.PerslayClassifier(random_state=0)
scoring = {"bound": bound, "margin_loss": margin_loss}
options = {"n_jobs": args.jobs, "error_score": "raise"}
tightest = GridSearchCV(
    model, GRID, scoring={"accuracy": "accuracy", **scoring}, refit=skp.TightestBound(), cv=N_FOLDS, **options
)
alone = GridSearchCV(model, GRID, scoring=scoring, refit="bound", cv=skp.TrainOnAll(), **options)

# Each fit keeps to one core and releases the GIL, so threads share the diagrams and fill the cores.
with joblib.parallel_config(backend="threading"), warnings.catch_warnings(record=True) as caught:
    # The search runs inside the prior part. The rest stays unseen, and certifies its choice.
    certified = skp.CertifiedClassifier(tightest, random_state=0).fit(train, y_train)
    alone.fit(train[certified.prior_indices_], y_train[certified.prior_indices_])
progress.close()
for warning in caught:
    print(f"\n{warning.category.__name__}: {warning.message}")

results = certified.estimator_.cv_results_
print(f"\nMeans over {N_FOLDS} folds of {len(certified.prior_indices_)} graphs")
print("n_layers  reg_lambda  accuracy  margin loss  Theorem 1")
for params, accuracy, loss, score in zip(
    *(results[key] for key in ("params", "mean_test_accuracy", "mean_test_margin_loss", "mean_test_bound"))
):
    candidate = f"{params['n_layers']:8}  {params['reg_lambda']:10g}"
    print(f"{candidate}  {accuracy:8.3f}  {loss:11.3f}  {np.exp(-score):9.3g}")

print(f"\nAccuracy on {len(test)} unseen graphs, with its standard error")
for name, search in (("the bound alone", alone), ("TightestBound", certified.estimator_)):
    accuracy = search.best_estimator_.score(test, y_test)
    error = np.sqrt(accuracy * (1 - accuracy) / len(test))
    print(f"{accuracy:.3f} +- {error:.3f}  {name} chose {search.best_params_}")
print(f"\nThe certificate for the choice of TightestBound\n{certified.certificate_}")
