"""Run a GridSearchCV on a Dask cluster. Every worker needs sk_perslay installed."""

import argparse

from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.datasets import make_graph_classification


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scheduler", nargs="?", help="a scheduler's address; by default a local cluster is started"
    )
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster")
    args = parser.parse_args()

    X, y = make_graph_classification(1000, flip_y=0.05, random_state=0)
    diagrams = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence()).fit_transform(X)
    search = GridSearchCV(
        skp.PerslayClassifier(random_state=0),
        {"n_layers": [2, 3], "reg_lambda": [1e-6, 1e-7, 0]},
        scoring={"accuracy": "accuracy", "bound": skp.GeneralizationBoundScorer()},
        refit=skp.TightestBound(),
        cv=3,
        n_jobs=-1,
        error_score="raise",
    )
    # A fit uses one core, so a worker gets one thread.
    local = {
        "n_workers": args.workers,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with Client(args.scheduler or LocalCluster(**local)) as client, skp.on_dask(client):
        search.fit(diagrams, y)
        if client.cluster:
            client.cluster.close()
    print(search.best_params_, f"accuracy {search.cv_results_['mean_test_accuracy'][search.best_index_]:.3f}")


if __name__ == "__main__":
    main()
