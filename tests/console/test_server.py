"""The console's server, over real HTTP and WebSockets."""

import asyncio
import itertools
import json
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest

from posewords.app.console import commands, page, relay, server
from posewords.app.console.guard import Guard
from posewords.app.console.server import Console
from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer
from posewords.stream import Client, Service, protocol
from posewords.stream.server import commands as service_commands

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
ROUTES = {"/": 200, "/static/main.js": 200, "/static/core/socket.js": 200, "/api/socket": 101}


@contextmanager
def opened(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET", path, headers=headers | (UPGRADE if path.startswith("/api/socket") else {}))
        with connection.getresponse() as response:
            yield response


def status_of(port, path="/", **headers):
    with opened(port, path, **headers) as response:
        return response.status


class Tab:
    """Does with the WebSocket what the page does."""

    def __init__(self, port):
        self.state, self.changes, self.replies, self._ids = {}, [], {}, itertools.count()
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._open(port))

    async def _open(self, port):
        self._session = aiohttp.ClientSession()
        self._socket = await self._session.ws_connect(f"http://127.0.0.1:{port}/api/socket")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._loop.run_until_complete(self._socket.close())
        self._loop.run_until_complete(self._session.close())
        self._loop.close()

    def write(self, text):
        self._loop.run_until_complete(self._socket.send_str(text))

    def read(self):
        """Takes one message. Once the console has hung up, it gives the code."""
        message = self._loop.run_until_complete(self._socket.receive(timeout=20))
        if message.type is not aiohttp.WSMsgType.TEXT:
            return self._socket.close_code
        told = json.loads(message.data, parse_constant=pytest.fail)
        if "reply" in told:
            self.replies[told["id"]] = told["reply"]
        else:
            self.changes.append(told["changed"])
            self.state = {key: value for key, value in self.state.items() if key not in told["removed"]}
            self.state |= told["changed"]
        return None

    def until(self, holds):
        for _ in range(1000):
            if holds():
                return self
            assert self.read() is None
        pytest.fail(f"still {self.state}")

    def linked(self, link="up"):
        return self.until(lambda: self.state.get("link") == link)

    def hung_up(self):
        return next(filter(None, (self.read() for _ in range(20))))

    def send(self, op, **arguments):
        self.write(json.dumps({"id": (id := next(self._ids)), "request": {"op": op, **arguments}}))
        return id

    def reply(self, id):
        return self.until(lambda: id in self.replies).replies[id]

    def ask(self, op, /, **arguments):
        return self.reply(self.send(op, **arguments))


@pytest.fixture
def tab(console):
    with Tab(console.port) as opened:
        yield opened.linked()


def test_the_page_comes_with_a_strict_policy_and_only_its_own_files_are_served(console):
    with opened(console.port, "/") as index:
        text, policy = index.read().decode(), index.headers["Content-Security-Policy"]
    assert "default-src 'self';" in policy
    assert re.fullmatch(r"script-src 'self' 'sha256-\S{44}'", policy.split("; ")[-1])
    assert "unsafe" not in policy
    for path in re.findall(r'"(?:\./)?(static/[^"]+)"', text):
        with opened(console.port, "/" + path) as file:
            assert file.status == 200
            assert path.endswith(".js") == file.headers.get_content_type().endswith("/javascript")
    for path in ("/static/../server.py", "/static/%2e%2e/server.py", "/static/", "/static/vendor/"):
        assert status_of(console.port, path) in (403, 404)


def test_no_script_of_the_page_turns_text_into_markup():
    own = [path for path in server.STATIC.rglob("*.js") if "vendor" not in path.parts]
    assert own
    assert [path.name for path in own if re.search(r"(?i)(inner|outer|adjacent)html", path.read_text("utf-8"))] == []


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
    for path in ROUTES.keys() - ({"/"} if "Sec-Fetch-Site" in headers else set()):
        assert status_of(console.port, path, **headers) == 403


def test_its_own_page_is_admitted_also_through_a_tunnel_or_from_a_link(console):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert {path: status_of(console.port, path, **tunnel) for path in ROUTES} == ROUTES
    assert status_of(console.port, "/", **{"Sec-Fetch-Site": "cross-site"}) == 200


def test_beyond_loopback_a_token_is_needed_once(service, monkeypatch):
    """The guard is told that it is, but the socket is on loopback."""
    monkeypatch.setattr(server, "Guard", lambda bind, _, port, keyed: Guard(bind, "0.0.0.0", port, keyed))
    with Console({"port": service.port}) as console:
        for path in (*ROUTES, "/api/socket?token=x", "/?token=", "/?token=%C3%A9"):
            assert status_of(console.port, path) == 403
        with opened(console.port, "/?" + urlsplit(console.address).query) as response:
            cookie, *attributes = response.headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
        assert {path: status_of(console.port, path, Cookie=cookie) for path in ROUTES} == ROUTES
        assert status_of(console.port, "/api/socket", Cookie=cookie, Origin="http://127.0.0.1:1") == 403
        assert status_of(console.port, Cookie=cookie, Host="192.0.2.1:5580") == 200
        assert status_of(console.port, Cookie=cookie, Host="elsewhere.example") == 403
        assert status_of(console.port, "/api/socket", Cookie=cookie[:-1]) == 403


def test_pages_get_only_the_chosen_ops_and_bad_commands_are_refused_with_a_reason(tab):
    withheld = set(service_commands.OPS) - set(commands.OPS)
    assert {"erase", "preview_erase", "export_names", "import_names", "teach", "pose", "receipt"} <= withheld
    assert set(commands.QUESTIONS) <= set(service_commands.OPS) - service_commands.CHANGES
    assert set(commands.CHANGES) <= service_commands.CHANGES
    for op in (*withheld, None, ["status"]):
        assert tab.ask(op)["code"] == "unknown_op"
    for op, arguments in (("forget", {"cluster": 99}), ("forget", {"cluster": 10**23}), ("clip", {"episode": []})):
        reply = tab.ask(op, **arguments)
        assert (reply["ok"], reply["code"], bool(reply["error"])) == (False, "bad_request", True)
    tab.write('{"id": -1, "request": {"op": "status", "self": 1}}')
    assert tab.reply(-1)["code"] == "bad_request"


def test_what_no_page_would_send_ends_only_that_connection(console, tab):
    freeze = '{"id": 1, "request": {"op": "freeze"}}'
    deep = '{"id": 1, "request": {"op": ' + "[" * 100_000
    for text in ("{", "[]", '{"request": {}}', '{"id": 1, "request": []}', deep, " " * protocol.MAX_MESSAGE + freeze):
        with Tab(console.port) as other:
            other.linked().write(text)
            assert other.hung_up() in (1003, 1006, 1009)
    assert tab.ask("status")["frozen"] is False


def test_pages_and_their_commands_are_limited(console, tab, camera, monkeypatch):
    monkeypatch.setattr(page, "MAX_WAITING", 1)
    camera.show(synthesize([("stand", 1)]))
    tab.send("demonstrate", name="standing")  # it waits for frames
    assert tab.ask("status")["code"] == "busy"
    with ExitStack() as stack:
        others = [stack.enter_context(Tab(console.port)).linked() for _ in range(page.MAX_PAGES - 1)]
        assert stack.enter_context(Tab(console.port)).hung_up() == 1013
        assert others[-1].ask("status")["ok"]


def test_a_page_gets_the_whole_state_and_then_only_what_changes(console, tab, camera):
    frames = synthesize([("wave", 3)])
    frames[-1].bodies[0].joints[14] = np.nan
    camera.show(frames)
    tab.until(lambda: [body["time"] for body in tab.state["bodies"]] == [frames[-1].time])
    assert tab.state["bodies"][0]["joints"] == [*frames[-1].bodies[0].joints[:14].tolist(), [None] * 3]
    assert "link" not in tab.changes[-1]
    with Tab(console.port) as late:
        late.read()
        assert late.state.keys() == tab.state.keys()
        assert all(late.state[key] == tab.state[key] for key in ("bodies", "episodes", "instance"))


def test_any_change_is_told_to_every_page_and_to_its_author_before_the_reply(service, tab, client, play):
    seen = tab.state["revision"]
    play(service.port, synthesize([("wave", 4), ("sit", 4)]))
    tab.until(lambda: tab.state["revision"] > seen)
    assert tab.state["edits"] == 0
    assert tab.ask("freeze")["ok"]
    assert (tab.state["edits"], tab.state["status"]["frozen"]) == (1, True)
    client.reject(1)  # neither has an event
    tab.until(lambda: tab.state["edits"] == 2)
    client.erase(episodes=[2])
    tab.until(lambda: tab.state["edits"] == 3)


def test_a_clip_is_whole_but_thinned_and_rounded_and_its_unseen_joints_are_null(service, tab, client, play):
    frames = synthesize([("wave", 12)], seed=1)
    for frame in frames:
        frame.bodies[0].joints[14] = np.nan
    play(service.port, frames)
    longest = max(tab.ask("episodes")["episodes"], key=lambda card: card["seconds"])["id"]
    clip = tab.ask("clip", episode=longest)
    assert clip["times"][-1] == pytest.approx(np.ptp(client.clip(longest).times), abs=1 / 12)
    assert len(clip["joints"]) == len(clip["times"]) <= 12 * clip["times"][-1] + 2
    assert all(len(frame) == 15 and frame[14] is None for frame in clip["joints"])
    assert all(value == round(value, 3) for frame in clip["joints"] for value in frame[0])
    assert tab.ask("clip", episode=999)["code"] == "bad_request"


def test_a_demonstration_holds_up_no_other_command_and_a_long_body_id_survives(service, tab, camera):
    body = 72057594037928001  # as a Kinect v2 gives, and JavaScript would round
    frames = synthesize([("wave", 4)], body=body)
    camera.show(frames[:30])
    assert tab.until(lambda: tab.state["bodies"]).state["bodies"][0]["body"] == str(body)
    shown = tab.send("demonstrate", name="waving", seconds=1, body=str(body))
    tab.until(lambda: service.runner.waiting)
    assert tab.ask("status")["ok"]
    assert shown not in tab.replies
    camera.show(frames[30:])
    assert tab.reply(shown)["name"] == "waving"


def test_a_page_that_reads_nothing_holds_up_no_lossless_service_and_costs_it_no_event_for_each_frame(play):
    with Service(port=0, lossless=True) as service, Console({"port": service.port}) as console:
        with Tab(console.port) as idle, Tab(console.port) as reading:
            idle.linked(), reading.linked()
            play(service.port, frames := synthesize([("stand", 4), ("wave", 4), ("sit", 4)] * 3))
            status = reading.ask("status")
            assert not service._publisher.wanted & {"activity", "skeleton", "posture"}
        assert (status["frames"], status["held"], status["published"]["skeleton"]) == (len(frames), 0, 0)


def test_a_console_may_start_before_its_service_and_keeps_no_command_for_it(monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE", 0.5)
    with Service(port=0) as earlier:
        port = earlier.port
    with Console({"port": port}) as console, Tab(console.port) as tab:
        assert tab.linked("down").ask("freeze")["code"] == "gone"
        with Service(port=port):
            assert tab.linked().state["status"]["frozen"] is False
        assert tab.ask("freeze")["code"] == "gone"
        assert "bodies" not in tab.linked("down").state


def test_a_port_in_use_is_named(service, console):
    with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{console.port}: .*in use"):
        Console({"port": service.port}, port=console.port)


def test_the_console_of_serve_is_on_its_port_plus_3_and_dies_with_it(start):
    process, address = start("serve", "--port", 0, "--console")
    port = urlsplit(address).port
    with Client(port - 3) as client, Tab(port) as tab:
        assert tab.linked().state["instance"] == client.instance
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
    with Tab(urlsplit(address).port) as tab:
        assert tab.linked().state["frames"] is False
        assert tab.ask("name", cluster=1, name="waving")["ok"]
        process.terminate()
        assert process.wait() == 0
    with Model(path) as model:
        assert model.clusters()[0].name == "waving"
