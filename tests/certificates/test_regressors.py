"""The two certificates of a regressor against their formulas."""

import numpy as np
import pandas as pd
import pytest
from helpers import close
from scipy.stats import beta, norm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sk_perslay as skp
from sk_perslay.bounds._certificate import hoeffding_bentkus

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
Y = pd.DataFrame(X @ RNG.normal(size=(3, 2)) + RNG.normal(size=(400, 2)), columns=["logS", "logP"])
y = Y.logS.to_numpy()


class Banded(LinearRegression):
    def predict_interval(self, X, confidence_level=0.9):
        half = norm.ppf(0.5 + confidence_level / 2)
        return np.stack([self.predict(X) - half, self.predict(X) + half], axis=1)


MODEL = Banded().fit(X[:100], y[:100])
ERRORS = np.abs(MODEL.predict(X) - y)[100:]


def upper(missed):
    return beta.isf(0.05, missed.sum() + 1, (~missed).sum())


def text(bound):
    return " ".join(repr(bound).split())


def test_within_a_tolerance():
    bound = skp.certify(MODEL, X[100:], y[100:], metric="within", tolerance=1.0)
    assert bound.valid and bound.value == close(upper(ERRORS > 1))
    assert bound == skp.certify(MODEL, X[100:], y[100:], tolerance=1)
    best = max(np.mean(np.abs(y[100:] - centre) <= 1 + 1e-12) for centre in y[100:] + 1)
    assert bound.baseline == close(best) and "within 1.0 of the truth on at least" in text(bound)


@pytest.mark.parametrize("level", [None, 0.5])
def test_coverage_of_its_own_intervals_also_behind_a_pipeline_and_a_search(level):
    search = GridSearchCV(make_pipeline(StandardScaler(), Banded()), {}, cv=2).fit(X[:100], y[:100])
    half = norm.ppf(0.5 + (level or 0.9) / 2)
    for model in (MODEL, search):
        bound = skp.certify(model, X[100:], y[100:], metric="coverage", confidence_level=level)
        assert bound.valid and bound.value == close(upper(half < ERRORS)) and bound.baseline is None
        assert bound.terms["mean_width"] == close(2 * half) and "intervals that hold at least" in text(bound)


@pytest.mark.parametrize("arguments", [{"tolerance": norm.ppf(0.95)}, {"metric": "coverage"}])
def test_groups_and_one_target_of_several(arguments):
    model, given, groups = Banded().fit(X[:100], Y[:100]), Y[100:].copy(), RNG.integers(70, size=300)
    given.iloc[:50, 1] = np.nan
    missed = (np.abs(model.predict(X[100:])[:, 1] - given.logP) > norm.ppf(0.95))[50:]
    means = missed.groupby(groups[50:]).mean()
    for labels, target in ((given, "logP"), (given.to_numpy(), 1), (given.logP, 1)):
        bound = skp.certify(model, X[100:], labels, groups=groups, target=target, **arguments)
        assert bound.value == close(hoeffding_bentkus(risk=means.mean(), n=len(means), delta=0.05))


def test_a_prediction_that_is_no_number_misses():
    class Silent:
        def predict(self, X):
            return np.full(len(X), np.nan)

    assert skp.certify(Silent(), X, y, tolerance=1e9).value == 1


def test_a_regressor_knows_its_training_graphs(generated):
    graphs = generated[0][:90]
    sizes = graphs.n_edges + y[:90]
    model = skp.GraphRegressor(random_state=0).fit(graphs[:50], sizes[:50])
    assert skp.certify(model, graphs[50:], sizes[50:], tolerance=5).valid
    lower, upper_ends = model.predict_interval(graphs[50:]).T
    missed = (sizes[50:] < lower) | (sizes[50:] > upper_ends)
    assert skp.certify(model, graphs[50:], sizes[50:], metric="coverage").value == close(upper(missed))
    assert not skp.certify(model, graphs[:40], sizes[:40], tolerance=5).valid


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metric": "accuracy"}, "pass metric='within' and a tolerance"),
        ({"tolerance": -1}, "tolerance must be"),
        ({"tolerance": 1, "pos_label": 1}, "takes no pos_label"),
        ({"tolerance": 1, "confidence_level": 0.5}, "takes no confidence_level"),
        ({"tolerance": 1, "y": y.astype(str)}, "finite numbers"),
        ({"metric": "coverage", "model": LinearRegression().fit(X, y)}, "LinearRegression has none"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        skp.certify(**{"model": MODEL, "X": X, "y": y, **changes})


def test_a_column_of_another_target_is_refused(generated):
    graphs = generated[0][:40]
    sizes = pd.DataFrame({"nodes": graphs.n_nodes, "edges": graphs.n_edges}, dtype=float)
    model = skp.GraphRegressor().fit(graphs[:20], sizes[:20])
    for y in (sizes["nodes"], sizes[["nodes"]]):
        with pytest.raises(ValueError, match="y is the column 'nodes', and the target is 'edges'"):
            skp.certify(model, graphs[20:], y[20:], tolerance=1, target="edges")
