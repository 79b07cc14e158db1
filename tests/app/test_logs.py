import logging
import queue
from types import SimpleNamespace

from posewords.app.output import logs


def limited():
    lines = queue.SimpleQueue()
    handler = logs.RateLimited(SimpleNamespace(write=lambda line: lines.put(line.strip())))
    log = logging.Logger("test")
    log.addHandler(handler)
    return log, handler, lines


def test_a_flood_is_counted_and_hides_nothing_else():
    log, handler, lines = limited()
    for number in range(2000):
        log.warning("sensor %d is silent", number)
    log.error("the disk is full")
    handler.close()
    assert [lines.get() for _ in range(lines.qsize())] == [
        *(f"sensor {number} is silent" for number in range(logs.BURST)),
        "the disk is full",
        "held back 1,990 more like: sensor 1999 is silent",
    ]


def test_a_lasting_flood_gets_a_line_for_each_interval_and_a_quiet_one_ends_it(monkeypatch):
    def timer(_seconds, function, arguments):
        return SimpleNamespace(start=lambda: due.append(lambda: function(*arguments)), cancel=lambda: None)

    def interval(messages):
        for _ in range(messages):
            log.warning("100% refused")
        due.pop()()
        return [lines.get() for _ in range(lines.qsize())]

    due = []
    monkeypatch.setattr(logs.threading, "Timer", timer)
    log, _, lines = limited()
    assert interval(12) == ["100% refused"] * 10 + ["held back 2 more like: 100% refused"]
    assert interval(12) == ["held back 12 more like: 100% refused"]
    assert interval(0) == []
    assert interval(2) == ["100% refused"] * 2
    assert due == []
