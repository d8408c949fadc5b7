"""Print the certificates of docs/guarantees.md: the recommended pipeline at delta = 0.05."""

import math

import numpy as np
import shared
from sklearn.model_selection import train_test_split

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset


def certify(dataset: str, method: str) -> list[str]:
    X, y = fetch_tudataset(dataset, return_X_y=True)
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    model = skp.CertifiedClassifier(skp.make_graph_classifier(), method=method, random_state=0)
    whole = model.fit(X, y).certificate_.value
    part = model.fit(train, y_train).certificate_.value
    labels, counts = np.unique(y_train, return_counts=True)
    bounds = [f"{math.ceil(1000 * value) / 1000:.3f}" for value in (whole, part)]
    return [
        *bounds,
        f"{1 - model.score(test, y_test):.3f}",
        f"{np.mean(y_test != labels[counts.argmax()]):.3f}",
    ]


if __name__ == "__main__":
    args = shared.parser(__doc__, shared.SETS).parse_args()
    found = shared.run_all(certify, [(d, m) for d in args.datasets for m in ("holdout", "pac-bayes")], args)
    columns = [
        f"{method}: {what}" for method in ("holdout", "pac-bayes") for what in ("all", "80%", "error on 20%")
    ]
    rows = ([d, *found[d, "holdout"][:3], *found[d, "pac-bayes"]] for d in args.datasets)
    shared.print_table(["", *columns, "majority class: error on 20%"], rows)
