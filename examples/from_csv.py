"""From two CSV files to a certified model that is saved, reloaded and explained.

The edge file has the columns graph, source and target. The label file has graph and label.
Without arguments, two such files are generated first.
"""

import argparse
import csv
from pathlib import Path

import pandas as pd
import skops.io

import sk_perslay as skp
from sk_perslay.datasets import make_graph_classification
from sk_perslay.plotting import plot_explanation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("edges", nargs="?", type=Path)
parser.add_argument("labels", nargs="?", type=Path)
parser.add_argument("--out", type=Path, default=Path("results"))
args = parser.parse_args()
if args.edges and not args.labels:
    parser.error("give the label file too")
args.out.mkdir(parents=True, exist_ok=True)

if args.edges is None:
    X, y = make_graph_classification(600, random_state=0)
    args.edges, args.labels = args.out / "edges.csv", args.out / "labels.csv"
    rows = [(f"g{index}", u, v) for index, graph in enumerate(X) for u, v in graph.edges]
    pd.DataFrame(rows, columns=["graph", "source", "target"]).to_csv(args.edges, index=False)
    names = [("short cycles", "long cycles")[label] for label in y]
    pd.DataFrame({"graph": [f"g{index}" for index in range(len(y))], "label": names}).to_csv(
        args.labels, index=False
    )


def read(path, columns):
    # Cells are read as text, so that "007" and "NA" stay what they are. pandas finds the separator.
    text = {"dtype": str, "keep_default_na": False, "skipinitialspace": True, "encoding": "utf-8-sig"}
    try:
        table = pd.read_csv(path, sep=None, engine="python", **text)
    except (ValueError, csv.Error) as error:
        raise SystemExit(f"{path} is not a table with a header, saved as CSV in UTF-8: {error}") from None
    table = table.fillna("").map(str.strip).rename(columns=lambda name: name.strip().lower())
    if not set(columns) <= set(table):
        raise SystemExit(f"The first line of {path} must name the columns {columns}. It has {list(table)}.")
    return table


edges, labels = read(args.edges, ["graph", "source", "target"]), read(args.labels, ["graph", "label"])
labels = labels[(labels != "").any(axis=1)]
if len(unknown := labels[labels["label"].str.fullmatch(r"|NA|(?i:n/a|nan|null|\?|#n/a|#.+[!?])")]):
    raise SystemExit(f"{args.labels} lacks the label of these graphs. Add it, or drop them.\n{unknown}")
# ids= puts the graphs in the order of the labels, and refuses a graph that has no label.
graphs = skp.Graphs.from_edge_table(
    edges, graph="graph", source="source", target="target", ids=labels["graph"]
)
print(graphs, "in the classes", labels["label"].value_counts().sort_index().to_dict())

model = skp.CertifiedClassifier(skp.GraphClassifier(), random_state=0).fit(graphs, labels["label"])
skops.io.dump(model, path := args.out / "model.skops")

ours = [name for name in skops.io.get_untrusted_types(file=path) if name.startswith("sk_perslay.")]
reloaded = skops.io.load(path, trusted=ours)
if reloaded.certificate_ != model.certificate_ or (reloaded.predict(graphs) != model.predict(graphs)).any():
    raise SystemExit("The reloaded model differs from the saved one.")
print(reloaded.certificate_)

plot_explanation(reloaded, graphs[0]).figure.savefig(picture := args.out / "prediction.png")
print(f"Wrote {path}, and {picture} for graph {graphs.ids[0]}")
