"""No op, frame or route makes the service touch a path of the caller's choosing."""

import inspect
import json
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import quote

import pytest
import zmq

from posewords.app.console.server import Console
from posewords.device import synthesize
from posewords.models import Model, Recognizer
from posewords.models.teaching.operations import OPERATIONS
from posewords.stream import Client, Service, ServiceError, protocol
from posewords.stream.server.commands import OPS

FIELDS = {field for op in OPERATIONS.values() for field in inspect.signature(op).parameters} - {"runner"}
FIELDS |= {"path", "file", "folder", "out", "model", "source", "record", "keys", "config", "features", "request_id"}
NEVER_TEXT = {"like", "since", "until", "state", "ids", "offset", "count", "confidence", "seconds", "step"}
SECRET = "nobody asked for this"


@pytest.fixture
def touched():
    """What Python's audit events say is done with a path that has `chosen` in it. A hook cannot be taken off again."""
    events, listening = [], [True]

    def hook(event, arguments):
        if listening and event.startswith(("open", "os.", "sqlite3.connect", "pathlib.", "shutil.", "subprocess.")):
            events.extend((event, each) for each in arguments if "chosen" in str(each))

    sys.addaudithook(hook)
    yield events
    listening.clear()


def test_a_path_is_only_ever_text(tmp_path, monkeypatch, play, touched):
    def ask(op, **arguments):
        with suppress(ServiceError):
            answers.append(client.command(op, **arguments))
            done.add(op)

    def get(route):
        with closing(HTTPConnection("127.0.0.1", console.port, timeout=20)) as connection:
            connection.request("GET", route)
            response = connection.getresponse()
            answers.append(response.read())
            return response.status

    monkeypatch.chdir(tmp_path)  # so that the paths are short enough to pass for names
    (tmp_path / "chosen.toml").write_text(SECRET)
    assert touched, "the hook should have seen that"
    touched.clear()
    answers, done = [], set()
    with (
        Model("home.posewords", write=True) as model,
        Service(Recognizer(model), port=0) as service,
        Client(service.port, timeout=60) as client,
        Console({"port": service.port}) as console,
        zmq.Context() as context,
        context.socket(zmq.PUSH) as frames,
    ):
        frames.connect(f"tcp://127.0.0.1:{service.port + protocol.FRAMES}")
        play(service.port, synthesize([("wave", 4), ("sit", 4)]))
        client.run(until_end=True)
        for path in ("chosen.toml", "./chosen.csv"):
            for layout in ("body15", path):
                body = {"id": path, "joints": [[0, 1, 2]] * 15}
                frames.send(protocol.encode({"sensor": path, "time": 0, "layout": layout, "bodies": [body]}))
            frames.send(protocol.encode({"sensor": path, "end": True}))
            client.run(until_end=True)
            everywhere = dict.fromkeys(FIELDS, path)
            usable = dict.fromkeys(FIELDS - NEVER_TEXT, path) | {"cluster": 1, "episodes": [1], "episode": 1}
            for op in OPS:
                ask(op, **everywhere)
                own = inspect.signature(OPERATIONS[op]).parameters if op in OPERATIONS else usable
                ask(op, **{key: value for key, value in usable.items() if key in own})  # a change refuses others
            ask("clip", episode=1)  # it takes only one of the two
            ask("clip", take=path)
        assert {"name", "place", "reject", "suggest", "clip", "undo", "status"} <= done
        assert touched == []
        whole = str(tmp_path / "chosen.toml")
        for route in ("/", "/static/", "/static/vendor/", "/api/socket/"):
            for path in (whole, quote(whole, safe=""), "../" * 20 + whole, "%2e%2e/" * 20 + whole):
                assert get(route + path) in (403, 404)
    assert SECRET not in json.dumps(answers, default=repr)
    assert [(path.name, path.read_text()) for path in tmp_path.glob("*chosen*")] == [("chosen.toml", SECRET)]
