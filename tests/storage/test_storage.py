import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from helpers import random_diagrams, small_classifier
from sklearn.pipeline import Pipeline
from storage.stored_objects import behaviour, build

import sk_perslay as skp

OURS = [f"sk_perslay.{name}" for name in skp.__all__]
PIPELINE = "sklearn.pipeline.Pipeline"


@pytest.fixture(scope="module")
def stored():
    return build()


def through_joblib(value):
    joblib.dump(value, file := io.BytesIO())
    file.seek(0)
    return joblib.load(file)


def through_skops(value):
    return skops.io.loads(skops.io.dumps(value), trusted=OURS)


@pytest.mark.parametrize(
    "copy", [lambda value: pickle.loads(pickle.dumps(value)), through_joblib, through_skops]
)
def test_everything_behaves_exactly_as_before(stored, copy):
    loaded = copy(stored)
    for before, after in zip(behaviour(stored), behaviour(loaded), strict=True):
        np.testing.assert_array_equal(before, after)
    assert loaded["inputs"]["graphs"].node_ids.tolist() == stored["inputs"]["graphs"].node_ids.tolist()
    assert loaded["others"][:2] == stored["others"][:2]


def test_a_ready_made_pipeline_needs_trust_in_public_names_only(generated):
    model = skp.CertifiedClassifier(skp.make_graph_classifier(), random_state=0).fit(*generated)
    loaded = through_skops(model)
    assert isinstance(loaded.estimator_, Pipeline) and loaded.certificate_ == model.certificate_
    np.testing.assert_array_equal(loaded.predict_proba(generated[0]), model.predict_proba(generated[0]))


def test_a_pickle_names_only_public_classes_and_numpy(stored):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(stored))).load()
    assert {name for name in names if not name.startswith("numpy.")} <= {*OURS, PIPELINE}
    assert len(names & set(OURS)) > 20


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("format*")), ids=lambda path: path.name)
def test_the_files_of_every_format_open(path):
    loaded = joblib.load(path) if path.suffix == ".joblib" else skops.io.load(path, trusted=OURS)
    for expected, found in zip(loaded["expected"], behaviour(loaded), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_a_graph_estimator_of_format_2_says_what_it_cannot_answer():
    loaded = joblib.load(Path(__file__).with_name("format2.joblib"))
    X, model = loaded["inputs"]["graphs"], pickle.loads(pickle.dumps(loaded["graph_estimators"][1]))
    np.testing.assert_allclose(model.predict(X), loaded["expected"][-1], rtol=1e-4, atol=1e-6)
    assert model.kneighbors(X, 1)[1].ravel().tolist() == model.support_.tolist() == list(range(len(X)))
    for question in (model.familiarity, model.predict_interval):
        with pytest.raises(ValueError, match="stored in format 2.*Fit it again"):
            question(X)


def test_a_newer_format_is_refused(stored, monkeypatch):
    for value in [*stored["inputs"].values(), *(model for model, _ in stored["models"])]:
        with monkeypatch.context() as patch:
            patch.setattr("sk_perslay._core.state.FORMAT_VERSION", 99)
            data = pickle.dumps(value)
        with pytest.raises(ValueError, match="stored in format 99.*Upgrade sk_perslay"):
            pickle.loads(data)


def test_a_state_that_asks_for_cuda_opens_anywhere():
    X, y = random_diagrams()
    model = small_classifier().fit(X, y).set_params(device="cuda:99")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
