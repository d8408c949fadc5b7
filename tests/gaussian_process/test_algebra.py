"""The process against dense formulas, refits and scikit-learn's own kernel methods."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from heads import CPU, features
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

import sk_perslay as skp
from sk_perslay.gaussian_process import SIMILARITIES, _posterior, _weighing, even_order
from sk_perslay.gaussian_process._left_out import Inverse, Neighbours, leave_out
from sk_perslay.gaussian_process._overlaps import Overlaps
from sk_perslay.gaussian_process._posterior import Basis, Exact, OnLandmarks
from sk_perslay.gaussian_process._reference import Reference
from sk_perslay.gaussian_process.similarities import _distance


def similarities(model):
    """The fitted groups' similarities among the support, from their definitions."""
    found, bounded, process = [], [], model._head.process
    for kind, vectors in zip(process.similarities, process.vectors):
        v = (vectors.toarray() if sp.issparse(vectors) else vectors).astype(float)
        if kind.name == "overlap":
            found.append(np.minimum(v[:, None], v).sum(2) / np.maximum(v[:, None], v).sum(2))
        else:
            found.append(v @ v.T + 1 if kind.name == "linear" else np.exp(-np.sqrt(cdist(v, v) ** 2 + 1e-4)))
        bounded += found[-1:] * (kind.name != "linear")
    return np.array([*found, np.mean(bounded, 0) ** 2])


def test_predictions_neighbours_and_leave_one_out_are_those_of_kernel_ridge():
    rng = np.random.default_rng(0)
    a, counts, z = rng.normal(size=(40, 3)), rng.poisson(2, (40, 6)) + 1.0, rng.normal(size=(40, 2))
    X, weight = features(a=a, counts=counts, z=z), rng.uniform(0.5, 2, 40)
    y = np.sin(a[:, 0]) + 0.3 * counts[:, 0] + z[:, 0] + rng.normal(0, 0.3, 40)
    model = skp.PerslayKernelRegressor(similarities={"counts": "overlap", "z": "linear"}, **CPU)
    model.fit(X, y, weight)
    assert model.group_names_ == ("a", "counts", "z", "interactions")
    assert model.group_weights_.sum() == pytest.approx(1)
    gram, mean = np.tensordot(model.group_weights_, similarities(model), 1), np.average(y, weights=weight)
    precision = weight / weight.mean() / model.penalty_

    def ridge(rows):
        fitted = KernelRidge(kernel="precomputed").fit(gram[rows][:, rows], y[rows] - mean, precision[rows])
        return fitted.predict(gram[:, rows]) + mean

    np.testing.assert_allclose(model.predict(X), ridge(np.arange(40)), atol=1e-8)
    left_out = np.array([ridge(np.arange(40) != row)[row] for row in range(40)])
    assert model.loo_error_ == pytest.approx(weight @ (left_out - y) ** 2 / (weight @ (y - mean) ** 2))
    apart = np.sqrt((gram.diagonal() + gram.diagonal()[:, None] - 2 * gram).clip(0))
    distances, rows = model.kneighbors(X, 3)
    np.testing.assert_array_equal(rows, apart.argsort(1)[:, :3])
    np.testing.assert_allclose(distances, np.sort(apart, 1)[:, :3], atol=1e-6)


def test_the_variance_is_that_of_scikit_learns_process():
    points, new = np.random.default_rng(0).normal(size=(2, 30, 2))
    kernel = Matern(nu=0.5)
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(points, np.zeros(30))
    ours = Exact(torch.tensor(kernel(points)), torch.full((30,), 0.1, dtype=torch.float64))
    variances = 1 - ours.explained(torch.tensor(kernel(new, points)))
    np.testing.assert_allclose(variances, theirs.predict(new, return_std=True)[1] ** 2)


def test_landmarks_are_the_process_in_which_other_samples_act_through_the_basis():
    rng = np.random.default_rng(1)
    points, y, noise = rng.normal(size=(60, 3)), rng.normal(size=(50, 2)), rng.uniform(0.1, 0.3, 50)
    full = np.exp(-cdist(points, points))
    covariance = full[:, :8] @ np.linalg.solve(full[:8, :8] + np.diag(noise[:8] / 16), full[:8])
    exact = np.r_[:20, 50:60]  # The support, and the new samples.
    covariance[np.ix_(exact, exact)] = full[np.ix_(exact, exact)]
    np.fill_diagonal(covariance, 1)
    gain = np.linalg.solve(covariance[:50, :50] + np.diag(noise), covariance[:50, 50:]).T

    full, y, noise = map(torch.tensor, (full, y, noise))
    basis = Basis(full[:8, :8], noise[:8])
    for run in (slice(20, 35), slice(35, 50)):
        basis.add(full[run, :8], full.diagonal()[run], y[run], noise[run])
    posterior = OnLandmarks(full[:20, :20].clone(), noise[:20], basis)
    np.testing.assert_allclose(posterior.explained(full[50:, :20]), (gain * covariance[50:, :50]).sum(1))
    dual = posterior.dual(y[:20])
    np.testing.assert_allclose(full[50:, :20] @ posterior.coefficients(dual), gain @ y.numpy(), atol=1e-10)


@pytest.mark.parametrize("groups", [np.arange(140), np.arange(140) // 3 % 40], ids=["rows", "groups"])
def test_leaving_out_groups_neighbours_and_gaps_equals_refitting(groups):
    rng = np.random.default_rng(2)
    points, y, known = rng.normal(size=(140, 3)), rng.normal(size=(140, 1)), rng.random(140) < 0.8
    gram = np.exp(-cdist(points, points))
    neighbours = Neighbours.of(torch.tensor(gram), groups)
    whole = torch.tensor(np.linalg.inv(gram + 0.1 * np.eye(140)))
    inverse = Inverse(whole, known)
    dual, missed = inverse.with_gaps(whole @ torch.tensor(y))
    residuals, variances, distances = leave_out(inverse, dual, neighbours)

    def refitted(row, kept):
        gain = np.linalg.solve(gram[np.ix_(kept, kept)] + 0.1 * np.eye(kept.sum()), gram[kept, row])
        return y[row, 0] - gain @ y[kept, 0], 1.1 - gain @ gram[kept, row]

    gap = known.argmin()
    assert missed[gap, 0] == pytest.approx(refitted(gap, known)[0])
    for row in np.flatnonzero(known[:6]):
        first = np.flatnonzero(groups == groups[row])[0]
        nearest = [other for other in np.argsort(-gram[first]) if groups[other] != groups[row]]
        for level, count in enumerate((0, 3, 15)):
            kept = (groups != groups[row]) & ~np.isin(np.arange(140), nearest[:count])
            residual, variance = refitted(row, kept & known)
            assert (residuals[level, row, 0], variances[level, row]) == pytest.approx((residual, variance))
            assert distances[level, row] == pytest.approx(np.sqrt(2 - 2 * gram[row, kept].max()))


def test_the_weights_are_those_of_the_process_that_made_y():
    rng = np.random.default_rng(2)
    X = features(**dict(zip("abc", rng.normal(size=(3, 400, 2)))))
    kernels = similarities(skp.PerslayKernelRegressor(**CPU).fit(X, rng.normal(size=400)))
    y = np.linalg.cholesky(0.8 * kernels[0] + 0.2 * kernels[1] + 0.1 * np.eye(400)) @ rng.normal(
        size=(400, 4)
    )
    model = skp.PerslayKernelRegressor(**CPU).fit(X, y)
    np.testing.assert_allclose(model.group_weights_.mean(0), [0.8, 0.2, 0, 0], atol=0.08)
    assert model.penalty_.mean() == pytest.approx(0.1, abs=0.04)


def counts(kind, rng):
    rows = rng.poisson(8 / np.arange(1, 301), (150, 300)).astype(float)
    if kind == "large":
        rows = 200 * rows + 250
        rows[:, :5] *= 2**10
    elif kind == "fractions":
        rows[:, ::2] *= 0.375
    elif kind == "fractions in new rows":
        rows[140:] *= 1.25
    return sp.csr_array(rows, dtype=np.float32)


@pytest.mark.parametrize("kind", ["whole", "large", "fractions", "fractions in new rows"])
def test_overlaps_are_exact(kind):
    rows = counts(kind, np.random.default_rng(0))
    values = rows.toarray().astype(float)
    low, high = (extreme(values[:, None], values[:140]).sum(2) for extreme in (np.minimum, np.maximum))
    for size, n_threads in ((140, 1), (37, 3)):
        Overlaps(rows[:140]).write(rows, found := np.empty((150, size)), n_threads)
        np.testing.assert_array_equal(found, (low / high)[:, :size])


def test_a_processor_without_vector_instructions_gives_the_same_overlaps(tmp_path):
    program = f"""
import sys, types, numpy as np, scipy.sparse as sp
package = sys.modules["sk_perslay.gaussian_process"] = types.ModuleType("sk_perslay.gaussian_process")
package.__path__ = [{os.path.dirname(_posterior.__file__)!r}]  # Without its __init__, which loads torch.
from sk_perslay.gaussian_process._overlaps import Overlaps
rows = np.random.default_rng(0).integers(300, size=(40, 900)).astype(float)
Overlaps(sp.csr_array(rows)).write(sp.csr_array(rows), found := np.empty((40, 40)))
assert (found == np.minimum(rows[:, None], rows).sum(2) / np.maximum(rows[:, None], rows).sum(2)).all()
"""
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | settings, check=True)


def test_overlap_of_signed_and_empty_rows():
    rows = np.array([[2.0, -1, 0], [1, 3, 0], [0, -4, 0], [0, 0, 0]])
    overlap = SIMILARITIES["overlap"].fit(rows)
    vectors = [overlap.scale(rows)]
    expected = [[1, 1 / 6, 1 / 6, 0], [1 / 6, 1, 0, 0], [1 / 6, 0, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(Reference([overlap], vectors, "cpu").compare(vectors)[0], expected)


@pytest.mark.parametrize("name", SIMILARITIES)
def test_every_similarity_is_positive_and_knows_its_diagonal_and_its_credit(name):
    rng = np.random.default_rng(0)
    rows, weights = rng.poisson(2, (30, 6)) - 1.0, rng.normal(size=30)
    similarity = SIMILARITIES[name].fit(rows)
    held = similarity.scale(rows)
    gram = Reference([similarity], [held], "cpu").compare([held])[0].numpy()
    assert np.linalg.eigvalsh(gram).min() > -1e-12
    np.testing.assert_allclose(gram.diagonal(), similarity.diagonal(held))
    ends = (held[:2].toarray() if sp.issparse(held) else held[:2]).astype(float)
    np.testing.assert_allclose(similarity.unscale(ends[1], 6), rows[1], atol=1e-5)
    credit = similarity.credit(held, ends, gram[:2], weights, rows[1])
    assert (
        credit.sum() == pytest.approx(weights @ (gram[1] - gram[0])) and not credit[rows[0] == rows[1]].any()
    )


@pytest.mark.parametrize("n_landmarks", [4096, 200], ids=["exact", "landmarks"])
def test_single_precision_and_shared_weights_change_little(monkeypatch, n_landmarks):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, 500, 2))
    X, y = features(a=a, b=b), np.c_[np.sin(a), b[:, 0] ** 2] + rng.normal(0, 0.3, (500, 3))
    y[rng.random(500) < 0.2, 0] = np.nan
    model = skp.PerslayKernelRegressor(n_landmarks=n_landmarks, **CPU)
    monkeypatch.setattr(_weighing, "_BLOCK", 150)
    monkeypatch.setattr(_weighing, "_SHARED_BLOCK", 200)
    expected = model.fit(X[:400], y[:400]).predict(X[400:], return_std=True)
    assert model.score(X[400:], y[400:]) > 0.7
    weights = model.group_weights_
    assert weights[2, 1] > 0.8 and (weights[:2, 0] > 0.8).all()
    monkeypatch.setattr(_posterior, "_LARGE", 10)
    np.testing.assert_allclose(
        model.fit(X[:400], y[:400]).predict(X[400:], return_std=True), expected, atol=2e-3
    )


def test_landmarks_draw_evenly_from_the_classes_of_all_targets():
    strata = np.zeros((100, 2), int)
    strata[:3, 0], strata[3:5, 1], strata[90:] = 1, 1, -1
    order = even_order(strata, np.random.default_rng(0))
    assert sorted(order) == list(range(90)) and set(order[:12]) >= set(range(5))


def test_many_perslay_vectors_are_turned_to_their_axes_and_still_credited(monkeypatch):
    monkeypatch.setattr(_distance, "_MANY", 50)
    monkeypatch.setattr(_distance, "_AXES", 4)
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 20)), rng.normal(size=60)
    similarity = _distance.Distance.fit(rows, one_unit=True)
    held, whole = similarity.scale(rows), replace(similarity, axes=None).scale(rows)
    assert (
        held.shape == (60, 4)
        and _distance.Distance.fit(rng.normal(size=(60, 20)), one_unit=True).axes is None
    )
    np.testing.assert_allclose(cdist(held, held), cdist(whole, whole), atol=1e-5)
    pair = np.exp(-np.sqrt(cdist(held[:2], held) ** 2 + 1e-4))
    expected = replace(similarity, axes=None).credit(whole, whole[:2], pair, weights, rows[1])
    np.testing.assert_allclose(similarity.credit(held, held[:2], pair, weights, rows[1]), expected, atol=1e-4)


def test_related_targets_correct_each_other(monkeypatch):
    monkeypatch.setattr(_weighing, "_BLOCK", 100)
    rng = np.random.default_rng(4)
    a = rng.normal(size=(500, 3))
    X, truth = features(a=a), np.sin(2 * a).sum(1)
    y, model = truth[:300, None] + rng.normal(0, 1.2, (300, 6)), skp.PerslayKernelRegressor(**CPU)
    alone, together = (
        model.fit(X[:300], y[:, 0]).predict(X[300:]),
        model.fit(X[:300], y).predict(X[300:])[:, 0],
    )
    assert np.mean((together - truth[300:]) ** 2) < 0.85 * np.mean((alone - truth[300:]) ** 2)
