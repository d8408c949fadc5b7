"""Perturb real networks, and hold the change against what the lemmas allow."""

import copy
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sk_perslay import bounds, nn
from sk_perslay.bounds._rigorous import propagation
from sk_perslay.nn._describe import describe
from sk_perslay.nn._transforms import TRANSFORMS

CARD, SLACK = 5, 1 + 1e-9
POOLINGS = [nn.SumPooling, nn.LogSumPooling, nn.MeanPooling, nn.MaxPooling, nn.KMaxPooling]
WEIGHTS = {
    "constant": lambda n: nn.ConstantWeight(),
    "power": lambda n: nn.PowerWeight(1.5),
    "sigmoid": lambda n: nn.SigmoidWeight(n_channels=n),
}


@pytest.fixture(
    params=[
        (transform, pooling, weight)
        for transform in ("gaussian", "tent", "triangle", "line", "landscape")
        for pooling in POOLINGS
        for weight in WEIGHTS
    ],
    ids=lambda parts: f"{parts[0]}-{parts[1].__name__}-{parts[2]}",
)
def parts(request):
    with torch.no_grad():
        yield request.param


def draw(rng, *shape):
    return torch.from_numpy(rng.normal(size=shape))


def random_case(parts, rng, *, plain):
    """Return a network, its description, and a batch inside its limits, partly on their very edge."""
    n_channels, n_features = (1, 0) if plain else (rng.integers(1, 3), rng.integers(0, 3))
    b = rng.choice([0.5, 2.0])
    transform = TRANSFORMS[parts[0]](rng.integers(1, 5), n_channels=n_channels, tau=rng.choice([0.2, 1.0]))
    layer = nn.PersLay(transform, parts[1](), WEIGHTS[parts[2]](n_channels))
    options = {"n_layers": rng.integers(1, 4), "width": 3, "bias": not plain and rng.random() < 0.7}
    network = nn.PerslayNetwork(layer, 2, n_features=n_features, **options).double()
    for tensor in [*network.parameters(), *([] if plain else [network.scale, network.shift])]:
        tensor.copy_(rng.choice([0.3, 1.0]) * draw(rng, *tensor.shape))

    def points(sample):
        pile = b * draw(rng, 1, 2).clamp(-1, 1).repeat(CARD, 1)
        return pile if sample % 2 else b * draw(rng, rng.integers(0, CARD + 1), 2).clamp(-1, 1)

    samples = [[points(sample) for _ in range(n_channels)] for sample in range(30)]
    batch = nn.DiagramBatch.from_tensors(samples, draw(rng, 30, n_features).clamp(-1, 0.5))
    limits = [b] * n_channels, [CARD] * n_channels, [-1] * n_features, [0.5] * n_features
    return network, describe(network, *limits), batch


def nudge(tensor, size, rng, order=None):
    """Move a trainable tensor by exactly ``size``, and return how far it moved."""
    if not tensor.requires_grad:
        return 0.0
    step = draw(rng, *tensor.shape)
    tensor += size * step / (torch.linalg.matrix_norm(step, order) if order else step.norm())
    return size


def largest(rows):
    return rows.norm(dim=1).max().item()


def test_lemmas_4_5_and_6(parts):
    rng = np.random.default_rng(0)
    for _ in range(6):
        network, described, batch = random_case(parts, rng, plain=True)
        channel, moved, norm = described.channels[0], copy.deepcopy(network), described.transform_sq**0.5
        constants = bounds.paper_constants(channel.transform, channel.weight, channel.pooling)
        assert largest(network.embed(batch)) <= SLACK * bounds.lemma4_output(
            M1=constants.M1, transform_norm=norm
        )

        size = rng.choice([1e-3, 0.3])
        changes = {
            "transform_change": nudge(moved.perslay.transform.centers, size, rng),
            "weight_change": sum(nudge(p, size, rng) for p in moved.perslay.weight.parameters()),
        }
        allowed = bounds.lemma5_change(M2=constants.M2, transform_norm=norm, **changes)
        assert largest(moved.embed(batch) - network.embed(batch)) <= SLACK * allowed

        beta = max(norm + 1, *(np.linalg.norm(weight, 2) for weight in described.weights))
        layers = [nudge(weight, size * beta / len(moved.weights), rng, 2) for weight in moved.weights]
        allowed = bounds.lemma6_change(M=constants.M, T=beta, layer_changes=layers, **changes)
        assert largest(moved(batch) - network(batch)) <= allowed


def rigorous_ratios(parts, rng):
    """Perturb every group to the very edge of the proof's event. Return size / B_l and change / e_l."""
    network, described, batch = random_case(parts, rng, plain=False)
    moved, sigma = copy.deepcopy(network), rng.choice([1e-3, 0.1])
    for parameter in moved.perslay.parameters():
        for row in parameter if parameter.requires_grad else ():
            step = draw(rng, *row.shape)
            row += sigma * math.sqrt(row.numel()) * step / step.norm()
    for index, weight in enumerate(moved.weights):
        n_out, n_in = weight.shape
        step = draw(rng, n_out, n_in + bool(len(moved.biases)))
        step *= sigma * (math.sqrt(step.shape[1]) + math.sqrt(n_out)) / torch.linalg.matrix_norm(step, 2)
        weight += step[:, :n_in]
        if len(moved.biases):
            moved.biases[index].add_(step[:, n_in])
    sizes, changes = propagation(described)(math.log(sigma))
    outputs = network(batch)
    return largest(outputs) / math.exp(sizes[-1]), largest(moved(batch) - outputs) / math.exp(changes[-1])


def test_the_rigorous_bounds_on_size_and_change(parts):
    rng = np.random.default_rng(1)
    assert np.max([rigorous_ratios(parts, rng) for _ in range(8)]) <= SLACK


def test_those_bounds_are_nearly_reached():
    """Otherwise the test above could not notice a constant that is too small."""
    rng = np.random.default_rng(2)
    with torch.no_grad():
        ratios = [rigorous_ratios(("gaussian", nn.MeanPooling, "constant"), rng) for _ in range(300)]
    assert (np.max(ratios, axis=0) > 0.6).all()


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_lemma_8_holds_with_the_factor_1(seed, k):
    rng = np.random.default_rng(seed)
    batch = nn.DiagramBatch.from_tensors([[torch.zeros(n, 2)] for n in (0, 2, 6)])
    first, change, pooling = draw(rng, 8, 3), draw(rng, 8, 3), nn.KMaxPooling(k)
    moved = (pooling(first + change, batch) - pooling(first, batch)).abs().amax(0)
    assert (moved <= SLACK * change.abs().amax(0)).all()


def test_lemma_6_refuses_a_change_that_it_does_not_cover():
    with pytest.raises(ValueError, match="at most T / l"):
        bounds.lemma6_change(M=1, T=2, transform_change=0, weight_change=0, layer_changes=[1.5, 0])
