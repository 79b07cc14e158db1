"""The diary as a function of occurrences, which are made up here. tests/stream/test_alarms.py has real ones."""

import random
import time
from collections import Counter
from datetime import date, datetime, timezone
from itertools import count, pairwise
from zoneinfo import ZoneInfo

import pytest

from posewords.device import InputError
from posewords.models import Model, Teacher
from posewords.models.diary import writing
from posewords.models.diary.days import zone_named
from posewords.models.diary.usual import duration
from posewords.models.occurrences import Alarm, Occurrence

BERLIN, HOUR, IDS = ZoneInfo("Europe/Berlin"), 3600, count(1)
NAMES = SLEEP, EAT, READ, WALK, DANCE = range(1, 6)


def at(day, hour=0, minute=0):
    """In March 2025, when Berlin's clocks went forward on the 30th."""
    return datetime(2025, 3, day, hour, minute, tzinfo=BERLIN).timestamp()


def row(kind, utc, seconds, cluster=None, sensor="hall", body=1, open=False):
    alarm = Alarm("unfamiliar", 2.0, "bent", None, None, None, None, False) if kind == "alarm" else None
    return Occurrence(next(IDS), kind, sensor, body, utc, seconds, open, cluster, False, alarm)


def diary(rows, since, until, now=2e9, **options):
    def read(first, last, kinds):
        chosen = (each for each in rows if kinds is None or each.kind in kinds)
        return [each for each in chosen if each.utc <= last and each.utc + each.seconds >= first]

    records = writing.Records(read, dict(zip(NAMES, ["sleep", "eat", "read", "walk", "dance"], strict=True)), str)
    steps = writing.write_diary(records, since, until, BERLIN, now, **options)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def spent(found):
    totals = {each["cluster"]: each["seconds"] for each in found["activities"]} | {None: found["unrecognised"]}
    return +Counter({cluster: round(1000 * seconds) for cluster, seconds in totals.items()})


def spans(entries):
    return [(each["start"], each["end"]) for each in entries]


def usual_day(day, doing=None, watched=(0, 23)):
    """`doing` gives activities another hour and other minutes, or None."""
    plan = {SLEEP: (4, 180), EAT: (8, 20 + day % 3), READ: (14, 60), WALK: (17, 30)} | (doing or {})
    rows = [row("episode", at(day, when[0]), 60 * when[1], cluster) for cluster, when in plan.items() if when]
    first, last = (at(day, hour) for hour in watched)
    return [row("watch", first, last - first), *(each for each in rows if first <= each.utc < last)]


@pytest.mark.parametrize("seed", range(20))
def test_totals_add_up_to_the_time_in_view_and_adjoining_spans_to_their_union(seed):
    rng, rows = random.Random(seed), []
    for _ in range(60):
        kind = rng.choice(["episode", "episode", "episode", "presence", "watch", "alarm"])
        cluster = rng.choice([None, *NAMES]) if kind in ("episode", "alarm") else None
        when = at(10) + rng.randrange(300) * 60, rng.choice([0, 1, 2, 10, 90]) * 60
        rows.append(row(kind, *when, cluster, rng.choice("ab"), rng.choice([1, "ann"])))
    first, cut, last = (at(10) + 60 * minute for minute in sorted(rng.sample(range(330), 3)))
    cut += rng.random()
    whole, before, after = diary(rows, first, last), diary(rows, first, cut), diary(rows, cut, last)
    assert spent(before) + spent(after) == spent(whole)

    minutes = Counter()  # the same, slowly
    for moment in range(int(first), int(last), 60):
        now = [each for each in rows if each.utc <= moment < each.utc + each.seconds and each.kind != "watch"]
        for person in {(each.sensor, each.body) for each in now if not each.alarm}:
            own = [each for each in now if (each.sensor, each.body) == person and each.cluster]
            top = max(own, key=lambda each: (bool(each.alarm), each.utc, -each.seconds, each.id), default=None)
            minutes[top and top.cluster] += 60_000
    assert spent(whole) == minutes
    for found in whole, before, after:
        assert spent(found).total() == round(1000 * found["in_view"])
        assert sum(each["seconds"] for each in found["people"]) == pytest.approx(found["in_view"])
        drawn = sum(end - start for start, end in spans(found["timeline"]))
        assert drawn + found["unrecognised"] == pytest.approx(found["in_view"], abs=0.01)
        for sensor in "ab":
            quiet = sorted(spans(each for each in found["empty"] + found["silent"] if each["sensor"] == sensor))
            assert all(one[1] <= other[0] for one, other in pairwise(quiet))


def test_a_night_is_cut_at_midnight_and_a_gesture_takes_its_seconds_from_what_it_lies_over():
    rows = [reading := row("episode", at(10, 22), 3 * HOUR, READ), row("episode", at(10, 23), 4, DANCE)]
    rows.append(row("episode", at(10, 12), 60, WALK, sensor=""))  # an example from a file
    evening, night = diary(rows, at(10), at(11)), diary(rows, at(11), at(12))
    assert [(each["name"], each["seconds"], each["count"]) for each in evening["activities"]] == [
        ("read", 2 * HOUR - 4, 1), ("dance", 4, 1)
    ]  # fmt: skip
    assert [each["cluster"] for each in evening["timeline"]] == [READ, DANCE, READ]
    assert (spans(night["timeline"]), night["timeline"][0]["episodes"]) == ([(at(11), at(11, 1))], [reading.id])


def test_an_empty_room_and_a_dead_camera_differ_and_the_future_is_neither():
    rows = [row("watch", at(10), 6 * HOUR), row("presence", at(10, 1), HOUR), row("watch", at(8), 60, sensor="porch")]
    rows.append(row("watch", at(10, 9), HOUR, open=True))
    found = diary(rows, at(10), at(11), now=at(10, 10) + 0.03)
    assert spans(found["empty"]) == [(at(10), at(10, 1)), (at(10, 2), at(10, 6)), (at(10, 9), at(10, 10))]
    assert [each["sensor"] for each in found["silent"]] == ["porch", "hall"]
    assert spans(found["silent"]) == [(at(10), at(10, 10) + 0.03), (at(10, 6), at(10, 9))]
    assert diary(rows, at(10), at(11), sensor="porch")["empty"] == []
    with pytest.raises(InputError, match=r"sensor: expected one of 'hall', 'porch', got 'Hall'"):
        diary(rows, at(10), at(11), sensor="Hall")


@pytest.mark.parametrize("day", [20, 30, 31])
@pytest.mark.parametrize(
    ("doing", "texts"),
    [
        ({}, []),
        ({READ: (14, 70), 9: (20, 0.5)}, []),
        ({EAT: None}, ["eat: none, where 21 min is usual."]),
        ({DANCE: (20, 10)}, ["dance: 10 min, and none in these hours of 7 earlier days."]),
        ({READ: (14, 125)}, ["read: 2 h 5 min, much more than the usual 1 h."]),
        ({WALK: (17, 5)}, ["walk: 5 min, much less than the usual 30 min."]),
        ({EAT: (11, 21)}, ["eat: first at 11:00, much later than the usual 08:00."]),
        (dict.fromkeys(NAMES), ["Time in view: none, where 4 h 51 min is usual."]),
    ],
)
def test_only_real_differences_are_told_also_across_a_change_of_clocks(day, doing, texts):
    rows = [each for earlier in range(day - 7, day) for each in usual_day(earlier)] + usual_day(day, doing)
    found = diary(rows, at(day), at(day, 23, 59))
    assert ([each["text"] for each in found["differences"]], found["usual_days"], found["note"]) == (texts, 7, None)


def test_hours_that_were_not_watched_are_not_compared():
    earlier = [each for day in (16, 17, 18) for each in usual_day(day)] + usual_day(19, watched=(0, 13))
    found = diary(earlier + usual_day(20, watched=(12, 23)), at(20), at(21))
    assert (found["usual_days"], found["differences"], found["activities"][0]["usual_seconds"]) == (3, [], HOUR)
    found = diary(earlier, at(18), at(19))
    assert (found["usual_days"], found["differences"], found["activities"][0]["usual_seconds"]) == (0, [], None)
    assert "watched on 2 of the 7 days before" in found["note"]


def test_a_timeline_past_its_limit_is_refused_but_not_the_totals(monkeypatch):
    monkeypatch.setattr(writing, "MOST_STRETCHES", 3)
    with pytest.raises(InputError, match=r"^timeline: it has over 3 "):
        diary(usual_day(10), at(10), at(11))
    assert len(diary(usual_day(10), at(10), at(11), timeline=False)["activities"]) == 4


def test_days_are_those_of_the_zone():
    ask = Teacher(Model()).diary
    for day, hours in ((date(2025, 3, 30), 23), (date(2025, 10, 26), 25)):
        found = ask(day, zone="europe/berlin")
        assert (found["until"] - found["since"], found["zone"]) == (hours * HOUR, "Europe/Berlin")
    found = ask(datetime(2025, 3, 10, 22), date(2025, 3, 11), zone="Europe/Berlin")
    assert (found["since"], found["until"]) == (at(10, 22), at(12))
    assert ask(until=datetime(2025, 3, 10, 23, tzinfo=timezone.utc), zone="Europe/Berlin")["since"] == at(10)
    assert ask()["since"] == datetime.combine(date.today(), datetime.min.time()).timestamp()


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"zone": "Berlin"}, "zone: expected an IANA"), ({"zone": "Europe"}, "zone: "), ({"zone": ""}, "zone: "),
        ({"since": at(11), "until": at(10)}, "before until"), ({"since": 0}, "at most 366 days"),
        ({"since": 1000 * at(10)}, "since: expected seconds"), ({"since": "today"}, "since: expected a number"),
    ],
)  # fmt: skip
def test_a_bad_question_names_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        Teacher(Model()).diary(**asked)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="sets the process's zone")
@pytest.mark.parametrize(("setting", "hours"), [("Asia/Kolkata", 5.5), ("<+03>-3", 3)])
def test_the_local_zone_is_found_even_without_a_name(setting, hours):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", setting)
        time.tzset()
        try:
            assert datetime.now(zone_named(None)).utcoffset().total_seconds() == hours * HOUR
        finally:
            patch.undo()
            time.tzset()


def test_durations_read_well():
    assert [*map(duration, (0, 0.2, 59.7, 3599, 7500))] == ["0 s", "1 s", "1 min", "1 h", "2 h 5 min"]
