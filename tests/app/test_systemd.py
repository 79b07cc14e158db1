"""What `serve` tells systemd, heard on a datagram socket of our own."""

import os
import signal
import socket
import sys
import threading
import uuid
from configparser import ConfigParser
from contextlib import suppress
from pathlib import Path

import pytest

from posewords.app import systemd
from posewords.stream import Client, Service

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
VARIABLES = {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"}


@pytest.fixture
def manager(request, tmp_path, monkeypatch):
    """Listens as systemd does, for a watchdog of a tenth of a second."""
    address = f"@posewords-{uuid.uuid4()}" if getattr(request, "param", "") == "abstract" else f"{tmp_path}/n"
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "100000")
    monkeypatch.delenv("WATCHDOG_PID", raising=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(address.replace("@", "\0", address.startswith("@")))
        line.settimeout(60)
        yield line


def waiting(manager):
    heard = []
    manager.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            heard.append(manager.recv(99))
    manager.settimeout(60)
    return heard


@pytest.mark.parametrize("manager", ["abstract"], indirect=True)
def test_serve_says_that_it_is_ready_alive_and_stopping_and_its_children_cannot(manager, serve):
    process, port = serve("--in-memory")
    assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    with Client(port, topics=(), timeout=60) as client:
        client.episodes()  # which a child process answers
    children = [
        pid for file in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in file.read_text().split()
    ]
    assert children
    for child in children:
        assert not VARIABLES & {
            pair.partition("=")[0] for pair in Path(f"/proc/{child}/environ").read_text().split("\0")
        }
    waiting(manager)
    process.send_signal(signal.SIGTERM)
    assert set(iter(lambda: manager.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}
    assert process.wait() == 0


def test_only_a_loop_that_turns_feeds_the_watchdog_and_a_lossless_wait_turns(manager, monkeypatch):
    service, hung, go_on = Service(port=0, lossless=True), threading.Event(), threading.Event()
    monkeypatch.setattr(service._learner, "ready", threading.Event())
    monkeypatch.setattr(service._learner.ready, "set", lambda: None)
    thread = threading.Thread(target=service.run, args=(systemd.Notifier().alive,))
    thread.start()
    try:
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert service._intake.paused
        monkeypatch.setattr(service.runner, "rest", lambda: (hung.set(), go_on.wait()))
        assert hung.wait(60)
        waiting(manager)
        manager.settimeout(0.3)
        with pytest.raises(TimeoutError):
            manager.recv(99)
        manager.settimeout(60)
        go_on.set()
        assert manager.recv(99) == b"WATCHDOG=1"
    finally:
        go_on.set()
        service.stop()
        thread.join()


@pytest.mark.parametrize(
    ("variable", "value", "fed"),
    [
        ("WATCHDOG_PID", "ours", True),
        ("WATCHDOG_PID", "1", False),
        ("WATCHDOG_USEC", "0", False),
        ("WATCHDOG_USEC", "soon", False),
    ],
)
def test_the_watchdog_is_fed_only_if_it_is_ours(manager, monkeypatch, variable, value, fed):
    monkeypatch.setenv(variable, value.replace("ours", str(os.getpid())))
    systemd.Notifier().alive()
    assert waiting(manager) == [b"READY=1", *[b"WATCHDOG=1"] * fed]
    assert not VARIABLES & os.environ.keys()


def test_it_is_fed_ten_times_in_a_period_and_a_full_queue_holds_nothing_up(manager, monkeypatch, caplog):
    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    notifier = systemd.Notifier()

    def live(seconds):
        for now in seconds:
            monkeypatch.setattr(systemd, "monotonic", lambda now=now: now)
            notifier.alive()
        return waiting(manager)

    assert live(range(30)) == [b"READY=1", *[b"WATCHDOG=1"] * 5]
    assert len(live(range(30, 30_000, 6))) < 4000
    assert len(caplog.records) == 1
    assert live([30_000]) == [b"WATCHDOG=1"]


@pytest.mark.parametrize("address", ["absent", "vsock"])
def test_a_socket_that_cannot_be_reached_costs_one_warning(address, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("NOTIFY_SOCKET", {"absent": f"{tmp_path}/absent", "vsock": "vsock:x"}[address])
    notifier = systemd.Notifier()
    for step in (notifier.alive, notifier.alive, notifier.stopping):
        step()
    assert ["NOTIFY_SOCKET" in record.getMessage() for record in caplog.records] == [True]


@pytest.mark.parametrize("name", ["posewords.service", "posewords-kinect.service"])
def test_the_units_wait_for_readiness_and_restart_a_hung_service(name):
    unit = ConfigParser(strict=False, interpolation=None)
    unit.read(Path(__file__).parents[2] / "docs" / name)
    assert [unit["Service"][key] for key in ("Type", "Restart", "LimitCORE")] == ["notify", "always", "0"]
    assert unit["Service"].getint("WatchdogSec") > 0
