import gc
import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# POSEWORDS_FUZZ=N gives each property N times as many examples, and new ones in each run. See docs/testing.md.
EFFORT = int(os.environ.get("POSEWORDS_FUZZ") or 0)
SLOWEST_FIRST = "test_docs.py", "app", "stream", "fuzz", "models"

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=50 * max(EFFORT, 1), print_blob=True,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("long" if EFFORT else "quick")


def _turn(path):
    """The slowest first, so that no worker ends alone. A larger file of one folder is most often the slower."""
    place = next((n for n, name in enumerate(SLOWEST_FIRST) if name in path.parts[-3:]), len(SLOWEST_FIRST))
    return place, -path.stat().st_size, path


def pytest_collection_modifyitems(items):
    files = {path: _turn(path) for path in {item.path for item in items}}
    items.sort(key=lambda item: files[item.path])
    gc.freeze()  # each full collection would otherwise go through all that the libraries hold
    if EFFORT:
        for item in items:
            item.add_marker(pytest.mark.timeout(240 * EFFORT))


@pytest.fixture(scope="session", autouse=True)
def _data_folder_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POSEWORDS_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("POSEWORDS_POSE_MODEL", "absent.task")  # so that no test downloads it
        yield


@pytest.fixture(autouse=True)
def data_folder(_data_folder_of_shared_fixtures):
    """Where `serve` keeps its default model, in child processes too. It is each test's own, and never the user's."""
    folder = Path(os.environ["POSEWORDS_HOME"], uuid.uuid4().hex)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POSEWORDS_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which are other people's and so not in the repository."""
    folder = os.environ.get("POSEWORDS_DATA")
    if not folder:
        pytest.skip("needs real recordings: set POSEWORDS_DATA to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"POSEWORDS_DATA is not a folder: {folder}")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def _interruptible_children():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
