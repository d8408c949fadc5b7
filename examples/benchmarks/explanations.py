"""Test whether explanations find planted nodes; or, with --molecules, time them and renumber the atoms."""

import argparse
import time

import numpy as np
import pandas as pd
import planted
from shared import print_table
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import sk_perslay as skp

MODELS = {
    "heat kernel and network": lambda seed: make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), skp.PerslayClassifier(random_state=seed)
    ),
    "make_graph_classifier": lambda seed: skp.make_graph_classifier(random_state=seed),
    "GraphClassifier": lambda seed: skp.GraphClassifier(random_state=seed),
}


def planted_aucs(draw, make_model, seed, n_train, n_test):
    """For fresh graphs with the pattern, return the nodes' AUC and whether the model saw it."""
    rng, y = np.random.default_rng(seed), np.arange(n_train) % 2
    model = make_model(seed).fit([draw(rng, bool(label))[0] for label in y], y)
    rows = []
    for graph, nodes in (draw(rng, True) for _ in range(n_test)):
        why = skp.explain_prediction(model, graph)
        scores = why.nodes if why.label == 1 else -why.nodes
        rows.append((roc_auc_score(np.isin(list(graph), nodes), scores), why.label == 1))
    return rows


def planted_rows(args):
    for draw in (planted.cycle, planted.long_cycle, planted.motif):
        for name, make_model in MODELS.items():
            runs = np.array(
                [planted_aucs(draw, make_model, seed, args.train, args.test) for seed in range(args.seeds)]
            )
            aucs, right = runs.transpose(2, 0, 1)
            yield (
                draw.__name__,
                name,
                f"{right.mean():.0%}",
                f"{aucs.mean():.3f}",
                f"{aucs.mean(1).min():.3f}",
            )


def molecule_rows(args):
    from rdkit import Chem

    table, rng = pd.read_csv(args.molecules).sample(frac=1, random_state=0), np.random.default_rng(0)
    molecules, y = [Chem.MolFromSmiles(text) for text in table["smiles"]], table[args.label].to_numpy()
    for name, make_model in MODELS.items():
        model, rows = make_model(0).fit(molecules[args.test :], y[args.test :]), []
        for molecule in molecules[: args.test]:
            order, start = rng.permutation(molecule.GetNumAtoms()).tolist(), time.perf_counter()
            why = skp.explain_prediction(model, molecule)
            seconds = time.perf_counter() - start
            other = skp.explain_prediction(model, Chem.RenumberAtoms(molecule, order))
            moved = np.abs(other.nodes - why.nodes[order]).max() / np.abs(why.nodes).max()
            total = why.base_margin + why.nodes.sum() + sum(why.unplaced.values())
            rows.append((seconds, moved, abs(total - abs(model.decision_function([molecule])[0]))))
        seconds, moved, missed = np.transpose(rows)
        yield (
            name,
            f"{np.median(seconds):.2f}",
            f"{seconds.max():.2f}",
            f"{moved.max():.0e}",
            f"{missed.max():.0e}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--train", type=int, default=400, help="training graphs for each planted pattern")
    parser.add_argument("--test", type=int, default=30, help="graphs to explain for each model")
    parser.add_argument("--molecules", help="a CSV file with the column smiles, such as MoleculeNet's BACE")
    parser.add_argument("--label", default="Class", help="its column with two classes")
    args = parser.parse_args()
    if args.molecules:
        header = ["model", "median s", "longest s", "change on renumbering", "error of the sum"]
        print_table(header, molecule_rows(args))
    else:
        print_table(["pattern", "model", "recognised", "AUC", "worst seed"], planted_rows(args))
