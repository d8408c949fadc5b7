"""Predict for a library of molecules that is larger than memory, on Dask."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from .._core.checks import check_flag, check_real
from .._core.objects import digest
from ._folder import Folder, content_of
from ._predictor import Predictor

# RDKit's molecules are large, so a partition is read in batches.
_BATCH = 8192
_SHOWN = 5


def _screen_partition(rows: Any, number: int, plugin: str, folder: Folder) -> None:
    import pandas as pd
    from distributed import get_worker

    worker = get_worker()
    folder.check_shared(worker.address)
    predictor = worker.plugins[plugin].predictor  # type: ignore[attr-defined]
    batches = (rows.iloc[start : start + _BATCH] for start in range(0, len(rows) or 1, _BATCH))
    answers = pd.concat([predictor.predict(batch[predictor.smiles].tolist(), batch) for batch in batches])
    folder.check_shared(worker.address)  # A task outlives Ctrl-C, and the folder may since be another run's.
    folder.save(number, content_of(rows), pd.concat([rows, answers.set_axis(rows.index)], axis=1))


def _compute(client: Any, tasks: list[Any], *, verbose: bool = False) -> list[Any]:
    """Wait for all tasks, and stop the others as soon as one fails or the user interrupts."""
    from distributed import as_completed
    from tqdm.auto import tqdm

    futures = client.compute(tasks)
    try:
        finished = as_completed(futures, loop=client.loop)
        for future in tqdm(finished, "screening", len(futures), disable=not verbose):
            future.result()
        return client.gather(futures)
    finally:
        client.cancel(futures)


def _warn_of_bad_rows(client: Any, written: Any, smiles: str) -> None:
    failed = written[written["error"].notnull()][[smiles, "error"]]
    if n_failed := client.compute(failed["error"].count(), sync=True):
        first = client.compute(failed.map_partitions(lambda rows: rows.iloc[:_SHOWN]), sync=True)
        warnings.warn(
            f"{n_failed} row(s) hold no molecule, or a bad covariate, and have no prediction; see the "
            "column 'error'."
            + "".join(f"\n  {item!r:.60}: {cause}" for item, cause in first.to_numpy()[:_SHOWN]),
            stacklevel=3,
        )


def screen(
    model: Any,
    library: Any,
    destination: Any,
    client: Any,
    *,
    smiles: str = "smiles",
    covariates: Sequence[str] = (),
    predicted_class: bool = False,
    confidence_level: float | None = None,
    familiarity: bool = False,
    verbose: bool = False,
) -> Any:
    """Predict for each molecule of a Dask data frame, and write one Parquet file for each partition.

    Each worker gets the model once, also one that joins later. A lost worker's partitions are done
    again. A row with a bad molecule or covariate gets no prediction and a cause, and a warning counts
    them. Until all is done the folder cannot be read as Parquet, and the same call resumes the work.

    Parameters
    ----------
    model : fitted classifier or regressor
        It must have been fitted on `Graphs.from_smiles`.
    library : dask.dataframe.DataFrame
        Each partition must fit in a worker's memory. A named index becomes a column, and an
        unnamed one stays the index.
    destination : path or URL
        A folder that the workers and this process share: new, empty, or that of an unfinished run.
    client : distributed.Client
        Each of its workers needs ``sk_perslay[chem,dask]`` installed.
    smiles : str
        The column of SMILES.
    covariates : list of str
        The other columns that the model was fitted with.
    predicted_class : bool
        Add "prediction" also for a classifier that has probabilities.
    confidence_level : float, optional
        Add "lower" and "upper", the ends of a regressor's ``predict_interval`` at this level.
    familiarity : bool
        Add the model's "familiarity".
    verbose : bool
        Show a progress bar.

    Returns
    -------
    dask.dataframe.DataFrame
        The files, to be read lazily: the library's rows and columns, then "probability_<class>" for
        each class, or else "prediction", then what else was asked for, and "error". With several
        targets, the columns of each begin with its name.
    """
    try:
        import dask
        import dask.dataframe as dd
        import distributed
        from fsspec.core import url_to_fs
    except ImportError as error:
        raise ImportError("screen needs Dask: pip install 'sk_perslay[chem,dask]'.") from error
    if not isinstance(library, dd.DataFrame):
        raise TypeError("library must be a Dask data frame, as from dask.dataframe.read_parquet or read_csv.")
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a distributed.Client, such as Client(address); got {client!r}.")
    library = library if library.index.name is None else library.reset_index()
    predictor = Predictor(
        model,
        [covariates] if isinstance(covariates, str) else list(covariates),
        check_flag("predicted_class", predicted_class),
        None if confidence_level is None else check_real("confidence_level", confidence_level, 0, 1, "()"),
        check_flag("familiarity", familiarity),
        smiles,
    )
    if absent := [name for name in (smiles, *predictor.covariates) if name not in library.columns]:
        raise ValueError(f"library has no column {absent}. Choose among {list(library.columns)}.")
    job = digest([vars(predictor), list(library.columns), library.npartitions])
    if taken := [name for name in predictor.try_on() if name in library.columns]:
        raise ValueError(f"library has the columns {taken}, which the results need. Rename them.")

    files, path = url_to_fs(str(destination))
    folder, partitions = Folder(files, path, job), library.to_delayed()
    folder.begin()
    done = folder.done()
    contents = _compute(client, [dask.delayed(content_of)(partitions[number]) for number in done])
    if contents != list(done.values()):
        raise folder.foreign("another library")

    class Plugin(distributed.WorkerPlugin):
        def __init__(self) -> None:
            self.name, self.predictor = f"sk_perslay-{uuid4().hex}", predictor

    client.register_plugin(plugin := Plugin())
    try:
        task = dask.delayed(partial(_screen_partition, plugin=plugin.name, folder=folder))
        tasks = [task(rows, number) for number, rows in enumerate(partitions) if number not in done]
        _compute(client, tasks, verbose=verbose)
    finally:
        client.unregister_worker_plugin(plugin.name)
    folder.finish()
    written = dd.read_parquet(destination)
    _warn_of_bad_rows(client, written, smiles)
    return written
