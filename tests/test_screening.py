"""Screening on real worker processes, which listen on the loopback interface only."""

import os
import time
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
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


def test_a_bad_covariate_costs_its_own_row_and_intervals_can_be_added(client, tmp_path):
    dose = np.random.default_rng(0).random(36)
    X = pd.DataFrame({"dose": dose}).assign(graph=GRAPHS)
    model, typed = skp.GraphRegressor().fit(X, dose + GRAPHS.n_nodes), dose.astype(str)
    typed[[8, 27]] = "inf", "high"
    asked = {"covariates": ["dose"], "confidence_level": 0.8, "familiarity": True}
    with pytest.warns(UserWarning, match=r"2 row\(s\)"):
        found = skp.screen(model, library(dose=typed), tmp_path, client, **asked).compute()
    assert found["error"].dropna().to_dict() == {
        8: "dose is 'inf', which is no finite number",
        27: "dose is 'high', which is no finite number",
    }
    expected = np.c_[model.predict(X), model.predict_interval(X, 0.8), model.familiarity(X)]
    good = found.drop([8, 27])
    np.testing.assert_allclose(
        good[["prediction", "lower", "upper", "familiarity"]], expected[good.index], 1e-5
    )


def test_lists_bytes_an_unnamed_index_and_the_names_of_certified_targets(client, tmp_path):
    targets = pd.DataFrame({"acid": KINDS == "a", "large": GRAPHS.n_nodes > 9})
    model = skp.CertifiedClassifier(skp.GraphClassifier(), target="acid", random_state=0).fit(GRAPHS, targets)
    tags, blobs = [None] * 18 + [[row, 1] for row in range(18)], [bytes([255, row]) for row in range(36)]
    table = pd.DataFrame({"smiles": SMILES, "tags": tags, "blob": blobs}, [f"m{row:02}" for row in range(36)])
    pq.write_table(pa.Table.from_pandas(table), tmp_path / "in.parquet", row_group_size=9)
    rows = dd.read_parquet(tmp_path / "in.parquet", split_row_groups=True)
    found = skp.screen(model, rows, tmp_path / "out", client).compute()
    assert found.index.tolist() == table.index.tolist() and "large_probability_True" in found
    written = pq.read_table(tmp_path / "out")
    assert (
        written["tags"].to_pylist() == tags and written["blob"].to_pylist() == blobs == found["blob"].tolist()
    )


def test_an_unfinished_run_cannot_be_read_and_the_same_call_resumes_it(client, tmp_path):
    stop, batches, out = tmp_path / "stop", tmp_path / "batches", tmp_path / "out"

    class Stopping:
        def __init__(self, offset=0):
            self.offset = offset

        def predict(self, X):
            if len(X) == 5 and stop.exists():  # The last partition fails, once the others are done.
                while len(list(out.glob("*.done"))) < 2:
                    time.sleep(0.01)
                raise RuntimeError("stopped")
            with batches.open("a") as file:
                print(len(X), file=file)
            return X.n_nodes + self.offset

    def run(model, smiles=SMILES[:35]):
        return skp.screen(model, dd.from_pandas(pd.DataFrame({"smiles": smiles}), chunksize=6), out, client)

    stop.touch()
    with pytest.raises(RuntimeError, match="stopped"):
        run(Stopping())
    for read in (pd.read_parquet, lambda path: dd.read_parquet(path).compute()):
        with pytest.raises((ValueError, OSError), match="UNFINISHED|magic bytes"):
            read(out)
    stop.unlink()
    for other in ((Stopping(1),), (Stopping(), SMILES[1:])):
        with pytest.raises(FileExistsError, match="unfinished screen of another"):
            run(*other)
    batches.write_text("")
    assert run(Stopping())["prediction"].compute().tolist() == GRAPHS.n_nodes[:35].tolist()
    assert batches.read_text().count("6") <= 3 and len(pd.read_parquet(out)) == 35


def test_a_task_that_outlives_its_run_writes_nothing_into_another(client, tmp_path):
    class Overtaken:
        def predict(self, X):
            if len(X) > 1:  # It is no trial.
                (tmp_path / "UNFINISHED.parquet").write_text('{"job": "a later one"}')
            return X.n_nodes

    with pytest.raises(FileNotFoundError):
        skp.screen(Overtaken(), library().repartition(npartitions=1), tmp_path, client)
    assert not list(tmp_path.glob("part.*"))


def test_a_folder_that_the_workers_do_not_share_fails_before_the_work(client, model, tmp_path):
    with pytest.raises(FileNotFoundError, match="does not see the folder"):
        skp.screen(model, library(), f"memory://{tmp_path.name}", client)  # Each process has its own.
