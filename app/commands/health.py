"""A running service's health, in words and a table."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import click

from ...stream import Client, Status
from ...stream.protocol import event_fields
from ..options import common as options
from ..output.formatting import HEADINGS, count, problems, sensor_cells
from ..output.terminal import say, say_json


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
    say(*_summary(health, f"{client.host}:{client.port}"), "", *_table(health))
    if found := list(problems(health)):
        say("", *found)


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
    rows = [HEADINGS, *(sensor_cells(name, sensor) for name, sensor in status.sensors.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{'<' if n < 2 else '>'}{widths[n]}}" for n, cell in enumerate(row))
