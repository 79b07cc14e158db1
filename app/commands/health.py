"""A running service's health, in words and a table."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import click

from ...stream import Client, Status
from ...stream.protocol import event_fields
from ..options import common as options
from ..output.formatting import count
from ..output.terminal import plain, say, say_json

HEADINGS = ("sensor", "state", "frames/s", "latency", "worst", "behind", "last frame", "frames", "dropped", "rejected")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the whole status as one line of JSON.")
@options.connecting
def status(as_json: bool, address: dict[str, Any]) -> None:
    """Show each sensor's rate, latency, drops and errors.

    Latency runs from taking a frame to publishing its events: the mean and the worst of the last second. `behind` is
    how long frames waited before that.
    """
    with Client(**address, topics=()) as client:
        health = client.status()
    if as_json:
        say_json(event_fields(health) | {"instance": client.instance})
        return
    for line in (*_summary(health, f"{client.host}:{client.port}"), "", *_table(health)):
        say(line)
    if found := list(problems(health)):
        for line in ("", *found):
            say(line)


def cells(name: str, sensor: dict[str, Any]) -> list[str]:
    """A sensor's row under the HEADINGS."""
    latencies = (f"{1000 * sensor[key]:.2f} ms" if sensor["rate"] else "-" for key in ("latency", "worst_latency"))
    waits = f"{sensor['behind']:.2f} s", f"{sensor['age']:.1f} s ago" if sensor["frames"] else "never"
    counts = (f"{sensor[key]:,}" for key in ("frames", "dropped", "rejected"))
    return [plain(name), sensor["state"], f"{sensor['rate']:.1f}", *latencies, *waits, *counts]


def problems(status: Status) -> Iterator[str]:
    """A line for each thing that is wrong, or last went wrong."""
    if status.save_error:
        yield f"The model is not being saved: {status.save_error}"
    if status.recording and status.recording["error"]:
        yield f"The recording has stopped: {status.recording['error']}"
    for name, sensor in status.sensors.items():
        if sensor["error"]:
            yield f"Last error of {name}: {sensor['error']}"
        if sensor.get("reconnects"):
            yield f"{name} was opened again {count(sensor['reconnects'], 'time')}."
    errors = [sensor["error"] for sensor in status.sensors.values() if sensor["error"]]
    if status.last_error and not any(status.last_error.endswith(error) for error in errors):
        yield f"Last error: {status.last_error}"


def _summary(status: Status, address: str) -> Iterator[str]:
    mode = "frozen" if status.frozen else "learning"
    yield f"service    {address}, up {timedelta(seconds=round(status.uptime))}, {mode}, {status.load:.0%} busy"
    yield f"model      {count(status.clusters, 'activity', 'activities')}, {count(status.episodes, 'stored episode')}"
    yield f"frames     {status.frames:,} recognized, {status.dropped:,} dropped, {status.rejected:,} rejected"
    yield f"events     {sum(status.published.values()):,} published, {count(status.stalls, 'stall')} of a subscriber"
    if recording := status.recording:
        yield f"recording  {recording['path']}: {recording['frames']:,} written, {recording['dropped']:,} dropped"


def _table(status: Status) -> Iterator[str]:
    if not status.sensors:
        yield "No sensor has sent a frame."
        return
    rows = [HEADINGS, *(cells(name, sensor) for name, sensor in status.sensors.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{'<' if n < 2 else '>'}{widths[n]}}" for n, cell in enumerate(row))
