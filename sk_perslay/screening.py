"""Predict for a library of molecules that is larger than memory, on Dask."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
from sklearn.base import is_classifier

from ._core.arrays import Array
from .containers import Graphs, as_molecule

# RDKit's molecules are large, so a partition is read in batches.
_BATCH = 8192
_SHOWN = 5


def _named_outputs(model: Any, X: Any) -> dict[str, Array]:
    if hasattr(model, "predict_proba"):
        found, classes = model.predict_proba(X), model.classes_
        pairs = zip(classes, found) if isinstance(found, list) else [(classes, found)]
        targets = [{f"probability_{c}": p for c, p in zip(own, part.T, strict=True)} for own, part in pairs]
    else:
        found = np.asarray(model.predict(X), str if is_classifier(model) else np.float64)
        targets = [{"prediction": column} for column in found.reshape(len(found), -1).T]
    if len(targets) == 1:
        return targets[0]
    names = getattr(model, "target_names_", None)
    names = range(len(targets)) if names is None else names
    return {f"{name}_{key}": values for name, own in zip(names, targets) for key, values in own.items()}


@dataclass
class _Screen:
    """What each worker holds."""

    model: Any
    smiles: str
    covariates: list[str]

    def outputs(self, rows: Any, molecules: list[Any]) -> Any:
        graphs = Graphs.from_rdkit(molecules)
        X = rows[self.covariates].assign(**{self.smiles: graphs}) if self.covariates else graphs
        return rows[[]].assign(**_named_outputs(self.model, X))

    def batch(self, rows: Any, layout: Any) -> Any:
        molecules, errors = {}, {}
        for row, item in rows[self.smiles].items():
            try:
                molecules[row] = as_molecule(item)
            except ValueError as error:
                errors[row] = str(error)
        found = self.outputs(rows.loc[list(molecules)], list(molecules.values())) if molecules else layout
        added = found.reindex(rows.index).assign(error=rows.index.map(errors.get))
        return rows.join(added.astype(layout.dtypes))


def _screen_partition(rows: Any, plugin: str, layout: Any) -> Any:
    import pandas as pd
    from distributed import get_worker

    job, rows = get_worker().plugins[plugin].job, rows.reset_index(drop=True)  # type: ignore[attr-defined]
    return pd.concat([job.batch(rows[i : i + _BATCH], layout) for i in range(0, len(rows) or 1, _BATCH)])


def screen(
    model: Any,
    library: Any,
    destination: Any,
    client: Any,
    *,
    smiles: str = "smiles",
    covariates: Sequence[str] = (),
    verbose: bool = False,
) -> Any:
    """Predict for each molecule of a Dask data frame, and write one Parquet file for each partition.

    Each worker gets the model once, also one that joins later. A lost worker's partitions are done
    again. A row without a valid molecule gets no prediction and a cause, and a warning counts them.

    Parameters
    ----------
    model : fitted classifier or regressor
        It must have been fitted on `Graphs.from_smiles`.
    library : dask.dataframe.DataFrame
        Each partition must fit in a worker's memory. A named index becomes a column.
    destination : path or URL
        A new or empty folder that the workers and this process share.
    client : distributed.Client
        Each of its workers needs ``sk_perslay[chem,dask]`` installed.
    smiles : str
        The column of SMILES.
    covariates : list of str
        The other columns that the model was fitted with.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    dask.dataframe.DataFrame
        The files, to be read lazily: the library's rows and columns, then "probability_<class>" for
        each class, or else "prediction", and then "error". With several targets, each column begins
        with its target's name.
    """
    try:
        import dask.dataframe as dd
        import distributed
        import pandas as pd
        from fsspec.core import url_to_fs
    except ImportError as error:
        raise ImportError("screen needs Dask: pip install 'sk_perslay[chem,dask]'.") from error
    if not isinstance(library, dd.DataFrame):
        raise TypeError("library must be a Dask data frame, as from dask.dataframe.read_parquet or read_csv.")
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a distributed.Client, such as Client(address); got {client!r}.")
    library = library if library.index.name is None else library.reset_index()
    job = _Screen(model, smiles, [covariates] if isinstance(covariates, str) else list(covariates))
    if absent := [name for name in (smiles, *job.covariates) if name not in library.columns]:
        raise ValueError(f"library has no column {absent}. Choose among {list(library.columns)}.")
    files, folder = url_to_fs(str(destination))
    if files.exists(folder) and files.ls(folder):
        raise FileExistsError(f"{destination} is not empty. Give a new folder, so that no results are mixed.")

    # A trial on methane gives the columns, and lets a model that cannot read molecules fail here.
    with warnings.catch_warnings(action="ignore"):
        trial = job.outputs(pd.DataFrame(np.nan, [0], job.covariates), [as_molecule("C")]).assign(error="")
    layout = trial.astype(dict.fromkeys(trial.select_dtypes(exclude="floating"), "string"))[:0]
    if taken := [name for name in layout if name in library.columns]:
        raise ValueError(f"library has the columns {taken}, which the results need. Rename them.")

    class Plugin(distributed.WorkerPlugin):
        def __init__(self) -> None:
            self.name, self.job = f"sk_perslay-{uuid4().hex}", job

    client.register_plugin(plugin := Plugin())
    try:
        meta = library._meta.reset_index(drop=True).join(layout)
        results = library.map_partitions(_screen_partition, plugin.name, layout=layout, meta=meta)
        future = client.compute(results.to_parquet(destination, write_index=False, compute=False))
        try:
            if verbose:
                distributed.progress(future)
            future.result()
        finally:
            future.cancel()
    finally:
        client.unregister_worker_plugin(plugin.name)

    written = dd.read_parquet(destination)
    failed = written[written["error"].notnull()][[smiles, "error"]]
    if n_failed := client.compute(failed["error"].count(), sync=True):
        first = client.compute(failed.map_partitions(lambda rows: rows[:_SHOWN]), sync=True)[:_SHOWN]
        warnings.warn(
            f"{n_failed} row(s) hold no molecule and have no prediction; see the column 'error'."
            + "".join(f"\n  {item!r:.60}: {cause}" for item, cause in first.to_numpy()),
            stacklevel=2,
        )
    return written
