"""The formulas against values that were computed elsewhere."""

import math

import numpy as np
import torch
from helpers import close, oracle_cases
from scipy.stats import binom

from sk_perslay import bounds, nn
from sk_perslay.bounds._records import Channel, Network
from sk_perslay.bounds._rigorous import rigorous
from sk_perslay.nn._transforms import TRANSFORMS

POOLINGS = {"sum": nn.SumPooling, "mean": nn.MeanPooling, "max": nn.MaxPooling, "kmax": nn.KMaxPooling}


def log_gap(inp):
    rest = {key: inp[key] for key in ("M", "w_sq", "beta", "m", "gamma", "delta")}
    return bounds.theorem1_log_gap(n_layers=inp["l"], width=inp["h"], **rest)


def transform_of(name, q, tau):
    transform = TRANSFORMS[name](q).double()
    transform.tau.fill_(tau)
    return transform


def test_margins():
    for inp, out in oracle_cases("A_margin"):
        margins = bounds.margins(inp["logits"], inp["y"])
        assert margins.tolist() == close(out["margins"])
        assert bounds.margin_loss(margins, inp["gamma"]) == out["margin_loss"]


def test_constants():
    for inp, out in oracle_cases("B_constants"):
        transform = transform_of(inp["phi"], inp["q"], inp.get("tau", 1)).constants(0, inp["b"])
        pooling = POOLINGS[inp["agg"]]().constants(inp.get("card", math.inf))
        combined = bounds.paper_constants(transform, bounds.WeightConstants(1, inp["lip_omega"]), pooling)
        found = {**vars(transform), **vars(pooling), **vars(combined)}
        assert {key: found[key] for key in out} == close(out)


def test_theorem1():
    for inp, out in oracle_cases("B_paper_bound"):
        assert log_gap(inp) == close(out["log_gap"])


def test_theorem1_fails_more_often_than_delta():
    ((inp, out),) = oracle_cases("C_paper_bound_is_no_guarantee")
    gap = math.exp(log_gap(inp))
    # The true error is 1/2, and the inequality fails on samples with an error below 1/2 - gap.
    failure = binom.cdf(math.ceil((0.5 - gap) * inp["m"]) - 1, inp["m"], 0.5)
    assert (gap, failure) == close((out["gap"], out["failure_probability"]))
    assert failure > inp["delta"]


def build_channel(spec, points):
    """Return the channel's record and its output, both from the real modules."""
    transform = transform_of(spec["phi"], len(spec["t"]), spec.get("tau", 1))
    transform.centers.data = torch.tensor(spec["t"], dtype=torch.float64).view_as(transform.centers)
    weight = nn.SigmoidWeight() if "v" in spec else nn.ConstantWeight()
    if "v" in spec:
        weight.coefficients.data = torch.tensor([spec["v"]], dtype=torch.float64)
    pooling = POOLINGS[spec["agg"]]()
    channel = Channel(
        transform.constants(0, spec["b"]),
        weight.constants(spec["b"]),
        pooling.constants(spec.get("card", math.inf)),
        transform.centers.numel(),
        len(spec.get("v", [])),
    )
    batch = nn.DiagramBatch.from_tensors([[torch.tensor(points, dtype=torch.float64)]])
    return channel, nn.PersLay(transform, pooling, weight)(batch)[0].detach().numpy()


def test_rigorous():
    for inp, out in oracle_cases("D_rigorous"):
        model = inp["model"]
        channels, pooled = zip(*map(build_channel, model["channels"], inp["diagrams"]))
        network = Network(
            channels,
            *(np.array(model[key], dtype=float) for key in ("g_lo", "g_hi", "a", "mu")),
            tuple(np.array(layer["W"], dtype=float) for layer in model["layers"]),
            tuple(np.array(layer["c"]) if "c" in layer else None for layer in model["layers"]),
            0.0,
            0.0,
        )
        x = network.scale * (np.concatenate([*pooled, inp["g"]]) - network.shift)
        for index, (weight, bias) in enumerate(zip(network.weights, network.biases)):
            x = weight @ (x.clip(0) if index else x) + (0 if bias is None else bias)
        value, log_raw, terms = rigorous(
            network,
            dist_sq=inp["dist_sq"],
            loss=inp["margin_loss"],
            m=inp["m"],
            gamma=inp["gamma"],
            delta=inp["delta"] / inp["n_candidates"],
        )
        found = {**terms, "logits": x.tolist(), "bound": value, "raw": math.exp(log_raw), "score": -log_raw}
        for key, expected in out.items():
            assert found[key] == close(expected), key


def test_kl_inverse():
    for inp, out in oracle_cases("D_klinv"):
        assert bounds.kl_inverse(inp["a"], inp["c"]) == close(out)


def test_gibbs_bound():
    for inp, out in oracle_cases("E_certificate"):
        names = {"n1": "n", "T": "n_passes", "KL": "kl"}
        assert bounds.gibbs_bound(**{names.get(key, key): value for key, value in inp.items()}) == close(out)


def test_clopper_pearson():
    for inp, out in oracle_cases("E_clopper_pearson"):
        assert bounds.clopper_pearson(**inp) == close(out)
