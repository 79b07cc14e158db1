"""The console's server, over real HTTP."""

import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

from posewords.app.console import relay, server
from posewords.app.console.guard import Guard
from posewords.app.console.server import Console
from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer
from posewords.stream import Client, Sender, Service


@contextmanager
def opened(port, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            yield response


def status_of(port, path="/", body=None, **headers):
    with opened(port, path, body, **headers) as response:
        return response.status


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def ask(port, op, **arguments):
    with opened(port, "/api/command", json.dumps({"op": op, **arguments})) as response:
        return strictly(response.read())


@contextmanager
def batches(port):
    with opened(port, "/api/events") as response:
        yield (strictly(line[5:]) for line in response if line.startswith(b"data:"))


def until(stream, topic):
    """The batches up to the first with an event of this topic."""
    taken = []
    while not taken or all(event["topic"] != topic for event in taken[-1]):
        taken.append(next(stream))
    return taken


def link(connected=True, live=True):
    return {"topic": "link", "connected": connected, "live": live}


def test_the_page_comes_with_a_strict_policy_and_only_its_own_files_are_served(console):
    with opened(console.port, "/") as page:
        assert b"<title>posewords" in page.read()
        assert "default-src 'self';" in page.headers["Content-Security-Policy"]
        assert "unsafe" not in page.headers["Content-Security-Policy"]
    with opened(console.port, "/static/main.js") as script:
        assert script.headers.get_content_type() in ("text/javascript", "application/javascript")
    for path in ("/static/../server.py", "/static/%2e%2e/server.py", "/static/"):
        assert status_of(console.port, path) in (403, 404)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Host": "192.0.2.1"},
        {"Host": "[:"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_other_sites_and_hosts_are_refused(console, headers):
    assert status_of(console.port, "/api/events", **headers) == 403
    assert status_of(console.port, "/api/command", '{"op": "freeze"}', **headers) == 403
    assert ask(console.port, "status")["frozen"] is False


def test_its_own_page_is_admitted_also_through_a_tunnel_or_from_a_link(console):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert status_of(console.port, "/api/command", '{"op": "status"}', **tunnel) == 200
    assert status_of(console.port, "/", **{"Sec-Fetch-Site": "cross-site"}) == 200


def test_beyond_loopback_a_token_is_needed_once(service, monkeypatch):
    """The guard is told that it is, but the socket is on loopback."""
    monkeypatch.setattr(server, "Guard", lambda bind, _, port, keyed: Guard(bind, "0.0.0.0", port, keyed))
    with Console({"port": service.port}) as console:
        for path in ("/", "/static/main.js", "/api/events", "/api/clip/1", "/?token=", "/?token=%C3%A9"):
            assert status_of(console.port, path) == 403
        with opened(console.port, "/?" + urlsplit(console.address).query) as response:
            cookie, *attributes = response.headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
        assert status_of(console.port, Cookie=cookie) == 200
        assert status_of(console.port, Cookie=cookie, Host="192.0.2.1:5580") == 200
        assert status_of(console.port, Cookie=cookie, Host="elsewhere.example") == 403
        assert status_of(console.port, Cookie=cookie[:-1]) == 403


def test_bad_commands_are_refused_with_a_reason(console):
    for body, code in {
        b"\xff{": "bad_request",
        b"[" * 100_000: "bad_request",
        b" " * 300_000 + b'{"op": "status"}': "bad_request",
        b"[]": "bad_request",
        b'{"op": ["status"]}': "unknown_op",
        b'{"op": "pose", "pose": null}': "unknown_op",
        b'{"op": "status", "self": 1}': "bad_request",
        b'{"op": "forget", "cluster": 99}': "bad_request",
        b'{"op": "forget", "cluster": 99999999999999999999999}': "bad_request",
        b'{"op": "forget", "cluster": "\\ud800"}': "bad_request",
    }.items():
        with opened(console.port, "/api/command", body) as response:
            reply = strictly(response.read())
        assert (reply["ok"], reply["code"], bool(reply["error"])) == (False, code, True), body[:60]


def test_a_clip_is_thinned_and_rounded_and_its_unseen_joints_are_null(service, console, play):
    frames = synthesize([("wave", 12)], seed=1)
    for frame in frames:
        frame.bodies[0].joints[14] = np.nan
    play(service.port, frames)
    longest = max(ask(console.port, "episodes")["episodes"], key=lambda card: card["seconds"])
    with opened(console.port, f"/api/clip/{longest['id']}") as response:
        clip = strictly(response.read())
    assert 2 < clip["times"][-1] <= 8
    assert len(clip["joints"]) == len(clip["times"]) <= 12 * clip["times"][-1] + 1
    assert all(len(frame) == 15 and frame[14] is None for frame in clip["joints"])
    assert all(value == round(value, 3) for frame in clip["joints"] for value in frame[0])
    assert status_of(console.port, "/api/clip/999") == 404


def test_a_demonstration_holds_up_no_other_command_and_a_long_body_id_survives(service, console):
    body = 72057594037928001  # as a Kinect v2 gives, and JavaScript would round
    frames = iter(synthesize([("wave", 60)], body=body))
    with Sender(service.port) as sender, ThreadPoolExecutor() as pool:
        while not (bodies := ask(console.port, "state")["bodies"]):
            sender.send(next(frames))
        assert bodies[0]["body"] == str(body)
        shown = pool.submit(ask, console.port, "demonstrate", name="waving", seconds=1, body=str(body))
        while not service.runner.waiting:
            assert ask(console.port, "status")["ok"]
            assert not shown.done(), shown.result()
        assert ask(console.port, "status")["ok"]
        assert not shown.done()
        sender.stream(frames)
        assert shown.result()["name"] == "waving"


def test_events_keep_their_order_and_each_batch_has_one_skeleton_and_activity_of_a_body(service, console):
    frames = synthesize([("stand", 4), ("wave", 4), ("sit", 4)], seed=3)
    frames[-1].bodies[0].joints[14] = np.nan
    rare = ["body", "episode", "novel", "end"]
    with batches(console.port) as stream, Client(service.port, topics=rare) as client, Sender(service.port) as sender:
        assert next(stream) == [link()]
        sender.stream(frames)
        taken, direct = until(stream, "end"), list(client.events(until_end=True))
    events = [event for batch in taken for event in batch]
    assert [event["topic"] for event in events if event["topic"] in rare] == [event.topic for event in direct]
    for topic in ("skeleton", "activity"):
        assert max(sum(event["topic"] == topic for event in batch) for batch in taken) == 1
        assert [event for event in events if event["topic"] == topic][-1]["time"] == frames[-1].time
    assert all(event["topic"] != "posture" for event in events)


def test_skeletons_are_published_only_while_a_browser_listens(service, console):
    frames = iter(synthesize([("stand", 60)]))
    with Client(service.port, topics=["activity"]) as client, Sender(service.port) as sender:

        def a_frame_gives_a_skeleton():
            before = client.status().published.get("skeleton", 0)
            sender.send(next(frames))
            client.receive(wait=5)
            return client.status().published.get("skeleton", 0) > before

        assert not a_frame_gives_a_skeleton()
        with batches(console.port) as stream:
            next(stream)
            assert a_frame_gives_a_skeleton()
        while a_frame_gives_a_skeleton():  # running out of frames fails the test
            pass


def test_a_browser_that_reads_nothing_gets_a_gap_and_costs_others_nothing(service, monkeypatch):
    monkeypatch.setattr(relay, "MAX_BACKLOG", 3)

    async def listen():
        events = relay.Relay({"port": service.port}, live=True)
        with events.listen() as stalled, events.listen() as reading, Sender(service.port) as sender:
            assert strictly(await reading.get()) == [link()]
            for frame in synthesize([("stand", 0.3)]):
                sender.send(frame)
                while '"skeleton"' not in (batch := await reading.get()):
                    assert '"gap"' not in batch
            assert stalled.qsize() <= 3
            assert strictly(stalled.get_nowait()) == [link(), {"topic": "gap"}]

    asyncio.run(listen())


def test_listeners_are_limited(console):
    with ExitStack() as stack:
        for _ in range(server.MAX_LISTENERS):
            assert next(stack.enter_context(batches(console.port)))[0] == link()
        assert status_of(console.port, "/api/events") == 503
        assert ask(console.port, "status")["ok"]


def test_a_console_may_start_before_its_service():
    with Service(port=0) as earlier:
        port = earlier.port
    with Console({"port": port}) as console, batches(console.port) as stream:
        assert ask(console.port, "status")["code"] == "gone"
        assert next(stream) == [link(connected=False)]
        with Service(port=port):
            assert until(stream, "link")[-1][0] == link()
            assert ask(console.port, "status")["ok"]


def test_a_port_in_use_is_named(service, console):
    with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{console.port}: .*in use"):
        Console({"port": service.port}, port=console.port)


def test_the_console_of_serve_is_on_its_port_plus_3_and_dies_with_it(start):
    process, address = start("serve", "--port", 0, "--console")
    port = urlsplit(address).port
    with Client(port - 3) as client:
        assert ask(port, "status")["instance"] == client.instance
    process.kill()
    assert "Traceback" not in process.stderr.read()  # which ends when the console has let go of the pipe too
    with socket.create_server(("127.0.0.1", port)):
        pass


def test_a_model_file_is_opened_and_changes_to_it_are_kept(start, play, tmp_path):
    path = tmp_path / "home.db"
    missing = subprocess.run([sys.executable, "-m", "posewords.app", "console", "--model", path], capture_output=True)
    assert (missing.returncode, b"no such model" in missing.stderr, path.exists()) == (2, True, False)
    with Model(path, write=True) as model, Service(Recognizer(model), port=0) as service:
        play(service.port, synthesize([("wave", 4)]))
    process, address = start("console", "--model", path, "--console-port", 0)
    port = urlsplit(address).port
    with batches(port) as stream:
        assert next(stream) == [link(live=False)]
        assert ask(port, "name", cluster=1, name="waving")["ok"]
        process.terminate()
        assert process.wait() == 0
    with Model(path) as model:
        assert model.clusters()[0].name == "waving"
