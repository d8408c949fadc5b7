"""The record in which every bound is reported."""

import html
import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

from .._core.state import Stored, public

_METRIC_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "within": "share within the tolerance",
}
_MOST_CLASSES_SHOWN = 12


@public
class VacuousBoundWarning(UserWarning):
    """A bound that is used for ranking is above 1, and so says nothing about the error."""


@public
class InvalidBoundWarning(UserWarning):
    """A bound that is used for ranking rests on an assumption that does not hold."""


@public
@dataclass(frozen=True, repr=False)
class Bound(Stored):
    """A bound on a model's loss on new graphs, with all that is needed to judge it.

    Attributes
    ----------
    kind : {"theorem1", "rigorous", "certificate"}
        Which bound it is; see `generalization_bound`.
    value : float
        An upper bound on 1 - ``metric``, which for accuracy is the error rate. It is at most 1,
        and a guarantee only if ``valid``.
    log_raw : float
        The logarithm of the bound before it is cut off at 1. Candidates are ranked by this.
    margin_loss : float
        The empirical term: the share of the bound's sample with a margin of at most gamma, or
        for a certificate the observed value of 1 - ``metric``.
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
        Every quantity in the formula. For a certificate, "class_errors" lists each class as
        ``[label, its graphs, the errors on them]``. Where graphs repeat, "n_distinct" of the "n_rows" are new
        and distinct, and the other figures are those of the sample that gives the worse bound.
    metric : str
        "accuracy", "balanced_accuracy", "recall", "specificity", "precision" or "roc_auc"; for a
        regressor "within" or "coverage".
    baseline : float or None
        The score of the best constant guess on the same graphs. Only a certificate has one.
    notes : tuple of str
        What else to know when reading it, such as assumptions that cannot be checked.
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
    metric: str = "accuracy"
    baseline: float | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def score(self) -> float:
        """``1 - value``: a lower bound on ``metric``."""
        return 1 - self.value

    @property
    def valid(self) -> bool:
        """Whether every assumption that can be checked holds."""
        return not self.reasons

    @property
    def raw(self) -> float:
        """``exp(log_raw)``, or infinity where that overflows."""
        return math.exp(self.log_raw) if self.log_raw < 709 else math.inf

    @property
    def headline(self) -> str:
        """The claim in one sentence, with the figure rounded to the safe side."""
        paid = f"paid for {self.n_candidates} candidate{'s' * (self.n_candidates != 1)}"
        if not self.valid:
            loss = "" if self.metric == "accuracy" else f"1 - {self._metric_name()} of "
            price = f"(delta={self.delta:g}, {paid})"
            return f"NOT A GUARANTEE: {self.value:.4g} for {loss}{self.predictor} {price}."
        most = math.ceil(self.value * 1000) / 1000  # Rounding up keeps the printed figure a bound.
        claim = f"errs on at most {_percent(most)} of new graphs"
        if self.metric == "within":
            claim = f"is within {self.terms['tolerance']} of the truth"
            claim += f" on at least {_percent(1 - most)} of new graphs"
        elif self.metric == "coverage":
            claim = f"gives intervals that hold at least {_percent(1 - most)} of the values of new graphs"
        elif self.metric != "accuracy":
            claim = f"has a {self._metric_name()} of at least {_percent(1 - most)}"
            claim += f" for class {self.terms['pos_label']!r}" if "pos_label" in self.terms else ""
            claim += " on new graphs"
        return f"With {100 * (1 - self.delta):.10g}% confidence, {self.predictor} {claim} ({paid})."

    def _metric_name(self) -> str:
        return _METRIC_NAMES.get(self.metric, self.metric)

    def _remarks(self) -> list[str]:
        remarks = []
        if self.baseline is not None:
            guess = f"has a {self._metric_name()} of {_percent(self.baseline)}"
            if self.metric == "accuracy":
                guess = f"errs on {_percent(1 - self.baseline)}"
            elif self.metric == "within":
                guess = f"is that close on {_percent(self.baseline)}"
            verdict = (
                "" if self.score > self.baseline else ", so this proves NOTHING BETTER than a constant guess"
            )
            remarks.append(f"On the same graphs the best constant guess {guess}{verdict}.")
            if self.metric in ("recall", "specificity"):
                remarks[-1] += f" No {self.metric} can, alone: read it beside the errors on the other graphs."
        if "mean_width" in self.terms:
            remarks.append(
                f"On these graphs the intervals are {self.terms['mean_width']:.3g} wide on average."
            )
        if self.value >= 1 and 0 < self.log_raw < math.inf:
            remarks.append(
                f"The bound is vacuous: before the cut at 1, it is 10^{self.log_raw / math.log(10):.2f}."
            )
        elif self.value >= 1:
            remarks.append("The bound is vacuous.")
        return remarks

    def _assumptions(self) -> list[str]:
        if not self.valid:
            return list(self.notes)
        draws = "groups" if "n_groups" in self.terms else "graphs"
        return [
            f"This assumes that the {draws} it rests on and new {draws} are independent draws from one "
            "source, and that nothing but those candidates was chosen by looking at these graphs.",
            *self.notes,
        ]

    def _class_errors(self) -> tuple[str, list[tuple[str, str]]]:
        """Return a title, and each class with the errors on it. Of many classes, the worst are kept."""
        rows, title = self.terms.get("class_errors", []), "Observed errors by class"
        if len(rows) > _MOST_CLASSES_SHOWN:
            rows = sorted(rows, key=lambda row: (-row[2] / max(row[1], 1), -row[2]))[:_MOST_CLASSES_SHOWN]
            title = f"Observed errors in the {len(rows)} worst classes"
        return title, [
            (repr(label), f"{errors} of {size}" + (f" ({_percent(errors / size)})" if size else ""))
            for label, size, errors in rows
        ]

    def _numbers(self) -> str:
        numbers = {"kind": self.kind, "n_samples": self.n_samples, "margin_loss": self.margin_loss}
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in {**numbers, **self.terms}.items()
            if not isinstance(value, list)
        )

    def __repr__(self) -> str:
        lines = [self.headline, *(f"- {reason}" for reason in self.reasons), *self._remarks()]
        title, rows = self._class_errors()
        if rows:
            lines.append(f"{title}: {'; '.join(f'{label}: {errors}' for label, errors in rows)}.")
        lines += [*self._assumptions(), self._numbers()]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)

    def _repr_html_(self) -> str:
        def tagged(tag: str, *texts: str) -> str:
            # A notebook reads dollars as mathematics, unless an element has the classes below.
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        better = self.baseline is None or self.score > self.baseline
        colour = "#c62828" if not self.valid else "#2e7d32" if better and self.value < 1 else "#ef6c00"
        parts = [f"<p>{tagged('strong', self.headline)}</p>"]
        parts += [f"<ul>{tagged('li', *self.reasons)}</ul>"] if self.reasons else []
        parts.append(tagged("p", *self._remarks()))
        title, rows = self._class_errors()
        if rows:
            cells = "".join(f"<tr>{tagged('td', *row)}</tr>" for row in rows)
            parts.append(f"<table><tr>{tagged('th', 'Class', title)}</tr>{cells}</table>")
        parts.append(tagged("p", *self._assumptions()))
        parts.append(f"<details><summary>Terms</summary>{tagged('code', self._numbers())}</details>")
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left: 4px solid {colour}; '
            f'padding-left: 1em; max-width: 50em">{"".join(parts)}</div>'
        )


def _percent(share: float) -> str:
    return f"{round(100 * share, 1):g}%"
