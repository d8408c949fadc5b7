"""Searches on real worker processes, which listen on the loopback interface only."""

import os
import signal

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import random_diagrams, small_classifier
from sklearn.model_selection import GridSearchCV

import sk_perslay as skp

pytestmark = pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options |= {"n_workers": 2, "threads_per_worker": 1}
    # On a busy machine, a worker that imports torch can be silent for longer than Dask waits by default.
    patience = dask.config.set({f"distributed.comm.timeouts.{kind}": "300s" for kind in ("connect", "tcp")})
    with patience, LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("loses_workers", [False, True])
def test_a_search_gets_the_serial_results(client, loses_workers, tmp_path):
    parent, marker = os.getpid(), tmp_path / "lost"
    workers = set(client.run(os.getpid).values())

    def process_id(model, X, y):
        if loses_workers and model.n_layers == 3 and os.getpid() != parent:
            try:
                marker.touch(exist_ok=False)
                # Both go, so that no copy of the data survives by luck. Their nannies start new ones.
                for other in workers - {os.getpid()}:
                    os.kill(other, signal.SIGTERM)
                os._exit(1)
            except FileExistsError:
                pass
        return os.getpid()

    X, y = random_diagrams(600)
    scoring = {"accuracy": "accuracy", "bound": skp.GeneralizationBoundScorer(), "process": process_id}
    grid = {"n_layers": [2, 3], "reg_lambda": [1e-4, 1e-6, 0]}
    search = GridSearchCV(small_classifier(), grid, scoring=scoring, refit=skp.TightestBound(), cv=2)
    serial = search.set_params(error_score="raise").fit(X, y).cv_results_
    with skp.on_dask(client) if loses_workers else joblib.parallel_config(backend="dask"):
        remote = search.set_params(n_jobs=-1).fit(X, y).cv_results_
    for key in ("mean_test_accuracy", "mean_test_bound"):
        np.testing.assert_array_equal(remote[key], serial[key])
    assert parent not in remote["split0_test_process"]
    assert marker.exists() == loses_workers
    assert (set(remote["split1_test_process"]) <= workers) != loses_workers


def test_an_address_is_not_a_client():
    with pytest.raises(TypeError, match="must be a distributed.Client"):
        skp.on_dask("tcp://127.0.0.1:8786")
