import os

import pytest
from hypothesis import settings

from sk_perslay.datasets import make_graph_classification

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def generated():
    return make_graph_classification(200, random_state=0)
