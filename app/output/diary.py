"""A diary as lines of text, and as the rows of a table."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import tzinfo

from ...models.teaching.interface import Reply
from .alarms import alarm_table, what_happened
from .formatting import count, label
from .tables import aligned
from .times import Span, duration, local

COLUMNS = ("start", "end", "seconds", "kind", "sensor", "body", "cluster", "name", "description", "ids")
_MOST_STRETCHES = 40  # beyond which the timeline is summed up
_MOST_ROWS = 12  # of other lists


def diary_lines(diary: Reply, span: Span, full: bool) -> Iterator[str]:
    yield f"Diary of {span}"
    yield summary(diary)
    most = None if full else _MOST_ROWS
    names = {each["cluster"]: label(each["cluster"], each["name"]) for each in diary["activities"]}
    detailed = full or len(diary["timeline"]) <= _MOST_STRETCHES
    sections = {
        "Alarms": _some(list(alarm_table(diary["alarms"], span.at)), most and most + 1),
        "Activities": _activities(diary),
        "Against the usual day": comparison(diary),
        "People": _some(list(_people(diary, names)), most),
        "Timeline": (_stretches if detailed else _summed_up)(diary, span, names),
        "Nobody was in view": _gaps(diary["empty"], span, most),
        "A sensor was silent": _gaps(diary["silent"], span, most),
    }
    for title, section in sections.items():
        if lines := [f"  {line}" for line in section]:
            yield from ("", title, *lines)


def summary(diary: Reply) -> str:
    alarms, waiting = len(diary["alarms"]), sum(each["acknowledged"] is None for each in diary["alarms"])
    told = f"{count(alarms, 'alarm')}, {waiting:,} not acknowledged." if alarms else "No alarms."
    if diary["people"]:
        return f"People were in view for {duration(diary['in_view'])} in all. {told}"
    return "Nobody was in view." if diary["empty"] else "Nothing is stored of this time: no sensor was sending."


def comparison(diary: Reply) -> list[str]:
    if not diary["usual_days"]:
        return [diary["note"]] if diary["note"] and (diary["people"] or diary["empty"]) else []
    alike = f"Nothing differs much from these hours of {count(diary['usual_days'], 'earlier day')}."
    return [each["text"] for each in diary["differences"]] or [alike]


def diary_rows(diary: Reply, zone: tzinfo | None) -> Iterator[Reply]:
    """The timeline, the alarms, and the empty and silent stretches, in order of time."""
    about = {each["cluster"]: {key: each[key] for key in ("name", "description")} for each in diary["activities"]}
    rows = [each | about[each["cluster"]] | {"kind": "activity", "ids": each["episodes"]} for each in diary["timeline"]]
    for each in diary["alarms"]:
        when = {"start": each["utc"], "end": each["utc"] + each["seconds"], "ids": [each["id"]]}
        rows.append(each | when | {"kind": "alarm", "name": each["named"], "description": what_happened(each)})
    rows += [each | {"kind": kind, "ids": []} for kind in ("empty", "silent") for each in diary[kind]]
    for row in sorted(rows, key=lambda row: row["start"]):
        ids = row["ids"][0] if len(row["ids"]) == 1 else " ".join(map(str, row["ids"]))
        when = {key: local(row[key], zone) for key in ("start", "end")}
        yield row | when | {"seconds": row["end"] - row["start"], "ids": ids}


def _some(lines: list[str], most: int | None) -> list[str]:
    return [*lines[:most], f"and {len(lines) - most:,} more, which --full lists"] if most and lines[most:] else lines


def _activities(diary: Reply) -> Iterator[str]:
    if not diary["people"]:
        return
    usual = "usual" if diary["usual_days"] else ""
    rows: list[tuple] = [("activity", "time", "share", "episodes", usual, "description")]
    for each in [*diary["activities"], None]:
        seconds = each["seconds"] if each else diary["unrecognised"]
        spent = duration(seconds), f"{seconds / (diary['in_view'] or 1):.0%}"
        if each is None:
            rows.append(("not recognised", *spent, "", "", ""))
        else:
            usually = duration(each["usual_seconds"]) if usual else ""
            rows.append((label(each["cluster"], each["name"]), *spent, each["count"], usually, each["description"]))
    yield from aligned(rows, "<>>>><")


def _people(diary: Reply, names: Mapping[int, str]) -> Iterator[str]:
    rows = [
        (each["sensor"], f"body {each['body']}", duration(each["seconds"]),
         _longest(Counter({own["cluster"]: own["seconds"] for own in each["activities"]}), names))
        for each in diary["people"]
    ]  # fmt: skip
    return aligned(rows, "<<><")


def _longest(spent: Counter[int], names: Mapping[int, str]) -> str:
    others = f", and {count(len(spent) - 3, 'other')}" if len(spent) > 3 else ""
    return ", ".join(f"{names[id]} {duration(seconds)}" for id, seconds in spent.most_common(3)) + others


def _stretches(diary: Reply, span: Span, names: Mapping[int, str]) -> Iterator[str]:
    rows = [
        (span.between(each["start"], each["end"]), duration(each["end"] - each["start"]), each["sensor"],
         f"body {each['body']}", names[each["cluster"]])
        for each in diary["timeline"]
    ]  # fmt: skip
    return aligned(rows, "<><<<")


def _summed_up(diary: Reply, span: Span, names: Mapping[int, str]) -> Iterator[str]:
    """A line for each hour or day, or less of a short span."""
    edges, spent = span.steps(26), defaultdict(Counter)
    for each in diary["timeline"]:
        index = bisect_right(edges, each["start"]) - 1
        while index + 1 < len(edges) and edges[index] < each["end"]:
            seconds = min(each["end"], edges[index + 1]) - max(each["start"], edges[index])
            spent[index][each["cluster"]] += seconds
            index += 1
    rows = [(f"from {span.at(max(edges[n], span.since))}", _longest(spent[n], names)) for n in sorted(spent)]
    yield from aligned(rows, "<<")
    yield f"--full lists all {len(diary['timeline']):,} stretches."


def _gaps(gaps: list[Reply], span: Span, most: int | None) -> Iterator[str]:
    """The longest, in order of time. What is under a second may be only the time between two frames."""
    gaps = [gap for gap in gaps if gap["end"] - gap["start"] >= 1]
    shown = sorted(sorted(gaps, key=lambda gap: gap["start"] - gap["end"])[:most], key=lambda gap: gap["start"])
    rows = [
        (span.between(gap["start"], gap["end"]), duration(gap["end"] - gap["start"]), gap["sensor"]) for gap in shown
    ]
    yield from aligned(rows, "<><")
    if len(gaps) > len(shown):
        yield f"and {count(len(gaps) - len(shown), 'shorter time')}, which --full lists"
