"""The record in which every bound is reported."""

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

from .._core.state import Stored, public


@public
class VacuousBoundWarning(UserWarning):
    """A bound that is used for ranking is above 1, and so says nothing about the error."""


@public
class InvalidBoundWarning(UserWarning):
    """A bound that is used for ranking rests on an assumption that does not hold."""


@public
@dataclass(frozen=True, repr=False)
class Bound(Stored):
    """A bound on the error rate on new graphs, with all that is needed to judge it.

    Attributes
    ----------
    kind : {"theorem1", "rigorous", "certificate"}
    value : float
        The bound, at most 1. It is a guarantee only if ``valid``.
    log_raw : float
        The logarithm of the bound before it is cut off at 1. Candidates are ranked by this.
    margin_loss : float
        The empirical term: the share of the bound's sample with a margin of at most gamma, or
        for a certificate the share of errors.
    n_samples : int
        The size of that sample.
    delta : float
        The chance, over the draw of the sample, that a valid bound fails.
    n_candidates : int
        Among how many models this one may have been chosen.
    predictor : str
        What the bound is about.
    reasons : tuple of str
        Each assumption that is known to fail, and how to mend it.
    terms : dict
        Every quantity in the formula.
    """

    kind: str
    value: float
    log_raw: float
    margin_loss: float
    n_samples: int
    delta: float
    n_candidates: int
    predictor: str
    reasons: tuple[str, ...] = ()
    terms: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def valid(self) -> bool:
        """Whether every assumption that can be checked holds."""
        return not self.reasons

    @property
    def raw(self) -> float:
        """``exp(log_raw)``, or infinity where that overflows."""
        return math.exp(self.log_raw) if self.log_raw < 709 else math.inf

    def __repr__(self) -> str:
        paid = f"paid for {self.n_candidates} candidate{'s' * (self.n_candidates != 1)}"
        if self.valid:
            # Rounding up keeps the printed figure a bound.
            claim = f"errs on at most {math.ceil(self.value * 1000) / 10:g}% of new graphs"
            lines = [f"With {100 * (1 - self.delta):.10g}% confidence, {self.predictor} {claim} ({paid})."]
            lines.append(
                "This assumes that training and new graphs are independent draws from one source, and that "
                "nothing but those candidates was chosen by looking at these graphs."
            )
        else:
            lines = [
                f"NOT A GUARANTEE: {self.value:.4g} for {self.predictor} (delta={self.delta:g}, {paid})."
            ]
            lines += [f"- {reason}" for reason in self.reasons]
        if self.value >= 1:
            lines.append(
                f"The bound is vacuous: before the cut at 1, it is 10^{self.log_raw / math.log(10):.2f}."
            )
        numbers = {
            "kind": self.kind,
            "n_samples": self.n_samples,
            "margin_loss": self.margin_loss,
            **self.terms,
        }
        shown = {
            k: f"{v:.4g}" if isinstance(v, float) else v
            for k, v in numbers.items()
            if not isinstance(v, list)
        }
        lines.append(", ".join(f"{name}={value}" for name, value in shown.items()))
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
