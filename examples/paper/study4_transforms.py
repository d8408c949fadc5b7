"""Study 4: does the bound order the point transforms as the gap does?"""

import common
import pandas as pd

args = common.parse(common.parser(__doc__))
configs = [
    {"dataset": dataset, "point_transform": transform, "n_components": 400, "pooling": "max"}
    for dataset in args.datasets
    for transform in ("triangle", "gaussian", "line")
]
frame = common.run_all(common.track, configs, args)
orders = [
    {
        "dataset": dataset,
        **{
            f"order by {column.replace('_', ' ')}": " < ".join(
                group.groupby("point_transform")[column].mean().sort_values().index
            )
            for column in ("bound", "gap", "error_gap")
        },
    }
    for dataset, group in frame.groupby("dataset", sort=False)
]
tables = [
    pd.DataFrame(orders),
    common.correlations(frame, ["dataset"], [("bound", "gap"), ("bound", "error_gap")]),
]
common.report(
    "transforms", args, frame, tables, common.bound_and_gap(frame, ["dataset"], "point_transform", marker="o")
)
