"""The report's pictures: stick figures, bars and the timeline. Users' text is escaped where it enters."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from html import escape
from itertools import pairwise

import numpy as np

from ...models.catalog.records import EpisodeRecord
from ...models.explaining.likeliest import Likely
from ..output.formatting import count
from ..output.terminal import plain
from ..output.times import duration

MOST_LANES = 24
_LONGEST_PAUSE = 1800.0  # seconds without an episode, after which a lane starts afresh
_TURN = math.radians(35)  # a three-quarter view shows both reach and spread
# Points 1 and 2 become the middles of the shoulders and of the hips.
_LINES = {"left": [(3, 4, 5), (9, 10, 11)], "rest": [(0, 1, 2), (3, 6, 7, 8), (9, 12, 13, 14)]}


def text(value: object) -> str:
    return escape(plain(value))


def colour(cluster: int) -> str:
    """Style that gives an element its activity's colour. Steps of the golden angle keep near ids apart."""
    return f"--hue:{(110 + 137.508 * cluster) % 360:.0f};--step:{(0, 7, -5)[cluster // 3 % 3]}%"


def bar(share: float) -> str:
    return f'<span class="bar"><i style="width:{share:.1%}"></i></span>'


def stick_figure(posture: Likely) -> str:
    joints = posture.joints
    turn = _TURN if np.nanmax(abs(joints[:, 2])) > 1e-6 else 0  # a flat body is shown as its camera saw it
    x, y = 100 * (joints[:, 2] * math.sin(turn) - joints[:, 0] * math.cos(turn)), -100 * joints[:, 1]
    x -= (np.nanmin(x) + np.nanmax(x)) / 2
    return figure(x, y, min(1, 62 / max(np.nanmax(x), 1), 190 / max(-np.nanmin(y), 1)), f"{posture.share:.0%}")


def figure(x: np.ndarray, y: np.ndarray, scale: float, caption: str) -> str:
    """Joints in centimetres, rightwards from the middle and downwards from the floor."""
    x, y, shapes = scale * x, scale * y, []
    for axis in (x, y):
        axis[1], axis[2] = axis[[3, 6]].mean(), axis[[9, 12]].mean()
    for side, lines in _LINES.items():
        bones = [(a, b) for line in lines for a, b in pairwise(line) if np.isfinite(x[a] + x[b])]
        path = "".join(f"M{x[a]:.0f} {y[a]:.0f}L{x[b]:.0f} {y[b]:.0f}" for a, b in bones)
        shapes.append(f'<path class="{side}" d="{path}"/>')
    if np.isfinite(x[0]):
        shapes.append(f'<circle cx="{x[0]:.0f}" cy="{y[0]:.0f}" r="{10 * scale:.0f}"/>')
    drawing = f'<svg viewBox="-75 -205 150 215" role="img" aria-label="A stick figure">{"".join(shapes)}</svg>'
    return f"<figure>{drawing}<figcaption>{caption}</figcaption></figure>"


def timeline(episodes: Iterable[EpisodeRecord], names: Mapping[int, str | None]) -> str:
    lanes = _lanes(episode for episode in episodes if episode.cluster in names and episode.sensor)
    if not lanes:
        return '<p class="soft">No episodes from a sensor or a recording are stored.</p>'
    more = f'<p class="soft">The latest {MOST_LANES} of {len(lanes):,} stretches.</p>' if lanes[MOST_LANES:] else ""
    return more + "".join(_lane(lane, names) for lane in lanes[-MOST_LANES:])


def _lanes(episodes: Iterable[EpisodeRecord]) -> list[list[EpisodeRecord]]:
    """Each body's stretches. Sensors' clocks are not comparable, and start again with each run."""
    lanes: list[list[EpisodeRecord]] = []
    current: dict[tuple, list[EpisodeRecord]] = {}
    for episode in sorted(episodes, key=lambda episode: episode.id):
        lane = current.get(key := (episode.sensor, episode.body))
        if lane is None or not lane[-1].start < episode.start <= lane[-1].start + lane[-1].seconds + _LONGEST_PAUSE:
            lanes.append(lane := [])
            current[key] = lane
        lane.append(episode)
    return lanes


def _lane(lane: list[EpisodeRecord], names: Mapping[int, str | None]) -> str:
    first, blocks = lane[0], []
    span = max(max(episode.start + episode.seconds for episode in lane) - first.start, 1e-3)
    for episode in lane:
        id, start, width = episode.cluster or 0, episode.start - first.start, episode.seconds / span
        name = names[id]
        hint = text(f"{name or f'Activity {id}'}: {duration(episode.seconds)}, from {duration(start)}")
        caption = text(name) if name and width > 0.08 else id if width > 0.025 else ""
        place = f"{colour(id)};left:{start / span:.2%};width:{width:.2%}"
        blocks.append(f'<a href="#a{id}" title="{hint}" style="{place}">{caption}</a>')
    stored = f"{datetime.fromtimestamp(first.utc, timezone.utc):%Y-%m-%d %H:%M} UTC"
    return (
        f'<div class="lane"><div class="ends"><span>{text(first.sensor)} <small>body {text(first.body)}</small></span>'
        f"<small>{count(len(lane), 'episode')} over {duration(span)} · stored {stored}</small></div>"
        f'<div class="track">{"".join(blocks)}</div></div>'
    )
