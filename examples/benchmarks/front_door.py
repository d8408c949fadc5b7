"""The part of speed.py that times the graph estimators on molecules."""

import argparse
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import problems
from extremes import fresh, made, memory
from joblib.externals.loky import get_reusable_executor
from shared import Rows, timed
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import sk_perslay as skp


@contextmanager
def clock_of_the_head() -> Iterator[list[float]]:
    """Add up the seconds of the process's fits and scores. An earlier version has no such part."""
    seconds = [0.0]

    def clocked(method: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **options: Any) -> Any:
            start, result = time.perf_counter(), method(*args, **options)
            seconds[0] += time.perf_counter() - start
            return result

        return run

    if (module := sys.modules.get("sk_perslay.gaussian_process")) is None:
        yield seconds
        return
    with (
        mock.patch.object(module.Fit, "run", clocked(module.Fit.run)),
        mock.patch.object(module.Process, "scores", clocked(module.Process.scores)),
    ):
        yield seconds


def floor(model: Any, n_fitted: int, n_predicted: int, n_threads: int) -> float:
    """Return the seconds of the head's matrix products and memory traffic alone, at this machine's rates.

    Each similarity is written once and read once, and an overlap reads a byte for each count. A fit
    also factorises and inverts in float32: its support, and for 12 rounds its blocks.
    """
    process = model._head.process
    size, n_targets = process.vectors[0].shape[0], process.n_targets
    basis = 4096 * (n_fitted > size + 4096)
    n_blocks, block = (2, 900) if n_targets == 1 else (2 * n_targets, 600)
    pairs = n_predicted * size or (size**2 + n_blocks * block**2) / 2 + (n_fitted - size) * basis
    width = sum(part.shape[1] for part in process.vectors if isinstance(part, np.ndarray))
    counts = sum(part.nnz for part in process.vectors if not isinstance(part, np.ndarray)) / size
    solving = len(process.solutions) * (size**3 + basis * (size**2 + 2 * basis * n_fitted + basis * size))
    solving = 0 if n_predicted else solving + 12 * n_blocks * block**3
    with threadpool_limits(n_threads):
        square, source, cached = np.ones((2000, 2000), np.float32), np.ones(2**24), np.ones(2**14)
        rate = 2 * 2000**3 / timed(np.dot, square, square)[0]
    stream, near = (
        n_threads * 2 * part.nbytes / timed(np.copyto, part.copy(), part, repeats=9)[0]
        for part in (source, cached)
    )
    traffic = 16 * len(model.group_names_) / stream + counts / near
    return (4 * pairs * width + solving) / rate + pairs * traffic


def _fit(name: str, X: Any, y: np.ndarray, n_jobs: int) -> tuple[Any, dict[str, float]]:
    made(name).fit(X[:100], y[:100] if y.ndim == 1 else np.arange(100) % 2).predict(X[:9])
    with clock_of_the_head() as head:
        seconds, model = timed(made(name, n_jobs).fit, X, y, repeats=1)
    return model, {"fit": seconds, "head": head[0], "floor": head[0] and floor(model, len(X), 0, n_jobs)}


def _lipo(data: Path) -> dict[str, float]:
    smiles, y, ((train, test), *_) = problems.load(data, "lipo", 0)
    X = skp.Graphs.from_smiles(smiles)
    model, found = min(
        (_fit("GraphRegressor", X[train], y[train], 1) for _ in range(2)), key=lambda pair: pair[1]["fit"]
    )
    found["predict"] = timed(model.predict, X[test])[0] / len(test)
    with clock_of_the_head() as head:
        model.predict(X[test])
    found["stored"] = len(pickle.dumps(model))
    if head[0]:
        found |= {
            "predict head": head[0] / len(test),
            "predict floor": floor(model, 0, len(test), 1) / len(test),
        }
        library = smiles * 2
        for n_jobs in (1, 2):
            found[f"smiles {n_jobs}"] = timed(model.set_params(n_jobs=n_jobs).predict, library, repeats=2)[
                0
            ] / len(library)
    get_reusable_executor().shutdown()  # Or this process would wait for its idle readers.
    return found


def _forest(data: Path) -> float:
    from molecules import forest_on_morgan_counts

    smiles, y, ((train, _), *_) = problems.load(data, "lipo", 0)
    with threadpool_limits(1):
        forest = forest_on_morgan_counts().fit([smiles[row] for row in train], y[train])
        return timed(forest.predict, smiles * 2, repeats=2)[0] / (2 * len(smiles))


def _tox21(data: Path) -> dict[str, float]:
    smiles, y, ((train, test), *_) = problems.load(data, "tox21", 0)
    X = skp.Graphs.from_smiles(smiles)
    model, found = _fit("GraphClassifier", X[train], y[train], 1)
    seconds, probabilities = timed(model.predict_proba, X[test], repeats=1)
    pairs = ((truth, part[:, 1], ~np.isnan(truth)) for truth, part in zip(y[test].T, probabilities))
    score = np.mean([roc_auc_score(truth[known], part[known]) for truth, part, known in pairs])
    return found | {"fit": found["fit"] + seconds, "score": score}


def _peptides(data: Path) -> dict[str, float]:
    smiles, y, ((train, test),) = problems.official(data, "peptides_func")
    reading, X = timed(lambda: skp.Graphs.from_smiles(smiles, n_jobs=2), repeats=1)
    get_reusable_executor().shutdown()
    model, found = _fit("GraphClassifier", X[train], y[train], 2)
    score = average_precision_score(
        y[test], np.column_stack([part[:, 1] for part in model.predict_proba(X[test])])
    )
    return found | {"score": score, "memory": memory(), "reading": reading}


def _hiv(data: Path) -> dict[str, float]:
    smiles, y, _ = problems.load(data, "hiv", 0)
    return _fit("GraphClassifier", skp.Graphs.from_smiles(smiles), y, 2)[1] | {"memory": memory()}


def front_door(args: argparse.Namespace) -> Rows:
    def both(measure: Callable[[Path], dict[str, float]]) -> tuple[dict[str, float], dict[str, float]]:
        if args.baseline is None:
            return fresh(measure, args.data), {}
        ours = fresh(measure, args.data)
        with mock.patch("sys.path", [str(args.baseline), *sys.path]):
            return ours, fresh(measure, args.data)

    def against(name: str, unit: str = "s", factor: float = 1) -> str:
        text = f"{factor * new[name]:.3g} {unit}"
        return f"{text}, {old[name] / new[name]:.1f}x against {factor * old[name]:.3g}" if old else text

    def head(prefix: str = "", unit: str = "s", factor: float = 1) -> str:
        return "; the head {:.3g} {}, its floor {:.2g}".format(
            factor * new[f"{prefix}head"], unit, factor * new[f"{prefix}floor"]
        )

    if "lipo" in args.sets:
        (new, old), forest = both(_lipo), fresh(_forest, args.data)
        one, two = new["smiles 1"], new["smiles 2"]
        yield "`GraphRegressor.fit`, Lipophilicity", against("fit") + head()
        yield "its `predict`, for each molecule", against("predict", "ms", 1e3) + head("predict ", "ms", 1e3)
        yield (
            "from SMILES to a prediction",
            f"{1e3 * one:.2f} ms, {one / forest:.1f} times a forest's {1e3 * forest:.2f}",
        )
        yield "the same with `n_jobs=2`", f"{1e3 * two:.2f} ms, {one / two:.2f}x"
        yield "the stored model", against("stored", "MB", 1e-6)
    if "tox21" in args.sets:
        new, old = both(_tox21)
        yield "Tox21's 12 tasks, a fold", against("fit") + head()
        yield "its mean AUC", f"{new['score']:.3f}" + (f" against {old['score']:.3f}" if old else "")
    if "peptides" in args.sets:
        new, old = fresh(_peptides, args.data), {}
        yield (
            "the peptides' 10 tasks, 2 cores",
            f"{against('fit')} after {new['reading']:.0f} of reading, {new['memory']:.1f} GB{head()}",
        )
        yield "its average precision", f"{new['score']:.3f}"
    if "hiv" in args.sets:
        new, old = both(_hiv)
        yield "all of HIV, 2 cores", against("fit") + head()
        yield "its memory", f"{new['memory']:.1f} GB" + (f" against {old['memory']:.1f}" if old else "")
