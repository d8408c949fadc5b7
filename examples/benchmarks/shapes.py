"""The graph estimators on neurons, cell patterns and molecules in space, beside what users would pick.

DATA is a folder with shapes/fly_neurons.zip, immune_cells.csv.gz, islets.csv.gz and qm7.npz. Each set is
split into four folds. The peer on the molecules needs DScribe.
"""

import time
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import sem
from shared import parser, print_table, run_all
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold

import sk_perslay as skp

SETS = ["fly neurons", "immune cells", "islets", "orbits", "QM7, 1,500", "QM7, all"]
ROWS = ["graph estimator", "without diagrams", "without positions", "peer"]
OF_POSITIONS = {
    "shape",
    "spacing",
    "ends",
    "branching",
    "label_distances",
    "surroundings",
    "alpha",
    "alpha_by_label",
    "root_diagrams",
}
ELEMENTS = [1, 6, 7, 8, 16]


def neurons(folder: Path) -> tuple[skp.Graphs, np.ndarray]:
    """The cells of the types that have five or more."""
    archive = zipfile.ZipFile(folder / "fly_neurons.zip")
    names = sorted(name for name in archive.namelist() if name.endswith(".swc"))
    counts = Counter(Path(name).parent.name for name in names)
    paths = [zipfile.Path(archive, name) for name in names if counts[Path(name).parent.name] >= 5]
    return skp.Graphs.from_swc(paths), np.array([path.parent.name for path in paths])


def orbits(seed: int) -> tuple[skp.Graphs, np.ndarray]:
    """500 clouds of 1000 points, from the five dynamical systems of examples/orbits.py."""
    r, clouds = np.resize([2.5, 3.5, 4.0, 4.1, 4.3], 500), np.empty((500, 1000, 2))
    x, y = np.random.default_rng(seed).random((2, 500))
    for step in range(1000):
        clouds[:, step, 0] = x = (x + r * y * (1 - y)) % 1
        clouds[:, step, 1] = y = (y + r * x * (1 - x)) % 1
    return skp.Graphs.from_points(clouds), r.astype(str)


@cache
def load(folder: Path, name: str, seed: int) -> tuple[skp.Graphs, np.ndarray, list]:
    donors, splitter = None, StratifiedKFold
    if name == "fly neurons":
        X, y = neurons(folder)
    elif name == "orbits":
        X, y = orbits(seed)
    elif name == "immune cells":
        samples = pd.read_csv(folder / "immune_cells.csv.gz").groupby(["cell_type", "sample"])
        X = skp.Graphs.from_points([cells[["x", "y"]] for _, cells in samples])
        y = np.array([kind for (kind, _), _ in samples])
    elif name == "islets":
        samples = pd.read_csv(folder / "islets.csv.gz").groupby("sample")
        X = skp.Graphs.from_points(*zip(*((cells[["x", "y"]], cells["mark"]) for _, cells in samples)))
        y, donors = samples["label"].first().to_numpy(str), samples["group"].first().to_numpy()
        splitter = StratifiedGroupKFold
    else:
        with np.load(folder / "qm7.npz") as data:
            parts = [np.split(data[key], data["offsets"][1:-1]) for key in ("positions", "numbers")]
            X, y, splitter = skp.Graphs.from_points(*parts), data["pbe0"], KFold
        if name == "QM7, 1,500":
            rows = np.random.default_rng(seed).permutation(len(y))[:1500]
            X, y = X[rows], y[rows]
    return X, y, list(splitter(4, shuffle=True, random_state=seed).split(y, y, donors))


def morphometrics(tree: skp.Graph) -> list[float]:
    """Cable, forks and tips, widths, radii, and the distances from the root with a Sholl profile."""
    points, degrees = tree.positions, np.bincount(tree.edges.ravel())
    straight, path = skp.RootFiltration().transform([tree]).values.T
    ends = np.sort(straight[tree.edges])
    sholl = [((ends[:, 0] < r) & (r <= ends[:, 1])).sum() for r in np.linspace(0, straight.max(), 12)[1:-1]]
    cable = np.linalg.norm(points[tree.edges[:, 0]] - points[tree.edges[:, 1]], axis=1).sum()
    spreads = (straight, path, straight[degrees == 1], tree.node_attributes)
    return [
        *(cable, (degrees > 2).sum(), (degrees == 1).sum(), cable / (degrees != 2).sum()),
        *np.linalg.eigvalsh(np.cov(points.T)),
        *np.concatenate([np.quantile(values, [0.1, 0.5, 0.9, 1]) for values in spreads]),
        *sholl,
    ]


def neighbour_distances(cloud: skp.Graph) -> np.ndarray:
    distances = KDTree(cloud.positions).query(cloud.positions, [2, 3, 6, 11])[0]
    return np.append(np.quantile(distances, np.linspace(0, 1, 11), axis=0), cloud.n_nodes)


def soap(X: skp.Graphs) -> np.ndarray:
    """The sum of the atoms' SOAP vectors, and the count of each element."""
    from ase import Atoms
    from dscribe.descriptors import SOAP

    # The best of five settings, on folds of another seed.
    decay = {"function": "pow", "r0": 1.5, "c": 1, "d": 1, "m": 5}
    describer = SOAP(species=ELEMENTS, r_cut=4.0, n_max=8, l_max=4, sigma=0.3, weighting=decay)
    molecules = (Atoms(molecule.node_labels[:, 0], molecule.positions) for molecule in X)
    return np.array(
        [
            [*describer.create(atoms).sum(0), *100 * np.equal.outer(ELEMENTS, atoms.numbers).sum(1)]
            for atoms in molecules
        ]
    )


@cache
def peer_features(folder: Path, name: str, seed: int) -> np.ndarray:
    X = load(folder, name, seed)[0]
    if name.startswith("QM7"):
        return soap(X)
    if name == "islets":
        kinds = np.unique(X.node_labels)
        return np.array([(cloud.node_labels == kinds).mean(0) for cloud in X])
    return np.array([*map(morphometrics if name == "fly neurons" else neighbour_distances, X)])


def run(folder: Path, name: str, seed: int, fold: int) -> dict[str, float]:
    """Return the accuracy in percent, or the mean absolute error, of each row, and the time of the fit."""
    X, y, folds = load(folder, name, seed)
    (train, test), real = folds[fold], name.startswith("QM7")

    def score(model, X) -> float:
        predictions = model.predict(X[test])
        return np.abs(predictions - y[test]).mean() if real else 100 * np.mean(predictions == y[test])

    start = time.process_time()
    model = (skp.GraphRegressor if real else skp.GraphClassifier)(random_state=0).fit(X[train], y[train])
    found = {"seconds": time.process_time() - start, "graph estimator": score(model, X)}
    inputs = model.pipeline_["inputs"]
    of_diagrams = {channel.partition("__")[0] for channel in inputs.transform(X[:1]).channels}
    for row, dropped in (("without diagrams", of_diagrams), ("without positions", OF_POSITIONS)):
        changes = {f"inputs__{group}": "drop" for group, _ in inputs.transformers_ if group in dropped}
        found[row] = score(clone(model.pipeline_).set_params(**changes).fit(X[train], y[train]), X)
    features = peer_features(folder, name, seed)
    peer = RidgeCV(np.logspace(-8, 2, 21)) if real else RandomForestClassifier(500, random_state=0)
    return found | {"peer": score(peer.fit(features[train], y[train]), features)}


def main() -> None:
    options = parser(__doc__, None)
    options.add_argument("data", type=Path)
    options.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument(
        "--folds", type=int, default=4, choices=range(1, 5), help="how many of the four to run"
    )
    args = options.parse_args()
    calls = [
        (args.data / "shapes", name, args.seed, fold) for name in args.sets for fold in range(args.folds)
    ]
    results = run_all(run, calls, args)

    def cell(name: str, row: str) -> str:
        values = [found[row] for call, found in results.items() if call[1] == name]
        digits = 2 if name.startswith("QM7") and row in ROWS else 1
        error = f" ± {sem(values):.{digits}f}" if len(values) > 1 else ""
        return f"{np.mean(values):.{digits}f}{error}"

    rows = {row: row for row in ROWS} | {"CPU seconds of one fit": "seconds"}
    print("Accuracy in percent; on QM7, the mean absolute error in kcal/mol.\n")
    print_table(
        ["", *args.sets], [[text, *(cell(name, row) for name in args.sets)] for text, row in rows.items()]
    )


if __name__ == "__main__":
    main()
