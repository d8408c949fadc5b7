"""Each metric's certificate against its formula, from scikit-learn's counts and SciPy's quantiles."""

import math
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import close, random_diagrams, small_classifier
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import beta, binom
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import sk_perslay as skp
from sk_perslay.bounds._certificate import hoeffding_bentkus

METRICS = ["accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc"]
X, y = make_classification(600, n_features=5, weights=[0.75], flip_y=0.15, random_state=0)
MODEL = LogisticRegression().fit(X[:200], y[:200])


class Oracle:
    """Predicts the first column of X."""

    def predict(self, X):
        return np.asarray(X)[:, 0]


def upper(errors, n, delta):
    return beta.isf(delta, errors + 1, n - errors)


def kl(a, b):
    return rel_entr(a, b) + rel_entr(1 - a, 1 - b)


def by_hand(model, X, y, metric, delta):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, model.predict(X))
    loss = 1 - metrics.roc_auc_score(y, model.decision_function(X))
    return {
        "accuracy": upper(fp + fn, len(y), delta),
        "balanced_accuracy": (upper(fn, fn + tp, delta / 2) + upper(fp, fp + tn, delta / 2)) / 2,
        "recall": upper(fn, fn + tp, delta),
        "specificity": upper(fp, fp + tn, delta),
        "precision": upper(fp, fp + tp, delta),
        "roc_auc": brentq(lambda p: min(tn + fp, fn + tp) * kl(loss, p) + math.log(delta), loss, 1 - 1e-12),
    }[metric]


def text(bound):
    return " ".join(repr(bound).split())


@pytest.mark.parametrize("metric", METRICS)
def test_certify_is_the_formula(metric):
    bound = skp.certify(MODEL, X[200:], y[200:], metric=metric, delta=0.1, n_candidates=4)
    assert bound.valid and bound.metric == metric and bound.n_samples == 400
    assert bound.value == close(by_hand(MODEL, X[200:], y[200:], metric, 0.025)) == 1 - bound.score
    scorer = metrics.get_scorer(metric.replace("specificity", "recall"))
    if metric == "specificity":
        scorer = metrics.make_scorer(metrics.recall_score, pos_label=0)
    assert 1 - bound.margin_loss == close(scorer(MODEL, X[200:], y[200:]))
    guesses = [DummyClassifier(strategy="constant", constant=c).fit(X, y) for c in (0, 1)]
    best = max(scorer(guess, X[200:], y[200:]) for guess in guesses[metric == "precision" :])
    assert bound.baseline == close(best) and "constant guess" in text(bound)


@pytest.mark.parametrize("metric", METRICS)
def test_the_wrapper_the_search_and_the_scorer_know_each_metric(metric):
    search = skp.certified_search(LogisticRegression(), {"C": [0.01, 1]}, metric=metric, random_state=0)
    model = search.fit(X, y).best_estimator_
    rest = np.setdiff1d(np.arange(len(y)), model.prior_indices_)
    assert model.certificate_.value == close(by_hand(model, X[rest], y[rest], metric, 0.025))
    assert search.best_score_ == -model.certificate_.log_raw == search.cv_results_["mean_test_score"].max()
    other = skp.GeneralizationBoundScorer("certificate", n_candidates=5, metric="recall", pos_label=0)
    assert other(search) == close(-math.log(by_hand(model, X[rest], y[rest], "specificity", 0.01)))


def test_one_class_against_the_rest():
    X, codes = make_classification(500, n_informative=5, n_classes=3, random_state=0)
    y = np.array(["a", "b", "c"])[codes]
    model = LogisticRegression().fit(X[:200], y[:200])
    X, y = X[200:], y[200:]
    missed = (model.predict(X[y == "b"]) != "b").sum()
    bound = skp.certify(model, X, y, metric="recall", pos_label="b")
    assert bound.value == close(upper(missed, (y == "b").sum(), 0.05)) and "for class 'b'" in text(bound)
    bound = skp.certify(model, X, y, metric="roc_auc", pos_label="c")
    assert 1 - bound.margin_loss == close(metrics.roc_auc_score(y == "c", model.predict_proba(X)[:, 2]))
    present = [skp.certify(model, X, y, metric="recall", pos_label=c, delta=0.05 / 3).value for c in "ab"]
    lacking = skp.certify(model, X[y != "c"], y[y != "c"], metric="balanced_accuracy")
    assert lacking.value == close((sum(present) + 1) / 3) and lacking.baseline == 1 / 3


@pytest.mark.parametrize("metric", ["recall", "precision", "roc_auc"])
def test_nothing_to_count_proves_nothing(metric):
    bound = skp.certify(DummyClassifier().fit(X, y), X[y == 0], y[y == 0], metric=metric)
    assert bound.value == 1 and "vacuous" in text(bound)


@given(st.integers(1, 300), st.floats(0, 0.99), st.sampled_from([1e-6, 0.05, 0.3]))
def test_hoeffding_bentkus_is_where_its_tail_meets_delta(n, risk, delta):
    def tail(p):
        return min(math.exp(-n * kl(risk, p)), math.e * binom.cdf(math.ceil(n * risk - 1e-9), n, p))

    value = hoeffding_bentkus(risk=risk, n=n, delta=delta)
    assert risk <= value <= 1 and tail(max(risk, value - 1e-7)) >= delta >= tail(min(1, value + 1e-7))


@pytest.mark.parametrize("metric", METRICS[:-1])
def test_each_group_counts_once(metric):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": rng.zipf(1.3, 900) % 80, "y": rng.integers(2, size=900)})
    table["said"] = table.y ^ (rng.random(900) < np.where(table.group < 5, 0.05, 0.3))
    table["wrong"] = table.said != table.y

    def limit(rows, delta):
        means = rows.groupby("group").wrong.mean()
        return hoeffding_bentkus(risk=means.mean(), n=len(means), delta=delta)

    expected = {
        "accuracy": limit(table, 0.05),
        "balanced_accuracy": np.mean([limit(rows, 0.025) for _, rows in table.groupby("y")]),
        "recall": limit(table[table.y == 1], 0.05),
        "specificity": limit(table[table.y == 0], 0.05),
        "precision": limit(table[table.said == 1], 0.05),
    }[metric]
    bound = skp.certify(
        Oracle(), table[["said"]], table.y, metric=metric, groups=table.group.map("s{}".format)
    )
    assert bound.valid and bound.value == close(expected) and "each group counts once" in text(bound)
    if metric == "accuracy":
        share = table.groupby("group").y.mean().mean()
        assert bound.baseline == close(max(share, 1 - share))


def test_groups_of_one_do_not_get_clopper_pearson():
    plain, single = (skp.certify(MODEL, X[200:], y[200:], groups=g).value for g in (None, range(400)))
    assert plain < single < plain + 0.02


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [RandomForestClassifier(5), MLPClassifier(4, max_iter=30)], ids=type)
def test_one_of_several_targets(model):
    table = pd.DataFrame({"liver": (X[:, 0] > 0).astype(int), "heart": y})
    model.set_params(random_state=0).fit(X[:200], table[:200])
    given = table[200:].astype(float)
    given.loc[:249, "heart"] = np.nan
    scores = model.predict_proba(X[250:])
    scores = scores[1][:, 1] if isinstance(scores, list) else scores[:, 1]
    for labels, target in ((given, "heart"), (given.to_numpy(), 1), (given.heart.astype("Int64"), 1)):
        bound = skp.certify(model, X[200:], labels, metric="roc_auc", target=target)
        assert 1 - bound.margin_loss == close(metrics.roc_auc_score(y[250:], scores))
        assert f"on target {target!r}" in text(bound) and "leaves out 50" in text(bound)
    with pytest.raises(ValueError, match=r"2 targets.*\['liver', 'heart'\]"):
        skp.certify(model, X[200:], given)

    wrapper = skp.CertifiedClassifier(model, metric="recall", target="heart", random_state=0).fit(X, table)
    rest = np.setdiff1d(np.flatnonzero(y), wrapper.prior_indices_)
    missed = (wrapper.predict(X[rest])[:, 1] == 0).sum()
    assert wrapper.certificate_.value == close(upper(missed, len(rest), 0.05))


def test_a_true_certificate_that_would_mislead_says_so():
    truth = np.repeat([0, 1], [2254, 146])
    said = np.where(np.arange(2400) >= 2384, 1, 0)[:, None]
    shown = text(skp.certify(Oracle(), said, truth))
    assert "errs on at most 6.3%" in shown and "constant guess errs on 6.1%" in shown
    assert "NOTHING BETTER" in shown and "0: 0 of 2254 (0%); 1: 130 of 146 (89%)" in shown
    assert "NOTHING BETTER" not in text(skp.certify(Oracle(), truth[:, None], truth))


def test_a_notebook_shows_labels_as_text():
    class Page(HTMLParser):
        tags, words = set(), []

        def handle_starttag(self, tag, attrs):
            self.tags.add(tag)

        def handle_data(self, data):
            self.words.append(data)

    labels = np.array(["<img src=x>", "a & <b>"])[y]
    page = Page()
    page.feed(
        skp.certify(Oracle(), labels[:, None], labels, metric="recall", pos_label="a & <b>")._repr_html_()
    )
    assert "table" in page.tags and not page.tags & {"img", "b"}
    assert "'<img src=x>'" in page.words and "for class 'a & <b>'" in page.words[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metric": "f1"}, "Unknown metric"),
        ({"pos_label": 1}, "no positive class"),
        ({"metric": "recall", "pos_label": "1"}, "not among the classes"),
        ({"metric": "recall", "model": SVC().fit(X, y + 1), "y": y + 1}, r"Pass one of \[1, 2\]"),
        ({"metric": "roc_auc", "groups": range(600)}, "no certificate of roc_auc for groups"),
        ({"metric": "roc_auc", "model": Oracle()}, "needs predict_proba"),
        ({"groups": "scaffold"}, "for each of 600 samples"),
        ({"groups": ["a"] * 599 + [None]}, r"groups\[599\] is missing"),
        ({"y": y.astype(str)}, "model's classes are"),
        ({"y": y[1:]}, "600 samples and y has 599"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": y * np.nan}, "known label"),
        ({"target": 0}, "only one"),
        ({"model": LinearRegression().fit(X, y)}, "a tolerance in the units of y"),
        ({"metric": "within", "tolerance": 1}, "is for a regressor"),
        ({"metric": "recall", "tolerance": 1}, "takes no tolerance"),
        ({"delta": 1}, "delta"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        skp.certify(**{"model": MODEL, "X": X, "y": y, **changes})


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        skp.certify(GridSearchCV(SVC(), {}), X, y)


def test_our_network_knows_its_targets_by_name():
    diagrams, first = random_diagrams(120)
    table = pd.DataFrame({"liver": first, "heart": np.where(np.arange(120) % 3, 1 - first, np.nan)})
    model = small_classifier().fit(diagrams[:60], table[:60])
    bounds = [
        skp.certify(model, diagrams[60:], labels[60:], metric="roc_auc", target=target)
        for labels, target in ((table, 1), (table.heart, "heart"), (table[["heart", "liver"]], "heart"))
    ]
    assert bounds[0] == bounds[1] == bounds[2] and bounds[0].n_samples == 40 and bounds[0].margin_loss == 0
    search = skp.certified_search(small_classifier(), {}, metric="recall", target="heart", random_state=0)
    found = search.fit(diagrams, table, groups=np.arange(120) // 2).best_estimator_.certificate_
    assert found.valid and found.margin_loss == 0 and "on target 'heart'" in text(found)
