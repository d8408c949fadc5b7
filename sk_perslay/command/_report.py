"""The report of a fit, as one HTML file that loads nothing."""

import base64
import io
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from .. import __version__, plotting
from ..inspection import describe_groups
from ._evaluation import Outcome, Split
from ._training_set import TrainingSet

# The worst errors that are explained: of one target, and of each of several.
_WORST, _WORST_OF_SEVERAL = 6, 2
_MOST_UNUSED = 1000


def _picture(plot: Callable[..., Any], *arguments: Any, **options: Any) -> str:
    figure = Figure((6.4, 4.8), layout="constrained")
    plot(*arguments, ax=figure.subplots(), **options)
    figure.savefig(image := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


@dataclass
class Report:
    """``tested`` never saw the test rows, and ``model`` is the saved one. ``cautions`` are its warnings."""

    arguments: Namespace
    data: TrainingSet
    split: Split
    outcomes: list[Outcome]
    tested: Any
    model: Any
    cautions: list[str]

    def _target(self, outcome: Outcome) -> str | None:
        return outcome.name if self.data.targets.shape[1] > 1 else None

    def calibration(self, outcome: Outcome) -> str:
        test = self.tested, self.data.X(outcome.rows), self.data.y(outcome.rows)
        target, level = self._target(outcome), self.arguments.confidence
        if self.data.classifies:
            return _picture(plotting.plot_reliability, *test, target=target)
        return _picture(plotting.plot_predictions, *test, target=target, confidence_level=level)

    def worst(self, outcome: Outcome) -> list[dict[str, Any]]:
        count = _WORST if len(self.outcomes) == 1 else _WORST_OF_SEVERAL
        found, errors = [], outcome.answers.query("badness > 0").nlargest(count, "badness")
        for place, answer in errors.to_dict("index").items():
            row = outcome.rows[place]
            sample = self.data.X([row]) if self.data.covariates.shape[1] else self.data.graphs[row]
            picture = _picture(plotting.plot_explanation, self.tested, sample, target=self._target(outcome))
            found.append({**answer, "row": self.data.rows[row], "picture": picture})
        return found

    def weights(self) -> list[tuple[str, str, float]]:
        """Return each kind of input, what it is, and its mean weight, the heaviest first."""
        means = np.atleast_2d(self.model.group_weights_).mean(0)
        meanings = {"interactions": "the other inputs, taken together"} | describe_groups(self.model)
        shares = zip(self.model.group_names_, (means / means.sum()).tolist())
        rows = [(name, meanings.get(name, ""), share) for name, share in shares]
        return sorted(rows, key=lambda row: -row[2])

    def html(self) -> str:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
        environment.filters["number"] = lambda value: f"{value:.4g}" if isinstance(value, float) else value
        template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
        return template.render(vars(self), report=self, version=__version__, most_unused=_MOST_UNUSED)
