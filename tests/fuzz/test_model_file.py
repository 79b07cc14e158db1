"""A damaged model is refused with an InputError, on opening or on use, or else it works."""

import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from acting import stored
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import InputError, synthesize
from posewords.models import Activity, Model, Recognizer, Teacher

from .mutations import damaged, examples, mistyped

FRAMES = synthesize([("wave", 1), ("sit", 1)], fps=10)
PAGE = 4096  # bytes


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model.posewords"


def use(path):
    """Returns how many episodes it holds."""
    before = path.read_bytes()
    try:
        with Model(path) as model:
            events, teacher = list(Recognizer(model).run(FRAMES)), Teacher(model)
            assert all(0 <= event.novelty <= 100 for event in events if isinstance(event, Activity))
            teacher.clusters()
            found = teacher.episodes()["episodes"]
            for id in stored(model):
                teacher.clip(id)
            teacher.undo()
            return len(found)
    finally:
        assert path.read_bytes() == before


def test_the_model_that_is_damaged_below_works(taught, path):
    shutil.copy(taught, path)
    assert use(path) >= 8


@examples(15)
@given(st.data())
def test_damaged_bytes(taught, path, data):
    sound = taught.read_bytes()
    at = PAGE * data.draw(st.integers(0, len(sound) // PAGE - 1)) + data.draw(st.sampled_from([0, PAGE - 400]))
    path.write_bytes(sound[:at] + data.draw(damaged(sound[at : at + 400])) + sound[at + 400 :])
    with suppress(InputError):
        use(path)


@examples(15)
@given(st.data())
def test_a_wrong_cell_or_a_lost_row(taught, path, data):
    """Damage that leaves a sound database."""
    shutil.copy(taught, path)
    with closing(sqlite3.connect(path)) as db, db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        table = data.draw(st.sampled_from([name for name in tables if db.execute(f"SELECT 1 FROM {name}").fetchall()]))
        cursor = db.execute(f"SELECT rowid, * FROM {table}")
        rows, columns = cursor.fetchall(), [column[0] for column in cursor.description]
        row, place = rows[data.draw(st.integers(0, len(rows) - 1))], data.draw(st.integers(1, len(columns) - 1))
        if place == 1:
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", row[:1])
        else:
            db.execute(
                f"UPDATE {table} SET {columns[place]} = ? WHERE rowid = ?", (data.draw(wrong(row[place])), row[0])
            )
    with suppress(InputError):
        use(path)


def wrong(value):
    other = st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=3) | st.binary(max_size=9)
    if isinstance(value, bytes):
        return damaged(value) | other
    return mistyped(value).map(bytes.decode) | other if isinstance(value, str) else other
