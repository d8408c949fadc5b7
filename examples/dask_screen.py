"""Screen a library of molecules on a Dask cluster, from many files to many files.

    python dask_screen.py --model model.joblib --library 'library/*.csv' --out predictions

from_smiles.py saves such a model. The files are CSV or Parquet, with a column of SMILES. Without
--model and --library, the example makes small ones of its own.
"""

import argparse
import sys
import tempfile
from itertools import product
from pathlib import Path

import dask.dataframe as dd
import joblib
import pandas as pd
from distributed import Client, LocalCluster

import sk_perslay as skp


def write_demo(folder: Path) -> tuple[Path, str]:
    """A model that knows acids, and four files of longer chains, with one faulty row."""
    rings, ends = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CC1"], ["C(=O)O", "C(=O)OC", "C(=O)N", "O"]
    known = [ring + "C" * n + end for ring, n, end in product(rings, range(3), ends)]
    kinds = ["acid" if text.endswith("C(=O)O") else "other" for text in known]
    joblib.dump(skp.GraphClassifier().fit(skp.Graphs.from_smiles(known), kinds), folder / "model.joblib")
    for n in range(3, 7):
        texts = [ring + "C" * n + end for ring, end in product(rings, ends)] + ["C1CC"] * (n == 4)
        pd.DataFrame({"smiles": texts}).to_csv(folder / f"chains{n}.csv", index=False)
    return folder / "model.joblib", str(folder / "*.csv")


def read(pattern: str) -> dd.DataFrame:
    if not {".csv", ".tsv"} & set(suffixes := Path(pattern.lower()).suffixes):
        return dd.read_parquet(pattern)
    # As text, an id such as 007 stays what it is. A compressed file cannot be cut into blocks.
    table = dd.read_csv(
        pattern,
        sep="\t" if ".tsv" in suffixes else ",",
        dtype=str,
        keep_default_na=False,
        skipinitialspace=True,
        blocksize="4MB" if suffixes[-1] in (".csv", ".tsv") else None,
    )
    return table.rename(columns=str.strip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scheduler", nargs="?", help="an address; by default a local cluster is started")
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--library", help="a file, a folder of Parquet files, or a pattern with *")
    parser.add_argument("--smiles", default="smiles", help="the column of SMILES")
    parser.add_argument("--out", help="a new folder that all workers reach; by default a temporary one")
    args = parser.parse_args()
    if (args.model is None) != (args.library is None):
        parser.error("Give both --model and --library, or neither.")
    if args.model is None:
        args.model, args.library = write_demo(Path(tempfile.mkdtemp()))
    out = args.out or tempfile.mkdtemp()

    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(args.scheduler or LocalCluster(n_workers=args.workers, **local)) as client:
        model, library = joblib.load(args.model), read(args.library)
        results = skp.screen(model, library, out, client, smiles=args.smiles, verbose=sys.stdout.isatty())
        print(f"\n{results.head()}\n{len(results)} rows are in {out}.")
        if client.cluster:
            client.cluster.close()


if __name__ == "__main__":
    main()
