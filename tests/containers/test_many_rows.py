"""Work that goes through many samples in chunks gives what it gives at once."""

import numpy as np
import scipy.sparse as sp

import sk_perslay as skp
from sk_perslay._core.arrays import appended
from sk_perslay.containers._features import stacked
from sk_perslay.containers._seen import match, seen_in


def test_parts_are_appended_in_order():
    parts = [np.random.default_rng(n).random((n, 2)) for n in (0, 3, 1, 0, 40, 2)]
    (whole,) = appended([part.copy()] for part in parts)
    np.testing.assert_array_equal(whole, np.concatenate(parts))


def test_sparse_and_dense_features_are_joined_and_recognised():
    rng = np.random.default_rng(0)
    counts, dense = rng.poisson(0.1, (20_000, 30)).astype(float), rng.random((20_000, 2))
    joined = stacked([sp.csr_array(counts), dense], 1)
    np.testing.assert_array_equal(joined.toarray(), np.hstack([counts, dense]))
    assert joined.indices.dtype == np.int32
    diagrams, rows = skp.Diagrams._from_features(joined, [("x", 32)]), [0, 8191, 8192, 19_999]
    assert match(diagrams, seen_in(diagrams[rows])).seen[rows].all()
