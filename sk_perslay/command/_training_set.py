"""From the rows of some files to what a model is fitted on."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._core.arrays import Array
from ..containers import Graphs
from ..screening import AMBIGUOUS, numbers_in, read_graphs, texts_in
from ._messages import listing
from ._source import Row, Source, find_column
from ._targets import classes_in, is_quantity, suggested_task

_FEWEST_ROWS = 10


@dataclass
class TrainingSet:
    """The usable rows, with their graphs, covariates, targets and groups.

    ``unused`` has the place and the fault of each other row, and ``remarks`` all that was decided.
    """

    rows: list[Row]
    graphs: Graphs
    covariates: pd.DataFrame
    targets: pd.DataFrame
    groups: Array | None
    classifies: bool
    unused: list[tuple[str, str]]
    remarks: list[str]

    def X(self, rows: Any = slice(None)) -> Any:
        graphs, covariates = self.graphs[rows], self.covariates.iloc[rows]
        return covariates.assign(**{" graph": graphs}) if covariates.shape[1] else graphs

    def y(self, rows: Any = slice(None)) -> Any:
        return self.targets.iloc[rows].squeeze(axis=1)


def _roles(source: Source, arguments: Namespace) -> tuple[list[str], list[str], str | None]:
    """Return the columns of the targets, of the covariates and of the groups."""
    targets = [find_column(name, source.columns, "--target") for name in arguments.target] or source.targets
    covariates = [find_column(name, source.columns, "--covariates") for name in arguments.covariates]
    groups = arguments.groups and find_column(arguments.groups, source.columns, "--groups")
    if not targets and source.smiles is None:
        raise ValueError("The set has no file of graph labels or attributes, so there is nothing to learn.")
    if not targets:
        targets = [name for name in source.columns if name not in (source.smiles, groups, *covariates)]
        if len(targets) != 1:
            raise ValueError(
                f"Name what to predict with --target. The columns are {listing(source.columns, 30)}."
            )
    if twice := [name for name, n in Counter([source.smiles, *targets, *covariates]).items() if n > 1]:
        raise ValueError(f"The column {listing(twice)} is named twice among SMILES, targets and covariates.")
    return targets, covariates, groups


def _classifies(table: pd.DataFrame, task: str | None) -> bool:
    tasks = {task or suggested_task(table[name]): name for name in table}
    if len(tasks) > 1:
        raise ValueError(
            f"The target {tasks['classification']!r} looks like classes, and {tasks['regression']!r} like a "
            "quantity. Fit them apart, or settle it with --task."
        )
    return "classification" in tasks


def _describe_target(column: pd.Series, *, classifies: bool) -> str:
    if (known := column.dropna()).nunique() < 2:
        raise ValueError(f"The target {column.name!r} has fewer than two values in the usable rows.")
    if not classifies:
        return f"The target {column.name!r} is a quantity, from {known.min():.4g} to {known.max():.4g}."
    counts = [f"{label!r} ({count:,})" for label, count in Counter(known.tolist()).most_common()]
    more = f" and {len(counts) - 8} more" if len(counts) > 8 else ""
    return f"The target {column.name!r} has {len(counts)} classes: {', '.join(counts[:8])}{more}."


def read_training_set(source: Source, arguments: Namespace) -> TrainingSet:
    target_names, covariate_names, group_name = _roles(source, arguments)
    rows = list(source.rows())
    table = source.table(rows)
    classifies = _classifies(table[target_names], arguments.task)
    faults: dict[int, str] = {}

    def numbers(name: str) -> Array:
        values, bad_cells = numbers_in(table[name])
        for row, cause in bad_cells.items():
            if cause.endswith(AMBIGUOUS):
                raise ValueError(f"{rows[row].place}: {cause}. Use decimal points, and no other marks.")
            faults.setdefault(row, cause)
        return values

    def texts(name: str) -> Array:
        return np.array([text or None for text in texts_in(table[name])], object)

    def classes(name: str) -> Array:
        labels, bad_cells = classes_in(table[name], strict=arguments.task is None)
        faults.update(bad_cells)
        return labels

    targets = pd.DataFrame({name: classes(name) if classifies else numbers(name) for name in target_names})
    kinds = {name: "a number" if is_quantity(table[name]) else "a category" for name in covariate_names}
    columns = {name: numbers(name) if kind == "a number" else texts(name) for name, kind in kinds.items()}
    covariates = pd.DataFrame(columns, table.index)
    groups = None if group_name is None else texts(group_name)
    for row in np.flatnonzero(targets.isna().all(axis=1)).tolist():
        faults.setdefault(row, "it has no value of the target")
    for row in np.flatnonzero(pd.isna(groups)).tolist() if groups is not None else ():
        faults.setdefault(row, f"it has no {group_name}")
    graphs, unread = read_graphs([row.item for row in rows])
    faults |= unread
    kept = np.delete(np.arange(len(rows)), list(faults))
    unused = [(rows[row].place, faults[row]) for row in sorted(faults)]
    if len(kept) < _FEWEST_ROWS:
        first = f" The first fault is at {unused[0][0]}: {unused[0][1]}." if unused else ""
        raise ValueError(
            f"Only {len(kept)} of {len(rows)} rows can be used, and a fit needs {_FEWEST_ROWS}.{first}"
        )

    targets = targets.iloc[kept].reset_index(drop=True)
    if len(target_names) == 1:  # Of several, gaps would turn the class 1 into 1.0.
        targets = targets.infer_objects()
    remarks = [_describe_target(targets[name], classifies=classifies) for name in targets]
    task, other = ("classification", "regression")[:: 1 if classifies else -1]
    could_be_other = not arguments.task and all(is_quantity(table[name]) for name in target_names)
    remarks.append(f"The task is {task}." + f" For {other}, pass --task {other}." * could_be_other)
    remarks += [f"The covariate {name!r} is {kind}." for name, kind in kinds.items()]
    used = {source.smiles, group_name, *target_names, *covariate_names}
    if source.smiles and (others := [name for name in source.columns if name not in used]):
        remarks.append(f"These columns are not used: {listing(others)}.")
    return TrainingSet(
        [rows[row] for row in kept],
        graphs[np.isin(np.delete(np.arange(len(rows)), list(unread)), kept)],
        covariates.iloc[kept].reset_index(drop=True),
        targets,
        None if groups is None else groups[kept],
        classifies,
        unused,
        [*source.remarks, *remarks],
    )
