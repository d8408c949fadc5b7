import pytest
import torch
from helpers import close, oracle_cases

from sk_perslay import nn


def network(n_layers=3, scale=1.0):
    generator = torch.Generator().manual_seed(0)
    layer = nn.PersLay(nn.GaussianTransform(3, generator=generator))
    model = nn.PerslayNetwork(layer, 2, n_layers=n_layers, width=5, generator=generator).double()
    for weight in model.weights:
        weight.data *= scale
    return model


def test_oracle_f():
    for inp, expected in oracle_cases("F_regulariser"):
        model = network(inp["l"], scale=0)
        model.perslay.transform.centers.data.zero_()[0, 0, 0] = inp["beta"] - 1
        model.biases[0].data[0] = (inp["w_sq"] - (inp["beta"] - 1) ** 2) ** 0.5
        assert nn.SpectralPenalty(model, inp["lam"])(model).item() == close(expected)


@pytest.mark.parametrize("scale", [1, 10], ids=["centres are largest", "a matrix is largest"])
def test_value_and_gradient_match_exact_norms(scale):
    model = network(scale=scale)
    norms = [
        model.perslay.transform.centers.norm() + 1,
        *(torch.linalg.matrix_norm(w, 2) for w in model.weights),
    ]
    assert (max(norms) is norms[0]) == (scale == 1)
    exact = 1e-3 * 3 * torch.cat([p.flatten() for p in model.parameters()]).norm() * max(norms) ** 4
    ours = nn.SpectralPenalty(model, 1e-3)(model)
    torch.testing.assert_close(ours, exact)
    torch.testing.assert_close(
        *(torch.autograd.grad(value, list(model.parameters())) for value in (ours, exact))
    )


@pytest.mark.parametrize(("n_layers", "scale"), [(3, 0), (200, 100)], ids=["crushed", "beyond float32"])
def test_extremes_stay_finite(n_layers, scale):
    model = network(n_layers, scale).float()
    penalty = nn.SpectralPenalty(model, 1.0)
    value = penalty(model) + penalty(model)
    assert all(x.isfinite().all() for x in (value, *torch.autograd.grad(value, list(model.parameters()))))
