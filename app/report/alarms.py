"""Alarms on a page, with stick figures of what happened."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo

import numpy as np

from ...device import InputError
from ...models.episodes import Clip
from ...models.teaching.interface import Reply, Teaching
from ..output.alarms import lasted, standing, what_happened
from ..output.times import local
from .drawing import figure, text
from .frame import framed

MOST_LISTED, MOST_DRAWN = 100, 12
_DRAWN_SECONDS = 4.0  # of each alarm in a list, after its start


def alarm_page(alarm: Reply, clip: Clip, zone: tzinfo | None) -> str:
    key = "<footer>Times count from the start of the alarm. Left limbs are paler.</footer>"
    card = _card(alarm, zone, _strip(clip, alarm["lead"], 24, np.inf))
    return framed("alarm", f"Alarm {alarm['id']}", "", f"<h2>What happened</h2>{card}{key}")


def alarm_cards(alarms: Sequence[Reply], total: int, zone: tzinfo | None, teacher: Teaching) -> str:
    """In the order given. Of many, falls are listed and drawn first, and then those that no one has answered."""
    ranked = sorted(alarms, key=lambda each: (each["kind"] == "unfamiliar", bool(each["acknowledged"]), -each["utc"]))
    strips = {each["id"]: "" for each in ranked[:MOST_LISTED]}
    for each in [each for each in ranked[:MOST_LISTED] if each["has_clip"]][:MOST_DRAWN]:
        with suppress(InputError):  # it has been erased meanwhile
            strips[each["id"]] = _strip(teacher.clip(each["id"]), each["lead"], 8, _DRAWN_SECONDS)
    more = f'<p class="soft">These are {len(strips)} of {total:,}; <code>posewords alarms</code> lists all.</p>'
    cards = "\n".join(_card(each, zone, strips[each["id"]]) for each in alarms if each["id"] in strips)
    return cards + more * (total > len(strips))


def _card(alarm: Reply, zone: tzinfo | None, figures: str) -> str:
    when = f"{local(alarm['utc'], zone):%a %Y-%m-%d %H:%M:%S %Z}"
    who = f"{alarm['sensor']}, body {alarm['body']} · {lasted(alarm)} · {standing(alarm)}"
    what = what_happened(alarm)
    return (
        f'<article class="card alarm" id="alarm{alarm["id"]}"><div class="ends">'
        f"<h3>{when} <small>alarm {alarm['id']}</small></h3><small>{text(who)}</small></div>"
        f"<p>{text(what[:1].upper() + what[1:])}.</p>{figures}</article>"
    )


def _strip(clip: Clip, lead: float, most: int, seconds: float) -> str:
    """Figures at one scale, seen from where they are widest. Fast movement gets more of them than its time would."""
    seen = np.isfinite(clip.joints).all(axis=2).sum(axis=1) >= 3
    seen &= clip.times - lead <= seconds
    times, joints = clip.times[seen] - lead, clip.joints[seen].astype(float)
    if not len(times):
        return ""
    speed = np.nansum(np.diff(joints, axis=0, prepend=joints[:1]) ** 2, axis=(1, 2))
    progress = np.cumsum(speed / (speed.mean() or 1) + 1)
    picked = np.unique(np.searchsorted(progress, np.linspace(progress[0], progress[-1], most)))
    times, joints = times[picked], joints[picked]
    joints[..., ::2] -= np.nanmean(joints[..., ::2], axis=1, keepdims=True)
    joints[..., 1] -= np.nanmin(joints[..., 1])
    level = np.nan_to_num(joints[..., ::2]).reshape(-1, 2)
    across = np.linalg.eigh(level.T @ level)[1][:, -1]
    x, y = 100 * joints[..., ::2] @ (across * np.copysign(1, -across[0])), -100 * joints[..., 1]
    x -= (np.nanmin(x, axis=1, keepdims=True) + np.nanmax(x, axis=1, keepdims=True)) / 2
    scale = min(1, 62 / max(np.nanmax(x), 1), 190 / max(-np.nanmin(y), 1))
    figures = (figure(x[n], y[n], scale, f"{round(time, 1) + 0:+.1f} s") for n, time in enumerate(times))
    return f'<div class="figures strip">{"".join(figures)}</div>'
