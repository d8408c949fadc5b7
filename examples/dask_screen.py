"""Screen a library of molecules on a Dask cluster. For your own files, use ``sk-perslay predict``."""

import tempfile
from itertools import product

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster

import sk_perslay as skp


def molecules(lengths: range) -> list[str]:
    rings, ends = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CC1"], ["C(=O)O", "C(=O)OC", "C(=O)N", "O"]
    return [ring + "C" * n + end for n, ring, end in product(lengths, rings, ends)]


if __name__ == "__main__":
    known = molecules(range(3))
    kinds = ["acid" if smiles.endswith("C(=O)O") else "other" for smiles in known]
    model = skp.GraphClassifier(random_state=0).fit(known, kinds)
    library = dd.from_pandas(pd.DataFrame({"smiles": molecules(range(3, 7))}), npartitions=4)

    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**local) as cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        print(skp.screen(model, library, folder, client, familiarity=True).head().round(2).to_string())
