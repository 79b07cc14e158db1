import sqlite3
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from posewords.models import Model
from posewords.models.storage.database import uri_of


def test_a_drive_keeps_its_usual_uri():
    assert uri_of(PureWindowsPath(r"C:\my models\a.posewords")) == "file:///C:/my%20models/a.posewords"


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX takes //tmp/a for the local /tmp/a")
def test_sqlite_opens_the_uri_of_a_path_that_names_a_host(tmp_path):
    Model(path := tmp_path / "a #1?.posewords", write=True).close()
    with closing(sqlite3.connect(f"{uri_of(PureWindowsPath(f'/{path}'))}?mode=rw", uri=True)) as database:
        assert database.execute("PRAGMA user_version").fetchone()[0] > 0
