"""Screening on real worker processes, which listen on the loopback interface only."""

import os
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sk_perslay as skp

PARTS = product(["c1ccccc1", "c1ccncc1", "C1CCCCC1"], ["", "C", "CC", "CCC"], ["O", "N", "C(=O)O"])
SMILES = np.array(["".join(parts) for parts in PARTS])
GRAPHS, KINDS = skp.Graphs.from_smiles(SMILES), np.tile(["a", "b", "a"], 12)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def model():
    return skp.GraphClassifier(random_state=0).fit(GRAPHS, KINDS)


def library(**columns):
    return dd.from_pandas(pd.DataFrame({"smiles": SMILES, **columns}), npartitions=6)


@pytest.mark.parametrize("loses_a_worker", [False, True])
def test_the_serial_predictions_with_one_model_for_each_worker(client, model, loses_a_worker, tmp_path):
    parent, marker, arrivals = os.getpid(), tmp_path / "lost", tmp_path / "arrivals"

    class Watched:
        def __init__(self):
            self.classes_ = model.classes_

        def __setstate__(self, state):
            vars(self).update(state)
            with arrivals.open("a") as file:
                print(os.getpid(), file=file)

        def predict_proba(self, X):
            if loses_a_worker and os.getpid() != parent and X.n_nodes.max() > 10:
                try:
                    marker.touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
            return model.predict_proba(X)

    ids = [f"{row:03}" for row in range(36)]
    library(id=ids).to_parquet(tmp_path / "in", write_index=False)
    found = skp.screen(Watched(), dd.read_parquet(tmp_path / "in"), tmp_path / "out", client).compute()
    assert list(found) == ["smiles", "id", "probability_a", "probability_b", "error"]
    assert found["id"].tolist() == ids and found["error"].isna().all()
    np.testing.assert_allclose(found.filter(like="probability"), model.predict_proba(GRAPHS), atol=1e-9)
    assert len(list((tmp_path / "out").iterdir())) == len(list((tmp_path / "in").iterdir()))
    assert marker.exists() == loses_a_worker
    workers = [pid for pid in arrivals.read_text().split() if pid != str(parent)]
    assert 2 <= len(workers) == len(set(workers))
    assert not any(
        client.run(lambda dask_worker: [n for n in dask_worker.plugins if "perslay" in n]).values()
    )


def test_a_bad_row_costs_itself_alone(client, model, tmp_path):
    texts = SMILES.astype(object)
    bad = [0, 1, 2, 3, 4, 5, 20]  # The whole first partition, too.
    texts[bad] = ["C1CC", None, "", "CC O", "C(C)(C)(C)(C)C", "é", "xyz"]
    rows = library(smiles=texts, n=np.arange(36))
    rows = rows[rows["n"] // 6 != 2]  # An empty partition.
    with pytest.warns(UserWarning, match=r"7 row\(s\) hold no molecule(.|\n)*'C1CC': it is not valid"):
        found = skp.screen(model, rows, tmp_path, client).compute().set_index("n")
    assert len(found) == 30 and found.index[found["error"].notna()].tolist() == bad
    assert found.index[found["probability_a"].isna()].tolist() == bad
    good = found.drop(bad)
    np.testing.assert_allclose(good["probability_b"], model.predict_proba(GRAPHS)[good.index, 1], atol=1e-9)


def test_several_targets_covariates_and_a_named_index(client, tmp_path):
    dose = np.random.default_rng(0).random(36)
    X = pd.DataFrame({"dose": dose}).assign(graph=GRAPHS)
    model = skp.GraphRegressor().fit(X, pd.DataFrame({"size": GRAPHS.n_nodes, "effect": dose}))
    rows = library(dose=dose, id=np.arange(36) + 100).set_index("id", sorted=True)
    with pytest.raises(ValueError, match=r"fit had \['dose'\]"):
        skp.screen(model, rows, tmp_path, client)
    found = skp.screen(model, rows, tmp_path, client, covariates=["dose"]).compute()
    assert found["id"].tolist() == list(range(100, 136))
    np.testing.assert_allclose(found[["size_prediction", "effect_prediction"]], model.predict(X), atol=1e-8)


def test_a_classifier_without_probabilities_gives_its_labels(client, tmp_path):
    model = make_pipeline(skp.WeisfeilerLemanCounts(), LinearSVC()).fit(GRAPHS, KINDS)
    found = skp.screen(model, library(), tmp_path, client).compute()
    assert found["prediction"].tolist() == model.predict(GRAPHS).tolist()


def test_what_is_refused_before_any_work(client, model, tmp_path):
    with pytest.raises(TypeError, match="must be a Dask data frame"):
        skp.screen(model, "library.csv", tmp_path, client)
    with pytest.raises(ValueError, match=r"no column \['SMILES'\]. Choose among \['smiles'\]"):
        skp.screen(model, library(), tmp_path, client, smiles="SMILES")
    with pytest.raises(ValueError, match=r"the columns \['error'\]"):
        skp.screen(model, library(error=1), tmp_path, client)
    (tmp_path / "earlier.parquet").touch()
    with pytest.raises(FileExistsError, match="not empty"):
        skp.screen(model, library(), tmp_path, client)
