"""examples/alarm_monitor.py, run as a user runs it."""

import math
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from posewords.device import synthesize
from posewords.stream import Sender, Service

EXAMPLE = Path(__file__).parents[2] / "examples/alarm_monitor.py"
FALL = synthesize([("stand", 4), ("fall", 4)], seed=1)


@pytest.mark.skipif(sys.platform == "win32", reason="interrupts a process with a signal")
def test_it_reports_an_alarm_that_was_open_its_end_and_one_after_a_restart(monkeypatch):
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 0.1)

    def hear(pattern):
        assert any(re.search(pattern, line) for line in monitor.stdout), pattern

    with Service(port=0, silence=600) as first:
        with Sender(first.port) as sender:
            for frame in FALL:
                sender.send(frame)
        command = [sys.executable, EXAMPLE, "--port", str(first.port)]
        monitor = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        hear(rf"Alarm \d+ \((fall|down)\) at '{FALL[0].sensor}': \w")
        hear("Sensor .* is live")
    with monitor:
        try:
            hear(r"Alarm \d+ ended after \d+ s")
            with Service(port=first.port) as second:
                hear("The service is lost")
                hear("The service is back")
                second.feed(FALL, math.inf)
                hear(r"Alarm \d+ \(fall\)")
        finally:
            monitor.send_signal(signal.SIGINT)
        assert (monitor.communicate()[1], monitor.returncode) == ("", 0)
