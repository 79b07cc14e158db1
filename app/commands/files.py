"""Commands that make recordings, and that say what one holds."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ...device import open_source
from ...device.saving import save
from ...device.summary import Summary, summarize
from ..options import common as options
from ..options import playing
from ..output.formatting import count
from ..output.terminal import note, say, say_json

_LISTED = 8  # ids or joints in a line of `info`


@click.command()
@options.out
@click.option("--source", metavar="SOURCE", default="kinect", help="A recording to play, webcam or kinect.")
@click.option("--seconds", type=options.Number(0, min_open=True), help="Stop this long after the first frame.")
@playing.rotating
@options.speed
@options.reading
def record(
    out: Path,
    source: str,
    seconds: float | None,
    rotation: dict[str, Any],
    speed: float,
    reading: dict[str, Any],
) -> None:
    """Record a sensor to an MCAP file, until Ctrl-C."""
    with (
        playing.played(open_source(source, **reading), speed) as frames,
        playing.new_recorder(out, **rotation) as recorder,
    ):
        first = recorder.path
        note(f"Recording {source} to {first}. Ctrl-C stops.")
        for frame in playing.excerpt(frames, {"end": seconds}):
            recorder.write(frame)
    files = first if recorder.path == first else f"{first} up to {recorder.path.name}"
    note(f"Wrote {count(recorder.frames, 'frame')} to {files}." if recorder.frames else "No frame came to be written.")


@click.command()
@click.argument("sources", metavar="FILE...", nargs=-1, required=True)
@options.out
@options.overwrite
@playing.ranging
@options.reading
def convert(
    sources: tuple[str, ...], out: Path, overwrite: bool, part: dict[str, Any], reading: dict[str, Any]
) -> None:
    """Write any recording as OUT.mcap or OUT.csv.

    Several, such as the files of one long recording, are joined in the order given.
    """
    joined = itertools.chain(*[playing.open_recording(name, reading) for name in sources])
    note(f"Wrote {count(save(playing.excerpt(joined, part), out, overwrite=overwrite), 'frame')} to {out}.")


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.as_json("sensor in each file")
@playing.ranging
@options.reading
def info(files: tuple[str, ...], as_json: bool, part: dict[str, Any], reading: dict[str, Any]) -> None:
    """Summarize what recordings hold.

    For each sensor: its layout, axes, people, duration, rate, gaps and unseen joints.
    """
    for file in files:
        source = playing.open_recording(file, reading)
        format = getattr(source, "format", None)
        layout = None if format == "mcap" else getattr(source, "layout", None)  # ours may hold one for each sensor
        for summary in summarize(playing.excerpt(source, part)):
            facts = {"file": file, "format": format, "layout": layout or ", ".join(summary.layouts) or None}
            facts |= {key: getattr(source, key, None) for key in ("axes", "unit")}
            if as_json:
                say_json(facts | asdict(summary))
                continue
            say(file, *(f"  {key:<9} {value}" for key, value in _lines(facts, summary)))


def _lines(facts: dict[str, Any], summary: Summary) -> Iterator[tuple[str, str]]:
    yield "format", facts["format"] or "unknown"
    yield "sensor", summary.sensor
    yield "layout", (facts["layout"] or "none") + (f", with {', '.join(summary.carries)}" if summary.carries else "")
    if facts["axes"]:
        ways = zip("xyz" if facts["unit"] else "xy", facts["axes"].split(","), strict=False)
        unit = f"; a unit is {facts['unit']:.3g} m" if facts["unit"] else ""
        yield "axes", ", ".join(f"{axis} {way}" for axis, way in ways) + f", as the sensor looks{unit}"
    yield "duration", f"{summary.duration:.1f} s, from {summary.start:.1f} s on the sensor's clock"
    yield "frames", f"{summary.frames:,}" + (f", {summary.rate:g} a second" if summary.rate else "")
    gaps = f"{summary.gaps:,}, the longest {summary.longest_gap:g} s" if summary.gaps else "none"
    yield "gaps", gaps + (f"; the clock is set back {count(summary.resets, 'time')}" if summary.resets else "")
    ids = f"{count(len(summary.bodies), 'id')} ({_some([str(id) for id in summary.bodies])})"
    nobody = f"; nobody in {count(summary.empty_frames, 'frame')}" if summary.empty_frames else ""
    yield "people", f"{ids}, at most {summary.most_at_once} at once{nobody}" if summary.bodies else "nobody"
    worst = sorted(summary.unseen.items(), key=lambda item: -item[1])
    yield "unseen", _some([f"{joint} {100 * share:.3g}%" for joint, share in worst]) or "no joints"


def _some(items: list[str]) -> str:
    return ", ".join(items[:_LISTED]) + (f" and {len(items) - _LISTED:,} more" if items[_LISTED:] else "")
