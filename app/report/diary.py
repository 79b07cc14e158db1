"""A diary as one web page."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ...models.teaching.interface import Reply, Teaching
from ..output.alarms import what_happened
from ..output.diary import comparison, summary
from ..output.formatting import count
from ..output.times import Span, duration, local
from .alarms import alarm_cards
from .drawing import colour, text
from .frame import framed

_MOST_DAYS = 31  # that each get a chart of their own
_MOST_LANES = 6  # for a sensor, beyond which people share
_MOST_PEOPLE = 30
_COLUMNS = 2000  # of a chart; a stretch that is narrower is drawn only if it covers the middle of one
_KEY = (
    '<p class="key soft"><span><i class="occupied"></i>someone in view</span><span><i class="empty"></i>nobody in view'
    '</span><span><i class="silent"></i>sensor silent</span><span><b class="mark"></b>alarm</span></p>'
)
_FOOTER = (
    "<footer>A body is one id from a sensor's tracker, so someone who leaves and comes back is a new body. Times in "
    "view are added up over bodies. posewords is not a safety device: it can miss a fall.</footer>"
)


def diary_page(diary: Reply, span: Span, teacher: Teaching) -> str:
    names = {each["cluster"]: each["name"] or f"Activity {each['cluster']}" for each in diary["activities"]}
    differences = "".join(f"<p>{text(line)}</p>" for line in comparison(diary))
    sections = {
        "Timeline": _timeline(diary, span, names),
        "Time spent": _totals(diary, names),
        "Against the usual day": differences and f'<section class="card">{differences}</section>',
        "Alarms": alarm_cards(diary["alarms"], len(diary["alarms"]), span.zone, teacher),
        "People": _people(diary, names),
    }
    body = "\n".join(f"<h2>{title}</h2>{section}" for title, section in sections.items() if section)
    return framed("diary", str(span), summary(diary), body + _FOOTER)


def _timeline(diary: Reply, span: Span, names: Mapping[int, str]) -> str:
    daily = span.until - span.since > 36 * 3600 and len(span.days) <= _MOST_DAYS + 1
    edges = span.days if daily else [span.since, max(span.until, span.since + 1)]
    alarms = [each | {"start": each["utc"], "end": each["utc"] + each["seconds"]} for each in diary["alarms"]]
    kinds = {"activity": diary["timeline"], "empty": diary["empty"], "silent": diary["silent"], "alarm": alarms}
    parts: list[dict[str, list[tuple[str, Reply]]]] = [defaultdict(list) for _ in edges[1:]]
    for kind, items in kinds.items():
        for each in items:
            first = min(max(bisect_right(edges, each["start"]) - 1, 0), len(parts) - 1)
            for part in parts[first : max(first + 1, bisect_right(edges, each["end"] - 1e-3))]:
                part[each["sensor"]].append((kind, each))
    known = [each["end"] for kind in kinds.values() for each in kind]
    watched = span.since, max(known, default=span.since)
    charts = [
        _Chart(Span(*ends, span.zone), names).html(part, watched, daily)
        for ends, part in zip(pairwise(edges), parts, strict=True)
        if part
    ]
    return f'<section class="card">{"".join(charts)}{_KEY}</section>' if charts else ""


class _Chart:
    """For each sensor, a thin band that says whether anyone was there, and a lane for each person."""

    def __init__(self, span: Span, names: Mapping[int, str]) -> None:
        self._span, self._names = span, names

    def html(self, sensors: Mapping[str, list[tuple[str, Reply]]], watched: tuple[float, float], dated: bool) -> str:
        rows = [f"<h4>{self._span}</h4>" * dated]
        for sensor, items in sorted(sensors.items()):
            band = f'<i class="occupied" style="{self._place(*watched)}"></i>'
            band += "".join(self._gap(kind, each) for kind, each in items if kind in ("empty", "silent"))
            rows.append(_lane(f"<b>{text(sensor)}</b>", f'<div class="track band">{band}</div>'))
            for title, own in _lanes([item for item in items if item[0] in ("activity", "alarm")]):
                blocks = "".join(self._block(each) for kind, each in own if kind == "activity")
                marks = "".join(self._mark(each) for kind, each in own if kind == "alarm")
                rows.append(_lane(f"<small>{text(title)}</small>", f'<div class="track">{blocks}</div>{marks}'))
        return f'<div class="chart">{"".join(rows)}{_lane("", self._axis())}</div>'

    def _share(self, utc: float) -> float:
        return min(max((utc - self._span.since) / (self._span.until - self._span.since), 0), 1)

    def _place(self, start: float, end: float) -> str:
        return f"left:{self._share(start):.3%};width:{self._share(end) - self._share(start):.3%}"

    def _hint(self, what: str, each: Reply) -> str:
        return text(
            f"{what}: {self._span.between(each['start'], each['end'])}, {duration(each['end'] - each['start'])}"
        )

    def _columns(self, each: Reply) -> tuple[int, int]:
        return round(_COLUMNS * self._share(each["start"])), round(_COLUMNS * self._share(each["end"]))

    def _gap(self, kind: str, each: Reply) -> str:
        hint = self._hint("Nobody in view" if kind == "empty" else "Sensor silent", each)
        return f'<i class="{kind}" title="{hint}" style="{self._place(each["start"], each["end"])}"></i>'

    def _block(self, each: Reply) -> str:
        (first, last), id = self._columns(each), each["cluster"]
        if first == last:
            return ""
        caption = text(self._names[id]) if last - first > 0.06 * _COLUMNS else ""
        style = f"{colour(id)};left:{first / _COLUMNS:.2%};width:{(last - first) / _COLUMNS:.2%}"
        return f'<a href="#a{id}" title="{self._hint(self._names[id], each)}" style="{style}">{caption}</a>'

    def _mark(self, alarm: Reply) -> str:
        hint = self._hint(f"Alarm {alarm['id']}, {what_happened(alarm)}", alarm)
        place = f"left:{self._share(alarm['start']):.2%}"
        return f'<a class="mark" href="#alarm{alarm["id"]}" title="{hint}" style="{place}"></a>'

    def _axis(self) -> str:
        span, ticks = self._span, []
        steps = span.steps(9)
        apart = steps[1] - steps[0]
        form = "%m-%d" if apart > 20 * 3600 else "%H:%M" if apart >= 60 else "%H:%M:%S"
        for utc in steps:
            if span.since <= utc <= span.until:
                ticks.append(f'<span style="left:{self._share(utc):.2%}">{local(utc, span.zone):{form}}</span>')
        return f'<div class="axis">{"".join(ticks)}</div>'


def _lane(title: str, content: str) -> str:
    return f'<span class="name">{title}</span><div class="plot">{content}</div>'


def _lanes(items: list[tuple[str, Reply]]) -> Iterator[tuple[str, list[tuple[str, Reply]]]]:
    """A lane for each body. Of many, those that were not in view together share one."""
    bodies = defaultdict(list)
    for item in sorted(items, key=lambda item: item[1]["start"]):
        bodies[item[1]["body"]].append(item)
    lanes: list[list] = []
    ends: list[float] = []
    for body, own in bodies.items():
        free = (n for n, end in enumerate(ends) if len(bodies) > _MOST_LANES and end <= own[0][1]["start"])
        if (index := next(free, len(lanes))) == len(lanes):
            lanes.append([])
            ends.append(0.0)
        lanes[index].append(body)
        ends[index] = max(each["end"] for _, each in own)
    for lane in lanes:
        title = f"{len(lane):,} bodies in turn" if lane[1:] else f"body {lane[0]}"
        yield title, [item for body in lane for item in bodies[body]]


def _totals(diary: Reply, names: Mapping[int, str]) -> str:
    if not diary["people"]:
        return ""
    rest = {"cluster": None, "description": "", "seconds": diary["unrecognised"], "usual_seconds": None, "count": 0}
    listed, rows = [*diary["activities"], rest], []
    longest = max(max(each["seconds"], each["usual_seconds"] or 0) for each in listed) or 1
    for each in listed:
        id, usual = each["cluster"], each["usual_seconds"]
        bars = f'<i style="width:{each["seconds"] / longest:.1%}"></i>'
        facts = count(each["count"], "episode") if id else ""
        if usual is not None:
            bars += f'<i class="usual" style="width:{usual / longest:.1%}"></i>'
            facts += ", " + f"usually {duration(usual)}".replace(" ", "&nbsp;")
        rows.append(
            f'<div class="total" id="a{id or 0}" style="{colour(id) if id else "--own:var(--soft)"}">'
            f'<span><span class="dot"></span>{text(names.get(id, "Not recognised"))}&ensp;'
            f'<small>{text(each["description"])}</small></span><span class="bars">{bars}</span>'
            f"<span>{duration(each['seconds'])}<br><small>{facts}</small></span></div>"
        )
    key = f'<p class="soft">Thin bars are the median of these hours on {count(diary["usual_days"], "earlier day")}.</p>'
    return f'<section class="card">{"".join(rows)}{key * bool(diary["usual_days"])}</section>'


def _people(diary: Reply, names: Mapping[int, str]) -> str:
    people, rows = diary["people"], []
    for person in people[:_MOST_PEOPLE]:
        parts = "".join(
            f'<i title="{text(names[each["cluster"]])}: {duration(each["seconds"])}" '
            f'style="{colour(each["cluster"])};width:{each["seconds"] / (people[0]["seconds"] or 1):.2%}"></i>'
            for each in person["activities"]
        )
        rows.append(
            f'<div class="total"><span>{text(person["sensor"])} <small>body {text(person["body"])}</small></span>'
            f'<span class="bars stacked">{parts}</span><span>{duration(person["seconds"])}</span></div>'
        )
    more = f'<p class="soft">The {_MOST_PEOPLE} of {len(people):,} who were longest in view.</p>'
    return f'<section class="card">{"".join(rows)}{more * (len(people) > _MOST_PEOPLE)}</section>' if rows else ""
