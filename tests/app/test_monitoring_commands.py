"""The diary and the alarms. These run in this process, since each command would spend a second in loading kernels."""

import csv
import io
import json
import shlex
import shutil
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.app.cli import posewords
from posewords.app.options.moments import moment
from posewords.app.output.times import Span
from posewords.device import Frame, InputError, open_source, save, synthesize
from posewords.models import Model, Recognizer
from posewords.stream import Service

BERLIN = ZoneInfo("Europe/Berlin")
NIGHT = datetime(2023, 10, 28, 23, 59, 50, tzinfo=BERLIN).timestamp()  # the next day has 25 hours
ON = "--zone Europe/Berlin --model home.posewords"
HOSTILE = "=1+1 <b>bold</b>"


def do(line):
    return CliRunner().invoke(posewords, shlex.split(line), catch_exceptions=False)


def ask(line):
    return [json.loads(row) for row in do(f"{line} --json").stdout.splitlines()]


def table(line):
    return list(csv.DictReader(io.StringIO(do(f"{line} --csv").stdout_bytes.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A recording across midnight that ends with a fall and an empty room, and a model that has read it."""
    folder = tmp_path_factory.mktemp("night")
    frames = synthesize([("sit", 14), ("stand", 6), ("fall", 4), ("stand", 6)], fps=15)
    frames += [Frame("synthetic", 30 + n / 2, []) for n in range(21)]
    save([replace(frame, time=NIGHT + frame.time) for frame in frames], folder / "night.csv")
    do(shlex.join(["recognize", str(folder / "night.csv"), "--save", "--model", str(folder / "home.posewords")]))
    return folder


@pytest.fixture
def fall(made, tmp_path, monkeypatch):
    """The id of the fall, in a copy of that folder."""
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copy"))
    [id] = [alarm["id"] for alarm in ask(f"alarms {ON}") if alarm["kind"] == "fall"]
    return id


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("22:00", "7:00", "13 22:00 14 07:00"), ("22:00", "23:30", "13 22:00 13 23:30"),
        ("8:00", "17:00", "14 08:00 14 17:00"), ("8:00", "7:00", "14 08:00 14 07:00"),
        ("Friday", "mon", "10 00:00 14 00:00"), ("last tuesday 9pm", "wednesday", "07 21:00 09 00:00"),
        ("tuesday", "now", "14 00:00 14 09:00"),
    ],
)  # fmt: skip
def test_times_typed_on_a_tuesday_morning(since, until, expected):
    now = datetime(2025, 1, 14, 9, tzinfo=ZoneInfo("Asia/Kolkata"))
    ends = moment(since, now), moment(until, now, end=True, since=since)
    assert " ".join(f"{datetime.fromtimestamp(each, now.tzinfo):%d %H:%M}" for each in ends) == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-3e5, 3e5), st.floats(0, 7), st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "America/Havana"]))
def test_round_steps_cover_any_span(offset, digits, zone):
    span = Span(NIGHT + offset, NIGHT + offset + 10**digits, ZoneInfo(zone))
    steps = span.steps(9)
    assert steps[0] <= span.since < span.until <= steps[-1]
    assert len(steps) <= 13
    assert all(first < second for first, second in pairwise(steps))


def test_two_days_share_what_crosses_midnight_and_one_has_25_hours(fall):
    [first], [second] = (ask(f"diary {day} {ON}") for day in ("2023-10-28", "2023-10-29"))
    assert (first["in_view"], second["in_view"]) == pytest.approx((10, 20), abs=0.2)
    assert second["until"] - second["since"] == 25 * 3600
    said = do(f"diary 2023-10-29 {ON}").stdout
    assert said.startswith("Diary of Sunday 2023-10-29 (CEST to CET)\n")
    assert all(part in said for part in ("fall: ", "Nobody was in view", "A sensor was silent", "00:00:00 CEST to"))
    rows = table(f"diary 2023-10-29 {ON}")
    assert (rows[0]["start"], rows[-1]["end"]) == ("2023-10-29 00:00:00+02:00", "2023-10-30 00:00:00+01:00")
    assert {row["kind"] for row in rows} == {"activity", "alarm", "empty", "silent"}
    spent = sum(float(row["seconds"]) for row in rows if row["kind"] == "activity")
    assert spent + second["unrecognised"] == pytest.approx(second["in_view"], abs=0.02)


@pytest.mark.parametrize("model", ["", "--model home.posewords", "--model home.posewords --frozen"])
def test_a_recording_is_told_of_alone_and_over_its_own_span(fall, model):
    before = Path("home.posewords").read_bytes()
    [diary] = ask(f"diary night.csv {model}")
    assert (diary["since"] - NIGHT, diary["until"] - NIGHT, diary["in_view"]) == pytest.approx((0, 40, 30), abs=0.2)
    assert [alarm["kind"] for alarm in diary["alarms"]].count("fall") == 1
    assert (diary["silent"], Path("home.posewords").read_bytes()) == ([], before)


def test_a_service_answers_as_its_file_does(fall):
    questions = "diary 2023-10-29 --zone europe/berlin", "alarms --unacknowledged", "episodes fall"
    expected = [ask(f"{line} --model home.posewords") for line in questions]
    with Model("home.posewords", write=True) as model, Service(Recognizer(model), port=0) as service:
        assert [ask(f"{line} --port {service.port}") for line in questions] == expected
        assert do(f"alarms acknowledge {fall} --port {service.port}").stdout == "Acknowledged 1 alarm.\n"
    assert fall not in [alarm["id"] for alarm in ask(f"alarms --unacknowledged {ON}")]


def test_a_fall_can_be_found_replayed_and_exported(fall):
    assert fall in [alarm["id"] for alarm in ask(f"episodes fall {ON}")]
    assert do(f"alarms --until 2023-10-27 {ON}").stdout == "No alarm matches.\n"
    replayed = do(f"alarms replay {fall} {ON}").stdout.split("\n\n")[1]
    assert replayed.index("standing") < replayed.index("lying")
    do(f"alarms export {fall} fall.mcap --model home.posewords")
    first, *_, last = open_source("fall.mcap")
    assert NIGHT + 16 < first.utc < NIGHT + 19 < NIGHT + 22 < last.utc
    assert "ALARM" in do("recognize fall.mcap").stdout
    with pytest.raises(InputError, match="`posewords alarms` lists"):
        do(f"alarms replay 9999 {ON}")


def test_a_name_stays_text_in_tables_and_pages(fall):
    do(f"alarms name {fall} '{HOSTILE}' --model home.posewords")
    [row] = [row for row in table(f"alarms {ON}") if row["id"] == str(fall)]
    assert (row["named"], row["normal"], row["start"][-6:]) == (f"'{HOSTILE}", "True", "+02:00")
    for line in (f"diary 2023-10-29 {ON} --page", f"alarms replay {fall} {ON} --page", "report --model home.posewords"):
        do(f"{line} out.html --overwrite")
        page = Path("out.html").read_text(encoding="utf-8")
        assert ("&lt;b&gt;bold" in page, "<b>bold" in page, f'id="alarm{fall}"' in page) == (True, False, True)


def test_episodes_are_exported_with_both_ends_in_a_zone(fall):
    first = table(f"episodes {ON}")[-1]
    assert (first["utc"][:18], first["local_start"][:18]) == ("2023-10-28 21:59:5", "2023-10-28 23:59:5")
    assert (first["local_end"][:17], first["local_end"][-6:]) == ("2023-10-29 00:00:", "+02:00")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("diary someday", "one day such as"), ("diary today --since 1h", "either a DAY"),
        ("diary --zone Mars", "a time zone such as"), ("diary home.posewords", "as --model"),
        ("diary --json --csv", "either --csv"), ("alarms acknowledge", "either an ALARM"),
        ("diary --frozen", "goes with a recording"),
    ],
)  # fmt: skip
def test_an_unclear_question_is_refused(line, cause):
    done = do(f"{line} --model absent")
    assert (done.exit_code, cause in done.stderr) == (2, True)
