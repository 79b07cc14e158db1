import math
import sqlite3
from contextlib import closing, contextmanager

import pytest
from acting import clip

from posewords.device import synthesize
from posewords.models import ClusterChange, Episode, Model, Novel, Recognizer
from posewords.models.storage import event_log
from posewords.stream import Client, End, Gap, Restart, Sender, Service, ServiceError

RARE = ["episode", "novel"]


@contextmanager
def serving(path, port=0):
    with Model(path, write=True) as model, Service(Recognizer(model), port=port, silence=600) as service:
        yield service


def play(service, frames):
    """The rare events, as a client who is there hears them."""
    with Client(service.port, topics=RARE) as witness:
        service.feed(frames, math.inf)
        return list(witness.events(until_end=True))


def test_a_late_client_gets_what_was_published_even_in_earlier_runs(tmp_path, routine):
    with serving(tmp_path / "model") as first:
        heard = play(first, routine)
    with serving(tmp_path / "model") as second, Client(second.port) as late:
        later = play(second, routine)
        late.forget(1)
        forgotten = ClusterChange(1, "forgotten", None, None)
        assert late.history() == [Restart(first.instance), *heard, Restart(second.instance), *later, forgotten]
        assert late.history("novel") == [event for event in heard + later if isinstance(event, Novel)] != []
        assert late.history(RARE, since=later[0].utc - 1e-3) == later
        assert late.history(RARE, until=later[0].utc - 1e-3) == heard


def test_the_history_is_paged_and_bounded(monkeypatch, routine):
    monkeypatch.setattr(event_log, "MAX_HISTORY", 5)
    with Service(port=0) as service, Client(service.port) as client:
        heard = play(service, routine)
        assert client.history() == heard[-5:] != heard
        first = client.command("history", count=3)
        second = client.command("history", count=3, after=first["next"])
        assert ([len(page["events"]) for page in (first, second)], second["next"]) == ([3, 2], None)
        assert sum(table == "history" for table, _ in service.runner.state.store._waiting) == 5


@pytest.mark.parametrize(
    "query", [{"topics": ["activity"]}, {"count": 501}, {"since": "noon"}, {"published": {"novel": 1}}, {"after": -1}]
)
def test_a_bad_query_names_its_field_and_is_no_bad_frame(service, query):
    with Client(service.port) as client:
        with pytest.raises(ServiceError, match=f"^{next(iter(query))}: expected"):
            client.command("history", **query)
        assert client.status().rejected == 0


def test_a_client_that_was_away_over_restarts_gets_each_event_once(tmp_path, routine, wait_for):
    with serving(tmp_path / "model") as service:
        port, client = service.port, Client(service.port, topics=[*RARE, "status", "end"])
        play(service, routine)
        client.run(until_end=True)
        assert client.missed() == []
    with serving(tmp_path / "model") as elsewhere:  # on another port, so the client hears nothing of it
        unheard = play(elsewhere, routine)
    with client, serving(tmp_path / "model", port) as service:
        wait_for(client, Restart)
        live = play(service, routine)
        assert unheard
        assert [event for event in client.events(until_end=True) if event.topic in RARE] == unheard + live
        assert client.missed() == []


def test_a_gap_is_filled_with_exactly_its_events(service, routine, wait_for):
    with Client(service.port, topics=["episode", "end"]) as client:
        heard = [event for event in play(service, routine) if isinstance(event, Episode)]
        assert client.receive(10) == heard[0]
        for _ in range(2):  # lost on the way
            while client._events.recv_multipart()[0] != b"episode":
                pass
        assert wait_for(client, Gap) == Gap("episode", 2)
        assert client.missed() == heard[1:3]
        assert list(client.events(until_end=True))[:-1] == heard[3:]


def test_erasing_through_a_service_takes_the_open_episode_and_the_history(tmp_path, wait_for):
    frames = synthesize([("stand", 4), ("wave", 4)])
    with serving(tmp_path / "model") as service, Client(service.port) as client, Sender(service.port) as sender:
        for frame in frames:
            sender.send(frame)
        sender.end("another")
        wait_for(client, End)
        reply = client.erase(everything=True)
        assert (reply["episodes"], reply["forgotten"]) == ([1, 2], [1, 2])
        assert (client.history(), client.clusters()) == ([], [])
        assert frames[0].sensor.encode() not in (tmp_path / "model").read_bytes()
        sender.stream(synthesize([("stand", 12)])[len(frames) :])
        assert wait_for(client, Novel).cluster == 3


def test_an_episode_that_a_crash_left_open_ends_in_the_next_run(tmp_path, wait_for):
    with serving(tmp_path / "model") as service, Client(service.port) as client, Sender(service.port) as sender:
        for frame in synthesize([("wave", 3)]):
            sender.send(frame)
        started = wait_for(client, Episode)
        client.teach("sitting", clip("sit"))  # which is answered once everything so far is on disk
        with closing(sqlite3.connect(tmp_path / "model")) as db:
            db.execute("VACUUM INTO ?", (str(tmp_path / "crashed"),))
    for _ in range(2):
        with serving(tmp_path / "crashed") as service, Client(service.port) as client:
            found = [(event.id, event.state, event.reason) for event in client.history("episode")]
        assert found == [(started.id, "started", None), (started.id, "ended", "restart")]
