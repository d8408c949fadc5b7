"""What a kernel computes does not depend on which of its callers is compiled first."""

import numba
import numpy as np
import pytest

from sk_perslay._core import jit, simd


@pytest.mark.parametrize("compiled", [jit.kernel, jit.lean_kernel, jit.lean_helper])
def test_a_kernel_keeps_its_arithmetic_under_a_caller_that_reorders(compiled, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    @compiled
    def powers(x):
        simd.store(x, 0, simd.exp2(simd.load(x, 0)))

    x = np.linspace(-5.4, 0, simd.FLOAT_LANES, dtype=np.float32)
    numba.njit(lambda x: powers(x), fastmath=True)(found := x.copy())
    np.testing.assert_allclose(found, np.exp2(x), rtol=1e-6)
