"""The rare events that a client did not get, as ranges of the service's history."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ...models.events import Event
from ..events import Restart
from ..protocol import Message


class MissedRange(NamedTuple):
    """The events of a topic after `seq` of one instance, up to and with `last_seq` of the same or a later one."""

    topic: str
    instance: str | None
    seq: int
    last_instance: str | None
    last_seq: int

    def query(self) -> Message:
        """The arguments of a `history` command whose events begin with these."""
        return {"topics": [self.topic, Restart.topic], "instance": self.instance, "published": {self.topic: self.seq}}

    def within(self, events: Iterable[Message]) -> Iterator[Message]:
        """Those of that command's events that were missed."""
        in_last_run = self.instance == self.last_instance
        for each in events:
            was_in_last_run, in_last_run = in_last_run, each["instance"] == self.last_instance
            if was_in_last_run and not in_last_run:
                return
            if each["topic"] == self.topic:
                if in_last_run and each["seq"] > self.last_seq:
                    return
                yield each


@dataclass(slots=True)
class Missed(Event):
    """Holds the place of missed events in a client's queue, until they are fetched."""

    topic: ClassVar[str] = "missed"
    ranges: list[MissedRange]
    handed_over: bool = False  # whether the program has asked for them itself, so that only their callbacks are due

    def among(self, answers: list[list[Message]]) -> list[Message]:
        """The missed events, the oldest first, given the answer to each range's `query`."""
        pairs = zip(self.ranges, answers, strict=True)
        found = {each["number"]: each for span, events in pairs for each in span.within(events)}
        return [found[number] for number in sorted(found)]
