"""From two CSV files to a certified model that is saved, reloaded and explained.

The edge file has the columns graph, source and target. The label file has graph and label.
Without arguments, two such files are generated first.
"""

import argparse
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

# Ids are read as text, so that "007" and "NA" stay what they are. pandas finds the separator.
text = {
    "dtype": str,
    "keep_default_na": False,
    "na_values": [""],
    "sep": None,
    "engine": "python",
    "encoding": "utf-8-sig",
}
edges, labels = (pd.read_csv(path, skipinitialspace=True, **text) for path in (args.edges, args.labels))
if not {"graph", "label"} <= set(labels):
    raise SystemExit(f"{args.labels} needs the columns graph and label. It has {list(labels)}.")
# ids= puts the graphs in the order of the labels, and refuses a graph that has no label.
graphs = skp.Graphs.from_edge_table(
    edges, graph="graph", source="source", target="target", ids=labels["graph"]
)

model = skp.CertifiedClassifier(skp.make_graph_classifier(), random_state=0).fit(graphs, labels["label"])
skops.io.dump(model, path := args.out / "model.skops")

ours = [name for name in skops.io.get_untrusted_types(file=path) if name.startswith("sk_perslay.")]
reloaded = skops.io.load(path, trusted=ours)
if reloaded.certificate_ != model.certificate_ or (reloaded.predict(graphs) != model.predict(graphs)).any():
    raise SystemExit("The reloaded model differs from the saved one.")
print(reloaded.certificate_)

plot_explanation(reloaded, graphs[0]).figure.savefig(picture := args.out / "prediction.png")
print(f"Wrote {path}, and {picture} for graph {labels['graph'][0]}")
