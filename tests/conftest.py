import os
from pathlib import Path

import pytest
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
