import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which are other people's and so not in the repository."""
    folder = os.environ.get("POSEWORDS_DATA")
    if not folder:
        pytest.skip("needs real recordings: set POSEWORDS_DATA to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"POSEWORDS_DATA is not a folder: {folder}")
    return Path(folder).resolve()
