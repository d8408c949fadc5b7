"""Study 2: do the spectral norms and the bound follow the gap through training?"""

import common
import matplotlib.pyplot as plt

args = common.parse(common.parser(__doc__, has_later=True))
by = ["dataset", "point_transform"]
configs = [
    {"dataset": d, "point_transform": t, "n_records": 100}
    for d in args.datasets
    for t in common.transforms_for(d, args.later)
]
frame = common.run_all(common.track, configs, args)

norms, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for key, group in frame.groupby(by, sort=False):
    ax.plot(group.groupby("epoch")["spectral_norm"].mean(), label=", ".join(key))
ax.set(xlabel="epoch", ylabel="largest spectral norm, mean over seeds")
norms.legend(loc="outside right center", frameon=False)
norms.savefig(args.out / f"norms{'_later' * args.later}.png", dpi=80)

tables = [
    common.correlations(frame, by, [("bound", gap), ("epoch", gap), ("spectral_norm", gap)])
    for gap in common.gaps_for(args.later)
]
common.report("spectral_norm", args, frame, tables, common.bound_and_gap(frame, by, "epoch"))
