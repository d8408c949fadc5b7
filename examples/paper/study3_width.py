"""Study 3: does the bound follow the gap as one hidden layer grows wider?"""

import common

args = common.parse(common.parser(__doc__, has_later=True))
by = ["dataset", "point_transform"]
configs = [
    {"dataset": dataset, "point_transform": transform, "n_layers": 2, "width": width}
    for dataset in args.datasets
    for transform in common.transforms_for(dataset, args.later)
    for width in (32, 64, 128, 256, 512)
]
frame = common.run_all(common.track, configs, args)
table = common.correlations(frame, by, [("bound", gap) for gap in common.gaps_for(args.later)])
common.report("width", args, frame, [table], common.bound_and_gap(frame, by, "width", marker="o"))
