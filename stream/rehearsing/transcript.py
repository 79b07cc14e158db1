"""What a rehearsal heard."""

import os
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ...device import InputError
from ...models.events import Anomaly, Episode, Event
from ...models.validation import unexpected
from ..client.episodes import name_key
from ..events import Status
from ..protocol import TOPICS, event_fields
from . import outline

RENEW = "POSEWORDS_RENEW"
TOLERANCE = 0.25  # seconds
_MOST_SHOWN = 20  # differences in one message


@dataclass(frozen=True, repr=False, eq=False)
class Transcript:
    """Every event of one replay, in order. Two are equal if only their dates and heartbeats differ."""

    events: list[Event]

    def of(self, topic: str) -> list[Any]:
        """The events of one topic, such as "unusual"."""
        if topic not in TOPICS:
            raise InputError(f"topic: expected one of {', '.join(TOPICS)}, got {topic!r}")
        return [event for event in self.events if event.topic == topic]

    @property
    def episodes(self) -> list[Episode]:
        """Each episode once, in the order of starting, as its latest event: it ran from `start` to `time`."""
        return list({event.id: event for event in self.of(Episode.topic)}.values())

    @property
    def alarms(self) -> list[Anomaly]:
        """Each alarm once, in the order of starting, as its latest event."""
        return list({event.id: event for event in self.of(Anomaly.topic)}.values())

    @property
    def names(self) -> list[str]:
        """The names of the episodes that have one, in order."""
        return [episode.name for episode in self.episodes if episode.name is not None]

    def announced(self, name: str) -> list[float]:
        """When each episode of this name was announced, and so could be reacted to. Its `start` is backdated."""
        starts = (each for each in self.of(Episode.topic) if each.state == "started")
        return [each.time for each in starts if each.name and name_key(each.name) == name_key(name)]

    def save(self, path: str | Path) -> None:
        """Store the episodes, alarms and other rare events as JSON, for `assert_matches`."""
        outline.write(Path(path), outline.entries(self.events))

    def differences(self, expected: "str | Path | Transcript", *, tolerance: float = TOLERANCE) -> list[str]:
        """A sentence for each difference from a stored transcript or another, but for shifts of `tolerance` seconds."""
        if not tolerance >= 0:
            raise unexpected("tolerance", "0 or more seconds", tolerance)
        other = outline.entries(expected.events) if isinstance(expected, Transcript) else outline.read(Path(expected))
        return outline.differences(other, outline.entries(self.events), tolerance)

    def assert_matches(self, path: str | Path, *, tolerance: float = TOLERANCE) -> None:
        """Raise AssertionError with the `differences` from a stored transcript, or if there is none at that path.

        With POSEWORDS_RENEW=1 in the environment, it stores this one there instead.
        """
        __tracebackhide__ = True  # pytest then shows the test's own line
        if os.environ.get(RENEW) == "1":
            self.save(path)
        elif not Path(path).exists():
            raise AssertionError(f"{path}: no transcript is stored there; run with {RENEW}=1 to store this: {self}")
        elif found := self.differences(path, tolerance=tolerance):
            advice = f"If that is intended, run with {RENEW}=1 to store the new transcript."
            raise AssertionError("\n".join([f"The replay differs from {path}:", *_shown(found), advice]))

    def __eq__(self, other: object) -> bool:
        return _undated(self) == _undated(other) if isinstance(other, Transcript) else NotImplemented

    def __repr__(self) -> str:
        """What pytest shows when an assertion fails."""
        told = [f"{each.name or each.cluster} {each.start:.1f}-{each.time:.1f} s" for each in self.episodes]
        told += [f"alarm ({each.kind}) {each.start:.1f}-{each.time:.1f} s" for each in self.alarms]
        return f"<Transcript: {', '.join(told) or 'no episodes'}>"


def why_unequal(heard: Transcript, expected: Transcript) -> list[str]:
    """The differences in what happened, or if there are none, the first event that differs."""
    if found := heard.differences(expected, tolerance=0):
        return _shown(found)
    for number, (ours, theirs) in enumerate(zip_longest(_undated(heard), _undated(expected), fillvalue={}), 1):
        if keys := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
            which = f"Event {number}" + (f", at {ours['time']} s" if "time" in ours else "")
            keys = keys[:1] if keys[0] == "topic" else keys
            return _shown([f"{which}: {key} is {ours.get(key)}, not {theirs.get(key)}." for key in keys])
    return []


def _shown(differences: list[str]) -> list[str]:
    more = len(differences) - _MOST_SHOWN
    return [f"- {each}" for each in differences[:_MOST_SHOWN]] + [f"- and {more} more"] * (more > 0)


def _undated(transcript: Transcript) -> list[dict[str, str]]:
    """Each event's fields as text, in which a joint that is NaN equals another."""
    return [
        {key: repr(value) for key, value in ({"topic": event.topic} | event_fields(event)).items() if key != "utc"}
        for event in transcript.events
        if not isinstance(event, Status)
    ]
