"""The mathematics of the bounds, on numbers and norms, in float64.

The lemmas are those of "How well does Persistent Homology generalize on graphs?". To bound a
fitted model, use `sk_perslay.generalization_bound`.
"""

from ._certificate import clopper_pearson, gibbs_bound, kl_inverse
from ._certificate import hoeffding_bentkus as hoeffding_bentkus
from ._paper import (
    PaperConstants,
    beta_cover,
    beta_range,
    lemma4_output,
    lemma5_change,
    lemma6_change,
    lemma7_kl,
    lemma9_sigma,
    lemma10_log_gap,
    margin_loss,
    margins,
    paper_constants,
    theorem1_log_gap,
)
from ._paper import theorem1 as theorem1
from ._records import Channel as Channel
from ._records import Network as Network
from ._records import PoolingConstants, TransformConstants, WeightConstants
from ._result import Bound, InvalidBoundWarning, VacuousBoundWarning
from ._rigorous import rigorous as rigorous

# What the manual shows. The other names are for the rest of the package.
__all__ = [
    "Bound",
    "InvalidBoundWarning",
    "PaperConstants",
    "PoolingConstants",
    "TransformConstants",
    "VacuousBoundWarning",
    "WeightConstants",
    "beta_cover",
    "beta_range",
    "clopper_pearson",
    "gibbs_bound",
    "kl_inverse",
    "lemma4_output",
    "lemma5_change",
    "lemma6_change",
    "lemma7_kl",
    "lemma9_sigma",
    "lemma10_log_gap",
    "margin_loss",
    "margins",
    "paper_constants",
    "theorem1_log_gap",
]
