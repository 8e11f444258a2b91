import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data files, which are not ours to ship."""
    folder = os.environ.get("LOGITBENCH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LOGITBENCH_DATA does not name a folder")
    return Path(folder)


@pytest.fixture(scope="session")
def make_data():
    """Makes noisy labelled rows, about a third of whose entries are zero."""

    def make(n=60, d=5, classes=2, seed=0, sparse=False):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.7)
        y = (X @ rng.normal(size=(d, classes)) / d**0.5 + rng.gumbel(size=(n, classes))).argmax(axis=1)
        y[:classes] = range(classes)
        return (scipy.sparse.csr_array(X) if sparse else X), y

    return make
