import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import Body, Frame, InputError, open_source, synthesize, together
from posewords.device.formats.plain_csv import write_csv
from posewords.device.formats.table import Table

FRAMES = together(synthesize([("wave", 0.1)]), synthesize([("sit", 0.1)], body=2, at=(1.5, 4)))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("csv") / "kitchen.csv"


@pytest.fixture(scope="module")
def clean(path):
    write_csv(FRAMES, path)
    return path.read_text()


def read(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return list(open_source(path))


def assert_same(frames, expected):
    for frame, wanted in zip(frames, expected, strict=True):
        assert frame.time == pytest.approx(wanted.time, abs=1e-6)
        assert [body.id for body in frame.bodies] == [body.id for body in wanted.bodies]
        np.testing.assert_allclose([b.joints for b in frame.bodies], [b.joints for b in wanted.bodies], atol=1e-4)


def by_row(change):
    return lambda text: "\n".join(",".join(change(line.split(","))) for line in text.splitlines())


def with_cell(text, line, column, value):
    rows = [row.split(",") for row in text.splitlines()]
    rows[line - 1][column] = value
    return "\n".join(map(",".join, rows))


def in_millimetres(text):
    return by_row(lambda row: row if row[0] == "time" else row[:2] + [f"{float(c) * 1000:.1f}" for c in row[2:]])(text)


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": by_row(lambda row: [f'"{cell.replace(".", ",")}"' for cell in row]),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with blanks": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "title": lambda text: 'sep=,\nTake 1, "kitchen\n\n' + text,
    "title in a Windows code page": lambda text: ("Küche\n" + text).encode("cp1252"),
    "empty rows and comments": lambda text: text.replace("\n", "\n\n,,,\n# note\n"),
    "header in words": lambda text: text.replace("_", " ").title(),
    "header as a comment": lambda text: "# " + text,
    "header repeated": lambda text: text.replace("\n0.033333,1", "\n" + text.splitlines()[0] + "\n0.033333,1"),
    "columns reversed": by_row(lambda row: row[::-1]),
    "other columns": by_row(lambda row: ["", *row, "note", ""]),
    "columns like ours": by_row(lambda row: [*(["person", "t", "head_v"] if row[0] == "time" else "789"), *row]),
    "typeset minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "ids as floats": lambda text: text.replace(",1,", ",1.0,").replace(",2,", ",2.000e+00,"),
    "units": lambda text: re.sub(r"(_[xyz])\b", r"\1 (mm)", in_millimetres(text)).replace("time", "Time [s]"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(path, clean, form):
    frames = read(path, SAVED_AS[form](clean))
    assert_same(frames, FRAMES)
    assert frames[0].sensor == "kitchen"


@pytest.mark.parametrize("cell", ["", " ", "NaN", "nan", "NA", "#N/A", "null"])
def test_a_cell_without_a_value_is_an_unseen_joint(path, clean, cell):
    unseen = np.isnan(read(path, with_cell(clean, 2, 3, cell))[0].bodies[0].joints)
    assert unseen[0].all()
    assert unseen.sum() == 3


@pytest.mark.parametrize(
    ("line", "column", "cell", "message"),
    [
        (1, 5, "nek_x", "line 1: the header lacks neck_x"),
        (1, 5, "head_x", "line 1: head_x: expected one such column, got 2"),
        (6, 2, "tall", "line 6: head_x: expected a number, got 'tall'"),
        (6, 2, "inf", "line 6: joints: .* got inf"),
        (6, 2, "1,2", "line 6: expected 47 cells, got 48"),
        (6, 2, '"1', "line 6: expected 47 cells, got 3"),
        (6, 0, "", "line 6: time: expected a number"),
        (6, 0, "0", "line 6: time: expected 0.033333 or later"),
        (6, 1, "", "line 6: body: expected an id"),
        (6, 2, "1" * 100_001, "line 6: expected at most 100,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_reported_with_its_line(path, clean, line, column, cell, message):
    with pytest.raises(InputError, match=f"kitchen.csv, {message}"):
        read(path, with_cell(clean, line, column, cell))


def test_frames_before_a_broken_row_are_delivered(path, clean):
    path.write_text(with_cell(clean, 6, 2, "tall"))
    frames = iter(open_source(path))
    assert_same([next(frames), next(frames)], FRAMES[:2])
    with pytest.raises(InputError, match="line 6"):
        next(frames)


def test_millimetres_are_not_taken_for_metres(path, clean):
    with pytest.raises(InputError, match=r"got a body 1,\d\d\d m tall; try --units mm"):
        read(path, in_millimetres(clean))


def test_without_ids_a_repeated_time_is_a_new_frame_unless_it_is_another_person(path, clean):
    header, first, other, *_ = by_row(lambda row: row[:1] + row[2:])(clean).splitlines()
    frames = read(path, "\n".join([header, first, first]))
    assert [(frame.time, [body.id for body in frame.bodies]) for frame in frames] == [(0, [1]), (0, [1])]
    with pytest.raises(InputError, match="line 3: body: two people"):
        read(path, "\n".join([header, first, other]))


def test_thousands_marks_are_read_where_they_are_unambiguous(path):
    table = Table(path, ";", 1)
    assert table.numbers(1, ["1,234.5", "1.234,5", "1 234", "1,234,567"], "abcd") == [1234.5, 1234.5, 1234, 1234567]
    assert table.numbers(1, ["1,234", "0,5"], "ab") == [1.234, 0.5]
    with pytest.raises(InputError, match="a decimal mark or a thousands mark"):
        table.numbers(1, ["1,234", "0.5", "0.25"], "abc")


def test_a_spreadsheet_would_not_run_an_id(path):
    write_csv([Frame("s", 0, [Body("=1+1", FRAMES[0].bodies[0].joints)])], path)
    assert ",'=1+1," in path.read_text()
    assert next(iter(open_source(path))).bodies[0].id == "=1+1"


IDS = st.integers(-5, 10**17) | st.text("ab,;\"'=é", min_size=1, max_size=4)


@given(st.lists(st.lists(IDS, max_size=3, unique=True), min_size=1, max_size=5), st.booleans(), st.integers(0, 99))
def test_what_is_written_is_read_back(path, people, confident, seed):
    random = np.random.default_rng(seed)

    def body(id):
        joints = np.where(
            random.random((15, 1)) < 0.2, np.nan, FRAMES[0].bodies[0].joints + random.normal(0, 0.05, (15, 3))
        )
        return Body(id, joints, random.random(15) if confident else None)

    frames = [Frame("s", 1.8e9 + index / 30, list(map(body, ids))) for index, ids in enumerate(people)]
    write_csv(iter(frames), path)
    back = list(open_source(path))
    assert_same(back, frames)
    for ours, theirs in zip(*([b for f in each for b in f.bodies] for each in (frames, back)), strict=True):
        assert theirs.confidence == (pytest.approx(ours.confidence, abs=1e-4) if confident else None)


def test_a_table_may_hold_text_with_quotes_and_line_breaks(path):
    path.write_bytes('\ufeffMy papers\r\n\r\nTitle;TEXT\r\nOne;"a; ""b""\r\n\r\n# c"\r\n;\r\n#2;d\r\n'.encode())
    table = next(each for each in Table.possible(path) if "text" in each.header)
    assert table.header == ("title", "text")
    assert list(table.rows()) == [(4, ["One", 'a; "b"\n\n# c']), (8, ["#2", "d"])]
