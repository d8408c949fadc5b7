"""The formulas against their definitions."""

import math

import numpy as np
import pytest
import torch
from helpers import close
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import binom

from sk_perslay import bounds

SIZES = {"n_layers": 3, "width": 64, "M": 18.0}


@given(st.floats(0, 0.99), st.floats(1e-6, 2))
def test_kl_inverse_spends_its_budget_and_beats_pinsker(risk, budget):
    p = bounds.kl_inverse(risk, budget)
    assert risk <= p <= min(1, risk + math.sqrt(budget / 2) + 1e-12)
    divergence = rel_entr(risk, p) + rel_entr(1 - risk, 1 - p)
    assert divergence >= budget * (1 - 1e-9)
    assert p > 1 - 1e-9 or divergence == pytest.approx(budget, rel=1e-5)


@pytest.mark.parametrize("n", [1, 7, 60])
@pytest.mark.parametrize("delta", [0.05, 0.3])
def test_clopper_pearson_covers_exactly(n, delta):
    values = np.array([bounds.clopper_pearson(errors=errors, n=n, delta=delta) for errors in range(n + 1)])
    failures = [binom.pmf(np.arange(n + 1), n, p)[values < p].sum() for p in values[:-1] + 1e-9]
    assert failures == pytest.approx([delta] * n, rel=1e-3)


@pytest.mark.parametrize("n", range(1, 9))
def test_maurers_factor_holds_for_small_samples(n):
    counts = np.arange(n + 1)
    # This sum is the expectation of exp(n kl), whatever the true error is.
    assert binom.pmf(counts, n, counts / n).sum() <= 2 * math.sqrt(n)


def test_gibbs_bound_pays_for_everything():
    base = {"mc_error": 0.2, "n": 500, "n_passes": 100, "kl": 2.0, "n_priors": 4, "n_posteriors": 4}
    base.update(delta_pb=0.04, delta_mc=0.01)
    value = bounds.gibbs_bound(**base)["gibbs"]
    worse = {"mc_error": 0.21, "n": 400, "n_passes": 10, "kl": 3.0, "n_priors": 8, "n_posteriors": 8}
    for name, changed in {**worse, "delta_pb": 0.02, "delta_mc": 0.005}.items():
        assert bounds.gibbs_bound(**{**base, name: changed})["gibbs"] > value, name


def test_lemma7_is_the_divergence_of_two_gaussians():
    w, normal = torch.tensor([0.5, -2.0, 1.0], dtype=torch.float64), torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(w, 0.3), normal(0 * w, 0.3)).sum().item()
    assert bounds.lemma7_kl(w_sq=float(w @ w), sigma=0.3) == close(expected)


def test_lemma9_noise_keeps_lemma6_within_a_quarter_of_the_margin():
    rng, gamma, beta, eps = np.random.default_rng(0), 1.0, 3.0, 0.2
    sigma = bounds.lemma9_sigma(**SIZES, beta_hat=beta * (1 - eps), eps=eps, gamma=gamma)
    for _ in range(10):
        layers = [np.linalg.norm(rng.normal(0, sigma, (64, 64)), 2) for _ in range(3)]
        change = bounds.lemma6_change(
            M=18.0,
            T=beta,
            transform_change=np.linalg.norm(rng.normal(0, sigma, 128)),
            weight_change=np.linalg.norm(rng.normal(0, sigma, 3)),
            layer_changes=layers,
        )
        assert gamma / 400 < change <= gamma / 4


def test_the_gaps_equal_their_printed_forms():
    rest = {"w_sq": 250.0, "beta": 6.0, "m": 150, "gamma": 2.0, "delta": 0.05}
    size = 3**2 * 18**2 * 64 * math.log(3 * 64) * 250 * 6**8
    theorem = math.sqrt((size + math.log(3 * 18 * 150 / 0.05)) / (4 * 150))
    lemma = math.sqrt((size * (1.2 / 0.8) ** 6 + math.log(150 / 0.05)) / (4 * 150))
    assert math.exp(bounds.theorem1_log_gap(**SIZES, **rest)) == close(theorem)
    assert math.exp(bounds.lemma10_log_gap(**SIZES, **rest, eps=0.2)) == close(lemma)
    assert bounds.theorem1_log_gap(**{**SIZES, "n_layers": 500}, **rest) > 709
    with pytest.raises(ValueError, match="complexity term vanishes"):
        bounds.theorem1_log_gap(n_layers=1, width=1, M=3.0, **rest)


@given(st.integers(1, 5), st.floats(1, 1e3), st.integers(10, 10**5), st.floats(0.1, 10))
def test_the_range_of_beta_and_its_cover(n_layers, M, m, gamma):
    sizes = {"n_layers": n_layers, "M": M, "m": m, "gamma": gamma}
    low, high = bounds.beta_range(**sizes)
    assert M * low ** (n_layers + 2) == close(gamma / 2)
    if high >= 2:
        assert bounds.theorem1_log_gap(**sizes, width=2, w_sq=(high - 1) ** 2, beta=high, delta=0.05) >= 0
    betas, eps = np.linspace(low, high, 301), 1 / (n_layers * M ** (1 / (n_layers + 2)))
    distance = np.abs(betas[:, None] - bounds.beta_cover(**sizes)).min(1)
    assert (distance <= eps * betas * (1 + 1e-9)).all()


def test_a_tie_and_a_nan_count_as_errors():
    assert bounds.margin_loss(bounds.margins([[1, 1], [np.nan, 0], [2, 0]], [0, 0, 0]), 0) == close(2 / 3)
