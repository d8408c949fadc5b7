"""``sk-perslay fit``: test a model on held-out rows, fit it on all, and save it with a report."""

import sys
import warnings
from argparse import Namespace
from typing import Any

from ..graph_estimators import GraphClassifier, GraphRegressor
from ._evaluation import Outcome, evaluate, hold_out
from ._files import check_outputs, replacing, save_model
from ._inputs import read_inputs
from ._messages import say, say_faults
from ._training_set import TrainingSet, read_training_set


def _fitted(data: TrainingSet, rows: Any, arguments: Namespace) -> Any:
    kind = GraphClassifier if data.classifies else GraphRegressor
    model = kind(n_jobs=arguments.jobs, random_state=arguments.seed, verbose=sys.stderr.isatty())
    model.fit(data.X(rows), data.y(rows), groups=None if data.groups is None else data.groups[rows])
    return model.set_params(verbose=False)


def _outliers(model: Any, data: TrainingSet) -> list[str]:
    """Name each by its place in the file, where the model's own warning counts the usable rows."""
    if data.classifies:
        return []
    of_targets = model.outliers_ if data.targets.shape[1] > 1 else [model.outliers_]
    return [
        f"{data.rows[row].place}: {name} is {data.targets[name][row]:g}, a gross outlier that is left out."
        for name, rows in zip(data.targets, of_targets)
        for row in rows
    ]


def _summary(outcome: Outcome) -> str:
    lines = [f"{outcome.name!r:36} {'model':>9} {'constant':>9}"]
    lines += [f"  {key:34} {ours:9.3g} {outcome.constant[key]:9.3g}" for key, ours in outcome.figures.items()]
    for bound in outcome.certificates:
        lines += [bound.headline, *(f"- {reason}" for reason in bound.reasons)]
    return "\n".join(lines)


def run(arguments: Namespace) -> None:
    check_outputs([arguments.out, arguments.report], arguments.data)
    source = read_inputs(arguments.data, arguments.smiles)
    data = read_training_set(source, arguments)
    if arguments.tolerance and data.classifies:
        raise ValueError(
            "--tolerance is for a regression, and the target has classes. Leave it out, or pass --task."
        )
    say("\n".join(data.remarks))
    used = f"Using {len(data.rows):,} of {len(data.rows) + len(data.unused):,} rows."
    say_faults(used + " These are left out:" * bool(data.unused), data.unused, len(data.unused))

    split = hold_out(data, arguments.seed, molecules=source.smiles is not None)
    say(f"Fitting on {len(split.train):,} rows, to test on {split}...")
    with warnings.catch_warnings(action="ignore"):  # The fit on all rows says it again.
        try:
            tested = _fitted(data, split.train, arguments)
        except ValueError as error:
            raise ValueError(f"{error} This was in the fit without the test rows.") from error
        outcomes = evaluate(tested, data, split, arguments.confidence, arguments.tolerance)
    print("\n".join(map(_summary, outcomes)), flush=True)
    if split.groups is not None:
        print(f"In a certificate each of the {split.unit} counts once, whatever its size.", flush=True)

    say(f"Fitting on all {len(data.rows):,} rows. The figures above are about the first model...")
    with warnings.catch_warnings(record=True) as caught:
        model = _fitted(data, slice(None), arguments)
    said = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    cautions = [text for text in dict.fromkeys(said) if "gross outlier" not in text] + _outliers(model, data)
    untested = data.targets.columns.difference([outcome.name for outcome in outcomes])
    cautions += [f"No test row has a value of {name!r}, so it was not tested." for name in untested]
    for caution in cautions:
        say(f"Warning: {caution}")
    save_model(model, arguments.out)
    say(f"Wrote {arguments.out}. Share it only with those who may see the training data.")
    if arguments.report:
        from ._report import Report

        with replacing(arguments.report) as draft, warnings.catch_warnings(action="ignore"):
            report = Report(arguments, data, split, outcomes, tested, model, cautions)
            draft.write_text(report.html(), "utf-8")
        say(f"Wrote {arguments.report}.")
