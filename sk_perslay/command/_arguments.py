"""What the command takes."""

import argparse
from pathlib import Path

from .. import __version__

_DATA = (
    "tables of SMILES (.csv, .tsv, .xlsx, .parquet), .smi or .sdf files, also compressed; "
    "a TU set; or SWC files, in a folder for each class"
)
_OUT = ".csv or .tsv, also compressed, .xlsx or .parquet; by default CSV is printed"


def _share(text: str) -> float:
    if not 0 < (value := float(text)) < 1:
        raise argparse.ArgumentTypeError(f"must lie between 0 and 1, such as 0.9; got {text}")
    return value


def _positive(text: str) -> float:
    if not 0 < (value := float(text)) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be above 0; got {text}")
    return value


def _path(text: str) -> Path:
    return Path(text).expanduser()


def parser() -> argparse.ArgumentParser:
    about = "Learn from molecules, neurons and other graphs."
    whole = argparse.ArgumentParser("sk-perslay", description=about)
    whole.add_argument("--version", action="version", version=f"sk_perslay {__version__}")
    commands = whole.add_subparsers(dest="command", required=True)
    columns = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}

    about = "test a model on a held-out part of the data, then fit it on all and save it"
    fit = commands.add_parser("fit", help=about, description=about)
    fit.add_argument("data", nargs="+", type=_path, help=_DATA)
    fit.add_argument("--target", **columns, help="what to predict; needless if there is no other column")  # type: ignore[arg-type]
    fit.add_argument("--out", type=_path, required=True, metavar="MODEL", help="such as model.skops")
    fit.add_argument("--report", type=_path, metavar="HTML", help="where to write a report")
    fit.add_argument("--task", choices=["classification", "regression"], help="by default, from the values")
    fit.add_argument("--covariates", **columns, help="further numbers or categories to learn from")  # type: ignore[arg-type]
    fit.add_argument("--groups", metavar="COLUMN", help="what related rows share; by default the scaffold")
    fit.add_argument("--tolerance", type=_positive, help="the error that a regression's certificate allows")
    fit.add_argument("--seed", type=int, default=0, help="of the split and the model (default: 0)")

    about = "add a saved model's predictions to each row"
    predict = commands.add_parser("predict", help=about, description=about)
    predict.add_argument("model", type=_path, help="a file that fit wrote")
    predict.add_argument("data", nargs="+", type=_path, help=_DATA)
    predict.add_argument("--out", type=_path, help=_OUT)
    predict.add_argument(
        "--scheduler", metavar="ADDRESS", help="of a Dask cluster that shares the folder of --out"
    )

    for command in (fit, predict):
        command.add_argument("--smiles", metavar="COLUMN", help='by default, one with "smiles" in its name')
        command.add_argument("--confidence", type=_share, default=0.9, help="of the intervals (default: 0.9)")
        command.add_argument("--jobs", type=int, default=-1, help="how many cores to use (default: all)")
    return whole
