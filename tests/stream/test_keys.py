"""Who may connect. Every socket here is on loopback: binding elsewhere is refused, or else only noted."""

import os
import socket
import stat
import threading
from dataclasses import replace

import pytest
import zmq

from posewords.device import InputError, synthesize
from posewords.stream import Client, Sender, Service, ServiceError, connection, protocol
from posewords.stream.keys import Keys

FRAMES = synthesize([("wave", 1)], seed=1)


@pytest.fixture
def keys(tmp_path):
    """A service's keys that allow `tablet` and no longer `former`, and those of an `other` service."""
    keys = Keys(tmp_path / "robot [1]")
    keys.create()
    keys.add("tablet", tmp_path / "tablet")
    keys.add("former", tmp_path / "former")
    keys.revoke("Former")
    Keys(tmp_path / "other").create()
    return keys


@pytest.fixture
def keyed(keys):
    with Service(port=0, keys=keys.folder, insecure=True) as service:  # keys hold, whatever `insecure` says
        yield service


@pytest.fixture
def bound(monkeypatch):
    """The addresses that would have been bound."""
    addresses, names = [], {"robot.example": "192.0.2.7", "near.example": "127.0.0.2"}
    numeric = socket.gethostbyname

    def note(_context, address, port, _secret):
        addresses.append(address)
        return connection.Listening(port, None, None, None)

    monkeypatch.setattr(connection, "_bind_run", note)
    monkeypatch.setattr(socket, "gethostbyname", lambda name: names.pop(name, None) or numeric(name))
    return addresses


@pytest.mark.parametrize("host", ["0.0.0.0", "", "0", "192.0.2.7", "robot.example"])
def test_a_service_does_not_listen_beyond_loopback_unasked(bound, host):
    with pytest.raises(InputError, match=r"beyond loopback.*--keys.*--insecure"):
        Service(host=host)
    assert bound == []


def test_the_address_that_was_judged_is_the_one_that_is_bound(bound, context, keys):
    connection.listen(context, "near.example", 5577)
    connection.listen(context, "robot.example", 5577, insecure=True)
    connection.listen(context, "", 5577, keys.folder).authenticator.stop()
    assert bound == ["127.0.0.2", "192.0.2.7", "0.0.0.0"]


@pytest.mark.parametrize("who", ["tablet", "robot [1]"])
def test_an_allowed_client_and_the_services_own_folder_use_all_three_sockets(keyed, tmp_path, who):
    with Client(keyed.port, keys=tmp_path / who) as client, Sender(keyed.port, keys=tmp_path / who) as sender:
        sender.stream(FRAMES)
        assert sum(event.topic == "activity" for event in client.events(until_end=True)) == len(FRAMES)
        assert client.status().frames == len(FRAMES)


def test_a_client_without_a_listed_key_gets_nothing_and_changes_nothing(keyed, context, tmp_path):
    def peers(who):
        for offset, kind in enumerate([zmq.DEALER, zmq.PUSH, zmq.SUB]):
            peer = context.socket(kind)
            peer.linger = 0  # or what was refused would wait for ever to be sent
            if who:
                Keys(tmp_path / who).secure(peer)
            peer.connect(f"tcp://127.0.0.1:{keyed.port + offset}")
            yield peer

    def act(who):
        commands, frames, events = peers(who)
        events.subscribe(b"")
        for peer, parts in (
            (commands, [b"", protocol.encode({"op": "freeze"})]),
            (frames, [protocol.encode_frame(FRAMES[0])]),
        ):
            if peer.poll(0, zmq.POLLOUT):  # unless it has been turned away already
                peer.send_multipart(parts, zmq.NOBLOCK)
        return commands, frames, events

    strangers = [act(who) for who in (None, "former", "other")]
    with Client(keyed.port, keys=tmp_path / "tablet", topics=["status"]) as client:
        client.receive(5)
        status = client.receive(5)  # so a whole second of events has passed them by
        assert (status.frozen, status.frames, status.rejected) == (False, 0, 0)
        assert [peer.poll(0) for commands, _, events in strangers for peer in (commands, events)] == [0] * 6

        commands, _frames, events = act("tablet")
        assert commands.poll(5000)
        assert events.poll(5000)
        assert any((each.frozen, each.frames) == (True, 1) for each in (client.receive(5) for _ in range(3)))


@pytest.mark.parametrize("peer", [Client, Sender])
def test_a_refused_client_is_told_why(keyed, service, tmp_path, peer):
    for port, keys, cause in [
        (keyed.port, None, "needs keys: give --keys"),
        (keyed.port, tmp_path / "former", "does not allow the keys in .*former"),
        (keyed.port, tmp_path / "other", "is not the one that the keys in .*other were made for"),
        (service.port, tmp_path / "tablet", "runs without keys"),
    ]:
        with pytest.raises(ServiceError, match=cause) as refusal:
            peer(port, keys=keys)
        assert refusal.value.code == "refused"


def test_the_list_applies_to_new_connections_without_a_restart(keyed, keys, tmp_path, caplog):
    (keys.folder / "allowed" / "broken.key").write_text("public-key")
    keys.revoke("tablet")
    keys.allow("returned", tmp_path / "former" / "client.key_secret")
    with pytest.raises(ServiceError, match="does not allow"):
        Client(keyed.port, keys=tmp_path / "tablet")
    with Client(keyed.port, keys=tmp_path / "former") as returned:
        assert returned.status().frames == 0
    assert "secret" not in (keys.folder / "allowed" / "returned.key").read_text()
    assert "refused a client" in caplog.text
    assert "broken.key: expected a ZeroMQ certificate" in caplog.text


def test_a_revoked_key_ends_its_own_connections_and_no_others(keyed, keys, context, tmp_path):
    def peer(who, offset, kind):
        made = context.socket(kind)
        made.linger = 0
        Keys(tmp_path / who).secure(made)
        monitor = made.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        made.connect(f"tcp://127.0.0.1:{keyed.port + offset}")
        return made, monitor

    def use(who):
        (commands, frames, events), monitors = zip(
            *(peer(who, *each) for each in enumerate([zmq.DEALER, zmq.PUSH, zmq.SUB])), strict=True
        )
        events.subscribe(b"status")
        frames.send(protocol.encode_frame(replace(FRAMES[0], sensor=who)))
        commands.send_multipart([b"", protocol.encode({"op": "status"})])
        assert commands.recv_multipart()
        return events, monitors, (commands, frames)

    idle, idle_monitor = peer("tablet", 0, zmq.DEALER)
    staying, leaving = use(keys.folder.name), use("tablet")
    assert leaving[0].recv_multipart()
    keys.revoke("tablet")
    assert all(monitor.poll(5000) for monitor in leaving[1])
    idle.send_multipart([b"", protocol.encode({"op": "freeze"})])
    assert idle_monitor.poll(5000)
    assert not any(monitor.poll(0) for monitor in staying[1])
    with Client(keyed.port, keys=keys.folder) as client:
        assert not client.status().frozen


def test_a_service_that_stops_or_fails_to_start_leaves_no_authenticator(keys):
    with Service(port=0, keys=keys.folder) as first, pytest.raises(InputError, match="in use"):
        Service(port=first.port, keys=keys.folder)
    assert "AuthenticationThread" not in [type(thread).__name__ for thread in threading.enumerate()]


def test_keys_are_private_and_never_overwritten(keys, tmp_path):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    for attempt, cause in [
        (keys.create, "never overwritten"),
        (lambda: keys.add("new", tmp_path / "tablet"), "never overwritten"),
        (lambda: keys.add("new", keys.folder), "never overwritten"),
        (lambda: keys.add("TABLET", tmp_path / "new"), "allowed already"),
        (lambda: keys.add("../up", tmp_path / "new"), "name: expected"),
        (lambda: keys.allow("twice", tmp_path / "tablet" / "client.key"), "allowed already, as tablet"),
        (lambda: keys.allow("wrong", tmp_path / "tablet" / "service.key"), "got the service's"),
        (lambda: keys.revoke("../service"), "name: expected"),
        (lambda: Service(port=0, keys=tmp_path / "tablet"), "expected a folder with a service's keys"),
        (lambda: Sender(1, keys=tmp_path / "absent"), "expected a folder with a client's keys"),
    ]:
        with pytest.raises(InputError, match=cause):
            attempt()
    assert files() == before
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in before} == {0o600, 0o700}


def test_a_certificate_may_come_back_from_windows(keys, tmp_path):
    text = (tmp_path / "former" / "client.key").read_text()
    (tmp_path / "mailed.key").write_text(text, encoding="utf-8-sig", newline="\r\n")
    keys.allow("mailed", tmp_path / "mailed.key")
    assert f'"{keys.allowed()["mailed"].decode()}"' in text
