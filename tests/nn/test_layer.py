import numpy as np
import pytest
import torch
from gudhi.representations import BettiCurve, Entropy, Landscape, PersistenceImage
from helpers import close, oracle_cases

from sk_perslay import nn
from sk_perslay.nn._transforms import TRANSFORMS

POOLINGS = {
    "sum": nn.SumPooling,
    "mean": nn.MeanPooling,
    "logsum": nn.LogSumPooling,
    "max": nn.MaxPooling,
    "kmax": lambda: nn.KMaxPooling(3),
    "topk": lambda: nn.TopKPooling(3),
}
WEIGHTS = {
    "power": lambda: nn.PowerWeight(0.5),
    "sigmoid": lambda: nn.SigmoidWeight(n_channels=2),
    "grid": lambda: nn.GridWeight(3, n_channels=2),
    "mixture": lambda: nn.GaussianMixtureWeight(2, n_channels=2),
}


def tensors(sizes=((0, 4), (1, 2), (9, 0), (5, 30)), dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)
    return [[torch.rand(k, 2, generator=generator, dtype=dtype) for k in sample] for sample in sizes]


def transform(name, q=11, n_channels=2, tau=0.3):
    return TRANSFORMS[name](q, n_channels=n_channels, tau=tau, generator=torch.Generator().manual_seed(1))


def one_channel(points):
    return nn.DiagramBatch.from_tensors([[torch.tensor(points, dtype=torch.float64)]])


def test_oracle_a():
    for inp, out in oracle_cases("A_perslay"):
        phi = TRANSFORMS[inp["phi"]](len(inp["t"])).double()
        phi.centers.data[0] = torch.tensor(inp["t"], dtype=torch.float64).reshape(len(inp["t"]), -1)
        phi.tau.fill_(inp.get("tau", 1))
        for name, expected in out.items():
            pooling = nn.KMaxPooling(inp["k"]) if name == "kmax" else POOLINGS[name]()
            assert nn.PersLay(phi, pooling)(one_channel(inp["diagram"]))[0].tolist() == close(expected)


@pytest.mark.parametrize("name", POOLINGS)
def test_poolings_match_a_loop_over_the_diagrams(name):
    batch = nn.DiagramBatch.from_tensors(tensors())
    values = torch.randn(len(batch.points), 4, generator=torch.Generator().manual_seed(0)).round(
        decimals=1
    )  # Ties.
    for pooled, part in zip(
        POOLINGS[name]()(values, batch), values.split(batch.counts.tolist()), strict=True
    ):
        ranked, total = torch.cat([part.sort(0, descending=True).values, torch.zeros(3, 4)]), part.sum(0)
        expected = {
            "sum": total,
            "mean": total / max(len(part), 1),
            "logsum": total.sign() * total.abs().log1p(),
            "max": ranked[0],
            "kmax": ranked[2],
            "topk": ranked[:3].flatten(),
        }
        torch.testing.assert_close(pooled, expected[name])


@pytest.mark.parametrize("power", [0, 1, 0.5])
@pytest.mark.parametrize("pooling", list(POOLINGS)[:5])
@pytest.mark.parametrize("name", ["gaussian", "tent", "triangle", "line"])
def test_fused_kernel_matches_plain_torch_in_float64(name, pooling, power):
    layer, results = nn.PersLay(transform(name), POOLINGS[pooling](), nn.PowerWeight(power)), []
    for dtype in (torch.float32, torch.float64):
        layer.to(dtype).zero_grad()
        assert (layer._recipe() is not None) == (dtype == torch.float32)
        out = layer(
            nn.DiagramBatch.from_tensors([[part.to(dtype) for part in sample] for sample in tensors()])
        )
        (out * torch.linspace(-1, 2, out.numel()).view_as(out)).sum().backward()
        results.append([out.detach().double(), layer.transform.centers.grad.double().clone()])
    torch.testing.assert_close(*results, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "pooling", "weight"),
    [(name, "logsum", "sigmoid") for name in TRANSFORMS]
    + [("gaussian", pooling, "power") for pooling in POOLINGS]
    + [("line", "sum", weight) for weight in WEIGHTS],
)
def test_gradients_of_points_and_parameters_match_finite_differences(name, pooling, weight):
    layer = nn.PersLay(transform(name, q=4), POOLINGS[pooling](), WEIGHTS[weight]()).double()
    batch = nn.DiagramBatch.from_tensors(tensors(((0, 4), (5, 1)), torch.float64))
    generator = torch.Generator().manual_seed(0)
    parameters = {
        key: (p + 0.1 * torch.rand(p.shape, generator=generator)).detach()
        for key, p in layer.named_parameters()
    }

    def function(points, *values):
        moved = nn.DiagramBatch(points, batch.offsets, batch.features, 2)
        return torch.func.functional_call(layer, dict(zip(parameters, values)), (moved,))

    assert torch.autograd.gradcheck(
        function, [x.requires_grad_() for x in (batch.points, *parameters.values())]
    )


@pytest.mark.parametrize("name", TRANSFORMS)
def test_output_depends_on_neither_the_batch_nor_other_channels(name):
    layer, samples = nn.PersLay(transform(name), nn.TopKPooling(2), WEIGHTS["mixture"]()), tensors()
    together = layer(nn.DiagramBatch.from_tensors(samples))
    for sample, row in zip(samples, together):
        alone = layer(nn.DiagramBatch.from_tensors([[sample[0], torch.empty(0, 2)]]))[0]
        torch.testing.assert_close(alone, torch.cat([row[:22], torch.zeros(22)]))


def test_the_kernel_without_derivatives_matches_plain_torch_in_float64():
    layer = nn.PersLay(transform("gaussian"), nn.LogSumPooling())
    with torch.no_grad():
        found = layer(nn.DiagramBatch.from_tensors(tensors()))
        expected = layer.double()(
            nn.DiagramBatch.from_tensors([[p.double() for p in sample] for sample in tensors()])
        )
    np.testing.assert_allclose(found, expected, atol=2e-6)


def test_gradients_reach_points_of_a_fusable_layer():
    samples = [[part.requires_grad_() for part in sample] for sample in tensors()]
    nn.PersLay(transform("gaussian"))(nn.DiagramBatch.from_tensors(samples)).sum().backward()
    assert samples[3][1].grad.abs().min() > 0


def test_a_subclass_is_not_replaced_by_the_kernel_of_its_parent():
    class Doubled(nn.GaussianTransform):
        def forward(self, batch):
            return 2 * super().forward(batch)

    batch, doubled = nn.DiagramBatch.from_tensors(tensors()), Doubled(11, n_channels=2)
    doubled.load_state_dict(transform("gaussian").state_dict())
    torch.testing.assert_close(nn.PersLay(doubled)(batch), 2 * nn.PersLay(transform("gaussian"))(batch))


def test_classic_summaries_match_gudhi():
    points = np.array([[0.11, 0.62], [0.3, 0.41], [0.21, 0.89], [0.52, 0.58]])
    batch, grid = (
        one_channel(points),
        {"resolution": 10, "sample_range": [0.05, 0.95], "keep_endpoints": True},
    )

    def ours(name, pooling, q=10, tau=1e-4, weight=None):
        phi = transform(name, q, 1, tau).double()
        if name != "image":
            phi.centers.data[0, :, 0] = torch.linspace(0.05, 0.95, 10)
        return nn.PersLay(phi, pooling, weight)(batch)[0].detach().numpy()

    landscape = Landscape(num_landscapes=3, **grid).fit_transform([points])[0]
    np.testing.assert_allclose(np.sqrt(2) * ours("landscape", nn.TopKPooling(3)), landscape, atol=1e-6)
    np.testing.assert_allclose(
        ours("betti", nn.SumPooling()), BettiCurve(**grid).fit_transform([points])[0], atol=1e-6
    )
    entropy = Entropy(mode="vector", normalized=False, **grid).fit_transform([points])[0]
    np.testing.assert_allclose(ours("entropy", nn.SumPooling()), entropy, atol=1e-6)
    image = PersistenceImage(0.2, lambda p: p[1], [4, 4], [0.125, 0.875] * 2).fit_transform([points])[0]
    found = ours("image", nn.SumPooling(), 16, 0.2, nn.PowerWeight(1))
    np.testing.assert_allclose(found, image * 2 * np.pi * 0.2**2, atol=1e-6)


def test_rational_hat_by_hand():
    phi = transform("rational_hat", 1, 1, tau=0.5).double()
    phi.centers.data[:] = 0
    assert phi(one_channel([[0.2, 0.3]])).item() == pytest.approx(1 / 2 - 1 / 3)


def test_channels_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="2 channels, and the transform 3"):
        nn.PersLay(transform("tent", n_channels=3))(nn.DiagramBatch.from_tensors(tensors()))
