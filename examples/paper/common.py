"""What the studies share: flags, the paper's data split, runs that resume, and output."""

import argparse
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import joblib
import later_setting
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from tqdm.auto import tqdm

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, load_tudataset, make_graph_classification

SETS = ["MUTAG", "DHFR", "PROTEINS", "IMDB-BINARY", "NCI1"]
Rows = list[dict[str, Any]]


def parser(description: str | None, *, has_later: bool = False) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    result.add_argument("--datasets", nargs="+", default=SETS, help="names, or paths of TU zips or folders")
    result.add_argument("--epochs", type=int, default=3000, help="of each fit")
    result.add_argument("--seeds", type=int, default=3, help="each has its own split and initial weights")
    result.add_argument("--device", default="auto", help="cpu or cuda")
    result.add_argument("--jobs", type=int, default=-1, help="runs at a time")
    result.add_argument("--out", type=Path, default=Path("results"), help="for runs, tables and figures")
    result.add_argument("--quick", action="store_true", help="a short trial on generated graphs")
    if has_later:
        result.add_argument("--later", action="store_true", help="the setting of the authors' later paper")
    return result


def parse(arguments: argparse.ArgumentParser) -> argparse.Namespace:
    args = arguments.parse_args(namespace=argparse.Namespace(later=False))
    if args.quick:
        args.datasets, args.epochs, args.seeds, args.jobs = ["generated"], 6, 2, 1
    (args.out / "runs").mkdir(parents=True, exist_ok=True)
    return args


def load(dataset: str) -> tuple[skp.Graphs, np.ndarray]:
    if dataset == "generated":
        return make_graph_classification(120, random_state=0)
    return (load_tudataset if Path(dataset).exists() else fetch_tudataset)(dataset, return_X_y=True)


def heat_time(dataset: str) -> float:
    return 0.1 if Path(dataset).stem in ("MUTAG", "PROTEINS") else 10.0


def transforms_for(dataset: str, later: bool) -> list[str]:
    """The paper leaves out the triangle on its two smallest sets."""
    return ["gaussian"] if later or Path(dataset).stem in ("MUTAG", "DHFR") else ["gaussian", "triangle"]


def gaps_for(later: bool) -> list[str]:
    return ["gap", "error_gap", "margin_gap"] if later else ["gap", "error_gap"]


@functools.lru_cache(1)
def inputs(dataset: str, later: bool) -> tuple[skp.Diagrams, np.ndarray]:
    X, y = load(dataset)
    steps = later_setting.steps(X) if later else skp.make_paper_classifier(heat_time(dataset))[:-1]
    return steps.fit_transform(X), y


def prepare(
    dataset: str, seed: int, later: bool, **params: Any
) -> tuple[Any, skp.Diagrams, np.ndarray, list[np.ndarray]]:
    """Return the classifier, the diagrams, the labels and a stratified 80/10/10 split."""
    diagrams, y = inputs(dataset, later)
    model = later_setting.classifier(seed) if later else skp.make_paper_classifier(random_state=seed)[-1]
    train, rest = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=seed)
    valid, test = train_test_split(rest, test_size=0.5, stratify=y[rest], random_state=seed)
    return model.set_params(**params), diagrams, y, [train, valid, test]


def track(dataset: str, seed: int, n_records: int = 1, **params: Any) -> Rows:
    """Train once, and return the bound and the gap at ``n_records`` evenly spaced epochs."""
    model, diagrams, y, (train, _, test) = prepare(dataset, seed, **params)
    every = max(1, model.max_epochs // n_records)
    tracker = skp.BoundTracker(every, eval_set=(diagrams[test], y[test]))
    model.set_params(callbacks=[*(model.callbacks or ()), tracker])
    rows = []
    for row in model.fit(diagrams[train], y[train]).history_:
        if row["epoch"] % every == 0:
            kept = {
                key: row[key]
                for key in ("epoch", "beta", "w_norm", "margin_loss", "train_error", "eval_error")
            }
            kept.update(bound=np.exp(row["log_bound"]), spectral_norm=max(row["spectral_norms"]))
            kept.update(
                gap=row["eval_error"] - row["margin_loss"], error_gap=row["eval_error"] - row["train_error"]
            )
            rows.append({**kept, "margin_gap": row["eval_margin_loss"] - row["margin_loss"]})
    return rows


def _run_once(function: Callable[..., Rows], config: dict[str, Any], args: argparse.Namespace) -> Rows:
    path = args.out / "runs" / f"{function.__name__}-{joblib.hash((json.dumps(config), args.epochs))}.json"
    if not path.exists():
        rows = function(**config, max_epochs=args.epochs, device=args.device)
        path.with_suffix(".part").write_text(json.dumps(rows))
        path.with_suffix(".part").replace(path)
    return [
        {**config, "dataset": Path(config["dataset"]).stem, **row} for row in json.loads(path.read_text())
    ]


def run_all(function: Callable[..., Rows], configs: Rows, args: argparse.Namespace) -> pd.DataFrame:
    """Run each configuration with each seed, unless an earlier call saved that run."""
    calls = [
        joblib.delayed(_run_once)(function, {**c, "seed": s, "later": args.later}, args)
        for c in configs
        for s in range(args.seeds)
    ]
    results = joblib.Parallel(n_jobs=args.jobs, return_as="generator", batch_size=1)(calls)
    return pd.DataFrame([row for rows in tqdm(results, total=len(calls), unit="run") for row in rows])


def spread(values: pd.Series, digits: int = 2) -> str:
    """Write the mean and deviation over seeds. Undefined correlations (with a constant) are left out."""
    known = values.dropna()
    if known.empty:
        return "undefined"
    note = f" ({len(known)} seeds)" if len(known) < len(values) else ""
    return f"{known.mean():.{digits}f} ± {known.std(ddof=min(1, len(known) - 1)):.{digits}f}{note}"


def correlations(frame: pd.DataFrame, by: list[str], pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """Correlate within each seed's rows, and summarise over the seeds."""
    runs, columns = frame.groupby([*by, "seed"], sort=False), {}
    for a, b in pairs:
        for method, title in (("pearson", "Pearson"), ("spearman", "rank")):
            values = runs[[a, b]].corr(method).xs(a, level=-1)[b]
            columns[f"{a}, {b.replace('_', ' ')}: {title}"] = values.groupby(by, sort=False).agg(spread)
    return pd.DataFrame(columns).reset_index()


def bound_and_gap(frame: pd.DataFrame, by: list[str], x: str, **style: Any) -> Any:
    """Draw a panel for each group: the gaps on the left axis, the bound on the right, over seeds."""
    groups = frame.groupby(by, sort=False)
    n_columns = min(len(groups), 4 if len(groups) > 6 else 3)
    n_rows = -(-len(groups) // n_columns)
    figure, axes = plt.subplots(
        n_rows,
        n_columns,
        figsize=(3.6 * n_columns + 1, 2.7 * n_rows + 0.5),
        squeeze=False,
        layout="constrained",
    )
    for ax, (key, group) in zip(axes.flat, groups):
        right, lines = ax.twinx(), []
        for target, column, colour, label in (
            (ax, "gap", "C0", "test error - margin loss"),
            (ax, "error_gap", "C2", "test error - training error"),
            (ax, "margin_gap", "C1", "test - training margin loss"),
            (right, "bound", "C3", "Theorem 1 (right)"),
        ):
            summary = group.groupby(x, sort=False)[column].agg(["mean", "min", "max"])
            lines += target.plot(summary.index, summary["mean"], color=colour, label=label, **style)
            target.fill_between(summary.index, summary["min"], summary["max"], color=colour, alpha=0.15, lw=0)
        ax.set(title=", ".join(key), xlabel=x.replace("_", " "))
        right.set_yscale("log")
        right.tick_params(which="both", colors="C3", labelsize=8)
    for ax in axes.flat[len(groups) :]:
        ax.set_axis_off()
    figure.legend(
        handles=lines, loc="outside lower center", ncols=4, title="mean and range over seeds", frameon=False
    )
    return figure


def report(
    name: str, args: argparse.Namespace, frame: pd.DataFrame, tables: list[pd.DataFrame], figure: Any
) -> None:
    name += "_later" * args.later
    frame.to_csv(args.out / f"{name}.csv", index=False)
    figure.savefig(args.out / f"{name}.png", dpi=80)
    plt.close(figure)
    for table in tables:
        print(table.to_markdown(index=False, disable_numparse=True), end="\n\n")
    print(f"Wrote {args.out / name}.csv and .png")
