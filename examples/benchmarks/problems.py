"""The data sets of the accuracy benchmark, and their folds."""

import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedKFold

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset

TU_SETS = "MUTAG DHFR IMDB-BINARY PROTEINS NCI1 ENZYMES DD REDDIT-BINARY Mutagenicity ER_MD".split()  # noqa: SIM905
MOLECULES = ["bace", "bbbp", "tox21", "hiv", "esol", "lipo"]
NETWORKS = ["mice", "mice, aligned", "correlations", "moved modules, aligned"]
REAL_TARGETS = ("esol", "lipo")

Folds = list[tuple[np.ndarray, np.ndarray]]


@cache
def tu_set(data: Path, name: str, seed: int) -> tuple[skp.Graphs, np.ndarray, Folds]:
    """With seed 0, the test rows in ``folds/NAME.json`` replace the ten stratified folds."""
    X, y = fetch_tudataset(name, data_home=data, return_X_y=True)
    if seed == 0 and (path := data / "folds" / f"{name}.json").exists():
        tests = map(np.array, json.loads(path.read_text()))
        return X, y, [(np.setdiff1d(np.arange(len(y)), test), test) for test in tests]
    return X, y, list(StratifiedKFold(10, shuffle=True, random_state=seed).split(y, y))


@cache
def molecules(data: Path, name: str, seed: int) -> tuple[list[str], np.ndarray, Folds]:
    """Five folds of whole Murcko scaffolds: of equal size with seed 0, else drawn at random."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    rdBase.DisableLog("rdApp.*")
    table = pd.read_csv(data / "molecules" / f"{name}.csv.gz")
    parsed = (Chem.MolFromSmiles(smiles) for smiles in table["smiles"])
    scaffolds = pd.Series([None if m is None else MurckoScaffoldSmiles(mol=m) for m in parsed])
    table, splitter = table[scaffolds.notna()], GroupKFold(5, shuffle=seed > 0, random_state=seed or None)
    y = table.drop(columns="smiles").to_numpy(float).squeeze()
    return table["smiles"].tolist(), y, list(splitter.split(y, groups=scaffolds.dropna().to_numpy(str)))


@cache
def official(data: Path, name: str) -> tuple[list[str], np.ndarray, Folds]:
    """The published split: OGB's, or the peptides'. The rows for validation join those for training."""
    table = pd.read_csv(data / "molecules" / f"{name}.csv.gz")
    if "split" in table:
        test = np.flatnonzero(table.pop("split") == "test")
    else:
        test = np.array(json.loads((data / "molecules/ogb_splits.json").read_text())[name]["test"])
    y = table.drop(columns="smiles").to_numpy(float).squeeze()
    return table["smiles"].tolist(), y, [(np.setdiff1d(np.arange(len(y)), test), test)]


def _mice(path: Path) -> tuple[list[np.ndarray], np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        table, matrices = pd.read_csv(archive.open("mice/participants.csv")), []
        for mouse in table["participant_id"]:
            u, v, weight = np.loadtxt(archive.open(f"mice/edgelists/{mouse}_ses-1_dti.edgelist")).T
            matrices.append(matrix := np.zeros((332, 332)))
            matrix[u.astype(int), v.astype(int)] = matrix[v.astype(int), u.astype(int)] = weight
    return matrices, table["genotype"].to_numpy(str)


def _correlations(modules: list[np.ndarray], seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Sixty matrices, each from 100 draws of 30 variables, which correlate by 0.2 within a module."""
    rng, y = np.random.default_rng(seed), np.arange(60) % 2
    draws = [rng.normal(size=(3, 100))[modules[label]] + 2 * rng.normal(size=(30, 100)) for label in y]
    return [np.corrcoef(series) * (1 - np.eye(30)) for series in draws], y


@cache
def networks(data: Path, name: str, seed: int) -> tuple[skp.Graphs, np.ndarray, Folds]:
    """Weighted networks, in four stratified folds."""
    place = np.arange(30)
    if name.startswith("mice"):
        matrices, y = _mice(data / "mice.zip")
    else:
        other = place // 15 if name == "correlations" else (place + 2) % 30 // 10
        matrices, y = _correlations([place // 10, other], seed)
    X = skp.Graphs.from_adjacency(matrices, aligned=name.endswith("aligned"))
    return X, y, list(StratifiedKFold(4, shuffle=True, random_state=seed).split(y, y))


def load(data: Path, name: str, seed: int) -> tuple[skp.Graphs | list[str], np.ndarray, Folds]:
    return (molecules if name in MOLECULES else networks if name in NETWORKS else tu_set)(data, name, seed)
