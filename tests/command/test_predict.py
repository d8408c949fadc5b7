import csv
import io
import os
import pickle

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
import skops.io
from distributed import LocalCluster
from helpers import ROOT

import sk_perslay as skp
from sk_perslay.command._files import load_model
from sk_perslay.gaussian_process import Process
from sk_perslay.screening import Predictor

NEW = 'id,smiles,note\n007,C1CC1CN,=1+1\n008,C1CC,-0.50\n1e3,,"a, b"\nNA,[U],@me\n'


@pytest.fixture
def new(tmp_path):
    (path := tmp_path / "new.csv").write_text(NEW)
    return path


def test_every_row_stays_as_typed_and_gets_the_model_s_answers(command, classifier, new, monkeypatch):
    monkeypatch.setattr("sk_perslay.command._predict._MOLECULES", 1)
    printed = command("predict", classifier, new)
    header, *rows = csv.reader(io.StringIO(printed.out))
    model, good = load_model(classifier), ["C1CC1CN", "[U]"]
    probabilities = [f"probability_{label}" for label in model.classes_]
    assert header == ["id", "smiles", "note", "prediction", *probabilities, "familiarity", "error"]
    assert [row[0] for row in rows] == ["007", "008", "1e3", "NA"]
    assert [row[2] for row in rows] == ["'=1+1", "-0.50", "a, b", "'@me"]
    assert [row[-1] for row in rows] == ["", "it is not valid SMILES", "it is empty", ""]
    assert [row[3] for row in rows[::3]] == model.predict(good).tolist() and "new.csv, line 3" in printed.err
    expected = np.c_[model.predict_proba(good), model.familiarity(good)]
    np.testing.assert_allclose(np.array([row[4:7] for row in rows[::3]], float), expected, atol=1e-6)


def test_a_regressor_with_a_covariate_and_its_own_output_again(command, regressor, tmp_path):
    (tmp_path / "a.csv").write_text("Dose;smiles\n1,5;C1CC1CN\nhigh;C1CC1CN\n")
    command("predict", regressor, tmp_path / "a.csv", "--out", tmp_path / "b.tsv.gz", "--confidence", 0.5)
    found = pd.read_csv(tmp_path / "b.tsv.gz", sep="\t")
    model, X = (
        load_model(regressor),
        pd.DataFrame({"dose": [1.5]}).assign(g=skp.Graphs.from_smiles(["C1CC1CN"])),
    )
    assert list(found)[2:] == ["prediction", "lower", "upper", "familiarity", "error"]
    np.testing.assert_allclose(
        found.iloc[0, 2:5].astype(float), [*model.predict(X), *model.predict_interval(X, 0.5)[0]], 1e-6
    )
    assert found["error"][1] == "dose is 'high', which is no finite number"
    assert "input_prediction" in command("predict", regressor, tmp_path / "b.tsv.gz").out


def test_sheets_and_parquet_keep_text_as_text(command, classifier, new, tmp_path):
    command("predict", classifier, new, "--out", tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "C2")] == [("007", "s"), ("=1+1", "s")]
    pd.DataFrame({"n": [2**60 + 1, 2], "smiles": ["CN", None], "tags": [[1], []]}).to_parquet(
        tmp_path / "a.parquet"
    )
    command("predict", classifier, tmp_path / "a.parquet", "--out", tmp_path / "b.parquet")
    found = pd.read_parquet(tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(found.iloc[:, :3], pd.read_parquet(tmp_path / "a.parquet"))
    assert found["error"].notna().tolist() == found["familiarity"].isna().tolist() == [False, True]
    command("predict", classifier, tmp_path / "a.parquet", "--out", tmp_path / "c.xlsx")
    assert openpyxl.load_workbook(tmp_path / "c.xlsx").active["A2"].value == str(2**60 + 1)


def test_a_parquet_column_with_the_name_of_an_answer_keeps_its_type(command, classifier, tmp_path):
    pd.DataFrame({"smiles": ["CN"], "familiarity": [7]}).to_parquet(tmp_path / "a.parquet")
    command("predict", classifier, tmp_path / "a.parquet", "--out", tmp_path / "b.parquet")
    found = pd.read_parquet(tmp_path / "b.parquet")
    assert found["input_familiarity"].tolist() == [7] and found["familiarity"].dtype == float


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError("The disk is full."), 1)])
def test_a_failed_write_leaves_the_earlier_file(
    command, classifier, new, tmp_path, monkeypatch, fault, status
):
    def fail(*_):
        raise fault

    (out := tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr("sk_perslay.screening.Predictor.predict", fail)
    command("predict", classifier, new, "--out", out, status=status)
    assert out.read_text() == "earlier" and set(tmp_path.iterdir()) == {new, out}
    assert "would be overwritten" in command("predict", classifier, new, "--out", new, status=1).err


def test_loading_runs_no_code(command, new, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.skops").write_bytes(pickle.dumps(Payload()))
    skops.io.dump(skp.FunctionFiltration(os.mkdir), tmp_path / "b.skops")
    assert "pickle is not loaded" in command("predict", tmp_path / "a.skops", new, status=1).err
    assert "mkdir" in command("predict", tmp_path / "b.skops", new, status=1).err
    assert not (tmp_path / "ran").exists()


def test_a_cluster_writes_the_same_file(command, regressor, table, tmp_path, monkeypatch):
    monkeypatch.setattr("sk_perslay.command._predict._MOLECULES", 20)
    command("predict", regressor, table, "--out", tmp_path / "here.csv")
    options = {
        "processes": False,
        "protocol": "inproc",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        command(
            "predict",
            regressor,
            table,
            "--out",
            tmp_path / "there.csv",
            "--scheduler",
            cluster.scheduler_address,
        )
    pd.testing.assert_frame_equal(*map(pd.read_csv, tmp_path.iterdir()))


def test_all_answers_take_one_pass(command, regressor, table, monkeypatch):
    sizes, scores = [], Process.scores

    def counted(self, vectors, **options):
        sizes.append(vectors[0].shape[0])
        return scores(self, vectors, **options)

    monkeypatch.setattr(Process, "scores", counted)
    command("predict", regressor, table)
    assert sizes == [1, 48]  # The first is the trial.


def test_a_model_of_format_2_is_asked_for_no_familiarity():
    stored = joblib.load(ROOT / "tests/storage/format2.joblib")
    model = next(model for model, _ in stored["models"] if isinstance(model, skp.PerslayKernelRegressor))
    assert not Predictor(model).offers("familiarity")
