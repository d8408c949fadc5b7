"""Confidence bounds on an error rate from a sample of errors."""

import math

from scipy.special import betainccinv, rel_entr

from .._core.checks import check_int, check_real


def kl_inverse(risk: float, budget: float) -> float:
    """Return the largest p in [risk, 1] with kl(risk || p) <= budget.

    The divergence is between Bernoulli laws, in nats. The result is the upper end of a
    bisection, so its error can only loosen a bound.

    Parameters
    ----------
    risk : float
        The observed error rate.
    budget : float
        The largest divergence allowed.

    Examples
    --------
    >>> round(kl_inverse(0.0, 0.1), 4)  # 1 - exp(-0.1)
    0.0952
    """
    low, high = check_real("risk", risk, 0, 1, "[]"), 1.0
    if check_real("budget", budget, ends="[]") == 0:
        return low
    for _ in range(64):
        middle = (low + high) / 2
        if rel_entr(risk, middle) + rel_entr(1 - risk, 1 - middle) <= budget:
            low = middle
        else:
            high = middle
    return high


def clopper_pearson(*, errors: int, n: int, delta: float) -> float:
    """Return the largest error rate under which so few errors in ``n`` have a chance of ``delta``.

    Parameters
    ----------
    errors, n : int
        The errors observed, and the independent samples that they occurred among.
    delta : float
        The chance that the bound may fail.

    Examples
    --------
    >>> round(clopper_pearson(errors=0, n=50, delta=0.05), 4)  # 1 - 0.05**(1/50)
    0.0582
    """
    check_int("n", n, max(check_int("errors", errors, 0), 1))
    check_real("delta", delta, 0, 1, "()")
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, delta))


def hoeffding_bentkus(*, risk: float, n: int, delta: float) -> float:
    """Bound the mean of a loss in [0, 1], whose average over ``n`` independent draws was ``risk``.

    This is the largest p with ``min(exp(-n kl(risk || p)), e P(Binomial(n, p) <= ceil(n risk))) >= delta``.
    Both tails fall as p grows, so it is the smaller of their two inverses.
    """
    # The slack keeps a whole number from being rounded up for the last bit of a sum.
    bentkus = clopper_pearson(errors=math.ceil(n * risk - 1e-9), n=n, delta=delta / math.e)
    return min(kl_inverse(risk, -math.log(delta) / n), bentkus)


def gibbs_bound(
    *,
    mc_error: float,
    n: int,
    n_passes: int,
    kl: float,
    n_priors: int,
    n_posteriors: int,
    delta_pb: float,
    delta_mc: float,
) -> dict[str, float]:
    """Bound the error of a Gibbs predictor, with probability ``1 - delta_pb - delta_mc``.

    Parameters
    ----------
    mc_error : float
        The mean error over ``n_passes`` passes through ``n`` samples that the prior never saw,
        with fresh weights for every sample in every pass.
    n, n_passes : int
        Those two counts.
    kl : float
        The divergence of the posterior from the prior.
    n_priors, n_posteriors : int
        How many of each were compared on these samples.
    delta_pb, delta_mc : float
        The failure chances of the PAC-Bayes-kl inequality and of the Monte Carlo estimate.

    Returns
    -------
    dict
        "r", a bound on the expected error on the samples; "gibbs", the bound on new samples;
        and "majority_vote", twice that, for the exact majority vote of the posterior.
    """
    for name, count in (
        ("n", n),
        ("n_passes", n_passes),
        ("n_priors", n_priors),
        ("n_posteriors", n_posteriors),
    ):
        check_int(name, count)
    check_real("delta_pb + delta_mc", delta_pb + delta_mc, 0, 1, "()")
    r = kl_inverse(mc_error, math.log(n_posteriors / delta_mc) / (n_passes * n))
    # Maurer's factor 2 sqrt(n) is proven from n = 8, and the tests evaluate the smaller n exactly.
    gibbs = kl_inverse(
        r, (check_real("kl", kl, ends="[]") + math.log(2 * math.sqrt(n) * n_priors / delta_pb)) / n
    )
    return {"r": r, "gibbs": gibbs, "majority_vote": min(1.0, 2 * gibbs)}
