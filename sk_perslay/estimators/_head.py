"""The record of a fitted kernel head: from diagrams and features, through the process, to outputs."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import torch

from .._core.arrays import Array
from ..containers import Diagrams, Matrix, as_matrix
from ..gaussian_process import Deviations, Probabilities, Process
from ..training._runtime import fixed_threads, resolve_device
from ._groups import Groups
from ._parts import Parts
from ._task import Classification, Task, task_from_state

T = TypeVar("T")


def on_device(work: Callable[[str], T], device: str, n_threads: int, *, fall_back: bool) -> T:
    """Run ``work(device)``. With ``fall_back``, a card whose memory runs out gives way to the CPU."""
    try:
        with fixed_threads(n_threads, device):
            return work(device)
    except torch.OutOfMemoryError:
        if not fall_back or device == "cpu":
            raise
    warnings.warn("The card's memory ran out, so the CPU goes on. Pass device='cpu' to say so.", stacklevel=2)
    return on_device(work, "cpu", n_threads, fall_back=False)


@dataclass(eq=False)
class FittedHead:
    """``calibrations`` has an entry for each target."""

    task: Task
    groups: Groups
    process: Process
    calibrations: list[Any]
    support: Array
    essential: str | float
    n_threads: int
    fall_back: bool = False

    def ask(self, question: Callable[[], T], n_threads: int = 1) -> T:
        """Compute on the process's device."""

        def work(device: str) -> T:
            if device != self.process.device:
                self.process.move(device)
            return question()

        return on_device(work, self.process.device, n_threads, fall_back=self.fall_back)

    def _each(
        self, parts: Parts, answer: Callable[[list[Matrix]], tuple[Array, ...]], variances: bool = False
    ) -> list[Array]:
        def of_part(part: Diagrams) -> tuple[Array, ...]:
            vectors = self.groups.transform(part)
            return self.ask(lambda: answer(vectors))

        self.ask(lambda: self.process.prepare(variances=variances), self.n_threads if variances else 1)
        return list(map(np.concatenate, zip(*parts.map(of_part, self.n_threads))))

    @property
    def knows_distances(self) -> bool:
        """Format 2 kept none, and no variances."""
        return self.process.solutions[0].nearest is not None

    def linked(self, scores: Array, distances: Array) -> Array:
        """Turn the process's scores into logits, or into encoded values."""
        if not isinstance(self.task, Classification):
            return scores + self.process.mean
        parts = zip(self.calibrations, self.task.split(scores), distances.T)
        return np.hstack([calibration.logits(part, apart) for calibration, part, apart in parts])

    def outputs(self, parts: Parts) -> Array:
        return self.linked(*self._each(parts, self.process.scores))

    def assessed(self, parts: Parts, *, spread: bool = False) -> tuple[Array, ...]:
        """Return, from one pass, the outputs, the familiarity, and with ``spread`` the deviations."""
        if not self.knows_distances:
            raise ValueError(
                "This model was stored in format 2, which kept nothing to give a deviation, an interval or "
                "a familiarity from. It predicts as before. Fit it again to get those."
            )
        question = partial(self.process.scores, variances=spread)
        scores, distances, *variances = self._each(parts, question, variances=spread)
        found = self.linked(scores, distances), self.process.familiarity(distances)
        if not spread:
            return found
        targets = zip(self.calibrations, variances[0].T, distances.T)
        return *found, np.column_stack([calibration.deviations(*pair) for calibration, *pair in targets])

    def neighbours(self, parts: Parts, count: int) -> tuple[Array, Array]:
        distances, places = self._each(parts, lambda vectors: self.process.neighbours(vectors, count))
        return distances, self.support[places]

    def to_state(self) -> dict[str, Any]:
        """Return arrays, builtins and the vectorizer."""
        return {
            **vars(self),
            "task": self.task.to_state(),
            "groups": self.groups.to_state(),
            "process": self.process.to_state(),
            "calibrations": list(map(asdict, self.calibrations)),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], device: Any) -> Self:
        task, groups = task_from_state(state["task"]), Groups.from_state(state["groups"])
        process = Process.from_state(state["process"], list(groups.similarities.values()))
        process.move(resolve_device(device, fall_back=True))
        kind = Probabilities if isinstance(task, Classification) else Deviations
        calibrations = [kind(**calibration) for calibration in state["calibrations"]]
        settings = {name: state[name] for name in ("support", "essential", "n_threads", "fall_back")}
        return cls(task, groups, process, calibrations, **settings)


def state_from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """Take a kernel estimator's private fields out of ``old``, and return the state of its head.

    Its calibration has one knot and no limit, and it knows no distances and no variances.
    """
    task, groups, dual, mean = (old.pop(f"_{name}_") for name in ("task", "groups", "dual", "mean"))
    outputs = task_from_state(task).split(np.arange(len(mean))[None])
    fitted = zip(outputs, np.atleast_2d(old["group_weights_"]), np.atleast_1d(old["penalty_"]))
    solutions = [
        {"targets": [target], "outputs": own, "weights": weights, "penalty": penalty, "dual": dual[:, own]}
        for target, ((own,), weights, penalty) in enumerate(fitted)
    ]
    calibrations = [
        asdict(Probabilities(mean[own], np.zeros(1), coefficients[None], np.zeros(len(own)), np.inf))
        for (own,), coefficients in zip(outputs, old.pop("_calibrations_", ()))
    ]
    vectors = [
        part if isinstance(part, np.ndarray) else as_matrix(part).astype(np.float32)
        for part in old.pop("_vectors_")
    ]
    process = {"vectors": vectors, "of_support": np.arange(len(dual)), "mean": mean}
    groups = dict(groups)
    spans = groups.pop("of_diagrams"), groups.pop("of_features")
    first = sum(stop - start for ranges in spans[0].values() for start, stop in ranges)
    groups["similarities"] = groups.pop("scalings")
    groups["columns"] = {
        name: [(shift + start, shift + stop) for start, stop in ranges]
        for shift, of_kind in zip((0, first), spans)
        for name, ranges in of_kind.items()
        if name in groups["similarities"]
    }
    return {
        "task": task,
        "groups": groups,
        "process": process | {"solutions": solutions},
        "calibrations": calibrations,
        "support": old["support_"],
        "fall_back": old["device"] == "auto",
        **old.pop("_settings_"),
    }
