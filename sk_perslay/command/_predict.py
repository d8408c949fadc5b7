"""``sk-perslay predict``: add a model's answers to each row of some files."""

import os
import shutil
import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
from tqdm.auto import tqdm

from ..containers import reading_in
from ..screening import Predictor, covariates_of, screen, texts_in
from ._files import check_outputs, load_model
from ._inputs import read_inputs
from ._messages import SHOWN, listing, say, say_faults
from ._source import Row, Source, find_column
from ._writers import write

# Rows in memory at a time. Other graphs than molecules may have thousands of nodes.
_MOLECULES, _GRAPHS = 4096, 256

Answered = Iterator[tuple[list[Row], pd.DataFrame]]


def _covariates(source: Source, rows: list[Row], columns: dict[str, str]) -> pd.DataFrame:
    return source.table(rows)[list(columns.values())].set_axis(list(columns), axis=1)


def _here(source: Source, predictor: Predictor, columns: dict[str, str]) -> Answered:
    for rows in source.chunks(_MOLECULES if source.smiles else _GRAPHS):
        yield rows, predictor.predict([row.item for row in rows], _covariates(source, rows, columns))


def _on_dask(
    source: Source, predictor: Predictor, columns: dict[str, str], address: str, folder: Path
) -> Answered:
    """Only the molecules and covariates travel, through ``folder``, where a stopped run is resumed."""
    import dask.dataframe as dd
    from distributed import Client

    folder.mkdir(exist_ok=True)
    shards = []
    for number, rows in enumerate(source.chunks(_MOLECULES)):
        table = _covariates(source, rows, columns)
        table[predictor.smiles] = [row.item if isinstance(row.item, str) else None for row in rows]
        shards.append(folder / f"input{number}.parquet")
        pd.DataFrame({name: texts_in(table[name]) for name in table}).to_parquet(shards[-1])
    if not shards:
        return
    if (answers := folder / "answers").exists() and not any(answers.glob("UNFINISHED*")):
        shutil.rmtree(answers)  # Nothing tells whose results these are.
    with Client(address) as client, warnings.catch_warnings(action="ignore"):
        if not all(client.run(os.path.exists, str(shards[0])).values()):
            raise ValueError(f"The workers do not see {folder}. Put --out in a folder that they share.")
        library = dd.from_map(pd.read_parquet, list(map(str, shards)))
        asked = {name: value for name, value in vars(predictor).items() if not name.startswith("_")}
        screen(library=library, destination=answers, client=client, verbose=True, **asked)
    for rows, part in zip(source.chunks(_MOLECULES), sorted(answers.iterdir()), strict=True):
        table = pd.read_parquet(part).drop(columns=[*columns, predictor.smiles])
        for number, row in enumerate(rows):
            if isinstance(row.item, Exception):
                table.loc[number, "error"] = str(row.item)
        yield rows, table
    shutil.rmtree(folder)


def _kept_names(columns: list[str], taken: list[str]) -> dict[str, str]:
    """Name the user's columns in the output. An earlier run's output may be the input."""
    own = {name: name for name in columns}
    for name in filter(own.__contains__, taken):
        while own[name] in taken or own[name] in columns:
            own[name] = f"input_{own[name]}"
        say(f"The column {name!r} is kept as {own[name]!r}, since the answers need its name.")
    return own


def _joined(source: Source, own: dict[str, str], answered: Answered) -> Iterator[pd.DataFrame]:
    """Put the answers beside the user's columns, and at the end say how it went."""
    n_rows = n_failed = 0
    faults: list[tuple[str, str]] = []
    with tqdm(desc="predicting", unit=" rows", disable=None, leave=False) as progress:
        for rows, answers in answered:
            errors = answers["error"].dropna()
            n_rows, n_failed = n_rows + len(rows), n_failed + len(errors)
            first = errors.iloc[: SHOWN - len(faults)]
            faults += [(rows[number].place, cause) for number, cause in first.items()]
            yield source.table(rows).rename(columns=own).join(answers)
            progress.update(len(rows))
    if n_failed:
        say_faults(f"{n_failed:,} row(s) have no prediction; see the column 'error'.", faults, n_failed)
    say(f"Predicted {n_rows - n_failed:,} of {n_rows:,} rows.")


def _empty_answers(source: Source, predictor: Predictor) -> pd.DataFrame:
    """Try the model on one graph, so that input of another kind is refused at once."""
    reading = reading_in(predictor.model) or {}
    if reading.get("recorded") and bool(reading.get("molecules")) != bool(source.smiles):
        kinds = ("molecules", "other graphs")[:: -1 if source.smiles else 1]
        raise ValueError(f"The model was fitted on {kinds[0]}, and the data holds {kinds[1]}.")
    if source.smiles:
        return predictor.try_on()
    for row in source.rows():
        if not isinstance(fault := row.item, Exception):
            return predictor.try_on(row.item)
    raise ValueError(f"No graph could be read. {fault}")


def run(arguments: Namespace) -> None:
    check_outputs([arguments.out], [arguments.model, *arguments.data])
    model = load_model(arguments.model)
    source = read_inputs(arguments.data, arguments.smiles)
    if arguments.scheduler and not (arguments.out and source.smiles):
        raise ValueError("--scheduler is for molecules, and needs --out in a folder that the workers share.")
    say("\n".join(source.remarks))

    if "n_jobs" in model.get_params(deep=False):
        model.set_params(n_jobs=1 if arguments.scheduler else arguments.jobs)
    columns = {
        name: find_column(name, source.columns, "the model's covariate") for name in covariates_of(model)
    }
    if columns:
        say(f"The covariates are {listing(columns.values())}.")
    predictor = Predictor(model, list(columns), predicted_class=True)
    predictor.familiarity = predictor.offers("familiarity")
    predictor.confidence_level = arguments.confidence if predictor.offers("predict_interval") else None
    empty = _empty_answers(source, predictor)

    answered = _here(source, predictor, columns)
    if arguments.scheduler:
        folder = arguments.out.resolve().with_name(f"{arguments.out.name}.unfinished")
        answered = _on_dask(source, predictor, columns, arguments.scheduler, folder)
    own = _kept_names(source.columns, list(empty))
    tables = _joined(source, own, chain([([], empty)], answered))  # The first gives the header and the types.
    write(tables, arguments.out, {own[name]: kind for name, kind in source.types.items()})
    if arguments.out:
        say(f"Wrote {arguments.out}.")
