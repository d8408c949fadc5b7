"""Which samples each target's weights are learned on, and which targets share theirs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._core.arrays import Array
from ._evidence import Block, Hyperparameters, learn
from ._reference import Reference
from ._samples import Target, even_order

# A target's weights are learned on at most two blocks of samples, and each group is rated on fewer.
_BLOCK = 900
_RATED = 500
# In a larger set the targets share their weights, and so one factorisation. A target whose own
# weights add this much to the log likelihood of a sample keeps them.
_SHARED_BLOCK = 600
_OWN_GAIN = 0.05


@dataclass(eq=False)
class Weighing:
    """``reference_of`` prepares some samples for comparison."""

    targets: Sequence[Target]
    reference_of: Callable[[Array], Reference]
    rng: np.random.Generator
    group_errors: dict[int, Array] = field(default_factory=dict)

    def _blocks(self, number: int, size: int, count: int) -> list[Block]:
        """Draw blocks of a target's samples, evenly from its classes, and rate the groups on the first."""
        target = self.targets[number]
        drawn = self.rng.permutation(even_order(target.classes[:, None], self.rng)[: size * count])
        parts = np.array_split(drawn, -(-len(drawn) // size))
        blocks = [Block(target, part, self.reference_of(part)) for part in parts]
        if number not in self.group_errors:
            self.group_errors[number] = blocks[0].errors_alone(_RATED)
        return blocks

    def __iter__(self) -> Iterator[tuple[list[int], Hyperparameters]]:
        """Yield sets of targets, with the weights that each set shares."""
        alone = list(range(len(self.targets)))
        if len(alone) > 1 and len(self.targets[0].samples) > 2 * _BLOCK:
            blocks = [self._blocks(number, _SHARED_BLOCK, 1)[0] for number in alone]
            shared = learn(blocks)
            gains = [learn([block]).likelihoods[0] for block in blocks] - shared.likelihoods
            agreed = np.flatnonzero(gains < _OWN_GAIN).tolist()
            if len(agreed) > 1:
                yield agreed, shared if agreed == alone else learn([blocks[number] for number in agreed])
                alone = [number for number in alone if number not in agreed]
        for number in alone:
            yield [number], learn(self._blocks(number, _BLOCK, 2))
