"""Print the tables of docs/accuracy.md. Each finished fit is kept, so an interrupted run goes on.

The folder of --data holds NAME.zip of the TU sets, which are downloaded if absent. It may hold
folds/NAME.json, molecules/NAME.csv.gz and mice.zip; sets whose files are absent are left out.
"""

import argparse
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import peers
import problems
import shared
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from tqdm.auto import tqdm

import sk_perslay as skp
from sk_perslay.graph_estimators.inputs import groups_for

OURS, WITHOUT, NETWORK = "graph estimator", "without diagrams", "network"
MIXED = "both, 2 to 1"
TU_PEERS = ["WL subtree", "WL assignment", "GIN"]
# Where all folds would take too long, only the first ones run.
FEWER_FOLDS = {("GIN", "REDDIT-BINARY"): 3}


def models_of(name: str) -> list[str]:
    rivals = ["forest"] if name in problems.MOLECULES else [] if name in problems.NETWORKS else TU_PEERS
    return [OURS, WITHOUT, NETWORK, *rivals]


def n_folds(model: str, name: str) -> int:
    usual = (
        2 if name == "hiv" else 5 if name in problems.MOLECULES else 4 if name in problems.NETWORKS else 10
    )
    return FEWER_FOLDS.get((model, name), usual)


@lru_cache(1)
def prepared(data: Path, name: str, seed: int, model: str | None) -> Any:
    """Return what a model reads of a whole set. No label plays a part in it."""
    X = problems.load(data, name, seed)[0]
    if model == "forest":
        return peers.fingerprints(X, descriptors=name != "hiv")
    if model in ("WL subtree", "WL assignment"):
        return peers.wl_kernels(X, assignment=model == "WL assignment")
    return skp.Graphs.from_smiles(X) if name in problems.MOLECULES else X


def estimator(model: str, X: skp.Graphs, y: np.ndarray, *, real: bool) -> Any:
    if model == NETWORK:
        pipeline = skp.make_graph_classifier(random_state=0)
        if real:
            settings = pipeline[-1].get_params().items()
            wanted = skp.PerslayRegressor().get_params()
            pipeline.steps[-1] = (
                "regressor",
                skp.PerslayRegressor(**{k: v for k, v in settings if k in wanted}),
            )
        return pipeline
    ours = (skp.GraphRegressor if real else skp.GraphClassifier)(random_state=0)
    if model == OURS:
        return ours
    head = (skp.PerslayKernelRegressor if real else skp.PerslayKernelClassifier)(random_state=0)
    groups = [(name, step) for name, step in groups_for(X, None) if "diagrams" not in name]
    return make_pipeline(skp.ChannelUnion(groups), head)


def predict(data: Path, name: str, model: str, seed: int, fold: int) -> np.ndarray:
    """Return labels, values or probabilities for a test fold."""
    _, y, folds = problems.load(data, name, seed)
    (train, test), real = folds[fold], name in problems.REAL_TARGETS
    X = prepared(data, name, seed, model if model in ("forest", *TU_PEERS) else None)
    if model == "forest":
        found = peers.forest(X, y, train, test, real=real)
    elif model in TU_PEERS:
        found = (peers.gin if model == "GIN" else peers.kernel_svm)(X, y, train, test)
    else:
        fitted = estimator(model, X, y, real=real).fit(X[train], y[train])
        found = fitted.predict(X[test])[:, None] if real else fitted.predict_proba(X[test])
        if name in problems.MOLECULES and not real:
            found = np.column_stack([part[:, 1] for part in (found if y.ndim == 2 else [found])])
    return found


def path_of(args: argparse.Namespace, name: str, model: str, fold: int) -> Path:
    return args.cache / f"{name} {model} {args.seed} {fold}.npz"


def run(args: argparse.Namespace, name: str, model: str, fold: int) -> None:
    warnings.simplefilter("ignore")
    found = predict(args.data, name, model, args.seed, fold)
    partial = path_of(args, name, model, fold).with_suffix(".part.npz")
    np.savez(partial, **{model: found})
    partial.replace(path_of(args, name, model, fold))


def results(args: argparse.Namespace, name: str, model: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the truth and the predictions of each finished fold."""
    if model == MIXED:
        pairs = zip(results(args, name, OURS), results(args, name, NETWORK))
        return [(y, (2 * ours + net) / 3) for (y, ours), (_, net) in pairs]
    _, y, folds = problems.load(args.data, name, args.seed)
    paths = [path_of(args, name, model, fold) for fold in range(n_folds(model, name))]
    kept = [(y[test], np.load(path)) for (_, test), path in zip(folds, paths) if path.exists()]
    if name not in problems.MOLECULES and model not in TU_PEERS:
        kept = [(np.searchsorted(np.unique(y), truth), file) for truth, file in kept]
    return [(truth, file[model]) for truth, file in kept]


def known_targets(y: np.ndarray, found: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(a[~np.isnan(a)], b[~np.isnan(a)]) for a, b in zip(y.reshape(len(y), -1).T, found.T)]


def score(name: str, y: np.ndarray, found: np.ndarray) -> float:
    """Return the RMSE, the mean AUC over the targets, or the accuracy in %."""
    if name in problems.REAL_TARGETS:
        return np.sqrt(np.mean((found[:, 0] - y) ** 2))
    if name in problems.MOLECULES:
        return np.mean([roc_auc_score(*pair) for pair in known_targets(y, found)])
    return 100 * np.mean((found if found.ndim == 1 else found.argmax(1)) == y)


def calibration_error(name: str, y: np.ndarray, found: np.ndarray) -> float:
    """Return the mean gap between stated and observed frequency, over ten bins of equal size."""
    pairs = known_targets(y, found) if name in problems.MOLECULES else [(found.argmax(1) == y, found.max(1))]
    bins = [np.array_split((happened - stated)[stated.argsort()], 10) for happened, stated in pairs]
    return np.mean([abs(gaps.mean()) for target in bins for gaps in target])


def log_loss(name: str, y: np.ndarray, found: np.ndarray) -> float:
    if name not in problems.MOLECULES:
        return -np.log(found[np.arange(len(y)), y]).mean()
    return np.mean([-np.log(np.where(a, b, 1 - b).clip(1e-15)).mean() for a, b in known_targets(y, found)])


def print_tables(args: argparse.Namespace, names: list[str], title: str, digits: int) -> None:
    models = models_of(names[0])
    found = {m: [results(args, name, m) for name in names] for m in (*models[:3], MIXED, *models[3:])}
    scores, calibrations = [], []
    for model, sets in found.items():
        values = [[score(name, *fold) for fold in folds] for name, folds in zip(names, sets)]
        cells = [cell(v, len(ours), digits) for v, ours in zip(values, found[OURS])]
        alike = [np.mean(v or np.nan) for name, v in zip(names, values) if name not in problems.REAL_TARGETS]
        scores.append([model, *cells, f"{np.mean(alike or np.nan):.{digits + 1}f}"])
        if model in (OURS, NETWORK, "forest"):
            errors = [
                "{:.3f} ({:.3f})".format(
                    *(
                        measure(name, *map(np.concatenate, zip(*folds)))
                        for measure in (calibration_error, log_loss)
                    )
                )
                if folds and name not in problems.REAL_TARGETS
                else ""
                for name, folds in zip(names, sets)
            ]
            calibrations.append([model, *errors])
    shared.print_table([title, *names, "mean"], scores)
    shared.print_table(["calibration error (log loss)", *names], calibrations)
    for peer in models[3:]:
        gaps = [
            np.mean([score(name, *a) - score(name, *b) for a, b in zip(ours, theirs)] or np.nan)
            for name, ours, theirs in zip(names, found[OURS], found[peer])
        ]
        print(f"Minus {peer}, on its folds:", ", ".join(f"{n} {g:+.{digits}f}" for n, g in zip(names, gaps)))
    print()


def cell(values: list[float], n_expected: int, digits: int) -> str:
    if len(values) < max(n_expected, 2):
        return f"{np.mean(values):.{digits}f} ({len(values)})" if values else "not run"
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.{digits}f}"


def is_available(data: Path, name: str) -> bool:
    if name in problems.MOLECULES:
        return (data / "molecules" / f"{name}.csv.gz").exists()
    return not name.startswith("mice") or (data / "mice.zip").exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = [*problems.TU_SETS, *problems.MOLECULES, *problems.NETWORKS]
    parser.add_argument("--datasets", nargs="+", default=everything, help="also any other TU set")
    parser.add_argument("--methods", nargs="*", choices=[*models_of("MUTAG"), "forest"], help="default: all")
    parser.add_argument("--folds", nargs="+", type=int, default=range(10), help="run only these, from 0")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("results/accuracy"),
        help="keeps finished fits; empty it when the library changes",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    names = [name for name in args.datasets if is_available(args.data, name)]
    if absent := [name for name in args.datasets if name not in names]:
        print(f"Left out, since {args.data} lacks their files: {absent}\n")
    calls = [
        joblib.delayed(run)(args, name, model, fold)
        for name in names
        for model in models_of(name)
        for fold in range(n_folds(model, name))
        if fold in args.folds and (args.methods is None or model in args.methods)
        if not path_of(args, name, model, fold).exists()
    ]
    list(tqdm(joblib.Parallel(args.jobs, return_as="generator")(calls), total=len(calls), unit="fit"))
    others = [*problems.MOLECULES, *problems.NETWORKS]
    for chosen, title, digits in (
        ([name for name in names if name not in others], "accuracy, %", 1),
        ([name for name in names if name in problems.MOLECULES], "AUC or RMSE", 3),
        ([name for name in names if name in problems.NETWORKS], "accuracy, %", 1),
    ):
        if chosen:
            print_tables(args, chosen, title, digits)


if __name__ == "__main__":
    main()
