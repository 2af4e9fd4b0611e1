import os
from pathlib import Path

import pytest
from hypothesis import settings

from fgray.pipelines.runtime import ray_session

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_ray():
    """One private Ray for all the tests that need one."""
    os.environ.pop("RAY_ADDRESS", None)
    with ray_session():
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FGRAY_DATA")
    if not folder:
        pytest.skip("FGRAY_DATA does not name a folder of real news")
    return Path(folder)
