"""Events and clusters in words."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ...models.catalog.records import NameSettings
from ...models.events import (
    Activity,
    Anomaly,
    ClusterChange,
    Episode,
    Event,
    Furniture,
    Novel,
    Pointing,
    Posture,
    Presence,
    Unusual,
)
from ...stream.events import End, Gap, Restart, Skeleton, Status
from .terminal import plain

# The topics that tell what happened, without those that come for every frame or second.
_OfBody = Activity | Episode | Pointing | Novel | Unusual | Anomaly | Presence | Furniture | Posture | Skeleton
NOTABLE_TOPICS = tuple(
    kind.topic for kind in (Episode, Pointing, Novel, Unusual, Anomaly, Presence, Furniture, ClusterChange, End)
)
HEADINGS = ("sensor", "state", "frames/s", "latency", "worst", "behind", "last frame", "frames", "dropped", "rejected")


def label(cluster: int | None, name: str | None = None) -> str:
    """What to call an activity."""
    if cluster is None:
        return "unknown"
    return f"activity {cluster}" if name is None else f"{name} (activity {cluster})"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def alarm_in_words(kind: str, description: str, nearest: int | None, name: str | None, difference: str | None) -> str:
    """What set off an alarm."""
    unlike = f"; unlike {label(nearest, name)}: {difference}" if difference and kind == "unfamiliar" else ""
    return f"{'staying down' if kind == 'down' else kind}: {description}{unlike}"


def is_notable(event: Event) -> bool:
    """Whether an event is worth a line. That an episode ended goes without saying if something else says so."""
    if isinstance(event, Episode):
        return event.state == "started"
    return event.topic in NOTABLE_TOPICS


def tell(event: Event, *, sensor: bool = False) -> str:
    """An event as one line, with its sensor's name if asked for."""
    if isinstance(event, _OfBody):
        where = f"{event.sensor}  " if sensor else ""
        return f"{where}{event.time:7.1f} s  body {event.body}  {_of_body(event)}"
    return ("" if sensor else " " * 11) + _of_service(event)


def _of_body(event: Event) -> str:
    match event:
        case Activity():
            return (
                "furniture" if event.furniture else f"{label(event.cluster, event.name)}, novelty {event.novelty:.2f}"
            )
        case Episode(state="started"):
            return f"starts {label(event.cluster, event.name)}: {event.description}"
        case Episode():
            return f"ends {label(event.cluster, event.name)} after {event.time - event.start:.1f} s ({event.reason})"
        case Pointing(pointing=ray):
            yaw, pitch = math.degrees(ray.yaw), math.degrees(math.asin(ray.direction[2]))
            arm = "both arms" if event.side == "both" else f"the {event.side} arm"
            return f"points with {arm} in {label(event.cluster, event.name)}: yaw {yaw:.0f}, pitch {pitch:.0f} degrees"
        case Novel(difference=None):
            return f"NEW {label(event.cluster)}: {event.description}"
        case Novel():
            return f"NEW {label(event.cluster)}, unlike {label(event.nearest)}: {event.difference}"
        case Unusual():
            return f"UNUSUAL {event.kind}: {event.description}"
        case Anomaly():
            return _of_alarm(event)
        case Presence():
            return "appears" if event.state == "appeared" else f"is lost; last seen {event.description}"
        case Furniture():
            return "has never moved, so it is ignored as furniture" if event.furniture else "moves, so it is a person"
        case Posture():
            return event.description
    return event.topic


def _of_alarm(event: Anomaly) -> str:
    if event.state == "ended":
        why = f" ({event.reason})" if event.reason else ""
        return f"alarm {event.id} ends after {event.time - event.start:.1f} s{why}"
    words = alarm_in_words(event.kind, event.description, event.nearest, event.name, event.difference)
    return f"ALARM {event.id}, {words}"


def _of_service(event: Event) -> str:
    match event:
        case ClusterChange(change="merged"):
            return f"{label(event.cluster)} is merged into {label(event.into)}"
        case ClusterChange(change="named", name=None):
            return f"{label(event.cluster)} no longer has a name"
        case ClusterChange(change="named"):
            return f"{label(event.cluster)} is now called {event.name}"
        case ClusterChange():
            return f"{label(event.cluster, event.name)} is {event.change}"
        case End():
            cause = f": {event.error}" if event.error else ""
            return f"{event.sensor} ends after {count(event.frames, 'frame')}{cause}"
        case Status():
            mode = "frozen" if event.frozen else "learning"
            alarms = f", {count(event.unacknowledged, 'alarm')} not acknowledged" * bool(event.unacknowledged)
            frames = f"{count(event.frames, 'frame')}, {event.dropped:,} dropped, {event.rejected:,} rejected"
            return f"{mode}, {frames}{alarms}"
        case Gap():
            return f"missed {count(event.missed, f'{event.of} event')}"
        case Restart():
            return "the service has restarted"
    return event.topic


def sensor_cells(name: str, sensor: dict[str, Any]) -> list[str]:
    """A sensor's row under the HEADINGS."""
    latencies = (f"{1000 * sensor[key]:.2f} ms" if sensor["rate"] else "-" for key in ("latency", "worst_latency"))
    waits = f"{sensor['behind']:.2f} s", f"{sensor['age']:.1f} s ago" if sensor["frames"] else "never"
    counts = (f"{sensor[key]:,}" for key in ("frames", "dropped", "rejected"))
    return [plain(name), sensor["state"], f"{sensor['rate']:.1f}", *latencies, *waits, *counts]


def problems(status: Status) -> Iterator[str]:
    """A line for each thing that is wrong, or last went wrong."""
    if status.save_error:
        yield f"The model is not being saved: {status.save_error}"
    if status.learn_error:
        yield f"The taught names could not be learned: {status.learn_error}"
    if status.recording and status.recording["error"]:
        yield f"Frames are not being recorded: {status.recording['error']}"
    for name, sensor in status.sensors.items():
        if sensor["error"]:
            yield f"Last error of {name}: {sensor['error']}"
        if sensor.get("reconnects"):
            yield f"{name} was opened again {count(sensor['reconnects'], 'time')}."
    errors = [sensor["error"] for sensor in status.sensors.values() if sensor["error"]]
    if status.last_error and not any(status.last_error.endswith(error) for error in errors):
        yield f"Last error: {status.last_error}"


def cluster_table(clusters: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Lines that list clusters, with a column of names if any has one."""
    if not clusters:
        yield "No activities are known yet."
        return
    names = [plain(cluster["name"] or "") for cluster in clusters]
    width = max(len("name"), *map(len, names)) + 2 if any(names) else 0
    yield f"  id  {('name' if width else '').ljust(width)}  seconds  episodes  description"
    for cluster, name in zip(clusters, names, strict=True):
        changed = cluster.get("settings") and settings_in_words(cluster["settings"], only_changed=True)
        settings = f"  [{changed}]" if changed else ""
        figures = f"{cluster['seconds']:9.1f}{cluster['episodes']:10}"
        yield f"{cluster['id']:4}  {name.ljust(width)}{figures}  {cluster['description']}{settings}"


def settings_in_words(settings: dict[str, Any], only_changed: bool = False) -> str:
    """A name's settings, as `posewords configure` takes them."""

    def said(key: str, value: Any) -> str:
        if value is None or isinstance(value, bool):
            return {None: "auto", True: "yes", False: "no"}[value]
        return value if isinstance(value, str) else f"{value:g}" + " s" * (key != "sensitivity")

    shown = [key for key, usual in NameSettings()._asdict().items() if not only_changed or settings[key] != usual]
    return ", ".join(f"{key.replace('_', ' ')} {said(key, settings[key])}" for key in shown)


def reviewed(source: str, review: dict[str, Any]) -> Iterator[str]:
    """Lines that say what was made of an example."""
    yield f"{source}: {review['description']}"
    kept = ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in review.get("kept") or ())
    kind = {"gesture": "a gesture", "lasting": "a lasting activity"}.get(review.get("kind", ""))
    if kept or kind:
        yield f"  Kept {kept or 'it'}" + (f", as {kind}." if kind else ".")
    yield from (f"  Warning: {warning}" for warning in review.get("warnings") or ())
